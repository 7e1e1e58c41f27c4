//! Saved summaries with random damage are refused, or can be used without a panic.

use std::borrow::Borrow;

use partwise_summary::{
    CountMin, DistinctCount, ExactCovariance, ExactSum, ExactVariance, Min, Moments, Number,
    Quantiles, TopK,
};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::laws::{Saved, bytes, fed};
use crate::random::Random;

/// Raised by the factor in `PARTWISE_FUZZ`.
fn rounds() -> u64 {
    150 * std::env::var("PARTWISE_FUZZ").map_or(1, |times| times.parse().unwrap())
}

fn mutate(saved: &mut Vec<u8>, random: &mut Random) {
    // Sizes and counts lie near the start.
    let reach = [saved.len(), saved.len().min(24)][random.below(2)];
    let at = random.below(reach);
    let patch = match random.below(4) {
        0 => vec![random.bits() as u8],
        1 => vec![saved[at] ^ 1 << random.below(8)],
        2 => bytes(&(u64::MAX >> random.below(64))),
        _ => bytes(&[f64::NAN, f64::INFINITY, f64::MIN, 0.0][random.below(4)]),
    };
    let replaced = [0, 1, patch.len()][random.below(3)];
    saved.splice(at..saved.len().min(at + replaced), patch);
}

/// A sketch's body is damaged under a checksum that fits, as otherwise it is never looked at.
fn mutate_sealed(saved: &mut Vec<u8>, random: &mut Random) {
    let (version, kind, mut body, _): (u8, u8, Vec<u8>, [u8; 4]) =
        postcard::from_bytes(saved).unwrap();
    mutate(&mut body, random);
    let checksum = (xxh3_64_with_seed(&body, kind.into()) as u32).to_le_bytes();
    *saved = bytes(&(version, kind, body, checksum));
}

fn fuzz<S: Saved>(empty: S, items: &[impl Borrow<S::Item>], damage: fn(&mut Vec<u8>, &mut Random)) {
    for count in [3, items.len() / 2, items.len()] {
        let whole = fed(empty.clone(), &items[..count]);
        let saved = bytes(&whole);
        for seed in 0..rounds() {
            let (mut random, mut damaged) = (Random(seed), saved.clone());
            (0..=random.below(2)).for_each(|_| damage(&mut damaged, &mut random));
            let Ok(loaded) = postcard::from_bytes::<S>(&damaged) else {
                continue;
            };
            loaded.finish();
            let mut used = fed(loaded.clone(), &items[..3]);
            // Changed parameters make a mismatch, which is an error like any other.
            used.merge(&loaded).and(used.merge(&whole)).ok();
            used.finish();
        }
    }
}

#[test]
fn exact_summaries_survive_damage() {
    let floats = [
        0.1,
        3.0,
        -2.5,
        7.0,
        1e-9,
        9.0,
        1e300,
        -1e-300,
        4.0,
        f64::INFINITY,
    ];
    let numbers = floats.map(Number::from);
    fuzz(ExactSum::default(), &numbers, mutate);
    fuzz(ExactVariance::default(), &numbers, mutate);
    fuzz(ExactCovariance::default(), &numbers.map(|x| (x, x)), mutate);
    fuzz(Moments::default(), &floats, mutate);
    fuzz(Min::<f64>::default(), &floats, mutate);
}

#[test]
fn sketches_survive_damage() {
    let mut random = Random(1);
    let hashes = Vec::from_iter((0..1500).map(|_| random.bits()));
    let texts = Vec::from_iter(hashes.iter().map(|hash| vec![*hash as u8]));
    let floats = Vec::from_iter((0..8400).map(|at| f64::from(at % 7 + at.max(4200))));
    fuzz(DistinctCount::new(6).unwrap(), &hashes, mutate_sealed);
    fuzz(CountMin::new(16, 2).unwrap(), &hashes, mutate_sealed);
    fuzz(TopK::new(2).unwrap(), &texts, mutate_sealed);
    fuzz(Quantiles::default(), &floats, mutate_sealed);
}
