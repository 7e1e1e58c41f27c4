//! The first splits of a table, as a table.

use std::sync::{Arc, Mutex};

use partwise_query::expr::Expr;
use partwise_query::source::{Offer, Request, Scan, ScanCounts, Source, Splits};
use partwise_query::sync::lock;
use partwise_query::{Input, Plan, Result, Schema};

/// What one run may read, and has read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Allowance {
    pub(super) splits_left: usize,
    bytes_read: u64,
    /// Of the whole table, if its source knows.
    bytes: Option<u64>,
    /// Whether the run wanted more.
    is_exceeded: bool,
}

impl Allowance {
    /// The share of its input that the run read, if that can be told.
    pub(super) fn share_read(&self) -> Option<f64> {
        match self.is_exceeded {
            true => Some(self.bytes_read as f64 / self.bytes? as f64)
                .filter(|share| *share > 0.0 && *share < 1.0),
            false => Some(1.0),
        }
    }
}

/// A copy of `plan`, for one run, that reads only the first `splits` of its table.
pub(super) fn on_prefix(plan: &Plan, splits: usize) -> (Plan, Arc<Mutex<Allowance>>) {
    let allowance = Arc::new(Mutex::new(Allowance {
        splits_left: splits,
        bytes_read: 0,
        bytes: None,
        is_exceeded: false,
    }));
    let mut copy = plan.clone();
    let mut input = &mut copy.input;
    while let Input::Subquery(inner) = input {
        input = &mut inner.input;
    }
    if let Input::Table(source, _) = input {
        *source = Arc::new(Prefix {
            table: source.clone(),
            allowance: allowance.clone(),
        });
    }
    (copy, allowance)
}

struct Prefix {
    table: Arc<dyn Source>,
    allowance: Arc<Mutex<Allowance>>,
}

impl Source for Prefix {
    fn schema(&self) -> Result<Schema> {
        self.table.schema()
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let scans = self.table.plan(request)?;
        let allowance = &*self.allowance;
        // The whole table is planned before any of its partitions.
        let size = scans.iter().map(|scan| scan.offer().size).sum();
        let mut state = lock(allowance);
        state.bytes = state.bytes.or(size);
        let limited = |scan| Box::new(PrefixScan { scan, allowance }) as _;
        Ok(scans.into_iter().map(limited).collect())
    }

    fn aligned_partitions(&self, table: &Schema, group_keys: &[Expr]) -> Vec<Arc<dyn Source>> {
        let partitions = self.table.aligned_partitions(table, group_keys).into_iter();
        let limited = |table| {
            let allowance = self.allowance.clone();
            Arc::new(Self { table, allowance }) as _
        };
        partitions.map(limited).collect()
    }
}

/// It does not settle its guesses, which would read everything: its rows are thrown away anyway.
struct PrefixScan<'a> {
    scan: Box<dyn Scan + 'a>,
    allowance: &'a Mutex<Allowance>,
}

impl Scan for PrefixScan<'_> {
    fn offer(&self) -> &Offer {
        self.scan.offer()
    }

    fn splits(&self) -> Result<Splits<'_>> {
        if lock(self.allowance).is_exceeded {
            return Ok(Box::new(std::iter::empty()));
        }
        Ok(Box::new(self.scan.splits()?.take_while(|split| {
            let allowance = &mut *lock(self.allowance);
            allowance.is_exceeded = allowance.splits_left == 0;
            if !allowance.is_exceeded {
                allowance.splits_left -= 1;
                allowance.bytes_read += split.as_ref().map_or(0, |split| split.size());
            }
            !allowance.is_exceeded
        })))
    }

    fn finish(&self) -> Result<ScanCounts> {
        self.scan.finish()
    }
}
