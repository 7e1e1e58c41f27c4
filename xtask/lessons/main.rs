//! The lessons of `docs/lessons/`. Each is a test that computes its tables through the crates'
//! public APIs and compares them with the snapshots and the pages.

mod data;
mod distribution;
mod page;
mod plot;
mod pushdown;
mod sheet;
mod summaries;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
