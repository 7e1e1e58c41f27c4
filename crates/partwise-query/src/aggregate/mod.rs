//! Aggregates, the states behind them, and partials: states by key.

mod function;

pub use function::{Aggregate, Aggregation, Approximation, Bound, Function};

/// Unfinished summaries by key.
#[derive(Debug)]
pub struct Partials {}
