//! Quantiles: raw values while few, counts per value while few differ, and then a t-digest.

mod digest;
mod distribution;
mod search;
mod settled;

pub use distribution::Distribution;

use super::Estimate;
use super::seal::{Kind, Sealed, serde_by_seal};
use crate::{Mismatch, Ordered, Position, Summary};
use settled::Settled;

/// A value, or the mean of several, and how many values it stands for.
type Point = (f64, u64);

/// Any quantile of floats, by t-digest (Dunning and Ertl 2019). NaN is above everything.
///
/// It is exact below [`BUFFER_SIZE`](Self::BUFFER_SIZE) values, and while at most 1,024 differ.
/// Beyond, no bound is proven and the interval is empirical. The same updates and merges in the
/// same order give the same answer everywhere; another order may give a slightly different one.
#[derive(Clone, Debug, Default)]
pub struct Quantiles {
    /// The latest values, as they came.
    buffer: Vec<f64>,
    settled: Option<Box<Settled>>,
}

impl Quantiles {
    /// Values are collected until there are this many, and then summarised together.
    pub const BUFFER_SIZE: usize = 4096;

    /// Takes in many values, faster than one by one and with the same result.
    pub fn update_all(&mut self, mut values: &[f64]) {
        while !values.is_empty() {
            let (now, later) =
                values.split_at(values.len().min(Self::BUFFER_SIZE - self.buffer.len()));
            let needed = self.buffer.len() + now.len();
            self.buffer
                .reserve_exact(needed.next_power_of_two() - self.buffer.len());
            self.buffer.extend_from_slice(now);
            self.settle_if_full();
            values = later;
        }
    }

    /// Merges many sketches in one step, which is faster and more accurate than one by one.
    pub fn merge_all<'a>(&mut self, others: impl IntoIterator<Item = &'a Self, IntoIter: Clone>) {
        let others = others.into_iter();
        let settled: Vec<&Settled> = others
            .clone()
            .filter_map(|other| other.settled.as_deref())
            .collect();
        if !settled.is_empty() {
            self.settled.get_or_insert_default().merge_all(&settled);
        }
        others.for_each(|other| self.update_all(&other.buffer));
    }

    /// One quantile from 0 to 1; `None` outside that range, or without values. For several, ask
    /// the [`Distribution`] that [`finish`](Summary::finish) returns.
    pub fn quantile(&self, quantile: f64) -> Option<Estimate<f64>> {
        if self.settled.is_some() {
            return self.finish().quantile(quantile);
        }
        let position = Position::new(self.buffer.len() as u64, quantile)?;
        let mut values = self.buffer.clone();
        let (_, below, rest) = values.select_nth_unstable_by(position.below as usize, f64::compare);
        let above = rest.iter().copied().min_by(f64::compare).unwrap_or(*below);
        Some(Estimate::exact(f64::keep(
            &position.interpolate(*below, above),
        )))
    }

    #[inline]
    fn settle_if_full(&mut self) {
        if self.buffer.len() == Self::BUFFER_SIZE {
            self.settled
                .get_or_insert_default()
                .add(&mut self.buffer, true);
        }
    }
}

impl Summary for Quantiles {
    type Item = f64;
    type Answer = Distribution;

    #[inline]
    fn update(&mut self, value: &f64) {
        self.buffer.push(*value);
        self.settle_if_full();
    }

    fn merge(&mut self, other: &Self) -> Result<(), Mismatch> {
        self.merge_all([other]);
        Ok(())
    }

    fn finish(&self) -> Distribution {
        let mut settled = self.settled.as_deref().cloned().unwrap_or_default();
        settled.add(&mut self.buffer.clone(), false);
        Distribution::of(settled)
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        self.buffer.capacity() * size_of::<f64>()
            + self.settled.as_deref().map_or(0, Settled::bytes)
    }
}

impl Sealed for Quantiles {
    const KIND: Kind = Kind::Quantiles;
    type Body = (Vec<f64>, Option<Box<Settled>>);

    fn to_body(&self) -> Self::Body {
        (
            self.buffer.iter().map(f64::keep).collect(),
            self.settled.clone(),
        )
    }

    fn from_body((buffer, settled): Self::Body) -> Option<Self> {
        let is_valid =
            buffer.len() < Self::BUFFER_SIZE && settled.as_deref().is_none_or(Settled::is_valid);
        is_valid.then_some(Self { buffer, settled })
    }
}

serde_by_seal!(Quantiles);
