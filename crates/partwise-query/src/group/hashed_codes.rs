//! Dense codes for fixed-width keys, by open addressing.
//!
//! A batch is looked up in passes. None of them branches on what it loads, or stores to a place
//! that depends on it, so the cache misses of many rows overlap.

use std::hash::Hash;

use ahash::RandomState;

use super::NONE;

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

/// Gives each distinct key the next free code.
pub(super) struct HashedCodes<K> {
    /// By code.
    pub(super) keys: Vec<K>,
    slots: Vec<u32>,
    hasher: RandomState,
    /// By row of the batch in hand.
    hashes: Vec<u32>,
    missed_rows: Vec<u32>,
}

impl<K: Copy + Eq + Hash> HashedCodes<K> {
    /// A table in which distinct `keys` have their positions as codes.
    pub(super) fn new(keys: Vec<K>) -> Self {
        let mut table = Self {
            keys,
            slots: Vec::new(),
            hasher: RandomState::new(),
            hashes: Vec::new(),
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
            codes[row] = self.find_or_add(keys[row], self.hashes[row]);
        }
    }

    fn try_first_slots(&mut self, keys: &[K], codes: &mut [u32]) {
        let (known, slots, hasher) = (&self.keys[..], &self.slots[..], self.hasher.clone());
        self.hashes.clear();
        self.hashes
            .extend(keys.iter().map(|key| hasher.hash_one(key) as u32));
        let (mask, last) = (slots.len() - 1, known.len() - 1);
        for (code, &hash) in codes.iter_mut().zip(&self.hashes) {
            *code = slots[hash as usize & mask];
        }
        let words = keys.chunks(64).zip(codes.chunks(64)).map(|(keys, codes)| {
            let rows = keys.iter().zip(codes).rev();
            rows.fold(0, |misses: u64, (key, &code)| {
                2 * misses + u64::from((known[last.min(code as usize)] != *key) | (code == NONE))
            })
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
            let slot = (self.hashes[row as usize] as usize + step) & mask;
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

    pub(super) fn code_of(&mut self, key: K) -> u32 {
        self.find_or_add(key, self.hasher.hash_one(key) as u32)
    }

    #[inline]
    fn find_or_add(&mut self, key: K, hash: u32) -> u32 {
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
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
            let mut slot = self.hasher.hash_one(key) as usize & (slots - 1);
            while self.slots[slot] != NONE {
                slot = (slot + 1) & (slots - 1);
            }
            self.slots[slot] = code as u32;
        }
    }
}
