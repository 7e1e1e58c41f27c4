//! One `SELECT`: its list, filter, grouping and order.

use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::fault::{Bind, Fault, start};
use super::from::Table;
use super::query::{Relation, make_names_unique};
use super::scalar::unbracketed;
use super::scope::{Clause, Form, Scope, check_readable};
use super::{Binder, bounds, literal, typing};
use crate::aggregate::Aggregation;
use crate::expr::{Expr, Op, identifier};
use crate::source::{Push, Request, Source};
use crate::{Field, Input, Plan, Schema, SortKey, Type, Value, same_name};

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
                settle(&*source, &schema, doubted)?;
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
        make_names_unique(&mut schema);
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

/// Has `source` check the types that it guessed for `columns`, which restarts the query if one
/// was wrong: `code = 'A7'` is no fault when a late row shows that `code` is text.
fn settle(source: &dyn Source, schema: &Schema, mut columns: Vec<usize>) -> crate::Result<()> {
    columns.retain(|at| {
        schema
            .fields
            .get(*at)
            .is_some_and(|field| !field.ty.is_text())
    });
    columns.sort_unstable();
    columns.dedup();
    if columns.is_empty() {
        return Ok(());
    }
    let request = Request {
        schema,
        columns: &columns,
        filters: &[],
        aggregation: None,
        push: Push::Columns,
    };
    source
        .plan(&request)?
        .iter()
        .try_for_each(|scan| scan.settle())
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

fn push_unique(exprs: &mut Vec<Expr>, expr: Expr) {
    if !exprs.contains(&expr) {
        exprs.push(expr);
    }
}

/// `expr` over `keys` followed by the columns from `width` on. Fails with the position of an
/// earlier column that is not within a key.
fn over_keys(expr: &Expr, keys: &[Expr], width: usize) -> Result<Expr, usize> {
    let mut loose = None;
    let rewritten = expr.rewrite(&mut |node| {
        let position = match (&node.op, keys.iter().position(|key| key == node)) {
            (Op::Literal(_), _) => return None,
            (_, Some(key)) => key,
            (&Op::Column(position), _) if position >= width => keys.len() + position - width,
            (&Op::Column(position), _) => *loose.get_or_insert(position),
            _ => return None,
        };
        Some(Expr::column(position, node.ty))
    });
    loose.map_or(Ok(rewritten), Err)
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

/// The different rows of an answer, in any order.
pub(super) fn without_repeats(mut plan: Plan) -> Bind<Plan> {
    if (plan.offset, plan.limit) != (0, None) {
        plan = Plan::every_row(Input::Subquery(plan.into()));
    }
    plan.order.clear();
    distinct(plan)
}

/// `SELECT DISTINCT`: groups by every output.
fn distinct(mut plan: Plan) -> Bind<Plan> {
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

impl Scope<'_, '_> {
    pub(super) fn root_condition(&mut self, written: &ast::Expr, clause: Clause) -> Bind<Expr> {
        let condition = typing::condition(self.root(written, clause)?);
        condition.map_err(|fault| self.explain(fault).at(start(written)))
    }

    /// The select item that a number in `GROUP BY` or `ORDER BY` stands for.
    fn ordinal(&self, written: &ast::Expr, clause: &str) -> Bind<Option<usize>> {
        let (count, written) = (self.items.len(), unbracketed(written));
        let problem = match written {
            _ if literal::written_text(written).is_some() => {
                format!("{clause} 'text' has no effect; a column's name goes in double quotes")
            }
            ast::Expr::Value(ast::ValueWithSpan {
                value: ast::Value::Number(number, _),
                ..
            }) => match number.parse::<usize>() {
                Ok(number) if (1..=count).contains(&number) => return Ok(Some(number - 1)),
                _ => format!("{clause} {number} is not a selected column: use 1 to {count}"),
            },
            ast::Expr::UnaryOp {
                op: ast::UnaryOperator::Minus,
                expr,
            } if matches!(**expr, ast::Expr::Value(_)) => {
                format!("{clause} {written} is not a selected column: use 1 to {count}")
            }
            _ => return Ok(None),
        };
        Err(Fault::new(problem, start(written)))
    }

    fn group_by(&mut self, group_by: &ast::GroupByExpr, outputs: &[Expr]) -> Bind<()> {
        match group_by {
            ast::GroupByExpr::All(modifiers) if modifiers.is_empty() => {
                for output in outputs {
                    if output
                        .columns()
                        .iter()
                        .max()
                        .is_some_and(|last| *last < self.width())
                    {
                        push_unique(&mut self.keys, output.clone());
                    }
                }
            }
            ast::GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => {
                let clause = Clause::rows("GROUP BY");
                let keys = keys.iter().flat_map(|key| match key {
                    ast::Expr::Tuple(keys) => &keys[..],
                    key => std::slice::from_ref(key),
                });
                for written in keys {
                    let key = match self.ordinal(written, clause.name)? {
                        Some(item) => self.item(item, clause)?,
                        None => self.root(written, clause)?,
                    };
                    push_unique(&mut self.keys, key);
                }
            }
            _ => return Err("ROLLUP, CUBE and GROUPING SETS are not supported".into()),
        }
        let unreadable = self.keys.iter().filter(|key| key.ty == Type::Unsupported);
        unreadable
            .flat_map(Expr::columns)
            .try_for_each(|at| check_readable(&self.fields[at]))
    }

    fn order_by(
        &mut self,
        order: &ast::OrderBy,
        names: &[String],
        outputs: &[Expr],
    ) -> Bind<Vec<SortKey>> {
        let ast::OrderBy { kind, interpolate } = order;
        self.binder
            .text
            .refuse(&[(interpolate.is_some(), "INTERPOLATE")], Span::empty())?;
        let mut terms = Vec::new();
        match kind {
            ast::OrderByKind::All(options) => {
                terms.extend(outputs.iter().map(|output| (output.clone(), options)));
            }
            ast::OrderByKind::Expressions(written) => {
                for ast::OrderByExpr {
                    expr,
                    options,
                    with_fill,
                } in written
                {
                    self.binder
                        .text
                        .refuse(&[(with_fill.is_some(), "WITH FILL")], start(expr))?;
                    let clause = Clause::groups("ORDER BY");
                    let output = match unbracketed(expr) {
                        ast::Expr::Identifier(ast::Ident { value, .. }) => self
                            .find_alias(value, clause)
                            .or_else(|| names.iter().position(|name| same_name(name, value))),
                        _ => self.ordinal(expr, clause.name)?,
                    };
                    let expr = match output {
                        Some(output) => self.binder.copy(&outputs[output])?,
                        None => self.root(expr, clause)?,
                    };
                    terms.push((expr, options));
                }
            }
        }
        let mut keys = Vec::new();
        for (expr, ast::OrderByOptions { sort, nulls_first }) in terms {
            expr.columns()
                .iter()
                .try_for_each(|at| check_readable(&self.fields[*at]))?;
            let descending = match sort {
                None | Some(ast::OrderBySort::Asc) => false,
                Some(ast::OrderBySort::Desc) => true,
                Some(ast::OrderBySort::Using(_)) => return Err("USING is not supported".into()),
            };
            let nulls_first = nulls_first.unwrap_or(false);
            keys.push(SortKey {
                expr,
                descending,
                nulls_first,
            });
        }
        Ok(keys)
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

    /// Makes what follows the aggregation read its keys and aggregates.
    fn group(self, plan: &mut Plan) -> Bind<()> {
        let sorted = plan.order.iter_mut().map(|key| &mut key.expr);
        for expr in plan
            .outputs
            .iter_mut()
            .chain(&mut plan.having)
            .chain(sorted)
        {
            *expr = over_keys(expr, &self.keys, self.width()).map_err(|at| self.ungrouped(at))?;
        }
        let Self {
            keys, aggregates, ..
        } = self;
        plan.aggregation = Some(Aggregation { keys, aggregates });
        Ok(())
    }

    fn ungrouped(&self, position: usize) -> Fault {
        let uses = self
            .mentions
            .iter()
            .map(|(column, place)| (&self.table.columns[*column], *place));
        let (name, place) = uses
            .filter(|((_, expr), _)| !self.keys.contains(expr))
            .find(|((_, expr), _)| expr.columns().contains(&position))
            .map_or(
                (&self.fields[position].name, Span::empty()),
                |((name, _), at)| (name, at),
            );
        let name = identifier(name);
        let problem =
            format!("{name} must be in GROUP BY or inside an aggregate, such as min({name})");
        Fault::new(problem, place)
    }
}
