//! Sorts any number of rows: a shuffle into ranges of keys, then each range on its own.

mod order;

use std::sync::Mutex;

use partwise_query::sync::lock;
use partwise_query::{Batch, Result, Routing};
use rayon::prelude::*;

use crate::job::Job;
use crate::load::Load;
use crate::shuffle::{Partition, Shuffle};
use crate::stash::{Label, Parcel};
use crate::writer::Writer;
pub(crate) use order::Order;

/// Sampled rows for each range. With this many, ranges rarely stray by half from their aim.
const SAMPLES_PER_RANGE: usize = 32;
/// Sampling reads at most about this many parcels back from disk.
const SAMPLED_SPILLS: usize = 16;

/// Collects rows whose keys are all different, from all threads.
pub(crate) struct Sorter<'j> {
    job: &'j Job<'j>,
    order: Order,
    /// Rows past this position in the order are not wanted.
    most_rows: usize,
    parcels: Mutex<Vec<Parcel<'j>>>,
}

impl<'j> Sorter<'j> {
    pub(crate) fn new(job: &'j Job<'j>, order: Order, most_rows: usize) -> Self {
        Self {
            job,
            order,
            most_rows,
            parcels: Mutex::default(),
        }
    }

    pub(crate) fn push(&self, mut rows: Batch) -> Result<()> {
        if rows.rows > self.most_rows {
            rows = rows.take(&self.order.first(&rows, self.most_rows)?);
        }
        if rows.rows > 0 {
            let parcel = self.job.stash.keep(Label::default(), Load::packed(&rows))?;
            lock(&self.parcels).push(parcel);
        }
        Ok(())
    }

    /// Writes the rows in order, as `present` shows them.
    pub(crate) fn write(
        self,
        writer: &mut Writer,
        present: impl Fn(&Batch) -> Batch + Sync,
    ) -> Result<()> {
        let settings = self.job.settings;
        let range_bytes = settings
            .thresholds
            .partition_bytes
            .min(settings.worker_bytes() / 4)
            .max(1);
        let load = |range: Partition| {
            let rows = range.into_batch()?;
            Ok(present(&rows).take(&self.order.first(&rows, rows.rows)?))
        };
        let all = Partition::new(std::mem::take(&mut *lock(&self.parcels)));
        // The first range is on top.
        let (mut ranges, mut ready) = (vec![all], Vec::new());
        while let Some(range) = ranges.pop() {
            if range.bytes() <= 2 * range_bytes || range.rows() <= 1 {
                ready.push(range);
                continue;
            }
            writer.write(std::mem::take(&mut ready), load)?;
            if !writer.skips(range.rows()) {
                let count = range
                    .bytes()
                    .div_ceil(range_bytes)
                    .min(settings.thresholds.fan_out);
                ranges.extend(self.divide(range, count)?.into_iter().rev());
            }
        }
        writer.write(ready, load)
    }

    /// Cuts two or more rows into up to `count` ranges, none of which has them all.
    fn divide(&self, rows: Partition<'j>, count: usize) -> Result<Vec<Partition<'j>>> {
        let sample = self
            .order
            .encode(&sample(&rows, count * SAMPLES_PER_RANGE)?)?;
        let mut sorted: Vec<_> = sample.iter().collect();
        sorted.sort_unstable();
        let mut bounds: Vec<_> = (1..count)
            .map(|range| sorted[(range * sorted.len()).div_ceil(count).min(sorted.len() - 1)])
            .collect();
        bounds.dedup();
        let shuffle = Shuffle::new(self.job, bounds.len() + 1);
        shuffle.send_all(rows, |batch| {
            let keys = self.order.encode(batch)?;
            let ranges = keys
                .iter()
                .map(|key| bounds.partition_point(|bound| *bound <= key) as u32);
            Ok(Routing::new(ranges.collect(), shuffle.partitions()))
        })?;
        Ok(shuffle.into_partitions())
    }
}

/// About `size` evenly spread rows, and at least two.
fn sample(rows: &Partition, size: usize) -> Result<Batch> {
    let spill_stride = rows.parcels.len().div_ceil(SAMPLED_SPILLS);
    let is_sampled = |(position, parcel): &(usize, &Parcel)| {
        !parcel.is_on_disk() || position % spill_stride == 0
    };
    let parcels: Vec<_> = rows
        .parcels
        .iter()
        .enumerate()
        .filter(is_sampled)
        .map(|(_, parcel)| parcel)
        .collect();
    let stride = (parcels.iter().map(|parcel| parcel.rows).sum::<usize>() / size).max(1);
    let mut parts = Vec::new();
    let mut next = 0;
    for parcel in parcels {
        if next < parcel.rows {
            let positions: Vec<_> = (next as u32..parcel.rows as u32).step_by(stride).collect();
            next += positions.len() * stride;
            parts.push((parcel, positions));
        }
        next -= parcel.rows;
    }
    let take = |(parcel, positions): (&Parcel, Vec<_>)| {
        Ok(parcel.batch()?.take(&positions.into()).compact())
    };
    let parts: Result<Vec<_>> = parts.into_par_iter().map(take).collect();
    Ok(Batch::concat(&parts?))
}
