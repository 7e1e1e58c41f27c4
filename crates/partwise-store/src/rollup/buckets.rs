//! What follows from a time's bucket alone: its month from its hour, but not its minute.

use partwise_query::calendar::{MICROS_PER_DAY as DAY, MICROS_PER_SECOND as SECOND};
use partwise_query::expr::{Comparison, DatePart, Expr, Interval, Op, TimeFunction};
use partwise_query::{Batch, Column, Type, Value};

/// `node` as a function of the key at `position`, if that is a bucket of the time that `node`
/// reads, and `node` is the same for all times in a bucket.
pub(super) fn from_bucket(node: &Expr, key: &Expr, position: usize) -> Option<Expr> {
    let time = key.arguments.first()?;
    let (fine, _) = bucket(key).filter(|_| node.arguments.first() == Some(time))?;
    let as_time = |start: Expr| match start.ty == time.ty {
        true => start,
        false => Expr::new(Op::Cast, [start], time.ty),
    };
    let starts_a_bucket = |value: &Value, ty: Type| -> Option<()> {
        let instant = Column::from_values(ty, [value]).cast(ty, time.ty).ok()?;
        let start = Expr::new(key.op.clone(), [Expr::column(0, time.ty)], key.ty);
        let start = as_time(start).evaluate(&Batch::new(1, [instant])).ok()?;
        (start.cast(time.ty, ty).ok()?.value(0) == *value).then_some(())
    };
    if let Op::Compare(Comparison::GreaterOrEqual | Comparison::Less) = node.op {
        starts_a_bucket(node.arguments[1].as_literal()?, time.ty)?;
    } else {
        let (coarse, origin) = bucket(node).or_else(|| part(node))?;
        let fits = match (fine.months, coarse.months) {
            (0, 0) => coarse.micros % fine.micros == 0,
            (0, _) => DAY % fine.micros == 0 && origin % DAY == 0,
            (_, 0) => false,
            _ => coarse.months % fine.months == 0,
        };
        starts_a_bucket(&Value::Int(origin.into()), Type::Timestamp).filter(|()| fits)?;
    }
    let mut rewritten = node.clone();
    rewritten.arguments[0] = as_time(Expr::column(position, key.ty));
    Some(rewritten)
}

/// The width of the buckets whose start `expr` gives, and one such start.
fn bucket(expr: &Expr) -> Option<(Interval, i64)> {
    match expr.op {
        Op::Time(TimeFunction::Bucket { width, origin }) => Some((width, origin)),
        Op::Cast if expr.ty == Type::Date && expr.arguments[0].ty.is_time() => Some(unit(0, DAY)),
        _ => None,
    }
}

/// The buckets within which the part of a time that `expr` gives stays the same.
fn part(expr: &Expr) -> Option<(Interval, i64)> {
    use DatePart::*;
    let Op::Time(TimeFunction::Part(part)) = expr.op else {
        return None;
    };
    Some(match part {
        Century | Decade | Year => unit(12, 0),
        Quarter => unit(3, 0),
        Month => unit(1, 0),
        Isoyear | Week | Day | Dayofweek | Isodow | Dayofyear => unit(0, DAY),
        Hour => unit(0, 3600 * SECOND),
        Minute => unit(0, 60 * SECOND),
        Second => unit(0, SECOND),
        Millisecond | Microsecond | Epoch => return None,
    })
}

fn unit(months: i64, micros: i64) -> (Interval, i64) {
    (Interval { months, micros }, 0)
}
