//! What stands behind an answer.

use std::collections::BTreeMap;

use partwise_model::{Constants, Work, skew};
use partwise_query::Schema;
use partwise_query::aggregate::Approximation;
use partwise_query::source::ScanCounts;
use serde::Serialize;

/// The work behind an answer. A figure that the source cannot know is `None`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Receipt {
    /// Rows that the sources hold.
    pub rows_in_source: Option<u64>,
    /// Rows read after pruning.
    pub rows_scanned: Option<u64>,
    /// Rows that passed the filter.
    pub rows_matched: Option<u64>,
    /// Groups formed by the outermost aggregation, if there is one.
    pub groups: Option<u64>,
    /// CSV rows passed over because no cell had a value.
    pub blank_rows: u64,
    /// CSV rows passed over above a header.
    pub title_rows: u64,
    /// Rows, or partial rows, that left the sources.
    pub rows_transferred: u64,
    /// Cells that left the sources. A state counts as one.
    pub values_transferred: u64,
    /// Files of which rows were read.
    pub files_read: u64,
    /// Files pruned, or already summarised.
    pub files_skipped: u64,
    /// Bytes read from storage.
    pub bytes_read: Option<u64>,
    /// Rows, or partial rows, sent to the partition of their key.
    pub rows_shuffled: u64,
    /// How many of them each partition got.
    pub partition_rows: Vec<u64>,
    /// The largest partition over the mean.
    pub skew: Option<f64>,
    /// Bytes written to spill files.
    pub bytes_spilled: u64,
    /// The work, priced by the model's default constants.
    pub units: ReceiptUnits,
    /// For each inexact column, its method and error.
    pub approximate: BTreeMap<String, Approximation>,
    /// The SQL sent to databases.
    pub statements: Vec<String>,
    /// Wall time.
    pub seconds: f64,
}

/// [`partwise_model::Units`] as a receipt shows them.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ReceiptUnits {
    /// Touching the rows of the busiest worker.
    pub critical_path: f64,
    /// Moving rows between partitions.
    pub shuffle: f64,
    /// Coordinating the partitions.
    pub coordination: f64,
    /// The sum of those three.
    pub total: f64,
    /// Touching every row on one thread.
    pub single_machine: f64,
}

impl From<partwise_model::Units> for ReceiptUnits {
    fn from(units: partwise_model::Units) -> Self {
        Self {
            critical_path: units.critical_path,
            shuffle: units.shuffle,
            coordination: units.coordination,
            total: units.total,
            single_machine: units.single_machine,
        }
    }
}

/// What the stages of a query count as they go.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) sources: Option<ScanCounts>,
    pub(crate) rows_matched: Option<u64>,
    pub(crate) rows_transferred: u64,
    pub(crate) values_transferred: u64,
    /// The most rows that one worker took from the sources.
    pub(crate) critical_path_rows: u64,
    pub(crate) groups: Option<u64>,
    pub(crate) rows_shuffled: u64,
    pub(crate) partition_rows: Vec<u64>,
}

impl Tally {
    /// The total of partitions that each ran alone, so that no row changed partition.
    pub(crate) fn of_partitions(partitions: Vec<Self>) -> Self {
        let each = |count: fn(&Self) -> u64| partitions.iter().map(count);
        let rows = || each(|tally| tally.rows_transferred);
        let mut sources = ScanCounts::zero();
        for counts in partitions.iter().filter_map(|tally| tally.sources.clone()) {
            sources.add(counts);
        }
        Self {
            sources: Some(sources),
            rows_matched: partitions.iter().map(|tally| tally.rows_matched).sum(),
            rows_transferred: rows().sum(),
            values_transferred: each(|tally| tally.values_transferred).sum(),
            critical_path_rows: rows().max().unwrap_or(0),
            partition_rows: rows().filter(|&rows| rows > 0).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn into_receipt(self, answer: &Schema, bytes_spilled: u64, seconds: f64) -> Receipt {
        let units = Constants::default().price(&Work {
            rows: self.rows_transferred,
            critical_path_rows: self.critical_path_rows,
            rows_shuffled: self.rows_shuffled,
            partitions: self.partition_rows.len() as u64,
        });
        let sources = self.sources.unwrap_or_default();
        let inexact = answer
            .fields
            .iter()
            .filter_map(|field| Some((field.name.clone(), field.approximate.clone()?)));
        Receipt {
            rows_in_source: sources.rows_in_source,
            rows_scanned: sources.rows_scanned,
            rows_matched: self.rows_matched,
            groups: self.groups,
            blank_rows: sources.blank_rows,
            title_rows: sources.title_rows,
            rows_transferred: self.rows_transferred,
            values_transferred: self.values_transferred,
            files_read: sources.files_read,
            files_skipped: sources.files_skipped,
            bytes_read: sources.bytes_read,
            rows_shuffled: self.rows_shuffled,
            skew: skew(&self.partition_rows),
            partition_rows: self.partition_rows,
            bytes_spilled,
            units: units.into(),
            approximate: inexact.collect(),
            statements: sources.statements,
            seconds,
        }
    }
}
