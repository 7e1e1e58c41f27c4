//! Reads a file's bytes, and counts them.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use bytes::Bytes;
use parquet::file::reader::{ChunkReader, Length};
use partwise_query::sync::lock;

/// Enough for most page headers.
pub(super) const HEADER_BYTES: usize = 128;

/// Tells one state of a file from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Version {
    pub(super) len: u64,
    modified: Option<SystemTime>,
}

/// An open file. Clones share it.
#[derive(Clone)]
pub(super) struct Storage(Arc<Open>);

struct Open {
    file: Mutex<File>,
    version: Version,
    bytes_read: AtomicU64,
}

impl Storage {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Ok(Self(Arc::new(Open {
            file: Mutex::new(file),
            version: Version {
                len: metadata.len(),
                modified: metadata.modified().ok(),
            },
            bytes_read: AtomicU64::new(0),
        })))
    }

    pub(super) fn version(&self) -> Version {
        self.0.version
    }

    pub(super) fn bytes_read(&self) -> u64 {
        self.0.bytes_read.load(Ordering::Relaxed)
    }

    /// The length of `range`, provided that the file has it.
    pub(super) fn len_of(&self, range: &Range<u64>) -> io::Result<usize> {
        if range.start > range.end || range.end > self.len() {
            return Err(cut_short());
        }
        usize::try_from(range.end - range.start).map_err(io::Error::other)
    }

    /// Fills `into` with the bytes at `offset`.
    pub(super) fn fill(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let mut file = lock(&self.0.file);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(into).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => cut_short(),
            _ => cause,
        })?;
        (self.0.bytes_read).fetch_add(into.len() as u64, Ordering::Relaxed);
        Ok(())
    }

    pub(super) fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.len_of(&range)?];
        self.fill(range.start, &mut bytes)?;
        Ok(bytes)
    }
}

fn cut_short() -> io::Error {
    io::Error::other("the file is shorter than its metadata says")
}

impl Length for Storage {
    fn len(&self) -> u64 {
        self.0.version.len
    }
}

impl ChunkReader for Storage {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        let cursor = Cursor {
            storage: self.clone(),
            offset: start,
        };
        Ok(BufReader::with_capacity(HEADER_BYTES, cursor))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        Ok(self
            .read(start..start.saturating_add(length as u64))?
            .into())
    }
}

/// Reads on from some place in a file.
pub(super) struct Cursor {
    storage: Storage,
    offset: u64,
}

impl Read for Cursor {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let end = (self.offset.saturating_add(into.len() as u64)).min(self.storage.len());
        let len = self.storage.len_of(&(self.offset..end))?;
        self.storage.fill(self.offset, &mut into[..len])?;
        self.offset = end;
        Ok(len)
    }
}
