//! Filters a row group's rows and assembles its batches, decoding only what passes.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use partwise_query::expr::Expr;
use partwise_query::kernels::{members, selected, set_positions};
use partwise_query::source::{BATCH_ROWS, Request};
use partwise_query::{Batch, Column, Result, Type, Value};

use super::Fault;
use crate::part::blame;

/// Reads one column of one row group, forwards.
pub(super) trait Decoder {
    /// Moves on to `row`, and gives the row before which a read that starts there must end.
    fn seek(&mut self, row: usize) -> Result<usize, Fault>;

    /// The values of `rows`, or of those at the ascending offsets `picks` among them. The same
    /// rows can be read again until the next seek.
    fn read(&mut self, rows: Range<usize>, picks: Option<&[u32]>) -> Result<Column, Fault>;

    /// `rows` as codes into the chunk's dictionary, if they are stored so and none is NULL.
    fn coded(&mut self, _rows: Range<usize>) -> Result<Option<Coded<'_>>, Fault> {
        Ok(None)
    }
}

/// Values as positions among `entries`.
pub(super) struct Coded<'a> {
    pub(super) entries: &'a Column,
    pub(super) codes: &'a [u32],
}

/// A column that the file has.
pub(super) struct Stored<'a> {
    pub(super) decoder: Box<dyn Decoder + 'a>,
    /// Its type in the file, which the table may have widened.
    pub(super) ty: Type,
}

/// Neighbouring filters that read the same columns, applied together.
struct Step<'a> {
    filters: &'a [Expr],
    columns: Vec<usize>,
    /// For a step on one column: a bit for each entry of its dictionary that passes. Empty if that cannot be
    /// said, since an entry that an earlier filter rules out may fail to evaluate.
    passing: Option<Vec<u32>>,
}

/// Reads the rows of one row group.
pub(super) struct RowReader<'a> {
    steps: Vec<Step<'a>>,
    columns: Columns<'a>,
}

/// The columns of a request, as one row group has them.
pub(super) struct Columns<'a> {
    pub(super) place: &'a str,
    pub(super) request: &'a Request<'a>,
    /// By position in the table.
    pub(super) stored: Vec<Option<Stored<'a>>>,
}

/// The positions of the columns that `filter` reads, ascending.
pub(super) fn columns_of(filter: &Expr) -> Vec<usize> {
    let mut columns = filter.columns();
    columns.sort_unstable();
    columns.dedup();
    columns
}

impl<'a> RowReader<'a> {
    /// A reader that applies the request's filters where `needed` says so.
    pub(super) fn new(columns: Columns<'a>, needed: &[bool]) -> Self {
        let filters = columns.request.filters;
        let positions: Vec<_> = (0..filters.len()).filter(|at| needed[*at]).collect();
        let together = |a: &usize, b: &usize| {
            a + 1 == *b && columns_of(&filters[*a]) == columns_of(&filters[*b])
        };
        let steps = positions.chunk_by(together).map(|run| Step {
            filters: &filters[run[0]..][..run.len()],
            columns: columns_of(&filters[run[0]]),
            passing: None,
        });
        Self {
            steps: steps.collect(),
            columns,
        }
    }

    /// Reads some first rows of `rows`, and gives where they end and those that pass.
    pub(super) fn next_batch(&mut self, rows: Range<usize>) -> Result<(usize, Option<Batch>)> {
        let columns = &mut self.columns;
        let rows = rows.start..columns.seek(rows.start)?.min(rows.end);
        let mut picks: Option<Vec<u32>> = None;
        for step in &mut self.steps {
            let kept = match step.by_dictionary(columns, &rows, picks.as_deref())? {
                Some(kept) => kept,
                None => step.by_value(columns, &rows, picks.as_deref())?,
            };
            if kept.is_empty() {
                return Ok((rows.end, None));
            }
            picks = Some(kept).filter(|kept| kept.len() < rows.len());
        }
        let batch = columns.read(columns.request.columns, &rows, picks.as_deref())?;
        Ok((rows.end, Some(batch)))
    }
}

impl Step<'_> {
    /// Those of `picks`, or of all offsets in `rows`, that pass.
    fn by_value(
        &self,
        columns: &mut Columns,
        rows: &Range<usize>,
        picks: Option<&[u32]>,
    ) -> Result<Vec<u32>> {
        let keep = Expr::select(self.filters, &columns.read(&self.columns, rows, picks)?)?;
        Ok(narrowed(picks, &keep))
    }

    /// The same, with each entry of a dictionary tested only once, where that is possible.
    fn by_dictionary(
        &mut self,
        columns: &mut Columns,
        rows: &Range<usize>,
        picks: Option<&[u32]>,
    ) -> Result<Option<Vec<u32>>> {
        let &[position] = &self.columns[..] else {
            return Ok(None);
        };
        let (place, fields) = (columns.place, &columns.request.schema.fields);
        let Some(stored) = &mut columns.stored[position] else {
            return Ok(None);
        };
        let coded = stored.decoder.coded(rows.clone());
        let Some(coded) = coded.map_err(|cause| blame(place, &fields[position], cause))? else {
            return Ok(None);
        };
        let passing = self.passing.get_or_insert_with(|| {
            let entries = coded.entries.widen_to(stored.ty, fields[position].ty);
            let keep = entries.and_then(|entries| {
                let mut batch = blank(entries.len(), fields.len());
                batch.columns[position] = Some(entries);
                Expr::select(self.filters, &batch)
            });
            keep.map_or(Vec::new(), |keep| {
                let mut set = vec![0; keep.len().div_ceil(32).max(8)];
                keep.set_indices()
                    .for_each(|entry| set[entry / 32] |= 1 << (entry % 32));
                set
            })
        });
        Ok((!passing.is_empty()).then(|| {
            let picked =
                |picks: &[u32]| Vec::from_iter(picks.iter().map(|&at| coded.codes[at as usize]));
            let codes = picks.map(picked);
            narrowed(
                picks,
                &members(codes.as_deref().unwrap_or(coded.codes), passing),
            )
        }))
    }
}

/// Those of `picks`, or of all offsets, whose bit in `keep` is set.
fn narrowed(picks: Option<&[u32]>, keep: &BooleanBuffer) -> Vec<u32> {
    picks.map_or_else(|| set_positions(keep), |picks| selected(picks, keep))
}

impl Columns<'_> {
    /// Moves on to `row`, and gives where the batch that starts there must end.
    fn seek(&mut self, row: usize) -> Result<usize> {
        let mut end = row + BATCH_ROWS;
        for (stored, field) in self.stored.iter_mut().zip(&self.request.schema.fields) {
            if let Some(stored) = stored {
                let own = stored.decoder.seek(row);
                end = end.min(own.map_err(|cause| blame(self.place, field, cause))?);
            }
        }
        Ok(end)
    }

    fn read(
        &mut self,
        positions: &[usize],
        rows: &Range<usize>,
        picks: Option<&[u32]>,
    ) -> Result<Batch> {
        let mut batch = blank(picks.map_or(rows.len(), <[u32]>::len), self.stored.len());
        for &position in positions {
            let field = &self.request.schema.fields[position];
            batch.columns[position] = Some(match &mut self.stored[position] {
                None => Column::repeat(field.ty, &Value::Null, batch.rows),
                Some(stored) => (stored.decoder.read(rows.clone(), picks))
                    .and_then(|column| Ok(column.widen_to(stored.ty, field.ty)?))
                    .map_err(|cause| blame(self.place, field, cause))?,
            });
        }
        Ok(batch)
    }
}

fn blank(rows: usize, columns: usize) -> Batch {
    Batch {
        rows,
        columns: vec![None; columns],
    }
}
