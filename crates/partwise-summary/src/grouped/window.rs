//! Cutting values, and their products, into whole-number limbs with float arithmetic.
//!
//! Adding the *anchor* `1.5 * 2^(52 + e)` to a value of at most `2^(51 + e)` rounds it to a multiple
//! of `2^e`, and the bits of the result are the anchor's bits plus that multiple. So limbs can be
//! summed as integers without conversion, and the anchors taken off at the end.

use crate::exact::{I256, Mantissa, Products, Total};
use crate::float::power_of_two;

/// Two 64-bit sums that one vector instruction updates.
pub(super) type Pair = [u64; 2];

/// A slot counts its rows in this many bits. No limb exceeds `2^51`, so their sums fit 64 bits.
pub(super) const COUNT_BITS: u32 = 12;
const LOW_BITS: i32 = 40;
const HIGH_BITS: i32 = 50;
/// Where the product of two high limbs is cut.
const TOP_CUT: i32 = 49;
/// The units at which products of limbs neither overflow nor underflow.
const UNITS: std::ops::RangeInclusive<i32> = -500..=400;

#[inline(always)]
const fn anchor(exponent: i32) -> f64 {
    1.5 * power_of_two(52 + exponent)
}

/// The multiples of `2^unit` below `2^(unit + 90)`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Window {
    unit: i32,
}

impl Window {
    /// The high limb is the value itself.
    pub(super) const INTEGERS: Self = Self { unit: -LOW_BITS };

    /// The window that holds most of `values`, with its spare room shared between both ends.
    pub(super) fn around(values: &[f64]) -> Self {
        /// How far apart the exponents of floats can be for all their bits to fit.
        const SPAN: i32 = LOW_BITS + HIGH_BITS - f64::MANTISSA_DIGITS as i32;
        let mut last_places: Vec<i32> = values
            .iter()
            .filter(|value| value.is_normal())
            .map(|value| (value.abs().to_bits() >> 52) as i32 - 1075)
            .collect();
        last_places.sort_unstable();
        let fullest = (0..last_places.len())
            .map(|start| {
                let rest = &last_places[start..];
                &rest[..rest.partition_point(|place| place - rest[0] <= SPAN)]
            })
            .max_by_key(|run| run.len());
        fullest.map_or(Self::INTEGERS, |run| {
            let spare = SPAN - (run[run.len() - 1] - run[0]);
            Self {
                unit: (run[0] - spare / 2).clamp(*UNITS.start(), *UNITS.end()),
            }
        })
    }

    /// The total behind the sums of [`Limbs::counted`], anchors taken off.
    #[inline]
    pub(super) fn total(self, [high, low]: Pair) -> Total {
        let low = low as i64 >> COUNT_BITS;
        Total::new(
            (i128::from(high as i64) << LOW_BITS) + i128::from(low),
            self.unit,
        )
    }

    /// The total behind the sums of [`Limbs::product`], anchors taken off.
    #[inline]
    pub(super) fn products(self, other: Self, [[top, high], [middle, low]]: [Pair; 2]) -> Products {
        let join = |high: u64, low: u64, shift| {
            I256::from((i128::from(high as i64) << shift) + i128::from(low as i64))
        };
        let upper = join(top, high, TOP_CUT).shl(2 * LOW_BITS as u32);
        Products::reduced(
            upper.wrapping_add(join(middle, low, LOW_BITS)),
            self.unit + other.unit,
        )
    }
}

/// A value as `high + low`. All else is meaningless unless it `fits`.
#[derive(Clone, Copy)]
pub(super) struct Limbs {
    high: f64,
    low: f64,
    /// The bits of each limb plus its anchor.
    anchored: Pair,
    unit: i32,
    pub(super) fits: bool,
}

impl Limbs {
    /// The two limbs, with a count of one below the low limb.
    #[inline(always)]
    pub(super) fn counted(self) -> Pair {
        [self.anchored[0], self.anchored[1] << COUNT_BITS | 1]
    }

    /// The four limbs of a product, from the highest.
    #[inline(always)]
    pub(super) fn product(self, other: Self) -> [Pair; 2] {
        // A fused multiply-add rounds once, so a second one recovers exactly what the first dropped.
        let cut = |left: f64, right: f64, low_unit: i32, low_bits: i32| {
            let low_unit = self.unit + other.unit + low_unit;
            let high_anchor = anchor(low_unit + low_bits);
            let high = left.mul_add(right, high_anchor);
            let low = left.mul_add(right, high_anchor - high) + anchor(low_unit);
            (high.to_bits(), low.to_bits())
        };
        let highs = cut(self.high, other.high, 2 * LOW_BITS, TOP_CUT);
        let across = cut(self.high, other.low, LOW_BITS, LOW_BITS);
        let back = cut(other.high, self.low, LOW_BITS, LOW_BITS);
        let lows = cut(self.low, other.low, 0, LOW_BITS);
        [
            [highs.0, highs.1.wrapping_add(across.0).wrapping_add(back.0)],
            [lows.0.wrapping_add(across.1).wrapping_add(back.1), lows.1],
        ]
    }
}

/// What a column holds. Integers can only be cut in [`Window::INTEGERS`].
pub(super) trait Value: Copy {
    fn cut(self, window: Window) -> Limbs;
}

impl Value for f64 {
    #[inline(always)]
    fn cut(self, Window { unit }: Window) -> Limbs {
        let (high_anchor, low_anchor) = (anchor(unit + LOW_BITS), anchor(unit));
        let anchored_high = self + high_anchor;
        let high = anchored_high - high_anchor;
        let low = self - high;
        let anchored_low = low + low_anchor;
        let fits = (self.abs() < power_of_two(unit + LOW_BITS + HIGH_BITS))
            & (anchored_low - low_anchor == low);
        Limbs {
            high,
            low,
            anchored: [anchored_high.to_bits(), anchored_low.to_bits()],
            unit,
            fits,
        }
    }
}

impl Value for i64 {
    #[inline(always)]
    fn cut(self, _: Window) -> Limbs {
        let unit = Window::INTEGERS.unit;
        let anchored_high = anchor(0).to_bits().wrapping_add_signed(self);
        Limbs {
            high: f64::from_bits(anchored_high) - anchor(0),
            low: 0.0,
            anchored: [anchored_high, anchor(unit).to_bits()],
            unit,
            fits: self.wrapping_add(1 << HIGH_BITS) as u64 >> (HIGH_BITS + 1) == 0,
        }
    }
}

impl Value for i128 {
    #[inline(always)]
    fn cut(self, window: Window) -> Limbs {
        let (high, low) = ((self >> 64) as i64, self as i64);
        let limbs = low.cut(window);
        Limbs {
            fits: limbs.fits & (high == low >> 63),
            ..limbs
        }
    }
}
