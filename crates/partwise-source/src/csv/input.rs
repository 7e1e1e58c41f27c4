//! The bytes of a file, and its text once decompressed and decoded.

use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read};
#[cfg(unix)]
use std::os::unix::fs::FileExt;
#[cfg(windows)]
use std::os::windows::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use partwise_csv::{Footer, Options};
use partwise_query::{Error, Result};

use super::gzip::Gzip;

const COMPRESSED_BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Input {
    pub(super) name: String,
    /// As stored, when the file was opened.
    pub(super) length: u64,
    /// What is cut off the end of the text.
    pub(super) footer: Option<Footer>,
    storage: Storage,
    compression: Option<Compression>,
    /// The options to decode with, unless the text is UTF-8.
    decoding: Option<Options>,
}

enum Storage {
    Path(PathBuf, Metadata),
    Spool(Arc<File>),
}

#[derive(Clone, Copy)]
enum Compression {
    Gzip,
    Zstd,
}

impl Input {
    pub(super) fn open(path: &Path, options: &Options) -> Result<Self> {
        let name = path.display().to_string();
        let failed = |cause| Error::input(path.display(), cause);
        let metadata = path.metadata().map_err(failed)?;
        if metadata.is_file() {
            let length = metadata.len();
            Self::new(name, Storage::Path(path.into(), metadata), length, options).map_err(failed)
        } else {
            Self::spool(name, File::open(path).map_err(failed)?, options)
        }
    }

    /// Keeps what can be read only once, so that memory stays flat and a restart can read it again.
    pub(super) fn spool(name: String, mut pipe: impl Read, options: &Options) -> Result<Self> {
        let mut file = tempfile::tempfile()
            .map_err(|cause| Error::output(format_args!("a temporary copy of {name}"), cause))?;
        io::copy(&mut pipe, &mut file)
            .and_then(|length| {
                Self::new(name.clone(), Storage::Spool(file.into()), length, options)
            })
            .map_err(|cause| Error::input(&name, cause))
    }

    fn new(name: String, storage: Storage, length: u64, options: &Options) -> io::Result<Self> {
        let mut input = Self {
            name,
            length,
            footer: None,
            storage,
            compression: None,
            decoding: None,
        };
        let mut start = input.first_bytes()?;
        input.compression = match start[..] {
            [0x1f, 0x8b, ..] => Some(Compression::Gzip),
            // A frame, or one of those that readers skip.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Compression::Zstd)
            }
            _ => None,
        };
        if input.compression.is_some() {
            start = input.first_bytes()?;
        }
        if let Some(refusal) = other_format(&start).filter(|_| options.delimiter.is_none()) {
            return Err(io::Error::other(refusal));
        }
        input.decoding = options.needs_decoding(&start).then(|| options.clone());
        if let Some(lines @ 1..) = options.skip_footer {
            input.footer = Footer::find(input.text(0)?, lines)?;
        }
        Ok(input)
    }

    fn first_bytes(&self) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        self.text(0)?.take(8).read_to_end(&mut start)?;
        Ok(start)
    }

    /// Whether the text is the stored bytes, so that it can be read from any offset cheaply.
    pub(super) fn is_plain(&self) -> bool {
        self.compression.is_none() && self.decoding.is_none()
    }

    /// Whether bytes appended to the file are simply more of the table.
    pub(super) fn is_extensible(&self) -> bool {
        self.is_plain() && self.footer.is_none()
    }

    /// The text from its byte `offset` on.
    pub(super) fn text(&self, offset: u64) -> io::Result<Text> {
        let (seek, skip) = if self.is_plain() {
            (offset, 0)
        } else {
            (0, offset)
        };
        let stored = Arc::new(AtomicU64::new(seek));
        let bytes = Bytes {
            file: match &self.storage {
                Storage::Path(path, seen) => reopen(path, seen)?.into(),
                Storage::Spool(file) => Arc::clone(file),
            },
            offset: Arc::clone(&stored),
            length: self.length,
        };
        let buffered = |bytes| BufReader::with_capacity(COMPRESSED_BUFFER_BYTES, bytes);
        let mut reader: Box<dyn Read + Send> = match self.compression {
            None => Box::new(bytes),
            Some(Compression::Gzip) => Box::new(Unpacked(Gzip::new(buffered(bytes)))),
            Some(Compression::Zstd) => {
                Box::new(Unpacked(zstd::Decoder::with_buffer(buffered(bytes))?))
            }
        };
        if let Some(options) = &self.decoding {
            reader = Box::new(options.decode(reader));
        }
        if let Some(footer) = self.footer {
            reader = Box::new(reader.take(footer.start.saturating_sub(seek)));
        }
        io::copy(&mut reader.by_ref().take(skip), &mut io::sink())?;
        Ok(Text { reader, stored })
    }
}

/// Opens a file again, provided that it is still the one `seen`. It may have grown.
fn reopen(path: &Path, seen: &Metadata) -> io::Result<File> {
    let file = File::open(path)?;
    let now = file.metadata()?;
    let is_rewritten = now.len() == seen.len() && now.modified().ok() != seen.modified().ok();
    if is_rewritten || now.created().ok() != seen.created().ok() {
        return Err(io::Error::other("the file changed while it was read"));
    }
    Ok(file)
}

/// Why a file that starts with these bytes is not read, if it is in a well-known other format.
fn other_format(start: &[u8]) -> Option<&'static str> {
    Some(match start {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            "this is a workbook or a zip archive; save the sheet as CSV, or unpack the archive"
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            "only gzip and zstd open directly; decompress this file, or pipe it in as '-'"
        }
        [b'P', b'A', b'R', b'1', 0x15, ..] => {
            "this is Parquet, which is read only from a file that is not itself compressed"
        }
        b"SQLite f" => "this is a SQLite database; name a table, as in sqlite://FILE?table=NAME",
        [b'{', b'"', ..] | [b'[', b'{', b'"', ..] => {
            "this looks like JSON, which is not read; if it is CSV, set --delimiter"
        }
        _ => return None,
    })
}

/// UTF-8 text, whatever it is stored as.
pub(super) struct Text {
    reader: Box<dyn Read + Send>,
    stored: Arc<AtomicU64>,
}

impl Text {
    /// How far into the stored file reading has come.
    pub(super) fn stored_offset(&self) -> u64 {
        self.stored.load(Relaxed)
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}

/// Reads by position, so that threads can share a file.
struct Bytes {
    file: Arc<File>,
    offset: Arc<AtomicU64>,
    length: u64,
}

impl Read for Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let offset = self.offset.load(Relaxed);
        let wanted = self.length.saturating_sub(offset).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        #[cfg(unix)]
        let count = self.file.read_at(&mut buffer[..wanted], offset)?;
        #[cfg(windows)]
        let count = self.file.seek_read(&mut buffer[..wanted], offset)?;
        if count == 0 {
            return Err(io::Error::other(
                "the file became shorter while it was read",
            ));
        }
        self.offset.store(offset + count as u64, Relaxed);
        Ok(count)
    }
}

/// Says what a decompressor's errors mean.
struct Unpacked<R>(R);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(buffer)
            .map_err(|cause| match cause.raw_os_error() {
                Some(_) => cause,
                None => io::Error::other(format!(
                    "the compressed data is truncated or corrupt ({cause})"
                )),
            })
    }
}
