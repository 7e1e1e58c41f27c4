//! Cutting values, and their products, into whole-number limbs with float arithmetic.
//!
//! Adding the *anchor* `1.5 * 2^(52 + e)` to a value of at most `2^(51 + e)` rounds it to a multiple
//! of `2^e`, and the bits of the result are the anchor's bits plus that multiple. So limbs can be
//! summed as integers without conversion, and the anchors taken off at the end.

use super::vector::{LANES, Pair, Portable, Vector};
use crate::exact::{I256, Mantissa, Products, Total};
use crate::float::power_of_two;

/// A slot counts its rows in this many bits. No limb exceeds `2^51`, so their sums fit 64 bits.
pub(super) const COUNT_BITS: u32 = 12;
const LOW_BITS: i32 = 40;
const HIGH_BITS: i32 = 50;
/// Where the product of two high limbs is cut.
const TOP_CUT: i32 = 49;
/// The units at which products of limbs neither overflow nor underflow.
const UNITS: std::ops::RangeInclusive<i32> = -500..=400;

#[inline(always)]
fn anchor<V: Vector>(exponent: i32) -> V {
    V::splat_float(1.5 * power_of_two(52 + exponent))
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

    pub(super) fn holds(self, value: f64) -> bool {
        f64::cut::<Portable>([value; LANES], self).fits.mask_bits() != 0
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
        Products::Narrow {
            mantissa: upper.wrapping_add(join(middle, low, LOW_BITS)),
            exponent: self.unit + other.unit,
        }
    }
}

/// Values as `high + low`. A lane is meaningless unless its value `fits`.
#[derive(Clone, Copy)]
pub(super) struct Limbs<V> {
    high: V,
    low: V,
    /// Each limb plus its anchor.
    anchored: [V; 2],
    unit: i32,
    pub(super) fits: V,
}

impl<V: Vector> Limbs<V> {
    /// The two limbs, with a count of one below the low limb.
    #[inline(always)]
    pub(super) fn counted(self) -> [V; 2] {
        [
            self.anchored[0],
            self.anchored[1].shl(COUNT_BITS).add(V::splat(1)),
        ]
    }

    /// The four limbs of a product, from the highest.
    #[inline(always)]
    pub(super) fn product(self, other: Self) -> [[V; 2]; 2] {
        let unit = self.unit + other.unit;
        let highs = cut_product(self.high, other.high, unit + 2 * LOW_BITS, TOP_CUT);
        let across = cut_product(self.high, other.low, unit + LOW_BITS, LOW_BITS);
        let back = cut_product(other.high, self.low, unit + LOW_BITS, LOW_BITS);
        let lows = cut_product(self.low, other.low, unit, LOW_BITS);
        [
            [highs.0, highs.1.add(across.0.add(back.0))],
            [lows.0.add(across.1.add(back.1)), lows.1],
        ]
    }
}

/// A product, which is a multiple of `2^unit`, as anchored high and low limbs.
#[inline(always)]
fn cut_product<V: Vector>(left: V, right: V, unit: i32, low_bits: i32) -> (V, V) {
    let high_anchor = anchor(unit + low_bits);
    let high = left.mul_add(right, high_anchor);
    // A fused multiply-add rounds once, so this recovers exactly what the one above dropped.
    let low = left.mul_add(right, high_anchor.sub_floats(high));
    (high, low.add_floats(anchor(unit)))
}

/// What a column holds. Integers can only be cut in [`Window::INTEGERS`].
pub(super) trait Value: Copy + Default {
    fn cut<V: Vector>(values: [Self; LANES], window: Window) -> Limbs<V>;
}

impl Value for f64 {
    #[inline(always)]
    fn cut<V: Vector>(values: [Self; LANES], Window { unit }: Window) -> Limbs<V> {
        let values = V::from_lanes(bytemuck::cast(values));
        let (high_anchor, low_anchor) = (anchor(unit + LOW_BITS), anchor(unit));
        let anchored_high = values.add_floats(high_anchor);
        let high = anchored_high.sub_floats(high_anchor);
        let low = values.sub_floats(high);
        let anchored_low = low.add_floats(low_anchor);
        let magnitudes = values.and(V::splat(u64::MAX >> 1));
        let fits_above =
            magnitudes.below_float(V::splat_float(power_of_two(unit + LOW_BITS + HIGH_BITS)));
        let fits_below = anchored_low.sub_floats(low_anchor).equals_float(low);
        Limbs {
            high,
            low,
            anchored: [anchored_high, anchored_low],
            unit,
            fits: fits_above.and(fits_below),
        }
    }
}

impl Value for i64 {
    #[inline(always)]
    fn cut<V: Vector>(values: [Self; LANES], _: Window) -> Limbs<V> {
        let values = V::from_lanes(bytemuck::cast(values));
        let (unit, zero) = (Window::INTEGERS.unit, V::splat(0));
        let anchored_high = values.add(anchor(0));
        let excess = values
            .add(V::splat(1 << HIGH_BITS))
            .and(V::splat(u64::MAX << (HIGH_BITS + 1)));
        Limbs {
            high: anchored_high.sub_floats(anchor(0)),
            low: zero,
            anchored: [anchored_high, anchor(unit)],
            unit,
            fits: excess.equals(zero),
        }
    }
}

impl Value for i128 {
    #[inline(always)]
    fn cut<V: Vector>(values: [Self; LANES], window: Window) -> Limbs<V> {
        i64::cut(
            values.map(|value| value.try_into().unwrap_or(i64::MAX)),
            window,
        )
    }
}
