//! The counts of a receipt, against counts made by hand.

use std::collections::BTreeSet;

use partwise_engine::{Engine, Progress, Result, Settings};
use partwise_query::source::Push;

use crate::log::{LARGEST_CUSTOMER, LITTLE_MEMORY, Log, ORDERS, ROWS, settings};

const ALL: u64 = ROWS as u64;

#[test]
fn rows_values_and_groups_do_not_depend_on_threads_or_memory() -> Result<()> {
    let sql = "SELECT basket, count(*) FROM orders WHERE amount > 2000 GROUP BY basket HAVING count(*) > 2 LIMIT 5";
    let matched = || ORDERS.iter().filter(|order| order.amount > 2000.0);
    let groups = BTreeSet::from_iter(matched().map(|order| &order.basket)).len();
    for (threads, memory, push, columns) in [
        (1, 1 << 30, Push::Auto, 2),
        (3, LITTLE_MEMORY, Push::Auto, 2),
        (2, 1 << 30, Push::None, 4),
    ] {
        let (_, receipt) = Log::plain().ask(
            Settings {
                push,
                ..settings(threads, memory)
            },
            sql,
        )?;
        assert_eq!(receipt.rows_matched, Some(matched().count() as u64));
        assert_eq!(receipt.groups, Some(groups as u64));
        assert_eq!(receipt.rows_transferred, ALL);
        assert_eq!(receipt.values_transferred, ALL * columns);
        assert!((groups..=matched().count()).contains(&(receipt.rows_shuffled as usize)));
        assert_eq!(
            receipt.partition_rows.iter().sum::<u64>(),
            receipt.rows_shuffled
        );
        // The source does not know these.
        assert_eq!(
            (
                receipt.rows_in_source,
                receipt.rows_scanned,
                receipt.bytes_read
            ),
            (None, None, None)
        );
    }
    Ok(())
}

#[test]
fn few_groups_shuffle_a_partial_each_and_are_priced_by_the_model() -> Result<()> {
    let sql = "SELECT id % 10, sum(amount) FROM orders GROUP BY ALL";
    let (_, alone) = Log::plain().ask(settings(1, 1 << 30), sql)?;
    assert_eq!((alone.rows_shuffled, alone.partition_rows), (10, vec![10]));
    assert_eq!((alone.skew, alone.bytes_spilled), (Some(1.0), 0));
    assert_eq!(alone.units.single_machine, ALL as f64);
    assert_eq!(alone.units.total, (ALL + 10 * 10 + 2000) as f64);

    let (_, shared) = Log::plain().ask(settings(3, 1 << 30), sql)?;
    assert!([10, 20, 30].contains(&shared.rows_shuffled));
    assert!(((ALL / 3) as f64..=ALL as f64).contains(&shared.units.critical_path));
    Ok(())
}

#[test]
fn a_heavy_key_shows_as_skew_unless_its_values_can_be_spread() -> Result<()> {
    let heavy = ORDERS
        .iter()
        .filter(|order| order.customer == LARGEST_CUSTOMER)
        .count() as u64;
    let receipt = |measure| {
        let sql = format!("SELECT customer, {measure} FROM orders GROUP BY customer");
        Log::plain()
            .ask(settings(4, 1 << 30), &sql)
            .map(|(_, receipt)| receipt)
    };
    let median = receipt("median(id)")?;
    let largest = *median.partition_rows.iter().max().unwrap();
    assert_eq!(median.partition_rows.iter().sum::<u64>(), ALL);
    assert!(largest >= heavy);
    assert_eq!(
        median.skew,
        Some((largest * median.partition_rows.len() as u64) as f64 / ALL as f64)
    );

    let distinct = receipt("count(DISTINCT id::VARCHAR)")?;
    assert_eq!(distinct.partition_rows.iter().sum::<u64>(), ALL);
    assert!(
        distinct.partition_rows.len() >= 4 && distinct.skew < Some(1.5),
        "{distinct:?}"
    );
    Ok(())
}

#[test]
fn a_subquery_counts_what_left_the_source_and_the_outer_groups() -> Result<()> {
    let sql = "SELECT customer % 2, max(n) FROM (SELECT customer, count(*) AS n FROM orders WHERE id < 1000 GROUP BY ALL) GROUP BY ALL";
    let (_, receipt) = Log::plain().ask(settings(2, 1 << 30), sql)?;
    assert_eq!(
        (receipt.rows_transferred, receipt.rows_matched),
        (ALL, Some(1000))
    );
    assert_eq!(receipt.groups, Some(2));
    Ok(())
}

#[test]
fn a_limit_stops_reading_and_a_whole_scan_completes_its_progress() -> Result<()> {
    let (_, receipt) = Log::plain().ask(settings(4, 1 << 30), "SELECT id FROM orders LIMIT 3")?;
    assert!(receipt.rows_transferred < ALL / 10);
    assert_eq!(
        (receipt.groups, receipt.rows_shuffled, receipt.skew),
        (None, 0, None)
    );

    let (plan, progress) = (
        Log::plain().plan("SELECT max(id) FROM orders"),
        Progress::default(),
    );
    Engine::new(settings(2, 1 << 30))?.collect(&plan, &progress)?;
    assert_eq!((progress.done(), progress.total()), (ALL, ALL));
    Ok(())
}
