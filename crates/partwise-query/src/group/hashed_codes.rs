//! Dense codes for fixed-width keys, by open addressing.
//!
//! A batch is looked up in passes. None of them branches on whether a key is equal, or stores to a
//! place that depends on it, so the cache misses of many rows overlap.

use ahash::RandomState;

use super::NONE;
use crate::kernels::translate;

/// Rows that miss their first slot try this many more in passes, and then go on one by one.
const LATER_PASSES: usize = 2;

/// Small tables stay sparse, so that nearly every key is in its first slot. Large ones are denser,
/// because then cache misses cost more.
fn room_in(slots: usize) -> usize {
    match slots {
        ..=32_768 => slots / 16,
        32_769..=1_048_576 => slots / 4,
        _ => slots / 2,
    }
}

/// A key of one or two words.
pub(super) trait Key: Copy + Eq {
    fn halves(self) -> [u64; 2];

    /// One multiplication, where `ahash` takes two and a rotation: a tenth of a CSV query's time.
    /// The `secret` is random, so which inputs collide differs from run to run.
    #[inline]
    fn hash(self, secret: [u64; 2]) -> u32 {
        let [low, high] = self.halves();
        let product = u128::from(low ^ secret[0]) * u128::from(high ^ secret[1]);
        let folded = product as u64 ^ (product >> 64) as u64;
        (folded ^ folded >> 32) as u32
    }
}

impl Key for i64 {
    #[inline]
    fn halves(self) -> [u64; 2] {
        [self as u64; 2]
    }
}

impl Key for u128 {
    #[inline]
    fn halves(self) -> [u64; 2] {
        [self as u64, (self >> 64) as u64]
    }
}

impl Key for i128 {
    #[inline]
    fn halves(self) -> [u64; 2] {
        self.cast_unsigned().halves()
    }
}

/// Gives each distinct key the next free code.
pub(super) struct HashedCodes<K> {
    /// By code.
    pub(super) keys: Vec<K>,
    slots: Vec<u32>,
    secret: [u64; 2],
    /// The first slot of each row of the batch in hand.
    homes: Vec<u32>,
    missed_rows: Vec<u32>,
}

impl<K: Key> HashedCodes<K> {
    /// A table in which distinct `keys` have their positions as codes.
    pub(super) fn new(keys: Vec<K>) -> Self {
        let mut table = Self {
            keys,
            slots: Vec::new(),
            secret: [0, 1].map(|word| RandomState::new().hash_one(word)),
            homes: Vec::new(),
            missed_rows: Vec::new(),
        };
        table.grow();
        table
    }

    pub(super) fn bytes(&self) -> usize {
        self.keys.capacity() * size_of::<K>() + self.slots.len() * size_of::<u32>()
    }

    pub(super) fn encode(&mut self, keys: &[K], codes: &mut [u32]) {
        let Some(&first) = keys.first() else { return };
        let code = self.code_of(first);
        if keys.iter().all(|key| *key == first) {
            return codes.fill(code);
        }
        self.try_first_slots(keys, codes);
        // When most rows miss they are new, and no later slot has them either.
        if (64..keys.len() / 2).contains(&self.missed_rows.len()) {
            (1..=LATER_PASSES).for_each(|step| self.try_later_slots(step, keys, codes));
        }
        for miss in 0..self.missed_rows.len() {
            let row = self.missed_rows[miss] as usize;
            codes[row] = self.code_of(keys[row]);
        }
    }

    fn try_first_slots(&mut self, keys: &[K], codes: &mut [u32]) {
        let (known, secret, mask) = (&self.keys[..], self.secret, self.slots.len() as u32 - 1);
        self.homes.clear();
        self.homes
            .extend(keys.iter().map(|key| key.hash(secret) & mask));
        translate(&self.slots, &self.homes, codes).expect("the homes are masked");
        let misses = |(key, &code): (&K, &u32)| known.get(code as usize) != Some(key);
        let words = keys.chunks(64).zip(codes.chunks(64)).map(|(keys, codes)| {
            let rows = keys.iter().zip(codes).rev();
            rows.fold(0, |bits: u64, row| 2 * bits + u64::from(misses(row)))
        });
        self.missed_rows.clear();
        for (word, mut misses) in words.collect::<Vec<_>>().into_iter().enumerate() {
            while misses != 0 {
                self.missed_rows
                    .push(64 * word as u32 + misses.trailing_zeros());
                misses &= misses - 1;
            }
        }
    }

    fn try_later_slots(&mut self, step: usize, keys: &[K], codes: &mut [u32]) {
        let (known, slots, missed) = (&self.keys[..], &self.slots[..], &mut self.missed_rows);
        let (mask, last) = (slots.len() - 1, known.len() as u32 - 1);
        for &row in missed.iter() {
            let slot = (self.homes[row as usize] as usize + step) & mask;
            codes[row as usize] = slots[slot].min(last);
        }
        let misses = |&row: &u32| known[codes[row as usize] as usize] != keys[row as usize];
        let misses: Vec<_> = missed.iter().map(misses).collect();
        let mut kept = 0;
        for (at, misses) in misses.into_iter().enumerate() {
            missed[kept] = missed[at];
            kept += usize::from(misses);
        }
        missed.truncate(kept);
    }

    #[inline]
    pub(super) fn code_of(&mut self, key: K) -> u32 {
        let mask = self.slots.len() - 1;
        let mut slot = key.hash(self.secret) as usize & mask;
        loop {
            match self.slots[slot] {
                NONE => break,
                code if self.keys[code as usize] == key => return code,
                _ => slot = (slot + 1) & mask,
            }
        }
        let code = self.keys.len() as u32;
        self.slots[slot] = code;
        self.keys.push(key);
        if self.keys.len() > room_in(self.slots.len()) {
            self.grow();
        }
        code
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = 512;
        while room_in(slots) <= self.keys.len() {
            slots *= if slots < 1 << 19 { 4 } else { 2 };
        }
        // The old slots go first, so that the new ones can take their memory.
        self.slots = Vec::new();
        self.slots = vec![NONE; slots];
        for (code, key) in self.keys.iter().enumerate() {
            let mut slot = key.hash(self.secret) as usize & (slots - 1);
            while self.slots[slot] != NONE {
                slot = (slot + 1) & (slots - 1);
            }
            self.slots[slot] = code as u32;
        }
    }
}
