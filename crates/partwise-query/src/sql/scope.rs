//! What names mean within one `SELECT`.

use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::fault::{Bind, Fault, start, unknown};
use super::from::Table;
use super::{Binder, MAX_DEPTH, identifier};
use crate::aggregate::{Aggregate, Approximation};
use crate::expr::Expr;
use crate::{Field, Schema, Type, same_name};

/// The rules of the clause that an expression stands in.
#[derive(Clone, Copy)]
pub(super) struct Clause {
    pub(super) name: &'static str,
    pub(super) allows_aggregates: bool,
    /// How many select items, from the first, can be used by their alias.
    pub(super) aliases: usize,
    /// Whether an alias hides a column that is not grouped by, as in `HAVING`.
    pub(super) prefers_aliases: bool,
}

impl Clause {
    /// A clause that sees single rows.
    pub(super) fn rows(name: &'static str) -> Self {
        Self {
            name,
            allows_aggregates: false,
            aliases: usize::MAX,
            prefers_aliases: false,
        }
    }

    /// A clause that sees finished groups.
    pub(super) fn groups(name: &'static str) -> Self {
        Self {
            allows_aggregates: true,
            prefers_aliases: true,
            ..Self::rows(name)
        }
    }

    /// The clause as the select item at `position` sees it.
    pub(super) fn for_item(self, position: usize) -> Self {
        Self {
            aliases: position,
            prefers_aliases: false,
            ..self
        }
    }
}

/// One column of the select list.
pub(super) struct Item<'q> {
    pub(super) alias: Option<&'q str>,
    pub(super) form: Form<'q>,
    pub(super) place: Span,
}

#[derive(Clone, Copy)]
pub(super) enum Form<'q> {
    Written(&'q ast::Expr),
    /// The table's column at this position, from a `*`.
    Column(usize),
}

/// Checks the expressions of one `SELECT`. They read the input's columns followed by the aggregates.
pub(super) struct Scope<'a, 'b> {
    pub(super) binder: &'a mut Binder<'b>,
    pub(super) table: &'a Table,
    pub(super) items: Vec<Item<'a>>,
    pub(super) keys: Vec<Expr>,
    pub(super) aggregates: Vec<Aggregate>,
    /// The input's columns, then one for each aggregate.
    pub(super) fields: Vec<Field>,
    /// For each of `fields`, the positions of the ends of its interval.
    pub(super) ends: Vec<Option<[usize; 2]>>,
    /// Set when the value of an approximate subquery is used.
    pub(super) borrowed: Option<Approximation>,
    /// Each use of one of the table's columns outside an aggregate.
    pub(super) mentions: Vec<(usize, Span)>,
}

pub(super) fn check_readable(field: &Field) -> Bind<()> {
    match field.ty {
        Type::Unsupported => Err(unreadable(&field.name)),
        _ => Ok(()),
    }
}

fn unreadable(name: &str) -> Fault {
    let name = identifier(name);
    let remedy = format!("list other columns, or write * EXCLUDE ({name})");
    format!("column {name} has a nested or other type that is not supported; {remedy}").into()
}

fn depth(expr: &Expr) -> usize {
    1 + expr.arguments.iter().map(depth).max().unwrap_or(0)
}

fn too_deep() -> Fault {
    format!("the expression is more than {MAX_DEPTH} operations deep").into()
}

impl<'a, 'b> Scope<'a, 'b> {
    pub(super) fn new(binder: &'a mut Binder<'b>, table: &'a Table, input: &Schema) -> Self {
        let mut ends = table.ends.clone();
        ends.resize(input.fields.len(), None);
        Self {
            binder,
            table,
            items: Vec::new(),
            keys: Vec::new(),
            aggregates: Vec::new(),
            fields: input.fields.clone(),
            ends,
            borrowed: None,
            mentions: Vec::new(),
        }
    }

    /// The number of the input's columns.
    pub(super) fn width(&self) -> usize {
        self.fields.len() - self.aggregates.len()
    }

    /// Checks an expression that no other encloses.
    pub(super) fn root(&mut self, written: &ast::Expr, clause: Clause) -> Bind<Expr> {
        let expr = self.bind(written, clause)?;
        if depth(&expr) > MAX_DEPTH {
            return Err(too_deep().at(start(written)));
        }
        Ok(expr)
    }

    /// Checks any expression, and gives its faults a place.
    pub(super) fn bind(&mut self, written: &ast::Expr, clause: Clause) -> Bind<Expr> {
        self.nested(written, |scope| scope.scalar(written, clause))
    }

    /// Runs `check` on a part of an expression, within the limits.
    pub(super) fn nested<T>(
        &mut self,
        written: &ast::Expr,
        check: impl FnOnce(&mut Self) -> Bind<T>,
    ) -> Bind<T> {
        let earlier = self.mentions.len();
        self.binder.depth += 1;
        let checked = match self.binder.depth > MAX_DEPTH {
            true => Err(too_deep()),
            false => self.binder.count_terms(1).and_then(|()| check(self)),
        };
        self.binder.depth -= 1;
        if checked.as_ref().is_err_and(Fault::is_of_types) {
            let operands = self.mentions.iter().skip(earlier);
            let read = operands.flat_map(|(column, _)| self.table.columns[*column].1.columns());
            self.binder.doubted = read.collect();
        }
        checked.map_err(|fault| self.explain(fault).at(start(written)))
    }

    /// Adds to a fault of types why a column is text.
    pub(super) fn explain(&self, mut fault: Fault) -> Fault {
        if let Fault::Query {
            message,
            text_columns,
            ..
        } = &mut fault
        {
            let mut fields = text_columns
                .take()
                .into_iter()
                .flatten()
                .map(|position| &self.fields[position]);
            if let Some((name, why)) =
                fields.find_map(|f| Some((&f.name, f.text_because.as_ref()?)))
            {
                *message += &format!("; {} is text because of {why}", identifier(name));
            }
        }
        fault
    }

    pub(super) fn item(&mut self, position: usize, clause: Clause) -> Bind<Expr> {
        let Item { form, place, .. } = self.items[position];
        match form {
            Form::Written(written) => self.root(written, clause.for_item(position)),
            Form::Column(column) => self.use_column(column, place),
        }
    }

    /// The position among the table's columns of the one spelt `name`, or else named so.
    pub(super) fn find_column(&self, name: &str) -> Option<usize> {
        let names = || self.table.columns.iter().map(|(own, _)| own.as_str());
        let spelt = names().position(|own| own == name);
        spelt.or_else(|| names().position(|own| same_name(own, name)))
    }

    pub(super) fn find_alias(&self, name: &str, clause: Clause) -> Option<usize> {
        let earlier = &self.items[..clause.aliases.min(self.items.len())];
        earlier
            .iter()
            .rposition(|item| item.alias.is_some_and(|alias| same_name(alias, name)))
    }

    pub(super) fn no_such_column(&self, name: &ast::Ident) -> Fault {
        let columns = self.table.columns.iter().map(|(own, _)| own.as_str());
        let aliases = self.items.iter().filter_map(|item| item.alias);
        let problem = if aliases.clone().any(|alias| same_name(alias, &name.value)) {
            format!("the alias {name} cannot be used before it is defined")
        } else if self.table.name.is_some() && self.table.columns.is_empty() {
            format!("there is no column {name}; the input is empty")
        } else if name.quote_style == Some('"') {
            let problem = unknown("column", &name.value, columns.chain(aliases));
            format!("{problem} (text goes in single quotes)")
        } else {
            unknown("column", &name.value, columns.chain(aliases))
        };
        Fault::new(problem, name.span)
    }

    pub(super) fn check_table_name(&self, name: &ast::Ident) -> Bind<()> {
        let own = self.table.name.as_deref();
        match own.is_some_and(|own| same_name(own, &name.value)) {
            true => Ok(()),
            false => Err(Fault::new(unknown("table", &name.value, own), name.span)),
        }
    }

    /// A column or an alias.
    pub(super) fn name(&mut self, name: &ast::Ident, clause: Clause) -> Bind<Expr> {
        let column = self.find_column(&name.value);
        let hidden = |column: usize| {
            let expr = &self.table.columns[column].1;
            let grouped = self
                .keys
                .iter()
                .flat_map(Expr::nodes)
                .any(|node| node == expr);
            let groups = !self.keys.is_empty() || !self.aggregates.is_empty();
            clause.prefers_aliases && groups && !grouped
        };
        match self.find_alias(&name.value, clause) {
            Some(item) if column.is_none_or(hidden) => self.item(item, clause),
            _ => self.column(name),
        }
    }

    pub(super) fn column(&mut self, name: &ast::Ident) -> Bind<Expr> {
        let column = self
            .find_column(&name.value)
            .ok_or_else(|| self.no_such_column(name))?;
        match &self.table.columns[column] {
            (name, expr) if expr.ty == Type::Unsupported => Err(unreadable(name)),
            _ => self.use_column(column, name.span),
        }
    }

    fn use_column(&mut self, column: usize, place: Span) -> Bind<Expr> {
        self.mentions.push((column, place));
        self.binder.copy(&self.table.columns[column].1)
    }

    /// The sketch that any of `exprs` rests on.
    pub(super) fn approximation<'e>(
        &self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Option<Approximation> {
        let mut read = exprs.into_iter().flat_map(Expr::columns);
        read.find_map(|position| self.fields[position].approximate.clone())
    }

    /// A column called `name` of type `ty`, computed from `from`.
    pub(super) fn derived_field(&self, name: String, ty: Type, from: &[Expr]) -> Field {
        let mut read = from.iter().flat_map(Expr::columns).filter(|_| ty.is_text());
        Field {
            text_because: read.find_map(|position| self.fields[position].text_because.clone()),
            approximate: self.approximation(from),
            ..Field::new(name, ty)
        }
    }
}
