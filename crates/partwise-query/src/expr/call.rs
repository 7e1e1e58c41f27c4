//! The arguments of one operation on one batch, and the loops that kernels share.

use arrow_array::builder::StringViewBuilder;
use arrow_array::{ArrowPrimitiveType, BooleanArray, PrimitiveArray, StringViewArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use multiversion::multiversion;

use super::Expr;
use crate::{Column, Error, Result, Schema};

/// An evaluated expression.
#[derive(Clone)]
pub(super) struct Operand {
    pub(super) column: Column,
    /// Whether the column has one row, which stands for all.
    pub(super) constant: bool,
}

impl From<Column> for Operand {
    fn from(column: Column) -> Self {
        let constant = false;
        Self { column, constant }
    }
}

impl Operand {
    /// Where `row` of the batch is in the column.
    #[inline]
    pub(super) fn at(&self, row: usize) -> usize {
        if self.constant { 0 } else { row }
    }

    fn side<'a, T: Copy>(&self, values: &'a [T]) -> Side<'a, T> {
        if self.constant {
            Side::All(values[0])
        } else {
            Side::Each(values)
        }
    }
}

/// The numbers of an operand. Those of NULL rows are arbitrary.
#[derive(Clone, Copy)]
pub(super) enum Side<'a, T> {
    Each(&'a [T]),
    All(T),
}

impl<T: Copy> Side<'_, T> {
    #[inline]
    pub(super) fn get(self, row: usize) -> T {
        match self {
            Self::Each(values) => values[row],
            Self::All(value) => value,
        }
    }
}

/// An operation that gives NULL where any argument is NULL. No argument is a dictionary, and the
/// constant ones have a value.
pub(super) struct Call<'a> {
    pub(super) expr: &'a Expr,
    pub(super) arguments: Vec<Operand>,
    pub(super) rows: usize,
    pub(super) nulls: Option<NullBuffer>,
}

impl<'a> Call<'a> {
    pub(super) fn new(expr: &'a Expr, arguments: &[Operand], rows: usize) -> Self {
        let flat = |argument: &Operand| Operand {
            column: argument.column.flatten(),
            constant: argument.constant,
        };
        let arguments: Vec<_> = arguments.iter().map(flat).collect();
        let nulls = arguments.iter().fold(None, |nulls, argument| {
            NullBuffer::union(nulls.as_ref(), argument.column.nulls())
        });
        Self {
            expr,
            arguments,
            rows,
            nulls,
        }
    }

    /// The argument, if it is held as 64-bit integers.
    pub(super) fn narrow(&self, argument: usize) -> Option<Side<'_, i64>> {
        let operand = &self.arguments[argument];
        match &operand.column {
            Column::Int(cells) => Some(operand.side(cells.values())),
            _ => None,
        }
    }

    pub(super) fn integers(&self, argument: usize) -> Side<'_, i64> {
        self.narrow(argument).expect("the argument is an integer")
    }

    /// The argument, if it is a float.
    pub(super) fn floats(&self, argument: usize) -> Option<Side<'_, f64>> {
        let operand = &self.arguments[argument];
        match &operand.column {
            Column::Float(cells) => Some(operand.side(cells.values())),
            _ => None,
        }
    }

    /// One integer or unscaled decimal, in either layout.
    #[inline]
    pub(super) fn exact(&self, argument: usize, row: usize) -> i128 {
        let operand = &self.arguments[argument];
        match &operand.column {
            Column::Int(cells) => cells.value(operand.at(row)).into(),
            Column::Wide(cells) => cells.value(operand.at(row)),
            _ => unreachable!("the argument is an integer or a decimal"),
        }
    }

    #[inline]
    pub(super) fn texts(&self, argument: usize) -> &StringViewArray {
        match &self.arguments[argument].column {
            Column::Text(cells) => cells,
            _ => unreachable!("the argument is text"),
        }
    }

    #[inline]
    pub(super) fn text(&self, argument: usize, row: usize) -> &str {
        self.texts(argument).value(self.arguments[argument].at(row))
    }

    #[inline]
    pub(super) fn is_valid(&self, row: usize) -> bool {
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
    }

    pub(super) fn array<T: ArrowPrimitiveType>(&self, cells: Vec<T::Native>) -> PrimitiveArray<T> {
        PrimitiveArray::new(cells.into(), self.nulls.clone())
    }

    pub(super) fn booleans(&self, cells: BooleanBuffer) -> Column {
        Column::Bool(BooleanArray::new(cells, self.nulls.clone()))
    }

    /// Whether each row passes `test`.
    pub(super) fn test(&self, test: impl Fn(usize) -> bool) -> Column {
        self.booleans(BooleanBuffer::collect_bool(self.rows, |row| {
            self.is_valid(row) && test(row)
        }))
    }

    /// A number for each row; `None` is an overflow.
    pub(super) fn checked<T: ArrowPrimitiveType>(
        &self,
        cell: impl Fn(usize) -> Option<T::Native>,
    ) -> Result<PrimitiveArray<T>> {
        let mut cells = vec![T::Native::default(); self.rows];
        for (row, slot) in cells.iter_mut().enumerate() {
            match cell(row) {
                Some(value) => *slot = value,
                None if self.is_valid(row) => return Err(self.fail(row, "is out of range")),
                None => {}
            }
        }
        Ok(self.array(cells))
    }

    /// An integer or unscaled decimal for each row, in the layout that the result's type allows.
    pub(super) fn checked_exact(&self, cell: impl Fn(usize) -> Option<i128>) -> Result<Column> {
        Ok(match self.expr.ty {
            crate::Type::Decimal(_) => Column::Wide(self.checked(cell)?).narrow(),
            _ => Column::Int(self.checked(|row| cell(row)?.try_into().ok())?),
        })
    }

    /// The text that `write` appends to an empty string for each row.
    pub(super) fn write(&self, mut write: impl FnMut(usize, &mut String)) -> Column {
        let mut texts = StringViewBuilder::with_capacity(self.rows);
        let mut cell = String::new();
        for row in 0..self.rows {
            texts.append_option(self.is_valid(row).then(|| {
                cell.clear();
                write(row, &mut cell);
                cell.as_str()
            }));
        }
        Column::Text(texts.finish())
    }

    /// An error that shows the operation with the values of `row`.
    #[cold]
    pub(super) fn fail(&self, row: usize, problem: &str) -> Error {
        let values = self.arguments.iter().zip(&self.expr.arguments);
        let values: Vec<_> = values
            .map(|(operand, expr)| Expr::literal(operand.column.value(operand.at(row)), expr.ty))
            .collect();
        let shown = Expr::new(self.expr.op.clone(), values, self.expr.ty).sql(&Schema::default());
        Error::Value(format!("{shown} {problem}"))
    }
}

/// `combine` of each row, in loops that vectorise.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn zip<T: Copy + Default, F: Fn(T, T) -> T>(
    left: Side<T>,
    right: Side<T>,
    rows: usize,
    combine: F,
) -> Vec<T> {
    let mut out = vec![T::default(); rows];
    match (left, right) {
        (Side::Each(left), Side::Each(right)) => {
            for ((out, left), right) in out.iter_mut().zip(left).zip(right) {
                *out = combine(*left, *right);
            }
        }
        (Side::Each(left), Side::All(right)) => {
            for (out, left) in out.iter_mut().zip(left) {
                *out = combine(*left, right);
            }
        }
        (Side::All(left), Side::Each(right)) => {
            for (out, right) in out.iter_mut().zip(right) {
                *out = combine(left, *right);
            }
        }
        (Side::All(left), Side::All(right)) => out.fill(combine(left, right)),
    }
    out
}

/// A bit for each of `cells`, in a loop that vectorises.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn mask<T: Copy, F: Fn(T) -> bool>(cells: &[T], test: F) -> BooleanBuffer {
    let (whole, rest) = cells.as_chunks::<64>();
    let mut words = vec![0_u64; whole.len() + 1];
    for (word, chunk) in words.iter_mut().zip(whole) {
        let mut bits = 0_u64;
        for (bit, cell) in chunk.iter().enumerate() {
            bits |= u64::from(test(*cell)) << bit;
        }
        *word = bits.to_le();
    }
    for (bit, cell) in rest.iter().enumerate() {
        words[whole.len()] |= (u64::from(test(*cell)) << bit).to_le();
    }
    BooleanBuffer::new(words.into(), 0, cells.len())
}
