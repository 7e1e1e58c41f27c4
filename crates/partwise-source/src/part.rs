//! How one part of a table answers for the whole table's columns.

use partwise_query::source::Splits;
use partwise_query::{Error, Field, Result, Schema, Type, same_name};

/// For each column of `part`, its position in `table`. No position is given twice, and the same
/// spelling goes before one that differs by case.
pub(crate) fn positions_in(table: &Schema, part: &Schema) -> Vec<Option<usize>> {
    let mut positions = vec![None; part.fields.len()];
    let mut taken = vec![false; table.fields.len()];
    let tests: [fn(&str, &str) -> bool; 2] = [|a, b| a == b, same_name];
    for same in tests {
        // Parts mostly list their columns in one order, so the search goes on from the last find.
        let mut next = 0;
        for (field, position) in part.fields.iter().zip(&mut positions) {
            if position.is_none() {
                *position = (next..taken.len())
                    .chain(0..next)
                    .find(|&at| !taken[at] && same(&table.fields[at].name, &field.name));
            }
            if let Some(at) = *position {
                taken[at] = true;
                next = at + 1;
            }
        }
    }
    positions
}

/// For each column of `table`, its position in `part`, if the part has values for it.
pub(crate) fn own_positions(table: &Schema, part: &Schema) -> Vec<Option<usize>> {
    let mut own = vec![None; table.fields.len()];
    for (at, position) in positions_in(table, part).into_iter().enumerate() {
        if let Some(position) = position.filter(|_| part.fields[at].ty != Type::Null) {
            own[position] = Some(at);
        }
    }
    own
}

/// Refuses a column that no query can read.
pub(crate) fn check_readable(place: &str, field: &Field) -> Result<()> {
    if field.ty != Type::Unsupported {
        return Ok(());
    }
    let cause = format!(
        "column {:?} is nested or of a type that cannot be read; leave it out",
        field.name
    );
    Err(Error::input(place, cause))
}

/// The error for a fault in the values of one column.
pub(crate) fn blame(
    place: &str,
    field: &Field,
    cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
) -> Error {
    Error::input(format!("{place}, column {:?}", field.name), cause)
}

/// The splits, or the reason why there are none as the only item.
pub(crate) fn or_error(splits: Result<Splits<'_>>) -> Splits<'_> {
    splits.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
}
