//! Tables in SQLite and PostgreSQL, and what the two drivers share.

// Each driver leaves some of the shared code unused.
#![cfg_attr(not(all(feature = "postgres", feature = "sqlite")), allow(dead_code))]

mod ledger;
mod pool;
#[cfg(feature = "postgres")]
mod postgres;
mod rows;
#[cfg(feature = "sqlite")]
mod sqlite;
mod statement;
mod url;

use partwise_query::aggregate::{Aggregation, Grouping};
use partwise_query::source::{Push, Request};

#[cfg(feature = "postgres")]
pub use postgres::PostgresTable;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteTable;

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// How databases are read.
#[derive(Clone, Copy, Debug)]
pub struct DatabaseOptions {
    /// The relative error allowed in a float sum, mean or variance that PostgreSQL computes. Where
    /// its bound is larger, the values are fetched. At zero every answer is exact.
    pub tolerance: f64,
    /// About how many rows of a table make one split.
    pub split_rows: u64,
}

impl Default for DatabaseOptions {
    fn default() -> Self {
        Self {
            tolerance: 1e-6,
            split_rows: 1 << 18,
        }
    }
}

/// The aggregation that the source is invited to compute.
fn pushed_aggregation<'a>(request: &Request<'a>) -> Option<&'a Aggregation> {
    request
        .aggregation
        .filter(|_| request.push >= Push::Aggregate)
}

/// Whether the order of the rows can show in the answer.
fn order_matters(request: &Request) -> bool {
    request.aggregation.is_none_or(|aggregation| {
        let groupings = aggregation.recipe().groupings;
        groupings.iter().any(Grouping::depends_on_order)
    })
}

/// Says that there is no table `wanted`, and which of `known` are most like it.
fn no_such_table(wanted: Option<&str>, mut known: Vec<String>) -> String {
    const LISTED: usize = 10;
    let problem = match wanted {
        Some(_) => "there is no such table",
        None => "add ?table=NAME to the location",
    };
    known.sort_by_cached_key(|name| {
        let distance = wanted.map(|wanted| strsim::damerau_levenshtein(wanted, name));
        (distance, name.clone())
    });
    match known.len() {
        0 => format!("{problem}; the database has no tables"),
        1..=LISTED => format!("{problem}; the tables are {}", known.join(", ")),
        _ => format!(
            "{problem}; the tables include {}",
            known[..LISTED].join(", ")
        ),
    }
}
