//! The exact summaries of many groups at once, fed a column at a time.
//!
//! The values of a column nearly always fit one fixed-point *window* of 90 bits. Four at a time,
//! they are cut into whole-number *limbs*, and each row then costs one vector addition per 16
//! bytes of its group's *slot*. Slots are emptied into real summaries before they can overflow, and
//! values outside the window go straight there, so the result never depends on the window.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod kernels;
mod layout;
mod slots;
mod small;
mod summaries;
mod vector;
mod window;

use crate::{ExactCovariance, ExactSum, ExactVariance, Number};
use slots::{FEW_GROUPS, Slots};
use small::SmallSums;

/// A column of values without NULLs.
#[derive(Clone, Copy, Debug)]
pub enum Numbers<'a> {
    /// Floats.
    Floats(&'a [f64]),
    /// Integers, or unscaled decimals that fit 64 bits.
    Integers(&'a [i64]),
    /// Wide integers or unscaled decimals.
    Wide(&'a [i128]),
}

impl<'a> Numbers<'a> {
    fn len(self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Integers(values) => values.len(),
            Self::Wide(values) => values.len(),
        }
    }

    #[inline]
    fn slice(self, rows: std::ops::Range<usize>) -> Self {
        match self {
            Self::Floats(values) => Self::Floats(&values[rows]),
            Self::Integers(values) => Self::Integers(&values[rows]),
            Self::Wide(values) => Self::Wide(&values[rows]),
        }
    }

    #[inline]
    fn get(self, row: usize) -> Number {
        match self {
            Self::Floats(values) => values[row].into(),
            Self::Integers(values) => values[row].into(),
            Self::Wide(values) => values[row].into(),
        }
    }

    /// The values as floats. An integer that might round becomes NaN, which fits no window.
    fn to_floats(self, buffer: &'a mut [f64]) -> &'a [f64] {
        fn convert<'b, T: Copy + TryInto<i64>>(integers: &[T], floats: &'b mut [f64]) -> &'b [f64] {
            for (float, &integer) in floats.iter_mut().zip(integers) {
                let exact = integer
                    .try_into()
                    .ok()
                    .filter(|integer| integer.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS);
                *float = exact.map_or(f64::NAN, |integer| integer as f64);
            }
            &floats[..integers.len()]
        }
        match self {
            Self::Floats(values) => values,
            Self::Integers(values) => convert(values, buffer),
            Self::Wide(values) => convert(values, buffer),
        }
    }
}

/// One summary per group, where groups are numbered from 0.
///
/// The result equals updating each group's summary row by row. A column may change its kind from
/// one call to the next.
///
/// # Panics
/// On a group beyond the size, the wrong number of columns, or slices of unequal length.
pub trait Table: Default + Send {
    /// The summary of one group.
    type Summary;
    /// How many columns an update takes.
    const COLUMNS: usize;

    /// Grows to `group_count` groups. It never shrinks.
    fn resize(&mut self, group_count: usize);

    /// Adds each row of `columns` to the group at the same place in `groups`.
    fn update(&mut self, groups: &[u32], columns: &[Numbers]);

    /// Adds all rows of `columns` to one group.
    fn update_one(&mut self, group: u32, columns: &[Numbers]);

    /// Merges each of `others` into the group at the same place in `groups`.
    fn merge(&mut self, groups: &[u32], others: &[Self::Summary]);

    /// The summary of every group, in order.
    fn into_summaries(self) -> Vec<Self::Summary>;

    /// The memory held, found in constant time.
    fn bytes(&self) -> usize;
}

macro_rules! table {
    ($(#[$doc:meta])* $name:ident, $summary:ty, $columns:literal, $pairs:literal, $words:literal) => {
        $(#[$doc])*
        #[derive(Default)]
        pub struct $name(Slots<$summary, $columns, $pairs>, SmallSums<$words>);

        impl Table for $name {
            type Summary = $summary;
            const COLUMNS: usize = $columns;

            fn resize(&mut self, group_count: usize) {
                self.0.resize(group_count);
            }

            fn update(&mut self, groups: &[u32], columns: &[Numbers]) {
                if !self.1.has_room_for(groups.len()) {
                    self.0.merge_first(self.1.take());
                }
                // Slots are faster for few groups, and for a run of one.
                let group_count = self.0.group_count();
                let is_spread = group_count > FEW_GROUPS && groups.first() != groups.last();
                if !(is_spread && self.1.try_add::<$summary, $columns>(group_count, groups, columns)) {
                    self.0.update(groups, columns);
                }
            }

            fn update_one(&mut self, group: u32, columns: &[Numbers]) {
                self.0.update_one(group, columns);
            }

            fn merge(&mut self, groups: &[u32], others: &[$summary]) {
                self.0.merge(groups, others);
            }

            fn into_summaries(mut self) -> Vec<$summary> {
                self.0.merge_first(self.1.take());
                self.0.into_summaries()
            }

            fn bytes(&self) -> usize {
                self.0.bytes() + self.1.bytes()
            }
        }
    };
}

table! {
    /// An [`ExactSum`] per group, in slots of 16 bytes.
    Sums, ExactSum, 1, 1, 1
}
table! {
    /// An [`ExactVariance`] per group, in slots of 48 bytes.
    Variances, ExactVariance, 1, 3, 2
}
table! {
    /// An [`ExactCovariance`] per group, in slots of 128 bytes. The columns are x and y.
    Covariances, ExactCovariance, 2, 8, 5
}
