//! The seeded datasets as a source.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::StringViewArray;
use partwise_datagen::{Dataset, Kind};
use partwise_query::source::{
    BATCH_ROWS, Offer, Piece, Request, Scan, ScanCounts, Source, Split, Splits, Support,
};
use partwise_query::{Column, Field, Result, Schema, Type};
use partwise_source::Projection;

const PLACE: &str = "generated rows";
const SPLIT_ROWS: u64 = 32_768;
/// What a value counts for in the measure of progress.
const VALUE_BYTES: u64 = 8;

/// A table whose rows are made as they are read.
pub(crate) struct Generated(pub(crate) Dataset);

impl Source for Generated {
    fn schema(&self) -> Result<Schema> {
        let ty = |kind| match kind {
            Kind::Integer => Type::Int,
            Kind::Float => Type::Float,
            Kind::Decimal => Type::Decimal(2),
            Kind::Date => Type::Date,
            Kind::Timestamp => Type::Timestamp,
            Kind::Text => Type::Text,
        };
        let fields = self.0.fields().iter();
        Ok(fields
            .map(|field| Field::new(field.name, ty(field.kind)))
            .collect())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let filters = vec![Support::No; request.filters.len()];
        let needed = request.columns_needed(&filters);
        Ok(vec![Box::new(Generation {
            dataset: self.0,
            projection: Projection::new(PLACE, &self.schema()?, request, &needed)?,
            offer: Offer {
                description: PLACE.into(),
                filters,
                partials: false,
                size: Some(size(self.0, self.0.rows())),
            },
            rows_made: AtomicU64::new(0),
        })])
    }
}

fn size(dataset: Dataset, rows: u64) -> u64 {
    rows.saturating_mul(VALUE_BYTES * dataset.fields().len() as u64)
}

/// `range` in consecutive pieces of at most `rows`.
fn pieces(range: Range<u64>, rows: u64) -> impl Iterator<Item = Range<u64>> {
    let end = range.end;
    let starts = range.step_by(rows as usize);
    starts.map(move |start| start..end.min(start.saturating_add(rows)))
}

struct Generation {
    dataset: Dataset,
    projection: Projection,
    offer: Offer,
    rows_made: AtomicU64,
}

impl Scan for Generation {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        let split = move |rows| Ok(Box::new(Rows { scan: self, rows }) as Box<dyn Split>);
        Ok(Box::new(
            pieces(0..self.dataset.rows(), SPLIT_ROWS).map(split),
        ))
    }

    fn finish(&self) -> Result<ScanCounts> {
        Ok(ScanCounts {
            rows_in_source: Some(self.dataset.rows()),
            rows_scanned: Some(self.rows_made.load(Ordering::Relaxed)),
            ..ScanCounts::zero()
        })
    }
}

struct Rows<'a> {
    scan: &'a Generation,
    rows: Range<u64>,
}

impl Split for Rows<'_> {
    fn size(&self) -> u64 {
        size(self.scan.dataset, self.rows.end - self.rows.start)
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let scan = self.scan;
        for range in pieces(self.rows, BATCH_ROWS as u64) {
            let rows = range.end - range.start;
            scan.rows_made.fetch_add(rows, Ordering::Relaxed);
            let mut made = Vec::from_iter(scan.dataset.columns(range).into_iter().map(Some));
            let fetch = |own: usize| Ok(column(made[own].take().expect("each is asked for once")));
            consume(Piece::Rows(scan.projection.batch(rows as usize, fetch)?))?;
        }
        Ok(())
    }
}

fn column(made: partwise_datagen::Column) -> Column {
    use partwise_datagen::Column::*;
    match made {
        Integer(values) | Decimal(values) | Timestamp(values) => Column::Int(values.into()),
        Date(days) => Column::Int(days.into_iter().map(i64::from).collect()),
        Float(values) => Column::Float(values.into()),
        Text(texts) => Column::Text(StringViewArray::from_iter_values(texts.iter())),
    }
}
