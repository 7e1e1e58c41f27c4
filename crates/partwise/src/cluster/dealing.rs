//! Chooses how many tasks a job has, and deals files out to them.

use std::sync::Arc;

use partwise_model::Constants;
use partwise_query::Result;
use partwise_query::source::{Request, ScanCounts};
use partwise_source::{Portion, SharedFile};

use super::Cluster;

/// About what one core takes for a byte of CSV, and a few times less than for one of Parquet.
const SECONDS_PER_BYTE: f64 = 1e-9;
/// What a task has to hold, and what is lost with a worker, grows with its input.
const MOST_BYTES_REDUCED: u64 = 1 << 30;
const MOST_BYTES_PASSED_ON: u64 = 128 << 20;

impl Cluster {
    /// The count at which work on `bytes` is cheapest if each task costs `parcels` parcels.
    fn best_count(&self, bytes: u64, parcels: usize) -> usize {
        let constants = Constants {
            touch: SECONDS_PER_BYTE,
            shuffle: self.parcel_seconds,
            coordinate: self.task_seconds.max(SECONDS_PER_BYTE),
        };
        let best = constants.best_partitions(bytes, parcels as u64).get();
        best.min(self.slots.max(1) as u64) as usize
    }

    /// How many tasks read `bytes`: more than the slots only in whole waves.
    fn tasks(&self, bytes: u64, reduces: bool) -> usize {
        let most = if reduces {
            MOST_BYTES_REDUCED
        } else {
            MOST_BYTES_PASSED_ON
        };
        let (needed, slots) = (bytes.div_ceil(most) as usize, self.slots.max(1));
        self.partitions.unwrap_or_else(|| match needed > slots {
            true => needed.next_multiple_of(slots),
            false => needed.max(self.best_count(bytes, 0)),
        })
    }

    /// Into how many buckets `tasks` send partials, which can be as large as the `bytes` read.
    pub(super) fn buckets(&self, bytes: Option<u64>, tasks: usize) -> u32 {
        let chosen = || bytes.map_or(self.slots, |bytes| self.best_count(bytes, tasks));
        u32::try_from(self.partitions.unwrap_or_else(chosen).max(1)).unwrap_or(u32::MAX)
    }
}

/// Files, dealt out.
pub(super) struct Deal {
    /// For each task, its portions and the positions of their files. All are in the table's order.
    pub(super) tasks: Vec<Vec<(usize, Portion)>>,
    pub(super) bytes: u64,
    /// The counts of the files that have nothing to read.
    pub(super) pruned: ScanCounts,
}

/// Lays what `request` reads of `files` end to end, and cuts that into equal shares.
pub(super) fn deal(
    cluster: &Cluster,
    files: &[Arc<SharedFile>],
    request: &Request,
    reduces: bool,
) -> Result<Deal> {
    let (mut sizes, mut pruned) = (Vec::new(), ScanCounts::zero());
    for (position, file) in files.iter().enumerate() {
        for scan in file.source().plan(request)? {
            match scan.offer().size.unwrap_or(0) {
                0 if scan.splits()?.next().is_none() => pruned.add(scan.finish()?),
                size => sizes.push((position, size.max(1))),
            }
        }
    }
    let bytes: u64 = sizes.iter().map(|(_, size)| size).sum();
    let share = bytes
        .div_ceil(cluster.tasks(bytes, reduces).max(1) as u64)
        .max(1);

    let mut tasks = vec![Vec::new(); bytes.div_ceil(share) as usize];
    let mut start = 0;
    for (position, size) in sizes {
        let (file, first, last) = (&files[position], start / share, (start + size - 1) / share);
        if first == last || !file.can_be_cut() {
            let task = (start + size / 2) / share;
            tasks[task as usize].push((position, file.portion(None)?));
        } else {
            for task in first..=last {
                let end = if task == last {
                    u64::MAX
                } else {
                    (task + 1) * share - start
                };
                let portion = file.portion(Some((task * share).saturating_sub(start)..end))?;
                tasks[task as usize].push((position, portion));
            }
        }
        start += size;
    }
    tasks.retain(|portions| !portions.is_empty());
    Ok(Deal {
        tasks,
        bytes,
        pruned,
    })
}
