//! Counting distinct values.

use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

use super::registers::Registers;
use super::seal::{Kind, Sealed, serde_by_seal};
use super::{Estimate, OutOfRange, require_equal, require_within};
use crate::{Mismatch, Summary};

/// Standard errors on each side of a 95% interval.
const NORMAL_95: f64 = 1.96;

/// The number of distinct items, by HyperLogLog. An item is a [`hash`](crate::hash).
///
/// It is exact up to [`EXACT_LIMIT`](Self::EXACT_LIMIT) hashes. Beyond, it takes `2^precision`
/// bytes, has a standard error of `1.04 / sqrt(2^precision)` and gives a 95% interval. The answer
/// never exceeds the number of items, and is the same for any order of updates and merges.
#[derive(Clone, Debug)]
pub struct DistinctCount {
    precision: u8,
    items: u64,
    seen: Seen,
}

#[derive(Clone, Debug)]
enum Seen {
    Hashes(HashTable<u64>),
    /// Ascending, as they were saved. Most loaded sketches are only merged, and need no table.
    Loaded(Box<[u64]>),
    Registers(Registers),
}

impl DistinctCount {
    /// The precision of [`default`](Self::default): 16 KB, and a standard error of 0.81%.
    pub const DEFAULT_PRECISION: u8 = 14;
    /// Up to this many distinct hashes are counted exactly.
    pub const EXACT_LIMIT: usize = 1024;

    /// An empty sketch.
    ///
    /// # Errors
    /// The precision is not from 4 to 18.
    pub fn new(precision: u8) -> Result<Self, OutOfRange> {
        require_within("precision", precision.into(), 4..=18)?;
        Ok(Self {
            precision,
            ..Self::default()
        })
    }

    /// Takes in many hashes, faster than one by one.
    pub fn update_all(&mut self, hashes: &[u64]) {
        self.items = self.items.saturating_add(hashes.len() as u64);
        self.insert_all(hashes);
    }

    fn insert_all(&mut self, mut hashes: &[u64]) {
        while let (Seen::Hashes(_) | Seen::Loaded(_), [hash, rest @ ..]) = (&self.seen, hashes) {
            self.insert(*hash);
            hashes = rest;
        }
        if let Seen::Registers(registers) = &mut self.seen {
            registers.insert_all(hashes, self.precision);
        }
    }

    #[inline]
    fn insert(&mut self, hash: u64) {
        match &mut self.seen {
            Seen::Registers(registers) => registers.insert(hash, self.precision),
            Seen::Hashes(hashes) if hashes.find(hash, |&seen| seen == hash).is_some() => {}
            _ => self.insert_new(hash),
        }
    }

    fn insert_new(&mut self, hash: u64) {
        match &mut self.seen {
            Seen::Hashes(hashes) if hashes.len() < Self::EXACT_LIMIT => {
                if hashes.len() == hashes.capacity() {
                    // Growing fourfold spends less time moving hashes than doubling does.
                    let capacity = (4 * hashes.len()).clamp(7, Self::EXACT_LIMIT);
                    hashes.reserve(capacity - hashes.len(), |&hash| hash);
                }
                hashes.insert_unique(hash, hash, |&hash| hash);
            }
            Seen::Loaded(loaded) => {
                let loaded = std::mem::take(loaded);
                self.seen = Seen::Hashes(HashTable::with_capacity(loaded.len()));
                self.insert_all(&loaded);
                self.insert(hash);
            }
            _ => {
                self.switch_to(Registers::new(self.precision));
                self.insert(hash);
            }
        }
    }

    /// Goes on with `registers`, to which all that was seen so far is added.
    fn switch_to(&mut self, registers: Registers) {
        let before = std::mem::replace(&mut self.seen, Seen::Registers(registers));
        self.absorb(&before);
    }

    fn absorb(&mut self, other: &Seen) {
        match (&mut self.seen, other) {
            (Seen::Hashes(own), Seen::Hashes(hashes)) if own.is_empty() => own.clone_from(hashes),
            (_, Seen::Hashes(hashes)) => hashes.iter().for_each(|&hash| self.insert(hash)),
            (_, Seen::Loaded(hashes)) => self.insert_all(hashes),
            (Seen::Registers(own), Seen::Registers(registers)) => own.merge(registers),
            (_, Seen::Registers(registers)) => self.switch_to(registers.clone()),
        }
    }
}

impl Default for DistinctCount {
    #[inline]
    fn default() -> Self {
        Self {
            precision: Self::DEFAULT_PRECISION,
            items: 0,
            seen: Seen::Hashes(HashTable::new()),
        }
    }
}

impl Summary for DistinctCount {
    type Item = u64;
    type Answer = Estimate<u64>;

    #[inline]
    fn update(&mut self, hash: &u64) {
        self.items = self.items.saturating_add(1);
        self.insert(*hash);
    }

    fn merge(&mut self, other: &Self) -> Result<(), Mismatch> {
        require_equal("precision", self.precision.into(), other.precision.into())?;
        self.items = self.items.saturating_add(other.items);
        self.absorb(&other.seen);
        Ok(())
    }

    fn finish(&self) -> Estimate<u64> {
        let (count, error) = match &self.seen {
            Seen::Hashes(hashes) => return Estimate::exact(hashes.len() as u64),
            Seen::Loaded(hashes) => return Estimate::exact(hashes.len() as u64),
            Seen::Registers(registers) => registers.estimate(),
        };
        let possible = |count: f64| (count as u64).clamp(Self::EXACT_LIMIT as u64 + 1, self.items);
        Estimate {
            value: possible(count.round()),
            low: possible((count / (1.0 + NORMAL_95 * error)).floor()),
            high: possible((count / (1.0 - NORMAL_95 * error)).ceil()),
            is_exact: false,
        }
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        match &self.seen {
            Seen::Hashes(hashes) => hashes.allocation_size(),
            Seen::Loaded(hashes) => size_of_val(&hashes[..]),
            Seen::Registers(_) => 1 << self.precision,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum SavedSeen {
    /// Ascending, as big-endian bytes. Postcard reads eight bytes in one step only as a float.
    Hashes(Vec<f64>),
    Registers(Registers),
}

impl Sealed for DistinctCount {
    const KIND: Kind = Kind::DistinctCount;
    type Body = (u8, u64, SavedSeen);

    fn to_body(&self) -> Self::Body {
        let saved = |mut hashes: Vec<u64>| {
            hashes.sort_unstable();
            let as_float = |hash: u64| f64::from_le_bytes(hash.to_be_bytes());
            SavedSeen::Hashes(hashes.into_iter().map(as_float).collect())
        };
        let seen = match &self.seen {
            Seen::Hashes(hashes) => saved(hashes.iter().copied().collect()),
            Seen::Loaded(hashes) => saved(hashes.to_vec()),
            Seen::Registers(registers) => SavedSeen::Registers(registers.clone()),
        };
        (self.precision, self.items, seen)
    }

    fn from_body((precision, items, seen): Self::Body) -> Option<Self> {
        let mut sketch = Self {
            items,
            ..Self::new(precision).ok()?
        };
        match seen {
            SavedSeen::Hashes(hashes)
                if hashes.len() as u64 <= items.min(Self::EXACT_LIMIT as u64) =>
            {
                let as_hash = |float: f64| u64::from_be_bytes(float.to_le_bytes());
                let hashes: Box<[_]> = hashes.into_iter().map(as_hash).collect();
                hashes
                    .is_sorted_by(|left, right| left < right)
                    .then_some(())?;
                sketch.seen = Seen::Loaded(hashes);
            }
            SavedSeen::Registers(registers)
                if registers.is_valid(precision) && items > Self::EXACT_LIMIT as u64 =>
            {
                sketch.seen = Seen::Registers(registers);
            }
            _ => return None,
        }
        Some(sketch)
    }
}

serde_by_seal!(DistinctCount);
