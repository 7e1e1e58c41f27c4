//! Works out the type of a column from its values.
//!
//! Each value rules out the readings that it does not fit, and the column takes the first that is
//! left. The outcome therefore depends neither on the order of the values nor on which were seen
//! first: a reading chosen from a sample either fits the rest, and is the final one, or fails.

mod evidence;

use std::sync::Arc;

pub use evidence::Evidence;

use crate::cells::{CHUNK, Cells, set_bits};
use crate::value::number::Marks;
use crate::value::time::Order;
use crate::value::{Reading, Rules, is_null_word};
use crate::{Block, ColumnBuilder, DecimalMark, Error, Options, Place, Result, Type};

/// A set of [`Reading::BY_PREFERENCE`].
#[derive(Clone, Copy, Debug, PartialEq)]
struct Readings(u32);

impl Readings {
    const ALL: Self = Self((1 << Reading::BY_PREFERENCE.len()) - 1);

    #[inline]
    fn filter(self, mut keep: impl FnMut(Reading) -> bool) -> Self {
        let kept = set_bits(self.0.into()).filter(|&bit| keep(Reading::BY_PREFERENCE[bit]));
        Self(kept.fold(0, |set, bit| set | 1 << bit))
    }

    #[inline]
    fn first(self) -> Option<Reading> {
        Reading::BY_PREFERENCE
            .get(self.0.trailing_zeros() as usize)
            .copied()
    }

    #[inline]
    fn contains(self, reading: Reading) -> bool {
        self.filter(|other| other == reading).0 != 0
    }
}

/// A column, and what the values seen so far say about its type.
#[derive(Clone, Debug)]
pub struct Guess {
    name: Arc<str>,
    position: usize,
    rules: Arc<Rules>,
    /// Never empty.
    readings: Readings,
    /// Whether the file may come from a place where `1.234` is over a thousand.
    suspects_commas: bool,
    /// Whether `1,234` is over a thousand unless some value shows otherwise.
    trusts_points: bool,
    /// Whether every value of the column has been seen.
    concluded: bool,
    /// The last value that ruled a reading out.
    narrowed_by: Option<Box<Place>>,
    /// The first value that two of the readings disagree on.
    disputed: Option<Box<Place>>,
    /// The first of the words that mean NULL among numbers, while there is nothing else.
    null_word: Option<Box<Place>>,
}

impl Guess {
    pub(crate) fn new(
        name: &str,
        position: usize,
        delimiter: u8,
        options: &Options,
        rules: &Arc<Rules>,
    ) -> Self {
        let mut readings = Readings::ALL.filter(|reading| reading.is_allowed(options));
        let mut rules = Arc::clone(rules);
        if let Some(declared) = options.declared_type(name) {
            readings = readings.filter(|reading| reading.data_type() == declared);
            Arc::make_mut(&mut rules).declared = true;
        }
        Self {
            name: name.into(),
            position,
            rules,
            readings,
            suspects_commas: delimiter == b';',
            trusts_points: false,
            concluded: false,
            narrowed_by: None,
            disputed: None,
            null_word: None,
        }
    }

    /// The name from the header, made unique, or `column0`, `column1` and so on.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The narrowest type that fits the values seen.
    pub fn data_type(&self) -> Type {
        self.reading().data_type()
    }

    /// The value that made this column text, if one did.
    pub fn text_because(&self) -> Option<&Place> {
        let cause = self.narrowed_by.as_deref().or(self.null_word.as_deref());
        cause.filter(|_| self.data_type() == Type::Text)
    }

    /// Whether the values seen can be read in two ways, so that parsing must wait until more of
    /// them are [observed](Self::observe) or the guess is [concluded](Self::conclude).
    pub fn is_open(&self) -> bool {
        let only_null_words = self.reading() == Reading::Null && self.null_word.is_some();
        !self.concluded && (only_null_words || self.rival().is_some())
    }

    /// Takes this column's values in `block` into account. Fails if one is not UTF-8, or not of
    /// the type that the options give the column.
    pub fn observe(&mut self, block: &Block) -> Result<()> {
        let is_utf8 = block.is_utf8();
        if is_utf8 && self.reading() == Reading::Text {
            return Ok(());
        }
        let name = Arc::clone(&self.name);
        block.for_chunks(self.position, |cells| {
            let (mut left, mut is_sifted) = (cells.all(), false);
            while left != 0 && !(is_utf8 && self.reading() == Reading::Text) {
                if !is_sifted && let Some(telling) = self.telling(cells) {
                    (left, is_sifted) = (left & telling, true);
                    continue;
                }
                let row = left.trailing_zeros() as usize;
                left &= left - 1;
                let text = cells.text(row);
                let place = || Place::new(cells.line(row), &name, &text);
                if !is_utf8 && str::from_utf8(&text).is_err() {
                    // Whatever its encoding, this is no number.
                    self.narrow(
                        self.readings.filter(|reading| reading == Reading::Text),
                        place,
                    )?;
                    return Err(Error::NotUtf8(place()));
                }
                if !self.rules.is_given_null(&text) {
                    self.observe_value(text.trim_ascii(), place)?;
                }
            }
            Ok(())
        })
    }

    /// The cells that may still rule a reading out, if the quick parsers can tell them from the others.
    fn telling(&self, cells: &Cells) -> Option<u64> {
        match self.reading() {
            Reading::Integer(Marks::Plain) => Some(cells.integers(&mut [0; CHUNK])),
            Reading::Float(Marks::Plain) if self.proven_mark().is_some() => {
                Some(cells.floats(b'.', &mut [0.0; CHUNK]))
            }
            // Every order reads these alike, and a given format has been ruled out.
            Reading::Timestamp(Order::Evident) => Some(cells.timestamps(&mut [0; CHUNK])),
            Reading::Date(Order::Evident) => Some(cells.dates(&mut [0; CHUNK])),
            _ => None,
        }
    }

    #[inline]
    fn observe_value(&mut self, text: &[u8], place: impl Fn() -> Place) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        if is_null_word(text) {
            if self.reading() == Reading::Null && self.null_word.is_none() {
                self.null_word = Some(place().into());
            }
            return Ok(());
        }
        // Once the plain spelling fits, so do the others that include it.
        let (mut integer, mut float) = (false, false);
        let fitting = self.readings.filter(|reading| {
            let implied = match reading {
                Reading::Integer(_) => integer,
                Reading::Float(marks) => {
                    float && marks == Marks::Point || integer && text.len() < 16
                }
                _ => false,
            };
            let fits = implied || self.rules.read(reading, text).is_some();
            integer |= fits && reading == Reading::Integer(Marks::Plain);
            float |= fits && reading == Reading::Float(Marks::Plain);
            fits
        });
        self.narrow(fitting, &place)?;
        if self.disputed.is_none() && !integer && self.is_disputed(text) {
            self.disputed = Some(place().into());
        }
        Ok(())
    }

    #[inline]
    fn narrow(&mut self, fitting: Readings, place: impl Fn() -> Place) -> Result<()> {
        if fitting.0 == 0 {
            return Err(Error::Misfit(place(), self.data_type()));
        }
        if fitting != self.readings {
            self.readings = fitting;
            self.narrowed_by = Some(place().into());
        }
        Ok(())
    }

    /// Whether two of the remaining readings give `text` different values.
    fn is_disputed(&self, text: &[u8]) -> bool {
        let rivals = [
            [Reading::Float(Marks::Point), Reading::Float(Marks::Comma)],
            [
                Reading::Date(Order::DayFirst),
                Reading::Date(Order::MonthFirst),
            ],
            [
                Reading::Timestamp(Order::DayFirst),
                Reading::Timestamp(Order::MonthFirst),
            ],
        ];
        rivals.into_iter().any(|[a, b]| {
            self.readings.contains(b)
                && self.readings.contains(a)
                && self.rules.read(a, text) != self.rules.read(b, text)
        })
    }

    /// Says that every value has been observed. Fails if they can still be read in two ways.
    pub fn conclude(&mut self) -> Result<()> {
        if let (Some(rival), Some(place)) = (self.rival(), self.disputed.as_deref()) {
            return Err(match rival {
                Reading::Float(_) => Error::AmbiguousNumber(place.clone()),
                _ => Error::AmbiguousDate(place.clone()),
            });
        }
        if self.reading() == Reading::Null && self.null_word.is_some() {
            // With no number beside it, `NA` is as likely North America.
            self.widen(Type::Text);
        }
        self.concluded = true;
        Ok(())
    }

    /// Makes the column `wanted`, as when another file has that type, or text if a value that was
    /// seen does not fit. A type given in the options stays, unless text is wanted.
    pub fn widen(&mut self, wanted: Type) {
        if wanted == self.data_type() {
            return;
        }
        if wanted == Type::Text {
            self.readings = Readings::ALL;
        }
        let wider = self
            .readings
            .filter(|reading| match (wanted, reading.data_type()) {
                (Type::Null, _) | (_, Type::Text) => true,
                (Type::Integer, Type::Float) | (Type::Date, Type::Timestamp) => true,
                (wanted, own) => wanted == own,
            });
        if wider.0 != 0 {
            self.readings = wider;
        }
    }

    /// The decimal mark that this column's values prove.
    fn proven_mark(&self) -> Option<DecimalMark> {
        let commas = self.readings.contains(Reading::Float(Marks::Comma));
        match self.reading() {
            Reading::Float(Marks::Comma) => Some(DecimalMark::Comma),
            Reading::Float(_) if !commas => Some(DecimalMark::Point),
            _ => None,
        }
    }

    /// Lets the columns that prove a decimal mark speak for those that leave it open.
    ///
    /// Only a comma between the fields too makes `1,234` a thousand: a German file may well
    /// have fuel prices such as `1,659` beside coordinates such as `52.5201`.
    pub(crate) fn share_marks(columns: &mut [Self], delimiter: u8) {
        let is_proven = |mark| columns.iter().any(|one| one.proven_mark() == Some(mark));
        let (points, commas) = (is_proven(DecimalMark::Point), is_proven(DecimalMark::Comma));
        for column in columns {
            column.suspects_commas = commas || column.suspects_commas && !points;
            column.trusts_points = points && !commas && delimiter == b',';
        }
    }

    /// Something to parse this column with, as the type guessed so far.
    pub fn builder(&self) -> ColumnBuilder {
        let (name, rules) = (Arc::clone(&self.name), Arc::clone(&self.rules));
        ColumnBuilder::new(name, self.position, self.reading(), rules)
    }

    #[inline]
    fn reading(&self) -> Reading {
        self.readings.first().unwrap_or(Reading::Text)
    }

    /// Another reading that is as likely as the chosen one.
    fn rival(&self) -> Option<Reading> {
        let rival = match self.reading() {
            Reading::Integer(Marks::Point) | Reading::Float(Marks::Point)
                if !self.trusts_points =>
            {
                Reading::Float(Marks::Comma)
            }
            Reading::Float(Marks::Plain) if self.suspects_commas => Reading::Float(Marks::Comma),
            Reading::Date(Order::DayFirst) => Reading::Date(Order::MonthFirst),
            Reading::Timestamp(Order::DayFirst) => Reading::Timestamp(Order::MonthFirst),
            _ => return None,
        };
        self.readings.contains(rival).then_some(rival)
    }
}
