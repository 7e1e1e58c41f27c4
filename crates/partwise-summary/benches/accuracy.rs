//! The errors of the sketches, as `docs/accuracy.md` gives them.

#[path = "../tests/summaries/random.rs"]
mod random;
#[path = "../tests/summaries/samples.rs"]
mod samples;

use partwise_summary::{Quantiles, Summary};
use random::Random;
use samples::{SHAPES, distinct_errors, in_parts, rank_error, sample, sorted, true_quantile};

fn distinct_counts() {
    const COUNTS: [usize; 7] = [1000, 2000, 10_000, 30_000, 50_000, 100_000, 1_000_000];
    println!("distinct values, RMS error: {COUNTS:?}");
    for precision in [12, 14] {
        let (errors, held) = distinct_errors(precision, &COUNTS, 200);
        let errors: Vec<_> = errors.iter().map(|error| error * 100.0).collect();
        println!(
            "precision {precision}: {errors:.2?}%; {:.1}% of intervals held",
            held * 100.0
        );
    }
}

fn quantiles() {
    const QUANTILES: [f64; 4] = [0.5, 0.95, 0.99, 0.999];
    println!("quantiles, worst rank error in one pass and after 1,000 merges: {QUANTILES:?}");
    for shape in 0..SHAPES {
        let (mut worst, mut missed) = ([[0f64; 4]; 2], 0);
        for seed in 0..3 {
            let values = sample(shape, 5_000_000, &mut Random(seed));
            let sorted = sorted(&values);
            for (parts, worst) in [1, 1000].into_iter().zip(&mut worst) {
                let answer = in_parts(&Quantiles::default(), &values, parts).finish();
                for (quantile, worst) in QUANTILES.into_iter().zip(worst) {
                    let estimate = answer.quantile(quantile).expect("there are values");
                    *worst = worst.max(100.0 * rank_error(&sorted, quantile, estimate.value));
                    missed += u32::from(
                        !(estimate.low..=estimate.high).contains(&true_quantile(&sorted, quantile)),
                    );
                }
            }
        }
        println!("shape {shape}: {worst:.3?}%; {missed} of 24 intervals missed");
    }
}

fn main() {
    distinct_counts();
    quantiles();
}
