//! A file with the columns of its `key=value` folders.

use std::iter;
use std::path::Path;
use std::sync::Arc;

use partwise_query::expr::Expr;
use partwise_query::source::{
    Offer, Piece, Push, Request, Scan, ScanCounts, Source, Split, Splits, Support,
};
use partwise_query::{Batch, Column, Field, Result, Schema, Value};

use crate::part::{blame, positions_in};

/// A file and its folder columns, which replace any of the same name inside it.
pub(super) struct InFolders {
    place: String,
    file: Arc<dyn Source>,
    folders: Schema,
    values: Vec<Value>,
}

impl InFolders {
    pub(super) fn new(path: &Path, folders: Vec<(Field, Value)>, file: Arc<dyn Source>) -> Self {
        let (fields, values) = folders.into_iter().unzip();
        Self {
            place: path.display().to_string(),
            file,
            folders: Schema { fields },
            values,
        }
    }

    /// One row with the folder columns, numbered and typed as `table` has them.
    fn row(&self, table: &Schema) -> Result<Batch> {
        let mut columns = vec![None; table.fields.len()];
        let folders = self.folders.fields.iter().zip(&self.values);
        for ((field, value), position) in folders.zip(positions_in(table, &self.folders)) {
            if let Some(position) = position {
                let column = Column::from_values(field.ty, [value])
                    .widen_to(field.ty, table.fields[position].ty)
                    .map_err(|cause| blame(&self.place, field, cause))?;
                columns[position] = Some(column);
            }
        }
        Ok(Batch { rows: 1, columns })
    }
}

impl Source for InFolders {
    fn schema(&self) -> Result<Schema> {
        let mut schema = self.file.schema()?;
        let positions = positions_in(&schema, &self.folders);
        for (field, position) in self.folders.fields.iter().zip(positions) {
            match position {
                Some(position) => schema.fields[position] = field.clone(),
                None => schema.fields.push(field.clone()),
            }
        }
        Ok(schema)
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let row = self.row(request.schema)?;
        let in_folder = |position: &usize| row.columns[*position].is_some();

        // A filter on folders alone is settled here, and one on the file alone goes to the file.
        let mut support = vec![Support::Exact; request.filters.len()];
        let (mut settled, mut passed_on) = (Vec::new(), Vec::new());
        for (at, filter) in request.filters.iter().enumerate() {
            let columns = filter.columns();
            if columns.iter().all(in_folder) {
                settled.push(at);
            } else if columns.iter().any(in_folder) {
                support[at] = Support::No;
            } else {
                passed_on.push(at);
            }
        }
        let mut pruned = false;
        for at in settled {
            match Expr::select(&request.filters[at..=at], &row) {
                Ok(keep) => pruned |= !keep.value(0),
                // It is an error only if some row gets as far as this filter.
                Err(_) => support[at] = Support::No,
            }
        }

        let (constants, columns) = (request.columns_needed(&support).into_iter())
            .partition::<Vec<_>, _>(|position| in_folder(position));
        let ask = Ask {
            file: self.file.as_ref(),
            schema: request.schema,
            columns,
            filters: (passed_on.iter().map(|&at| request.filters[at].clone())).collect(),
            push: request.push.min(Push::Columns),
        };
        let planned = Planned::try_new(ask, Ask::plan)?;
        let mut offer = planned.borrow_dependent().offer().clone();
        for (at, inner) in passed_on.into_iter().zip(&offer.filters) {
            support[at] = *inner;
        }
        offer.filters = support;
        if pruned {
            offer.size = Some(0);
        }
        Ok(vec![Box::new(FolderScan {
            planned,
            schema: request.schema,
            constants: (constants.into_iter())
                .map(|at| (at, row.column(at).value(0)))
                .collect(),
            pruned,
            offer,
        })])
    }
}

/// The part of a request that goes to the file itself.
struct Ask<'a> {
    file: &'a dyn Source,
    schema: &'a Schema,
    columns: Vec<usize>,
    filters: Vec<Expr>,
    push: Push,
}

impl Ask<'_> {
    fn plan(&self) -> Result<FileScan<'_>> {
        let mut scans = self.file.plan(&Request {
            schema: self.schema,
            columns: &self.columns,
            filters: &self.filters,
            aggregation: None,
            push: self.push,
        })?;
        assert_eq!(scans.len(), 1, "a file has one scan");
        Ok(scans.remove(0))
    }
}

type FileScan<'a> = Box<dyn Scan + 'a>;

self_cell::self_cell!(
    /// A scan together with the request that it borrows.
    struct Planned<'a> {
        owner: Ask<'a>,
        #[covariant]
        dependent: FileScan,
    }
);

struct FolderScan<'a> {
    planned: Planned<'a>,
    schema: &'a Schema,
    /// The folder columns to hand over.
    constants: Vec<(usize, Value)>,
    pruned: bool,
    offer: Offer,
}

impl Scan for FolderScan<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        if self.pruned {
            return Ok(Box::new(iter::empty()));
        }
        let splits = self.planned.borrow_dependent().splits()?;
        Ok(Box::new(splits.map(|file| {
            Ok(Box::new(FolderSplit {
                file: file?,
                schema: self.schema,
                constants: &self.constants,
            }) as Box<dyn Split>)
        })))
    }

    fn settle(&self) -> Result<()> {
        match self.pruned {
            true => Ok(()),
            false => self.planned.borrow_dependent().settle(),
        }
    }

    fn finish(&self) -> Result<ScanCounts> {
        let counts = self.planned.borrow_dependent().finish()?;
        Ok(match self.pruned {
            false => counts,
            true => ScanCounts {
                rows_in_source: counts.rows_in_source,
                bytes_read: counts.bytes_read,
                files_skipped: 1,
                ..ScanCounts::zero()
            },
        })
    }
}

struct FolderSplit<'a> {
    file: Box<dyn Split + 'a>,
    schema: &'a Schema,
    constants: &'a [(usize, Value)],
}

impl Split for FolderSplit<'_> {
    fn size(&self) -> u64 {
        self.file.size()
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        // Made once and sliced, so that all batches share one dictionary.
        let mut repeated = Batch::default();
        self.file.read(&mut |mut piece| {
            if let Piece::Rows(batch) = &mut piece {
                if repeated.rows < batch.rows {
                    let rows = 2 * batch.rows;
                    let columns = (self.constants.iter())
                        .map(|(at, value)| Column::repeat(self.schema.fields[*at].ty, value, rows));
                    repeated = Batch::new(rows, columns);
                }
                for ((at, _), column) in self.constants.iter().zip(repeated.present()) {
                    batch.columns[*at] = Some(column.slice(0..batch.rows));
                }
            }
            consume(piece)
        })
    }
}
