//! What the stages of one running query share.

use std::sync::Mutex;

use partwise_query::source::ScanCounts;
use partwise_query::sync::lock;

use crate::receipt::Tally;
use crate::scan::Moved;
use crate::stash::Stash;
use crate::{Progress, Settings};

pub(crate) struct Job<'j> {
    pub(crate) settings: &'j Settings,
    pub(crate) progress: &'j Progress,
    pub(crate) stash: Stash,
    pub(crate) tally: Mutex<Tally>,
}

impl<'j> Job<'j> {
    pub(crate) fn new(settings: &'j Settings, progress: &'j Progress) -> Self {
        Self {
            settings,
            progress,
            stash: Stash::new(settings),
            tally: Mutex::default(),
        }
    }

    /// Only the first scan counts: later ones read the answer of a subquery.
    pub(crate) fn count_scan(&self, counts: ScanCounts, moved: Moved) {
        let mut tally = lock(&self.tally);
        if tally.sources.is_none() {
            let in_partials = counts
                .rows_in_partials
                .or((moved.partial_rows == 0).then_some(0));
            tally.rows_matched = in_partials.map(|rows| rows + moved.rows_matched);
            tally.rows_transferred = moved.rows.saturating_add_signed(counts.rows_unseen);
            tally.values_transferred = moved.values.saturating_add_signed(counts.values_unseen);
            tally.critical_path_rows = moved.critical_path_rows;
            tally.sources = Some(counts);
        }
    }

    /// The receipt shows the partitions of the largest shuffle.
    pub(crate) fn count_shuffle(&self, partition_rows: Vec<u64>) {
        let mut tally = lock(&self.tally);
        let rows: u64 = partition_rows.iter().sum();
        tally.rows_shuffled += rows;
        if rows >= tally.partition_rows.iter().sum() {
            tally.partition_rows = partition_rows;
        }
    }
}
