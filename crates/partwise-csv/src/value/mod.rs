//! The ways in which a cell can be read as a value.

pub(crate) mod iso;
pub(crate) mod number;
pub(crate) mod time;

use chrono::format::{Item, StrftimeItems};

use crate::{Error, Options, Result, Type};
use number::Marks;
use time::Order;

/// A type together with its spelling.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reading {
    Null,
    Bool,
    Integer(Marks),
    Float(Marks),
    Date(Order),
    Timestamp(Order),
    Text,
}

impl Reading {
    /// A column is read in the first of these that fits all its values.
    pub(crate) const BY_PREFERENCE: [Self; 17] = [
        Self::Null,
        Self::Date(Order::Given),
        Self::Timestamp(Order::Given),
        Self::Bool,
        Self::Integer(Marks::Plain),
        Self::Float(Marks::Plain),
        Self::Integer(Marks::Point),
        Self::Integer(Marks::Comma),
        Self::Float(Marks::Point),
        Self::Float(Marks::Comma),
        Self::Date(Order::Evident),
        Self::Date(Order::DayFirst),
        Self::Date(Order::MonthFirst),
        Self::Timestamp(Order::Evident),
        Self::Timestamp(Order::DayFirst),
        Self::Timestamp(Order::MonthFirst),
        Self::Text,
    ];

    pub(crate) fn data_type(self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool => Type::Bool,
            Self::Integer(_) => Type::Integer,
            Self::Float(_) => Type::Float,
            Self::Date(_) => Type::Date,
            Self::Timestamp(_) => Type::Timestamp,
            Self::Text => Type::Text,
        }
    }

    /// Whether `options` leave this reading possible.
    pub(crate) fn is_allowed(self, options: &Options) -> bool {
        use crate::DecimalMark::{Comma, Point};
        match self {
            // Unasked, this would make whole numbers of a column of floats at its first `1.234.567`.
            Self::Integer(Marks::Comma) => options.decimal == Some(Comma),
            Self::Float(Marks::Comma) => options.decimal != Some(Point),
            Self::Float(_) | Self::Integer(Marks::Point) => options.decimal != Some(Comma),
            Self::Date(order) | Self::Timestamp(order) => {
                order == Order::Evident || (order == Order::Given) == options.date_format.is_some()
            }
            _ => true,
        }
    }
}

/// What the options say about the values of one column.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    pub(crate) nulls: Vec<String>,
    pub(crate) date_format: Vec<Item<'static>>,
    /// The caller chose the type, so leading zeros and excess digits may be dropped.
    pub(crate) declared: bool,
}

impl Rules {
    pub(crate) fn new(options: &Options) -> Result<Self> {
        let format = options.date_format.as_deref().unwrap_or_default();
        let date_format = StrftimeItems::new(format).parse_to_owned().map_err(|_| {
            Error::Option(format!("{format:?} is not a date format such as %d/%m/%Y"))
        })?;
        Ok(Self {
            nulls: options.nulls.clone(),
            date_format,
            declared: false,
        })
    }

    /// Whether the options make `text` NULL in every column.
    #[inline]
    pub(crate) fn is_given_null(&self, text: &[u8]) -> bool {
        self.nulls.iter().any(|null| null.as_bytes() == text)
    }

    /// The bits of `text` as `reading` takes it, if it fits.
    #[inline]
    pub(crate) fn read(&self, reading: Reading, text: &[u8]) -> Option<u64> {
        match reading {
            Reading::Null => None,
            Reading::Bool => boolean(text).map(u64::from),
            Reading::Integer(marks) => {
                number::integer(text, marks, self.declared).map(|n| n as u64)
            }
            Reading::Float(marks) => number::float(text, marks, self.declared).map(f64::to_bits),
            Reading::Date(order) => time::date(text, order, self).map(|days| days as u64),
            Reading::Timestamp(order) => time::timestamp(text, order, self).map(|at| at as u64),
            Reading::Text => Some(0),
        }
    }
}

#[inline]
pub(crate) fn boolean(text: &[u8]) -> Option<bool> {
    let is_true = text.eq_ignore_ascii_case(b"true");
    (is_true || text.eq_ignore_ascii_case(b"false")).then_some(is_true)
}

/// Whether `text` means NULL in a column that is not text.
#[inline]
pub(crate) fn is_null_word(text: &[u8]) -> bool {
    let words: [&[u8]; 4] = [b"NA", b"N/A", b"#N/A", b"NULL"];
    text == b"\\N" || words.iter().any(|word| text.eq_ignore_ascii_case(word))
}
