//! Columns as CSV records.

use chrono::{DateTime, Datelike, NaiveDate, Timelike};

use crate::Column;

/// Appends the first `rows` rows of `columns`. No generated value needs quotes.
pub(crate) fn append_records(columns: &[Column], rows: usize, delimiter: u8, out: &mut Vec<u8>) {
    for row in 0..rows {
        for (index, column) in columns.iter().enumerate() {
            if index > 0 {
                out.push(delimiter);
            }
            append_cell(column, row, out);
        }
        out.push(b'\n');
    }
}

fn append_cell(column: &Column, row: usize, out: &mut Vec<u8>) {
    const IN_RANGE: &str = "generated times lie within a few decades of 2000";
    match column {
        Column::Integer(values) => out.extend(itoa::Buffer::new().format(values[row]).bytes()),
        Column::Float(values) => {
            append_fixed((values[row] * 1e6).round() as i64, 6, out);
            while matches!(out[..], [.., b'0'..=b'9', b'0']) {
                out.pop();
            }
        }
        Column::Decimal(values) => append_fixed(values[row], 2, out),
        Column::Date(values) => {
            append_date(
                NaiveDate::from_epoch_days(values[row]).expect(IN_RANGE),
                out,
            );
        }
        Column::Timestamp(values) => {
            let time = DateTime::from_timestamp_micros(values[row])
                .expect(IN_RANGE)
                .naive_utc();
            append_date(time.date(), out);
            for (mark, part, width) in [
                (b' ', time.hour(), 2),
                (b':', time.minute(), 2),
                (b':', time.second(), 2),
                (b'.', time.nanosecond() / 1000, 6),
            ] {
                out.push(mark);
                append_padded(part.into(), width, out);
            }
        }
        Column::Text(texts) => out.extend_from_slice(texts.at(row).as_bytes()),
    }
}

fn append_date(date: NaiveDate, out: &mut Vec<u8>) {
    append_padded(date.year() as u64, 4, out);
    for part in [date.month(), date.day()] {
        out.push(b'-');
        append_padded(part.into(), 2, out);
    }
}

/// Appends `scaled / 10^decimals` with all its decimals.
fn append_fixed(scaled: i64, decimals: usize, out: &mut Vec<u8>) {
    if scaled < 0 {
        out.push(b'-');
    }
    append_padded(scaled.unsigned_abs(), decimals + 1, out);
    out.insert(out.len() - decimals, b'.');
}

fn append_padded(number: u64, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    out.extend((digits.len()..width).map(|_| b'0'));
    out.extend_from_slice(digits.as_bytes());
}
