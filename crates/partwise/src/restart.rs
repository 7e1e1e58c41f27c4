//! Tries again when a source has corrected a guess.

use partwise_query::{Error, Result};

/// Each restart corrects a guess for good, so only input that changes while it is read gets here.
pub(crate) const MOST_RESTARTS: usize = 100;

/// The first outcome of `attempt` that is not a restart.
pub(crate) fn with_restarts<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 0..MOST_RESTARTS {
        match attempt() {
            Err(Error::Restart) => {}
            outcome => return outcome,
        }
    }
    Err(Error::Restart)
}
