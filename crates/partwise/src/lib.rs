//! Exact grouped statistics over data in pieces.

pub mod message;
mod output;

pub use output::{Format, OutputFile, Screen, Writer};
pub use partwise_query::{
    Batch, Column, Delivery, Error, Field, Result, Schema, Sink, Type, Value,
};
