//! What each task tells the driver, and the receipt that follows from all of that.

use partwise_engine::{Receipt, ReceiptUnits};
use partwise_model::{Constants, Work, skew};
use partwise_query::Error;
use partwise_query::source::ScanCounts;
use partwise_source::Finding;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Report {
    pub(super) step: usize,
    pub(super) task: u64,
    pub(super) counts: Counts,
    /// The rows or partial rows for each bucket.
    pub(super) rows_sent: Vec<u64>,
    /// Whether the rows were too many to send.
    pub(super) is_withheld: bool,
    /// For each portion, if all could be opened.
    pub(super) findings: Vec<Finding>,
    /// A task does not fail for it, because only the driver can tell if a wrong guess is to blame.
    pub(super) fault: Option<Fault>,
}

/// An [`Error`] that can travel.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Fault {
    Query(String),
    Input { place: String, cause: String },
    Value(String),
    Output { place: String, cause: String },
    Restart,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Query(message) => Self::Query(message),
            Error::Input { place, cause } => Self::Input {
                place,
                cause: cause.to_string(),
            },
            Error::Output { place, cause } => Self::Output {
                place,
                cause: cause.to_string(),
            },
            Error::Restart => Self::Restart,
            other => Self::Value(other.to_string()),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Query(message) => Self::Query(message),
            Fault::Input { place, cause } => Self::input(place, cause),
            Fault::Value(message) => Self::Value(message),
            Fault::Output { place, cause } => Self::output(place, std::io::Error::other(cause)),
            Fault::Restart => Self::Restart,
        }
    }
}

/// The part of a task's receipt that adds up.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Counts {
    rows_in_source: Option<u64>,
    rows_scanned: Option<u64>,
    rows_matched: Option<u64>,
    groups: Option<u64>,
    blank_rows: u64,
    title_rows: u64,
    rows_transferred: u64,
    values_transferred: u64,
    files_read: u64,
    files_skipped: u64,
    bytes_read: Option<u64>,
    bytes_spilled: u64,
}

impl From<Receipt> for Counts {
    fn from(receipt: Receipt) -> Self {
        Self {
            rows_in_source: receipt.rows_in_source,
            rows_scanned: receipt.rows_scanned,
            rows_matched: receipt.rows_matched,
            groups: receipt.groups,
            blank_rows: receipt.blank_rows,
            title_rows: receipt.title_rows,
            rows_transferred: receipt.rows_transferred,
            values_transferred: receipt.values_transferred,
            files_read: receipt.files_read,
            files_skipped: receipt.files_skipped,
            bytes_read: receipt.bytes_read,
            bytes_spilled: receipt.bytes_spilled,
        }
    }
}

/// The receipt of a job of `steps`. `pruned` counts the files that no task was given. Its shuffle
/// is the one between machines.
pub(super) fn receipt(reports: &[Report], steps: usize, pruned: &ScanCounts) -> Receipt {
    let of_step = |step| reports.iter().filter(move |report| report.step == step);
    let scans = || of_step(0).map(|report| &report.counts);
    let total = |count: fn(&Counts) -> u64| scans().map(count).sum::<u64>();
    let known = |count: fn(&Counts) -> Option<u64>, more: Option<u64>| {
        scans().map(count).chain([more]).sum::<Option<u64>>()
    };
    let mut receipt = Receipt::default();
    receipt.rows_in_source = known(|counts| counts.rows_in_source, pruned.rows_in_source);
    receipt.rows_scanned = known(|counts| counts.rows_scanned, pruned.rows_scanned);
    receipt.rows_matched = known(|counts| counts.rows_matched, Some(0));
    receipt.bytes_read = known(|counts| counts.bytes_read, pruned.bytes_read);
    receipt.blank_rows = total(|counts| counts.blank_rows) + pruned.blank_rows;
    receipt.title_rows = total(|counts| counts.title_rows) + pruned.title_rows;
    receipt.files_read = total(|counts| counts.files_read) + pruned.files_read;
    receipt.files_skipped = total(|counts| counts.files_skipped) + pruned.files_skipped;
    receipt.rows_transferred = total(|counts| counts.rows_transferred);
    receipt.values_transferred = total(|counts| counts.values_transferred);
    receipt.groups = of_step(steps - 1).map(|report| report.counts.groups).sum();
    receipt.bytes_spilled = (reports.iter().map(|report| report.counts.bytes_spilled)).sum();

    for step in 0..steps - 1 {
        let mut bucket_rows = Vec::new();
        for report in of_step(step) {
            bucket_rows.resize(report.rows_sent.len(), 0);
            (bucket_rows.iter_mut().zip(&report.rows_sent)).for_each(|(sum, rows)| *sum += rows);
        }
        let rows: u64 = bucket_rows.iter().sum();
        receipt.rows_shuffled += rows;
        if rows >= receipt.partition_rows.iter().sum() {
            receipt.partition_rows = bucket_rows;
        }
    }
    receipt.skew = skew(&receipt.partition_rows);
    let task_rows: Vec<_> = scans().map(|counts| counts.rows_transferred).collect();
    let work = Work::of_partitions(&task_rows, receipt.rows_shuffled);
    receipt.units = ReceiptUnits::from(Constants::default().price(&work));
    receipt
}
