//! Dense codes for 64-bit keys: by direct indexing while their range allows, else by hashing.

use super::NONE;
use super::hashed_codes::HashedCodes;
use crate::kernels::translate;

/// A range this wide is indexed directly however few of its values occur: it fits the L2 cache.
const ALWAYS_DIRECT: u64 = 1 << 17;
/// A wider range needs one key in this many slots, which is about what hashing would take.
const SLOTS_PER_KEY: u64 = 16;

/// Offsets are worked out this many at a time, on the stack.
const BLOCK_ROWS: usize = 1024;

pub(super) enum WordCodes {
    Direct {
        keys: Vec<i64>,
        base: i64,
        slots: Vec<u32>,
    },
    Hashed {
        table: HashedCodes<i64>,
        /// At this many keys they may have filled their range enough for direct indexing.
        review_at: usize,
    },
}

impl Default for WordCodes {
    fn default() -> Self {
        Self::Direct {
            keys: Vec::new(),
            base: 0,
            slots: Vec::new(),
        }
    }
}

impl WordCodes {
    /// A table in which distinct `keys` have their positions as codes, with room for `coming`.
    pub(super) fn new(keys: Vec<i64>, coming: &[i64]) -> Self {
        let Some((base, span)) = direct_range(&keys, coming) else {
            return Self::Hashed {
                review_at: 2 * keys.len() + 1_024,
                table: HashedCodes::new(keys),
            };
        };
        let mut slots = vec![NONE; span];
        for (code, key) in keys.iter().enumerate() {
            slots[key.wrapping_sub(base) as usize] = code as u32;
        }
        Self::Direct { keys, base, slots }
    }

    /// By code.
    pub(super) fn keys(&self) -> &[i64] {
        match self {
            Self::Direct { keys, .. } => keys,
            Self::Hashed { table, .. } => &table.keys,
        }
    }

    pub(super) fn take_keys(&mut self) -> Vec<i64> {
        match std::mem::take(self) {
            Self::Direct { keys, .. } => keys,
            Self::Hashed { table, .. } => table.keys,
        }
    }

    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Direct { keys, slots, .. } => keys.capacity() * 8 + slots.len() * 4,
            Self::Hashed { table, .. } => table.bytes(),
        }
    }

    pub(super) fn encode(&mut self, words: &[i64], codes: &mut [u32]) {
        match self {
            Self::Direct { keys, base, slots } => {
                if encode_direct(keys, *base, slots, words, codes) {
                    return;
                }
            }
            Self::Hashed { table, review_at } => {
                if table.keys.len() < *review_at {
                    return table.encode(words, codes);
                }
                *review_at *= 2;
                if direct_range(&table.keys, words).is_none() {
                    return table.encode(words, codes);
                }
            }
        }
        *self = Self::new(self.take_keys(), words);
        self.encode(words, codes);
    }
}

/// The first value and the length of a range around both sets of keys, if they fill it well enough.
fn direct_range(keys: &[i64], coming: &[i64]) -> Option<(i64, usize)> {
    let all = || keys.iter().chain(coming).copied();
    let (low, high) = (all().min().unwrap_or(0), all().max().unwrap_or(0));
    let span = high.abs_diff(low);
    let limit = ALWAYS_DIRECT.max(SLOTS_PER_KEY * (keys.len() + coming.len()) as u64);
    // Slack on both sides keeps rising or falling keys from moving the table at every batch.
    let slack = span / 4;
    (span < limit).then(|| {
        (
            low.wrapping_sub(slack as i64),
            (span + 1 + 2 * slack) as usize,
        )
    })
}

/// False if some word lies outside the slots.
fn encode_direct(
    keys: &mut Vec<i64>,
    base: i64,
    slots: &mut [u32],
    words: &[i64],
    codes: &mut [u32],
) -> bool {
    let mut offsets = [0; BLOCK_ROWS];
    let mut largest = 0;
    for (words, codes) in words.chunks(BLOCK_ROWS).zip(codes.chunks_mut(BLOCK_ROWS)) {
        let offsets = &mut offsets[..words.len()];
        match narrow(words, base, offsets).then(|| translate(slots, offsets, codes)) {
            Some(Some(code)) => largest = code.max(largest),
            _ => return false,
        }
    }
    if largest == NONE {
        for (&word, code) in words.iter().zip(codes).filter(|(_, code)| **code == NONE) {
            let slot = &mut slots[word.wrapping_sub(base) as usize];
            if *slot == NONE {
                *slot = keys.len() as u32;
                keys.push(word);
            }
            *code = *slot;
        }
    }
    true
}

/// Sets `offsets` to the distances of `words` from `base`. False if one does not fit.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn narrow(words: &[i64], base: i64, offsets: &mut [u32]) -> bool {
    let mut bits = 0;
    for (word, offset) in words.iter().zip(offsets) {
        bits |= word.wrapping_sub(base);
        *offset = word.wrapping_sub(base) as u32;
    }
    bits >> u32::BITS == 0
}
