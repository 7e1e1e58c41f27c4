//! Small inputs of the kinds that query engines get wrong, each on one thread and on four.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch};
use parquet::arrow::ArrowWriter;

use crate::Folder;

impl Folder {
    fn csv(text: &str) -> Self {
        Self::with(&[("t.csv", text)])
    }

    /// Adds a Parquet file whose one column is `x`.
    fn and_parquet(self, name: &str, x: ArrayRef) -> Self {
        let batch = RecordBatch::try_from_iter([("x", x)]).unwrap();
        let file = std::fs::File::create(self.path(name)).unwrap();
        let mut writer = ArrowWriter::try_new(file, batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
        self
    }

    #[track_caller]
    fn answers(&self, sql: &str, rows: &[&str]) {
        for threads in ["1", "4"] {
            let csv = self.output(&["query", sql, "--threads", threads]);
            assert_eq!(
                csv.lines().skip(1).collect::<Vec<_>>(),
                rows,
                "{threads} threads"
            );
        }
    }

    #[track_caller]
    fn refuses(&self, sql: &str, words: &[&str]) {
        for threads in ["1", "4"] {
            self.run(&["query", sql, "--threads", threads])
                .failed_with(1, words);
        }
    }
}

mod numbers {
    use super::*;

    #[test]
    fn huge_terms_that_cancel_leave_the_small_one() {
        Folder::csv("x\n1e40\n1e20\n1.0\n-1e20\n-1e40\n")
            .answers("SELECT sum(x), avg(x) FROM 't.csv'", &["1.0,0.2"]);
    }

    #[test]
    fn a_million_tenths_gather_no_error() {
        Folder::csv(&format!("x\n{}", "0.1\n".repeat(1_000_000))).answers(
            "SELECT sum(x), avg(x), var_samp(x) FROM 't.csv'",
            &["100000.0,0.1,0.0"],
        );
    }

    #[test]
    fn a_large_offset_does_not_disturb_the_variance() {
        Folder::csv("x\n1000000004.0\n1000000007.0\n1000000013.0\n1000000016.0\n").answers(
            "SELECT var_samp(x), var_pop(x) FROM 't.csv'",
            &["30.0,22.5"],
        );
    }

    #[test]
    fn squares_past_the_float_range_merge_with_an_empty_file() {
        Folder::with(&[("a.csv", "x\n1e155\n1e155\n"), ("b.csv", "x\n")])
            .answers("SELECT var_samp(x), count(*) FROM '*.csv'", &["0.0,2"]);
    }

    #[test]
    fn too_few_values_give_null() {
        Folder::csv("k,x\na,1.5\nb,\n").answers(
            "SELECT k, count(*), count(x), sum(x), avg(x), stddev_samp(x), var_pop(x) \
             FROM 't.csv' GROUP BY k ORDER BY k",
            &["a,1,1,1.5,1.5,,0.0", "b,1,0,,,,"],
        );
    }

    #[test]
    fn a_total_of_no_rows_is_still_one_row() {
        Folder::csv("x\n1\n").answers(
            "SELECT count(*), sum(x), min(x) FROM 't.csv' WHERE x > 5",
            &["0,,"],
        );
    }

    #[test]
    fn an_integer_total_may_pass_64_bits() {
        Folder::csv(&format!("x\n{0}\n{0}\n", i64::MAX))
            .answers("SELECT sum(x) FROM 't.csv'", &["18446744073709551614"]);
    }
}

mod keys {
    use super::*;

    #[test]
    fn null_and_zero_are_two_groups() {
        Folder::csv("k,x\n0,1\n3,1\n,1\n3,1\n").answers(
            "SELECT k, count(*) FROM 't.csv' GROUP BY k ORDER BY k",
            &["0,1", "3,2", ",1"],
        );
    }

    #[test]
    fn both_zeros_are_one_group_and_so_is_nan() {
        Folder::csv("k\n0.0\n-0.0\nNaN\nNaN\n1.5\n").answers(
            "SELECT count(*) FROM 't.csv' GROUP BY k ORDER BY k",
            &["2", "1", "2"],
        );
    }

    #[test]
    fn keys_that_concatenate_alike_stay_apart() {
        Folder::csv("a,b\nxy,z\nx,yz\n").answers(
            "SELECT a, b, count(*) FROM 't.csv' GROUP BY ALL ORDER BY a",
            &["x,yz,1", "xy,z,1"],
        );
    }

    #[test]
    fn a_typing_slip_gets_the_near_name() {
        Folder::csv("region,x\na,1\n").refuses(
            "SELECT regoin, sum(x) FROM 't.csv' GROUP BY 1",
            &["regoin", "region"],
        );
    }
}

mod csv {
    use super::*;

    #[test]
    fn late_fractions_widen_a_column_of_integers() {
        Folder::csv(&format!(
            "x\n{}{}",
            "1\n".repeat(300_000),
            "0.25\n".repeat(8)
        ))
        .answers("SELECT sum(x) FROM 't.csv'", &["300002.0"]);
    }

    #[test]
    fn late_text_keeps_the_spelling_of_every_key() {
        Folder::csv(&format!("k,x\n{}07,1\nA7,1\n", "7,1\n".repeat(300_000))).answers(
            "SELECT k, count(*) FROM 't.csv' GROUP BY k ORDER BY k",
            &["07,1", "7,300000", "A7,1"],
        );
    }

    #[test]
    fn a_word_among_numbers_is_pointed_out() {
        Folder::csv(&format!("k,amount\n{}a,oops\n", "a,1\n".repeat(50_000))).refuses(
            "SELECT sum(amount) FROM 't.csv'",
            &["t.csv", "50002", "amount", "oops"],
        );
    }

    #[test]
    fn rows_inside_quotes_are_not_rows() {
        let record = "a,\"one\nb,two,9\nb,\"\"3\"\",9\n\",1\n";
        Folder::csv(&format!("k,note,x\n{}", record.repeat(400_000))).answers(
            "SELECT k, count(*), sum(x) FROM 't.csv' GROUP BY k",
            &["a,400000,400000"],
        );
    }

    #[test]
    fn one_semicolon_in_a_value_separates_nothing() {
        Folder::csv("name\nplain\nleft;right\n").answers("SELECT count(name) FROM 't.csv'", &["2"]);
    }

    #[test]
    fn a_row_with_an_extra_cell_is_pointed_out() {
        Folder::csv(&format!("a,b\n{}1,2,3\n1,2\n", "1,2\n".repeat(100)))
            .refuses("SELECT sum(a) FROM 't.csv'", &["t.csv", "102"]);
    }

    #[test]
    fn an_empty_file_is_pointed_out() {
        Folder::csv("").refuses("SELECT sum(a) FROM 't.csv'", &["the input is empty"]);
    }

    #[test]
    fn a_quote_left_open_swallows_no_rows() {
        Folder::csv("a,b\n1,x\n2,\"y\n3,z\n")
            .refuses("SELECT sum(a) FROM 't.csv'", &["t.csv", "quote"]);
    }

    #[test]
    fn na_is_a_country_but_no_number() {
        Folder::csv("country,x\nNA,2\nZA,NA\nNA,4\n").answers(
            "SELECT country, count(x), sum(x) FROM 't.csv' GROUP BY 1 ORDER BY 1",
            &["NA,2,6", "ZA,0,"],
        );
    }

    #[test]
    fn a_european_spreadsheet_export_reads_as_it_is() {
        let lines = [
            "\u{feff}Readings, March;;",
            ";;",
            "Region;Reading;Note",
            "nörd;1,5;",
            "nörd;2,25;ok",
            "süd;4;",
            ";;\r\n",
        ];
        Folder::csv(&lines.join("\r\n")).answers(
            "SELECT region, sum(reading) FROM 't.csv' GROUP BY 1 ORDER BY 1",
            &["nörd,3.75", "süd,4.0"],
        );
    }
}

mod many_files {
    use super::*;

    #[test]
    fn the_order_of_columns_does_not_matter() {
        Folder::with(&[("a.csv", "x,y\n1,100\n"), ("b.csv", "y,x,z\n100,0.5,7\n")]).answers(
            "SELECT sum(x), sum(y), count(z) FROM '*.csv'",
            &["1.5,200,1"],
        );
    }

    #[test]
    fn folder_names_become_values() {
        Folder::with(&[
            ("d/k=a%2Fb/p.csv", "x\n1\n"),
            ("d/k=a+b/p.csv", "x\n2\n"),
            ("d/k=__HIVE_DEFAULT_PARTITION__/p.csv", "x\n3\n"),
            ("d/_SUCCESS", ""),
        ])
        .answers(
            "SELECT k, sum(x) FROM 'd' GROUP BY k ORDER BY k",
            &["a+b,2", "a/b,1", ",3"],
        );
    }

    #[test]
    fn parquet_bounds_do_not_prune_a_nan() {
        Folder::with(&[])
            .and_parquet(
                "t.parquet",
                Arc::new(Float64Array::from(vec![3.0, f64::NAN, 3.0])),
            )
            .answers(
                "SELECT count(*), max(x) FROM 't.parquet' WHERE x <> 3",
                &["1,nan"],
            );
    }

    #[test]
    fn a_later_parquet_file_widens_the_first() {
        Folder::with(&[])
            .and_parquet("1.parquet", Arc::new(Int64Array::from(vec![1])))
            .and_parquet("2.parquet", Arc::new(Float64Array::from(vec![0.75])))
            .answers("SELECT sum(x) FROM '*.parquet'", &["1.75"]);
    }
}

mod sketches {
    use super::*;

    #[test]
    fn a_few_values_give_the_exact_quantile() {
        Folder::csv("x\n1.0\n2.0\n100.0\n").answers(
            "SELECT approx_quantile(x, 0.75), quantile_cont(x, 0.75), median(x) FROM 't.csv'",
            &["51.0,51.0,2.0"],
        );
    }

    #[test]
    fn the_median_of_two_repeated_values_is_one_of_them() {
        Folder::csv(&format!(
            "x\n{}{}",
            "0.0\n".repeat(50_100),
            "100.0\n".repeat(49_900)
        ))
        .answers("SELECT approx_quantile(x, 0.5) FROM 't.csv'", &["0.0"]);
    }

    #[test]
    fn a_number_counts_once_however_it_is_spelt() {
        Folder::with(&[("a.csv", "id\n1\n2\n3\n"), ("b.csv", "id\n1.0\n2.0\n3.5\n")]).answers(
            "SELECT approx_count_distinct(id), count(DISTINCT id) FROM '*.csv'",
            &["4,4"],
        );
    }
}

#[test]
fn a_row_of_totals_is_never_added_in_silence() {
    let sum = "SELECT sum(x) FROM 't.csv'";
    let sheet = Folder::csv("k;x\na;1,5\nb;2\nTotal;3,5\n;\n");
    sheet.refuses(sum, &["t.csv", "line 4", "3,5", "--skip-footer"]);
    sheet.refuses("SELECT sum(x) FROM (FROM 't.csv' ORDER BY x)", &["line 4"]);
    (sheet.run(&["partition", "t.csv", "--by", "k", "--into", "out"])).failed_with(1, &["line 4"]);
    sheet.answers(&format!("{sum} WHERE k <> 'Total'"), &["3.5"]);
    for (lines, answer) in [("1", "3.5\n"), ("0", "7.0\n")] {
        let csv = sheet.output(&["query", sum, "--skip-footer", lines]);
        assert!(csv.ends_with(answer), "{csv}");
    }
    Folder::csv("k,x\nShell,1\nBP,2\nTotal,4\n").answers(sum, &["7"]);
}

#[test]
fn many_files_that_each_surprise_late_are_read() {
    let text = format!("pad;x\n{};1\np;0,5\n", "p".repeat(9000));
    let names = Vec::from_iter((0..220).map(|number| format!("days/{number}.csv")));
    let files = Vec::from_iter(names.iter().map(|name| (name.as_str(), text.as_str())));
    Folder::with(&files).answers("SELECT sum(x) FROM 'days'", &["330.0"]);
}

#[test]
fn joined_files_are_never_counted_with_their_headers() {
    let count = "SELECT count(*) AS n FROM 't.csv'";
    let rows = format!("{},1\n", "a".repeat(60)).repeat(40_000);
    let joined = Folder::csv(&format!("key,amount\n{rows}").repeat(2));
    joined.refuses(count, &["t.csv", "line 40002", "--repeated-headers"]);
    let skip = ["--repeated-headers", "skip", "--receipt", "receipt.json"];
    let csv = joined.output(&[&["query", count][..], &skip].concat());
    assert_eq!(csv, "n\n80000\n");
    let receipt: serde_json::Value = serde_json::from_str(&joined.read("receipt.json")).unwrap();
    assert_eq!([&receipt["title_rows"], &receipt["blank_rows"]], [1, 0]);
}

#[test]
fn a_row_of_units_is_never_a_group() {
    let sql = "SELECT k, count(*) AS n FROM 't.csv' GROUP BY k";
    let sheet = Folder::csv("k,weight\n-,kg\na,1\na,2\n");
    sheet.refuses(sql, &["t.csv", "line 2", "kg", "--header-rows to 2"]);
    let told = ["query", sql, "--header-rows", "2"];
    assert_eq!(sheet.output(&told), "k,n\na,2\n");
    let and_joined = [&told[..], &["--repeated-headers", "skip"]].concat();
    sheet.run(&and_joined).failed_with(1, &["several rows"]);
}

#[test]
fn a_type_needs_a_column_in_some_file() {
    let files = Folder::with(&[("a.csv", "k\n7\n"), ("b.csv", "k,amount\n7,007\n")]);
    let count = "SELECT count(*) FROM '*.csv'";
    for command in [
        &["query", count][..],
        &["query", "SELECT sum(amount) FROM '*.csv'"],
        &["describe", "*.csv"],
        &["explain", count],
        &["partition", "*.csv", "--by", "k", "--into", "out"],
        &["summarize", count, "--into", "out.summary"],
    ] {
        let typed = |column| files.run(&[command, &["--type", column]].concat());
        typed("amuont=integer").failed_with(1, &["--type", "amuont", "did you mean amount?"]);
        assert_eq!(typed("Amount=integer").code, Some(0), "{command:?}");
    }
    let nested = "SELECT k FROM 'a.csv' WHERE k IN (SELECT amount FROM 'b.csv')";
    let csv = files.output(&["query", nested, "--type", "amount=integer"]);
    assert_eq!(csv, "k\n7\n");
}
