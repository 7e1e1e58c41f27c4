//! Paths, globs, folders and unions.

use std::fs;
use std::sync::Arc;

use crate::common::{column, compare, condition, scan, types, write};
use arrow_array::{ArrayRef, Date32Array, Float64Array, Int64Array, RecordBatch, StringArray};
use partwise_query::expr::{Comparison, Op};
use partwise_query::source::Source;
use partwise_query::{Result, Type, Value};
use partwise_source::{Memory, Options, Union, list, open};
use tempfile::TempDir;

struct Folder(TempDir);

fn integers(values: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

impl Folder {
    /// A folder with a Parquet file at each path, whose one `x` counts up from 1.
    fn with(paths: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        for (x, path) in (1..).zip(paths) {
            write(&folder.path().join(path), [("x", integers(&[x]))]);
        }
        Self(folder)
    }

    fn at(&self, location: &str) -> String {
        self.0.path().join(location).display().to_string()
    }

    fn open(&self, location: &str) -> Result<Arc<dyn Source>> {
        open(&self.at(location), &Options::default())
    }

    fn list(&self, location: &str) -> Vec<String> {
        let files = list(&self.at(location)).unwrap().into_iter();
        files
            .map(|file| file.path.display().to_string().replace(&self.at(""), ""))
            .collect()
    }

    fn refusal(&self, location: &str) -> String {
        self.open(location).err().unwrap().to_string()
    }
}

fn memory<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> Arc<dyn Source> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    Arc::new(Memory::from_arrow(&batch.schema(), vec![batch]).with_split_rows(2))
}

#[test]
fn a_folder_gives_its_data_files_in_order() {
    let data = ["d/000000_0", "d/_x.parquet", "d/a/b/c.PARQUET", "d/z.bin"];
    let folder = Folder::with(&data);
    let others = [
        "_SUCCESS",
        ".hidden.parquet",
        "z.crc",
        "README.md",
        "_started_1",
    ];
    for name in others {
        fs::write(folder.at(&format!("d/{name}")), "").unwrap();
    }
    write(
        folder.at("d/_temporary/t.parquet").as_ref(),
        [("x", integers(&[9]))],
    );
    assert_eq!(folder.list("d"), data);
    assert_eq!(folder.list("d/*"), data);
    assert_eq!(folder.list("d/**"), data);
    let read = scan(&*folder.open("d").unwrap(), &["x"], &[]).unwrap();
    assert_eq!(read.rows, ["1", "2", "3", "4"]);
    assert_eq!((read.scans, read.counts.files_read), (1, 4));
}

#[test]
fn patterns_match_within_and_across_folders() {
    let folder = Folder::with(&["a.pq", "b[1].pq", "s/c.pq", "s/t/d.pq", "s/t/e.parquet"]);
    assert_eq!(folder.list("*.pq"), ["a.pq", "b[1].pq"]);
    assert_eq!(folder.list("b[1].pq"), ["b[1].pq"]);
    assert_eq!(folder.list("*/?.pq"), ["s/c.pq"]);
    assert_eq!(folder.list("s/**/*.pq"), ["s/c.pq", "s/t/d.pq"]);
    assert_eq!(folder.list("**/t/[e-z]*"), ["s/t/e.parquet"]);
    assert!(folder.refusal("*.csv").contains("no files match"));
}

#[cfg(unix)]
#[test]
fn links_and_loops_add_no_second_copy() {
    use std::os::unix::fs::symlink;
    let folder = Folder::with(&["d/day=1/p.pq", "outside.pq"]);
    symlink(folder.at("d"), folder.at("d/day=1/loop")).unwrap();
    symlink(folder.at("d/day=1"), folder.at("d/a-latest")).unwrap();
    symlink(folder.at("outside.pq"), folder.at("d/link.pq")).unwrap();
    symlink(folder.at("outside.pq"), folder.at("d/other.pq")).unwrap();
    assert_eq!(folder.list("d"), ["d/day=1/p.pq", "d/link.pq"]);
    assert_eq!(folder.list("d/**/*.pq"), ["d/day=1/p.pq", "d/link.pq"]);
    symlink(folder.at("gone.pq"), folder.at("d/broken.pq")).unwrap();
    assert!(folder.refusal("d").contains("broken.pq"));
}

#[test]
fn refusals_name_the_cause() {
    let folder = Folder::with(&["sales/orders.parquet", "delta/p.parquet", "mixed/p.parquet"]);
    let near = format!("did you mean '{}'", folder.at("sales/orders.parquet"));
    assert!(folder.refusal("sale/ordres.parquet").contains(&near));
    assert!(folder.refusal("sales/orders").contains(&near));
    assert!(!folder.refusal("elsewhere").contains("did you mean"));
    fs::create_dir_all(folder.at("delta/_delta_log")).unwrap();
    assert!(folder.refusal("delta").contains("_delta_log"));
    assert!(folder.refusal("delta/_delta_log").contains("no data files"));
    fs::write(folder.at("mixed/more.json"), "{}").unwrap();
    assert!(folder.refusal("mixed").contains("more.json"));
}

#[test]
fn folder_values_are_decoded_once() {
    let folder = Folder::with(&[
        "k=a%2Fb/p.pq",
        "k=a+b/p.pq",
        "k=__HIVE_DEFAULT_PARTITION__/p.pq",
        "k=%2541/p.pq",
        "p.pq",
    ]);
    let rows = scan(&*folder.open("").unwrap(), &["k", "x"], &[])
        .unwrap()
        .rows;
    assert_eq!(rows, ["%41|4", "NULL|3", "a/b|1", "a+b|2", "NULL|5"]);
}

#[test]
fn folder_values_are_typed_only_if_they_read_back() {
    let folder = Folder::with(&[
        "year=2024/month=04/day=2024-04-01/p.pq",
        "year=-1/month=11/day=__HIVE_DEFAULT_PARTITION__/p.pq",
    ]);
    let table = folder.open("").unwrap();
    let types: Vec<_> = types(&*table).into_iter().map(|(_, ty)| ty).collect();
    assert_eq!(types, [Type::Int, Type::Int, Type::Text, Type::Date]);
    let because = table.schema().unwrap().fields.remove(2).text_because;
    assert!(because.unwrap().contains("month=04"));
    let rows = scan(&*table, &["year", "month", "day"], &[]).unwrap().rows;
    assert_eq!(rows, ["-1|11|NULL", "2024|04|2024-04-01"]);
}

#[test]
fn filters_on_folders_prune_files() {
    let folder = Folder::with(&["k=1/p.pq", "k=2/p.pq", "k=3/p.pq", "k=9/p.pq"]);
    let table = folder.open("").unwrap();
    let schema = table.schema().unwrap();
    fs::remove_file(folder.at("k=1/p.pq")).unwrap();
    let filters = [
        compare(&schema, "k", Comparison::Greater, Value::Int(1)),
        compare(&schema, "x", Comparison::NotEqual, Value::Int(2)),
        condition(
            Op::Compare(Comparison::Equal),
            [column(&schema, "k"), column(&schema, "x")],
        ),
    ];
    let read = scan(&*table, &["x"], &filters).unwrap();
    assert_eq!(read.rows, ["3"]);
    assert_eq!(read.counts.rows_in_source, Some(4));
    assert_eq!(
        scan(&*table, &[], &filters[..1])
            .unwrap()
            .counts
            .files_skipped,
        1
    );
    assert!(
        scan(&*table, &["x"], &[])
            .unwrap_err()
            .to_string()
            .contains("k=1")
    );
}

#[test]
fn columns_match_by_name_and_widen() {
    let table = Union::new(vec![
        memory([("x", integers(&[1, 2, 3])), ("When", integers(&[7, 8, 9]))]),
        memory([
            ("z", Arc::new(StringArray::from(vec!["a"])) as ArrayRef),
            ("when", Arc::new(Date32Array::from(vec![1]))),
            ("x", Arc::new(Float64Array::from(vec![0.75]))),
        ]),
    ]);
    let schema = table.schema().unwrap();
    assert_eq!(schema.fields[0].ty, Type::Float);
    assert!(
        schema.fields[1]
            .text_because
            .as_ref()
            .unwrap()
            .contains("date")
    );
    let filter = compare(&schema, "x", Comparison::NotEqual, Value::Float(2.0));
    let rows = scan(&table, &["x", "when", "z"], &[filter]).unwrap().rows;
    assert_eq!(rows, ["1.0|7|NULL", "3.0|9|NULL", "0.75|1970-01-02|a"]);
}

#[test]
fn names_that_differ_by_case_stay_apart_where_a_part_has_both() {
    let table = Union::new(vec![
        memory([("a", integers(&[1]))]),
        memory([("A", integers(&[2])), ("a", integers(&[3]))]),
    ]);
    assert_eq!(
        scan(&table, &["a", "A"], &[]).unwrap().rows,
        ["1|NULL", "3|2"]
    );
}

#[test]
fn widening_never_rounds() {
    let table = Union::new(vec![
        memory([("id", integers(&[(1 << 53) + 1]))]),
        memory([("id", Arc::new(Float64Array::from(vec![0.5])) as ArrayRef)]),
    ]);
    let message = scan(&table, &["id"], &[]).unwrap_err().to_string();
    assert!(message.contains("9007199254740993"), "{message}");
}
