//! Partials in the file: a row for the keys of each chunk, and one for each of its states.

use partwise_query::aggregate::{Function, GroupTable, Partials, States};
use partwise_query::{Batch, Column, Error, Result};
use rusqlite::{OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::file::{checksum, explain};
use crate::{Chunk, Part, Shape, Store};

/// Parts of up to this saved size are folded together in memory.
const MOST_FOLDED_BYTES: u64 = 4 << 20;

impl Chunk {
    /// The row of the keys (column 0) or of a state. One column of all chunks lies together, so a
    /// query pays nothing for the states that it does not use.
    pub(crate) fn id(&self, column: usize) -> i64 {
        (column as i64) << 32 | i64::from(self.number)
    }
}

impl Store {
    /// Saves `partials` of a query of this `shape`. They stay if the committed ledger names them.
    ///
    /// # Errors
    /// The file cannot be written.
    pub fn put(&self, shape: &Shape, partials: &Partials) -> Result<Chunk> {
        let counts = counts(&partials.states[shape.count_state(partials.grouping)])?;
        let mut columns = vec![encode(&partials.keys)?];
        for states in &partials.states {
            columns.push(encode(states)?);
        }
        let chunk = Chunk {
            number: 0,
            grouping: partials.grouping,
            groups: partials.keys.rows as u64,
            rows: counts.iter().sum(),
            bytes: columns.iter().map(|bytes| bytes.len() as u64).collect(),
        };
        self.insert(chunk, &columns)
    }

    /// Saves here a chunk of another summary of the same query.
    ///
    /// # Errors
    /// That file is damaged, or this one cannot be written.
    pub fn copy(&self, other: &Self, chunk: &Chunk) -> Result<Chunk> {
        self.insert(chunk.clone(), &other.whole(chunk)?)
    }

    /// All columns of a chunk, checked against their checksums.
    pub(crate) fn whole(&self, chunk: &Chunk) -> Result<Vec<Vec<u8>>> {
        self.bytes((0..chunk.bytes.len()).map(|column| chunk.id(column)))
    }

    /// Merges the last of an input's `parts` while they are small and alike in size, so that a
    /// file that grows a line at a time keeps few of them. `shape` is that of the last.
    ///
    /// # Errors
    /// The file is damaged or cannot be written.
    pub fn fold(&self, shape: &Shape, parts: &mut Vec<Part>) -> Result<()> {
        while let [.., before, last] = &mut parts[..]
            && before.reading == last.reading
            && before.saved_bytes() <= 2 * last.saved_bytes()
            && before.saved_bytes() + last.saved_bytes() <= MOST_FOLDED_BYTES
        {
            let mut chunks = Vec::new();
            for (position, grouping) in shape.recipe().groupings.chunks(1).enumerate() {
                let both = before.chunks.iter().chain(&last.chunks);
                let both: Vec<_> = both.filter(|chunk| chunk.grouping == position).collect();
                if both.is_empty() {
                    continue;
                }
                let states = (0..grouping[0].states.len()).map(|at| self.states(&both, at));
                let partials = Partials {
                    grouping: 0,
                    keys: self.keys(&both, grouping[0].keys.len())?,
                    states: states.collect::<Result<_>>()?,
                };
                let mut table = GroupTable::new(grouping);
                table.merge(0, &partials)?;
                chunks.push(self.put(shape, &table.into_partials(position))?);
            }
            before.rows += last.rows;
            before.chunks = chunks;
            parts.pop();
        }
        Ok(())
    }

    /// The keys of one or more chunks of one grouping and shape, end to end.
    pub(crate) fn keys(&self, chunks: &[&Chunk], columns: usize) -> Result<Batch> {
        let batches = self.decode(chunks, 0, |keys: &Batch| {
            let is_whole = |key: &Column| key.len() == keys.rows;
            let are_whole = (keys.columns.iter()).all(|key| key.as_ref().is_some_and(is_whole));
            (are_whole && keys.columns.len() == columns).then_some(keys.rows)
        })?;
        Ok(Batch::concat(&batches))
    }

    /// One of their states, likewise.
    pub(crate) fn states(&self, chunks: &[&Chunk], state: usize) -> Result<States> {
        States::concat(self.decode(chunks, 1 + state, |states: &States| Some(states.groups()))?)
    }

    fn decode<T: DeserializeOwned>(
        &self,
        chunks: &[&Chunk],
        column: usize,
        groups_of: impl Fn(&T) -> Option<usize>,
    ) -> Result<Vec<T>> {
        let saved = self.bytes(chunks.iter().map(|chunk| chunk.id(column)))?;
        let decode = |(chunk, bytes): (&&Chunk, Vec<u8>)| {
            let value = postcard::from_bytes(&bytes).ok();
            value.filter(|value| groups_of(value) == Some(chunk.groups as usize))
        };
        let values: Option<_> = chunks.iter().zip(saved).map(decode).collect();
        values.ok_or_else(|| self.damaged("some partials cannot be decoded"))
    }

    /// Holds the connection once for all rows, since threads that take turns for each row are
    /// slower than one alone.
    fn bytes(&self, ids: impl Iterator<Item = i64> + Clone) -> Result<Vec<Vec<u8>>> {
        let rows: Vec<Option<(i64, Vec<u8>)>> = self.with(|connection| {
            let sql = "SELECT checksum, data FROM partials WHERE id = ?";
            let mut select = connection.prepare_cached(sql)?;
            let row = |id| select.query_row([id], |row| row.try_into()).optional();
            ids.clone().map(row).collect()
        })?;
        let checked = ids.zip(rows).map(|(id, row)| match row {
            Some((saved, bytes)) if saved == checksum(id, &bytes) => Ok(bytes),
            Some(_) => Err(self.damaged("some partials fail their checksum")),
            None => Err(self.damaged("some partials are missing")),
        });
        checked.collect()
    }

    fn insert(&self, mut chunk: Chunk, columns: &[Vec<u8>]) -> Result<Chunk> {
        let mut open = self.lock();
        self.check_going(&open)?;
        let number = open.chunks.checked_add(1);
        chunk.number = number.ok_or_else(|| self.fault("it is full; merge it into a new file"))?;
        open.chunks = chunk.number;
        open.written.push(chunk.clone());
        let inserted = (columns.iter().enumerate()).try_for_each(|(column, bytes)| {
            let (id, sql) = (chunk.id(column), "INSERT INTO partials VALUES (?, ?, ?)");
            let mut insert = open.connection.prepare_cached(sql)?;
            insert
                .execute(params![id, checksum(id, bytes), bytes])
                .map(drop)
        });
        if let Err(cause) = inserted {
            let error = explain(self.path(), cause);
            open.failure = Some(match &error {
                Error::Output { cause, .. } => cause.to_string(),
                Error::Input { cause, .. } => cause.to_string(),
                other => other.to_string(),
            });
            return Err(error);
        }
        Ok(chunk)
    }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_vec(value)
        .map_err(|cause| Error::Value(format!("cannot encode partials: {cause}")))
}

/// The number of values behind each of `states`.
pub(crate) fn counts(states: &States) -> Result<Vec<u64>> {
    let Column::Int(counts) = states.answers(&Function::Count)? else {
        unreachable!("counts are integers")
    };
    Ok(counts.values().iter().map(|&count| count as u64).collect())
}
