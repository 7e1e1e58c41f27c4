//! Quantiles and distinct counts, from a partition that holds all the values of its keys.

mod distinct;
mod ranked;
mod ranks;
mod select;
mod words;

use partwise_query::aggregate::Function;
use partwise_query::group::Grouper;
use partwise_query::source::Piece;
use partwise_query::{Column, Result, Routing};

use crate::bags::Bags;
use crate::load::Load;
use crate::shuffle::Partition;
pub(crate) use distinct::count_distinct;
use ranked::Ranked;
pub(crate) use ranks::Ranks;
use select::Entry;

/// A partition of a value grouping, in memory.
pub(crate) struct Values {
    /// The position of the value, after the keys.
    position: usize,
    /// Rows, and partials that count each key and value.
    pub(crate) pieces: Vec<Piece>,
    /// Empty unless all values fit 64 bits.
    bags: Vec<Bags>,
}

/// The values of one key.
struct Group<'v, T> {
    entries: Vec<Entry<T>>,
    bags: Vec<&'v [i64]>,
}

impl Values {
    pub(crate) fn open(partition: Partition, position: usize) -> Result<Self> {
        let mut values = Self {
            position,
            pieces: Vec::new(),
            bags: Vec::new(),
        };
        for parcel in partition.parcels {
            match parcel.into_load()? {
                Load::Bags(bags) => values.bags.push(bags),
                other => values.pieces.push(other.into_piece()),
            }
        }
        if !values.are_words() {
            let rows = values.bags.drain(..).map(|bags| Piece::Rows(bags.unpack()));
            values.pieces.extend(rows);
        }
        Ok(values)
    }

    /// Whether all values fit 64 bits.
    pub(crate) fn are_words(&self) -> bool {
        self.pieces.iter().all(|piece| {
            let values = piece.keys().column(self.position);
            matches!(values, Column::Int(_) | Column::Float(_) | Column::Bool(_))
        })
    }

    /// In the order of the groups of `grouper`.
    fn by_group<T: Ranked>(&self, grouper: &mut Grouper) -> Result<Vec<Group<'_, T>>> {
        let (mut of_entry, mut of_bag, mut all_entries) = (Vec::new(), Vec::new(), Vec::new());
        for piece in &self.pieces {
            of_entry.extend_from_slice(grouper.assign(piece.keys()).of_row);
            all_entries.push(entries(piece, self.position)?);
        }
        for bags in &self.bags {
            of_bag.extend_from_slice(grouper.assign(&bags.keys).of_row);
        }
        let entries =
            Routing::new(of_entry, grouper.count()).deal(all_entries.into_iter().flatten());
        let bags =
            Routing::new(of_bag, grouper.count()).deal(self.bags.iter().flat_map(Bags::each));
        let groups = entries.into_iter().zip(bags);
        Ok(groups
            .map(|(entries, bags)| Group { entries, bags })
            .collect())
    }
}

impl<T> Group<'_, T> {
    fn bagged(&self) -> usize {
        self.bags.iter().map(|bag| bag.len()).sum()
    }

    fn weight(&self) -> u64 {
        self.bagged() as u64 + self.entries.iter().map(|entry| entry.weight).sum::<u64>()
    }
}

fn entries<T: Ranked>(piece: &Piece, position: usize) -> Result<Vec<Entry<T>>> {
    let values = T::read(piece.keys().column(position)).into_iter();
    Ok(match weights(piece)? {
        Some(weights) => values
            .zip(weights)
            .map(|(value, weight)| Entry { value, weight })
            .collect(),
        None => values.map(Entry::once).collect(),
    })
}

/// How often each row of `piece` occurs, unless that is once.
fn weights(piece: &Piece) -> Result<Option<Vec<u64>>> {
    let Piece::Partials(partials) = piece else {
        return Ok(None);
    };
    let Column::Int(counts) = partials.states[0].answers(&Function::Count)? else {
        unreachable!("counts are integers")
    };
    Ok(Some(
        counts.values().iter().map(|&count| count as u64).collect(),
    ))
}
