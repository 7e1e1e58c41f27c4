//! Sixty-four bytes that can be compared at once.

pub(super) trait Word: Copy {
    /// Bit `i` is set if byte `i` equals `byte`.
    fn equal(self, byte: u8) -> u64;

    #[inline(always)]
    fn holds_either(self, a: u8, b: u8) -> bool {
        self.equal(a) | self.equal(b) != 0
    }
}

/// Eight bytes to a register, on any processor.
#[derive(Clone, Copy)]
pub(super) struct Portable([u64; 8]);

impl Portable {
    #[inline(always)]
    pub(super) fn load(bytes: &[u8; 64]) -> Self {
        let eights = bytes.as_chunks().0;
        Self(std::array::from_fn(|i| u64::from_le_bytes(eights[i])))
    }
}

impl Word for Portable {
    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        const LOW: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        // Multiplying by this moves the top bit of each byte into the top byte.
        const GATHER: u64 = 0x0002_0408_1020_4081;
        self.0.iter().rev().fold(0, |mask, eight| {
            let difference = eight ^ u64::from_ne_bytes([byte; 8]);
            let zeros = !(((difference & LOW) + LOW) | difference | LOW);
            mask << 8 | zeros.wrapping_mul(GATHER) >> 56
        })
    }
}
