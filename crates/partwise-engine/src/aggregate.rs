//! Runs an aggregation: reduce on each worker, shuffle by key, merge, finish.

use partwise_query::aggregate::{Aggregate, Aggregation, Function, Partials, Recipe};
use partwise_query::source::Piece;
use partwise_query::{Batch, Result};

use crate::job::Job;
use crate::key_shuffle::KeyShuffle;
use crate::merge::{merge, types_of};
use crate::reducer::Reducer;
use crate::scan::{Consumer, Reader};
use crate::sequel::{Sequel, sequel_of};

/// An aggregation's input, reduced and sent to one shuffle for each grouping.
pub(crate) struct Reduced<'j> {
    job: &'j Job<'j>,
    aggregation: &'j Aggregation,
    recipe: Recipe,
    shuffles: Vec<KeyShuffle<'j>>,
    /// For each grouping, whether it has values that are partitioned by their group's key alone.
    by_key: Vec<bool>,
}

impl<'j> Reduced<'j> {
    /// `for_answers` promises [`Self::into_answers`], which can do with less than partials.
    pub(crate) fn new(job: &'j Job<'j>, aggregation: &'j Aggregation, for_answers: bool) -> Self {
        let recipe = aggregation.recipe();
        let is_by_key = |position: usize| {
            let mut aggregates = aggregation.aggregates.iter().zip(&recipe.places);
            let counts_words = aggregates.all(|(aggregate, place)| {
                place.0 != position
                    || aggregate.function == Function::CountDistinct
                        && !aggregate.arguments[0].ty.is_text()
            });
            for_answers && position > 0 && (recipe.groupings[position].ranks || counts_words)
        };
        let by_key: Vec<_> = (0..recipe.groupings.len()).map(is_by_key).collect();
        let shuffles = recipe
            .groupings
            .iter()
            .zip(&by_key)
            .map(|(grouping, &by_key)| {
                let keys = if by_key {
                    &aggregation.keys
                } else {
                    &grouping.keys
                };
                KeyShuffle::new(job, types_of(keys))
            });
        Self {
            job,
            aggregation,
            shuffles: shuffles.collect(),
            recipe,
            by_key,
        }
    }

    pub(crate) fn read(&self, reader: &mut Reader) -> Result<()> {
        let groupings = &self.recipe.groupings;
        let worker = || {
            let reducers = groupings.iter().enumerate().map(|(position, grouping)| {
                let shuffle = &self.shuffles[position];
                let reducer = Reducer::new(self.job, grouping, 0, shuffle, groupings.len());
                match self.by_key[position] {
                    true => (grouping.evaluator(), reducer.with_bags()),
                    false => (grouping.evaluator(), reducer),
                }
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
                shuffle.for_each_partition(most_bytes, |partition, has_one_key| {
                    consume(merge(grouping, partition, has_one_key, position)?)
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
            by_key,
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
            let sequel = Sequel::new(job, &groupings[position], &reducer);
            match (values.ranks, by_key[position]) {
                (true, _) => sequel.rank(values, &aggregates, shuffle),
                (false, true) => sequel.count_by_key(values, shuffle),
                (false, false) => sequel.merge_values(values, shuffle),
            }?;
            sequel.finish()?;
        }

        main_shuffle.for_each_partition(
            |_| job.settings.worker_bytes(),
            |partition, has_one_key| {
                let Partials {
                    keys: mut answers,
                    states,
                    ..
                } = merge(&groupings, partition, has_one_key, 0)?;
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
