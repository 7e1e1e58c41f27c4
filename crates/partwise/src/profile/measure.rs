//! The aggregates behind a profile, and how their states are read.

use partwise_query::aggregate::{
    Aggregate, Aggregation, Bound, Function, Partials, States, frequent_values,
};
use partwise_query::expr::Expr;
use partwise_query::{Field, Result, Schema, Type, Value};
use partwise_summary::{DistinctCount, Quantiles, Summary};

use super::{ColumnProfile, histogram};

pub(super) const DISTINCT: Function =
    Function::ApproxCountDistinct(DistinctCount::DEFAULT_PRECISION, Bound::Estimate);
pub(super) const QUANTILES: Function = Function::ApproxQuantile(0.5, Bound::Estimate);
pub(super) const TOP: Function = Function::ApproxTopK(5);

/// What is asked of a column of type `ty`.
fn functions(ty: Type) -> &'static [Function] {
    use Function::{Avg, Count, Max, Min, StddevSamp};
    match ty {
        Type::Unsupported => &[],
        _ if ty.is_number() => &[Count, Min, Max, DISTINCT, TOP, QUANTILES, Avg, StddevSamp],
        _ if ty.is_time() => &[Count, Min, Max, DISTINCT, TOP, QUANTILES],
        _ => &[Count, Min, Max, DISTINCT, TOP],
    }
}

/// The count of rows, then the [`functions`] of each column.
pub(super) fn aggregates(schema: &Schema) -> Vec<Aggregate> {
    let call = |function: &Function, argument: Option<Expr>| Aggregate {
        function: function.clone(),
        arguments: argument.into_iter().collect(),
        filter: None,
    };
    let mut aggregates = vec![call(&Function::Count, None)];
    for (at, Field { ty, .. }) in schema.fields.iter().enumerate() {
        let of_column = |function| call(function, Some(Expr::column(at, *ty)));
        aggregates.extend(functions(*ty).iter().map(of_column));
    }
    aggregates
}

/// The number of rows and the profile of each column, from the one group of `merged`.
pub(super) fn read(
    schema: &Schema,
    aggregation: &Aggregation,
    merged: &Partials,
) -> Result<(u64, Vec<ColumnProfile>)> {
    let places = aggregation.recipe().places;
    let mut states = places.iter().map(|(_, state)| &merged.states[*state]);
    let rows = count(states.next().expect("rows are always counted"))?;
    let mut columns = Vec::new();
    for field in &schema.fields {
        let mut column = ColumnProfile::of_nothing(field);
        for (function, states) in functions(field.ty).iter().zip(&mut states) {
            column.record(function, states, rows)?;
        }
        columns.push(column);
    }
    Ok((rows, columns))
}

fn count(states: &States) -> Result<u64> {
    match states.answers(&Function::Count)?.value(0) {
        Value::Int(count) => Ok(count as u64),
        other => unreachable!("{other:?} is no count"),
    }
}

impl ColumnProfile {
    fn of_nothing(field: &Field) -> Self {
        Self {
            name: field.name.clone(),
            ty: field.ty,
            nulls: None,
            distinct: None,
            min: None,
            max: None,
            mean: None,
            stddev: None,
            median: None,
            p95: None,
            top: Vec::new(),
            histogram: Vec::new(),
        }
    }

    fn record(&mut self, function: &Function, states: &States, rows: u64) -> Result<()> {
        let value = || -> Result<_> {
            Ok(Some(states.answers(function)?.value(0)).filter(|value| *value != Value::Null))
        };
        let float = |value| match value {
            Value::Float(float) => float,
            other => unreachable!("{other:?} is no float"),
        };
        match function {
            Function::Count => self.nulls = Some(rows - count(states)?),
            Function::Min => self.min = value()?,
            Function::Max => self.max = value()?,
            Function::Avg => self.mean = value()?.map(float),
            Function::StddevSamp => self.stddev = value()?.map(float),
            Function::ApproxCountDistinct(..) => {
                self.distinct = Some(states.summaries::<DistinctCount>()?[0].finish());
            }
            Function::ApproxTopK(_) => {
                self.top = frequent_values(&states.summaries()?[0], self.ty);
                self.top.retain(|(_, count)| count.high <= 2 * count.low);
            }
            _ => {
                let distribution = states.summaries::<Quantiles>()?[0].finish();
                self.median = distribution.quantile(0.5);
                self.p95 = distribution.quantile(0.95);
                self.histogram = histogram::of(&distribution, self.ty);
            }
        }
        Ok(())
    }
}
