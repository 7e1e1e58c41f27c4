//! The saved format: version 1 stays readable, and damage never becomes an answer.

use std::fs;
use std::path::{Path, PathBuf};

use partwise::summaries::Duplicates;
use partwise_store::Store;

use super::{Site, TOTALS, assert_says};

/// Every type of key, and every kind of state over every layout of value that it takes.
const EVERYTHING: &str = "SELECT flag, day, name, nothing, g, g / 4 AS quarter,
    CAST(g AS DECIMAL(9, 2)) AS cents, CAST(g AS HUGEINT) * 100000000000000000000 AS huge,
    CAST(day AS TIMESTAMP) AS midnight, CAST(day AS TIMESTAMP_NS) AS nanos,
    count(*), count(word), sum(i), sum(i) FILTER (WHERE i % 2 = 0), avg(wild),
    sum(CAST(i AS DECIMAL(20, 3))), var_samp(x), var_pop(wild * 2), corr(i, x), covar_pop(wild, i),
    min(i), max(i), min(x), max(wild), min(word), max(word), bool_and(i > 0), bool_or(i > 5),
    min(CAST(i AS DECIMAL(20, 3))), max(day + i), arg_min(word, i), arg_max(x, word),
    arg_max(CAST(i AS DECIMAL(20, 3)), x), arg_min(i, CAST(i AS DECIMAL(20, 3))),
    approx_count_distinct(i, 8), approx_count_distinct(word), approx_count_distinct(x, 4),
    approx_quantile(i, 0.5), approx_quantile(i % 3, 0.5), approx_top_k(i % 4, 2),
    approx_top_k(word, 2), approx_top_k(i * i % 5003, 1), approx_count_of(i, 3),
    approx_count_of(word, 'w1'), median(i % 50), count(DISTINCT word), mode(x > 1)
    FROM {t} GROUP BY ALL";
const HEADER: &str = "flag,day,name,nothing,g,i,x,wild,word\n";

fn fixture(extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/v1.{extension}"))
}

/// One group is large enough for every sketch to leave its exact form.
fn write_inputs(site: &Site) {
    let large = (0..3000).map(|i| {
        format!(
            "true,2026-03-01,a name of over twelve bytes,,1,{i},{i}.5,1,w{}\n",
            i % 7
        )
    });
    site.write("large.csv", HEADER.to_owned() + &large.collect::<String>());
    let small = "false,1969-12-31,é,,-2,-5,-0.1,1e150,w1\nfalse,1969-12-31,é,,-2,6,2.5,1e-150,\n\
                 ,,,,,1,1.5,nan,w2\ntrue,2026-03-02,b,,3,2,0.5,-inf,w3";
    site.write("part=1/small.csv", HEADER.to_owned() + small);
}

#[test]
fn version_1_answers_and_goes_on_as_it_always_did() {
    let site = Site::new(EVERYTHING);
    fs::copy(fixture("summary"), site.summary()).unwrap();
    assert_eq!(
        site.try_saved(EVERYTHING).unwrap(),
        fs::read_to_string(fixture("txt")).unwrap()
    );
    let inspection = site.session.inspect(site.summary()).unwrap();
    let statuses: Vec<_> = inspection.inputs.iter().map(|input| input.status).collect();
    assert_eq!(statuses, ["skipped", "counted", "replaced", "counted"]);

    write_inputs(&site);
    site.append(
        "part=1/small.csv",
        "4\ntrue,2026-03-01,a name of over twelve bytes,,1,3,7.5,1,w1\n",
    );
    assert_eq!(site.refresh(), "appended part=1/small.csv 1");
    // These two depend on the order of merging once they are large.
    let exact = EVERYTHING
        .replace("approx_quantile(i, 0.5),", "")
        .replace("approx_top_k(i * i % 5003, 1),", "");
    site.assert_as_fresh(&exact);
}

#[test]
#[ignore = "makes the fixture of a new version of the format; an existing one must never change"]
fn write_fixture() {
    assert!(!fixture("summary").exists());
    let site = Site::new(EVERYTHING);
    site.write(
        "part=1/small.csv",
        HEADER.to_owned() + "true,2026-03-02,b,,3,2,0.5,1.5,w3\n",
    );
    site.refresh();
    write_inputs(&site);
    site.refresh();
    site.write("copy.csv", fs::read(site.path("large.csv")).unwrap());
    site.try_refresh(Duplicates::Skip).unwrap();

    let (store, mut ledger) = Store::edit(&site.summary()).unwrap();
    let here = site.folder.path().display().to_string();
    let head = [&mut ledger.head.query, &mut ledger.head.home];
    ledger
        .inputs
        .iter_mut()
        .for_each(|input| input.host = "example".into());
    for text in ledger
        .inputs
        .iter_mut()
        .flat_map(|it| [&mut it.name, &mut it.path])
        .chain(head)
    {
        *text = text.replace(&here, "/example");
    }
    store.commit(&ledger).unwrap();
    Store::shrink(&site.summary()).unwrap();
    fs::create_dir_all(fixture("").parent().unwrap()).unwrap();
    fs::copy(site.summary(), fixture("summary")).unwrap();
    fs::write(fixture("txt"), site.try_saved(EVERYTHING).unwrap()).unwrap();
}

#[test]
fn damage_is_refused_by_name_or_does_no_harm() {
    let site = Site::holding(
        TOTALS,
        &[("a.csv", "k,v\na,1\nb,2\n"), ("b.csv", "k,v\na,4\n")],
    );
    let (whole, answer) = (
        fs::read(site.summary()).unwrap(),
        site.try_saved(TOTALS).unwrap(),
    );
    let is_near_data = |at: &usize| {
        whole[at.saturating_sub(1)..=*at]
            .iter()
            .any(|&byte| byte != 0)
    };
    let flipped = (0..whole.len()).filter(is_near_data).step_by(3).map(|at| {
        let mut bytes = whole.clone();
        bytes[at] ^= 1 << (at % 8);
        bytes
    });
    let cut = [0, 10, 100, whole.len() / 2, whole.len() - 1].map(|length| whole[..length].to_vec());
    let mut refused = 0;
    for bytes in flipped.chain(cut) {
        fs::write(site.summary(), bytes).unwrap();
        match site.try_saved(TOTALS) {
            Ok(found) => assert_eq!(found, answer),
            Err(error) => {
                assert_says(&error.to_string(), &["logs.summary"]);
                assert!(site.session.inspect(site.summary()).is_err());
                refused += 1;
            }
        }
    }
    assert!(refused > 300, "{refused}");
}

#[test]
fn a_newer_version_or_another_file_is_left_alone() {
    const VERSION_BYTE: usize = 63;
    const APPLICATION_BYTE: usize = 68;
    let site = Site::holding(TOTALS, &[("a.csv", "k,v\na,1\n")]);
    let whole = fs::read(site.summary()).unwrap();
    for (at, words) in [
        (VERSION_BYTE, "version 2"),
        (APPLICATION_BYTE, "not a partwise summary"),
        (0, "not a partwise summary"),
    ] {
        let mut bytes = whole.clone();
        bytes[at] += 1;
        fs::write(site.summary(), bytes).unwrap();
        assert_says(&site.refusal(), &["logs.summary", words]);
        assert_says(
            &site.try_saved(TOTALS).unwrap_err().to_string(),
            &["logs.summary", words],
        );
    }
    for text in ["x", "k,v\na,1\n"] {
        fs::write(site.summary(), text).unwrap();
        assert_says(&site.refusal(), &["not a partwise summary"]);
    }
}
