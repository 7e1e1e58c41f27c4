//! Where the rows of an answer go.

use crate::{Batch, Result, Schema};

/// The step that adds prepared rows to the output.
pub type Delivery<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

/// Receives an answer. Once it has begun, the query does not restart.
pub trait Sink: Send + Sync {
    /// Called once, before any rows.
    fn begin(&mut self, schema: &Schema) -> Result<()>;

    /// Does the costly part of writing `rows`, such as formatting them. Workers call this at the
    /// same time; the deliveries then run one at a time, in the answer's order. Where batches end
    /// depends on threads and memory, so it must not show in the output.
    fn prepare(&self, rows: Batch) -> Result<Delivery<'_>>;
}
