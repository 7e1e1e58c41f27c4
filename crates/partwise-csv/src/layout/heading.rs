//! Reads the rows at the top of a table that are no data: the names, and any units below them.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use super::head::Head;
use super::shape::Shape;
use crate::cells::Cell;
use crate::header::Header;
use crate::tokenizer::{Position, Run, Tokenizer};
use crate::{Error, Options, Place, Result, Type};

pub(super) struct Heading {
    /// A different one for each column.
    pub(super) names: Vec<String>,
    pub(super) header: Option<Header>,
    /// Rows below the names that the options leave out.
    pub(super) rows_passed: u64,
    /// Where the data starts.
    pub(super) end: Position,
}

impl Heading {
    pub(super) fn read(
        head: &mut Head<impl Read>,
        shape: &Shape,
        options: &Options,
    ) -> Result<Self> {
        let named = |run: Run, record: &[u32]| {
            let header = Header::new(run, record, options.repeated_headers);
            Ok((names(run, record)?, Some(header)))
        };
        let first = match shape.has_header {
            true => with_record(head, shape, shape.start, named)?,
            false => None,
        };
        let ((names, header), end) = first.unwrap_or(((Vec::new(), None), shape.start));
        let mut heading = Self {
            names: unique_names(names, shape.width),
            header,
            rows_passed: 0,
            end,
        };
        match options.header_rows {
            Some(rows) if shape.has_header => heading.pass(head, shape, rows.get() - 1)?,
            _ => heading.refuse_units(head, shape, options)?,
        }
        Ok(heading)
    }

    fn pass(&mut self, head: &mut Head<impl Read>, shape: &Shape, rows: u8) -> Result<()> {
        for _ in 0..rows {
            if let Some(((), end)) = with_record(head, shape, self.end, |_, _| Ok(()))? {
                self.end = end;
                self.rows_passed += 1;
            }
        }
        Ok(())
    }

    fn refuse_units(
        &self,
        head: &mut Head<impl Read>,
        shape: &Shape,
        options: &Options,
    ) -> Result<()> {
        let (Some(header), Some(units)) = (&self.header, &shape.units) else {
            return Ok(());
        };
        let may_be_typed = |&at: &usize| options.declared_type(&self.names[at]) != Some(Type::Text);
        let refuse =
            |run: Run, record: &[u32]| match units.columns.iter().copied().find(may_be_typed) {
                Some(at) if at + 1 < record.len() && !header.is_repeated_by(run, record) => {
                    let text =
                        Cell::between(run.buffer, record[at], record[at + 1]).text(run.buffer);
                    let place = Place::new(units.start.line, &self.names[at], &text);
                    Err(Error::UnitsRow(place, units.header_rows))
                }
                _ => Ok(()),
            };
        with_record(head, shape, units.start, refuse).map(drop)
    }
}

/// What `read` makes of the record at `start`, if there is one, and where the next one starts.
fn with_record<T>(
    head: &mut Head<impl Read>,
    shape: &Shape,
    start: Position,
    read: impl FnOnce(Run, &[u32]) -> Result<T>,
) -> Result<Option<(T, Position)>> {
    let mut tokenizer = Tokenizer::new(head.replay(start.offset), shape.delimiter, start, 1024);
    tokenizer.stop = start.offset + 1;
    let Some(run) = tokenizer.next_run()? else {
        return Ok(None);
    };
    crate::block::check_quotes(run)?;
    Ok(Some((read(run, &run.index.ends)?, tokenizer.next)))
}

fn names(run: Run, record: &[u32]) -> Result<Vec<String>> {
    let line = run.start.line;
    let name = |ends: &[u32]| {
        let text = Cell::between(run.buffer, ends[0], ends[1]).text(run.buffer);
        let name = str::from_utf8(&text)
            .ok()
            .filter(|name| !name.contains('\0'));
        Ok(name.ok_or(Error::HeaderNotText { line })?.trim().to_owned())
    };
    record.windows(2).map(name).collect()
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
