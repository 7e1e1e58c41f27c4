//! The t-digest stage. `tdigest` compresses, merges and estimates; this module saves it most of
//! the sorting, and keeps its centroids in a form that can be saved.

use serde::{Deserialize, Serialize};
use tdigest::{Centroid, TDigest};

use super::{Point, search};

/// The most centroids in a digest. At 100 the rank error after many merges is twenty times larger.
const SIZE: usize = 500;
/// A centroid takes new values without a sort until it is this much above its due weight.
const SLACK: f64 = 1.5;

/// The weight that the library's scale gives a centroid at `rank` among `count` values.
pub(super) fn due_weight(rank: f64, count: f64) -> f64 {
    (8.0 * count * rank.min(count - rank).max(0.0)).sqrt() / SIZE as f64
}

pub(super) fn empty() -> TDigest {
    TDigest::new_with_size(SIZE)
}

pub(super) fn total_weight(points: &[Point]) -> u64 {
    points
        .iter()
        .fold(0, |total, point| total.saturating_add(point.1))
}

/// Summarises at least one finite value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Digest {
    pub(super) centroids: Vec<Point>,
    pub(super) min: f64,
    pub(super) max: f64,
}

impl Digest {
    /// Exact counts as a digest that is not yet compressed.
    pub(super) fn of_counts(counts: &[Point]) -> Option<Self> {
        let total: f64 = counts.iter().map(|point| point.1 as f64).sum();
        let mut centroids = Vec::with_capacity(counts.len());
        let mut rank = 0.0;
        // As one centroid, a frequent value would be read as a spread of values.
        for &(value, mut count) in counts {
            while count > 0 {
                let piece =
                    ((due_weight(rank, total) / 4.0).max(total * 1e-6) as u64).clamp(1, count);
                centroids.push((value, piece));
                rank += piece as f64;
                count -= piece;
            }
        }
        Some(Self {
            centroids,
            min: counts.first()?.0,
            max: counts.last()?.0,
        })
    }

    pub(super) fn to_library(&self) -> TDigest {
        let centroids = self
            .centroids
            .iter()
            .map(|&(mean, weight)| Centroid::new(mean, weight as f64))
            .collect();
        let count = total_weight(&self.centroids) as f64;
        TDigest::new(centroids, 0.0, count, Some(self.max), Some(self.min), SIZE)
    }

    pub(super) fn from_library(digest: &TDigest) -> Self {
        let (min, max) = digest
            .min()
            .zip(digest.max())
            .expect("a digest is never empty");
        let centroids = digest
            .centroids()
            .iter()
            .map(|centroid| (centroid.mean(), centroid.weight() as u64))
            .collect();
        Self {
            centroids,
            min,
            max,
        }
    }

    /// Takes in finite values. Most join their nearest centroid; the library places the others.
    pub(super) fn add(&mut self, values: &[f64]) {
        let edges = self
            .centroids
            .windows(2)
            .map(|pair| pair[0].0.midpoint(pair[1].0));
        let cells = search::cells(edges, values);
        // Per centroid: its mean, and the summed distances and number of the values nearest to it.
        let mut arrivals: Vec<_> = self
            .centroids
            .iter()
            .map(|centroid| (centroid.0, 0.0, 0u64))
            .collect();
        for (&value, &cell) in values.iter().zip(&cells) {
            let (mean, distances, count) = &mut arrivals[usize::from(cell)];
            *distances += value - *mean;
            *count += 1;
        }

        let total = total_weight(&self.centroids) as f64 + values.len() as f64;
        let last = arrivals.len() - 1;
        let mut rank = 0.0;
        let mut refused = [false; search::MAX_CELLS];
        for (cell, (centroid, (_, distances, count))) in
            self.centroids.iter_mut().zip(arrivals).enumerate()
        {
            let joined = centroid.1.saturating_add(count);
            let weight = joined as f64;
            let mean = centroid.0 + distances / weight;
            // The outermost cells are left to the library, which also follows the minimum and maximum.
            let has_room = cell != 0
                && cell != last
                && weight <= SLACK * due_weight(rank + weight / 2.0, total);
            if has_room && (self.min..=self.max).contains(&mean) {
                *centroid = (mean, joined);
            } else {
                refused[cell] = true;
            }
            rank += weight;
        }

        let mut rest = vec![0.0; values.len()];
        let mut rest_len = 0;
        for (&value, &cell) in values.iter().zip(&cells) {
            rest[rest_len] = value;
            rest_len += usize::from(refused[usize::from(cell) % search::MAX_CELLS]);
        }
        rest.truncate(rest_len);
        search::sort(&mut rest);
        *self = Self::from_library(&self.to_library().merge_sorted(rest));
    }

    pub(super) fn is_valid(&self) -> bool {
        let means = self.centroids.iter().map(|centroid| centroid.0);
        (1..=SIZE).contains(&self.centroids.len())
            && self.min.is_finite()
            && self.max.is_finite()
            && [self.min]
                .into_iter()
                .chain(means)
                .chain([self.max])
                .is_sorted()
    }
}
