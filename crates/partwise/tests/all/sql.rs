//! SQL against the answers in `tests/sql`, on the table `t` of `orders.csv`.
//!
//! A case is `expression => type value`, or a query followed by indented lines: its types and rows,
//! or its error. A bare `error` admits any message. The answers in `duckdb/` are DuckDB's: add a
//! line there, and `record.py` fills in the rest.

use partwise::{Options, Session, Value, text};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sql");

fn session() -> Session {
    let mut session = Session::new(Options::default()).unwrap();
    session.table("t", format!("{FOLDER}/orders.csv"));
    session
}

fn outcome(session: &Session, sql: &str) -> Vec<String> {
    let answer = match session.query(sql) {
        Ok(answer) => answer,
        Err(error) => {
            let message = format!("error: {error}").replace(&format!("{FOLDER}/"), "");
            return message.lines().map(String::from).collect();
        }
    };
    let types = || answer.schema.fields.iter().map(|field| field.ty);
    let cell = |(value, ty): (Value, _)| match value {
        Value::Text(text) if text.is_empty() || text != text.trim() => format!("'{text}'"),
        _ => text::to_string(&value, ty),
    };
    let header: Vec<_> = types().map(|ty| ty.to_string()).collect();
    let rows = answer
        .rows()
        .map(|row| row.into_iter().zip(types()).map(cell).collect());
    [header]
        .into_iter()
        .chain(rows)
        .map(|line| line.join(" | "))
        .collect()
}

fn check(file: &str) {
    let (session, cases) = (
        session(),
        std::fs::read_to_string(format!("{FOLDER}/{file}")).unwrap(),
    );
    let mut lines = cases
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .peekable();
    let mut wrong = String::new();
    while let Some(line) = lines.next() {
        let (actual, expected) = match line.split_once(" => ") {
            Some((expression, expected)) => (
                outcome(&session, &format!("SELECT {expression}")).join(" "),
                expected.to_owned(),
            ),
            None => {
                let below = std::iter::from_fn(|| lines.next_if(|line| line.starts_with("    ")));
                let expected: Vec<_> = below.map(|line| &line[4..]).collect();
                (outcome(&session, line).join("\n"), expected.join("\n"))
            }
        };
        if actual != expected && !(expected == "error" && actual.starts_with("error: ")) {
            wrong += &format!("{line}\ngives\n{actual}\nnot\n{expected}\n\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn expressions_give_what_duckdb_gives() {
    for topic in ["numbers", "logic", "casts", "text", "times"] {
        check(&format!("duckdb/{topic}.txt"));
    }
}

#[test]
fn queries_give_what_duckdb_gives() {
    for topic in ["rows", "groups", "subqueries"] {
        check(&format!("duckdb/{topic}.txt"));
    }
}

#[test]
fn some_answers_differ_from_duckdb_on_purpose() {
    check("differences.txt");
}

#[test]
fn mistakes_are_pointed_at() {
    check("mistakes.txt");
}

#[test]
fn what_is_not_supported_is_refused() {
    check("refusals.txt");
}

#[test]
fn columns_are_named_after_their_expressions() {
    let sql = "SELECT SHOP, t.qty, COUNT(*), Sum(qty + 1), count(DISTINCT item), min(\"unit cost\"), \
        qty::INT, round(avg(price::DECIMAL(9,2)), 1), qty <> 1, shop FROM t GROUP BY ALL";
    let answer = session().query(sql).unwrap();
    let names: Vec<_> = answer
        .schema
        .fields
        .iter()
        .map(|field| &field.name)
        .collect();
    let expected = [
        "shop",
        "qty",
        "count_star()",
        "sum((qty + 1))",
        "count(DISTINCT item)",
        "min(\"unit cost\")",
        "CAST(qty AS INTEGER)",
        "round(avg(CAST(price AS DECIMAL(9, 2))), 1)",
        "(qty != 1)",
        "shop_1",
    ];
    assert_eq!(names, expected);
}

#[test]
fn a_query_that_needs_text_finds_the_row_that_makes_a_column_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("codes.csv");
    std::fs::write(
        &path,
        format!("code,n\n{}A7,2\n{0}", "7,1\n".repeat(100_000)),
    )
    .unwrap();
    let mut session = session();
    session.table("codes", path.to_str().unwrap());
    for condition in [
        "code = 'A7'",
        "code LIKE 'A%'",
        "code IN ('A7', '8')",
        "lower(code) = 'a7'",
    ] {
        let sql = format!("SELECT sum(n) FROM codes WHERE {condition}");
        assert_eq!(outcome(&session, &sql), ["integer", "2"]);
    }
    let refused = outcome(&session, "SELECT count(*) FROM codes WHERE n = 'A7'");
    assert_eq!(refused[0], "error: cannot read \"A7\" as a number");
}

#[test]
fn queries_up_to_the_limits_run_and_larger_ones_are_refused() {
    let nest = |before: &str, inner: &str, after: &str, levels| {
        format!("{}{inner}{}", before.repeat(levels), after.repeat(levels))
    };
    let select = |expression: String| format!("SELECT {expression} FROM t");
    let doubling: String = (0..40)
        .map(|n| format!(", a{n} + a{n} AS a{}", n + 1))
        .collect();
    let session = session();
    for sql in [
        select(nest("abs(", "id", ")", 64)),
        select(nest("", "id", " + id", 250)),
        select(nest("", "paid", " OR id = 9", 3000)),
        nest("FROM (", "FROM t", ") LIMIT 8", 60),
    ] {
        assert_eq!(session.query(&sql).unwrap().len(), 8);
    }
    for (sql, limit) in [
        (select(nest("(", "id", ")", 65)), "64 levels"),
        (select(nest("- ", "id", "", 10_000)), "64 levels"),
        (
            select(nest("CASE WHEN paid THEN ", "1", " END", 1000)),
            "64 levels",
        ),
        (select(nest("", "id", " + 1", 20_000)), "256 operations"),
        (select(nest("nullif(", "id", ", 1)", 40)), "1000000 terms"),
        (select(format!("id AS a0{doubling}")), "1000000 terms"),
        (select(nest(" ", "id", "", 3 << 20)), "2 MiB"),
    ] {
        let refusal = session.query(&sql).unwrap_err().to_string();
        assert!(refusal.contains(limit), "{refusal}");
    }
}
