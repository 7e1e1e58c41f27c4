//! Changes the type of a column.

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type};
use arrow_array::{Array, BooleanArray, Int64Array, StringViewArray};

use super::call::Side;
use super::{Arithmetic, arithmetic};
use crate::calendar::ticks_per_day;
use crate::text::{self, Printer};
use crate::{Column, Error, Result, Type, Value};

impl Type {
    /// Whether `CAST` leads from this type to `to`, for some values at least.
    pub fn casts_to(self, to: Self) -> bool {
        let counts = |ty: Self| ty.is_number() || ty == Self::Bool;
        match (self, to) {
            _ if self == to => true,
            (Self::Null, _) => true,
            (Self::Unsupported, _) | (_, Self::Unsupported | Self::Null | Self::Json) => false,
            (Self::Text | Self::Json, _) | (_, Self::Text) => true,
            _ => (counts(self) && counts(to)) || (self.is_time() && to.is_time()),
        }
    }
}

impl Column {
    /// SQL's `CAST`: rounds digits that `to` lacks, and fails on a value that it cannot hold.
    pub fn cast(&self, from: Type, to: Type) -> Result<Self> {
        let cast = self.try_cast(from, to)?;
        if cast.storage().null_count() == self.storage().null_count() {
            return Ok(cast);
        }
        let lost = |&row: &usize| cast.storage().is_null(row) && self.storage().is_valid(row);
        let row = (0..self.len()).find(lost).expect("a value became NULL");
        let value = text::to_string(&self.value(row), from);
        Err(Error::Value(if from.is_text() {
            format!("cannot read {value:?} as {to}; TRY_CAST gives NULL for such values")
        } else {
            format!("{value} is out of range for {to}")
        }))
    }

    /// The same values in the wider type `to`. Fails rather than round one, as a float would
    /// round 2<sup>53</sup> + 1.
    pub fn widen_to(&self, from: Type, to: Type) -> Result<Self> {
        let cast = self.cast(from, to)?;
        if to != Type::Float || !matches!(from, Type::Int | Type::Decimal(_)) {
            return Ok(cast);
        }
        // A float keeps every number of 15 digits.
        let short = |cell: &i64| cell.unsigned_abs() < 10_u64.pow(15);
        if matches!(self, Self::Int(cells) if cells.values().iter().all(short)) {
            return Ok(cast);
        }
        for row in 0..self.len() {
            let (own, float) = (self.value(row), cast.value(row));
            let same = match (&own, &float) {
                (Value::Int(whole), Value::Float(float)) if from.scale() == 0 => {
                    *float as i128 == *whole
                }
                (Value::Null, _) => true,
                _ => text::parse(&text::to_string(&float, to), from).as_ref() == Some(&own),
            };
            if !same {
                return Err(Error::Value(format!(
                    "{} would be rounded to share a column with floats",
                    text::to_string(&own, from)
                )));
            }
        }
        Ok(cast)
    }

    /// SQL's `TRY_CAST`: NULL for each value that `to` cannot hold.
    pub(super) fn try_cast(&self, from: Type, to: Type) -> Result<Self> {
        if !from.casts_to(to) {
            return Err(Error::Value(format!("cannot cast {from} to {to}")));
        }
        Ok(match self {
            _ if from == to || (from.is_text() && to.is_text()) => self.clone(),
            _ if from == Type::Null => Self::repeat(to, &Value::Null, self.len()),
            _ if to == Type::Text => self.to_text(from),
            Self::Text(cells) => parse_all(cells, to),
            Self::Dictionary(codes) if codes.values().len() < codes.len() => {
                let entries = parse_all(codes.values().as_string_view(), to);
                let cells = arrow_select::take::take(entries.storage(), codes.keys(), None)?;
                Self::from_storage(&cells)
            }
            Self::Dictionary(_) => return self.flatten().try_cast(from, to),
            Self::Bool(cells) => {
                let ones = cells.values().iter().map(i64::from).collect();
                let ones = Self::Int(Int64Array::new(ones, cells.nulls().cloned()));
                return ones.try_cast(Type::Int, to);
            }
            Self::Float(cells) => match to {
                Type::Bool => Self::Bool(BooleanArray::from_unary(cells, |cell| cell != 0.0)),
                Type::Int => Self::Int(cells.unary_opt(|cell| {
                    whole(cell.round_ties_even()).and_then(|whole| whole.try_into().ok())
                })),
                _ => {
                    let factor = float_power_of_ten(to.scale());
                    Self::Wide(cells.unary_opt(|cell| whole((cell * factor).round()))).narrow()
                }
            },
            Self::Int(cells) => match to {
                Type::Bool => Self::Bool(BooleanArray::from_unary(cells, |cell| cell != 0)),
                Type::Float if from.scale() == 0 => Self::Float(cells.unary(|cell| cell as f64)),
                Type::Float => {
                    Self::Float(cells.unary(|cell| decimal_to_float(cell.into(), from.scale())))
                }
                _ if to.is_time() => Self::Int(retime(cells, from, to)),
                _ if from.scale() == to.scale() => self.clone(),
                _ => match scale_up(cells, from, to) {
                    Some(scaled) => Self::Int(scaled),
                    None => return self.widen().try_cast(from, to),
                },
            },
            Self::Wide(cells) => match to {
                Type::Bool => Self::Bool(BooleanArray::from_unary(cells, |cell| cell != 0)),
                Type::Float => {
                    Self::Float(cells.unary(|cell| decimal_to_float(cell, from.scale())))
                }
                _ => {
                    let scaled = cells.unary_opt::<_, Decimal128Type>(|cell| {
                        rescale(cell, from.scale().into(), to.scale().into())
                    });
                    match to {
                        Type::Int => Self::Int(scaled.unary_opt(|cell| cell.try_into().ok())),
                        _ => Self::Wide(scaled).narrow(),
                    }
                }
            },
        })
    }

    fn to_text(&self, ty: Type) -> Self {
        let printer = Printer::new(self, ty);
        let mut texts = StringViewBuilder::with_capacity(self.len());
        let mut cell = Vec::new();
        for row in 0..self.len() {
            texts.append_option((!printer.is_null(row)).then(|| {
                cell.clear();
                printer.print(row, &mut cell);
                str::from_utf8(&cell).expect("cells print as UTF-8")
            }));
        }
        Self::Text(texts.finish())
    }
}

fn parse_all(cells: &StringViewArray, to: Type) -> Column {
    let parse = |cell: Option<&str>| text::parse(cell?, to);
    let values = cells.iter().map(|cell| parse(cell).unwrap_or(Value::Null));
    Column::from_values(to, &values.collect::<Vec<_>>())
}

/// A whole float as an integer, if it is in range.
fn whole(value: f64) -> Option<i128> {
    (value.abs() < i128::MAX as f64).then_some(value as i128)
}

fn retime(cells: &Int64Array, from: Type, to: Type) -> Int64Array {
    let (had, wanted) = (ticks_per_day(from), ticks_per_day(to));
    if wanted > had {
        cells.unary_opt::<_, Int64Type>(|cell| cell.checked_mul(wanted / had))
    } else if to == Type::Date {
        cells.unary(|cell| cell.div_euclid(had))
    } else {
        cells.unary(|cell| divide_rounded(cell.into(), (had / wanted).into()) as i64)
    }
}

/// The quotient by a positive divisor, with halves rounded away from zero.
pub(super) fn divide_rounded(value: i128, divisor: i128) -> i128 {
    let rest = (value % divisor).abs();
    value / divisor + i128::from(rest >= divisor - rest) * value.signum()
}

/// An unscaled decimal at another scale, rounded, unless it overflows.
#[inline]
fn rescale(value: i128, from: i64, to: i64) -> Option<i128> {
    let factor = u32::try_from(from.abs_diff(to))
        .ok()
        .and_then(|digits| 10_i128.checked_pow(digits));
    if to >= from {
        value.checked_mul(factor?)
    } else {
        Some(factor.map_or(0, |factor| divide_rounded(value, factor)))
    }
}

pub(super) fn float_power_of_ten(digits: u8) -> f64 {
    format!("1e{digits}").parse().expect("this spells a float")
}

/// More digits after the point, if all results fit 64 bits.
fn scale_up(cells: &Int64Array, from: Type, to: Type) -> Option<Int64Array> {
    let factor = 10_i64.checked_pow(to.scale().checked_sub(from.scale())?.into())?;
    let (left, right) = (Side::Each(cells.values()), Side::All(factor));
    let scaled = arithmetic::narrow(Arithmetic::Multiply, left, right, cells.len())?;
    Some(Int64Array::new(scaled.into(), cells.nulls().cloned()))
}

/// The float nearest to a decimal.
#[inline]
fn decimal_to_float(unscaled: i128, scale: u8) -> f64 {
    // Both operands are exact here, so the division is the only rounding.
    if unscaled.unsigned_abs() <= 1 << 53 && scale <= 18 {
        return unscaled as i64 as f64 / 10_i64.pow(scale.into()) as f64;
    }
    let written = format!("{unscaled}e-{scale}");
    written.parse().expect("this spells a float")
}
