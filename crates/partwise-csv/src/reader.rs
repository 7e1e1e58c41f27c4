//! Reads a table, or a range of its records, a block at a time.

use std::io::Read;
use std::sync::Arc;

use crate::header::Header;
use crate::tokenizer::{Position, Tokenizer};
use crate::{Block, Result};

/// With its index and the parsed columns, a block of this size stays in a 512 KiB cache.
const BLOCK_BYTES: usize = 128 << 10;

/// Reads the rows of a table. [`Layout::reader`](crate::Layout::reader) makes one.
pub struct Reader<R> {
    pub(crate) tokenizer: Tokenizer<R>,
    pub(crate) header: Option<Arc<Header>>,
    width: usize,
    spare: Vec<u32>,
}

impl<R: Read> Reader<R> {
    pub(crate) fn new(input: R, delimiter: u8, width: usize, start: Position) -> Self {
        Self {
            tokenizer: Tokenizer::new(input, delimiter, start, BLOCK_BYTES),
            header: None,
            width,
            spare: Vec::new(),
        }
    }

    /// Reads about this many bytes at a time, or one record if that is more.
    pub fn set_block_bytes(&mut self, bytes: usize) {
        self.tokenizer.block_bytes = bytes.clamp(1, crate::MAX_RECORD_BYTES);
    }

    /// Leaves the records that start at `offset` or later, until this is called again.
    pub fn stop_at(&mut self, offset: u64) {
        self.tokenizer.stop = offset;
    }

    /// The next rows, or `None` at the stop or the end of the input.
    pub fn next_block(&mut self) -> Result<Option<Block<'_>>> {
        let run = self.tokenizer.next_run()?;
        run.map(|run| Block::new(run, self.width, self.header.as_deref(), &mut self.spare))
            .transpose()
    }

    /// The offset in the file at which the next record starts.
    pub fn offset(&self) -> u64 {
        self.tokenizer.next.offset
    }

    /// The line on which the next record starts.
    pub fn line(&self) -> u64 {
        self.tokenizer.next.line
    }

    /// Numbers the lines from here on as if this many more lay before them.
    pub fn skip_lines(&mut self, lines: u64) {
        self.tokenizer.next.line += lines;
    }
}
