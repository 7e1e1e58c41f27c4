//! Partitions as the input of a query.

use std::sync::Arc;

use partwise_query::aggregate::{Aggregation, Reduction};
use partwise_query::source::{
    BATCH_ROWS, Offer, Piece, Request, Scan, ScanCounts, Source, Split, Splits, Support,
};
use partwise_query::{Result, Schema};

use super::Table;

/// A source with one split for each partition. It serves plans without filters.
pub(super) struct Partitions {
    pub(super) schema: Schema,
    pub(super) tables: Arc<[Table]>,
    /// Whether each partition gives one partial for each of its groups, instead of its rows.
    pub(super) pre_aggregates: bool,
}

impl Source for Partitions {
    fn schema(&self) -> Result<Schema> {
        Ok(self.schema.clone())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let aggregation = request.aggregation.filter(|_| self.pre_aggregates);
        Ok(vec![Box::new(Reading {
            tables: &self.tables,
            aggregation,
            offer: Offer {
                description: format!("{} partitions in memory", self.tables.len()),
                filters: vec![Support::No; request.filters.len()],
                partials: aggregation.is_some(),
                size: None,
            },
        })])
    }
}

struct Reading<'a> {
    tables: &'a [Table],
    aggregation: Option<&'a Aggregation>,
    offer: Offer,
}

impl Scan for Reading<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        let filled = self.tables.iter().filter(|table| !table.is_empty());
        Ok(Box::new(filled.map(|table| {
            let aggregation = self.aggregation;
            Ok(Box::new(Share { table, aggregation }) as Box<dyn Split>)
        })))
    }

    fn finish(&self) -> Result<ScanCounts> {
        Ok(ScanCounts::default())
    }
}

struct Share<'a> {
    table: &'a Table,
    aggregation: Option<&'a Aggregation>,
}

impl Split for Share<'_> {
    fn size(&self) -> u64 {
        0
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let mut batches = self.table.chunks(BATCH_ROWS);
        let Some(aggregation) = self.aggregation else {
            return batches.map(Piece::Rows).try_for_each(consume);
        };
        let mut reduction = Reduction::new(aggregation);
        batches.try_for_each(|rows| reduction.update(&rows))?;
        (reduction.into_partials().map(Piece::Partials)).try_for_each(consume)
    }
}
