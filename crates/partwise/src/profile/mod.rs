//! A profile of every column of a table, from one pass over it.

mod histogram;
mod measure;
mod present;

use std::sync::Mutex;
use std::time::Instant;

use partwise_engine::{Progress, Receipt};
use partwise_query::aggregate::Aggregation;
use partwise_query::sync::{lock, unlocked};
use partwise_query::{Plan, Result, Type, Value};
use partwise_summary::Estimate;

use crate::Session;
use crate::session::since;

/// What [`Session::describe`] found.
#[derive(Clone, Debug)]
pub struct Profile {
    /// The number of rows in the table.
    pub rows: u64,
    /// The table's columns, in order.
    pub columns: Vec<ColumnProfile>,
    /// What was read and estimated.
    pub receipt: Receipt,
}

/// The statistics of one column. One that its type lacks, or that has no values behind it, is
/// `None` or empty. Values are of the column's type unless noted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColumnProfile {
    /// The column's name.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// How many cells are NULL.
    pub nulls: Option<u64>,
    /// How many values differ.
    pub distinct: Option<Estimate<u64>>,
    /// The least value.
    pub min: Option<Value>,
    /// The greatest value.
    pub max: Option<Value>,
    /// The mean of numbers, rounded once.
    pub mean: Option<f64>,
    /// The sample standard deviation of numbers.
    pub stddev: Option<f64>,
    /// The median of numbers, or of times in their type's unit.
    pub median: Option<Estimate<f64>>,
    /// The 95th percentile, likewise.
    pub p95: Option<Estimate<f64>>,
    /// Up to five of the most frequent values, with their counts. A value is left out if its count
    /// is not known within a factor of two, as when nearly all values differ.
    pub top: Vec<(Value, Estimate<u64>)>,
    /// Up to twelve bins of equal width over the finite numbers or times: the upper end of each,
    /// which it includes, and its count. Counts are exact whenever the median is.
    pub histogram: Vec<(f64, u64)>,
}

impl Session {
    /// Profiles every column of `input`: a table's name, or else a location.
    ///
    /// # Errors
    /// If the input is missing or broken, or `progress` is cancelled.
    pub fn describe(&self, input: &str, progress: &Progress) -> Result<Profile> {
        let start = Instant::now();
        // Unlike `*`, this query also takes a table with nested columns.
        let sql = format!("SELECT count(*) FROM {}", self.table_in_sql(input));
        let mut profile = self.with_plan(&sql, progress, |plan| self.profile(plan, progress))?;
        profile.receipt = since(start, profile.receipt);
        profile.receipt.approximate = profile.approximations();
        Ok(profile)
    }

    fn profile(&self, mut plan: Plan, progress: &Progress) -> Result<Profile> {
        let aggregation = Aggregation {
            keys: Vec::new(),
            aggregates: measure::aggregates(plan.input.schema()),
        };
        plan.aggregation = Some(aggregation.clone());
        let merged = Mutex::new(None);
        let keep = |partials| {
            *lock(&merged) = Some(partials);
            Ok(())
        };
        let receipt = self.engine.reduce(&plan, keep, progress)?;
        let merged = unlocked(merged).expect("without keys there is one group");
        let (rows, columns) = measure::read(plan.input.schema(), &aggregation, &merged)?;
        Ok(Profile {
            rows,
            columns,
            receipt,
        })
    }
}
