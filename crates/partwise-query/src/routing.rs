//! Deals rows out to partitions.

use std::sync::OnceLock;

use arrow_array::UInt32Array;

use crate::Batch;
use crate::kernels::{scatter, tally};

/// Which partition each of some rows goes to.
#[derive(Clone, Debug)]
pub struct Routing {
    partition_of_row: Vec<u32>,
    sizes: Vec<usize>,
    /// Found once for all columns, so that no row then waits for the one before it.
    ranks: OnceLock<Vec<u32>>,
}

impl Routing {
    /// # Panics
    /// If a row's partition is not below `partitions`.
    pub fn new(partition_of_row: Vec<u32>, partitions: usize) -> Self {
        let sizes = tally(&partition_of_row, partitions);
        let sizes = sizes.into_iter().map(|size| size as usize).collect();
        Self {
            partition_of_row,
            sizes,
            ranks: OnceLock::new(),
        }
    }

    /// Spreads rows over `partitions` by the high bits of their hashes.
    pub fn by_hash(hashes: &[u64], partitions: usize) -> Self {
        let scale = |&hash: &u64| (((hash >> 32) * partitions as u64) >> 32) as u32;
        Self::new(hashes.iter().map(scale).collect(), partitions)
    }

    /// How many rows each partition gets.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// Each row's partition, and its position there.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        let ranks = self.ranks.get_or_init(|| {
            let mut next = vec![0; self.sizes.len()];
            let take = |&partition: &u32| {
                next[partition as usize] += 1;
                next[partition as usize] - 1
            };
            self.partition_of_row.iter().map(take).collect()
        });
        let rows = self.partition_of_row.iter().zip(ranks);
        rows.map(|(&partition, &rank)| (partition as usize, rank as usize))
    }

    /// Each partition's items, in their old order.
    pub fn deal<T>(&self, items: impl IntoIterator<Item = T>) -> Vec<Vec<T>> {
        let mut dealt: Vec<_> = self
            .sizes
            .iter()
            .map(|&size| Vec::with_capacity(size))
            .collect();
        for (item, &partition) in items.into_iter().zip(&self.partition_of_row) {
            dealt[partition as usize].push(item);
        }
        dealt
    }

    /// All items, partition after partition, in their old order within each.
    pub fn arrange<T: Copy + Default>(&self, items: &[T]) -> Vec<T> {
        let advance = |next: &mut usize, size| Some(std::mem::replace(next, *next + size) as u32);
        let mut starts = Vec::from_iter(self.sizes.iter().scan(0, advance));
        let mut arranged = vec![T::default(); items.len()];
        scatter(items, &self.partition_of_row, &mut starts, &mut arranged);
        arranged
    }

    /// Each partition's part of what [`Routing::arrange`] gave.
    pub fn parts<'a, T>(&'a self, mut arranged: &'a [T]) -> impl Iterator<Item = &'a [T]> {
        (self.sizes.iter()).map_while(move |&size| arranged.split_off(..size))
    }

    /// As [`Routing::deal`], and faster.
    pub fn deal_slice<T: Copy + Default>(&self, items: &[T]) -> Vec<Vec<T>> {
        self.parts(&self.arrange(items))
            .map(<[T]>::to_vec)
            .collect()
    }

    /// The positions of each partition's rows, ascending.
    pub fn positions(&self) -> Vec<Vec<u32>> {
        self.deal_slice(&Vec::from_iter(0..self.partition_of_row.len() as u32))
    }

    /// Each partition's rows, in their old order. The parts share no memory, so each is freed alone.
    pub fn deal_rows(&self, batch: &Batch) -> Vec<Batch> {
        let positions = self.positions().into_iter();
        let positions: Vec<_> = positions.map(UInt32Array::from).collect();
        let empty = |&rows| Batch {
            rows,
            columns: Vec::with_capacity(batch.columns.len()),
        };
        let mut parts: Vec<_> = self.sizes.iter().map(empty).collect();
        // One column at a time, so that it stays in cache for all partitions.
        for column in &batch.columns {
            for (part, positions) in parts.iter_mut().zip(&positions) {
                part.columns.push(
                    column
                        .as_ref()
                        .map(|column| column.take(positions).compact()),
                );
            }
        }
        parts
    }
}
