//! A real server, which `cargo xtask test postgres` starts for these tests.

use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ::postgres::{Client, NoTls};
use partwise::source::database::PostgresTable;
use partwise::{Push, Session, Value};

use super::*;

/// Creates `loose`, which is blind to case and accents.
pub(crate) const LOOSE_COLLATION: &str =
    "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)";

/// A schema of its own on the test server.
pub(crate) struct Scratch {
    client: Client,
    schema: String,
    /// The location of its table `t`.
    t: String,
}

fn server() -> String {
    std::env::var("PARTWISE_TEST_POSTGRES").expect("`cargo xtask test postgres` starts the server")
}

/// The server's host and port.
fn address() -> String {
    server().split(['@', '/']).nth(3).unwrap().into()
}

impl Scratch {
    pub(crate) fn new(sql: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let schema = format!(
            "s{}_{}",
            std::process::id(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        );
        let mut client = Client::connect(&server(), NoTls).unwrap();
        let create = format!("CREATE SCHEMA {schema}; SET search_path = {schema}; {sql}");
        client.batch_execute(&create).unwrap();
        let mut scratch = Self {
            client,
            schema,
            t: String::new(),
        };
        scratch.t = scratch.location("t");
        scratch
    }

    pub(crate) fn location(&self, table: &str) -> String {
        format!("{}?sslmode=disable&table={}.{table}", server(), self.schema)
    }

    /// The location of `t` for a new role with these `attributes`, whose password is `p@ss/w0rd`.
    fn as_role(&mut self, attributes: &str) -> String {
        let role = &self.schema;
        let create = format!(
            "CREATE ROLE {role} LOGIN PASSWORD 'p@ss/w0rd' {attributes};
             GRANT USAGE ON SCHEMA {role} TO {role}; GRANT SELECT ON t TO {role}"
        );
        self.client.batch_execute(&create).unwrap();
        format!(
            "postgres://{role}:p@ss/w0rd@{}/postgres?table={role}.t",
            address()
        )
    }
}

fn last_statement(answer: &Answer) -> &str {
    let is_of_data = |sql: &&String| !sql.starts_with("SELECT count(*) FROM");
    answer.receipt.statements.iter().rfind(is_of_data).unwrap()
}

#[test]
#[ignore = "needs a server"]
fn the_lesson_transfers_3199_835_835_and_5_rows() {
    check_the_lesson(&Scratch::new(&meters("true")).t);
}

#[test]
#[ignore = "needs a server"]
fn recent_rows_merge_with_parquet() {
    let scratch = Scratch::new(&meters("period = '2024-03'"));
    check_a_union_with_parquet(&scratch.t, tempfile::tempdir().unwrap().path());
}

#[test]
#[ignore = "needs a server"]
fn each_type_becomes_one_of_ours() {
    let t = Scratch::new(
        "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN cents AS numeric(9, 2);
         CREATE TABLE t (a int2, b float4, c cents, d char(4), e mood, f uuid, g jsonb,
                         h timestamptz, i date, j int[], k numeric, l numeric, m numeric(38));
         INSERT INTO t VALUES
           (-2, 0.5, -0.05, 'x ', 'sad', '00000000-0000-0000-0000-00000000000a', '[1]',
            '2024-03-01 00:30+01', '1969-12-31', '{1}', 10000, 1e40, 1e38 - 1),
           (32767, NULL, 20000, 'x', 'glad', NULL, NULL, NULL, NULL, NULL, 0.00001, 1e40 + 1, NULL)",
    )
    .t;
    let t = t + "&options=-c%20TimeZone%3DAsia/Tokyo";
    let first = "-2,0.5,-0.05,x,sad,00000000-0000-0000-0000-00000000000a,[1],2024-02-29 23:30:00,\
                 1969-12-31,{1},10000.00000";
    assert_answers(
        &t,
        "SELECT a, b, c, d, e, f, g, h, i, j, k FROM t LIMIT 1",
        first,
    );
    let sql = "SELECT d, min(e), sum(c), sum(k), count(DISTINCT l), max(m), sum(a * a * a) FROM t GROUP BY d";
    let nines = "9".repeat(38);
    assert_answers(
        &t,
        sql,
        &format!("x,glad,19999.95,10000.00001,2,{nines},35181150961655"),
    );
    let sql = "SELECT day(h), count(*) FROM t WHERE h < '2024-03-01' AND d = 'x' GROUP BY 1";
    assert_answers(&t, sql, "29,1");
    assert_answers(&t, "SELECT count(*) FROM t WHERE d = 'x '", "0");
}

#[test]
#[ignore = "needs a server"]
fn what_no_type_of_ours_holds_is_named() {
    let scratch = Scratch::new(
        "CREATE TABLE t (d date, x numeric(5, 1)); CREATE VIEW v AS SELECT x FROM t;
         INSERT INTO t VALUES ('infinity', 'NaN'), ('2024-03-01', 1)",
    );
    let t = scratch.location("t");
    assert_fails(
        &t,
        "SELECT max(d) FROM t",
        "column \"d\": cannot read an infinite time",
    );
    assert_fails(
        &scratch.location("v"),
        "SELECT sum(x) FROM t",
        "column \"x\": cannot read NaN",
    );
    let finite = ask(
        &t,
        Push::Auto,
        "SELECT max(d) FROM t WHERE d < '9999-01-01'",
    );
    assert_eq!(text(&finite.unwrap()), "2024-03-01");
}

#[test]
#[ignore = "needs a server"]
fn collation_changes_no_comparison() {
    let t = Scratch::new(&format!(
        r#"{LOOSE_COLLATION};
           CREATE TABLE t ("s"" $1" text COLLATE "en-x-icu", u text COLLATE loose);
           INSERT INTO t VALUES ('a', 'a'), ('B', 'A'), ('it''s \ $1', 'á')"#
    ))
    .t;
    let sql = r#"SELECT min("s"" $1"), max(u), count(DISTINCT u) FROM t"#;
    assert_answers(&t, sql, "B,á,3");
    assert_answers(
        &t,
        r#"SELECT u FROM t WHERE "s"" $1" < 'a' OR "s"" $1" = u"#,
        "a; A",
    );
    assert_answers(
        &t,
        r#"SELECT u FROM t WHERE u = 'a' OR "s"" $1" LIKE 'it''s \%'"#,
        "a; á",
    );
}

#[test]
#[ignore = "needs a server"]
fn times_are_cut_as_we_cut_them() {
    let t = Scratch::new(
        "CREATE TABLE t AS SELECT at, at::date AS d FROM generate_series(
           timestamp '1968-12-20', '1971-01-10', '61 hours 7.5 minutes') at;
         INSERT INTO t VALUES ('0001-12-31 BC', '0001-12-31 BC')",
    )
    .t;
    let units = ["minute", "hour", "day", "week", "month", "quarter", "year"];
    let cuts = units.map(|unit| {
        format!("date_trunc('{unit}', at), date_trunc('{unit}', d), extract({unit} FROM at)")
    });
    let others = "time_bucket(INTERVAL 7 MINUTE, at), dayofweek(d), isodow(at), dayofyear(d)";
    for keys in [cuts.join(", "), others.into()] {
        let sql = format!(
            "SELECT {keys}, count(*) FROM t WHERE at > DATE '1900-01-01' OR year(d) = 0 GROUP BY ALL"
        );
        let pushed = ask(&t, Push::Aggregate, &sql).unwrap();
        assert_eq!(text(&pushed), text(&ask(&t, Push::None, &sql).unwrap()));
        assert!(last_statement(&pushed).contains("date_bin"));
    }
}

/// Each value of the one row of `pushed` is that of `exact`, or as near as its receipt says.
#[track_caller]
fn assert_within_bounds(pushed: &Answer, exact: &Answer) {
    for name in pushed.schema.fields.iter().map(|field| &field.name) {
        match (
            pushed.receipt.approximate.get(name),
            pushed.get(0, name),
            exact.get(0, name),
        ) {
            (Some(how), Some(Value::Float(ours)), Some(Value::Float(truth))) => {
                let words = how.error.split([' ', ',']);
                let relative: f64 = words.rev().find_map(|word| word.parse().ok()).unwrap();
                let is_near = (ours - truth).abs() <= relative * ours.abs();
                assert!(
                    is_near && relative < 1.1e-6,
                    "{name}: {ours} for {truth}, {how:?}"
                );
            }
            (_, ours, truth) => assert_eq!(ours, truth, "{name}"),
        }
    }
}

#[test]
#[ignore = "needs a server"]
fn the_bounds_hold_for_awkward_floats() {
    // Each of 196 groups has its own offset, spread and size. The first row of some is special.
    let t = Scratch::new(
        "SELECT setseed(0.5);
         CREATE TABLE t AS SELECT g, CASE WHEN i = 1 AND g % 9 = 0
             THEN ('{NaN,inf,-inf,1e308,-0,NULL}'::float8[])[g / 9 % 6 + 1]
             ELSE ('{0,0.1,-3,1e5,1e12,1e-160,1e150}'::float8[])[g % 7 + 1]
                + ('{0,1e-170,1e-9,1e-3,1,1e4,1e140}'::float8[])[g / 7 % 7 + 1] * (random() - 0.5)
           END AS x
         FROM generate_series(0, 195) g, generate_series(1, ('{1,2,9,300}'::int[])[g / 49 + 1]) i",
    )
    .t;
    let [pushing, fetching] = [Push::Aggregate, Push::Columns].map(|push| {
        let options = options(push);
        let table = PostgresTable::open(&t, &options.source.database).unwrap();
        let mut session = Session::new(options).unwrap();
        session.source("t", Arc::new(table));
        session
    });
    let mut rounded = 0;
    for group in 0..196 {
        let list = ["sum(x), avg(x)", "var_samp(x), stddev_pop(x), sum(x)"][group % 3 % 2];
        let sql = format!("SELECT {list} FROM t WHERE g = {group}");
        let pushed = pushing.query(&sql).unwrap();
        assert_within_bounds(&pushed, &fetching.query(&sql).unwrap());
        rounded += usize::from(!pushed.receipt.approximate.is_empty());
    }
    assert!((50..147).contains(&rounded), "{rounded}");
}

#[test]
#[ignore = "needs a server"]
fn rounding_is_bounded_and_reported() {
    let t = Scratch::new(
        "CREATE TABLE t AS SELECT 100 + sin(i) AS x, 0.1::float8 AS c, i FROM generate_series(1, 20000) i",
    )
    .t;
    let sql =
        "SELECT sum(x) AS s, avg(x) AS a, var_samp(x) AS v, stddev(c), var_pop(i), count(x) FROM t";
    let (pushed, exact) = (
        ask(&t, Push::Auto, sql).unwrap(),
        ask(&t, Push::Columns, sql).unwrap(),
    );
    assert_eq!(pushed.receipt.rows_transferred, 1);
    assert!(exact.receipt.approximate.is_empty());
    assert!(pushed.receipt.approximate.keys().eq(["a", "s", "v"]));
    assert_ne!(pushed.get(0, "s"), exact.get(0, "s"));
    assert_within_bounds(&pushed, &exact);

    for tolerance in [0.0, 1e-15] {
        let mut options = options(Push::Auto);
        options.source.database.tolerance = tolerance;
        let answer = ask_with(options, &[&t], sql).unwrap();
        assert_eq!(
            (text(&answer), answer.receipt.approximate.len()),
            (text(&exact), 0)
        );
    }
}

#[test]
#[ignore = "needs a server"]
fn what_the_server_would_get_wrong_is_done_here() {
    let t = Scratch::new(
        "CREATE TABLE t (x float8, y float8, z float8, n int8);
         INSERT INTO t VALUES (1e16, 1e15, 1e308, 9e18), (1, 1e15 + 0.125, 1e308, 9e18),
                              (-1e16, 1e15 + 0.25, -1e308, 0)",
    )
    .t;
    for (list, expected) in [
        ("sum(x)", "1.0"),
        ("var_samp(y)", "0.015625"),
        ("sum(z)", "1e+308"),
        ("max(z * 10), min(x / 0)", "inf,-inf"),
        ("sum(n), var_pop(n)", "18000000000000000000,1.8e+37"),
    ] {
        assert_answers(&t, &format!("SELECT {list} FROM t"), expected);
    }
    assert_answers(&t, "SELECT count(*) FROM t WHERE z * 10 > 0", "2");
    // The first attempt is on the receipt too: one partial, and then three counted rows.
    let receipt = ask(&t, Push::Aggregate, "SELECT sum(x) FROM t")
        .unwrap()
        .receipt;
    assert_eq!(
        (receipt.statements.len(), receipt.rows_transferred),
        (2, 1 + 3)
    );
}

#[test]
#[ignore = "needs a server"]
fn sketches_come_back_as_values_and_counts() {
    let t = Scratch::new(
        "CREATE TABLE t AS SELECT i % 2 AS k, i % 10 AS x, i FROM generate_series(1, 5000) i; ANALYZE t",
    )
    .t;
    let sql =
        "SELECT k, approx_count_distinct(x), approx_quantile(x, 0.5), median(x) FROM t GROUP BY k";
    assert_answers(&t, sql, "0,5,4.0,4.0; 1,5,5.0,5.0");
    let receipt = ask(&t, Push::Auto, sql).unwrap().receipt;
    assert_eq!(
        (receipt.rows_transferred, receipt.values_transferred),
        (10, 30)
    );
    assert_eq!(receipt.rows_matched, Some(5000));
    let all_differ = ask(&t, Push::Auto, "SELECT approx_quantile(i, 0.5) FROM t").unwrap();
    assert_eq!(all_differ.receipt.values_transferred, 5000);
}

#[test]
#[ignore = "needs a server"]
fn all_threads_read_one_snapshot() {
    let mut scratch = Scratch::new("CREATE TABLE t AS SELECT i FROM generate_series(1, 30000) i");
    let mut options = options(Push::Columns);
    options.source.database.split_rows = 500;
    let table = PostgresTable::open(&scratch.t, &options.source.database).unwrap();
    scratch.client.batch_execute("UPDATE t SET i = 0").unwrap();
    let mut session = Session::new(options.clone()).unwrap();
    session.source("t", Arc::new(table));
    assert_eq!(
        text(&session.query("SELECT sum(i) FROM t").unwrap()),
        "450015000"
    );
    let readers = "SELECT count(DISTINCT pid) FROM pg_locks WHERE relation = 't'::regclass";
    assert!(
        scratch
            .client
            .query_one(readers, &[])
            .unwrap()
            .get::<_, i64>(0)
            > 1
    );

    let alone = scratch.as_role("CONNECTION LIMIT 1");
    assert_eq!(
        text(&ask_with(options, &[&alone], "SELECT count(i) FROM t").unwrap()),
        "30000"
    );
}

#[test]
#[ignore = "needs a server"]
fn nothing_is_written_and_an_endless_result_is_cancelled() {
    let scratch = Scratch::new(
        "CREATE SEQUENCE s; CREATE VIEW t AS SELECT nextval('s') AS n;
         CREATE VIEW endless AS SELECT generate_series(1, 1000000000000) AS i",
    );
    assert_fails(&scratch.t, "SELECT n FROM t", "read-only transaction");
    let twice = "SELECT i FROM t WHERE i > (SELECT i FROM t LIMIT 1) LIMIT 2";
    assert_eq!(
        text(&ask(&scratch.location("endless"), Push::Auto, twice).unwrap()),
        "2; 3"
    );
}

#[test]
#[ignore = "needs a server"]
fn a_refusal_is_explained_without_the_password() {
    let mut scratch = Scratch::new("CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE hidden (n int)");
    let t = scratch.as_role("");
    let sql = "SELECT sum(n) FROM t";
    let answer = ask(&t, Push::Auto, sql).unwrap();
    assert_eq!(text(&answer), "1");
    assert!(!format!("{:?}", answer.receipt).contains("w0rd"));
    let named = built_in(&format!("SELECT (SELECT n FROM '{t}') + 1"));
    assert!(named.schema.fields[0].name.contains(":***@"));
    let quoting = t.replace("p@ss", "it''s");
    for sql in [
        format!("SELECT , FROM '{quoting}'"),
        format!("FROM '{t}' AS a '{quoting}'"),
    ] {
        let error = ask(&t, Push::Auto, &sql).map(drop).unwrap_err().to_string();
        assert!(!error.contains("w0rd"), "{error}");
    }
    for (location, cause) in [
        (t.replace("p@ss", "wrong"), "password authentication failed"),
        (t.replace(".t", ".tt"), "there is no such table; the tables"),
        (
            t.replace(".t", ".hidden"),
            "permission denied for table hidden",
        ),
        (
            t.replace("/postgres?", "/absent?"),
            "database \"absent\" does not exist",
        ),
        (t.replace("table=", "tabel="), "unknown parameter"),
    ] {
        let error = ask(&location, Push::Auto, sql).map(drop).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert!(!format!("{error:?}").contains("w0rd"), "{error:?}");
    }
}

#[test]
#[ignore = "needs a server"]
fn a_connection_lost_in_a_scan_gives_no_answer() {
    let scratch = Scratch::new(
        "CREATE TABLE t AS SELECT i FROM generate_series(1, 20000) i;
         CREATE VIEW fatal AS SELECT i FROM t WHERE i <> 9000 OR pg_terminate_backend(pg_backend_pid())",
    );
    for sql in ["SELECT sum(i) FROM t", "SELECT i FROM t"] {
        assert_fails(&scratch.location("fatal"), sql, "connection");
    }

    // A relay that breaks off without a word, some thousand rows into the result.
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    let through_relay = scratch
        .t
        .replace(&address(), &relay.local_addr().unwrap().to_string());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let (client, server) = (
                relay.accept().unwrap().0,
                TcpStream::connect(address()).unwrap(),
            );
            std::thread::scope(|scope| {
                scope.spawn(|| io::copy(&mut &client, &mut &server));
                io::copy(&mut (&server).take(150_000), &mut &client).unwrap();
                client.shutdown(Shutdown::Both).unwrap();
            });
        });
        let error = ask(&through_relay, Push::Columns, "SELECT sum(i) FROM t").map(drop);
        let error = error.unwrap_err().to_string();
        assert!(error.contains("the connection was lost"), "{error}");
    });
}

#[test]
#[ignore = "needs a server"]
fn tls_checks_what_its_mode_promises() {
    let scratch =
        Scratch::new("CREATE VIEW t AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
    let root = std::env::var("PARTWISE_TEST_ROOT_CERTIFICATE").unwrap();
    let trusting = format!("&sslrootcert={root}");
    let misnamed = format!("{trusting}&hostaddr=127.0.0.1&host=other.invalid");
    for (mode, more, expected) in [
        ("disable", "", "false"),
        ("prefer", "", "true"),
        ("require", "", "true"),
        ("verify-full", &trusting, "true"),
        ("verify-ca", &misnamed, "true"),
        ("verify-full", &misnamed, "not valid for name"),
        ("verify-ca", "", "UnknownIssuer"),
        ("require", "&sslrootcert=system", "UnknownIssuer"),
        (
            "verify-full",
            "&sslrootcert=absent.crt",
            "cannot read absent.crt",
        ),
        ("sometimes", "", "sslmode is one of"),
    ] {
        let answer = ask(
            &(scratch.t.replace("disable", mode) + more),
            Push::Auto,
            "SELECT ssl FROM t",
        );
        let outcome = answer.map_or_else(|error| error.to_string(), |answer| text(&answer));
        assert!(outcome.contains(expected), "{mode}{more}: {outcome}");
    }
}

#[test]
#[ignore = "needs a server"]
fn a_summary_knows_a_table_whoever_reads_it() {
    let mut scratch =
        Scratch::new("CREATE TABLE t AS SELECT 1 v; CREATE TABLE u AS VALUES (1), (2)");
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(rows_summarized(folder.path(), &[&scratch.t]), 1);
    assert_eq!(rows_summarized(folder.path(), &[&scratch.as_role("")]), 1);

    // Without their passwords these two read the same.
    let [t, u] = ["t", "u"].map(|table| scratch.location(table) + "&application_name=a@b");
    assert_eq!(rows_summarized(folder.path(), &[&t]), 1);
    assert_eq!(rows_summarized(folder.path(), &[&u]), 3);
}

#[test]
#[ignore = "needs a server"]
fn an_explanation_filters_numbers_in_their_measured_type() {
    let scratch =
        Scratch::new("CREATE TABLE t (x numeric); INSERT INTO t VALUES (0.25), (0.4), (2)");
    let mut session = Session::new(options(Push::Auto)).unwrap();
    let sql = "SELECT count(*) FROM t WHERE x > 0";
    let explained =
        session
            .table("t", &scratch.t)
            .explain(sql, &Default::default(), &Default::default());
    assert_eq!(explained.unwrap().rows, 3);
}
