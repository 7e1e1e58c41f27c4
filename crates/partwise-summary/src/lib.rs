//! Exact, mergeable summaries and sketches with honest bounds.
//!
#![cfg_attr(feature = "sketches", doc = include_str!("../README.md"))]

mod count;
mod exact;
mod extremes;
mod float;
pub mod grouped;
#[cfg(feature = "sketches")]
pub mod hash;
mod moments;
mod position;
#[cfg(feature = "sketches")]
mod sketch;

pub use count::Count;
pub use exact::{ExactCovariance, ExactSum, ExactVariance, Number, Overflow};
pub use extremes::{ArgExtreme, ArgMax, ArgMin, Extreme, Max, Min, Ordered};
pub use moments::Moments;
pub use position::Position;
#[cfg(feature = "sketches")]
pub use sketch::{
    CountMin, DistinctCount, Distribution, Estimate, Frequent, OutOfRange, Quantiles, TopK,
};

/// A state that takes items one by one and combines with states built from other items.
pub trait Summary: Clone + Send + Sync {
    /// What is summarised.
    type Item: ?Sized;
    /// What the summary says about its items.
    type Answer;

    /// Takes in one item.
    fn update(&mut self, item: &Self::Item);

    /// Takes in all the items behind `other`.
    ///
    /// # Errors
    /// The two were made with different parameters. `self` is then unchanged.
    fn merge(&mut self, other: &Self) -> Result<(), Mismatch>;

    /// The answer for the items so far.
    fn finish(&self) -> Self::Answer;

    /// Memory held beyond `size_of::<Self>()`, found in constant time.
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// Two sketches cannot merge, because they were made with different parameters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "cannot merge sketches of {parameter} {left} and {right}; build both with the same {parameter}"
)]
pub struct Mismatch {
    /// The parameter that differs.
    pub parameter: &'static str,
    /// Its value in the receiving sketch.
    pub left: usize,
    /// Its value in the other sketch.
    pub right: usize,
}
