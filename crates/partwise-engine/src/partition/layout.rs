//! Rows in partitions, and the work that can be done on them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use partwise_model::{Constants, Scaling, Units, Work, skew};
use partwise_query::{Batch, Column, Error, Result, Schema, Type, Value};
use rayon::prelude::*;

use super::deal::Chunks;
use super::key::in_order;
use super::source::Partitions;
use super::{GroupBy, Key, Table};
use crate::Engine;

/// The most partitions that a [`Layout`] can have.
pub const MOST_PARTITIONS: usize = 1 << 16;

impl Engine {
    /// Puts the rows of `table` in one partition for each value of `key`. The partitions are in
    /// the order of their keys, NULL last, and each keeps the order of its rows.
    ///
    /// This is where the rows are taken to lie at the start, so it is not counted as work.
    ///
    /// # Errors
    /// The key fails on a row, or has more than [`MOST_PARTITIONS`] values.
    pub fn partition(&self, table: &Table, key: &Key) -> Result<Layout<'_>> {
        self.install(|| {
            let chunks = Chunks::of(std::slice::from_ref(table), self.settings());
            let numbered = key.number(&table.schema, &chunks.batches)?;
            let count = numbered.keys.rows;
            if count > MOST_PARTITIONS {
                return Err(Error::Value(format!(
                    "the key has {count} values, but a layout has at most {MOST_PARTITIONS} \
                     partitions; take a remainder of the key, or of its hash"
                )));
            }
            let (keys, ranks) = numbered.sort()?;
            let dealt = chunks.deal(self.settings(), &numbered.of_row, &ranks, count)?;
            Ok(Layout {
                engine: self,
                schema: table.schema.clone(),
                keys: (0..count).map(|rank| keys.value(rank)).collect(),
                partitions: tables(&table.schema, dealt.partitions),
                rows_moved: 0,
                time_moving: Duration::ZERO,
            })
        })
    }

    /// Answers `question` from the rows of one table, such as a partition.
    ///
    /// # Errors
    /// A column is missing or has a type that its function does not take, or a sum overflows.
    pub fn aggregate(&self, table: &Table, question: &GroupBy) -> Result<Table> {
        let source = Partitions {
            schema: table.schema.clone(),
            tables: [table.clone()].into(),
            pre_aggregates: false,
        };
        Ok(question.answer(self, source)?.0)
    }
}

/// Rows in partitions. Cloning shares them.
#[derive(Clone, Debug)]
pub struct Layout<'e> {
    engine: &'e Engine,
    schema: Schema,
    keys: Vec<Value>,
    partitions: Arc<[Table]>,
    /// By all redistributions that led here. Every outcome is charged with them.
    rows_moved: u64,
    time_moving: Duration,
}

impl Layout<'_> {
    /// The partitions.
    pub fn partitions(&self) -> &[Table] {
        &self.partitions
    }

    /// The key of each partition. After [`Layout::redistribute`] it is the partition's number.
    pub fn keys(&self) -> &[Value] {
        &self.keys
    }

    /// The rows of each partition.
    pub fn sizes(&self) -> Vec<u64> {
        let tables = self.partitions.iter();
        tables.map(|table| table.len() as u64).collect()
    }

    /// The largest partition over the mean one. `None` without rows.
    pub fn skew(&self) -> Option<f64> {
        skew(&self.sizes())
    }

    /// Whether each value of `key` lies in one partition only, so that a question about each
    /// value needs no row to move.
    ///
    /// # Errors
    /// The key fails on a row.
    pub fn is_aligned_with(&self, key: &Key) -> Result<bool> {
        let chunks = Chunks::of(&self.partitions, self.engine.settings());
        let numbered = (self.engine).install(|| key.number(&self.schema, &chunks.batches))?;
        let mut homes = vec![None; numbered.keys.rows];
        let mut batches = numbered.of_row.iter().zip(chunks.origins);
        Ok(batches.all(|(keys, origin)| {
            (keys.iter()).all(|&key| *homes[key as usize].get_or_insert(origin) == origin)
        }))
    }

    /// Moves rows until the layout is aligned with `key`, and keeps the number of partitions.
    ///
    /// An integer goes to the partition of its remainder, and NULL to the first. Keys of other
    /// types are dealt round in their sorted order. The rows that change partition, and the time,
    /// are charged to every outcome of the new layout.
    ///
    /// # Errors
    /// The key fails on a row.
    pub fn redistribute(&self, key: &Key) -> Result<Self> {
        let (start, settings) = (Instant::now(), self.engine.settings());
        let count = self.partitions.len();
        let dealt = self.engine.install(|| {
            let chunks = Chunks::of(&self.partitions, settings);
            let numbered = key.number(&self.schema, &chunks.batches)?;
            let remainder = |number: i64| number.rem_euclid(count as i64) as u32;
            let partition_of_key: Vec<_> = match (numbered.ty, numbered.keys.column(0)) {
                (Type::Int, Column::Int(keys)) => {
                    keys.iter().map(|key| key.map_or(0, remainder)).collect()
                }
                _ => (numbered.sort()?.1.into_iter().map(i64::from).map(remainder)).collect(),
            };
            chunks.deal(settings, &numbered.of_row, &partition_of_key, count)
        })?;
        Ok(Self {
            engine: self.engine,
            schema: self.schema.clone(),
            keys: (0..count as i128).map(Value::Int).collect(),
            partitions: tables(&self.schema, dealt.partitions),
            rows_moved: self.rows_moved + dealt.rows_moved,
            time_moving: self.time_moving + start.elapsed(),
        })
    }

    /// Calls `work` with each partition, on the engine's threads. Each result counts as one
    /// shuffled row.
    ///
    /// # Errors
    /// That of the first partition on which `work` fails.
    pub fn run<T: Send>(
        &self,
        work: impl Fn(&Table) -> Result<T> + Sync,
    ) -> Result<Outcome<Vec<T>>> {
        let start = Instant::now();
        let results = self.partitions.par_iter().with_max_len(1).map(&work);
        let results = self.engine.install(|| in_order(results))?;
        Ok(self.outcome(start, results.len() as u64, results))
    }

    /// Reduces each partition to a partial for each of its groups, and merges those by key. Every
    /// partial counts as one shuffled row.
    ///
    /// A measure that needs every value, such as a median, also sends a partial for each distinct
    /// value in a group.
    ///
    /// # Errors
    /// As for [`Engine::aggregate`].
    pub fn aggregate(&self, question: &GroupBy) -> Result<Outcome<Table>> {
        let start = Instant::now();
        let source = Partitions {
            schema: self.schema.clone(),
            tables: self.partitions.clone(),
            pre_aggregates: true,
        };
        let (answer, receipt) = question.answer(self.engine, source)?;
        Ok(self.outcome(start, receipt.rows_transferred, answer))
    }

    fn outcome<T>(&self, start: Instant, results_sent: u64, answer: T) -> Outcome<T> {
        let work = Work::of_partitions(&self.sizes(), self.rows_moved + results_sent);
        Outcome {
            answer,
            work,
            rows_moved: self.rows_moved,
            units: Constants::default().price(&work),
            elapsed: self.time_moving + start.elapsed(),
        }
    }
}

fn tables(schema: &Schema, partitions: Vec<Vec<Batch>>) -> Arc<[Table]> {
    let table = |batches| Table {
        schema: schema.clone(),
        batches,
    };
    partitions.into_iter().map(table).collect()
}

/// An answer, with what it cost.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome<T> {
    /// What was computed.
    pub answer: T,
    /// What was counted. [`Constants::price`] prices it at constants of your own.
    pub work: Work,
    /// Those of the shuffled rows that were redistributed. The others are partials or results.
    pub rows_moved: u64,
    /// The price of `work` at the default [`Constants`].
    pub units: Units,
    /// Wall time, redistribution included.
    pub elapsed: Duration,
}

impl<T> Outcome<T> {
    /// The same cost, with another answer made of this one.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Outcome<U> {
        Outcome {
            answer: change(self.answer),
            work: self.work,
            rows_moved: self.rows_moved,
            units: self.units,
            elapsed: self.elapsed,
        }
    }

    /// How the cost grows with the data, if the number of groups stays. `None` without rows.
    pub fn scaling(&self) -> Option<Scaling> {
        Scaling::of(&self.work, self.work.rows_shuffled - self.rows_moved)
    }
}
