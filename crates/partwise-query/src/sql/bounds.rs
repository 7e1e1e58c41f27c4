//! Carries the interval of an approximate number through the expression around it.

use super::scope::Scope;
use super::size;
use crate::Type;
use crate::expr::{Arithmetic, Comparison, Expr, Math, Op};

/// Products repeat their operands, so long chains of them get no interval.
const MAX_TERMS: usize = 1000;

/// The least and greatest value of `expr` while each estimate in it stays within its interval.
pub(super) fn interval(expr: &Expr, scope: &Scope) -> Option<[Expr; 2]> {
    let exact = |expr: &Expr| scope.approximation([expr]).is_none();
    if exact(expr) {
        return Some([expr.clone(), expr.clone()]);
    }
    if let Op::Column(position) = expr.op {
        return Some(scope.ends[position]?.map(|end| Expr::column(end, expr.ty)));
    }
    let parts = expr.arguments.iter().map(|part| interval(part, scope));
    let parts = parts.collect::<Option<Vec<_>>>()?;
    let with = |arguments: Vec<Expr>| Expr::new(expr.op.clone(), arguments, expr.ty);
    let corner =
        |left: usize, right: usize| with(vec![parts[0][left].clone(), parts[1][right].clone()]);
    let extremes = || {
        let mut corners = vec![corner(0, 0), corner(1, 1)];
        if !expr.arguments.iter().any(exact) {
            corners.extend([corner(0, 1), corner(1, 0)]);
        }
        [Op::Least, Op::Greatest].map(|op| Expr::new(op, corners.clone(), expr.ty))
    };
    let ends = match expr.op {
        _ if rises(expr) => {
            [0, 1].map(|end| with(parts.iter().map(|part| part[end].clone()).collect()))
        }
        Op::Arithmetic(Arithmetic::Subtract) => [corner(0, 1), corner(1, 0)],
        Op::Arithmetic(Arithmetic::Multiply) => extremes(),
        Op::Arithmetic(Arithmetic::Divide | Arithmetic::Quotient) if exact(&expr.arguments[1]) => {
            extremes()
        }
        Op::Arithmetic(Arithmetic::Divide) => {
            let [low, high] = parts[1].clone();
            let product = Expr::new(Op::Arithmetic(Arithmetic::Multiply), [low, high], expr.ty);
            let zero = Expr::literal(crate::Value::Float(0.0), expr.ty);
            let one_sign = Expr::new(
                Op::Compare(Comparison::Greater),
                [product, zero],
                Type::Bool,
            );
            let unknown = Expr::literal(crate::Value::Null, expr.ty);
            extremes()
                .map(|end| Expr::new(Op::Case, [one_sign.clone(), end, unknown.clone()], expr.ty))
        }
        _ => return None,
    };
    (size(&ends[0]) <= MAX_TERMS).then_some(ends)
}

/// Whether the result never falls when an argument rises. An approximate condition has no interval,
/// so a `CASE` gets here only with exact ones.
fn rises(expr: &Expr) -> bool {
    match expr.op {
        Op::Cast => expr.ty.is_number() || expr.ty.is_time(),
        Op::Math(function) => {
            matches!(
                function,
                Math::Sqrt | Math::Exp | Math::Ln | Math::Log2 | Math::Log10
            )
        }
        Op::Arithmetic(operator) => operator == Arithmetic::Add,
        Op::Round(..) | Op::Within { .. } | Op::Case | Op::Coalesce | Op::Greatest | Op::Least => {
            true
        }
        _ => false,
    }
}
