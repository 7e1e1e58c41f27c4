//! Rust values as the cells of a table.

use partwise_query::{Type, Value};

/// A value that can fill a column. `None` is NULL.
pub trait IntoCell {
    /// The type of that column.
    const TYPE: Type;

    /// The cell, which is NULL or of [`Self::TYPE`].
    fn into_cell(self) -> Value;
}

/// A value that a cell can be read as. Only `Option` and [`Value`] take NULL.
pub trait FromCell: Sized {
    /// `None` if this `cell` of a column of type `ty` is no such value.
    fn from_cell(cell: Value, ty: Type) -> Option<Self>;
}

macro_rules! into_cell {
    ($($rust:ty => $variant:ident),*) => {$(
        impl IntoCell for $rust {
            const TYPE: Type = Type::$variant;

            fn into_cell(self) -> Value {
                Value::$variant(self.into())
            }
        }
    )*};
}

into_cell!(bool => Bool, i32 => Int, i64 => Int, f64 => Float, &str => Text, String => Text);

impl<T: IntoCell> IntoCell for Option<T> {
    const TYPE: Type = T::TYPE;

    fn into_cell(self) -> Value {
        self.map_or(Value::Null, T::into_cell)
    }
}

impl FromCell for Value {
    fn from_cell(cell: Value, _: Type) -> Option<Self> {
        Some(cell)
    }
}

impl FromCell for bool {
    fn from_cell(cell: Value, _: Type) -> Option<Self> {
        match cell {
            Value::Bool(holds) => Some(holds),
            _ => None,
        }
    }
}

/// Integers, and dates and timestamps in the units that their [`Type`] names.
impl FromCell for i64 {
    fn from_cell(cell: Value, ty: Type) -> Option<Self> {
        match cell {
            Value::Int(whole) if ty.scale() == 0 => whole.try_into().ok(),
            _ => None,
        }
    }
}

/// Floats, and the float nearest to an integer or a decimal.
impl FromCell for f64 {
    fn from_cell(cell: Value, ty: Type) -> Option<Self> {
        match cell {
            Value::Float(float) => Some(float),
            Value::Int(unscaled) if ty.is_number() => {
                format!("{unscaled}e-{}", ty.scale()).parse().ok()
            }
            _ => None,
        }
    }
}

impl FromCell for String {
    fn from_cell(cell: Value, _: Type) -> Option<Self> {
        match cell {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Value, ty: Type) -> Option<Self> {
        match cell {
            Value::Null => Some(None),
            cell => T::from_cell(cell, ty).map(Some),
        }
    }
}
