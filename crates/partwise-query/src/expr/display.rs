//! Shows an expression as SQL, for explanations and errors.

use std::fmt::Debug;

use super::{Expr, Interval, Op, TextFunction, TimeFunction};
use crate::aggregate::{Aggregate, Function};
use crate::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::sql::{identifier, quote_text};
use crate::{Schema, Type, Value, text};

impl Expr {
    /// The expression as SQL, with the column names of `schema`.
    pub fn sql(&self, schema: &Schema) -> String {
        let mut parts = Vec::with_capacity(self.arguments.len());
        for argument in &self.arguments {
            let part = argument.sql(schema);
            let enclose = self.is_operator() && argument.is_operator();
            parts.push(if enclose { format!("({part})") } else { part });
        }
        self.spell(&parts, schema)
    }

    fn is_operator(&self) -> bool {
        use Op::*;
        matches!(
            self.op,
            Compare(_) | And | Or | Not | IsNull | In(_) | NotDistinct | Arithmetic(_)
        ) || matches!(
            self.op,
            Text(TextFunction::Like | TextFunction::Concat) | Time(TimeFunction::Shift(_))
        )
    }

    fn spell(&self, parts: &[String], schema: &Schema) -> String {
        let all = parts.join(", ");
        let call = |function: &dyn Debug| format!("{}({all})", snake_case(function));
        let infix = |symbol: &str| parts.join(&format!(" {symbol} "));
        match &self.op {
            Op::Column(position) => identifier(&schema.fields[*position].name),
            Op::Literal(value) => literal(value, self.ty),
            Op::Compare(comparison) => infix(comparison.symbol()),
            Op::Arithmetic(operator) => infix(operator.symbol()),
            Op::And => infix("AND"),
            Op::Or => infix("OR"),
            Op::NotDistinct => infix("IS NOT DISTINCT FROM"),
            Op::Not => format!("NOT {all}"),
            Op::IsNull => format!("{all} IS NULL"),
            Op::In(values) => {
                let ty = self.arguments[0].ty;
                let values: Vec<_> = values.iter().map(|value| literal(value, ty)).collect();
                format!("{all} IN ({})", values.join(", "))
            }
            Op::Cast => format!("CAST({all} AS {})", type_name(self.ty)),
            Op::TryCast => format!("TRY_CAST({all} AS {})", type_name(self.ty)),
            Op::Within { low, high, or_null } => {
                let ty = match (*low, *high) {
                    (-0x80, _) => "TINYINT".into(),
                    (-0x8000, _) => "SMALLINT".into(),
                    (-0x8000_0000, _) => "INTEGER".into(),
                    (0, 0xff) => "UTINYINT".into(),
                    (0, 0xffff) => "USMALLINT".into(),
                    (0, 0xffff_ffff) => "UINTEGER".into(),
                    (0, _) => "UBIGINT".into(),
                    _ => format!("DECIMAL({}, {})", high.ilog10() + 1, self.ty.scale()),
                };
                format!("{}CAST({all} AS {ty})", if *or_null { "TRY_" } else { "" })
            }
            Op::Case => {
                let branch = |branch: &[String]| match branch {
                    [condition, result] => format!("WHEN {condition} THEN {result} "),
                    _ => format!("ELSE {} ", branch[0]),
                };
                format!(
                    "CASE {}END",
                    parts.chunks(2).map(branch).collect::<String>()
                )
            }
            Op::Coalesce | Op::Greatest | Op::Least => call(&self.op),
            Op::Round(rounding, 0) => call(rounding),
            Op::Round(rounding, digits) => format!("{}({all}, {digits})", snake_case(rounding)),
            Op::Math(function) => call(function),
            Op::Text(TextFunction::Concat) => infix("||"),
            Op::Text(TextFunction::Like) => {
                format!("{} LIKE {}", parts[0], parts[1..].join(" ESCAPE "))
            }
            Op::Text(function) => call(function),
            Op::Time(TimeFunction::Part(part)) => call(part),
            Op::Time(TimeFunction::Format(format)) => {
                format!("strftime({all}, {})", quote_text(format))
            }
            Op::Time(TimeFunction::Parse { format, or_null }) => {
                let prefix = if *or_null { "try_" } else { "" };
                format!("{prefix}strptime({all}, {})", quote_text(format))
            }
            Op::Time(function @ TimeFunction::MakeDate) => call(function),
            Op::Time(TimeFunction::Bucket { width, origin }) => {
                let origin = literal(&Value::Int((*origin).into()), Type::Timestamp);
                format!("time_bucket(INTERVAL '{}', {all}, {origin})", words(*width))
            }
            Op::Time(TimeFunction::Shift(step)) => {
                format!("{} + {} * INTERVAL '{}'", parts[0], parts[1], words(*step))
            }
            Op::Time(TimeFunction::Difference(unit)) => {
                let unit = words(*unit);
                format!("date_diff('{}', {all})", unit.trim_start_matches("1 "))
            }
        }
    }
}

impl Aggregate {
    /// The call as SQL, with the column names of `schema`, but without a sketch's size.
    pub fn sql(&self, schema: &Schema) -> String {
        let arguments = self.arguments.iter().map(|argument| argument.sql(schema));
        let all = Vec::from_iter(arguments).join(", ");
        let name = snake_case(&self.function);
        let name = name.split('(').next().unwrap_or_default();
        let call = match self.function {
            Function::Count if all.is_empty() => "count(*)".into(),
            Function::CountDistinct => format!("count(DISTINCT {all})"),
            Function::QuantileCont(0.5) => format!("median({all})"),
            Function::QuantileCont(q)
            | Function::QuantileDisc(q)
            | Function::ApproxQuantile(q, _) => {
                format!("{name}({all}, {q})")
            }
            _ => format!("{name}({all})"),
        };
        match &self.filter {
            Some(filter) => format!("{call} FILTER (WHERE {})", filter.sql(schema)),
            None => call,
        }
    }
}

fn literal(value: &Value, ty: Type) -> String {
    let text = text::to_string(value, ty);
    match value {
        Value::Text(_) => quote_text(&text),
        Value::Int(_) if ty.is_time() => format!("{} '{text}'", type_name(ty)),
        Value::Float(float) if !float.is_finite() => format!("DOUBLE '{text}'"),
        _ => text,
    }
}

fn type_name(ty: Type) -> String {
    match ty {
        Type::Int => "BIGINT".into(),
        Type::Decimal(scale) => format!("DECIMAL(38, {scale})"),
        Type::Float => "DOUBLE".into(),
        Type::TimestampNanos => "TIMESTAMP_NS".into(),
        other => other.to_string().to_uppercase(),
    }
}

/// Functions are named in SQL as their variants are here.
fn snake_case(variant: &dyn Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// The interval in the largest units that divide it.
fn words(interval: Interval) -> String {
    let months = [
        (1200, "century"),
        (120, "decade"),
        (12, "year"),
        (3, "quarter"),
        (1, "month"),
    ];
    let micros = [
        (MICROS_PER_DAY, "day"),
        (3600 * MICROS_PER_SECOND, "hour"),
        (60 * MICROS_PER_SECOND, "minute"),
        (MICROS_PER_SECOND, "second"),
        (1000, "millisecond"),
        (1, "microsecond"),
    ];
    let spell = |amount: i64, units: &[(i64, &str)]| {
        let (size, name) = units
            .iter()
            .find(|(size, _)| amount % size == 0)
            .expect("1 divides");
        format!("{} {name}", amount / size)
    };
    match (interval.months, interval.micros) {
        (0, short) => spell(short, &micros),
        (long, 0) => spell(long, &months),
        (long, short) => format!("{} {}", spell(long, &months), spell(short, &micros)),
    }
}
