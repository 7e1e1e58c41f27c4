//! `ORDER BY`, and the numbers that stand for selected columns.

use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::fault::{Bind, Fault, start};
use super::literal;
use super::scalar::unbracketed;
use super::scope::{Clause, Scope, check_readable};
use crate::expr::Expr;
use crate::{SortKey, same_name};

impl Scope<'_, '_> {
    pub(super) fn order_by(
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

    /// The select item that a number in `GROUP BY` or `ORDER BY` stands for.
    pub(super) fn ordinal(&self, written: &ast::Expr, clause: &str) -> Bind<Option<usize>> {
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
}
