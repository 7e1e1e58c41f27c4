//! One reading of a PostgreSQL table: runs its statements, and checks what comes back.

use std::sync::Mutex;

use arrow_array::UInt32Array;
use partwise_query::aggregate::Recipe;
use partwise_query::source::{BATCH_ROWS, Offer, Piece, Request, Scan, ScanCounts, Split, Splits};
use partwise_query::sync::lock;
use partwise_query::{Batch, Column, Result, Type};

use super::connection::{Stop, Workers};
use super::plan::{Plan, Query, Shape};
use super::rounding::Bound;
use super::totals::Totals;
use super::{PostgresTable, wire};
use crate::database::ledger::Ledger;
use crate::database::rows::Gathered;
use crate::database::statement::Statement;

const PAGE_BYTES: u64 = 8192;
/// A table of up to this many pages is counted for the receipt, in a few milliseconds.
const MOST_PAGES_COUNTED: u64 = 1000;

type Consume<'c> = &'c mut dyn FnMut(Piece) -> Result<()>;

pub(super) struct PostgresScan<'a> {
    table: &'a PostgresTable,
    request: Request<'a>,
    recipe: Option<Recipe>,
    plan: Plan,
    offer: Offer,
    ledger: Mutex<Ledger>,
    /// For each aggregate, the worst of its groups.
    bounds: Mutex<Vec<Bound>>,
}

impl<'a> PostgresScan<'a> {
    pub(super) fn new(
        table: &'a PostgresTable,
        request: Request<'a>,
        plan: Plan,
        ledger: Ledger,
    ) -> Self {
        let aggregates = request
            .aggregation
            .map_or(0, |aggregation| aggregation.aggregates.len());
        let mut scan = Self {
            table,
            request,
            recipe: request.aggregation.map(|aggregation| aggregation.recipe()),
            offer: Offer {
                description: table.place.clone(),
                filters: plan.support.clone(),
                partials: matches!(plan.queries[0].shape, Shape::Totals(..)),
                size: None,
            },
            plan,
            ledger: Mutex::new(ledger),
            bounds: Mutex::new(vec![Bound::default(); aggregates]),
        };
        scan.offer.size = table
            .pages
            .map(|_| scan.all_splits().map(|split| split.size()).sum());
        scan
    }

    fn all_splits(&self) -> impl Iterator<Item = PostgresSplit<'_>> + Send {
        self.plan.queries.iter().flat_map(move |query| {
            let ranges = 0..query.statement.ranges.unwrap_or(1);
            ranges.map(move |range| PostgresSplit {
                scan: self,
                query,
                range,
            })
        })
    }

    fn read(&self, query: &Query, ends: &[String], consume: Consume) -> Result<(), Stop> {
        lock(&self.ledger).sent(&query.statement);
        let columns = self.plan.projection.types();
        let mut gathered = match &query.shape {
            Shape::Rows => Gathered::new(columns),
            Shape::CountedRows => Gathered::new(columns.chain([Type::Int])),
            Shape::Totals(_, totals) => Gathered::new(totals.selected.iter().map(|(_, ty)| *ty)),
        };
        let mut hand_over = |gathered: &mut Gathered| match (gathered.take(), &query.shape) {
            (None, _) => Ok(()),
            (Some(result), Shape::Rows) => {
                let rows = self.plan.projection.arrange(&result)?;
                lock(&self.ledger).fetched(&result, &rows);
                Ok(consume(Piece::Rows(rows))?)
            }
            (Some(result), Shape::CountedRows) => Ok(self.unpack(&result, consume)?),
            (Some(result), Shape::Totals(position, totals)) => {
                self.accept(*position, totals, &result, consume)
            }
        };
        self.table.with_connection(|connection| {
            connection.for_each_row(&query.statement, ends, query.workers, |row| {
                let cell = |at, ty| wire::cell(&row, at, ty).map_err(|unfit| (at, unfit));
                match (gathered.push(cell), &query.shape) {
                    (Ok(true), _) => hand_over(&mut gathered),
                    (Ok(false), _) => Ok(()),
                    (Err(_), Shape::Totals(..)) => Err(Stop::Refused),
                    (Err((at, wire::Unfit(what))), _) => {
                        let cause = format!("cannot read {what}; leave such rows out with WHERE");
                        Err(self.plan.projection.blame(at, cause).into())
                    }
                }
            })
        })?;
        hand_over(&mut gathered)
    }

    /// Hands over each row of `result` as often as its last column says.
    fn unpack(&self, result: &Batch, consume: Consume) -> Result<()> {
        lock(&self.ledger).received(result.rows, result.columns.len());
        let distinct = self.plan.projection.arrange(result)?;
        let Column::Int(counts) = result.column(result.columns.len() - 1) else {
            unreachable!("counts are integers")
        };
        let counted = (0_u32..).zip(counts.values());
        let mut positions =
            counted.flat_map(|(row, &count)| std::iter::repeat_n(row, count as usize));
        loop {
            let rows = distinct.take(&UInt32Array::from_iter_values(Vec::from_iter(
                positions.by_ref().take(BATCH_ROWS),
            )));
            if rows.rows == 0 {
                return Ok(());
            }
            let mut ledger = lock(&self.ledger);
            ledger.rows_selected += rows.rows as u64;
            ledger.handed_over(rows.rows, rows.present().count());
            drop(ledger);
            consume(Piece::Rows(rows))?;
        }
    }

    /// Hands over the partials in `result`, if the server's rounding is within the tolerance.
    fn accept(
        &self,
        position: usize,
        totals: &Totals,
        result: &Batch,
        consume: Consume,
    ) -> Result<(), Stop> {
        let received = totals.receive(position, result)?;
        let mut ledger = lock(&self.ledger);
        // The receipt counts a state as one value, however many it is made from.
        let width = totals.keys() + received.partials.states.len();
        ledger.received(result.rows, width);
        ledger.handed_over(result.rows, width);
        if position == 0 {
            ledger.rows_selected += received.rows;
            ledger.rows_in_partials += received.rows;
        }
        drop(ledger);
        let aggregates = self
            .request
            .aggregation
            .iter()
            .flat_map(|all| &all.aggregates);
        let places = self.recipe.iter().flat_map(|recipe| &recipe.places);
        let mut bounds = lock(&self.bounds);
        for ((aggregate, place), worst) in aggregates.zip(places).zip(bounds.iter_mut()) {
            if place.0 == position {
                let groups = received.rounded[place.1].iter();
                *worst = (groups.map(|floats| floats.bound(&aggregate.function)))
                    .fold(*worst, Bound::worst);
            }
        }
        if bounds
            .iter()
            .any(|bound| bound.relative > self.table.options.tolerance)
        {
            return Err(Stop::Refused);
        }
        drop(bounds);
        Ok(consume(Piece::Partials(received.partials))?)
    }

    fn rows_in_source(&self, ledger: &mut Ledger) -> Result<Option<u64>, Stop> {
        if !self.plan.is_filtered && ledger.splits_read == self.all_splits().count() as u64 {
            return Ok(Some(ledger.rows_selected));
        }
        if self
            .table
            .pages
            .is_none_or(|pages| pages > MOST_PAGES_COUNTED)
        {
            return Ok(None);
        }
        let count = Statement::plain(&format!("SELECT count(*) FROM {}", self.table.name));
        ledger.sent(&count);
        let result = self.table.rows(&count, Workers::Any)?;
        Ok(result
            .first()
            .map(|row| row.try_get::<_, i64>(0))
            .transpose()?
            .map(|rows| rows as u64))
    }
}

impl Scan for PostgresScan<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        Ok(Box::new(
            self.all_splits().map(|split| Ok(Box::new(split) as _)),
        ))
    }

    fn finish(&self) -> Result<ScanCounts> {
        let mut ledger = lock(&self.ledger);
        let held = self
            .rows_in_source(&mut ledger)
            .map_err(|stop| self.table.error(stop))?;
        let aggregates = self
            .request
            .aggregation
            .iter()
            .flat_map(|all| &all.aggregates);
        let bounds = lock(&self.bounds);
        let inexact =
            (aggregates.zip(bounds.iter()).enumerate()).filter_map(|(at, (aggregate, bound))| {
                Some((at, bound.approximation(&aggregate.function)?))
            });
        Ok(ScanCounts {
            inexact: inexact.collect(),
            ..ledger.counts(held)
        })
    }
}

struct PostgresSplit<'a> {
    scan: &'a PostgresScan<'a>,
    query: &'a Query,
    range: u64,
}

impl Split for PostgresSplit<'_> {
    fn size(&self) -> u64 {
        self.scan.table.pages.unwrap_or(0) * PAGE_BYTES / self.query.statement.ranges.unwrap_or(1)
    }

    fn read(self: Box<Self>, consume: Consume) -> Result<()> {
        let Self { scan, query, range } = *self;
        // The pages were counted after the snapshot was taken, so no row of it lies past them.
        let ends = (query.statement.ranges.zip(scan.table.pages)).map(|(ranges, pages)| {
            [range, range + 1].map(|end| format!("({},0)", pages * end / ranges))
        });
        match scan.read(query, ends.as_ref().map_or(&[], |ends| ends), consume) {
            Ok(()) => {
                lock(&scan.ledger).splits_read += 1;
                Ok(())
            }
            Err(stop) if scan.plan.takes_risks && stop.is_setback() => {
                Err(scan.table.retreat(&scan.request, &lock(&scan.ledger)))
            }
            Err(stop) => Err(scan.table.error(stop)),
        }
    }
}
