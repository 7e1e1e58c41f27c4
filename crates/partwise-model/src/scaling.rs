//! What a measured job would cost at another size.

use crate::{Constants, Units, Work};

/// A measured job, divided into what grows with the data and what does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scaling {
    measured: Work,
    fixed_rows_shuffled: u64,
}

impl Scaling {
    /// Keeps the partition count of `measured`, its largest partition's share of the rows, and the
    /// share that moved. `fixed_rows_shuffled` says how many of its shuffled rows are results, whose
    /// number stays the same at any size.
    ///
    /// `None` if nothing was measured, or if more rows are called fixed than were shuffled.
    pub fn of(measured: &Work, fixed_rows_shuffled: u64) -> Option<Self> {
        (measured.rows > 0 && fixed_rows_shuffled <= measured.rows_shuffled).then_some(Self {
            measured: *measured,
            fixed_rows_shuffled,
        })
    }

    /// The share of the rows that lie in the largest partition.
    pub fn critical_path_share(&self) -> f64 {
        self.scaled(self.measured.critical_path_rows, 1)
    }

    /// The share of the rows that change partition.
    pub fn moved_share(&self) -> f64 {
        self.scaled(self.rows_moved(), 1)
    }

    fn rows_moved(&self) -> u64 {
        self.measured.rows_shuffled - self.fixed_rows_shuffled
    }

    /// Multiplies before it divides, so that whole multiples stay whole.
    fn scaled(&self, count: u64, rows: u64) -> f64 {
        count as f64 * rows as f64 / self.measured.rows as f64
    }
}

impl Constants {
    /// The cost of the same job on `rows` rows. Nothing is rounded.
    pub fn price_at(&self, scaling: &Scaling, rows: u64) -> Units {
        self.units(
            rows,
            scaling.scaled(scaling.measured.critical_path_rows, rows),
            scaling.scaled(scaling.rows_moved(), rows) + scaling.fixed_rows_shuffled as f64,
            scaling.measured.partitions,
        )
    }

    /// The fewest rows at which the job costs no more than one machine.
    ///
    /// `None` if a row costs the job as much as it costs one machine, or more, or if the answer is
    /// beyond `u64`.
    pub fn threshold(&self, scaling: &Scaling) -> Option<u64> {
        let measured = &scaling.measured;
        let fixed = self.price_at(scaling, 0).total;
        let growing = self.units(
            measured.rows,
            measured.critical_path_rows as f64,
            scaling.rows_moved() as f64,
            0,
        );
        let saved = growing.single_machine - growing.total;
        let rows = (fixed * measured.rows as f64 / saved).ceil();
        (saved > 0.0 && rows < u64::MAX as f64).then_some(rows as u64)
    }
}
