//! Statistics as fractions of big integers, rounded once by the standard library's parser.

use num_bigint::BigInt;
use num_traits::{Float, Signed, Zero};

use super::table::Cell;

/// Numbers over one denominator.
pub(super) struct Numbers {
    pub(super) numerators: Vec<BigInt>,
    pub(super) denominator: BigInt,
}

impl Numbers {
    /// Fails with the sum of the infinities and NaNs, if there are any.
    pub(super) fn of(cells: &[Cell]) -> Result<Self, f64> {
        let beyond = cells.iter().filter_map(|cell| match cell {
            Cell::Float(number) if !number.is_finite() => Some(*number),
            _ => None,
        });
        if let Some(sum) = beyond.reduce(|a, b| a + b) {
            return Err(sum);
        }
        let in_cents: Vec<(BigInt, i16)> = cells.iter().map(cents_and_exponent).collect();
        let lowest = in_cents
            .iter()
            .fold(0, |lowest, (_, exponent)| lowest.min(*exponent));
        let numerators = in_cents
            .into_iter()
            .map(|(cents, exponent)| cents << (exponent - lowest));
        Ok(Self {
            numerators: numerators.collect(),
            denominator: BigInt::from(100) << -lowest,
        })
    }

    pub(super) fn sum(&self) -> BigInt {
        self.numerators.iter().sum()
    }

    /// `n Σxy - Σx Σy`, over the product of the denominators.
    pub(super) fn co_moment(&self, other: &Self) -> BigInt {
        let products = self
            .numerators
            .iter()
            .zip(&other.numerators)
            .map(|(x, y)| x * y);
        products.sum::<BigInt>() * self.numerators.len() - self.sum() * other.sum()
    }
}

/// The cell as hundredths times a power of two.
fn cents_and_exponent(cell: &Cell) -> (BigInt, i16) {
    match *cell {
        Cell::Int(number) => (BigInt::from(number) * 100, 0),
        Cell::Cents(cents) => (cents.into(), 0),
        Cell::Float(0.0) => (BigInt::zero(), 0),
        Cell::Float(number) => {
            let (mantissa, exponent, sign) = number.integer_decode();
            (BigInt::from(mantissa) * sign * 100, exponent)
        }
        _ => panic!("{cell:?} is no number"),
    }
}

/// The float nearest to `numerator / denominator`.
pub(super) fn quotient(numerator: &BigInt, denominator: &BigInt) -> f64 {
    // A midpoint between floats has at most 1,075 decimals, and one more digit marks any remainder.
    let scaled = numerator.abs() * BigInt::from(10).pow(1075);
    let remainder = u8::from(!(&scaled % denominator).is_zero());
    let sign = if numerator.is_negative() { "-" } else { "" };
    format!("{sign}{}{remainder}e-1076", scaled / denominator)
        .parse()
        .unwrap()
}

/// The square root of `numerator / denominator`, to 350 decimals.
pub(super) fn root(numerator: &BigInt, denominator: &BigInt) -> f64 {
    let scaled = numerator * BigInt::from(10).pow(700) / denominator;
    format!("{}e-350", scaled.sqrt()).parse().unwrap()
}
