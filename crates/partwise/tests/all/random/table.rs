//! Cells, their order, and tables of awkward ones.

use std::cmp::Ordering;
use std::fmt;

use super::dice::Dice;

/// What a column holds, and so what may be asked of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Bool,
    /// Integers on which arithmetic cannot overflow.
    Small,
    /// Any 64-bit integers.
    Large,
    /// Small multiples of an eighth, between which quantiles interpolate without rounding.
    Eighths,
    /// Any floats.
    Float,
    /// Decimals with two places.
    Cents,
    Text,
    Date,
    /// An answer that nothing further is asked of.
    Final,
}

#[derive(Clone, Debug)]
pub(super) enum Cell {
    Null,
    Bool(bool),
    Int(i128),
    Cents(i128),
    Float(f64),
    /// A float that may be off by one unit in the last place.
    About(f64),
    Text(String),
    Date(Day),
}

pub(super) type Row = Vec<Cell>;

/// A day's year, month, day of the month and distance from 1970-01-01.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Day(
    pub(super) i128,
    pub(super) i128,
    pub(super) i128,
    pub(super) i128,
);

const DAYS: [Day; 7] = [
    Day(1900, 3, 1, -25_508),
    Day(1969, 12, 31, -1),
    Day(1970, 1, 1, 0),
    Day(2000, 2, 29, 11_016),
    Day(2024, 2, 29, 19_782),
    Day(2024, 3, 1, 19_783),
    Day(9999, 12, 31, 2_932_896),
];

impl Day {
    pub(super) fn numbered(number: i128) -> Self {
        let known = DAYS.into_iter().find(|day| day.3 == number);
        known.unwrap_or(Self(0, 0, 0, number))
    }
}

const TEXTS: [&str; 19] = [
    "",
    "a",
    "A",
    "ab",
    "b",
    " a",
    "a ",
    "NA",
    "NULL",
    "007",
    "1.50",
    "é",
    "東京",
    "a,b",
    "it's",
    "say \"a\"\r\nb",
    "twelve bytes",
    "twelve bytes!",
    "twelve bytes and then quite a few more",
];

const FLOATS: [f64; 14] = [
    0.0,
    -0.0,
    0.1,
    1.0,
    1e16,
    -1e16,
    1e300,
    -1e300,
    5e-324,
    f64::MAX,
    f64::MIN,
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
];

impl Cell {
    pub(super) fn random(dice: &mut Dice, kind: Kind) -> Self {
        match kind {
            Kind::Bool => Self::Bool(dice.one_in(2)),
            Kind::Small => Self::Int(dice.around_zero(4)),
            Kind::Large => {
                let any = dice.bits() as i64 >> dice.below(64);
                Self::Int(
                    dice.pick(&[any, any, 0, i64::MAX, i64::MIN + 1, (1 << 53) + 1])
                        .into(),
                )
            }
            Kind::Eighths => Self::Float(dice.around_zero(20) as f64 / 8.0),
            Kind::Float => Self::Float(match dice.below(12) {
                0 => dice.pick(&FLOATS),
                1 => dice.pick(&FLOATS[..9]),
                2 => f64::from_bits(dice.bits()),
                3..6 => 1e9 + dice.around_zero(9) as f64 / 10.0,
                _ => dice.around_zero(99_999) as f64 / 1000.0,
            }),
            Kind::Cents => {
                let reach = dice.pick(&[3, 999, 99_999_999_999_999]);
                Self::Cents(dice.around_zero(reach))
            }
            Kind::Text => Self::Text(dice.pick(&TEXTS).into()),
            Kind::Date => Self::Date(dice.pick(&DAYS)),
            Kind::Final => Self::Null,
        }
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(super) fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// NULL is last, NaN just before it, and the two zeros are equal.
    pub(super) fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => self.is_null().cmp(&other.is_null()),
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Int(a), Self::Int(b)) | (Self::Cents(a), Self::Cents(b)) => a.cmp(b),
            (Self::Float(a) | Self::About(a), Self::Float(b) | Self::About(b)) => {
                a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
            }
            (Self::Text(a), Self::Text(b)) => a.as_bytes().cmp(b.as_bytes()),
            (Self::Date(a), Self::Date(b)) => a.cmp(b),
            _ => panic!("{self:?} and {other:?} are of different types"),
        }
    }

    /// Whether `actual` is a right answer where this one is expected.
    pub(super) fn admits(&self, actual: &Self) -> bool {
        match (self, actual) {
            (Self::About(a), Self::Float(b)) if (a.next_down()..=a.next_up()).contains(b) => true,
            (Self::About(_), Self::Float(_)) => self.compare(actual).is_eq(),
            _ => {
                std::mem::discriminant(self) == std::mem::discriminant(actual)
                    && self.compare(actual).is_eq()
            }
        }
    }
}

/// As a CSV file holds it, before quoting.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Int(number) => write!(f, "{number}"),
            Self::Cents(cents) => {
                let sign = if *cents < 0 { "-" } else { "" };
                write!(f, "{sign}{}.{:02}", cents.abs() / 100, cents.abs() % 100)
            }
            Self::Float(number) | Self::About(number) => write!(f, "{number:?}"),
            Self::Text(text) => f.write_str(text),
            Self::Date(Day(year, month, day, _)) => write!(f, "{year}-{month:02}-{day:02}"),
        }
    }
}

pub(super) fn compare_rows(a: &[Cell], b: &[Cell]) -> Ordering {
    let cells = a.iter().zip(b).map(|(a, b)| a.compare(b));
    cells.fold(Ordering::Equal, Ordering::then)
}

pub(super) struct Table {
    pub(super) columns: Vec<(String, Kind)>,
    pub(super) rows: Vec<Row>,
}

impl Table {
    pub(super) fn random(dice: &mut Dice, has_decimals: bool) -> Self {
        // The first row shows each column's type to formats that have to detect it.
        let price = match has_decimals {
            true => ("price", Kind::Cents, Cell::Cents(150)),
            false => ("price", Kind::Float, Cell::Float(1.5)),
        };
        let columns = [
            ("k", Kind::Small, Cell::Int(1)),
            ("j", Kind::Small, Cell::Int(-2)),
            ("big", Kind::Large, Cell::Int(3)),
            ("e", Kind::Eighths, Cell::Float(0.5)),
            ("f", Kind::Float, Cell::Float(0.25)),
            price,
            ("s", Kind::Text, Cell::Text("ab".into())),
            ("u", Kind::Text, Cell::Text("b".into())),
            ("d", Kind::Date, Cell::Date(DAYS[4])),
            ("ok", Kind::Bool, Cell::Bool(true)),
        ];
        let nulls_in_ten = columns.each_ref().map(|_| dice.pick(&[0, 0, 1, 1, 4, 10]));
        let mut rows = vec![columns.iter().map(|column| column.2.clone()).collect()];
        for _ in 0..dice.pick(&[0, 2, 9, 30, 30, 70, 150]) {
            let cells = columns.iter().zip(nulls_in_ten).map(|(column, nulls)| {
                match dice.below(10) < nulls {
                    true => Cell::Null,
                    false => Cell::random(dice, column.1),
                }
            });
            let row: Row = cells.collect();
            // In a CSV file, a row without any value is no row.
            if row.iter().any(|cell| !cell.to_string().is_empty()) {
                rows.push(row);
            }
        }
        let columns = columns.map(|(name, kind, _)| (name.into(), kind)).into();
        Self { columns, rows }
    }

    /// The rows in one to three consecutive parts, some perhaps empty.
    pub(super) fn parts(&self, dice: &mut Dice) -> Vec<&[Row]> {
        let mut rest = &self.rows[..];
        let mut parts = Vec::new();
        for _ in 0..dice.below(3) {
            parts.extend(rest.split_off(..dice.below(rest.len() + 1)));
        }
        parts.push(rest);
        parts
    }
}
