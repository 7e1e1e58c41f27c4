//! What each exact summary keeps in a slot.

use super::vector::{Pair, Vector};
use super::window::{Limbs, Window};
use crate::{ExactCovariance, ExactSum, ExactVariance, Number, Summary};

/// A summary of `C` columns whose slot has `P` pairs. The first pair holds the count.
pub(super) trait Layout<const C: usize, const P: usize>: Summary + Default {
    /// What each row adds to its slot.
    fn addend<V: Vector>(rows: [Limbs<V>; C]) -> [[V; 2]; P];

    /// The summary of `count` rows whose addends, anchors taken off, add up to `sums`.
    fn from_sums(count: u64, sums: [Pair; P], windows: [Window; C]) -> Self;

    /// Takes in a row that has no addend.
    fn update_row(&mut self, row: [Number; C]);
}

impl Layout<1, 1> for ExactSum {
    #[inline(always)]
    fn addend<V: Vector>([x]: [Limbs<V>; 1]) -> [[V; 2]; 1] {
        [x.counted()]
    }

    #[inline]
    fn from_sums(count: u64, [sums]: [Pair; 1], [window]: [Window; 1]) -> Self {
        Self {
            count,
            total: window.total(sums),
        }
    }

    #[inline]
    fn update_row(&mut self, [x]: [Number; 1]) {
        self.update(&x);
    }
}

impl Layout<1, 3> for ExactVariance {
    #[inline(always)]
    fn addend<V: Vector>([x]: [Limbs<V>; 1]) -> [[V; 2]; 3] {
        let [upper, lower] = x.product(x);
        [x.counted(), upper, lower]
    }

    #[inline]
    fn from_sums(count: u64, [x, squares @ ..]: [Pair; 3], [window]: [Window; 1]) -> Self {
        Self {
            sum: ExactSum::from_sums(count, [x], [window]),
            squares: window.products(window, squares),
        }
    }

    #[inline]
    fn update_row(&mut self, [x]: [Number; 1]) {
        self.update(&x);
    }
}

impl Layout<2, 8> for ExactCovariance {
    #[inline(always)]
    fn addend<V: Vector>([x, y]: [Limbs<V>; 2]) -> [[V; 2]; 8] {
        let [upper, lower] = x.product(y);
        let (x, y) = (ExactVariance::addend([x]), ExactVariance::addend([y]));
        [x[0], x[1], x[2], y[0], y[1], y[2], upper, lower]
    }

    #[inline]
    fn from_sums(count: u64, sums: [Pair; 8], [x, y]: [Window; 2]) -> Self {
        Self {
            x: ExactVariance::from_sums(count, [sums[0], sums[1], sums[2]], [x]),
            y: ExactVariance::from_sums(count, [sums[3], sums[4], sums[5]], [y]),
            products: x.products(y, [sums[6], sums[7]]),
        }
    }

    #[inline]
    fn update_row(&mut self, [x, y]: [Number; 2]) {
        self.update(&(x, y));
    }
}
