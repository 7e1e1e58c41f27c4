//! Keeps pieces that wait for a later stage: in memory while there is room, else on disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use partwise_query::source::Piece;
use partwise_query::sync::lock;
use partwise_query::{Batch, Error, Result};

use crate::Settings;
use crate::load::Load;

/// Sketches that wait, one for each split and group, grow with the input even when groups are
/// few. Past this size they wait on disk, whatever the memory limit.
const MOST_WAITING_SKETCH_BYTES: usize = 32 << 20;

pub(crate) struct Stash {
    limit: usize,
    held: AtomicUsize,
    /// `None` is the system's temporary folder.
    folder: Option<PathBuf>,
    /// One for each thread, made at its first spill. They have no names, so the system removes
    /// them however the process ends.
    files: Vec<Mutex<Option<File>>>,
    bytes_spilled: AtomicU64,
}

/// Where a piece stands in the input. Merging in this order makes sketches repeatable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Label {
    pub(crate) grouping: usize,
    pub(crate) split: usize,
    pub(crate) sequence: usize,
}

/// A stashed piece.
pub(crate) struct Parcel<'s> {
    pub(crate) label: Label,
    pub(crate) rows: usize,
    /// Its size in memory, once opened.
    pub(crate) bytes: usize,
    held_bytes: usize,
    pub(crate) is_partials: bool,
    stash: &'s Stash,
    /// `None` on disk, and once opened.
    load: Option<Load>,
    extent: Extent,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    file: usize,
    offset: u64,
    length: usize,
}

impl Stash {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            limit: settings.stash_bytes(),
            held: AtomicUsize::new(0),
            folder: settings.spill_folder.clone(),
            files: (0..settings.threads).map(|_| Mutex::new(None)).collect(),
            bytes_spilled: AtomicU64::new(0),
        }
    }

    pub(crate) fn bytes_spilled(&self) -> u64 {
        self.bytes_spilled.load(Relaxed)
    }

    pub(crate) fn count_spills_of(&self, other: &Self) {
        self.bytes_spilled.fetch_add(other.bytes_spilled(), Relaxed);
    }

    pub(crate) fn keep(&self, label: Label, load: impl Into<Load>) -> Result<Parcel<'_>> {
        let load = load.into();
        let (held_bytes, bytes) = load.bytes();
        let (is_partials, limit) = match &load {
            Load::Piece(Piece::Partials(partials)) if partials.depend_on_order() => {
                (true, self.limit.min(MOST_WAITING_SKETCH_BYTES))
            }
            other => (matches!(other, Load::Piece(Piece::Partials(_))), self.limit),
        };
        let mut parcel = Parcel {
            label,
            rows: load.rows(),
            bytes,
            held_bytes,
            is_partials,
            stash: self,
            load: None,
            extent: Extent::default(),
        };
        if self.held.fetch_add(held_bytes, Relaxed) + held_bytes <= limit {
            parcel.load = Some(load);
        } else {
            self.held.fetch_sub(held_bytes, Relaxed);
            parcel.extent = self
                .write(&load, held_bytes)
                .map_err(|cause| self.failure(cause))?;
        }
        Ok(parcel)
    }

    fn write(&self, load: &Load, bytes: usize) -> io::Result<Extent> {
        let mut encoded = Vec::with_capacity(bytes + 256);
        postcard::to_extend(load, &mut encoded).map_err(io::Error::other)?;
        let index = rayon::current_thread_index().unwrap_or(0) % self.files.len();
        let mut slot = lock(&self.files[index]);
        let file = match &mut *slot {
            Some(file) => file,
            empty => empty.insert(tempfile::tempfile_in(self.folder())?),
        };
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(&encoded)?;
        self.bytes_spilled.fetch_add(encoded.len() as u64, Relaxed);
        Ok(Extent {
            file: index,
            offset,
            length: encoded.len(),
        })
    }

    fn read(&self, extent: Extent) -> Result<Load> {
        let read = || {
            let mut encoded = vec![0; extent.length];
            if let Some(file) = &mut *lock(&self.files[extent.file]) {
                file.seek(SeekFrom::Start(extent.offset))?;
                file.read_exact(&mut encoded)?;
            }
            postcard::from_bytes(&encoded).map_err(io::Error::other)
        };
        read().map_err(|cause| Error::input(self.place(), cause))
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::output(self.place(), cause)
    }

    fn folder(&self) -> PathBuf {
        self.folder.clone().unwrap_or_else(std::env::temp_dir)
    }

    fn place(&self) -> String {
        let remedy = self.folder.as_ref().map_or(" (TMPDIR moves it)", |_| "");
        format!("a spill file in {}{remedy}", self.folder().display())
    }
}

impl Parcel<'_> {
    pub(crate) fn is_on_disk(&self) -> bool {
        self.load.is_none()
    }

    pub(crate) fn open(self) -> Result<Piece> {
        self.into_load().map(Load::into_piece)
    }

    pub(crate) fn into_load(mut self) -> Result<Load> {
        self.release()
            .map_or_else(|| self.stash.read(self.extent), Ok)
    }

    /// Shows the piece to `look` and keeps it.
    pub(crate) fn peek<T>(&self, look: impl FnOnce(&Piece) -> T) -> Result<T> {
        Ok(match &self.load {
            Some(load) => load.look(look),
            None => self.stash.read(self.extent)?.look(look),
        })
    }

    /// The rows of a parcel of rows, or the keys of one of partials.
    pub(crate) fn batch(&self) -> Result<Batch> {
        self.peek(|piece| piece.keys().clone())
    }

    fn release(&mut self) -> Option<Load> {
        let load = self.load.take()?;
        self.stash.held.fetch_sub(self.held_bytes, Relaxed);
        Some(load)
    }
}

impl Drop for Parcel<'_> {
    fn drop(&mut self) {
        self.release();
    }
}
