//! The one interface to every shape.

use std::ops::Range;

use crate::shapes::{Shape, events, h2o, lineitem, meters, stations};
use crate::{Column, Field, csv};

/// Rows turned into CSV at a time: their columns stay in cache.
const CSV_BATCH_ROWS: u64 = 2048;

/// A table whose every row follows from its row number.
#[derive(Clone, Copy, Debug)]
pub struct Dataset {
    shape: &'static Shape,
    rows: u64,
}

impl Dataset {
    /// Water meter readings over three months: 3,199 rows times `scale`, which multiplies each month.
    pub fn meters(scale: u32) -> Self {
        Self {
            shape: &meters::SHAPE,
            rows: meters::ROWS_AT_SCALE_1 * u64::from(scale),
        }
    }

    /// The group-by table of the H2O db-benchmark with K = 100, unsorted and without NULLs.
    pub fn h2o(rows: u64) -> Self {
        Self {
            shape: &h2o::SHAPE,
            rows,
        }
    }

    /// Temperatures of 413 invented stations, shaped like the one-billion-row challenge.
    pub fn stations(rows: u64) -> Self {
        Self {
            shape: &stations::SHAPE,
            rows,
        }
    }

    /// TPC-H's `lineitem` without supplier and comment. Scale factor 1 is 6,000,000 rows.
    pub fn lineitem(rows: u64) -> Self {
        Self {
            shape: &lineitem::SHAPE,
            rows,
        }
    }

    /// Requests of the 30 days from 2024-03-01, in time order. Customer 1 makes 40% of them.
    pub fn events(rows: u64) -> Self {
        Self {
            shape: &events::SHAPE,
            rows,
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The columns' names and types.
    pub fn fields(&self) -> &'static [Field] {
        self.shape.fields
    }

    /// The rows in `range`, one column per field. Rows past the end are left out.
    pub fn columns(&self, range: Range<u64>) -> Vec<Column> {
        let range = self.clip(range);
        let rows = (range.end - range.start) as usize;
        let mut columns: Vec<_> = self
            .fields()
            .iter()
            .map(|field| Column::with_capacity(field.kind, rows))
            .collect();
        if rows > 0 {
            (self.shape.generate)(self.rows, range, &mut |row| {
                columns
                    .iter_mut()
                    .zip(row)
                    .for_each(|(column, &value)| column.push(value));
            });
        }
        columns
    }

    /// The first line of the CSV form, with its line feed.
    pub fn csv_header(&self) -> String {
        let names: Vec<_> = self.fields().iter().map(|field| field.name).collect();
        names.join(&char::from(self.shape.delimiter).to_string()) + "\n"
    }

    /// Appends the rows in `range` as CSV records. Rows past the end are left out.
    pub fn append_csv(&self, range: Range<u64>, out: &mut Vec<u8>) {
        let range = self.clip(range);
        for start in range.clone().step_by(CSV_BATCH_ROWS as usize) {
            let rows = CSV_BATCH_ROWS.min(range.end - start);
            let columns = self.columns(start..start + rows);
            csv::append_records(&columns, rows as usize, self.shape.delimiter, out);
        }
    }

    fn clip(&self, range: Range<u64>) -> Range<u64> {
        let end = range.end.min(self.rows);
        range.start.min(end)..end
    }
}
