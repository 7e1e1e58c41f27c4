//! Errors as Python exceptions, and back.

use partwise::Error;
use partwise::message::harmless;
use pyo3::prelude::*;

mod raised {
    pyo3::import_exception!(partwise._errors, Error);
    pyo3::import_exception!(partwise._errors, QueryError);
    pyo3::import_exception!(partwise._errors, InputError);
    pyo3::import_exception!(partwise._errors, ComputeError);
    pyo3::import_exception!(partwise._errors, OutputError);
}

/// The exception for `error`, with the message that the command prints.
pub(crate) fn exception(error: Error) -> PyErr {
    let message = harmless(&error);
    match error {
        Error::Query(_) => raised::QueryError::new_err(message),
        Error::Input { cause, .. } => match cause.downcast::<PyErr>() {
            Ok(carried) => *carried,
            Err(_) => raised::InputError::new_err(message),
        },
        Error::Value(_) => raised::ComputeError::new_err(message),
        Error::Output { .. } => raised::OutputError::new_err(message),
        _ => raised::Error::new_err(message),
    }
}

/// Takes an exception through the engine, to be raised unchanged by [`exception`].
pub(crate) fn carry(raised: PyErr) -> Error {
    Error::input("Python", raised)
}
