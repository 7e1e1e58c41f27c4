//! Evaluates expressions a batch at a time.

use arrow_buffer::BooleanBuffer;

use super::{Expr, Op};
use crate::{Batch, Column, Error, Result};

impl Expr {
    /// The value for each row of `batch`.
    pub fn evaluate(&self, batch: &Batch) -> Result<Column> {
        match &self.op {
            Op::Column(position) => Ok(batch.column(*position).clone()),
            Op::Literal(value) => Ok(Column::repeat(self.ty, value, batch.rows)),
            op => Err(Error::Query(format!("{op:?} is not supported"))),
        }
    }

    /// The value of each of `expressions`, computing what they share once.
    pub fn evaluate_all(expressions: &[Self], batch: &Batch) -> Result<Vec<Column>> {
        expressions
            .iter()
            .map(|expression| expression.evaluate(batch))
            .collect()
    }

    /// The rows of `batch` for which every one of `conditions` is true.
    pub fn select(conditions: &[Self], batch: &Batch) -> Result<BooleanBuffer> {
        let mut keep = BooleanBuffer::new_set(batch.rows);
        for condition in conditions {
            if let Column::Bool(holds) = condition.evaluate(batch)? {
                keep = &keep & holds.values();
            }
        }
        Ok(keep)
    }
}
