//! Expressions as PostgreSQL's SQL, where the server computes just what we would.

use partwise_query::calendar::MICROS_PER_DAY;
use partwise_query::expr::{
    Arithmetic, Comparison, DatePart, Expr, Interval, Math, Op, TextFunction, TimeFunction,
};
use partwise_query::{Schema, Type, Value};

use super::catalog::Column;
use crate::database::statement::{Literals, MOST_NODES};
use crate::part::own_positions;

/// The days of the years 1 to 9999, which we and the server spell alike.
const PLAIN_DAYS: std::ops::RangeInclusive<i128> = -719_162..=2_932_896;

pub(super) struct Translator<'a> {
    columns: &'a [Column],
    own: Vec<Option<usize>>,
    is_utf8: bool,
    /// Whether to use operations that the server can fail at where we would not: it refuses to
    /// make an infinite float, for one.
    pub(super) takes_risks: bool,
    pub(super) literals: Literals,
}

impl<'a> Translator<'a> {
    /// For expressions that number columns as `table` does.
    pub(super) fn new(columns: &'a [Column], is_utf8: bool, table: &Schema) -> Self {
        Self {
            columns,
            own: own_positions(table, &super::schema_of(columns)),
            is_utf8,
            takes_risks: false,
            literals: Literals::default(),
        }
    }

    /// The value of `expr`.
    pub(super) fn value(&mut self, expr: &Expr) -> Option<String> {
        (expr.nodes().count() <= MOST_NODES).then(|| self.node(expr))?
    }

    /// The value of `expr`, which is to be grouped by or tested for equality.
    pub(super) fn key(&mut self, expr: &Expr) -> Option<String> {
        Some(bytewise(&self.value(expr)?, expr.ty))
    }

    /// The value of `expr`, which is to be put in order.
    pub(super) fn ordered(&mut self, expr: &Expr) -> Option<String> {
        (self.is_utf8 || !expr.ty.is_text()).then(|| self.key(expr))?
    }

    fn node(&mut self, expr: &Expr) -> Option<String> {
        let arguments = expr.arguments.iter().map(|argument| self.node(argument));
        let arguments = arguments.collect::<Option<Vec<_>>>()?;
        let first = expr.arguments.first().unwrap_or(expr);
        let can_order = self.is_utf8 || !first.ty.is_text();
        // A column's own collation tells equal texts as well, and its index serves only that.
        let equatable = |sql: &str, with_constants: bool| match first.op {
            Op::Column(_) if with_constants => sql.to_owned(),
            _ => bytewise(sql, first.ty),
        };
        let constant = |at: usize| expr.arguments.get(at).and_then(Expr::as_literal);
        Some(match (&expr.op, &arguments[..]) {
            (Op::Column(position), _) => self.column(*position, expr.ty)?,
            (Op::Literal(value), _) => self.literal(value, expr.ty)?,
            (Op::Compare(test @ (Comparison::Equal | Comparison::NotEqual)), [a, b]) => {
                format!(
                    "({} {} {b})",
                    equatable(a, constant(1).is_some()),
                    test.symbol()
                )
            }
            (Op::Compare(test), [a, b]) if can_order => {
                format!("({} {} {b})", bytewise(a, first.ty), test.symbol())
            }
            (Op::NotDistinct, [a, b]) => {
                format!("({} IS NOT DISTINCT FROM {b})", bytewise(a, first.ty))
            }
            (Op::In(values), [a]) => {
                let values = values.iter().map(|value| self.literal(value, first.ty));
                let values = values.collect::<Option<Vec<_>>>()?.join(", ");
                format!("({} IN ({values}))", equatable(a, true))
            }
            (Op::IsNull, [a]) => format!("({a} IS NULL)"),
            (Op::Not, [a]) => format!("(NOT {a})"),
            (Op::And, _) => format!("({})", arguments.join(" AND ")),
            (Op::Or, _) => format!("({})", arguments.join(" OR ")),
            (Op::Coalesce, _) => format!("coalesce({})", arguments.join(", ")),
            (Op::Greatest | Op::Least, [a, rest @ ..]) if can_order && !rest.is_empty() => {
                let name = if expr.op == Op::Least {
                    "least"
                } else {
                    "greatest"
                };
                format!("{name}({}, {})", bytewise(a, first.ty), rest.join(", "))
            }
            (Op::Case, [branches @ .., otherwise]) if !branches.is_empty() => {
                let branch = |pair: &[String]| format!("WHEN {} THEN {} ", pair[0], pair[1]);
                format!(
                    "(CASE {}ELSE {otherwise} END)",
                    String::from_iter(branches.chunks(2).map(branch))
                )
            }
            (Op::Cast, [a]) => cast(a, first.ty, expr.ty)?,
            (Op::Text(TextFunction::Like), [text, pattern]) if self.is_utf8 => {
                format!(
                    "({} LIKE {pattern} ESCAPE '')",
                    equatable(text, constant(1).is_some())
                )
            }
            (Op::Text(TextFunction::StartsWith), [text, start]) => {
                format!("starts_with({}, {start})", bytewise(text, first.ty))
            }
            (Op::Text(TextFunction::Length), [text]) if self.is_utf8 => format!("length({text})"),
            _ if self.takes_risks => self.risky(expr, &arguments)?,
            _ => return None,
        })
    }

    fn risky(&mut self, expr: &Expr, arguments: &[String]) -> Option<String> {
        let from = expr.arguments.first()?.ty;
        let is_on_numbers = expr
            .arguments
            .iter()
            .all(|argument| argument.ty.is_number());
        let wide = |sql: &str| Some(format!("{sql}::{}", type_name(expr.ty)?));
        Some(match (&expr.op, arguments) {
            (&Op::Arithmetic(operator), [a, b]) if is_on_numbers => {
                let symbol = match (operator, expr.ty) {
                    (Arithmetic::Quotient, Type::Int) => "/",
                    (Arithmetic::Quotient, _) | (Arithmetic::Remainder, Type::Float) => {
                        return None;
                    }
                    _ => operator.symbol(),
                };
                format!("({} {symbol} {b})", wide(a)?)
            }
            (Op::Math(Math::Abs), [a]) => format!("abs({})", wide(a)?),
            (Op::Time(_), _) if from == Type::TimestampNanos => return None,
            (Op::Time(TimeFunction::Part(part)), [time]) => date_part(*part, time)?,
            (&Op::Time(TimeFunction::Bucket { width, origin }), [time]) => {
                let time = format!("{time}::timestamp");
                let start = match (width, origin.rem_euclid(width.micros.max(1))) {
                    (Interval { months: 0, micros }, phase) => self.bin(&time, micros, phase)?,
                    (Interval { months, .. }, _) => truncated(&time, months, origin)?,
                };
                cast(&start, Type::Timestamp, expr.ty)?
            }
            _ => return None,
        })
    }

    /// The start of the bucket of `time`, where buckets start `phase` after each multiple of `width`.
    fn bin(&mut self, time: &str, width: i64, phase: i64) -> Option<String> {
        // Some versions of `date_bin` err before their origin, so it lies before any date of ours.
        let earliest = *PLAIN_DAYS.start() as i64 * MICROS_PER_DAY;
        let origin = earliest + phase.checked_sub(earliest)?.rem_euclid(width);
        let origin = self.literal(&Value::Int(origin.into()), Type::Timestamp)?;
        let width = self
            .literals
            .mark(&Value::Text(format!("{width} microseconds")), Type::Json)?;
        Some(format!("date_bin({width}::interval, {time}, {origin})"))
    }

    fn column(&self, position: usize, ty: Type) -> Option<String> {
        let Some(own) = self.own[position] else {
            return Some(format!("NULL::{}", type_name(ty)?));
        };
        let column = &self.columns[own];
        // Widening for a union must refuse to round, as only we do.
        let may_round = ty == Type::Float && column.field.ty != ty && !column.fits_a_float;
        cast(&column.sql, column.field.ty, ty).filter(|_| !may_round)
    }

    fn literal(&mut self, value: &Value, ty: Type) -> Option<String> {
        let name = type_name(ty)?;
        let can_be_sent = match (value, ty) {
            (Value::Null, _) => return Some(format!("NULL::{name}")),
            (Value::Text(text), _) => !text.contains('\0') && (self.is_utf8 || text.is_ascii()),
            (Value::Int(days), Type::Date) => PLAIN_DAYS.contains(days),
            (Value::Int(micros), Type::Timestamp) => {
                PLAIN_DAYS.contains(&micros.div_euclid(MICROS_PER_DAY.into()))
            }
            _ => true,
        };
        let mark = can_be_sent.then(|| self.literals.mark(value, ty))??;
        Some(format!("{mark}::{name}"))
    }
}

fn type_name(ty: Type) -> Option<&'static str> {
    Some(match ty {
        Type::Bool => "bool",
        Type::Int => "int8",
        Type::Decimal(_) => "numeric",
        Type::Float => "float8",
        Type::Text | Type::Json => "text",
        Type::Date => "date",
        Type::Timestamp => "timestamp",
        Type::Null | Type::TimestampNanos | Type::Unsupported => return None,
    })
}

pub(super) fn bytewise(sql: &str, ty: Type) -> String {
    match ty.is_text() {
        true => format!("({sql} COLLATE \"C\")"),
        false => sql.into(),
    }
}

/// Only the casts that cannot round differently there.
fn cast(sql: &str, from: Type, to: Type) -> Option<String> {
    match (from, to) {
        _ if from == to || (from.is_text() && to.is_text()) => return Some(sql.into()),
        (Type::Int | Type::Decimal(_), Type::Float) => {}
        (Type::Int | Type::Decimal(_), Type::Decimal(scale)) if scale >= from.scale() => {}
        (Type::Date, Type::Timestamp) | (Type::Timestamp, Type::Date) => {}
        _ => return None,
    }
    Some(format!("{sql}::{}", type_name(to)?))
}

fn date_part(part: DatePart, time: &str) -> Option<String> {
    let name = match part {
        // The server has no year 0.
        DatePart::Year => {
            return Some(format!(
                "(date_part('year', {time})::int8 + ({time} < '0001-01-01')::int)"
            ));
        }
        DatePart::Quarter => "quarter",
        DatePart::Month => "month",
        DatePart::Week => "week",
        DatePart::Day => "day",
        DatePart::Dayofweek => "dow",
        DatePart::Isodow => "isodow",
        DatePart::Dayofyear => "doy",
        DatePart::Hour => "hour",
        DatePart::Minute => "minute",
        _ => return None,
    };
    Some(format!("date_part('{name}', {time})::int8"))
}

/// The start of the bucket of `time`, if buckets of so many `months` are the calendar's.
fn truncated(time: &str, months: i64, origin: i64) -> Option<String> {
    const START_OF_2000: i64 = 10_957 * MICROS_PER_DAY;
    let unit = match (months, origin) {
        (1, _) => "month",
        (3, 0 | START_OF_2000) => "quarter",
        (12, 0 | START_OF_2000) => "year",
        _ => return None,
    };
    Some(format!("date_trunc('{unit}', {time})"))
}
