//! What can be asked of a summary, and what is refused.

use partwise::{Options, Push, Session, Value};

use super::{Site, TOTALS, assert_says, over};
use crate::random::dice::Dice;

const SAVED: &str = "SELECT date_trunc('hour', ts) AS hour, region, size, stddev(ms), median(ms),
    count(*) FILTER (WHERE visitor > 9), approx_quantile(ms, 0.5), approx_count_of(visitor, 1),
    approx_top_k(visitor, 3), approx_count_distinct(visitor) FROM {t} WHERE ok GROUP BY ALL";

fn site() -> Site {
    let (site, mut dice) = (Site::new(SAVED), Dice::new(1));
    for file in 0..3 {
        let row = |_| {
            let (month, day, hour) = (1 + dice.below(3), 1 + dice.below(2), 10 + dice.below(3));
            let ts = format!("2026-0{month}-0{day} {hour}:{:02}:00", dice.below(60));
            let (region, size) = (
                dice.pick(&["eu", "us", ""]),
                dice.pick(&["1", "2", "40", ""]),
            );
            let ms = dice.pick(&["0.1", "2.5", "1e9", "7", ""]);
            format!(
                "{ts},{region},{size},{ms},{},{},x\n",
                dice.below(20),
                !dice.one_in(9)
            )
        };
        let rows: String = (0..60).map(row).collect();
        site.write(
            &format!("{file}.csv"),
            format!("ts,region,size,ms,visitor,ok,page\n{rows}"),
        );
    }
    site.refresh();
    site
}

#[test]
fn whatever_follows_from_the_keys_and_states_is_as_fresh() {
    let site = site();
    site.assert_as_fresh(SAVED);
    let groupings = [
        "1",
        "region",
        "size % 2, upper(region)",
        "date_trunc('month', ts)",
        "CAST(ts AS DATE), hour(ts)",
        "time_bucket(INTERVAL 2 HOUR, ts)",
    ];
    let conditions = [
        "",
        "AND region <> 'us'",
        "AND ts >= '2026-02-01 11:00' AND size IN (1, 40)",
        "AND size > 99",
    ];
    let aggregates = [
        "count(*), count(ms), sum(ms), avg(ms), var_pop(ms)",
        "min(ms), max(ms), mode(ms), quantile_cont(ms, 0.3), count(DISTINCT ms), sum(ms * size)",
        "count(*) FILTER (WHERE ms > 3), count(*) FILTER (WHERE size = 1 AND visitor > 9)",
        "sum(ms) FILTER (WHERE region = 'eu'), median(ms) FILTER (WHERE size = 2)",
        "sum(size), stddev(size), median(size), count(region), count(DISTINCT region), max(region)",
        "arg_min(region, size), corr(size, ms), approx_count_distinct(size), approx_top_k(region, 2)",
        "approx_quantile(ms, 0.99), approx_count_of(visitor, 7), approx_count_distinct(visitor)",
    ];
    for (number, keys) in groupings.iter().enumerate() {
        for (other, aggregates) in aggregates.iter().enumerate() {
            let condition = conditions[(number + other) % conditions.len()];
            site.assert_as_fresh(&format!(
                "SELECT {keys}, {aggregates} FROM {{t}} WHERE ok {condition} GROUP BY ALL"
            ));
        }
    }
    site.assert_as_fresh("SELECT DISTINCT region FROM {t} WHERE ok");
    site.assert_as_fresh("SELECT region, avg(ms) FROM {t} WHERE ok AND ms < 5 GROUP BY region");
    site.assert_as_fresh(
        "SELECT max(n) FROM (SELECT count(*) AS n FROM {t} WHERE ok GROUP BY size HAVING n > 1)",
    );
}

#[test]
fn keys_go_by_their_names_and_the_saved_filter_goes_without_saying() {
    let site = site();
    let saved = "SELECT CAST(hour AS DATE) AS d, sum(ms) FROM {t} WHERE hour > '2026-01-02 10:30' GROUP BY d";
    let fresh = "SELECT CAST(ts AS DATE) AS d, sum(ms) FROM {t} WHERE ok AND ts >= '2026-01-02 11:00' GROUP BY d";
    assert_eq!(
        site.try_saved(saved).unwrap(),
        site.csv(&over(fresh, &site.path(""))).unwrap()
    );
}

#[test]
fn all_else_is_refused_with_what_the_summary_holds() {
    let site = site();
    for (sql, missing) in [
        ("SELECT * FROM {t}", "rows"),
        (
            "SELECT page, count(*) FROM {t} GROUP BY page",
            "groups by page",
        ),
        (
            "SELECT minute(ts), count(*) FROM {t} GROUP BY 1",
            "groups by minute(ts)",
        ),
        (
            "SELECT time_bucket(INTERVAL 90 MINUTE, ts), count(*) FROM {t} GROUP BY 1",
            "groups by",
        ),
        (
            "SELECT count(*) FROM {t} WHERE ts >= '2026-02-01 11:30'",
            "rows where ts >=",
        ),
        (
            "SELECT count(*) FROM {t} WHERE ts > '2026-02-01 11:00'",
            "rows where ts >",
        ),
        ("SELECT count(*) FROM {t} WHERE NOT ok", "rows where"),
        (
            "SELECT count(*) FROM {t} WHERE visitor > 9",
            "rows where visitor > 9",
        ),
        ("SELECT count(*) FROM {t} WHERE ms IS NULL", "rows where"),
        ("SELECT ms, count(*) FROM {t} GROUP BY ms", "groups by ms"),
        ("SELECT sum(coalesce(ms, 1)) FROM {t}", "coalesce"),
        ("SELECT sum(visitor) FROM {t}", "(visitor)"),
        (
            "SELECT count(DISTINCT visitor) FROM {t}",
            "distinct counts, quantiles or modes of visitor",
        ),
        (
            "SELECT approx_count_distinct(visitor, 10) FROM {t}",
            "(visitor, 10)",
        ),
    ] {
        let message = site.try_saved(sql).expect_err(sql).to_string();
        let (refused, held) = message.split_once('\n').expect(&message);
        assert_says(refused, &["logs.summary", missing]);
        assert_says(
            held,
            &["AS hour, region, size", "stddev(ms)", "every value of ms"],
        );
    }
}

#[test]
fn a_filter_is_never_lost_for_want_of_pushdown() {
    let mut site = Site::holding(TOTALS, &[("a.csv", "k,v\na,1\nb,2\n")]);
    let sql = "SELECT sum(v) FROM {t} WHERE k = 'b'";
    let mut options = Options::default();
    for push in [Push::Filter, Push::Columns, Push::Aggregate, Push::None] {
        options.engine.push = push;
        site.session = Session::new(options.clone()).unwrap();
        match push {
            Push::None => assert_says(&site.try_saved(sql).unwrap_err().to_string(), &["--push"]),
            _ => site.assert_as_fresh(sql),
        }
    }
}

#[test]
fn a_summary_and_raw_files_make_one_table() {
    let mut site = Site::holding(TOTALS, &[("a.csv", "k,v\na,1\nb,2\n")]);
    site.write("today.csv", "other,v,k\nx,0.5,a\n");
    let parts = [site.summary().display().to_string(), site.name("today.csv")];
    parts
        .iter()
        .for_each(|part| _ = site.session.table("t", part));
    let answer = site
        .session
        .query("SELECT sum(v) AS total FROM t WHERE k = 'a'")
        .unwrap();
    assert_eq!(answer.get(0, "total"), Some(Value::Float(1.5)));
    assert_eq!(
        (answer.receipt.rows_in_source, answer.receipt.rows_matched),
        (Some(3), Some(2))
    );
}

#[test]
fn large_sketches_roll_up_within_their_bounds() {
    let site = Site::new(
        "SELECT k, approx_quantile(v, 0.5), approx_top_k(v % 5000, 1), approx_count_distinct(v) FROM {t} GROUP BY k",
    );
    for file in 0..4 {
        let row = |row| {
            format!(
                "{},{}\n",
                row % 3,
                if row % 10 == 0 {
                    5000 * row
                } else {
                    4 * row + file
                }
            )
        };
        site.write(
            &format!("{file}.csv"),
            format!("k,v\n{}", (0..6000).map(row).collect::<String>()),
        );
    }
    site.refresh();
    site.assert_as_fresh("SELECT approx_count_distinct(v) FROM {t}");
    let ask = |sql: &str, location| {
        site.session
            .query(&over(sql, location))
            .unwrap()
            .text_rows()
            .next()
            .unwrap()
    };
    let (summary, files) = (site.summary(), site.path(""));
    let saved = ask(
        "SELECT approx_quantile(v, 0.3), approx_top_k(v % 5000, 1) FROM {t}",
        &summary,
    );
    let sql = format!(
        "SELECT avg(CAST(v <= {} AS INTEGER)), count_if(v % 5000 = 0) FROM {{t}}",
        saved[0]
    );
    let truth = ask(&sql, &files);
    assert!(
        (truth[0].parse::<f64>().unwrap() - 0.3).abs() < 0.003,
        "{truth:?}"
    );
    let top: serde_json::Value = serde_json::from_str(&saved[1]).unwrap();
    let [value, low, high] = ["value", "low", "high"].map(|name| top[0][name].as_u64().unwrap());
    assert!(
        value == 0 && (low..=high).contains(&truth[1].parse().unwrap()),
        "{top}"
    );
}
