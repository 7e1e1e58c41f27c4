//! `strftime` and `strptime`, with DuckDB's codes.

use arrow_array::Int64Array;
use chrono::format::{Item, Parsed, StrftimeItems};

use super::call::Call;
use crate::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::{Column, Error, Result};

/// A format that is ready for use, or what is wrong with it.
type Items = Result<Vec<Item<'static>>, String>;

pub(crate) fn printing_items(format: &str) -> Items {
    items(format, "strftime", |code| match code {
        "f" => Some("%6f"),
        "g" => Some("%3f"),
        "z" => Some("+00"),
        _ => None,
    })
}

pub(crate) fn reading_items(format: &str) -> Items {
    // A fraction of any length is read together with its point.
    let format = format.replace(".%f", "%f").replace(".%g", "%f");
    items(&format, "strptime", |code| match code {
        "f" => Some("%.f"),
        "z" => Some("%#z"),
        _ => None,
    })
}

/// `own` respells the codes that only `function` has in that form.
fn items(format: &str, function: &str, own: fn(&str) -> Option<&'static str>) -> Items {
    let mut respelt = String::new();
    let mut characters = format.chars();
    while let Some(character) = characters.next() {
        if character != '%' {
            respelt.push(character);
            continue;
        }
        let mut code: String = characters.next().into_iter().collect();
        if code == "-" {
            code.extend(characters.next());
        }
        let is_shared = match code.as_bytes() {
            [letter] => b"%AaBbdFGHIjMmpSTUuVWwXYy".contains(letter),
            [b'-', letter] => b"dmyHIMSj".contains(letter),
            _ => false,
        };
        match code.as_str() {
            _ if is_shared => respelt.extend(["%", &code]),
            "x" => respelt.push_str("%F"),
            "c" => respelt.push_str("%F %T"),
            _ => respelt.push_str(own(&code).ok_or(format!("{function} does not know %{code}"))?),
        }
    }
    let items = StrftimeItems::new(&respelt).parse_to_owned();
    Ok(items.expect("only known codes remain"))
}

pub(super) fn print(
    format: &str,
    micros: impl Fn(usize) -> Option<i64>,
    call: &Call,
) -> Result<Column> {
    let items = printing_items(format).map_err(Error::Value)?;
    let moment = |row| chrono::DateTime::from_timestamp_micros(micros(row)?);
    if let Some(row) = (0..call.rows).find(|row| call.is_valid(*row) && moment(*row).is_none()) {
        return Err(call.fail(row, "is out of range"));
    }
    Ok(call.write(|row, out| {
        let moment = moment(row).expect("checked above");
        let written = moment.format_with_items(items.iter()).write_to(out);
        written.expect("the format was checked");
    }))
}

pub(super) fn read(format: &str, or_null: bool, call: &Call) -> Result<Column> {
    let items = reading_items(format).map_err(Error::Value)?;
    let cell = |row| match call
        .is_valid(row)
        .then(|| micros(call.text(0, row), &items))
    {
        Some(None) if !or_null => Err(call.fail(row, "is no such time; try_strptime gives NULL")),
        time => Ok(time.flatten()),
    };
    Ok(Column::Int(
        (0..call.rows).map(cell).collect::<Result<Int64Array>>()?,
    ))
}

/// What the format leaves out is taken from the start of 1900.
fn micros(text: &str, items: &[Item]) -> Option<i64> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, text.trim(), items.iter()).ok()?;
    if parsed.year().is_none() && parsed.isoyear().is_none() {
        let year = match parsed.year_mod_100() {
            Some(recent @ ..69) => 2000 + recent,
            earlier => 1900 + earlier.unwrap_or(0),
        };
        parsed.set_year(year.into()).ok()?;
    }
    let counted = [
        parsed.ordinal(),
        parsed.isoweek(),
        parsed.week_from_mon(),
        parsed.week_from_sun(),
    ];
    if counted.iter().all(Option::is_none) {
        parsed.set_month(parsed.month().unwrap_or(1).into()).ok()?;
        parsed.set_day(parsed.day().unwrap_or(1).into()).ok()?;
    }
    let days = parsed.to_naive_date().ok()? - chrono::DateTime::UNIX_EPOCH.date_naive();
    let given = |part: Option<u32>| i64::from(part.unwrap_or(0));
    let hours = 12 * given(parsed.hour_div_12()) + given(parsed.hour_mod_12());
    let seconds = (hours * 60 + given(parsed.minute())) * 60 + given(parsed.second())
        - i64::from(parsed.offset().unwrap_or(0));
    Some(
        days.num_days() * MICROS_PER_DAY
            + seconds * MICROS_PER_SECOND
            + given(parsed.nanosecond()) / 1000,
    )
}
