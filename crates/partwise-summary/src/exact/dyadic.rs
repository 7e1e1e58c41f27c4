//! Numbers of the form `mantissa * 2^exponent`, added and multiplied without rounding.

use num_bigint::{BigInt, Sign};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::Number;
use super::mantissa::{I128, I256, Mantissa};
use crate::float;

/// A sum of numbers.
pub(crate) type Total = Dyadic<I128>;
/// A sum of products of two numbers.
pub(crate) type Products = Dyadic<I256>;

/// Every bit of every total lies in this range: the square of the smallest float is `2^-2148`,
/// and `2^64` squares of the largest stay below `2^2112`.
const BIT_POSITIONS: std::ops::RangeInclusive<i64> = -2300..=2300;

#[derive(Clone, Debug)]
pub(crate) enum Dyadic<M> {
    Narrow {
        mantissa: M,
        exponent: i32,
    },
    /// The mantissa is odd and does not fit `M`.
    Wide {
        mantissa: Box<BigInt>,
        exponent: i32,
    },
    /// NaN or an infinity, which no finite addend changes.
    NonFinite(f64),
}

impl<M: Mantissa> Default for Dyadic<M> {
    #[inline]
    fn default() -> Self {
        Self::Narrow {
            mantissa: M::ZERO,
            exponent: 0,
        }
    }
}

impl<M: Mantissa> Dyadic<M> {
    pub(crate) fn from_big(mut mantissa: BigInt, exponent: i32) -> Self {
        let Some(zeros) = mantissa.trailing_zeros() else {
            return Self::default();
        };
        mantissa >>= zeros;
        let exponent = exponent + zeros as i32;
        match M::from_big(&mantissa) {
            Some(mantissa) => Self::Narrow { mantissa, exponent },
            None => Self::Wide {
                mantissa: Box::new(mantissa),
                exponent,
            },
        }
    }

    /// Mantissa and exponent; `None` if not finite.
    pub(crate) fn to_big(&self) -> Option<(BigInt, i32)> {
        match self {
            Self::Narrow { mantissa, exponent } => Some((mantissa.to_big(), *exponent)),
            Self::Wide { mantissa, exponent } => Some((BigInt::clone(mantissa), *exponent)),
            Self::NonFinite(_) => None,
        }
    }

    /// The value if it is not finite, else zero.
    pub(crate) fn non_finite_part(&self) -> f64 {
        if let Self::NonFinite(value) = self {
            *value
        } else {
            0.0
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, other: &Self) {
        if !self.add_narrow(other, |mantissa, exponent| (mantissa, exponent)) {
            self.add_slowly(other);
        }
    }

    /// Tells whether both numbers, each after `prepare`, and their sum are narrow.
    #[inline]
    fn add_narrow(&mut self, other: &Self, prepare: impl Fn(M, i32) -> (M, i32)) -> bool {
        if let Self::Narrow { mantissa, exponent } = self
            && let Self::Narrow {
                mantissa: addend,
                exponent: addend_exponent,
            } = *other
            && let Some(sum) = narrow_sum(
                prepare(*mantissa, *exponent),
                prepare(addend, addend_exponent),
            )
        {
            (*mantissa, *exponent) = sum;
            return true;
        }
        false
    }

    #[cold]
    fn add_slowly(&mut self, other: &Self) {
        if self.add_narrow(other, reduced) {
            return;
        }
        *self = match self.to_big().zip(other.to_big()) {
            Some(((left, left_exponent), (right, right_exponent))) => {
                let exponent = left_exponent.min(right_exponent);
                let sum =
                    (left << (left_exponent - exponent)) + (right << (right_exponent - exponent));
                Self::from_big(sum, exponent)
            }
            None => Self::NonFinite(float::canonical(
                self.non_finite_part() + other.non_finite_part(),
            )),
        };
    }

    #[inline]
    pub(crate) fn times(&self, factor: u64) -> Self {
        if let Self::Narrow { mantissa, exponent } = *self
            && let Some(mantissa) = mantissa.checked_mul(factor)
        {
            return Self::Narrow { mantissa, exponent };
        }
        self.times_wide(factor)
    }

    #[cold]
    fn times_wide(&self, factor: u64) -> Self {
        match self.to_big() {
            Some((mantissa, exponent)) => Self::from_big(mantissa * factor, exponent),
            None if factor == 0 => Self::default(),
            None => self.clone(),
        }
    }

    #[inline]
    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::Wide { mantissa, .. } => {
                size_of::<BigInt>() + mantissa.bits().div_ceil(64) as usize * 8
            }
            _ => 0,
        }
    }
}

/// Drops trailing zeros, which leaves the most room for what is added later.
#[inline]
fn reduced<M: Mantissa>(mantissa: M, exponent: i32) -> (M, i32) {
    if mantissa == M::ZERO {
        return (mantissa, 0);
    }
    let zeros = mantissa.trailing_zeros();
    (mantissa.shr(zeros), exponent + zeros as i32)
}

#[inline]
fn narrow_sum<M: Mantissa>(left: (M, i32), right: (M, i32)) -> Option<(M, i32)> {
    if left.1 == right.1 {
        return Some((left.0.checked_add(right.0)?, left.1));
    }
    if left.0 == M::ZERO {
        return Some(right);
    }
    if right.0 == M::ZERO {
        return Some(left);
    }
    let (coarse, fine) = if left.1 > right.1 {
        (left, right)
    } else {
        (right, left)
    };
    let shift = coarse.1.abs_diff(fine.1);
    if shift > coarse.0.spare_bits() {
        return None;
    }
    Some((coarse.0.shl(shift).checked_add(fine.0)?, fine.1))
}

impl Total {
    /// `mantissa * 2^exponent`.
    #[inline]
    pub(crate) fn new(mantissa: i128, exponent: i32) -> Self {
        Self::Narrow {
            mantissa: I128(mantissa),
            exponent,
        }
    }

    /// NaN unless both factors are finite.
    #[inline]
    pub(crate) fn product(&self, other: &Self) -> Products {
        self.signed_product(other, false)
    }

    #[inline]
    pub(crate) fn signed_product(&self, other: &Self, negate: bool) -> Products {
        if let Self::Narrow {
            mantissa: left,
            exponent,
        } = *self
            && let Self::Narrow {
                mantissa: right,
                exponent: right_exponent,
            } = *other
        {
            let product = I256::product(left.0, right.0);
            let mantissa = if negate {
                product.wrapping_neg()
            } else {
                product
            };
            return Dyadic::Narrow {
                mantissa,
                exponent: exponent + right_exponent,
            };
        }
        self.wide_product(other, negate)
    }

    #[cold]
    fn wide_product(&self, other: &Self, negate: bool) -> Products {
        let Some((left, right)) = self.to_big().zip(other.to_big()) else {
            return Dyadic::NonFinite(f64::NAN);
        };
        let product = left.0 * right.0;
        Dyadic::from_big(if negate { -product } else { product }, left.1 + right.1)
    }

    /// `None` for a fraction, or outside `i128`.
    #[inline]
    pub(crate) fn to_integer(&self) -> Option<i128> {
        let Self::Narrow { mantissa, exponent } = *self else {
            return None;
        };
        let shift = exponent.unsigned_abs();
        if mantissa == I128::ZERO {
            Some(0)
        } else if exponent >= 0 {
            (shift <= mantissa.spare_bits()).then(|| mantissa.shl(shift).0)
        } else {
            (shift <= mantissa.trailing_zeros()).then(|| mantissa.shr(shift).0)
        }
    }
}

impl From<Number> for Total {
    #[inline]
    fn from(number: Number) -> Self {
        match number {
            Number::Integer(value) => Self::Narrow {
                mantissa: I128(value),
                exponent: 0,
            },
            Number::Float(value) if value.is_finite() => {
                let biased_exponent = (value.to_bits() >> 52) as i32 & 0x7ff;
                let fraction = value.to_bits() as i64 & ((1 << 52) - 1);
                let magnitude = fraction | i64::from(biased_exponent > 0) << 52;
                let mantissa = if value < 0.0 { -magnitude } else { magnitude };
                let (mantissa, exponent) =
                    reduced(I128(mantissa.into()), biased_exponent.max(1) - 1075);
                Self::Narrow { mantissa, exponent }
            }
            Number::Float(value) => Self::NonFinite(float::canonical(value)),
        }
    }
}

/// The saved form: one per value, whatever order of additions led to it.
#[derive(PartialEq, Serialize, Deserialize)]
enum Encoded<M> {
    Narrow(M, i32),
    /// Whether it is negative, the digits from the lowest, and the exponent.
    Wide(bool, Vec<u32>, i32),
    Infinite {
        negative: bool,
    },
    NaN,
}

impl<M: Mantissa> From<&Dyadic<M>> for Encoded<M> {
    fn from(value: &Dyadic<M>) -> Self {
        match *value {
            Dyadic::Narrow { mantissa, exponent } => {
                let (mantissa, exponent) = reduced(mantissa, exponent);
                Self::Narrow(mantissa, exponent)
            }
            Dyadic::Wide {
                ref mantissa,
                exponent,
            } => {
                let (sign, digits) = mantissa.to_u32_digits();
                Self::Wide(sign == Sign::Minus, digits, exponent)
            }
            Dyadic::NonFinite(value) if value.is_nan() => Self::NaN,
            Dyadic::NonFinite(value) => Self::Infinite {
                negative: value < 0.0,
            },
        }
    }
}

impl<M: Mantissa> PartialEq for Dyadic<M> {
    fn eq(&self, other: &Self) -> bool {
        Encoded::from(self) == Encoded::from(other)
    }
}

impl<M: Mantissa> Serialize for Dyadic<M> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Encoded::from(self).serialize(serializer)
    }
}

impl<'de, M: Mantissa> Deserialize<'de> for Dyadic<M> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let in_range = |exponent: i32, bits: usize| {
            let lowest = i64::from(exponent);
            BIT_POSITIONS.contains(&lowest) && BIT_POSITIONS.contains(&(lowest + bits as i64))
        };
        match Encoded::<M>::deserialize(deserializer)? {
            Encoded::Narrow(mantissa, exponent) if in_range(exponent, 0) => {
                Ok(Self::Narrow { mantissa, exponent })
            }
            Encoded::Wide(negative, digits, exponent) if in_range(exponent, digits.len() * 32) => {
                let sign = if negative { Sign::Minus } else { Sign::Plus };
                Ok(Self::from_big(BigInt::new(sign, digits), exponent))
            }
            Encoded::Infinite { negative: false } => Ok(Self::NonFinite(f64::INFINITY)),
            Encoded::Infinite { negative: true } => Ok(Self::NonFinite(f64::NEG_INFINITY)),
            Encoded::NaN => Ok(Self::NonFinite(f64::NAN)),
            _ => Err(D::Error::custom("an exact total is out of range")),
        }
    }
}
