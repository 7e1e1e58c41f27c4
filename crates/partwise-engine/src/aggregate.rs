//! Runs an aggregation: reduce on each worker, shuffle by key, merge, finish.

use std::sync::Mutex;

use partwise_query::aggregate::{
    Aggregate, Aggregation, Function, GroupTable, Grouping, Partials, Recipe,
};
use partwise_query::expr::Expr;
use partwise_query::source::Piece;
use partwise_query::{Batch, Result, Type};
use rayon::prelude::*;

use crate::job::{Job, lock};
use crate::key_shuffle::KeyShuffle;
use crate::ranks::Ranks;
use crate::reducer::Reducer;
use crate::scan::{Consumer, Reader};
use crate::shuffle::Partition;

/// An aggregation's input, reduced and sent to one shuffle for each grouping.
pub(crate) struct Reduced<'j> {
    job: &'j Job<'j>,
    aggregation: &'j Aggregation,
    recipe: Recipe,
    shuffles: Vec<KeyShuffle<'j>>,
}

impl<'j> Reduced<'j> {
    /// With `for_ranks`, a quantile's values are partitioned by their group's key alone.
    pub(crate) fn new(job: &'j Job<'j>, aggregation: &'j Aggregation, for_ranks: bool) -> Self {
        let recipe = aggregation.recipe();
        let shuffles = recipe.groupings.iter().map(|grouping| {
            let keys = if grouping.ranks && for_ranks {
                &aggregation.keys
            } else {
                &grouping.keys
            };
            KeyShuffle::new(job, keys.iter().map(|key| key.ty).collect())
        });
        Self {
            job,
            aggregation,
            shuffles: shuffles.collect(),
            recipe,
        }
    }

    pub(crate) fn read(&self, reader: &mut Reader) -> Result<()> {
        let groupings = &self.recipe.groupings;
        let worker = || {
            let reducers = groupings
                .iter()
                .zip(&self.shuffles)
                .map(|(grouping, shuffle)| {
                    (
                        grouping.evaluator(),
                        Reducer::new(self.job, grouping, 0, shuffle, groupings.len()),
                    )
                });
            Worker(reducers.collect())
        };
        reader.read(usize::MAX, worker).map(drop)
    }

    /// Merges, and hands over each key's partial of each grouping once.
    pub(crate) fn into_partials(
        self,
        consume: impl Fn(Partials) -> Result<()> + Sync,
    ) -> Result<()> {
        let groupings = self
            .recipe
            .groupings
            .chunks(1)
            .zip(self.shuffles)
            .enumerate();
        groupings
            .into_iter()
            .try_for_each(|(position, (grouping, shuffle))| {
                let most_bytes = |_| self.job.settings.worker_bytes();
                shuffle.for_each_partition(most_bytes, |partition, _| {
                    consume(merge(grouping, partition)?.into_partials(position))
                })
            })
    }

    /// Merges and finishes, and hands over batches of the keys followed by the aggregates.
    pub(crate) fn into_answers(self, consume: impl Fn(Batch) -> Result<()> + Sync) -> Result<()> {
        let Self {
            job,
            aggregation,
            recipe,
            shuffles,
        } = self;
        let mut shuffles = shuffles.into_iter();
        let main_shuffle = shuffles.next().expect("the main grouping comes first");
        let mut groupings = vec![recipe.groupings[0].clone()];
        // For each aggregate, its state in the merged table and the function that reads it.
        let read_of = |(aggregate, place): (&Aggregate, &(usize, usize))| {
            (place.1, aggregate.function.clone())
        };
        let mut reads: Vec<_> = aggregation
            .aggregates
            .iter()
            .zip(&recipe.places)
            .map(read_of)
            .collect();

        for (position, shuffle) in (1..).zip(shuffles) {
            let served: Vec<_> = (0..reads.len())
                .filter(|&at| recipe.places[at].0 == position)
                .collect();
            let aggregates: Vec<_> = served
                .iter()
                .map(|&at| &aggregation.aggregates[at])
                .collect();
            let values = &recipe.groupings[position];
            let sequel = sequel_of(values, &aggregates);
            let Recipe {
                groupings: mut sequel_groupings,
                places,
            } = sequel.recipe();
            let first_state: usize = groupings.iter().map(|grouping| grouping.states.len()).sum();
            for ((at, aggregate), place) in served.into_iter().zip(sequel.aggregates).zip(places) {
                reads[at] = (first_state + place.1, aggregate.function);
            }
            groupings.push(sequel_groupings.remove(0));
            let reducer = || Reducer::new(job, &groupings[position], position, &main_shuffle, 1);
            reduce_values(
                job,
                values,
                &aggregates,
                shuffle,
                &groupings[position],
                reducer,
            )?;
        }

        main_shuffle.for_each_partition(
            |_| job.settings.worker_bytes(),
            |partition, _| {
                let Partials {
                    keys: mut answers,
                    states,
                    ..
                } = merge(&groupings, partition)?.into_partials(0);
                for (state, function) in &reads {
                    answers
                        .columns
                        .push(Some(states[*state].answers(function)?));
                }
                drop(states);
                consume(answers)
            },
        )
    }
}

/// One worker's reducers, each with the function that computes its inputs.
struct Worker<'r, 'j, E>(Vec<(E, Reducer<'r, 'j>)>);

impl<E: Fn(&Batch) -> Result<Batch> + Send> Consumer for Worker<'_, '_, E> {
    fn consume(&mut self, split: usize, piece: Piece) -> Result<bool> {
        match piece {
            Piece::Rows(rows) => {
                for (evaluate, reducer) in &mut self.0 {
                    reducer.take(split, Piece::Rows(evaluate(&rows)?))?;
                }
            }
            Piece::Partials(ref partials) => self.0[partials.grouping].1.take(split, piece)?,
        }
        Ok(true)
    }

    fn finish(&mut self) -> Result<()> {
        self.0
            .iter_mut()
            .try_for_each(|(_, reducer)| reducer.flush())
    }
}

fn merge(groupings: &[Grouping], partition: Partition) -> Result<GroupTable> {
    let mut table = GroupTable::new(groupings);
    for parcel in partition.parcels {
        table.take(parcel.label.grouping, &parcel.open()?)?;
    }
    Ok(table)
}

/// The ordinary aggregation that answers `aggregates` from the finished partitions of their value
/// grouping. Those have the keys, then each quantile, or else the value and its count.
fn sequel_of(values: &Grouping, aggregates: &[&Aggregate]) -> Aggregation {
    let column = |(position, key): (usize, &Expr)| Expr::column(position, key.ty);
    let mut keys: Vec<_> = values.keys.iter().enumerate().map(column).collect();
    let value = keys.pop().expect("the value is the last key");
    let aggregates = aggregates.iter().enumerate().map(|(position, aggregate)| {
        let (function, arguments) = match aggregate.function {
            Function::CountDistinct => (Function::Count, Vec::new()),
            Function::Mode => (
                Function::ArgMax,
                vec![value.clone(), Expr::column(keys.len() + 1, Type::Int)],
            ),
            _ => (
                Function::Min,
                vec![Expr::column(keys.len() + position, aggregate.ty())],
            ),
        };
        Aggregate {
            function,
            arguments,
            filter: None,
        }
    });
    Aggregation {
        aggregates: aggregates.collect(),
        keys,
    }
}

/// Finishes the partitions of a value grouping, and feeds the rows to reducers of its `sequel`.
fn reduce_values<'r, 'j: 'r>(
    job: &'j Job<'j>,
    values: &Grouping,
    aggregates: &[&Aggregate],
    shuffle: KeyShuffle<'j>,
    sequel: &Grouping,
    new_reducer: impl Fn() -> Reducer<'r, 'j> + Sync,
) -> Result<()> {
    let (evaluate, idle_reducers) = (sequel.evaluator(), Mutex::new(Vec::new()));
    let feed = |rows: Batch| {
        let idle = lock(&idle_reducers).pop();
        let mut reducer = idle.unwrap_or_else(&new_reducer);
        reducer.take(0, Piece::Rows(evaluate(&rows)?))?;
        lock(&idle_reducers).push(reducer);
        Ok(())
    };
    let worker_bytes = job.settings.worker_bytes();
    if values.ranks {
        let ranks = Ranks::new(job, values, aggregates);
        // A key with a large share of all values gets a partition alone, and then every thread.
        let fair_share = |bytes: usize| {
            (bytes / (4 * job.settings.threads)).max(job.settings.thresholds.partition_bytes)
        };
        shuffle.for_each_partition(
            |bytes| fair_share(bytes).min(worker_bytes),
            |partition, has_one_key| feed(ranks.answer(partition, has_one_key)?),
        )?;
    } else {
        shuffle.for_each_partition(
            |_| worker_bytes,
            |partition, _| {
                let Partials {
                    keys: mut rows,
                    states,
                    ..
                } = merge(std::slice::from_ref(values), partition)?.into_partials(0);
                rows.columns
                    .push(Some(states[0].answers(&Function::Count)?));
                feed(rows)
            },
        )?;
    }
    let reducers = std::mem::take(&mut *lock(&idle_reducers));
    reducers
        .into_par_iter()
        .try_for_each(|mut reducer| reducer.flush())
}
