//! HyperLogLog registers (Flajolet et al. 2007; Heule et al. 2013), a byte each.
//!
//! `hyperloglogplus` turns them into an estimate. It does not hold them, because inserting into
//! and merging its 6-bit registers is many times slower than with bytes.

use std::hash::{BuildHasher, DefaultHasher};

use hyperloglogplus::{HyperLogLog, HyperLogLogPlus};
use serde::{Deserialize, Serialize};

/// Up to this many values per register, counting empty registers is the more accurate method.
const LINEAR_LOAD: f64 = 2.0;

/// Their number is a power of two.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Registers(#[serde(with = "serde_bytes")] Box<[u8]>);

impl Registers {
    pub(super) fn new(precision: u8) -> Self {
        Self(vec![0; 1 << precision].into())
    }

    pub(super) fn is_valid(&self, precision: u8) -> bool {
        self.0.len() == 1 << precision
            && self
                .0
                .iter()
                .max()
                .is_some_and(|rank| (1..=65 - precision).contains(rank))
    }

    #[inline]
    pub(super) fn insert(&mut self, hash: u64, precision: u8) {
        let rank_bits = 64 - precision;
        let register = &mut self.0[(hash >> rank_bits) as usize];
        *register = (*register).max((hash | 1 << rank_bits).trailing_zeros() as u8 + 1);
    }

    pub(super) fn insert_all(&mut self, hashes: &[u64], precision: u8) {
        // A local table tells the compiler that no store changes its address.
        let mut registers = Self(std::mem::take(&mut self.0));
        for &hash in hashes {
            registers.insert(hash, precision);
        }
        *self = registers;
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (register, &other) in self.0.iter_mut().zip(&other.0) {
            *register = (*register).max(other);
        }
    }

    /// The number of distinct hashes, and its relative standard error.
    pub(super) fn estimate(&self) -> (f64, f64) {
        let size = self.0.len() as f64;
        let empty: u32 = self.0.iter().map(|&rank| u32::from(rank == 0)).sum();
        let load = (size / f64::from(empty)).ln();
        if load <= LINEAR_LOAD {
            // Linear counting (Whang et al. 1990).
            (size * load, ((load.exp_m1() - load) / size).sqrt() / load)
        } else {
            (self.to_library(empty as usize).count(), 1.04 / size.sqrt())
        }
    }

    /// The library takes registers only through serde, so this spells out its pinned version's fields.
    fn to_library(&self, empty: usize) -> HyperLogLogPlus<u64, NoHasher> {
        let size = self.0.len();
        let pack = |ranks: &[u8]| {
            ranks
                .iter()
                .rev()
                .fold(0, |word, &rank| word << 6 | u32::from(rank))
        };
        let words: Vec<u32> = self.0.chunks(5).map(pack).collect();
        let (precision, sizes) = (size.ilog2() as u8, (size, 0usize, 0usize));
        let sparse_stage = (Vec::<u32>::new(), 0usize, 0u32, Vec::<u8>::new());
        postcard::to_vec(&(precision, sizes, sparse_stage, Some((words, size, empty))))
            .ok()
            .and_then(|bytes| postcard::from_bytes(&bytes).ok())
            .expect("the fields of hyperloglogplus 0.4.1")
    }
}

/// The library wants a hasher, but is never given a value to hash.
#[derive(Deserialize)]
struct NoHasher;

impl BuildHasher for NoHasher {
    type Hasher = DefaultHasher;

    fn build_hasher(&self) -> DefaultHasher {
        DefaultHasher::new()
    }
}
