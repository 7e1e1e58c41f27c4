//! Reads text as a value of a given type.

use crate::calendar::{Civil, SECONDS_PER_DAY, ticks_per_day};
use crate::{Type, Value};

/// `text` as `CAST` reads it into `ty`, or `None` if it is no such value.
///
/// Surrounding spaces are passed over. Digits that the type cannot hold are rounded (`2.5` is the
/// integer 3), and a date drops a time of day, so this does not tell which type a text has.
pub fn parse(text: &str, ty: Type) -> Option<Value> {
    let trimmed = text.trim_ascii();
    match ty {
        Type::Text | Type::Json => Some(Value::Text(text.into())),
        Type::Bool => boolean(trimmed).map(Value::Bool),
        Type::Float => trimmed.parse().ok().map(Value::Float),
        Type::Int => decimal(trimmed, 0).and_then(narrow),
        Type::Decimal(scale) => decimal(trimmed, scale).map(Value::Int),
        Type::Date | Type::Timestamp | Type::TimestampNanos => time(trimmed, ty).and_then(narrow),
        Type::Null | Type::Unsupported => None,
    }
}

fn narrow(value: i128) -> Option<Value> {
    i64::try_from(value).ok().map(|_| Value::Int(value))
}

fn boolean(text: &str) -> Option<bool> {
    let among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let yes = among(["true", "t", "yes", "y", "1"]);
    (yes || among(["false", "f", "no", "n", "0"])).then_some(yes)
}

/// The unscaled value, with halves rounded away from zero.
fn decimal(text: &str, scale: u8) -> Option<i128> {
    let (text, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?),
        None => (text, 0),
    };
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let mut digits = whole.bytes().chain(fraction.bytes());
    if whole.len() + fraction.len() == 0 || !digits.clone().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let kept = whole.len() as i64 + i64::from(exponent) + i64::from(scale);
    let mut magnitude = 0_u128;
    for _ in 0..kept {
        let digit = digits.next().map_or(0, |byte| byte - b'0');
        magnitude = magnitude.checked_mul(10)?.checked_add(digit.into())?;
    }
    if kept >= 0 && digits.next().is_some_and(|byte| byte >= b'5') {
        magnitude = magnitude.checked_add(1)?;
    }
    if text.starts_with('-') {
        0_i128.checked_sub_unsigned(magnitude)
    } else {
        magnitude.try_into().ok()
    }
}

/// What remains to be read of a date or timestamp.
struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    fn skip(&mut self, prefix: &str) -> bool {
        let rest = self.0.strip_prefix(prefix);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    fn digits(&mut self, most: usize) -> &str {
        let run = self.0.bytes().take(most).take_while(u8::is_ascii_digit);
        let (digits, rest) = self.0.split_at(run.count());
        self.0 = rest;
        digits
    }

    /// One or two digits, below `limit`.
    fn field(&mut self, limit: i64) -> Option<i64> {
        self.digits(2).parse().ok().filter(|value| *value < limit)
    }

    fn days(&mut self) -> Option<i64> {
        // A shorter year would make `01/02/03` a day of the first century.
        let year = Some(self.digits(6)).filter(|year| year.len() >= 4)?;
        let year: i64 = year.parse().ok()?;
        let separator = ["-", "/"].into_iter().find(|mark| self.skip(mark))?;
        let month = self.field(13)?;
        self.skip(separator).then_some(())?;
        let day = self.field(32)?;
        let year = if self.skip(" (BC)") { 1 - year } else { year };
        Civil { year, month, day }.checked_days()
    }

    /// The time of day, in nanoseconds.
    fn clock(&mut self) -> Option<i64> {
        let hours = self.field(25)?;
        self.skip(":").then_some(())?;
        let mut seconds = (hours * 60 + self.field(60)?) * 60;
        let mut nanos = 0;
        if self.skip(":") {
            seconds += self.field(60)?;
            if self.skip(".") {
                let digits = self.digits(usize::MAX).bytes().chain([b'0'; 9]).take(9);
                nanos = digits.fold(0, |sum, byte| sum * 10 + i64::from(byte - b'0'));
            }
        }
        Some(seconds * NANOS + nanos).filter(|time| *time <= SECONDS_PER_DAY * NANOS)
    }

    /// How far the written time is ahead of UTC, in seconds.
    fn offset(&mut self) -> Option<i64> {
        self.skip(" ");
        if self.0.is_empty() || self.skip("Z") || self.skip("UTC") {
            return Some(0);
        }
        let sign = [("+", 1), ("-", -1)].iter().find(|s| self.skip(s.0))?.1;
        let mut minutes = self.field(24)? * 60;
        if self.skip(":") || !self.0.is_empty() {
            minutes += self.field(60)?;
        }
        Some(sign * minutes * 60)
    }
}

const NANOS: i64 = 1_000_000_000;

fn time(text: &str, ty: Type) -> Option<i128> {
    let mut cursor = Cursor(text);
    let days = i128::from(cursor.days()?);
    let mut nanos = 0;
    if cursor.skip(" ") || cursor.skip("T") {
        nanos = cursor.clock()? - cursor.offset()? * NANOS;
    }
    let per_day = ticks_per_day(ty);
    let within = match ty {
        Type::Date => 0,
        _ => nanos.div_euclid(SECONDS_PER_DAY * NANOS / per_day),
    };
    let ticks = days * i128::from(per_day) + i128::from(within);
    cursor.0.is_empty().then_some(ticks)
}
