//! From the columns that a source has to those that a request wants.

use partwise_query::source::Request;
use partwise_query::{Batch, Column, Field, Result, Schema, Type, Value};

use crate::part::{blame, check_readable, own_positions};

/// Finds a request's columns in a source by name, widens them, and gives NULL for those it lacks.
#[derive(Clone, Debug)]
pub struct Projection {
    place: String,
    width: usize,
    /// For each wanted column: its position in the request, and which fetched column it is.
    wanted: Vec<(usize, Field, Option<usize>)>,
    /// For each column to fetch: its position in the source, and its type there.
    pub(crate) fetched: Vec<(usize, Type)>,
}

impl Projection {
    /// The columns at `positions` of the request, from a source of `own` columns that errors call
    /// `place`.
    ///
    /// # Errors
    /// If one of them is of a type that cannot be read.
    pub fn new(place: &str, own: &Schema, request: &Request, positions: &[usize]) -> Result<Self> {
        let own_positions = own_positions(request.schema, own);
        let (mut wanted, mut fetched) = (Vec::new(), Vec::new());
        for &position in positions {
            let field = &request.schema.fields[position];
            check_readable(place, field)?;
            let own_position = own_positions[position];
            wanted.push((position, field.clone(), own_position.map(|_| fetched.len())));
            fetched.extend(own_position.map(|at| (at, own.fields[at].ty)));
        }
        Ok(Self {
            place: place.into(),
            width: request.schema.fields.len(),
            wanted,
            fetched,
        })
    }

    /// A batch of `rows` rows, numbered and typed as the request has them. `fetch` gives the
    /// source's column at a position, and is asked for each at most once.
    ///
    /// # Errors
    /// If `fetch` fails, or widening would round a value.
    pub fn batch(
        &self,
        rows: usize,
        mut fetch: impl FnMut(usize) -> Result<Column>,
    ) -> Result<Batch> {
        let mut columns = vec![None; self.width];
        for (position, field, at) in &self.wanted {
            columns[*position] = Some(match at.map(|at| self.fetched[at]) {
                None => Column::repeat(field.ty, &Value::Null, rows),
                Some((own, ty)) => fetch(own)
                    .and_then(|column| column.widen_to(ty, field.ty))
                    .map_err(|cause| blame(&self.place, field, cause))?,
            });
        }
        Ok(Batch { rows, columns })
    }
}

#[cfg(any(feature = "postgres", feature = "sqlite"))]
impl Projection {
    pub(crate) fn types(&self) -> impl Iterator<Item = Type> {
        self.fetched.iter().map(|&(_, ty)| ty)
    }

    /// As [`Self::batch`], of a result that starts with the fetched columns.
    pub(crate) fn arrange(&self, result: &Batch) -> Result<Batch> {
        let mut columns = result.present().cloned();
        self.batch(result.rows, |_| Ok(columns.next().expect("it was fetched")))
    }

    /// The error for a fault in the values of the fetched column `at`.
    #[cfg(feature = "postgres")]
    pub(crate) fn blame(&self, at: usize, cause: String) -> partwise_query::Error {
        match self.wanted.iter().find(|wanted| wanted.2 == Some(at)) {
            Some((_, field, _)) => blame(&self.place, field, cause),
            None => partwise_query::Error::input(&self.place, cause),
        }
    }
}
