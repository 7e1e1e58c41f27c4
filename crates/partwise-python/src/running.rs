//! Runs work without the GIL, while the calling thread watches for Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use partwise::{Error, Progress, Result};
use pyo3::prelude::*;

use crate::error::{carry, exception};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

type Errand<'a> = Box<dyn FnOnce(Python) + Send + 'a>;

/// The thread that called from Python, as the work sees it.
pub(crate) struct Caller<'a> {
    pub(crate) progress: Progress,
    errands: Sender<Errand<'a>>,
}

impl<'a> Caller<'a> {
    /// Has that thread call back, since Spark and Dask keep settings by thread.
    pub(crate) fn run<T: Send + 'a>(
        &self,
        errand: impl FnOnce(Python) -> PyResult<T> + Send + 'a,
    ) -> Result<T> {
        let (sender, outcome) = mpsc::channel();
        let errand: Errand = Box::new(move |py| drop(sender.send(errand(py))));
        self.errands.send(errand).map_err(|_| Error::Cancelled)?;
        outcome.recv().map_err(|_| Error::Cancelled)?.map_err(carry)
    }
}

/// Python runs signal handlers only on its main thread, so `work` gets a thread of its own.
pub(crate) fn interruptibly<'a, T: Send>(
    py: Python,
    work: impl FnOnce(&Caller<'a>) -> Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| {
        std::thread::scope(|scope| {
            let (progress, (errands, waiting)) = (Progress::default(), mpsc::channel());
            let caller = Caller {
                progress: progress.clone(),
                errands,
            };
            let worker = scope.spawn(move || work(&caller));
            loop {
                match waiting.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(errand) => Python::attach(errand),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals())
                            .inspect_err(|_| progress.cancel())?;
                    }
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
            let outcome = worker.join();
            (outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).map_err(exception)
        })
    })
}
