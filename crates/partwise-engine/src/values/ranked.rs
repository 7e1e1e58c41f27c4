//! Values in a form whose Rust order is SQL's.

use partwise_query::group::float_of_rank;
use partwise_query::{Column, Type, Value};

use crate::bags::extend_words;

pub(super) trait Ranked: Ord + Clone + Send + Sync {
    /// The values of a column without NULLs.
    fn read(column: &Column) -> Vec<Self>;
    fn to_value(&self, ty: Type) -> Value;
}

impl Ranked for i64 {
    fn read(column: &Column) -> Vec<Self> {
        let mut words = Vec::new();
        assert!(extend_words(&mut words, column), "held in 64 bits");
        words
    }

    fn to_value(&self, ty: Type) -> Value {
        match ty {
            Type::Bool => Value::Bool(*self != 0),
            Type::Float => Value::Float(float_of_rank(*self)),
            _ => Value::Int((*self).into()),
        }
    }
}

impl Ranked for i128 {
    fn read(column: &Column) -> Vec<Self> {
        let Column::Wide(array) = column.widen() else {
            unreachable!("a decimal column")
        };
        array.values().to_vec()
    }

    fn to_value(&self, _: Type) -> Value {
        Value::Int(*self)
    }
}

impl Ranked for String {
    fn read(column: &Column) -> Vec<Self> {
        let Column::Text(array) = column.flatten() else {
            unreachable!("a text column")
        };
        array.iter().flatten().map(Self::from).collect()
    }

    fn to_value(&self, _: Type) -> Value {
        Value::Text(self.clone())
    }
}
