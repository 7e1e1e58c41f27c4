//! Exact quantiles.

use partwise_query::aggregate::{Aggregate, Function, Grouping, Position};
use partwise_query::group::Grouper;
use partwise_query::source::Piece;
use partwise_query::{Batch, Column, Result, Type, Value};

use super::ranked::Ranked;
use super::select::{select_in_memory, select_in_passes};
use super::words::select_words;
use super::{Group, Values, entries, weights};
use crate::job::Job;
use crate::shuffle::Partition;

/// Answers the quantiles of one value grouping.
pub(crate) struct Ranks<'r> {
    key_types: Vec<Type>,
    value_type: Type,
    aggregates: &'r [&'r Aggregate],
    /// A single key with more entries than this is searched in passes, on all threads.
    most_entries: usize,
}

impl<'r> Ranks<'r> {
    pub(crate) fn new(job: &Job, values: &Grouping, aggregates: &'r [&'r Aggregate]) -> Self {
        let mut key_types: Vec<_> = values.keys.iter().map(|key| key.ty).collect();
        let value_type = key_types.pop().expect("the value is the last key");
        let bytes = job
            .settings
            .worker_bytes()
            .min(4 * job.settings.thresholds.partition_bytes);
        Self {
            key_types,
            value_type,
            aggregates,
            most_entries: (bytes / 32).max(1),
        }
    }

    /// The keys, then a column for each aggregate. With `has_one_key` the partition may have any size.
    pub(crate) fn answer(&self, partition: Partition, has_one_key: bool) -> Result<Batch> {
        let mut grouper = Grouper::new(self.key_types.iter().copied());
        let mut answers = vec![Vec::new(); self.aggregates.len()];
        let (keys, found) = (&mut grouper, &mut answers[..]);
        if has_one_key && partition.rows() > self.most_entries {
            keys.assign(&partition.parcels[0].batch()?.slice(0..1));
            match self.value_type {
                ty if ty.is_text() => self.in_passes::<String>(&partition, found),
                Type::Decimal(_) => self.in_passes::<i128>(&partition, found),
                _ => self.in_passes::<i64>(&partition, found),
            }?;
        } else {
            let values = Values::open(partition, self.key_types.len())?;
            match self.value_type {
                _ if values.are_words() => self.each(values.by_group(keys)?, select_words, found),
                Type::Decimal(_) => self.each(values.by_group::<i128>(keys)?, in_entries, found),
                _ => self.each(values.by_group::<String>(keys)?, in_entries, found),
            }?;
        }
        let mut batch = grouper.into_keys();
        for (aggregate, found) in self.aggregates.iter().zip(&answers) {
            batch
                .columns
                .push(Some(self.column(&aggregate.function, found)?));
        }
        Ok(batch)
    }

    fn in_passes<T: Ranked>(
        &self,
        partition: &Partition,
        answers: &mut [Vec<Found>],
    ) -> Result<()> {
        let entries = |piece: &Piece| entries::<T>(piece, self.key_types.len());
        let mut total = 0;
        for parcel in &partition.parcels {
            total += match parcel.is_partials {
                true => parcel.peek(weights)??.iter().flatten().sum(),
                false => parcel.rows as u64,
            };
        }
        let select =
            |ranks: &[u64]| select_in_passes(partition, &entries, self.most_entries, ranks, total);
        self.answer_group(total, select, answers)
    }

    fn each<T: Ranked>(
        &self,
        groups: Vec<Group<T>>,
        select: impl Fn(Group<T>, &[u64]) -> Vec<T>,
        answers: &mut [Vec<Found>],
    ) -> Result<()> {
        groups.into_iter().try_for_each(|group| {
            self.answer_group(group.weight(), |ranks| Ok(select(group, ranks)), answers)
        })
    }

    /// Adds what is found for each aggregate. `select` gives the values at ascending ranks.
    fn answer_group<T: Ranked>(
        &self,
        total: u64,
        select: impl FnOnce(&[u64]) -> Result<Vec<T>>,
        answers: &mut [Vec<Found>],
    ) -> Result<()> {
        let wanted = || {
            self.aggregates
                .iter()
                .map(|aggregate| ranks_around(&aggregate.function, total))
        };
        let mut ranks: Vec<_> = wanted().flatten().flatten().collect();
        ranks.sort_unstable();
        ranks.dedup();
        let values = select(&ranks)?;
        let at =
            |rank| values[ranks.partition_point(|&known| known < rank)].to_value(self.value_type);
        for (around, answers) in wanted().zip(answers) {
            let values = around.map_or([Value::Null, Value::Null], |around| around.map(at));
            answers.push(Found { total, values });
        }
        Ok(())
    }

    fn column(&self, function: &Function, found: &[Found]) -> Result<Column> {
        let ty = self.value_type;
        let [below, above] = [0, 1]
            .map(|side| Column::from_values(ty, found.iter().map(|found| &found.values[side])));
        let Function::QuantileCont(quantile) = *function else {
            return Ok(below);
        };
        let positions = found
            .iter()
            .map(|found| Position::new(found.total, quantile));
        let numbers = |column: Column| {
            if ty.is_time() {
                Ok(column)
            } else {
                column.cast(ty, Type::Float)
            }
        };
        Ok(match (numbers(below)?, numbers(above)?) {
            (Column::Float(below), Column::Float(above)) => {
                let between = |(row, position): (usize, Option<Position>)| {
                    Some(position?.interpolate(below.value(row), above.value(row)))
                };
                Column::Float(positions.enumerate().map(between).collect())
            }
            (Column::Int(below), Column::Int(above)) => {
                // Only the distance is a float: a time itself may have more digits than one holds.
                let between = |(row, position): (usize, Option<Position>)| {
                    let step = position?
                        .interpolate(0.0, above.value(row).abs_diff(below.value(row)) as f64);
                    Some(
                        below
                            .value(row)
                            .saturating_add_unsigned(step.round() as u64),
                    )
                };
                Column::Int(positions.enumerate().map(between).collect())
            }
            _ => unreachable!("continuous quantiles take numbers and times"),
        })
    }
}

/// The values at either side of one group's quantile.
#[derive(Clone)]
struct Found {
    total: u64,
    values: [Value; 2],
}

fn in_entries<T: Ranked>(mut group: Group<T>, ranks: &[u64]) -> Vec<T> {
    let total = group.weight();
    select_in_memory(&mut group.entries, ranks, total)
}

/// The ranks, from zero, at either side of a quantile of `total` values, if there are any.
fn ranks_around(function: &Function, total: u64) -> Option<[u64; 2]> {
    match *function {
        Function::QuantileCont(quantile) => {
            Position::new(total, quantile).map(|position| [position.below, position.above])
        }
        Function::QuantileDisc(quantile) => {
            // In decimals, as it was typed: 0.07 of 100 values is 7, not a little more.
            const UNIT: u128 = 1_000_000_000_000_000;
            let covered =
                (u128::from(total) * (quantile * UNIT as f64).round() as u128).div_ceil(UNIT);
            (total > 0).then(|| [(covered as u64).max(1) - 1; 2])
        }
        _ => unreachable!("only quantiles need ranks"),
    }
}
