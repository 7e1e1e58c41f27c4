//! Dense codes for the values of one key column.

use arrow_array::Float64Array;

use super::hashed_codes::HashedCodes;
use super::text_codes::TextCodes;
use super::word_codes::WordCodes;
use super::{NONE, canonical};
use crate::{Column, Type};

pub(super) enum ColumnCodes {
    Words(Type, WordCodes),
    Wide(HashedCodes<i128>),
    Text(Box<TextCodes>),
}

impl ColumnCodes {
    pub(super) fn new(ty: Type) -> Self {
        match ty {
            Type::Text | Type::Json => Self::Text(Box::new(TextCodes::new())),
            _ => Self::Words(ty, WordCodes::default()),
        }
    }

    /// Distinct values so far, not counting NULL.
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Words(_, table) => table.keys().len(),
            Self::Wide(table) => table.keys.len(),
            Self::Text(table) => table.len(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Words(_, table) => table.bytes(),
            Self::Wide(table) => table.bytes(),
            Self::Text(table) => table.bytes(),
        }
    }

    /// NULL gets [`NONE`].
    pub(super) fn encode(&mut self, column: &Column, codes: &mut [u32]) {
        let Some(nulls) = column.nulls() else {
            return self.encode_values(column, codes);
        };
        let values = column.select(nulls.inner());
        let mut value_codes = vec![NONE; values.len() + 1];
        self.encode_values(&values, &mut value_codes[..values.len()]);
        let (words, mut next) = (nulls.inner().bit_chunks(), 0);
        for (codes, word) in codes.chunks_mut(64).zip(words.iter_padded()) {
            for (bit, code) in codes.iter_mut().enumerate() {
                let has_value = (word >> bit & 1) as u32;
                *code = value_codes[next] | has_value.wrapping_sub(1);
                next += has_value as usize;
            }
        }
    }

    fn encode_values(&mut self, column: &Column, codes: &mut [u32]) {
        match (&mut *self, column) {
            (Self::Words(_, table), Column::Int(array)) => table.encode(array.values(), codes),
            (Self::Words(_, table), Column::Bool(array)) => {
                table.encode(
                    &array.values().iter().map(i64::from).collect::<Vec<_>>(),
                    codes,
                );
            }
            (Self::Words(_, table), Column::Float(array)) => {
                let bits = array
                    .values()
                    .iter()
                    .map(|&value| canonical(value).to_bits() as i64);
                table.encode(&bits.collect::<Vec<_>>(), codes);
            }
            (Self::Words(_, table), Column::Wide(_)) => {
                *self = Self::Wide(HashedCodes::new(
                    table.keys().iter().map(|&key| key.into()).collect(),
                ));
                self.encode_values(column, codes);
            }
            (Self::Wide(table), Column::Wide(array)) => table.encode(array.values(), codes),
            (Self::Wide(_), Column::Int(_)) => self.encode_values(&column.widen(), codes),
            (Self::Text(table), Column::Text(array)) => table.encode(array, codes),
            (Self::Text(table), Column::Dictionary(array)) => {
                table.encode_entries(array.values(), array.keys().values(), codes);
            }
            _ => unreachable!("a key column keeps its type"),
        }
    }

    /// By code.
    pub(super) fn into_values(self) -> Column {
        match self {
            Self::Words(Type::Bool, table) => Column::Bool(
                table
                    .keys()
                    .iter()
                    .map(|&key| key != 0)
                    .collect::<Vec<_>>()
                    .into(),
            ),
            Self::Words(Type::Float, table) => Column::Float(Float64Array::from_iter_values(
                table.keys().iter().map(|&key| f64::from_bits(key as u64)),
            )),
            Self::Words(_, mut table) => Column::Int(table.take_keys().into()),
            Self::Wide(table) => Column::Wide(table.keys.into()),
            Self::Text(table) => Column::Text(table.into_values()),
        }
    }
}
