//! What holds for every query of a session.

use partwise_engine::Settings;
use partwise_query::{Error, Result};

/// How a [`Session`](crate::Session) reads and computes. The default suits most uses.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Threads, memory, order and pushdown.
    pub engine: Settings,
    /// How files are read.
    pub source: partwise_source::Options,
    /// Adds `NAME_low` and `NAME_high` after each approximate number.
    pub bounds: bool,
}

/// The bytes of an amount such as `500MB`, `1.5G` or `2GiB`. Only units with an `i` count in 1,024s.
///
/// # Errors
/// If the amount is not positive or has no unit.
pub fn parse_memory(amount: &str) -> Result<usize> {
    let unit_start = amount.find(char::is_alphabetic).unwrap_or(amount.len());
    let (number, unit) = amount.split_at(unit_start);
    let unit: f64 = match unit.trim().to_lowercase().as_str() {
        "b" => 1.0,
        "k" | "kb" => 1e3,
        "m" | "mb" => 1e6,
        "g" | "gb" => 1e9,
        "t" | "tb" => 1e12,
        "kib" => 1024.0,
        "mib" => 1024_f64.powi(2),
        "gib" => 1024_f64.powi(3),
        "tib" => 1024_f64.powi(4),
        _ => 0.0,
    };
    match number.trim().parse::<f64>() {
        Ok(number) if number * unit >= 1.0 => Ok((number * unit).round() as usize),
        _ => Err(Error::Query(format!(
            "{amount:?} is not an amount of memory: write it like 500MB or 2GiB"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::parse_memory;

    #[test]
    fn memory_needs_a_number_and_a_unit() {
        assert_eq!(parse_memory("500MB").unwrap(), 500_000_000);
        assert_eq!(parse_memory("1.5 gib").unwrap(), 3 << 29);
        for wrong in ["500", "MB", "0GB", "-1GB", "5 parsecs", ""] {
            assert!(parse_memory(wrong).is_err(), "{wrong}");
        }
    }
}
