//! Writes a table as Hive-style Parquet, with a file for each partition.

mod folder;
mod names;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Instant;

use partwise_engine::{Gathered, Progress, Receipt};
use partwise_query::{Batch, Error, Field, Input, PartitionKey, Plan, Result, Schema, Sink};
use partwise_source::{Record, RecordedKey};

use crate::session::since;
use crate::{Format, Session, Writer};
use folder::{Destination, Draft};
use names::{Level, Names};

const FILE_NAME: &str = "part-0.parquet";

/// What [`Session::partition`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Partitioned {
    /// The levels of folders, outermost first.
    pub keys: Vec<RecordedKey>,
    /// Its `partition_rows` are those of the files, largest first.
    pub receipt: Receipt,
}

impl Session {
    /// Writes `input` to the new folder `into`, with a level of folders for each of `keys`.
    ///
    /// `input` is a table's name, a location or a `SELECT`. A key is a column, an expression or
    /// `hash(column, buckets)`, perhaps followed by `AS name`. The folder appears whole or not at all.
    ///
    /// # Errors
    /// If `into` exists and is not an empty folder, a key is wrong or makes over 100,000
    /// partitions, or as [`Session::query_into`].
    pub fn partition(
        &self,
        input: &str,
        keys: &[impl AsRef<str> + Sync],
        into: impl AsRef<Path>,
        progress: &Progress,
    ) -> Result<Partitioned> {
        let start = Instant::now();
        let destination = Destination::new(into.as_ref())?;
        let is_query = is_query(input);
        let sql = match is_query {
            true => input.into(),
            false => format!("SELECT * FROM {}", self.table_in_sql(input)),
        };
        self.with_plan(&sql, progress, |mut plan| {
            if is_query {
                plan = Plan::every_row(Input::Subquery(Box::new(plan)));
            }
            let keys = keys
                .iter()
                .map(|key| PartitionKey::parse(key.as_ref(), &plan.schema));
            let keys = keys.collect::<Result<Vec<_>>>()?;
            let mut written = self.write_layout(&plan, &keys, &destination, progress)?;
            written.receipt = since(start, written.receipt);
            Ok(written)
        })
    }

    fn write_layout(
        &self,
        plan: &Plan,
        keys: &[PartitionKey],
        destination: &Destination,
        progress: &Progress,
    ) -> Result<Partitioned> {
        let mut names = Names::beside(&plan.schema);
        let recorded = record_keys(keys, &plan.schema, &mut names)?;
        let layout = OnceLock::new();
        let prepare = |values: &Batch| {
            let levels = name_levels(recorded, values, &plan.schema, names);
            let made = Layout::new(keys, levels, &plan.schema, destination.draft()?);
            let layout = layout.get_or_init(|| made);
            Ok(|partition: Gathered| layout.write(partition))
        };
        let receipt = self.engine.gather(plan, keys, prepare, progress)?;
        let layout = layout.into_inner().expect("it was prepared");
        if receipt.partition_rows.is_empty() {
            layout.write_columns_alone()?;
        }
        layout.draft.commit()?;
        Ok(Partitioned {
            keys: layout.levels.into_iter().map(|level| level.key).collect(),
            receipt,
        })
    }
}

fn is_query(input: &str) -> bool {
    let first_word = input.trim_start().split_once(char::is_whitespace);
    let opens = |word: &str| ["select", "with", "from"].contains(&&*word.to_lowercase());
    first_word.is_some_and(|(word, _)| opens(word)) && !Path::new(input).exists()
}

fn record_keys(
    keys: &[PartitionKey],
    schema: &Schema,
    names: &mut Names,
) -> Result<Vec<RecordedKey>> {
    if keys.is_empty() {
        return Err(Error::Query("name a key to partition by".into()));
    }
    if let Some(repeated) =
        (schema.fields.iter().enumerate()).find(|(at, field)| schema.find(&field.name) != Some(*at))
    {
        let name = &repeated.1.name;
        return Err(Error::Query(format!(
            "two columns are called {name:?}; rename one with AS"
        )));
    }
    let record = |(at, key): (usize, &PartitionKey)| {
        let is_same =
            |other: &PartitionKey| (&other.values, other.buckets) == (&key.values, key.buckets);
        if keys[..at].iter().any(is_same) {
            return Err(Error::Query(format!("the key {} is given twice", key.text)));
        }
        let inputs = key.columns().into_iter().map(|at| &schema.fields[at]);
        Ok(RecordedKey {
            text: key.text.clone(),
            inputs: inputs
                .map(|input| Field::new(&input.name, input.ty))
                .collect(),
            column: names.column(key, schema)?,
            ty: key.ty(),
            label: None,
        })
    };
    keys.iter().enumerate().map(record).collect()
}

fn name_levels(
    keys: Vec<RecordedKey>,
    values: &Batch,
    schema: &Schema,
    mut names: Names,
) -> Vec<Level> {
    let mut columns_left = schema.fields.len();
    let level = |(key, values): (RecordedKey, _)| {
        let is_column = schema.find(&key.column).is_some();
        // A Parquet file needs a column.
        let level = names.level(key, values, is_column && columns_left == 1);
        columns_left -= usize::from(is_column && level.key.label.is_none());
        level
    };
    keys.into_iter().zip(values.present()).map(level).collect()
}

/// The folders, and what the files in them hold.
struct Layout<'a> {
    levels: Vec<Level>,
    draft: Draft<'a>,
    /// The columns of the files: those of the table at `kept`, then the values of `added`.
    schema: Schema,
    kept: Vec<usize>,
    added: Vec<&'a PartitionKey>,
}

impl<'a> Layout<'a> {
    fn new(keys: &'a [PartitionKey], levels: Vec<Level>, table: &Schema, draft: Draft<'a>) -> Self {
        let in_folders = |at: &usize| {
            let is_at = |key: &RecordedKey| key.column == table.fields[*at].name;
            (levels.iter()).any(|level| level.key.label.is_none() && is_at(&level.key))
        };
        let kept: Vec<_> = (0..table.fields.len())
            .filter(|at| !in_folders(at))
            .collect();
        let mut schema: Schema = kept.iter().map(|&at| table.fields[at].clone()).collect();
        let mut added = Vec::new();
        for (key, Level { key: recorded, .. }) in keys.iter().zip(&levels) {
            if recorded.label.is_some() && table.find(&recorded.column).is_none() {
                schema
                    .fields
                    .push(Field::new(&recorded.column, recorded.ty));
                added.push(key);
            }
        }
        Self {
            levels,
            draft,
            schema,
            kept,
            added,
        }
    }

    fn write(&self, partition: Gathered) -> Result<()> {
        let folder = |level: &Level| level.folders[partition.number()].clone();
        let record = Record {
            keys: self.levels.iter().map(|level| level.key.clone()).collect(),
            folders: self.levels.iter().map(folder).collect(),
            rows: partition.rows() as u64,
        };
        let path = PathBuf::from_iter(&record.folders).join(FILE_NAME);
        let mut writer = self.writer(&path)?.recording(record);
        writer.begin(&self.schema)?;
        partition.write(&writer, |rows| {
            let kept = self.kept.iter().map(|&at| Ok(rows.column(at).clone()));
            let added = self.added.iter().map(|key| key.evaluate(&rows));
            Ok(Batch::new(
                rows.rows,
                kept.chain(added).collect::<Result<Vec<_>>>()?,
            ))
        })?;
        writer.finish()
    }

    /// Without any file, a table of no rows could not be read at all.
    fn write_columns_alone(&self) -> Result<()> {
        let mut writer = self.writer(Path::new(FILE_NAME))?;
        writer.begin(&self.schema)?;
        writer.finish()
    }

    fn writer(&self, path: &Path) -> Result<Writer<'static>> {
        let (file, place) = self.draft.create(path)?;
        Ok(Writer::new(Format::Parquet, file).called(place))
    }
}
