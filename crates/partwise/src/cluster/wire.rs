//! What travels between processes.

use partwise_query::aggregate::Aggregation;
use partwise_query::expr::Expr;
use partwise_query::{Error, Input, Plan, Result, Schema, SortKey};
use partwise_source::Portion;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::SortColumn;
use super::report::Report;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(super) fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_vec(message)
        .map_err(|cause| Error::Value(format!("cannot encode a task's message: {cause}")))
}

pub(super) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| Error::Value("a task's message is damaged".into()))
}

/// What every task of a step does.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Work {
    /// The step's position in its job.
    pub(super) step: usize,
    /// The columns that the innermost level's expressions read.
    pub(super) input: Schema,
    /// Innermost first.
    pub(super) levels: Vec<Level>,
    pub(super) output: Output,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Output {
    /// The outermost level's partials, by bucket.
    Partials { buckets: u32 },
    /// Its rows for the driver, unless they are larger than this.
    Rows { most_bytes: usize },
    /// Its rows for the scheduler, each followed by its task's number and its own.
    Arrow,
}

impl Work {
    /// The version comes first, in every release.
    pub(super) fn to_code(&self) -> Result<Vec<u8>> {
        encode(&(VERSION, self))
    }

    pub(super) fn from_code(code: &[u8]) -> Result<Self> {
        match decode(code)? {
            VERSION => Ok(decode::<(&str, Self)>(code)?.1),
            other => Err(Error::Query(format!(
                "the driver has partwise {other} and a worker has {VERSION}; install the same \
                 version on all machines"
            ))),
        }
    }
}

/// A [`Plan`] without its input.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Level {
    pub(super) filters: Vec<Expr>,
    pub(super) aggregation: Option<Aggregation>,
    pub(super) having: Option<Expr>,
    pub(super) outputs: Vec<Expr>,
    pub(super) schema: Schema,
    /// By position among the outputs.
    pub(super) order: Vec<SortColumn>,
    pub(super) offset: u64,
    pub(super) limit: Option<u64>,
}

/// `levels`, innermost first, over `input`.
pub(super) fn stack(input: Input, levels: &[Level]) -> Plan {
    let (outermost, inner) = levels.split_last().expect("a step has a level");
    let level = outermost.clone();
    let key = |column: &SortColumn| SortKey {
        expr: level.outputs[column.position].clone(),
        descending: column.descending,
        nulls_first: column.nulls_first,
    };
    Plan {
        input: match inner {
            [] => input,
            _ => Input::Subquery(stack(input, inner).into()),
        },
        order: level.order.iter().map(key).collect(),
        filters: level.filters,
        aggregation: level.aggregation,
        having: level.having,
        outputs: level.outputs,
        schema: level.schema,
        offset: level.offset,
        limit: level.limit,
    }
}

/// What one task of the first step reads.
#[derive(Serialize, Deserialize)]
pub(super) struct Share {
    pub(super) task: u64,
    pub(super) portions: Vec<Portion>,
}

/// The bytes of a [`Parcel`](super::Parcel).
#[derive(Serialize, Deserialize)]
pub(super) struct Contents<'a> {
    /// The task that sent it, and its position among that task's parcels.
    pub(super) origin: (u64, usize),
    /// They all end up with the driver, by way of each step's bucket 0.
    pub(super) reports: Vec<Report>,
    /// Each an encoded [`Piece`](partwise_query::source::Piece).
    #[serde(borrow)]
    pub(super) pieces: Vec<&'a Bytes>,
}

/// The reports and the pieces of `parcels`, in an order that does not depend on theirs.
pub(super) fn unpack<'a>(
    parcels: impl IntoIterator<Item = &'a [u8]>,
) -> Result<(Vec<Report>, Vec<&'a [u8]>)> {
    let mut parcels = (parcels.into_iter().map(decode)).collect::<Result<Vec<Contents>>>()?;
    parcels.sort_unstable_by_key(|parcel| parcel.origin);
    let pieces = parcels.iter().flat_map(|parcel| &parcel.pieces);
    let pieces = pieces.map(|&piece| &**piece).collect();
    let mut reports: Vec<_> = (parcels.into_iter().flat_map(|parcel| parcel.reports)).collect();
    reports.sort_unstable_by_key(|report| (report.step, report.task));
    Ok((reports, pieces))
}
