//! Counts the rows of each value: exactly while the values are few, and then with sketches.

use std::cmp::Ordering;

use ahash::AHashMap;
use partwise_query::group::rank_of_float;
use partwise_query::text::Printer;
use partwise_query::{Column, PartitionKey, Type, Value};
use partwise_summary::{DistinctCount, Summary, TopK};

use super::Count;

/// So every layout that can be written is counted exactly.
const MOST_EXACT: usize = PartitionKey::MOST_PARTITIONS as usize;
/// The sketch then tells counts to within one 8,000th of all rows.
const MOST_LISTED: usize = 1000;
/// No text holds this byte.
const NULL: u8 = 0xff;

pub(super) struct Census {
    /// By stable hash, until there are too many.
    exact: Option<AHashMap<u64, Counted>>,
    distinct: DistinctCount,
    heaviest: TopK,
}

/// A value and its rows.
#[derive(Clone)]
pub(super) struct Counted {
    /// Zero if it comes from the sketch.
    pub(super) hash: u64,
    pub(super) rows: u64,
    text: Vec<u8>,
    /// Of its first column, to sort by.
    first: Value,
}

impl Counted {
    pub(super) fn name(&self) -> Option<String> {
        let text = || String::from_utf8_lossy(&self.text).replace('\u{fffd}', "NULL");
        (self.text != [NULL])
            .then(|| String::from_utf8(self.text.clone()).unwrap_or_else(|_| text()))
    }

    /// As `ORDER BY` has it.
    fn compare(&self, other: &Self) -> Ordering {
        let is_null = |counted: &Self| counted.first == Value::Null;
        let by_value = match (&self.first, &other.first) {
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::Float(a), Value::Float(b)) => rank_of_float(*a).cmp(&rank_of_float(*b)),
            _ => is_null(self).cmp(&is_null(other)),
        };
        by_value.then_with(|| self.text.cmp(&other.text))
    }
}

impl Default for Census {
    fn default() -> Self {
        Self {
            exact: Some(AHashMap::new()),
            distinct: DistinctCount::default(),
            heaviest: TopK::new(MOST_LISTED).expect("the size is in range"),
        }
    }
}

impl Census {
    /// Adds `rows[i]` rows of the value in row `i` of `columns`, whose stable hash is `hashes[i]`.
    pub(super) fn add(&mut self, columns: &[(&Column, Type)], hashes: &[u64], rows: &[u64]) {
        self.distinct.update_all(hashes);
        let printers = columns.iter().map(|(column, ty)| Printer::new(column, *ty));
        let printers: Vec<_> = printers.collect();
        let Some(exact) = &mut self.exact else {
            let mut text = Vec::new();
            for (row, &rows) in rows.iter().enumerate() {
                text = print(&printers, row, text);
                self.heaviest.update_repeated(&text, rows);
            }
            return;
        };
        for (row, (&hash, rows)) in hashes.iter().zip(rows).enumerate() {
            let new = || Counted {
                hash,
                rows: 0,
                text: print(&printers, row, Vec::new()),
                first: (columns.first()).map_or(Value::Null, |(column, _)| column.value(row)),
            };
            exact.entry(hash).or_insert_with(new).rows += rows;
        }
        for counted in (self.exact.take_if(|exact| exact.len() > MOST_EXACT))
            .into_iter()
            .flatten()
        {
            self.heaviest
                .update_repeated(&counted.1.text, counted.1.rows);
        }
    }

    pub(super) fn distinct(&self) -> Count {
        let estimate = || self.distinct.finish().value.max(MOST_EXACT as u64 + 1);
        Count {
            count: (self.exact.as_ref()).map_or_else(estimate, |exact| exact.len() as u64),
            estimated: self.exact.is_none(),
        }
    }

    /// All values in ascending order, if they were counted exactly.
    pub(super) fn ascending(&self) -> Option<Vec<&Counted>> {
        let mut all: Vec<_> = self.exact.as_ref()?.values().collect();
        all.sort_unstable_by(|a, b| a.compare(b));
        Some(all)
    }

    /// The commonest values, commonest first. The sketch gives only those that are sure to be
    /// common, each with the least that it has.
    pub(super) fn heaviest(&self) -> Vec<Counted> {
        if let Some(mut all) = self.ascending() {
            all.sort_by_key(|counted| std::cmp::Reverse(counted.rows));
            return all.into_iter().take(MOST_LISTED).cloned().collect();
        }
        let frequent = self.heaviest.finish().into_iter();
        let sure = frequent.filter(|item| 2 * item.count.low > item.count.high);
        let counted = sure.map(|item| Counted {
            hash: 0,
            rows: item.count.low,
            text: item.item,
            first: Value::Null,
        });
        counted.collect()
    }
}

/// One row as text, in the memory of `text`.
fn print(printers: &[Printer], row: usize, mut text: Vec<u8>) -> Vec<u8> {
    text.clear();
    for (position, printer) in printers.iter().enumerate() {
        if position > 0 {
            text.extend(b", ");
        }
        match printer.is_null(row) {
            true => text.push(NULL),
            false => printer.print(row, &mut text),
        }
    }
    text
}
