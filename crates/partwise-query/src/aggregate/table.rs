//! The one merge path: rows and partials go in, a partial for each key comes out.

use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::accumulator::Accumulator;
use super::states::Form;
use super::{Grouping, Partials, States};
use crate::expr::Expr;
use crate::group::{Grouper, Groups, group_whole};
use crate::kernels::selected;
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
        update(
            &mut self.states[grouping],
            self.grouper.assign(inputs),
            inputs,
        );
    }

    /// Takes in partials of the grouping.
    ///
    /// # Errors
    /// They hold other states than the grouping has.
    pub fn merge(&mut self, grouping: usize, partials: &Partials) -> Result<()> {
        let groups = self.grouper.assign(&partials.keys);
        merge(&mut self.states[grouping], groups, partials)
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
        partials_of(grouping, self.grouper.into_keys(), self.states)
    }

    /// What a new table makes of `pieces`, each with the position of its grouping, marked as of
    /// `grouping`. With several keys and few repeats this is faster, but it holds all at once.
    ///
    /// # Errors
    /// As [`GroupTable::merge`].
    ///
    /// # Panics
    /// If there is no piece.
    pub fn reduce_whole(
        groupings: &[Grouping],
        pieces: &[(usize, Piece)],
        grouping: usize,
    ) -> Result<Partials> {
        let types: Vec<_> = groupings[0].keys.iter().map(|key| key.ty).collect();
        let batches = || pieces.iter().map(|(_, piece)| piece.keys());
        let join = |key| Column::concat(batches().map(|batch| batch.column(key)));
        let rows = batches().map(|batch| batch.rows).sum();
        let (groups, keys) = group_whole(&Batch::new(rows, (0..types.len()).map(join)), &types);
        let (mut states, mut later) = (Self::new(groupings).states, &groups[..]);
        for (grouping, piece) in pieces {
            let groups = Groups {
                count: keys.rows,
                of_row: later
                    .split_off(..piece.keys().rows)
                    .expect("all were grouped"),
            };
            match piece {
                Piece::Rows(inputs) => update(&mut states[*grouping], groups, inputs),
                Piece::Partials(partials) => merge(&mut states[*grouping], groups, partials)?,
            }
        }
        Ok(partials_of(grouping, keys, states))
    }
}

fn update(states: &mut [Fed], groups: Groups, inputs: &Batch) {
    for fed in states {
        fed.accumulator.resize(groups.count);
        let column = |&position: &usize| inputs.column(position);
        let arguments = || fed.arguments.iter().map(column);
        let kept;
        let (groups, arguments): (_, Vec<_>) =
            match rows_taking_part(arguments(), fed.filter.as_ref().map(column)) {
                None => (groups.of_row, arguments().cloned().collect()),
                Some(keep) => {
                    kept = selected(groups.of_row, &keep);
                    let arguments = arguments().map(|argument| argument.select(&keep));
                    (&kept[..], arguments.collect())
                }
            };
        if !groups.is_empty() {
            fed.accumulator.update(groups, &arguments);
        }
    }
}

fn merge(states: &mut [Fed], groups: Groups, partials: &Partials) -> Result<()> {
    if partials.states.len() != states.len() {
        return Err(Error::Value("the partials belong to another query".into()));
    }
    for (fed, others) in states.iter_mut().zip(&partials.states) {
        fed.accumulator.resize(groups.count);
        fed.accumulator.merge(groups.of_row, others)?;
    }
    Ok(())
}

fn partials_of(grouping: usize, keys: Batch, states: Vec<Vec<Fed>>) -> Partials {
    let finish = |mut fed: Fed| -> States {
        fed.accumulator.resize(keys.rows);
        fed.accumulator.into_states()
    };
    Partials {
        grouping,
        states: states.into_iter().flatten().map(finish).collect(),
        keys,
    }
}

/// The rows that pass `filter` and have no NULL argument, or `None` if that is sure to be all.
fn rows_taking_part<'a>(
    arguments: impl Iterator<Item = &'a Column>,
    filter: Option<&'a Column>,
) -> Option<BooleanBuffer> {
    let valid = arguments
        .chain(filter)
        .filter_map(Column::nulls)
        .map(NullBuffer::inner);
    let holds = match filter {
        Some(Column::Bool(array)) => Some(array.values()),
        _ => None,
    };
    valid.chain(holds).cloned().reduce(|a, b| &a & &b)
}
