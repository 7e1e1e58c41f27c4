//! Shows a plan's rows to code that measures them.

use partwise_query::source::Piece;
use partwise_query::{Batch, Plan, Result, Schema};

use crate::answer::with_scans;
use crate::scan::Consumer;
use crate::{Engine, Progress, Receipt};

/// Takes the rows that one worker reads.
pub trait Visitor: Send {
    /// Takes some rows, with the columns of the input that the plan uses.
    fn visit(&mut self, rows: &Batch) -> Result<()>;

    /// Called after the worker's last rows.
    fn finish(&mut self) -> Result<()>;
}

struct Visiting<V>(V);

impl<V: Visitor> Consumer for Visiting<V> {
    fn consume(&mut self, _: usize, piece: Piece) -> Result<bool> {
        self.0.visit(piece.keys()).map(|()| true)
    }

    fn finish(&mut self) -> Result<()> {
        self.0.finish()
    }
}

impl Engine {
    /// Shows each row of `plan`'s input that passes its filters to one worker's `visitor`. The
    /// plan must not aggregate.
    ///
    /// # Errors
    /// As for [`Engine::run`]. A restart comes after rows were visited, and voids them.
    pub fn visit<V: Visitor>(
        &self,
        plan: &Plan,
        visitor: impl Fn() -> V + Sync,
        progress: &Progress,
    ) -> Result<Receipt> {
        self.with_job(progress, |job| {
            with_scans(job, plan, true, |scans, _| {
                let mut reader = scans.reader(job);
                reader.read(usize::MAX, || Visiting(visitor()))?;
                reader.finish().map(|_| Schema::default())
            })
        })
    }
}
