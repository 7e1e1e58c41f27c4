//! Divides a plan into the steps of a job and the rest, which the driver does.
//!
//! Each aggregation ends a step with its partials, and begins the next by merging them. No task
//! knows the order of the whole, so rows carry the values that decide it as further columns.
//! The first `LIMIT` ends the job: each task keeps as many rows as may be needed.

use partwise_query::aggregate::{Aggregate, Aggregation, Function};
use partwise_query::expr::Expr;
use partwise_query::{Field, Input, Plan, Schema, SortKey};

use super::SortColumn;
use super::wire::{Level, stack};

pub(super) struct Division<'p> {
    /// For each step, its input's columns and its levels.
    pub(super) steps: Vec<(Schema, Vec<Level>)>,
    /// Orders and cuts the last step's rows, and drops their further columns.
    pub(super) gathering: Level,
    /// The levels outside that, innermost first.
    pub(super) rest: Vec<&'p Plan>,
}

/// Where the only aggregate counts distinct values, groups by key and value first. The values
/// then spread over all buckets, however few the groups are.
pub(super) fn spread_distinct_counts(plan: &mut Plan) {
    if let Input::Subquery(inner) = &mut plan.input {
        spread_distinct_counts(inner);
    }
    let Some(Aggregation { keys, aggregates }) = &mut plan.aggregation else {
        return;
    };
    let is_plain =
        |only: &Aggregate| only.function == Function::CountDistinct && only.filter.is_none();
    if !matches!(&aggregates[..], [only] if is_plain(only)) {
        return;
    }
    let pairs: Vec<Expr> = keys
        .iter()
        .chain(&aggregates[0].arguments)
        .cloned()
        .collect();
    let column = |(at, key): (usize, &Expr)| Expr::column(at, key.ty);
    let columns: Vec<Expr> = pairs.iter().enumerate().map(column).collect();
    aggregates[0].function = Function::Count;
    aggregates[0].arguments = columns[keys.len()..].to_vec();
    *keys = columns[..keys.len()].to_vec();
    let level = Level {
        filters: std::mem::take(&mut plan.filters),
        schema: pairs.iter().map(|key| Field::new("key", key.ty)).collect(),
        aggregation: Some(Aggregation {
            keys: pairs,
            aggregates: Vec::new(),
        }),
        outputs: columns,
        ..Level::default()
    };
    let input = std::mem::replace(&mut plan.input, Input::OneRow);
    plan.input = Input::Subquery(stack(input, &[level]).into());
}

/// With `unordered`, groups need not come by key.
pub(super) fn divide(plan: &Plan, unordered: bool) -> Division<'_> {
    let mut rest = plan.levels();
    let is_cut = |level: &&Plan| level.offset > 0 || level.limit.is_some();
    let spread: Vec<_> = match rest.iter().position(is_cut) {
        Some(first) => rest.drain(..=first).collect(),
        None => std::mem::take(&mut rest),
    };
    let last = spread[spread.len() - 1];

    let mut input = spread[0].input.schema().clone();
    let mut steps = vec![(input.clone(), Vec::new())];
    let (mut order, mut is_order_asked) = (Vec::<SortColumn>::new(), false);
    for plan in spread {
        let mut level = Level {
            filters: plan.filters.clone(),
            aggregation: plan.aggregation.clone(),
            having: plan.having.clone(),
            outputs: plan.outputs.clone(),
            schema: plan.schema.clone(),
            ..Level::default()
        };
        let ties = match &plan.aggregation {
            Some(aggregation) => {
                levels_of_last(&mut steps).push(level.clone());
                steps.push((input, Vec::new()));
                level.filters.clear();
                is_order_asked = false;
                let keys = aggregation.keys.iter().enumerate();
                let ascending = keys.map(|(position, key)| SortKey {
                    expr: Expr::column(position, key.ty),
                    descending: false,
                    nulls_first: false,
                });
                ascending.collect()
            }
            None => Vec::from_iter(order.iter().map(|column| SortKey {
                expr: Expr::column(column.position, input.fields[column.position].ty),
                descending: column.descending,
                nulls_first: column.nulls_first,
            })),
        };
        is_order_asked |= !plan.order.is_empty() || is_cut(&plan);
        order = (plan.order.iter().chain(&ties).map(|key| level.carry(key))).collect();
        if let Some(limit) = plan.limit {
            level.order.clone_from(&order);
            level.limit = Some(limit.saturating_add(plan.offset));
        }
        input = level.schema.clone();
        levels_of_last(&mut steps).push(level);
    }

    if unordered && !is_order_asked {
        order.clear();
    }

    let gathering = Level {
        outputs: Expr::columns_of(&input),
        schema: last.schema.clone(),
        order,
        offset: last.offset,
        limit: last.limit,
        ..Level::default()
    };
    Division {
        steps,
        gathering,
        rest,
    }
}

fn levels_of_last(steps: &mut [(Schema, Vec<Level>)]) -> &mut Vec<Level> {
    &mut steps.last_mut().expect("there is a first step").1
}

impl Level {
    /// Makes `key` one of the outputs.
    fn carry(&mut self, key: &SortKey) -> SortColumn {
        let known = self.outputs.iter().position(|output| *output == key.expr);
        let position = known.unwrap_or_else(|| {
            self.outputs.push(key.expr.clone());
            self.schema.fields.push(Field::new("order", key.expr.ty));
            self.outputs.len() - 1
        });
        SortColumn {
            position,
            descending: key.descending,
            nulls_first: key.nulls_first,
        }
    }
}

/// The columns of `schema`, named by position, since an answer's own names may repeat.
pub(super) fn numbered(schema: &Schema) -> Schema {
    let fields = schema.fields.iter().enumerate();
    (fields.map(|(at, field)| Field::new(format!("c{at}"), field.ty))).collect()
}
