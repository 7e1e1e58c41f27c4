//! Aligned tables for people.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Mutex;

use partwise_query::sync::{lock, unlocked};
use partwise_query::{Batch, Field, Schema, text};
use unicode_width::UnicodeWidthStr;

use super::{Destination, Encoder, Step};
use crate::message::{cut, thousands, visible};

/// Without a screen, these first rows set the widths and the rest are written as they come.
const MEASURED_ROWS: usize = 10_000;
/// Text is not cut below this width to fit a screen.
const NARROWEST_TEXT: usize = 24;
const GAP: &str = "  ";
const APPROXIMATE: &str = "≈";

/// The room for a table on a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Screen {
    /// Of a longer answer only the first and last rows are shown, this many in all.
    pub rows: usize,
    /// In a wider table long text is cut, and columns that still do not fit continue below.
    pub width: usize,
}

type Row = Vec<String>;

pub(super) struct Table<'a> {
    schema: Schema,
    screen: Option<Screen>,
    held: Mutex<Held<'a>>,
}

struct Held<'a> {
    out: Destination<'a>,
    head: Vec<Row>,
    tail: VecDeque<Row>,
    rows: usize,
    /// Set once `head` has been written.
    widths: Option<Vec<usize>>,
}

impl<'a> Table<'a> {
    pub(super) fn new(schema: &Schema, screen: Option<Screen>, out: Destination<'a>) -> Self {
        let held = Held {
            out,
            head: Vec::new(),
            tail: VecDeque::new(),
            rows: 0,
            widths: None,
        };
        Self {
            schema: schema.clone(),
            screen,
            held: Mutex::new(held),
        }
    }

    fn cells(&self, rows: &Batch, row: usize) -> Row {
        let columns = rows.present().zip(&self.schema.fields);
        let cells = columns.map(|(column, field)| text::to_string(&column.value(row), field.ty));
        cells.map(|cell| visible(&cell)).collect()
    }

    fn header(&self) -> Row {
        let title = |field: &Field| match field.approximate {
            Some(_) => format!("{APPROXIMATE} {}", visible(&field.name)),
            None => visible(&field.name),
        };
        self.schema.fields.iter().map(title).collect()
    }

    fn keep_ends(&self, rows: &Batch, screen: Screen) {
        let held = &mut *lock(&self.held);
        let tail_rows = screen.rows / 2;
        let first = rows.rows.min(screen.rows - tail_rows - held.head.len());
        let last = first.max(rows.rows.saturating_sub(tail_rows))..rows.rows;
        held.head
            .extend((0..first).map(|row| self.cells(rows, row)));
        held.tail.extend(last.map(|row| self.cells(rows, row)));
        held.tail.drain(..held.tail.len().saturating_sub(tail_rows));
        held.rows += rows.rows;
    }

    fn keep_all(&self, rows: Vec<Row>) -> io::Result<()> {
        let held = &mut *lock(&self.held);
        for row in rows {
            match &held.widths {
                Some(widths) => self.write_line(&mut held.out, &row, widths, 0..row.len())?,
                None => held.head.push(row),
            }
            if held.head.len() == MEASURED_ROWS {
                let head = std::mem::take(&mut held.head);
                held.widths = Some(self.write_table(&mut held.out, &head)?);
            }
        }
        Ok(())
    }

    /// Writes the header and `rows`, and returns the columns' widths.
    fn write_table(&self, out: &mut Destination, rows: &[Row]) -> io::Result<Vec<usize>> {
        let header = self.header();
        let widest = |at: usize| {
            let cells = rows.iter().chain([&header]);
            cells.fold(1, |widest, row| row[at].width().max(widest))
        };
        let mut widths: Vec<_> = (0..header.len()).map(widest).collect();
        let room = self.screen.map_or(usize::MAX, |screen| screen.width);
        self.narrow_text(&mut widths, room);
        let rule: Row = widths.iter().map(|&width| "─".repeat(width)).collect();
        let fits = |columns: &[usize]| {
            line_width(&columns.iter().map(|&at| widths[at]).collect::<Vec<_>>()) <= room
        };
        let mut rest = (0..widths.len()).peekable();
        while let Some(first) = rest.next() {
            if first > 0 {
                writeln!(out)?;
            }
            // The first column mostly names the rows, so each further block repeats it.
            let repeats = first > 0 && fits(&[0, first]);
            let mut columns = if repeats { vec![0, first] } else { vec![first] };
            while let Some(next) = rest
                .next_if(|&next| self.screen.is_none() || fits(&[&columns[..], &[next]].concat()))
            {
                columns.push(next);
            }
            for row in [&header, &rule].into_iter().chain(rows) {
                self.write_line(out, row, &widths, columns.iter().copied())?;
            }
        }
        Ok(widths)
    }

    /// Narrows the widest columns of text as little as makes the table fit `room`. If nothing
    /// does, each only has to fit on its own.
    fn narrow_text(&self, widths: &mut Vec<usize>, room: usize) {
        if line_width(widths) <= room {
            return;
        }
        let capped = |cap: usize| -> Vec<_> {
            let columns = widths.iter().zip(&self.schema.fields);
            let cap = |(&width, field): (&usize, &Field)| match field.ty.is_number() {
                true => width,
                false => width.min(cap),
            };
            columns.map(cap).collect()
        };
        let mut candidates = (NARROWEST_TEXT..=room).rev().map(capped);
        let fitting = candidates.find(|widths| line_width(widths) <= room);
        *widths = fitting.unwrap_or_else(|| capped(room.max(NARROWEST_TEXT)));
    }

    fn write_line(
        &self,
        out: &mut Destination,
        row: &Row,
        widths: &[usize],
        columns: impl Iterator<Item = usize>,
    ) -> io::Result<()> {
        let mut line = String::new();
        for at in columns {
            let cell = match self.screen {
                Some(_) => cut(&row[at], widths[at]),
                None => row[at].clone(),
            };
            let padding = " ".repeat(widths[at].saturating_sub(cell.width()));
            line.extend(match self.schema.fields[at].ty.is_number() {
                true => [&padding, &cell, GAP],
                false => [&cell, &padding, GAP],
            });
        }
        writeln!(out, "{}", line.trim_end_matches(' '))
    }
}

impl Encoder for Table<'_> {
    fn prepare(&self, rows: Batch) -> io::Result<Step<'_>> {
        if let Some(screen) = self.screen {
            return Ok(Box::new(move || {
                self.keep_ends(&rows, screen);
                Ok(())
            }));
        }
        let cells = (0..rows.rows).map(|row| self.cells(&rows, row)).collect();
        Ok(Box::new(move || self.keep_all(cells)))
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        {
            let held = &mut *lock(&self.held);
            let shown = held.head.len() + held.tail.len();
            if held.rows > shown {
                held.head.push(vec!["⋮".into(); self.schema.fields.len()]);
            }
            held.head.extend(held.tail.drain(..));
            if held.widths.is_none() {
                self.write_table(&mut held.out, &held.head)?;
            }
            if held.rows > shown {
                let rows = thousands(held.rows as u64);
                writeln!(held.out, "{shown} of {rows} rows shown")?;
            }
            for field in &self.schema.fields {
                if let Some(how) = &field.approximate {
                    let (name, method, error) = (visible(&field.name), &how.method, &how.error);
                    writeln!(held.out, "{APPROXIMATE} {name}: {method}; {error}")?;
                }
            }
        }
        unlocked(self.held).out.flush()
    }
}

fn line_width(widths: &[usize]) -> usize {
    widths.iter().sum::<usize>() + GAP.len() * widths.len().saturating_sub(1)
}
