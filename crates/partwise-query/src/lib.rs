#![doc = include_str!("../README.md")]

pub mod aggregate;
mod arrow;
pub mod calendar;
mod column;
mod column_codec;
mod error;
pub mod expr;
pub mod group;
pub mod kernels;
mod partition_key;
mod plan;
mod routing;
mod sink;
pub mod source;
pub mod sql;
pub mod sync;
pub mod text;
mod types;
mod views;

pub use column::{Batch, Column};
pub use error::{Error, Result};
pub use partition_key::{PartitionKey, stable_row_hashes};
pub use plan::{Input, Plan, SortKey};
pub use routing::Routing;
pub use sink::{Delivery, Sink};
pub use types::{Field, Schema, Type, Value, same_name};
