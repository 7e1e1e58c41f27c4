//! Dense codes for pairs of codes.

use super::word_codes::WordCodes;

/// Past this width a pair is hashed anyway, so the second code gets all its bits at once.
const NARROW_BITS: u32 = 12;

/// Numbers pairs packed into a word. Each half is its code plus one, so that NULL packs as zero.
#[derive(Default)]
pub(super) struct PairCodes {
    second_bits: u32,
    table: WordCodes,
    packed: Vec<i64>,
}

impl PairCodes {
    /// A table that keeps the first `count` codes as they are, each paired with NULL.
    pub(super) fn of_first(count: usize) -> Self {
        Self {
            table: WordCodes::new((1..=count as i64).collect(), &[]),
            ..Self::default()
        }
    }

    pub(super) fn len(&self) -> usize {
        self.table.keys().len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.table.bytes()
    }

    /// Replaces each of `first` with the code of its pair. `second` holds NULL or codes below
    /// `second_count`.
    pub(super) fn encode(&mut self, first: &mut [u32], second: &[u32], second_count: usize) {
        let needed = usize::BITS - second_count.leading_zeros();
        if needed > self.second_bits {
            self.repack(if needed > NARROW_BITS {
                u32::BITS
            } else {
                needed
            });
        }
        self.packed.resize(first.len(), 0);
        pack_all(first, second, self.second_bits, &mut self.packed);
        self.table.encode(&self.packed, first);
    }

    /// Both halves of the pairs with these codes, or of all pairs.
    pub(super) fn decode(&self, codes: Option<&[u32]>) -> (Vec<u32>, Vec<u32>) {
        let keys = self.table.keys();
        match codes {
            Some(codes) => codes
                .iter()
                .map(|&at| unpack(keys[at as usize], self.second_bits))
                .unzip(),
            None => keys
                .iter()
                .map(|&key| unpack(key, self.second_bits))
                .unzip(),
        }
    }

    fn repack(&mut self, bits: u32) {
        let mut keys = self.table.take_keys();
        for key in &mut keys {
            let (first, second) = unpack(*key, self.second_bits);
            *key = pack(first, second, bits);
        }
        self.table = WordCodes::new(keys, &[]);
        self.second_bits = bits;
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn pack_all(first: &[u32], second: &[u32], second_bits: u32, packed: &mut [i64]) {
    for ((&first, &second), packed) in first.iter().zip(second).zip(packed) {
        *packed = pack(first, second, second_bits);
    }
}

#[inline]
fn pack(first: u32, second: u32, second_bits: u32) -> i64 {
    i64::from(first.wrapping_add(1)) << second_bits | i64::from(second.wrapping_add(1))
}

fn unpack(key: i64, second_bits: u32) -> (u32, u32) {
    let (first, second) = (key >> second_bits, key & ((1 << second_bits) - 1));
    (
        (first as u32).wrapping_sub(1),
        (second as u32).wrapping_sub(1),
    )
}
