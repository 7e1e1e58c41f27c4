#![doc = include_str!("../README.md")]

mod aggregate;
mod aligned;
mod answer;
mod apart;
mod engine;
mod gather;
mod job;
mod key_shuffle;
pub mod partition;
mod progress;
mod ranks;
mod receipt;
mod reducer;
mod scan;
mod settings;
mod shuffle;
mod sort;
mod stash;
mod stream;
mod subquery;
mod visit;
mod writer;

pub use engine::Engine;
pub use gather::Gathered;
pub use partwise_query::{Error, Result};
pub use progress::Progress;
pub use receipt::{Receipt, ReceiptUnits};
pub use settings::{Settings, Thresholds};
pub use visit::Visitor;
