//! Builds operations: makes the types of their operands agree, and folds constants.

use super::fault::{Bind, Fault};
use super::literal::{self, null};
use crate::calendar::ticks_per_day;
use crate::expr::{Arithmetic, Comparison, Expr, Op, order};
use crate::{Batch, Column, Type, Value};

/// The most digits that a decimal has after its point.
pub(super) const MAX_SCALE: u8 = 38;

/// An operation, or its value if the operands are constants. One that fails stays as it is, to
/// fail only if a row needs it.
pub(super) fn node(op: Op, arguments: impl Into<Vec<Expr>>, ty: Type) -> Expr {
    let expr = Expr::new(op, arguments, ty);
    if expr
        .arguments
        .iter()
        .all(|part| part.as_literal().is_some())
        && let Ok(column) = expr.evaluate(&Batch::new(1, []))
    {
        return Expr::literal(column.value(0), ty);
    }
    expr
}

pub(super) fn not(expr: Expr) -> Expr {
    node(Op::Not, [expr], Type::Bool)
}

pub(super) fn cast(expr: Expr, to: Type) -> Bind<Expr> {
    match expr.as_literal() {
        _ if expr.ty == to => Ok(expr),
        _ if !expr.ty.casts_to(to) => Err(format!("cannot cast {} to {to}", expr.ty).into()),
        None => Ok(Expr::new(Op::Cast, [expr], to)),
        Some(value) => match (
            Column::from_values(expr.ty, [value]).cast(expr.ty, to),
            value,
        ) {
            (Ok(cast), _) => Ok(Expr::literal(cast.value(0), to)),
            (Err(_), Value::Text(text)) if to.is_time() => {
                let problem = format!("cannot read {text:?} as {to}; write YYYY-MM-DD [HH:MM:SS]");
                Err(Fault::of_types(problem, []))
            }
            (Err(error), _) => Err(Fault::of_types(error.to_string(), [])),
        },
    }
}

/// The text of a constant, which takes whatever type its context asks for.
pub(super) fn constant_text(expr: &Expr) -> Option<&str> {
    match expr.as_literal()? {
        Value::Text(text) => Some(text),
        _ => None,
    }
}

/// What a function needs of an argument.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number,
    Float,
    Integer,
    Text,
    Time,
}

/// `expr` as an argument of `function`.
pub(super) fn expect(expr: Expr, kind: Kind, function: &str) -> Bind<Expr> {
    let (fits, default, needed) = match kind {
        Kind::Number => (expr.ty.is_number(), Type::Int, "a number"),
        Kind::Float => (expr.ty.is_number(), Type::Float, "a number"),
        Kind::Integer => (
            matches!(expr.ty, Type::Int | Type::Decimal(0)),
            Type::Int,
            "an integer",
        ),
        Kind::Text => (expr.ty.is_text(), Type::Text, "text"),
        Kind::Time => (expr.ty.is_time(), Type::Timestamp, "a date or timestamp"),
    };
    match (kind, constant_text(&expr)) {
        (Kind::Number | Kind::Time, _) if fits => Ok(expr),
        (Kind::Number, Some(text)) => literal::number(text),
        (_, text) if fits || text.is_some() || expr.ty == Type::Null => cast(expr, default),
        _ => Err(Fault::of_types(
            format!("{function} needs {needed}, not {}", expr.ty),
            [&expr],
        )),
    }
}

/// `expr` as a boolean. A number is true unless it is zero.
pub(super) fn condition(expr: Expr) -> Bind<Expr> {
    if expr.ty.is_time() || (expr.ty.is_text() && expr.as_literal().is_none()) {
        let problem = format!("a condition must be true or false, not {}", expr.ty);
        return Err(Fault::of_types(problem, [&expr]));
    }
    cast(expr, Type::Bool)
}

/// The type that takes all of `exprs`. Reads quoted numbers among numbers as the numbers they spell.
fn common_type(exprs: &mut [Expr], verb: &str) -> Bind<Type> {
    if exprs.iter().any(|expr| expr.ty.is_number()) {
        for expr in &mut *exprs {
            if let Some(text) = constant_text(expr) {
                *expr = literal::number(text)?;
            }
        }
    }
    let mut common = Type::Null;
    for expr in exprs.iter().filter(|expr| constant_text(expr).is_none()) {
        common = match (common, expr.ty) {
            (Type::Bool, number) | (number, Type::Bool) if number.is_number() => number,
            (had, ty) => had.widen(ty).ok_or_else(|| {
                let remedy =
                    match (had.is_time() && ty.is_number()) || (had.is_number() && ty.is_time()) {
                        true => "; a date goes in single quotes, as in '2024-03-01'",
                        false => " without a CAST",
                    };
                let problem = format!("cannot {verb} {had} with {ty}{remedy}");
                Fault::of_types(problem, &*exprs)
            })?,
        };
    }
    let any_text = exprs.iter().any(|expr| expr.ty.is_text());
    Ok(if common == Type::Null && any_text {
        Type::Text
    } else {
        common
    })
}

/// `exprs` in the one type that takes them all.
pub(super) fn unify(mut exprs: Vec<Expr>, verb: &str) -> Bind<(Vec<Expr>, Type)> {
    let ty = common_type(&mut exprs, verb)?;
    let exprs = exprs.into_iter().map(|expr| cast(expr, ty));
    Ok((exprs.collect::<Bind<_>>()?, ty))
}

/// A constant in the coarser type `to`, rounded down, and whether that kept its value.
fn rounded_down(constant: &Expr, to: Type) -> Option<(i128, bool)> {
    let (floor, exact) = match (constant.as_literal()?, constant.ty, to) {
        // Below this size an integer compares with a float as its own float would.
        (Value::Float(float), _, Type::Int | Type::Decimal(0)) if float.abs() < 2_f64.powi(53) => {
            (float.floor() as i128, float.fract() == 0.0)
        }
        (Value::Int(value), from, _) => {
            let factor = match to {
                Type::Int | Type::Decimal(_) => {
                    10_i128.checked_pow(from.scale().checked_sub(to.scale())?.into())?
                }
                _ if to.is_time() => (ticks_per_day(from) / ticks_per_day(to)).into(),
                _ => return None,
            };
            (value.checked_div_euclid(factor)?, value % factor == 0)
        }
        _ => return None,
    };
    let fits = matches!(to, Type::Decimal(_)) || floor.unsigned_abs() < i64::MAX as u128;
    fits.then_some((floor, exact))
}

/// A constant in the coarser type `to`, if that holds it.
fn exactly(constant: &Expr, to: Type) -> Option<Value> {
    rounded_down(constant, to).and_then(|(value, exact)| exact.then_some(Value::Int(value)))
}

/// Leaves the side that varies in its own type where it can, since sources prune on that shape.
pub(super) fn compare(mut comparison: Comparison, left: Expr, right: Expr) -> Bind<Expr> {
    let mut sides = [left, right];
    let ty = common_type(&mut sides, "compare")?;
    if sides[0].as_literal().is_some() {
        sides.reverse();
        comparison = comparison.mirrored();
    }
    let [left, right] = sides;
    let right = cast(right, ty)?;
    if right.as_literal() == Some(&Value::Null) {
        return Ok(null(Type::Bool));
    }
    let sides = match exactly(&right, left.ty) {
        Some(value) => {
            let constant = Expr::literal(value, left.ty);
            [left, constant]
        }
        None => [cast(left, ty)?, right],
    };
    Ok(node(Op::Compare(comparison), sides, Type::Bool))
}

/// A filter without the casts that only widen a column for a constant: `n < 1.5` becomes `n < 2`.
/// Constants move outwards, so a source that guessed the column's type too narrow still meets the
/// values that prove it wrong.
pub(super) fn prunable(mut filter: Expr) -> Expr {
    use Comparison::*;
    match (&filter.op, &filter.arguments[..]) {
        (Op::And | Op::Or, _) => {
            filter.arguments = filter.arguments.into_iter().map(prunable).collect();
        }
        (
            &Op::Compare(comparison),
            [
                Expr {
                    op: Op::Cast,
                    arguments,
                    ..
                },
                constant,
            ],
        ) if let Some((floor, exact)) = rounded_down(constant, arguments[0].ty) => {
            let (comparison, bound) = match comparison {
                _ if exact => (comparison, floor),
                Less | LessOrEqual => (Less, floor + 1),
                Greater | GreaterOrEqual => (Greater, floor),
                Equal | NotEqual => return filter,
            };
            let sides = [
                arguments[0].clone(),
                Expr::literal(Value::Int(bound), arguments[0].ty),
            ];
            return Expr::new(Op::Compare(comparison), sides, Type::Bool);
        }
        _ => {}
    }
    filter
}

/// `operand IN (constants)`.
pub(super) fn among(operand: Expr, mut constants: Vec<Expr>) -> Bind<Expr> {
    constants.push(operand);
    let ty = common_type(&mut constants, "compare")?;
    let mut operand = constants.pop().expect("just pushed");
    let constants = constants.into_iter().map(|constant| cast(constant, ty));
    let (nulls, constants): (Vec<_>, Vec<_>) = constants
        .collect::<Bind<Vec<_>>>()?
        .into_iter()
        .partition(|constant| constant.as_literal() == Some(&Value::Null));
    if constants.is_empty() {
        return Ok(if nulls.is_empty() {
            literal::boolean(false)
        } else {
            null(Type::Bool)
        });
    }

    let narrowed = constants
        .iter()
        .map(|constant| exactly(constant, operand.ty));
    let mut values = narrowed.collect::<Option<Vec<_>>>().unwrap_or_default();
    if values.is_empty() {
        operand = cast(operand, ty)?;
        values.extend(constants.iter().filter_map(Expr::as_literal).cloned());
    }
    values.sort_unstable_by(order);
    values.dedup();
    let found = node(Op::In(values), [operand], Type::Bool);
    Ok(match nulls.is_empty() {
        true => found,
        false => node(Op::Or, [found, null(Type::Bool)], Type::Bool),
    })
}

pub(super) fn arithmetic(operator: Arithmetic, left: Expr, right: Expr) -> Bind<Expr> {
    use Arithmetic::*;
    if left.ty.is_time() || right.ty.is_time() {
        return date_arithmetic(operator, left, right);
    }
    let left = expect(left, Kind::Number, operator.symbol())?;
    let right = expect(right, Kind::Number, operator.symbol())?;
    let ty = match (operator, left.ty.widen(right.ty).expect("numbers widen")) {
        (Divide, _) | (Quotient, Type::Decimal(1..)) => Type::Float,
        (Multiply, Type::Decimal(_)) => {
            let scale = left.ty.scale() + right.ty.scale();
            if scale > MAX_SCALE {
                let problem = format!("the product has over {MAX_SCALE} decimal places");
                return Err(format!("{problem}; round it, or cast it to DOUBLE").into());
            }
            return Ok(node(
                Op::Arithmetic(Multiply),
                [left, right],
                Type::Decimal(scale),
            ));
        }
        (_, ty) => ty,
    };
    Ok(node(
        Op::Arithmetic(operator),
        [cast(left, ty)?, cast(right, ty)?],
        ty,
    ))
}

fn date_arithmetic(operator: Arithmetic, left: Expr, right: Expr) -> Bind<Expr> {
    use Arithmetic::{Add, Subtract};
    let counts = |ty| matches!(ty, Type::Int | Type::Decimal(0) | Type::Null);
    let is_date =
        |expr: &Expr| matches!(expr.ty, Type::Date | Type::Null) || constant_text(expr).is_some();
    let (types, ty) = match (operator, left.ty, right.ty) {
        (Subtract, ..) if is_date(&left) && is_date(&right) => ([Type::Date; 2], Type::Int),
        (Add | Subtract, Type::Date, days) if counts(days) => ([Type::Date, Type::Int], Type::Date),
        (Add, days, Type::Date) if counts(days) => ([Type::Int, Type::Date], Type::Date),
        (_, first, second) => {
            let remedy = match operator {
                Subtract if second.is_time() => "use date_diff('second', start, end)",
                _ => "a time moves by an interval, as in + INTERVAL 1 DAY",
            };
            let problem = format!(
                "{first} {} {second} is not supported; {remedy}",
                operator.symbol()
            );
            return Err(Fault::of_types(problem, [&left, &right]));
        }
    };
    Ok(node(
        Op::Arithmetic(operator),
        [cast(left, types[0])?, cast(right, types[1])?],
        ty,
    ))
}

/// `CASE`, from its branches and the result if none is taken.
pub(super) fn case(branches: Vec<(Expr, Expr)>, otherwise: Expr) -> Bind<Expr> {
    let (conditions, mut results): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
    results.push(otherwise);
    let (results, ty) = unify(results, "mix")?;
    let mut conditions = conditions.into_iter();
    let arguments = results
        .into_iter()
        .flat_map(|result| conditions.next().into_iter().chain([result]));
    Ok(node(Op::Case, arguments.collect::<Vec<_>>(), ty))
}
