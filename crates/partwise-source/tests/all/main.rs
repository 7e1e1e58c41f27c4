//! Every source, read as the engine would read it.

#[cfg(feature = "parquet")]
mod allocations;
#[cfg(feature = "parquet")]
mod common;
#[cfg(feature = "csv")]
mod csv;
#[cfg(feature = "parquet")]
mod locations;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "parquet")]
mod parquet_random;
mod random;
