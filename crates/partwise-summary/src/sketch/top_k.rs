//! The most frequent values.

use std::cmp::Reverse;

use super::seal::{Kind, Sealed, serde_by_seal};
use super::{Estimate, OutOfRange, require_equal, require_within};
use crate::hash::hash_text;
use crate::{Mismatch, Summary};

/// One of the most frequent items.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frequent {
    /// Its bytes.
    pub item: Vec<u8>,
    /// How often it occurred. The bounds always hold.
    pub count: Estimate<u64>,
}

/// The `k` most frequent byte strings, by the mergeable form of Misra-Gries (Agarwal et al. 2012).
///
/// With `c` the larger of 512 and `8 * k`, it is exact up to `2 * c` distinct items. Beyond, a
/// count's bounds are at most `1 / c` of all items apart. The same updates and merges in the same
/// order give the same answer everywhere.
#[derive(Clone, Debug)]
pub struct TopK {
    k: usize,
    /// No item without a counter occurred more often than this.
    floor: u64,
    counters: Vec<Counter>,
    /// The counters' positions by hash, with linear probing: a power of two long, and at most a
    /// third full. Most items are new, and this finds that out sooner than `hashbrown` does.
    slots: Vec<u32>,
    /// The counters' items, end to end and in their order.
    bytes: Vec<u8>,
}

const EMPTY: u32 = u32::MAX;

/// `left == right`, without a call for the usual short items.
#[inline(always)]
fn same(left: &[u8], right: &[u8]) -> bool {
    fn ends<const N: usize>(item: &[u8]) -> (Option<&[u8; N]>, Option<&[u8; N]>) {
        (item.first_chunk(), item.last_chunk())
    }
    match right.len() {
        len if len != left.len() => false,
        4..8 => ends::<4>(left) == ends(right),
        8..=16 => ends::<8>(left) == ends(right),
        _ => left == right,
    }
}

#[derive(Clone, Copy, Debug)]
struct Counter {
    hash: u64,
    start: usize,
    len: usize,
    /// Occurrences while the item had a counter: the low bound.
    seen: u64,
    /// How far the high bound is above the floor.
    lead: u64,
}

impl TopK {
    /// An empty sketch that answers with at most `k` items.
    ///
    /// # Errors
    /// `k` is not from 1 to 1,000,000.
    pub fn new(k: usize) -> Result<Self, OutOfRange> {
        require_within("k", k, 1..=1_000_000)?;
        Ok(Self {
            k,
            floor: 0,
            counters: Vec::new(),
            slots: Vec::new(),
            bytes: Vec::new(),
        })
    }

    /// Takes in `times` copies of `item`.
    #[inline(always)]
    pub fn update_repeated(&mut self, item: &[u8], times: u64) {
        if times > 0 {
            self.add(hash_text(item), item, times, times);
            self.purge_if_full();
        }
    }

    /// Whether every item was counted, so that the list and its order are the true ones.
    pub fn is_exact(&self) -> bool {
        self.floor == 0
    }

    /// How many counters survive a purge.
    #[inline]
    fn capacity(&self) -> usize {
        (8 * self.k).max(512)
    }

    fn item(&self, counter: &Counter) -> &[u8] {
        &self.bytes[counter.start..][..counter.len]
    }

    /// Always inlined, so that items of a fixed length are compared and copied without a call.
    #[inline(always)]
    fn add(&mut self, hash: u64, item: &[u8], seen: u64, lead: u64) {
        if 3 * self.counters.len() >= self.slots.len() {
            self.reindex((2 * self.slots.len()).max(8));
        }
        let last = self.slots.len() - 1;
        let mut slot = hash as usize & last;
        while let Some(counter) = self.counters.get_mut(self.slots[slot] as usize) {
            if counter.hash == hash && same(&self.bytes[counter.start..][..counter.len], item) {
                counter.seen = counter.seen.saturating_add(seen);
                counter.lead = counter.lead.saturating_add(lead);
                return;
            }
            slot = (slot + 1) & last;
        }
        self.slots[slot] = self.counters.len() as u32;
        self.counters.push(Counter {
            hash,
            start: self.bytes.len(),
            len: item.len(),
            seen,
            lead,
        });
        self.bytes.extend_from_slice(item);
    }

    fn reindex(&mut self, slots: usize) {
        self.slots.clear();
        self.slots.resize(slots, EMPTY);
        for (position, counter) in self.counters.iter().enumerate() {
            let mut slot = counter.hash as usize & (slots - 1);
            while self.slots[slot] != EMPTY {
                slot = (slot + 1) & (slots - 1);
            }
            self.slots[slot] = position as u32;
        }
    }

    #[inline]
    fn purge_if_full(&mut self) {
        if self.counters.len() > 2 * self.capacity() {
            self.purge();
        }
    }

    /// Keeps the leading counters, and raises the floor to the best of the others.
    fn purge(&mut self) {
        // Ties are settled by hash, never by position, which saving does not keep.
        let rank = |counter: &Counter| u128::from(!counter.lead) << 64 | u128::from(counter.hash);
        let mut ranks: Vec<_> = self.counters.iter().map(rank).collect();
        let best_dropped = *ranks.select_nth_unstable(self.capacity()).1;
        let rise = !(best_dropped >> 64) as u64;
        self.floor = self.floor.saturating_add(rise);

        // Half of them stay, so a branch here would be a coin toss.
        let mut kept = 0;
        for position in 0..self.counters.len() {
            let counter = self.counters[position];
            self.counters[kept] = counter;
            kept += usize::from(rank(&counter) < best_dropped);
        }
        self.counters.truncate(kept);
        let mut end = 0;
        for counter in &mut self.counters {
            let item = counter.start..counter.start + counter.len;
            self.bytes.copy_within(item, end);
            (counter.start, counter.lead) = (end, counter.lead - rise);
            end += counter.len;
        }
        self.bytes.truncate(end);
        self.reindex(self.slots.len());
    }
}

impl Summary for TopK {
    type Item = [u8];
    /// From the most frequent; a tie puts the smaller bytes first.
    type Answer = Vec<Frequent>;

    #[inline(always)]
    fn update(&mut self, item: &[u8]) {
        self.update_repeated(item, 1);
    }

    fn merge(&mut self, other: &Self) -> Result<(), Mismatch> {
        require_equal("k", self.k, other.k)?;
        self.floor = self.floor.saturating_add(other.floor);
        for counter in &other.counters {
            self.add(
                counter.hash,
                other.item(counter),
                counter.seen,
                counter.lead,
            );
        }
        self.purge_if_full();
        Ok(())
    }

    fn finish(&self) -> Vec<Frequent> {
        let mut counters: Vec<_> = self.counters.iter().collect();
        counters.sort_unstable_by_key(|counter| (Reverse(counter.seen), self.item(counter)));
        let frequent = |counter: &&Counter| {
            let (low, high) = (counter.seen, counter.lead.saturating_add(self.floor));
            Frequent {
                item: self.item(counter).to_vec(),
                count: Estimate {
                    value: low,
                    low,
                    high,
                    is_exact: low == high,
                },
            }
        };
        counters.iter().take(self.k).map(frequent).collect()
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        self.counters.capacity() * size_of::<Counter>()
            + self.slots.capacity() * size_of::<u32>()
            + self.bytes.capacity()
    }
}

impl Sealed for TopK {
    const KIND: Kind = Kind::TopK;
    /// `k`, the floor, and each item with `seen` and `lead`, ascending.
    type Body = (usize, u64, Vec<(Vec<u8>, u64, u64)>);

    fn to_body(&self) -> Self::Body {
        let mut counters: Vec<_> = self
            .counters
            .iter()
            .map(|counter| (self.item(counter).to_vec(), counter.seen, counter.lead))
            .collect();
        counters.sort_unstable();
        (self.k, self.floor, counters)
    }

    fn from_body((k, floor, counters): Self::Body) -> Option<Self> {
        let mut sketch = Self {
            floor,
            ..Self::new(k).ok()?
        };
        let is_valid = counters.len() <= 2 * sketch.capacity()
            && counters.is_sorted_by(|left, right| left.0 < right.0)
            && counters
                .iter()
                .all(|&(_, seen, lead)| (lead.max(1)..=lead.saturating_add(floor)).contains(&seen));
        is_valid.then(|| {
            counters
                .iter()
                .for_each(|(item, seen, lead)| sketch.add(hash_text(item), item, *seen, *lead));
            sketch
        })
    }
}

serde_by_seal!(TopK);
