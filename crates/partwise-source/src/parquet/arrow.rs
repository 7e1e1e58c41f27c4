//! Decodes a column chunk with the `parquet` crate's Arrow reader, which knows every encoding.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::UInt32Array;
use arrow_array::cast::AsArray;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};
use partwise_query::Column;

use super::rows::Decoder;
use super::storage::Storage;
use super::{Fault, ParquetFile};
use crate::part::BATCH_ROWS;

/// Runs a call into the `parquet` crate, where damaged input can end in a panic.
pub(super) fn contain_panic<T>(call: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err("the data is damaged".into()))
}

pub(super) struct ArrowDecoder<'a> {
    file: &'a ParquetFile,
    storage: Storage,
    group: usize,
    leaf: usize,
    reader: Option<ParquetRecordBatchReader>,
    /// The reader's last batch, and which rows of the group it holds.
    batch: Option<Column>,
    held: Range<usize>,
}

impl<'a> ArrowDecoder<'a> {
    pub(super) fn new(file: &'a ParquetFile, storage: Storage, group: usize, leaf: usize) -> Self {
        Self {
            file,
            storage,
            group,
            leaf,
            reader: None,
            batch: None,
            held: 0..0,
        }
    }

    fn reader_from(&self, row: usize) -> Result<ParquetRecordBatchReader, Fault> {
        let footer = &self.file.footer;
        let rows = self.file.groups()[self.group].num_rows() as usize;
        let selection = RowSelection::from_consecutive_ranges(std::iter::once(row..rows), rows);
        Ok(
            ParquetRecordBatchReaderBuilder::new_with_metadata(
                self.storage.clone(),
                footer.clone(),
            )
            .with_row_groups(vec![self.group])
            .with_projection(ProjectionMask::leaves(footer.parquet_schema(), [self.leaf]))
            .with_row_selection(selection)
            .with_batch_size(BATCH_ROWS)
            .build()?,
        )
    }

    fn next_batch(&mut self, row: usize) -> Result<(), Fault> {
        let mut reader = match self.reader.take() {
            Some(reader) if row == self.held.end => reader,
            _ => self.reader_from(row)?,
        };
        let batch = reader.next().ok_or("rows are missing")??;
        self.reader = Some(reader);
        self.batch = Some(match batch.column(0).as_fixed_size_binary_opt() {
            Some(uuids) => Column::Text(uuids.iter().map(|uuid| uuid.map(spell_uuid)).collect()),
            None => Column::from_arrow(batch.column(0))?,
        });
        self.held = row..row + batch.num_rows();
        Ok(())
    }
}

impl Decoder for ArrowDecoder<'_> {
    fn seek(&mut self, row: usize) -> Result<usize, Fault> {
        if !self.held.contains(&row) {
            contain_panic(|| self.next_batch(row))?;
        }
        Ok(self.held.end)
    }

    fn read(&mut self, rows: Range<usize>, picks: Option<&[u32]>) -> Result<Column, Fault> {
        let batch = self.batch.as_ref().expect("seek comes before read");
        let column = batch.slice(rows.start - self.held.start..rows.end - self.held.start);
        Ok(match picks {
            Some(picks) => column.take(&UInt32Array::from(picks.to_vec())),
            None => column,
        })
    }
}

fn spell_uuid(bytes: &[u8]) -> String {
    let number = (bytes.iter()).fold(0, |high, byte| high << 8 | u128::from(*byte));
    let mut text = format!("{number:032x}");
    for dash in [20, 16, 12, 8] {
        text.insert(dash, '-');
    }
    text
}
