//! The partition count at which balanced work is cheapest.

use std::iter::successors;
use std::num::NonZeroU64;

use crate::Constants;

impl Constants {
    /// The partition count that makes [`Work::balanced`](crate::Work::balanced) cheapest; of equally
    /// cheap ones, the smallest. No rows are best left in one partition.
    pub fn best_partitions(&self, rows: u64, groups_per_partition: u64) -> NonZeroU64 {
        let rows = rows.max(1);
        let cost = |partitions: u64, critical_path_rows: f64| {
            let rows_shuffled = partitions as f64 * groups_per_partition as f64;
            self.units(rows, critical_path_rows, rows_shuffled, partitions)
                .total
        };
        let true_cost = |partitions: u64| cost(partitions, rows.div_ceil(partitions) as f64);

        // If rows could be cut in pieces, the cost would be a convex curve that lies under the true
        // one and is lowest at a square root. So walk away from that point in both directions, until
        // even the curve is above the best true cost seen.
        let lower_bound = |partitions: u64| cost(partitions, rows as f64 / partitions as f64);
        let lowest = (self.touch * rows as f64 / cost(1, 0.0)).sqrt();

        // Among counts with the same critical path only the smallest can win: step from one such
        // count to the next.
        let smallest_like = |partitions: u64| rows.div_ceil(rows.div_ceil(partitions));
        let fewer = |&partitions: &u64| (partitions > 1).then(|| smallest_like(partitions - 1));
        let more = |&partitions: &u64| {
            (partitions < rows).then(|| rows.div_ceil(rows.div_ceil(partitions) - 1))
        };

        let start = smallest_like((lowest as u64).clamp(1, rows));
        let mut best = start;
        for partitions in successors(fewer(&start), fewer) {
            if lower_bound(partitions) > true_cost(best) {
                break;
            }
            if true_cost(partitions) <= true_cost(best) {
                best = partitions;
            }
        }
        for partitions in successors(more(&start), more) {
            if lower_bound(partitions) >= true_cost(best) {
                break;
            }
            if true_cost(partitions) < true_cost(best) {
                best = partitions;
            }
        }
        NonZeroU64::new(best).unwrap_or(NonZeroU64::MIN)
    }
}
