#![doc = include_str!("../README.md")]

mod counting;
#[cfg(feature = "csv")]
pub mod csv;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub mod database;
mod files;
mod memory;
#[cfg(feature = "parquet")]
pub mod parquet;
mod part;
mod projection;
mod union;

pub use counting::{Counting, HandedOut};
pub use files::{DataFile, Options, Record, RecordedKey, list, list_if_any, local_path, open};
#[cfg(feature = "csv")]
pub use files::{Finding, OpenPortion, Portion, SharedFile};
pub use memory::Memory;

pub use projection::Projection;
pub use union::{Union, unite};
