//! Explanations, against the lesson's figures and plain counts.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use partwise::explain::Layout;
use partwise::{Dataset, ExplainOptions, Explanation, Format, Options, Progress, Session, Writer};

const LESSON_KEYS: [&str; 3] = ["region", "subscriber_id % 4", "period"];
const TOTALS: &str = "SELECT region, sum(reading_m3) FROM meters GROUP BY region";
const MEDIANS: &str = "SELECT subscriber_id, median(reading_m3) FROM meters GROUP BY 1";

fn session() -> Session {
    let mut options = Options::default();
    options.engine.threads = 2;
    Session::new(options).unwrap()
}

fn with_table(columns: Vec<(&str, ArrayRef)>) -> Session {
    let (mut session, batch) = (session(), RecordBatch::try_from_iter(columns).unwrap());
    session.arrow("t", &batch.schema(), vec![batch]);
    session
}

fn by(keys: &[&str]) -> ExplainOptions {
    ExplainOptions {
        by: keys.iter().map(|key| key.to_string()).collect(),
        ..ExplainOptions::default()
    }
}

fn explain(session: &Session, sql: &str, options: &ExplainOptions) -> Explanation {
    session.explain(sql, options, &Progress::default()).unwrap()
}

fn each<T>(explanation: &Explanation, figure: impl Fn(&Layout) -> T) -> Vec<T> {
    explanation.layouts.iter().map(figure).collect()
}

fn step<'e>(explanation: &'e Explanation, kind: &str) -> &'e str {
    let step = explanation.steps.iter().find(|step| step.kind == kind);
    step.map_or("", |step| &step.text)
}

#[test]
fn the_meters_as_csv_cost_what_the_lesson_says() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut session) = (folder.path().join("meters.csv"), session());
    let mut writer = Writer::create(Format::Csv, &path).unwrap();
    (session.generate(Dataset::meters(1), &mut writer, &Progress::default())).unwrap();
    writer.finish().unwrap();
    session.table("meters", path.display().to_string());

    let a = explain(&session, TOTALS, &by(&LESSON_KEYS));
    let sizes = each(&a, |layout| {
        Vec::from_iter(layout.sizes.iter().map(|size| size.rows))
    });
    assert_eq!(
        sizes,
        [
            &[1601, 639, 321, 319, 319][..],
            &[801, 800, 800, 798],
            &[1329, 1035, 835]
        ]
    );
    assert_eq!(
        each(&a, |layout| format!("{:.2}", layout.skew.unwrap())),
        ["2.50", "1.00", "1.25"]
    );
    assert_eq!(each(&a, |layout| layout.rows_shuffled), [5, 12, 15]);
    assert_eq!(each(&a, |layout| layout.total), [11651.0, 8921.0, 7479.0]);
    assert_eq!(
        each(&a, |layout| layout.break_even_rows)[..2],
        [Some(20119), Some(10833)]
    );
    assert_eq!(
        each(&a, |layout| layout.aligned.unwrap()),
        [true, false, false]
    );
    assert!(a.verdict.starts_with("This is not big"), "{}", a.verdict);

    let risers = "SELECT count(*) FROM (
        SELECT arg_max(reading_m3, period) - arg_min(reading_m3, period) AS rise
        FROM meters GROUP BY subscriber_id) WHERE rise > 5";
    let b = explain(&session, risers, &by(&LESSON_KEYS));
    assert_eq!(each(&b, |layout| layout.rows_shuffled), [5, 4, 2136]);
    assert_eq!(each(&b, |layout| layout.total), [11651.0, 8841.0, 28427.0]);
    assert_eq!(b.layouts[2].break_even_rows, None);
    let cheap = ExplainOptions {
        coordinate: Some(2.0),
        ..by(&LESSON_KEYS)
    };
    let best = each(&explain(&session, risers, &cheap), |layout| {
        layout.best_partitions
    });
    assert_eq!(best, [40, 40, 1]);
    assert_eq!(
        each(&b, |layout| layout.aligned.unwrap()),
        [true, true, false]
    );
    assert_eq!(
        each(&b, |layout| layout.aligned_by_key),
        [false, true, false]
    );
}

#[test]
fn constants_can_be_set() {
    let mut options = by(&["period"]);
    (options.touch, options.shuffle, options.coordinate) = (Some(2.0), Some(3.0), Some(5.0));
    let explanation = explain(&session(), TOTALS, &options);
    assert_eq!(
        explanation.layouts[0].total,
        f64::from(2 * 1329 + 3 * 15 + 5 * 3)
    );
    assert!(
        explanation.verdict.contains("2.4 times cheaper"),
        "{}",
        explanation.verdict
    );
    for wrong in [-1.0, f64::NAN, f64::INFINITY] {
        options.touch = Some(wrong);
        assert!(
            session()
                .explain(TOTALS, &options, &Progress::default())
                .is_err()
        );
    }
}

#[test]
fn a_hash_is_measured_as_it_is_written_and_then_used() {
    let (folder, key) = (tempfile::tempdir().unwrap(), ["hash(subscriber_id, 7)"]);
    let (out, mut session) = (folder.path().join("out"), session());
    let before = explain(&session, MEDIANS, &by(&key));
    assert!(step(&before, "shuffle").starts_with("median(reading_m3): needs every value"));
    assert!(
        before
            .verdict
            .contains("by hash(subscriber_id, 7) spares it the shuffle")
    );
    let written = session
        .partition("meters", &key, &out, &Progress::default())
        .unwrap();
    let sizes = before.layouts[0].sizes.iter().map(|size| size.rows);
    assert_eq!(Vec::from_iter(sizes), written.receipt.partition_rows);

    session.table("meters", out.display().to_string());
    let one = MEDIANS.replace("GROUP", "WHERE subscriber_id = 10001 GROUP");
    let after = explain(&session, &one, &by(&key));
    assert_eq!(step(&after, "shuffle"), "");
    assert!(step(&after, "aligned").contains("7 partitions"));
    assert!(step(&after, "filter").ends_with("pushed to the source"));
    assert!(step(&after, "prune").starts_with("skips 6 of 7 files"));
}

#[test]
fn keys_are_picked_when_none_is_given() {
    let explanation = explain(&session(), MEDIANS, &by(&[]));
    let keys = each(&explanation, |layout| layout.key.clone());
    assert_eq!(
        keys[..4],
        ["hash(subscriber_id, 4)", "region", "period", "tier"]
    );
}

#[test]
fn queries_of_every_shape_are_explained() {
    for sql in [
        "SELECT 1",
        "SELECT * FROM meters ORDER BY reading_m3",
        "SELECT meter_id FROM meters LIMIT 3",
        "SELECT count(*) FROM meters",
        "SELECT median(reading_m3) FROM meters WHERE period = 'none'",
        "SELECT DISTINCT region, tier FROM (SELECT * FROM meters LIMIT 500)",
    ] {
        let keys: &[&str] = if sql == "SELECT 1" {
            &[]
        } else {
            &["tier", "hash(tier, 9)"]
        };
        let options = ExplainOptions {
            analyze: true,
            ..by(keys)
        };
        let explanation = explain(&session(), sql, &options);
        let shown = format!("{explanation}{}", explanation.to_html());
        assert!(!shown.contains("NaN") && !shown.contains("inf"), "{shown}");
        for layout in &explanation.layouts {
            assert_eq!(
                layout.sizes.iter().map(|size| size.rows).sum::<u64>(),
                explanation.rows
            );
        }
    }
}

#[test]
fn many_keys_are_estimated_and_labelled() {
    const ROWS: i64 = 200_000;
    let keys = (0..ROWS).map(|row| if row % 5 < 2 { -1 } else { row });
    let session = with_table(vec![("k", Arc::new(Int64Array::from_iter_values(keys)))]);
    let explanation = explain(&session, "SELECT count(*) FROM t", &by(&["k"]));
    let layout = &explanation.layouts[0];
    assert!(
        layout.partitions.abs_diff(120_001) < 3600,
        "{}",
        layout.partitions
    );
    assert_eq!(layout.estimated[..3], ["partitions", "sizes", "heaviest"]);
    let [heavy] = &layout.heaviest[..] else {
        panic!("only one key is common: {:?}", layout.heaviest)
    };
    assert_eq!(heavy.value.as_deref(), Some("-1"));
    assert!((79_900..=80_000).contains(&heavy.rows));
    assert!(explanation.to_string().contains("By k: ≈1"));
}

#[test]
fn calibration_reads_a_part_and_analysis_runs_each_partition() {
    let numbers = (0..4000).map(|row| partwise::Value::Int(row % 10));
    let column = partwise::Column::from_values(partwise::Type::Int, &Vec::from_iter(numbers));
    let schema = partwise::Schema::from_iter([partwise::Field::new("k", partwise::Type::Int)]);
    let table = partwise::source::Memory::new(schema, vec![partwise::Batch::new(4000, [column])]);
    let mut session = session();
    session.source("t", Arc::new(table.with_split_rows(100)));
    let options = ExplainOptions {
        analyze: true,
        ..by(&["k % 3"])
    };
    let explanation = explain(&session, "SELECT k, count(*) FROM t GROUP BY k", &options);
    let calibration = explanation.calibration.unwrap();
    assert!(
        (0.1..=0.2).contains(&calibration.sampled_share),
        "{calibration:?}"
    );
    assert!(calibration.predicted_seconds > 0.0 && calibration.predicted_memory_bytes > Some(0));
    assert_eq!(explanation.run.unwrap().receipt.groups, Some(10));
    let runs = explanation.layouts[0].sizes.iter().map(|size| {
        let run = size.run.unwrap();
        assert_eq!((size.rows, size.groups), (run.rows, Some(run.groups)));
        (run.rows, run.groups)
    });
    assert_eq!(Vec::from_iter(runs), [(1600, 4), (1200, 3), (1200, 3)]);
}

#[test]
fn text_stays_text() {
    let texts = [
        Some("<img src=x>&amp;"),
        Some("\x1b[2J"),
        Some("NULL"),
        None,
    ];
    let session = with_table(vec![("<i>", Arc::new(StringArray::from(texts.to_vec())))]);
    let sql = "SELECT \"<i>\", count(*) FROM t GROUP BY 1 -- </pre> postgres://me:secret@db/x";
    let explanation = explain(&session, sql, &by(&["<i>"]));
    let (text, page) = (explanation.to_string(), explanation.to_html());
    assert!(
        text.contains(r"\u{1b}[2J") && text.contains("'NULL'"),
        "{text}"
    );
    assert!(page.contains("&lt;img src=x&gt;&amp;amp;"));
    assert_eq!(page.matches("</pre>").count(), 1);
    for hidden in ["<img", "<i>", "\x1b", "secret"] {
        assert!(!page.contains(hidden), "{hidden}");
    }
}

#[test]
fn a_column_named_as_a_keyword_is_a_candidate() {
    let days = Arc::new(arrow_array::Date32Array::from(vec![0, 40]));
    let explanation = explain(
        &with_table(vec![("end", days)]),
        "SELECT count(*) FROM t",
        &by(&[]),
    );
    assert_eq!(explanation.layouts[0].key, r#"date_trunc('month', "end")"#);
}
