//! Reads a file's bytes, and counts them.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use bytes::Bytes;
use parquet::file::reader::{ChunkReader, Length};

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

    /// Replaces the contents of `into` with the bytes at `range`.
    pub(super) fn read(&self, range: Range<u64>, into: &mut Vec<u8>) -> io::Result<()> {
        let short = || io::Error::other("the file is shorter than its metadata says");
        if range.start > range.end || range.end > self.len() {
            return Err(short());
        }
        let len = range.end - range.start;
        let mut file = self.0.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(range.start))?;
        into.resize(usize::try_from(len).map_err(io::Error::other)?, 0);
        file.read_exact(into).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => short(),
            _ => cause,
        })?;
        self.0.bytes_read.fetch_add(len, Ordering::Relaxed);
        Ok(())
    }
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
        let mut bytes = Vec::new();
        self.read(start..start.saturating_add(length as u64), &mut bytes)?;
        Ok(bytes.into())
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
        let mut bytes = Vec::new();
        self.storage.read(self.offset..end, &mut bytes)?;
        into[..bytes.len()].copy_from_slice(&bytes);
        self.offset = end;
        Ok(bytes.len())
    }
}
