//! Every summary against the laws of merging, and against independent truth.

mod exact;
#[cfg(feature = "sketches")]
mod fuzz;
mod grouped;
mod laws;
#[cfg(feature = "sketches")]
mod quantiles;
mod random;
#[cfg(feature = "sketches")]
mod samples;
mod simple;
#[cfg(feature = "sketches")]
mod sketches;
mod truth;
mod values;
