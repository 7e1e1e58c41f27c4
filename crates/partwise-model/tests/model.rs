//! The figures of *Parallel and Distributed Dataframes*, and the model's edges.

use std::num::NonZeroU64;

use partwise_model::{Constants, Scaling, Units, Work, skew};

const BY_REGION: &[u64] = &[1601, 639, 321, 319, 319];
const BY_SUBSCRIBER: &[u64] = &[801, 800, 800, 798];
const BY_PERIOD: &[u64] = &[1329, 1035, 835];
const PERIODS_REDISTRIBUTED: &[u64] = &[1067, 1066, 1066];

fn price(work: &Work) -> Units {
    Constants::default().price(work)
}

fn balanced(rows: u64, partitions: u64, groups: u64) -> Work {
    Work::balanced(rows, NonZeroU64::new(partitions).unwrap(), groups)
}

fn scaling(sizes: &[u64], shuffled: u64, fixed: u64) -> Scaling {
    Scaling::of(&Work::of_partitions(sizes, shuffled), fixed).unwrap()
}

#[test]
fn skew_of_each_key() {
    let skews = [BY_REGION, BY_SUBSCRIBER, BY_PERIOD].map(|s| format!("{:.2}", skew(s).unwrap()));
    assert_eq!(skews, ["2.50", "1.00", "1.25"]);
}

#[test]
fn cost_of_each_query_and_key() {
    for (sizes, shuffled, critical_path, coordination, total, ratio) in [
        (BY_REGION, 5, 1601.0, 10000.0, 11651.0, "0.27"),
        (BY_SUBSCRIBER, 12, 801.0, 8000.0, 8921.0, "0.36"),
        (BY_PERIOD, 15, 1329.0, 6000.0, 7479.0, "0.43"),
        (BY_SUBSCRIBER, 4, 801.0, 8000.0, 8841.0, "0.36"),
        (PERIODS_REDISTRIBUTED, 2136, 1067.0, 6000.0, 28427.0, "0.11"),
    ] {
        let units = price(&Work::of_partitions(sizes, shuffled));
        let shuffle = 10.0 * shuffled as f64;
        let single_machine = 3199.0;
        assert_eq!(
            units,
            Units {
                critical_path,
                shuffle,
                coordination,
                total,
                single_machine
            }
        );
        assert_eq!(format!("{:.2}", units.ratio().unwrap()), ratio);
    }
}

#[test]
fn costs_at_scale_and_thresholds() {
    let constants = Constants::default();
    let jobs = [
        scaling(BY_SUBSCRIBER, 12, 12),
        scaling(BY_REGION, 5, 5),
        scaling(PERIODS_REDISTRIBUTED, 2136, 3),
    ];
    for (rows, totals, best_ratio) in [
        (3199, [8921.0, 11651.0, 28427.0], "0.36"),
        (31990, [16130.0, 26060.0, 230000.0], "1.98"),
        (319900, [88220.0, 170150.0, 2245730.0], "3.63"),
        (3199000, [809120.0, 1611050.0, 22403030.0], "3.95"),
    ] {
        let units = jobs.map(|job| constants.price_at(&job, rows));
        assert_eq!(units.map(|units| units.total), totals);
        let best = units.iter().filter_map(Units::ratio).fold(0.0, f64::max);
        assert_eq!(format!("{best:.2}"), best_ratio);
    }
    assert_eq!(
        jobs.map(|job| constants.threshold(&job)),
        [Some(10833), Some(20119), None]
    );

    let moved = jobs[2].moved_share();
    assert_eq!(
        format!("{:.1} {:.1}", 100.0 * moved, constants.shuffle * moved),
        "66.7 6.7"
    );
    assert_eq!(jobs[1].critical_path_share(), 1601.0 / 3199.0);
}

#[test]
fn the_threshold_is_where_partitioning_starts_to_pay() {
    let constants = Constants {
        touch: 3e-9,
        shuffle: 2e-8,
        coordinate: 7e-5,
    };
    let job = scaling(BY_SUBSCRIBER, 112, 12);
    let rows = constants.threshold(&job).unwrap();
    assert!(constants.price_at(&job, rows).ratio().unwrap() >= 1.0);
    assert!(constants.price_at(&job, rows - 1).ratio().unwrap() < 1.0);
}

#[test]
fn cost_by_partition_count() {
    for (partitions, critical_path, shuffled, coordination, total, ratio) in [
        (2, 1599500, 10, 4000.0, 1603600.0, "2.0"),
        (4, 799750, 20, 8000.0, 807950.0, "4.0"),
        (16, 199938, 80, 32000.0, 232738.0, "13.7"),
        (40, 79975, 200, 80000.0, 161975.0, "19.7"),
        (64, 49985, 320, 128000.0, 181185.0, "17.7"),
        (160, 19994, 800, 320000.0, 347994.0, "9.2"),
        (256, 12497, 1280, 512000.0, 537297.0, "6.0"),
    ] {
        let work = balanced(3_199_000, partitions, 5);
        assert_eq!(
            (work.critical_path_rows, work.rows_shuffled),
            (critical_path, shuffled)
        );
        let units = price(&work);
        assert_eq!((units.coordination, units.total), (coordination, total));
        assert_eq!(format!("{:.1}", units.ratio().unwrap()), ratio);
    }
    assert_eq!(Constants::default().best_partitions(3_199_000, 5).get(), 40);
}

#[test]
fn best_count_equals_brute_force() {
    let prices = [0.0, 1.0 / 1024.0, 0.25, 1.0, 7.0, 2000.0];
    for (touch, coordinate) in prices.into_iter().flat_map(|a| prices.map(|b| (a, b))) {
        let constants = Constants {
            touch,
            shuffle: 0.5,
            coordinate,
        };
        for rows in (0..150).chain([997, 3199, 10_007]) {
            for groups in [0, 5] {
                let cost = |&count: &u64| constants.price(&balanced(rows, count, groups)).total;
                let expected = (1..rows + 3).min_by(|a, b| cost(a).total_cmp(&cost(b)));
                let found = constants.best_partitions(rows, groups).get();
                assert_eq!(
                    Some(found),
                    expected,
                    "{constants:?}, {rows} rows, {groups} groups"
                );
            }
        }
    }
}

#[test]
fn best_count_has_no_search_limit() {
    let constants = Constants {
        touch: 1.0,
        shuffle: 0.0,
        coordinate: 1.0,
    };
    assert_eq!(constants.best_partitions(1 << 62, 0).get(), 1 << 31);
    let free = Constants {
        coordinate: 0.0,
        ..constants
    };
    assert_eq!(free.best_partitions(u64::MAX, 0).get(), u64::MAX);
    assert_eq!(
        Constants::default()
            .best_partitions(u64::MAX, u64::MAX)
            .get(),
        1
    );
}

#[test]
fn nothing_has_no_skew_ratio_or_scaling() {
    assert_eq!((skew(&[]), skew(&[0, 0])), (None, None));
    let nothing = Work::of_partitions(&[], 0);
    assert_eq!(price(&nothing), Units::default());
    assert_eq!(price(&nothing).ratio(), None);
    assert_eq!(price(&Work::of_partitions(&[0, 0], 0)).ratio(), Some(0.0));
    assert_eq!(Scaling::of(&nothing, 0), None);
    assert_eq!(Scaling::of(&Work::of_partitions(BY_REGION, 5), 6), None);
    assert_eq!(Constants::default().threshold(&scaling(&[100], 0, 0)), None);
}

#[test]
fn huge_counts_do_not_wrap() {
    assert_eq!(skew(&[u64::MAX, u64::MAX, 0, 0]), Some(2.0));
    let work = Work::of_partitions(&[u64::MAX, u64::MAX], u64::MAX);
    assert_eq!(work.rows, u64::MAX);
    assert_eq!(price(&work).total, 11.0 * u64::MAX as f64);
    assert_eq!(balanced(1, u64::MAX, 2).rows_shuffled, u64::MAX);
    let costly = Constants {
        coordinate: 1e30,
        ..Constants::default()
    };
    assert_eq!(costly.threshold(&scaling(BY_REGION, 5, 5)), None);
}
