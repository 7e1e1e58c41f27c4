//! Random numbers that can start at any row.
//!
//! Only integer and correctly rounded float operations are used here and in the shapes: `ln`, `exp`
//! and `sin` differ between platforms.

/// SplitMix64 (Steele, Lea and Flood, 2014), started afresh for each item.
pub(crate) struct Random(u64);

impl Random {
    /// The numbers of one item, such as a row, in the stream that `seed` names.
    pub(crate) fn of(seed: u64, item: u64) -> Self {
        Self(Self(Self(seed).bits() ^ item).bits())
    }

    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// Uniform from `low` to `high`, both included.
    pub(crate) fn between(&mut self, low: i64, high: i64) -> i64 {
        let choices = (high - low + 1) as u128;
        low + ((u128::from(self.bits()) * choices) >> 64) as i64
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.between(0, choices.len() as i64 - 1) as usize]
    }

    /// Uniform from 0 up to, but not including, 1.
    pub(crate) fn fraction(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Nearly normal, with mean 0 and deviation 1: a sum of twelve uniform numbers.
    pub(crate) fn bell(&mut self) -> f64 {
        (0..12).map(|_| self.fraction()).sum::<f64>() - 6.0
    }
}
