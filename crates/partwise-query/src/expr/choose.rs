//! Assembles a column whose rows come from several operands.

use std::sync::Arc;

use arrow_array::{Array, DictionaryArray, UInt32Array};
use arrow_buffer::BooleanBuffer;

use super::call::Operand;
use crate::{Column, Type, Value};

/// Operands, each with the rows that take their value from it. Other rows are NULL.
pub(super) struct Choice {
    rows: usize,
    parts: Vec<(BooleanBuffer, Operand)>,
}

impl Choice {
    pub(super) fn new(rows: usize) -> Self {
        let parts = Vec::new();
        Self { rows, parts }
    }

    /// No row may be taken twice.
    pub(super) fn add(&mut self, taken: BooleanBuffer, operand: Operand) {
        self.parts.push((taken, operand));
    }

    pub(super) fn finish(mut self, ty: Type) -> Column {
        let mut covered = BooleanBuffer::new_unset(self.rows);
        self.parts.retain(|(taken, operand)| {
            let useful = taken.count_set_bits() > 0
                && operand.column.storage().null_count() < operand.column.len();
            if useful {
                covered = &covered | taken;
            }
            useful
        });
        let nulls = (covered.count_set_bits() < self.rows).then(|| covered.into());
        match &self.parts[..] {
            [] => return Column::repeat(ty, &Value::Null, self.rows),
            [(_, only)] if nulls.is_none() && !only.constant => return only.column.clone(),
            _ => {}
        }

        let mut positions = vec![0_u32; self.rows];
        let mut start = 0;
        for (taken, operand) in &self.parts {
            for row in taken.set_indices() {
                positions[row] = (start + operand.at(row)) as u32;
            }
            start += operand.column.len();
        }
        let positions = UInt32Array::new(positions.into(), nulls);
        match Column::concat(self.parts.iter().map(|(_, operand)| &operand.column)) {
            // Labels stay codes, which group faster.
            Column::Text(labels) if labels.len() < self.rows && labels.null_count() == 0 => {
                let codes = positions.unary(|position| position as i32);
                Column::Dictionary(DictionaryArray::new(codes, Arc::new(labels)))
            }
            all => all.take(&positions),
        }
    }
}
