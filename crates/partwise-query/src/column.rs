//! Columns and batches: the few layouts in which all values travel.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{
    Array, BooleanArray, Decimal128Array, DictionaryArray, Float64Array, Int32Array, Int64Array,
    StringViewArray, UInt32Array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

use crate::kernels::selected;
use crate::{Type, Value};

/// Values of one [`Type`]. Cloning shares them.
#[derive(Clone, Debug)]
pub enum Column {
    /// Booleans.
    Bool(BooleanArray),
    /// Integers, dates, timestamps, and the batches of a decimal column that fit 64 bits.
    Int(Int64Array),
    /// Unscaled decimals. The array's own precision and scale are Arrow's defaults and mean nothing.
    Wide(Decimal128Array),
    /// Floats.
    Float(Float64Array),
    /// Text.
    Text(StringViewArray),
    /// Text as codes into a [`StringViewArray`] without NULLs. Batches that share that array
    /// have its entries looked up once.
    Dictionary(DictionaryArray<Int32Type>),
}

impl Column {
    /// The column of `values`, all of type `ty`.
    pub fn from_values<'a>(ty: Type, values: impl IntoIterator<Item = &'a Value>) -> Self {
        let values = values.into_iter();
        macro_rules! collect {
            ($layout:ident, $held:pat => $cell:expr) => {
                Self::$layout(
                    values
                        .map(|value| match value {
                            Value::Null => None,
                            $held => Some($cell),
                            other => panic!("{other:?} is not of type {ty}"),
                        })
                        .collect(),
                )
            };
        }
        match ty {
            Type::Bool => collect!(Bool, Value::Bool(cell) => *cell),
            Type::Float => collect!(Float, Value::Float(cell) => *cell),
            Type::Text | Type::Json => collect!(Text, Value::Text(cell) => cell.as_str()),
            Type::Decimal(_) => collect!(Wide, Value::Int(cell) => *cell).narrow(),
            _ => collect!(Int, Value::Int(cell) => *cell as i64),
        }
    }

    /// `value`, `rows` times.
    pub fn repeat(ty: Type, value: &Value, rows: usize) -> Self {
        match Self::from_values(ty, [value]) {
            Self::Text(text) if text.null_count() == 0 => Self::Dictionary(DictionaryArray::new(
                Int32Array::from_value(0, rows),
                std::sync::Arc::new(text),
            )),
            one => one.take(&UInt32Array::from_value(0, rows)),
        }
    }

    /// The Arrow array that holds the values, for kernels that only move them.
    pub fn storage(&self) -> &dyn Array {
        match self {
            Self::Bool(array) => array,
            Self::Int(array) => array,
            Self::Wide(array) => array,
            Self::Float(array) => array,
            Self::Text(array) => array,
            Self::Dictionary(array) => array,
        }
    }

    /// The inverse of [`Column::storage`].
    ///
    /// # Panics
    /// If the array is none of the six layouts.
    pub fn from_storage(array: &dyn Array) -> Self {
        match array.data_type() {
            DataType::Boolean => Self::Bool(array.as_boolean().clone()),
            DataType::Int64 => Self::Int(array.as_primitive().clone()),
            DataType::Decimal128(..) => Self::Wide(array.as_primitive().clone()),
            DataType::Float64 => Self::Float(array.as_primitive().clone()),
            DataType::Utf8View => Self::Text(array.as_string_view().clone()),
            _ => Self::Dictionary(array.as_dictionary().clone()),
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.storage().len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Which rows have a value, unless all do.
    pub fn nulls(&self) -> Option<&NullBuffer> {
        self.storage()
            .nulls()
            .filter(|nulls| nulls.null_count() > 0)
    }

    /// The memory that the column keeps alive.
    pub fn bytes(&self) -> usize {
        self.storage().get_buffer_memory_size()
    }

    /// One cell. Slow: not for loops over input rows.
    pub fn value(&self, row: usize) -> Value {
        match self {
            _ if self.storage().is_null(row) => Value::Null,
            Self::Bool(array) => Value::Bool(array.value(row)),
            Self::Int(array) => Value::Int(array.value(row).into()),
            Self::Wide(array) => Value::Int(array.value(row)),
            Self::Float(array) => Value::Float(array.value(row)),
            Self::Text(array) => Value::Text(array.value(row).into()),
            Self::Dictionary(array) => {
                let code = array.keys().value(row) as usize;
                Value::Text(array.values().as_string_view().value(code).into())
            }
        }
    }

    /// Some consecutive rows, shared.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self::from_storage(&self.storage().slice(rows.start, rows.len()))
    }

    /// The rows at `positions`; a NULL position gives NULL.
    pub fn take(&self, positions: &UInt32Array) -> Self {
        let taken = arrow_select::take::take(self.storage(), positions, None);
        Self::from_storage(&taken.expect("every layout supports take"))
    }

    /// The rows whose bit in `keep` is set.
    pub fn select(&self, keep: &BooleanBuffer) -> Self {
        let by_arrow = |array: &dyn Array| {
            let kept = arrow_select::filter::filter(array, &BooleanArray::new(keep.clone(), None));
            kept.expect("the mask is as long as the column")
        };
        let nulls = || {
            let valid = self.nulls()?.inner();
            (keep & &!valid).set_indices().next()?;
            let valid = by_arrow(&BooleanArray::new(valid.clone(), None));
            Some(NullBuffer::new(valid.as_boolean().values().clone()))
        };
        match self {
            Self::Int(array) => Self::Int(Int64Array::new(
                selected(array.values(), keep).into(),
                nulls(),
            )),
            Self::Float(array) => Self::Float(Float64Array::new(
                selected(array.values(), keep).into(),
                nulls(),
            )),
            _ => Self::from_storage(&by_arrow(self.storage())),
        }
    }

    /// One or more columns of the same type, end to end.
    pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut parts: Vec<_> = parts.into_iter().map(Self::flatten).collect();
        if parts.iter().any(|part| matches!(part, Self::Wide(_))) {
            parts = parts.iter().map(Self::widen).collect();
        }
        let arrays: Vec<_> = parts.iter().map(Self::storage).collect();
        Self::from_storage(&arrow_select::concat::concat(&arrays).expect("the layouts are equal"))
    }

    /// The same values, with a dictionary looked up.
    pub fn flatten(&self) -> Self {
        match self {
            Self::Dictionary(array) => Self::from_storage(
                &arrow_select::take::take(array.values(), array.keys(), None)
                    .expect("codes are within their dictionary"),
            ),
            other => other.clone(),
        }
    }

    /// The same values, keeping no text alive but their own.
    pub fn compact(&self) -> Self {
        match self.flatten() {
            Self::Text(text) if !text.data_buffers().is_empty() => Self::Text(text.gc()),
            flat => flat,
        }
    }

    /// The same values, with 64-bit integers held in 128.
    pub fn widen(&self) -> Self {
        match self {
            Self::Int(array) => Self::Wide(array.unary(i128::from)),
            other => other.clone(),
        }
    }

    /// The same values, with 128-bit integers held in 64 if all of them fit.
    pub fn narrow(self) -> Self {
        match &self {
            Self::Wide(array) => array.try_unary(i64::try_from).map_or(self, Self::Int),
            _ => self,
        }
    }
}

/// Some rows of a table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    /// How many rows, which matters when no column was asked for.
    pub rows: usize,
    /// By position in the table's schema; `None` for a column that was not asked for.
    pub columns: Vec<Option<Column>>,
}

impl Batch {
    /// A batch with every column present.
    pub fn new(rows: usize, columns: impl IntoIterator<Item = Column>) -> Self {
        Self {
            rows,
            columns: columns.into_iter().map(Some).collect(),
        }
    }

    /// The column at `position`.
    ///
    /// # Panics
    /// If it was not asked for.
    pub fn column(&self, position: usize) -> &Column {
        self.columns[position]
            .as_ref()
            .expect("the plan asked for this column")
    }

    /// The columns that are present.
    pub fn present(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().flatten()
    }

    /// The memory that the batch keeps alive.
    pub fn bytes(&self) -> usize {
        self.present().map(Column::bytes).sum()
    }

    /// Some consecutive rows, shared.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.map(rows.len(), |column| column.slice(rows.clone()))
    }

    /// The rows at `positions`.
    pub fn take(&self, positions: &UInt32Array) -> Self {
        self.map(positions.len(), |column| column.take(positions))
    }

    /// The rows whose bit in `keep` is set.
    pub fn select(&self, keep: BooleanBuffer) -> Self {
        match keep.count_set_bits() {
            rows if rows == self.rows => self.clone(),
            rows => self.map(rows, |column| column.select(&keep)),
        }
    }

    /// The same rows, keeping no text alive but their own.
    pub fn compact(&self) -> Self {
        self.map(self.rows, Column::compact)
    }

    /// The same rows with no columns but those at `positions`, which ascend.
    pub fn only(mut self, positions: &[usize]) -> Self {
        for (position, column) in self.columns.iter_mut().enumerate() {
            column.take_if(|_| positions.binary_search(&position).is_err());
        }
        self
    }

    /// One or more batches with the same columns, end to end.
    pub fn concat(parts: &[Self]) -> Self {
        let join = |position| Column::concat(parts.iter().map(|part| part.column(position)));
        let columns = parts[0].columns.iter().enumerate();
        Self {
            rows: parts.iter().map(|part| part.rows).sum(),
            columns: columns
                .map(|(at, column)| column.as_ref().map(|_| join(at)))
                .collect(),
        }
    }

    /// A batch of `rows` rows, with `change` applied to each column that is present.
    pub fn map(&self, rows: usize, change: impl Fn(&Column) -> Column) -> Self {
        let columns = self
            .columns
            .iter()
            .map(|column| column.as_ref().map(&change));
        Self {
            rows,
            columns: columns.collect(),
        }
    }
}
