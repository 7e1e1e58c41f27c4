//! A table held in memory.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use partwise_query::expr::Expr;
use partwise_query::source::{
    BATCH_ROWS, Offer, Piece, Request, Scan, ScanCounts, Source, Split, Splits, Support,
};
use partwise_query::{Batch, Column, Result, Schema};

use crate::Projection;

const PLACE: &str = "the table in memory";
const SPLIT_ROWS: usize = 16 * BATCH_ROWS;

/// A table held in memory. It applies filters exactly.
pub struct Memory {
    schema: Schema,
    chunks: Vec<Chunk>,
    split_rows: usize,
}

enum Chunk {
    Own(Batch),
    /// With each column as [`with_viewed_entries`] gives it, once a split has asked.
    Arrow(RecordBatch, Vec<OnceLock<ArrayRef>>),
}

impl Memory {
    /// A table of `batches`, each of which has every column of `schema`.
    pub fn new(schema: Schema, batches: Vec<Batch>) -> Self {
        Self {
            schema,
            chunks: batches.into_iter().map(Chunk::Own).collect(),
            split_rows: SPLIT_ROWS,
        }
    }

    /// A table of Arrow `batches` that follow `schema`. Only the columns that a query reads are
    /// converted, a few thousand rows at a time.
    pub fn from_arrow(schema: &arrow_schema::Schema, batches: Vec<RecordBatch>) -> Self {
        let chunk = |batch| Chunk::Arrow(batch, vec![OnceLock::new(); schema.fields().len()]);
        Self {
            schema: Schema::from_arrow(schema),
            chunks: batches.into_iter().map(chunk).collect(),
            split_rows: SPLIT_ROWS,
        }
    }

    /// Cuts the table into splits of at most `rows` rows.
    pub fn with_split_rows(mut self, rows: usize) -> Self {
        self.split_rows = rows.max(1);
        self
    }

    fn rows(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.rows() as u64).sum()
    }
}

impl Chunk {
    fn rows(&self) -> usize {
        match self {
            Self::Own(batch) => batch.rows,
            Self::Arrow(batch, _) => batch.num_rows(),
        }
    }

    fn column(&self, position: usize, rows: Range<usize>) -> Result<Column> {
        match self {
            Self::Own(batch) => Ok(batch.column(position).slice(rows)),
            Self::Arrow(batch, ready) => {
                let array =
                    ready[position].get_or_init(|| with_viewed_entries(batch.column(position)));
                Column::from_arrow(&array.slice(rows.start, rows.len()))
            }
        }
    }
}

/// Converts the entries of a text dictionary, so that all of its slices share them.
fn with_viewed_entries(array: &ArrayRef) -> ArrayRef {
    let viewed = array.as_any_dictionary_opt().and_then(|dictionary| {
        match Column::from_arrow(dictionary.values()) {
            // NULL entries become NULL codes, which takes a pass over the rows.
            Ok(Column::Text(entries)) if entries.null_count() > 0 => {
                let column = Column::from_arrow(array).ok()?;
                Some(column.storage().slice(0, array.len()))
            }
            Ok(Column::Text(entries)) => Some(dictionary.with_values(Arc::new(entries))),
            _ => None,
        }
    });
    viewed.unwrap_or_else(|| Arc::clone(array))
}

impl Source for Memory {
    fn schema(&self) -> Result<Schema> {
        Ok(self.schema.clone())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let read = request.columns_needed(&vec![Support::No; request.filters.len()]);

        let row_bytes = (size_of::<u64>() * read.len()).max(1) as u64;
        Ok(vec![Box::new(MemoryScan {
            table: self,
            request: *request,
            projection: Projection::new(PLACE, &self.schema, request, &read)?,
            row_bytes,
            offer: Offer {
                description: format!("{} rows in memory", self.rows()),
                filters: vec![Support::Exact; request.filters.len()],
                partials: false,
                size: Some(self.rows() * row_bytes),
            },
            rows_scanned: AtomicU64::new(0),
        })])
    }
}

struct MemoryScan<'a> {
    table: &'a Memory,
    request: Request<'a>,
    /// The columns to filter or hand over.
    projection: Projection,
    row_bytes: u64,
    offer: Offer,
    rows_scanned: AtomicU64,
}

impl MemoryScan<'_> {
    /// The rows that pass the filters, without the columns that only filters read.
    fn filter(&self, batch: Batch) -> Result<Batch> {
        if self.request.filters.is_empty() {
            return Ok(batch);
        }
        let keep = Expr::select(self.request.filters, &batch)?;
        Ok(batch.only(self.request.columns).select(keep))
    }
}

impl Scan for MemoryScan<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        Ok(Box::new(self.table.chunks.iter().flat_map(move |chunk| {
            cut(chunk.rows(), self.table.split_rows).map(move |rows| {
                Ok(Box::new(MemorySplit {
                    scan: self,
                    chunk,
                    rows,
                }) as Box<dyn Split>)
            })
        })))
    }

    fn finish(&self) -> Result<ScanCounts> {
        Ok(ScanCounts {
            rows_in_source: Some(self.table.rows()),
            rows_scanned: Some(self.rows_scanned.load(Ordering::Relaxed)),
            ..ScanCounts::zero()
        })
    }
}

struct MemorySplit<'a> {
    scan: &'a MemoryScan<'a>,
    chunk: &'a Chunk,
    rows: Range<usize>,
}

impl Split for MemorySplit<'_> {
    fn size(&self) -> u64 {
        self.rows.len() as u64 * self.scan.row_bytes
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let first = self.rows.start;
        for rows in cut(self.rows.len(), BATCH_ROWS) {
            (self.scan.rows_scanned).fetch_add(rows.len() as u64, Ordering::Relaxed);
            let rows = first + rows.start..first + rows.end;
            let fetch = |own| self.chunk.column(own, rows.clone());
            let batch = self
                .scan
                .filter(self.scan.projection.batch(rows.len(), fetch)?)?;
            if batch.rows > 0 {
                consume(Piece::Rows(batch))?;
            }
        }
        Ok(())
    }
}

/// `0..rows` in pieces of `step`.
fn cut(rows: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows)
        .step_by(step)
        .map(move |start| start..rows.min(start.saturating_add(step)))
}
