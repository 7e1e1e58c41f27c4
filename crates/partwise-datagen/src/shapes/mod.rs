//! What is particular to each dataset: its fields, and the values of a row.

pub(crate) mod events;
pub(crate) mod h2o;
pub(crate) mod lineitem;
pub(crate) mod meters;
pub(crate) mod stations;

use std::ops::Range;

use crate::Field;
use crate::column::Value;

/// Receives a row: one value per field.
type Emit<'a> = &'a mut dyn FnMut(&[Value]);

#[derive(Debug)]
pub(crate) struct Shape {
    pub(crate) fields: &'static [Field],
    pub(crate) delimiter: u8,
    /// Emits the rows in `range`, which is not empty, of a dataset of `rows` rows.
    pub(crate) generate: fn(rows: u64, range: Range<u64>, emit: Emit),
}
