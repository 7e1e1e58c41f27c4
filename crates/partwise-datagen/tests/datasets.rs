//! Each dataset against its definition, and what all of them promise.

use std::collections::HashMap;
use std::ops::Range;

use chrono::{DateTime, NaiveDate};
use partwise_datagen::{Column, Dataset};
use sha2::{Digest, Sha256};

fn all() -> [Dataset; 5] {
    [
        Dataset::meters(2),
        Dataset::h2o(5000),
        Dataset::stations(5000),
        Dataset::lineitem(5000),
        Dataset::events(5000),
    ]
}

fn records(dataset: Dataset, range: Range<u64>) -> String {
    let mut bytes = Vec::new();
    dataset.append_csv(range, &mut bytes);
    String::from_utf8(bytes).unwrap()
}

/// Every column's cells, formatted by the standard library and `chrono`.
fn cells(dataset: Dataset) -> Vec<Vec<String>> {
    fn each<T: Copy>(values: &[T], format: impl Fn(T) -> String) -> Vec<String> {
        values.iter().copied().map(format).collect()
    }
    let format = |column: &Column| match column {
        Column::Integer(values) => each(values, |value| value.to_string()),
        Column::Float(values) => each(values, |value| format!("{value:?}")),
        Column::Decimal(values) => each(values, |cents| format!("{:.2}", cents as f64 / 100.0)),
        Column::Date(values) => each(values, |days| {
            NaiveDate::from_epoch_days(days).unwrap().to_string()
        }),
        Column::Timestamp(values) => each(values, |micros| {
            DateTime::from_timestamp_micros(micros)
                .unwrap()
                .format("%F %T%.6f")
                .to_string()
        }),
        Column::Text(texts) => texts.iter().map(str::to_owned).collect(),
    };
    dataset
        .columns(0..dataset.rows())
        .iter()
        .map(format)
        .collect()
}

fn counts(cells: &[String]) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    for cell in cells {
        *counts.entry(cell.as_str()).or_default() += 1;
    }
    counts
}

#[test]
fn meters_are_the_published_bytes() {
    let meters = Dataset::meters(1);
    let csv = meters.csv_header() + &records(meters, 0..meters.rows());
    assert_eq!(csv.len(), 121_248);
    assert_eq!(
        hex::encode(Sha256::digest(csv)),
        "bf63a787ebee5b7f6f974c75b1b816e411e86f0c329883f84d0f7b84bee0a083"
    );
}

#[test]
fn scale_multiplies_each_period() {
    let cells = cells(Dataset::meters(3));
    let expected = [("2024-01", 3987), ("2024-02", 3105), ("2024-03", 2505)];
    assert_eq!(counts(&cells[2]), expected.into());
    assert_eq!(counts(&cells[0]).len(), 3987);
}

#[test]
fn meters_jump_a_whole_cycle_of_the_generator() {
    let meters = Dataset::meters(u32::MAX);
    assert_eq!(
        meters.columns(1 << 32..(1 << 32) + 9)[4],
        meters.columns(0..9)[4]
    );
}

#[test]
fn ranges_join_to_the_whole() {
    for dataset in all() {
        let starts = (0..dataset.rows()).step_by(37);
        let pieces: String = starts
            .map(|start| records(dataset, start..start + 37))
            .collect();
        assert_eq!(pieces, records(dataset, 0..u64::MAX));
        assert_eq!(pieces.lines().count() as u64, dataset.rows());
        assert_eq!(records(dataset, u64::MAX - 1..u64::MAX), "");
    }
}

#[test]
fn empty_datasets_keep_their_columns() {
    for dataset in [Dataset::meters(0), Dataset::events(0), Dataset::h2o(0)] {
        assert_eq!(
            cells(dataset),
            vec![Vec::<String>::new(); dataset.fields().len()]
        );
    }
}

#[test]
fn csv_holds_the_values_of_the_columns() {
    for dataset in all() {
        let cells = cells(dataset);
        for (row, record) in records(dataset, 0..dataset.rows()).lines().enumerate() {
            let expected: Vec<_> = cells.iter().map(|column| &column[row]).collect();
            assert_eq!(record.split([',', ';']).collect::<Vec<_>>(), expected);
        }
    }
}

#[test]
fn h2o_keys_have_their_cardinalities() {
    let cells = cells(Dataset::h2o(20_000));
    let distinct: Vec<_> = cells[..8]
        .iter()
        .map(|column| counts(column).len())
        .collect();
    assert_eq!(distinct, [100, 100, 200, 100, 100, 200, 5, 15]);
    assert!(counts(&cells[0]).contains_key("id007"));
    assert!(counts(&cells[2]).contains_key("id0000000200"));
}

#[test]
fn stations_have_realistic_names() {
    assert_eq!(Dataset::stations(1).csv_header(), "station;temperature\n");
    let cells = cells(Dataset::stations(20_000));
    let names: Vec<_> = counts(&cells[0]).into_keys().collect();
    assert_eq!(names.len(), 413);
    assert!((7..=9).contains(&(names.concat().len() / names.len())));
    assert!(names.iter().any(|name| name.len() > 16));
    assert!((10..60).contains(&names.iter().filter(|name| !name.is_ascii()).count()));
    assert!(
        cells[1]
            .iter()
            .any(|temperature| temperature.starts_with("-0."))
    );
}

#[test]
fn lineitem_has_the_shares_of_the_reference_answers() {
    let rows = 56_000;
    let cells = cells(Dataset::lineitem(rows));
    let share = |count: usize| count as f64 / rows as f64;
    assert_eq!(counts(&cells[0]).len(), 14_000);
    assert_eq!(counts(&cells[2]).len(), 7);

    let pairs: Vec<_> = cells[7]
        .iter()
        .zip(&cells[8])
        .map(|(a, b)| format!("{a}{b}"))
        .collect();
    let groups = counts(&pairs);
    assert_eq!(groups.len(), 4);
    for (group, expected) in [("AF", 0.246), ("NF", 0.0065), ("NO", 0.5), ("RF", 0.246)] {
        assert!(
            (share(groups[group]) / expected - 1.0).abs() < 0.15,
            "{groups:?}"
        );
    }
    assert!(
        cells[9]
            .iter()
            .all(|day| ("1992-01-02"..="1998-12-01").contains(&day.as_str()))
    );
}

#[test]
fn events_are_ordered_and_skewed() {
    let cells = cells(Dataset::events(30_000));
    assert!(cells[0].is_sorted());
    assert!(
        cells[0]
            .iter()
            .zip(&cells[1])
            .all(|(time, day)| time.starts_with(day))
    );
    let days = counts(&cells[1]);
    assert_eq!(
        (days.len(), days["2024-03-01"], days["2024-03-30"]),
        (30, 1000, 1000)
    );
    assert!((11_700..12_300).contains(&counts(&cells[3])["1"]));
    assert!((5900..=6000).contains(&counts(&cells[4]).len()));

    let pages = counts(&cells[5]);
    assert!((8..=12).contains(&(pages["/page/1"] / pages["/page/10"])));

    let mut latencies: Vec<f64> = cells[6].iter().map(|cell| cell.parse().unwrap()).collect();
    latencies.sort_by(f64::total_cmp);
    assert!((38.0..42.0).contains(&latencies[15_000]));
    assert!((350.0..450.0).contains(&latencies[29_700]));
}
