//! Chooses the delimiter, and tells titles, header and data apart.

use std::cmp::Reverse;
use std::io::Read;

use super::head::Head;
use super::sample::{self, Kind, Row};
use crate::tokenizer::{NO_DELIMITER, Position};
use crate::value::Rules;
use crate::{Options, Result};

/// On a tie the first wins: a comma is the likeliest to be part of a value.
const DELIMITERS: [u8; 4] = *b"\t;|,";

/// A delimiter is tried only if it occurs within this many bytes.
const SEARCHED_BYTES: usize = 8 << 10;

/// Up to this many rows under the header are suspected of belonging to it.
const MOST_UNITS_ROWS: usize = 3;

/// A table's place in its file.
pub(super) struct Shape {
    pub(super) delimiter: u8,
    pub(super) width: usize,
    /// Of the header, or of the first row if there is none.
    pub(super) start: Position,
    pub(super) has_header: bool,
    pub(super) title_rows: u64,
    pub(super) blank_rows: u64,
    pub(super) units: Option<Units>,
}

/// A row that has text where all later rows have numbers or dates, and none of those in or above it.
pub(super) struct Units {
    pub(super) start: Position,
    /// The columns in which it does.
    pub(super) columns: Vec<usize>,
    /// The records from the table's first to this one.
    pub(super) header_rows: u64,
}

impl Shape {
    pub(super) fn detect(
        head: &mut Head<impl Read>,
        top: Position,
        delimiter: Option<u8>,
        options: &Options,
        rules: &Rules,
    ) -> Result<Self> {
        let text = head.peek(top.offset, SEARCHED_BYTES)?;
        let text = &text[..text.len().min(SEARCHED_BYTES)];
        let occurring = DELIMITERS.into_iter().filter(|byte| text.contains(byte));
        let delimiters: Vec<u8> =
            delimiter.map_or_else(|| occurring.collect(), |given| vec![given]);
        let mut cut = |delimiter| -> Result<Table> {
            let rows = sample::rows(head, top, delimiter, rules)?;
            Ok(Table::new(delimiter, rows, options))
        };
        let (mut tables, mut fault) = (Vec::new(), None);
        for delimiter in delimiters {
            match cut(delimiter) {
                Ok(table) => tables.push(table),
                Err(error) => fault = Some(error),
            }
        }

        let found = tables
            .iter()
            .filter(|table| table.width > 1 || delimiter.is_some());
        let found = found.filter_map(|table| Some((table, table.find_start()?)));
        if let Some((table, start)) = found.min_by_key(|&(table, start)| table.rank(start)) {
            return Ok(table.shape(start, top));
        }
        if let Some(error) = fault {
            return Err(error);
        }
        // No delimiter gives a tidy table. If the first row has one, the file is broken further
        // down, and reading it will say where.
        tables.iter_mut().for_each(Table::fit_first_row);
        let widest = tables.into_iter().min_by_key(|table| Reverse(table.width));
        if let Some(table) = widest.filter(|table| table.width > 1 || delimiter.is_some()) {
            return Ok(table.shape(table.first_possible(), top));
        }
        let table = cut(NO_DELIMITER)?;
        Ok(table.shape(table.find_start().unwrap_or(0), top))
    }
}

/// Whether a row names the columns below it.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It has text above a column of numbers or dates, or is a row of years.
    Header,
    /// It has only text, as have the rows below.
    LikelyHeader,
    Data,
}

/// A sample as one delimiter cuts it.
struct Table<'a> {
    delimiter: u8,
    rows: Vec<Row>,
    width: usize,
    options: &'a Options,
}

impl<'a> Table<'a> {
    fn new(delimiter: u8, mut rows: Vec<Row>, options: &'a Options) -> Self {
        let widths = || rows[rows.len() / 2..].iter().map(|row| row.cells.len());
        let count = |width| rows.iter().filter(|row| row.cells.len() == width).count();
        let width = widths()
            .max_by_key(|&width| (count(width), width))
            .unwrap_or(0);

        // The header may have a trailing delimiter that the rows lack, or lack theirs.
        let first = rows
            .iter()
            .position(|row| row.cells.len() == width)
            .unwrap_or(0);
        let ends_empty = |row: &Row| row.cells.last() == Some(&Kind::Empty);
        let rows_trail = rows[first..].iter().all(ends_empty);
        if let Some(above) = rows[..first]
            .last_mut()
            .filter(|_| options.header != Some(false))
        {
            let length = above.cells.len();
            if length + 1 == width && rows_trail || length == width + 1 && ends_empty(above) {
                above.cells.resize(width, Kind::Empty);
            }
        }
        Self {
            delimiter,
            rows,
            width,
            options,
        }
    }

    fn fit_first_row(&mut self) {
        let first = self.rows.get(self.first_possible());
        self.width = first.map_or(0, |row| row.cells.len());
    }

    /// The first row that is no comment. `# id,name` may be a header, though.
    fn first_possible(&self) -> usize {
        let is_title = |row: &Row| {
            let fits =
                row.cells.len() == self.width && row.filled() == self.width && self.width > 1;
            row.is_comment && !fits && self.options.skip_rows.is_none()
        };
        self.rows.iter().position(|row| !is_title(row)).unwrap_or(0)
    }

    /// The rows of the table's width from row `start` on, with their numbers.
    fn fitting(&self, start: usize) -> impl Iterator<Item = (usize, &Row)> + Clone {
        let rows = self.rows.iter().enumerate().skip(start);
        rows.filter(|(_, row)| row.cells.len() == self.width)
    }

    /// The kinds of the values of `column` below row `row`, but for its repeats if it is a header.
    fn below(&self, row: usize, column: usize) -> impl Iterator<Item = Kind> + Clone {
        let names = &self.rows[row].names;
        let others = self.fitting(row + 1).map(|(_, other)| other);
        let others = others.filter(move |other| names.is_none() || other.names != *names);
        let kinds = others.map(move |other| other.cells[column]);
        kinds.filter(|kind| !matches!(kind, Kind::Empty | Kind::Missing))
    }

    fn is_typed_below(&self, row: usize, column: usize) -> bool {
        let mut kinds = self.below(row, column).peekable();
        kinds.peek().is_some() && kinds.all(Kind::is_typed)
    }

    fn role(&self, row: usize) -> Role {
        let cells = || self.rows[row].cells.iter().copied().enumerate();
        if cells().any(|(column, kind)| kind == Kind::Text && self.is_typed_below(row, column)) {
            return Role::Header;
        }
        let typed = || cells().filter(|(_, kind)| kind.is_typed());
        let is_label = |(column, kind)| {
            let mut below = self.below(row, column);
            matches!(kind, Kind::Year | Kind::Time)
                && self.is_typed_below(row, column)
                && below.all(|other| other != kind)
        };
        match typed().count() {
            0 => Role::LikelyHeader,
            2.. if typed().all(is_label) => Role::Header,
            _ => Role::Data,
        }
    }

    /// The row at which the table starts, unless the rows make no table.
    fn find_start(&self) -> Option<usize> {
        let possible = self.first_possible();
        let (first, _) = self.fitting(possible).next()?;
        if self.options.skip_rows.is_some() || self.options.header == Some(false) {
            return (first == possible).then_some(first);
        }
        let start = self.header_below_titles(first).unwrap_or(first);
        if first == possible {
            return Some(start);
        }
        // Rows of another width are passed over only above what is clearly a header.
        let set_apart = self.rows[start].blanks_above > self.rows[0].blanks_above;
        let clear = match self.role(start) {
            Role::Header => true,
            Role::LikelyHeader => {
                let has_units = self.units_below(start).is_some();
                (set_apart || has_units || self.width > 2) && self.strays(start) == 0
            }
            Role::Data => false,
        };
        (clear && start + 1 < self.rows.len()).then_some(start)
    }

    /// A spreadsheet pads its titles to the table's width, so that they may precede the header
    /// among the rows from `first` on.
    fn header_below_titles(&self, first: usize) -> Option<usize> {
        let rows = self.fitting(first).take(self.rows.len().div_ceil(2) + 1);
        let used = |column| {
            self.fitting(first)
                .any(|(_, row)| row.cells[column] != Kind::Empty)
        };
        let used = (0..self.width).filter(|&column| used(column)).count();
        // The column of a data frame's index has no name.
        let named =
            |row: &Row| row.filled() + usize::from(row.cells[0] == Kind::Empty && used == 2);

        let after_gap = rows
            .clone()
            .find(|(_, row)| row.blanks_above > self.rows[first].blanks_above);
        let complete = rows.clone().find(|(_, row)| row.filled() >= used);
        let half_full = rows.clone().find(|(_, row)| 2 * named(row) > used);
        [after_gap, complete]
            .into_iter()
            .flatten()
            .find(|&(number, row)| self.is_proven_header(first, number, row))
            .or(half_full.filter(|&(number, _)| self.role(number) != Role::Data))
            .map(|(number, _)| number)
    }

    /// Whether `row` names a column of numbers or dates, of which none occurs above it.
    fn is_proven_header(&self, first: usize, number: usize, row: &Row) -> bool {
        let above = self.fitting(first).take_while(|&(other, _)| other < number);
        let data_above = above.clone().any(|(_, other)| {
            let typed = |column: usize| other.cells[column].is_typed();
            (0..self.width).any(|column| typed(column) && self.is_typed_below(number, column))
                && other.filled() >= row.filled()
        });
        row.cells.iter().all(|kind| !kind.is_typed())
            && self.role(number) == Role::Header
            && !data_above
    }

    fn units_below(&self, header: usize) -> Option<Units> {
        let untyped = |(_, row): &(usize, &Row)| !row.cells.iter().any(|kind| kind.is_typed());
        let suspects = self.fitting(header + 1).take_while(untyped);
        suspects.take(MOST_UNITS_ROWS).find_map(|(number, row)| {
            // Fewer values than that are as likely the odd ones out.
            let is_unit = |&column: &usize| {
                row.cells[column] == Kind::Text
                    && self.is_typed_below(number, column)
                    && self.below(number, column).count() >= number - header
            };
            let columns: Vec<usize> = (0..self.width).filter(is_unit).collect();
            let blanks = row.blanks_above - self.rows[header].blanks_above;
            (!columns.is_empty()).then(|| Units {
                start: row.start,
                columns,
                header_rows: (number - header + 1) as u64 + blanks,
            })
        })
    }

    /// Rows of another width below row `start`.
    fn strays(&self, start: usize) -> usize {
        self.rows.len() - start - self.fitting(start).count()
    }

    /// Lower is likelier.
    fn rank(&self, start: usize) -> impl Ord + use<> {
        // A table of one row has only that row to go by.
        let is_typed = |&column: &usize| match self.rows.len() - start {
            1 => self.rows[start].cells[column].is_typed(),
            _ => self.is_typed_below(start, column),
        };
        let typed_share = 1000 * (0..self.width).filter(is_typed).count() / self.width;
        (
            self.strays(start),
            Reverse(typed_share),
            start,
            Reverse(self.width),
        )
    }

    fn shape(&self, start: usize, top: Position) -> Shape {
        let row = self.rows.get(start);
        let detected = || self.options.header_rows.is_some() || self.role(start) != Role::Data;
        Shape {
            delimiter: self.delimiter,
            width: self.width,
            start: row.map_or(top, |row| row.start),
            has_header: row.is_some() && self.options.header.unwrap_or_else(detected),
            title_rows: start as u64,
            blank_rows: row.map_or(0, |row| row.blanks_above),
            units: self.units_below(start),
        }
    }
}
