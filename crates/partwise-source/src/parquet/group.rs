//! One row group, as far as a request reads it.

use std::ops::Range;

use partwise_query::Result;
use partwise_query::source::Request;

use super::ParquetFile;
use super::arrow::ArrowDecoder;
use super::pages::{Chunk, PageDecoder};
use super::rows::{Columns, Decoder, Stored};
use super::storage::Storage;
use crate::part::blame;

pub(super) struct Group<'a> {
    pub(super) file: &'a ParquetFile,
    index: usize,
    pub(super) rows: usize,
    /// Those of the request's columns that the file has.
    pub(super) columns: Vec<GroupColumn<'a>>,
}

pub(super) struct GroupColumn<'a> {
    /// Its position in the table, and in the file.
    pub(super) position: usize,
    pub(super) own: usize,
    pub(super) chunk: Chunk<'a>,
}

impl<'a> Group<'a> {
    /// The group at `index`, with the columns at these positions in the table and in the file.
    pub(super) fn new(file: &'a ParquetFile, index: usize, read: &[(usize, usize)]) -> Self {
        let columns = read.iter().map(|&(position, own)| GroupColumn {
            position,
            own,
            chunk: file.chunk(index, own),
        });
        Self {
            file,
            index,
            rows: file.groups()[index].num_rows() as usize,
            columns: columns.collect(),
        }
    }

    /// The stored size of its columns, or its rows where none is read.
    pub(super) fn size(&self) -> u64 {
        let sizes = (self.columns.iter()).map(|column| column.chunk.metadata.byte_range().1);
        sizes
            .reduce(|a, b| a + b)
            .unwrap_or(self.rows as u64)
            .max(1)
    }

    /// Cuts the rows into splits. A page that a cut crosses is decompressed twice, so cuts fall
    /// between the pages of the column whose pages are largest.
    pub(super) fn cut(&self, storage: &Storage) -> Result<Vec<Range<usize>>> {
        let step = self.file.split_rows;
        let mut starts = Vec::new();
        let mut largest = 0;
        for column in &self.columns {
            let pages = (column.chunk.pages(storage)).map_err(|cause| self.blame(column, cause))?;
            let page_bytes = column.chunk.metadata.byte_range().1 / pages.len() as u64;
            if page_bytes > largest {
                largest = page_bytes;
                starts = pages.iter().map(|page| page.rows.start).collect();
            }
        }
        let (mut splits, mut start) = (Vec::new(), 0);
        for end in starts {
            if end - start >= step && self.rows - end > step / 2 {
                splits.push(start..end);
                start = end;
            }
        }
        splits.push(start..self.rows);
        Ok(splits)
    }

    /// Decoders for the columns at the positions `wanted`.
    pub(super) fn decoders<'d>(
        &'d self,
        request: &'d Request<'d>,
        storage: &'d Storage,
        wanted: &[usize],
    ) -> Result<Columns<'d>> {
        let mut stored: Vec<_> = request.schema.fields.iter().map(|_| None).collect();
        for column in &self.columns {
            if wanted.binary_search(&column.position).is_err() {
                continue;
            }
            let ty = self.file.schema.fields[column.own].ty;
            let pages = PageDecoder::new(&column.chunk, storage, ty, request.aggregation.is_some());
            let decoder: Box<dyn Decoder> =
                match pages.map_err(|cause| self.blame(column, cause))? {
                    Some(pages) => Box::new(pages),
                    None => {
                        let checked = column.chunk.check_headers(storage);
                        checked.map_err(|cause| self.blame(column, cause))?;
                        let leaf = self.file.leaf(column.own);
                        Box::new(ArrowDecoder::new(
                            self.file,
                            storage.clone(),
                            self.index,
                            leaf,
                        ))
                    }
                };
            stored[column.position] = Some(Stored { decoder, ty });
        }
        Ok(Columns {
            place: &self.file.place,
            request,
            stored,
        })
    }

    fn blame(&self, column: &GroupColumn, cause: super::Fault) -> partwise_query::Error {
        blame(
            &self.file.place,
            &self.file.schema.fields[column.own],
            cause,
        )
    }
}
