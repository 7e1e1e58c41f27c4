//! Hashes for the sketches that are the same in every process, on every machine and in every
//! release: XXH3 of canonical bytes.
//!
//! Equal numbers hash equally whatever their type. A whole number stands for its exact value. A
//! float with a fraction stands for the shortest decimal that reads back as it, so 0.1 equals the
//! decimal 0.10. All NaNs are one value, and -0.0 is 0.0.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::float;

// The seeds keep apart values of different kinds that have the same bytes.
const INTEGER_SEED: u64 = 1;
const FLOAT_SEED: u64 = 2;
const DECIMAL_SEED: u64 = 3;

/// The powers of ten that are exact floats.
const POWERS_OF_TEN: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// The hash of text or other bytes.
#[inline]
pub fn hash_text(text: &[u8]) -> u64 {
    xxh3_64(text)
}

/// The hash of an integer.
#[inline]
pub fn hash_integer(value: i64) -> u64 {
    xxh3_64_with_seed(&value.to_le_bytes(), INTEGER_SEED)
}

/// The hash of a float.
#[inline]
pub fn hash_float(value: f64) -> u64 {
    let magnitude = value.abs();
    if magnitude < float::power_of_two(63) {
        if value as i64 as f64 == value {
            return hash_integer(value as i64);
        }
    } else if magnitude < float::power_of_two(127) || value == i128::MIN as f64 {
        return hash_long_decimal(value as i128, 0);
    }
    xxh3_64_with_seed(&float::canonical(value).to_le_bytes(), FLOAT_SEED)
}

/// The hash of `unscaled / 10^scale`.
#[inline]
pub fn hash_decimal(unscaled: i128, scale: u32) -> u64 {
    // A decimal of 15 digits is always the shortest form of its nearest float.
    if unscaled.unsigned_abs() < 10u128.pow(f64::DIGITS)
        && let Some(divisor) = POWERS_OF_TEN.get(scale as usize)
    {
        return hash_float(unscaled as i64 as f64 / divisor);
    }
    hash_long_decimal(unscaled, scale)
}

fn hash_long_decimal(mut unscaled: i128, mut scale: u32) -> u64 {
    if unscaled == 0 {
        return hash_integer(0);
    }
    while scale > 0 && unscaled % 10 == 0 {
        unscaled /= 10;
        scale -= 1;
    }
    if scale == 0 {
        if let Ok(integer) = unscaled.try_into() {
            return hash_integer(integer);
        }
    } else if let Some(float) = float_spelt_as(unscaled, scale) {
        return hash_float(float);
    }
    let mut bytes = [0; 20];
    bytes[..16].copy_from_slice(&unscaled.to_le_bytes());
    bytes[16..].copy_from_slice(&scale.to_le_bytes());
    xxh3_64_with_seed(&bytes, DECIMAL_SEED)
}

/// The float whose shortest form is this decimal, which does not end in zero.
fn float_spelt_as(unscaled: i128, scale: u32) -> Option<f64> {
    const LONGEST_FORM: u32 = 17;
    if unscaled.unsigned_abs() >= 10u128.pow(LONGEST_FORM) {
        return None;
    }
    let nearest: f64 = format!("{unscaled}e-{scale}").parse().ok()?;
    let shortest = nearest.to_string();
    let (whole, fraction) = shortest.split_once('.')?;
    (fraction.len() == scale as usize && format!("{whole}{fraction}").parse() == Ok(unscaled))
        .then_some(nearest)
}
