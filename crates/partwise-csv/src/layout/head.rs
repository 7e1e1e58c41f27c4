//! The beginning of an input, kept so that it can be read more than once.

use std::io::{self, Read};

use crate::index::line_ends;
use crate::options::can_delimit;
use crate::tokenizer::Position;
use crate::{Error, MAX_RECORD_BYTES, Result};

/// One read of this size serves the detection of most files.
const STEP: usize = 16 << 10;

pub(super) struct Head<R> {
    input: R,
    /// The input from offset `dropped` on.
    bytes: Vec<u8>,
    dropped: u64,
}

impl<R: Read> Head<R> {
    pub(super) fn new(input: R) -> Self {
        Self {
            input,
            bytes: Vec::new(),
            dropped: 0,
        }
    }

    /// At least `wanted` bytes from `offset` on, unless the input ends first.
    pub(super) fn peek(&mut self, offset: u64, wanted: usize) -> io::Result<&[u8]> {
        let start = (offset - self.dropped) as usize;
        if let Some(lacking @ 1..) = (start + wanted).checked_sub(self.bytes.len()) {
            let more = lacking.max(STEP);
            self.bytes.reserve(more);
            (&mut self.input)
                .take(more as u64)
                .read_to_end(&mut self.bytes)?;
        }
        Ok(self.bytes.get(start..).unwrap_or_default())
    }

    pub(super) fn replay(&mut self, offset: u64) -> impl Read {
        Replay { head: self, offset }
    }

    /// Passes a byte order mark, then `rows` lines or else the `sep=;` line of a spreadsheet.
    /// Gives the place reached, and the delimiter that such a line names.
    pub(super) fn skip_preamble(&mut self, rows: Option<u64>) -> Result<(Position, Option<u8>)> {
        let marked = self.peek(0, 3)?.starts_with("\u{feff}".as_bytes());
        let mut top = Position {
            offset: if marked { 3 } else { 0 },
            line: 1,
        };
        let hint = match self.peek(top.offset, 8)? {
            [b's', b'e', b'p', b'=', byte, b'\n' | b'\r', ..]
            | [b'"', b's', b'e', b'p', b'=', byte, b'"', b'\n' | b'\r', ..] => {
                Some(*byte).filter(|&byte| can_delimit(byte))
            }
            _ => None,
        };
        for _ in 0..rows.unwrap_or(hint.is_some().into()) {
            let length = self.line_length(top)?;
            if length == 0 {
                break;
            }
            top.offset += length as u64;
            top.line += 1;
            if top.offset - self.dropped > STEP as u64 {
                self.bytes.drain(..(top.offset - self.dropped) as usize);
                self.dropped = top.offset;
            }
        }
        Ok((top, hint))
    }

    fn line_length(&mut self, start: Position) -> Result<usize> {
        let mut wanted = 256;
        while wanted <= MAX_RECORD_BYTES {
            let text = self.peek(start.offset, wanted)?;
            match line_ends(text).next() {
                Some(end) if end + 1 < text.len() => return Ok(end + 1),
                _ if text.len() < wanted => return Ok(text.len()),
                _ => wanted *= 2,
            }
        }
        Err(Error::RecordTooLong { line: start.line })
    }
}

struct Replay<'a, R> {
    head: &'a mut Head<R>,
    offset: u64,
}

impl<R: Read> Read for Replay<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.head.peek(self.offset, 1)?.read(buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}
