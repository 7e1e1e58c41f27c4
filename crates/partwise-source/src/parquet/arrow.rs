//! Decodes a column chunk with the `parquet` crate's Arrow reader, for rare types and encodings.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Time32MillisecondType, Time64MicrosecondType, Time64NanosecondType};
use arrow_array::{Array, ArrowPrimitiveType, UInt32Array};
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};
use partwise_query::Column;
use partwise_query::source::BATCH_ROWS;

use super::panics::contain_panic;
use super::rows::Decoder;
use super::storage::Storage;
use super::{Fault, ParquetFile};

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
        self.batch = Some(to_column(batch.column(0))?);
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

/// UUIDs and times of day, for which queries have no type, become text that sorts as they do.
fn to_column(array: &dyn Array) -> Result<Column, Fault> {
    Ok(match array.data_type() {
        DataType::FixedSizeBinary(_) => {
            let uuids = array.as_fixed_size_binary().iter();
            Column::Text(uuids.map(|uuid| uuid.map(spell_uuid)).collect())
        }
        DataType::Time32(_) => spell_times::<Time32MillisecondType>(array, 3),
        DataType::Time64(TimeUnit::Microsecond) => spell_times::<Time64MicrosecondType>(array, 6),
        DataType::Time64(_) => spell_times::<Time64NanosecondType>(array, 9),
        _ => Column::from_arrow(array)?,
    })
}

/// Times that count fractions of a second with this many `digits`.
fn spell_times<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array, digits: u8) -> Column {
    let (per_second, digits) = (10_i64.pow(digits.into()), usize::from(digits));
    let spell = |time: i64| {
        let (seconds, fraction) = (time / per_second, time % per_second);
        let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
        let text = format!("{hour:02}:{minute:02}:{second:02}.{fraction:0digits$}");
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let times = array.as_primitive::<T>().iter();
    Column::Text(times.map(|time| Some(spell(time?.into()))).collect())
}

fn spell_uuid(bytes: &[u8]) -> String {
    let number = (bytes.iter()).fold(0, |high, byte| high << 8 | u128::from(*byte));
    let mut text = format!("{number:032x}");
    for dash in [20, 16, 12, 8] {
        text.insert(dash, '-');
    }
    text
}
