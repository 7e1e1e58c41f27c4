//! `FROM`: tables, files and subqueries.

use std::sync::Arc;

use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::fault::{Bind, Fault, query_start, unknown};
use super::query::{Relation, rename};
use super::{Binder, MAX_NESTING, literal, parse, size};
use crate::expr::Expr;
use crate::source::Source;
use crate::{Input, Schema, same_name};

/// A subquery with a larger column is not merged into its reader, which would copy that column's
/// expression for each use.
const MAX_MERGED_TERMS: usize = 64;

const READERS: [&str; 4] = ["read_csv", "read_csv_auto", "read_parquet", "parquet_scan"];

/// An input as a query sees it.
#[derive(Default)]
pub(super) struct Table {
    pub(super) name: Option<String>,
    /// The names of the columns, and how each is computed from the input.
    pub(super) columns: Vec<(String, Expr)>,
    /// The conditions of merged subqueries.
    pub(super) filters: Vec<Expr>,
    /// For the first columns of the input, the positions of the ends of their intervals.
    pub(super) ends: Vec<Option<[usize; 2]>>,
}

impl Table {
    pub(super) fn of_schema(schema: &Schema) -> Self {
        let names = schema.fields.iter().map(|field| field.name.clone());
        Self {
            columns: names.zip(Expr::columns_of(schema)).collect(),
            ..Self::default()
        }
    }

    fn of_source(source: Arc<dyn Source>) -> Bind<(Input, Self)> {
        let schema = source.schema()?;
        let mut table = Self::of_schema(&schema);
        table.columns.extend(source.computed_columns());
        Ok((Input::Table(source, schema), table))
    }

    /// Merges a subquery that only filters and computes, so that pushdown reaches its source.
    pub(super) fn of_relation(Relation { plan, ends, .. }: Relation) -> Bind<(Input, Self)> {
        let streams = plan.aggregation.is_none()
            && plan.order.is_empty()
            && (plan.offset, plan.limit) == (0, None);
        let exact = plan
            .schema
            .fields
            .iter()
            .all(|field| field.approximate.is_none());
        if streams
            && exact
            && plan
                .outputs
                .iter()
                .all(|expr| size(expr) <= MAX_MERGED_TERMS)
        {
            let names = plan.schema.fields.into_iter().map(|field| field.name);
            let columns = names.zip(plan.outputs).collect();
            return Ok((
                plan.input,
                Self {
                    columns,
                    filters: plan.filters,
                    ..Self::default()
                },
            ));
        }
        if plan.levels().len() >= MAX_NESTING {
            return Err(parse::too_deep());
        }
        let mut table = Self::of_schema(&plan.schema);
        table.columns.truncate(ends.len());
        Ok((Input::Subquery(Box::new(plan)), Self { ends, ..table }))
    }
}

impl Binder<'_> {
    pub(super) fn from(
        &mut self,
        from: &[ast::TableWithJoins],
        place: Span,
    ) -> Bind<(Input, Table)> {
        let refuse_join = |word| {
            let problem = "joins are not supported: a query reads one table \
                           (x IN (SELECT ...) can filter by another)";
            Err(Fault::new(problem, self.text.find(word, place)))
        };
        match from {
            [] => Ok((Input::OneRow, Table::default())),
            [
                ast::TableWithJoins {
                    relation: ast::TableFactor::NestedJoin { .. },
                    ..
                },
            ] => refuse_join("JOIN"),
            [ast::TableWithJoins { relation, joins }] if joins.is_empty() => {
                let read = self.factor(relation, place);
                read.map_err(|fault| fault.at(self.text.find("FROM", place)))
            }
            [_] => refuse_join("JOIN"),
            _ => refuse_join("FROM"),
        }
    }

    fn factor(&mut self, factor: &ast::TableFactor, place: Span) -> Bind<(Input, Table)> {
        let ((input, mut table), alias) = match factor {
            ast::TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version,
                with_ordinality,
                partitions,
                json_path,
                sample,
                index_directives,
                inheritance,
            } => {
                let hinted = !with_hints.is_empty() || !index_directives.is_empty();
                let unsupported = [
                    (sample.is_some(), "TABLESAMPLE"),
                    (*with_ordinality, "WITH ORDINALITY"),
                    (!partitions.is_empty(), "PARTITION"),
                    (inheritance.is_some(), "ONLY"),
                    (
                        hinted || version.is_some() || json_path.is_some(),
                        "a table hint",
                    ),
                ];
                self.text.refuse(&unsupported, place)?;
                let read = match args {
                    Some(arguments) => self.reader(name, arguments),
                    None => self.named_table(name),
                };
                (
                    read.map_err(|fault| fault.at(ast::Spanned::span(name)))?,
                    alias,
                )
            }
            ast::TableFactor::Derived {
                lateral,
                subquery,
                alias,
                sample,
            } => {
                let unsupported = [(*lateral, "LATERAL"), (sample.is_some(), "TABLESAMPLE")];
                self.text.refuse(&unsupported, place)?;
                let relation = self
                    .query(subquery)
                    .map_err(|f| f.at(query_start(subquery)))?;
                (Table::of_relation(relation)?, alias)
            }
            ast::TableFactor::Pivot { .. } | ast::TableFactor::Unpivot { .. } => {
                return Err("PIVOT and UNPIVOT are not supported".into());
            }
            _ => return Err("FROM supports only a 'path', a table name or a subquery".into()),
        };
        if let Some(alias) = alias {
            table.name = Some(alias.name.value.clone());
            rename(table.columns.iter_mut().map(|(name, _)| name), alias)?;
        }
        Ok((input, table))
    }

    fn reader(
        &mut self,
        name: &ast::ObjectName,
        ast::TableFunctionArgs { args, settings }: &ast::TableFunctionArgs,
    ) -> Bind<(Input, Table)> {
        let name = name.to_string().to_lowercase();
        if !READERS.contains(&name.as_str()) {
            return Err(unknown("table function", &name, READERS).into());
        }
        match (&args[..], settings) {
            ([ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(path))], None)
                if let Some(path) = literal::written_text(path) =>
            {
                self.location(path)
            }
            _ => {
                Err(format!("{name} takes one 'path' or 'glob'; options go outside the SQL").into())
            }
        }
    }

    fn location(&self, location: &str) -> Bind<(Input, Table)> {
        let (input, table) = Table::of_source(self.catalog()?.open(location)?)?;
        let stem = std::path::Path::new(location).file_prefix();
        let name = stem.map(|stem| stem.to_string_lossy().into_owned());
        Ok((input, Table { name, ..table }))
    }

    fn named_table(&mut self, name: &ast::ObjectName) -> Bind<(Input, Table)> {
        let parts: Vec<_> = name.0.iter().filter_map(|part| part.as_ident()).collect();
        let words: Vec<_> = parts.iter().map(|part| part.value.as_str()).collect();
        let name = words.join(".");
        if matches!(
            parts[..],
            [ast::Ident {
                quote_style: Some('\''),
                ..
            }]
        ) {
            return self.location(&name);
        }
        let catalog = self.catalog()?;
        let tables = catalog.table_names();
        let spelt = tables.iter().find(|own| **own == name);
        let spelt = spelt.or_else(|| tables.iter().find(|own| same_name(own, &name)));
        let named = self.named.iter().rfind(|(own, _)| same_name(own, &name));
        let (input, table) = if let Some((_, relation)) = named {
            let relation = relation.clone();
            self.count_terms(relation.terms)?;
            Table::of_relation(relation)?
        } else if let Some(source) = catalog.table(spelt.unwrap_or(&name))? {
            Table::of_source(source)?
        } else if name.contains(['.', '/']) {
            return self.location(&name);
        } else {
            let known = self.named.iter().map(|(own, _)| own).chain(&tables);
            let problem = unknown("table", &name, known.map(String::as_str));
            return Err(format!("{problem} (a path goes in single quotes)").into());
        };
        Ok((
            input,
            Table {
                name: Some(name),
                ..table
            },
        ))
    }
}
