//! Measures any number of layouts in one pass, in memory that does not grow with the table.

use std::collections::BTreeSet;
use std::sync::Mutex;

use ahash::AHashMap;
use partwise_engine::{Receipt, Visitor};
use partwise_query::expr::Expr;
use partwise_query::group::{Grouper, stable_hashes};
use partwise_query::sync::{lock, unlocked};
use partwise_query::{Batch, Column, PartitionKey, Result, Type, stable_row_hashes};
use partwise_summary::{DistinctCount, Summary};

use super::census::Census;
use super::{Count, Subject};

/// A worker counts this many combinations of values before it hands them over.
const MOST_AT_HAND: usize = 1 << 16;
/// The most cells, and the most groups whose partition is remembered.
const MOST_KEPT: usize = 1 << 18;

pub(super) struct Survey {
    pub(super) rows: u64,
    pub(super) groups: Census,
    pub(super) layouts: Vec<LayoutCounts>,
    pub(super) receipt: Receipt,
}

/// How the rows and groups lie in the partitions of one key.
pub(super) struct LayoutCounts {
    pub(super) partitions: Census,
    /// Of a hash, the values that are hashed.
    pub(super) hashed: Option<Census>,
    /// By the hashes of partition and group, until there are too many.
    pub(super) cells: Option<AHashMap<(u64, u64), Cell>>,
    distinct_cells: DistinctCount,
    /// `None` once a group was seen in two partitions.
    homes: Option<Homes>,
}

/// The rows of one group in one partition.
pub(super) struct Cell {
    pub(super) rows: u64,
    /// A shuffle sends them to this number modulo the partitions: an integer key, or else a hash.
    pub(super) address: i64,
}

/// The partition of each group whose hash starts with `zeros` zero bits: a sample that thins out.
#[derive(Default)]
struct Homes {
    zeros: u32,
    partition_of_group: AHashMap<u64, u64>,
}

impl Homes {
    /// Whether all that is known of the `group` lies in this `partition`.
    fn agrees(&mut self, group: u64, partition: u64) -> bool {
        if self.partition_of_group.len() > MOST_KEPT {
            self.zeros += 1;
            (self.partition_of_group).retain(|group, _| group.leading_zeros() >= self.zeros);
        }
        group.leading_zeros() < self.zeros
            || *self.partition_of_group.entry(group).or_insert(partition) == partition
    }
}

impl LayoutCounts {
    fn new(key: &PartitionKey) -> Self {
        Self {
            partitions: Census::default(),
            hashed: key.buckets.map(|_| Census::default()),
            cells: Some(AHashMap::new()),
            distinct_cells: DistinctCount::default(),
            homes: Some(Homes::default()),
        }
    }

    /// Whether no group was seen in two partitions, and whether only a sample of them was watched.
    pub(super) fn alignment(&self) -> (bool, bool) {
        (self.homes.as_ref()).map_or((false, false), |homes| (true, homes.zeros > 0))
    }

    /// The partial rows that the partitions would send.
    pub(super) fn partial_rows(&self) -> Count {
        let estimate = || self.distinct_cells.finish().value;
        Count {
            count: (self.cells.as_ref()).map_or_else(estimate, |cells| cells.len() as u64),
            estimated: self.cells.is_none(),
        }
    }

    /// Adds `rows[i]` rows for row `i` of `columns`: the values of `key`, then the group's keys.
    fn add(shared: &Mutex<Self>, key: &PartitionKey, columns: &[(&Column, Type)], rows: &[u64]) {
        let (values, group_keys) = columns.split_at(key.values.len());
        let partitions =
            key.partitions(&Vec::from_iter(values.iter().map(|value| value.0.clone())));
        let in_partition = stable_hashes(&partitions, key.ty());
        let in_group = stable_row_hashes(group_keys.iter().copied(), rows.len());
        let places = || in_partition.iter().copied().zip(in_group.iter().copied());
        let cell_hashes: Vec<_> = places()
            .map(|(a, b)| a.rotate_left(23).wrapping_add(b))
            .collect();
        let address = |row: usize| match group_keys {
            [(key @ Column::Int(integers), Type::Int)]
                if key.nulls().is_none_or(|n| n.is_valid(row)) =>
            {
                integers.value(row)
            }
            _ => (in_group[row] >> 1) as i64,
        };

        let counts = &mut *lock(shared);
        (counts.partitions).add(&[(&partitions, key.ty())], &in_partition, rows);
        if let Some(hashed) = &mut counts.hashed {
            hashed.add(
                values,
                &stable_row_hashes(values.iter().copied(), rows.len()),
                rows,
            );
        }
        counts.distinct_cells.update_all(&cell_hashes);
        if let Some(cells) = &mut counts.cells {
            for (row, place) in places().enumerate() {
                let address = address(row);
                cells.entry(place).or_insert(Cell { rows: 0, address }).rows += rows[row];
            }
        }
        counts.cells.take_if(|cells| cells.len() > MOST_KEPT);
        (counts.homes)
            .take_if(|homes| !places().all(|(partition, group)| homes.agrees(group, partition)));
    }
}

impl Subject<'_> {
    pub(super) fn survey(&self, keys: &[PartitionKey]) -> Result<Survey> {
        let group_keys = self.group_keys();
        let layouts: Vec<_> = keys.iter().map(LayoutCounts::new).map(Mutex::new).collect();
        let groups = Mutex::new(Census::default());
        let count_groups = |columns: &[(&Column, Type)], rows: &[u64]| {
            let hashes = stable_row_hashes(columns.iter().copied(), rows.len());
            lock(&groups).add(columns, &hashes, rows);
        };
        let worker = || {
            let of_layouts = keys.iter().zip(&layouts).map(|(key, counts)| {
                let values = key.values.iter().chain(group_keys).cloned().collect();
                Counter::new(values, move |columns, rows| {
                    LayoutCounts::add(counts, key, columns, rows)
                })
            });
            Counters(
                of_layouts
                    .chain([Counter::new(group_keys.into(), count_groups)])
                    .collect(),
            )
        };
        let values = keys.iter().flat_map(|key| &key.values).chain(group_keys);
        let columns: BTreeSet<_> = values.flat_map(Expr::columns).collect();
        let plan = self.matching_rows(columns);
        let receipt = match self.has_rows()? || !keys.is_empty() {
            true => self.session.engine.visit(&plan, worker, self.progress)?,
            false => self.run_whole()?.receipt,
        };
        Ok(Survey {
            rows: receipt.rows_matched.unwrap_or(receipt.rows_transferred),
            groups: unlocked(groups),
            layouts: layouts.into_iter().map(unlocked).collect(),
            receipt,
        })
    }
}

type HandOver<'c> = Box<dyn Fn(&[(&Column, Type)], &[u64]) + Send + 'c>;

/// One worker's count of the rows for each combination of some values.
struct Counter<'c> {
    values: Vec<Expr>,
    grouper: Grouper,
    rows: Vec<u64>,
    hand_over: HandOver<'c>,
}

impl<'c> Counter<'c> {
    fn new(values: Vec<Expr>, hand_over: impl Fn(&[(&Column, Type)], &[u64]) + Send + 'c) -> Self {
        Self {
            grouper: Grouper::new(values.iter().map(|value| value.ty)),
            values,
            rows: Vec::new(),
            hand_over: Box::new(hand_over),
        }
    }

    fn count(&mut self, rows: &Batch) -> Result<()> {
        let values = Batch::new(rows.rows, Expr::evaluate_all(&self.values, rows)?);
        let groups = self.grouper.assign(&values);
        self.rows.resize(groups.count, 0);
        for &group in groups.of_row {
            self.rows[group as usize] += 1;
        }
        if self.rows.len() >= MOST_AT_HAND {
            self.flush();
        }
        Ok(())
    }

    fn flush(&mut self) {
        let types = || self.values.iter().map(|value| value.ty);
        let values = std::mem::replace(&mut self.grouper, Grouper::new(types())).into_keys();
        if !self.rows.is_empty() {
            (self.hand_over)(&Vec::from_iter(values.present().zip(types())), &self.rows);
            self.rows.clear();
        }
    }
}

struct Counters<'c>(Vec<Counter<'c>>);

impl Visitor for Counters<'_> {
    fn visit(&mut self, rows: &Batch) -> Result<()> {
        self.0
            .iter_mut()
            .try_for_each(|counter| counter.count(rows))
    }

    fn finish(&mut self) -> Result<()> {
        self.0.iter_mut().for_each(Counter::flush);
        Ok(())
    }
}
