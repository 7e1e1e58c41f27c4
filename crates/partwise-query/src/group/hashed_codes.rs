//! Dense codes for fixed-width keys, by open addressing.

use std::hash::Hash;

use ahash::RandomState;

use super::NONE;

/// Small tables stay sparse, because a key that is not in its first slot costs a mispredicted
/// branch. Large ones are denser, because then cache misses cost more.
fn slots_for(keys: usize) -> usize {
    let spread = match keys {
        ..=2_048 => 16,
        2_049..=262_144 => 3,
        _ => 2,
    };
    (keys.max(16) * spread).next_power_of_two()
}

/// Gives each distinct key the next free code.
pub(super) struct HashedCodes<K> {
    /// By code.
    pub(super) keys: Vec<K>,
    slots: Vec<u32>,
    /// How many keys the slots are sized for.
    room: usize,
    hasher: RandomState,
    missed_rows: Vec<u32>,
}

impl<K: Copy + Eq + Hash> HashedCodes<K> {
    /// A table in which distinct `keys` have their positions as codes.
    pub(super) fn new(keys: Vec<K>) -> Self {
        let hasher = RandomState::new();
        let mut table = Self {
            keys,
            slots: Vec::new(),
            room: 0,
            hasher,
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
        self.code_of(first);
        self.missed_rows.resize(keys.len(), 0);
        // The first pass has no branch, so the cache misses of many rows overlap.
        let (known, slots, missed_rows) =
            (&self.keys[..], &self.slots[..], &mut self.missed_rows[..]);
        let hasher = self.hasher.clone();
        let mut misses = 0;
        for (row, (key, code)) in keys.iter().zip(codes.iter_mut()).enumerate() {
            let slot = slots[hasher.hash_one(key) as usize & (slots.len() - 1)];
            let candidate = (slot as usize).min(known.len() - 1);
            *code = candidate as u32;
            missed_rows[misses] = row as u32;
            misses += usize::from(known[candidate] != *key);
        }
        for miss in 0..misses {
            let row = self.missed_rows[miss] as usize;
            codes[row] = self.code_of(keys[row]);
        }
    }

    #[inline]
    pub(super) fn code_of(&mut self, key: K) -> u32 {
        let mask = self.slots.len() - 1;
        let mut slot = self.hasher.hash_one(key) as usize & mask;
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
        if self.keys.len() > self.room {
            self.grow();
        }
        code
    }

    #[cold]
    fn grow(&mut self) {
        let factor = if self.keys.len() < 65_536 { 4 } else { 2 };
        self.room = self.keys.len().max(16) * factor;
        self.slots = vec![NONE; slots_for(self.room)];
        let mask = self.slots.len() - 1;
        for (code, key) in self.keys.iter().enumerate() {
            let mut slot = self.hasher.hash_one(key) as usize & mask;
            while self.slots[slot] != NONE {
                slot = (slot + 1) & mask;
            }
            self.slots[slot] = code as u32;
        }
    }
}
