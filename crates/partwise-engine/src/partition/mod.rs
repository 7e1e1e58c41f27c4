//! Partitions rows by a key of your choice, and counts what working on them costs.
//!
//! [`Engine::partition`](crate::Engine::partition) turns a [`Table`] into a [`Layout`]. Work on a
//! layout gives an [`Outcome`]: the answer, its cost in the model's units, and the time it took.
//! Tables and layouts are held in memory.

mod cell;
mod deal;
mod group_by;
mod key;
mod layout;
mod source;
mod table;

pub use cell::{FromCell, IntoCell};
pub use group_by::GroupBy;
pub use key::Key;
pub use layout::{Layout, MOST_PARTITIONS, Outcome};
pub use partwise_model::{Constants, Scaling, Units, Work};
pub use partwise_query::aggregate::{Bound, Function};
pub use partwise_query::{Batch, Column, Field, Schema, Type, Value};
pub use table::{Row, Table};
