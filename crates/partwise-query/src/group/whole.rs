//! Groups a batch that is all there is, by a hash of each whole row.
//!
//! When most rows are different, this takes one table lookup for a row where a
//! [`Grouper`](super::Grouper) takes two for each key column.

use arrow_array::UInt32Array;

use super::{Grouper, NONE, canonical, hash_rows};
use crate::{Batch, Column, Type};

/// The group of each row of `keys`, which are of these `types`, and each group's key.
pub(crate) fn group_whole(keys: &Batch, types: &[Type]) -> (Vec<u32>, Batch) {
    let keys = keys.map(keys.rows, |column| match column {
        Column::Float(array) => Column::Float(array.unary(canonical)),
        other => other.flatten(),
    });
    group_by_hashes(&keys, types, &hash_rows(keys.present(), keys.rows, 0))
}

pub(super) fn group_by_hashes(keys: &Batch, types: &[Type], hashes: &[u64]) -> (Vec<u32>, Batch) {
    let (groups, first_rows) = number(hashes);
    if first_rows.len() == keys.rows {
        return (groups, keys.clone());
    }
    let repeats = (0..keys.rows as u32).map(|row| (row, first_rows[groups[row as usize] as usize]));
    let (repeats, firsts): (Vec<_>, Vec<_>) = repeats.filter(|(row, first)| row != first).unzip();
    let (repeats, firsts) = (UInt32Array::from(repeats), UInt32Array::from(firsts));
    let agrees =
        |column: &Column| column.take(&repeats).storage() == column.take(&firsts).storage();
    if keys.present().all(agrees) {
        return (groups, keys.take(&first_rows.into()));
    }
    let mut grouper = Grouper::new(types.iter().copied());
    (grouper.assign(keys).of_row.to_vec(), grouper.into_keys())
}

/// A number for each hash, and the row at which each number first occurs.
fn number(hashes: &[u64]) -> (Vec<u32>, Vec<u32>) {
    let mut slots = vec![NONE; (3 * hashes.len()).next_power_of_two()];
    let mask = slots.len() - 1;
    let mut groups = Vec::with_capacity(hashes.len());
    let mut first_rows = Vec::with_capacity(hashes.len());
    for (row, &hash) in hashes.iter().enumerate() {
        let mut slot = hash as usize & mask;
        while slots[slot] != NONE && hashes[slots[slot] as usize] != hash {
            slot = (slot + 1) & mask;
        }
        if slots[slot] == NONE {
            slots[slot] = row as u32;
            groups.push(first_rows.len() as u32);
            first_rows.push(row as u32);
        } else {
            groups.push(groups[slots[slot] as usize]);
        }
    }
    (groups, first_rows)
}
