//! A chunk's dictionary, and codes that one check has proved to lie within it.
#![allow(unsafe_code)]

use std::sync::Arc;

use arrow_array::{ArrayRef, ArrowPrimitiveType, DictionaryArray, Int32Array, PrimitiveArray};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use partwise_query::Column;
use partwise_query::kernels::largest;

use super::plain::pick;
use crate::parquet::rows::Coded;

pub(super) struct Dictionary {
    entries: Column,
    /// The same entries, for the batches of a text column to share.
    shared: ArrayRef,
}

/// Positions in a dictionary, each of which fits an `i32`.
pub(super) struct Codes<'a> {
    dictionary: &'a Dictionary,
    codes: ScalarBuffer<u32>,
}

impl Dictionary {
    pub(super) fn new(entries: Column) -> Self {
        let shared = entries.storage().slice(0, entries.len());
        Self { entries, shared }
    }

    /// `codes`, unless one is out of range.
    pub(super) fn check(&self, codes: Vec<u32>) -> Option<Codes<'_>> {
        let limit = self.entries.len().min(i32::MAX as usize);
        ((largest(&codes) as usize) < limit).then(|| Codes {
            dictionary: self,
            codes: codes.into(),
        })
    }
}

impl Codes<'_> {
    pub(super) fn coded(&self) -> Coded<'_> {
        Coded {
            entries: &self.dictionary.entries,
            codes: &self.codes,
        }
    }

    /// The values of the codes, or of those at `picks`. Text stays coded.
    pub(super) fn look_up(&self, picks: Option<&[u32]>, nulls: Option<NullBuffer>) -> Column {
        match &self.dictionary.entries {
            Column::Int(entries) => Column::Int(self.numbers(entries, picks, nulls)),
            Column::Wide(entries) => Column::Wide(self.numbers(entries, picks, nulls)),
            Column::Float(entries) => Column::Float(self.numbers(entries, picks, nulls)),
            _ => {
                let codes = match picks {
                    None => self.codes.clone(),
                    Some(_) => pick(&self.codes, picks, |code| code).into(),
                };
                let keys = Int32Array::new(codes.into_inner().into(), nulls);
                let entries = Arc::clone(&self.dictionary.shared);
                // SAFETY: every code is a position in the dictionary, and fits an `i32`.
                Column::Dictionary(unsafe { DictionaryArray::new_unchecked(keys, entries) })
            }
        }
    }

    fn numbers<T: ArrowPrimitiveType>(
        &self,
        entries: &PrimitiveArray<T>,
        picks: Option<&[u32]>,
        nulls: Option<NullBuffer>,
    ) -> PrimitiveArray<T> {
        let entries = &entries.values()[..self.dictionary.entries.len()];
        #[cfg(target_arch = "x86_64")]
        if picks.is_none()
            && let Some(cells) = super::permute::look_up(entries, &self.codes)
        {
            return PrimitiveArray::new(cells, nulls);
        }
        // SAFETY: every code is a position in the dictionary, which is as long as `entries`.
        let cells = pick(&self.codes, picks, |code| unsafe {
            *entries.get_unchecked(code as usize)
        });
        PrimitiveArray::new(cells.into(), nulls)
    }
}
