//! A request log, skewed in the ways that real ones are.

use std::ops::Range;
use std::sync::LazyLock;

use super::{Emit, Shape};
use crate::column::Value;
use crate::random::Random;
use crate::{Field, Kind};

pub(crate) static SHAPE: Shape = Shape {
    fields: &[
        Field::new("ts", Kind::Timestamp),
        Field::new("day", Kind::Date),
        Field::new("region", Kind::Text),
        Field::new("customer", Kind::Integer),
        Field::new("visitor", Kind::Integer),
        Field::new("page", Kind::Text),
        Field::new("latency_ms", Kind::Float),
    ],
    delimiter: b',',
    generate,
};

const SEED: u64 = 7;
const VISITOR_SEED: u64 = 8;

/// 2024-03-01, in days since 1970.
const FIRST_DAY: i64 = 19_783;
const DAYS: i64 = 30;
const MICROS_PER_DAY: i64 = 86_400_000_000;

const REGIONS: [&str; 8] = [
    "africa",
    "asia-east",
    "asia-south",
    "europe-north",
    "europe-west",
    "north-america",
    "oceania",
    "south-america",
];
const CUSTOMERS: i64 = 1000;
const LARGEST_CUSTOMER_SHARE: f64 = 0.4;
const ROWS_PER_VISITOR: u64 = 5;
const PAGES: usize = 10_000;
const MEDIAN_LATENCY_MS: f64 = 40.0;

/// Running totals of the pages' weights, which by Zipf's law are 1, 1/2, 1/3...
static PAGE_WEIGHTS: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let add = |total: &mut f64, rank: usize| {
        *total += 1.0 / rank as f64;
        Some(*total)
    };
    (1..=PAGES).scan(0.0, add).collect()
});

fn page(random: &mut Random) -> i64 {
    let point = random.fraction() * PAGE_WEIGHTS[PAGES - 1];
    PAGE_WEIGHTS.partition_point(|&total| total < point) as i64 + 1
}

/// Log-logistic with shape 2, to the microsecond: p99 is ten times the median.
fn latency_ms(random: &mut Random) -> f64 {
    let rank = random.fraction();
    (1000.0 * MEDIAN_LATENCY_MS * (rank / (1.0 - rank)).sqrt()).round() / 1000.0
}

fn generate(rows: u64, range: Range<u64>, emit: Emit) {
    let visitors = (rows / ROWS_PER_VISITOR).max(1) as i64;
    let start_of = |row: u64| {
        let elapsed = u128::from(row) * (DAYS * MICROS_PER_DAY) as u128 / u128::from(rows);
        FIRST_DAY * MICROS_PER_DAY + elapsed as i64
    };
    for row in range {
        let mut random = Random::of(SEED, row);
        let time = random.between(start_of(row), start_of(row + 1) - 1);
        let is_largest = random.fraction() < LARGEST_CUSTOMER_SHARE;
        let customer = if is_largest {
            1
        } else {
            random.between(2, CUSTOMERS)
        };
        // Visitor numbers are scattered, as identifiers from cookies are.
        let visitor = random.between(1, visitors) as u64;
        let visitor = Random::of(VISITOR_SEED, visitor).between(1, 999_999_999_999);
        emit(&[
            Value::Whole(time),
            Value::Whole(time / MICROS_PER_DAY),
            Value::Text(random.pick(&REGIONS)),
            Value::Whole(customer),
            Value::Whole(visitor),
            Value::Numbered("/page/", page(&mut random), 0),
            Value::Float(latency_ms(&mut random)),
        ]);
    }
}
