//! Finds the values at given ranks without sorting. Ranks ascend, and count from zero.

use partwise_query::Result;
use partwise_query::source::Piece;
use rayon::prelude::*;

use super::ranked::Ranked;
use crate::shuffle::Partition;

/// A sample of this size brackets a rank within about 2% of the entries.
const SAMPLE_ENTRIES: usize = 1 << 14;

/// A value that occurs `weight` times.
#[derive(Clone)]
pub(super) struct Entry<T> {
    pub(super) value: T,
    pub(super) weight: u64,
}

impl<T> Entry<T> {
    pub(super) fn once(value: T) -> Self {
        Self { value, weight: 1 }
    }
}

/// An [`Entry`], or a bare word, which occurs once.
pub(super) trait Weighted {
    type Value: Ranked;
    fn value(&self) -> &Self::Value;
    fn weight(&self) -> u64;
}

impl<T: Ranked> Weighted for Entry<T> {
    type Value = T;

    fn value(&self) -> &T {
        &self.value
    }

    fn weight(&self) -> u64 {
        self.weight
    }
}

impl Weighted for i64 {
    type Value = Self;

    fn value(&self) -> &Self {
        self
    }

    fn weight(&self) -> u64 {
        1
    }
}

/// `total` is the weight of all `entries`, which end up reordered.
pub(super) fn select_in_memory<E: Weighted>(
    entries: &mut [E],
    ranks: &[u64],
    total: u64,
) -> Vec<E::Value> {
    let mut values = Vec::with_capacity(ranks.len());
    quickselect(entries, ranks, 0..total, true, &mut values);
    values
}

/// The values of `sample` that lie `margin` below and above a `share` of its weight.
pub(super) fn bracket<T: Ranked>(sample: &mut [Entry<T>], share: f64, margin: f64) -> [T; 2] {
    let weight: u64 = sample.iter().map(|entry| entry.weight).sum();
    let ranks = [share - margin, share + margin]
        .map(|share| ((share * weight as f64) as u64).min(weight - 1));
    let values = select_in_memory(sample, &ranks, weight);
    [values[0].clone(), values[1].clone()]
}

/// The entries hold the ranks in `span`. Guessing from the weights hits at once when they are
/// even; halving at every other step bounds the work when they are not.
fn quickselect<E: Weighted>(
    entries: &mut [E],
    ranks: &[u64],
    span: std::ops::Range<u64>,
    guesses: bool,
    values: &mut Vec<E::Value>,
) {
    let Some(&rank) = ranks.get(ranks.len() / 2) else {
        return;
    };
    let (count, weight) = (entries.len(), span.end - span.start);
    let is_even = weight == count as u64;
    let position = match guesses || is_even {
        true => (u128::from(rank - span.start) * count as u128 / u128::from(weight)) as usize,
        false => count / 2,
    };
    let (below, pivot, above) =
        entries.select_nth_unstable_by(position, |a, b| a.value().cmp(b.value()));
    let start = span.start
        + if is_even {
            position as u64
        } else {
            below.iter().map(E::weight).sum()
        };
    let end = start + pivot.weight();
    let (first, last) = (
        ranks.partition_point(|&rank| rank < start),
        ranks.partition_point(|&rank| rank < end),
    );
    quickselect(below, &ranks[..first], span.start..start, !guesses, values);
    values.extend(std::iter::repeat_n(pivot.value().clone(), last - first));
    quickselect(above, &ranks[last..], end..span.end, !guesses, values);
}

/// Reads the partition a few times on all threads, and never holds much more than `most_entries`.
///
/// After Floyd and Rivest, "Expected time bounds for selection" (1975): two sampled values bracket
/// a rank, a pass counts what lies around them, and the search goes on in one of the gaps.
pub(super) fn select_in_passes<T: Ranked>(
    partition: &Partition,
    entries: &(dyn Fn(&Piece) -> Result<Vec<Entry<T>>> + Sync),
    most_entries: usize,
    ranks: &[u64],
    total: u64,
) -> Result<Vec<T>> {
    let everything = Gap {
        above: None,
        below: None,
        first_rank: 0,
        weight: total,
        entries: partition.rows(),
    };
    Passes {
        partition,
        entries,
        most_entries,
    }
    .select(&everything, ranks)
}

/// The entries strictly between two values.
struct Gap<'v, T> {
    above: Option<&'v T>,
    below: Option<&'v T>,
    first_rank: u64,
    weight: u64,
    entries: usize,
}

impl<T: Ranked> Gap<'_, T> {
    #[inline]
    fn holds(&self, value: &T) -> bool {
        self.above.is_none_or(|above| value > above) & self.below.is_none_or(|below| value < below)
    }
}

struct Passes<'p, T> {
    partition: &'p Partition<'p>,
    entries: &'p (dyn Fn(&Piece) -> Result<Vec<Entry<T>>> + Sync),
    most_entries: usize,
}

impl<T: Ranked> Passes<'_, T> {
    fn select(&self, gap: &Gap<T>, ranks: &[u64]) -> Result<Vec<T>> {
        let Some(&rank) = ranks.get(ranks.len() / 2) else {
            return Ok(Vec::new());
        };
        if gap.entries <= self.most_entries {
            let ranks: Vec<_> = ranks.iter().map(|rank| rank - gap.first_rank).collect();
            return Ok(select_in_memory(
                &mut self.sample(gap, 1)?,
                &ranks,
                gap.weight,
            ));
        }
        let mut sample = self.sample(
            gap,
            gap.entries.div_ceil(SAMPLE_ENTRIES.min(self.most_entries)),
        )?;
        let share = (rank - gap.first_rank) as f64 / gap.weight as f64;
        // Three standard errors of a sampled median, but narrow enough to shrink the gap.
        let margin = (1.5 / (sample.len() as f64).sqrt()).min(0.125);
        let pivots = bracket(&mut sample, share, margin);
        let (low, high) = (&pivots[0], &pivots[1]);

        let mut values = Vec::with_capacity(ranks.len());
        let (mut first_rank, mut ranks) = (gap.first_rank, ranks);
        let edges = [gap.above, Some(low), Some(high), gap.below];
        for (class, (weight, entries)) in self.count(gap, low, high)?.into_iter().enumerate() {
            let (inside, later) =
                ranks.split_at(ranks.partition_point(|&rank| rank < first_rank + weight));
            if class % 2 == 1 {
                values.extend(std::iter::repeat_n(pivots[class / 2].clone(), inside.len()));
            } else {
                let (above, below) = (edges[class / 2], edges[class / 2 + 1]);
                values.extend(self.select(
                    &Gap {
                        above,
                        below,
                        first_rank,
                        weight,
                        entries,
                    },
                    inside,
                )?);
            }
            (first_rank, ranks) = (first_rank + weight, later);
        }
        Ok(values)
    }

    /// Every `stride`th entry of the gap in each parcel, and so at least one in all.
    fn sample(&self, gap: &Gap<T>, stride: usize) -> Result<Vec<Entry<T>>> {
        let parts = self.pass(|entries| {
            entries
                .into_iter()
                .filter(|entry| gap.holds(&entry.value))
                .step_by(stride)
                .collect::<Vec<_>>()
        })?;
        Ok(parts.concat())
    }

    /// The weight and number of the gap's entries below `low`, at it, between, at `high`, and above.
    fn count(&self, gap: &Gap<T>, low: &T, high: &T) -> Result<[(u64, usize); 5]> {
        let parts = self.pass(|entries| {
            let mut counts = [(0, 0); 5];
            for Entry { value, weight } in entries.iter().filter(|entry| gap.holds(&entry.value)) {
                let past_low = usize::from(value > low);
                let class = usize::from(value >= low)
                    + past_low * (1 + usize::from(value >= high) + usize::from(value > high));
                counts[class] = (counts[class].0 + weight, counts[class].1 + 1);
            }
            counts
        })?;
        let add = |a: [(u64, usize); 5], b: [(u64, usize); 5]| {
            std::array::from_fn(|at| (a[at].0 + b[at].0, a[at].1 + b[at].1))
        };
        Ok(parts.into_iter().fold([(0, 0); 5], add))
    }

    fn pass<R: Send>(&self, look: impl Fn(Vec<Entry<T>>) -> R + Sync) -> Result<Vec<R>> {
        self.partition
            .parcels
            .par_iter()
            .map(|parcel| Ok(look(parcel.peek(self.entries)??)))
            .collect()
    }
}
