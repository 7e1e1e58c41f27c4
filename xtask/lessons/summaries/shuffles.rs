//! What makes a shuffle small, and what makes one partition hold up the rest.

use partwise_engine::Engine;
use partwise_engine::partition::{Function, GroupBy, Key, Layout, Table};

use crate::Result;
use crate::sheet::{Sheet, fixed, percent, row};

pub(super) fn pre_aggregation(engine: &Engine, days: &Layout) -> Result<Sheet> {
    let mut sheet = Sheet::new([
        "grouped by",
        "groups",
        "rows moved",
        "partials sent instead",
        "ratio",
    ]);
    for key in ["region", "customer", "visitor"] {
        let question = GroupBy::new([key]).measure("mean", Function::Avg, ["latency_ms"]);
        let partials = days.aggregate(&question)?;
        let moved = days.redistribute(&Key::column(key))?;
        let rows = moved.run(|partition| Ok(engine.aggregate(partition, &question)?.len()))?;
        let groups = partials.answer.len();
        assert_eq!(rows.answer.iter().sum::<usize>(), groups);
        let (moved, sent) = (rows.rows_moved, partials.work.rows_shuffled);
        row!(
            sheet,
            key,
            groups,
            moved,
            sent,
            fixed(moved as f64 / sent as f64, 1)
        );
    }
    Ok(sheet)
}

pub(super) fn skew(engine: &Engine, events: &Table) -> Result<Sheet> {
    let mut sheet = Sheet::new([
        "key",
        "largest partition",
        "its share",
        "skew",
        "most speed-up",
    ]);
    for column in ["customer", "visitor"] {
        for partitions in [2, 8, 32] {
            let key = Key::new(|row| Ok(row.get::<i64>(column)? % partitions));
            let layout = engine.partition(events, &key)?;
            let largest = layout.sizes().into_iter().max().unwrap_or(0);
            let share = largest as f64 / events.len() as f64;
            row!(
                sheet,
                format!("{column} mod {partitions}"),
                largest,
                percent(share, 1),
                fixed(layout.skew(), 2),
                fixed(1.0 / share, 1),
            );
        }
    }
    Ok(sheet)
}
