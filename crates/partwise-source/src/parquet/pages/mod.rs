//! Decodes flat columns in the common encodings straight from their pages.

mod chunk;
mod codec;
mod decoder;
mod dictionary;
mod header;
#[cfg(target_arch = "x86_64")]
mod permute;
mod plain;
mod recode;
mod runs;
mod scratch;
mod snappy;
mod text;
mod unpack;

pub(super) use chunk::Chunk;
pub(super) use decoder::PageDecoder;
pub(super) use plain::{Fixed, Layout};

const DAMAGED: &str = "a page is damaged";
