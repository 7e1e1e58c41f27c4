//! What each task tells the driver, and the receipt that follows from all of that.

use partwise_engine::Receipt;
use partwise_model::{Constants, Work, skew};
use partwise_query::Error;
use partwise_query::source::ScanCounts;
use partwise_source::Finding;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Report {
    pub(super) step: usize,
    pub(super) task: u64,
    pub(super) receipt: Receipt,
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

/// The receipt of a job of `steps`. `pruned` counts the files that no task was given. Its shuffle
/// is the one between machines.
pub(super) fn receipt(reports: &[Report], steps: usize, pruned: &ScanCounts) -> Receipt {
    let of_step = |step| reports.iter().filter(move |report| report.step == step);
    let scans = || of_step(0).map(|report| &report.receipt);
    let mut receipt = Receipt::of_sources(pruned.clone());
    receipt.rows_matched = Some(0);
    scans().for_each(|scan| receipt.add(scan));
    receipt.groups = of_step(steps - 1).map(|report| report.receipt.groups).sum();
    receipt.bytes_spilled = (reports.iter().map(|report| report.receipt.bytes_spilled)).sum();

    receipt.rows_shuffled = 0;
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
    let task_rows: Vec<_> = scans().map(|scan| scan.rows_transferred).collect();
    let work = Work::of_partitions(&task_rows, receipt.rows_shuffled);
    receipt.units = Constants::default().price(&work);
    receipt
}
