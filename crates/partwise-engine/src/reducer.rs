//! A worker's pre-aggregation, which gives way to a plain shuffle while it does not pay.

use partwise_query::aggregate::{GroupTable, Grouping};
use partwise_query::source::Piece;
use partwise_query::{Batch, Result};

use crate::job::Job;
use crate::key_shuffle::KeyShuffle;
use crate::stash::Label;

/// A full cache of groups with fewer rows each than this means over five times as many groups,
/// and those merge faster partition by partition.
const ROWS_PER_CACHED_GROUP: f64 = 1.1;
/// A table that reaches its memory limit, or lives for one split only, has to halve the rows.
const ROWS_PER_FLUSHED_GROUP: f64 = 2.0;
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
    rows_to_pass: usize,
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
        Self {
            job,
            grouping,
            shuffle,
            label: Label {
                grouping: position,
                ..Label::default()
            },
            by_split: grouping.depends_on_order(),
            most_bytes: (job.settings.worker_bytes() / reducers).min(MOST_TABLE_BYTES),
            table: GroupTable::new(std::slice::from_ref(grouping)),
            rows_in_table: 0,
            rows_to_pass: 0,
            passing: Vec::new(),
            passing_rows: 0,
            passing_bytes: 0,
        }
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
        let cached_groups = self.job.settings.thresholds.cached_groups;
        let (most_bytes, trial_groups, trial_rows_per_group) = match self.by_split {
            true => (
                MOST_TABLE_BYTES,
                (cached_groups / 32).max(2),
                ROWS_PER_FLUSHED_GROUP,
            ),
            false => (self.most_bytes, cached_groups, ROWS_PER_CACHED_GROUP),
        };
        let is_full = self.table.bytes() > most_bytes;
        let fails = (groups >= trial_groups && rows_per_group < trial_rows_per_group)
            || (is_full && rows_per_group < ROWS_PER_FLUSHED_GROUP);
        if fails {
            self.rows_to_pass = self.rows_in_table * ROWS_PASSED_PER_TRIAL_ROW;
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
        let rows = rows.compact();
        self.passing_rows += rows.rows;
        self.passing_bytes += rows.bytes();
        self.passing.push(rows);
        let is_full = self.passing_rows >= self.job.settings.thresholds.bundle_rows
            || self.passing_bytes > self.most_bytes;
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
