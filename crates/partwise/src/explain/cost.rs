//! Prices a query on one measured layout.

use std::num::NonZeroU64;

use ahash::AHashMap;
use partwise_model::{Constants, Scaling, Work};
use partwise_query::PartitionKey;
use partwise_query::aggregate::Kind;

use super::survey::{LayoutCounts, Survey};
use super::{Count, HeavyKey, Layout, PartitionSize, Subject};

const HEAVIEST_SHOWN: usize = 3;

/// One way for the partitions to arrive at the answer.
#[derive(Clone, Copy)]
struct Route {
    critical_path_rows: u64,
    rows_moved: u64,
    /// The partial or finished rows that the partitions send.
    rows_sent: u64,
    /// Whether those are partials, of which each further partition sends more.
    merges: bool,
    estimated: bool,
}

/// A measured layout.
struct Measured<'m> {
    counts: &'m LayoutCounts,
    survey: &'m Survey,
    is_hashed: bool,
    partitions: u64,
    largest: u64,
}

pub(super) fn layout(
    subject: &Subject,
    key: &PartitionKey,
    counts: &LayoutCounts,
    survey: &Survey,
    constants: Constants,
) -> Layout {
    let (rows, distinct) = (survey.rows, counts.partitions.distinct());
    let partitions = key
        .buckets
        .map_or(distinct.count.min(rows), |buckets| buckets.get().into());
    let sizes = sizes(counts);
    let mean = rows.div_ceil(partitions.max(1));
    let measured = Measured {
        counts,
        survey,
        is_hashed: key.buckets.is_some(),
        partitions,
        largest: sizes.first().map_or(mean, |size| size.rows.max(mean)),
    };
    let aligned_by_key = key.is_aligned_with(subject.group_keys());
    let (aligned, is_sampled) = counts.alignment();
    let work = |route: &Route| Work {
        rows,
        critical_path_rows: route.critical_path_rows,
        rows_shuffled: route.rows_moved + route.rows_sent,
        partitions,
    };
    let total = |route: &Route| constants.price(&work(route)).total;
    let routes = measured.routes(subject, aligned).into_iter();
    let route = routes.min_by(|a, b| total(a).total_cmp(&total(b)));
    let route = route.expect("some route always exists");

    // Groups of fewer than two rows each will keep coming as rows do; others have all been seen.
    let fixed = if 2 * route.rows_sent > rows {
        0
    } else {
        route.rows_sent
    };
    let scaling = Scaling::of(&work(&route), fixed);
    let partials_per_partition = u64::from(route.merges) * fixed.div_ceil(partitions.max(1));
    let best = constants.best_partitions(rows, partials_per_partition);
    let units = constants.price(&work(&route));
    let values = counts.hashed.as_ref().unwrap_or(&counts.partitions);
    let heaviest = values.heaviest().into_iter().take(HEAVIEST_SHOWN);
    let estimates = [
        ("partitions", distinct.estimated),
        ("sizes", distinct.estimated),
        ("heaviest", values.distinct().estimated),
        ("aligned", is_sampled && !aligned_by_key),
        ("rows_shuffled", route.estimated),
    ];
    let mut layout = Layout {
        key: key.text.clone(),
        partitions,
        sizes,
        skew: (rows > 0).then(|| measured.largest as f64 * partitions as f64 / rows as f64),
        heaviest: (heaviest.map(|key| HeavyKey {
            value: key.name(),
            rows: key.rows,
        }))
        .collect(),
        aligned: subject.aggregation().map(|_| aligned),
        aligned_by_key,
        rows_moved: route.rows_moved,
        rows_shuffled: route.rows_moved + route.rows_sent,
        critical_path: units.critical_path,
        shuffle: units.shuffle,
        coordination: units.coordination,
        total: units.total,
        ratio: units.ratio(),
        break_even_rows: scaling.and_then(|scaling| constants.threshold(&scaling)),
        best_partitions: best.get(),
        estimated: (estimates
            .into_iter()
            .filter_map(|(field, is)| is.then_some(field)))
        .collect(),
        scaling,
        partials_per_partition,
    };
    // That count leaves out the rows that move, which only a single partition avoids.
    let evenly = |count| constants.price(&layout.evenly(rows, count)).total;
    if evenly(NonZeroU64::MIN) <= evenly(best) {
        layout.best_partitions = 1;
    }
    layout
}

impl Layout {
    /// The same query's work if `rows` lay in `count` equal partitions.
    pub(super) fn evenly(&self, rows: u64, count: NonZeroU64) -> Work {
        let mut work = Work::balanced(rows, count, self.partials_per_partition);
        if self.rows_moved > 0 {
            work.rows_shuffled += rows - rows / count;
        }
        if self.partials_per_partition == 0 {
            work.rows_shuffled += self.rows_shuffled - self.rows_moved;
        }
        work
    }
}

fn sizes(counts: &LayoutCounts) -> Vec<PartitionSize> {
    let mut groups = AHashMap::new();
    for (partition, _) in counts.cells.iter().flat_map(|cells| cells.keys()) {
        *groups.entry(*partition).or_insert(0) += 1;
    }
    let is_exact = !counts.partitions.distinct().estimated;
    let sizes = counts
        .partitions
        .heaviest()
        .into_iter()
        .map(|partition| PartitionSize {
            name: partition.name(),
            rows: partition.rows,
            groups: groups.get(&partition.hash).copied().filter(|_| is_exact),
            run: None,
        });
    sizes.collect()
}

impl Measured<'_> {
    /// The ways that are open to the query.
    fn routes(&self, subject: &Subject, aligned: bool) -> Vec<Route> {
        let levels = subject.plan.levels();
        let in_place = Route {
            critical_path_rows: self.largest,
            rows_moved: 0,
            rows_sent: 0,
            merges: false,
            estimated: false,
        };
        let Some(aggregation) = subject.aggregation() else {
            let sorts_all = !levels[0].order.is_empty() && levels[0].limit.is_none();
            return vec![if sorts_all {
                self.spread_evenly(0)
            } else {
                in_place
            }];
        };
        // Under a total over all groups, such as their count, each partition sends one row.
        let is_totalled = levels[0].limit.is_none()
            && (levels.get(1).and_then(|outer| outer.aggregation.as_ref()))
                .is_some_and(|outer| outer.keys.is_empty() && outer.recipe().groupings.len() == 1);
        let finished = match is_totalled {
            true => Count {
                count: self.partitions,
                estimated: false,
            },
            false => self.survey.groups.distinct(),
        };
        let whole_groups = if aligned { in_place } else { self.regrouped() };
        let mut routes = vec![Route {
            rows_sent: finished.count.min(self.survey.rows),
            estimated: whole_groups.estimated || finished.estimated,
            ..whole_groups
        }];
        let all_merge =
            (aggregation.aggregates.iter()).all(|call| Kind::of(&call.function).is_some());
        if all_merge && !aligned {
            let partials = self.counts.partial_rows();
            routes.push(Route {
                rows_sent: partials.count.min(self.survey.rows),
                merges: true,
                estimated: partials.estimated,
                ..in_place
            });
        }
        routes
    }

    /// Sends every row to the partition of its group. Values are numbered in ascending order.
    fn regrouped(&self) -> Route {
        let (Some(cells), Some(ascending)) =
            (&self.counts.cells, self.counts.partitions.ascending())
        else {
            let heaviest = self.survey.groups.heaviest();
            return self.spread_evenly(heaviest.first().map_or(0, |group| group.rows));
        };
        let numbers = (0..).zip(ascending).map(|(rank, partition)| {
            let bucket = || partition.name()?.parse().ok().filter(|_| self.is_hashed);
            (partition.hash, bucket().unwrap_or(rank))
        });
        let numbers: AHashMap<_, usize> = numbers.collect();
        let (mut sizes, mut rows_moved) = (vec![0; self.partitions as usize], 0);
        for ((partition, _), cell) in cells {
            let home = cell.address.rem_euclid(self.partitions as i64) as usize;
            sizes[home] += cell.rows;
            rows_moved += cell.rows * u64::from(home != numbers[partition]);
        }
        Route {
            critical_path_rows: sizes.into_iter().max().unwrap_or(0),
            rows_moved,
            rows_sent: 0,
            merges: false,
            estimated: false,
        }
    }

    /// What dealing rows out evenly comes to, when `together` of them have to share a partition.
    fn spread_evenly(&self, together: u64) -> Route {
        let (rows, partitions) = (self.survey.rows, self.partitions.max(1));
        Route {
            critical_path_rows: together + (rows - together).div_ceil(partitions),
            rows_moved: rows - rows / partitions,
            rows_sent: 0,
            merges: false,
            estimated: true,
        }
    }
}
