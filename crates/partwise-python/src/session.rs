//! The tables and options of one Python call.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use partwise::explain::ExplainOptions;
use partwise::summaries::Duplicates;
use partwise::{Chunks, Options, Result, Schema};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::answer::Answer;
use crate::error::exception;
use crate::lazy_frame::LazyFrame;
use crate::options;
use crate::running::{Caller, interruptibly};
use crate::stream::Stream;

/// The threads of the last call, and the process that started them: a fork has none of them.
/// Nobody waits for this lock, since a fork may have copied it while it was held.
static IDLE: Mutex<Option<(u32, partwise::Session)>> = Mutex::new(None);

/// It holds a session until it is dropped.
#[pyclass(module = "partwise._native")]
pub(crate) struct Session(Option<partwise::Session>);

impl Session {
    pub(crate) fn with(options: Options) -> PyResult<Self> {
        let session = match IDLE.try_lock().ok().and_then(|mut idle| idle.take()) {
            Some((process, idle)) if process == std::process::id() => idle.with_options(options),
            inherited => {
                // Dropping it would signal threads that are not there.
                std::mem::forget(inherited);
                partwise::Session::new(options)
            }
        };
        Ok(Self(Some(session.map_err(exception)?)))
    }

    fn inner(&mut self) -> &mut partwise::Session {
        self.0.as_mut().expect("it has not been dropped")
    }

    pub(crate) fn run<'a, T: Send>(
        &mut self,
        py: Python,
        work: impl FnOnce(&partwise::Session, &Caller<'a>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let session = &*self.inner();
        interruptibly(py, |caller| work(session, caller))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.inner().forget_tables();
        if let Ok(mut idle) = IDLE.try_lock()
            && idle.is_none()
        {
            *idle = self.0.take().map(|session| (std::process::id(), session));
        }
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(keywords: &Bound<PyDict>) -> PyResult<Self> {
        Self::with(options::parse(keywords, options::defaults())?)
    }

    fn add_location(&mut self, name: &str, location: String) {
        self.inner().table(name, location);
    }

    /// Shares the memory of a frame that is all there.
    fn add_frame(&mut self, name: &str, frame: &Bound<PyAny>) -> PyResult<()> {
        let stream = Stream::of(frame)?;
        let (schema, batches) = (stream.schema(), stream.collect(frame.py())?);
        self.inner().arrow(name, &schema, batches);
        Ok(())
    }

    /// A frame with the columns of `head`, of which `convert` gives those at some positions.
    fn add_lazy(&mut self, name: &str, head: &Bound<PyAny>, convert: Py<PyAny>) -> PyResult<()> {
        let schema = Schema::from_arrow(&Stream::of(head)?.schema());
        (self.inner()).source(name, Arc::new(LazyFrame::new(schema, convert)));
        Ok(())
    }

    /// Uses up an iterable of Arrow streams, which together may be larger than memory.
    fn add_chunks(&mut self, name: &str, frames: &Bound<PyAny>) -> PyResult<()> {
        let (py, mut chunks) = (frames.py(), Chunks::new(self.inner().settings()));
        for frame in frames.try_iter()? {
            let mut stream = Stream::of(&frame?)?;
            chunks.add_columns(&stream.schema());
            while let Some(batch) = stream.next(py)? {
                py.detach(|| chunks.push(batch)).map_err(exception)?;
            }
        }
        self.inner().source(name, chunks.into_source());
        Ok(())
    }

    fn query(&mut self, py: Python, sql: &str) -> PyResult<Answer> {
        self.run(py, |session, caller| {
            session
                .query_with_progress(sql, &caller.progress)
                .map(Answer)
        })
    }

    fn describe(&mut self, py: Python, input: &str) -> PyResult<Answer> {
        self.run(py, |session, caller| {
            Ok(Answer(
                session.describe(input, &caller.progress)?.to_answer(),
            ))
        })
    }

    /// The report as JSON and as text.
    fn summarize(
        &mut self,
        py: Python,
        sql: &str,
        into: PathBuf,
        duplicates: &str,
    ) -> PyResult<(String, String)> {
        let duplicates = options::one_of(&Duplicates::NAMED, duplicates)
            .map_err(|advice| PyValueError::new_err(format!("option duplicates: {advice}")))?;
        let report = self.run(py, |session, caller| {
            session.summarize(sql, into, duplicates, &caller.progress)
        })?;
        let json = serde_json::to_string(&report).expect("a report's keys are text");
        Ok((json, report.to_string()))
    }

    /// The explanation as JSON, as text and as a page. `costs` are to touch, shuffle and coordinate.
    fn explain(
        &mut self,
        py: Python,
        sql: &str,
        by: Vec<String>,
        costs: [Option<f64>; 3],
        calibrate: bool,
        analyze: bool,
    ) -> PyResult<(String, String, String)> {
        if !(costs.iter().flatten()).all(|cost| cost.is_finite() && *cost >= 0.0) {
            return Err(PyValueError::new_err(
                "a cost is a number that is not negative",
            ));
        }
        let [touch, shuffle, coordinate] = costs;
        let options = ExplainOptions {
            by,
            touch,
            shuffle,
            coordinate,
            calibrate,
            analyze,
        };
        let explanation = self.run(py, |session, caller| {
            session.explain(sql, &options, &caller.progress)
        })?;
        let json = serde_json::to_string(&explanation).expect("an explanation's keys are text");
        Ok((json, explanation.to_string(), explanation.to_html()))
    }
}
