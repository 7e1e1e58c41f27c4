//! What a refresh makes of each thing that can happen to a file.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use partwise::summaries::{Duplicates, Event, Restore};
use partwise::{Options, Progress, Session};

use super::{Site, TOTALS, assert_says, long_file, over};

const A: (&str, &str) = ("a.csv", "k,v\na,1\na,2\n");
const B: (&str, &str) = ("b.csv", "k,v\nb,10\n");

#[test]
fn only_what_is_new_is_parsed() {
    let site = Site::holding(TOTALS, &[A, B]);
    let idle = site.try_refresh(Duplicates::Stop).unwrap();
    assert_eq!((idle.unchanged, idle.receipt.files_skipped), (2, 2));
    assert_eq!(
        (idle.receipt.files_read, idle.receipt.bytes_read),
        (0, Some(0))
    );

    site.append("a.csv", "a,4\n");
    site.write("b.csv", B.1);
    let report = site.try_refresh(Duplicates::Stop).unwrap();
    assert_eq!(site.changes(&report), "appended a.csv 1");
    assert_eq!(
        (report.receipt.rows_scanned, report.receipt.bytes_read),
        (Some(1), Some(4))
    );
    assert_eq!(site.rows(), "a,3,7 b,1,10");
}

#[test]
fn a_file_cut_after_any_byte_ends_up_whole_and_counted_once() {
    let text = "k,note,v\r\na,\"two\r\nlines\",120\r\nb,\"\"\"\",3.25\r\na,é,7\r\n";
    let site = Site::holding(TOTALS, &[B]);
    let mut seen = Vec::new();
    for cut in 0..=text.len() {
        site.write("a.csv", &text.as_bytes()[..cut]);
        site.refresh();
        if site.csv(&site.sql()).is_ok() {
            site.assert_as_fresh(TOTALS);
        }
        seen.push(site.rows());
    }
    assert!(seen.contains(&"a,1,12 b,1,10".into()), "{seen:?}");
    assert_eq!(site.rows(), "a,2,127.0 b,2,13.25");
}

#[test]
fn half_a_date_waits_instead_of_making_its_column_text() {
    let query = "SELECT day, sum(v) FROM {t} GROUP BY day";
    let site = Site::holding(query, &[("a.csv", "v,day\n1,2026-03-01\n")]);
    site.append("a.csv", "2,2026-0");
    assert_eq!(site.refresh(), "appended a.csv 0, waiting a.csv 1");
    assert_eq!(site.refresh(), "waiting a.csv 1");
    site.append("a.csv", "3-02\n");
    assert_eq!(site.refresh(), "appended a.csv 1");
    site.assert_as_fresh(query);
}

#[test]
fn many_appends_do_not_pile_up() {
    let site = Site::holding(TOTALS, &[A]);
    for _ in 0..40 {
        site.append("a.csv", "a,1\n");
        site.refresh();
    }
    assert_eq!(site.rows(), "a,42,43");
    assert_eq!(
        site.session.inspect(site.summary()).unwrap().inputs[0].groups,
        1
    );
}

#[test]
fn a_rewrite_shows_even_with_the_old_length_and_time() {
    let site = Site::holding(TOTALS, &[A]);
    std::thread::sleep(Duration::from_millis(30));
    site.refresh();
    let modified = fs::metadata(site.path("a.csv"))
        .unwrap()
        .modified()
        .unwrap();
    site.write("a.csv", "k,v\na,1\na,3\n");
    let file = fs::File::options().write(true).open(site.path("a.csv"));
    file.unwrap().set_modified(modified).unwrap();
    assert_eq!(site.refresh(), "replaced a.csv 2");
    assert_eq!(site.rows(), "a,2,4");
}

#[test]
fn a_replaced_version_can_be_restored_until_it_is_compacted() {
    let site = Site::holding(TOTALS, &[A]);
    let restore = |how| {
        site.session
            .restore(site.summary(), &[site.name("a.csv")], how)
    };
    for text in ["k,v\nb,5\n", "k,v\nc,6\n"] {
        site.write("a.csv", text);
        assert_eq!(site.refresh(), "replaced a.csv 1");
    }
    restore(Restore::Instead).unwrap();
    assert_eq!((site.refresh(), site.rows()), ("".into(), "b,1,5".into()));
    restore(Restore::Both).unwrap();
    assert_eq!(site.rows(), "a,2,3 b,1,5");

    site.write("a.csv", "k,v\nd,7\n");
    assert_eq!(site.refresh(), "replaced a.csv 1");
    assert_eq!(site.rows(), "a,2,3 d,1,7");
    assert_eq!(
        site.session
            .compact(site.summary())
            .unwrap()
            .count(Event::Dropped),
        2
    );
    assert_says(
        &restore(Restore::Instead).unwrap_err().to_string(),
        &["no earlier version"],
    );
    assert_eq!(site.rows(), "a,2,3 d,1,7");
}

#[test]
fn renamed_and_swapped_files_are_not_parsed_again() {
    let site = Site::holding(TOTALS, &[A, B]);
    for (old, new) in [("a.csv", "x.csv"), ("b.csv", "a.csv"), ("x.csv", "b.csv")] {
        site.rename(old, new);
    }
    let report = site.try_refresh(Duplicates::Stop).unwrap();
    assert_eq!(site.changes(&report), "renamed a.csv 1, renamed b.csv 2");
    assert_eq!(report.receipt.rows_scanned, Some(0));
    site.compress("b.csv", "old/b.csv.gz");
    assert_eq!(site.refresh(), "renamed old/b.csv.gz 2");
    assert_eq!(site.rows(), "a,2,3 b,1,10");
}

#[test]
fn rotation_loses_nothing_and_repeats_nothing() {
    for (pattern, rotated) in [
        ("app*", "app.1.csv"),
        ("*.csv", "app.csv.1"),
        ("app.csv", "app.csv-20260301"),
    ] {
        for way in ["move", "copy and truncate", "compress"] {
            let mut site = Site::new(TOTALS);
            site.pattern = pattern;
            site.write("app.csv", A.1);
            site.refresh();
            site.append("app.csv", "a,4\n");
            match way {
                "move" => site.rename("app.csv", rotated),
                "compress" => site.compress("app.csv", &format!("{rotated}.gz")),
                _ => site.write(rotated, fs::read(site.path("app.csv")).unwrap()),
            }
            site.write("app.csv", B.1);
            assert!(!site.refresh().contains("replaced"), "{pattern} {way}");
            assert_eq!(site.refresh(), "");
            assert_eq!(site.rows(), "a,3,7 b,1,10", "{pattern} {way}");
        }
    }
}

#[test]
fn the_log_that_rotation_pushes_out_still_counts() {
    let site = Site::holding(TOTALS, &[("app.1.csv", A.1), ("app.csv", B.1)]);
    site.rename("app.csv", "app.1.csv");
    site.write("app.csv", "k,v\nc,0\n");
    assert_eq!(
        site.refresh(),
        "added app.csv 1, renamed app.1.csv 1, gone app.1.csv 2"
    );
    assert_eq!(site.rows(), "a,2,3 b,1,10 c,1,0");
}

#[test]
fn a_correction_is_not_mistaken_for_rotation() {
    let mut site = Site::new(TOTALS);
    site.pattern = "*.csv";
    let long = long_file("a", 2000);
    site.write("a.csv", &long);
    site.write("b.csv", B.1);
    site.refresh();
    site.rename("a.csv", "a.csv.1");
    site.write("a.csv", long.strip_suffix("a,-1\n").unwrap());
    site.rename("b.csv", "b.csv.bak");
    site.write("b.csv", "k,v\nb,11\n");
    assert_eq!(site.refresh(), "replaced a.csv 1999, replaced b.csv 1");
    site.write("fixed.csv", "k,v\nb,12\n");
    site.refresh();
    site.rename("fixed.csv", "b.csv");
    assert_eq!(site.refresh(), "renamed b.csv 1, replaced b.csv 1");
    site.assert_as_fresh(TOTALS);
}

#[test]
fn expired_files_count_until_they_are_forgotten() {
    let site = Site::holding(TOTALS, &[A, B, ("secret.csv", "k,v\nunheard of,1\n")]);
    ["a.csv", "b.csv", "secret.csv"]
        .iter()
        .for_each(|name| site.remove(name));
    assert_eq!(
        site.refresh(),
        "gone a.csv 2, gone b.csv 1, gone secret.csv 1"
    );
    assert_eq!(site.refresh(), "");
    site.write("again.csv", A.1);
    assert_eq!(site.refresh(), "renamed again.csv 2");

    let forget = |name| site.session.forget(site.summary(), &[site.name(name)]);
    assert_says(
        &forget("c.csv").unwrap_err().to_string(),
        &["no input", "c.csv"],
    );
    let is_in_file = || {
        fs::read(site.summary())
            .unwrap()
            .windows(10)
            .any(|it| it == b"unheard of")
    };
    assert!(is_in_file());
    forget("[bs]*.csv").unwrap();
    assert!(!is_in_file());
    assert_eq!(site.rows(), "a,2,3");
    forget("again.csv").unwrap();
    assert_eq!(site.rows(), "");
}

#[test]
fn the_same_bytes_under_a_second_name_need_a_choice() {
    for (choice, rows) in [(Duplicates::Skip, "a,2,3"), (Duplicates::Count, "a,4,6")] {
        let site = Site::new(TOTALS);
        for (name, text) in [
            A,
            ("copy.csv", A.1),
            ("e.csv", "k,v\n"),
            ("f.csv", "k,v\n"),
            ("g.csv", ""),
        ] {
            site.write(name, text);
        }
        assert_says(&site.refusal(), &["a.csv", "copy.csv", "--duplicates skip"]);
        site.try_refresh(choice).unwrap();
        assert_eq!((site.refresh(), site.rows()), ("".into(), rows.into()));
    }
}

#[test]
fn a_skipped_copy_counts_while_its_original_does_not() {
    let site = Site::holding(TOTALS, &[A]);
    site.write("copy.csv", A.1);
    site.try_refresh(Duplicates::Skip).unwrap();
    site.write("a.csv", B.1);
    assert_eq!(site.refresh(), "added copy.csv 2, replaced a.csv 1");
    site.session
        .restore(site.summary(), &[site.name("a.csv")], Restore::Instead)
        .unwrap();
    assert_eq!((site.refresh(), site.rows()), ("".into(), "a,2,3".into()));
}

#[test]
fn folder_columns_tell_equal_files_apart() {
    let query = "SELECT day, sum(v) FROM {t} GROUP BY day";
    let site = Site::holding(query, &[("day=1/a.csv", A.1), ("day=2/a.csv", A.1)]);
    assert_eq!(site.rows(), "1,3 2,3");
    site.append("day=1/a.csv", "a,4\n");
    site.rename("day=2/a.csv", "day=3/a.csv");
    site.refresh();
    assert_eq!(site.rows(), "1,7 3,3");
    site.remove("day=3/a.csv");
    site.refresh();
    site.write("day=4/a.csv", A.1);
    site.refresh();
    assert_eq!(site.rows(), "1,7 3,3 4,3");
}

#[test]
fn a_summary_follows_a_folder_that_it_moves_with() {
    let (old, new) = (Site::holding(TOTALS, &[A, B]), Site::new(TOTALS));
    fs::copy(old.summary(), new.summary()).unwrap();
    new.write("a.csv", A.1);
    new.write("b.csv", "k,v\nb,11\n");
    assert_eq!(new.refresh(), "replaced b.csv 1");
}

#[test]
fn another_query_is_refused_but_not_another_spelling_or_place() {
    let mut site = Site::holding(TOTALS, &[A]);
    for (old, new) in [
        ("sum", "avg"),
        ("GROUP", "WHERE v > 1 GROUP"),
        ("k", "upper(k)"),
        ("(v)", "(w)"),
    ] {
        site.query = TOTALS.replace(old, new);
        assert_says(
            &site.refusal(),
            &["logs.summary", "different query", "sum(v)"],
        );
    }
    site.query = "select K, COUNT(*) as n, sum(v) from {t} group by all".into();
    site.pattern = "b.csv";
    site.write("b.csv", B.1);
    assert_eq!(site.refresh(), "added b.csv 1");
    site.remove("b.csv");
    assert_eq!(site.refresh(), "gone b.csv 1");
    site.pattern = "c.csv";
    assert_says(&site.refusal(), &["c.csv", "no such file"]);
}

#[test]
fn a_query_that_late_data_could_not_join_leaves_no_file() {
    for (query, words) in [
        ("SELECT k FROM {t}", "must group"),
        (
            "SELECT max(n) FROM (SELECT count(*) AS n FROM {t} GROUP BY k)",
            "once",
        ),
        ("SELECT k FROM {t} GROUP BY k HAVING count(*) > 1", "HAVING"),
        ("SELECT k FROM {t} GROUP BY k ORDER BY k", "ORDER BY"),
        ("SELECT k FROM {t} GROUP BY k LIMIT 1", "LIMIT"),
        (
            "SELECT count(*) FROM {t} WHERE v > (SELECT avg(v) FROM {t})",
            "subquery",
        ),
        ("SELECT sum(w) FROM {t}", "w"),
        ("SELECT count(*) FROM nowhere", "nowhere"),
    ] {
        let site = Site::new(query);
        site.write("a.csv", A.1);
        assert_says(&site.refusal(), &[words]);
    }
}

#[test]
fn a_broken_file_keeps_the_others_out_too() {
    let site = Site::holding(TOTALS, &[A]);
    site.write("b.csv", B.1);
    site.append("a.csv", "a,1,2,3\na,1\n");
    assert_says(&site.refusal(), &["a.csv", "line 4"]);
}

#[test]
fn a_file_that_keeps_being_rewritten_is_never_half_counted() {
    let site = Site::holding(TOTALS, &[B]);
    let versions = [long_file("x", 4000), long_file("y", 4000)];
    site.write("a.csv", &versions[0]);
    let is_over = AtomicBool::new(false);
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            for version in versions
                .iter()
                .cycle()
                .take_while(|_| !is_over.load(Relaxed))
            {
                fs::write(site.folder.path().join("draft"), version).unwrap();
                fs::rename(site.folder.path().join("draft"), site.path("a.csv")).unwrap();
                std::thread::sleep(Duration::from_millis(7));
            }
        });
        let round = |_| {
            site.try_refresh(Duplicates::Stop)
                .and_then(|_| site.try_saved(TOTALS))
        };
        let outcomes = (0..15).map(round).collect();
        is_over.store(true, Relaxed);
        outcomes
    });
    for outcome in outcomes {
        match outcome {
            Ok(csv) => assert!(
                csv.ends_with("10\nx,4000,0\n") || csv.ends_with("10\ny,4000,0\n"),
                "{csv}"
            ),
            Err(error) => assert_says(&error.to_string(), &["a.csv", "kept changing"]),
        }
    }
    site.refresh();
    site.assert_as_fresh(TOTALS);
}

#[test]
fn parquet_files_are_inputs_too() {
    let site = Site::holding(TOTALS, &[B]);
    for rows in ["SELECT 'a' AS k, 1 AS v", "SELECT 'a' AS k, 2 AS v"] {
        let mut bytes = Vec::new();
        let writer = partwise::Writer::new(partwise::Format::Parquet, &mut bytes);
        site.session.query(rows).unwrap().write(writer).unwrap();
        site.write("a.parquet", bytes);
        site.refresh();
    }
    site.rename("a.parquet", "c.parquet");
    assert_eq!(site.refresh(), "renamed c.parquet 1");
    assert_eq!(site.rows(), "a,1,2 b,1,10");
}

#[test]
fn a_table_replaces_what_was_last_read_of_it() {
    let site = Site::new("SELECT region, avg(reading_m3) FROM meters GROUP BY region");
    assert!(site.refresh().starts_with("added meters"));
    (0..3).for_each(|_| assert!(site.refresh().starts_with("replaced meters")));
    let saved = site
        .try_saved(&site.query.replace("meters", "{t}"))
        .unwrap();
    assert_eq!(saved, site.csv(&site.query).unwrap());
    assert_eq!(
        site.session.inspect(site.summary()).unwrap().inputs.len(),
        2
    );
}

#[test]
fn watching_folds_in_late_events_and_outlasts_trouble() {
    let query = "SELECT time_bucket(INTERVAL 1 HOUR, ts) AS slot, sum(v) FROM {t} GROUP BY slot";
    let site = Site::new(query);
    fs::create_dir(site.path("")).unwrap();
    let (progress, mut rounds) = (Progress::default(), Vec::new());
    let (sql, pause) = (over(query, &site.path("*.csv")), Duration::from_millis(1));
    let watcher = Session::new(Options::default()).unwrap();
    let watched = watcher.watch(
        &sql,
        site.summary(),
        Duplicates::Stop,
        pause,
        &progress,
        |round| {
            rounds.push(round.map_or("trouble".into(), |report| site.changes(report)));
            match rounds.len() {
                1 => site.write(
                    "a.csv",
                    "ts,v\n2026-03-01 10:05:00,1\n2026-03-01 11:05:00,2\n",
                ),
                2 => site.write("b.csv", "ts,v\n2026-03-01 12:00:00,oops\n"),
                3 => site.write("b.csv", "ts,v\n2026-03-01 12:00:00,4\n"),
                4 => site.append("a.csv", "2026-03-01 10:59:59,8\n"),
                _ => progress.cancel(),
            }
            Ok(())
        },
    );
    watched.unwrap();
    assert_eq!(
        rounds,
        [
            "trouble",
            "added a.csv 2",
            "trouble",
            "added b.csv 1",
            "appended a.csv 1"
        ]
    );
    site.assert_as_fresh(query);
}

#[test]
fn the_built_in_table_joins_inputs_with_other_columns() {
    let query = "SELECT region, count(*), max(reading_m3) FROM {t} GROUP BY region";
    let mut site = Site::holding(query, &[("a.csv", "reading_m3,x,region\n1000,1,moon\n")]);
    site.query = query.replace("{t}", "meters");
    assert_eq!(site.refresh(), "added meters 3199");
    let earthly = query.replace("GROUP", "WHERE region <> 'moon' GROUP");
    assert_eq!(
        site.try_saved(&earthly).unwrap(),
        site.csv(&site.query).unwrap()
    );
}

#[test]
fn no_password_is_saved_from_a_comment() {
    let query =
        format!("-- FROM 'postgres://me:s3cret@db/x'\n{TOTALS} /* host=db password=s3cret */");
    let site = Site::holding(&query, &[("a.csv", "k,v\na,1\n")]);
    assert!(!String::from_utf8_lossy(&fs::read(site.summary()).unwrap()).contains("s3cret"));
    assert_eq!(site.rows(), "a,1,1");
}
