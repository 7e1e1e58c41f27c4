//! Locks that pass over poisoning: a panic elsewhere already ends the query, and needs no second.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Waits for `mutex`.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What `mutex` holds.
pub fn unlocked<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}
