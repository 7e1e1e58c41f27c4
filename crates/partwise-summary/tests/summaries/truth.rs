//! Statistics by their textbook definitions, in exact fractions.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{Float, Signed, Zero};
use partwise_summary::Number;

/// The denominator is positive.
#[derive(Clone, Debug)]
pub(crate) struct Fraction(pub(crate) BigInt, pub(crate) BigInt);

impl Fraction {
    /// An infinity stands for 2^1024, the value at which floats would go on.
    fn of(value: f64) -> Self {
        let (mantissa, exponent, sign) = value.integer_decode();
        let numerator = (BigInt::from(mantissa) * sign) << exponent.max(0);
        Self(numerator, BigInt::from(1) << (-exponent).max(0))
    }

    fn compare(&self, other: &Self) -> Ordering {
        (&self.0 * &other.1).cmp(&(&other.0 * &self.1))
    }

    fn midpoint(left: f64, right: f64) -> Self {
        let (left, right) = (Self::of(left), Self::of(right));
        Self(left.0 * &right.1 + right.0 * &left.1, left.1 * right.1 * 2)
    }

    pub(crate) fn square(&self) -> Self {
        Self(&self.0 * &self.0, &self.1 * &self.1)
    }

    pub(crate) fn over(&self, divisor: impl Into<BigInt>) -> Self {
        Self(self.0.clone(), &self.1 * divisor.into())
    }

    pub(crate) fn rounds_to(&self, value: f64) -> bool {
        let wins_ties = value.to_bits().is_multiple_of(2);
        let beats = |neighbour: f64, side: Ordering| {
            let order = self.compare(&Self::midpoint(value, neighbour));
            neighbour == value || order == side || (order.is_eq() && wins_ties)
        };
        !value.is_nan()
            && beats(value.next_down(), Ordering::Greater)
            && beats(value.next_up(), Ordering::Less)
    }

    /// Whether the square root lies strictly between the neighbours of `value`.
    pub(crate) fn has_root_near(&self, value: f64) -> bool {
        if self.0.is_zero() {
            return value == 0.0;
        }
        let against = |bound: f64| self.compare(&Self::of(bound).square());
        value >= 0.0
            && against(value.next_down().max(0.0)).is_gt()
            && (value.is_infinite() || against(value.next_up()).is_lt())
    }

    pub(crate) fn is_negative(&self) -> bool {
        self.0.is_negative()
    }
}

/// The numerators over one denominator.
fn numerators(values: &[Number], scale: u32) -> (Vec<BigInt>, BigInt) {
    let fractions = values.iter().map(|value| match *value {
        Number::Float(value) => Fraction::of(value),
        Number::Integer(value) => Fraction(value.into(), 1.into()),
    });
    let shift = fractions
        .clone()
        .map(|fraction| fraction.1.bits() - 1)
        .max()
        .unwrap_or(0);
    let numerators = fractions.map(|fraction| fraction.0 << (shift + 1 - fraction.1.bits()));
    (numerators.collect(), BigInt::from(10).pow(scale) << shift)
}

pub(crate) fn sum(values: &[Number], scale: u32) -> Fraction {
    let (numerators, denominator) = numerators(values, scale);
    Fraction(numerators.iter().sum(), denominator)
}

/// The sum of the products of distances from the means.
pub(crate) fn comoment(x: &[Number], y: &[Number], scales: [u32; 2]) -> Fraction {
    let distances = |values, scale| {
        let (numerators, denominator) = numerators(values, scale);
        let total: BigInt = numerators.iter().sum();
        let distances: Vec<_> = numerators
            .iter()
            .map(|value| value * x.len() - &total)
            .collect();
        (distances, denominator * x.len())
    };
    let (x, y) = (distances(x, scales[0]), distances(y, scales[1]));
    Fraction(x.0.iter().zip(&y.0).map(|(x, y)| x * y).sum(), x.1 * y.1)
}
