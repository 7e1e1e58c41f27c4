//! Division of an exact total, and the one rounding that follows.

use num_bigint::BigUint;
use num_traits::{Signed, ToPrimitive, Zero};

use super::dyadic::Dyadic;
use super::mantissa::{Leading, Mantissa};
use crate::float::power_of_two;

/// Beyond this scale every total rounds to zero, so larger powers of ten need not be computed.
const LARGEST_SCALE: u32 = 2000;

const POWERS_OF_FIVE: [u64; 28] = {
    let mut powers = [1; 28];
    let mut power = 1;
    while power < powers.len() {
        powers[power] = 5 * powers[power - 1];
        power += 1;
    }
    powers
};

/// A true quotient, with enough of its bits to round it correctly.
#[derive(Clone, Copy)]
pub(crate) enum Quotient {
    /// About `bits * 2^exponent`. The highest bit is set; so is the lowest, if any dropped bit was.
    Regular {
        negative: bool,
        bits: u64,
        exponent: i32,
    },
    /// Zero, NaN or an infinity.
    Special(f64),
}

impl Quotient {
    /// `total / (count * 10^scale)`, where `count` is not zero.
    #[inline]
    pub(crate) fn of<M: Mantissa>(total: &Dyadic<M>, count: u128, scale: u32) -> Self {
        if let Dyadic::Narrow { mantissa, exponent } = *total
            && let Ok(count) = u64::try_from(count)
            && let Some(fives) = POWERS_OF_FIVE.get(scale as usize)
            && let Some(divisor) = count.checked_mul(*fives)
        {
            if mantissa == M::ZERO {
                return Self::Special(0.0);
            }
            return Self::divide(mantissa.leading(), divisor, exponent - scale as i32);
        }
        Self::of_wide(total, count, scale.min(LARGEST_SCALE))
    }

    /// `dividend * 2^exponent / divisor`.
    #[inline]
    fn divide(dividend: Leading, divisor: u64, exponent: i32) -> Self {
        let Leading {
            negative,
            bits,
            exponent: dividend_exponent,
        } = dividend;
        let exponent = exponent + dividend_exponent;
        if divisor == 1 {
            let bits = (bits >> 64) as u64 | u64::from(bits as u64 != 0);
            return Self::Regular {
                negative,
                bits,
                exponent: exponent + 64,
            };
        }
        // With these alignments the quotient has 63 or 64 bits: one machine division.
        let zeros = divisor.leading_zeros();
        let divisor = u128::from(divisor << zeros);
        let quotient = ((bits >> 1) / divisor) as u64;
        let inexact = (u128::from(quotient) * divisor) << 1 != bits;
        let spare = quotient.leading_zeros();
        Self::Regular {
            negative,
            bits: quotient << spare | u64::from(inexact),
            exponent: exponent + 1 + zeros as i32 - spare as i32,
        }
    }

    #[cold]
    fn of_wide<M: Mantissa>(total: &Dyadic<M>, count: u128, scale: u32) -> Self {
        let Some((mantissa, exponent)) = total.to_big().filter(|(mantissa, _)| !mantissa.is_zero())
        else {
            return Self::Special(total.non_finite_part());
        };
        let divisor = BigUint::from(5u8).pow(scale) * count;
        let extra = divisor.bits() + 64;
        let dividend = mantissa.magnitude() << extra;
        let dropped = (&dividend / &divisor).bits() - 64;
        let divisor = divisor << dropped;
        let quotient = &dividend / &divisor;
        let bits = quotient.to_u64().expect("shifted to 64 bits");
        Self::Regular {
            negative: mantissa.is_negative(),
            bits: bits | u64::from(quotient * divisor != dividend),
            exponent: exponent - scale as i32 - extra as i32 + dropped as i32,
        }
    }

    /// The nearest float; ties go to the even one.
    #[inline]
    pub(crate) fn round(self) -> f64 {
        let (negative, bits, exponent) = match self {
            Self::Regular {
                negative,
                bits,
                exponent,
            } => (negative, bits, exponent),
            Self::Special(value) => return value,
        };
        let magnitude = match exponent + 63 {
            1024.. => f64::INFINITY,
            // Halved to convert as a signed integer, which is one instruction.
            top @ -1022.. => {
                (bits >> 1 | bits & 1) as i64 as f64 * power_of_two(-62) * power_of_two(top)
            }
            _ => subnormal(bits, exponent),
        };
        if negative { -magnitude } else { magnitude }
    }

    /// The square root of the magnitude, within 0.86 units in the last place.
    #[inline]
    pub(crate) fn root(self) -> f64 {
        match self {
            Self::Regular { bits, exponent, .. } => {
                let near_one = Self::Regular {
                    negative: false,
                    bits,
                    exponent: (exponent & 1) - 64,
                };
                let root = near_one.round().sqrt().to_bits();
                let exponent = (root >> 52) as i32 - 1023 - 63 + (exponent >> 1) + 32;
                Self::Regular {
                    negative: false,
                    bits: root << 11 | 1 << 63,
                    exponent,
                }
                .round()
            }
            Self::Special(value) => value,
        }
    }

    /// `self / sqrt(left * right)`, within one unit in the last place and within `-1..=1`.
    pub(crate) fn correlation(self, left: Self, right: Self) -> f64 {
        let product = |left: Self, right: Self| match (left, right) {
            (
                Self::Regular { bits, exponent, .. },
                Self::Regular {
                    bits: other,
                    exponent: other_exponent,
                    ..
                },
            ) => {
                let bits = u128::from(bits) * u128::from(other);
                let zeros = bits.leading_zeros();
                Some(Leading {
                    negative: false,
                    bits: bits << zeros,
                    exponent: exponent + other_exponent - zeros as i32,
                })
            }
            _ => None,
        };
        let Some(divisor) = product(left, right) else {
            return f64::NAN;
        };
        let Some(square) = product(self, self) else {
            return self.round();
        };
        let ratio = Self::divide(square, (divisor.bits >> 64) as u64, -divisor.exponent - 64);
        ratio.root().min(1.0).copysign(self.round())
    }
}

#[cold]
fn subnormal(bits: u64, exponent: i32) -> f64 {
    let dropped = (-1074 - exponent).min(65);
    let bits = u128::from(bits);
    let kept_is_odd = bits >> dropped & 1;
    let below_half = (1 << (dropped - 1)) - 1;
    f64::from_bits(((bits + below_half + kept_is_odd) >> dropped) as u64)
}
