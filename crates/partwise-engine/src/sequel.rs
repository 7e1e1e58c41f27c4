//! Finishes a value grouping, whose outcome then joins the main grouping as ordinary partials.

use std::sync::Mutex;

use partwise_query::aggregate::{Aggregate, Aggregation, Function, Grouping, Partials, States};
use partwise_query::expr::Expr;
use partwise_query::source::Piece;
use partwise_query::sync::lock;
use partwise_query::{Batch, Result, Type};
use rayon::prelude::*;

use crate::job::Job;
use crate::key_shuffle::KeyShuffle;
use crate::merge::{merge, types_of};
use crate::reducer::Reducer;
use crate::stash::Label;
use crate::values::{Ranks, Values, count_distinct};

/// The ordinary aggregation that answers `aggregates` from the finished partitions of their value
/// grouping. Those have the keys, then each quantile, or else the value and its count.
pub(crate) fn sequel_of(values: &Grouping, aggregates: &[&Aggregate]) -> Aggregation {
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

/// The reducers of the grouping of a [`sequel_of`], which all threads feed.
pub(crate) struct Sequel<'r, 'j> {
    job: &'j Job<'j>,
    grouping: &'r Grouping,
    new_reducer: &'r (dyn Fn() -> Reducer<'r, 'j> + Sync),
    idle_reducers: Mutex<Vec<Reducer<'r, 'j>>>,
}

impl<'r, 'j> Sequel<'r, 'j> {
    pub(crate) fn new(
        job: &'j Job<'j>,
        grouping: &'r Grouping,
        new_reducer: &'r (dyn Fn() -> Reducer<'r, 'j> + Sync),
    ) -> Self {
        Self {
            job,
            grouping,
            new_reducer,
            idle_reducers: Mutex::default(),
        }
    }

    /// Finds quantiles in a `shuffle` by key alone.
    pub(crate) fn rank(
        &self,
        values: &Grouping,
        aggregates: &[&Aggregate],
        shuffle: KeyShuffle<'j>,
    ) -> Result<()> {
        let (settings, has_bags) = (self.job.settings, shuffle.has_bags());
        let ranks = Ranks::new(self.job, values, aggregates);
        // A key with a large share of all values gets a partition alone, and then every thread.
        // Large bags get every thread where they lie.
        let fair_share = |bytes: usize| match has_bags {
            true => usize::MAX,
            false => (bytes / (4 * settings.threads)).max(settings.thresholds.partition_bytes),
        };
        shuffle.for_each_partition(
            |bytes| fair_share(bytes).min(settings.worker_bytes()),
            |partition, has_one_key| self.feed_rows(&ranks.answer(partition, has_one_key)?),
        )
    }

    /// Counts distinct values in a `shuffle` by key alone. A partition that is too large for that,
    /// or has values beyond 64 bits, is shuffled again by key and value.
    pub(crate) fn count_by_key(&self, values: &Grouping, shuffle: KeyShuffle<'j>) -> Result<()> {
        let (settings, key_types) = (self.job.settings, types_of(&self.grouping.keys));
        let by_value = KeyShuffle::new(self.job, types_of(&values.keys));
        let send = |piece| by_value.send(Label::default(), piece);
        shuffle.for_each_partition(
            |_| usize::MAX,
            |partition, _| {
                if partition.bytes() > settings.worker_bytes() {
                    let most_rows = settings.thresholds.bundle_rows;
                    let bundles = partition.into_bundles(most_rows, settings.worker_bytes());
                    return (bundles.into_par_iter())
                        .try_for_each(|bundle| send(bundle.into_piece()?));
                }
                let values = Values::open(partition, key_types.len())?;
                if !values.are_words() {
                    return values.pieces.into_iter().try_for_each(send);
                }
                let (keys, counts) = count_distinct(&values, &key_types)?;
                self.feed(Piece::Partials(Partials {
                    grouping: 0,
                    keys,
                    states: vec![States::from_summaries(&self.grouping.states[0], counts)?],
                }))
            },
        )?;
        self.merge_values(values, by_value)
    }

    /// Counts the rows of each key and value in a `shuffle` by both.
    pub(crate) fn merge_values(&self, values: &Grouping, shuffle: KeyShuffle<'j>) -> Result<()> {
        shuffle.for_each_partition(
            |_| self.job.settings.worker_bytes(),
            |partition, has_one_key| {
                let counted = merge(std::slice::from_ref(values), partition, has_one_key, 0)?;
                let mut rows = counted.keys;
                (rows.columns).push(Some(counted.states[0].answers(&Function::Count)?));
                self.feed_rows(&rows)
            },
        )
    }

    pub(crate) fn finish(self) -> Result<()> {
        let reducers = std::mem::take(&mut *lock(&self.idle_reducers));
        (reducers.into_par_iter()).try_for_each(|mut reducer| reducer.flush())
    }

    fn feed_rows(&self, rows: &Batch) -> Result<()> {
        self.feed(Piece::Rows(self.grouping.evaluator()(rows)?))
    }

    fn feed(&self, piece: Piece) -> Result<()> {
        let idle = lock(&self.idle_reducers).pop();
        let mut reducer = idle.unwrap_or_else(self.new_reducer);
        reducer.take(0, piece)?;
        lock(&self.idle_reducers).push(reducer);
        Ok(())
    }
}
