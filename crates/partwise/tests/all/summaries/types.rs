//! Late files whose columns differ from those of the earlier ones.

use partwise::source::csv::Type;
use partwise::{Options, Session};

use super::{Site, TOTALS, assert_says};

const INTEGERS: (&str, &str) = ("old.csv", "k,v,d\n1,1,2026-03-01\n2,7,2026-03-02\n2,,\n");

#[test]
fn wider_types_and_other_columns_merge_without_the_old_files() {
    let query = "SELECT k, d, count(v), avg(v), stddev(v), min(v), max(d), median(v), sum(v / 2),
        approx_count_distinct(v), approx_quantile(v, 0.5), approx_count_of(v, 7), covar_pop(k, v),
        sum(coalesce(v, 0)) FILTER (WHERE v > 0) FROM {t} GROUP BY ALL";
    for late in [
        "k,v,d\n2,7.0,2026-03-02\n2.5,0.1,2026-03-01\n",
        "k,v,d\n2,7,2026-03-02 00:00:00\n1,1,2026-03-01 10:00:00\n",
        "D,extra,V,K\n2026-03-02,x,3,2\n",
        "k\n1\n",
    ] {
        let site = Site::holding(query, &[INTEGERS]);
        site.remove("old.csv");
        site.write("recent.csv", late);
        assert_eq!(site.refresh().matches("added").count(), 1, "{late}");
        site.write("old.csv", INTEGERS.1);
        site.assert_as_fresh(query);
    }
}

#[test]
fn what_cannot_widen_is_read_again_or_refused_by_name() {
    for (query, late, words) in [
        (TOTALS, "k,v\nx,1\n", ["\"k\" text", "as integer"]),
        (
            "SELECT sum(v // 2) FROM {t}",
            "v\n1.5\n",
            ["\"v\" float", "as integer"],
        ),
        (
            "SELECT CAST(v AS TEXT), count(*) FROM {t} GROUP BY 1",
            "v\n1.5\n",
            ["\"v\" float", "--type"],
        ),
        (
            "SELECT arg_max(k, v), approx_top_k(v, 2) FROM {t}",
            "k,v\n1,9.5\n",
            ["\"v\" float", "forget"],
        ),
        (
            "SELECT *, count(*) FROM {t} GROUP BY ALL",
            "k,v,d,z\n1,1,,new\n",
            ["\"z\" text", "without"],
        ),
    ] {
        let site = Site::holding(query, &[INTEGERS]);
        site.remove("old.csv");
        site.write("recent.csv", late);
        assert_says(
            &site.refusal(),
            &[&words[..], &["old.csv", "recent.csv"]].concat(),
        );
        site.write("old.csv", INTEGERS.1);
        assert_eq!(site.refresh(), "added recent.csv 1, reread old.csv 3");
        site.assert_as_fresh(query);
    }
}

#[test]
fn a_column_narrows_again_once_the_odd_value_is_corrected() {
    for odd in ["k,v\n10,0.5\n", "k,v\nten,1\n"] {
        let site = Site::holding(TOTALS, &[INTEGERS, ("odd.csv", odd)]);
        site.write("odd.csv", "k,v\n10,1\n");
        site.refresh();
        assert_eq!(site.rows(), "1,1,1 2,2,7 10,1,1");
    }
}

#[test]
fn a_type_that_shows_only_deep_in_a_file_is_found() {
    let query = "SELECT k, sum(v * 2) FROM {t} GROUP BY k";
    let deep = super::long_file("a", 6000) + "a,0.5\n";
    let site = Site::holding(query, &[("a.csv", &deep), ("b.csv", "k,v\nb,1\n")]);
    site.append("a.csv", "a,1\n");
    assert_eq!(site.refresh(), "appended a.csv 1");
    assert_eq!(site.rows(), "a,3.0 b,2.0");
}

#[test]
fn a_tail_that_changes_how_the_start_reads_has_it_read_again() {
    let query = "SELECT k, count(v), max(v) FROM {t} GROUP BY k";
    let site = Site::holding(query, &[("a.csv", "k,v\na,NA\n")]);
    site.append("a.csv", "a,5\n");
    site.refresh();
    assert_eq!(site.rows(), "a,1,5");
}

#[test]
fn text_where_numbers_are_summed_names_its_file_and_line() {
    let site = Site::holding(TOTALS, &[INTEGERS]);
    site.write("recent.csv", "k,v\n1,2\n1,oops\n");
    assert_says(&site.refusal(), &["recent.csv, line 3", "oops"]);
}

#[test]
fn new_options_apply_to_the_files_that_are_still_there() {
    let mut site = Site::holding(TOTALS, &[INTEGERS]);
    let mut options = Options::default();
    options.source.csv.format.nulls = vec!["7".into()];
    options.source.csv.format.types = vec![("k".into(), Type::Text)];
    site.session = Session::new(options).unwrap();
    assert_eq!(site.refresh(), "reread old.csv 3");
    assert_eq!(
        (site.refresh(), site.rows()),
        ("".into(), "1,1,1 2,2,".into())
    );
}
