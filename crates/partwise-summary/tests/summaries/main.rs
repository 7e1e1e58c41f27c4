//! Every summary against the laws of merging, and against independent truth.

mod exact;
mod grouped;
mod laws;
mod simple;
mod truth;
mod values;
