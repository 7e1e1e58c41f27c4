//! One form for equal floats, and an encoding that survives JSON. Use as `#[serde(with = "float")]`.

use serde::{Deserialize, Deserializer, Serializer, de::Error};

/// Maps every NaN to one positive NaN, and -0.0 to 0.0.
#[inline]
pub(crate) fn canonical(value: f64) -> f64 {
    const QUIET_NAN: f64 = f64::from_bits(0x7ff8 << 48);
    if value.is_nan() {
        QUIET_NAN
    } else {
        value + 0.0
    }
}

/// 2 to the power of `exponent`, which lies in `-1022..=1023`.
#[inline]
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Text formats get a string: JSON has no NaN or infinity, and its readers may round numbers.
pub(crate) fn serialize<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    let value = canonical(*value);
    if serializer.is_human_readable() {
        serializer.collect_str(&format_args!("{value:?}"))
    } else {
        serializer.serialize_f64(value)
    }
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let value = if deserializer.is_human_readable() {
        String::deserialize(deserializer)?
            .parse()
            .map_err(D::Error::custom)?
    } else {
        f64::deserialize(deserializer)?
    };
    Ok(canonical(value))
}
