//! Sketches against the laws, against exact answers, and against damage.

use std::collections::BTreeMap;

use partwise_summary::hash::{hash_decimal, hash_float, hash_integer, hash_text};
use partwise_summary::{CountMin, DistinctCount, Quantiles, Summary, TopK};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::laws::{Saved, bytes, check, fed, identical, merged};
use crate::random::Random;
use crate::samples::{distinct_errors, in_parts};

fn hashes(values: impl IntoIterator<Item = usize>) -> Vec<u64> {
    values
        .into_iter()
        .map(|value| hash_integer(value as i64))
        .collect()
}

/// Values from 1 to `limit`, the small ones far more often.
fn skewed(count: usize, limit: f64, random: &mut Random) -> Vec<usize> {
    (0..count)
        .map(|_| limit.powf(random.unit()) as usize)
        .collect()
}

fn texts(values: &[usize]) -> Vec<Vec<u8>> {
    values
        .iter()
        .map(|value| value.to_string().into_bytes())
        .collect()
}

fn tally<T: Ord + Clone>(items: &[T]) -> BTreeMap<T, u64> {
    let mut counts = BTreeMap::new();
    items
        .iter()
        .for_each(|item| *counts.entry(item.clone()).or_default() += 1);
    counts
}

#[test]
fn equal_numbers_hash_equally() {
    let classes: [&[u64]; 12] = [
        &[
            hash_integer(1),
            hash_float(1.0),
            hash_decimal(100, 2),
            hash_decimal(10i128.pow(30), 30),
        ],
        &[hash_integer(0), hash_float(-0.0), hash_decimal(0, u32::MAX)],
        &[hash_float(0.5), hash_decimal(50, 2)],
        &[
            hash_float(-0.1),
            hash_decimal(-10, 2),
            hash_decimal(-(10i128.pow(29)), 30),
        ],
        &[
            hash_float(f64::NAN),
            hash_float(-f64::NAN),
            hash_float(f64::from_bits(u64::MAX)),
        ],
        &[
            hash_float(0.1 + 0.2),
            hash_decimal(30_000_000_000_000_004, 17),
        ],
        &[hash_decimal(30_000_000_000_000_005, 17)],
        &[
            hash_integer(i64::MIN),
            hash_float(i64::MIN as f64),
            hash_decimal(i64::MIN.into(), 0),
        ],
        &[
            hash_integer(i64::MAX),
            hash_decimal(i128::from(i64::MAX) * 10, 1),
        ],
        &[hash_float(i64::MAX as f64), hash_decimal(1 << 63, 0)],
        &[hash_float(1e-30), hash_decimal(1, 30)],
        &[hash_integer(0.5f64.to_bits() as i64)],
    ];
    for class in classes {
        assert_eq!(tally(class).len(), 1, "{class:?}");
    }
    assert_eq!(tally(&classes.map(|class| class[0])).len(), classes.len());
}

/// The values come from the reference implementation of XXH3.
#[test]
fn hashes_are_pinned() {
    assert_eq!(hash_text(b"partwise"), 0xda02_eced_937a_8ba2);
    assert_eq!(hash_integer(-2), 0xc8e0_b17a_e307_560b);
    assert_eq!(hash_float(0.1), 0x7c55_fab2_80ce_fe9b);
    assert_eq!(hash_decimal(10i128.pow(30) + 1, 4), 0x69cc_dd39_66ac_a6e1);
}

#[test]
fn counting_sketches_obey_the_laws_exactly() {
    let mut random = Random(1);
    for count in [0, 7, 1500, 6000] {
        let items = hashes((0..count).map(|_| random.below(count * 2)));
        check(&DistinctCount::new(10).unwrap(), &items, identical);
        check(&CountMin::new(600, 3).unwrap(), &items, identical);
        let mut at_once = DistinctCount::default();
        at_once.update_all(&items);
        assert!(identical(&at_once, &fed(DistinctCount::default(), &items)));
    }
}

#[test]
fn top_k_obeys_the_laws_within_its_bounds() {
    let mut random = Random(2);
    let empty = TopK::new(3).unwrap();
    check(&empty, &texts(&skewed(500, 100.0, &mut random)), identical);
    check(
        &empty,
        &texts(&skewed(8000, 1e6, &mut random)),
        |left, right| {
            let overlap =
                |(left, right): (partwise_summary::Frequent, partwise_summary::Frequent)| {
                    left.item == right.item
                        && left.count.low <= right.count.high
                        && right.count.low <= left.count.high
                };
            left.finish().into_iter().zip(right.finish()).all(overlap)
        },
    );
}

#[test]
fn distinct_count_is_exact_while_small_and_never_above_the_items() {
    let limit = DistinctCount::EXACT_LIMIT;
    let answer = in_parts(
        &DistinctCount::default(),
        &hashes((0..3 * limit).map(|value| value % limit)),
        7,
    )
    .finish();
    assert!(answer.is_exact && answer.value == limit as u64);
    for count in limit + 1..limit + 20 {
        let answer = fed(
            DistinctCount::default(),
            &hashes(count * count..count * count + count),
        )
        .finish();
        assert!(!answer.is_exact && answer.low > limit as u64 && answer.high <= count as u64);
    }
}

#[test]
fn distinct_count_errs_by_under_1_1_percent() {
    let (errors, _) = distinct_errors(
        14,
        &[1100, 5000, 12_000, 31_000, 35_000, 60_000, 90_000, 150_000],
        40,
    );
    assert!(errors.iter().all(|&error| error < 0.011), "{errors:?}");
    let items = hashes(0..100_000);
    assert!(identical(
        &in_parts(&DistinctCount::default(), &items, 1000),
        &fed(DistinctCount::default(), &items)
    ));
}

#[test]
fn distinct_count_intervals_hold_95_times_in_100() {
    for precision in [4, 7, 11] {
        let (_, held) = distinct_errors(precision, &[2000, 6000], 400);
        // Three standard deviations of a share of 0.95 among 400 runs are 0.033.
        assert!(
            (0.917..0.99).contains(&held),
            "{held} at precision {precision}"
        );
    }
}

#[test]
fn count_min_never_counts_too_few_and_rarely_far_too_many() {
    let (mut asked, mut missed) = (0, 0);
    for seed in 0..10 {
        let items = hashes(skewed(5000, 1e5, &mut Random(seed)));
        let sketch = in_parts(&CountMin::new(128, 3).unwrap(), &items, 1000);
        assert_eq!(sketch.finish(), 5000);
        for (hash, count) in tally(&items) {
            let estimate = sketch.estimate(hash);
            assert!(estimate.high >= count && !estimate.is_exact);
            asked += 1;
            missed += u32::from(estimate.low > count);
        }
    }
    assert!(f64::from(missed) < f64::from(asked) * (-3f64).exp());
    let small = fed(CountMin::default(), &hashes([1, 2, 1]));
    assert_eq!(
        [1, 3]
            .map(|value| small.estimate(hash_integer(value)))
            .map(|answer| (answer.low, answer.high)),
        [(2, 2), (0, 0)]
    );
}

#[test]
fn top_k_bounds_always_hold() {
    for (seed, parts) in [(1, 1), (2, 5), (3, 1000)] {
        let items = texts(&skewed(30_000, 1e7, &mut Random(seed)));
        let (sketch, counts) = (
            in_parts(&TopK::new(60).unwrap(), &items, parts),
            tally(&items),
        );
        let top = sketch.finish();
        assert!(!sketch.is_exact() && top.len() == 60 && top[0].item == b"1");
        for frequent in top {
            assert!((frequent.count.low..=frequent.count.high).contains(&counts[&frequent.item]));
            assert!(frequent.count.high - frequent.count.low <= 30_000 / 512);
        }
    }
}

#[test]
fn top_k_breaks_ties_by_bytes_and_always_fills_its_list() {
    let top = fed(TopK::new(2).unwrap(), &texts(&[3, 2, 1, 3])).finish();
    assert_eq!(
        top.iter()
            .map(|top| (top.item[0], top.count.value, top.count.is_exact))
            .collect::<Vec<_>>(),
        [(b'3', 2, true), (b'1', 1, true)]
    );
    assert_eq!(
        fed(TopK::new(5).unwrap(), &texts(&Vec::from_iter(0..1025)))
            .finish()
            .len(),
        5
    );
}

#[test]
fn unlike_sketches_do_not_merge() {
    let error = DistinctCount::default()
        .merge(&DistinctCount::new(12).unwrap())
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "cannot merge sketches of precision 14 and 12; build both with the same precision"
    );
    assert!(
        CountMin::default()
            .merge(&CountMin::new(2048, 4).unwrap())
            .is_err()
    );
    assert!(TopK::new(1).unwrap().merge(&TopK::new(2).unwrap()).is_err());
    assert_eq!(
        DistinctCount::new(19).unwrap_err().to_string(),
        "precision must be from 4 to 18, not 19"
    );
    assert!(postcard::from_bytes::<CountMin>(&bytes(&DistinctCount::default())).is_err());
}

#[test]
fn small_groups_have_small_sketches() {
    let distinct = fed(DistinctCount::default(), &hashes(0..10));
    let quantiles = fed(Quantiles::default(), &[1.5; 10]);
    assert!(
        size_of_val(&distinct)
            + distinct.heap_bytes()
            + size_of_val(&quantiles)
            + quantiles.heap_bytes()
            < 600
    );
}

/// The sketch must save as the committed bytes of version 1. Those must refuse any damage, and
/// survive damage that comes with a right checksum.
fn check_fixture<S: Saved>(name: &str, sketch: &S, item: &S::Item) {
    let path = format!(
        "{}/tests/fixtures/v1/{name}.bin",
        env!("CARGO_MANIFEST_DIR")
    );
    let saved = std::fs::read(path).unwrap();
    assert!(
        saved == bytes(sketch),
        "{name} changed: that needs a new version"
    );
    assert!(identical(
        &merged(&postcard::from_bytes(&saved).unwrap(), sketch),
        &merged(sketch, sketch)
    ));

    let places = |len: usize| {
        (0..len).filter(move |&place| place < 24 || place + 24 > len || place % (len / 8) == 0)
    };
    for place in places(saved.len()) {
        let mut damaged = saved.clone();
        damaged[place] ^= 1;
        assert!(
            postcard::from_bytes::<S>(&damaged).is_err()
                && postcard::from_bytes::<S>(&saved[..place]).is_err()
        );
    }
    let (version, kind, body, _): (u8, u8, Vec<u8>, [u8; 4]) =
        postcard::from_bytes(&saved).unwrap();
    for (place, byte) in
        places(body.len()).flat_map(|place| [(place, 0), (place, 0x7f), (place, 0xff)])
    {
        let mut body = body.clone();
        body[place] = byte;
        let checksum = (xxh3_64_with_seed(&body, kind.into()) as u32).to_le_bytes();
        if let Ok(mut forged) = postcard::from_bytes::<S>(&bytes(&(version, kind, body, checksum)))
        {
            forged.update(item);
            merged(&forged, &forged).finish();
        }
    }
}

#[test]
fn saved_sketches_keep_their_bytes_and_refuse_damage() {
    for (stage, count) in [("small", 5), ("large", 1100)] {
        check_fixture(
            &format!("distinct-{stage}"),
            &fed(DistinctCount::new(6).unwrap(), &hashes(0..count)),
            &1,
        );
        check_fixture(
            &format!("count-min-{stage}"),
            &fed(CountMin::new(16, 2).unwrap(), &hashes(0..count)),
            &1,
        );
        check_fixture(
            &format!("top-k-{stage}"),
            &fed(TopK::new(2).unwrap(), &texts(&Vec::from_iter(0..count))),
            b"1",
        );
    }
    for (stage, count, distinct) in [("raw", 5, 5), ("counted", 4100, 7), ("digest", 8200, 5000)] {
        let values: Vec<f64> = (0..count)
            .map(|index| f64::from(index * 37 % distinct) / 8.0)
            .collect();
        check_fixture(
            &format!("quantiles-{stage}"),
            &fed(Quantiles::default(), &values),
            &1.0,
        );
    }
}
