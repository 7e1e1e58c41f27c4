//! Finds the table in a file: its delimiter, its first row and its columns.

mod head;
mod sample;
mod shape;

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::sync::Arc;

use crate::cells::Cell;
use crate::options::{bad_delimiter, can_delimit};
use crate::tokenizer::{Position, Tokenizer};
use crate::value::Rules;
use crate::{Error, Guess, Options, Reader, Result};
use head::Head;
use shape::Shape;

/// Types are first guessed from the records that start within this many bytes.
const SAMPLE_BYTES: usize = 8 << 10;

/// Where the table lies in a file, and what its first rows say about its columns.
#[derive(Clone, Debug)]
pub struct Layout {
    pub(crate) delimiter: u8,
    data_start: Position,
    title_rows: u64,
    blank_rows: u64,
    columns: Vec<Guess>,
}

impl Layout {
    /// Reads the beginning of a UTF-8 file. An empty one has no columns.
    pub fn detect(input: impl Read, options: &Options) -> Result<Self> {
        if let Some(delimiter) = options.delimiter.filter(|&byte| !can_delimit(byte)) {
            return Err(bad_delimiter(char::from(delimiter)));
        }
        let rules = Arc::new(Rules::new(options)?);
        let mut head = Head::new(input);
        let (top, hint) = head.skip_preamble(options.skip_rows)?;
        let shape = Shape::detect(&mut head, top, options.delimiter.or(hint), options, &rules)?;
        let (header, data_start) = match shape.has_header {
            true => read_header(&mut head, &shape)?,
            false => (Vec::new(), shape.start),
        };
        let names = unique_names(header, shape.width).into_iter().enumerate();
        let mut layout = Self {
            delimiter: shape.delimiter,
            data_start,
            title_rows: top.line - 1 + shape.title_rows,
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

    /// Rows above the table that hold something.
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
        Reader::new(
            input,
            self.delimiter,
            self.width(),
            Position { offset, line },
        )
    }

    /// Even a file without columns has blank rows of one field.
    pub(crate) fn width(&self) -> usize {
        self.columns.len().max(1)
    }
}

/// The cells of the header, and the start of the record after it.
fn read_header(head: &mut Head<impl Read>, shape: &Shape) -> Result<(Vec<String>, Position)> {
    let start = shape.start;
    let mut tokenizer = Tokenizer::new(head.replay(start.offset), shape.delimiter, start, 1024);
    tokenizer.stop = start.offset + 1;
    let mut names = Vec::new();
    if let Some(run) = tokenizer.next_run()? {
        crate::block::check_quotes(run)?;
        for ends in run.index.ends.windows(2) {
            let text = Cell::between(run.buffer, ends[0], ends[1]).text(run.buffer);
            let name = str::from_utf8(&text)
                .ok()
                .filter(|name| !name.contains('\0'));
            let name = name.ok_or(Error::HeaderNotText { line: start.line })?;
            names.push(name.trim().to_owned());
        }
    }
    Ok((names, tokenizer.next))
}

/// Names the unnamed columns, and numbers the repeats of a name. Case does not tell names apart.
fn unique_names(mut names: Vec<String>, width: usize) -> Vec<String> {
    names.resize(width, String::new());
    let mut taken = HashSet::new();
    // A name that the file gives only once is never changed.
    let keeps: Vec<bool> = names
        .iter()
        .map(|name| !name.is_empty() && taken.insert(name.to_lowercase()))
        .collect();
    let mut repeats = HashMap::<String, usize>::new();
    for (position, name) in names.iter_mut().enumerate().filter(|(at, _)| !keeps[*at]) {
        if name.is_empty() {
            *name = format!("column{position}");
        }
        let stem = name.clone();
        let count = repeats.entry(stem.to_lowercase()).or_default();
        while !taken.insert(name.to_lowercase()) {
            *count += 1;
            *name = format!("{stem}_{count}");
        }
    }
    names
}
