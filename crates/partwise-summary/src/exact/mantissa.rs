//! The fixed-width signed integers that hold totals inline.

use std::fmt::Debug;

use num_bigint::BigInt;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// A two's-complement integer whose operations report overflow.
pub(crate) trait Mantissa: Copy + Debug + PartialEq + Serialize + DeserializeOwned {
    const ZERO: Self;
    const BITS: u32;

    fn checked_add(self, other: Self) -> Option<Self>;
    fn checked_mul(self, factor: u64) -> Option<Self>;
    /// How far the value can shift left without overflow; below `BITS`.
    fn spare_bits(self) -> u32;
    fn trailing_zeros(self) -> u32;
    /// `shift` is below `BITS`.
    fn shl(self, shift: u32) -> Self;
    /// `shift` is below `BITS`.
    fn shr(self, shift: u32) -> Self;
    /// Of a value other than zero.
    fn leading(self) -> Leading;
    fn to_big(self) -> BigInt;
    fn from_big(value: &BigInt) -> Option<Self>;
}

/// The first 128 bits of a magnitude, which is about `bits * 2^exponent`.
pub(crate) struct Leading {
    pub(crate) negative: bool,
    /// The highest bit is set. So is the lowest, if any dropped bit was.
    pub(crate) bits: u128,
    pub(crate) exponent: i32,
}

/// Packed, because the alignment of `i128` would pad every state.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[repr(Rust, packed(8))]
pub(crate) struct I128(pub(crate) i128);

impl Mantissa for I128 {
    const ZERO: Self = Self(0);
    const BITS: u32 = 128;

    #[inline]
    fn checked_add(self, other: Self) -> Option<Self> {
        self.0.checked_add(other.0).map(Self)
    }

    #[inline]
    fn checked_mul(self, factor: u64) -> Option<Self> {
        self.0.checked_mul(factor.into()).map(Self)
    }

    #[inline]
    fn spare_bits(self) -> u32 {
        (self.0 ^ (self.0 >> 127)).leading_zeros() - 1
    }

    #[inline]
    fn trailing_zeros(self) -> u32 {
        self.0.trailing_zeros()
    }

    #[inline]
    fn shl(self, shift: u32) -> Self {
        Self(self.0 << shift)
    }

    #[inline]
    fn shr(self, shift: u32) -> Self {
        Self(self.0 >> shift)
    }

    #[inline]
    fn leading(self) -> Leading {
        let magnitude = self.0.unsigned_abs();
        let zeros = magnitude.leading_zeros();
        Leading {
            negative: self.0 < 0,
            bits: magnitude << zeros,
            exponent: -(zeros as i32),
        }
    }

    fn to_big(self) -> BigInt {
        BigInt::from(self.0)
    }

    fn from_big(value: &BigInt) -> Option<Self> {
        value.try_into().ok().map(Self)
    }
}

/// `high * 2^128 + low`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[repr(Rust, packed(8))]
pub(crate) struct I256 {
    high: i128,
    low: u128,
}

impl From<i128> for I256 {
    #[inline]
    fn from(value: i128) -> Self {
        Self {
            high: value >> 127,
            low: value as u128,
        }
    }
}

impl I256 {
    #[inline]
    pub(crate) fn product(left: i128, right: i128) -> Self {
        let (low, high) = (left as u128).carrying_mul(right as u128, 0);
        // Read as unsigned, a negative factor is 2^128 too large.
        let excess = ((left >> 127) & right).wrapping_add((right >> 127) & left);
        Self {
            high: (high as i128).wrapping_sub(excess),
            low,
        }
    }

    #[inline]
    pub(crate) fn wrapping_add(self, other: Self) -> Self {
        let (low, carry) = self.low.overflowing_add(other.low);
        Self {
            high: self
                .high
                .wrapping_add(other.high)
                .wrapping_add(carry.into()),
            low,
        }
    }

    #[inline]
    pub(crate) fn wrapping_neg(self) -> Self {
        Self {
            high: !self.high,
            low: !self.low,
        }
        .wrapping_add(1.into())
    }
}

impl Mantissa for I256 {
    const ZERO: Self = Self { high: 0, low: 0 };
    const BITS: u32 = 256;

    #[inline]
    fn checked_add(self, other: Self) -> Option<Self> {
        let sum = self.wrapping_add(other);
        ((sum.high ^ self.high) & (sum.high ^ other.high) >= 0).then_some(sum)
    }

    #[inline]
    fn checked_mul(self, factor: u64) -> Option<Self> {
        let (low, carry) = self.low.carrying_mul(factor.into(), 0);
        let high = self
            .high
            .checked_mul(factor.into())?
            .checked_add(carry as i128)?;
        Some(Self { high, low })
    }

    #[inline]
    fn spare_bits(self) -> u32 {
        let sign = self.high >> 127;
        match self.high ^ sign {
            0 => 127 + (self.low ^ sign as u128).leading_zeros(),
            high => high.leading_zeros() - 1,
        }
    }

    #[inline]
    fn trailing_zeros(self) -> u32 {
        match self.low {
            0 => 128 + self.high.trailing_zeros(),
            low => low.trailing_zeros(),
        }
    }

    #[inline]
    fn shl(self, shift: u32) -> Self {
        if shift < 128 {
            let carried = self.low >> 1 >> (127 - shift);
            Self {
                high: self.high << shift | carried as i128,
                low: self.low << shift,
            }
        } else {
            Self {
                high: (self.low << (shift - 128)) as i128,
                low: 0,
            }
        }
    }

    #[inline]
    fn shr(self, shift: u32) -> Self {
        if shift < 128 {
            let carried = self.high << 1 << (127 - shift);
            Self {
                high: self.high >> shift,
                low: self.low >> shift | carried as u128,
            }
        } else {
            Self::from(self.high >> (shift - 128))
        }
    }

    #[inline]
    fn leading(self) -> Leading {
        let negative = self.high < 0;
        let magnitude = if negative { self.wrapping_neg() } else { self };
        let zeros = match magnitude.high {
            0 => 128 + magnitude.low.leading_zeros(),
            high => high.leading_zeros(),
        };
        let Self { high, low } = magnitude.shl(zeros);
        Leading {
            negative,
            bits: high as u128 | u128::from(low != 0),
            exponent: 128 - zeros as i32,
        }
    }

    fn to_big(self) -> BigInt {
        (BigInt::from(self.high) << 128u32) + self.low
    }

    fn from_big(value: &BigInt) -> Option<Self> {
        if value.bits() >= Self::BITS.into() {
            return None;
        }
        let high = i128::try_from(value >> 128u32).ok()?;
        let low = u128::try_from(value & BigInt::from(u128::MAX)).ok()?;
        Some(Self { high, low })
    }
}
