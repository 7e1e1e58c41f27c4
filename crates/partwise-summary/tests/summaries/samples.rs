//! Inputs for sketches, and measures of their error.

use std::borrow::Borrow;

use partwise_summary::{DistinctCount, Ordered, Position, Summary};

use crate::random::Random;

pub(crate) const SHAPES: usize = 8;

pub(crate) fn sample(shape: usize, count: usize, random: &mut Random) -> Vec<f64> {
    let value = |index: usize| {
        let (unit, progress) = (random.unit(), index as f64 / count as f64);
        match shape {
            0 => unit,
            1 => (8.0 * (unit + random.unit() + random.unit())).exp(),
            2 => progress,
            3 => unit - 5.0 * progress,
            4 => unit + [0.0, 1e6, -40.0][random.below(3)],
            5 => (unit - 0.6).max(0.0),
            6 => (1.0 / unit).powi(2).round(),
            _ => (2.0 * unit - 1.0) * f64::MAX,
        }
    };
    (0..count).map(value).collect()
}

pub(crate) fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::compare);
    sorted
}

pub(crate) fn true_quantile(sorted: &[f64], quantile: f64) -> f64 {
    let position = Position::new(sorted.len() as u64, quantile).unwrap();
    position.interpolate(
        sorted[position.below as usize],
        sorted[position.above as usize],
    )
}

/// How far `quantile` is from the ranks that `value` has, as a share of all.
pub(crate) fn rank_error(sorted: &[f64], quantile: f64, value: f64) -> f64 {
    let share = |rank: usize| rank as f64 / sorted.len() as f64;
    let (from, to) = (
        sorted.partition_point(|&other| other < value),
        sorted.partition_point(|&other| other <= value),
    );
    (share(from) - quantile).max(quantile - share(to)).max(0.0)
}

/// Summarises `items` in `parts` pieces, and merges those one by one.
pub(crate) fn in_parts<S: Summary>(empty: &S, items: &[impl Borrow<S::Item>], parts: usize) -> S {
    let mut whole = empty.clone();
    for part in items.chunks(items.len().div_ceil(parts)) {
        let mut sketch = empty.clone();
        part.iter().for_each(|item| sketch.update(item.borrow()));
        whole.merge(&sketch).unwrap();
    }
    whole
}

/// The relative RMS error at each of `counts`, and the share of intervals that held.
pub(crate) fn distinct_errors(precision: u8, counts: &[usize], seeds: u64) -> (Vec<f64>, f64) {
    let (mut squares, mut held) = (vec![0.0; counts.len()], 0);
    for seed in 0..seeds {
        let (mut sketch, mut random, mut so_far) =
            (DistinctCount::new(precision).unwrap(), Random(seed), 0);
        for (&count, square) in counts.iter().zip(&mut squares) {
            (so_far..count).for_each(|_| sketch.update(&random.bits()));
            so_far = count;
            // With every item twice, the number of items gives nothing away.
            sketch.merge(&sketch.clone()).unwrap();
            let answer = sketch.finish();
            *square += (answer.value as f64 / count as f64 - 1.0).powi(2);
            held += u32::from((answer.low..=answer.high).contains(&(count as u64)));
        }
    }
    let errors = squares
        .iter()
        .map(|square| (square / seeds as f64).sqrt())
        .collect();
    (
        errors,
        f64::from(held) / (seeds as f64 * counts.len() as f64),
    )
}
