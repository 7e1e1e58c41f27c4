//! Sixty-four bytes that can be compared at once.

use super::positions::Positions;

pub(super) trait Word: Copy {
    /// Bit `i` is set if byte `i` equals `byte`.
    fn equal(self, byte: u8) -> u64;

    #[inline(always)]
    fn holds_either(self, a: u8, b: u8) -> bool {
        self.equal(a) | self.equal(b) != 0
    }

    /// Bit `i` of the result is the parity of bits `0..=i`.
    #[inline(always)]
    fn prefix_xor(self, mut bits: u64) -> u64 {
        for shift in [1, 2, 4, 8, 16, 32] {
            bits ^= bits << shift;
        }
        bits
    }

    /// Appends the positions of the bytes whose bits are set in `mask`.
    #[inline(always)]
    fn list(self, mask: u64, positions: &mut Positions) {
        positions.push(mask);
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
