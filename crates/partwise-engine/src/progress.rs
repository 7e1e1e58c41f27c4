//! Watching and stopping a query from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use partwise_query::{Error, Result};

/// How far a query has read. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
}

impl Progress {
    /// Bytes of input read so far.
    pub fn done(&self) -> u64 {
        self.0.done.load(Relaxed)
    }

    /// Bytes of input in all, or zero while that is unknown.
    pub fn total(&self) -> u64 {
        self.0.total.load(Relaxed)
    }

    /// Makes the query end soon with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }

    /// Fails once [`Progress::cancel`] has been called.
    pub fn check(&self) -> Result<()> {
        if self.0.cancelled.load(Relaxed) {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
    }

    /// Begins a stage of work that has `total` bytes to read, if that is known.
    pub fn start(&self, total: Option<u64>) {
        self.0.done.store(0, Relaxed);
        self.0.total.store(total.unwrap_or(0), Relaxed);
    }

    /// Counts `bytes` as read.
    pub fn advance(&self, bytes: u64) {
        self.0.done.fetch_add(bytes, Relaxed);
    }
}
