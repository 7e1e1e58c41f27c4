//! Finds the starts of records without parsing all that precedes them.

use std::io::Read;

use crate::index::line_ends;
use crate::tokenizer::{Position, Tokenizer};
use crate::{Layout, Reader};

const ORIGIN: Position = Position { offset: 0, line: 1 };

impl Layout {
    /// Guesses where in `window`, a piece of the file, the first record after its first byte
    /// starts. A few kilobytes nearly always suffice, but only reading up to there proves it.
    pub fn guess_record_start(&self, window: &[u8]) -> Option<usize> {
        // A CR at the very end may be half of a line end.
        let window = window.strip_suffix(b"\r").unwrap_or(window);
        let lines = &window[..=line_ends(window).next_back()?];
        let line = line_ends(lines).next()? + 1;
        let rest = &lines[line..];
        if memchr::memchr(b'"', rest).is_none() || self.faultless_bytes(rest) == rest.len() {
            return Some(line);
        }
        // The line may start within quotes instead. Take the reading that holds for longer.
        let mut quoted = Tokenizer::new(b"\"".chain(rest), self.delimiter, ORIGIN, rest.len() + 1);
        quoted.stop = 1;
        let closes =
            matches!(quoted.next_run(), Ok(Some(run)) if run.index.early_closes.is_empty());
        if !closes {
            return Some(line);
        }
        let skipped = quoted.next.offset as usize - 1;
        let reach = skipped + self.faultless_bytes(&rest[skipped..]);
        Some(if reach > self.faultless_bytes(rest) {
            line + skipped
        } else {
            line
        })
    }

    /// How much of `text` is whole rows of this table: none, if it has a broken one.
    fn faultless_bytes(&self, text: &[u8]) -> usize {
        let mut reader = Reader::new(text, self.delimiter, self.width(), ORIGIN);
        reader.set_block_bytes(text.len());
        match reader.next_block() {
            Ok(_) => reader.offset() as usize,
            Err(_) => 0,
        }
    }

    /// The length of the whole records in `text`, which starts with a record and is followed by
    /// more of the file.
    pub fn whole_records(&self, text: &[u8]) -> usize {
        let open_return = usize::from(text.ends_with(b"\r"));
        let last = line_ends(text).rfind(|&at| at + open_return < text.len());
        let lines = &text[..last.map_or(0, |at| at + 1)];
        if memchr::memchr(b'"', lines).is_none() {
            return lines.len();
        }
        let mut tokenizer = Tokenizer::new(lines, self.delimiter, ORIGIN, 64 << 10);
        // The only errors are about the record that is cut off.
        while let Ok(Some(_)) = tokenizer.next_run() {}
        tokenizer.next.offset as usize
    }
}
