//! Filters a row group's rows and assembles its batches, decoding only what passes.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use partwise_query::expr::Expr;
use partwise_query::source::Request;
use partwise_query::{Batch, Column, Error, Result, Type, Value};

use super::Fault;
use crate::part::{BATCH_ROWS, column_place};

/// Reads one column of one row group, forwards.
pub(super) trait Decoder {
    /// Moves on to `row`, and gives the row before which a read that starts there must end.
    fn seek(&mut self, row: usize) -> Result<usize, Fault>;

    /// The values of `rows`, or of those at the ascending offsets `picks` among them. The same
    /// rows can be read again until the next seek.
    fn read(&mut self, rows: Range<usize>, picks: Option<&[u32]>) -> Result<Column, Fault>;
}

/// A column that the file has.
pub(super) struct Stored<'a> {
    pub(super) decoder: Box<dyn Decoder + 'a>,
    /// Its type in the file, which the table may have widened.
    pub(super) ty: Type,
}

/// Reads the rows of one row group.
pub(super) struct RowReader<'a> {
    pub(super) place: &'a str,
    pub(super) request: &'a Request<'a>,
    /// By position in the table.
    pub(super) columns: Vec<Option<Stored<'a>>>,
}

impl RowReader<'_> {
    /// Reads some first rows of `rows`, and gives where they end and those that pass.
    pub(super) fn next_batch(&mut self, rows: Range<usize>) -> Result<(usize, Option<Batch>)> {
        let mut rows = rows.start..rows.end.min(rows.start + BATCH_ROWS);
        for position in 0..self.columns.len() {
            if let Some(stored) = &mut self.columns[position] {
                let end = stored.decoder.seek(rows.start);
                rows.end = (rows.end).min(end.map_err(|cause| self.error(position, cause))?);
            }
        }
        let mut picks: Option<Vec<u32>> = None;
        for filter in self.request.filters {
            let batch = self.read(&filter.columns(), &rows, picks.as_deref())?;
            let keep = Expr::select(std::slice::from_ref(filter), &batch)?;
            picks = refine(picks, &keep);
            if picks.as_ref().is_some_and(Vec::is_empty) {
                return Ok((rows.end, None));
            }
        }
        let batch = self.read(self.request.columns, &rows, picks.as_deref())?;
        Ok((rows.end, Some(batch)))
    }

    fn read(
        &mut self,
        positions: &[usize],
        rows: &Range<usize>,
        picks: Option<&[u32]>,
    ) -> Result<Batch> {
        let mut batch = Batch {
            rows: picks.map_or(rows.len(), <[u32]>::len),
            columns: vec![None; self.columns.len()],
        };
        for &position in positions {
            let ty = self.request.schema.fields[position].ty;
            let column = match &mut self.columns[position] {
                _ if batch.columns[position].is_some() => continue,
                None => Ok(Column::repeat(ty, &Value::Null, batch.rows)),
                Some(stored) => (stored.decoder.read(rows.clone(), picks))
                    .and_then(|column| Ok(column.widen_to(stored.ty, ty)?)),
            };
            batch.columns[position] = Some(column.map_err(|cause| self.error(position, cause))?);
        }
        Ok(batch)
    }

    fn error(&self, position: usize, cause: Fault) -> Error {
        let field = &self.request.schema.fields[position];
        Error::input(column_place(self.place, field), cause)
    }
}

/// Those of `picks` that `keep` selects; `None` stands for every row.
fn refine(picks: Option<Vec<u32>>, keep: &BooleanBuffer) -> Option<Vec<u32>> {
    match picks {
        _ if keep.count_set_bits() == keep.len() => picks,
        None => Some(keep.set_indices_u32().collect()),
        Some(picks) => Some(keep.set_indices().map(|at| picks[at]).collect()),
    }
}
