//! Page headers, in Thrift's compact protocol. The `parquet` crate keeps its own parser private.

/// What a page's header says.
#[derive(Debug)]
pub(super) struct Header {
    /// The header's own length.
    pub(super) len: usize,
    /// The length of the body as stored, and once decompressed.
    pub(super) stored_len: usize,
    pub(super) full_len: usize,
    pub(super) checksum: Option<u32>,
    pub(super) kind: Kind,
    /// Entries of a dictionary; rows of a data page.
    pub(super) count: usize,
    pub(super) encoding: i32,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Dictionary,
    /// Definition levels in this encoding come first, compressed with the values.
    Data {
        levels_encoding: i32,
    },
    /// Levels come first and are never compressed.
    DataV2 {
        repetition_len: usize,
        definition_len: usize,
        is_compressed: bool,
    },
    /// A page that readers pass over.
    Other,
}

pub(super) const PLAIN: i32 = 0;
pub(super) const PLAIN_DICTIONARY: i32 = 2;
pub(super) const RLE: i32 = 3;
pub(super) const DELTA_BINARY_PACKED: i32 = 5;
pub(super) const DELTA_LENGTH_BYTE_ARRAY: i32 = 6;
pub(super) const DELTA_BYTE_ARRAY: i32 = 7;
pub(super) const RLE_DICTIONARY: i32 = 8;
pub(super) const BYTE_STREAM_SPLIT: i32 = 9;

/// Headers nest three deep today.
const MAX_DEPTH: usize = 16;

/// A structure's integer and boolean fields, by their number in `parquet.thrift`.
type Fields = [Option<i32>; 8];

impl Header {
    /// The header that `bytes` start with, unless it is damaged or goes on past them.
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let mut rest = bytes;
        let mut detail = Fields::default();
        let page = structure(&mut rest, MAX_DEPTH, &mut detail)?;
        let size = |field: Option<i32>| usize::try_from(field?).ok();
        let (kind, count, encoding) = match page[1]? {
            0 => {
                let levels_encoding = detail[3]?;
                (Kind::Data { levels_encoding }, detail[1], detail[2]?)
            }
            2 => (Kind::Dictionary, detail[1], detail[2]?),
            3 => {
                let kind = Kind::DataV2 {
                    definition_len: size(detail[5])?,
                    repetition_len: size(detail[6])?,
                    is_compressed: detail[7] != Some(0),
                };
                (kind, detail[1], detail[4]?)
            }
            _ => (Kind::Other, Some(0), PLAIN),
        };
        Some(Self {
            len: bytes.len() - rest.len(),
            full_len: size(page[2])?,
            stored_len: size(page[3])?,
            checksum: page[4].map(i32::cast_unsigned),
            kind,
            count: size(count)?,
            encoding,
        })
    }
}

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I32: u8 = 5;
const STRUCTURE: u8 = 12;

/// Reads a structure. The fields of the first structure inside it go to `inner`.
fn structure(bytes: &mut &[u8], depth: usize, inner: &mut Fields) -> Option<Fields> {
    let depth = depth.checked_sub(1)?;
    let mut fields = Fields::default();
    let mut number = 0_usize;
    loop {
        let head = *bytes.split_off_first()?;
        number = match head >> 4 {
            _ if head == 0 => return Some(fields),
            0 => signed(bytes)? as usize,
            step => number.saturating_add(step.into()),
        };
        let value = match head & 15 {
            TRUE => 1,
            FALSE => 0,
            I32 => i32::try_from(signed(bytes)?).ok()?,
            STRUCTURE if *inner == Fields::default() => {
                *inner = structure(bytes, depth, &mut Fields::default())?;
                continue;
            }
            other => {
                skip(bytes, other, depth)?;
                continue;
            }
        };
        if let Some(field) = fields.get_mut(number) {
            *field = Some(value);
        }
    }
}

/// Passes over a value. Each takes at least a byte, so a false count soon meets the end.
fn skip(bytes: &mut &[u8], kind: u8, depth: usize) -> Option<()> {
    let depth = depth.checked_sub(1)?;
    let len = match kind {
        TRUE..=BYTE => 1,
        4..=6 => return varint(bytes).map(drop),
        7 => size_of::<f64>(),
        8 => usize::try_from(varint(bytes)?).ok()?,
        // A list or a set.
        9 | 10 => {
            let head = *bytes.split_off_first()?;
            let count = match head >> 4 {
                15 => varint(bytes)?,
                short => short.into(),
            };
            return (0..count).try_for_each(|_| skip(bytes, head & 15, depth));
        }
        STRUCTURE => return structure(bytes, depth, &mut Fields::default()).map(drop),
        _ => return None,
    };
    bytes.split_off(..len).map(drop)
}

pub(super) fn signed(bytes: &mut &[u8]) -> Option<i64> {
    varint(bytes).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

/// Takes a number written seven bits to a byte, low bits first.
#[inline]
pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
