//! Drops the columns of subqueries that nothing reads, so that sources need not decode them.

use crate::expr::Expr;
use crate::{Field, Input, Plan, Type, Value};

pub(super) fn subqueries(plan: &mut Plan) {
    let Input::Subquery(inner) = &mut plan.input else {
        return;
    };
    let mut readers: Vec<&mut Expr> = plan.filters.iter_mut().collect();
    if let Some(aggregation) = &mut plan.aggregation {
        readers.extend(&mut aggregation.keys);
        for aggregate in &mut aggregation.aggregates {
            readers.extend(aggregate.arguments.iter_mut().chain(&mut aggregate.filter));
        }
    } else {
        readers.extend(&mut plan.outputs);
        readers.extend(plan.order.iter_mut().map(|key| &mut key.expr));
    }
    let mut read: Vec<_> = readers.iter().flat_map(|expr| expr.columns()).collect();
    read.sort_unstable();
    read.dedup();
    for expr in readers {
        *expr = expr.substitute(&|old, ty| Expr::column(read.partition_point(|at| *at < old), ty));
    }
    keep_outputs(inner, &read);
    if read.is_empty() {
        // A plan has at least one column.
        inner
            .outputs
            .push(Expr::literal(Value::Bool(true), Type::Bool));
        inner.schema.fields.push(Field::new("true", Type::Bool));
    }
    subqueries(inner);
}

/// Leaves the outputs at `positions`, in that order.
pub(super) fn keep_outputs(plan: &mut Plan, positions: &[usize]) {
    plan.outputs = positions
        .iter()
        .map(|at| plan.outputs[*at].clone())
        .collect();
    plan.schema = positions
        .iter()
        .map(|at| plan.schema.fields[*at].clone())
        .collect();
}
