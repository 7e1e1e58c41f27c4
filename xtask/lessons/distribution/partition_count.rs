//! How the cost of balanced work changes with the number of partitions.

use std::num::NonZeroU64;

use partwise::Dataset;
use partwise_engine::partition::{Constants, Units, Work};
use plotters::chart::SeriesLabelPosition;

use crate::plot::{Plot, steps};
use crate::sheet::{Sheet, fixed, row};

const SCALE: u32 = 1000;
const GROUPS: u64 = 5;

fn balanced(partitions: u64) -> (Work, Units) {
    let partitions = NonZeroU64::new(partitions).expect("every count here is positive");
    let work = Work::balanced(Dataset::meters(SCALE).rows(), partitions, GROUPS);
    (work, Constants::default().price(&work))
}

fn best_count() -> u64 {
    let rows = Dataset::meters(SCALE).rows();
    Constants::default().best_partitions(rows, GROUPS).get()
}

pub(super) fn costs() -> Sheet {
    let mut sheet = Sheet::new([
        "partitions",
        "critical path",
        "shuffled",
        "coordination",
        "total",
        "ratio",
    ]);
    for (work, units) in [2, 4, 16, 40, 64, 256].map(balanced) {
        row!(
            sheet,
            work.partitions,
            work.critical_path_rows,
            work.rows_shuffled,
            units.coordination,
            units.total,
            fixed(units.ratio(), 1),
        );
    }
    sheet
}

pub(super) fn best() -> Sheet {
    let mut sheet = Sheet::new(["choice", "partitions", "total", "ratio"]);
    for (choice, count) in [
        ("the best", best_count()),
        ("four times as many", 4 * best_count()),
    ] {
        let (_, units) = balanced(count);
        row!(sheet, choice, count, units.total, fixed(units.ratio(), 1));
    }
    sheet
}

pub(super) fn plot() -> Plot {
    let x_range = 1.0..1e3;
    let point = |count: u64, part: fn(Units) -> f64| (count as f64, part(balanced(count).1));
    let line = |name: &str, part| {
        let points = steps(&x_range).into_iter().map(|count| point(count, part));
        (name.to_string(), points.collect())
    };
    let best = best_count();
    Plot {
        x_label: "partitions",
        lines: vec![
            line("total", |units| units.total),
            line("critical path", |units| units.critical_path),
            line("coordination and shuffle", |units| {
                units.coordination + units.shuffle
            }),
        ],
        marks: vec![(format!("best: {best}"), point(best, |units| units.total))],
        x_range,
        y_range: 1e3..1e7,
        legend: SeriesLabelPosition::LowerMiddle,
    }
}
