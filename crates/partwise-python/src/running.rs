//! Runs work without the GIL, while the calling thread watches for Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use partwise::{Progress, Result};
use pyo3::prelude::*;

use crate::error::exception;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Python runs signal handlers only on its main thread, so `work` gets a thread of its own.
pub(crate) fn interruptibly<T: Send>(
    py: Python,
    work: impl FnOnce(&Progress) -> Result<T> + Send,
) -> PyResult<T> {
    let progress = &Progress::default();
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel::<()>();
            let worker = scope.spawn(move || {
                let _open_until_done = sender;
                work(progress)
            });
            while receiver.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                Python::attach(|py| py.check_signals()).inspect_err(|_| progress.cancel())?;
            }
            let outcome = worker.join();
            (outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).map_err(exception)
        })
    })
}
