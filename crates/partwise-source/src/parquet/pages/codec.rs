//! Decompresses pages.

use std::cell::RefCell;
use std::io::Read;

use bytes::Bytes;
use parquet::basic::CompressionCodec;

use super::scratch::Scratch;
use super::{DAMAGED, snappy};
use crate::parquet::Fault;

thread_local! {
    static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

/// The codecs that the page path knows.
#[derive(Clone, Copy)]
pub(super) enum Codec {
    None,
    Snappy,
    Zstd,
    Gzip,
    Lz4,
    Brotli,
}

impl Codec {
    pub(super) fn of(codec: CompressionCodec) -> Option<Self> {
        match codec {
            CompressionCodec::UNCOMPRESSED => Some(Self::None),
            CompressionCodec::SNAPPY => Some(Self::Snappy),
            CompressionCodec::ZSTD => Some(Self::Zstd),
            CompressionCodec::GZIP => Some(Self::Gzip),
            CompressionCodec::LZ4_RAW => Some(Self::Lz4),
            CompressionCodec::BROTLI => Some(Self::Brotli),
            _ => None,
        }
    }

    /// The `len` bytes that `stored` stands for.
    pub(super) fn decompress(self, stored: Bytes, len: usize) -> Result<Bytes, Fault> {
        let decompress: fn(&[u8], &mut [u8]) -> Option<()> = match self {
            // Some writers store nothing at all for a page without values.
            _ if len == 0 => return Ok(Bytes::new()),
            Self::None => return Ok(stored),
            Self::Snappy => snappy::decompress,
            Self::Zstd => |stored, page| {
                let len = ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(stored, page));
                (len.ok()? == page.len()).then_some(())
            },
            Self::Lz4 => |stored, page| {
                (lz4_flex::block::decompress_into(stored, page).ok()? == page.len()).then_some(())
            },
            Self::Gzip => {
                let page = sirocco::decompress(sirocco::Format::Gzip, &stored, len).ok();
                return Ok(page.filter(|page| page.len() == len).ok_or(DAMAGED)?.into());
            }
            Self::Brotli => |stored, page| {
                let mut stream = brotli::Decompressor::new(stored, 32 << 10);
                stream.read_exact(page).ok()?;
                (stream.read(&mut [0]).ok()? == 0).then_some(())
            },
        };
        let mut page = Scratch::new(len);
        decompress(&stored, &mut page).ok_or(DAMAGED)?;
        Ok(Bytes::from_owner(page))
    }
}
