//! A skewed log of orders, as plain structs and as a table that SQL can ask.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use partwise_engine::partition::Table;
use partwise_engine::{Engine, Progress, Receipt, Result, Settings};
use partwise_query::source::{
    Offer, Piece, Request, Scan, ScanCounts, Source, Split, Splits, Support,
};
use partwise_query::{Batch, Error, Plan, Schema, sql};

pub(crate) const ROWS: usize = 30_000;
pub(crate) const SPLITS: usize = 20;
const BATCH_ROWS: usize = 500;
/// Makes 40% of the orders.
pub(crate) const LARGEST_CUSTOMER: i64 = 7;
/// Far less than any query here holds.
pub(crate) const LITTLE_MEMORY: usize = 200_000;

pub(crate) struct Order {
    pub(crate) id: i64,
    pub(crate) customer: i64,
    /// Nearly every order has its own. Some are NULL, and some too long for a string view.
    pub(crate) basket: Option<String>,
    /// Eighths, so that plain sums are exact.
    pub(crate) amount: f64,
}

pub(crate) static ORDERS: LazyLock<Vec<Order>> = LazyLock::new(|| {
    let mut state = 1_u64;
    let mut below = |limit: u64| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        ((state >> 33) % limit) as i64
    };
    let order = |id| Order {
        id,
        customer: if below(5) < 2 {
            LARGEST_CUSTOMER
        } else {
            100 + below(300)
        },
        basket: match below(40_000) {
            ..400 => None,
            number @ ..20_000 => Some(format!("b{number}")),
            number => Some(format!("a basket with a long name, {number}")),
        },
        amount: (below(80_000) - 1000) as f64 / 8.0,
    };
    (0..ROWS as i64).map(order).collect()
});

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let orders = || ORDERS.iter();
    let table = || {
        Table::default()
            .with("id", orders().map(|order| order.id))?
            .with("customer", orders().map(|order| order.customer))?
            .with("basket", orders().map(|order| order.basket.as_deref()))?
            .with("amount", orders().map(|order| order.amount))
    };
    table().unwrap()
});

pub(crate) fn settings(threads: usize, memory: usize) -> Settings {
    Settings {
        threads,
        memory,
        ..Settings::default()
    }
}

/// The table `orders`, which calls its function with the number of each split before reading it.
#[derive(Clone)]
pub(crate) struct Log(Arc<dyn Fn(usize) -> Result<()> + Send + Sync>);

impl Log {
    pub(crate) fn plain() -> Self {
        Self::watched(|_| Ok(()))
    }

    pub(crate) fn watched(watch: impl Fn(usize) -> Result<()> + Send + Sync + 'static) -> Self {
        Self(Arc::new(watch))
    }

    pub(crate) fn plan(&self, sql: &str) -> Plan {
        sql::plan(sql, self, sql::Options::default()).unwrap()
    }

    pub(crate) fn ask(&self, settings: Settings, sql: &str) -> Result<(Table, Receipt)> {
        let plan = self.plan(sql);
        let (batches, receipt) = Engine::new(settings)?.collect(&plan, &Progress::default())?;
        Ok((Table::new(plan.schema, batches)?, receipt))
    }
}

impl sql::Catalog for Log {
    fn table(&self, name: &str) -> Result<Option<Arc<dyn Source>>> {
        Ok((name == "orders").then(|| Arc::new(self.clone()) as _))
    }

    fn table_names(&self) -> Vec<String> {
        vec!["orders".into()]
    }

    fn open(&self, location: &str) -> Result<Arc<dyn Source>> {
        Err(Error::input(location, "these tests have no files"))
    }

    fn run(&self, plan: &Plan) -> Result<Vec<Batch>> {
        Ok(Engine::new(Settings::default())?
            .collect(plan, &Progress::default())?
            .0)
    }
}

impl Source for Log {
    fn schema(&self) -> Result<Schema> {
        Ok(TABLE.schema().clone())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let filters = vec![Support::No; request.filters.len()];
        Ok(vec![Box::new(Reading {
            log: self,
            columns: request.columns_needed(&filters),
            offer: Offer {
                description: "orders".into(),
                filters,
                partials: false,
                size: Some(ROWS as u64),
            },
        })])
    }
}

struct Reading<'a> {
    log: &'a Log,
    columns: Vec<usize>,
    offer: Offer,
}

impl Scan for Reading<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        let split = |number| Ok(Box::new(Page(self, number)) as Box<dyn Split>);
        Ok(Box::new((0..SPLITS).map(split)))
    }

    fn finish(&self) -> Result<ScanCounts> {
        Ok(ScanCounts::default())
    }
}

struct Page<'a>(&'a Reading<'a>, usize);

impl Page<'_> {
    fn rows(&self) -> Range<usize> {
        self.1 * ROWS / SPLITS..(self.1 + 1) * ROWS / SPLITS
    }
}

impl Split for Page<'_> {
    fn size(&self) -> u64 {
        self.rows().len() as u64
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let Self(reading, number) = *self;
        (reading.log.0)(number)?;
        self.rows().step_by(BATCH_ROWS).try_for_each(|start| {
            let rows = TABLE.batches()[0].slice(start..start + BATCH_ROWS);
            consume(Piece::Rows(rows.only(&reading.columns)))
        })
    }
}
