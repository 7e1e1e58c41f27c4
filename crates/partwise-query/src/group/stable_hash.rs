//! Hashes of cells that are the same on every machine and in every release.

use partwise_summary::hash::{hash_decimal, hash_float, hash_integer, hash_text};

use crate::calendar::MICROS_PER_DAY;
use crate::{Column, Type};

/// The hash of each cell of `column`, whose type is `ty`; NULL gets 0.
///
/// Equal values hash equally whatever their type: 1 and 1.0, or a date and its midnight.
pub fn stable_hashes(column: &Column, ty: Type) -> Vec<u64> {
    let scale = if ty == Type::TimestampNanos {
        3
    } else {
        ty.scale().into()
    };
    let mut hashes: Vec<_> = match &column.flatten() {
        Column::Bool(array) => array
            .values()
            .iter()
            .map(|value| hash_integer(value.into()))
            .collect(),
        Column::Int(array) if ty == Type::Date => array
            .values()
            .iter()
            .map(|&days| hash_decimal(i128::from(days) * i128::from(MICROS_PER_DAY), 0))
            .collect(),
        Column::Int(array) if scale == 0 => array
            .values()
            .iter()
            .map(|&value| hash_integer(value))
            .collect(),
        Column::Int(array) => array
            .values()
            .iter()
            .map(|&value| hash_decimal(value.into(), scale))
            .collect(),
        Column::Wide(array) => array
            .values()
            .iter()
            .map(|&value| hash_decimal(value, scale))
            .collect(),
        Column::Float(array) => array
            .values()
            .iter()
            .map(|&value| hash_float(value))
            .collect(),
        Column::Text(array) => array.bytes_iter().map(hash_text).collect(),
        Column::Dictionary(_) => unreachable!("flattened above"),
    };
    if let Some(nulls) = column.nulls() {
        (!nulls.inner())
            .set_indices()
            .for_each(|row| hashes[row] = 0);
    }
    hashes
}
