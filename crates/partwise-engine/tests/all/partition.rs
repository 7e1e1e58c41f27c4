//! The partition API against plain loops, at several thread counts and with tiny thresholds.

use std::collections::{BTreeMap, BTreeSet};

use partwise_engine::partition::{
    Batch, Column, Field, Function, GroupBy, Key, MOST_PARTITIONS, Schema, Table, Type, Value,
};
use partwise_engine::{Engine, Result, Settings, Thresholds};

const ROWS: i64 = 200;

fn engines() -> [Engine; 3] {
    let tiny = Thresholds::TINY;
    let settings = [
        (1, 1 << 30, Thresholds::default()),
        (3, 1 << 30, tiny),
        (2, 4096, tiny),
    ];
    settings.map(|(threads, memory, thresholds)| {
        let settings = Settings {
            threads,
            memory,
            thresholds,
            ..Settings::default()
        };
        Engine::new(settings).unwrap()
    })
}

fn customer(row: i64) -> i64 {
    row * row % 23 - 11
}

fn month(row: i64) -> i64 {
    row * 3 / ROWS
}

fn city(row: i64) -> Option<&'static str> {
    [Some("a name that is not inlined"), None, Some("Bergen")][(row * 7 % 11 % 3) as usize]
}

fn table() -> Result<Table> {
    Table::default()
        .with("row", 0..ROWS)?
        .with("customer", (0..ROWS).map(customer))?
        .with("month", (0..ROWS).map(month))?
        .with("city", (0..ROWS).map(city))
}

fn rows_where(holds: impl Fn(i64) -> bool) -> Vec<i64> {
    (0..ROWS).filter(|&row| holds(row)).collect()
}

#[test]
fn partitions_are_sorted_by_key_and_keep_their_rows_in_order() -> Result<()> {
    let cities = [Some("Bergen"), Some("a name that is not inlined"), None];
    for engine in engines() {
        let layout = engine.partition(&table()?, &Key::column("city"))?;
        let keys = cities.map(|city| city.map_or(Value::Null, |city| Value::Text(city.into())));
        assert_eq!(layout.keys(), keys);
        let outcome = layout.run(|partition| partition.column::<i64>("row"))?;
        let expected = cities.map(|wanted| rows_where(|row| city(row) == wanted));
        assert_eq!(outcome.answer, expected);
        assert_eq!((outcome.rows_moved, outcome.work.rows_shuffled), (0, 3));
    }
    Ok(())
}

#[test]
fn floats_that_group_together_share_a_partition() -> Result<()> {
    let table = Table::default().with("x", [f64::NAN, -0.0, 1.5, 0.0, -f64::NAN, -0.0])?;
    let [engine, ..] = engines();
    assert_eq!(
        engine.partition(&table, &Key::column("x"))?.sizes(),
        [3, 1, 2]
    );
    Ok(())
}

#[test]
fn alignment_follows_the_rows_and_not_the_name_of_the_key() -> Result<()> {
    for engine in engines() {
        let sign = Key::new(|row| Ok(row.get::<i64>("customer")? < 0));
        let layout = engine.partition(&table()?, &sign)?;
        assert!(layout.is_aligned_with(&Key::column("customer"))?);
        assert!(layout.is_aligned_with(&Key::column("row"))?);
        assert!(!layout.is_aligned_with(&Key::column("month"))?);
    }
    Ok(())
}

#[test]
fn redistributing_counts_the_rows_that_change_partition() -> Result<()> {
    let home = |row| customer(row).rem_euclid(3);
    let moved = rows_where(|row| home(row) != month(row)).len() as u64;
    for engine in engines() {
        let key = Key::column("customer");
        let by_month = engine.partition(&table()?, &Key::column("month"))?;
        // The second time, every row is at home already.
        let layout = by_month.redistribute(&key)?.redistribute(&key)?;
        let outcome = layout.run(|partition| partition.column::<i64>("row"))?;
        let expected = [0, 1, 2].map(|partition| rows_where(|row| home(row) == partition));
        assert_eq!(outcome.answer, expected);
        assert_eq!(
            (outcome.rows_moved, outcome.work.rows_shuffled),
            (moved, moved + 3)
        );
        let largest = expected.iter().map(Vec::len).max().unwrap() as u64;
        assert_eq!(
            outcome.units.total,
            (largest + 10 * (moved + 3) + 6000) as f64
        );

        let by_city = by_month.redistribute(&Key::column("city"))?;
        assert_eq!(
            by_city.partitions(),
            engine
                .partition(&table()?, &Key::column("city"))?
                .partitions()
        );
    }
    Ok(())
}

#[test]
fn pre_aggregating_sends_a_partial_for_each_group_of_each_partition() -> Result<()> {
    let mut sums = BTreeMap::new();
    (0..ROWS).for_each(|row| *sums.entry(customer(row)).or_insert(0) += row);
    let partials: BTreeSet<_> = (0..ROWS).map(|row| (month(row), customer(row))).collect();
    let question = GroupBy::new(["customer"]).measure("sum", Function::Sum, ["row"]);
    for engine in engines() {
        let layout = engine.partition(&table()?, &Key::column("month"))?;
        let outcome = layout.aggregate(&question)?;
        assert_eq!(
            outcome.answer.column::<i64>("customer")?,
            Vec::from_iter(sums.keys().copied())
        );
        assert_eq!(
            outcome.answer.column::<i64>("sum")?,
            Vec::from_iter(sums.values().copied())
        );
        assert_eq!(outcome.work.rows_shuffled, partials.len() as u64);
        assert_eq!(outcome.answer, engine.aggregate(&table()?, &question)?);
    }
    Ok(())
}

#[test]
fn measures_that_need_every_value_are_exact_across_partitions() -> Result<()> {
    let question = GroupBy::new([])
        .measure("median", Function::QuantileCont(0.5), ["row"])
        .measure("cities", Function::CountDistinct, ["city"]);
    for engine in engines() {
        let layout = engine.partition(&table()?, &Key::column("customer"))?;
        let answer = layout.aggregate(&question)?.answer;
        assert_eq!(answer.column::<f64>("median")?, [99.5]);
        assert_eq!(answer.column::<i64>("cities")?, [2]);
    }
    Ok(())
}

#[test]
fn no_rows_make_no_partitions() -> Result<()> {
    let table = Table::default().with("x", [0; 0])?;
    let ([engine, ..], key) = (engines(), Key::column("x"));
    let layout = engine.partition(&table, &key)?.redistribute(&key)?;
    assert!(layout.partitions().is_empty() && layout.is_aligned_with(&key)?);
    assert_eq!(layout.skew(), None);
    let outcome = layout.aggregate(&GroupBy::new([]).measure("rows", Function::Count, []))?;
    assert_eq!(outcome.answer.column::<i64>("rows")?, [0]);
    assert_eq!((outcome.units.total, outcome.scaling()), (0.0, None));
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let ([engine, ..], table) = (engines(), table()?);
    let partition = |table, key| engine.partition(table, &key).map(drop);
    let measure = |function, column| {
        let question = GroupBy::new([]).measure("m", function, [column]);
        engine.aggregate(&table, &question).map(drop)
    };
    let many = Table::default().with("x", 0..=MOST_PARTITIONS as i64)?;
    let schema = Schema::from_iter([Field::new("x", Type::Text)]);
    let numbers = Batch::new(1, [Column::from_values(Type::Int, [&Value::Int(1)])]);
    for (outcome, words) in [
        (
            partition(&table, Key::column("town")),
            "no column \"town\" among [\"row\"",
        ),
        (
            partition(&table, Key::new(|row| row.get::<String>("city"))),
            "cannot read NULL",
        ),
        (
            partition(&many, Key::column("x")),
            "the key has 65537 values",
        ),
        (measure(Function::Sum, "city"), "Sum does not take"),
        (
            measure(Function::QuantileCont(50.0), "row"),
            "50 is not from 0 to 1",
        ),
        (
            table.column::<bool>("row").map(drop),
            "0 in the integer column \"row\" as bool",
        ),
        (
            table.clone().with("x", [1]).map(drop),
            "has 1 rows, but the others have 200",
        ),
        (
            table.clone().with("city", 0..ROWS).map(drop),
            "\"city\" already",
        ),
        (
            Table::new(schema.clone(), vec![numbers]).map(drop),
            "cannot be read as text",
        ),
        (
            Table::new(schema, vec![Batch::new(1, [])]).map(drop),
            "has 0 columns",
        ),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}
