//! Moves rows from partition to partition, through the engine's shuffle.

use partwise_query::source::Piece;
use partwise_query::{Batch, Result, Routing};
use rayon::prelude::*;

use super::Table;
use crate::job::Job;
use crate::shuffle::{Partition, Shuffle};
use crate::stash::{Label, Parcel};
use crate::{Progress, Settings};

/// The rows of some partitions, in batches that a thread takes at a time.
pub(super) struct Chunks {
    pub(super) batches: Vec<Batch>,
    /// For each batch, its partition.
    pub(super) origins: Vec<u32>,
}

/// Rows in their new partitions.
pub(super) struct Dealt {
    pub(super) partitions: Vec<Vec<Batch>>,
    /// Those whose new partition has another number than their old one.
    pub(super) rows_moved: u64,
}

impl Chunks {
    pub(super) fn of(partitions: &[Table], settings: &Settings) -> Self {
        let rows = settings.thresholds.bundle_rows;
        let chunks = (0..)
            .zip(partitions)
            .flat_map(|(origin, table)| table.chunks(rows).map(move |batch| (batch, origin)));
        let (batches, origins) = chunks.unzip();
        Self { batches, origins }
    }

    /// Sends each row to the partition of its key. Rows keep their order.
    pub(super) fn deal(
        &self,
        settings: &Settings,
        key_of_row: &[Vec<u32>],
        partition_of_key: &[u32],
        partitions: usize,
    ) -> Result<Dealt> {
        let progress = Progress::default();
        let job = Job::new(settings, &progress);
        let shuffle = Shuffle::new(&job, partitions);
        let send = |(split, bundle): (usize, Vec<usize>)| {
            let (mut destinations, mut rows_moved) = (Vec::new(), 0);
            for &chunk in &bundle {
                let origin = self.origins[chunk];
                for &key in &key_of_row[chunk] {
                    let destination = partition_of_key[key as usize];
                    rows_moved += u64::from(destination != origin);
                    destinations.push(destination);
                }
            }
            let rows = match bundle[..] {
                [only] => self.batches[only].clone(),
                _ => Batch::concat(&self.batches[bundle[0]..][..bundle.len()]),
            };
            let label = Label {
                split,
                ..Label::default()
            };
            let routing = Routing::new(destinations, partitions);
            (shuffle.send(label, Piece::Rows(rows), &routing)).map(|()| rows_moved)
        };
        let bundles = self.bundles(settings.thresholds.bundle_rows);
        let rows_moved = bundles.into_par_iter().enumerate().map(send);
        let rows_moved = rows_moved.sum::<Result<u64>>()?;
        let open = |partition: Partition| partition.parcels.iter().map(Parcel::batch).collect();
        let partitions = shuffle.into_partitions().into_par_iter().map(open);
        Ok(Dealt {
            partitions: partitions.collect::<Result<_>>()?,
            rows_moved,
        })
    }

    /// Runs of chunks with at most `most_rows`. Each run visits every partition, so small chunks
    /// sent alone would make the time grow with the square of the partition count.
    fn bundles(&self, most_rows: usize) -> Vec<Vec<usize>> {
        let (mut bundles, mut rows) = (Vec::<Vec<_>>::new(), 0);
        for (chunk, batch) in self.batches.iter().enumerate() {
            rows += batch.rows;
            match bundles.last_mut() {
                Some(bundle) if rows <= most_rows => bundle.push(chunk),
                _ => {
                    bundles.push(vec![chunk]);
                    rows = batch.rows;
                }
            }
        }
        bundles
    }
}
