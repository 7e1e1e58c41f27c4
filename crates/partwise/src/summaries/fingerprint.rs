//! Recognises a file by the hash of its content, and of the starts of it that may be known.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};

use partwise_query::{Error, Result};
use partwise_source::csv::CsvFile;
use partwise_source::{DataFile, Options};
use partwise_store::{Content, Hash, Input};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::listing::{Listed, looks_the_same, stamp};

/// Stays in the second-level cache between being read and being hashed.
const BUFFER_BYTES: usize = 128 << 10;

/// What one pass over a file's content found.
#[derive(Clone, Debug)]
pub(super) struct Fingerprint {
    pub(super) content: Content,
    pub(super) head: Option<Hash>,
    /// Those of its proper starts that were asked for, shortest first.
    pub(super) starts: Vec<Content>,
    /// The offset after the last line end, if the file can be read from an offset.
    pub(super) line_bytes: Option<u64>,
}

/// The lengths of known contents that a file may start with, by the hash of their head.
#[derive(Default)]
pub(super) struct Lengths(HashMap<Option<Hash>, Vec<u64>>);

impl Lengths {
    pub(super) fn add(&mut self, head: Option<Hash>, content: Content) {
        self.0.entry(head).or_default().push(content.bytes);
    }

    /// Descending.
    fn within(&self, head: Option<Hash>) -> Vec<u64> {
        let lengths = [None, head].into_iter().filter_map(|it| self.0.get(&it));
        let mut lengths: Vec<_> = lengths.flatten().copied().collect();
        lengths.sort_unstable_by(|a, b| b.cmp(a));
        lengths.dedup();
        lengths
    }
}

impl Fingerprint {
    /// CSV is hashed as text, so that compressing a file does not make it another.
    pub(super) fn of_file(file: &DataFile, options: &Options, lengths: &Lengths) -> Result<Self> {
        let found = if file.is_parquet() {
            File::open(&file.path).and_then(|bytes| Self::of(bytes, false, lengths))
        } else {
            let (text, is_extensible) = CsvFile::text_at(&file.path, &options.csv)?;
            Self::of(text, is_extensible, lengths)
        };
        found.map_err(|cause| Error::input(file.path.display(), cause))
    }

    pub(super) fn of(
        mut text: impl Read,
        is_extensible: bool,
        lengths: &Lengths,
    ) -> io::Result<Self> {
        let mut buffer = Vec::with_capacity(BUFFER_BYTES);
        let mut filled = text
            .by_ref()
            .take(Input::HEAD_BYTES)
            .read_to_end(&mut buffer)?;
        let head = (filled as u64 == Input::HEAD_BYTES).then(|| Hash(xxh3_128(&buffer)));
        if head.is_some() {
            buffer.resize(BUFFER_BYTES, 0);
        }
        let mut wanted = lengths.within(head);
        let (mut running, mut starts, mut line_bytes) = (Running::default(), Vec::new(), 0);
        while filled > 0 {
            let mut rest = &buffer[..filled];
            if is_extensible && let Some(end) = memchr::memrchr2(b'\n', b'\r', rest) {
                line_bytes = running.bytes + end as u64 + 1;
            }
            let end = running.bytes + filled as u64;
            while let Some(length) = wanted.pop_if(|length| *length < end) {
                let before;
                (before, rest) = rest.split_at((length - running.bytes) as usize);
                running.update(before);
                starts.push(running.content());
            }
            running.update(rest);
            // A short file has ended, even if it grows now.
            filled = if head.is_some() {
                text.read(&mut buffer)?
            } else {
                0
            };
        }
        Ok(Self {
            content: running.content(),
            head,
            starts,
            line_bytes: is_extensible.then_some(line_bytes),
        })
    }

    /// Fails unless `listed` still has this content, or has only grown.
    pub(super) fn confirm(&self, listed: &Listed, options: &Options) -> Result<()> {
        let now = stamp(&listed.file.path).map_err(|_| changed(&listed.name))?;
        let is_untouched = looks_the_same(listed.stamp, now);
        if is_untouched && listed.stamp.is_proof {
            return Ok(());
        }
        // It may have been something else in between.
        if !is_untouched && (now.inode != listed.stamp.inode || now.bytes <= listed.stamp.bytes) {
            return Err(changed(&listed.name));
        }
        let mut lengths = Lengths::default();
        lengths.add(None, self.content);
        match Self::of_file(&listed.file, options, &lengths) {
            Ok(now) if now.content == self.content => Ok(()),
            Ok(now) if self.line_bytes.is_some() && now.starts == [self.content] => Ok(()),
            _ => Err(changed(&listed.name)),
        }
    }
}

/// The content of the bytes seen so far.
#[derive(Clone, Default)]
pub(super) struct Running {
    hasher: Xxh3Default,
    bytes: u64,
}

impl Running {
    pub(super) fn update(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.bytes += bytes.len() as u64;
    }

    pub(super) fn content(&self) -> Content {
        Content {
            bytes: self.bytes,
            hash: Hash(self.hasher.digest128()),
        }
    }
}

pub(super) fn hash_of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Hash {
    let mut running = Running::default();
    for text in texts {
        running.update(text.as_bytes());
        running.update(&[0]);
    }
    running.content().hash
}

/// The cause of a failure that another try may not meet.
#[derive(Debug)]
struct Changed;

impl fmt::Display for Changed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it kept changing while it was read, so nothing was saved; run again later")
    }
}

impl std::error::Error for Changed {}

pub(super) fn changed(name: &str) -> Error {
    Error::input(name, Changed)
}

pub(super) fn is_change(error: &Error) -> bool {
    matches!(error, Error::Input { cause, .. } if cause.is::<Changed>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starts_hash_as_the_shorter_file_did() {
        let text: Vec<u8> = (0..300_000_u32)
            .map(|at| b"ab,\n"[(at % 7 % 4) as usize])
            .collect();
        let cuts = [1, 4095, 4096, 4097, 4096 + BUFFER_BYTES, 299_999];
        let of = |text, lengths| Fingerprint::of(text, true, lengths).unwrap();
        let (none, mut lengths, mut expected) = (Lengths::default(), Lengths::default(), vec![]);
        for cut in cuts {
            let earlier = of(&text[..cut], &none);
            assert_eq!(earlier.content.hash, Hash(xxh3_128(&text[..cut])));
            lengths.add(earlier.head, earlier.content);
            expected.push(earlier.content);
        }
        let whole = of(&text[..], &lengths);
        assert_eq!(whole.starts, expected);
        let last_line_end = text.iter().rposition(|&byte| byte == b'\n').unwrap();
        assert_eq!(whole.line_bytes, Some(last_line_end as u64 + 1));
    }
}
