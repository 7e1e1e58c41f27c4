//! SQLite files as people make them.

use std::sync::Arc;

use partwise::source::database::SqliteTable;
use partwise::{Push, Session};
use rusqlite::Connection;
use tempfile::TempDir;

use super::*;

struct File {
    folder: TempDir,
    connection: Connection,
    /// The location of its table `t`.
    t: String,
}

fn file(sql: &str) -> File {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("what? a file.db");
    let connection = Connection::open(&path).unwrap();
    connection
        .execute_batch("PRAGMA synchronous = OFF")
        .unwrap();
    connection.execute_batch(sql).unwrap();
    let t = format!("sqlite://{}?table=t", path.display());
    File {
        folder,
        connection,
        t,
    }
}

/// The SQL that gives table `t` a row of `cells` for each `i` from 1 to `rows`.
fn series(rows: usize, cells: &str) -> String {
    format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows}) \
         INSERT INTO t SELECT {cells} FROM n;"
    )
}

#[test]
fn the_lesson_transfers_3199_835_835_and_5_rows() {
    check_the_lesson(&file(&meters("true")).t);
}

#[test]
fn recent_rows_merge_with_parquet() {
    let file = file(&meters("period = '2024-03'"));
    check_a_union_with_parquet(&file.t, file.folder.path());
}

#[test]
fn sums_and_sketches_are_ours_inside_sqlite() {
    let file = file(
        "CREATE TABLE t (x REAL, n INTEGER);
         INSERT INTO t VALUES (1e300, 9223372036854775807), (0.1, 9223372036854775807), (-1e300, 2)",
    );
    let sql = "SELECT sum(x), sum(n), approx_count_distinct(n), approx_quantile(x, 0.5) FROM t";
    assert_answers(&file.t, sql, "0.1,18446744073709551616,2,0.1");
    assert_eq!(
        ask(&file.t, Push::Aggregate, sql)
            .unwrap()
            .receipt
            .rows_transferred,
        1
    );
}

#[test]
fn collation_and_encoding_change_no_comparison() {
    for encoding in ["UTF-8", "UTF-16le"] {
        let file = file(&format!(
            "PRAGMA encoding = '{encoding}';
             CREATE TABLE t (s TEXT COLLATE NOCASE, r TEXT COLLATE RTRIM); CREATE INDEX i ON t (s);
             INSERT INTO t VALUES ('a', 'a '), ('A', 'a'), ('Ā', 'b'), ('B', NULL)"
        ));
        assert_answers(&file.t, "SELECT s FROM t WHERE s = 'a' OR r = 'b '", "a");
        assert_answers(&file.t, "SELECT s FROM t WHERE s > 'B'", "a; Ā");
        assert_answers(
            &file.t,
            "SELECT s FROM t WHERE s LIKE 'a%' OR r IN ('b', 'c')",
            "a; Ā",
        );
        assert_answers(
            &file.t,
            "SELECT count(DISTINCT s), count(DISTINCT r) FROM t",
            "4,3",
        );
    }
}

#[test]
fn imported_gaps_are_null_and_times_are_utc() {
    let file = file(
        "CREATE TABLE t (n INTEGER, x REAL, day DATE, at DATETIME, ok BOOLEAN, s TEXT, any);
         INSERT INTO t VALUES (1, 'NA', '2024-03-01', '2024-03-01T00:30:00+01:00', 1, x'61', 1),
                              ('', 2.5, '', '2024-02-29 23:45', 'false', 'a', 2.5)",
    );
    let sql = "SELECT count(n), sum(x), max(day), min(at), sum(any), max(s) FROM t";
    assert_answers(&file.t, sql, "1,2.5,2024-03-01,2024-02-29 23:30:00,3.5,a");
    for (filter, count) in [
        ("n > 0", "1"),
        ("n IS NULL", "1"),
        ("x > 0", "1"),
        ("at < '2024-02-29 23:40'", "1"),
        ("day < '2025-01-01'", "1"),
        ("NOT ok", "1"),
        ("s = 'a'", "2"),
    ] {
        assert_answers(
            &file.t,
            &format!("SELECT count(*) FROM t WHERE {filter}"),
            count,
        );
    }
}

#[test]
fn a_value_of_another_type_names_its_row() {
    let file = file(&format!(
        "CREATE TABLE t (n INTEGER, m INTEGER); CREATE INDEX i ON t (n); {}
         UPDATE t SET n = 'many' WHERE rowid = 7; UPDATE t SET m = 0.5 WHERE rowid = 1100;
         CREATE VIEW v AS SELECT n FROM t WHERE rowid > 2",
        series(1200, "i, 1")
    ));
    let many = "rowid 7, column \"n\": cannot read \"many\" as integer";
    for sql in ["SELECT sum(n) FROM t", "SELECT count(*) FROM t WHERE n < 5"] {
        assert_fails(&file.t, sql, many);
    }
    assert_fails(
        &file.t.replace("=t", "=v"),
        "SELECT n FROM t",
        "row 5, column \"n\"",
    );

    let as_text = format!("{}&type=n:text", file.t);
    for sql in [
        "SELECT sum(m) FROM t",
        "SELECT count(*) FROM t WHERE m < 0.7",
    ] {
        assert_fails(
            &as_text,
            sql,
            "rowid 1100, column \"m\": cannot read 0.5 as integer",
        );
        assert_fails(&as_text, sql, "add &type=m:float");
    }
    let mended = format!("{as_text}&type=m:float");
    assert_answers(&mended, "SELECT sum(m), max(n) FROM t", "1199.5,many");
}

#[test]
fn an_untyped_column_with_text_says_why_it_is_text() {
    let file = file("CREATE TABLE t (x); INSERT INTO t VALUES (7), ('007'), (1.5)");
    assert_answers(&file.t, "SELECT x FROM t WHERE x < '7'", "007; 1.5");
    assert_fails(
        &file.t,
        "SELECT sum(x) FROM t",
        "row 2 of \"t\" holds \"007\"",
    );
}

#[test]
fn names_are_quoted_and_values_bound() {
    let file = file(
        r#"CREATE TABLE "a ""b""&?1" ("c"" ?1" TEXT, rowid TEXT);
           INSERT INTO "a ""b""&?1" VALUES ('it''s ?1', 'z'), ('x', 'y')"#,
    );
    let location = file.t.replace("=t", "=A \"b\"%26?1");
    assert_answers(
        &location,
        r#"SELECT rowid FROM t WHERE "c"" ?1" = 'it''s ?1'"#,
        "z",
    );
}

#[test]
fn an_index_is_used_and_changes_no_order() {
    let create =
        "CREATE TABLE t (n INTEGER, s TEXT); CREATE INDEX i ON t (n); CREATE INDEX j ON t (s);";
    let file = file(&format!("{create} {}", series(500, "500 - i, i")));
    for (filter, expected) in [("n < 3", "2; 1; 0"), ("s IN ('10', '9')", "491; 490")] {
        let mut options = options(Push::Auto);
        options.source.database.split_rows = 100;
        let answer = ask_with(
            options,
            &[&file.t],
            &format!("SELECT n FROM t WHERE {filter}"),
        );
        let answer = answer.unwrap();
        assert_eq!(text(&answer), expected);
        assert!(
            !answer.receipt.statements[0].contains("NOT INDEXED"),
            "{filter}"
        );
    }
}

#[test]
fn too_many_groups_leave_as_rows() {
    let file = file(&format!(
        "CREATE TABLE t (n INTEGER PRIMARY KEY, s TEXT) WITHOUT ROWID; {}",
        series(5000, "i, printf('%d%.*c', i, 10000, 'x')")
    ));
    let sql = "SELECT count(DISTINCT s) FROM t WHERE n % 10 > 0";
    let answer = ask(&file.t, Push::Aggregate, sql).unwrap();
    assert_eq!(text(&answer), "4500");
    assert_eq!(
        (answer.receipt.rows_matched, answer.receipt.rows_transferred),
        (Some(4500), 5000)
    );
}

#[test]
fn all_threads_read_one_snapshot() {
    let create = "PRAGMA journal_mode = WAL; CREATE TABLE t (n INTEGER);";
    let file = file(&format!("{create} {}", series(2000, "1")));
    let mut options = options(Push::Auto);
    options.source.database.split_rows = 10;
    let table = SqliteTable::open(&file.t, &options.source.database).unwrap();
    file.connection.execute("UPDATE t SET n = 2", []).unwrap();
    let mut session = Session::new(options).unwrap();
    session.source("t", Arc::new(table));
    assert_eq!(
        text(&session.query("SELECT sum(n) FROM t").unwrap()),
        "2000"
    );
}

#[test]
fn what_cannot_be_opened_is_named() {
    let file = file(&format!(
        "CREATE TABLE t (n INTEGER); {}",
        series(5000, "i")
    ));
    let sql = "SELECT sum(n) FROM t";
    assert_fails(
        &file.t.replace("=t", "=tt"),
        sql,
        "no such table; the tables are t",
    );
    assert_fails(&file.t.replace("?table=t", ""), sql, "add ?table=NAME");
    assert_fails(&format!("{}&mode=rw", file.t), sql, "unknown parameter");
    assert_fails(
        &format!("{}&type=n:big", file.t),
        sql,
        "one of boolean, integer",
    );
    assert_fails(&file.t.replace(".db", ".none"), sql, "No such file");
    assert_eq!(file.folder.path().read_dir().unwrap().count(), 1);

    let path = file.connection.path().unwrap();
    let mut bytes = std::fs::read(path).unwrap();
    let last_page = bytes.len() - 4096;
    bytes[last_page - 4096..last_page].fill(0xff);
    std::fs::write(path, bytes).unwrap();
    assert_fails(&file.t, sql, "malformed");
    std::fs::write(path, "n\n1\n".repeat(100)).unwrap();
    assert_fails(&file.t, sql, "not a database");
}

#[test]
fn a_summary_knows_a_table_however_it_is_spelt() {
    let file = file("CREATE TABLE t (v INTEGER); INSERT INTO t VALUES (1), (2)");
    let (folder, respelt) = (
        file.folder.path(),
        file.t.replace("/what", "/./what").replace("=t", "=T"),
    );
    assert_eq!(rows_summarized(folder, &[&file.t]), 2);
    assert_eq!(rows_summarized(folder, &[&respelt]), 2);
    for _ in 0..2 {
        assert_eq!(rows_summarized(folder, &[&file.t, &file.t]), 4);
    }
}
