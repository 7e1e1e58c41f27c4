//! Constants and type names as they are written.

use sqlparser::ast;

use super::fault::{Bind, Fault, unknown};
use super::typing::{self, MAX_SCALE};
use crate::expr::{Expr, Op};
use crate::{Type, Value, text};

pub(super) fn integer(value: i64) -> Expr {
    Expr::literal(Value::Int(value.into()), Type::Int)
}

pub(super) fn boolean(value: bool) -> Expr {
    Expr::literal(Value::Bool(value), Type::Bool)
}

pub(super) fn string(value: &str) -> Expr {
    Expr::literal(Value::Text(value.into()), Type::Text)
}

pub(super) fn null(ty: Type) -> Expr {
    Expr::literal(Value::Null, ty)
}

/// The text of a string literal.
pub(super) fn written_text(written: &ast::Expr) -> Option<&str> {
    match written {
        ast::Expr::Value(value) => quoted(&value.value),
        _ => None,
    }
}

fn quoted(value: &ast::Value) -> Option<&str> {
    match value {
        ast::Value::SingleQuotedString(text) | ast::Value::EscapedStringLiteral(text) => Some(text),
        ast::Value::DollarQuotedString(text) => Some(&text.value),
        _ => None,
    }
}

pub(super) fn value(written: &ast::Value) -> Bind<Expr> {
    match written {
        ast::Value::Null => Ok(null(Type::Null)),
        ast::Value::Boolean(value) => Ok(boolean(*value)),
        ast::Value::Number(digits, false) => number(&digits.replace('_', "")),
        ast::Value::Placeholder(_) => Err("parameters are not supported".into()),
        _ => Ok(string(
            quoted(written).ok_or("this kind of literal is not supported")?,
        )),
    }
}

/// A number in the first type that holds it: integer, decimal, float. An exponent makes a float.
pub(super) fn number(digits: &str) -> Bind<Expr> {
    let digits = digits.trim_ascii();
    let scale = digits
        .split_once('.')
        .map_or(0, |(_, fraction)| fraction.len());
    let exact = match u8::try_from(scale) {
        _ if digits.contains(['e', 'E']) => vec![],
        Ok(0) => vec![Type::Int, Type::Decimal(0)],
        Ok(scale @ ..=MAX_SCALE) => vec![Type::Decimal(scale)],
        _ => vec![],
    };
    let read = |ty| Some(Expr::literal(text::parse(digits, ty)?, ty));
    let number = exact.into_iter().chain([Type::Float]).find_map(read);
    number.ok_or_else(|| Fault::of_types(format!("cannot read {digits:?} as a number"), []))
}

/// The least and the greatest value of a narrow type.
type Range = Option<(i128, i128)>;

const fn signed(bits: u32) -> Range {
    Some((-1 << (bits - 1), (1 << (bits - 1)) - 1))
}

const fn unsigned(bits: u32) -> Range {
    Some((0, (1 << bits) - 1))
}

/// Type names and what they mean.
const TYPES: &[(&[&str], Type, Range)] = &[
    (&["boolean", "bool"], Type::Bool, None),
    (&["tinyint"], Type::Int, signed(8)),
    (&["smallint", "int2", "int16"], Type::Int, signed(16)),
    (&["integer", "int", "int4", "int32"], Type::Int, signed(32)),
    (&["bigint", "int8", "int64", "long"], Type::Int, None),
    (&["hugeint", "int128"], Type::Decimal(0), None),
    (&["utinyint"], Type::Int, unsigned(8)),
    (&["usmallint"], Type::Int, unsigned(16)),
    (&["uinteger"], Type::Int, unsigned(32)),
    (&["ubigint"], Type::Decimal(0), unsigned(64)),
    (&["double", "double precision", "float8"], Type::Float, None),
    (&["float", "float4", "real"], Type::Float, None),
    (&["varchar", "text", "string"], Type::Text, None),
    (&["date"], Type::Date, None),
    (
        &["timestamp", "datetime", "timestamp without time zone"],
        Type::Timestamp,
        None,
    ),
    (
        &["timestamptz", "timestamp with time zone"],
        Type::Timestamp,
        None,
    ),
    (&["timestamp_ns"], Type::TimestampNanos, None),
];

/// `CAST` or, with `or_null`, `TRY_CAST` to a type as it is written.
pub(super) fn cast(expr: Expr, written: &ast::DataType, or_null: bool) -> Bind<Expr> {
    let (ty, range) = type_and_range(written)?;
    let cast = match or_null && expr.ty != ty && expr.ty.casts_to(ty) {
        true => typing::node(Op::TryCast, [expr], ty),
        false => typing::cast(expr, ty)?,
    };
    Ok(match range {
        Some((low, high)) => typing::node(Op::Within { low, high, or_null }, [cast], ty),
        None => cast,
    })
}

fn type_and_range(written: &ast::DataType) -> Bind<(Type, Range)> {
    use ast::DataType::{Array, Char, Character, CharacterVarying, Dec, Decimal, Numeric, Varchar};
    let name = match written {
        Decimal(size) | Numeric(size) | Dec(size) => {
            let (precision, scale) = match *size {
                ast::ExactNumberInfo::None => (18, 3),
                ast::ExactNumberInfo::Precision(precision) => (precision, 0),
                ast::ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale),
            };
            if !(1..=MAX_SCALE.into()).contains(&precision)
                || !(0..=precision as i64).contains(&scale)
            {
                return Err(format!(
                    "DECIMAL(p, s) needs p from 1 to {MAX_SCALE}, and s from 0 to p"
                )
                .into());
            }
            let high = 10_i128.pow(precision as u32) - 1;
            return Ok((Type::Decimal(scale as u8), Some((-high, high))));
        }
        // As in DuckDB, a length does not cut the text.
        Varchar(_) | Char(_) | Character(_) | CharacterVarying(_) => return Ok((Type::Text, None)),
        Array(_) => return Err("lists are not supported".into()),
        other => other.to_string().to_lowercase(),
    };
    match TYPES
        .iter()
        .find(|(names, ..)| names.contains(&name.as_str()))
    {
        Some((_, ty, range)) => Ok((*ty, *range)),
        None => {
            let known = TYPES.iter().map(|(names, ..)| names[0]).chain(["decimal"]);
            Err(unknown("type", &name, known).into())
        }
    }
}

/// A type as the name of a column spells it.
pub(super) fn type_name(written: &ast::DataType) -> String {
    let name = written.to_string().to_lowercase();
    let known = TYPES
        .iter()
        .find(|(names, ..)| names.contains(&name.as_str()));
    known
        .map_or(name.as_str(), |(names, ..)| names[0])
        .to_uppercase()
        .replace(',', ", ")
}
