//! A sketch for each day, merged, beside the exact answer.

use std::collections::HashMap;

use partwise_engine::Engine;
use partwise_engine::partition::{Bound, Function, GroupBy, Layout, Table};
use partwise_summary::hash::hash_text;
use partwise_summary::{CountMin, Quantiles, Summary};

use super::moments::merged;
use crate::Result;
use crate::sheet::{Sheet, fixed, percent, row};

/// The quantiles that are tried in each band of ranks.
const TRIALS: u32 = 200;
const COUNT_MIN_WIDTH: u32 = 1024;
const COUNT_MIN_DEPTH: u32 = 4;

pub(super) fn distinct(engine: &Engine, days: &Layout) -> Result<Sheet> {
    let visitors = |function| GroupBy::new([]).measure("count", function, ["visitor"]);
    let exact = visitors(Function::CountDistinct);
    let truth = days.aggregate(&exact)?.answer.column::<i64>("count")?[0];
    let daily = days.run(|day| Ok(engine.aggregate(day, &exact)?.column::<i64>("count")?[0]))?;

    let mut sheet = Sheet::new(["method", "visitors", "95% interval", "error"]);
    let mut push = |method: &str, count: i64, interval: &str| {
        row!(
            sheet,
            method,
            count,
            interval,
            percent(count as f64 / truth as f64 - 1.0, 2)
        );
    };
    push("exact, by shuffle", truth, "");
    push(
        "the daily counts, added (wrong)",
        daily.answer.iter().sum(),
        "",
    );
    for precision in [10, 12, 14] {
        let sketch = |bound| Function::ApproxCountDistinct(precision, bound);
        let question = visitors(sketch(Bound::Estimate))
            .measure("low", sketch(Bound::Low), ["visitor"])
            .measure("high", sketch(Bound::High), ["visitor"]);
        let answer = days.aggregate(&question)?.answer;
        let figure = |name| answer.column::<i64>(name).map(|column| column[0]);
        push(
            &format!("HyperLogLog of {} KiB", (1 << precision) / 1024),
            figure("count")?,
            &format!("{} to {}", figure("low")?, figure("high")?),
        );
    }
    Ok(sheet)
}

pub(super) fn quantiles(events: &Table, days: &Layout) -> Result<Sheet> {
    let digests = days.run(|day| {
        let mut digest = Quantiles::default();
        digest.update_all(&day.column("latency_ms")?);
        Ok(digest)
    })?;
    let mut month = Quantiles::default();
    month.merge_all(&digests.answer);
    let month = month.finish();
    let mut sorted = events.column::<f64>("latency_ms")?;
    sorted.sort_by(f64::total_cmp);

    let rows_off = |quantile: f64| {
        let estimate = month.quantile(quantile)?.value;
        let rank = sorted.partition_point(|&latency| latency <= estimate);
        Some((rank as f64 - quantile * sorted.len() as f64).abs())
    };
    let mut sheet = Sheet::new(["quantiles", "mean error in rows", "worst error in rows"]);
    for (from, to) in [
        (0.0, 0.01),
        (0.01, 0.1),
        (0.1, 0.4),
        (0.4, 0.6),
        (0.6, 0.9),
        (0.9, 0.99),
        (0.99, 1.0),
    ] {
        let quantile = |trial| from + (to - from) * (f64::from(trial) + 0.5) / f64::from(TRIALS);
        let errors: Option<Vec<_>> = (0..TRIALS).map(quantile).map(rows_off).collect();
        let errors = errors.ok_or("the digest is empty")?;
        row!(
            sheet,
            format!("{} to {}", percent(from, 0), percent(to, 0)),
            fixed(errors.iter().sum::<f64>() / f64::from(TRIALS), 1),
            fixed(errors.into_iter().reduce(f64::max), 0),
        );
    }
    Ok(sheet)
}

pub(super) fn frequent(days: &Layout) -> Result<Sheet> {
    let empty = CountMin::new(COUNT_MIN_WIDTH, COUNT_MIN_DEPTH)?;
    let daily = days.run(|day| {
        let mut sketch = empty.clone();
        for page in day.column::<String>("page")? {
            sketch.update(&hash_text(page.as_bytes()));
        }
        Ok(sketch)
    })?;
    let month = merged(&daily.answer)?;

    let counts = days.aggregate(&GroupBy::new(["page"]).measure("count", Function::Count, []))?;
    let pages = counts.answer.column::<String>("page")?;
    let truth: HashMap<_, i64> = pages.iter().zip(counts.answer.column("count")?).collect();
    let estimate = |page: &str| month.estimate(hash_text(page.as_bytes())).value as i64;
    let mut ranked: Vec<_> = pages.iter().map(|page| (estimate(page), page)).collect();
    ranked.sort_by_key(|&(estimate, _)| -estimate);

    let bytes = format!("estimate, from {} KiB", month.heap_bytes() / 1024);
    let mut sheet = Sheet::new([
        "rank by estimate",
        "page",
        &bytes,
        "true count",
        "true rank",
    ]);
    for rank in [1, 2, 3, 4, 5, 10, 100, 1000] {
        let (estimate, page) = ranked[rank - 1];
        let above = truth.values().filter(|&&count| count > truth[page]).count();
        row!(sheet, rank, page, estimate, truth[page], above + 1);
    }
    Ok(sheet)
}
