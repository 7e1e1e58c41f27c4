//! What decides where a row belongs.

use std::fmt;

use arrow_schema::SortOptions;
use partwise_query::group::Grouper;
use partwise_query::{Batch, Column, Result, Schema, Type};
use rayon::prelude::*;

use super::table::{column_of, position};
use super::{IntoCell, Row};
use crate::sort::Order;

type Compute<'k> = Box<dyn Fn(&Schema, &Batch) -> Result<Column> + Send + Sync + 'k>;

/// A value for each row. As in `GROUP BY`, NULL is one value, and so is NaN.
pub struct Key<'k>(Kind<'k>);

enum Kind<'k> {
    Column(String),
    Computed(Type, Compute<'k>),
}

impl<'k> Key<'k> {
    /// The value of the column called `name`.
    pub fn column(name: &str) -> Self {
        Self(Kind::Column(name.into()))
    }

    /// What `compute` makes of each row. It is called on all threads.
    pub fn new<T: IntoCell>(compute: impl Fn(Row) -> Result<T> + Send + Sync + 'k) -> Self {
        let compute = move |schema: &Schema, batch: &Batch| {
            let keys: Result<Vec<_>> = Row::all(schema, batch).map(&compute).collect();
            keys.map(column_of)
        };
        Self(Kind::Computed(T::TYPE, Box::new(compute)))
    }

    /// Finds the key of every row of `batches`, on all threads, and numbers the distinct ones.
    pub(super) fn number(&self, schema: &Schema, batches: &[Batch]) -> Result<Numbered> {
        let (ty, columns): (_, Vec<_>) = match &self.0 {
            Kind::Column(name) => {
                let position = position(schema, name)?;
                let columns = batches.iter().map(|batch| batch.column(position).clone());
                (schema.fields[position].ty, columns.collect())
            }
            Kind::Computed(ty, compute) => {
                let columns = batches.par_iter().map(|batch| compute(schema, batch));
                (*ty, in_order(columns)?)
            }
        };
        let mut grouper = Grouper::new([ty]);
        let number = |keys: Column| {
            let keys = Batch::new(keys.len(), [keys]);
            grouper.assign(&keys).of_row.to_vec()
        };
        Ok(Numbered {
            ty,
            of_row: columns.into_iter().map(number).collect(),
            keys: grouper.into_keys(),
        })
    }
}

impl fmt::Debug for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Column(name) => write!(f, "Key::column({name:?})"),
            Kind::Computed(ty, _) => write!(f, "Key::new(|row| {ty})"),
        }
    }
}

/// The results, or the error that one thread would have met first.
pub(super) fn in_order<T: Send>(
    results: impl ParallelIterator<Item = Result<T>>,
) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// The distinct keys of some batches.
pub(super) struct Numbered {
    pub(super) ty: Type,
    /// One column, with each key once.
    pub(super) keys: Batch,
    /// For each batch and row, the position of its key.
    pub(super) of_row: Vec<Vec<u32>>,
}

impl Numbered {
    /// The keys in ascending order with NULL last, and for each key its place in that order.
    pub(super) fn sort(&self) -> Result<(Column, Vec<u32>)> {
        let order = Order::new(vec![(0, self.ty, SortOptions::new(false, false))])?;
        let positions = order.first(&self.keys, self.keys.rows)?;
        let mut ranks = vec![0; self.keys.rows];
        for (rank, &position) in (0..).zip(positions.values()) {
            ranks[position as usize] = rank;
        }
        Ok((self.keys.column(0).take(&positions), ranks))
    }
}
