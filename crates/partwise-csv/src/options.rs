//! What a caller can say about a file instead of leaving it to detection.

use std::fmt;
use std::io::Read;
use std::num::NonZeroU8;
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Result};

/// Settles what detection would otherwise decide. The default detects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The byte between fields.
    pub delimiter: Option<u8>,
    /// Whether the table's first row holds the names of its columns.
    pub header: Option<bool>,
    /// How many rows the header takes. The first has the names, and the others are passed over.
    pub header_rows: Option<NonZeroU8>,
    /// What to do with a later row that repeats the header. By default it is an error.
    pub repeated_headers: Option<RepeatedHeaders>,
    /// How many lines lie above the table.
    pub skip_rows: Option<u64>,
    /// How many lines that hold something lie below the table. The caller cuts the
    /// [`Footer`](crate::Footer) off, as that takes a pass over the file.
    pub skip_footer: Option<u64>,
    /// Texts that mean NULL in every column, text columns included.
    pub nulls: Vec<String>,
    /// The types of columns, by name, without regard to case.
    pub types: Vec<(String, Type)>,
    /// How dates or timestamps are written, in `strftime` notation.
    pub date_format: Option<String>,
    /// What stands between the whole and the fractional part of a number.
    pub decimal: Option<DecimalMark>,
    /// The encoding of a file that has no byte order mark and is not UTF-8.
    pub encoding: Option<Encoding>,
}

impl Options {
    /// Whether a file that starts with these bytes has to pass through [`Self::decode`].
    pub fn needs_decoding(&self, start: &[u8]) -> bool {
        encoding_rs::Encoding::for_bom(start)
            .map(|(marked, _)| marked)
            .or(self.encoding.map(|given| given.0))
            .is_some_and(|encoding| encoding != encoding_rs::UTF_8)
    }

    /// Turns `input` into UTF-8. A byte order mark overrides [`Self::encoding`].
    pub fn decode<R: Read>(&self, input: R) -> impl Read + use<R> {
        let given = self.encoding.map(|given| given.0);
        DecodeReaderBytesBuilder::new()
            .encoding(given.filter(|&encoding| encoding != encoding_rs::UTF_8))
            .bom_override(true)
            .utf8_passthru(true)
            .build(input)
    }

    /// Reads a delimiter as people type it: one character, `tab` or `\t`.
    pub fn parse_delimiter(text: &str) -> Result<u8> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            &[byte] if can_delimit(byte) => Ok(byte),
            _ => Err(bad_delimiter(text)),
        }
    }

    /// Reads `COLUMN=TYPE` as an entry of [`Self::types`].
    pub fn parse_column_type(text: &str) -> Result<(String, Type)> {
        let (column, name) = text
            .rsplit_once('=')
            .ok_or_else(|| Error::Option(format!("{text:?} is not of the form COLUMN=TYPE")))?;
        Ok((column.to_owned(), name.parse()?))
    }

    /// The type that is given for the column `name`.
    pub(crate) fn declared_type(&self, name: &str) -> Option<Type> {
        let is_named = |(column, _): &&(String, Type)| column.to_lowercase() == name.to_lowercase();
        self.types.iter().rfind(is_named).map(|&(_, given)| given)
    }

    /// Fails if no file could be read with these options.
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(delimiter) = self.delimiter.filter(|&byte| !can_delimit(byte)) {
            return Err(bad_delimiter(char::from(delimiter)));
        }
        let is_tall = self.header_rows.is_some_and(|rows| rows.get() > 1);
        if is_tall && self.repeated_headers == Some(RepeatedHeaders::Skip) {
            let problem = "a header of several rows cannot be skipped where it repeats; read the \
                           files apart, as with a glob";
            return Err(Error::Option(problem.into()));
        }
        Ok(())
    }
}

pub(crate) fn can_delimit(byte: u8) -> bool {
    byte.is_ascii() && !matches!(byte, 0 | b'"' | b'\n' | b'\r')
}

fn bad_delimiter(given: impl fmt::Debug) -> Error {
    Error::Option(format!(
        "{given:?} cannot be a delimiter: give `tab`, or one ASCII character that is neither a \
         quote nor a line end"
    ))
}

/// The type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// No value at all.
    Null,
    /// `true` or `false`.
    Bool,
    /// A 64-bit integer.
    Integer,
    /// A 64-bit float.
    Float,
    /// A day.
    Date,
    /// An instant, to the microsecond.
    Timestamp,
    /// UTF-8 text.
    Text,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null",
            Self::Bool => "boolean",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::Text => "text",
        })
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "boolean" | "bool" => Ok(Self::Bool),
            "integer" | "int" | "bigint" => Ok(Self::Integer),
            "float" | "double" => Ok(Self::Float),
            "date" => Ok(Self::Date),
            "timestamp" => Ok(Self::Timestamp),
            "text" | "varchar" | "string" => Ok(Self::Text),
            _ => Err(Error::Option(format!(
                "{name:?} is not a type: give boolean, integer, float, date, timestamp or text"
            ))),
        }
    }
}

/// What stands between the whole and the fractional part of a number. The other of the two marks
/// may then separate thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl FromStr for DecimalMark {
    type Err = Error;

    fn from_str(mark: &str) -> Result<Self> {
        match mark {
            "." | "point" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err(Error::Option(format!(
                "{mark:?} is not a decimal mark: give . or ,"
            ))),
        }
    }
}

/// What a row is that has the same names as the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepeatedHeaders {
    /// Another header, which is passed over.
    Skip,
    /// Data.
    Keep,
}

impl FromStr for RepeatedHeaders {
    type Err = Error;

    fn from_str(choice: &str) -> Result<Self> {
        match choice {
            "skip" => Ok(Self::Skip),
            "keep" => Ok(Self::Keep),
            _ => Err(Error::Option(format!(
                "{choice:?} is neither skip nor keep"
            ))),
        }
    }
}

/// A character encoding, parsed from a label of the WHATWG Encoding Standard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(label: &str) -> Result<Self> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
            .map(Self)
            .ok_or_else(|| {
                Error::Option(format!(
                    "{label:?} is not a known encoding: try windows-1252, latin1, shift_jis or \
                     utf-16le"
                ))
            })
    }
}
