//! An answer, in the forms that Python presents.

use std::path::PathBuf;

use partwise::message::{receipt_line, visible};
use partwise::{Column, Format, Screen, Type, Value, Writer, text};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::exception;
use crate::stream::export;

#[pyclass(frozen, module = "partwise._native")]
pub(crate) struct Answer(pub(crate) partwise::Answer);

#[pymethods]
impl Answer {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    /// Each column's name, type and scale, and whether it is approximate. The scale of a
    /// timestamp is its digits after the second.
    fn columns(&self) -> Vec<(&str, String, u8, bool)> {
        let columns = self.0.schema.fields.iter().map(|field| {
            let scale = match field.ty {
                Type::Timestamp => 6,
                Type::TimestampNanos => 9,
                ty => ty.scale(),
            };
            let is_approximate = self.0.receipt.approximate.contains_key(&field.name);
            (&*field.name, field.ty.to_string(), scale, is_approximate)
        });
        columns.collect()
    }

    /// One column's cells as they are held: dates, timestamps and decimals are integers.
    fn cells(&self, py: Python, column: usize) -> PyResult<Vec<Py<PyAny>>> {
        let columns = self.0.batches.iter().map(|batch| batch.column(column));
        let values = columns.flat_map(|column| (0..column.len()).map(|row| column.value(row)));
        let cells = values.map(|value| match value {
            Value::Null => Ok(py.None()),
            Value::Bool(value) => value.into_py_any(py),
            Value::Int(value) => value.into_py_any(py),
            Value::Float(value) => value.into_py_any(py),
            Value::Text(value) => value.into_py_any(py),
        });
        cells.collect()
    }

    /// One row as a table prints it.
    fn printed_row(&self, row: usize) -> Vec<String> {
        let cells = self
            .0
            .row(row)
            .into_iter()
            .flatten()
            .zip(&self.0.schema.fields);
        let printed = cells.map(|(cell, field)| visible(&text::to_string(&cell, field.ty)));
        printed.collect()
    }

    fn table(&self, rows: usize, width: usize) -> PyResult<String> {
        let mut table = Vec::new();
        let writer = Writer::new(Format::Table, &mut table).on_screen(Screen { rows, width });
        self.0.write(writer).map_err(exception)?;
        Ok(String::from_utf8_lossy(&table).into())
    }

    fn receipt_json(&self) -> String {
        serde_json::to_string(&self.0.receipt).expect("a receipt's keys are text")
    }

    fn receipt_line(&self) -> String {
        receipt_line(&self.0.receipt)
    }

    fn write(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let written = py.detach(|| {
            self.0
                .write(Writer::create(Format::for_path(&path)?, &path)?)
        });
        written.map_err(exception)
    }

    /// The same answer, in which each sum of integers is a 64-bit column if all its values fit.
    fn narrowed(&self) -> Self {
        let mut answer = self.0.clone();
        for (at, field) in answer.schema.fields.iter_mut().enumerate() {
            if field.ty != Type::Decimal(0) {
                continue;
            }
            let mut all_fit = true;
            for column in answer
                .batches
                .iter_mut()
                .flat_map(|batch| &mut batch.columns[at])
            {
                *column = column.clone().narrow();
                all_fit &= matches!(column, Column::Int(_));
            }
            if all_fit {
                field.ty = Type::Int;
            }
        }
        Self(answer)
    }

    /// The interface lets a producer pass over the schema that is asked for.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches = py.detach(|| self.0.to_arrow()).map_err(exception)?;
        export(py, self.0.schema.to_arrow(), batches)
    }
}
