//! One `SELECT`: its list, filter, grouping and order.

use sqlparser::ast;

use super::distinct::distinct;
use super::fault::{Bind, start};
use super::from::Table;
use super::query::Relation;
use super::scalar::unbracketed;
use super::scope::{Clause, Form, Scope};
use super::{Binder, bounds, guesses, typing};
use crate::expr::{Expr, Op};
use crate::{Field, Input, Plan, Schema, Value};

/// The supported clauses. No select list stands for `*`.
#[derive(Default)]
pub(super) struct Clauses<'q> {
    pub(super) distinct: bool,
    pub(super) list: &'q [ast::SelectItem],
    pub(super) filter: Option<&'q ast::Expr>,
    pub(super) group_by: Option<&'q ast::GroupByExpr>,
    pub(super) having: Option<&'q ast::Expr>,
    pub(super) order: Option<&'q ast::OrderBy>,
}

impl Binder<'_> {
    pub(super) fn select(
        &mut self,
        select: &ast::Select,
        order: Option<&ast::OrderBy>,
    ) -> Bind<Relation> {
        let ast::Select {
            select_token,
            // Hints are comments, and the other three only record the order of words.
            optimizer_hints: _,
            top_before_distinct: _,
            window_before_qualify: _,
            flavor: _,
            distinct,
            select_modifiers,
            top,
            projection,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection,
            connect_by,
            group_by,
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify,
            value_table_mode,
        } = select;
        let place = select_token.0.span;
        let unsupported = [
            (
                matches!(distinct, Some(ast::Distinct::On(_))),
                "DISTINCT ON",
            ),
            (
                select_modifiers.is_some() || value_table_mode.is_some(),
                "SELECT with a modifier",
            ),
            (top.is_some(), "TOP (write LIMIT)"),
            (exclude.is_some(), "EXCLUDE without *"),
            (into.is_some(), "INTO"),
            (!lateral_views.is_empty(), "LATERAL VIEW"),
            (prewhere.is_some(), "PREWHERE"),
            (!connect_by.is_empty(), "CONNECT BY"),
            (!cluster_by.is_empty(), "CLUSTER BY"),
            (!distribute_by.is_empty(), "DISTRIBUTE BY"),
            (!sort_by.is_empty(), "SORT BY"),
            (!named_window.is_empty(), "WINDOW, like window functions,"),
            (qualify.is_some(), "QUALIFY, like window functions,"),
        ];
        self.text.refuse(&unsupported, place)?;
        let (input, table) = self.from(from, place)?;
        let clauses = Clauses {
            distinct: matches!(distinct, Some(ast::Distinct::Distinct)),
            list: projection,
            filter: selection.as_ref(),
            group_by: Some(group_by),
            having: having.as_ref(),
            order,
        };
        let source = match &input {
            Input::Table(source, schema) => Some((source.clone(), schema.clone())),
            _ => None,
        };
        self.clauses(input, table, &clauses).or_else(|fault| {
            let doubted = std::mem::take(&mut self.doubted);
            if let Some((source, schema)) = source {
                guesses::settle(&*source, &schema, doubted)?;
            }
            Err(fault)
        })
    }

    pub(super) fn clauses(
        &mut self,
        input: Input,
        mut table: Table,
        clauses: &Clauses,
    ) -> Bind<Relation> {
        let mut filters = std::mem::take(&mut table.filters);
        let mut scope = Scope::new(self, &table, input.schema());
        scope.expand(clauses.list)?;
        let (mut outputs, mut borrowed) = (Vec::new(), Vec::new());
        for position in 0..scope.items.len() {
            outputs.push(scope.item(position, Clause::groups("SELECT"))?);
            borrowed.push(scope.borrowed.take());
        }
        let mentions = scope.mentions.len();
        if let Some(written) = clauses.filter {
            split_conjunction(
                scope.root_condition(written, Clause::rows("WHERE"))?,
                &mut filters,
            );
        }
        if let Some(group_by) = clauses.group_by {
            scope.group_by(group_by, &outputs)?;
        }
        scope.mentions.truncate(mentions);
        let borrowed_for_rows = scope.borrowed.take();
        let having = clauses
            .having
            .map(|it| scope.root_condition(it, Clause::groups("HAVING")));
        let having = having.transpose()?;
        let names = scope.output_names();
        let order = clauses
            .order
            .map(|order| scope.order_by(order, &names, &outputs));
        let order = order.transpose()?.unwrap_or_default();

        // `GROUP BY ()` has no key, yet asks for one group.
        let lists_keys = matches!(clauses.group_by, Some(ast::GroupByExpr::Expressions(keys, _)) if !keys.is_empty());
        let grouped = lists_keys
            || !scope.keys.is_empty()
            || !scope.aggregates.is_empty()
            || having.is_some();
        if grouped {
            // An aggregate is no surer than the choice of the rows behind it.
            let choice = scope.approximation(filters.iter().chain(&scope.keys));
            let (choice, width) = (choice.or(borrowed_for_rows), scope.width());
            scope.ends[..width].fill(None);
            for field in &mut scope.fields[width..] {
                field.approximate = field.approximate.take().or_else(|| choice.clone());
            }
        }
        let (mut schema, ends) = scope.describe(names, &mut outputs, borrowed);
        schema.make_names_unique();
        let mut plan = Plan {
            filters,
            having,
            order,
            ..Plan::new(input, outputs, schema)
        };
        if grouped {
            scope.group(&mut plan)?;
        }
        if clauses.distinct {
            plan = distinct(plan)?;
        }
        Ok(Relation {
            plan,
            ends,
            terms: 0,
        })
    }
}

fn split_conjunction(condition: Expr, filters: &mut Vec<Expr>) {
    match condition.op {
        Op::And => {
            for term in condition.arguments {
                split_conjunction(term, filters);
            }
        }
        Op::Literal(Value::Bool(true)) => {}
        _ => filters.push(typing::prunable(condition)),
    }
}

impl Scope<'_, '_> {
    pub(super) fn root_condition(&mut self, written: &ast::Expr, clause: Clause) -> Bind<Expr> {
        let condition = typing::condition(self.root(written, clause)?);
        condition.map_err(|fault| self.explain(fault).at(start(written)))
    }

    fn output_names(&self) -> Vec<String> {
        let column = |name: &ast::Ident| match self.find_column(&name.value) {
            Some(column) => self.table.columns[column].0.clone(),
            None => name.value.clone(),
        };
        let names = self.items.iter().map(|item| match (item.alias, item.form) {
            (Some(alias), _) => alias.to_owned(),
            (_, Form::Column(column)) => self.table.columns[column].0.clone(),
            (_, Form::Written(written)) => match unbracketed(written) {
                ast::Expr::Identifier(name) => column(name),
                ast::Expr::CompoundIdentifier(parts) => column(&parts[parts.len() - 1]),
                // A subquery may name a database.
                other => crate::text::without_passwords(&super::names::of(other)),
            },
        });
        names.collect()
    }

    /// The schema of `outputs`, to which it adds the ends of their intervals if those are wanted.
    fn describe(
        &self,
        names: Vec<String>,
        outputs: &mut Vec<Expr>,
        borrowed: Vec<Option<crate::aggregate::Approximation>>,
    ) -> (Schema, Vec<Option<[usize; 2]>>) {
        let (mut fields, mut end_fields, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for (at, (name, borrowed)) in names.into_iter().zip(borrowed).enumerate() {
            let ty = outputs[at].ty;
            let mut field = self.derived_field(name, ty, &outputs[at..=at]);
            let derivable = borrowed.is_none();
            field.approximate = field.approximate.or(borrowed);
            let bounded = self.binder.options.bounds
                && field.approximate.is_some()
                && (ty.is_number() || ty.is_time());
            ends.push(bounded.then(|| [outputs.len(), outputs.len() + 1]));
            if bounded {
                let interval = bounds::interval(&outputs[at], self).filter(|_| derivable);
                let unknown = || [(); 2].map(|()| Expr::literal(Value::Null, ty));
                outputs.extend(interval.unwrap_or_else(unknown));
                end_fields.extend(
                    ["low", "high"].map(|end| Field::new(format!("{}_{end}", field.name), ty)),
                );
            }
            fields.push(field);
        }
        (fields.into_iter().chain(end_fields).collect(), ends)
    }
}
