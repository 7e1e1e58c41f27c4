//! What an expression can compute.

use serde::{Deserialize, Serialize};

use crate::Value;

/// What an [`Expr`](super::Expr) computes. Unless a variant says otherwise, a NULL argument gives NULL.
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
    /// Whether the argument equals one of these ascending values of its type, none of them NULL.
    In(Vec<Value>),
    /// The argument in the expression's type.
    Cast,
    /// The argument in the expression's type, or NULL where that cannot hold it.
    TryCast,
    /// The integer or unscaled decimal argument, which a narrow SQL type confines to a range.
    Within {
        /// The least value allowed.
        low: i128,
        /// The greatest value allowed.
        high: i128,
        /// Whether other values give NULL instead of an error.
        or_null: bool,
    },
    /// Whether two arguments of the same type are equal or both NULL.
    NotDistinct,
    /// Pairs of a condition and its result, then the result if none holds.
    Case,
    /// The first argument that is not NULL.
    Coalesce,
    /// The largest argument that is not NULL.
    Greatest,
    /// The smallest argument that is not NULL.
    Least,
    /// An operator on two floats, or on two integers, decimals or dates.
    Arithmetic(Arithmetic),
    /// The argument, cut to this many digits after the point.
    Round(Rounding, i8),
    /// A function of numbers.
    Math(Math),
    /// A function of text.
    Text(TextFunction),
    /// A function of dates or timestamps.
    Time(TimeFunction),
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

impl Comparison {
    /// The operator as SQL spells it.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        }
    }

    /// The comparison that says the same with its sides exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

/// The arithmetic operators. Decimals have the same scale, except in a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arithmetic {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`, of floats only.
    Divide,
    /// `//`: rounds integers towards zero, and fails on a zero divisor.
    Quotient,
    /// `%`: has the sign of the dividend.
    Remainder,
}

impl Arithmetic {
    /// The operator as SQL spells it.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Quotient => "//",
            Self::Remainder => "%",
        }
    }
}

/// Where a number goes when digits are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rounding {
    /// To the nearest, with halves away from zero.
    Round,
    /// Down.
    Floor,
    /// Up.
    Ceil,
    /// Towards zero.
    Trunc,
}

/// Functions of numbers. All but `Abs` and `Sign` take floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Math {
    /// The magnitude.
    Abs,
    /// -1, 0 or 1.
    Sign,
    /// The square root.
    Sqrt,
    /// The first argument to the power of the second.
    Pow,
    /// *e* to the power of the argument.
    Exp,
    /// The natural logarithm.
    Ln,
    /// The logarithm to base 2.
    Log2,
    /// The logarithm to base 10.
    Log10,
    /// Whether the argument is NaN.
    Isnan,
    /// Whether it is infinite.
    Isinf,
    /// Whether it is neither.
    Isfinite,
    /// The sine, of radians.
    Sin,
    /// The cosine.
    Cos,
    /// The tangent.
    Tan,
    /// The inverse sine.
    Asin,
    /// The inverse cosine.
    Acos,
    /// The inverse tangent.
    Atan,
    /// The angle of the point `(second, first)`.
    Atan2,
    /// Degrees as radians.
    Radians,
    /// Radians as degrees.
    Degrees,
}

/// Functions of text. Positions and lengths count characters, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TextFunction {
    /// `text LIKE pattern [ESCAPE character]`.
    Like,
    /// `a || b || ...`.
    Concat,
    /// `lower(text)`.
    Lower,
    /// `upper(text)`.
    Upper,
    /// `length(text)`.
    Length,
    /// `trim(text [, characters])`.
    Trim,
    /// `ltrim(text [, characters])`.
    Ltrim,
    /// `rtrim(text [, characters])`.
    Rtrim,
    /// `substr(text, start [, length])`.
    Substr,
    /// `left(text, count)`.
    Left,
    /// `right(text, count)`.
    Right,
    /// `replace(text, from, to)`.
    Replace,
    /// `split_part(text, separator, number)`.
    SplitPart,
    /// `strpos(text, part)`.
    Strpos,
    /// `contains(text, part)`.
    Contains,
    /// `starts_with(text, part)`.
    StartsWith,
    /// `ends_with(text, part)`.
    EndsWith,
    /// `lpad(text, length, filler)`.
    Lpad,
    /// `rpad(text, length, filler)`.
    Rpad,
}

/// Functions whose first argument is a date or timestamp, and those that make one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimeFunction {
    /// One part, as a number.
    Part(DatePart),
    /// The timestamp at which the argument's bucket starts.
    Bucket {
        /// The length of a bucket: positive, and either months or microseconds.
        width: Interval,
        /// The start of one bucket, in microseconds since 1970.
        origin: i64,
    },
    /// The timestamp this interval later, times the second argument.
    Shift(Interval),
    /// How many boundaries of this unit lie from the first argument to the second.
    Difference(Interval),
    /// Text in this `strftime` format.
    Format(String),
    /// The timestamp that text spells.
    Parse {
        /// In the notation of `strftime`.
        format: String,
        /// Whether other text gives NULL instead of an error.
        or_null: bool,
    },
    /// The date of a year, a month and a day.
    MakeDate,
}

/// A length of time. Months differ in length, so they are counted apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interval {
    /// Calendar months.
    pub months: i64,
    /// Microseconds; in UTC every day has as many.
    pub micros: i64,
}

/// What `extract` can take from a date or timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DatePart {
    /// The century: 2000 is in the 20th.
    Century,
    /// The year over ten.
    Decade,
    /// The year.
    Year,
    /// The year that the ISO week belongs to.
    Isoyear,
    /// 1 to 4.
    Quarter,
    /// 1 to 12.
    Month,
    /// The ISO week, 1 to 53.
    Week,
    /// The day of the month.
    Day,
    /// The day of the week, from Sunday as 0.
    Dayofweek,
    /// The day of the week, from Monday as 1.
    Isodow,
    /// 1 to 366.
    Dayofyear,
    /// 0 to 23.
    Hour,
    /// 0 to 59.
    Minute,
    /// 0 to 59.
    Second,
    /// Milliseconds within the minute.
    Millisecond,
    /// Microseconds within the minute.
    Microsecond,
    /// Seconds since 1970, as a float.
    Epoch,
}
