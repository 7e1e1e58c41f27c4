//! A frame whose columns are turned into Arrow only when a query reads them.

use std::sync::{Mutex, MutexGuard, OnceLock};

use partwise::source::Memory;
use partwise::sync::lock;
use partwise::{Error, Request, Result, Scan, Schema, Source};
use pyo3::prelude::*;

use crate::error::carry;
use crate::stream::Stream;

pub(crate) struct LazyFrame {
    /// Gives an Arrow table of the columns at some positions.
    convert: Py<PyAny>,
    /// The type of a column of Python objects is a guess until it has been converted.
    schema: Mutex<Schema>,
    converted: Converted,
}

/// A list that only grows, so that scans can borrow its tables.
#[derive(Default)]
struct Converted(OnceLock<Box<(Memory, Converted)>>);

impl Converted {
    fn push(&self, table: Memory) -> &Memory {
        let (mut link, mut new) = (self, Box::new((table, Self::default())));
        loop {
            let outcome = link.0.set(new);
            let (table, next) = &**link.0.get().expect("it was set just now, or earlier");
            match outcome {
                Ok(()) => return table,
                Err(refused) => (link, new) = (next, refused),
            }
        }
    }
}

impl LazyFrame {
    pub(crate) fn new(schema: Schema, convert: Py<PyAny>) -> Self {
        Self {
            convert,
            schema: Mutex::new(schema),
            converted: Converted::default(),
        }
    }

    fn known(&self) -> MutexGuard<'_, Schema> {
        lock(&self.schema)
    }
}

impl Source for LazyFrame {
    fn schema(&self) -> Result<Schema> {
        Ok(self.known().clone())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let filtered = request.filters.iter().flat_map(|filter| filter.columns());
        let names = (request.columns.iter().copied().chain(filtered))
            .map(|at| &request.schema.fields[at].name);
        let mut positions: Vec<_> = names.filter_map(|name| self.known().find(name)).collect();
        positions.sort_unstable();
        positions.dedup();
        let table = Python::attach(|py| {
            let stream = Stream::of(&self.convert.bind(py).call1((&positions,))?)?;
            Ok(Memory::from_arrow(&stream.schema(), stream.collect(py)?))
        });
        let table = table.map_err(carry)?;
        let mut guessed_right = true;
        for (&at, field) in positions.iter().zip(table.schema()?.fields) {
            guessed_right &=
                std::mem::replace(&mut self.known().fields[at].ty, field.ty) == field.ty;
        }
        if !guessed_right {
            return Err(Error::Restart);
        }
        self.converted.push(table).plan(request)
    }
}
