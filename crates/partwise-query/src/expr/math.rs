//! Rounding and the other functions of numbers.

use std::ops::RangeInclusive;

use arrow_array::BooleanArray;
use arrow_buffer::BooleanBuffer;

use super::call::{Call, Side, zip};
use super::cast::{divide_rounded, float_power_of_ten};
use super::{Math, Rounding};
use crate::{Column, Error, Result, text};

fn each_float(call: &Call, cells: Side<f64>, function: impl Fn(f64) -> f64) -> Column {
    let results = zip(cells, Side::All(0.0), call.rows, |cell, _| function(cell));
    Column::Float(call.array(results))
}

pub(super) fn apply(function: Math, call: &Call) -> Result<Column> {
    let Some(cells) = call.floats(0) else {
        return call.checked_exact(|row| match function {
            Math::Abs => call.exact(0, row).checked_abs(),
            _ => Some(call.exact(0, row).signum()),
        });
    };
    Ok(match function {
        Math::Abs => each_float(call, cells, f64::abs),
        Math::Sqrt => each_float(call, cells, f64::sqrt),
        Math::Exp => each_float(call, cells, f64::exp),
        Math::Ln => each_float(call, cells, f64::ln),
        Math::Log2 => each_float(call, cells, f64::log2),
        Math::Log10 => each_float(call, cells, f64::log10),
        Math::Sin => each_float(call, cells, f64::sin),
        Math::Cos => each_float(call, cells, f64::cos),
        Math::Tan => each_float(call, cells, f64::tan),
        Math::Asin => each_float(call, cells, f64::asin),
        Math::Acos => each_float(call, cells, f64::acos),
        Math::Atan => each_float(call, cells, f64::atan),
        Math::Radians => each_float(call, cells, f64::to_radians),
        Math::Degrees => each_float(call, cells, f64::to_degrees),
        Math::Atan2 => {
            let across = call.floats(1).expect("both arguments are floats");
            Column::Float(call.array(zip(cells, across, call.rows, f64::atan2)))
        }
        Math::Pow => match call.floats(1).expect("the exponent is a float") {
            Side::All(2.0) => each_float(call, cells, |cell| cell * cell),
            exponents => Column::Float(call.array(zip(cells, exponents, call.rows, f64::powf))),
        },
        Math::Sign => {
            let sign = |row| cells.get(row).partial_cmp(&0.0).map_or(0, |to| to as i64);
            Column::Int(call.array((0..call.rows).map(sign).collect()))
        }
        Math::Isnan => call.test(|row| cells.get(row).is_nan()),
        Math::Isinf => call.test(|row| cells.get(row).is_infinite()),
        Math::Isfinite => call.test(|row| cells.get(row).is_finite()),
    })
}

pub(super) fn round(rounding: Rounding, digits: i8, call: &Call) -> Result<Column> {
    if let Some(cells) = call.floats(0) {
        return Ok(match rounding {
            Rounding::Round if digits > 0 => round_to_places(call, cells, digits.unsigned_abs()),
            Rounding::Round => round_floats(call, cells, digits, f64::round),
            Rounding::Floor => round_floats(call, cells, digits, f64::floor),
            Rounding::Ceil => round_floats(call, cells, digits, f64::ceil),
            Rounding::Trunc => round_floats(call, cells, digits, f64::trunc),
        });
    }
    let power = |digits: i32| 10_i128.checked_pow(digits.max(0) as u32);
    let dropped = power(i32::from(call.expr.arguments[0].ty.scale()) - i32::from(digits));
    let zeros = power(-i32::from(digits));
    call.checked_exact(|row| {
        let (cell, divisor) = (call.exact(0, row), dropped?);
        let kept = match rounding {
            Rounding::Round => divide_rounded(cell, divisor),
            Rounding::Floor => cell.div_euclid(divisor),
            Rounding::Ceil => cell.div_euclid(divisor) + i128::from(cell % divisor != 0),
            Rounding::Trunc => cell / divisor,
        };
        kept.checked_mul(zeros?)
    })
}

/// Goes by the float's true value: the one nearest to 2.675 is a little less, and gives 2.67.
fn round_to_places(call: &Call, cells: Side<f64>, places: u8) -> Column {
    const ALL_WHOLE: f64 = (1_u64 << 53) as f64;
    let factor = float_power_of_ten(places);
    each_float(call, cells, |cell| {
        let scaled = cell.abs() * factor;
        let is_false_half = scaled.fract() == 0.5 && cell.abs().mul_add(factor, -scaled) < 0.0;
        let whole = if is_false_half {
            scaled.floor()
        } else {
            scaled.round()
        };
        if scaled < ALL_WHOLE {
            (whole / factor).copysign(cell)
        } else {
            cell
        }
    })
}

fn round_floats(call: &Call, cells: Side<f64>, digits: i8, whole: impl Fn(f64) -> f64) -> Column {
    let factor = float_power_of_ten(digits.unsigned_abs());
    match digits {
        0 => each_float(call, cells, whole),
        ..0 => each_float(call, cells, |cell| whole(cell / factor) * factor),
        _ => each_float(call, cells, |cell| {
            let rounded = whole(cell * factor) / factor;
            if rounded.is_finite() { rounded } else { cell }
        }),
    }
}

/// The argument, checked against the range of a narrow SQL type.
pub(super) fn within(range: RangeInclusive<i128>, or_null: bool, call: &Call) -> Result<Column> {
    let column = &call.arguments[0].column;
    let outside = BooleanBuffer::collect_bool(call.rows, |row| {
        !range.contains(&call.exact(0, row)) && call.is_valid(row)
    });
    let first = outside.set_indices().next();
    match first {
        None => Ok(column.clone()),
        Some(_) if or_null => {
            let outside = BooleanArray::new(outside, None);
            let blanked = arrow_select::nullif::nullif(column.storage(), &outside)?;
            Ok(Column::from_storage(&blanked))
        }
        Some(row) => Err(Error::Value(format!(
            "{} is out of range for the type it is cast to; BIGINT and DECIMAL(38, s) hold more",
            text::to_string(&column.value(row), call.expr.ty)
        ))),
    }
}
