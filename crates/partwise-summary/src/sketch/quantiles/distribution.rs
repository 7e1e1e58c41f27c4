//! Reading quantiles from a finished sketch.

use tdigest::TDigest;

use super::Point;
use super::digest::{due_weight, total_weight};
use super::settled::{Finite, Settled};
use crate::{Estimate, Ordered, Position};

/// The answer of [`Quantiles`](super::Quantiles), from which any number of quantiles can be read.
#[derive(Clone, Debug)]
pub struct Distribution {
    finite: Ranked,
    /// The first ranks of the finite values, infinity and NaN, and the rank after the last.
    starts: [u64; 4],
}

#[derive(Clone, Debug)]
enum Ranked {
    /// Each value with the number of values up to and including it.
    Exact(Vec<Point>),
    Estimated(TDigest),
}

impl Distribution {
    pub(super) fn of(
        Settled {
            finite,
            non_finite: [below, above, nan],
        }: Settled,
    ) -> Self {
        let mut starts = [below, total_weight(finite.points()), above, nan];
        accumulate(starts.iter_mut());
        let finite = match finite {
            Finite::Counted(mut counts) => {
                accumulate(counts.iter_mut().map(|point| &mut point.1));
                Ranked::Exact(counts)
            }
            Finite::Digested(digest) => Ranked::Estimated(digest.to_library()),
        };
        Self { finite, starts }
    }

    /// The number of values.
    pub fn count(&self) -> u64 {
        self.starts[3]
    }

    /// The least and the greatest finite value, if there is any.
    pub fn finite_range(&self) -> Option<(f64, f64)> {
        let [first, end, ..] = self.starts;
        (first < end).then(|| (self.value_at(first), self.value_at(end - 1)))
    }

    /// A quantile from 0 to 1; `None` outside that range, or without values.
    ///
    /// The interval spans the values one centroid's weight to either side: 0.4% of the ranks at
    /// the median, 0.06% at the 99th percentile.
    pub fn quantile(&self, quantile: f64) -> Option<Estimate<f64>> {
        let position = Position::new(self.count(), quantile)?;
        let value = f64::keep(
            &position.interpolate(self.value_at(position.below), self.value_at(position.above)),
        );
        let [first, end, ..] = self.starts;
        // A digest knows its minimum and maximum.
        let is_known = position.above <= first || position.below >= end.saturating_sub(1);
        if is_known || matches!(self.finite, Ranked::Exact(_)) {
            return Some(Estimate::exact(value));
        }
        let count = (end - first) as f64;
        let rank = position.below.saturating_sub(first) as f64;
        // The outermost centroids hold 8 in a million of the values.
        let margin = (due_weight(rank, count).max(count * 1e-5) as u64).saturating_add(2);
        let low = position
            .below
            .saturating_sub(margin)
            .max(first.min(position.below));
        let high = position
            .above
            .saturating_add(margin)
            .min((end - 1).max(position.above));
        Some(Estimate {
            value,
            low: self.value_at(low),
            high: self.value_at(high),
            is_exact: false,
        })
    }

    /// The share of the values, from 0 to 1, that are at or below the finite `value`; `None`
    /// without values. It is exact whenever the median is.
    pub fn share_up_to(&self, value: f64) -> Option<f64> {
        let finite = match &self.finite {
            Ranked::Exact(counts) => counts[..counts.partition_point(|point| point.0 <= value)]
                .last()
                .map_or(0.0, |point| point.1 as f64),
            Ranked::Estimated(_) if value.is_nan() => 0.0,
            Ranked::Estimated(digest) => digest.estimate_rank(value)? * digest.count(),
        };
        (self.count() > 0).then(|| (self.starts[0] as f64 + finite) / self.count() as f64)
    }

    fn value_at(&self, rank: u64) -> f64 {
        let [first, infinite, nan, _] = self.starts;
        if rank < first {
            return f64::NEG_INFINITY;
        } else if rank >= infinite {
            return if rank < nan { f64::INFINITY } else { f64::NAN };
        }
        let (rank, count) = (rank - first, infinite - first);
        match &self.finite {
            Ranked::Exact(counts) => counts[counts.partition_point(|point| point.1 <= rank)].0,
            Ranked::Estimated(digest) => {
                let share = match rank {
                    0 => 0.0,
                    _ if rank == count - 1 => 1.0,
                    _ => (rank as f64 + 0.5) / count as f64,
                };
                digest
                    .estimate_quantile(share)
                    .expect("a digest is never empty")
            }
        }
    }
}

/// Replaces counts by their running total.
fn accumulate<'a>(counts: impl Iterator<Item = &'a mut u64>) {
    let mut total = 0;
    for count in counts {
        total = count.saturating_add(total);
        *count = total;
    }
}
