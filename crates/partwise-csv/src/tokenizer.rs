//! Reads input into a reused buffer and cuts it into runs of whole records.

use std::io::{ErrorKind, Read};

use crate::index::{Index, PAD, is_line_end, line_ends};
use crate::level::Level;
use crate::{Error, MAX_RECORD_BYTES, Result};

/// Stands for the delimiter of a table of one column, which has none.
pub(crate) const NO_DELIMITER: u8 = b'\n';

/// How far to read past the stop, in the hope of reaching the end of the record there.
const OVERSHOOT: u64 = 1024;

/// The start of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) offset: u64,
    pub(crate) line: u64,
}

pub(crate) struct Tokenizer<R> {
    input: R,
    delimiter: u8,
    pub(crate) level: Level,
    pub(crate) block_bytes: usize,
    /// Records that start here or later are left.
    pub(crate) stop: u64,
    /// Where the next run starts.
    pub(crate) next: Position,

    /// Padding, `held` bytes of input, and room for padding.
    buffer: Vec<u8>,
    held: usize,
    /// How many of the held bytes the last run covered.
    used: usize,
    exhausted: bool,
    index: Index,
}

/// Whole records, of any number of fields.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    /// Every position in the index has `PAD - 1` bytes of this before it and `PAD` from it on.
    pub(crate) buffer: &'a [u8],
    pub(crate) index: &'a Index,
    pub(crate) start: Position,
    pub(crate) delimiter: u8,
    pub(crate) level: Level,
}

impl<R: Read> Tokenizer<R> {
    /// Reads `input`, whose first byte is at `start`.
    pub(crate) fn new(input: R, delimiter: u8, start: Position, block_bytes: usize) -> Self {
        Self {
            input,
            delimiter,
            level: Level::best(),
            block_bytes,
            stop: u64::MAX,
            next: start,

            buffer: vec![0; 2 * PAD],
            held: 0,
            used: 0,
            exhausted: false,
            index: Index::default(),
        }
    }

    pub(crate) fn next_run(&mut self) -> Result<Option<Run<'_>>> {
        let start = self.next;
        if start.offset >= self.stop {
            return Ok(None);
        }
        self.buffer
            .copy_within(PAD + self.used..PAD + self.held, PAD);
        self.held -= std::mem::take(&mut self.used);
        let to_stop = self.stop - start.offset;
        let mut wanted = to_stop
            .saturating_add(OVERSHOOT)
            .min(self.block_bytes as u64) as usize;
        loop {
            self.fill(wanted)?;
            if self.held == 0 {
                return Ok(None);
            }
            let length = self.pad();
            let buffer = &self.buffer[..length + 2 * PAD];
            self.index.build(buffer, self.delimiter, self.level);
            if let Some(last) = self.last_entry(length, to_stop) {
                self.cut(last, length);
                return Ok(Some(Run {
                    buffer: &self.buffer[..length + 2 * PAD],
                    index: &self.index,
                    start,
                    delimiter: self.delimiter,
                    level: self.level,
                }));
            }
            if self.exhausted {
                let field = self.index.ends.last().map_or(PAD, |&end| end as usize + 1);
                let line = start.line + line_ends(&buffer[PAD..field]).count() as u64;
                return Err(Error::UnclosedQuote { line });
            }
            if self.held > MAX_RECORD_BYTES {
                return Err(Error::RecordTooLong { line: start.line });
            }
            wanted = (2 * self.held).min(MAX_RECORD_BYTES + 1);
        }
    }

    fn fill(&mut self, wanted: usize) -> Result<()> {
        // One more byte for the line end that the last record may lack.
        let room = wanted + 2 * PAD + 1;
        if self.buffer.len() < room {
            self.buffer.resize(room, 0);
        }
        while self.held < wanted && !self.exhausted {
            match self
                .input
                .read(&mut self.buffer[PAD + self.held..PAD + wanted])
            {
                Ok(0) => self.exhausted = true,
                Ok(count) => self.held += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Ends the input's last line and zeroes the padding. Gives the length of the text.
    fn pad(&mut self) -> usize {
        let end = PAD + self.held;
        self.buffer[end..=end + PAD].fill(0);
        let unended = self.exhausted && !is_line_end(self.buffer[end - 1]);
        if unended {
            self.buffer[end] = b'\n';
        }
        self.held + usize::from(unended)
    }

    /// The entry of the index that ends the last record to hand out.
    fn last_entry(&self, length: usize, to_stop: u64) -> Option<usize> {
        let ends = &self.index.ends;
        let ends_record = |&entry: &usize| match self.buffer[ends[entry] as usize] {
            b'\n' => true,
            // The LF of a pair may not have been read yet.
            b'\r' => self.exhausted || ends[entry] as usize + 1 < PAD + length,
            _ => false,
        };
        let at_stop = ends.partition_point(|&end| u64::from(end) + 1 - (PAD as u64) < to_stop);
        (at_stop..ends.len())
            .find(ends_record)
            .or_else(|| (1..at_stop).rfind(ends_record))
    }

    /// Drops what follows entry `last` from the index, and moves on to there.
    fn cut(&mut self, last: usize, length: usize) {
        let (index, buffer) = (&mut self.index, &self.buffer);
        let end = index.ends[last];
        let dropped = index.ends.drain(last + 1..);
        index.records -= dropped
            .filter(|&at| is_line_end(buffer[at as usize]))
            .count();
        index.early_closes.retain(|&at| at < end);
        let covered = end as usize + 1 - PAD;
        index.lines -= line_ends(&buffer[PAD + covered..PAD + length]).count();

        self.used = covered.min(self.held);

        self.next.offset += self.used as u64;
        self.next.line += index.lines as u64;
    }
}

impl<'a> Run<'a> {
    /// For each record, the position before its first field and the end of each field.
    pub(crate) fn records(self) -> impl Iterator<Item = &'a [u32]> {
        let mut rest = self.index.ends.as_slice();
        std::iter::from_fn(move || {
            let ends_record = |&at: &u32| is_line_end(self.buffer[at as usize]);
            let fields = rest[1..].iter().position(ends_record)? + 1;
            let record = &rest[..=fields];
            rest = &rest[fields..];
            Some(record)
        })
    }

    /// The offset in the input of the byte after position `at`.
    pub(crate) fn offset_after(self, at: u32) -> u64 {
        self.start.offset + u64::from(at) + 1 - PAD as u64
    }

    /// The line of the byte after position `at`.
    pub(crate) fn line_after(self, at: u32) -> u64 {
        self.start.line + line_ends(&self.buffer[PAD..at as usize + 1]).count() as u64
    }

    /// All the text.
    pub(crate) fn text(self) -> &'a [u8] {
        let last = self.index.ends[self.index.ends.len() - 1];
        &self.buffer[PAD..=last as usize]
    }
}
