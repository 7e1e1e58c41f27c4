//! What people put below a table: notes, and a row of totals.

use std::collections::VecDeque;
use std::io::{self, BufReader, Read};

use crate::cells::Cell;
use crate::index::is_line_end;
use crate::value::number::{self, Marks};
use crate::{Block, Error, Layout, Place, Result};

const TOTAL_LABELS: [&str; 8] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "totale",
    "totaal",
];

/// A total may be off by this share, since a spreadsheet saves its cells rounded.
const TOLERANCE: f64 = 1e-3;

/// The last lines of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footer {
    /// The offset at which they start.
    pub start: u64,
    /// How many of them hold something.
    pub lines: u64,
}

impl Footer {
    /// Reads all of `input` to find its last `lines` lines that hold something, if it has any.
    pub fn find(input: impl Read, lines: u64) -> io::Result<Option<Self>> {
        let (mut starts, mut blank_since) = (VecDeque::new(), Some(0));
        for (offset, byte) in (0..).zip(BufReader::new(input).bytes()) {
            match byte? {
                byte if is_line_end(byte) => blank_since = Some(offset + 1),
                b' ' | b'\t' | b',' | b';' | b'|' | b'"' => {}
                _ => starts.extend(blank_since.take()),
            }
            if starts.len() as u64 > lines {
                starts.pop_front();
            }
        }
        let lines = starts.len() as u64;
        Ok(starts.front().map(|&start| Self { start, lines }))
    }
}

impl Block<'_> {
    /// The column of the last row's first value, if that is a word such as `Total`.
    pub fn total_label(&self) -> Option<usize> {
        let ends = &self.ends[self.rows().checked_sub(1)? * self.stride..][..=self.width];
        let cells = (ends.windows(2)).map(|ends| Cell::between(self.run.buffer, ends[0], ends[1]));
        let (column, cell) = cells.enumerate().find(|(_, cell)| !cell.is_empty())?;
        let text = cell.text(self.run.buffer);
        let word = text.strip_suffix(b":").unwrap_or(&text);
        let is_label = |label: &&str| word.eq_ignore_ascii_case(label.as_bytes());
        TOTAL_LABELS.iter().any(is_label).then_some(column)
    }
}

/// One column's numbers, under one reading of their marks.
#[derive(Clone, Copy, Default)]
struct Running {
    /// Of the rows before the last.
    sum: f64,
    count: u64,
    last: Option<f64>,
}

impl Running {
    fn push(&mut self, number: Option<f64>) {
        if let Some(previous) = std::mem::replace(&mut self.last, number) {
            self.sum += previous;
            self.count += 1;
        }
    }

    fn ends_with_total(&self) -> bool {
        let is_total = |last: f64| (last - self.sum).abs() < TOLERANCE * last.abs();
        self.count > 1 && self.last.is_some_and(is_total)
    }
}

impl Layout {
    /// Reads `input`, which is the file from [`Self::data_start`] on, and fails if a number in the
    /// last row is the sum of those above it. Worth asking after a [`Block::total_label`].
    pub fn refuse_total(&self, input: impl Read) -> Result<()> {
        let mut reader = self.reader(input, self.data_start());
        let mut columns = vec![([Running::default(); 2], None); self.columns().len()];
        while let Some(block) = reader.next_block()? {
            for (position, (readings, place)) in columns.iter_mut().enumerate() {
                let mut left = block.rows();
                block.for_chunks(position, |cells| {
                    for row in 0..cells.count() {
                        let text = cells.raw(row);
                        readings[0].push(number::float(text, Marks::Point, true));
                        readings[1].push(number::float(text, Marks::Comma, true));
                        left -= 1;
                        if left == 0 && readings.iter().any(Running::ends_with_total) {
                            let name = self.columns()[position].name();
                            *place = Some(Place::new(cells.line(row), name, text));
                        } else if left == 0 {
                            *place = None;
                        }
                    }
                    Ok(())
                })?;
            }
        }
        let total = columns.into_iter().find_map(|(_, place)| place);
        total.map_or(Ok(()), |place| Err(Error::TotalRow(place)))
    }
}
