//! SQLite types each value, and we each column: which type a column gets, and what fits it.

use partwise_query::calendar::MICROS_PER_DAY;
use partwise_query::{Type, Value, text};
use rusqlite::types::{Value as Stored, ValueRef};

use crate::database::rows::Cell;

/// What an import from CSV leaves in a column of numbers or dates where there was no value.
const NULLS: [&str; 5] = ["", "NA", "N/A", "NULL", "\\N"];

/// The types that a location can give a column.
pub(super) const TYPE_NAMES: [(&str, Type); 6] = [
    ("boolean", Type::Bool),
    ("integer", Type::Int),
    ("float", Type::Float),
    ("date", Type::Date),
    ("timestamp", Type::Timestamp),
    ("text", Type::Text),
];

/// Whether SQLite turns the numbers in a column of this declared type into text.
pub(super) fn has_text_affinity(declared: &str) -> bool {
    let has = |word| declared.contains(word);
    !has("INT") && (has("CHAR") || has("CLOB") || has("TEXT"))
}

/// The types that a column may have, the likeliest first. `declared` is in upper case.
pub(super) fn candidates(declared: &str) -> &'static [Type] {
    use Type::*;
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    match declared {
        _ if has_text_affinity(declared) => &[Text],
        _ if has(&["INT"]) => &[Int, Float],
        _ if has(&["REAL", "FLOA", "DOUB"]) => &[Float],
        _ if has(&["DEC", "NUMERIC"]) => &[Float, Int],
        _ if has(&["BOOL"]) => &[Bool, Int, Text],
        // A number there could be seconds, milliseconds or Julian days, so it stays a number.
        _ if has(&["DATETIME", "TIMESTAMP"]) => &[Timestamp, Int, Float, Text],
        _ if has(&["DATE"]) => &[Date, Timestamp, Int, Float, Text],
        _ if has(&["BLOB"]) => &[Unsupported],
        _ => &[Int, Float, Text, Unsupported],
    }
}

/// Whether `stored` lets its column be of type `ty`. This is stricter than [`cell`]: 2.0 suggests
/// floats, and the text `007` text.
pub(super) fn suggests(stored: ValueRef<'_>, ty: Type) -> bool {
    match (stored, ty) {
        (_, Type::Unsupported) | (ValueRef::Integer(_) | ValueRef::Real(_), Type::Text) => true,
        (ValueRef::Real(_), Type::Int) => false,
        (ValueRef::Text(_), Type::Int | Type::Float) => {
            matches!(cell(stored, ty), Some(Cell::Null))
        }
        _ => cell(stored, ty).is_some(),
    }
}

/// `stored` as a cell of type `ty`, unless that would change it.
#[inline]
pub(super) fn cell(stored: ValueRef<'_>, ty: Type) -> Option<Cell<'_>> {
    Some(match (stored, ty) {
        (ValueRef::Null, _) => Cell::Null,
        (ValueRef::Integer(number), Type::Int) => Cell::Int(number),
        (ValueRef::Real(number), Type::Float) => Cell::Float(number),
        (ValueRef::Text(bytes) | ValueRef::Blob(bytes), Type::Text) => {
            Cell::Text(str::from_utf8(bytes).ok()?)
        }
        (ValueRef::Integer(number), Type::Float) => Cell::Float(exact_float(number)?),
        (ValueRef::Integer(number @ (0 | 1)), Type::Bool) => Cell::Bool(number == 1),
        (ValueRef::Real(number), Type::Int) if exact_float(number as i64) == Some(number) => {
            Cell::Int(number as i64)
        }
        (ValueRef::Text(bytes), _) => parsed(str::from_utf8(bytes).ok()?.trim_ascii(), ty)?,
        _ => return None,
    })
}

fn exact_float(number: i64) -> Option<f64> {
    (number as f64 as i128 == i128::from(number)).then_some(number as f64)
}

fn parsed(written: &str, ty: Type) -> Option<Cell<'static>> {
    if NULLS.contains(&written) {
        return Some(Cell::Null);
    }
    Some(match ty {
        Type::Int => Cell::Int(written.parse().ok()?),
        Type::Date => match text::parse(written, Type::Timestamp)? {
            Value::Int(time) if time as i64 % MICROS_PER_DAY == 0 => {
                Cell::Int(time as i64 / MICROS_PER_DAY)
            }
            _ => return None,
        },
        _ => match text::parse(written, ty)? {
            Value::Bool(truth) => Cell::Bool(truth),
            Value::Float(number) => Cell::Float(number),
            Value::Int(time) => Cell::Int(time as i64),
            _ => return None,
        },
    })
}

/// A copy of `stored`, in which all that is UTF-8 is text.
pub(super) fn kept(stored: ValueRef<'_>) -> Stored {
    match stored {
        ValueRef::Null => Stored::Null,
        ValueRef::Integer(number) => Stored::Integer(number),
        ValueRef::Real(number) => Stored::Real(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8(bytes.into())
            .map_or_else(|_| Stored::Blob(bytes.into()), Stored::Text),
    }
}

/// `stored` as a message shows it.
pub(super) fn shown(stored: &Stored) -> String {
    const MOST_CHARACTERS: usize = 60;
    match stored {
        Stored::Null => "NULL".into(),
        Stored::Integer(number) => number.to_string(),
        Stored::Real(number) => format!("{number:?}"),
        Stored::Text(text) => format!(
            "{:?}",
            String::from_iter(text.chars().take(MOST_CHARACTERS))
        ),
        Stored::Blob(bytes) => format!("a value of {} bytes that are not UTF-8", bytes.len()),
    }
}
