//! Aggregates, the states behind them, and partials: states by key.
//!
//! An [`Aggregation`] says what is asked. Its [`Recipe`] lists the [`Grouping`]s that answer it.
//! Rows and other partials go into a [`GroupTable`], and [`Partials`] come out.

mod accumulator;
mod exact;
mod extremes;
mod function;
mod partials;
mod recipe;
mod reduction;
mod sketches;
mod states;
mod table;
mod word_extremes;

pub use function::{Aggregate, Aggregation, Approximation, Bound, Function};
pub use partials::Partials;
pub use partwise_summary::Position;
pub use recipe::{Grouping, Kind, Recipe, State};
pub use reduction::Reduction;
pub use sketches::{frequent_values, frequent_values_as_json};
pub use states::States;
pub use table::GroupTable;
