//! Counting.

use serde::{Deserialize, Serialize};

use crate::{Mismatch, Summary};

/// The number of items. Like every count in this crate, it stops at `u64::MAX`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count(u64);

impl Count {
    /// Counts `times` items at once.
    #[inline]
    pub fn update_repeated(&mut self, (): &(), times: u64) {
        self.0 = self.0.saturating_add(times);
    }
}

impl From<u64> for Count {
    #[inline]
    fn from(count: u64) -> Self {
        Self(count)
    }
}

impl Summary for Count {
    type Item = ();
    type Answer = u64;

    #[inline]
    fn update(&mut self, item: &()) {
        self.update_repeated(item, 1);
    }

    #[inline]
    fn merge(&mut self, other: &Self) -> Result<(), Mismatch> {
        self.update_repeated(&(), other.0);
        Ok(())
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
