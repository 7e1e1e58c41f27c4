//! Subqueries within expressions. They run while the query is checked and leave constants.

use std::rc::Rc;

use sqlparser::ast;

use super::fault::{Bind, Fault, query_start};
use super::scope::Scope;
use super::{literal, prune};
use crate::aggregate::Approximation;
use crate::expr::Expr;
use crate::{Type, Value};

/// The one column that a subquery gave.
pub(super) struct Answer {
    values: Vec<Value>,
    ty: Type,
    approximate: Option<Approximation>,
}

/// How much of a subquery's answer is needed.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    AnyRow,
    OneValue,
    AllValues,
}

impl Scope<'_, '_> {
    pub(super) fn exists(&mut self, query: &ast::Query) -> Bind<Expr> {
        Ok(literal::boolean(
            !self.answer(query, Need::AnyRow)?.values.is_empty(),
        ))
    }

    pub(super) fn single_value(&mut self, query: &ast::Query) -> Bind<Expr> {
        let answer = self.answer(query, Need::OneValue)?;
        match &answer.values[..] {
            [] => Ok(literal::null(answer.ty)),
            [value] => Ok(Expr::literal(value.clone(), answer.ty)),
            _ => Err("the subquery gives more than one row, where one value is needed".into()),
        }
    }

    pub(super) fn all_values(&mut self, query: &ast::Query) -> Bind<Vec<Expr>> {
        let answer = self.answer(query, Need::AllValues)?;
        let constant = |value: &Value| Expr::literal(value.clone(), answer.ty);
        Ok(answer.values.iter().map(constant).collect())
    }

    fn answer(&mut self, query: &ast::Query, need: Need) -> Bind<Rc<Answer>> {
        let key = std::ptr::from_ref(query);
        let answer = match self.binder.answers.get(&key) {
            Some(answer) => Rc::clone(answer),
            None => Rc::new(
                self.run(query, need)
                    .map_err(|fault| fault.at(query_start(query)))?,
            ),
        };
        self.binder.answers.insert(key, Rc::clone(&answer));
        self.borrowed = self.borrowed.take().or_else(|| answer.approximate.clone());
        Ok(answer)
    }

    fn run(&mut self, query: &ast::Query, need: Need) -> Bind<Answer> {
        let catalog = self.binder.catalog()?;
        let mut relation = self.binder.query(query).map_err(note_correlation)?;
        if need == Need::AnyRow {
            relation.plan.outputs[0] = literal::boolean(true);
            relation.plan.schema.fields[0].ty = Type::Bool;
        } else if relation.ends.len() > 1 {
            return Err("the subquery must select one column".into());
        }
        relation.ends = vec![None];
        prune::keep_outputs(&mut relation.plan, &[0]);
        let mut plan = relation.into_answer()?;
        match need {
            Need::AllValues => plan = super::distinct::without_repeats(plan)?,
            _ => plan.limit = Some(plan.limit.map_or(2, |limit| limit.min(2))),
        }
        prune::subqueries(&mut plan);
        let batches = catalog.run(&plan)?;
        let cells = batches
            .iter()
            .flat_map(|batch| (0..batch.rows).map(|row| batch.column(0).value(row)));
        let field = plan.schema.fields.swap_remove(0);
        Ok(Answer {
            values: cells.collect(),
            ty: field.ty,
            approximate: field.approximate,
        })
    }
}

fn note_correlation(mut fault: Fault) -> Fault {
    const NOTE: &str =
        " (correlated subqueries, which use the outer query's columns, are not supported)";
    if let Fault::Query { message, .. } = &mut fault
        && (message.starts_with("there is no column") || message.starts_with("there is no table"))
        && !message.ends_with(NOTE)
    {
        *message += NOTE;
    }
    fault
}
