//! Column types and their values.

/// A column's name and type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The name in the CSV header.
    pub name: &'static str,
    /// The type of the values.
    pub kind: Kind,
}

impl Field {
    pub(crate) const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind }
    }
}

/// A column's type. Its values come in the [`Column`] variant of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A 64-bit integer.
    Integer,
    /// A 64-bit float.
    Float,
    /// `DECIMAL(15, 2)`.
    Decimal,
    /// A calendar day.
    Date,
    /// A moment in UTC.
    Timestamp,
    /// UTF-8 text.
    Text,
}

/// The values of one column over a range of rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Integers.
    Integer(Vec<i64>),
    /// Floats, each the nearest to a number with at most six decimals.
    Float(Vec<f64>),
    /// Hundredths.
    Decimal(Vec<i64>),
    /// Days since 1970-01-01.
    Date(Vec<i32>),
    /// Microseconds since 1970-01-01 00:00 UTC.
    Timestamp(Vec<i64>),
    /// Texts.
    Text(Texts),
}

/// Many texts in one allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    /// The texts in row order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len()).map(|row| self.at(row))
    }

    #[inline]
    pub(crate) fn at(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.joined[start..self.ends[row]]
    }
}

/// One generated value. Shapes make rows of these, and the dataset turns the rows into columns.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Value {
    /// The content of an integer, decimal, date or timestamp column.
    Whole(i64),
    Float(f64),
    Text(&'static str),
    /// A prefix, then a number padded with zeros to a width.
    Numbered(&'static str, i64, usize),
}

impl Column {
    pub(crate) fn with_capacity(kind: Kind, rows: usize) -> Self {
        match kind {
            Kind::Integer => Self::Integer(Vec::with_capacity(rows)),
            Kind::Float => Self::Float(Vec::with_capacity(rows)),
            Kind::Decimal => Self::Decimal(Vec::with_capacity(rows)),
            Kind::Date => Self::Date(Vec::with_capacity(rows)),
            Kind::Timestamp => Self::Timestamp(Vec::with_capacity(rows)),
            Kind::Text => Self::Text(Texts {
                joined: String::new(),
                ends: Vec::with_capacity(rows),
            }),
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, value: Value) {
        match (self, value) {
            (
                Self::Integer(values) | Self::Decimal(values) | Self::Timestamp(values),
                Value::Whole(value),
            ) => values.push(value),
            (Self::Date(values), Value::Whole(days)) => values.push(days as i32),
            (Self::Float(values), Value::Float(value)) => values.push(value),
            (Self::Text(texts), Value::Text(text)) => {
                texts.joined.push_str(text);
                texts.ends.push(texts.joined.len());
            }
            (Self::Text(texts), Value::Numbered(prefix, number, width)) => {
                let mut buffer = itoa::Buffer::new();
                let digits = buffer.format(number);
                texts.joined.push_str(prefix);
                texts.joined.extend((digits.len()..width).map(|_| '0'));
                texts.joined.push_str(digits);
                texts.ends.push(texts.joined.len());
            }
            _ => unreachable!("{value:?} does not have the type that its shape declares"),
        }
    }
}
