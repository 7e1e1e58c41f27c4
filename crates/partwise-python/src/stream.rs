//! Both ends of the Arrow C stream interface, as Python passes it around in capsules.

use std::ffi::CStr;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use partwise::Error;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::exception;

const CAPSULE_NAME: &CStr = c"arrow_array_stream";

/// The batches of a Python object, which share its memory.
pub(crate) struct Stream(RecordBatchStreamReader);

impl Stream {
    #[allow(unsafe_code)]
    pub(crate) fn of(frame: &Bound<PyAny>) -> PyResult<Self> {
        let capsule = frame.call_method0("__arrow_c_stream__")?;
        let pointer = (capsule.cast::<PyCapsule>()?).pointer_checked(Some(CAPSULE_NAME))?;
        // SAFETY: a capsule of this name holds an `ArrowArrayStream`, and lives until we return.
        // `from_raw` moves the stream out and leaves a released one for the capsule's destructor.
        let reader = unsafe { RecordBatchStreamReader::from_raw(pointer.as_ptr().cast()) };
        reader.map(Self).map_err(unreadable)
    }

    pub(crate) fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    /// Lets other threads run meanwhile, since the producer may have work to do.
    pub(crate) fn next(&mut self, py: Python) -> PyResult<Option<RecordBatch>> {
        py.check_signals()?;
        py.detach(|| self.0.next().transpose()).map_err(unreadable)
    }

    pub(crate) fn collect(self, py: Python) -> PyResult<Vec<RecordBatch>> {
        let batches = py.detach(|| self.0.collect::<Result<_, _>>());
        batches.map_err(unreadable)
    }
}

fn unreadable(cause: ArrowError) -> PyErr {
    exception(Error::input("the Arrow stream", cause))
}

/// What `__arrow_c_stream__` returns.
pub(crate) fn export(
    py: Python<'_>,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
) -> PyResult<Bound<'_, PyCapsule>> {
    let reader = RecordBatchIterator::new(batches.into_iter().map(Ok), schema);
    let stream = FFI_ArrowArrayStream::new(Box::new(reader));
    PyCapsule::new_with_value(py, stream, CAPSULE_NAME)
}
