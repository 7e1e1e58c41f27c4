//! Runs a query that does not aggregate.

use std::sync::Mutex;

use partwise_query::expr::Expr;
use partwise_query::source::Piece;
use partwise_query::sync::lock;
use partwise_query::{Batch, Column, Plan, Result};

use crate::job::Job;
use crate::scan::{Consumer, Reader};
use crate::shuffle::Partition;
use crate::stash::Label;
use crate::writer::wanted_rows;

/// A row's position in the table is its split's number followed by this many bits.
const ROW_BITS: u32 = 36;
/// Waves double up to this many splits, so that a `LIMIT` reads little more than it needs. The
/// sizes do not depend on the threads, since which splits are read can show in column types.
const MOST_SPLITS_IN_WAVE: usize = 64;

/// Calls `take` with the split, the position of the first row there, and the rows.
struct Rows<F> {
    take: F,
    split: usize,
    rows_before: usize,
}

impl<F: Fn(usize, usize, Batch) -> Result<bool> + Send> Rows<F> {
    fn new(take: F) -> Self {
        Self {
            take,
            split: 0,
            rows_before: 0,
        }
    }
}

impl<F: Fn(usize, usize, Batch) -> Result<bool> + Send> Consumer for Rows<F> {
    fn consume(&mut self, split: usize, piece: Piece) -> Result<bool> {
        let Piece::Rows(rows) = piece else {
            unreachable!("partials come only when asked for")
        };
        if split != self.split {
            (self.split, self.rows_before) = (split, 0);
        }
        let first = self.rows_before;
        self.rows_before += rows.rows;
        (self.take)(split, first, rows)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Hands over all rows in no order, each with its position in the table as one more column.
pub(crate) fn read_numbered(
    reader: &mut Reader,
    width: usize,
    consume: impl Fn(Batch) -> Result<()> + Sync,
) -> Result<()> {
    let take = |split: usize, first: usize, mut rows: Batch| {
        let first = ((split as i64) << ROW_BITS) + first as i64;
        rows.columns.resize(width, None);
        rows.columns.push(Some(Column::Int(
            (first..first + rows.rows as i64).collect(),
        )));
        consume(rows).map(|()| true)
    };
    reader.read(usize::MAX, || Rows::new(&take)).map(drop)
}

/// Computes a plan's outputs in the table's order, some splits at a time.
pub(crate) struct Waves<'j> {
    job: &'j Job<'j>,
    plan: &'j Plan,
    splits: usize,
    rows_wanted: usize,
    /// Whether more rows may come.
    pub(crate) goes_on: bool,
}

impl<'j> Waves<'j> {
    pub(crate) fn new(job: &'j Job<'j>, plan: &'j Plan) -> Self {
        let splits = if plan.limit.is_some() {
            1
        } else {
            2 * job.settings.threads
        };
        let rows_wanted = wanted_rows(plan).end;
        Self {
            job,
            plan,
            splits,
            rows_wanted,
            goes_on: rows_wanted > 0,
        }
    }

    pub(crate) fn next(&mut self, reader: &mut Reader) -> Result<Partition<'j>> {
        let parcels = Mutex::new(Vec::new());
        let take = |split, first: usize, rows: Batch| {
            let rows = rows.slice(0..rows.rows.min(self.rows_wanted - first));
            let outputs = Batch::new(rows.rows, Expr::evaluate_all(&self.plan.outputs, &rows)?);
            let label = Label {
                grouping: 0,
                split,
                sequence: first,
            };
            let parcel = self.job.stash.keep(label, Piece::Rows(outputs.compact()))?;
            lock(&parcels).push(parcel);
            Ok(first + rows.rows < self.rows_wanted)
        };
        let has_more = reader.read(self.splits, || Rows::new(&take))?;
        let wave = Partition::new(std::mem::take(&mut *lock(&parcels)));
        self.rows_wanted = self.rows_wanted.saturating_sub(wave.rows());
        self.goes_on = has_more && self.rows_wanted > 0;
        if self.plan.limit.is_some() {
            self.splits = (2 * self.splits).min(MOST_SPLITS_IN_WAVE);
        }
        Ok(wave)
    }
}
