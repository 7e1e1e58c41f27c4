//! A worker's pre-aggregation, which gives way to a plain shuffle while it does not pay.

use partwise_query::aggregate::{GroupTable, Grouping};
use partwise_query::source::Piece;
use partwise_query::{Batch, Result};

use crate::bags::Bagger;
use crate::job::Job;
use crate::key_shuffle::KeyShuffle;
use crate::stash::Label;

/// A full cache of groups with fewer rows each than this means over five times as many groups,
/// and those merge faster partition by partition.
const ROWS_PER_CACHED_GROUP: f64 = 1.1;
/// A table that reaches its memory limit, or lives for one split only, has to halve the rows.
const ROWS_PER_FLUSHED_GROUP: f64 = 2.0;
/// Bags are so cheap that counting values has to save more.
const ROWS_PER_COUNTED_VALUE: f64 = 1.5;
/// Bags wait for about this many values each, so that their keys take little room.
const ROWS_PER_BAG: usize = 48;
/// After a failed trial, this many times its rows go straight to the shuffle.
const ROWS_PASSED_PER_TRIAL_ROW: usize = 32;
/// A table never grows past this, however much memory there is. Where order matters it is the
/// only limit, since answers must not depend on the memory setting.
const MOST_TABLE_BYTES: usize = 32 << 20;

/// Reduces one worker's share of one grouping, and sends the outcome to a shuffle.
pub(crate) struct Reducer<'r, 'j> {
    job: &'j Job<'j>,
    grouping: &'r Grouping,
    shuffle: &'r KeyShuffle<'j>,
    label: Label,
    /// Whether each split is reduced alone, so that partials can merge in split order.
    by_split: bool,
    most_bytes: usize,
    table: GroupTable,
    rows_in_table: usize,
    /// From this many groups on, the table must have this many rows for each.
    trial: (usize, f64),
    rows_to_pass: usize,
    bagger: Option<Bagger>,
    passing: Vec<Batch>,
    passing_rows: usize,
    passing_bytes: usize,
}

impl<'r, 'j> Reducer<'r, 'j> {
    /// `position` is that of `grouping` among those that share the shuffle. The worker's memory
    /// is divided among `reducers`.
    pub(crate) fn new(
        job: &'j Job<'j>,
        grouping: &'r Grouping,
        position: usize,
        shuffle: &'r KeyShuffle<'j>,
        reducers: usize,
    ) -> Self {
        let by_split = grouping.depends_on_order();
        let cached_groups = job.settings.thresholds.cached_groups;
        Self {
            job,
            grouping,
            shuffle,
            label: Label {
                grouping: position,
                ..Label::default()
            },
            by_split,
            trial: match by_split {
                true => ((cached_groups / 32).max(2), ROWS_PER_FLUSHED_GROUP),
                false => (cached_groups, ROWS_PER_CACHED_GROUP),
            },
            bagger: None,
            most_bytes: (job.settings.worker_bytes() / reducers).min(MOST_TABLE_BYTES),
            table: GroupTable::new(std::slice::from_ref(grouping)),
            rows_in_table: 0,
            rows_to_pass: 0,
            passing: Vec::new(),
            passing_rows: 0,
            passing_bytes: 0,
        }
    }

    /// For a value grouping that is shuffled by key alone: values that are not worth counting go
    /// in bags. The first trial is small, and each later one twice as large.
    pub(crate) fn with_bags(mut self) -> Self {
        let mut key_types: Vec<_> = self.grouping.keys.iter().map(|key| key.ty).collect();
        let value_type = key_types.pop().expect("the value is the last key");
        if !value_type.is_text() {
            self.bagger = Some(Bagger::new(key_types, value_type));
            self.trial = ((self.trial.0 / 16).max(2), ROWS_PER_COUNTED_VALUE);
        }
        self
    }

    /// Takes in partials, or rows of the grouping's inputs, from split number `split`.
    pub(crate) fn take(&mut self, split: usize, piece: Piece) -> Result<()> {
        if self.by_split && split != self.label.split {
            self.flush()?;
            self.label = Label {
                split,
                sequence: 0,
                ..self.label
            };
            self.rows_to_pass = 0;
        }
        if self.rows_to_pass > 0 {
            return self.pass(piece);
        }
        self.rows_in_table += piece.keys().rows;
        self.table.take(0, &piece)?;

        let groups = self.table.groups();
        let rows_per_group = self.rows_in_table as f64 / groups as f64;
        let (trial_groups, trial_rows_per_group) = self.trial;
        let most_bytes = match self.by_split {
            true => MOST_TABLE_BYTES,
            false => self.most_bytes,
        };
        let is_full = self.table.bytes() > most_bytes;
        let fails = (groups >= trial_groups && rows_per_group < trial_rows_per_group)
            || (is_full && rows_per_group < ROWS_PER_FLUSHED_GROUP);
        if fails {
            self.rows_to_pass = self.rows_in_table * ROWS_PASSED_PER_TRIAL_ROW;
            if self.bagger.is_some() {
                self.rows_to_pass *= 2;
                self.trial.0 =
                    (2 * trial_groups).min(2 * self.job.settings.thresholds.cached_groups);
            }
        }
        if fails || is_full {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Sends on all that the reducer holds.
    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.passing_rows > 0 {
            let rows = Batch::concat(&std::mem::take(&mut self.passing));
            (self.passing_rows, self.passing_bytes) = (0, 0);
            self.send(Piece::Rows(rows))?;
        }
        if let Some(bagger) = self.bagger.as_mut().filter(|bagger| bagger.rows() > 0) {
            self.shuffle.send_bags(self.label, bagger)?;
        }
        if self.rows_in_table > 0 {
            let empty = GroupTable::new(std::slice::from_ref(self.grouping));
            let partials =
                std::mem::replace(&mut self.table, empty).into_partials(self.label.grouping);
            self.rows_in_table = 0;
            self.send(Piece::Partials(partials))?;
        }
        Ok(())
    }

    fn pass(&mut self, piece: Piece) -> Result<()> {
        self.rows_to_pass = self.rows_to_pass.saturating_sub(piece.keys().rows);
        let Piece::Rows(rows) = piece else {
            return self.send(piece);
        };
        let thresholds = &self.job.settings.thresholds;
        let is_full = if let Some(bagger) = &mut self.bagger
            && bagger.take(&rows)
        {
            bagger.rows() >= thresholds.bundle_rows.max(ROWS_PER_BAG * bagger.keys())
                || bagger.keys() >= thresholds.cached_groups
                || bagger.bytes() > self.most_bytes
        } else {
            let rows = rows.compact();
            self.passing_rows += rows.rows;
            self.passing_bytes += rows.bytes();
            self.passing.push(rows);
            self.passing_rows >= thresholds.bundle_rows || self.passing_bytes > self.most_bytes
        };
        if is_full || self.rows_to_pass == 0 {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn send(&mut self, piece: Piece) -> Result<()> {
        self.label.sequence += 1;
        self.shuffle.send(self.label, piece)
    }
}
