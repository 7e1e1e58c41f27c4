//! Named columns in memory, and their rows.

use partwise_query::{Batch, Column, Error, Field, Result, Schema, Type, text};

use super::{FromCell, IntoCell};

/// Rows with named columns. Cloning shares the values.
///
/// Tables are equal if they have the same columns and the same cells in the same order.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub(super) schema: Schema,
    pub(super) batches: Vec<Batch>,
}

impl Table {
    /// The rows of `batches`, such as the answer of a query.
    ///
    /// # Errors
    /// A batch lacks a column of `schema`, or has it in another type or length.
    pub fn new(schema: Schema, batches: Vec<Batch>) -> Result<Self> {
        let width = schema.fields.len();
        for batch in &batches {
            if batch.columns.len() != width || batch.present().count() != width {
                return Err(Error::Value(format!(
                    "a batch has {} columns, but the schema has {width}",
                    batch.present().count()
                )));
            }
            for (field, column) in schema.fields.iter().zip(batch.present()) {
                check(field, column, batch.rows)?;
            }
        }
        Ok(Self { schema, batches })
    }

    /// Adds a column. The first column of a [default](Table::default) table sets its length.
    ///
    /// # Errors
    /// The name is taken, or the other columns have another length.
    pub fn with<T: IntoCell>(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = T>,
    ) -> Result<Self> {
        if self.schema.find(name).is_some() {
            return Err(Error::Value(format!("there is a column {name:?} already")));
        }
        let (field, column) = (Field::new(name, T::TYPE), column_of(values));
        if self.schema.fields.is_empty() {
            self.batches = vec![Batch::new(column.len(), [])];
        }
        check(&field, &column, self.len())?;
        let mut start = 0;
        for batch in &mut self.batches {
            let rows = start..start + batch.rows;
            start = rows.end;
            batch.columns.push(Some(column.slice(rows)));
        }
        self.schema.fields.push(field);
        Ok(self)
    }

    /// The names and types of the columns.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The rows, a batch at a time.
    pub fn batches(&self) -> &[Batch] {
        &self.batches
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.batches.iter().map(|batch| batch.rows).sum()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows, one by one.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        (self.batches.iter()).flat_map(|batch| Row::all(&self.schema, batch))
    }

    /// The cells of one column.
    ///
    /// # Errors
    /// There is no such column, or one of its cells is not a `T`.
    pub fn column<T: FromCell>(&self, name: &str) -> Result<Vec<T>> {
        let position = position(&self.schema, name)?;
        self.rows().map(|row| row.at(position)).collect()
    }

    /// The rows in batches of at most `rows`, none empty.
    pub(super) fn chunks(&self, rows: usize) -> impl Iterator<Item = Batch> {
        self.batches.iter().flat_map(move |batch| {
            let starts = (0..batch.rows).step_by(rows);
            starts.map(move |start| batch.slice(start..batch.rows.min(start + rows)))
        })
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        let cells = |row: Row| -> Vec<_> {
            let columns = row.batch.present();
            columns.map(|column| column.value(row.index)).collect()
        };
        self.schema == other.schema && self.rows().map(cells).eq(other.rows().map(cells))
    }
}

/// One row of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'t> {
    schema: &'t Schema,
    batch: &'t Batch,
    index: usize,
}

impl<'t> Row<'t> {
    pub(super) fn all(schema: &'t Schema, batch: &'t Batch) -> impl Iterator<Item = Self> {
        (0..batch.rows).map(move |index| Self {
            schema,
            batch,
            index,
        })
    }

    /// The cell of the column called `name`.
    ///
    /// # Errors
    /// There is no such column, or the cell is not a `T`.
    pub fn get<T: FromCell>(&self, name: &str) -> Result<T> {
        self.at(position(self.schema, name)?)
    }

    fn at<T: FromCell>(&self, position: usize) -> Result<T> {
        let (field, column) = (&self.schema.fields[position], self.batch.column(position));
        T::from_cell(column.value(self.index), field.ty).ok_or_else(|| {
            Error::Value(format!(
                "cannot read {} in the {} column {:?} as {}",
                text::to_string(&column.value(self.index), field.ty),
                field.ty,
                field.name,
                std::any::type_name::<T>()
            ))
        })
    }
}

pub(super) fn column_of<T: IntoCell>(values: impl IntoIterator<Item = T>) -> Column {
    let cells: Vec<_> = values.into_iter().map(T::into_cell).collect();
    Column::from_values(T::TYPE, &cells)
}

pub(super) fn position(schema: &Schema, name: &str) -> Result<usize> {
    schema.find(name).ok_or_else(|| {
        let names: Vec<_> = schema.fields.iter().map(|field| &field.name).collect();
        Error::Query(format!("there is no column {name:?} among {names:?}"))
    })
}

fn check(field: &Field, column: &Column, rows: usize) -> Result<()> {
    let Field { name, ty, .. } = field;
    let holds_type = match ty {
        Type::Bool => matches!(column, Column::Bool(_)),
        Type::Float => matches!(column, Column::Float(_)),
        Type::Text | Type::Json => matches!(column, Column::Text(_) | Column::Dictionary(_)),
        Type::Decimal(_) => matches!(column, Column::Int(_) | Column::Wide(_)),
        Type::Unsupported => false,
        _ => matches!(column, Column::Int(_)),
    };
    let fault = match column.len() {
        _ if !holds_type => format!("cannot be read as {ty}"),
        length if length != rows => format!("has {length} rows, but the others have {rows}"),
        _ => return Ok(()),
    };
    Err(Error::Value(format!("the column {name:?} {fault}")))
}
