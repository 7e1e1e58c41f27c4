//! The exact sum and mean.

use serde::{Deserialize, Serialize};

use super::quotient::Quotient;
use super::{Number, Total};
use crate::{Mismatch, Summary};

/// A sum cannot be given as an `i128`: it is too large, or floats made it no whole number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the sum does not fit a 128-bit integer; cast the values to DOUBLE")]
pub struct Overflow;

/// The true sum and mean of any integers and floats, rounded once. Its answer is the sum.
///
/// It takes 32 bytes, and allocates only while the total spans more than 127 bits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExactSum {
    pub(crate) count: u64,
    pub(crate) total: Total,
}

impl ExactSum {
    /// The summary of `count` values that add up to `total`.
    #[inline]
    pub fn from_total(count: u64, total: Number) -> Self {
        if count == 0 {
            Self::default()
        } else {
            Self {
                count,
                total: total.into(),
            }
        }
    }

    /// Takes in `times` copies of `item`.
    #[inline]
    pub fn update_repeated(&mut self, item: &Number, times: u64) {
        self.add(times, &Total::from(*item).times(times));
    }

    #[inline]
    pub(crate) fn add(&mut self, count: u64, total: &Total) {
        self.count = self.count.saturating_add(count);
        self.total.add(total);
    }

    /// The number of values.
    #[inline]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The float nearest to the sum, infinite if that is beyond `f64`; `None` without values.
    #[inline]
    pub fn sum(&self) -> Option<f64> {
        (self.count > 0).then(|| Quotient::of(&self.total, 1, 0).round())
    }

    /// The sum of integers or unscaled decimals; `None` without values.
    ///
    /// # Errors
    /// The sum is no `i128`. Sums on the way to it may be of any size.
    #[inline]
    pub fn integer_sum(&self) -> Result<Option<i128>, Overflow> {
        (self.count > 0)
            .then(|| self.total.to_integer().ok_or(Overflow))
            .transpose()
    }

    /// The float nearest to the mean of values with `scale` decimal places; `None` without values.
    #[inline]
    pub fn mean(&self, scale: u32) -> Option<f64> {
        (self.count > 0).then(|| Quotient::of(&self.total, self.count.into(), scale).round())
    }
}

impl Summary for ExactSum {
    type Item = Number;
    type Answer = Option<f64>;

    #[inline]
    fn update(&mut self, item: &Number) {
        self.add(1, &Total::from(*item));
    }

    #[inline]
    fn merge(&mut self, other: &Self) -> Result<(), Mismatch> {
        self.add(other.count, &other.total);
        Ok(())
    }

    #[inline]
    fn finish(&self) -> Option<f64> {
        self.sum()
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        self.total.heap_bytes()
    }
}
