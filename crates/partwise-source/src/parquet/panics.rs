//! Turns the panics with which the `parquet` crate meets some damaged input into errors.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::Fault;

thread_local! {
    static CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs a call into the `parquet` crate. Any panic outside such a call is reported as before.
pub(super) fn contain_panic<T>(call: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !CONTAINED.get() {
                report(info);
            }
        }));
    });
    let outer = CONTAINED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    CONTAINED.set(outer);
    outcome.unwrap_or_else(|_| Err("the data is damaged".into()))
}
