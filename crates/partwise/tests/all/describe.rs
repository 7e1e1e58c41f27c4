//! Profiles, against plain arithmetic on the same values.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, Float64Array, Int64Array, ListArray, RecordBatch};
use partwise::source::Memory;
use partwise::{ColumnProfile, Options, Profile, Progress, Session, Type, Value};

fn of_csv(text: &str) -> Profile {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    std::fs::write(&path, text).unwrap();
    let session = Session::new(Options::default()).unwrap();
    session
        .describe(path.to_str().unwrap(), &Progress::default())
        .unwrap()
}

fn of_array(array: ArrayRef, threads: usize) -> Profile {
    let batch = RecordBatch::try_from_iter([("x", array)]).unwrap();
    let source = Memory::from_arrow(&batch.schema(), vec![batch]).with_split_rows(9000);
    let mut options = Options::default();
    options.engine.threads = threads;
    let mut session = Session::new(options).unwrap();
    session.source("t", Arc::new(source));
    session.describe("t", &Progress::default()).unwrap()
}

fn counts(column: &ColumnProfile) -> Vec<u64> {
    column.histogram.iter().map(|(_, count)| *count).collect()
}

#[test]
fn a_small_table_is_profiled_exactly() {
    let profile = of_csv(
        "n,shop,day\n1,b,2024-03-01\n3,a,2024-03-03\n,b,\n3,\"\",2024-03-03\n5,,2024-03-03\n",
    );
    let rows: Vec<_> = profile
        .to_answer()
        .text_rows()
        .map(|row| row.join(" "))
        .collect();
    let expected = [
        r#"n integer 5 1 3 1 3.0 1.632993161855452 3 4.699999999999999 5 [{"value":3,"low":2,"high":2},{"value":1,"low":1,"high":1},{"value":5,"low":1,"high":1}] [{"up_to":1,"count":1},{"up_to":2,"count":0},{"up_to":3,"count":2},{"up_to":4,"count":0},{"up_to":5,"count":1}]"#,
        r#"shop text 5 1 3  NULL NULL NULL NULL b [{"value":"b","low":2,"high":2},{"value":"","low":1,"high":1},{"value":"a","low":1,"high":1}] NULL"#,
        r#"day date 5 1 2 2024-03-01 NULL NULL 2024-03-03 2024-03-03 2024-03-03 [{"value":"2024-03-03","low":3,"high":3},{"value":"2024-03-01","low":1,"high":1}] [{"up_to":"2024-03-01","count":1},{"up_to":"2024-03-02","count":0},{"up_to":"2024-03-03","count":3}]"#,
    ];
    assert_eq!(rows, expected);
    assert!(profile.receipt.approximate.is_empty());
    assert_eq!(profile.receipt.rows_scanned, Some(5));
}

#[test]
fn estimates_are_marked_near_the_truth_and_the_same_on_any_threads() {
    // Every fifth value is 7, and the others all differ.
    let value = |row: i64| {
        if row % 5 == 0 {
            7
        } else {
            row * 7919 % 60_000 + 10
        }
    };
    let mut values: Vec<_> = (0..60_000).map(value).collect();
    let [profile, again] = [1, 3].map(|n| of_array(Arc::new(Int64Array::from(values.clone())), n));
    assert_eq!(
        profile.to_answer().to_string(),
        again.to_answer().to_string()
    );
    assert_eq!(profile.receipt.approximate.len(), 5);
    assert!(profile.to_overview().to_string().contains('≈'));

    values.sort_unstable();
    let column = &profile.columns[0];
    assert!(column.distinct.unwrap().value.abs_diff(48_001) < 1500);
    for (estimate, rank) in [(column.median, 30_000), (column.p95, 57_000)] {
        let estimate = estimate.unwrap();
        assert!((estimate.low..=estimate.high).contains(&(values[rank] as f64)));
    }
    let [(Value::Int(7), count)] = column.top[..] else {
        panic!("only 7 is frequent: {:?}", column.top)
    };
    assert!((count.low..=count.high).contains(&12_000));
    let mut seen = 0;
    for (end, count) in &column.histogram {
        seen += count;
        assert!(seen.abs_diff(values.partition_point(|&value| value as f64 <= *end) as u64) < 120);
    }
    assert_eq!((seen, column.histogram.len()), (60_000, 12));
}

#[test]
fn a_histogram_covers_the_finite_values_however_far_apart() {
    let values = [
        f64::NEG_INFINITY,
        f64::MIN,
        1e300,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];
    let profile = of_array(Arc::new(Float64Array::from(values.to_vec())), 1);
    assert_eq!(
        counts(&profile.columns[0]),
        [1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]
    );
    assert!(profile.to_overview().to_string().contains("-inf"));
    for (text, expected) in [("x\nnan\n1.5\n1.5\n", &[2][..]), ("x\nnan\ninf\n", &[])] {
        assert_eq!(counts(&of_csv(text).columns[0]), expected);
    }
}

#[test]
fn columns_without_values_or_of_nested_types_still_get_a_row() {
    for (text, rows) in [("a,b\n", 0), ("a,b\n1,\n", 1)] {
        let profile = of_csv(text);
        let column = &profile.columns[1];
        assert_eq!(
            (profile.rows, column.nulls, &column.min),
            (rows, Some(rows), &None)
        );
        assert_eq!(profile.to_overview().len(), 2);
    }
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)])]);
    let profile = of_array(Arc::new(lists), 1);
    let column = &profile.columns[0];
    assert_eq!(
        (profile.rows, column.ty, column.nulls),
        (1, Type::Unsupported, None)
    );
}

#[test]
fn a_late_fraction_changes_the_type() {
    let profile = of_csv(&format!("x\n{}0.5\n{0}", "1\n".repeat(100_000)));
    let column = &profile.columns[0];
    assert_eq!(
        (column.ty, &column.min),
        (Type::Float, &Some(Value::Float(0.5)))
    );
}
