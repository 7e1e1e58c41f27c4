//! Reads a gzip file of any number of members.

use std::io::{self, BufRead, Read};

use sirocco::Format;
use sirocco::inflate::Reader;

/// The reader of the current member, until the last has ended.
pub(super) struct Gzip<R>(Option<Reader<R>>);

impl<R: BufRead> Gzip<R> {
    pub(super) fn new(stored: R) -> Self {
        Self(Some(Reader::new(Format::Gzip, stored)))
    }
}

impl<R: BufRead> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() || member.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
            self.0 = (self.0.take()).and_then(|ended| Self::new(ended.into_inner()).0);
        }
        Ok(0)
    }
}
