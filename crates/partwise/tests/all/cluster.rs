//! Queries on a cluster whose tasks take turns in this process.

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use partwise::cluster::{Cluster, Input, Job, Outcome, Parcel};
use partwise::{Answer, Options, Progress, Result, Session};

use crate::random::dice::Dice;

/// Runs `job`, and hands every bucket its parcels last first.
fn run(worker: &Session, job: &Job) -> Result<Vec<Vec<u8>>> {
    let Input::Splits(splits) = &job.input else {
        panic!("the cluster holds no table")
    };
    let (mut parcels, progress) = (Vec::<Parcel>::new(), Progress::default());
    for split in splits {
        parcels.extend(worker.reduce_split(&job.steps[0].code, split, &progress)?);
    }
    for [before, step] in job.steps.array_windows() {
        let sent = std::mem::take(&mut parcels);
        for bucket in 0..before.buckets {
            let own = sent.iter().rev().filter(|parcel| parcel.bucket == bucket);
            let own: Vec<_> = own.map(|parcel| &parcel.bytes[..]).collect();
            parcels.extend(worker.merge_bucket(&step.code, bucket, &own, &progress)?);
        }
    }
    Ok(parcels
        .into_iter()
        .rev()
        .map(|parcel| parcel.bytes)
        .collect())
}

/// The answer, and the jobs that it took.
fn watch(session: &Session, cluster: &Cluster, sql: &str) -> (Result<Answer>, Vec<Job>) {
    let jobs = Mutex::new(Vec::new());
    let scheduler = |job: &Job| {
        jobs.lock().unwrap().push(job.clone());
        run(session, job)
    };
    let outcome = session.query_on(cluster, &scheduler, sql, &Progress::default());
    let answer = outcome.map(|outcome| match outcome {
        Outcome::Gathered(answer) => answer,
        Outcome::Left(_) => panic!("the answer has no limit"),
    });
    (answer, jobs.into_inner().unwrap())
}

fn of(partitions: usize) -> Cluster {
    Cluster {
        partitions: Some(partitions),
        ..Cluster::default()
    }
}

pub(crate) fn query(session: &Session, partitions: usize, sql: &str) -> Result<Answer> {
    watch(session, &of(partitions), sql).0
}

fn session(table: &Path) -> Session {
    let mut options = Options::default();
    options.source.csv.split_bytes = 1500;
    let mut session = Session::new(options).unwrap();
    session.table("t", table.to_str().unwrap());
    session
}

/// The types and rows, or the message.
fn shown(answer: Result<Answer>) -> String {
    match answer {
        Ok(answer) => {
            let types: Vec<_> = answer.schema.fields.iter().map(|field| field.ty).collect();
            format!("{types:?}\n{answer}")
        }
        Err(error) => error.to_string(),
    }
}

/// What a column holds at first, and values that may turn up after the rows that are sampled.
const COLUMNS: [(&str, &[&str]); 7] = [
    (
        "7",
        &[
            "0.5",
            "seven",
            "\"1,234\"",
            "\"1,5\"",
            "007",
            "99999999999999999999",
        ],
    ),
    ("", &["1", "2026-01-31", "NA", "word"]),
    ("NA", &["1", "word", "1.5"]),
    (
        "01/02/2026",
        &["13/02/2026", "02/13/2026", "01/02/2026 10:00:00"],
    ),
    ("\"1,234\"", &["\"1,5\"", "\"1,234.5\"", "1.5"]),
    ("2026-01-31", &["2026-01-31 10:00:00", "soon"]),
    ("1", &["1,one field too many", "\"never closed", "\"a\"b"]),
];

fn awkward_file(dice: &mut Dice, (usual, late): (&str, &[&str])) -> String {
    // Within quotes it looks like rows, so that a start is guessed wrongly.
    let decoy = format!("\"{}\"", "\n9,9,9".repeat(dice.pick(&[1, 40, 700])));
    let mut values = vec![usual; 600];
    for _ in 0..dice.below(3) {
        values[300 + dice.below(300)] = dice.pick(late);
    }
    let has_decoys = dice.one_in(2);
    let rows = values.iter().enumerate().map(|(row, value)| {
        let is_decoy = has_decoys && row > 20 && dice.one_in(100);
        let note = if is_decoy {
            &decoy
        } else {
            "nothing more to be said"
        };
        format!("{},{value},{note}\n", row % 3)
    });
    String::from("k,x,note\n") + &rows.collect::<String>()
}

#[test]
fn tasks_agree_on_types_starts_and_faults_as_one_machine_does() {
    let rounds: u64 = std::env::var("PARTWISE_FUZZ").map_or(1, |times| times.parse().unwrap());
    let mut most_jobs = 0;
    for seed in 0..35 * rounds {
        let (dice, folder) = (&mut Dice::new(seed), tempfile::tempdir().unwrap());
        let path = folder.path().join("t.csv");
        fs::write(
            &path,
            awkward_file(dice, COLUMNS[seed as usize % COLUMNS.len()]),
        )
        .unwrap();
        let session = session(&path);
        let sql = dice.pick(&[
            "SELECT k, x, count(*), sum(length(note)) FROM t GROUP BY ALL",
            "SELECT k, x FROM t ORDER BY x DESC LIMIT 7",
            "SELECT k, x FROM t",
        ]);
        let (answer, jobs) = watch(&session, &of(dice.pick(&[2, 5, 23])), sql);
        assert_eq!(shown(answer), shown(session.query(sql)), "seed {seed}");
        most_jobs = most_jobs.max(jobs.len());
    }
    assert!((2..10).contains(&most_jobs), "{most_jobs}");
}

fn numbers(rows: usize, last: &str) -> (tempfile::TempDir, Session) {
    let folder = tempfile::tempdir().unwrap();
    let rows: String = (0..rows)
        .map(|row| format!("k{},{row}\n", row % 10))
        .collect();
    fs::write(folder.path().join("t.csv"), format!("k,n\n{rows}{last}")).unwrap();
    let session = session(folder.path());
    (folder, session)
}

#[test]
fn a_late_row_costs_one_more_job_and_is_named_by_its_line() {
    let sql = "SELECT sum(n) FROM t";
    for (last, count, words) in [
        ("k,1\n", 1, "4498501"),
        ("k,0.5\n", 2, "4498500.5"),
        ("k,many\n", 1, "line 3002"),
        ("k,1,1\n", 2, "line 3002 has 3 fields"),
        ("Total,4498500\n", 2, "line 3002"),
    ] {
        let (_folder, session) = numbers(3000, last);
        let (answer, jobs) = watch(&session, &of(4), sql);
        let answer = shown(answer);
        assert!(answer.contains(words), "{answer}");
        assert_eq!((answer, jobs.len()), (shown(session.query(sql)), count));
    }
}

#[test]
fn a_limit_needs_nothing_of_later_tasks() {
    let (_folder, session) = numbers(30_000, "k,1,1\n");
    let answer = query(&session, 3, "SELECT n FROM t LIMIT 2 OFFSET 1").unwrap();
    assert_eq!(answer.text_rows().collect::<Vec<_>>(), [["1"], ["2"]]);
}

#[test]
fn nested_groupings_are_steps_and_subqueries_in_expressions_are_jobs() {
    let (_folder, session) = numbers(3000, "");
    let sql = "SELECT rows, count(*), approx_count_distinct(total) AS sums
               FROM (SELECT n // 7, count(*) AS rows, sum(n) AS total FROM t GROUP BY 1)
               WHERE total > (SELECT median(n) FROM t) GROUP BY rows";
    let (answer, jobs) = watch(&session, &of(3), sql);
    let (answer, local) = (answer.unwrap(), session.query(sql).unwrap());
    assert_eq!(answer.to_string(), local.to_string());
    assert_eq!(answer.receipt.approximate, local.receipt.approximate);
    assert!(answer.receipt.approximate.contains_key("sums"));
    assert_eq!(
        Vec::from_iter(jobs.iter().map(|job| job.steps.len())),
        [2, 3]
    );
}

#[test]
fn the_values_of_a_lone_distinct_count_spread_over_all_buckets() {
    let (_folder, session) = numbers(3000, "k0,1\nk0,\n");
    let answer = query(&session, 3, "SELECT count(DISTINCT n) FROM t").unwrap();
    assert_eq!(answer.text_rows().collect::<Vec<_>>(), [["3000"]]);
    assert_eq!(answer.receipt.partition_rows.len(), 3);
    assert!(answer.receipt.skew.unwrap() < 1.1);
}

#[test]
fn the_receipt_counts_each_row_and_file_once() {
    let (folder, session) = numbers(3000, "\n");
    let parts = folder.path().join("parts");
    let sql = "SELECT k, sum(n) FROM t WHERE n >= 1000 GROUP BY k";
    let csv = query(&session, 4, sql).unwrap().receipt;
    assert_eq!(csv.partition_rows.len(), 4);
    assert_eq!(
        csv.rows_shuffled, 30,
        "the first task has no row that matches"
    );
    let size = fs::metadata(folder.path().join("t.csv")).unwrap().len();
    assert_eq!(
        (csv.bytes_read, csv.blank_rows, csv.files_read),
        (Some(size), 1, 1)
    );
    assert_eq!(
        [csv.rows_in_source, csv.rows_matched, csv.groups],
        [3000, 2000, 10].map(Some)
    );

    (session.partition("t", &["hash(k, 3)"], &parts, &Progress::default())).unwrap();
    let (session, sql) = (self::session(&parts), "SELECT sum(n) FROM t WHERE k = 'k1'");
    let counts = |answer: Answer| {
        let it = &answer.receipt;
        let files = (it.files_read, it.files_skipped);
        (
            answer.to_string(),
            files,
            it.rows_in_source,
            it.rows_scanned,
            it.rows_matched,
        )
    };
    assert_eq!(
        counts(query(&session, 4, sql).unwrap()),
        counts(session.query(sql).unwrap())
    );
}

#[test]
fn the_model_spends_tasks_only_where_they_pay() {
    let (_folder, session) = numbers(30_000, "");
    let tasks = |slots, task_seconds| {
        let cluster = Cluster {
            slots,
            task_seconds,
            ..Cluster::default()
        };
        match &watch(&session, &cluster, "SELECT count(*) FROM t").1[0].input {
            Input::Splits(splits) => splits.len(),
            Input::Table { .. } => 0,
        }
    };
    // 258,890 bytes at a nanosecond each, and 10 microseconds a task, are cheapest in 5 tasks.
    assert_eq!(
        [tasks(100, 1.0), tasks(100, 1e-5), tasks(3, 1e-5)],
        [1, 5, 3]
    );
}

#[test]
fn workers_read_the_files_as_the_driver_saw_them() {
    let (folder, session) = numbers(3000, "");
    let path = folder.path().join("t.csv");
    let text = fs::read_to_string(&path).unwrap();
    let after = |change: &(dyn Fn() + Sync)| {
        fs::write(&path, &text).unwrap();
        let scheduler = |job: &Job| {
            change();
            run(&session, job)
        };
        let sql = "SELECT count(*) FROM t";
        match session.query_on(&of(3), &scheduler, sql, &Progress::default()) {
            Ok(Outcome::Gathered(answer)) => answer.to_string(),
            other => other.unwrap_err().to_string(),
        }
    };
    assert!(after(&|| fs::write(&path, text.clone() + "k,1\n").unwrap()).contains("3000"));
    assert!(after(&|| fs::write(&path, &text[..100]).unwrap()).contains("changed while"));
    assert!(after(&|| fs::remove_file(&path).unwrap()).contains("every worker must see"));
}

#[test]
fn a_worker_refuses_the_work_of_another_version() {
    let (_folder, session) = numbers(10, "");
    let mut job = watch(&session, &of(1), "FROM t").1.remove(0);
    job.steps[0].code[1] = b'9';
    let message = run(&session, &job).unwrap_err().to_string();
    assert!(message.contains("the driver has partwise 9."), "{message}");
}
