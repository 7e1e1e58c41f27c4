//! Seeded randomness for the fuzzers.

pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.0)
    }

    pub(crate) fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }

    pub(crate) fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Overwrites a few of `bytes`.
    pub(crate) fn damage(&mut self, bytes: &mut [u8]) {
        let (at, from) = (self.below(bytes.len()), self.below(bytes.len()));
        let patch = match self.below(4) {
            0 => vec![self.next() as u8],
            1 => vec![bytes[at] ^ 1 << self.below(8)],
            // A size of a billion or more, in every way that sizes are written.
            2 => vec![0xfe, 0xff, 0xff, 0xff, 0x07],
            _ => bytes[from..].iter().take(self.below(16)).copied().collect(),
        };
        (bytes[at..].iter_mut().zip(patch)).for_each(|(byte, new)| *byte = new);
    }
}

pub(crate) fn mix(number: u64) -> u64 {
    let number = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let number = (number ^ number >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    number ^ number >> 31
}

/// `usual`, times the number in `PARTWISE_FUZZ`.
pub(crate) fn rounds(usual: u64) -> u64 {
    usual * std::env::var("PARTWISE_FUZZ").map_or(1, |times| times.parse().unwrap())
}
