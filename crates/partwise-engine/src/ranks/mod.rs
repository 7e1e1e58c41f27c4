//! Exact quantiles, from a partition that holds all the values of its keys.

mod ranked;
mod select;

use partwise_query::aggregate::{Aggregate, Function, Grouping};
use partwise_query::group::Grouper;
use partwise_query::source::Piece;
use partwise_query::{Batch, Column, Result, Type, Value};

use crate::job::Job;
use crate::shuffle::Partition;
use ranked::Ranked;
use select::{Entry, select_in_memory, select_in_passes};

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
        match self.value_type {
            Type::Text | Type::Json => self.answer_as::<String>(partition, has_one_key),
            Type::Decimal(_) => self.answer_as::<i128>(partition, has_one_key),
            _ => self.answer_as::<i64>(partition, has_one_key),
        }
    }

    fn answer_as<T: Ranked>(&self, partition: Partition, has_one_key: bool) -> Result<Batch> {
        let mut grouper = Grouper::new(self.key_types.iter().copied());
        let mut answers = vec![Vec::new(); self.aggregates.len()];
        if has_one_key && partition.rows() > self.most_entries {
            grouper.assign(&partition.parcels[0].batch()?.slice(0..1));
            let entries = |piece: &Piece| self.entries::<T>(piece);
            let mut total = 0;
            for parcel in &partition.parcels {
                total += match parcel.is_partials {
                    true => parcel.peek(weights)??.iter().flatten().sum(),
                    false => parcel.rows as u64,
                };
            }
            let select = |ranks: &[u64]| {
                select_in_passes(&partition, &entries, self.most_entries, ranks, total)
            };
            self.answer_group(total, select, &mut answers)?;
        } else {
            for mut entries in self.entries_by_group::<T>(partition, &mut grouper)? {
                let total = entries.iter().map(|entry| entry.weight).sum();
                self.answer_group(
                    total,
                    |ranks| Ok(select_in_memory(&mut entries, ranks, total)),
                    &mut answers,
                )?;
            }
        }
        let mut batch = grouper.into_keys();
        let columns = self
            .aggregates
            .iter()
            .zip(&answers)
            .map(|(aggregate, values)| Column::from_values(aggregate.ty(), values));
        batch.columns.extend(columns.map(Some));
        Ok(batch)
    }

    fn entries<T: Ranked>(&self, piece: &Piece) -> Result<Vec<Entry<T>>> {
        let values = T::read(piece.keys().column(self.key_types.len())).into_iter();
        Ok(match weights(piece)? {
            Some(weights) => values
                .zip(weights)
                .map(|(value, weight)| Entry { value, weight })
                .collect(),
            None => values.map(|value| Entry { value, weight: 1 }).collect(),
        })
    }

    fn entries_by_group<T: Ranked>(
        &self,
        partition: Partition,
        grouper: &mut Grouper,
    ) -> Result<Vec<Vec<Entry<T>>>> {
        let (mut groups, mut entries) = (Vec::with_capacity(partition.rows()), Vec::new());
        for parcel in partition.parcels {
            let piece = parcel.open()?;
            groups.extend_from_slice(grouper.assign(piece.keys()).of_row);
            entries.push(self.entries(&piece)?);
        }
        Ok(partwise_query::Routing::new(groups, grouper.count())
            .deal(entries.into_iter().flatten()))
    }

    /// Adds one answer for each aggregate. `select` gives the values at ascending ranks.
    fn answer_group<T: Ranked>(
        &self,
        total: u64,
        select: impl FnOnce(&[u64]) -> Result<Vec<T>>,
        answers: &mut [Vec<Value>],
    ) -> Result<()> {
        if total == 0 {
            answers
                .iter_mut()
                .for_each(|answers| answers.push(Value::Null));
            return Ok(());
        }
        let places = || {
            self.aggregates
                .iter()
                .map(|aggregate| Place::of(&aggregate.function, total))
        };
        let mut ranks: Vec<_> = places().flat_map(|place| [place.low, place.high]).collect();
        ranks.sort_unstable();
        ranks.dedup();
        let values = select(&ranks)?;
        let at =
            |rank| values[ranks.partition_point(|&known| known < rank)].to_value(self.value_type);
        for (place, answers) in places().zip(answers) {
            answers.push(match place.fraction {
                Some(fraction) => self.between(at(place.low), at(place.high), fraction),
                None => at(place.low),
            });
        }
        Ok(())
    }

    fn between(&self, low: Value, high: Value, fraction: f64) -> Value {
        let ty = self.value_type;
        match (low, high) {
            (Value::Float(low), Value::Float(high)) => {
                Value::Float(interpolate(low, high, fraction))
            }
            (Value::Int(low), Value::Int(high)) if ty.is_time() => {
                Value::Int(low + ((high - low) as f64 * fraction).round() as i128)
            }
            (Value::Int(low), Value::Int(high)) => Value::Float(
                interpolate(low as f64, high as f64, fraction) / 10_f64.powi(ty.scale().into()),
            ),
            _ => unreachable!("continuous quantiles take numbers and times"),
        }
    }
}

fn interpolate(low: f64, high: f64, fraction: f64) -> f64 {
    low + (high - low) * fraction
}

/// How often each row of `piece` occurs, unless that is once.
fn weights(piece: &Piece) -> Result<Option<Vec<u64>>> {
    let Piece::Partials(partials) = piece else {
        return Ok(None);
    };
    let Column::Int(counts) = partials.states[0].answers(&Function::Count)? else {
        unreachable!("counts are integers")
    };
    Ok(Some(
        counts.values().iter().map(|&count| count as u64).collect(),
    ))
}

/// Where a quantile lies among sorted values, counted from zero.
struct Place {
    low: u64,
    high: u64,
    /// How far from the low value to the high one, for a continuous quantile.
    fraction: Option<f64>,
}

impl Place {
    fn of(function: &Function, total: u64) -> Self {
        match *function {
            Function::QuantileCont(quantile) => {
                let position = (total - 1) as f64 * quantile;
                Self {
                    low: position as u64,
                    high: position.ceil() as u64,
                    fraction: Some(position.fract()),
                }
            }
            Function::QuantileDisc(quantile) => {
                // In decimals, as it was typed: 0.07 of 100 values is 7, not a little more.
                const UNIT: u128 = 1_000_000_000_000_000;
                let covered =
                    (u128::from(total) * (quantile * UNIT as f64).round() as u128).div_ceil(UNIT);
                let rank = (covered as u64).max(1) - 1;
                Self {
                    low: rank,
                    high: rank,
                    fraction: None,
                }
            }
            _ => unreachable!("only quantiles need ranks"),
        }
    }
}
