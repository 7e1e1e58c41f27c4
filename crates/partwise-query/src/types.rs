//! The types of columns, and single values.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};

/// What a column means. [`Column`](crate::Column) says how it is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// Nothing but NULL so far; held as integers.
    Null,
    /// True or false.
    Bool,
    /// A 64-bit integer.
    Int,
    /// An integer of up to 128 bits, over ten to the power of this scale.
    Decimal(u8),
    /// A 64-bit float.
    Float,
    /// UTF-8 text.
    Text,
    /// Days since 1970-01-01.
    Date,
    /// Microseconds since 1970-01-01, UTC.
    Timestamp,
    /// Nanoseconds since 1970-01-01, UTC.
    TimestampNanos,
    /// Text that holds a JSON value, such as the items of `approx_top_k`.
    Json,
    /// A nested or foreign type. A query may pass over such a column but not read it.
    Unsupported,
}

impl Type {
    /// Whether arithmetic applies.
    pub fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Decimal(_) | Self::Float)
    }

    /// Whether this is a date or a timestamp.
    pub fn is_time(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::TimestampNanos)
    }

    /// Whether this is text, JSON included.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Json)
    }

    /// Digits after the decimal point: zero for all but decimals.
    pub fn scale(self) -> u8 {
        match self {
            Self::Decimal(scale) => scale,
            _ => 0,
        }
    }

    /// The narrowest type of the same kind that takes the values of both, if there is one.
    pub fn widen(self, other: Self) -> Option<Self> {
        use Type::*;
        match (self, other) {
            _ if self == other => Some(self),
            (Null, wide) | (wide, Null) => Some(wide),
            (Float, Int | Decimal(_)) | (Int | Decimal(_), Float) => Some(Float),
            (Int | Decimal(_), Int | Decimal(_)) => Some(Decimal(self.scale().max(other.scale()))),
            (Date, Timestamp) | (Timestamp, Date) => Some(Timestamp),
            (Date | Timestamp, TimestampNanos) | (TimestampNanos, Date | Timestamp) => {
                Some(TimestampNanos)
            }
            (Text, Json) | (Json, Text) => Some(Text),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null",
            Self::Bool => "boolean",
            Self::Int | Self::Decimal(0) => "integer",
            Self::Decimal(_) => "decimal",
            Self::Float => "float",
            Self::Text => "text",
            Self::Date => "date",
            Self::Timestamp | Self::TimestampNanos => "timestamp",
            Self::Json => "json",
            Self::Unsupported => "unsupported",
        })
    }
}

/// One cell, as it is held. Its [`Type`] says whether an integer is a count, a date or a decimal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    /// No value.
    Null,
    /// True or false.
    Bool(bool),
    /// An integer, an unscaled decimal, a date or a timestamp.
    Int(i128),
    /// A float.
    Float(f64),
    /// Text.
    Text(String),
}

/// NaN equals NaN, as it does in queries.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::Text(a), Self::Text(b)) => a == b,
            _ => false,
        }
    }
}

/// A named column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// The name as its source spells it. Names match without regard to case.
    pub name: String,
    /// What its values mean.
    pub ty: Type,
    /// For a column that is text only because of some odd value: the file, line and value.
    #[serde(skip)]
    pub text_because: Option<String>,
    /// For a column of an answer that rests on a sketch: the method and its error.
    #[serde(skip)]
    pub approximate: Option<crate::aggregate::Approximation>,
}

impl Field {
    /// An ordinary, exact column.
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self {
            name: name.into(),
            ty,
            text_because: None,
            approximate: None,
        }
    }
}

/// The columns of a table, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The columns.
    pub fields: Vec<Field>,
}

impl Schema {
    /// Makes the second `x` into `x_1`, so that no format or enclosing query loses a column.
    pub fn make_names_unique(&mut self) {
        let folded = self.fields.iter().map(|field| field.name.to_lowercase());
        let mut taken: HashSet<_> = folded.collect();
        let mut repeats = HashMap::new();
        for field in &mut self.fields {
            let count = repeats.entry(field.name.to_lowercase()).or_insert(0);
            while *count > 0 {
                let numbered = format!("{}_{count}", field.name);
                if taken.insert(numbered.to_lowercase()) {
                    field.name = numbered;
                    break;
                }
                *count += 1;
            }
            *count += 1;
        }
    }

    /// The position of the column spelt `name`, or else of the first that differs only by case.
    pub fn find(&self, name: &str) -> Option<usize> {
        let names = || self.fields.iter().map(|field| field.name.as_str());
        let spelt = names().position(|own| own == name);
        spelt.or_else(|| names().position(|own| same_name(own, name)))
    }
}

/// Whether two names differ at most by case.
pub fn same_name(left: &str, right: &str) -> bool {
    let folded = |name| str::chars(name).flat_map(char::to_lowercase);
    folded(left).eq(folded(right))
}

impl FromIterator<Field> for Schema {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        Self {
            fields: fields.into_iter().collect(),
        }
    }
}
