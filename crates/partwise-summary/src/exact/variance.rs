//! The exact variance.

use serde::{Deserialize, Serialize};

use super::quotient::Quotient;
use super::{ExactSum, Number, Products, Total};
use crate::{Mismatch, Summary};

/// How many values are taken from the count that divides a variance or covariance.
#[derive(Clone, Copy)]
pub(super) enum Of {
    Population = 0,
    Sample = 1,
}

/// The covariance from the sums of x, y and xy, whose decimal scales add up to `scale`.
#[inline]
pub(super) fn covariance(
    x: &ExactSum,
    y: &Total,
    products: &Products,
    of: Of,
    scale: u32,
) -> Option<Quotient> {
    let freedom = x
        .count
        .checked_sub(of as u64)
        .filter(|&freedom| freedom > 0)?;
    let mut spread = products.times(x.count);
    spread.add(&x.total.signed_product(y, true));
    Some(Quotient::of(
        &spread,
        u128::from(x.count) * u128::from(freedom),
        scale,
    ))
}

/// The true variance of any integers and floats, rounded once. Its answer is the sample variance.
///
/// `scale` is always the number of decimal places of the values: 0 for integers and floats. A NaN
/// or an infinity among two or more values makes every answer NaN.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExactVariance {
    pub(crate) sum: ExactSum,
    pub(crate) squares: Products,
}

impl ExactVariance {
    /// The summary of `count` values that add up to `total`, and their squares to `squares`.
    pub fn from_squares(count: u64, total: Number, squares: Number) -> Self {
        if count == 0 {
            return Self::default();
        }
        let squares = Total::from(squares).product(&Total::new(1, 0));
        Self {
            sum: ExactSum::from_total(count, total),
            squares,
        }
    }

    /// The summary of `count` values that add up to `total`, and whose squared distances from
    /// their mean add up to `m2`. Prefer this when the parts are rounded: nothing cancels.
    pub fn from_m2(count: u64, total: Number, m2: f64) -> Self {
        /// The square of the total over the count has no last bit; this many more are kept.
        const EXTRA_BITS: i32 = 128;
        let mut summary = Self::from_squares(count, total, m2.into());
        let total = &summary.sum.total;
        if count > 0
            && let Some((square, exponent)) = total.product(total).to_big()
        {
            summary.squares.add(&Products::from_big(
                (square << EXTRA_BITS) / count,
                exponent - EXTRA_BITS,
            ));
        }
        summary
    }

    /// Takes in `times` copies of `item`.
    #[inline]
    pub fn update_repeated(&mut self, item: &Number, times: u64) {
        let value = Total::from(*item);
        self.sum.add(times, &value.times(times));
        self.squares.add(&value.product(&value).times(times));
    }

    #[inline]
    pub(crate) fn add_value(&mut self, value: &Total) {
        self.sum.add(1, value);
        self.squares.add(&value.product(value));
    }

    /// The count, sum and mean of the values.
    #[inline]
    pub fn total(&self) -> &ExactSum {
        &self.sum
    }

    /// The sample variance; `None` below two values.
    pub fn var_samp(&self, scale: u32) -> Option<f64> {
        self.variance(Of::Sample, scale).map(Quotient::round)
    }

    /// The population variance; `None` without values.
    pub fn var_pop(&self, scale: u32) -> Option<f64> {
        self.variance(Of::Population, scale).map(Quotient::round)
    }

    /// The sample standard deviation within one unit in the last place; `None` below two values.
    pub fn stddev_samp(&self, scale: u32) -> Option<f64> {
        self.variance(Of::Sample, scale).map(Quotient::root)
    }

    /// The population standard deviation within one unit in the last place; `None` without values.
    pub fn stddev_pop(&self, scale: u32) -> Option<f64> {
        self.variance(Of::Population, scale).map(Quotient::root)
    }

    pub(super) fn variance(&self, of: Of, scale: u32) -> Option<Quotient> {
        let variance = covariance(
            &self.sum,
            &self.sum.total,
            &self.squares,
            of,
            scale.saturating_mul(2),
        )?;
        // Parts that a database rounded can leave it below zero. One value has none, even NaN.
        let is_zero =
            self.sum.count == 1 || matches!(variance, Quotient::Regular { negative: true, .. });
        Some(if is_zero {
            Quotient::Special(0.0)
        } else {
            variance
        })
    }
}

impl Summary for ExactVariance {
    type Item = Number;
    type Answer = Option<f64>;

    #[inline]
    fn update(&mut self, item: &Number) {
        self.add_value(&Total::from(*item));
    }

    #[inline]
    fn merge(&mut self, other: &Self) -> Result<(), Mismatch> {
        self.squares.add(&other.squares);
        self.sum.merge(&other.sum)
    }

    #[inline]
    fn finish(&self) -> Option<f64> {
        self.var_samp(0)
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        self.sum.heap_bytes() + self.squares.heap_bytes()
    }
}
