//! What stands behind an answer.

use std::collections::BTreeMap;

use partwise_model::{Constants, Units, Work, skew};
use partwise_query::Schema;
use partwise_query::aggregate::Approximation;
use partwise_query::source::ScanCounts;
use serde::{Deserialize, Serialize};

/// The work behind an answer. A figure that the source cannot know is `None`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// CSV rows passed over above or below a table.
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
    #[serde(with = "UnitsFields")]
    pub units: Units,
    /// For each inexact column, its method and error.
    pub approximate: BTreeMap<String, Approximation>,
    /// The SQL sent to databases.
    pub statements: Vec<String>,
    /// Wall time.
    pub seconds: f64,
}

/// The model does without serde.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Units")]
struct UnitsFields {
    critical_path: f64,
    shuffle: f64,
    coordination: f64,
    total: f64,
    single_machine: f64,
}

impl Receipt {
    /// The receipt of no work at all, from which a total starts.
    pub fn zero() -> Self {
        Self {
            rows_matched: Some(0),
            ..Self::of_sources(ScanCounts::zero())
        }
    }

    /// The figures that sources count themselves.
    pub fn of_sources(counts: ScanCounts) -> Self {
        Self {
            rows_in_source: counts.rows_in_source,
            rows_scanned: counts.rows_scanned,
            blank_rows: counts.blank_rows,
            title_rows: counts.title_rows,
            files_read: counts.files_read,
            files_skipped: counts.files_skipped,
            bytes_read: counts.bytes_read,
            statements: counts.statements,
            ..Self::default()
        }
    }

    /// Adds the work of a run on other input. One unknown figure makes the total unknown. Groups,
    /// partitions, errors and seconds do not add up, and stay as they are.
    pub fn add(&mut self, other: &Self) {
        let both = |a: Option<u64>, b: Option<u64>| Some(a? + b?);
        self.rows_in_source = both(self.rows_in_source, other.rows_in_source);
        self.rows_scanned = both(self.rows_scanned, other.rows_scanned);
        self.rows_matched = both(self.rows_matched, other.rows_matched);
        self.bytes_read = both(self.bytes_read, other.bytes_read);
        self.blank_rows += other.blank_rows;
        self.title_rows += other.title_rows;
        self.rows_transferred += other.rows_transferred;
        self.values_transferred += other.values_transferred;
        self.files_read += other.files_read;
        self.files_skipped += other.files_skipped;
        self.rows_shuffled += other.rows_shuffled;
        self.bytes_spilled += other.bytes_spilled;
        self.units.critical_path += other.units.critical_path;
        self.units.shuffle += other.units.shuffle;
        self.units.coordination += other.units.coordination;
        self.units.total += other.units.total;
        self.units.single_machine += other.units.single_machine;
        self.statements.extend_from_slice(&other.statements);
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
        let inexact = answer
            .fields
            .iter()
            .filter_map(|field| Some((field.name.clone(), field.approximate.clone()?)));
        Receipt {
            rows_matched: self.rows_matched,
            groups: self.groups,
            rows_transferred: self.rows_transferred,
            values_transferred: self.values_transferred,
            rows_shuffled: self.rows_shuffled,
            skew: skew(&self.partition_rows),
            partition_rows: self.partition_rows,
            bytes_spilled,
            units,
            approximate: inexact.collect(),
            seconds,
            ..Receipt::of_sources(self.sources.unwrap_or_default())
        }
    }
}
