//! Dates and timestamps.

use chrono::format::{Parsed, parse_and_remainder};

use super::Rules;
use super::iso::{DAY, SECOND, epoch_days};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// How to tell the day from the month.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    /// By the spelling alone: `2024-01-31`, `2024/1/31`, `31.01.2024`, `31 Jan 2024`, `Jan 31, 2024`.
    Evident,
    /// Those, and `31/01/2024`.
    DayFirst,
    /// Those, and `01/31/2024`.
    MonthFirst,
    /// By the caller's format.
    Given,
}

/// Days since 1970.
#[inline]
pub(crate) fn date(text: &[u8], order: Order, rules: &Rules) -> Option<i32> {
    let (days, time) = moment(text, order, rules)?;
    time.is_none().then_some(days)
}

/// Microseconds since 1970, in UTC.
#[inline]
pub(crate) fn timestamp(text: &[u8], order: Order, rules: &Rules) -> Option<i64> {
    let (days, time) = moment(text, order, rules)?;
    (i64::from(days) * DAY).checked_add(time.unwrap_or(0))
}

/// The day, and the microseconds from its start in UTC if there is a time.
fn moment(text: &[u8], order: Order, rules: &Rules) -> Option<(i32, Option<i64>)> {
    let mut cursor = Cursor(text);
    let days = if order == Order::Given {
        let mut parsed = Parsed::new();
        let text = str::from_utf8(text).ok()?;
        let rest = parse_and_remainder(&mut parsed, text, rules.date_format.iter()).ok()?;
        if parsed.hour_mod_12().is_some() || parsed.timestamp().is_some() {
            return rest.is_empty().then(|| given_time(&parsed, rules))?;
        }
        cursor.0 = rest.as_bytes();
        parsed.to_naive_date().ok()?.to_epoch_days()
    } else {
        let (year, month, day) = cursor.date(order)?;
        epoch_days(year, month, day)?
    };
    if cursor.0.is_empty() {
        return Some((days, None));
    }
    Some((days, Some(cursor.time(rules.declared)?)))
}

fn given_time(parsed: &Parsed, rules: &Rules) -> Option<(i32, Option<i64>)> {
    let offset = parsed.offset().unwrap_or(0);
    let local = parsed.to_naive_datetime_with_offset(offset).ok()?.and_utc();
    let exact = rules.declared || local.timestamp_subsec_nanos() % 1000 == 0;
    exact.then(|| {
        (
            0,
            Some(local.timestamp_micros() - i64::from(offset) * SECOND),
        )
    })
}

/// What is left of a text.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn date(&mut self, order: Order) -> Option<(u32, u32, u32)> {
        if let Some(month) = self.month_name() {
            self.one_of(b" ")?;
            let day = self.number(1, 2)?;
            self.one_of(b",");
            self.one_of(b" ")?;
            return Some((self.number(4, 4)?, month, day));
        }
        let year = self.number(4, 4);
        let first = year.or_else(|| self.number(1, 2))?;
        let mark = self.one_of(b"/-. ")?;
        let named = self.month_name();
        let second = named.or_else(|| self.number(1, 2).filter(|_| mark != b' '))?;
        self.one_of(&[mark])?;
        if year.is_some() {
            return Some((first, second, self.number(1, 2)?));
        }
        let year = self.number(4, 4)?;
        match order {
            _ if named.is_some() || mark == b'.' => Some((year, second, first)),
            Order::DayFirst => Some((year, second, first)),
            Order::MonthFirst => Some((year, first, second)),
            _ => None,
        }
    }

    /// An English month, whole or in three letters.
    fn month_name(&mut self) -> Option<u32> {
        let letters = self.0.iter().take_while(|byte| byte.is_ascii_alphabetic());
        let (word, rest) = self.0.split_at(letters.take(10).count());
        (word.len() >= 3).then_some(())?;
        let month = MONTHS.iter().map(|name| name.as_bytes()).position(|name| {
            word.eq_ignore_ascii_case(name) || word.eq_ignore_ascii_case(&name[..3])
        })?;
        self.0 = rest;
        Some(month as u32 + 1)
    }

    /// All that is left, as the time of day and zone after a date.
    fn time(&mut self, declared: bool) -> Option<i64> {
        self.one_of(b"T ")?;
        let (mut hour, minute, second) = self.clock()?;
        let mut micros = 0;
        if !self.0.is_empty() {
            micros = self.fraction(declared)?;
            self.one_of(b" ");
            if let Some(half) = [b"AM", b"PM"].iter().position(|half| self.word(*half)) {
                (1..=12).contains(&hour).then_some(())?;
                hour = hour % 12 + 12 * half as u32;
                self.one_of(b" ");
            }
            micros -= self.zone()? * SECOND;
        }
        (hour < 24 && minute < 60 && second < 60)
            .then(|| i64::from(hour * 3600 + minute * 60 + second) * SECOND + micros)
    }

    fn clock(&mut self) -> Option<(u32, u32, u32)> {
        let hour = self.number(1, 2)?;
        self.one_of(b":")?;
        let minute = self.number(2, 2)?;
        match self.one_of(b":") {
            Some(_) => Some((hour, minute, self.number(2, 2)?)),
            // A fraction here would be one of a minute.
            None => (!self.0.starts_with(b".")).then_some((hour, minute, 0)),
        }
    }

    /// Microseconds. Finer digits must be zeros unless the type was `declared`.
    #[inline]
    fn fraction(&mut self, declared: bool) -> Option<i64> {
        if self.one_of(b".").is_none() {
            return Some(0);
        }
        let digits = self.digits();
        let (kept, finer) = digits.split_at(digits.len().min(6));
        (!kept.is_empty() && (declared || finer.iter().all(|&digit| digit == b'0')))
            .then(|| i64::from(value_of(kept) * 10u32.pow(6 - kept.len() as u32)))
    }

    /// All that is left, as seconds east of UTC.
    #[inline]
    fn zone(&mut self) -> Option<i64> {
        if self.0.is_empty() || self.word(b"Z") || self.word(b"UTC") {
            return self.0.is_empty().then_some(0);
        }
        let sign = if self.one_of(b"+-")? == b'-' { -1 } else { 1 };
        let (hours, minutes) = match self.number(4, 4) {
            Some(both) => (both / 100, both % 100),
            None => {
                let hours = self.number(2, 2)?;
                (
                    hours,
                    self.one_of(b":").map_or(Some(0), |_| self.number(2, 2))?,
                )
            }
        };
        (self.0.is_empty() && hours < 24 && minutes < 60)
            .then(|| sign * i64::from(hours * 3600 + minutes * 60))
    }

    /// Takes a run of `least` to `most` digits, or nothing.
    #[inline]
    fn number(&mut self, least: usize, most: usize) -> Option<u32> {
        let mut ahead = Cursor(self.0);
        let digits = ahead.digits();
        (least..=most).contains(&digits.len()).then(|| {
            self.0 = ahead.0;
            value_of(digits)
        })
    }

    #[inline]
    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first()?;
        bytes.iter().any(|byte| byte == first).then(|| {
            self.0 = rest;
            *first
        })
    }

    #[inline]
    fn word(&mut self, word: &[u8]) -> bool {
        let found = self.0.split_at_checked(word.len());
        let found = found.filter(|(start, _)| start.eq_ignore_ascii_case(word));
        found.inspect(|(_, rest)| self.0 = rest).is_some()
    }

    #[inline]
    fn digits(&mut self) -> &'a [u8] {
        let count = self
            .0
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        let digits;
        (digits, self.0) = self.0.split_at(count);
        digits
    }
}

#[inline]
fn value_of(digits: &[u8]) -> u32 {
    digits
        .iter()
        .fold(0, |value, digit| value * 10 + u32::from(digit - b'0'))
}
