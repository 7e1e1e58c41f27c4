//! Summaries through the command, and what only a whole process can meet: being killed, a full
//! disk, a rival, a pipe.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use super::{Folder, Run};

const SQL: &str = "SELECT k, count(*), sum(v) FROM 'logs/*.csv' GROUP BY k";
const SUMMARIZE: [&str; 4] = ["summarize", SQL, "--into", "s.summary"];
const TOTAL: [&str; 2] = [
    "query",
    "SELECT count(*) AS n, sum(v) AS v FROM 's.summary'",
];
/// Of one batch of files. Every row is a group, so that saving takes a good share of the time.
const ROWS: usize = 4 * 5000;

fn add_batch(folder: &Folder, batch: usize) {
    fs::create_dir_all(folder.path("logs")).unwrap();
    for file in 0..4 {
        let rows = (0..ROWS / 4).map(|row| format!("key {batch} {file} {row} {:>60},1\n", "."));
        let text = format!("k,v\n{}", rows.collect::<String>());
        fs::write(folder.path(&format!("logs/{batch}-{file}.csv")), text).unwrap();
    }
}

fn total_of(batches: usize) -> String {
    format!("n,v\n{0},{0}\n", batches * ROWS)
}

fn start(folder: &Folder, arguments: &[&str]) -> Child {
    let mut command = folder.command(arguments);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

#[test]
fn each_command_says_what_it_did() {
    let folder = Folder::with(&[("logs/a.csv", "k,v\na,1\nb,2\n")]);
    let first = "added     logs/a.csv: 2 rows\n1 added; the summary has 2 rows from 1 input\n";
    assert_eq!(folder.output(&SUMMARIZE), first);
    let again = folder.output(&[&SUMMARIZE[..], &["--receipt", "r.json"]].concat());
    assert_eq!(again, "1 unchanged; the summary has 2 rows from 1 input\n");
    assert!(folder.read("r.json").contains("\"files_skipped\": 1"));

    fs::copy(folder.path("logs/a.csv"), folder.path("logs/b.csv")).unwrap();
    folder
        .run(&SUMMARIZE)
        .failed_with(1, &["logs/a.csv", "logs/b.csv", "--duplicates"]);
    folder.output(&[&SUMMARIZE[..], &["--duplicates", "count"]].concat());
    fs::write(folder.path("logs/a.csv"), "k,v\nc,10\n").unwrap();
    for (arguments, words, total) in [
        (
            &SUMMARIZE[..],
            "replaced  logs/a.csv: 1 row, in place of 2",
            "3,13",
        ),
        (&["inspect", "s.summary"], "count/sum/avg(v)", "3,13"),
        (&["inspect", "s.summary", "--json"], "\"groups\": 3", "3,13"),
        (&["merge", "s.summary", "--into", "all"], "2 added", "3,13"),
        (&["restore", "s.summary", "logs/a.csv"], "1 restored", "4,6"),
        (&["compact", "s.summary"], "1 dropped", "4,6"),
        (
            &["forget", "s.summary", "./logs/b.csv"],
            "still there",
            "2,3",
        ),
    ] {
        let output = folder.output(arguments);
        assert!(output.contains(words), "{output}");
        assert_eq!(folder.output(&TOTAL), format!("n,v\n{total}\n"));
    }
    assert_eq!(
        folder.output(&["query", "SELECT sum(v) AS v FROM 'all'"]),
        "v\n13\n"
    );
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_state_or_the_new() {
    const MOMENTS: u32 = 12;
    let folder = Folder::with(&[]);
    add_batch(&folder, 0);
    let started = Instant::now();
    folder.output(&SUMMARIZE);
    let (whole_run, old) = (
        started.elapsed(),
        fs::read(folder.path("s.summary")).unwrap(),
    );
    add_batch(&folder, 1);
    for moment in 0..MOMENTS {
        let is_first_build = moment % 4 == 3;
        match is_first_build {
            true => fs::remove_file(folder.path("s.summary")).unwrap(),
            false => fs::write(folder.path("s.summary"), &old).unwrap(),
        }
        let size = || fs::metadata(folder.path("s.summary")).map_or(0, |file| file.len());
        let (size_before, mut child) = (size(), start(&folder, &SUMMARIZE));
        match moment % 2 {
            0 => std::thread::sleep(whole_run * moment / (MOMENTS - 2)),
            // The worst moment: the file itself is half written.
            _ => while size() == size_before && child.try_wait().unwrap().is_none() {},
        }
        child.kill().unwrap();
        child.wait().unwrap();
        let run = folder.run(&TOTAL);
        match run.stdout == total_of(2) {
            true => {}
            false if is_first_build => run.failed_with(1, &["s.summary", "empty"]),
            false => assert_eq!(run.stdout, total_of(1), "{run:?}"),
        }
        folder.output(&SUMMARIZE);
        assert_eq!(folder.output(&TOTAL), total_of(2));
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_old_state() {
    let folder = Folder::with(&[]);
    let with_room = |bytes: u64| {
        let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$@\"", bytes / 512);
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script, "sh", env!("CARGO_BIN_EXE_partwise")])
            .args(SUMMARIZE);
        Run::of(shell.current_dir(folder.path(""))).failed_with(1, &["cannot write s.summary"]);
    };
    add_batch(&folder, 0);
    with_room(100_000);
    assert!(!folder.path("s.summary").exists());
    folder.output(&SUMMARIZE);
    add_batch(&folder, 1);
    let size = fs::metadata(folder.path("s.summary")).unwrap().len();
    for room in [0, 20_000, size, size + size / 2] {
        with_room(room);
        assert_eq!(folder.output(&TOTAL), total_of(1));
    }
    folder.output(&SUMMARIZE);
    assert_eq!(folder.output(&TOTAL), total_of(2));
}

#[test]
fn writers_take_turns_while_a_reader_sees_whole_states() {
    let folder = Folder::with(&[]);
    for batch in 0..2 {
        add_batch(&folder, batch);
        let writers = [(); 3].map(|()| start(&folder, &SUMMARIZE));
        if batch > 0 {
            let meanwhile = folder.output(&TOTAL);
            assert!(
                [total_of(1), total_of(2)].contains(&meanwhile),
                "{meanwhile}"
            );
        }
        let outputs = writers.map(|writer| writer.wait_with_output().unwrap());
        assert!(outputs.iter().all(|output| output.status.success()));
        let have_added = outputs.iter().filter(|it| it.stdout.starts_with(b"added"));
        assert_eq!(have_added.count(), 1);
        assert_eq!(folder.output(&TOTAL), total_of(batch + 1));
    }
}

#[test]
fn a_delivery_through_stdin_counts_once_however_often_it_is_tried() {
    let folder = Folder::with(&[("one", "k,v\na,1\n"), ("two", "k,v\na,2")]);
    let sql = SQL.replace("logs/*.csv", "-");
    for (file, duplicates, total) in [
        ("one", "stop", "1,1"),
        ("two", "stop", "2,3"),
        ("one", "stop", "2,3"),
        ("one", "count", "3,4"),
    ] {
        let mut command = folder.command(&[
            "summarize",
            &sql,
            "--into",
            "s.summary",
            "--duplicates",
            duplicates,
        ]);
        let run = Run::of(command.stdin(fs::File::open(folder.path(file)).unwrap()));
        assert_eq!(run.code, Some(0), "{run:?}");
        assert_eq!(folder.output(&TOTAL), format!("n,v\n{total}\n"));
    }
}

#[test]
fn a_watched_pipe_is_folded_in_record_by_record() {
    let folder = Folder::with(&[]);
    let sql = SQL.replace("logs/*.csv", "-");
    let mut child = start(
        &folder,
        &[
            "summarize",
            &sql,
            "--into",
            "s.summary",
            "--watch",
            "--every",
            "0.01",
        ],
    );
    let mut pipe = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let many = format!("0\n{}\"two\nli", "a,1\n".repeat(20_000));
    for (text, rows, total) in [
        ("k,v\na,1\nb,1", "1 row", "1,1"),
        (&many, "20,002 rows", "20002,20011"),
        ("nes\",5\nb,2", "20,003 rows", "20003,20016"),
    ] {
        pipe.write_all(text.as_bytes()).unwrap();
        assert!(lines.any(|line| line.contains(&format!("has {rows} from 1 input"))));
        assert_eq!(folder.output(&TOTAL), format!("n,v\n{total}\n"));
    }
    drop(pipe);
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.output(&TOTAL), "n,v\n20004,20018\n");
}

#[test]
fn a_summary_is_found_under_the_home_folder_and_faults_in_types_are_named() {
    let folder = Folder::with(&[("logs/a.csv", "k,v\na,1\n")]);
    folder.output(&SUMMARIZE);
    let mut at_home = folder.command(&["query", "SELECT sum(v) AS v FROM '~/s.summary'"]);
    assert_eq!(
        Run::of(at_home.env("HOME", folder.path(""))).stdout,
        "v\n1\n"
    );

    let mistyped = ["query", "SELECT sum(v) FROM 's.summary' WHERE v = 'x'"];
    (folder.run(&mistyped)).failed_with(1, &["cannot read \"x\" as a number"]);
    (folder.run(&["query", "SELECT 1", "-o", "s.summary"]))
        .failed_with(2, &["cannot write a .summary"]);
}

#[test]
fn a_summary_can_lie_among_its_inputs() {
    let folder = Folder::with(&[("logs/a.csv", "k,v\na,1\n")]);
    let sql = "SELECT sum(v) AS v FROM 'logs'";
    for outcome in ["1 added", "1 unchanged"] {
        assert!(
            folder
                .output(&["summarize", sql, "--into", "logs/s.summary"])
                .contains(outcome)
        );
    }
    assert_eq!(folder.output(&["query", sql]), "v\n1\n");
    (folder.run(&["query", &sql.replace("logs", "logs/*.summary")]))
        .failed_with(1, &["merge them"]);
}

#[test]
fn a_named_key_serves_a_union_unless_it_has_two_meanings() {
    let folder = Folder::with(&[("old.csv", "k,v\nAb,1\n"), ("new.csv", "v,k\n2,aB\n")]);
    for function in ["lower", "upper"] {
        let sql = format!("SELECT {function}(k) AS key, sum(v) FROM 'old.csv' GROUP BY key");
        folder.output(&["summarize", &sql, "--into", function]);
    }
    let ask = |first| {
        let sql = "SELECT key, sum(v) AS v FROM t GROUP BY key";
        folder.run(&["query", sql, "--table", first, "--table", "t=lower"])
    };
    assert_eq!(ask("t=new.csv").stdout, "key,v\nab,3\n");
    assert_eq!(ask("t=lower").stdout, "key,v\nab,2\n");
    ask("t=upper").failed_with(1, &["there is no column key"]);
}
