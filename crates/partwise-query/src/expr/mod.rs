//! Typed expressions over the columns of a batch.

mod cast;
mod eval;

use serde::{Deserialize, Serialize};

use crate::{Type, Value};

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

/// What an [`Expr`] computes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Op {
    /// The column at this position.
    Column(usize),
    /// A constant.
    Literal(Value),
    /// Compares two arguments of the same type. A literal is always on the right.
    Compare(Comparison),
    /// Whether all arguments hold, in three-valued logic.
    And,
    /// Whether any argument holds, in three-valued logic.
    Or,
    /// The opposite.
    Not,
    /// Whether the argument is NULL.
    IsNull,
    /// Whether the argument equals one of these values of its type, none of them NULL.
    In(Vec<Value>),
    /// The argument in the expression's type.
    Cast,
}

/// The six comparisons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

impl Expr {
    /// The column at `position`.
    pub fn column(position: usize, ty: Type) -> Self {
        Self {
            op: Op::Column(position),
            arguments: Vec::new(),
            ty,
        }
    }

    /// A constant.
    pub fn literal(value: Value, ty: Type) -> Self {
        Self {
            op: Op::Literal(value),
            arguments: Vec::new(),
            ty,
        }
    }

    /// The positions of the columns that the expression reads, with repeats.
    pub fn columns(&self) -> Vec<usize> {
        match self.op {
            Op::Column(position) => vec![position],
            _ => self.arguments.iter().flat_map(Self::columns).collect(),
        }
    }
}
