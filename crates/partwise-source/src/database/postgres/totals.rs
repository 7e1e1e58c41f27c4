//! One grouping as a `GROUP BY` on the server, and its result as partials.

use partwise_query::aggregate::{Grouping, Kind, Partials, State, States};
use partwise_query::{Batch, Result, Type, Value};
use partwise_summary::{Count, ExactSum, ExactVariance, Extreme, Number, Summary};

use super::expression::Translator;
use super::rounding::Floats;

/// What to select for a grouping: its keys, the number of rows, and the parts of its states.
pub(super) struct Totals {
    grouping: Grouping,
    /// The SQL and the type of each.
    pub(super) selected: Vec<(String, Type)>,
    /// The grouping's own filters.
    pub(super) conditions: Vec<String>,
    /// For each state, where its parts are among `selected`.
    parts: Vec<Vec<usize>>,
}

/// Some groups, from the server.
pub(super) struct Received {
    pub(super) partials: Partials,
    pub(super) rows: u64,
    /// For each state, its groups whose parts the server may have rounded.
    pub(super) rounded: Vec<Vec<Floats>>,
}

impl Totals {
    /// `None` unless the server can give every key and state. Sums of floats need `may_round`.
    pub(super) fn new(grouping: &Grouping, sql: &mut Translator, may_round: bool) -> Option<Self> {
        let keys = grouping
            .keys
            .iter()
            .map(|key| Some((sql.key(key)?, key.ty)));
        let mut selected = keys.collect::<Option<Vec<_>>>()?;
        selected.push(("count(*)".into(), Type::Int));
        let mut parts = Vec::new();
        for state in &grouping.states {
            let place = |part| {
                let known = selected.iter().position(|known| *known == part);
                known.unwrap_or_else(|| {
                    selected.push(part);
                    selected.len() - 1
                })
            };
            parts.push(
                parts_of(state, sql, may_round)?
                    .into_iter()
                    .map(place)
                    .collect(),
            );
        }
        let conditions = grouping.filters.iter().map(|filter| sql.value(filter));
        Some(Self {
            conditions: conditions.collect::<Option<_>>()?,
            grouping: grouping.clone(),
            selected,
            parts,
        })
    }

    pub(super) fn keys(&self) -> usize {
        self.grouping.keys.len()
    }

    /// The partials in some rows of the result, for the grouping at `position` of its recipe.
    pub(super) fn receive(&self, position: usize, result: &Batch) -> Result<Received> {
        let cells = |at: usize| (0..result.rows).map(move |row| result.column(at).value(row));
        let (mut states, mut rounded) = (Vec::new(), Vec::new());
        for (state, parts) in self.grouping.states.iter().zip(&self.parts) {
            let group = |row| {
                parts
                    .iter()
                    .map(|&at| result.column(at).value(row))
                    .collect()
            };
            let mut floats = Vec::new();
            states.push(states_of(state, (0..result.rows).map(group), &mut floats)?);
            rounded.push(floats);
        }
        let keys = (0..self.keys()).map(|at| result.column(at).clone());
        Ok(Received {
            partials: Partials {
                grouping: position,
                keys: Batch::new(result.rows, keys),
                states,
            },
            rows: cells(self.keys()).map(|rows| count(&rows)).sum(),
            rounded,
        })
    }
}

/// The aggregates from which [`states_of`] makes `state`.
fn parts_of(state: &State, sql: &mut Translator, may_round: bool) -> Option<Vec<(String, Type)>> {
    let filter = match &state.filter {
        Some(filter) => format!(" FILTER (WHERE {})", sql.value(filter)?),
        None => String::new(),
    };
    let (x, ty) = match (&state.arguments[..], state.kind) {
        ([], _) => ("*".into(), Type::Null),
        ([x], Kind::Min | Kind::Max) => (sql.ordered(x)?, x.ty),
        ([x], _) => (sql.value(x)?, x.ty),
        _ => return None,
    };
    let of = |name: &str, argument: &str, ty| (format!("{name}({argument}){filter}"), ty);
    let (count, scale) = (of("count", &x, Type::Int), ty.scale());
    let whole_sum = of("sum", &x, Type::Decimal(scale));
    Some(match (state.kind, ty) {
        (Kind::Count, _) => vec![count],
        (Kind::Min, Type::Bool) => vec![of("bool_and", &x, ty)],
        (Kind::Max, Type::Bool) => vec![of("bool_or", &x, ty)],
        (Kind::Min, _) => vec![of("min", &x, ty)],
        (Kind::Max, _) => vec![of("max", &x, ty)],
        (Kind::Sum, Type::Int | Type::Decimal(_)) => vec![count, whole_sum],
        (Kind::Variance, Type::Int | Type::Decimal(_)) => {
            let square = match ty {
                Type::Int => format!("{x}::int8 * {x}"),
                _ => format!("{x} * {x}"),
            };
            vec![
                count,
                whole_sum,
                of("sum", &square, Type::Decimal(2 * scale)),
            ]
        }
        (Kind::Sum, Type::Float) if may_round => {
            vec![
                count,
                of("sum", &x, ty),
                of("sum", &format!("abs({x})"), ty),
            ]
        }
        (Kind::Variance, Type::Float) if may_round => {
            let floats = ["sum", "var_pop", "min", "max"].map(|name| of(name, &x, ty));
            [count].into_iter().chain(floats).collect()
        }
        _ => return None,
    })
}

/// The summaries of `groups`, each given as the values of [`parts_of`].
fn states_of(
    state: &State,
    groups: impl Iterator<Item = Vec<Value>>,
    rounded: &mut Vec<Floats>,
) -> Result<States> {
    match state.kind {
        Kind::Min => extremes::<false>(state, groups),
        Kind::Max => extremes::<true>(state, groups),
        Kind::Sum => {
            let sums = groups.map(|parts| sum(&parts, rounded));
            States::from_summaries(state, sums.collect())
        }
        Kind::Variance => {
            let variances = groups.map(|parts| variance(&parts, rounded));
            States::from_summaries(state, variances.collect())
        }
        _ => {
            let counts = groups.map(|parts| Count::from(count(&parts[0])));
            States::from_summaries(state, counts.collect())
        }
    }
}

fn count(value: &Value) -> u64 {
    match *value {
        Value::Int(count) => count as u64,
        _ => 0,
    }
}

fn sum(parts: &[Value], rounded: &mut Vec<Floats>) -> ExactSum {
    let count = count(&parts[0]);
    match parts[1..] {
        [Value::Int(sum)] => ExactSum::from_total(count, sum.into()),
        [Value::Float(sum), Value::Float(magnitudes)] => {
            rounded.push(Floats {
                count: count as f64,
                sum,
                magnitudes,
                m2: 0.0,
            });
            ExactSum::from_total(count, sum.into())
        }
        _ => ExactSum::default(),
    }
}

fn variance(parts: &[Value], rounded: &mut Vec<Floats>) -> ExactVariance {
    use Value::{Float, Int};
    let count = count(&parts[0]);
    match parts[1..] {
        [Int(sum), Int(squares)] => ExactVariance::from_squares(count, sum.into(), squares.into()),
        // No relative bound holds for a variance of zero, but equal values need none.
        [_, _, Float(least), Float(most)] if least == most => {
            let mut summary = ExactVariance::default();
            summary.update_repeated(&Number::Float(least), count);
            summary
        }
        [Float(sum), Float(variance), ..] => {
            let floats = Floats::of_variance(count as f64, sum, variance);
            rounded.push(floats);
            ExactVariance::from_m2(count, sum.into(), floats.m2)
        }
        _ => ExactVariance::default(),
    }
}

fn extremes<const LARGEST: bool>(
    state: &State,
    groups: impl Iterator<Item = Vec<Value>>,
) -> Result<States> {
    macro_rules! collect {
        ($cell:ty, $($held:pat => $value:expr),+) => {{
            let summary = |mut parts: Vec<Value>| {
                let mut extreme = Extreme::<$cell, LARGEST>::default();
                match parts.remove(0) {
                    $($held => extreme.update($value),)+
                    _ => {}
                }
                extreme
            };
            States::from_summaries(state, groups.map(summary).collect())
        }};
    }
    match state.arguments[0].ty {
        Type::Decimal(_) => collect!(i128, Value::Int(cell) => &cell),
        Type::Float => collect!(f64, Value::Float(cell) => &cell),
        Type::Text | Type::Json => collect!(String, Value::Text(cell) => &cell),
        _ => collect!(i64, Value::Int(cell) => &(cell as i64), Value::Bool(cell) => &cell.into()),
    }
}
