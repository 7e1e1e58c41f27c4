//! Bags: the values of each key, side by side and not counted.
//!
//! When values rarely repeat, counting them does not pay, and a row would carry its key through
//! the shuffle each time. A bag carries the key once, and eight bytes for each value.

use partwise_query::group::{Grouper, float_of_rank, rank_of_float};
use partwise_query::kernels::{scatter, tally};
use partwise_query::{Batch, Column, Routing, Type};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::Bytes;

/// Appends words that compare as the values of `column` do, which has no NULL. Returns false if
/// they do not fit 64 bits.
pub(crate) fn extend_words(words: &mut Vec<i64>, column: &Column) -> bool {
    match column {
        Column::Int(array) => words.extend_from_slice(array.values()),
        Column::Bool(array) => words.extend(array.values().iter().map(i64::from)),
        Column::Float(array) => words.extend(array.values().iter().copied().map(rank_of_float)),
        _ => return false,
    }
    true
}

/// The inverse of [`extend_words`].
pub(crate) fn column_of_words(words: Vec<i64>, ty: Type) -> Column {
    match ty {
        Type::Bool => Column::Bool(Vec::from_iter(words.iter().map(|&word| word != 0)).into()),
        Type::Float => Column::Float(Vec::from_iter(words.into_iter().map(float_of_rank)).into()),
        _ => Column::Int(words.into()),
    }
}

/// A bag for each of some keys.
#[derive(Serialize, Deserialize)]
pub(crate) struct Bags {
    pub(crate) keys: Batch,
    sizes: Vec<u32>,
    #[serde(serialize_with = "as_bytes", deserialize_with = "from_bytes")]
    words: Vec<i64>,
    value_type: Type,
}

impl Bags {
    /// The number of values.
    pub(crate) fn rows(&self) -> usize {
        self.words.len()
    }

    /// Each key's values.
    pub(crate) fn each(&self) -> impl Iterator<Item = &[i64]> {
        let mut later = &self.words[..];
        (self.sizes.iter()).map_while(move |&size| later.split_off(..size as usize))
    }

    /// A row for each value: its key, then the value.
    pub(crate) fn unpack(&self) -> Batch {
        let bags = (0..).zip(&self.sizes);
        let positions = bags.flat_map(|(bag, &size)| std::iter::repeat_n(bag, size as usize));
        let mut rows = self.keys.take(&Vec::from_iter(positions).into());
        let values = column_of_words(self.words.clone(), self.value_type);
        rows.columns.push(Some(values));
        rows
    }

    /// The memory held now, and once unpacked.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        let held = self.keys.bytes() + size_of_val(&self.sizes[..]) + size_of_val(&self.words[..]);
        (
            held,
            held + self.rows() * row_bytes(self.keys.present().count()),
        )
    }
}

/// The most that a row's keys take, not counting long text.
fn row_bytes(keys: usize) -> usize {
    keys * size_of::<u128>()
}

fn as_bytes<S: Serializer>(words: &[i64], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytemuck::cast_slice(words))
}

fn from_bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<i64>, D::Error> {
    let (words, _) = <&Bytes>::deserialize(deserializer)?.as_chunks();
    Ok(words.iter().copied().map(i64::from_ne_bytes).collect())
}

/// Collects rows of keys and a value, to be put in bags.
pub(crate) struct Bagger {
    key_types: Vec<Type>,
    value_type: Type,
    grouper: Grouper,
    groups: Vec<u32>,
    words: Vec<i64>,
    /// Kept between bundles, so that its memory stays in cache.
    arranged: Vec<i64>,
}

impl Bagger {
    pub(crate) fn new(key_types: Vec<Type>, value_type: Type) -> Self {
        Self {
            grouper: Grouper::new(key_types.iter().copied()),
            key_types,
            value_type,
            groups: Vec::new(),
            words: Vec::new(),
            arranged: Vec::new(),
        }
    }

    /// Returns false, and takes nothing, if the values do not fit 64 bits.
    pub(crate) fn take(&mut self, rows: &Batch) -> bool {
        let fits = extend_words(&mut self.words, rows.column(self.key_types.len()));
        if fits {
            (self.groups).extend_from_slice(self.grouper.assign(rows).of_row);
        }
        fits
    }

    pub(crate) fn rows(&self) -> usize {
        self.words.len()
    }

    pub(crate) fn keys(&self) -> usize {
        self.grouper.count()
    }

    /// What it holds, or what its rows would take unpacked if that is more.
    pub(crate) fn bytes(&self) -> usize {
        self.grouper.bytes()
            + self.rows() * (size_of::<i64>() + row_bytes(self.key_types.len().max(1)))
    }

    /// Empties it into the bags of each partition. `route` gets each key once.
    pub(crate) fn deal(&mut self, route: impl FnOnce(&Batch) -> Routing) -> Vec<Bags> {
        let fresh = Grouper::new(self.key_types.iter().copied());
        let keys = std::mem::replace(&mut self.grouper, fresh).into_keys();
        let sizes = tally(&self.groups, keys.rows);
        let routing = route(&keys);
        let (mut next, mut end) = (vec![0; keys.rows], 0);
        for group in routing.positions().into_iter().flatten() {
            next[group as usize] = end;
            end += sizes[group as usize];
        }
        self.arranged.resize(self.words.len(), 0);
        scatter(&self.words, &self.groups, &mut next, &mut self.arranged);
        self.words.clear();
        self.groups.clear();

        let mut later = &self.arranged[..];
        let bags = |(keys, sizes): (Batch, Vec<u32>)| {
            let words = later.split_off(..sizes.iter().sum::<u32>() as usize);
            Bags {
                keys,
                sizes,
                words: words.expect("the sizes add up").to_vec(),
                value_type: self.value_type,
            }
        };
        let parts = routing.deal_rows(&keys).into_iter();
        parts.zip(routing.deal_slice(&sizes)).map(bags).collect()
    }
}
