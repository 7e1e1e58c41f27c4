//! Prints cells without allocating.

use std::io::Write;

use arrow_array::StringViewArray;
use arrow_array::cast::AsArray;
use arrow_buffer::NullBuffer;

use crate::calendar::{Civil, SECONDS_PER_DAY, ticks_per_day};
use crate::{Column, Type, Value};

/// Prints the cells of one column. Make one for each column of a batch, then loop over rows.
#[derive(Clone, Copy, Debug)]
pub struct Printer<'a> {
    cells: Cells<'a>,
    nulls: Option<&'a NullBuffer>,
    ty: Type,
}

#[derive(Clone, Copy, Debug)]
enum Cells<'a> {
    Bool(&'a arrow_buffer::BooleanBuffer),
    Int(&'a [i64]),
    Wide(&'a [i128]),
    Float(&'a [f64]),
    Text(&'a StringViewArray),
    Dictionary(&'a [i32], &'a StringViewArray),
}

impl<'a> Printer<'a> {
    /// A printer for `column`, whose values are of type `ty`.
    pub fn new(column: &'a Column, ty: Type) -> Self {
        let cells = match column {
            Column::Bool(array) => Cells::Bool(array.values()),
            Column::Int(array) => Cells::Int(array.values()),
            Column::Wide(array) => Cells::Wide(array.values()),
            Column::Float(array) => Cells::Float(array.values()),
            Column::Text(array) => Cells::Text(array),
            Column::Dictionary(array) => {
                Cells::Dictionary(array.keys().values(), array.values().as_string_view())
            }
        };
        let nulls = column.nulls();
        Self { cells, nulls, ty }
    }

    /// Whether the cell is NULL. The other methods take only rows that are not.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.is_some_and(|nulls| nulls.is_null(row))
    }

    /// The cell of a text or JSON column, for formats that quote it. `None` for other columns.
    #[inline]
    pub fn text(&self, row: usize) -> Option<&'a str> {
        match self.cells {
            Cells::Text(array) => Some(array.value(row)),
            Cells::Dictionary(codes, entries) => Some(entries.value(codes[row] as usize)),
            _ => None,
        }
    }

    /// Appends the cell to `out`, text as it is.
    #[inline]
    pub fn print(&self, row: usize, out: &mut Vec<u8>) {
        match self.cells {
            Cells::Bool(cells) if cells.value(row) => out.extend_from_slice(b"true"),
            Cells::Bool(_) => out.extend_from_slice(b"false"),
            Cells::Int(cells) => print_integer(cells[row], self.ty, out),
            Cells::Wide(cells) => print_wide(cells[row], self.ty, out),
            Cells::Float(cells) => print_float(cells[row], out),
            Cells::Text(_) | Cells::Dictionary(..) => {
                out.extend_from_slice(self.text(row).unwrap_or_default().as_bytes());
            }
        }
    }
}

/// One value of type `ty` as text; NULL as `NULL`.
pub fn to_string(value: &Value, ty: Type) -> String {
    let mut out = Vec::new();
    match value {
        Value::Null => return "NULL".into(),
        Value::Bool(cell) => return cell.to_string(),
        Value::Text(cell) => return cell.clone(),
        Value::Int(cell) => print_wide(*cell, ty, &mut out),
        Value::Float(cell) => print_float(*cell, &mut out),
    }
    String::from_utf8(out).expect("numbers print as ASCII")
}

/// One value of type `ty` as JSON, in which times, `nan` and `inf` are strings.
pub fn to_json(value: &Value, ty: Type) -> String {
    let printed = to_string(value, ty);
    match value {
        Value::Null => "null".into(),
        Value::Bool(_) => printed,
        Value::Int(_) if !ty.is_time() => printed,
        Value::Float(float) if float.is_finite() => printed,
        _ => serde_json::Value::from(printed).to_string(),
    }
}

/// Appends the shortest text that reads back as `value`: `1.0`, `1e+20`, `1e-05`, `nan`, `inf`.
#[inline]
fn print_float(value: f64, out: &mut Vec<u8>) {
    if (1e-4..1e16).contains(&value.abs()) || value == 0.0 {
        out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    } else {
        print_extreme_float(value, out);
    }
}

fn print_extreme_float(value: f64, out: &mut Vec<u8>) {
    if value.is_nan() {
        return out.extend_from_slice(b"nan");
    }
    let start = out.len();
    write!(out, "{value:e}").expect("a vector takes every write");
    // The exponent gets a sign and at least two digits.
    if let Some(mark) = memchr::memchr(b'e', &out[start..]).map(|at| start + at) {
        if out[mark + 1] != b'-' {
            out.insert(mark + 1, b'+');
        } else if out.len() == mark + 3 {
            out.insert(mark + 2, b'0');
        }
    }
}

/// Appends an integer, an unscaled decimal, a date or a timestamp, as `ty` says.
#[inline]
fn print_integer(value: i64, ty: Type, out: &mut Vec<u8>) {
    match ty {
        Type::Date => print_date(value, out),
        Type::Timestamp | Type::TimestampNanos => print_timestamp(value, ty, out),
        _ => print_scaled(itoa::Buffer::new().format(value), ty.scale(), out),
    }
}

fn print_wide(value: i128, ty: Type, out: &mut Vec<u8>) {
    match i64::try_from(value) {
        Ok(narrow) => print_integer(narrow, ty, out),
        Err(_) => print_scaled(itoa::Buffer::new().format(value), ty.scale(), out),
    }
}

#[inline]
fn print_scaled(unscaled: &str, scale: u8, out: &mut Vec<u8>) {
    let mut digits = unscaled.as_bytes();
    if scale == 0 {
        return out.extend_from_slice(digits);
    }
    if let [b'-', magnitude @ ..] = digits {
        out.push(b'-');
        digits = magnitude;
    }
    let scale = usize::from(scale);
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.resize(out.len() + scale - fraction.len(), b'0');
    out.extend_from_slice(fraction);
}

/// `before`, then the two digits of `value`.
fn field(before: u8, value: i64) -> [u8; 3] {
    [before, b'0' + value as u8 / 10, b'0' + value as u8 % 10]
}

/// The last `N` digits of `value`.
fn padded<const N: usize>(mut value: u32) -> [u8; N] {
    let mut digits = [b'0'; N];
    for digit in digits.iter_mut().rev() {
        *digit += (value % 10) as u8;
        value /= 10;
    }
    digits
}

fn print_date(days: i64, out: &mut Vec<u8>) {
    let Civil { year, month, day } = Civil::from_days(days);
    match if year > 0 { year } else { 1 - year } {
        usual @ ..10_000 => out.extend_from_slice(&padded::<4>(usual as u32)),
        far => out.extend_from_slice(itoa::Buffer::new().format(far).as_bytes()),
    }
    out.extend_from_slice([field(b'-', month), field(b'-', day)].as_flattened());
    if year <= 0 {
        out.extend_from_slice(b" (BC)");
    }
}

fn print_timestamp(ticks: i64, ty: Type, out: &mut Vec<u8>) {
    let per_second = ticks_per_day(ty) / SECONDS_PER_DAY;
    let (seconds, fraction) = (ticks.div_euclid(per_second), ticks.rem_euclid(per_second));
    print_date(seconds.div_euclid(SECONDS_PER_DAY), out);
    let time = seconds.rem_euclid(SECONDS_PER_DAY);
    let clock = [
        field(b' ', time / 3600),
        field(b':', time / 60 % 60),
        field(b':', time % 60),
    ];
    out.extend_from_slice(clock.as_flattened());
    if fraction != 0 {
        out.push(b'.');
        out.extend_from_slice(&padded::<9>(
            (fraction * (1_000_000_000 / per_second)) as u32,
        ));
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}
