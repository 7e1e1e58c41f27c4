//! SQLite and PostgreSQL as sources. The random queries on both are in `random`.

pub(crate) mod postgres;
mod sqlite;

use std::path::Path;

use partwise::{Answer, Format, Options, Push, Result, Session, Writer};

const DEGREES: [Push; 5] = [
    Push::None,
    Push::Filter,
    Push::Columns,
    Push::Aggregate,
    Push::Auto,
];

fn options(push: Push) -> Options {
    let mut options = Options::default();
    options.engine.threads = 3;
    options.engine.push = push;
    options
}

/// Asks `sql` of the union of `locations`, which it calls `t`.
fn ask_with(options: Options, locations: &[&str], sql: &str) -> Result<Answer> {
    let mut session = Session::new(options)?;
    for location in locations {
        session.table("t", *location);
    }
    session.query(sql)
}

fn ask(location: &str, push: Push, sql: &str) -> Result<Answer> {
    ask_with(options(push), &[location], sql)
}

/// Cells joined by commas, and rows by semicolons.
fn text(answer: &Answer) -> String {
    let rows: Vec<_> = answer.text_rows().map(|row| row.join(",")).collect();
    rows.join("; ")
}

#[track_caller]
fn assert_answers(location: &str, sql: &str, expected: &str) {
    for push in DEGREES {
        let answer = ask(location, push, sql);
        let answer = answer.unwrap_or_else(|error| panic!("{push:?}: {sql}\n{error}"));
        assert_eq!(text(&answer), expected, "{push:?}: {sql}");
    }
}

#[track_caller]
fn assert_fails(location: &str, sql: &str, expected: &str) {
    for push in DEGREES {
        let outcome = ask(location, push, sql).map(|answer| text(&answer));
        let error = outcome.expect_err(sql).to_string();
        assert!(error.contains(expected), "{push:?}: {sql}\n{error}");
    }
}

fn built_in(sql: &str) -> Answer {
    ask_with(Options::default(), &[], sql).unwrap()
}

/// The SQL that creates the table `t` of the built-in readings for which `condition` holds.
fn meters(condition: &str) -> String {
    let readings = built_in(&format!("SELECT * FROM meters WHERE {condition}"));
    let rows = readings
        .text_rows()
        .map(|row| format!("('{}')", row.join("', '")));
    format!(
        "CREATE TABLE t (subscriber_id INTEGER, meter_id TEXT, period TEXT, region TEXT, \
         reading_m3 DOUBLE PRECISION, tier TEXT); INSERT INTO t VALUES {}; ANALYZE t",
        rows.collect::<Vec<_>>().join(", ")
    )
}

const LESSON: &str =
    "SELECT region, round(sum(reading_m3), 1) FROM t WHERE period = '2024-03' GROUP BY region";

/// `location` holds all the [`meters`].
fn check_the_lesson(location: &str) {
    let expected = text(&built_in(&LESSON.replace("FROM t", "FROM meters")));
    assert!(expected.starts_with("center,8752.6;"));
    let transfers = [(3199, 19_194), (835, 5010), (835, 1670), (5, 10), (5, 10)];
    for (push, transfer) in DEGREES.into_iter().zip(transfers) {
        let answer = ask(location, push, LESSON).unwrap();
        let receipt = &answer.receipt;
        assert_eq!(text(&answer), expected);
        assert_eq!(
            (receipt.rows_transferred, receipt.values_transferred),
            transfer
        );
        assert_eq!(
            (receipt.rows_in_source, receipt.rows_matched),
            (Some(3199), Some(835))
        );
        let is_bound = |sql: &String| sql.ends_with("1 = \"2024-03\"");
        assert_eq!(receipt.statements.iter().any(is_bound), push != Push::None);
    }

    // With a group for each row, only an order makes the source aggregate.
    let each = LESSON.replace("region", "subscriber_id");
    for (push, aggregates) in [(Push::Aggregate, true), (Push::Auto, false)] {
        let statements = ask(location, push, &each).unwrap().receipt.statements;
        let fetches = |sql: &String| sql.starts_with("SELECT \"subscriber_id\", \"reading_m3\"");
        assert_eq!(
            !statements.iter().any(fetches),
            aggregates,
            "{statements:?}"
        );
    }
}

/// `recent` holds the [`meters`] of March, and a Parquet file in `folder` gets the others.
fn check_a_union_with_parquet(recent: &str, folder: &Path) {
    let old = folder.join("old.parquet");
    let file = std::fs::File::create(&old).unwrap();
    let rows = built_in("SELECT region, reading_m3, period FROM meters WHERE period < '2024-03'");
    rows.write(Writer::new(Format::Parquet, file)).unwrap();

    let sql = "SELECT region, count(*), max(reading_m3), round(avg(reading_m3), 6), \
               round(stddev(reading_m3), 6) FROM t WHERE period > '2024-01' GROUP BY region";
    let expected = text(&built_in(&sql.replace("FROM t", "FROM meters")));
    for push in DEGREES {
        let answer = ask_with(options(push), &[old.to_str().unwrap(), recent], sql).unwrap();
        assert_eq!(text(&answer), expected);
        assert_eq!(answer.receipt.rows_matched, Some(1035 + 835));
        if push >= Push::Aggregate {
            assert!(answer.receipt.rows_transferred <= 1329 + 1035 + 5);
        }
    }
}

/// Refreshes a summary in `folder` from the union of `locations`, and gives the rows that it counts.
fn rows_summarized(folder: &Path, locations: &[&str]) -> u64 {
    let mut session = Session::new(options(Push::Auto)).unwrap();
    for location in locations {
        session.table("t", *location);
    }
    let (sql, into) = ("SELECT count(*) FROM t", folder.join("t.summary"));
    let report = session.summarize(sql, into, Default::default(), &Default::default());
    report.unwrap().rows
}
