//! `DISTINCT`, as a grouping.

use super::fault::Bind;
use super::grouping::{over_keys, push_unique};
use super::scope::check_readable;
use crate::aggregate::Aggregation;
use crate::expr::Expr;
use crate::{Input, Plan, SortKey};

/// The different rows of an answer, in any order.
pub(super) fn without_repeats(mut plan: Plan) -> Bind<Plan> {
    if (plan.offset, plan.limit) != (0, None) {
        plan = Plan::every_row(Input::Subquery(plan.into()));
    }
    plan.order.clear();
    distinct(plan)
}

/// `SELECT DISTINCT`: groups by every output.
pub(super) fn distinct(mut plan: Plan) -> Bind<Plan> {
    plan.schema.fields.iter().try_for_each(check_readable)?;
    if plan.aggregation.is_some() {
        let order = order_over(&std::mem::take(&mut plan.order), &plan.outputs)?;
        plan = Plan {
            order,
            ..Plan::every_row(Input::Subquery(plan.into()))
        };
    }
    let mut keys = Vec::new();
    for output in &mut plan.outputs {
        push_unique(&mut keys, output.clone());
        *output = over_keys(output, &keys, usize::MAX).expect("the output is a key");
    }
    plan.order = order_over(&plan.order, &keys)?;
    plan.aggregation = Some(Aggregation {
        keys,
        aggregates: Vec::new(),
    });
    Ok(plan)
}

/// The terms of `order`, over `keys` alone.
fn order_over(order: &[SortKey], keys: &[Expr]) -> Bind<Vec<SortKey>> {
    let term = |term: &SortKey| {
        let problem = "with DISTINCT, ORDER BY can use only what is selected";
        let expr = over_keys(&term.expr, keys, usize::MAX).map_err(|_| problem)?;
        Ok(SortKey { expr, ..*term })
    };
    order.iter().map(term).collect()
}
