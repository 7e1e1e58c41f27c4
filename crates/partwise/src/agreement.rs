//! Comparing two answers, of which one may have been added up in another order.

use std::fmt;

use partwise_engine::partition::FromCell;
use partwise_query::{Type, Value, text};

use crate::Answer;

/// How far two floats may lie apart and still agree. It is enough to be within either limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// The largest difference.
    pub absolute: f64,
    /// The largest difference, as a share of the larger magnitude.
    pub relative: f64,
}

impl Tolerance {
    /// Only equal numbers agree.
    pub const NONE: Self = Self::absolute(0.0);

    /// Numbers agree if they differ by at most `difference`.
    pub const fn absolute(difference: f64) -> Self {
        Self {
            absolute: difference,
            relative: 0.0,
        }
    }

    /// Numbers agree if they differ by at most this `share` of the larger.
    pub const fn relative(share: f64) -> Self {
        Self {
            absolute: 0.0,
            relative: share,
        }
    }

    /// Whether `a` and `b` agree. NaN and each infinity agree only with themselves.
    pub fn allows(self, a: f64, b: f64) -> bool {
        if !(a.is_finite() && b.is_finite()) {
            return a == b || (a.is_nan() && b.is_nan());
        }
        (a - b).abs() <= self.absolute.max(self.relative * a.abs().max(b.abs()))
    }

    fn allows_cells(self, (a, a_type): (&Value, Type), (b, b_type): (&Value, Type)) -> bool {
        match (a, b, a_type.widen(b_type)) {
            (Value::Null, ..) | (_, Value::Null, _) => a == b,
            (.., Some(Type::Float)) => {
                let floats =
                    f64::from_cell(a.clone(), a_type).zip(f64::from_cell(b.clone(), b_type));
                floats.is_some_and(|(a, b)| self.allows(a, b))
            }
            (&Value::Int(a), &Value::Int(b), Some(Type::Decimal(scale))) => {
                let rescale = |unscaled: i128, ty: Type| {
                    unscaled.checked_mul(10_i128.checked_pow((scale - ty.scale()).into())?)
                };
                rescale(a, a_type) == rescale(b, b_type)
            }
            _ => a_type == b_type && a == b,
        }
    }
}

/// The first place where two answers differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disagreement(String);

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the answers differ in {}", self.0)
    }
}

impl std::error::Error for Disagreement {}

impl Answer {
    /// Compares with `other` cell by cell, rows and columns in their order, whatever the columns
    /// are called. `tolerance` applies where either cell is a float. Integers and decimals, which
    /// no order of addition changes, must have the same value.
    ///
    /// # Errors
    /// The answers differ in shape, or in a cell.
    pub fn agrees_with(&self, other: &Self, tolerance: Tolerance) -> Result<(), Disagreement> {
        let (fields, other_fields) = (&self.schema.fields, &other.schema.fields);
        for (what, own, others) in [
            ("columns", fields.len(), other_fields.len()),
            ("rows", self.len(), other.len()),
        ] {
            if own != others {
                return Err(Disagreement(format!("their {what}: {own} and {others}")));
            }
        }
        for (row, (own, others)) in (1_u64..).zip(self.rows().zip(other.rows())) {
            for (at, (a, b)) in own.iter().zip(&others).enumerate() {
                let (a_type, b_type) = (fields[at].ty, other_fields[at].ty);
                if !tolerance.allows_cells((a, a_type), (b, b_type)) {
                    return Err(Disagreement(format!(
                        "row {row}, column {:?}: {:?} ({a_type}) and {:?} ({b_type})",
                        fields[at].name,
                        text::to_string(a, a_type),
                        text::to_string(b, b_type),
                    )));
                }
            }
        }
        Ok(())
    }
}
