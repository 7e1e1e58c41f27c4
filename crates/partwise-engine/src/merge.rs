//! Merges one partition.

use partwise_query::aggregate::{GroupTable, Grouping, Partials};
use partwise_query::expr::Expr;
use partwise_query::{Result, Type};

use crate::shuffle::Partition;
use crate::stash::Parcel;

/// A partial for each key, marked as of the grouping at `position`. With `has_one_key` the
/// partition may have any size.
pub(crate) fn merge(
    groupings: &[Grouping],
    partition: Partition,
    has_one_key: bool,
    position: usize,
) -> Result<Partials> {
    let open = |parcel: Parcel| Ok((parcel.label.grouping, parcel.open()?));
    let mut pieces = partition.parcels.into_iter().map(open);
    if groupings[0].keys.len() > 1 && !has_one_key {
        return GroupTable::reduce_whole(groupings, &pieces.collect::<Result<Vec<_>>>()?, position);
    }
    let mut table = GroupTable::new(groupings);
    pieces
        .try_for_each(|piece| piece.and_then(|(grouping, piece)| table.take(grouping, &piece)))?;
    Ok(table.into_partials(position))
}

pub(crate) fn types_of(keys: &[Expr]) -> Vec<Type> {
    keys.iter().map(|key| key.ty).collect()
}
