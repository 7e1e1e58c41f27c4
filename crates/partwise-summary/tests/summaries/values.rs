//! Seeded test inputs.

use partwise_summary::Number;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub(crate) fn cases(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1246),
        failure_persistence: None,
        ..Config::default()
    }
}

pub(crate) fn any_float() -> impl Strategy<Value = f64> + Clone {
    let odd = [
        f64::NAN,
        -f64::NAN,
        f64::from_bits(u64::MAX),
        f64::INFINITY,
        f64::NEG_INFINITY,
        0.0,
        -0.0,
        1.0,
    ];
    prop_oneof![prop::sample::select(odd.to_vec()), -9.0..9.0]
}

fn floats_with_exponents(biased: std::ops::Range<u64>) -> BoxedStrategy<Number> {
    (any::<u64>(), biased, 0..53u32)
        .prop_map(|(bits, exponent, zeros)| {
            f64::from_bits((bits >> zeros << zeros) & !(0x7ff << 52) | exponent << 52).into()
        })
        .boxed()
}

/// Finite numbers, either all of one kind or mixed.
pub(crate) fn finite_numbers() -> impl Strategy<Value = Vec<Number>> {
    let edges = [
        i128::MIN,
        i128::MAX,
        -1,
        0,
        1,
        1 << 53,
        (1 << 53) + 1,
        i64::MIN.into(),
    ];
    let kinds = vec![
        floats_with_exponents(1020..1030),
        floats_with_exponents(980..1060),
        floats_with_exponents(0..3),
        floats_with_exponents(480..520),
        floats_with_exponents(2044..2047),
        floats_with_exponents(0..2047),
        (-3i64..4).prop_map(Number::from).boxed(),
        any::<i64>().prop_map(Number::from).boxed(),
        any::<i128>().prop_map(Number::from).boxed(),
        prop::sample::select(edges.to_vec())
            .prop_map(Number::from)
            .boxed(),
    ];
    prop::sample::subsequence(kinds, 1..3)
        .prop_flat_map(|kinds| prop::collection::vec(prop::strategy::Union::new(kinds), 0..12))
}

pub(crate) fn numbers() -> impl Strategy<Value = Vec<Number>> {
    prop_oneof![4 => finite_numbers(), 1 => prop::collection::vec(any_float().prop_map(Number::from), 0..6)]
}
