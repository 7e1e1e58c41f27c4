//! Turns the rows that a database gives one by one into batches.

use arrow_array::builder::{
    BooleanBuilder, Decimal128Builder, Float64Builder, Int64Builder, StringViewBuilder,
};
use partwise_query::source::BATCH_ROWS;
use partwise_query::{Batch, Column, Type};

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
