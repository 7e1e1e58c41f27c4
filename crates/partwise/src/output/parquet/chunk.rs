//! One column of a row group as Snappy pages: a dictionary and its codes, or else plain values.

use arrow_array::{Array, BooleanArray};
use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::runs;
use super::values::Values;

/// A page of numbers then stays in cache while it is compressed, and while it is read.
const PAGE_ROWS: usize = 16_384;

/// The pages of `array`, and what the footer is to say of them.
pub(super) fn encode(
    column: ColumnDescPtr,
    array: &dyn Array,
) -> Result<(Bytes, ColumnCloseResult)> {
    let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    let values = match &nulls {
        Some(nulls) => {
            let has_value = BooleanArray::new(nulls.inner().clone(), None);
            Values::new(&arrow_select::filter::filter(array, &has_value)?)
        }
        None => Values::new(array),
    };
    let dictionary = values.dictionary();
    let encoding = dictionary
        .as_ref()
        .map_or(Encoding::PLAIN, |_| Encoding::RLE_DICTIONARY);

    let mut pages = Pages::new();
    if let Some((entries, _)) = &dictionary {
        entries.write_plain(0..entries.len(), &mut pages.open);
        pages.close(|buf| Page::DictionaryPage {
            buf,
            num_values: entries.len() as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        })?;
    }
    let (first_data_page, mut next_value) = (pages.closed.bytes_written(), 0);
    for start in (0..array.len()).step_by(PAGE_ROWS) {
        let rows = PAGE_ROWS.min(array.len() - start);
        let present = nulls.as_ref().map(|nulls| nulls.slice(start, rows));
        let range =
            next_value..next_value + rows - present.as_ref().map_or(0, |rows| rows.null_count());
        next_value = range.end;

        let out = &mut pages.open;
        out.extend([0; 4]);
        match present {
            Some(present) => runs::encode(&Vec::from_iter(present.iter().map(u32::from)), 1, out),
            None => runs::repeated(1, rows, 1, out),
        }
        let level_bytes = out.len() as u32 - 4;
        out[..4].copy_from_slice(&level_bytes.to_le_bytes());
        match &dictionary {
            Some((entries, codes)) => {
                let width = entries.len().next_power_of_two().ilog2().max(1);
                out.push(width as u8);
                runs::encode(&codes[range], width, out);
            }
            None => values.write_plain(range, out),
        }
        pages.close(|buf| Page::DataPage {
            buf,
            num_values: rows as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
    }

    let distinct = dictionary.as_ref().map_or(&values, |(entries, _)| entries);
    let bytes = pages.closed.into_inner()?;
    let metadata = ColumnChunkMetaData::builder(column)
        .set_compression(Compression::SNAPPY)
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
        .set_num_values(array.len() as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(pages.uncompressed_bytes as i64)
        .set_dictionary_page_offset(dictionary.as_ref().map(|_| 0))
        .set_data_page_offset(first_data_page as i64)
        .set_statistics(distinct.statistics((array.len() - values.len()) as u64));
    let description = ColumnCloseResult {
        bytes_written: bytes.len() as u64,
        rows_written: array.len() as u64,
        metadata: metadata.build()?,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok((bytes.into(), description))
}

struct Pages {
    /// The next page, not yet compressed.
    open: Vec<u8>,
    closed: TrackedWrite<Vec<u8>>,
    uncompressed_bytes: usize,
    snappy: snap::raw::Encoder,
}

impl Pages {
    fn new() -> Self {
        Self {
            open: Vec::new(),
            closed: TrackedWrite::new(Vec::new()),
            uncompressed_bytes: 0,
            snappy: snap::raw::Encoder::new(),
        }
    }

    fn close(&mut self, page: impl FnOnce(Bytes) -> Page) -> Result<()> {
        let compressed = self.snappy.compress_vec(&self.open);
        let compressed = compressed.map_err(|cause| ParquetError::External(cause.into()))?;
        let page = CompressedPage::new(page(compressed.into()), self.open.len());
        let written = SerializedPageWriter::new(&mut self.closed).write_page(page)?;
        self.uncompressed_bytes += written.uncompressed_size;
        self.open.clear();
        Ok(())
    }
}
