//! Comparisons: NaN equals NaN and is above all else, -0.0 equals 0.0, text goes by bytes.

use std::cmp::Ordering;

use arrow_array::StringViewArray;
use arrow_buffer::BooleanBuffer;

use super::Comparison;
use super::call::{Call, Side, mask};
use crate::group::INLINE_BYTES;
use crate::{Column, Value};

/// Up to this many values, a vectorised pass for each beats a binary search.
const SHORT_LIST: usize = 16;

/// The order of two values of the same type, neither of them NULL.
pub(crate) fn order(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => left.cmp(right),
        (Value::Int(left), Value::Int(right)) => left.cmp(right),
        (Value::Float(left), Value::Float(right)) => order_floats(*left, *right),
        (Value::Text(left), Value::Text(right)) => left.cmp(right),
        _ => unreachable!("{left:?} and {right:?} are not of one type"),
    }
}

fn order_floats(left: f64, right: f64) -> Ordering {
    let by_nan = || left.is_nan().cmp(&right.is_nan());
    left.partial_cmp(&right).unwrap_or_else(by_nan)
}

pub(super) fn compare(comparison: Comparison, call: &Call) -> BooleanBuffer {
    let (left, right) = (&call.arguments[0], &call.arguments[1]);
    match (
        call.narrow(0),
        call.narrow(1),
        call.floats(0),
        call.floats(1),
    ) {
        (Some(Side::Each(cells)), Some(Side::All(value)), ..) => {
            with_constant(comparison, cells, value)
        }
        (Some(left), Some(right), ..) => {
            by_order(comparison, call, |row| left.get(row).cmp(&right.get(row)))
        }
        (.., Some(Side::Each(cells)), Some(Side::All(value))) if !value.is_nan() => {
            with_constant(comparison, cells, value)
        }
        (.., Some(left), Some(right)) => by_order(comparison, call, |row| {
            order_floats(left.get(row), right.get(row))
        }),
        _ => match (&left.column, &right.column, comparison) {
            (Column::Text(cells), _, Comparison::Equal | Comparison::NotEqual)
                if right.constant && !left.constant =>
            {
                let equal = equal_text(cells, call.text(1, 0));
                match comparison {
                    Comparison::Equal => equal,
                    _ => !&equal,
                }
            }
            (Column::Text(_), ..) => by_order(comparison, call, |row| {
                call.text(0, row).cmp(call.text(1, row))
            }),
            (Column::Bool(first), Column::Bool(second), _) => by_order(comparison, call, |row| {
                first.value(left.at(row)).cmp(&second.value(right.at(row)))
            }),
            _ => by_order(comparison, call, |row| {
                call.exact(0, row).cmp(&call.exact(1, row))
            }),
        },
    }
}

/// `value` is not NaN. A NaN cell fails `<`, `<=` and `==`, so their opposites put it on top.
fn with_constant<T: Copy + PartialOrd>(
    comparison: Comparison,
    cells: &[T],
    value: T,
) -> BooleanBuffer {
    use Comparison::*;
    let holds = match comparison {
        Equal | NotEqual => mask(cells, move |cell| cell == value),
        Less | GreaterOrEqual => mask(cells, move |cell| cell < value),
        LessOrEqual | Greater => mask(cells, move |cell| cell <= value),
    };
    match comparison {
        Equal | Less | LessOrEqual => holds,
        NotEqual | GreaterOrEqual | Greater => !&holds,
    }
}

fn by_order(
    comparison: Comparison,
    call: &Call,
    order: impl Fn(usize) -> Ordering,
) -> BooleanBuffer {
    // A bit each for less, equal and greater.
    let accepted: u8 = match comparison {
        Comparison::Less => 0b001,
        Comparison::Equal => 0b010,
        Comparison::LessOrEqual => 0b011,
        Comparison::Greater => 0b100,
        Comparison::NotEqual => 0b101,
        Comparison::GreaterOrEqual => 0b110,
    };
    BooleanBuffer::collect_bool(call.rows, |row| accepted >> (order(row) as i8 + 1) & 1 == 1)
}

fn equal_text(cells: &StringViewArray, text: &str) -> BooleanBuffer {
    let view = arrow_array::builder::make_view(text.as_bytes(), 0, 0);
    if text.len() <= INLINE_BYTES as usize {
        return mask(cells.views(), move |cell| cell == view);
    }
    // The low half of a view is the length and the first four bytes.
    let views = cells.views();
    BooleanBuffer::collect_bool(views.len(), |row| {
        views[row] as u64 == view as u64 && cells.value(row) == text
    })
}

/// Whether each cell is one of the ascending `values`.
pub(super) fn among(values: &[Value], call: &Call) -> Column {
    let column = &call.arguments[0].column;
    let equal = |value: &Value| match (column, value) {
        (Column::Text(cells), Value::Text(text)) => Some(equal_text(cells, text)),
        (Column::Int(cells), Value::Int(value)) => {
            let value = i64::try_from(*value).ok()?;
            Some(with_constant(Comparison::Equal, cells.values(), value))
        }
        _ => None,
    };
    let nothing = BooleanBuffer::new_unset(call.rows);
    if values.len() <= SHORT_LIST
        && let Some(found) = values
            .iter()
            .try_fold(nothing, |found, value| Some(&found | &equal(value)?))
    {
        return call.booleans(found);
    }
    call.test(|row| {
        let position = values.binary_search_by(|value| match value {
            Value::Text(text) => text.as_str().cmp(call.text(0, row)),
            Value::Int(value) => value.cmp(&call.exact(0, row)),
            _ => order(value, &column.value(row)),
        });
        position.is_ok()
    })
}
