//! The approximate aggregates.

use partwise_summary::{CountMin, DistinctCount, Estimate, Frequent, Quantiles, Summary, TopK};

use super::accumulator::{Each, Feeding};
use super::states::Answering;
use super::{Bound, Function};
use crate::group::{float_of_rank, rank_of_float, stable_hashes};
use crate::{Column, Result, Type, Value, text};

impl Function {
    fn pick<T>(&self, estimate: Estimate<T>) -> T {
        match self {
            Self::ApproxCountDistinct(_, bound)
            | Self::ApproxQuantile(_, bound)
            | Self::ApproxCountOf(_, bound) => match bound {
                Bound::Estimate => estimate.value,
                Bound::Low => estimate.low,
                Bound::High => estimate.high,
            },
            _ => estimate.value,
        }
    }
}

fn counts(function: &Function, estimates: impl Iterator<Item = Estimate<u64>>) -> Column {
    Column::Int(
        estimates
            .map(|estimate| function.pick(estimate) as i64)
            .collect::<Vec<_>>()
            .into(),
    )
}

impl Feeding for DistinctCount {
    fn feed(each: &mut Each<Self>, groups: &[u32], arguments: &[Column]) {
        each.for_each_run(
            groups,
            &stable_hashes(&arguments[0], each.types()[0]),
            Self::update_all,
        );
    }
}

impl Answering for DistinctCount {
    fn answers(sketches: &[Self], function: &Function, _: &[Type]) -> Result<Column> {
        Ok(counts(function, sketches.iter().map(Self::finish)))
    }
}

impl Feeding for CountMin {
    fn feed(each: &mut Each<Self>, groups: &[u32], arguments: &[Column]) {
        each.for_each(
            groups,
            &stable_hashes(&arguments[0], each.types()[0]),
            Self::update,
        );
    }
}

impl Answering for CountMin {
    fn answers(sketches: &[Self], function: &Function, types: &[Type]) -> Result<Column> {
        let Function::ApproxCountOf(value, _) = function else {
            unreachable!("Count-Min counts one value")
        };
        let hash = stable_hashes(&Column::from_values(types[0], [value]), types[0])[0];
        Ok(counts(
            function,
            sketches.iter().map(|sketch| sketch.estimate(hash)),
        ))
    }
}

impl Feeding for Quantiles {
    fn feed(each: &mut Each<Self>, groups: &[u32], arguments: &[Column]) {
        let ty = each.types()[0];
        let floats = arguments[0].cast(if ty.is_number() { ty } else { Type::Int }, Type::Float);
        let Ok(Column::Float(floats)) = floats else {
            unreachable!("every number has a nearest float")
        };
        each.for_each_run(groups, floats.values(), Self::update_all);
    }
}

impl Answering for Quantiles {
    fn answers(sketches: &[Self], function: &Function, types: &[Type]) -> Result<Column> {
        let Function::ApproxQuantile(quantile, _) = function else {
            unreachable!("a digest gives quantiles")
        };
        let values = sketches
            .iter()
            .map(|sketch| Some(function.pick(sketch.quantile(*quantile)?)));
        Ok(match types[0].is_time() {
            true => Column::Int(values.map(|value| Some(value?.round() as i64)).collect()),
            false => Column::Float(values.collect()),
        })
    }
}

/// Items that are not text are 128-bit integers whose bytes sort as the values do.
fn item_of(number: i128) -> [u8; 16] {
    (number ^ i128::MIN).to_be_bytes()
}

impl Feeding for TopK {
    fn feed(each: &mut Each<Self>, groups: &[u32], arguments: &[Column]) {
        let update_all = |sketch: &mut Self, numbers: &[i64]| {
            numbers
                .iter()
                .for_each(|&number| sketch.update(&item_of(number.into())));
        };
        let numbers: Vec<i64> = match &arguments[0].flatten() {
            Column::Text(array) => {
                let texts: Vec<_> = array.bytes_iter().collect();
                return each.for_each_run(groups, &texts, |sketch, texts| {
                    texts.iter().for_each(|text| sketch.update(text));
                });
            }
            Column::Wide(array) => {
                return each.for_each(groups, array.values(), |sketch, number| {
                    sketch.update(&item_of(*number))
                });
            }
            Column::Int(array) => return each.for_each_run(groups, array.values(), update_all),
            Column::Bool(array) => array.values().iter().map(i64::from).collect(),
            Column::Float(array) => array.values().iter().copied().map(rank_of_float).collect(),
            Column::Dictionary(_) => unreachable!("flattened above"),
        };
        each.for_each_run(groups, &numbers, update_all);
    }
}

impl Answering for TopK {
    fn answers(sketches: &[Self], _: &Function, types: &[Type]) -> Result<Column> {
        let list = |sketch| frequent_values_as_json(&frequent_values(sketch, types[0]), types[0]);
        Ok(Column::Text(sketches.iter().map(list).collect()))
    }
}

/// The most frequent values of a column of type `ty` with their counts, from its top-k state.
pub fn frequent_values(sketch: &TopK, ty: Type) -> Vec<(Value, Estimate<u64>)> {
    let value = |item: &[u8]| match item
        .try_into()
        .map(|bytes| i128::from_be_bytes(bytes) ^ i128::MIN)
    {
        Ok(number) if ty == Type::Bool => Value::Bool(number != 0),
        Ok(number) if ty == Type::Float => Value::Float(float_of_rank(number as i64)),
        Ok(number) if !ty.is_text() => Value::Int(number),
        _ => Value::Text(String::from_utf8_lossy(item).into()),
    };
    let entry = |Frequent { item, count }| (value(&item), count);
    sketch.finish().into_iter().map(entry).collect()
}

/// [`frequent_values`] as `approx_top_k` answers: a JSON array, unless there are none.
pub fn frequent_values_as_json(values: &[(Value, Estimate<u64>)], ty: Type) -> Option<String> {
    let entry = |(value, Estimate { low, high, .. }): &(Value, Estimate<u64>)| {
        let value = text::to_json(value, ty);
        format!(r#"{{"value":{value},"low":{low},"high":{high}}}"#)
    };
    let entries: Vec<_> = values.iter().map(entry).collect();
    (!entries.is_empty()).then(|| format!("[{}]", entries.join(",")))
}
