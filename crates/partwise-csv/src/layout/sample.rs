//! The first rows of a file as one delimiter cuts them, reduced to what kind of thing each cell is.

use std::io::Read;

use super::head::Head;
use crate::cells::Cell;
use crate::index::line_ends;
use crate::tokenizer::{Position, Tokenizer};
use crate::value::number::{self, Marks};
use crate::value::time::{self, Order};
use crate::value::{Rules, boolean, is_null_word};
use crate::{Error, MAX_COLUMNS, MAX_RECORD_BYTES, Result};

/// Rows in a sample. Up to half of them may be titles.
const ROWS: usize = 64;

/// A sample of long rows ends after this many bytes, once it has [`FEWEST_ROWS`].
const BYTES: u64 = 32 << 10;
const FEWEST_ROWS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Empty,
    /// A word such as `NA`.
    Missing,
    Text,
    Bool,
    /// A number that could be a year, and so the name of a column.
    Year,
    Number,
    Time,
}

impl Kind {
    fn of(text: &[u8], rules: &Rules) -> Self {
        let is_number = |marks| number::float(text, marks, true).is_some();
        let is_time = |order| time::timestamp(text, order, rules).is_some();
        match text {
            [] => Self::Empty,
            _ if is_null_word(text) || rules.is_given_null(text) => Self::Missing,
            _ if boolean(text).is_some() => Self::Bool,
            _ if !text.iter().any(u8::is_ascii_digit) => match text[0].to_ascii_lowercase() {
                // `nan` or `inf` could as well be a name, and so shows nothing.
                b'n' | b'i' | b'-' | b'+' if is_number(Marks::Plain) => Self::Missing,
                _ => Self::Text,
            },
            // Only a date can start with a letter, and then it has spaces.
            [b'A'..=b'Z' | b'a'..=b'z', ..]
                if rules.date_format.is_empty() && !text.contains(&b' ') =>
            {
                Self::Text
            }
            [b'1', b'9', b'0'..=b'9', b'0'..=b'9'] | [b'2', b'0', b'0'..=b'9', b'0'..=b'9'] => {
                Self::Year
            }
            _ if text.iter().all(u8::is_ascii_digit) => Self::Number,
            _ if is_number(Marks::Point) || is_number(Marks::Comma) => Self::Number,
            _ if is_time(Order::DayFirst) || is_time(Order::MonthFirst) => Self::Time,
            _ if !rules.date_format.is_empty() && is_time(Order::Given) => Self::Time,
            _ => Self::Text,
        }
    }

    pub(super) fn is_typed(self) -> bool {
        !matches!(self, Self::Empty | Self::Missing | Self::Text)
    }
}

/// A record that is not blank.
pub(super) struct Row {
    pub(super) start: Position,
    /// How many blank records lie anywhere above it.
    pub(super) blanks_above: u64,
    /// Whether it starts with `# `, or is `#` alone or doubled.
    pub(super) is_comment: bool,
    pub(super) cells: Vec<Kind>,
    /// Its text, if it has no number and so could be a header.
    pub(super) names: Option<Box<[u8]>>,
}

impl Row {
    pub(super) fn filled(&self) -> usize {
        self.cells
            .iter()
            .filter(|&&kind| kind != Kind::Empty)
            .count()
    }
}

/// The first rows from `top` on. A broken record ends them, and fails only if it is the first.
pub(super) fn rows(
    head: &mut Head<impl Read>,
    top: Position,
    delimiter: u8,
    rules: &Rules,
) -> Result<Vec<Row>> {
    let mut tokenizer = Tokenizer::new(head.replay(top.offset), delimiter, top, 4 << 10);
    let (mut rows, mut blanks_above) = (Vec::new(), 0);
    loop {
        let run = match tokenizer.next_run() {
            Ok(Some(run)) => run,
            Err(error) if rows.is_empty() || matches!(error, Error::Io(_)) => return Err(error),
            _ => return Ok(rows),
        };
        let mut line = run.start.line;
        for record in run.records() {
            let offset = run.offset_after(record[0]);
            let start = Position { offset, line };
            let text = &run.buffer[record[0] as usize + 1..=record[record.len() - 1] as usize];
            line += line_ends(text).count() as u64;
            let read = offset - top.offset;
            let enough =
                read > BYTES && rows.len() >= FEWEST_ROWS || read > MAX_RECORD_BYTES as u64;
            if rows.len() == ROWS || enough && !rows.is_empty() {
                return Ok(rows);
            }
            if crate::block::is_blank(run, record) {
                blanks_above += 1;
                continue;
            }
            let found = record.len() - 1;
            if found > MAX_COLUMNS {
                let line = start.line;
                return Err(Error::TooManyColumns { line, found });
            }
            let cells = record
                .windows(2)
                .map(|ends| Cell::between(run.buffer, ends[0], ends[1]));
            let cells: Vec<Kind> = cells
                .map(|cell| Kind::of(cell.text(run.buffer).trim_ascii(), rules))
                .collect();
            rows.push(Row {
                start,
                blanks_above,
                is_comment: matches!(text, [b'#', b' ' | b'#' | b'\r' | b'\n', ..]),
                names: (!cells.contains(&Kind::Number)).then(|| text.trim_ascii_end().into()),
                cells,
            });
        }
    }
}
