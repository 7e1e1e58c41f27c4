//! The arithmetic operators. Integers and decimals never wrap.

use multiversion::multiversion;

use super::Arithmetic::{self, *};
use super::call::{Call, Side, zip};
use crate::{Column, Result};

pub(super) fn apply(operator: Arithmetic, call: &Call) -> Result<Column> {
    if let (Some(left), Some(right)) = (call.floats(0), call.floats(1)) {
        if operator == Quotient {
            check_divisors(call, |row| right.get(row) == 0.0)?;
        }
        return Ok(Column::Float(call.array(match operator {
            Add => zip(left, right, call.rows, |a, b| a + b),
            Subtract => zip(left, right, call.rows, |a, b| a - b),
            Multiply => zip(left, right, call.rows, |a, b| a * b),
            Divide | Quotient => zip(left, right, call.rows, |a, b| a / b),
            Remainder => zip(left, right, call.rows, |a, b| a % b),
        })));
    }
    if matches!(operator, Quotient | Remainder) {
        check_divisors(call, |row| call.exact(1, row) == 0)?;
    }
    if let (Some(left), Some(right)) = (call.narrow(0), call.narrow(1))
        && let Some(cells) = narrow(operator, left, right, call.rows)
    {
        return Ok(Column::Int(call.array(cells)));
    }
    call.checked_exact(|row| {
        let (left, right) = (call.exact(0, row), call.exact(1, row));
        match operator {
            Add => left.checked_add(right),
            Subtract => left.checked_sub(right),
            Multiply => left.checked_mul(right),
            Divide | Quotient => left.checked_div(right),
            Remainder => left.checked_rem(right),
        }
    })
}

fn check_divisors(call: &Call, is_zero: impl Fn(usize) -> bool) -> Result<()> {
    if call.arguments[1].constant && !is_zero(0) {
        return Ok(());
    }
    match (0..call.rows).find(|row| is_zero(*row) && call.is_valid(*row)) {
        Some(row) => Err(call.fail(
            row,
            "divides by zero; nullif(divisor, 0) gives NULL instead",
        )),
        None => Ok(()),
    }
}

/// The results in 64 bits, if the sizes of the operands prove that all of them fit.
pub(super) fn narrow(
    operator: Arithmetic,
    left: Side<i64>,
    right: Side<i64>,
    rows: usize,
) -> Option<Vec<i64>> {
    let (a, b) = (bits(left), bits(right));
    Some(match operator {
        Multiply if a.max(b) < 32 => zip(left, right, rows, |a, b| {
            // AVX2 multiplies 32-bit halves in one instruction.
            i64::from(a as i32) * i64::from(b as i32)
        }),
        Multiply if a + b < 63 => zip(left, right, rows, i64::wrapping_mul),
        Add if a.max(b) < 63 => zip(left, right, rows, i64::wrapping_add),
        Subtract if a.max(b) < 63 => zip(left, right, rows, i64::wrapping_sub),
        // Only a NULL row can have a zero divisor here.
        Quotient if a < 63 => zip(left, right, rows, |a, b| a.checked_div(b).unwrap_or(0)),
        Remainder => zip(left, right, rows, |a, b| a.checked_rem(b).unwrap_or(0)),
        _ => return None,
    })
}

/// The least `n` such that every value lies in `-2^n..2^n`.
#[multiversion(targets("x86_64+avx2"))]
fn bits(side: Side<i64>) -> u32 {
    let cells = match &side {
        Side::Each(cells) => *cells,
        Side::All(value) => std::slice::from_ref(value),
    };
    // A value's highest bit that differs from the one below is its sign bit.
    let mut changes = 0;
    for cell in cells {
        changes |= cell ^ (cell << 1);
    }
    (changes as u64 | 1).ilog2()
}
