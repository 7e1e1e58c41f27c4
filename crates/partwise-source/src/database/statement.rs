//! SQL for a database: names quoted, and values bound apart from the text.

use std::collections::HashMap;
use std::fmt;

use partwise_query::{Type, Value, text};

/// Stands around the number of a literal in a piece of SQL. No name in a database can hold it.
const MARK: char = '\0';
/// Both databases bind at least this many values.
const MOST_LITERALS: usize = 30_000;
/// A larger expression stays with us: databases limit how deep theirs may be.
pub(super) const MOST_NODES: usize = 200;
/// Likewise for a longer chain of conditions.
pub(super) const MOST_FILTERS: usize = 100;

/// ` WHERE a AND b`, or nothing.
pub(super) fn where_clause<'a>(conditions: impl IntoIterator<Item = &'a str>) -> String {
    let keywords = std::iter::once(" WHERE ").chain(std::iter::repeat(" AND "));
    keywords.zip(conditions).flat_map(<[_; 2]>::from).collect()
}

#[derive(Clone, Debug)]
pub(super) struct Literal {
    pub(super) value: Value,
    pub(super) ty: Type,
}

impl Literal {
    pub(super) fn text(&self) -> String {
        text::to_string(&self.value, self.ty)
    }
}

/// The values that pieces of SQL refer to. Pieces can be joined, repeated and dropped freely, since
/// their parameters are numbered only when a statement is made of them.
#[derive(Default)]
pub(super) struct Literals {
    known: Vec<Literal>,
    numbers: HashMap<(String, Type), usize>,
}

impl Literals {
    /// The piece of SQL for a value that is not NULL, unless there are too many.
    pub(super) fn mark(&mut self, value: &Value, ty: Type) -> Option<String> {
        if self.known.len() == MOST_LITERALS {
            return None;
        }
        let value = value.clone();
        let literal = Literal { value, ty };
        let number = self.numbers.entry((literal.text(), ty)).or_insert_with(|| {
            self.known.push(literal);
            self.known.len() - 1
        });
        Some(format!("{MARK}{number}{MARK}"))
    }

    /// The statement `sql`, with `sigil` and a number for each value. If it is sent once for each
    /// of several `ranges`, parameters 1 and 2 are kept for their ends.
    pub(super) fn bind(&self, sql: &str, sigil: char, ranges: Option<u64>) -> Statement {
        let mut statement = Statement {
            sql: String::new(),
            values: Vec::new(),
            sigil,
            ranges,
        };
        let mut parameters = HashMap::new();
        for (at, piece) in sql.split(MARK).enumerate() {
            if at % 2 == 0 {
                statement.sql += piece;
                continue;
            }
            let parameter = parameters.entry(piece).or_insert_with(|| {
                let number: usize = piece.parse().expect("a literal's number");
                statement.values.push(self.known[number].clone());
                statement.first_value() + statement.values.len() - 1
            });
            statement.sql += &format!("{sigil}{parameter}");
        }
        statement
    }
}

#[derive(Clone)]
pub(super) struct Statement {
    pub(super) sql: String,
    pub(super) values: Vec<Literal>,
    sigil: char,
    pub(super) ranges: Option<u64>,
}

impl Statement {
    /// One without values.
    pub(super) fn plain(sql: &str) -> Self {
        Literals::default().bind(sql, '$', None)
    }

    fn first_value(&self) -> usize {
        if self.ranges.is_some() { 3 } else { 1 }
    }
}

/// As the receipt shows it, with the values in a comment.
impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sigil = self.sigil;
        let ranges = (self.ranges).map(|count| format!("{sigil}1 and {sigil}2 end {count} ranges"));
        let values = (self.first_value()..).zip(&self.values);
        let values = values.map(|(number, literal)| match literal.ty.is_text() {
            true => format!("{sigil}{number} = {:?}", literal.text()),
            false => format!("{sigil}{number} = {}", literal.text()),
        });
        let notes: Vec<_> = ranges.into_iter().chain(values).collect();
        match notes.is_empty() {
            true => f.write_str(&self.sql),
            false => write!(f, "{} -- {}", self.sql, notes.join(", ")),
        }
    }
}
