#![doc = include_str!("../README.md")]

mod best;
mod cost;
mod scaling;

pub use cost::{Constants, Units, Work, skew};
pub use scaling::Scaling;
