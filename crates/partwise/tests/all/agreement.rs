//! Comparing answers within a tolerance.

use partwise::{Options, Session, Tolerance};

#[test]
fn only_floats_may_differ_and_only_within_the_tolerance() {
    let session = Session::new(Options::default()).unwrap();
    let answer = |cells| {
        session
            .query(&format!("SELECT {cells} FROM meters LIMIT 2"))
            .unwrap()
    };
    let (near, share) = (Tolerance::absolute(0.05), Tolerance::relative(1e-3));
    for (a, b, tolerance, agree) in [
        ("8752.6e0", "8752.64e0", near, true),
        ("8752.6e0", "8752.66e0", near, false),
        ("8752.6e0", "8752.64e0", Tolerance::NONE, false),
        ("1000e0", "1000.9e0", share, true),
        ("1e0", "1.01e0", share, false),
        ("2.5", "2.51e0", near, true),
        ("2", "2.00", Tolerance::NONE, true),
        ("2.50", "2.51", near, false),
        ("9007199254740992", "9007199254740993", share, false),
        ("'nan'::DOUBLE", "'nan'::DOUBLE", Tolerance::NONE, true),
        ("'nan'::DOUBLE", "1e0", share, false),
        ("'inf'::DOUBLE", "1e308", share, false),
        ("NULL", "NULL::DOUBLE", near, true),
        ("NULL", "0e0", near, false),
        ("DATE '1970-01-02'", "1", near, false),
        ("region", "region AS other", near, true),
        ("region", "tier", near, false),
        ("1", "1, 1", near, false),
    ] {
        for (a, b) in [(a, b), (b, a)] {
            let outcome = answer(a).agrees_with(&answer(b), tolerance);
            assert_eq!(outcome.is_ok(), agree, "{a} and {b}: {outcome:?}");
        }
    }
}

#[test]
fn a_disagreement_names_its_place() {
    let session = Session::new(Options::default()).unwrap();
    let counts = |rest| {
        let sql = format!("SELECT period, count(*) AS n FROM meters {rest} GROUP BY period");
        session.query(&sql).unwrap()
    };
    let message = |rest| {
        let outcome = counts("").agrees_with(&counts(rest), Tolerance::NONE);
        outcome.unwrap_err().to_string()
    };
    assert_eq!(
        message("WHERE period != '2024-03' OR subscriber_id > 10000"),
        r#"the answers differ in row 3, column "n": "835" (integer) and "834" (integer)"#
    );
    assert_eq!(
        message("WHERE period != '2024-03'"),
        "the answers differ in their rows: 3 and 2"
    );
}
