//! Four 64-bit lanes, read as floats or as integers, and their portable form.

use std::array;

/// Two 64-bit sums that one instruction updates.
pub(super) type Pair = [u64; 2];

/// Rows handled at once.
pub(super) const LANES: usize = 4;

/// Integer arithmetic wraps. A mask has all bits of a lane set or none.
pub(super) trait Vector: Copy {
    /// A [`Pair`] in a register.
    type Pair: Copy;

    fn from_lanes(lanes: [u64; LANES]) -> Self;
    fn add(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn shl(self, bits: u32) -> Self;
    /// A mask.
    fn equals(self, other: Self) -> Self;
    /// One bit per lane of a mask.
    fn mask_bits(self) -> u32;

    fn add_floats(self, other: Self) -> Self;
    fn sub_floats(self, other: Self) -> Self;
    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// A mask.
    fn equals_float(self, other: Self) -> Self;
    /// A mask.
    fn below_float(self, other: Self) -> Self;

    /// Each lane of `self` with the same lane of `other`.
    fn pairs(self, other: Self) -> [Self::Pair; LANES];
    fn load_pair(pair: Pair) -> Self::Pair;
    fn store_pair(pair: Self::Pair) -> Pair;
    fn add_pairs(left: Self::Pair, right: Self::Pair) -> Self::Pair;
    fn or_pairs(left: Self::Pair, right: Self::Pair) -> Self::Pair;
    /// A hint that `place` will soon be read.
    fn prefetch(place: *const Pair);

    #[inline(always)]
    fn splat(bits: u64) -> Self {
        Self::from_lanes([bits; LANES])
    }

    #[inline(always)]
    fn splat_float(value: f64) -> Self {
        Self::splat(value.to_bits())
    }
}

/// Work that is written once for every kind of vector. `run` and all that it calls must be
/// `#[inline(always)]`, to be compiled with the vector's instructions.
pub(super) trait Kernel {
    type Output;

    fn run<V: Vector>(self) -> Self::Output;
}

/// Runs `kernel` with the best vectors of this processor.
pub(super) fn dispatch<K: Kernel>(kernel: K) -> K::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = super::avx2::Avx2::detect() {
        return avx2.run(kernel);
    }
    kernel.run::<Portable>()
}

#[derive(Clone, Copy)]
pub(super) struct Portable([u64; LANES]);

impl Portable {
    #[inline(always)]
    fn zip(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        Self(array::from_fn(|lane| {
            operation(self.0[lane], other.0[lane])
        }))
    }

    #[inline(always)]
    fn zip_floats(self, other: Self, operation: impl Fn(f64, f64) -> u64) -> Self {
        self.zip(other, |left, right| {
            operation(f64::from_bits(left), f64::from_bits(right))
        })
    }
}

#[inline(always)]
fn mask(is_set: bool) -> u64 {
    u64::from(is_set).wrapping_neg()
}

impl Vector for Portable {
    type Pair = Pair;

    #[inline(always)]
    fn from_lanes(lanes: [u64; LANES]) -> Self {
        Self(lanes)
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, u64::wrapping_add)
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        self.zip(other, |left, right| left & right)
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        Self(self.0.map(|lane| lane << bits))
    }

    #[inline(always)]
    fn equals(self, other: Self) -> Self {
        self.zip(other, |left, right| mask(left == right))
    }

    #[inline(always)]
    fn mask_bits(self) -> u32 {
        self.0
            .iter()
            .rev()
            .fold(0, |bits, lane| bits << 1 | (lane >> 63) as u32)
    }

    #[inline(always)]
    fn add_floats(self, other: Self) -> Self {
        self.zip_floats(other, |left, right| (left + right).to_bits())
    }

    #[inline(always)]
    fn sub_floats(self, other: Self) -> Self {
        self.zip_floats(other, |left, right| (left - right).to_bits())
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        let float = |vector: Self, lane: usize| f64::from_bits(vector.0[lane]);
        Self(array::from_fn(|lane| {
            float(self, lane)
                .mul_add(float(factor, lane), float(addend, lane))
                .to_bits()
        }))
    }

    #[inline(always)]
    fn equals_float(self, other: Self) -> Self {
        self.zip_floats(other, |left, right| mask(left == right))
    }

    #[inline(always)]
    fn below_float(self, other: Self) -> Self {
        self.zip_floats(other, |left, right| mask(left < right))
    }

    #[inline(always)]
    fn pairs(self, other: Self) -> [Pair; LANES] {
        array::from_fn(|lane| [self.0[lane], other.0[lane]])
    }

    #[inline(always)]
    fn load_pair(pair: Pair) -> Pair {
        pair
    }

    #[inline(always)]
    fn store_pair(pair: Pair) -> Pair {
        pair
    }

    #[inline(always)]
    fn add_pairs(left: Pair, right: Pair) -> Pair {
        [
            left[0].wrapping_add(right[0]),
            left[1].wrapping_add(right[1]),
        ]
    }

    #[inline(always)]
    fn or_pairs(left: Pair, right: Pair) -> Pair {
        [left[0] | right[0], left[1] | right[1]]
    }

    #[inline(always)]
    fn prefetch(_: *const Pair) {}
}
