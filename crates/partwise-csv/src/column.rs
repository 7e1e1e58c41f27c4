//! Parses one column of a table into typed values.

use std::cell::RefCell;
use std::sync::Arc;

use crate::cells::{CHUNK, Cells, set_bits};
use crate::value::time::Order;
use crate::value::{Reading, Rules, boolean, is_null_word, number, time};
use crate::{Block, Error, Place, Result, Texts, text};

/// The values of a column. A NULL holds a zero or the empty text.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// This many NULLs.
    Null(usize),
    /// True or false.
    Bool(Vec<bool>),
    /// Integers.
    Integer(Vec<i64>),
    /// Floats, each the nearest to its text.
    Float(Vec<f64>),
    /// Days since 1970-01-01.
    Date(Vec<i32>),
    /// Microseconds since 1970-01-01, in UTC.
    Timestamp(Vec<i64>),
    /// Text.
    Text(Texts),
}

/// Some rows of one column.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// A value for each row.
    pub values: Values,
    /// If any row is NULL: bit `row % 64` of word `row / 64` is set for each row that is not.
    pub validity: Option<Vec<u64>>,
}

/// Collects one column from block after block. [`Guess::builder`](crate::Guess::builder) makes one.
#[derive(Debug)]
pub struct ColumnBuilder {
    parser: Parser,
    values: Values,
    nulls: Nulls,
}

#[derive(Debug)]
struct Parser {
    name: Arc<str>,
    position: usize,
    reading: Reading,
    rules: Arc<Rules>,
}

/// A bit for each row up to the last NULL.
#[derive(Debug, Default)]
struct Nulls {
    words: Vec<u64>,
    rows: usize,
}

impl ColumnBuilder {
    pub(crate) fn new(
        name: Arc<str>,
        position: usize,
        reading: Reading,
        rules: Arc<Rules>,
    ) -> Self {
        Self {
            parser: Parser {
                name,
                position,
                reading,
                rules,
            },
            values: no_values(reading),
            nulls: Nulls::default(),
        }
    }

    /// Parses this column of `block`. If a value does not fit, which is [`Error::Misfit`], or is
    /// not UTF-8, the builder is left empty.
    pub fn append(&mut self, block: &Block) -> Result<()> {
        self.parse(block).inspect_err(|_| drop(self.take()))
    }

    /// The rows appended since the last call.
    pub fn take(&mut self) -> Column {
        let Nulls { mut words, rows } = std::mem::take(&mut self.nulls);
        let validity = (!words.is_empty()).then(|| {
            words.resize(rows.div_ceil(64), 0);
            words.into_iter().map(|nulls| !nulls).collect()
        });
        let values = std::mem::replace(&mut self.values, no_values(self.parser.reading));
        if let (Values::Text(last), Values::Text(next)) = (&values, &mut self.values) {
            // The next batch is likely as long, and growing would copy it over and over.
            next.data.reserve(last.data.len() + last.data.len() / 8);
        }
        Column { values, validity }
    }

    fn parse(&mut self, block: &Block) -> Result<()> {
        let (parser, nulls) = (&self.parser, &mut self.nulls);
        let (rules, declared) = (&*parser.rules, parser.rules.declared);
        match (&mut self.values, parser.reading) {
            (Values::Null(count), _) => {
                *count += block.rows();
                parser.typed(block, &mut Vec::new(), nulls, one_by_one, |_| None::<()>)
            }
            (Values::Bool(values), _) => parser.typed(block, values, nulls, one_by_one, boolean),
            (Values::Integer(values), Reading::Integer(marks)) => {
                let careful = |text: &[u8]| number::integer(text, marks, declared);
                parser.typed(
                    block,
                    values,
                    nulls,
                    |cells, out| cells.integers(out),
                    careful,
                )
            }
            (Values::Float(values), Reading::Float(marks)) => {
                let careful = |text: &[u8]| number::float(text, marks, declared);
                let mark = marks.decimal();
                parser.typed(
                    block,
                    values,
                    nulls,
                    |cells, out| cells.floats(mark, out),
                    careful,
                )
            }
            (Values::Date(values), Reading::Date(order)) => {
                let careful = |text: &[u8]| time::date(text, order, rules);
                let quick = |cells: &Cells, out: &mut _| match order {
                    Order::Given => cells.all(),
                    _ => cells.dates(out),
                };
                parser.typed(block, values, nulls, quick, careful)
            }
            (Values::Timestamp(values), Reading::Timestamp(order)) => {
                let careful = |text: &[u8]| time::timestamp(text, order, rules);
                let quick = |cells: &Cells, out: &mut _| match order {
                    Order::Given => cells.all(),
                    _ => cells.timestamps(out),
                };
                parser.typed(block, values, nulls, quick, careful)
            }
            (Values::Text(texts), _) => parser.text(block, texts, nulls),
            _ => unreachable!("the values were made for the reading"),
        }
    }
}

fn no_values(reading: Reading) -> Values {
    match reading {
        Reading::Null => Values::Null(0),
        Reading::Bool => Values::Bool(Vec::new()),
        Reading::Integer(_) => Values::Integer(Vec::new()),
        Reading::Float(_) => Values::Float(Vec::new()),
        Reading::Date(_) => Values::Date(Vec::new()),
        Reading::Timestamp(_) => Values::Timestamp(Vec::new()),
        Reading::Text => Values::Text(Texts::default()),
    }
}

fn one_by_one<T>(cells: &Cells, _: &mut [T; CHUNK]) -> u64 {
    cells.all()
}

impl Parser {
    fn typed<T: Copy + Default>(
        &self,
        block: &Block,
        values: &mut Vec<T>,
        nulls: &mut Nulls,
        quick: impl Fn(&Cells, &mut [T; CHUNK]) -> u64,
        careful: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<()> {
        self.fill(block, values, nulls, quick, |cells, row| {
            let text = cells.raw(row).trim_ascii();
            if text.is_empty() {
                return Ok(None);
            }
            let value = careful(text);
            // In a column of nothing else, a word such as NA is not known to mean NULL.
            if value.is_some() || self.reading != Reading::Null && is_null_word(text) {
                return Ok(value);
            }
            Err(Error::Misfit(
                self.place(cells, row),
                self.reading.data_type(),
            ))
        })
    }

    fn text(&self, block: &Block, texts: &mut Texts, nulls: &mut Nulls) -> Result<()> {
        let is_utf8 = block.is_utf8();
        let data = RefCell::new(&mut texts.data);
        let quick = |cells: &Cells, views: &mut [u128; CHUNK]| match is_utf8 {
            true => cells.long_views(cells.views(views), views, &mut data.borrow_mut()),
            false => cells.all(),
        };
        self.fill(block, &mut texts.views, nulls, quick, |cells, row| {
            let text = cells.text(row);
            if !is_utf8 && str::from_utf8(&text).is_err() {
                return Err(Error::NotUtf8(self.place(cells, row)));
            }
            text::view(&text, &mut data.borrow_mut()).map(Some)
        })
    }

    /// Appends what `quick` converts, and what `careful` makes of the cells that it leaves.
    #[inline]
    fn fill<T: Copy + Default>(
        &self,
        block: &Block,
        values: &mut Vec<T>,
        nulls: &mut Nulls,
        quick: impl Fn(&Cells, &mut [T; CHUNK]) -> u64,
        mut careful: impl FnMut(&Cells, usize) -> Result<Option<T>>,
    ) -> Result<()> {
        let start = values.len();
        values.resize(start + block.rows().next_multiple_of(CHUNK), T::default());
        let mut chunks = values[start..].as_chunks_mut().0.iter_mut();
        block.for_chunks(self.position, |cells| {
            let out = chunks.next().expect("there is room for every chunk");
            let mut missing = self.given_nulls(cells);
            let left = quick(cells, out);
            if left != 0 {
                missing |= cells.empty();
            }
            for row in set_bits(left & !missing) {
                match careful(cells, row)? {
                    Some(value) => out[row] = value,
                    None => missing |= 1 << row,
                }
            }
            set_bits(missing).for_each(|row| out[row] = T::default());
            nulls.push(missing, cells.count());
            Ok(())
        })?;
        values.truncate(start + block.rows());
        Ok(())
    }

    #[inline]
    fn given_nulls(&self, cells: &Cells) -> u64 {
        if self.rules.nulls.is_empty() {
            return 0;
        }
        (0..cells.count()).fold(0, |mask, row| {
            mask | u64::from(self.rules.is_given_null(&cells.text(row))) << row
        })
    }

    #[cold]
    fn place(&self, cells: &Cells, row: usize) -> Place {
        Place::new(cells.line(row), &self.name, &cells.text(row))
    }
}

impl Nulls {
    #[inline]
    fn push(&mut self, mask: u64, rows: usize) {
        if mask != 0 {
            let (word, shifted) = (self.rows / 64, u128::from(mask) << (self.rows % 64));
            self.words.resize(word + 2, 0);
            self.words[word] |= shifted as u64;
            self.words[word + 1] |= (shifted >> 64) as u64;
        }
        self.rows += rows;
    }
}
