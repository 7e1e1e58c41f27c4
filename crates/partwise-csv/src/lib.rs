#![doc = include_str!("../README.md")]

mod block;
mod boundary;
mod cells;
mod column;
mod error;
mod footer;
mod guess;
mod header;
mod index;
mod layout;
mod level;
mod options;
mod reader;
#[cfg(test)]
mod tests;
mod text;
mod tokenizer;
mod value;

pub use block::Block;
pub use column::{Column, ColumnBuilder, Values};
pub use error::{Error, Place, Result};
pub use footer::Footer;
pub use guess::{Evidence, Guess};
pub use layout::Layout;
pub use options::{DecimalMark, Encoding, Options, RepeatedHeaders, Type};
pub use reader::Reader;
pub use text::Texts;

/// The longest record that is read, in bytes.
pub const MAX_RECORD_BYTES: usize = 16 << 20;

/// The most columns that a table may have.
pub const MAX_COLUMNS: usize = 100_000;
