//! Finds the table in a file: its delimiter, its first row and its columns.

mod head;
mod heading;
mod sample;
mod shape;

use std::io::Read;
use std::sync::Arc;

use crate::header::Header;
use crate::tokenizer::Position;
use crate::value::Rules;
use crate::{Guess, Options, Reader, RepeatedHeaders, Result};
use head::Head;
use heading::Heading;
use shape::Shape;

/// Types are first guessed from the records that start within this many bytes.
const SAMPLE_BYTES: usize = 8 << 10;

/// Where the table lies in a file, and what its first rows say about its columns.
#[derive(Clone, Debug)]
pub struct Layout {
    pub(crate) delimiter: u8,
    /// Unless there is none, or rows like it are data.
    header: Option<Arc<Header>>,
    data_start: Position,
    title_rows: u64,
    blank_rows: u64,
    columns: Vec<Guess>,
}

impl Layout {
    /// Reads the beginning of a UTF-8 file. An empty one has no columns.
    pub fn detect(input: impl Read, options: &Options) -> Result<Self> {
        options.check()?;
        let rules = Arc::new(Rules::new(options)?);
        let mut head = Head::new(input);
        let (top, hint) = head.skip_preamble(options.skip_rows)?;
        let shape = Shape::detect(&mut head, top, options.delimiter.or(hint), options, &rules)?;
        let heading = Heading::read(&mut head, &shape, options)?;
        let names = heading.names.into_iter().enumerate();
        let minds_repeats = options.repeated_headers != Some(RepeatedHeaders::Keep);
        let mut layout = Self {
            delimiter: shape.delimiter,
            header: heading.header.filter(|_| minds_repeats).map(Arc::new),
            data_start: heading.end,
            title_rows: top.line - 1 + shape.title_rows + heading.rows_passed,
            blank_rows: shape.blank_rows,
            columns: names
                .map(|(at, name)| Guess::new(&name, at, shape.delimiter, options, &rules))
                .collect(),
        };
        layout.sample_types(&mut head);
        Guess::share_marks(&mut layout.columns, shape.delimiter);
        Ok(layout)
    }

    /// A fault ends the sample. It is reported when, and if, that part of the file is read.
    fn sample_types(&mut self, head: &mut Head<impl Read>) {
        let mut reader = self.reader(head.replay(self.data_start()), self.data_start());
        reader.stop_at(self.data_start() + SAMPLE_BYTES as u64);
        while let Ok(Some(block)) = reader.next_block() {
            for column in &mut self.columns {
                column.observe(&block).ok();
            }
        }
    }

    /// The columns, with the types that the first rows suggest.
    pub fn columns(&self) -> &[Guess] {
        &self.columns
    }

    /// The offset of the first record after the header.
    pub fn data_start(&self) -> u64 {
        self.data_start.offset
    }

    /// Rows above the table that hold something, and those of the header below its first.
    pub fn title_rows(&self) -> u64 {
        self.title_rows
    }

    /// Rows above the table that hold nothing.
    pub fn blank_rows(&self) -> u64 {
        self.blank_rows
    }

    /// Reads the rows of `input`, which is the file from `offset` on. A record must start there.
    /// Lines are numbered as if that were [`Self::data_start`].
    pub fn reader<R: Read>(&self, input: R, offset: u64) -> Reader<R> {
        let line = self.data_start.line;
        let start = Position { offset, line };
        let mut reader = Reader::new(input, self.delimiter, self.width(), start);
        reader.header = self.header.clone();
        reader
    }

    /// Even a file without columns has blank rows of one field.
    pub(crate) fn width(&self) -> usize {
        self.columns.len().max(1)
    }
}
