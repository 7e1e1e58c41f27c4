#![doc = include_str!("../README.md")]

mod agreement;
mod answer;
mod catalog;
mod chunks;
pub mod cluster;
mod declared;
pub mod explain;
mod generated;
mod location;
pub mod message;
mod options;
mod output;
mod partition;
mod profile;
mod restart;
mod session;
pub mod summaries;

pub use agreement::{Disagreement, Tolerance};
pub use answer::Answer;
pub use chunks::Chunks;
pub use explain::{ExplainOptions, Explanation};
pub use options::{Options, parse_memory};
pub use output::{Format, OutputFile, Screen, Writer};
pub use partition::Partitioned;
pub use partwise_datagen::Dataset;
pub use partwise_engine::{Progress, Receipt, Settings, Thresholds};
pub use partwise_model::Units;
pub use partwise_query::source::{Push, Request, Scan, Source};
pub use partwise_query::{
    Batch, Column, Delivery, Error, Field, Result, Schema, Sink, Type, Value, sync, text,
};
pub use partwise_source as source;
pub use partwise_summary::Estimate;
pub use profile::{ColumnProfile, Profile};
pub use session::Session;
