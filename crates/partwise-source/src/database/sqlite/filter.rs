//! Filters as SQLite's SQL.
//!
//! SQLite compares by a column's collation and affinity, and sorts text above numbers instead of
//! failing. So a condition is stated on the values as we read them. No index serves that form, so
//! a plain one goes before it, which every matching row and every value of an odd type passes.

use partwise_query::expr::{Comparison, Expr, Op};
use partwise_query::sql::quote_name;
use partwise_query::{Schema, Type, Value};

use super::catalog::Relation;
use super::connection::VALUE_FUNCTION;
use crate::database::statement::{Literals, MOST_NODES};
use crate::part::own_positions;

pub(super) struct Translator<'a> {
    relation: &'a Relation,
    own: Vec<Option<usize>>,
    pub(super) literals: Literals,
}

impl<'a> Translator<'a> {
    /// For expressions that number columns as `table` does.
    pub(super) fn new(relation: &'a Relation, table: &Schema) -> Self {
        Self {
            relation,
            own: own_positions(table, &relation.schema),
            literals: Literals::default(),
        }
    }

    /// The condition that exactly the rows which pass `filter` meet, if SQLite can be told it.
    pub(super) fn condition(&mut self, filter: &Expr) -> Option<String> {
        if filter.nodes().count() > MOST_NODES {
            return None;
        }
        let exact = self.exact(filter)?;
        Some(match self.plain(filter) {
            Some(plain) => format!("{plain} AND {exact}"),
            None => exact,
        })
    }

    fn exact(&mut self, expr: &Expr) -> Option<String> {
        let arguments = expr.arguments.iter().map(|argument| self.exact(argument));
        let arguments = arguments.collect::<Option<Vec<_>>>()?;
        Some(match (&expr.op, &arguments[..]) {
            (Op::Column(position), _) => match self.own[*position] {
                Some(own) => self.column(own, expr.ty)?,
                None => "NULL".into(),
            },
            (Op::Literal(value), _) => self.literal(value, expr.ty)?,
            (Op::Compare(comparison), [a, b]) => format!("({a} {} {b})", comparison.symbol()),
            (Op::NotDistinct, [a, b]) => format!("({a} IS {b})"),
            (Op::In(values), [a]) => format!("({a} IN {})", self.list(values, expr)?),
            (Op::IsNull, [a]) => format!("({a} IS NULL)"),
            (Op::Not, [a]) => format!("(NOT {a})"),
            (Op::And, _) => format!("({})", arguments.join(" AND ")),
            (Op::Or, _) => format!("({})", arguments.join(" OR ")),
            _ => return None,
        })
    }

    fn column(&self, own: usize, ty: Type) -> Option<String> {
        let field = &self.relation.schema.fields[own];
        let name = quote_name(&field.name);
        Some(match ty {
            _ if ty != field.ty => return None,
            Type::Text if !self.relation.is_utf8 => return None,
            Type::Text => format!("CAST({name} AS TEXT) COLLATE BINARY"),
            _ => format!("{VALUE_FUNCTION}({own}, {name})"),
        })
    }

    fn literal(&mut self, value: &Value, ty: Type) -> Option<String> {
        match (value, ty) {
            (Value::Null, _) => Some("NULL".into()),
            (_, Type::Decimal(_)) => None,
            _ => self.literals.mark(value, ty),
        }
    }

    fn list(&mut self, values: &[Value], test: &Expr) -> Option<String> {
        let ty = test.arguments[0].ty;
        let values = values.iter().map(|value| self.literal(value, ty));
        Some(format!(
            "({})",
            values.collect::<Option<Vec<_>>>()?.join(", ")
        ))
    }

    /// A condition on stored values that lets at least the matching rows through.
    fn plain(&mut self, filter: &Expr) -> Option<String> {
        let test = match (&filter.op, &filter.arguments[..]) {
            (Op::And | Op::Or, terms) => {
                let terms = terms.iter().map(|term| self.plain(term));
                let keyword = if filter.op == Op::And {
                    " AND "
                } else {
                    " OR "
                };
                return Some(format!(
                    "({})",
                    terms.collect::<Option<Vec<_>>>()?.join(keyword)
                ));
            }
            (Op::Compare(comparison), [_, right]) => {
                let value = self.literal(right.as_literal()?, right.ty)?;
                format!("{} {value}", comparison.symbol())
            }
            (Op::In(values), _) => format!("IN {}", self.list(values, filter)?),
            _ => return None,
        };
        let Op::Column(position) = filter.arguments[0].op else {
            return None;
        };
        let own = self.own[position]?;
        let field = &self.relation.schema.fields[own];
        let is_equality = matches!(filter.op, Op::Compare(Comparison::Equal) | Op::In(_));
        // Naming a collation here would keep SQLite from its indexes.
        let collation_serves = match self.relation.collations[own].as_deref() {
            None | Some("BINARY") => true,
            Some("NOCASE" | "RTRIM") => is_equality,
            Some(_) => false,
        };
        let may_be_text =
            self.relation.collations[own].is_none() || self.relation.holds_only_text[own];
        // Numbers sort before text, and text before blobs.
        let is_odd = match field.ty {
            _ if !collation_serves => return None,
            // In a view, or a column of text, a number here could be compared as text.
            Type::Int | Type::Float if may_be_text => ">= ''",
            // That is infinity. Unlike text, it is not tried as a number again for each row.
            Type::Int | Type::Float => "> 9e999",
            Type::Text if self.relation.holds_only_text[own] => ">= x''",
            _ => return None,
        };
        let name = quote_name(&field.name);
        Some(format!(
            "({name} {test} OR likelihood({name} {is_odd}, 0.000001))"
        ))
    }
}
