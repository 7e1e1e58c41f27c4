//! Turns the rows that a database gives one by one into batches.

use arrow_array::builder::{
    BooleanBuilder, Decimal128Builder, Float64Builder, Int64Builder, StringViewBuilder,
};
use partwise_query::source::{BATCH_ROWS, Request};
use partwise_query::{Batch, Column, Error, Field, Result, Schema, Type, Value};

use crate::part::{blame, check_readable, own_positions};

/// One value, in the layout of its column.
#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Wide(i128),
    Float(f64),
    Text(&'a str),
}

enum Builder {
    Bool(BooleanBuilder),
    Int(Int64Builder),
    Wide(Decimal128Builder),
    Float(Float64Builder),
    Text(StringViewBuilder),
}

impl Builder {
    fn new(ty: Type) -> Self {
        match ty {
            Type::Bool => Self::Bool(BooleanBuilder::with_capacity(BATCH_ROWS)),
            Type::Decimal(_) => Self::Wide(Decimal128Builder::with_capacity(BATCH_ROWS)),
            Type::Float => Self::Float(Float64Builder::with_capacity(BATCH_ROWS)),
            Type::Text | Type::Json => Self::Text(StringViewBuilder::with_capacity(BATCH_ROWS)),
            _ => Self::Int(Int64Builder::with_capacity(BATCH_ROWS)),
        }
    }

    fn finish(self) -> Column {
        match self {
            Self::Bool(mut cells) => Column::Bool(cells.finish()),
            Self::Int(mut cells) => Column::Int(cells.finish()),
            Self::Wide(mut cells) => Column::Wide(cells.finish()).narrow(),
            Self::Float(mut cells) => Column::Float(cells.finish()),
            Self::Text(mut cells) => Column::Text(cells.finish()),
        }
    }
}

/// Rows on their way to a batch.
pub(super) struct Gathered {
    types: Vec<Type>,
    builders: Vec<Builder>,
    rows: usize,
    text_bytes: usize,
}

impl Gathered {
    pub(super) fn new(types: impl IntoIterator<Item = Type>) -> Self {
        let types: Vec<_> = types.into_iter().collect();
        Self {
            builders: types.iter().copied().map(Builder::new).collect(),
            types,
            rows: 0,
            text_bytes: 0,
        }
    }

    /// Adds the row whose cells `cell` gives by position and type. Tells whether a batch is full.
    #[inline(always)]
    pub(super) fn push<'a, E>(
        &mut self,
        mut cell: impl FnMut(usize, Type) -> Result<Cell<'a>, E>,
    ) -> Result<bool, E> {
        const MOST_TEXT_BYTES: usize = 4 << 20;
        for (at, (builder, &ty)) in self.builders.iter_mut().zip(&self.types).enumerate() {
            match (builder, cell(at, ty)?) {
                (Builder::Bool(cells), Cell::Bool(cell)) => cells.append_value(cell),
                (Builder::Int(cells), Cell::Int(cell)) => cells.append_value(cell),
                (Builder::Wide(cells), Cell::Int(cell)) => cells.append_value(cell.into()),
                (Builder::Wide(cells), Cell::Wide(cell)) => cells.append_value(cell),
                (Builder::Float(cells), Cell::Float(cell)) => cells.append_value(cell),
                (Builder::Text(cells), Cell::Text(cell)) => {
                    self.text_bytes += cell.len();
                    cells.append_value(cell);
                }
                (Builder::Bool(cells), Cell::Null) => cells.append_null(),
                (Builder::Int(cells), Cell::Null) => cells.append_null(),
                (Builder::Wide(cells), Cell::Null) => cells.append_null(),
                (Builder::Float(cells), Cell::Null) => cells.append_null(),
                (Builder::Text(cells), Cell::Null) => cells.append_null(),
                _ => unreachable!("a driver gives cells of the type {ty} that it is asked for"),
            }
        }
        self.rows += 1;
        Ok(self.rows == BATCH_ROWS || self.text_bytes > MOST_TEXT_BYTES)
    }

    /// The rows so far, if any.
    pub(super) fn take(&mut self) -> Option<Batch> {
        (self.rows > 0).then(|| {
            let full = std::mem::replace(self, Self::new(self.types.clone()));
            Batch::new(full.rows, full.builders.into_iter().map(Builder::finish))
        })
    }
}

/// The columns that a scan fetches, and their places in the request's table.
#[derive(Clone)]
pub(super) struct Projection {
    place: String,
    width: usize,
    /// For each wanted column: its position in the request, and which fetched column it is.
    wanted: Vec<(usize, Field, Option<usize>)>,
    /// For each fetched column: its position in the database's table, and its type there.
    pub(super) fetched: Vec<(usize, Type)>,
}

impl Projection {
    /// The columns at `positions` of the request, from a table of `own` columns.
    pub(super) fn new(
        place: &str,
        own: &Schema,
        request: &Request,
        positions: &[usize],
    ) -> Result<Self> {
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

    pub(super) fn types(&self) -> impl Iterator<Item = Type> {
        self.fetched.iter().map(|&(_, ty)| ty)
    }

    /// The error for a fault in the values of the fetched column `at`.
    pub(super) fn blame(&self, at: usize, cause: String) -> Error {
        match self.wanted.iter().find(|wanted| wanted.2 == Some(at)) {
            Some((_, field, _)) => blame(&self.place, field, cause),
            None => Error::input(&self.place, cause),
        }
    }

    /// The `fetched` rows, numbered and typed as the request has them.
    pub(super) fn arrange(&self, fetched: &Batch) -> Result<Batch> {
        let rows = fetched.rows;
        let mut columns = vec![None; self.width];
        for (position, field, at) in &self.wanted {
            columns[*position] = Some(match *at {
                None => Column::repeat(field.ty, &Value::Null, rows),
                Some(at) => (fetched.column(at).widen_to(self.fetched[at].1, field.ty))
                    .map_err(|cause| blame(&self.place, field, cause))?,
            });
        }
        Ok(Batch { rows, columns })
    }
}
