//! The one merge path: rows and partials go in, a partial for each key comes out.

use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::accumulator::Accumulator;
use super::states::Form;
use super::{Grouping, Partials, States};
use crate::expr::Expr;
use crate::group::Grouper;
use crate::source::Piece;
use crate::{Batch, Column, Error, Result};

/// The states of one or more groupings with the same keys.
pub struct GroupTable {
    grouper: Grouper,
    /// For each grouping, its states.
    states: Vec<Vec<Fed>>,
}

/// An accumulator and where its input lies among a grouping's inputs.
struct Fed {
    accumulator: Box<dyn Accumulator>,
    arguments: Vec<usize>,
    filter: Option<usize>,
}

impl GroupTable {
    /// An empty table. The other methods name a grouping by its position in `groupings`.
    ///
    /// # Panics
    /// If a sketch's parameter is out of its range.
    pub fn new(groupings: &[Grouping]) -> Self {
        let states = groupings.iter().map(|grouping| {
            let inputs = grouping.inputs();
            let find = |wanted: &Expr| inputs.iter().position(|input| input == wanted);
            let states = grouping.states.iter().map(|state| Fed {
                accumulator: Form::of(state)
                    .accumulator()
                    .expect("the parameters were checked"),
                arguments: state.arguments.iter().filter_map(find).collect(),
                filter: state.filter.as_ref().and_then(find),
            });
            states.collect()
        });
        let grouper = Grouper::new(groupings[0].keys.iter().map(|key| key.ty));
        Self {
            grouper,
            states: states.collect(),
        }
    }

    /// The number of groups so far.
    pub fn groups(&self) -> usize {
        self.grouper.count()
    }

    /// The memory held.
    pub fn bytes(&self) -> usize {
        let states = self.states.iter().flatten();
        self.grouper.bytes() + states.map(|fed| fed.accumulator.bytes()).sum::<usize>()
    }

    /// Takes in rows of the grouping's [`inputs`](Grouping::inputs).
    pub fn update(&mut self, grouping: usize, inputs: &Batch) {
        let groups = self.grouper.assign(inputs);
        for fed in &mut self.states[grouping] {
            fed.accumulator.resize(groups.count);
            let arguments = fed
                .arguments
                .iter()
                .map(|&position| inputs.column(position).clone());
            let arguments = Batch::new(inputs.rows, arguments);
            match rows_taking_part(
                &arguments,
                fed.filter.map(|position| inputs.column(position)),
            ) {
                None => fed.update(groups.of_row, arguments),
                Some(keep) => {
                    let mut kept = Vec::with_capacity(inputs.rows);
                    keep.set_indices()
                        .for_each(|row| kept.push(groups.of_row[row]));
                    fed.update(&kept, arguments.select(keep));
                }
            }
        }
    }

    /// Takes in partials of the grouping.
    ///
    /// # Errors
    /// They hold other states than the grouping has.
    pub fn merge(&mut self, grouping: usize, partials: &Partials) -> Result<()> {
        if partials.states.len() != self.states[grouping].len() {
            return Err(Error::Value("the partials belong to another query".into()));
        }
        let groups = self.grouper.assign(&partials.keys);
        for (fed, others) in self.states[grouping].iter_mut().zip(&partials.states) {
            fed.accumulator.resize(groups.count);
            fed.accumulator.merge(groups.of_row, others)?;
        }
        Ok(())
    }

    /// [`GroupTable::update`] or [`GroupTable::merge`], as `piece` needs.
    pub fn take(&mut self, grouping: usize, piece: &Piece) -> Result<()> {
        match piece {
            Piece::Rows(inputs) => self.update(grouping, inputs),
            Piece::Partials(partials) => self.merge(grouping, partials)?,
        }
        Ok(())
    }

    /// A partial for each key, marked as of `grouping`. The states of all the table's groupings
    /// follow one another.
    pub fn into_partials(self, grouping: usize) -> Partials {
        let keys = self.grouper.into_keys();
        let finish = |mut fed: Fed| -> States {
            fed.accumulator.resize(keys.rows);
            fed.accumulator.into_states()
        };
        let states = self.states.into_iter().flatten().map(finish).collect();
        Partials {
            grouping,
            keys,
            states,
        }
    }
}

impl Fed {
    fn update(&mut self, groups: &[u32], arguments: Batch) {
        if !groups.is_empty() {
            let arguments: Vec<_> = arguments.columns.into_iter().flatten().collect();
            self.accumulator.update(groups, &arguments);
        }
    }
}

/// The rows that pass `filter` and have no NULL argument, or `None` if that is sure to be all.
fn rows_taking_part(arguments: &Batch, filter: Option<&Column>) -> Option<BooleanBuffer> {
    let valid = arguments
        .present()
        .chain(filter)
        .filter_map(Column::nulls)
        .map(NullBuffer::inner);
    let holds = match filter {
        Some(Column::Bool(array)) => Some(array.values()),
        _ => None,
    };
    valid.chain(holds).cloned().reduce(|a, b| &a & &b)
}
