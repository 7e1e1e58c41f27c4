//! `explain` and `partition`.

use serde_json::Value;

use crate::{Folder, Run};

const TOTALS: &str = "SELECT region, sum(reading_m3) FROM meters GROUP BY region";

#[test]
fn an_explanation_is_text_json_or_a_page() {
    let folder = Folder::with(&[]);
    let explain =
        |more: &[&str]| folder.output(&[&["explain", TOTALS, "--by", "period"], more].concat());
    assert!(explain(&[]).contains("7,479"));
    let json: Value =
        serde_json::from_str(&explain(&["--format", "json", "--partition-cost", "0"])).unwrap();
    assert_eq!(json["layouts"][0]["total"], 1479.0);
    assert_eq!(explain(&["-o", "report.HTML"]), "");
    assert_eq!(folder.read("report.HTML").matches("<svg").count(), 2);
    (folder.run(&["explain", TOTALS, "--touch-cost=-1"])).failed_with(2, &["not negative"]);
    (folder.run(&["explain", TOTALS, "--by", "regoin"])).failed_with(1, &["region"]);
}

#[cfg(unix)]
#[test]
fn partitions_may_outnumber_the_open_files() {
    let folder = Folder::with(&[]);
    let mut limited = std::process::Command::new("sh");
    limited.current_dir(folder.path(""));
    limited.args([
        "-c",
        "ulimit -n 24 && exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_partwise"),
    ]);
    limited.args([
        "partition",
        "meters",
        "--by",
        "subscriber_id % 300",
        "--into",
        "out",
        "--threads",
        "2",
    ]);
    let run = Run::of(&mut limited);
    assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    let sql = "SELECT count(*) AS n, count(DISTINCT subscriber_id_300) AS k FROM 'out'";
    assert_eq!(folder.output(&["query", sql]), "n,k\n3199,300\n");
    (folder.run(&["partition", "meters", "--by", "tier", "--into", "out"]))
        .failed_with(1, &["exists already"]);
}
