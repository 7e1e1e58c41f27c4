//! Names an output column that has no alias after its expression, in DuckDB's manner.

use sqlparser::ast;

use super::identifier;
use super::scalar::chain;

/// The expression must have been checked, which bounds its depth.
pub(super) fn of(expr: &ast::Expr) -> String {
    use ast::BinaryOperator::{And, NotEq, Or};
    match expr {
        ast::Expr::Identifier(name) if name.quote_style.is_none() => name.value.clone(),
        ast::Expr::Identifier(name) => identifier(&name.value),
        ast::Expr::Nested(inner) => of(inner),
        ast::Expr::BinaryOp {
            op: op @ (And | Or),
            ..
        } => {
            format!("({})", list(chain(expr, op), &format!(" {op} ")))
        }
        ast::Expr::BinaryOp {
            left,
            op: NotEq,
            right,
        } => format!("({} != {})", of(left), of(right)),
        ast::Expr::BinaryOp { left, op, right } => format!("({} {op} {})", of(left), of(right)),
        ast::Expr::UnaryOp {
            op: ast::UnaryOperator::Not,
            expr,
        } => format!("(NOT {})", of(expr)),
        ast::Expr::UnaryOp { op, expr } if matches!(**expr, ast::Expr::Value(_)) => {
            format!("{op}{expr}")
        }
        ast::Expr::UnaryOp { op, expr } => format!("({op}({}))", of(expr)),
        ast::Expr::IsNull(expr) => format!("({} IS NULL)", of(expr)),
        ast::Expr::IsNotNull(expr) => format!("({} IS NOT NULL)", of(expr)),
        ast::Expr::Cast {
            kind: ast::CastKind::Cast | ast::CastKind::DoubleColon,
            expr,
            data_type,
            ..
        } => {
            format!(
                "CAST({} AS {})",
                of(expr),
                super::literal::type_name(data_type)
            )
        }
        ast::Expr::Floor { expr, .. } => format!("floor({})", of(expr)),
        ast::Expr::Ceil { expr, .. } => format!("ceil({})", of(expr)),
        ast::Expr::Substring {
            expr,
            substring_from,
            substring_for,
            ..
        } => {
            let arguments = [expr]
                .into_iter()
                .chain(substring_from)
                .chain(substring_for);
            format!(
                "substr({})",
                list(arguments.map(|argument| &**argument), ", ")
            )
        }
        ast::Expr::Function(function) if function.within_group.is_empty() => call(function),
        ast::Expr::Between { .. } | ast::Expr::In { .. } => format!("({expr})"),
        other => other.to_string(),
    }
}

fn list<'a>(exprs: impl IntoIterator<Item = &'a ast::Expr>, separator: &str) -> String {
    exprs
        .into_iter()
        .map(of)
        .collect::<Vec<_>>()
        .join(separator)
}

fn call(function: &ast::Function) -> String {
    let Ok(call) = super::functions::Written::new(function) else {
        return function.to_string();
    };
    let name = match call.name.as_str() {
        "count" if call.arguments.is_empty() => "count_star",
        "coalesce" | "ifnull" => "COALESCE",
        name => name,
    };
    let distinct = if call.distinct { "DISTINCT " } else { "" };
    let filter = call
        .filter
        .map(|filter| format!(" FILTER (WHERE {})", of(filter)));
    format!(
        "{name}({distinct}{}){}",
        list(call.arguments, ", "),
        filter.unwrap_or_default()
    )
}
