//! How often any one value occurred.

use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

use super::seal::{Kind, Sealed, serde_by_seal};
use super::{Estimate, OutOfRange, checked_total, require_equal, require_within};
use crate::{Mismatch, Summary};

/// The Count-Min sketch (Cormode and Muthukrishnan 2005). An item is a [`hash`](crate::hash), and
/// the answer of [`finish`](Summary::finish) is the number of items.
///
/// It is exact up to `width / 2` distinct hashes, and then takes `8 * width * depth` bytes. Its
/// answers are the same for any order of updates and merges.
#[derive(Clone, Debug)]
pub struct CountMin {
    shape: Shape,
    items: u64,
    counts: Counts,
}

#[derive(Clone, Copy, Debug)]
struct Shape {
    width: u32,
    depth: u32,
}

impl Shape {
    fn exact_limit(self) -> usize {
        self.width as usize / 2
    }

    fn cell_count(self) -> usize {
        self.width as usize * self.depth as usize
    }

    /// The counter of `hash` in each row.
    #[inline]
    fn cells(self, hash: u64) -> impl Iterator<Item = usize> {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let (width, mut mixed) = (u64::from(self.width), hash);
        (0..u64::from(self.depth)).map(move |row| {
            // Mixed anew for each row, so that hashes that meet in one are strangers in the next.
            mixed = (mixed ^ mixed >> 32).wrapping_mul(GOLDEN_RATIO);
            (row * width + (((mixed >> 32) * width) >> 32)) as usize
        })
    }
}

#[derive(Clone, Debug)]
enum Counts {
    ByHash(HashTable<(u64, u64)>),
    Grid(Box<[u64]>),
}

impl CountMin {
    /// An empty sketch of `depth` rows of `width` counters. The default is 5 rows of 2,048.
    ///
    /// # Errors
    /// The width is not from 2 to 262,144, or the depth not from 1 to 16.
    pub fn new(width: u32, depth: u32) -> Result<Self, OutOfRange> {
        require_within("width", width as usize, 2..=1 << 18)?;
        require_within("depth", depth as usize, 1..=16)?;
        Ok(Self {
            shape: Shape { width, depth },
            ..Self::default()
        })
    }

    /// Takes in `times` copies of `hash`.
    #[inline]
    pub fn update_repeated(&mut self, hash: &u64, times: u64) {
        if times > 0 {
            self.items = self.items.saturating_add(times);
            self.add(*hash, times);
        }
    }

    /// How often `hash` occurred. The truth is never above the estimate. It is more than
    /// `e / width` of all items below it, and so below `low`, with a chance of at most `e^-depth`.
    pub fn estimate(&self, hash: u64) -> Estimate<u64> {
        match &self.counts {
            Counts::ByHash(counts) => Estimate::exact(
                counts
                    .find(hash, |entry| entry.0 == hash)
                    .map_or(0, |entry| entry.1),
            ),
            Counts::Grid(grid) => {
                let value = self
                    .shape
                    .cells(hash)
                    .fold(u64::MAX, |least, cell| least.min(grid[cell]));
                let error = std::f64::consts::E * self.items as f64 / f64::from(self.shape.width);
                Estimate {
                    value,
                    low: value.saturating_sub(error as u64),
                    high: value,
                    is_exact: value == 0,
                }
            }
        }
    }

    fn add(&mut self, hash: u64, times: u64) {
        match &mut self.counts {
            Counts::Grid(grid) => self
                .shape
                .cells(hash)
                .for_each(|cell| grid[cell] = grid[cell].saturating_add(times)),
            Counts::ByHash(counts) => {
                let entry = counts
                    .entry(hash, |entry| entry.0 == hash, |entry| entry.0)
                    .or_insert((hash, 0))
                    .into_mut();
                entry.1 = entry.1.saturating_add(times);
                if counts.len() > self.shape.exact_limit() {
                    self.switch_to(vec![0; self.shape.cell_count()].into());
                }
            }
        }
    }

    /// Goes on with `grid`, to which all counts so far are added.
    fn switch_to(&mut self, grid: Box<[u64]>) {
        let before = std::mem::replace(&mut self.counts, Counts::Grid(grid));
        self.absorb(&before);
    }

    fn absorb(&mut self, other: &Counts) {
        match (&mut self.counts, other) {
            (_, Counts::ByHash(counts)) => counts
                .iter()
                .for_each(|&(hash, times)| self.add(hash, times)),
            (Counts::Grid(own), Counts::Grid(grid)) => {
                own.iter_mut()
                    .zip(grid)
                    .for_each(|(own, &count)| *own = own.saturating_add(count));
            }
            (Counts::ByHash(_), Counts::Grid(grid)) => self.switch_to(grid.clone()),
        }
    }
}

impl Default for CountMin {
    fn default() -> Self {
        Self {
            shape: Shape {
                width: 2048,
                depth: 5,
            },
            items: 0,
            counts: Counts::ByHash(HashTable::new()),
        }
    }
}

impl Summary for CountMin {
    type Item = u64;
    type Answer = u64;

    #[inline]
    fn update(&mut self, hash: &u64) {
        self.update_repeated(hash, 1);
    }

    fn merge(&mut self, other: &Self) -> Result<(), Mismatch> {
        require_equal(
            "width",
            self.shape.width as usize,
            other.shape.width as usize,
        )?;
        require_equal(
            "depth",
            self.shape.depth as usize,
            other.shape.depth as usize,
        )?;
        self.items = self.items.saturating_add(other.items);
        self.absorb(&other.counts);
        Ok(())
    }

    fn finish(&self) -> u64 {
        self.items
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        match &self.counts {
            Counts::ByHash(counts) => counts.allocation_size(),
            Counts::Grid(grid) => size_of_val(&**grid),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum SavedCounts {
    /// Ascending.
    ByHash(Vec<(u64, u64)>),
    Grid(Box<[u64]>),
}

impl Sealed for CountMin {
    const KIND: Kind = Kind::CountMin;
    type Body = (u32, u32, SavedCounts);

    fn to_body(&self) -> Self::Body {
        let counts = match &self.counts {
            Counts::ByHash(counts) => {
                let mut counts: Vec<_> = counts.iter().copied().collect();
                counts.sort_unstable();
                SavedCounts::ByHash(counts)
            }
            Counts::Grid(grid) => SavedCounts::Grid(grid.clone()),
        };
        (self.shape.width, self.shape.depth, counts)
    }

    fn from_body((width, depth, counts): Self::Body) -> Option<Self> {
        let mut sketch = Self::new(width, depth).ok()?;
        match counts {
            SavedCounts::ByHash(counts) if counts.len() <= sketch.shape.exact_limit() => {
                counts
                    .iter()
                    .for_each(|(hash, times)| sketch.update_repeated(hash, *times));
            }
            SavedCounts::Grid(grid) if grid.len() == sketch.shape.cell_count() => {
                // Every item is counted once in each row.
                let mut totals = grid
                    .chunks(width as usize)
                    .map(|row| checked_total(row.iter().copied()));
                sketch.items = totals.next()??;
                totals
                    .all(|total| total == Some(sketch.items))
                    .then_some(())?;
                sketch.counts = Counts::Grid(grid);
            }
            _ => return None,
        }
        Some(sketch)
    }
}

serde_by_seal!(CountMin);
