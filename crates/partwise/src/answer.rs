//! An answer held in memory.

use std::fmt;

use arrow_array::RecordBatch;
use partwise_engine::Receipt;
use partwise_query::{Batch, Result, Schema, Sink, Value, text};

use crate::{Format, Writer};

/// The rows that a query gave, and what it did to get them. It displays as a table.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The columns.
    pub schema: Schema,
    /// The rows, in order.
    pub batches: Vec<Batch>,
    /// What was read, moved and estimated.
    pub receipt: Receipt,
}

impl Answer {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.batches.iter().map(|batch| batch.rows).sum()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows, cell by cell. The column's type says whether an integer is a date or a decimal.
    pub fn rows(&self) -> impl Iterator<Item = Vec<Value>> {
        self.batches.iter().flat_map(|batch| {
            (0..batch.rows).map(|row| batch.present().map(|column| column.value(row)).collect())
        })
    }

    /// The rows with each cell as a table prints it, NULL as `NULL`.
    pub fn text_rows(&self) -> impl Iterator<Item = Vec<String>> {
        self.rows().map(|row| {
            let cells = row.iter().zip(&self.schema.fields);
            cells
                .map(|(cell, field)| text::to_string(cell, field.ty))
                .collect()
        })
    }

    /// The cell of the column called `name` in `row`, if there is one.
    pub fn get(&self, row: usize, name: &str) -> Option<Value> {
        Some(self.row(row)?.swap_remove(self.schema.find(name)?))
    }

    /// The cells of `row`, if there is one.
    pub fn row(&self, mut row: usize) -> Option<Vec<Value>> {
        for batch in &self.batches {
            match row.checked_sub(batch.rows) {
                Some(later) => row = later,
                None => return Some(batch.present().map(|column| column.value(row)).collect()),
            }
        }
        None
    }

    /// The rows for Arrow, in the types of [`Schema::to_arrow`].
    ///
    /// # Errors
    /// If a value does not fit its Arrow type.
    pub fn to_arrow(&self) -> Result<Vec<RecordBatch>> {
        let batches = self.batches.iter();
        batches.map(|batch| batch.to_arrow(&self.schema)).collect()
    }

    /// Writes the rows and finishes `writer`.
    ///
    /// # Errors
    /// If they cannot be written.
    pub fn write(&self, mut writer: Writer) -> Result<()> {
        self.send(&mut writer)?;
        writer.finish()
    }

    /// Hands the columns and rows to `sink`.
    ///
    /// # Errors
    /// If the sink fails.
    pub fn send(&self, sink: &mut dyn Sink) -> Result<()> {
        sink.begin(&self.schema)?;
        for batch in &self.batches {
            sink.prepare(batch.clone())?()?;
        }
        Ok(())
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Vec::new();
        let written = self.write(Writer::new(Format::Table, &mut table));
        written.map_err(|_| fmt::Error)?;
        f.write_str(&String::from_utf8_lossy(&table))
    }
}
