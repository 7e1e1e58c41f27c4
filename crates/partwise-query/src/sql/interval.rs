//! Intervals. They are no values of their own, but move times and compare with their differences.

use sqlparser::ast::{self, BinaryOperator as Operator};

use super::fault::Bind;
use super::literal::{self, integer};
use super::scalar::unbracketed;
use super::scope::{Clause, Scope};
use super::time::{apply, micros, months, shifted, unit};
use super::typing::{self, Kind};
use crate::calendar::MICROS_PER_DAY;
use crate::expr::{Arithmetic, Comparison, Expr, Interval, TimeFunction};
use crate::{Type, Value, text};

/// `total` plus `count` times `step`.
fn add(total: Interval, step: Interval, count: i128) -> Option<Interval> {
    let sum = |total: i64, step: i64| total.checked_add(step.checked_mul(count.try_into().ok()?)?);
    Some(Interval {
        months: sum(total.months, step.months)?,
        micros: sum(total.micros, step.micros)?,
    })
}

/// An interval such as `1 month 2.5 days` or `1 day 02:30:00`.
fn parse_interval(written: &str) -> Option<Interval> {
    const MILLION: i128 = 1_000_000;
    let mut total = Interval::default();
    let mut rest = written.trim();
    loop {
        if rest.contains(':') && !rest.contains(char::is_alphabetic) {
            let clock = text::parse(&format!("1970-01-01 {}", rest.trim()), Type::Timestamp);
            let Value::Int(clock) = clock.filter(|_| !rest.contains(['+', '-']))? else {
                return None;
            };
            return add(total, micros(1), clock);
        }
        let (amount, after) = rest.split_at(rest.find(char::is_alphabetic)?);
        let (name, after) = after.split_at(
            after
                .find(|c: char| !c.is_alphabetic())
                .unwrap_or(after.len()),
        );
        let (Value::Int(millionths), unit) =
            (text::parse(amount, Type::Decimal(6))?, unit(name).ok()?)
        else {
            return None;
        };
        let in_months = millionths
            .checked_mul(unit.months.into())
            .filter(|it| it % MILLION == 0)?;
        total = add(total, months(1), in_months / MILLION)?;
        total = add(
            total,
            micros(1),
            millionths.checked_mul(unit.micros.into())? / MILLION,
        )?;
        rest = after;
        if rest.is_empty() {
            return Some(total);
        }
    }
}

/// Whether `written` is an interval, or a multiple of one.
pub(super) fn is_interval(written: &ast::Expr) -> bool {
    let plain = |written| match unbracketed(written) {
        ast::Expr::Cast { data_type, .. } => matches!(data_type, ast::DataType::Interval { .. }),
        other => matches!(other, ast::Expr::Interval(_)),
    };
    match unbracketed(written) {
        ast::Expr::BinaryOp {
            left,
            op: Operator::Multiply,
            right,
        } => plain(left) || plain(right),
        ast::Expr::UnaryOp {
            op: ast::UnaryOperator::Minus,
            expr,
        } => plain(expr),
        other => plain(other),
    }
}

impl Scope<'_, '_> {
    /// An interval, as a step and how many times it is taken.
    fn interval(&mut self, written: &ast::Expr, clause: Clause) -> Bind<(Interval, Expr)> {
        let times = |(step, count), factor| -> Bind<_> {
            let factor = typing::expect(factor, Kind::Integer, "an interval")?;
            Ok((
                step,
                typing::arithmetic(Arithmetic::Multiply, count, factor)?,
            ))
        };
        self.nested(written, |scope| {
            let spelt = match unbracketed(written) {
                ast::Expr::BinaryOp {
                    left,
                    op: Operator::Multiply,
                    right,
                } => {
                    let (step, count) = if is_interval(left) {
                        (left, right)
                    } else {
                        (right, left)
                    };
                    return times(scope.interval(step, clause)?, scope.bind(count, clause)?);
                }
                ast::Expr::UnaryOp {
                    op: ast::UnaryOperator::Minus,
                    expr,
                } => {
                    return times(scope.interval(expr, clause)?, integer(-1));
                }
                ast::Expr::Interval(ast::Interval {
                    value,
                    leading_field,
                    leading_precision: None,
                    last_field: None,
                    fractional_seconds_precision: None,
                }) => match leading_field {
                    Some(field) => {
                        let mut count = scope.bind(value, clause)?;
                        if let Some(text) = typing::constant_text(&count) {
                            count = literal::number(text)?;
                        }
                        return times((unit(&field.to_string())?, integer(1)), count);
                    }
                    None => value,
                },
                ast::Expr::Cast {
                    expr,
                    data_type:
                        ast::DataType::Interval {
                            fields: None,
                            precision: None,
                        },
                    ..
                } => expr,
                other => other,
            };
            let spelt = scope.word(spelt, "an interval without a unit", clause)?;
            let problem =
                || format!("cannot read {spelt:?} as an interval, such as '1 hour 30 minutes'");
            Ok((parse_interval(&spelt).ok_or_else(problem)?, integer(1)))
        })
    }

    pub(super) fn constant_interval(
        &mut self,
        written: &ast::Expr,
        clause: Clause,
    ) -> Bind<Interval> {
        let (step, count) = self.interval(written, clause)?;
        let total = match count.as_literal() {
            Some(Value::Int(count)) => add(Interval::default(), step, *count),
            _ => None,
        };
        Ok(total.ok_or("this interval must be a constant, within the range of timestamps")?)
    }

    /// `time + interval`, or if `back` is set `time - interval`.
    pub(super) fn shift(
        &mut self,
        time: &ast::Expr,
        interval: &ast::Expr,
        back: bool,
        clause: Clause,
    ) -> Bind<Expr> {
        let time = self.time(time, "adding an interval", clause)?;
        let (step, mut count) = self.interval(interval, clause)?;
        if back {
            count = typing::arithmetic(Arithmetic::Multiply, integer(-1), count)?;
        }
        Ok(shifted(time, step, count))
    }

    /// The microseconds of `end - start`, if `written` is such a difference of times.
    pub(super) fn elapsed(&mut self, written: &ast::Expr, clause: Clause) -> Bind<Option<Expr>> {
        if let ast::Expr::BinaryOp {
            left,
            op: Operator::Minus,
            right,
        } = unbracketed(written)
            && !is_interval(right)
            && let start = self.bind(right, clause)?
            && start.ty.is_time()
        {
            let times = [start, self.time(left, "a difference of times", clause)?];
            return Ok(Some(apply(
                TimeFunction::Difference(micros(1)),
                times,
                Type::Int,
            )));
        }
        Ok(None)
    }

    /// `end - start` compared with an interval.
    pub(super) fn compare_elapsed(
        &mut self,
        how: Comparison,
        difference: &ast::Expr,
        interval: &ast::Expr,
        clause: Clause,
    ) -> Bind<Expr> {
        let elapsed = self.elapsed(difference, clause)?;
        let elapsed = elapsed.ok_or("an interval compares only with a difference of two times")?;
        let interval = self.constant_interval(interval, clause)?;
        // As in DuckDB, a month counts as 30 days here.
        let length = add(
            micros(interval.micros),
            micros(30 * MICROS_PER_DAY),
            interval.months.into(),
        );
        typing::compare(
            how,
            elapsed,
            integer(length.ok_or("the interval is too long")?.micros),
        )
    }
}
