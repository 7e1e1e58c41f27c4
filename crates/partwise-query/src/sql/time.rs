//! Calls of the functions of dates and timestamps.

use sqlparser::ast;

use super::fault::{Bind, unknown};
use super::functions::check_count;
use super::interval::is_interval;
use super::literal::{self, integer};
use super::scope::{Clause, Scope};
use super::typing::{self, Kind, node};
use crate::calendar::{Civil, MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::expr::{
    Arithmetic, DatePart, Expr, Interval, Op, Rounding, TimeFunction, printing_items, reading_items,
};
use crate::{Type, Value};

pub(super) const fn months(months: i64) -> Interval {
    Interval { months, micros: 0 }
}

pub(super) const fn micros(micros: i64) -> Interval {
    Interval { months: 0, micros }
}

const DAY: Interval = micros(MICROS_PER_DAY);
const WEEK: Interval = micros(7 * MICROS_PER_DAY);

/// The parts of a time, their lengths if they are units, and their names. The first is a function.
const PARTS: &[(DatePart, Option<Interval>, &[&str])] = &[
    (
        DatePart::Century,
        Some(months(1200)),
        &["century", "centuries"],
    ),
    (DatePart::Decade, Some(months(120)), &["decade"]),
    (DatePart::Year, Some(months(12)), &["year", "yr", "y"]),
    (DatePart::Quarter, Some(months(3)), &["quarter"]),
    (DatePart::Month, Some(months(1)), &["month", "mon"]),
    (DatePart::Week, Some(WEEK), &["week", "w"]),
    (DatePart::Day, Some(DAY), &["day", "d"]),
    (
        DatePart::Hour,
        Some(micros(3600 * MICROS_PER_SECOND)),
        &["hour", "hr", "h"],
    ),
    (
        DatePart::Minute,
        Some(micros(60 * MICROS_PER_SECOND)),
        &["minute", "min", "m"],
    ),
    (
        DatePart::Second,
        Some(micros(MICROS_PER_SECOND)),
        &["second", "sec", "s"],
    ),
    (
        DatePart::Millisecond,
        Some(micros(1000)),
        &["millisecond", "ms"],
    ),
    (
        DatePart::Microsecond,
        Some(micros(1)),
        &["microsecond", "us"],
    ),
    (DatePart::Week, None, &["weekofyear"]),
    (DatePart::Day, None, &["dayofmonth"]),
    (DatePart::Dayofweek, None, &["dayofweek", "dow"]),
    (DatePart::Dayofweek, None, &["weekday"]),
    (DatePart::Isodow, None, &["isodow"]),
    (DatePart::Dayofyear, None, &["dayofyear", "doy"]),
    (DatePart::Isoyear, None, &["isoyear"]),
    (DatePart::Epoch, None, &["epoch"]),
];

/// The other functions, and the least and most arguments they take.
const FUNCTIONS: &[(&str, usize, usize)] = &[
    ("date_part", 2, 2),
    ("datepart", 2, 2),
    ("date_trunc", 2, 2),
    ("datetrunc", 2, 2),
    ("date_diff", 3, 3),
    ("datediff", 3, 3),
    ("time_bucket", 2, 3),
    ("strftime", 2, 2),
    ("dayname", 1, 1),
    ("monthname", 1, 1),
    ("date", 1, 1),
    ("to_timestamp", 1, 1),
    ("epoch_ms", 1, 1),
    ("epoch_us", 1, 1),
    ("strptime", 2, 2),
    ("try_strptime", 2, 2),
    ("make_date", 3, 3),
    ("last_day", 1, 1),
    ("date_add", 2, 2),
];

pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
    let parts = PARTS.iter().map(|(.., names)| names[0]);
    FUNCTIONS.iter().map(|function| function.0).chain(parts)
}

fn part(name: &str) -> Bind<(DatePart, Option<Interval>)> {
    let name = name.to_lowercase();
    let find = |name: &str| PARTS.iter().find(|(.., names)| names.contains(&name));
    match find(&name).or_else(|| find(name.strip_suffix('s')?)) {
        Some((part, length, _)) => Ok((*part, *length)),
        None => Err(unknown("date part", &name, PARTS.iter().map(|(.., names)| names[0])).into()),
    }
}

pub(super) fn unit(name: &str) -> Bind<Interval> {
    Ok(part(name)?
        .1
        .ok_or_else(|| format!("{name} is not a unit of time, as day and month are"))?)
}

fn start_of(year: i64, day: i64) -> i64 {
    Civil {
        year,
        month: 1,
        day,
    }
    .days()
        * MICROS_PER_DAY
}

pub(super) fn apply(function: TimeFunction, arguments: impl Into<Vec<Expr>>, ty: Type) -> Expr {
    node(Op::Time(function), arguments, ty)
}

pub(super) fn shifted(time: Expr, step: Interval, count: Expr) -> Expr {
    let ty = if time.ty == Type::Date {
        Type::Timestamp
    } else {
        time.ty
    };
    apply(TimeFunction::Shift(step), [time, count], ty)
}

fn truncated(time: Expr, width: Interval) -> Expr {
    let origin = default_origin(width);
    apply(
        TimeFunction::Bucket { width, origin },
        [time],
        Type::Timestamp,
    )
}

fn epoch() -> Expr {
    Expr::literal(Value::Int(0), Type::Timestamp)
}

impl Scope<'_, '_> {
    pub(super) fn time(
        &mut self,
        written: &ast::Expr,
        function: &str,
        clause: Clause,
    ) -> Bind<Expr> {
        typing::expect(self.bind(written, clause)?, Kind::Time, function)
    }

    pub(super) fn word(&mut self, written: &ast::Expr, what: &str, clause: Clause) -> Bind<String> {
        self.nested(written, |scope| {
            let problem = || format!("{what} must be constant text in single quotes");
            let expr = scope
                .scalar(written, clause)
                .map_err(|fault| match written {
                    ast::Expr::Identifier(_) => problem().into(),
                    _ => fault,
                })?;
            Ok(typing::constant_text(&expr).ok_or_else(problem)?.to_owned())
        })
    }

    pub(super) fn extract(
        &mut self,
        name: &str,
        written: &ast::Expr,
        clause: Clause,
    ) -> Bind<Expr> {
        let (part, _) = part(name)?;
        if part == DatePart::Epoch
            && let Some(elapsed) = self.elapsed(written, clause)?
        {
            return typing::arithmetic(Arithmetic::Divide, elapsed, integer(MICROS_PER_SECOND));
        }
        let ty = if part == DatePart::Epoch {
            Type::Float
        } else {
            Type::Int
        };
        let time = self.time(written, &name.to_lowercase(), clause)?;
        Ok(apply(TimeFunction::Part(part), [time], ty))
    }

    pub(super) fn time_function(
        &mut self,
        name: &str,
        written: &[&ast::Expr],
        clause: Clause,
    ) -> Bind<Expr> {
        let counts = FUNCTIONS.iter().find(|function| function.0 == name);
        let (least, most) = counts.map_or((1, 1), |(_, least, most)| (*least, *most));
        check_count(name, written.len(), least, most)?;
        match name {
            "date_part" | "datepart" => {
                let part = self.word(written[0], "the part", clause)?;
                self.extract(&part, written[1], clause)
            }
            "date_trunc" | "datetrunc" => {
                let width = unit(&self.word(written[0], "the unit", clause)?)?;
                Ok(truncated(self.time(written[1], name, clause)?, width))
            }
            "date_diff" | "datediff" => {
                let unit = unit(&self.word(written[0], "the unit", clause)?)?;
                let times = [
                    self.time(written[1], name, clause)?,
                    self.time(written[2], name, clause)?,
                ];
                if unit != WEEK {
                    return Ok(apply(TimeFunction::Difference(unit), times, Type::Int));
                }
                let days = apply(TimeFunction::Difference(DAY), times, Type::Int);
                typing::arithmetic(Arithmetic::Quotient, days, integer(7))
            }
            "time_bucket" => self.time_bucket(written, clause),
            "strftime" | "dayname" | "monthname" => {
                let (time, format) = match (name, written) {
                    ("dayname", _) => (written[0], "%A".into()),
                    ("monthname", _) => (written[0], "%B".into()),
                    (_, [format, time])
                        if literal::written_text(format).is_some_and(|it| it.contains('%')) =>
                    {
                        (*time, self.word(format, "the format", clause)?)
                    }
                    _ => (written[0], self.word(written[1], "the format", clause)?),
                };
                printing_items(&format)?;
                Ok(apply(
                    TimeFunction::Format(format),
                    [self.time(time, name, clause)?],
                    Type::Text,
                ))
            }
            "strptime" | "try_strptime" => {
                let text = typing::expect(self.bind(written[0], clause)?, Kind::Text, name)?;
                let format = self.word(written[1], "the format", clause)?;
                reading_items(&format)?;
                let or_null = name != "strptime";
                Ok(apply(
                    TimeFunction::Parse { format, or_null },
                    [text],
                    Type::Timestamp,
                ))
            }
            "make_date" => {
                let part =
                    |part: &&_| typing::expect(self.bind(part, clause)?, Kind::Integer, name);
                let parts = written.iter().map(part).collect::<Bind<Vec<_>>>()?;
                Ok(apply(TimeFunction::MakeDate, parts, Type::Date))
            }
            "last_day" => {
                let first = truncated(self.time(written[0], name, clause)?, months(1));
                let next = typing::cast(shifted(first, months(1), integer(1)), Type::Date)?;
                typing::arithmetic(Arithmetic::Subtract, next, integer(1))
            }
            "date_add" => self.shift(written[0], written[1], false, clause),
            "epoch_us" => {
                let times = [epoch(), self.time(written[0], name, clause)?];
                Ok(apply(TimeFunction::Difference(micros(1)), times, Type::Int))
            }
            "date" => typing::cast(self.bind(written[0], clause)?, Type::Date),
            "to_timestamp" => {
                let seconds = typing::expect(self.bind(written[0], clause)?, Kind::Number, name)?;
                let count =
                    typing::arithmetic(Arithmetic::Multiply, seconds, integer(MICROS_PER_SECOND))?;
                Ok(shifted(epoch(), micros(1), typing::cast(count, Type::Int)?))
            }
            "epoch_ms" => Ok(match self.bind(written[0], clause)? {
                time if time.ty.is_time() => {
                    let fine = apply(
                        TimeFunction::Difference(micros(1)),
                        [epoch(), time],
                        Type::Int,
                    );
                    let rounded = node(Op::Round(Rounding::Round, -3), [fine], Type::Int);
                    typing::arithmetic(Arithmetic::Quotient, rounded, integer(1000))?
                }
                count => shifted(
                    epoch(),
                    micros(1000),
                    typing::expect(count, Kind::Integer, name)?,
                ),
            }),
            part => self.extract(part, written[0], clause),
        }
    }

    fn time_bucket(&mut self, written: &[&ast::Expr], clause: Clause) -> Bind<Expr> {
        let width = self.constant_interval(written[0], clause)?;
        if !matches!((width.months, width.micros), (1.., 0) | (0, 1..)) {
            return Err(
                "a bucket's width must be positive, and cannot mix months with days or less".into(),
            );
        }
        let mut time = self.time(written[1], "time_bucket", clause)?;
        let mut ty = if time.ty == Type::Date {
            Type::Date
        } else {
            Type::Timestamp
        };
        let (mut origin, mut offset) = (default_origin(width), None);
        match written.get(2) {
            None => {}
            Some(written) if is_interval(written) => {
                let step = self.constant_interval(written, clause)?;
                time = shifted(time, step, integer(-1));
                offset = Some(step);
            }
            Some(written) => {
                let given = self.time(written, "the origin", clause)?;
                ty = if given.ty == Type::Date {
                    ty
                } else {
                    Type::Timestamp
                };
                let given = typing::cast(given, Type::Timestamp)?;
                let Some(&Value::Int(given)) = given.as_literal() else {
                    return Err("the origin of time_bucket must be a constant".into());
                };
                origin = given as i64;
            }
        }
        let mut start = apply(
            TimeFunction::Bucket { width, origin },
            [time],
            Type::Timestamp,
        );
        if let Some(step) = offset {
            start = shifted(start, step, integer(1));
        }
        typing::cast(start, ty)
    }
}

/// Months count from the start of 2000, and shorter widths from its first Monday.
fn default_origin(width: Interval) -> i64 {
    start_of(2000, if width.months == 0 { 3 } else { 1 })
}
