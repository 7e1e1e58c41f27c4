#![doc = include_str!("../README.md")]

mod column;
mod csv;
mod dataset;
mod random;
mod shapes;

pub use column::{Column, Field, Kind, Texts};
pub use dataset::Dataset;
