//! Approximate summaries of bounded size. Each is exact, and small, while its input is small.

mod count_min;
mod distinct;
mod quantiles;
mod registers;
mod seal;
mod top_k;

use std::ops::RangeInclusive;

pub use count_min::CountMin;
pub use distinct::DistinctCount;
pub use quantiles::{Distribution, Quantiles};
pub use top_k::{Frequent, TopK};

use crate::Mismatch;

/// An answer with the interval in which the truth lies. Each sketch says how surely.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Estimate<T> {
    /// The best guess.
    pub value: T,
    /// The lower end of the interval.
    pub low: T,
    /// The upper end of the interval.
    pub high: T,
    /// The value is known to be the true one.
    pub is_exact: bool,
}

impl<T: Copy> Estimate<T> {
    fn exact(value: T) -> Self {
        Self {
            value,
            low: value,
            high: value,
            is_exact: true,
        }
    }
}

/// A sketch was asked for with a parameter that it does not take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{parameter} must be from {} to {}, not {value}", allowed.start(), allowed.end())]
pub struct OutOfRange {
    /// The name of the parameter.
    pub parameter: &'static str,
    /// What was asked for.
    pub value: usize,
    /// What is possible.
    pub allowed: RangeInclusive<usize>,
}

fn require_within(
    parameter: &'static str,
    value: usize,
    allowed: RangeInclusive<usize>,
) -> Result<(), OutOfRange> {
    if allowed.contains(&value) {
        Ok(())
    } else {
        Err(OutOfRange {
            parameter,
            value,
            allowed,
        })
    }
}

#[inline]
fn require_equal(parameter: &'static str, left: usize, right: usize) -> Result<(), Mismatch> {
    if left == right {
        Ok(())
    } else {
        Err(Mismatch {
            parameter,
            left,
            right,
        })
    }
}

/// `None` on overflow.
fn checked_total(counts: impl IntoIterator<Item = u64>) -> Option<u64> {
    counts.into_iter().try_fold(0, u64::checked_add)
}
