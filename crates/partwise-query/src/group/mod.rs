//! Turns keys into dense group numbers.
//!
//! Each key column gets dense codes of its own. Codes are then paired, column by column, and each
//! pair is numbered in turn. Small codes make small pairs, which index an array directly.

mod column_codes;
mod hash;
mod hashed_codes;
mod pair_codes;
mod stable_hash;
mod text_codes;
mod whole;
mod word_codes;

use arrow_array::UInt32Array;
use arrow_buffer::NullBuffer;

use crate::{Batch, Column, Type};
use column_codes::ColumnCodes;
pub use hash::hash_rows;
use pair_codes::PairCodes;
pub use stable_hash::stable_hashes;
pub use text_codes::INLINE_BYTES;
pub(crate) use whole::group_whole;

/// The code of NULL in a column, and the mark of an empty slot.
const NONE: u32 = u32::MAX;

/// The one representative of floats that are equal as keys: 0.0 for -0.0, and a single NaN.
#[inline]
pub fn canonical(value: f64) -> f64 {
    if value.is_nan() {
        f64::NAN
    } else {
        value + 0.0
    }
}

/// An integer that compares with others of its kind as SQL compares the floats.
#[inline]
pub fn rank_of_float(value: f64) -> i64 {
    flip_negative(canonical(value).to_bits() as i64)
}

/// The inverse of [`rank_of_float`].
#[inline]
pub fn float_of_rank(rank: i64) -> f64 {
    f64::from_bits(flip_negative(rank) as u64)
}

#[inline]
fn flip_negative(bits: i64) -> i64 {
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}

/// Numbers the distinct keys that it is shown from 0 up, and remembers them.
pub struct Grouper {
    columns: Vec<ColumnCodes>,
    /// Pair `i` joins column `i` to the columns after it. The last column has none, unless it is
    /// the only one and has met NULL, which needs a number too.
    pairs: Vec<PairCodes>,
    groups: Vec<u32>,
    codes: Vec<u32>,
}

impl Grouper {
    /// A grouper for keys of these types. Without any, there is one group from the start.
    pub fn new(types: impl IntoIterator<Item = Type>) -> Self {
        let columns: Vec<_> = types.into_iter().map(ColumnCodes::new).collect();
        let pairs = columns
            .iter()
            .skip(1)
            .map(|_| PairCodes::default())
            .collect();
        Self {
            columns,
            pairs,
            groups: Vec::new(),
            codes: Vec::new(),
        }
    }

    /// The number of groups so far.
    pub fn count(&self) -> usize {
        match (self.pairs.first(), self.columns.first()) {
            (Some(pair), _) => pair.len(),
            (None, Some(column)) => column.len(),
            (None, None) => 1,
        }
    }

    /// The memory held.
    pub fn bytes(&self) -> usize {
        let columns: usize = self.columns.iter().map(ColumnCodes::bytes).sum();
        columns + self.pairs.iter().map(PairCodes::bytes).sum::<usize>()
    }

    /// Groups the rows of `batch`, whose first columns are the keys.
    pub fn assign(&mut self, batch: &Batch) -> Groups<'_> {
        self.groups.resize(batch.rows, 0);
        if let Some((last, others)) = self.columns.split_last_mut() {
            let keys = batch.column(others.len());
            if others.is_empty() && self.pairs.is_empty() && keys.nulls().is_some() {
                self.pairs.push(PairCodes::of_first(last.len()));
            }
            last.encode(keys, &mut self.groups);
            self.codes.resize(batch.rows, NONE);
            for (position, pair) in self.pairs.iter_mut().enumerate().rev() {
                let mut count = 0;
                if let Some(column) = others.get_mut(position) {
                    column.encode(batch.column(position), &mut self.codes);
                    count = column.len();
                }
                pair.encode(&mut self.groups, &self.codes, count);
            }
        }
        Groups {
            count: self.count(),
            of_row: &self.groups,
        }
    }

    /// The keys, in the order of their numbers.
    pub fn into_keys(self) -> Batch {
        let rows = self.count();
        let mut codes = Vec::new();
        let mut rest: Option<Vec<u32>> = None;
        for pair in &self.pairs {
            let (later, own) = pair.decode(rest.as_deref());
            codes.push(own);
            rest = Some(later);
        }
        codes.truncate(self.columns.len().saturating_sub(1));
        codes.extend(rest);
        let mut codes = codes.into_iter();
        let columns = self.columns.into_iter().map(|column| match codes.next() {
            Some(codes) => look_up(&column.into_values(), codes),
            None => column.into_values(),
        });
        Batch::new(rows, columns)
    }
}

/// The group of each row of a batch.
#[derive(Clone, Copy, Debug)]
pub struct Groups<'a> {
    /// How many groups exist, counting those of earlier batches.
    pub count: usize,
    /// Numbers below `count`.
    pub of_row: &'a [u32],
}

fn look_up(values: &Column, codes: Vec<u32>) -> Column {
    let nulls = codes
        .contains(&NONE)
        .then(|| codes.iter().map(|&code| code != NONE).collect());
    let nulls: Option<NullBuffer> = nulls;
    values.take(&UInt32Array::new(codes.into(), nulls))
}

#[cfg(test)]
mod tests;
