//! A table in memory that counts what it hands out.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use partwise_query::aggregate::{Aggregation, Reduction};
use partwise_query::source::{
    Offer, Piece, Push, Request, Scan, ScanCounts, Source, Split, Splits,
};
use partwise_query::{Result, Schema};

use crate::Memory;

/// A table in memory that stands in for a database: it filters, picks columns and aggregates as
/// far as [`Push`] lets it, and counts every row and value that leaves it.
///
/// From [`Push::Aggregate`] on it hands out one partial for each group of the whole table.
pub struct Counting {
    table: Memory,
    rows: AtomicU64,
    values: AtomicU64,
}

/// What left a [`Counting`] source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HandedOut {
    /// Rows, or partials.
    pub rows: u64,
    /// Their cells. Each key and each state of a partial counts as one.
    pub values: u64,
}

impl Counting {
    /// Counts what is read of `table`.
    pub fn new(table: Memory) -> Self {
        Self {
            table,
            rows: AtomicU64::new(0),
            values: AtomicU64::new(0),
        }
    }

    /// What was handed out since the last call.
    pub fn take_counts(&self) -> HandedOut {
        HandedOut {
            rows: self.rows.swap(0, Relaxed),
            values: self.values.swap(0, Relaxed),
        }
    }

    fn count(&self, piece: Piece) -> Piece {
        let states = match &piece {
            Piece::Rows(_) => 0,
            Piece::Partials(partials) => partials.states.len(),
        };
        let (rows, width) = (piece.keys().rows, piece.keys().present().count() + states);
        self.rows.fetch_add(rows as u64, Relaxed);
        self.values.fetch_add((rows * width) as u64, Relaxed);
        piece
    }
}

impl Source for Counting {
    fn schema(&self) -> Result<Schema> {
        self.table.schema()
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let aggregation = (request.aggregation).filter(|_| request.push >= Push::Aggregate);
        let counted = |rows: Box<dyn Scan + 'a>| -> Box<dyn Scan + 'a> {
            Box::new(CountedScan {
                source: self,
                offer: Offer {
                    partials: aggregation.is_some(),
                    ..rows.offer().clone()
                },
                rows,
                aggregation,
                rows_in_partials: AtomicU64::new(0),
            })
        };
        Ok(self.table.plan(request)?.into_iter().map(counted).collect())
    }
}

struct CountedScan<'a> {
    source: &'a Counting,
    /// Gives the rows that pass every filter.
    rows: Box<dyn Scan + 'a>,
    aggregation: Option<&'a Aggregation>,
    offer: Offer,
    rows_in_partials: AtomicU64,
}

impl Scan for CountedScan<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        let splits = self.rows.splits()?;
        let counted = move |splits| Box::new(CountedSplit { scan: self, splits }) as Box<dyn Split>;
        Ok(match self.aggregation {
            Some(_) => Box::new(std::iter::once(splits.collect::<Result<_>>().map(counted))),
            None => Box::new(splits.map(move |split| Ok(counted(vec![split?])))),
        })
    }

    fn finish(&self) -> Result<ScanCounts> {
        Ok(ScanCounts {
            rows_in_partials: (self.aggregation).map(|_| self.rows_in_partials.load(Relaxed)),
            ..self.rows.finish()?
        })
    }
}

struct CountedSplit<'a> {
    scan: &'a CountedScan<'a>,
    splits: Vec<Box<dyn Split + 'a>>,
}

impl Split for CountedSplit<'_> {
    fn size(&self) -> u64 {
        self.splits.iter().map(|split| split.size()).sum()
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let Self { scan, splits } = *self;
        let mut hand_out = |piece| consume(scan.source.count(piece));
        let mut reduction = scan.aggregation.map(Reduction::new);
        for split in splits {
            split.read(&mut |piece| match (&mut reduction, piece) {
                (Some(reduction), Piece::Rows(rows)) => {
                    scan.rows_in_partials.fetch_add(rows.rows as u64, Relaxed);
                    reduction.update(&rows)
                }
                (_, piece) => hand_out(piece),
            })?;
        }
        let partials = reduction.into_iter().flat_map(Reduction::into_partials);
        partials.map(Piece::Partials).try_for_each(hand_out)
    }
}
