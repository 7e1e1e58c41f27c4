//! Typed expressions over the columns of a batch.

mod arithmetic;
mod call;
mod cast;
mod choose;
mod compare;
mod display;
mod eval;
mod like;
mod math;
mod op;
mod strings;
mod time;
mod time_format;

use serde::{Deserialize, Serialize};

pub(crate) use compare::order;

pub use op::{
    Arithmetic, Comparison, DatePart, Interval, Math, Op, Rounding, TextFunction, TimeFunction,
};
pub(crate) use time_format::{printing_items, reading_items};

use crate::{Schema, Type, Value};

/// An operation on arguments whose types have been checked and made to agree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expr {
    /// What is computed.
    pub op: Op,
    /// From what.
    pub arguments: Vec<Expr>,
    /// The type of the result.
    pub ty: Type,
}

impl Expr {
    /// `op` of `arguments`, unchecked.
    pub fn new(op: Op, arguments: impl Into<Vec<Self>>, ty: Type) -> Self {
        let arguments = arguments.into();
        Self { op, arguments, ty }
    }

    /// The column at `position`.
    pub fn column(position: usize, ty: Type) -> Self {
        Self::new(Op::Column(position), [], ty)
    }

    /// Each column of `schema`.
    pub fn columns_of(schema: &Schema) -> Vec<Self> {
        let fields = schema.fields.iter().enumerate();
        Vec::from_iter(fields.map(|(at, field)| Self::column(at, field.ty)))
    }

    /// A constant.
    pub fn literal(value: Value, ty: Type) -> Self {
        Self::new(Op::Literal(value), [], ty)
    }

    /// The value, if this is a constant.
    pub fn as_literal(&self) -> Option<&Value> {
        match &self.op {
            Op::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// The expression and everything in it, outermost and leftmost first.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.arguments.iter().rev());
            Some(node)
        })
    }

    /// The positions of the columns that the expression reads, with repeats.
    pub fn columns(&self) -> Vec<usize> {
        let position = |node: &Self| match node.op {
            Op::Column(position) => Some(position),
            _ => None,
        };
        self.nodes().filter_map(position).collect()
    }

    /// A copy with the outermost parts for which `replace` gives something replaced by that.
    pub fn rewrite(&self, replace: &mut dyn FnMut(&Self) -> Option<Self>) -> Self {
        replace(self).unwrap_or_else(|| {
            let mut arguments = Vec::with_capacity(self.arguments.len());
            for argument in &self.arguments {
                arguments.push(argument.rewrite(replace));
            }
            Self::new(self.op.clone(), arguments, self.ty)
        })
    }

    /// A copy with each column replaced by what `column` makes of its position and type.
    pub fn substitute(&self, column: &dyn Fn(usize, Type) -> Self) -> Self {
        self.rewrite(&mut |node| match node.op {
            Op::Column(position) => Some(column(position, node.ty)),
            _ => None,
        })
    }
}
