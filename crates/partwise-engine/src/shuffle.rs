//! Moves pieces to partitions. Grouping, sorting and the partition API all use this one shuffle.

use std::sync::Mutex;

use partwise_query::source::Piece;
use partwise_query::sync::lock;
use partwise_query::{Batch, Result, Routing};
use rayon::prelude::*;

use crate::job::Job;
use crate::load::Load;
use crate::packed::Packed;
use crate::stash::{Label, Parcel};

/// Partitions that all workers fill at once.
pub(crate) struct Shuffle<'j> {
    job: &'j Job<'j>,
    partitions: Vec<Mutex<Vec<Parcel<'j>>>>,
}

impl<'j> Shuffle<'j> {
    pub(crate) fn new(job: &'j Job<'j>, partitions: usize) -> Self {
        Self {
            job,
            partitions: (0..partitions).map(|_| Mutex::default()).collect(),
        }
    }

    pub(crate) fn partitions(&self) -> usize {
        self.partitions.len()
    }

    /// Sends each row of `piece` where `routing` says.
    pub(crate) fn send(&self, label: Label, piece: Piece, routing: &Routing) -> Result<()> {
        match piece {
            Piece::Rows(rows) => {
                let parts = Packed::parts(&rows, routing);
                self.send_parts(label, parts.into_iter().map(Load::Packed))
            }
            Piece::Partials(partials) => {
                let parts = partials.deal(routing).into_iter().map(Piece::Partials);
                self.send_parts(label, parts.map(Load::Piece))
            }
        }
    }

    /// Sends each partition its part.
    pub(crate) fn send_parts(&self, label: Label, parts: impl Iterator<Item = Load>) -> Result<()> {
        self.job.progress.check()?;
        for (part, partition) in parts.zip(&self.partitions) {
            if part.rows() > 0 {
                let parcel = self.job.stash.keep(label, part)?;
                lock(partition).push(parcel);
            }
        }
        Ok(())
    }

    /// Sends all of `source`, on all threads.
    pub(crate) fn send_all(
        &self,
        source: Partition<'j>,
        route: impl Fn(&Batch) -> Result<Routing> + Sync,
    ) -> Result<()> {
        let settings = self.job.settings;
        let rows = settings
            .thresholds
            .bundle_rows
            .min(source.rows().div_ceil(2 * settings.threads));
        source
            .into_bundles(rows, settings.worker_bytes())
            .into_par_iter()
            .try_for_each(|bundle| {
                let label = bundle.parcels[0].label;
                let piece = bundle.into_piece()?;
                let routing = route(piece.keys())?;
                self.send(label, piece, &routing)
            })
    }

    pub(crate) fn into_partitions(self) -> Vec<Partition<'j>> {
        let parcels = self
            .partitions
            .iter()
            .map(|parcels| std::mem::take(&mut *lock(parcels)));
        parcels.map(Partition::new).collect()
    }
}

/// Parcels in the order of their labels.
#[derive(Default)]
pub(crate) struct Partition<'j> {
    pub(crate) parcels: Vec<Parcel<'j>>,
}

impl<'j> Partition<'j> {
    pub(crate) fn new(mut parcels: Vec<Parcel<'j>>) -> Self {
        parcels.sort_by_key(|parcel| parcel.label);
        Self { parcels }
    }

    pub(crate) fn rows(&self) -> usize {
        self.parcels.iter().map(|parcel| parcel.rows).sum()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.parcels.iter().map(|parcel| parcel.bytes).sum()
    }

    /// Cuts the partition into runs that [`Partition::into_piece`] can join: one parcel of
    /// partials, or rows of one grouping up to about the given size.
    pub(crate) fn into_bundles(self, most_rows: usize, most_bytes: usize) -> Vec<Self> {
        let mut bundles: Vec<Self> = Vec::new();
        let (mut rows, mut bytes) = (0, 0);
        for parcel in self.parcels {
            let joins = bundles
                .last()
                .map(|bundle| &bundle.parcels[0])
                .is_some_and(|first| {
                    !first.is_partials
                        && !parcel.is_partials
                        && first.label.grouping == parcel.label.grouping
                });
            if !joins || rows + parcel.rows > most_rows || bytes + parcel.bytes > most_bytes {
                bundles.push(Self::default());
                (rows, bytes) = (0, 0);
            }
            (rows, bytes) = (rows + parcel.rows, bytes + parcel.bytes);
            bundles
                .last_mut()
                .expect("pushed above")
                .parcels
                .push(parcel);
        }
        bundles
    }

    /// The one parcel's piece, or the rows of several.
    pub(crate) fn into_piece(mut self) -> Result<Piece> {
        match self.parcels.len() {
            1 => self.parcels.remove(0).open(),
            _ => self.into_batch().map(Piece::Rows),
        }
    }

    /// The rows of one or more parcels of rows.
    pub(crate) fn into_batch(self) -> Result<Batch> {
        let mut batches = self
            .parcels
            .iter()
            .map(Parcel::batch)
            .collect::<Result<Vec<_>>>()?;
        Ok(if batches.len() == 1 {
            batches.remove(0)
        } else {
            Batch::concat(&batches)
        })
    }
}
