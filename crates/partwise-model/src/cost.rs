//! What a job did, and what that costs.

use std::num::NonZeroU64;

/// The price of each kind of work, all in one unit. Each is finite and not negative.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Constants {
    /// Processing one row. The default is 1.
    pub touch: f64,
    /// Moving one row to another partition. The default is 10.
    pub shuffle: f64,
    /// Starting one partition and collecting from it. The default is 2,000.
    pub coordinate: f64,
}

impl Default for Constants {
    fn default() -> Self {
        Self {
            touch: 1.0,
            shuffle: 10.0,
            coordinate: 2000.0,
        }
    }
}

impl Constants {
    /// The cost of `work`, beside the cost of doing it on one machine.
    pub fn price(&self, work: &Work) -> Units {
        self.units(
            work.rows,
            work.critical_path_rows as f64,
            work.rows_shuffled as f64,
            work.partitions,
        )
    }

    /// Takes fractions of rows, which scaling produces.
    pub(crate) fn units(
        &self,
        rows: u64,
        critical_path_rows: f64,
        rows_shuffled: f64,
        partitions: u64,
    ) -> Units {
        let critical_path = self.touch * critical_path_rows;
        let shuffle = self.shuffle * rows_shuffled;
        let coordination = self.coordinate * partitions as f64;
        Units {
            critical_path,
            shuffle,
            coordination,
            total: critical_path + shuffle + coordination,
            single_machine: self.touch * rows as f64,
        }
    }
}

/// The counts that decide what a partitioned job costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Rows in all partitions together.
    pub rows: u64,
    /// Rows of the largest partition.
    pub critical_path_rows: u64,
    /// Rows or partial rows that changed partition.
    pub rows_shuffled: u64,
    /// Partitions, empty ones included.
    pub partitions: u64,
}

impl Work {
    /// The work of partitions with these row counts. Their sum saturates at `u64::MAX`.
    pub fn of_partitions(partition_rows: &[u64], rows_shuffled: u64) -> Self {
        Self {
            rows: partition_rows.iter().copied().fold(0, u64::saturating_add),
            critical_path_rows: partition_rows.iter().copied().max().unwrap_or(0),
            rows_shuffled,
            partitions: partition_rows.len() as u64,
        }
    }

    /// `rows` spread evenly over `partitions`, each of which sends one partial row per group.
    /// The rows shuffled saturate at `u64::MAX`.
    pub fn balanced(rows: u64, partitions: NonZeroU64, groups_per_partition: u64) -> Self {
        let partitions = partitions.get();
        Self {
            rows,
            critical_path_rows: rows.div_ceil(partitions),
            rows_shuffled: partitions.saturating_mul(groups_per_partition),
            partitions,
        }
    }
}

/// The cost of a job, in the unit of the [`Constants`] that priced it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Units {
    /// Processing the largest partition.
    pub critical_path: f64,
    /// Moving rows between partitions.
    pub shuffle: f64,
    /// Coordinating the partitions.
    pub coordination: f64,
    /// The sum of the three above.
    pub total: f64,
    /// Processing every row in one place.
    pub single_machine: f64,
}

impl Units {
    /// One machine's cost over the total: above 1, partitioning pays. `None` if the total is zero.
    pub fn ratio(&self) -> Option<f64> {
        (self.total > 0.0).then(|| self.single_machine / self.total)
    }
}

/// The largest partition over the mean one: 1 is perfect balance. `None` if there are no rows.
pub fn skew(partition_rows: &[u64]) -> Option<f64> {
    let largest = partition_rows.iter().copied().max()?;
    let rows: u128 = partition_rows.iter().copied().map(u128::from).sum();
    (rows > 0).then(|| largest as f64 * partition_rows.len() as f64 / rows as f64)
}
