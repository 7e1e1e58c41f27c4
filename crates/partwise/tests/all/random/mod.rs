//! Seeded queries over awkward tables, checked against a row-by-row reference.
//!
//! The generator builds each piece of SQL together with its plain meaning, and the reference uses
//! no code of the product. `PARTWISE_SEEDS=100..5000` tries other seeds than the usual few.

mod aggregate;
mod backends;
mod databases;
pub(crate) mod dice;
mod exact;
mod expression;
mod select;
mod table;

use std::ops::Range;

use partwise::{Answer, Options, Push, Session, Thresholds, Type, Value};

use backends::Backend;
use dice::Dice;
use select::Select;
use table::{Cell, Row, Table, compare_rows};

const QUERIES_PER_TABLE: usize = 25;

pub(crate) fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("PARTWISE_SEEDS") else {
        return 0..12;
    };
    let (start, end) = range.split_once("..").expect("a range such as 100..5000");
    start.parse().unwrap()..end.parse().unwrap()
}

/// The defaults on one thread, then a draw of everything that must not change an answer.
fn settings(dice: &mut Dice) -> [Options; 2] {
    let [mut plain, mut strained] = [Options::default(), Options::default()];
    plain.engine.threads = 1;
    let engine = &mut strained.engine;
    engine.threads = 2 + dice.below(3);
    engine.push = dice.pick(&[Push::None, Push::Filter, Push::Columns, Push::Aggregate]);
    engine.memory = dice.pick(&[engine.memory, 100_000, 1000]);
    engine.thresholds = dice.pick(&[engine.thresholds, Thresholds::TINY, Thresholds::TINY]);
    engine.unordered = dice.one_in(4);
    strained.source.csv.split_bytes = dice.pick(&[13, 200, 3000]);
    strained.source.database.split_rows = strained.source.csv.split_bytes / 4;
    [plain, strained]
}

fn check(backend: &dyn Backend) {
    for seed in seeds() {
        let dice = &mut Dice::new(seed);
        let table = Table::random(dice, backend.has_decimals());
        let folder = tempfile::tempdir().unwrap();
        let sessions = settings(dice).map(|options| {
            let engine = options.engine.clone();
            let mut session = Session::new(options).unwrap();
            let folder = folder.path().join(engine.threads.to_string());
            std::fs::create_dir(&folder).unwrap();
            backend.load(&table, dice, &folder, &mut session);
            (engine, session)
        });
        for _ in 0..QUERIES_PER_TABLE {
            let query = Select::random(dice, &table);
            let mut texts = Vec::new();
            for (engine, session) in &sessions {
                let context = format!("seed {seed}, {engine:?}\n{}", query.sql);
                let answer = backend.answer(session, &query);
                let answer = answer.unwrap_or_else(|error| panic!("{context}\n{error}"));
                let in_order = query.is_sorted || (backend.keeps_row_order() && !engine.unordered);
                compare(&answer, &query.answer.rows, in_order, &context);
                // Unlike the comparison of values, text tells -0.0 from 0.0 and shows the last digit.
                if in_order && !engine.unordered {
                    texts.push(answer.to_string());
                    assert_eq!(texts.first(), texts.last(), "{context}");
                }
            }
        }
    }
}

fn compare(answer: &Answer, expected: &[Row], in_order: bool, context: &str) {
    let cells = |row: Vec<Value>| {
        let typed = row.into_iter().zip(&answer.schema.fields);
        typed.map(|(value, field)| cell(value, field.ty)).collect()
    };
    let mut actual: Vec<Row> = answer.rows().map(cells).collect();
    let mut expected = expected.to_vec();
    if !in_order {
        actual.sort_by(|a, b| compare_rows(a, b));
        expected.sort_by(|a, b| compare_rows(a, b));
    }
    for (at, (ours, right)) in actual.iter().zip(&expected).enumerate() {
        let same = ours.len() == right.len() && right.iter().zip(ours).all(|(r, o)| r.admits(o));
        assert!(
            same,
            "{context}\nrow {at} is {ours:?}\nbut should be {right:?}"
        );
    }
    assert_eq!(actual.len(), expected.len(), "{context}");
}

fn cell(value: Value, ty: Type) -> Cell {
    match (value, ty) {
        (Value::Null, _) => Cell::Null,
        (Value::Bool(truth), Type::Bool) => Cell::Bool(truth),
        (Value::Int(number), Type::Int | Type::Decimal(0)) => Cell::Int(number),
        (Value::Int(cents), Type::Decimal(2)) => Cell::Cents(cents),
        (Value::Int(days), Type::Date) => Cell::Date(table::Day::numbered(days)),
        (Value::Float(number), Type::Float) => Cell::Float(number),
        (Value::Text(text), Type::Text) => Cell::Text(text),
        other => panic!("no query here gives {other:?}"),
    }
}

#[test]
fn memory_agrees_with_the_reference() {
    check(&backends::InMemory);
}

#[test]
fn csv_agrees_with_the_reference() {
    check(&backends::Csv);
}

#[test]
fn parquet_agrees_with_the_reference() {
    check(&backends::Parquet);
}

#[test]
fn sqlite_agrees_with_the_reference() {
    check(&databases::Sqlite);
}

#[test]
fn clusters_agree_with_the_reference() {
    check(&backends::OnCluster(backends::Csv));
    check(&backends::OnCluster(backends::Parquet));
}

#[test]
#[ignore = "needs a server"]
fn postgres_agrees_with_the_reference() {
    check(&databases::Postgres);
}
