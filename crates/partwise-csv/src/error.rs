//! What can be wrong with a file, and where.

use std::fmt;

use crate::{MAX_COLUMNS, MAX_RECORD_BYTES, Type};

/// Why a file cannot be read. Messages name the remedy as the `partwise` command spells it; each
/// flag has a field of the same name in [`Options`](crate::Options).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each variant is")]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Option(String),
    #[error(
        "line {line} has {found} field{} where the table has {expected}; mend the line, or set \
         --delimiter, --skip-rows or --skip-footer",
        if *found == 1 { "" } else { "s" }
    )]
    FieldCount {
        line: u64,
        found: usize,
        expected: usize,
    },
    #[error("line {line}: a quote is opened and never closed")]
    UnclosedQuote { line: u64 },
    #[error(
        "line {line}: text follows the closing quote of a field; close the field's quote, and \
         write a quote inside it as \"\""
    )]
    TextAfterQuote { line: u64 },
    #[error(
        "line {line}: a record is longer than the limit of {} MiB; is a quote left open?",
        MAX_RECORD_BYTES >> 20
    )]
    RecordTooLong { line: u64 },
    #[error("line {line} has {found} fields, and the limit is {MAX_COLUMNS}")]
    TooManyColumns { line: u64, found: usize },
    #[error("line {line} is not UTF-8 text; if this is a CSV file, set --encoding")]
    HeaderNotText { line: u64 },
    #[error("{0} is not UTF-8; set --encoding, for example to windows-1252")]
    NotUtf8(Place),
    #[error("{0} is not of type {1}; mend the value, or set --type or --null")]
    Misfit(Place, Type),
    #[error("{0} could have the day or the month first; set --date-format to %d/%m/%Y or %m/%d/%Y")]
    AmbiguousDate(Place),
    #[error("{0} could have a decimal mark or a thousands separator; set --decimal to . or ,")]
    AmbiguousNumber(Place),
    #[error(
        "{0} is the total of the rows above, which would count twice; set --skip-footer to 1 to \
         leave that row out, or to 0 to keep it"
    )]
    TotalRow(Place),
    #[error(
        "line {line} repeats the header, as when files are joined end to end; name the files with \
         a glob, or set --repeated-headers to skip such rows or to keep them as data"
    )]
    RepeatedHeader { line: u64 },
    #[error(
        "{0} stands above numbers or dates, as in a row of units or a second header; set \
         --header-rows to {1} to leave that row out or to 1 to keep it, or --skip-rows if it has \
         the names"
    )]
    UnitsRow(Place, u64),
    #[error("one batch holds more than 2 GiB of text; take the columns more often")]
    BatchTooLarge,
}

/// The result of reading CSV.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One value of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Place {
    /// The line on which the value starts, counting from 1.
    pub line: u64,
    /// The name of its column.
    pub column: String,
    /// The value, or its beginning if it is long.
    pub value: String,
}

impl Place {
    const SHOWN_CHARS: usize = 60;

    pub(crate) fn new(line: u64, column: &str, value: &[u8]) -> Self {
        let start = String::from_utf8_lossy(&value[..value.len().min(8 * Self::SHOWN_CHARS)]);
        let mut chars = start.chars();
        let mut value: String = chars.by_ref().take(Self::SHOWN_CHARS).collect();
        value.extend(chars.next().map(|_| '…'));
        Self {
            line,
            column: column.to_owned(),
            value,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Debug formatting escapes control characters, which a terminal would act on.
        write!(
            f,
            "line {}, column {:?}: {:?}",
            self.line, self.column, self.value
        )
    }
}
