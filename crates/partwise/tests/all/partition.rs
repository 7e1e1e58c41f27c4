//! Writing a layout, and what later queries make of it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::properties::WriterProperties;
use partwise::{Answer, Options, Partitioned, Progress, Result, Session, Thresholds};
use tempfile::TempDir;

const MEDIANS: &str = "SELECT subscriber_id, median(reading_m3), count(DISTINCT tier), count(*)
                       FROM t GROUP BY ALL";
const ALL_ROWS: &str = "SELECT subscriber_id, meter_id, period, region, reading_m3, tier FROM t
                        ORDER BY period, subscriber_id";

fn session() -> Session {
    Session::new(Options::default()).unwrap()
}

/// A layout in a temporary folder.
struct Written {
    parent: TempDir,
    outcome: Partitioned,
}

impl Written {
    fn new(session: &Session, input: &str, keys: &[&str]) -> Self {
        let parent = tempfile::tempdir().unwrap();
        let outcome = partition(session, input, keys, &parent.path().join("out")).unwrap();
        Self { parent, outcome }
    }

    fn meters(keys: &[&str]) -> Self {
        Self::new(&session(), "meters", keys)
    }

    fn path(&self, within: &str) -> PathBuf {
        self.parent.path().join("out").join(within)
    }

    fn ask(&self, sql: &str) -> Answer {
        let location = self.path("").display().to_string();
        session().table("t", location).query(sql).unwrap()
    }

    /// The answer, which must be that of the meter data itself.
    #[track_caller]
    fn agrees(&self, sql: &str) -> Answer {
        let expected = session().query(&sql.replace("FROM t", "FROM meters"));
        let answer = self.ask(sql);
        assert_eq!(cells(&answer), cells(&expected.unwrap()), "{sql}");
        answer
    }
}

fn partition(session: &Session, input: &str, keys: &[&str], into: &Path) -> Result<Partitioned> {
    session.partition(input, keys, into, &Progress::default())
}

fn cells(answer: &Answer) -> String {
    let types: Vec<_> = answer.schema.fields.iter().map(|field| field.ty).collect();
    format!("{types:?} {:?}", Vec::from_iter(answer.rows()))
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
    let mut names: Vec<_> = entries.map(|entry| name(entry.unwrap())).collect();
    names.sort();
    names
}

fn with_texts(texts: &[Option<&str>]) -> Session {
    let k: ArrayRef = Arc::new(StringArray::from(texts.to_vec()));
    let i: ArrayRef = Arc::new(Int64Array::from_iter_values(0..texts.len() as i64));
    let batch = RecordBatch::try_from_iter([("k", k), ("i", i)]).unwrap();
    let mut session = session();
    session.arrow("t", &batch.schema(), vec![batch]);
    session
}

#[test]
fn ordinary_values_name_their_folders() {
    let written = Written::meters(&["period", "subscriber_id % 2 AS odd"]);
    assert_eq!(
        names_in(&written.path("")),
        ["period=2024-01", "period=2024-02", "period=2024-03"]
    );
    assert_eq!(
        names_in(&written.path("period=2024-03")),
        ["odd=0", "odd=1"]
    );
    assert_eq!(
        written.outcome.receipt.partition_rows,
        [665, 664, 518, 517, 418, 417]
    );
    written.agrees(ALL_ROWS);
    let march = written.agrees("SELECT count(*) FROM t WHERE period LIKE '%3'");
    assert_eq!(march.receipt.files_read, 2);
}

#[test]
fn awkward_values_come_back_as_they_were() {
    let long = "é".repeat(300);
    let sets: [(&[&str], &str); 9] = [
        (
            &["..", "/", "a b", "a=b", "%41", "04", "é", "x.", "\n"],
            "k=",
        ),
        (&["04", "4"], "k_key="),
        (&["2024-01-01"], "k_key="),
        (&["true", "false"], "k_key="),
        (&["a", ""], "k_key="),
        (&["a", "NULL"], "k_key="),
        (&["a", "__HIVE_DEFAULT_PARTITION__"], "k_key="),
        (&["oslo", "Oslo", "OSLO"], "k_key="),
        (&["a", &long, &long[2..]], "k_key="),
    ];
    for (texts, prefix) in sets {
        let texts: Vec<_> = texts.iter().copied().map(Some).chain([None]).collect();
        let session = with_texts(&texts);
        let written = Written::new(&session, "t", &["k"]);
        let mut folders: Vec<_> = names_in(&written.path(""));
        assert!(
            folders.iter().all(|name| name.starts_with(prefix)),
            "{folders:?}"
        );
        folders = folders.iter().map(|name| name.to_lowercase()).collect();
        folders.sort();
        folders.dedup();
        assert_eq!(folders.len(), texts.len());
        let sql = "SELECT k, i FROM t ORDER BY i";
        assert_eq!(
            cells(&written.ask(sql)),
            cells(&session.query(sql).unwrap())
        );
        assert_eq!(written.ask("SELECT * FROM t").schema.fields.len(), 2);
    }
}

#[test]
fn keys_of_every_type_keep_it() {
    let table = "SELECT subscriber_id AS i, i % 2 = 0 AS b, (i % 3 - 1) * 0.0::DOUBLE AS f,
                 (i % 2)::DECIMAL(9, 2) AS d, DATE '2024-02-28' + (i % 3) AS day,
                 day::TIMESTAMP AS ts, NULL::INTEGER AS nothing, i % 2 AS \"_a b\"
                 FROM meters LIMIT 9";
    let sql = "SELECT i, b, f, d, day, ts, nothing, \"_a b\" FROM t ORDER BY i";
    let expected = session().query(&format!("WITH t AS ({table}) {sql}"));
    let keys = ["b", "f", "d", "day", "ts", "nothing", "_a b", "NOT b"];
    let written = Written::new(&session(), table, &keys);
    assert_eq!(cells(&written.ask(sql)), cells(&expected.unwrap()));
}

#[test]
fn one_folder_alone_keeps_the_type_of_its_key() {
    let written = Written::new(&with_texts(&[Some("7"), Some("a")]), "t", &["k"]);
    let sql = format!("SELECT k FROM '{}'", written.path("k=7").display());
    assert_eq!(
        cells(&session().query(&sql).unwrap()),
        r#"[Text] [[Text("7")]]"#
    );
}

#[test]
fn tables_of_one_column_or_no_rows_can_be_read_back() {
    let regions = Written::new(&session(), "SELECT region FROM meters", &["region"]);
    regions.agrees("SELECT region, count(*) FROM t GROUP BY region");
    let empty = Written::new(&session(), "SELECT * FROM meters WHERE false", &["region"]);
    let answer = empty.ask(ALL_ROWS);
    assert_eq!((answer.len(), answer.schema.fields.len()), (0, 6));
}

#[test]
fn the_files_are_the_same_at_any_threads_and_memory() {
    let mut options = Options::default();
    (options.engine.threads, options.engine.memory) = (3, 20_000);
    options.engine.thresholds = Thresholds::TINY;
    let (input, keys) = ("SELECT * FROM meters LIMIT 300", ["hash(meter_id, 11)"]);
    let cramped = Written::new(&Session::new(options).unwrap(), input, &keys);
    assert!(cramped.outcome.receipt.bytes_spilled > 0);
    let roomy = Written::new(&session(), input, &keys);
    for bucket in 0..11 {
        let file = format!("meter_id_bucket={bucket}/part-0.parquet");
        let [a, b] = [&cramped, &roomy].map(|written| fs::read(written.path(&file)).unwrap());
        assert!(a == b, "{file}");
    }
}

#[test]
fn buckets_never_change() {
    let written = Written::meters(&["hash(subscriber_id, 4)", "hash(region, tier, 3) AS b"]);
    let sql = "SELECT subscriber_id_bucket, b FROM t WHERE period = '2024-01'
               ORDER BY subscriber_id LIMIT 6";
    let buckets: Vec<_> = written
        .ask(sql)
        .text_rows()
        .map(|row| row.concat())
        .collect();
    assert_eq!(buckets, ["12", "32", "12", "12", "30", "01"]);
}

#[test]
fn a_filter_on_one_value_reads_one_bucket() {
    let written = Written::meters(&["hash(subscriber_id, 8)"]);
    for (filter, files) in [
        ("subscriber_id = 10500", 1..=1),
        ("10500.0 = subscriber_id AND reading_m3 > 0", 1..=8),
        (
            "subscriber_id IN (10500, 10501) OR subscriber_id = 10600",
            1..=3,
        ),
        ("subscriber_id = 10500 OR region = 'west'", 8..=8),
    ] {
        let receipt = written
            .agrees(&format!("SELECT sum(reading_m3) FROM t WHERE {filter}"))
            .receipt;
        assert!(files.contains(&receipt.files_read), "{filter}: {receipt:?}");
        assert_eq!(receipt.files_read + receipt.files_skipped, 8);
        assert_eq!(receipt.rows_in_source, Some(3199));
    }
}

#[test]
fn an_aligned_layout_needs_no_shuffle() {
    let written = Written::meters(&["period", "hash(subscriber_id, 8)"]);
    let receipt = written.agrees(MEDIANS).receipt;
    assert_eq!(
        (receipt.rows_shuffled, receipt.partition_rows.len()),
        (0, 8)
    );
    assert_eq!(
        (receipt.rows_matched, receipt.groups),
        (Some(3199), Some(1329))
    );
    for (sql, is_aligned) in [
        (
            "SELECT period, region, mode(tier) FROM t GROUP BY ALL",
            true,
        ),
        (
            "SELECT subscriber_id FROM t GROUP BY 1 HAVING sum(reading_m3) > 90 LIMIT 5",
            true,
        ),
        (
            "SELECT subscriber_id, min(tier) FROM t WHERE subscriber_id = 1 GROUP BY 1",
            true,
        ),
        (
            "SELECT subscriber_id // 2, median(reading_m3) FROM t GROUP BY 1",
            false,
        ),
        ("SELECT median(reading_m3) FROM t", false),
    ] {
        assert_eq!(
            written.agrees(sql).receipt.rows_shuffled == 0,
            is_aligned,
            "{sql}"
        );
    }
}

/// Copies a file as an Arrow library does, which keeps the metadata of its footer.
fn rewrite(from: &Path, to: &Path) {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(from).unwrap()).unwrap();
    let old = ParquetRecordBatchReaderBuilder::try_new(File::open(to).unwrap()).unwrap();
    let metadata = old.metadata().file_metadata().key_value_metadata().cloned();
    let properties = WriterProperties::builder().set_key_value_metadata(metadata);
    let (file, schema) = (File::create(to).unwrap(), reader.schema().clone());
    let mut writer = ArrowWriter::try_new(file, schema, Some(properties.build())).unwrap();
    for batch in reader.build().unwrap() {
        writer.write(&batch.unwrap()).unwrap();
    }
    writer.close().unwrap();
}

#[test]
fn a_layout_that_others_have_changed_is_not_trusted() {
    let changes: [fn(&Path, &Path); 4] = [
        rewrite,
        |from, to| _ = fs::copy(from, to).unwrap(),
        |from, to| _ = fs::copy(from, to.with_file_name("more.parquet")).unwrap(),
        |_, to| fs::write(to.with_file_name("late.csv"), "i\n0\n1\n2\n3\n").unwrap(),
    ];
    for change in changes {
        let input = "SELECT subscriber_id - 10000 AS i FROM meters LIMIT 4";
        let written = Written::new(&session(), input, &["hash(i, 2) AS b"]);
        let [from, to] = [0, 1].map(|bucket| written.path(&format!("b={bucket}/part-0.parquet")));
        change(&from, &to);
        // No layout is aligned with these groups, or names the buckets of these filters.
        let counted = written.ask("SELECT i, count(*) FROM t GROUP BY i");
        let expected = written.ask("SELECT i + 0, count(*) FROM t GROUP BY 1");
        assert_eq!(cells(&counted), cells(&expected));
        assert!(counted.receipt.rows_shuffled > 0);
        for row in expected.text_rows() {
            let one = written.ask(&format!("SELECT count(*) FROM t WHERE i = {}", row[0]));
            assert_eq!(one.text_rows().next().unwrap()[0], row[1]);
        }
    }
}

#[test]
fn a_wider_type_elsewhere_in_the_table_turns_the_buckets_off() {
    let written = Written::meters(&["hash(subscriber_id, 8)"]);
    let other = written.parent.path().join("other.csv");
    fs::write(&other, "subscriber_id\nunknown\n").unwrap();
    let mut session = session();
    for part in [written.path(""), other] {
        session.table("t", part.display().to_string());
    }
    let answer = session.query("SELECT period FROM t WHERE subscriber_id = '10500'");
    assert_eq!(answer.unwrap().len(), 3);
}

#[test]
fn a_failure_leaves_everything_as_it_was() {
    let parent = tempfile::tempdir().unwrap();
    let out = parent.path().join("out");
    let failure = |input, keys: &[&str]| {
        let error = partition(&session(), input, keys, &out).unwrap_err();
        error.to_string()
    };
    for (keys, words) in [
        (&["regoin"][..], "region"),
        (&["region", "REGION"], "given twice"),
        (&["lower(region) AS tier"], "\"tier\" already"),
        (&["hash(region)"], "hash(customer, 16)"),
        (&["CAST(tier AS INTEGER)"], "-"),
    ] {
        let message = failure("meters", keys);
        assert!(message.contains(words), "{message}");
        assert!(names_in(parent.path()).is_empty());
    }
    fs::create_dir(&out).unwrap();
    partition(&session(), "meters", &["tier"], &out).unwrap();
    assert!(failure("meters", &["region"]).contains("exists already"));
    assert_eq!(names_in(parent.path()), ["out"]);
    assert_eq!(names_in(&out).len(), 3);
}
