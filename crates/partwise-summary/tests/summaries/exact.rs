//! Sums, variances and covariances against exact fractions.

use num_traits::Zero;
use partwise_summary::{ExactCovariance, ExactSum, ExactVariance, Number, Overflow, Summary};
use proptest::prelude::*;

use crate::laws::{check, check_damage, fed, identical, merged};
use crate::truth::{self, Fraction};
use crate::values::{cases, finite_numbers, numbers};

fn variance_of<T: Into<Number> + Copy>(values: &[T]) -> ExactVariance {
    fed(
        ExactVariance::default(),
        &values
            .iter()
            .map(|&value| value.into())
            .collect::<Vec<Number>>(),
    )
}

fn scales() -> impl Strategy<Value = u32> {
    prop_oneof![Just(0), 0..4u32, 0..39u32]
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn exact_summaries_obey_the_laws(x in numbers(), y in numbers()) {
        check(&ExactSum::default(), &x, identical);
        check(&ExactVariance::default(), &x, identical);
        check(&ExactCovariance::default(), &x.into_iter().zip(y).collect::<Vec<_>>(), identical);
    }

    #[test]
    fn sum_and_mean_are_rounded_once(values in finite_numbers(), scale in scales()) {
        prop_assume!(!values.is_empty());
        let summary = fed(ExactSum::default(), &values);
        let sum = truth::sum(&values, 0);
        assert!(sum.rounds_to(summary.sum().unwrap()));
        assert!(truth::sum(&values, scale).over(values.len()).rounds_to(summary.mean(scale).unwrap()));
        let whole = (&sum.0 % &sum.1).is_zero().then(|| i128::try_from(&sum.0 / &sum.1).ok()).flatten();
        assert_eq!(summary.integer_sum(), whole.map(Some).ok_or(Overflow));
    }

    #[test]
    fn variance_is_rounded_once(values in finite_numbers(), scale in scales()) {
        prop_assume!(values.len() > 1);
        let summary = variance_of(&values);
        let m2 = truth::comoment(&values, &values, [scale; 2]);
        let (sample, population) = (m2.over(values.len() - 1), m2.over(values.len()));
        assert!(sample.rounds_to(summary.var_samp(scale).unwrap()));
        assert!(population.rounds_to(summary.var_pop(scale).unwrap()));
        assert!(sample.has_root_near(summary.stddev_samp(scale).unwrap()));
        assert!(population.has_root_near(summary.stddev_pop(scale).unwrap()));
    }

    #[test]
    fn covariance_is_rounded_once(x in finite_numbers(), y in finite_numbers(), scale_x in scales(), scale_y in scales()) {
        let count = x.len().min(y.len());
        prop_assume!(count > 1);
        let (x, y) = (&x[..count], &y[..count]);
        let pairs: Vec<_> = x.iter().copied().zip(y.iter().copied()).collect();
        let summary = fed(ExactCovariance::default(), &pairs);
        let comoment = truth::comoment(x, y, [scale_x, scale_y]);
        assert!(comoment.over(count - 1).rounds_to(summary.covar_samp(scale_x, scale_y).unwrap()));
        assert!(comoment.over(count).rounds_to(summary.covar_pop(scale_x, scale_y).unwrap()));

        let (xx, yy) = (truth::comoment(x, x, [scale_x; 2]), truth::comoment(y, y, [scale_y; 2]));
        let corr = summary.corr().unwrap();
        if xx.0.is_zero() || yy.0.is_zero() {
            assert!(corr.is_nan());
        } else {
            let square = comoment.square();
            assert!(Fraction(square.0 * xx.1 * yy.1, square.1 * xx.0 * yy.0).has_root_near(corr.abs()));
            assert_eq!(corr.is_sign_negative(), comoment.is_negative());
        }
    }

    #[test]
    fn repeating_equals_updating_again(values in numbers(), times in 0..4usize) {
        let pairs: Vec<_> = values.iter().copied().zip(values.iter().copied().rev()).collect();
        let (mut sum, mut covariance) = (ExactSum::default(), ExactCovariance::default());
        for pair in &pairs {
            sum.update_repeated(&pair.0, times as u64);
            covariance.update_repeated(pair, times as u64);
        }
        assert_eq!(sum, fed(ExactSum::default(), &values.repeat(times)));
        assert_eq!(covariance, fed(ExactCovariance::default(), &pairs.repeat(times)));
    }
}

#[test]
fn cancellation_and_overflow_on_the_way_lose_nothing() {
    let cancelling = variance_of(&[1e40, 1e20, 1.0, -1e20, -1e40]);
    assert_eq!(
        (cancelling.total().sum(), cancelling.total().mean(0)),
        (Some(1.0), Some(0.2))
    );
    assert_eq!(
        variance_of(&[f64::MAX, f64::MAX, -f64::MAX]).total().sum(),
        Some(f64::MAX)
    );
    assert_eq!(variance_of(&[1e155, 1e155]).var_samp(0), Some(0.0));
    assert_eq!(variance_of(&[1e300, -1e300]).stddev_pop(0), Some(1e300));
    assert_eq!(
        variance_of(&[1e9 + 4.0, 1e9 + 7.0, 1e9 + 13.0, 1e9 + 16.0]).var_samp(0),
        Some(30.0)
    );
    assert_eq!(
        variance_of(&[i64::MAX; 2]).total().integer_sum(),
        Ok(Some(18_446_744_073_709_551_614))
    );
    assert_eq!(
        variance_of(&[i128::MAX, i128::MAX, -i128::MAX])
            .total()
            .integer_sum(),
        Ok(Some(i128::MAX))
    );
}

/// The answers are those of Python's `math.fsum`, `statistics.mean` and `statistics.variance`.
#[test]
fn answers_equal_pythons() {
    let value =
        |index: i32| (-1f64).powi(index) / f64::from(index) + f64::from(index % 3 == 0) * 1e8 / 7.0;
    let summary = variance_of(&Vec::from_iter((1..=1000).map(value)));
    assert_eq!(summary.total().sum(), Some(4757142856.45021));
    assert_eq!(summary.total().mean(0), Some(4757142.856450209));
    assert_eq!(summary.var_samp(0), Some(45374149659838.28));
}

#[test]
fn counts_beyond_32_bits_divide_exactly() {
    let mut summary = ExactVariance::default();
    summary.update_repeated(&0.5.into(), 1 << 62);
    summary.update_repeated(&3.5.into(), 1 << 62);
    assert_eq!(
        (summary.total().mean(0), summary.var_pop(0)),
        (Some(2.0), Some(2.25))
    );
}

#[test]
fn too_few_values_give_no_answer() {
    let (none, one) = (ExactVariance::default(), variance_of(&[1.5]));
    assert_eq!(
        (none.total().sum(), none.total().mean(0), none.var_pop(0)),
        (None, None, None)
    );
    assert_eq!(none.total().integer_sum(), Ok(None));
    assert_eq!((one.var_samp(0), one.stddev_pop(0)), (None, Some(0.0)));
    assert_eq!(ExactCovariance::default().corr(), None);
}

#[test]
fn infinities_and_nan_follow_float_arithmetic() {
    let infinite = variance_of(&[1.0, f64::NEG_INFINITY]);
    assert_eq!(infinite.total().mean(0), Some(f64::NEG_INFINITY));
    assert!(infinite.var_samp(0).unwrap().is_nan());
    assert!(
        merged(&infinite, &variance_of(&[f64::INFINITY]))
            .total()
            .sum()
            .unwrap()
            .is_nan()
    );
    let pairs = [(1.0, 1.0), (f64::INFINITY, 2.0)].map(|(x, y)| (Number::from(x), Number::from(y)));
    let covariance = fed(ExactCovariance::default(), &pairs);
    assert!(covariance.finish().unwrap().is_nan() && covariance.corr().unwrap().is_nan());
}

#[test]
fn parts_from_a_database_merge_with_values() {
    assert_eq!(
        ExactVariance::from_squares(3, 7i64.into(), 21i64.into()),
        variance_of(&[1.0, 2.0, 4.0])
    );
    let parts = ExactVariance::from_m2(3, 7.0.into(), 14.0 / 3.0);
    assert!((merged(&parts, &variance_of(&[5.0])).var_pop(0).unwrap() - 2.5).abs() < 1e-15);
    assert_eq!(
        ExactVariance::from_m2(3, (0.1 * 3.0).into(), 0.0).stddev_samp(0),
        Some(0.0)
    );
}

#[test]
fn damaged_bytes_never_panic() {
    let item = (Number::from(0.1), Number::from(1e30));
    let other = (Number::from(3.0), Number::from(-1e-20));
    check_damage(&fed(ExactCovariance::default(), &[item, other]), &item);
    assert!(serde_json::from_str::<ExactSum>(r#"{"count":1,"total":{"Narrow":[1,20]}}"#).is_ok());
    assert!(
        serde_json::from_str::<ExactSum>(r#"{"count":1,"total":{"Narrow":[1,2000000000]}}"#)
            .is_err()
    );
}
