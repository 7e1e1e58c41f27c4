//! A shuffle that brings equal keys together, in partitions that each fit a worker's memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use partwise_query::group::{Grouper, hash_rows};
use partwise_query::source::Piece;
use partwise_query::sync::lock;
use partwise_query::{Batch, Result, Routing, Type};
use rayon::prelude::*;

use crate::bags::Bagger;
use crate::job::Job;
use crate::load::Load;
use crate::shuffle::{Partition, Shuffle};
use crate::stash::{Label, Parcel};

/// Partitions pieces by their first columns.
pub(crate) struct KeyShuffle<'j> {
    job: &'j Job<'j>,
    key_types: Vec<Type>,
    /// Pieces wait whole, with their size, while there are too few to choose a partition count.
    waiting: Mutex<(Vec<Parcel<'j>>, usize)>,
    shuffle: OnceLock<Shuffle<'j>>,
    has_bags: AtomicBool,
}

impl<'j> KeyShuffle<'j> {
    pub(crate) fn new(job: &'j Job<'j>, key_types: Vec<Type>) -> Self {
        Self {
            job,
            key_types,
            waiting: Mutex::default(),
            shuffle: OnceLock::new(),
            has_bags: AtomicBool::new(false),
        }
    }

    pub(crate) fn send(&self, label: Label, piece: Piece) -> Result<()> {
        if let Some(shuffle) = self.shuffle.get() {
            let routing = Routing::by_hash(&self.hash(piece.keys(), 0), shuffle.partitions());
            return shuffle.send(label, piece, &routing);
        }
        self.wait(label, piece.into())
    }

    /// Empties `bagger` into the partitions.
    pub(crate) fn send_bags(&self, label: Label, bagger: &mut Bagger) -> Result<()> {
        self.has_bags.store(true, Relaxed);
        if self.key_types.is_empty() {
            let mut only = bagger.deal(|_| Routing::new(vec![0], 1));
            return self.wait(label, Load::Bags(only.remove(0)));
        }
        let shuffle = self.widest_shuffle();
        let parts = bagger.deal(|keys| Routing::by_hash(&self.hash(keys, 0), shuffle.partitions()));
        shuffle.send_parts(label, parts.into_iter().map(Load::Bags))
    }

    pub(crate) fn has_bags(&self) -> bool {
        self.has_bags.load(Relaxed)
    }

    fn widest_shuffle(&self) -> &Shuffle<'j> {
        let fan_out = self.job.settings.thresholds.fan_out;
        self.shuffle.get_or_init(|| Shuffle::new(self.job, fan_out))
    }

    fn wait(&self, label: Label, load: Load) -> Result<()> {
        let thresholds = &self.job.settings.thresholds;
        let parcel = self.job.stash.keep(label, load)?;
        let (parcels, bytes) = &mut *lock(&self.waiting);
        *bytes += parcel.bytes;
        let is_much =
            *bytes > thresholds.partition_bytes * thresholds.fan_out / 16 || parcel.is_on_disk();
        if is_much && !self.key_types.is_empty() {
            self.widest_shuffle();
        }
        parcels.push(parcel);
        Ok(())
    }

    /// Calls `visit` on all threads with partitions that hold every parcel of their keys. Each
    /// has at most `most_bytes(total bytes)`, or else a single key, which the second argument says.
    pub(crate) fn for_each_partition(
        mut self,
        most_bytes: impl FnOnce(usize) -> usize,
        visit: impl Fn(Partition<'j>, bool) -> Result<()> + Sync,
    ) -> Result<()> {
        let partitions = self.seal()?;
        self.job.count_shuffle(
            partitions
                .iter()
                .map(|partition| partition.rows() as u64)
                .collect(),
        );
        let most_bytes = most_bytes(partitions.iter().map(Partition::bytes).sum());
        self.visit_all(partitions, 1, most_bytes, &visit)
    }

    fn seal(&mut self) -> Result<Vec<Partition<'j>>> {
        let (parcels, bytes) = std::mem::take(&mut *lock(&self.waiting));
        let waiting = Partition::new(parcels);
        let (threads, thresholds) = (self.job.settings.threads, &self.job.settings.thresholds);
        // So little is merged sooner than it is dealt out.
        let is_little = bytes <= thresholds.partition_bytes / 16;
        let shuffle = match self.shuffle.take() {
            Some(shuffle) => shuffle,
            None if is_little || self.key_types.is_empty() => return Ok(vec![waiting]),
            None => {
                let partitions = (bytes / thresholds.partition_bytes).max(2 * threads);
                Shuffle::new(self.job, partitions.min(thresholds.fan_out))
            }
        };
        shuffle.send_all(waiting, |keys| {
            Ok(Routing::by_hash(&self.hash(keys, 0), shuffle.partitions()))
        })?;
        Ok(shuffle.into_partitions())
    }

    fn visit_all(
        &self,
        partitions: Vec<Partition<'j>>,
        seed: u64,
        most_bytes: usize,
        visit: &(impl Fn(Partition<'j>, bool) -> Result<()> + Sync),
    ) -> Result<()> {
        partitions
            .into_par_iter()
            .with_max_len(1)
            .try_for_each(|partition| {
                self.job.progress.check()?;
                if partition.parcels.is_empty() && !self.key_types.is_empty() {
                    Ok(())
                } else if partition.bytes() <= most_bytes {
                    visit(partition, false)
                } else if self.has_one_key(&partition)? {
                    visit(partition, true)
                } else {
                    let parts = self.shuffle_again(partition, seed, most_bytes)?;
                    self.visit_all(parts, seed + 1, most_bytes, visit)
                }
            })
    }

    /// One sampled key gets the first partition to itself: it is likely the cause of the size.
    fn shuffle_again(
        &self,
        partition: Partition<'j>,
        seed: u64,
        most_bytes: usize,
    ) -> Result<Vec<Partition<'j>>> {
        let largest = partition
            .parcels
            .iter()
            .max_by_key(|parcel| parcel.rows)
            .expect("it has keys");
        let sampled = self.hash(
            &largest
                .batch()?
                .slice(largest.rows / 2..largest.rows / 2 + 1),
            seed,
        )[0];
        let others = (2 * partition.bytes() / most_bytes.max(1))
            .clamp(2, self.job.settings.thresholds.fan_out) as u64;
        let shuffle = Shuffle::new(self.job, 1 + others as usize);
        shuffle.send_all(partition, |keys| {
            let place = |hash: u64| {
                if hash == sampled {
                    0
                } else {
                    1 + (((hash >> 32) * others) >> 32) as u32
                }
            };
            Ok(Routing::new(
                self.hash(keys, seed).into_iter().map(place).collect(),
                shuffle.partitions(),
            ))
        })?;
        Ok(shuffle.into_partitions())
    }

    fn has_one_key(&self, partition: &Partition<'j>) -> Result<bool> {
        if self.key_types.is_empty() {
            return Ok(true);
        }
        let first = partition.parcels[0].batch()?.slice(0..1);
        let agrees = |parcel: &Parcel| {
            let mut grouper = Grouper::new(self.key_types.iter().copied());
            grouper.assign(&first);
            Ok(grouper.assign(&parcel.batch()?).count == 1)
        };
        partition
            .parcels
            .par_iter()
            .map(agrees)
            .find_any(|agrees| !matches!(agrees, Ok(true)))
            .unwrap_or(Ok(true))
    }

    fn hash(&self, batch: &Batch, seed: u64) -> Vec<u64> {
        hash_rows(batch.present().take(self.key_types.len()), batch.rows, seed)
    }
}
