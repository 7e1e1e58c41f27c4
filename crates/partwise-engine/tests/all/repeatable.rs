//! Tens of thousands of rows give the same bytes at any thread count and memory limit, and those
//! are what plain loops give.

use std::collections::{BTreeMap, BTreeSet};

use partwise_engine::partition::Table;
use partwise_engine::{Result, Settings, Thresholds};
use partwise_query::text;

use crate::log::{LITTLE_MEMORY, Log, ORDERS, Order, settings};

/// Between the defaults and `TINY`: these rows cross each several times.
const SMALL: Thresholds = Thresholds {
    cached_groups: 500,
    bundle_rows: 700,
    partition_bytes: 16 << 10,
    fan_out: 8,
    held_back_bytes: 4 << 10,
};

/// The answer of `sql`, which must spill when memory is short and not otherwise. Sketches that
/// depend on order may differ between thresholds, so each set is compared with itself.
fn answers(sql: &str) -> Result<[Table; 2]> {
    let under = |thresholds, others: [(usize, usize); 2]| -> Result<Table> {
        let ask = |(threads, memory)| -> Result<Table> {
            let settings = Settings {
                thresholds,
                ..settings(threads, memory)
            };
            let (answer, receipt) = Log::plain().ask(settings, sql)?;
            assert_eq!(
                receipt.bytes_spilled > 0,
                memory <= LITTLE_MEMORY,
                "{threads} threads, {memory} bytes"
            );
            Ok(answer)
        };
        let first = ask((1, 1 << 30))?;
        for other in others {
            assert!(
                printed(&ask(other)?) == printed(&first),
                "{other:?} at {thresholds:?}"
            );
        }
        Ok(first)
    };
    Ok([
        under(
            Thresholds::default(),
            [(1, LITTLE_MEMORY), (3, LITTLE_MEMORY)],
        )?,
        under(SMALL, [(4, 1 << 30), (2, LITTLE_MEMORY / 2)])?,
    ])
}

fn exact_answer(sql: &str) -> Result<Table> {
    let [default, small] = answers(sql)?;
    assert!(printed(&default) == printed(&small), "the thresholds show");
    Ok(default)
}

fn printed(table: &Table) -> Vec<String> {
    let mut cells = Vec::new();
    for (at, field) in table.schema().fields.iter().enumerate() {
        for batch in table.batches() {
            let print = |row| text::to_string(&batch.column(at).value(row), field.ty);
            cells.extend((0..batch.rows).map(print));
        }
    }
    cells
}

/// What `measure` makes of each group of orders, by ascending key.
fn by<K: Ord, T>(key: fn(&'static Order) -> K, measure: impl Fn(&[&Order]) -> T) -> Vec<T> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for order in ORDERS.iter() {
        groups.entry(key(order)).or_default().push(order);
    }
    groups.values().map(|orders| measure(orders)).collect()
}

fn basket_with_null_last(order: &Order) -> (bool, Option<&str>) {
    (order.basket.is_none(), order.basket.as_deref())
}

fn total(orders: &[&Order]) -> f64 {
    orders.iter().map(|order| order.amount).sum()
}

fn sorted_amounts(orders: &[&Order]) -> Vec<f64> {
    let mut amounts: Vec<_> = orders.iter().map(|order| order.amount).collect();
    amounts.sort_by(f64::total_cmp);
    amounts
}

fn median(orders: &[&Order]) -> f64 {
    let amounts = sorted_amounts(orders);
    (amounts[(amounts.len() - 1) / 2] + amounts[amounts.len() / 2]) / 2.0
}

/// Unlike `assert_eq`, it does not print thousands of cells.
#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(found: Vec<T>, expected: Vec<T>) {
    assert_eq!(found.len(), expected.len());
    for (row, (found, expected)) in found.iter().zip(&expected).enumerate() {
        assert_eq!(found, expected, "row {row}");
    }
}

#[test]
fn many_groups() -> Result<()> {
    let answer = exact_answer(
        "SELECT basket, sum(amount) AS total, max(id) AS last, var_pop(amount / 3) FROM orders GROUP BY basket",
    )?;
    let key = basket_with_null_last;
    assert_same(
        answer.column("basket")?,
        by(key, |orders| orders[0].basket.clone()),
    );
    assert_same(answer.column("total")?, by(key, total));
    assert_same(
        answer.column("last")?,
        by(key, |orders| orders[orders.len() - 1].id),
    );
    Ok(())
}

#[test]
fn distinct_counts_and_modes_with_a_heavy_key() -> Result<()> {
    let answer = exact_answer(
        "SELECT customer, count(DISTINCT basket) AS baskets, mode(amount) AS mode FROM orders GROUP BY customer",
    )?;
    let baskets = |orders: &[&Order]| {
        BTreeSet::from_iter(orders.iter().filter_map(|order| order.basket.as_ref())).len() as i64
    };
    let mode = |orders: &[&Order]| {
        let amounts = sorted_amounts(orders);
        // From the end, since the last of equal maxima wins.
        amounts
            .chunk_by(|a, b| a == b)
            .rev()
            .max_by_key(|run| run.len())
            .unwrap()[0]
    };
    assert_same(
        answer.column("baskets")?,
        by(|order| order.customer, baskets),
    );
    assert_same(answer.column("mode")?, by(|order| order.customer, mode));
    Ok(())
}

#[test]
fn quantiles_with_a_heavy_key() -> Result<()> {
    let answer = exact_answer(
        "SELECT customer, median(amount) AS median, quantile_disc(amount, 0.99) AS p99 FROM orders GROUP BY customer",
    )?;
    let p99 = |orders: &[&Order]| sorted_amounts(orders)[(orders.len() * 99).div_ceil(100) - 1];
    assert_same(answer.column("median")?, by(|order| order.customer, median));
    assert_same(answer.column("p99")?, by(|order| order.customer, p99));
    Ok(())
}

#[test]
fn quantiles_of_one_group() -> Result<()> {
    let answer = exact_answer(
        "SELECT median(amount) AS median, quantile_disc(basket, 0.25) AS basket FROM orders",
    )?;
    let mut baskets: Vec<_> = ORDERS
        .iter()
        .filter_map(|order| order.basket.clone())
        .collect();
    baskets.sort();
    assert_same(answer.column("median")?, by(|_| (), median));
    assert_same(
        answer.column("basket")?,
        vec![baskets.remove(baskets.len().div_ceil(4) - 1)],
    );
    Ok(())
}

#[test]
fn sorting_keeps_ties_in_the_order_of_the_input() -> Result<()> {
    let answer = exact_answer("SELECT id, basket FROM orders ORDER BY customer DESC OFFSET 100")?;
    let mut orders: Vec<_> = ORDERS.iter().collect();
    orders.sort_by_key(|order| -order.customer);
    let orders = || orders[100..].iter();
    assert_same(
        answer.column("id")?,
        orders().map(|order| order.id).collect(),
    );
    assert_same(
        answer.column("basket")?,
        orders().map(|order| order.basket.clone()).collect(),
    );
    Ok(())
}

#[test]
fn a_subquery_of_many_groups() -> Result<()> {
    let answer = exact_answer(
        "SELECT n, count(*) AS baskets FROM (SELECT basket, count(*) AS n FROM orders GROUP BY basket) GROUP BY n",
    )?;
    let mut baskets = BTreeMap::new();
    for size in by(basket_with_null_last, |orders| orders.len() as i64) {
        *baskets.entry(size).or_insert(0_i64) += 1;
    }
    assert_same(answer.column("n")?, baskets.keys().copied().collect());
    assert_same(answer.column("baskets")?, baskets.into_values().collect());
    Ok(())
}

#[test]
fn sketches() -> Result<()> {
    let sql = "SELECT customer, approx_quantile(amount, 0.5) AS median, approx_top_k(basket, 3), \
               approx_count_distinct(basket) FROM orders GROUP BY customer";
    for answer in answers(sql)? {
        let truths = by(|order| order.customer, median);
        for (estimate, truth) in answer.column::<f64>("median")?.into_iter().zip(truths) {
            // A thousandth of the range of the amounts.
            assert!((estimate - truth).abs() <= 10.0, "{estimate} for {truth}");
        }
    }
    Ok(())
}
