//! `GROUP BY`: its keys, and what may be read of its groups.

use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::fault::{Bind, Fault};
use super::identifier;
use super::scope::{Clause, Scope, check_readable};
use crate::aggregate::Aggregation;
use crate::expr::{Expr, Op};
use crate::{Plan, Type};

impl Scope<'_, '_> {
    pub(super) fn group_by(&mut self, group_by: &ast::GroupByExpr, outputs: &[Expr]) -> Bind<()> {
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

    /// Makes what follows the aggregation read its keys and aggregates.
    pub(super) fn group(self, plan: &mut Plan) -> Bind<()> {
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

pub(super) fn push_unique(exprs: &mut Vec<Expr>, expr: Expr) {
    if !exprs.contains(&expr) {
        exprs.push(expr);
    }
}

/// `expr` over `keys` followed by the columns from `width` on. Fails with the position of an
/// earlier column that is not within a key.
pub(super) fn over_keys(expr: &Expr, keys: &[Expr], width: usize) -> Result<Expr, usize> {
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
