//! Joining summaries that were made apart.

use std::fs;

use partwise::summaries::Duplicates;
use partwise::{Progress, Result};
use partwise_store::Store;

use super::{Site, TOTALS, assert_says, long_file};

const A: (&str, &str) = ("a.csv", "k,v\na,1\na,2\n");
const B: (&str, &str) = ("b.csv", "k,v\nb,10\n");

fn merge_into(all: &Site, sites: &[&Site], duplicates: Duplicates) -> Result<String> {
    let paths: Vec<_> = sites.iter().map(|site| site.summary()).collect();
    all.session
        .merge(&paths, all.summary(), duplicates, &Progress::default())?;
    Ok(all.rows())
}

/// The rows of the merge, which neither order nor repetition may change.
#[track_caller]
fn merged(a: &Site, b: &Site, duplicates: Duplicates) -> String {
    let all = Site::new(TOTALS);
    let rows = merge_into(&all, &[a, b], duplicates).unwrap();
    assert_eq!(merge_into(&all, &[b, &all, a], duplicates).unwrap(), rows);
    assert_eq!(
        merge_into(&Site::new(TOTALS), &[b, a], duplicates).unwrap(),
        rows
    );
    rows
}

#[track_caller]
fn refusal(a: &Site, b: &Site) -> String {
    let all = Site::new(TOTALS);
    let error = merge_into(&all, &[a, b], Duplicates::Stop).unwrap_err();
    assert!(!all.summary().exists());
    error.to_string()
}

/// Takes the summary away from `site`, or a copy of it.
fn take(site: &Site, is_copy: bool) -> Site {
    let other = Site::new(TOTALS);
    fs::copy(site.summary(), other.summary()).unwrap();
    if !is_copy {
        fs::remove_file(site.summary()).unwrap();
    }
    other
}

fn made_on(host: &str, site: Site) -> Site {
    let (store, mut ledger) = Store::edit(&site.summary()).unwrap();
    ledger
        .inputs
        .iter_mut()
        .for_each(|input| input.host = host.into());
    store.commit(&ledger).unwrap();
    site
}

#[test]
fn a_shared_input_counts_once_and_a_shared_name_twice() {
    let north = Site::holding(TOTALS, &[A, B]);
    let south = Site::holding(TOTALS, &[A, ("b.csv", "k,v\nb,10\nb,0.5\n")]);
    assert_eq!(merged(&north, &south, Duplicates::Stop), "a,2,3.0 b,3,20.5");
}

#[test]
fn one_path_on_two_machines_is_two_files() {
    let site = Site::holding(TOTALS, &[A]);
    let remote = made_on("another machine", take(&site, false));
    site.write("a.csv", B.1);
    site.refresh();
    assert_eq!(merged(&site, &remote, Duplicates::Stop), "a,2,3 b,1,10");
    merge_into(&site, &[&remote], Duplicates::Stop).unwrap();
    site.write("a.csv", "k,v\nc,5\n");
    site.refresh();
    assert_eq!(site.rows(), "a,2,3 c,1,5");
    let error = site
        .session
        .forget(site.summary(), &[site.name("a.csv")])
        .unwrap_err();
    assert_says(&error.to_string(), &["several inputs", "another machine"]);
}

#[test]
fn the_later_state_of_a_grown_or_corrected_input_wins() {
    let site = Site::holding(TOTALS, &[A, B]);
    let earlier = take(&site, true);
    site.append("a.csv", "a,4\n");
    site.write("b.csv", "k,v\nb,11\n");
    site.refresh();
    site.rename("a.csv", "c.csv");
    site.rename("b.csv", "d.csv");
    site.refresh();
    for _ in 0..20 {
        site.append("c.csv", "\n");
        site.refresh();
    }
    site.session.compact(site.summary()).unwrap();
    site.remove("c.csv");
    assert_eq!(merged(&earlier, &site, Duplicates::Stop), "a,3,7 b,1,11");
}

#[test]
fn summaries_that_never_met_ask_the_file_or_the_user() {
    let site = Site::holding(TOTALS, &[A]);
    let earlier = take(&site, false);
    site.append("a.csv", "a,4\n");
    site.refresh();
    assert_eq!(merged(&earlier, &site, Duplicates::Stop), "a,3,7");
    site.remove("a.csv");
    assert_says(
        &refusal(&earlier, &site),
        &["a.csv", "another version", "--duplicates"],
    );
    assert_eq!(merged(&earlier, &site, Duplicates::Skip), "a,3,7");
    assert_eq!(merged(&earlier, &site, Duplicates::Count), "a,5,10");

    let [short, long] =
        [2000, 3000].map(|rows| Site::holding(TOTALS, &[("a.csv", &long_file("a", rows))]));
    let long = made_on("another machine", long);
    assert_says(&refusal(&short, &long), &["another version"]);
}

#[test]
fn the_same_bytes_under_two_names_need_a_choice() {
    let [north, south] = ["a.csv", "copy.csv"].map(|name| Site::holding(TOTALS, &[(name, A.1)]));
    assert_says(
        &refusal(&north, &south),
        &["a.csv", "copy.csv", "--duplicates"],
    );
    assert_eq!(merged(&north, &south, Duplicates::Skip), "a,2,3");
    assert_eq!(merged(&north, &south, Duplicates::Count), "a,4,6");
}

#[test]
fn other_queries_and_types_that_do_not_fit_are_refused() {
    let north = Site::holding(TOTALS, &[A]);
    let means = Site::holding("SELECT k, avg(v) FROM {t} GROUP BY k", &[B]);
    assert_says(
        &refusal(&north, &means),
        &["different query", "avg(v)", "sum(v)"],
    );
    let numbers = Site::holding(TOTALS, &[("n.csv", "k,v\n1,1\n")]);
    assert_says(
        &refusal(&north, &numbers),
        &["\"k\" text", "a.csv", "n.csv"],
    );
}
