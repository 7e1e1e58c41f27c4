#![doc = include_str!("../README.md")]

mod aggregate;
mod aligned;
mod answer;
mod apart;
mod bags;
mod engine;
mod gather;
mod job;
mod key_shuffle;
mod load;
mod merge;
mod packed;
pub mod partition;
mod progress;
mod receipt;
mod reducer;
mod scan;
mod sequel;
mod settings;
mod shuffle;
mod sort;
mod stash;
mod stream;
mod subquery;
mod values;
mod visit;
mod writer;

pub use engine::Engine;
pub use gather::Gathered;
pub use partwise_query::{Error, Result};
pub use progress::Progress;
pub use receipt::Receipt;
pub use settings::{Settings, Thresholds};
pub use visit::Visitor;
