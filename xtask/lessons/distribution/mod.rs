//! Lesson 2: what distribution costs.

mod growth;
mod partition_count;
mod queries;

use partwise_engine::partition::{Constants, Outcome, Table};
use partwise_engine::{Engine, Settings};

use crate::sheet::{Sheet, fixed, list, row, yes_or_no};
use crate::{Result, data, page};
use queries::{Answer, By, Query};

/// One query on one layout of the meter readings.
struct Run {
    query: Query,
    by: By,
    is_aligned: bool,
    outcome: Outcome<Answer>,
}

impl Run {
    fn new(engine: &Engine, meters: &Table, query: Query, by: By) -> Result<Self> {
        let layout = engine.partition(meters, &by.key())?;
        Ok(Self {
            query,
            by,
            is_aligned: layout.is_aligned_with(&query.key())?,
            outcome: query.on_partitions(engine, &layout)?,
        })
    }
}

#[test]
fn lesson() -> Result {
    let (engine, meters) = (queries::engine(data::settings()?)?, queries::meters(1)?);
    let mut runs = Vec::new();
    for query in [Query::A, Query::B] {
        for by in By::ALL {
            runs.push(Run::new(&engine, &meters, query, by)?);
        }
    }
    let growth = growth::Growth::of(&runs)?;
    let tables = [
        ("constants", constants()),
        ("layouts", layouts(&engine, &meters)?),
        ("answers", answers(&runs, &meters)?),
        ("costs", costs(&runs)),
        ("shares", growth.shares()),
        ("predicted", growth.predicted()),
        ("counted", growth.counted(&engine)?),
        ("partition-counts", partition_count::costs()),
        ("best-count", partition_count::best()),
    ];
    let plots = [
        ("cost-by-rows.svg", growth.plot().svg()?),
        ("cost-by-partitions.svg", partition_count::plot().svg()?),
    ];
    page::publish("distribution", &tables, &plots)
}

fn one_thread() -> Result<Engine> {
    queries::engine(Settings {
        threads: 1,
        ..Settings::default()
    })
}

fn constants() -> Sheet {
    let constants = Constants::default();
    let mut sheet = Sheet::new(["work", "units"]);
    row!(sheet, "touching a row", constants.touch);
    row!(sheet, "shuffling a row", constants.shuffle);
    row!(sheet, "coordinating a partition", constants.coordinate);
    sheet
}

fn layouts(engine: &Engine, meters: &Table) -> Result<Sheet> {
    let mut sheet = Sheet::new(["key", "partitions", "sizes", "largest", "skew"]);
    for by in By::ALL {
        let layout = engine.partition(meters, &by.key())?;
        let mut sizes = layout.sizes();
        sizes.sort_by(|a, b| b.cmp(a));
        row!(
            sheet,
            by,
            sizes.len(),
            list(&sizes),
            sizes[0],
            fixed(layout.skew(), 2)
        );
    }
    Ok(sheet)
}

fn answers(runs: &[Run], meters: &Table) -> Result<Sheet> {
    let mut sheet = Sheet::new([
        "query",
        "key",
        "aligned",
        "rows moved",
        "answer",
        "on one thread",
    ]);
    let one_thread = one_thread()?;
    for Run {
        query,
        by,
        is_aligned,
        outcome,
    } in runs
    {
        let whole = query.on_whole(&one_thread, meters)?;
        assert_eq!(outcome.answer, whole, "query {query:?} by {by}");
        let query = format!("{query:?}");
        row!(
            sheet,
            query,
            by,
            yes_or_no(*is_aligned),
            outcome.rows_moved,
            outcome.answer,
            whole
        );
    }
    Ok(sheet)
}

fn costs(runs: &[Run]) -> Sheet {
    let mut sheet = Sheet::new([
        "query",
        "key",
        "partitions",
        "shuffled",
        "critical path",
        "coordination",
        "total",
        "ratio",
    ]);
    for run in runs {
        let Outcome { work, units, .. } = run.outcome;
        row!(
            sheet,
            format!("{:?}", run.query),
            run.by,
            work.partitions,
            work.rows_shuffled,
            work.critical_path_rows,
            units.coordination,
            units.total,
            fixed(units.ratio(), 2),
        );
    }
    sheet
}
