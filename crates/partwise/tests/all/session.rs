//! The library's entry point.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::{ArrayRef, Int32Array, RecordBatch};
use partwise::source::Memory;
use partwise::{
    Dataset, Error, Format, Options, Progress, Result, Schema, Session, Source, Value, Writer,
};
use partwise_query::source::{Request, Scan};
use sha2::{Digest, Sha256};

fn session(threads: usize) -> Session {
    let mut options = Options::default();
    options.engine.threads = threads;
    Session::new(options).unwrap()
}

fn numbers(values: &[i32]) -> RecordBatch {
    let array: ArrayRef = Arc::new(Int32Array::from(values.to_vec()));
    RecordBatch::try_from_iter([("x", array)]).unwrap()
}

fn generated(dataset: Dataset, format: Format, threads: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(format, &mut bytes);
    session(threads)
        .generate(dataset, &mut writer, &Progress::default())
        .unwrap();
    writer.finish().unwrap();
    bytes
}

#[test]
fn an_answer_gives_its_cells_in_several_ways() {
    let sql = "SELECT period, count(*) AS n FROM Meters WHERE period > '2024-01' GROUP BY 1";
    let answer = session(2).query(sql).unwrap();
    assert_eq!(answer.len(), 2);
    assert_eq!(answer.get(1, "N"), Some(Value::Int(835)));
    assert_eq!((answer.get(2, "n"), answer.get(0, "m")), (None, None));
    assert_eq!(answer.text_rows().next().unwrap(), ["2024-02", "1035"]);
    assert_eq!(answer.to_arrow().unwrap()[0].num_columns(), 2);
    assert!(
        answer
            .to_string()
            .ends_with("2024-02  1035\n2024-03   835\n")
    );
    let line = partwise::message::receipt_line(&answer.receipt);
    assert!(
        line.starts_with("3,199 rows scanned, 1,870 matched, 2 groups, "),
        "{line}"
    );
}

#[test]
fn one_name_twice_is_the_union_and_files_are_read_anew() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("late.csv");
    let batch = numbers(&[1, 2]);
    let mut session = session(2);
    session
        .arrow("t", &batch.schema(), vec![batch])
        .table("T", path.to_str().unwrap());
    for (late, total) in [("X\n4\n", Value::Int(7)), ("x\n0.5\n", Value::Float(3.5))] {
        std::fs::write(&path, late).unwrap();
        assert_eq!(
            session.query("SELECT sum(x) s FROM t").unwrap().get(0, "s"),
            Some(total)
        );
    }
}

#[test]
fn a_named_table_replaces_the_built_in_one() {
    let batch = numbers(&[5]);
    let mut session = session(1);
    session.arrow("meters", &batch.schema(), vec![batch]);
    let rows: Vec<_> = session
        .query("SELECT * FROM meters")
        .unwrap()
        .rows()
        .collect();
    assert_eq!(rows, [[Value::Int(5)]]);
}

/// Asks for a restart so many times before it gives its rows.
struct Unsure(AtomicUsize, Memory);

impl Source for Unsure {
    fn schema(&self) -> Result<Schema> {
        self.1.schema()
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let order = Ordering::Relaxed;
        match self.0.try_update(order, order, |left| left.checked_sub(1)) {
            Ok(_) => Err(Error::Restart),
            Err(_) => self.1.plan(request),
        }
    }
}

#[test]
fn restarts_are_followed_but_not_for_ever() {
    let rows_after = |restarts: usize| {
        let batch = numbers(&[1, 2, 3]);
        let source = Unsure(
            restarts.into(),
            Memory::from_arrow(&batch.schema(), vec![batch]),
        );
        let answer = session(1)
            .source("t", Arc::new(source))
            .query("SELECT x FROM t");
        answer.map(|answer| answer.len())
    };
    assert_eq!(rows_after(3).unwrap(), 3);
    assert!(matches!(rows_after(usize::MAX), Err(Error::Restart)));
}

#[test]
fn a_cancelled_query_gives_no_answer() {
    let progress = Progress::default();
    progress.cancel();
    let answer = session(2).query_with_progress("SELECT count(*) FROM meters", &progress);
    assert!(matches!(answer, Err(Error::Cancelled)));
}

#[test]
fn the_meter_file_has_its_published_hash() {
    let hash = Sha256::digest(generated(Dataset::meters(1), Format::Csv, 3));
    let published = "bf63a787ebee5b7f6f974c75b1b816e411e86f0c329883f84d0f7b84bee0a083";
    assert_eq!(hex::encode(hash), published);
}

#[test]
fn generated_files_are_the_same_on_any_number_of_threads() {
    for format in [Format::Csv, Format::Parquet, Format::Arrow] {
        let [one, four] =
            [1, 4].map(|threads| generated(Dataset::stations(140_000), format, threads));
        assert!(one == four, "{format:?}");
    }
}
