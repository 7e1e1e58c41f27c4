//! The values that have left the buffer.

use serde::{Deserialize, Serialize};
use tdigest::TDigest;

use super::digest::{self, Digest};
use super::{Point, search};
use crate::sketch::checked_total;

/// Up to this many different values are counted exactly.
const EXACT_LIMIT: usize = search::MAX_CELLS;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::sketch) struct Settled {
    pub(super) finite: Finite,
    /// How many were minus infinity, infinity and NaN. They would corrupt a digest.
    pub(super) non_finite: [u64; 3],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Finite {
    /// Each value with its count, ascending.
    Counted(Vec<Point>),
    Digested(Digest),
}

impl Default for Finite {
    fn default() -> Self {
        Self::Counted(Vec::new())
    }
}

impl Finite {
    pub(super) fn points(&self) -> &Vec<Point> {
        match self {
            Self::Counted(counts) => counts,
            Self::Digested(digest) => &digest.centroids,
        }
    }

    fn counts(&self) -> Option<&[Point]> {
        if let Self::Counted(counts) = self {
            Some(counts)
        } else {
            None
        }
    }

    fn to_library(&self) -> Option<TDigest> {
        match self {
            Self::Counted(counts) => Digest::of_counts(counts).as_ref().map(Digest::to_library),
            Self::Digested(digest) => Some(digest.to_library()),
        }
    }
}

impl Settled {
    /// Takes all of `values`. Unless it `may_compress`, what is exact stays exact.
    pub(super) fn add(&mut self, values: &mut Vec<f64>, may_compress: bool) {
        let mut all_finite = true;
        for value in values.iter_mut() {
            // Turns -0.0 into 0.0.
            *value += 0.0;
            all_finite &= value.is_finite();
        }
        if !all_finite {
            for value in values.extract_if(.., |value| !value.is_finite()) {
                let count = &mut self.non_finite[if value.is_nan() {
                    2
                } else {
                    usize::from(value > 0.0)
                }];
                *count = count.saturating_add(1);
            }
        }
        match &mut self.finite {
            Finite::Counted(counts) => {
                count_known(counts, values);
                search::sort(values);
                let runs = values.chunk_by(|left, right| left == right);
                if may_compress && runs.clone().count() > EXACT_LIMIT {
                    let digest = self.finite.to_library().unwrap_or_else(digest::empty);
                    self.set_digest(&digest.merge_sorted(values.clone()));
                } else if !values.is_empty() {
                    counts.extend(runs.map(|run| (run[0], run.len() as u64)));
                    combine_equal(counts);
                }
            }
            Finite::Digested(digest) => digest.add(values),
        }
        values.clear();
        if may_compress {
            self.compress_if_varied();
        }
    }

    fn compress_if_varied(&mut self) {
        if self.finite.points().len() > EXACT_LIMIT
            && let Some(digest) = self.finite.to_library()
        {
            self.set_digest(&digest);
        }
    }

    fn set_digest(&mut self, digest: &TDigest) {
        self.finite = Finite::Digested(Digest::from_library(digest));
    }

    pub(super) fn merge_all(&mut self, others: &[&Self]) {
        for other in others {
            self.non_finite
                .iter_mut()
                .zip(other.non_finite)
                .for_each(|(own, count)| *own = own.saturating_add(count));
        }
        let all = [&self.finite]
            .into_iter()
            .chain(others.iter().map(|other| &other.finite));
        let parts: Vec<&Finite> = all.filter(|part| !part.points().is_empty()).collect();
        if let [only] = parts[..] {
            self.finite = only.clone();
        } else if let Some(counts) = parts
            .iter()
            .map(|part| part.counts())
            .collect::<Option<Vec<_>>>()
        {
            let mut counts = counts.concat();
            combine_equal(&mut counts);
            self.finite = Finite::Counted(counts);
            self.compress_if_varied();
        } else {
            self.set_digest(&TDigest::merge_digests(
                parts.into_iter().filter_map(Finite::to_library).collect(),
            ));
        }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + self.finite.points().capacity() * size_of::<Point>()
    }

    pub(super) fn is_valid(&self) -> bool {
        let points = self.finite.points();
        let has_shape = match &self.finite {
            Finite::Counted(counts) => {
                counts.len() <= EXACT_LIMIT && counts.is_sorted_by(|left, right| left.0 < right.0)
            }
            Finite::Digested(digest) => digest.is_valid(),
        };
        has_shape
            && points
                .iter()
                .all(|&(value, weight)| value.is_finite() && weight > 0)
            && checked_total(points.iter().map(|point| point.1).chain(self.non_finite)).is_some()
    }
}

/// Moves the values that `counts` already has from `values` to it, so that they need no sorting.
fn count_known(counts: &mut [Point], values: &mut Vec<f64>) {
    if !counts.is_empty() {
        let mut cells = search::cells(counts[1..].iter().map(|point| point.0), values).into_iter();
        values.retain(|&value| {
            let (known, count) = &mut counts[cells.next().map_or(0, usize::from)];
            *count = count.saturating_add(u64::from(*known == value));
            *known != value
        });
    }
}

/// Sorts counts that come in ascending runs, and adds up those of equal values.
fn combine_equal(counts: &mut Vec<Point>) {
    counts.sort_by(|left, right| left.0.total_cmp(&right.0));
    counts.dedup_by(|next, kept| {
        let is_equal = next.0 == kept.0;
        if is_equal {
            kept.1 = kept.1.saturating_add(next.1);
        }
        is_equal
    });
    counts.shrink_to_fit();
}
