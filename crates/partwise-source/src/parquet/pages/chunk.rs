//! Finds, reads and decompresses the pages of a column chunk.

use std::ops::Range;
use std::sync::OnceLock;

use arrow_buffer::NullBuffer;
use bytes::{Buf, Bytes};
use parquet::basic::Encoding;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::index_reader::decode_offset_index;
use partwise_query::Column;

use super::codec::Codec;
use super::dictionary::Dictionary;
use super::header::{self, Header, Kind};
use super::plain::Layout;
use super::scratch::Scratch;
use super::{DAMAGED, runs, text};
use crate::parquet::Fault;
use crate::parquet::storage::{HEADER_BYTES, Storage};

/// A page may be this large whatever the footer says, as some writers understate a chunk's size.
const TRUSTED_PAGE_BYTES: i64 = 16 << 20;

/// A flat column in one row group. The group's splits share what any of them finds out.
pub(in crate::parquet) struct Chunk<'a> {
    pub(in crate::parquet) metadata: &'a ColumnChunkMetaData,
    pub(in crate::parquet) layout: Option<Layout>,
    directory: OnceLock<Directory>,
    dictionary: OnceLock<Dictionary>,
}

/// Where a chunk's pages are.
#[derive(Default)]
struct Directory {
    dictionary: Option<Range<u64>>,
    pages: Vec<Place>,
}

/// Where a data page is, header included, and which rows of the group it holds.
pub(in crate::parquet) struct Place {
    pub(in crate::parquet) bytes: Range<u64>,
    pub(in crate::parquet) rows: Range<usize>,
}

/// A data page, decompressed.
pub(super) struct Page {
    /// Which rows have a value, unless all do.
    pub(super) nulls: Option<NullBuffer>,
    pub(super) values: Bytes,
    pub(super) encoding: i32,
}

impl<'a> Chunk<'a> {
    pub(in crate::parquet) fn new(
        metadata: &'a ColumnChunkMetaData,
        layout: Option<Layout>,
    ) -> Self {
        Self {
            metadata,
            layout,
            directory: OnceLock::new(),
            dictionary: OnceLock::new(),
        }
    }

    fn is_optional(&self) -> bool {
        self.metadata.column_descr().max_def_level() > 0
    }

    /// The layout and the codec, if the page path knows them and every encoding in use.
    #[expect(deprecated, reason = "old files list BIT_PACKED for levels they lack")]
    pub(super) fn format(&self) -> Option<(Layout, Codec)> {
        use Encoding::*;
        let encodings = || self.metadata.encodings();
        let known = |encoding| match encoding {
            PLAIN | PLAIN_DICTIONARY | RLE_DICTIONARY | RLE => true,
            DELTA_BINARY_PACKED | DELTA_LENGTH_BYTE_ARRAY | DELTA_BYTE_ARRAY => true,
            BYTE_STREAM_SPLIT => true,
            BIT_PACKED => !self.is_optional() || encodings().any(|other| other == RLE),
            _ => false,
        };
        let codec = Codec::of(self.metadata.compression_codec());
        self.layout.zip(codec).filter(|_| encodings().all(known))
    }

    /// The data pages, which cover the group's rows in order.
    pub(in crate::parquet) fn pages(&self, storage: &Storage) -> Result<&[Place], Fault> {
        Ok(&self.directory(storage)?.pages)
    }

    /// Vets every page's header, for a reader that allocates whatever they say.
    pub(in crate::parquet) fn check_headers(&self, storage: &Storage) -> Result<(), Fault> {
        let mut rest = self.bytes();
        while !rest.is_empty() {
            let header = read_header(storage, &rest)?;
            self.check_sizes(&header)?;
            rest.start += (header.len + header.stored_len) as u64;
        }
        Ok(())
    }

    /// A header that is damaged could ask for gigabytes, so the footer must bear large sizes out.
    fn check_sizes(&self, header: &Header) -> Result<(), Fault> {
        let most_values = match header.kind {
            Kind::Dictionary => header.full_len as i64,
            _ => self.metadata.num_values(),
        };
        let most_bytes = self.metadata.uncompressed_size().max(TRUSTED_PAGE_BYTES);
        match header.count as i64 <= most_values && header.full_len as i64 <= most_bytes {
            true => Ok(()),
            false => Err(DAMAGED.into()),
        }
    }

    /// Where the chunk is.
    fn bytes(&self) -> Range<u64> {
        let (start, len) = self.metadata.byte_range();
        // A dictionary offset of zero is how some writers say that there is none.
        let start = match start {
            0 => self.metadata.data_page_offset() as u64,
            _ => start,
        };
        start..start.saturating_add(len)
    }

    fn directory(&self, storage: &Storage) -> Result<&Directory, Fault> {
        once(&self.directory, || {
            let (bytes, rows) = (self.bytes(), self.metadata.num_values() as usize);
            let directory = match self.metadata.offset_index_range() {
                Some(index) => Directory::from_index(&storage.read(index)?, bytes, rows)?,
                None => Directory::from_headers(storage, bytes, rows)?,
            };
            let next = |row, page: &Place| {
                (page.rows.start == row && page.rows.end >= row).then_some(page.rows.end)
            };
            match directory.pages.iter().try_fold(0, next) == Some(rows) {
                true => Ok(directory),
                false => Err("its pages do not add up to its rows".into()),
            }
        })
    }

    pub(super) fn dictionary(
        &self,
        storage: &Storage,
        (layout, codec): (Layout, Codec),
    ) -> Result<&Dictionary, Fault> {
        once(&self.dictionary, || {
            let place = self.directory(storage)?.dictionary.clone();
            let (header, stored) = read_page(storage, place.ok_or("its dictionary is missing")?)?;
            self.check_sizes(&header)?;
            let is_plain = matches!(header.encoding, header::PLAIN | header::PLAIN_DICTIONARY);
            if header.kind != Kind::Dictionary || !is_plain {
                return Err(DAMAGED.into());
            }
            let mut bytes = codec.decompress(stored, header.full_len)?;
            let entries = match layout {
                Layout::Text => Column::Text(text::views(&mut bytes, header.count)?),
                Layout::Fixed(fixed) => {
                    let bytes = bytes.get(..header.count.saturating_mul(fixed.width()));
                    fixed.decode(bytes.ok_or(DAMAGED)?, None, None)?
                }
            };
            Ok(Dictionary::new(entries))
        })
    }

    pub(super) fn page(&self, storage: &Storage, codec: Codec, at: &Place) -> Result<Page, Fault> {
        let (header, mut stored) = read_page(storage, at.bytes.clone())?;
        self.check_sizes(&header)?;
        if header.count != at.rows.len() {
            return Err(DAMAGED.into());
        }
        let (levels, values) = match header.kind {
            Kind::Data { levels_encoding } => {
                let mut values = codec.decompress(stored, header.full_len)?;
                let len = match (self.is_optional(), levels_encoding) {
                    (false, _) => 0,
                    (true, header::RLE) => values.try_get_u32_le().or(Err(DAMAGED))?,
                    _ => return Err("its NULLs are in an obsolete encoding".into()),
                };
                (front(&mut values, len as usize)?, values)
            }
            Kind::DataV2 {
                repetition_len,
                definition_len,
                is_compressed,
            } => {
                front(&mut stored, repetition_len)?;
                let levels = front(&mut stored, definition_len)?;
                let len = header.full_len.checked_sub(repetition_len + definition_len);
                let codec = if is_compressed { codec } else { Codec::None };
                (levels, codec.decompress(stored, len.ok_or(DAMAGED)?)?)
            }
            Kind::Dictionary | Kind::Other => return Err(DAMAGED.into()),
        };
        let nulls = match self.is_optional() {
            true => runs::validity(levels, header.count).ok_or(DAMAGED)?,
            false => None,
        };
        Ok(Page {
            nulls,
            values,
            encoding: header.encoding,
        })
    }
}

impl Directory {
    fn from_index(index: &[u8], chunk: Range<u64>, rows: usize) -> Result<Self, Fault> {
        let index = decode_offset_index(index)?;
        let listed = index.page_locations();
        let ends = (listed.iter().skip(1)).map(|next| next.first_row_index as usize);
        let pages = Vec::from_iter(listed.iter().zip(ends.chain([rows])).map(|(page, end)| {
            let start = page.offset as u64;
            Place {
                bytes: start..start.saturating_add(page.compressed_page_size as u64),
                rows: page.first_row_index as usize..end,
            }
        }));
        let before = pages.first().map(|first| chunk.start..first.bytes.start);
        Ok(Self {
            dictionary: before.filter(|before| !before.is_empty()),
            pages,
        })
    }

    fn from_headers(storage: &Storage, mut rest: Range<u64>, rows: usize) -> Result<Self, Fault> {
        let (mut directory, mut row) = (Self::default(), 0);
        while row < rows && !rest.is_empty() {
            let header = read_header(storage, &rest)?;
            let bytes = rest.start..rest.start + (header.len + header.stored_len) as u64;
            rest.start = bytes.end;
            match header.kind {
                Kind::Other => {}
                Kind::Dictionary => directory.dictionary = Some(bytes),
                Kind::Data { .. } | Kind::DataV2 { .. } => {
                    let rows = row..row + header.count;
                    row = rows.end;
                    directory.pages.push(Place { bytes, rows });
                }
            }
        }
        Ok(directory)
    }
}

/// The header that `bytes` start with. Statistics can make it any length.
fn read_header(storage: &Storage, bytes: &Range<u64>) -> Result<Header, Fault> {
    const LONGEST: u64 = 16 << 20;
    let mut len = HEADER_BYTES as u64;
    loop {
        let end = bytes.end.min(bytes.start.saturating_add(len));
        match Header::parse(&storage.read(bytes.start..end)?) {
            Some(header) => return Ok(header),
            None if end == bytes.end || len >= LONGEST => return Err(DAMAGED.into()),
            None => len *= 8,
        }
    }
}

/// The header and the stored body of the page at `place`.
fn read_page(storage: &Storage, place: Range<u64>) -> Result<(Header, Bytes), Fault> {
    let mut bytes = Scratch::new(storage.len_of(&place)?);
    storage.fill(place.start, &mut bytes)?;
    let header = Header::parse(&bytes).ok_or(DAMAGED)?;
    let stored = front(
        &mut Bytes::from_owner(bytes).slice(header.len..),
        header.stored_len,
    )?;
    if (header.checksum).is_some_and(|expected| crc32fast::hash(&stored) != expected) {
        return Err("a page does not match its checksum".into());
    }
    Ok((header, stored))
}

/// Takes the first `len` of `bytes`.
pub(super) fn front(bytes: &mut Bytes, len: usize) -> Result<Bytes, Fault> {
    match len <= bytes.len() {
        true => Ok(bytes.split_to(len)),
        false => Err(DAMAGED.into()),
    }
}

/// What `cell` holds, made now if need be. Of threads that race, the first one's counts.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T, Fault>) -> Result<&T, Fault> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
