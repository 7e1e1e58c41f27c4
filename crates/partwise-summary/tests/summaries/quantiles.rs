//! The quantile sketch against sorted values.

use partwise_summary::{Ordered, Position, Quantiles, Summary};

use crate::laws::{check, fed, identical};
use crate::random::Random;
use crate::samples::{SHAPES, in_parts, rank_error, sample, sorted, true_quantile};

const QUANTILES: [f64; 11] = [
    0.0, 0.0001, 0.001, 0.01, 0.25, 0.5, 0.77, 0.95, 0.99, 0.999, 1.0,
];

#[test]
fn positions_interpolate_like_quantile_cont() {
    assert_eq!(
        [0.0, 0.5, 0.75, 1.0].map(|quantile| true_quantile(&[1.0, 2.0, 100.0], quantile)),
        [1.0, 2.0, 51.0, 100.0]
    );
    assert_eq!(true_quantile(&[0.1, 0.1], 0.3), 0.1);
    assert_eq!(true_quantile(&[-f64::MAX, f64::MAX], 0.5), 0.0);
    assert_eq!(
        [
            Position::new(0, 0.5),
            Position::new(3, 1.5),
            Position::new(3, f64::NAN)
        ],
        [None; 3]
    );
}

#[test]
fn exact_while_small_or_while_few_values_differ() {
    let mut random = Random(1);
    let few = [
        f64::NEG_INFINITY,
        -0.0,
        0.0,
        0.1,
        7.0,
        f64::INFINITY,
        f64::NAN,
    ];
    let inputs = [
        sample(1, Quantiles::BUFFER_SIZE - 1, &mut random),
        (0..9).map(|_| few[random.below(7)]).collect(),
        (0..20_000).map(|_| few[random.below(7)]).collect(),
        (0..20_000)
            .map(|_| random.below(1024) as f64 / 10.0)
            .collect(),
        [vec![0.0; 50_100], vec![100.0; 49_900]].concat(),
    ];
    for values in inputs {
        let (sketch, sorted) = (in_parts(&Quantiles::default(), &values, 3), sorted(&values));
        let distribution = sketch.finish();
        for quantile in QUANTILES {
            for answer in [
                sketch.quantile(quantile).unwrap(),
                distribution.quantile(quantile).unwrap(),
            ] {
                assert!(
                    answer.is_exact
                        && f64::compare(&answer.value, &true_quantile(&sorted, quantile)).is_eq()
                );
            }
        }
        let up_to_seven = values.iter().filter(|&&value| value <= 7.0).count();
        assert_eq!(
            distribution.share_up_to(7.0),
            Some(up_to_seven as f64 / values.len() as f64)
        );
    }
    assert_eq!(Quantiles::default().quantile(0.5), None);
}

#[test]
fn quantiles_obey_the_laws_within_their_bounds() {
    let mut random = Random(2);
    for (shape, count) in [(0, 0), (0, 9), (1, 20_000), (6, 20_000)] {
        let values = sample(shape, count, &mut random);
        check(&Quantiles::default(), &values, |left, right| {
            let (left, right) = (left.finish(), right.finish());
            let mut answers = QUANTILES
                .iter()
                .filter_map(|&quantile| left.quantile(quantile).zip(right.quantile(quantile)));
            left.count() == right.count()
                && answers.all(|(left, right)| left.low <= right.high && right.low <= left.high)
        });
        let mut at_once = Quantiles::default();
        values
            .chunks(3000)
            .for_each(|values| at_once.update_all(values));
        assert!(identical(&at_once, &fed(Quantiles::default(), &values)));
    }
}

#[test]
fn infinities_and_nan_keep_their_ranks_beside_a_digest() {
    let mut values = sample(0, 8000, &mut Random(3));
    values.extend(
        [
            f64::NEG_INFINITY,
            f64::NEG_INFINITY,
            f64::INFINITY,
            f64::NAN,
        ]
        .repeat(500),
    );
    let answer = fed(Quantiles::default(), &values).finish();
    let at = |quantile| answer.quantile(quantile).unwrap().value;
    assert!(
        at(0.05) == f64::NEG_INFINITY
            && (at(0.5) - 0.5).abs() < 0.02
            && at(0.92) == f64::INFINITY
            && at(0.99).is_nan()
    );
    assert!((answer.share_up_to(0.5).unwrap() - 0.5).abs() < 0.02);
}

#[test]
fn intervals_hold_for_every_shape() {
    let (mut asked, mut held) = (0, 0);
    for seed in 0..6 * SHAPES {
        let values = sample(seed % SHAPES, 25_000, &mut Random(seed as u64));
        let (answer, sorted) = (
            in_parts(&Quantiles::default(), &values, 1 + seed / SHAPES).finish(),
            sorted(&values),
        );
        for quantile in QUANTILES {
            let (estimate, truth) = (
                answer.quantile(quantile).unwrap(),
                true_quantile(&sorted, quantile),
            );
            assert!(
                (estimate.low..=estimate.high).contains(&estimate.value)
                    && (!estimate.is_exact || estimate.value == truth)
            );
            asked += 1;
            held += u32::from((estimate.low..=estimate.high).contains(&truth));
        }
    }
    assert!(held * 100 >= asked * 99, "{held} of {asked}");
}

#[test]
fn the_99th_percentile_errs_by_under_five_ranks_in_ten_thousand_after_a_thousand_merges() {
    // Each sketch is merged many times, which keeps the true quantiles and saves sorting millions.
    const SKETCHES: usize = 20;
    for shape in [0, 1, 3, 4] {
        let values = sample(
            shape,
            SKETCHES * Quantiles::BUFFER_SIZE,
            &mut Random(shape as u64),
        );
        let parts: Vec<_> = values
            .chunks(Quantiles::BUFFER_SIZE)
            .map(|part| fed(Quantiles::default(), part))
            .collect();
        let (mut one_by_one, mut at_once) = (Quantiles::default(), Quantiles::default());
        parts
            .iter()
            .cycle()
            .take(1000)
            .for_each(|part| one_by_one.merge(part).unwrap());
        at_once.merge_all(parts.iter().cycle().take(1000));
        let sorted = sorted(&values);
        for sketch in [one_by_one, at_once] {
            let error = rank_error(&sorted, 0.99, sketch.quantile(0.99).unwrap().value);
            assert!(error < 0.0005, "{error} for shape {shape}");
        }
    }
}
