//! Holds the answer of a subquery, and offers it as a table.

use std::ops::Range;
use std::sync::Mutex;

use partwise_query::source::{
    BATCH_ROWS, Offer, Piece, Request, Scan, ScanCounts, Source, Split, Splits, Support,
};
use partwise_query::sync::lock;
use partwise_query::{Batch, Delivery, Result, Schema, Sink};

use crate::job::Job;
use crate::stash::{Label, Parcel};

/// The sink of a subquery.
pub(crate) struct Holder<'j> {
    job: &'j Job<'j>,
    schema: Schema,
    parcels: Mutex<Vec<Parcel<'j>>>,
}

impl<'j> Holder<'j> {
    pub(crate) fn new(job: &'j Job<'j>) -> Self {
        Self {
            job,
            schema: Schema::default(),
            parcels: Mutex::default(),
        }
    }

    /// Makes the rows that were delivered a table.
    pub(crate) fn into_table(self) -> Held<'j> {
        let parcels = std::mem::take(&mut *lock(&self.parcels));
        let mut starts = vec![0];
        for parcel in &parcels {
            starts.push(starts[starts.len() - 1] + parcel.rows);
        }
        let split_rows = self.job.settings.thresholds.bundle_rows.div_ceil(2);
        Held {
            schema: self.schema,
            parcels,
            starts,
            split_rows,
        }
    }
}

impl Sink for Holder<'_> {
    fn begin(&mut self, schema: &Schema) -> Result<()> {
        self.schema = schema.clone();
        Ok(())
    }

    fn prepare(&self, rows: Batch) -> Result<Delivery<'_>> {
        let parcel = self.job.stash.keep(Label::default(), Piece::Rows(rows))?;
        Ok(Box::new(move || {
            lock(&self.parcels).push(parcel);
            Ok(())
        }))
    }
}

/// A subquery's answer. Splits have fixed sizes, however the rows were cut when they came.
pub(crate) struct Held<'j> {
    schema: Schema,
    parcels: Vec<Parcel<'j>>,
    /// The position of each parcel's first row, then the number of rows.
    starts: Vec<usize>,
    split_rows: usize,
}

impl Source for Held<'_> {
    fn schema(&self) -> Result<Schema> {
        Ok(self.schema.clone())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let filters = vec![Support::No; request.filters.len()];
        let columns = request.columns_needed(&filters);
        let offer = Offer {
            description: "the subquery's rows".into(),
            filters,
            partials: false,
            size: None,
        };
        Ok(vec![Box::new(HeldScan {
            held: self,
            columns,
            offer,
        })])
    }
}

struct HeldScan<'a> {
    held: &'a Held<'a>,
    columns: Vec<usize>,
    offer: Offer,
}

impl Scan for HeldScan<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        let (rows, size) = (
            self.held.starts[self.held.parcels.len()],
            self.held.split_rows,
        );
        let split = move |start: usize| {
            Ok(Box::new(HeldSplit {
                scan: self,
                rows: start..rows.min(start + size),
            }) as _)
        };
        Ok(Box::new((0..rows).step_by(size).map(split)))
    }

    fn finish(&self) -> Result<ScanCounts> {
        Ok(ScanCounts::default())
    }
}

struct HeldSplit<'a> {
    scan: &'a HeldScan<'a>,
    rows: Range<usize>,
}

impl Split for HeldSplit<'_> {
    fn size(&self) -> u64 {
        0
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let Held {
            parcels, starts, ..
        } = self.scan.held;
        let first = starts.partition_point(|&start| start <= self.rows.start) - 1;
        let overlapping = parcels[first..]
            .iter()
            .zip(&starts[first..])
            .take_while(|(_, start)| **start < self.rows.end);
        let parts = overlapping.map(|(parcel, &start)| {
            let within =
                self.rows.start.saturating_sub(start)..parcel.rows.min(self.rows.end - start);
            Ok(parcel.batch()?.only(&self.scan.columns).slice(within))
        });
        let rows = Batch::concat(&parts.collect::<Result<Vec<_>>>()?);
        let batch =
            |start: usize| Piece::Rows(rows.slice(start..rows.rows.min(start + BATCH_ROWS)));
        (0..rows.rows)
            .step_by(BATCH_ROWS)
            .map(batch)
            .try_for_each(consume)
    }
}
