#![doc = include_str!("../README.md")]

mod chunks;
mod file;
mod ledger;
mod rollup;
mod shape;
mod widening;

pub use file::{Store, VERSION, is_summary};
pub use ledger::{
    Chunk, Content, Hash, Head, Input, Kind, Ledger, Part, Place, Reading, Stamp, Status,
};
pub use rollup::Summary;
pub use shape::{Origin, Shape, Shapes};
