//! The classic floating-point summary of mean and variance.

use serde::{Deserialize, Serialize};

use crate::{Mismatch, Summary, float};

/// Count, mean and M2 (the sum of squared distances from the mean), merged as by Chan, Golub and
/// LeVeque (1979). Its answer is the sample variance.
///
/// Each step rounds, so the last digits depend on the order of the items. Those of
/// [`ExactVariance`](crate::ExactVariance) do not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    count: u64,
    #[serde(with = "float")]
    mean: f64,
    #[serde(with = "float")]
    m2: f64,
}

impl Moments {
    /// The summary of `count` values with this mean and M2.
    pub fn new(count: u64, mean: f64, m2: f64) -> Self {
        if count == 0 {
            Self::default()
        } else {
            Self { count, mean, m2 }
        }
    }

    /// The number of values.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their mean; `None` without values.
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then_some(self.mean)
    }

    /// The sum of their squared distances from the mean.
    pub fn m2(&self) -> f64 {
        self.m2
    }

    fn absorb(&mut self, other: Self) {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            let count = self.count.saturating_add(other.count);
            let distance = other.mean - self.mean;
            let share = other.count as f64 / count as f64;
            self.m2 += other.m2 + distance * distance * self.count as f64 * share;
            self.mean += distance * share;
            self.count = count;
        }
    }
}

impl Summary for Moments {
    type Item = f64;
    type Answer = Option<f64>;

    fn update(&mut self, item: &f64) {
        self.absorb(Self::new(1, *item, 0.0));
    }

    fn merge(&mut self, other: &Self) -> Result<(), Mismatch> {
        self.absorb(*other);
        Ok(())
    }

    fn finish(&self) -> Option<f64> {
        (self.count > 1).then(|| self.m2 / (self.count - 1) as f64)
    }
}
