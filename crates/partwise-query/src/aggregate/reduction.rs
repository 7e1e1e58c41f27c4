//! Aggregating where the rows lie.

use super::{Aggregation, GroupTable, Partials};
use crate::{Batch, Result};

type Evaluator = Box<dyn Fn(&Batch) -> Result<Batch> + Send + Sync>;

/// Turns a source's rows into the partials that it hands over in their place. It holds every
/// group in memory.
pub struct Reduction(Vec<(Evaluator, GroupTable)>);

impl Reduction {
    /// The reduction of no rows yet.
    pub fn new(aggregation: &Aggregation) -> Self {
        let groupings = aggregation.recipe().groupings.into_iter();
        let start = |grouping: super::Grouping| {
            (
                Box::new(grouping.evaluator()) as _,
                GroupTable::new(&[grouping]),
            )
        };
        Self(groupings.map(start).collect())
    }

    /// Takes in rows that passed the query's filters.
    pub fn update(&mut self, rows: &Batch) -> Result<()> {
        for (evaluate, table) in &mut self.0 {
            table.update(0, &evaluate(rows)?);
        }
        Ok(())
    }

    /// The memory held.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(_, table)| table.bytes()).sum()
    }

    /// The partials of each grouping of the aggregation's recipe.
    pub fn into_partials(self) -> impl Iterator<Item = Partials> {
        let tables = self.0.into_iter().enumerate();
        tables.map(|(grouping, (_, table))| table.into_partials(grouping))
    }
}
