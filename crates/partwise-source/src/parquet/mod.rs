//! Parquet files.

mod arrow;
mod file;
mod group;
mod pages;
mod panics;
mod prune;
mod rows;
mod scan;
mod storage;

pub use file::ParquetFile;

/// What went wrong inside a file. The caller adds which file and column.
type Fault = Box<dyn std::error::Error + Send + Sync>;
