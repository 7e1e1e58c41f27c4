//! Hands an answer's rows to its sink: prepared on all threads, delivered in order.

use std::ops::Range;

use partwise_query::{Batch, Delivery, Plan, Result, Sink};
use rayon::prelude::*;

use crate::job::Job;
use crate::shuffle::Partition;

/// Applies `OFFSET` and `LIMIT`.
pub(crate) struct Writer<'w> {
    job: &'w Job<'w>,
    sink: &'w dyn Sink,
    /// The positions still wanted, counted from the next row.
    wanted: Range<usize>,
}

/// The positions that `OFFSET` and `LIMIT` leave.
pub(crate) fn wanted_rows(plan: &Plan) -> Range<usize> {
    let position = |rows: u64| usize::try_from(rows).unwrap_or(usize::MAX);
    position(plan.offset)..position(plan.offset.saturating_add(plan.limit.unwrap_or(u64::MAX)))
}

impl<'w> Writer<'w> {
    pub(crate) fn new(job: &'w Job<'w>, sink: &'w dyn Sink, wanted: Range<usize>) -> Self {
        Self { job, sink, wanted }
    }

    /// Passes over the next `rows` rows if none of them is wanted.
    pub(crate) fn skips(&mut self, rows: usize) -> bool {
        let skips = self.wanted.is_empty() || self.wanted.start >= rows;
        if skips {
            self.advance(rows);
        }
        skips
    }

    /// Writes the rows that `load` makes of each part, which are as many as the part has.
    pub(crate) fn write<'j>(
        &mut self,
        parts: Vec<Partition<'j>>,
        load: impl Fn(Partition<'j>) -> Result<Batch> + Sync,
    ) -> Result<()> {
        let (job, sink) = (self.job, self.sink);
        let mut parts = parts
            .into_iter()
            .map(|part| (self.advance(part.rows()), part))
            .filter(|(wanted, _)| !wanted.is_empty());
        let mut prepared: Vec<Delivery> = Vec::new();
        loop {
            job.progress.check()?;
            let wave: Vec<_> = parts.by_ref().take(2 * job.settings.threads).collect();
            let prepare = |(wanted, part)| sink.prepare(load(part)?.slice(wanted));
            let (delivered, next) = rayon::join(
                || prepared.into_iter().try_for_each(|deliver| deliver()),
                || {
                    wave.into_par_iter()
                        .with_max_len(1)
                        .map(prepare)
                        .collect::<Result<Vec<_>>>()
                },
            );
            delivered?;
            prepared = next?;
            if prepared.is_empty() {
                return Ok(());
            }
        }
    }

    /// Moves past `rows` rows, and says which of them are wanted.
    fn advance(&mut self, rows: usize) -> Range<usize> {
        let Range { start, end } = self.wanted;
        self.wanted = start.saturating_sub(rows)..end.saturating_sub(rows);
        start.min(rows)..end.min(rows)
    }
}
