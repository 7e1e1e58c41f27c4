//! The same runs on more rows: what the model predicts, and what the engine counts.

use std::time::{Duration, Instant};

use partwise::Dataset;
use partwise::message::thousands;
use partwise_engine::Engine;
use partwise_engine::partition::{Constants, Outcome, Scaling, Units};
use plotters::chart::SeriesLabelPosition;

use super::queries::{self, Answer, By, Query};
use super::{Run, one_thread};
use crate::plot::{Plot, steps};
use crate::sheet::{Sheet, fixed, percent, row};
use crate::{Result, data};

const SCALES: [u32; 4] = [1, 10, 100, 1000];
/// A balanced run, a skewed one, and one that has to move rows.
const FOLLOWED: [(Query, By); 3] = [
    (Query::A, By::Subscriber),
    (Query::A, By::Region),
    (Query::B, By::Period),
];

/// The followed runs, as measured at scale 1.
pub(super) struct Growth<'r>(Vec<(&'r Run, Scaling)>);

impl<'r> Growth<'r> {
    pub(super) fn of(runs: &'r [Run]) -> Result<Self> {
        let follow = |followed| {
            let run = runs.iter().find(|run| (run.query, run.by) == followed)?;
            Some((run, run.outcome.scaling()?))
        };
        let followed: Option<_> = FOLLOWED.into_iter().map(follow).collect();
        Ok(Self(followed.ok_or("a followed run was not measured")?))
    }

    pub(super) fn shares(&self) -> Sheet {
        let mut sheet = Sheet::new([
            "run",
            "rows in the largest partition",
            "rows moved",
            "fixed rows shuffled",
            "moving over one machine",
        ]);
        let constants = Constants::default();
        for (run, scaling) in &self.0 {
            row!(
                sheet,
                name(run.query, run.by),
                percent(scaling.critical_path_share(), 1),
                percent(scaling.moved_share(), 1),
                run.outcome.work.rows_shuffled - run.outcome.rows_moved,
                fixed(
                    scaling.moved_share() * constants.shuffle / constants.touch,
                    1
                ),
            );
        }
        sheet
    }

    pub(super) fn predicted(&self) -> Sheet {
        let names = FOLLOWED.map(|(query, by)| name(query, by));
        let names = names.iter().map(String::as_str);
        let mut sheet = Sheet::new(["rows"].into_iter().chain(names).chain(["best ratio"]));
        let mut push = |first: String, middle: Vec<String>, last: String| {
            sheet.push([vec![first], middle, vec![last]].concat());
        };
        for rows in SCALES.map(|scale| Dataset::meters(scale).rows()) {
            let units: Vec<_> = self
                .0
                .iter()
                .map(|(_, scaling)| predict(scaling, rows))
                .collect();
            let best = units.iter().filter_map(Units::ratio).reduce(f64::max);
            let totals = units.iter().map(|units| fixed(units.total, 0));
            push(rows.to_string(), totals.collect(), fixed(best, 2));
        }
        let thresholds = self.0.iter().map(|(_, scaling)| {
            let rows = Constants::default().threshold(scaling);
            rows.map_or("never".into(), |rows| rows.to_string())
        });
        push("threshold".into(), thresholds.collect(), String::new());
        sheet
    }

    pub(super) fn counted(&self, engine: &Engine) -> Result<Sheet> {
        let mut sheet = Sheet::new([
            "rows",
            "run",
            "answer",
            "shuffled",
            "critical path",
            "counted",
            "predicted",
            "off by",
        ]);
        for &scale in &SCALES[1..] {
            let meters = queries::meters(scale)?;
            for (run, scaling) in &self.0 {
                let layout = engine.partition(&meters, &run.by.key())?;
                let Outcome {
                    answer,
                    work,
                    units,
                    ..
                } = run.query.on_partitions(engine, &layout)?;
                let predicted = predict(scaling, work.rows).total;
                row!(
                    sheet,
                    work.rows,
                    name(run.query, run.by),
                    answer,
                    work.rows_shuffled,
                    work.critical_path_rows,
                    units.total,
                    fixed(predicted, 0),
                    percent(predicted / units.total - 1.0, 2),
                );
            }
        }
        Ok(sheet)
    }

    pub(super) fn plot(&self) -> Plot {
        let (x_range, constants) = (1e3..1e6, Constants::default());
        let line = |cost: &dyn Fn(u64) -> f64| {
            let point = |rows| (rows as f64, cost(rows));
            steps(&x_range).into_iter().map(point).collect()
        };
        let mut lines = vec![(
            "one machine".into(),
            line(&|rows| constants.touch * rows as f64),
        )];
        let mut marks = Vec::new();
        for (run, scaling) in &self.0 {
            let total = |rows| predict(scaling, rows).total;
            lines.push((name(run.query, run.by), line(&total)));
            let threshold = constants.threshold(scaling);
            marks.extend(threshold.map(|rows| (thousands(rows), (rows as f64, total(rows)))));
        }
        Plot {
            x_label: "rows",
            x_range,
            y_range: 1e3..1e7,
            lines,
            marks,
            legend: SeriesLabelPosition::UpperLeft,
        }
    }
}

fn name(query: Query, by: By) -> String {
    format!("{query:?}, {by}")
}

fn predict(scaling: &Scaling, rows: u64) -> Units {
    Constants::default().price_at(scaling, rows)
}

#[test]
#[ignore = "prints times: run `cargo xtask lessons --timings`"]
fn timings() -> Result {
    let (engine, one_thread) = (queries::engine(data::settings()?)?, one_thread()?);
    let mut sheet = Sheet::new([
        "rows",
        "run",
        "units",
        "ms",
        "units, one machine",
        "ms, one thread",
        "ratio of units",
        "ratio of times",
    ]);
    for scale in SCALES {
        let meters = queries::meters(scale)?;
        for (query, by) in FOLLOWED {
            let layout = engine.partition(&meters, &by.key())?;
            let Outcome::<Answer> {
                answer,
                units,
                elapsed,
                ..
            } = query.on_partitions(&engine, &layout)?;
            let start = Instant::now();
            let whole = query.on_whole(&one_thread, &meters)?;
            let alone = start.elapsed();
            assert_eq!(answer, whole);
            let milliseconds = |time: Duration| fixed(time.as_secs_f64() * 1e3, 2);
            row!(
                sheet,
                meters.len(),
                name(query, by),
                units.total,
                milliseconds(elapsed),
                units.single_machine,
                milliseconds(alone),
                fixed(units.ratio(), 2),
                fixed(alone.div_duration_f64(elapsed), 2),
            );
        }
    }
    println!(
        "\nOne run each, on {} threads:\n\n{sheet}",
        engine.settings().threads
    );
    Ok(())
}
