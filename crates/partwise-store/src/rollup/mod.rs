//! A saved summary as a table.

mod buckets;
mod feeds;
mod pour;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use partwise_query::expr::Expr;
use partwise_query::source::{
    Offer, Piece, Push, Request, Scan, ScanCounts, Source, Split, Splits, Support,
};
use partwise_query::{Error, Field, Result, Schema, Value};

use crate::{Ledger, Shape, Shapes, Store};
use feeds::Feeds;
use pour::{Bundle, Tables};

/// A split ends once it has this many groups, or this many bytes of the states in use.
const SPLIT_GROUPS: u64 = 4096;
const SPLIT_BYTES: u64 = 8 << 20;

/// A saved summary that answers as the rows behind it would, or refuses.
///
/// Its columns are those of its inputs. Keys that its query named also go by those names.
pub struct Summary {
    store: Store,
    ledger: Ledger,
    shapes: Shapes,
    shape: Arc<Shape>,
}

impl Summary {
    /// Opens the file, which keeps its present state until this is dropped.
    ///
    /// # Errors
    /// As [`Store::read`].
    pub fn open(path: &Path) -> Result<Self> {
        let (store, ledger) = Store::read(path)?;
        let shapes = Shapes::new(&ledger.head.query);
        Ok(Self {
            shape: shapes.over(&ledger.head.columns)?,
            store,
            ledger,
            shapes,
        })
    }

    /// The query and the inputs.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// The query over the columns of all counted inputs.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Checks all partials against their checksums. A query checks only those that it reads.
    ///
    /// # Errors
    /// The file is damaged.
    pub fn verify(&self) -> Result<()> {
        let mut chunks = self.ledger.inputs.iter().flat_map(|input| input.chunks());
        chunks.try_for_each(|chunk| self.store.whole(chunk).map(drop))
    }

    fn refuse(&self, wanted: &str) -> Error {
        let keys = match self.shape.key_names().join(", ") {
            none if none.is_empty() => "none".into(),
            keys => keys,
        };
        let states = self.shape.state_names().concat().join(", ");
        self.store.fault(format!(
            "this summary cannot give {wanted}\n  its keys: {keys}\n  it holds: {states}"
        ))
    }

    fn feeds(&self, request: &Request, shape: &Shape) -> Result<Feeds> {
        let Some(aggregation) = request.aggregation else {
            return Err(self.refuse("rows, only aggregates by its keys"));
        };
        if request.push == Push::None {
            return Err(self.refuse("rows, which --push none asks for"));
        }
        let own = |expr: &Expr| {
            expr.substitute(&|at, ty| {
                let own = shape.columns().find(&request.schema.fields[at].name);
                own.map_or(Expr::literal(Value::Null, ty), |at| Expr::column(at, ty))
            })
        };
        Feeds::new(shape, request.filters, &aggregation.recipe(), &own)
            .map_err(|wanted| self.refuse(&wanted))
    }
}

impl Source for Summary {
    fn schema(&self) -> Result<Schema> {
        Ok(self.shape.columns().clone())
    }

    fn computed_columns(&self) -> Vec<(String, Expr)> {
        let named = self.shape.named_keys().into_iter();
        named.map(|(name, key)| (name.into(), key)).collect()
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        // As one part of a table, the summary may be asked for wider types than it has.
        let wanted = |own: &Field| {
            let at = request.schema.find(&own.name);
            Field::new(
                &own.name,
                at.map_or(own.ty, |at| request.schema.fields[at].ty),
            )
        };
        let columns = self.shape.columns().fields.iter().map(wanted).collect();
        let shape = self.shapes.over(&columns)?;
        let feeds = self.feeds(request, &shape)?;

        let mut inputs: Vec<_> = self.ledger.counted().collect();
        inputs.sort_by_key(|input| &input.name);
        let mut shapes: HashMap<usize, Arc<Shape>> = HashMap::new();
        let mut runs = vec![Run::default()];
        for part in inputs.iter().flat_map(|input| &input.parts) {
            if !shapes.contains_key(&part.reading) && !part.chunks.is_empty() {
                let own = (self.shapes).over(&self.ledger.head.readings[part.reading].columns)?;
                if !own.widens_to(&shape) {
                    return Err(self.refuse("its columns in the types of the table's other parts"));
                }
                shapes.insert(part.reading, own);
            }
            for chunk in &part.chunks {
                let Some(bytes) = feeds.bytes_used(chunk) else {
                    continue;
                };
                let is_full =
                    |run: &mut Run| run.groups >= SPLIT_GROUPS || run.bytes >= SPLIT_BYTES;
                if runs.last_mut().is_some_and(is_full) {
                    runs.push(Run::default());
                }
                let (run, shape) = (
                    runs.last_mut().expect("there is always one"),
                    &shapes[&part.reading],
                );
                let is_alike = |bundle: &&mut Bundle| {
                    (bundle.grouping, Arc::as_ptr(&bundle.shape))
                        == (chunk.grouping, Arc::as_ptr(shape))
                };
                match run.bundles.iter_mut().find(is_alike) {
                    Some(bundle) => bundle.chunks.push(chunk),
                    None => run.bundles.push(Bundle {
                        shape: shape.clone(),
                        grouping: chunk.grouping,
                        chunks: vec![chunk],
                    }),
                }
                run.groups += chunk.groups;
                run.bytes += bytes;
            }
        }
        Ok(vec![Box::new(RollUp {
            offer: Offer {
                description: format!("summary {}", self.store.path().display()),
                filters: vec![Support::Exact; request.filters.len()],
                partials: true,
                size: Some(runs.iter().map(|run| run.bytes).sum()),
            },
            summary: self,
            shape,
            feeds,
            runs,
            rows_matched: AtomicU64::new(0),
            bytes_read: AtomicU64::new(0),
        })])
    }
}

/// The chunks of one split.
#[derive(Default)]
struct Run<'a> {
    bundles: Vec<Bundle<'a>>,
    groups: u64,
    bytes: u64,
}

struct RollUp<'a> {
    offer: Offer,
    summary: &'a Summary,
    shape: Arc<Shape>,
    feeds: Feeds,
    runs: Vec<Run<'a>>,
    rows_matched: AtomicU64,
    bytes_read: AtomicU64,
}

impl Scan for RollUp<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        let split = |run| Ok(Box::new(RollUpSplit { scan: self, run }) as Box<dyn Split>);
        Ok(Box::new(self.runs.iter().map(split)))
    }

    fn finish(&self) -> Result<ScanCounts> {
        let inputs = || self.summary.ledger.counted();
        Ok(ScanCounts {
            rows_in_source: Some(inputs().map(|input| input.rows()).sum()),
            rows_in_partials: Some(self.rows_matched.load(Relaxed)),
            files_skipped: inputs().count() as u64,
            bytes_read: Some(self.bytes_read.load(Relaxed)),
            ..ScanCounts::zero()
        })
    }
}

struct RollUpSplit<'a> {
    scan: &'a RollUp<'a>,
    run: &'a Run<'a>,
}

impl Split for RollUpSplit<'_> {
    fn size(&self) -> u64 {
        self.run.bytes
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let scan = self.scan;
        let mut tables = Tables::new(&scan.summary.store, &scan.shape, &scan.feeds);
        for bundle in &self.run.bundles {
            tables.take(bundle)?;
        }
        scan.rows_matched.fetch_add(tables.rows_matched, Relaxed);
        scan.bytes_read.fetch_add(tables.bytes_read, Relaxed);
        (tables.into_partials()).try_for_each(|partials| consume(Piece::Partials(partials)))
    }
}
