//! A whole query: its `WITH` names, body and `LIMIT`.

use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::Binder;
use super::fault::{Bind, Fault, query_start, start};
use super::from::Table;
use super::scope::{Clause, Scope, check_readable};
use super::select::Clauses;
use crate::{Plan, Schema, Type, Value, same_name};

/// A checked query that another may still read.
#[derive(Clone)]
pub(super) struct Relation {
    /// Its outputs are the visible columns, then the ends of their intervals.
    pub(super) plan: Plan,
    /// For each visible column, the positions of its low and high end.
    pub(super) ends: Vec<Option<[usize; 2]>>,
    /// What a copy counts towards the limit of terms.
    pub(super) terms: usize,
}

impl Relation {
    /// The plan as users see it: each interval follows its column.
    pub(super) fn into_answer(self) -> Bind<Plan> {
        let Self { mut plan, ends, .. } = self;
        plan.schema.fields.iter().try_for_each(check_readable)?;
        let with_ends = |(own, ends): (usize, &Option<[usize; 2]>)| {
            std::iter::once(own).chain(ends.iter().flatten().copied().collect::<Vec<_>>())
        };
        let shown: Vec<_> = ends.iter().enumerate().flat_map(with_ends).collect();
        super::prune::keep_outputs(&mut plan, &shown);
        Ok(plan)
    }

    /// Gives the first columns the names that an alias lists.
    pub(super) fn rename(&mut self, alias: &ast::TableAlias) -> Bind<()> {
        let visible = &mut self.plan.schema.fields[..self.ends.len()];
        rename(visible.iter_mut().map(|field| &mut field.name), alias)
    }
}

/// Replaces the first of `names` with those that `alias` lists.
pub(super) fn rename<'a>(
    names: impl ExactSizeIterator<Item = &'a mut String>,
    alias: &ast::TableAlias,
) -> Bind<()> {
    let ast::TableAlias {
        explicit: _,
        name,
        columns,
        at,
    } = alias;
    if at.is_some() || columns.iter().any(|column| column.data_type.is_some()) {
        return Err(Fault::new("an alias can give only names", name.span));
    }
    if let Some(extra) = columns.get(names.len()) {
        let problem = format!("{name} has only {} columns to name", names.len());
        return Err(Fault::new(problem, extra.name.span));
    }
    for (name, column) in names.zip(columns) {
        name.clone_from(&column.name.value);
    }
    Ok(())
}

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Bind<Relation> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        let place = query_start(query);
        let unsupported = [
            (!locks.is_empty() || for_clause.is_some(), "FOR"),
            (settings.is_some(), "SETTINGS"),
            (format_clause.is_some(), "FORMAT"),
            (!pipe_operators.is_empty(), "|>"),
        ];
        self.text.refuse(&unsupported, place)?;

        let (in_sight, terms_before) = (self.named.len(), self.terms);
        if let Some(with) = with {
            self.with(with)?;
        }
        let relation = self.body(body, order_by.as_ref());
        let mut relation = relation.map_err(|fault| fault.at(place))?;
        let cut = self.cut(&mut relation.plan, limit_clause.as_ref(), fetch.as_ref());
        cut.map_err(|fault| fault.at(self.text.find("LIMIT", place)))?;
        self.named.truncate(in_sight);
        relation.terms = self.terms - terms_before;
        Ok(relation)
    }

    fn with(&mut self, with: &ast::With) -> Bind<()> {
        let ast::With {
            with_token,
            recursive,
            cte_tables,
        } = with;
        self.text
            .refuse(&[(*recursive, "WITH RECURSIVE")], with_token.0.span)?;
        let outer = self.named.len();
        for table in cte_tables {
            // Whether a result is materialised does not change it.
            let ast::Cte {
                alias,
                query,
                from,
                materialized: _,
                closing_paren_token: _,
            } = table;
            let name = &alias.name;
            self.text.refuse(
                &[(from.is_some(), "FROM before SELECT, after WITH,")],
                name.span,
            )?;
            if self.named[outer..]
                .iter()
                .any(|(own, _)| same_name(own, &name.value))
            {
                return Err(Fault::new(format!("WITH names {name} twice"), name.span));
            }
            let mut relation = self.query(query)?;
            relation.rename(alias)?;
            self.named.push((name.value.clone(), relation));
        }
        Ok(())
    }

    fn body(&mut self, body: &ast::SetExpr, order: Option<&ast::OrderBy>) -> Bind<Relation> {
        match body {
            ast::SetExpr::Select(select) => self.select(select, order),
            ast::SetExpr::Query(inner) => {
                let (input, table) = Table::of_relation(self.query(inner)?)?;
                self.clauses(
                    input,
                    table,
                    &Clauses {
                        order,
                        ..Clauses::default()
                    },
                )
            }
            ast::SetExpr::SetOperation { op, .. } => {
                let remedy = match op {
                    ast::SetOperator::Union => {
                        "a glob, or one table name given twice, reads several files"
                    }
                    _ => "use IN or NOT IN with a subquery",
                };
                let problem = format!("{op} is not supported; {remedy}");
                let place = self.text.find(&op.to_string(), Span::empty());
                Err(Fault::new(problem, place))
            }
            ast::SetExpr::Values(_) => Err("VALUES is not supported".into()),
            _ => Err("only SELECT is supported: nothing is ever changed".into()),
        }
    }

    fn cut(
        &mut self,
        plan: &mut Plan,
        clause: Option<&ast::LimitClause>,
        fetch: Option<&ast::Fetch>,
    ) -> Bind<()> {
        match clause {
            None => {}
            Some(ast::LimitClause::LimitOffset {
                limit,
                offset,
                limit_by,
            }) if limit_by.is_empty() => {
                plan.limit = self.row_count(limit.as_ref())?;
                let offset = offset.as_ref().map(|ast::Offset { value, rows: _ }| value);
                plan.offset = self.row_count(offset)?.unwrap_or(0);
            }
            Some(_) => return Err("write this as LIMIT count OFFSET count".into()),
        }
        if let Some(ast::Fetch {
            with_ties,
            percent,
            quantity,
        }) = fetch
        {
            if *with_ties || *percent || plan.limit.is_some() {
                let problem = "FETCH takes a plain count, and stands in place of LIMIT";
                return Err(Fault::new(problem, self.text.find("FETCH", Span::empty())));
            }
            plan.limit = Some(self.row_count(quantity.as_ref())?.unwrap_or(1));
        }
        Ok(())
    }

    fn row_count(&mut self, written: Option<&ast::Expr>) -> Bind<Option<u64>> {
        let Some(written) = written else {
            return Ok(None);
        };
        let (table, schema) = (Table::default(), Schema::default());
        let count = Scope::new(self, &table, &schema).root(written, Clause::rows("LIMIT"))?;
        match (count.as_literal(), count.ty) {
            (Some(Value::Null), _) => Ok(None),
            (Some(&Value::Int(count @ 0..)), Type::Int | Type::Decimal(0)) => {
                Ok(Some(count.min(i64::MAX.into()) as u64))
            }
            _ => Err(Fault::new(
                "LIMIT and OFFSET take a whole number, 0 or more",
                start(written),
            )),
        }
    }
}
