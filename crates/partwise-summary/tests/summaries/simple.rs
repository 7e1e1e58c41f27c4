//! Counts, extremes and moments.

use partwise_summary::{ArgMax, ArgMin, Count, Max, Min, Moments, Summary};
use proptest::{collection::vec, prelude::*};

use crate::laws::{check, fed, identical, merged};
use crate::values::{any_float, cases};

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn counts_and_extremes_obey_the_laws(rows in vec((any_float(), -2i64..3, any::<i128>(), any::<bool>(), 0..4usize), 0..9)) {
        let floats: Vec<f64> = rows.iter().map(|row| row.0).collect();
        let wide: Vec<i128> = rows.iter().map(|row| row.2).collect();
        let flags: Vec<bool> = rows.iter().map(|row| row.3).collect();
        let texts: Vec<String> = rows.iter().map(|row| ["", "a", "Z", "é"][row.4].into()).collect();
        let text_at_float: Vec<_> = texts.iter().cloned().zip(floats.clone()).collect();
        let float_at_integer: Vec<_> = rows.iter().map(|row| (row.0, row.1)).collect();
        check(&Count::default(), &vec![(); rows.len()], identical);
        check(&Min::<f64>::default(), &floats, identical);
        check(&Max::<f64>::default(), &floats, identical);
        check(&Min::<i128>::default(), &wide, identical);
        check(&Max::<bool>::default(), &flags, identical);
        check(&Max::<String>::default(), &texts, identical);
        check(&ArgMin::<String, f64>::default(), &text_at_float, identical);
        check(&ArgMax::<f64, i64>::default(), &float_at_integer, identical);

        assert_eq!(fed(Count::default(), &vec![(); rows.len()]).finish(), rows.len() as u64);
        assert_eq!(fed(Min::<i128>::default(), &wide).finish(), wide.iter().copied().min());
        assert_eq!(fed(Max::<String>::default(), &texts).finish(), texts.iter().cloned().max());
    }

    #[test]
    fn moments_obey_the_laws_within_rounding(values in vec(-100.0..100.0f64, 0..20)) {
        check(&Moments::default(), &values, |left, right| {
            let close = |left: f64, right: f64| (left - right).abs() < 1e-9;
            left.count() == right.count()
                && close(left.mean().unwrap_or(0.0), right.mean().unwrap_or(0.0))
                && close(left.m2(), right.m2())
        });
    }
}

#[test]
fn nan_is_above_everything() {
    let values = [1.0, -f64::NAN, f64::INFINITY];
    assert!(
        fed(Max::<f64>::default(), &values)
            .finish()
            .unwrap()
            .is_nan()
    );
    assert_eq!(fed(Min::<f64>::default(), &values).finish(), Some(1.0));
}

#[test]
fn a_tie_takes_the_smallest_argument() {
    let rows = [(2, -0.0), (1, 0.0), (3, -0.0), (5, 7.0), (4, 7.0)];
    assert_eq!(fed(ArgMin::<i64, f64>::default(), &rows).finish(), Some(1));
    assert_eq!(fed(ArgMax::<i64, f64>::default(), &rows).finish(), Some(4));
}

#[test]
fn moments_merge_to_the_variance_of_one_pass() {
    let parts: [&[f64]; 3] = [
        &[12.0, 15.0, 22.0, 30.0],
        &[41.0, 38.0, 25.0],
        &[14.0, 9.0, 61.0, 33.0, 20.0],
    ];
    let [a, b, c] = parts.map(|part| fed(Moments::default(), part));
    assert_eq!(
        format!("{:.3}", merged(&merged(&a, &b), &c).finish().unwrap()),
        "223.333"
    );
    assert_eq!(
        merged(&Moments::new(2, 10.0, 2.0), &Moments::new(2, 20.0, 2.0)).m2(),
        104.0
    );
}
