//! The proleptic Gregorian calendar, over every day that a column can hold.

use crate::Type;

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;
/// A second, in the unit of [`Type::Timestamp`].
pub const MICROS_PER_SECOND: i64 = 1_000_000;
/// A day, likewise.
pub const MICROS_PER_DAY: i64 = SECONDS_PER_DAY * MICROS_PER_SECOND;

/// Days in 400 years, after which the calendar repeats.
const DAYS_PER_ERA: i64 = 146_097;
/// Days from 0000-03-01 to 1970-01-01. Years that start in March end with their leap day.
const EPOCH_FROM_MARCH: i64 = 719_468;

/// How many units of a date or timestamp type make a day.
pub fn ticks_per_day(ty: Type) -> i64 {
    match ty {
        Type::Timestamp => MICROS_PER_DAY,
        Type::TimestampNanos => MICROS_PER_DAY * 1000,
        _ => 1,
    }
}

/// A day as people write it. The year before 1 is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Civil {
    pub(crate) year: i64,
    pub(crate) month: i64,
    pub(crate) day: i64,
}

impl Civil {
    /// The day that is `days` after 1970-01-01.
    #[inline]
    pub(crate) fn from_days(days: i64) -> Self {
        let days = days.saturating_add(EPOCH_FROM_MARCH);
        let of_era = days.rem_euclid(DAYS_PER_ERA) as u32;
        let year = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
        let of_year = of_era - (365 * year + year / 4 - year / 100);
        let from_march = (5 * of_year + 2) / 153;
        Self {
            year: days.div_euclid(DAYS_PER_ERA) * 400 + i64::from(year + from_march / 10),
            month: i64::from((from_march + 2) % 12 + 1),
            day: i64::from(of_year - (153 * from_march + 2) / 5 + 1),
        }
    }

    /// Days since 1970-01-01.
    #[inline]
    pub(crate) fn days(self) -> i64 {
        let year = self.year - i64::from(self.month <= 2);
        let of_era = year.rem_euclid(400);
        let of_year = (153 * ((self.month + 9) % 12) + 2) / 5 + self.day - 1;
        year.div_euclid(400) * DAYS_PER_ERA + of_era * 365 + of_era / 4 - of_era / 100 + of_year
            - EPOCH_FROM_MARCH
    }

    /// As [`Civil::days`], if the calendar has this day.
    pub(crate) fn checked_days(self) -> Option<i64> {
        let exists =
            (1..=12).contains(&self.month) && (1..=self.month_length()).contains(&self.day);
        exists.then(|| self.days())
    }

    /// The last day of the month.
    pub(crate) fn month_length(self) -> i64 {
        match self.month {
            2 if self.year % 4 == 0 && (self.year % 100 != 0 || self.year % 400 == 0) => 29,
            2 => 28,
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }
}
