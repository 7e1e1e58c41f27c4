//! Functions of dates and timestamps, all in UTC.

use arrow_array::Int64Array;

use super::call::Call;
use super::{DatePart, Interval, TimeFunction, time_format};
use crate::calendar::{Civil, MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::{Column, Result, Type};

pub(super) fn apply(function: &TimeFunction, call: &Call) -> Result<Column> {
    if let TimeFunction::Parse { format, or_null } = function {
        return time_format::read(format, *or_null, call);
    }
    let time = micros(call, 0);
    let cells = match function {
        TimeFunction::Part(DatePart::Epoch) => {
            let seconds = |row| Some(time(row)? as f64 / MICROS_PER_SECOND as f64);
            return Ok(Column::Float(call.checked(seconds)?));
        }
        TimeFunction::Part(wanted) => call.checked(|row| Some(part(*wanted, time(row)?))),
        TimeFunction::Bucket { width, origin } if width.months == 0 => {
            let phase = origin.rem_euclid(width.micros);
            buckets(call, |time| {
                time.checked_sub(time.checked_sub(phase)?.rem_euclid(width.micros))
            })
        }
        TimeFunction::Bucket { width, origin } => {
            let origin = month_number(*origin);
            buckets(call, |time| {
                let month = month_number(time);
                let start = first_day(month - (month - origin).rem_euclid(width.months))?;
                start.days().checked_mul(MICROS_PER_DAY)
            })
        }
        TimeFunction::Shift(step) => {
            let (cells, counts) = (call.integers(0), call.integers(1));
            call.checked(|row| {
                let shifted = shift(time(row)?, *step, counts.get(row))?;
                match call.expr.ty {
                    Type::TimestampNanos => shifted
                        .checked_mul(1000)?
                        .checked_add(cells.get(row).rem_euclid(1000)),
                    _ => Some(shifted),
                }
            })
        }
        TimeFunction::Difference(unit) => {
            let end = micros(call, 1);
            let number = |time: i64| match unit.months {
                0 => time.div_euclid(unit.micros),
                months => month_number(time).div_euclid(months),
            };
            call.checked(|row| number(end(row)?).checked_sub(number(time(row)?)))
        }
        TimeFunction::Format(format) => return time_format::print(format, time, call),
        TimeFunction::Parse { .. } => unreachable!("read above"),
        TimeFunction::MakeDate => {
            let [years, months, days] = [0, 1, 2].map(|argument| call.integers(argument));
            call.checked(|row| {
                let year = i32::try_from(years.get(row)).ok()?.into();
                Civil {
                    year,
                    month: months.get(row),
                    day: days.get(row),
                }
                .checked_days()
            })
        }
    };
    Ok(Column::Int(cells?))
}

/// The `start` of each time's bucket. Logs come in order, so a block of rows often has just one.
fn buckets(call: &Call, start: impl Fn(i64) -> Option<i64>) -> Result<Int64Array> {
    const BLOCK_ROWS: usize = 256;
    if let Column::Int(times) = &call.arguments[0].column
        && call.expr.arguments[0].ty == Type::Timestamp
    {
        let mut starts = Vec::with_capacity(times.len());
        for block in times.values().chunks(BLOCK_ROWS) {
            match start(block[0]) {
                Some(first)
                    if block.is_sorted() && start(block[block.len() - 1]) == Some(first) =>
                {
                    starts.resize(starts.len() + block.len(), first);
                }
                _ => starts.extend(block.iter().map_while(|&time| start(time))),
            }
        }
        if starts.len() == call.rows {
            return Ok(call.array(starts));
        }
    }
    let time = micros(call, 0);
    call.checked(|row| start(time(row)?))
}

/// Reads an argument as microseconds since 1970, rounded down.
fn micros<'a>(call: &'a Call, argument: usize) -> impl Fn(usize) -> Option<i64> + 'a {
    let (cells, ty) = (call.integers(argument), call.expr.arguments[argument].ty);
    move |row| match ty {
        Type::Date => cells.get(row).checked_mul(MICROS_PER_DAY),
        Type::TimestampNanos => Some(cells.get(row).div_euclid(1000)),
        _ => Some(cells.get(row)),
    }
}

/// Months since the start of year 0.
fn month_number(time: i64) -> i64 {
    let date = Civil::from_days(time.div_euclid(MICROS_PER_DAY));
    date.year * 12 + date.month - 1
}

fn first_day(month_number: i64) -> Option<Civil> {
    let number = i64::from(i32::try_from(month_number).ok()?);
    Some(Civil {
        year: number.div_euclid(12),
        month: number.rem_euclid(12) + 1,
        day: 1,
    })
}

fn shift(mut time: i64, step: Interval, count: i64) -> Option<i64> {
    if step.months != 0 {
        let days = time.div_euclid(MICROS_PER_DAY);
        let month = first_day(month_number(time).checked_add(step.months.checked_mul(count)?)?)?;
        // A month after January 31st is the end of February.
        let day = Civil::from_days(days).day.min(month.month_length());
        let moved = Civil { day, ..month }.days() - days;
        time = time.checked_add(moved.checked_mul(MICROS_PER_DAY)?)?;
    }
    time.checked_add(step.micros.checked_mul(count)?)
}

#[inline]
fn part(part: DatePart, time: i64) -> i64 {
    let (days, of_day) = (
        time.div_euclid(MICROS_PER_DAY),
        time.rem_euclid(MICROS_PER_DAY),
    );
    let date = || Civil::from_days(days);
    // 1970-01-01 was a Thursday, the day that decides which year an ISO week belongs to.
    let from_monday = || (days + 3).rem_euclid(7);
    let thursday = || days - from_monday() + 3;
    let into_year = |days: i64| {
        let (year, month, day) = (Civil::from_days(days).year, 1, 1);
        days - Civil { year, month, day }.days()
    };
    let minute = 60 * MICROS_PER_SECOND;
    match part {
        DatePart::Century if date().year > 0 => (date().year - 1) / 100 + 1,
        DatePart::Century => date().year / 100 - 1,
        DatePart::Decade => date().year / 10,
        DatePart::Year => date().year,
        DatePart::Isoyear => Civil::from_days(thursday()).year,
        DatePart::Quarter => (date().month + 2) / 3,
        DatePart::Month => date().month,
        DatePart::Week => into_year(thursday()) / 7 + 1,
        DatePart::Day => date().day,
        DatePart::Dayofweek => (from_monday() + 1) % 7,
        DatePart::Isodow => from_monday() + 1,
        DatePart::Dayofyear => into_year(days) + 1,
        DatePart::Hour => of_day / (60 * minute),
        DatePart::Minute => of_day / minute % 60,
        DatePart::Second => of_day % minute / MICROS_PER_SECOND,
        DatePart::Millisecond => of_day % minute / 1000,
        DatePart::Microsecond => of_day % minute,
        DatePart::Epoch => unreachable!("the epoch is a float"),
    }
}
