//! Options, outputs and exit codes.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Stdio;

use crate::{Folder, Run};

const SALES: (&str, &str) = ("sales.csv", "shop,price\nb,2\na,1.5\nb,3\n");
const BY_SHOP: &str = "SELECT shop, sum(price) AS total FROM 'sales.csv' GROUP BY shop";
const TOTALS: &str = "shop,total\na,1.5\nb,5.0\n";

#[test]
fn a_pipe_gets_csv_unless_told_otherwise() {
    let folder = Folder::with(&[SALES]);
    assert_eq!(folder.output(&["query", BY_SHOP]), TOTALS);
    let table = folder.output(&["query", BY_SHOP, "--format", "table"]);
    assert_eq!(
        table,
        "shop  total\n────  ─────\na       1.5\nb       5.0\n"
    );
}

#[test]
fn files_take_the_format_of_their_extension() {
    let folder = Folder::with(&[SALES]);
    for name in ["out.jsonl", "out.parquet", "out.tsv"] {
        assert_eq!(folder.output(&["query", BY_SHOP, "-o", name]), "");
    }
    assert!(
        folder
            .read("out.jsonl")
            .starts_with("{\"shop\":\"a\",\"total\":1.5}\n")
    );
    for sql in ["SELECT * FROM 'out.parquet'", "SELECT * FROM 'out.tsv'"] {
        assert_eq!(folder.output(&["query", sql]), TOTALS);
    }
}

#[test]
fn an_input_may_be_the_output() {
    let folder = Folder::with(&[SALES]);
    folder.output(&[
        "query",
        "SELECT price FROM 'sales.csv' WHERE shop = 'a'",
        "-o",
        "sales.csv",
    ]);
    assert_eq!(folder.read("sales.csv"), "price\n1.5\n");
}

#[test]
fn a_failure_leaves_old_files_alone_and_makes_no_new_ones() {
    let folder = Folder::with(&[SALES, ("out.csv", "old")]);
    let sql = "SELECT CAST(shop AS INTEGER) FROM 'sales.csv'";
    folder
        .run(&["query", sql, "-o", "out.csv", "--receipt", "r.json"])
        .failed_with(1, &["error: "]);
    assert_eq!(folder.read("out.csv"), "old");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_run_leaves_nothing() {
    let folder = Folder::with(&[]);
    let mut command = folder.command(&["query", "SELECT * FROM '-'", "-o", "out.csv"]);
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so the command has opened its output and is reading.
    let rows = "x\n".repeat(200_000);
    child
        .stdin
        .as_ref()
        .unwrap()
        .write_all(rows.as_bytes())
        .unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn devices_are_written_in_place() {
    let folder = Folder::with(&[SALES, ("log", "before\n")]);
    let to_stdout = ["query", BY_SHOP, "-o", "/dev/stdout"];
    assert_eq!(folder.output(&to_stdout), TOTALS);
    let log = File::options()
        .append(true)
        .open(folder.path("log"))
        .unwrap();
    Run::of(folder.command(&to_stdout).stdout(log));
    assert_eq!(folder.read("log"), format!("before\n{TOTALS}"));
    let full = File::options().write(true).open("/dev/full").unwrap();
    Run::of(folder.command(&["query", BY_SHOP]).stdout(full)).failed_with(1, &["No space left"]);
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_grow_is_an_error_and_leaves_nothing() {
    let folder = Folder::with(&[]);
    let script = r#"trap '' XFSZ; ulimit -f 8; exec "$0" query 'FROM meters' -o out.csv"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_partwise")]);
    Run::of(shell.current_dir(folder.path(""))).failed_with(1, &["cannot write out.csv"]);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 0);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for format in ["csv", "json", "table", "arrow", "parquet"] {
        let folder = Folder::with(&[]);
        let mut command = folder.command(&["generate", "--scale", "1000000", "--format", format]);
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), &output.stderr[..]),
            (Some(0), &b""[..]),
            "{format}"
        );
    }
}

#[test]
fn stdin_and_named_tables_make_one_union() {
    let folder = Folder::with(&[SALES]);
    let sql = "SELECT count(*) AS n FROM t";
    let mut command = folder.command(&["query", sql, "--table", "t=-", "--table", "t=sales.csv"]);
    let run = Run::of(command.stdin(File::open(folder.path("sales.csv")).unwrap()));
    assert_eq!(run.stdout, "n\n6\n", "{run:?}");
}

#[test]
fn csv_options_reach_the_reader() {
    let folder = Folder::with(&[]);
    fs::write(
        folder.path("t.csv"),
        b"a:b:c:d:e\ncaf\xe9:03/04/2026:1.234,5:12:-9\n",
    )
    .unwrap();
    let options = "--delimiter : --header no --skip-rows 1 --null -9 --type column3=text \
        --date-format %d/%m/%Y --decimal , --encoding latin1 --format jsonl";
    let arguments = ["query", "SELECT * FROM 't.csv'"]
        .into_iter()
        .chain(options.split(' '));
    assert_eq!(
        folder.output(&arguments.collect::<Vec<_>>()).trim_end(),
        r#"{"column0":"café","column1":"2026-04-03","column2":1234.5,"column3":"12","column4":null}"#
    );
}

#[test]
fn a_receipt_never_replaces_the_result() {
    let folder = Folder::with(&[("kept.summary", "old")]);
    let sql = "SELECT count(*) FROM meters";
    for [command, flag, result, receipt] in [
        ["query", "-o", "new.json", "./new.json"],
        ["summarize", "--into", "kept.summary", "kept.summary"],
    ] {
        let run = folder.run(&[command, sql, flag, result, "--receipt", receipt]);
        run.failed_with(2, &["would replace", result]);
    }
    assert_eq!(folder.read("kept.summary"), "old");
}

#[test]
fn the_receipt_counts_the_work_and_names_estimates() {
    let folder = Folder::with(&[]);
    let sql = "SELECT region, approx_count_distinct(subscriber_id) AS n FROM meters \
        WHERE period = '2024-03' GROUP BY region";
    let options = [
        "--bounds",
        "--receipt",
        "r.json",
        "--memory",
        "50MB",
        "--push",
        "none",
    ];
    let answer = folder.output(&[&["query", sql], &options[..]].concat());
    assert!(
        answer.starts_with("region,n,n_low,n_high\ncenter,418,418,418\n"),
        "{answer}"
    );
    let receipt: serde_json::Value = serde_json::from_str(&folder.read("r.json")).unwrap();
    for (field, count) in [
        ("rows_transferred", 3199),
        ("rows_matched", 835),
        ("groups", 5),
    ] {
        assert_eq!(receipt[field], count, "{field}");
    }
    assert!(receipt["approximate"]["n"]["method"].is_string());
}

#[test]
fn wrong_usage_exits_with_2() {
    let folder = Folder::with(&[]);
    for (arguments, word) in [
        (&["query"][..], "<SQL>"),
        (&["query", "SELECT 1", "--threads", "0"], "--threads"),
        (&["query", "SELECT 1", "--memory", "500"], "500MB"),
        (&["query", "SELECT 1", "--table", "t.csv"], "NAME=LOCATION"),
        (&["query", "SELECT 1", "-o", "t.csv.gz"], ".gz"),
        (&["generate", "--rows", "5"], "--scale"),
    ] {
        folder.run(arguments).failed_with(2, &[word]);
    }
}

#[test]
fn errors_show_neither_passwords_nor_control_characters() {
    let folder = Folder::with(&[]);
    let run = folder.run(&[
        "query",
        "SELECT 1",
        "--table",
        "scheme://me:s3cret@place/x?table=t",
    ]);
    run.failed_with(2, &["me:***@place"]);
    let run = folder.run(&["query", "SELECT * FROM 'no\x1b[2Jfile.csv'"]);
    run.failed_with(1, &["file.csv"]);
    assert!(!run.stderr.contains('\x1b'));
}

#[test]
fn generated_meters_are_the_built_in_table() {
    let folder = Folder::with(&[]);
    let built_in = folder.output(&["query", "SELECT * FROM meters"]);
    assert_eq!(folder.output(&["generate"]), built_in);
    folder.output(&["generate", "lineitem", "--rows", "77", "-o", "l.parquet"]);
    assert_eq!(
        folder.output(&["query", "SELECT count(*) n FROM 'l.parquet'"]),
        "n\n77\n"
    );
}

#[test]
fn the_examples_in_the_help_that_need_no_files_run() {
    let folder = Folder::with(&[]);
    let help = folder.output(&["--help"]) + &folder.output(&["query", "--help"]);
    let examples: Vec<_> = help
        .lines()
        .filter(|line| line.contains("FROM meters"))
        .collect();
    assert!(examples.len() >= 3);
    for example in examples {
        let [_, sql, options] = example.split('"').collect::<Vec<_>>()[..] else {
            panic!("{example} does not quote one query");
        };
        let arguments: Vec<_> = ["query", sql]
            .into_iter()
            .chain(options.split_whitespace())
            .collect();
        assert!(folder.output(&arguments).lines().count() > 1);
    }
    assert!(
        folder
            .output(&["completions", "bash"])
            .contains("--unordered")
    );
}

#[test]
fn describe_rounds_for_people_and_not_for_programs() {
    let folder = Folder::with(&[SALES]);
    assert_eq!(
        folder.output(&["describe", "sales.csv", "--format", "table"]),
        "\
column  type   nulls  distinct  histogram     top values  min  median  p95  max    mean   stddev
──────  ─────  ─────  ────────  ────────────  ──────────  ───  ──────  ───  ───  ──────  ───────
shop    text       0         2                b (67%)       a                 b
price   float      0         3  █  █       █              1.5       2  2.9    3  2.1667  0.76376
"
    );
    for name in ["p.csv", "p.parquet"] {
        folder.output(&["describe", "t", "--table", "t=sales.csv", "-o", name]);
        let sql = format!("SELECT mean FROM '{name}' WHERE type = 'float'");
        assert_eq!(
            folder.output(&["query", &sql]),
            "mean\n2.1666666666666665\n"
        );
    }
    folder
        .run(&["describe", "none.csv"])
        .failed_with(1, &["none.csv"]);
}
