//! The exact covariance and correlation.

use serde::{Deserialize, Serialize};

use super::quotient::Quotient;
use super::variance::{Of, covariance};
use super::{ExactVariance, Number, Products, Total};
use crate::{Mismatch, Summary};

/// The true covariance of pairs `(x, y)`, rounded once. Its answer is the sample covariance.
///
/// The scales are the numbers of decimal places of x and y: 0 for integers and floats. A NaN or
/// an infinity makes every answer NaN.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExactCovariance {
    pub(crate) x: ExactVariance,
    pub(crate) y: ExactVariance,
    pub(crate) products: Products,
}

impl ExactCovariance {
    /// Takes in `times` copies of a pair.
    pub fn update_repeated(&mut self, (x, y): &(Number, Number), times: u64) {
        self.x.update_repeated(x, times);
        self.y.update_repeated(y, times);
        self.products
            .add(&Total::from(*x).product(&Total::from(*y)).times(times));
    }

    /// The number of pairs.
    #[inline]
    pub fn count(&self) -> u64 {
        self.x.sum.count
    }

    /// The sample covariance; `None` below two pairs.
    pub fn covar_samp(&self, scale_x: u32, scale_y: u32) -> Option<f64> {
        self.covariance(Of::Sample, scale_x.saturating_add(scale_y))
            .map(Quotient::round)
    }

    /// The population covariance; `None` without pairs.
    pub fn covar_pop(&self, scale_x: u32, scale_y: u32) -> Option<f64> {
        self.covariance(Of::Population, scale_x.saturating_add(scale_y))
            .map(Quotient::round)
    }

    /// Pearson's correlation within one unit in the last place; NaN if x or y never varies, and
    /// `None` without pairs.
    pub fn corr(&self) -> Option<f64> {
        let x = self.x.variance(Of::Population, 0)?;
        let y = self.y.variance(Of::Population, 0)?;
        Some(self.covariance(Of::Population, 0)?.correlation(x, y))
    }

    fn covariance(&self, of: Of, scale: u32) -> Option<Quotient> {
        covariance(&self.x.sum, &self.y.sum.total, &self.products, of, scale)
    }
}

impl Summary for ExactCovariance {
    type Item = (Number, Number);
    type Answer = Option<f64>;

    fn update(&mut self, &(x, y): &(Number, Number)) {
        let (x, y) = (Total::from(x), Total::from(y));
        self.x.add_value(&x);
        self.y.add_value(&y);
        self.products.add(&x.product(&y));
    }

    #[inline]
    fn merge(&mut self, other: &Self) -> Result<(), Mismatch> {
        self.products.add(&other.products);
        self.x.merge(&other.x)?;
        self.y.merge(&other.y)
    }

    #[inline]
    fn finish(&self) -> Option<f64> {
        self.covar_samp(0, 0)
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        self.x.heap_bytes() + self.y.heap_bytes() + self.products.heap_bytes()
    }
}
