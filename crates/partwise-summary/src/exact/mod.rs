//! Sums, variances and covariances that round once, at the end.
//!
//! Integers and floats are all of the form `m * 2^e`, and so are their sums and products. The
//! summaries keep such totals in full ([`dyadic`]) and divide only to answer ([`quotient`]).

mod covariance;
mod dyadic;
mod mantissa;
mod quotient;
mod sum;
mod variance;

pub use covariance::ExactCovariance;
pub(crate) use dyadic::{Products, Total};
pub(crate) use mantissa::{I256, Mantissa};
pub use sum::{ExactSum, Overflow};
pub use variance::ExactVariance;

/// An item of the exact summaries. Both kinds can go into one summary.
///
/// A decimal goes in as its unscaled integer (12.34 as 1234), and its scale goes to the method
/// that answers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Any float, NaN and the infinities included.
    Float(f64),
    /// An integer or an unscaled decimal.
    Integer(i128),
}

impl From<f64> for Number {
    #[inline]
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<i64> for Number {
    #[inline]
    fn from(value: i64) -> Self {
        Self::Integer(value.into())
    }
}

impl From<i128> for Number {
    #[inline]
    fn from(value: i128) -> Self {
        Self::Integer(value)
    }
}
