//! One CSV file as a table.
//!
//! Reading rests on two guesses: the types of the columns, taken from the first rows, and the
//! start of each split. When anything goes wrong, in any split, the file is surveyed from its
//! beginning by one thread. That finds either the file's first real fault, with its line, or better
//! guesses to restart with, so no outcome depends on which split met the trouble.

mod columns;
mod growing;
mod gzip;
mod input;
pub(crate) mod portion;
mod scan;
mod splits;
mod survey;

use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

pub use partwise_csv::{DecimalMark, Encoding, Options, RepeatedHeaders, Type};
use partwise_csv::{Guess, Layout};
use partwise_query::source::{Request, Scan, Source};
use partwise_query::sync::lock;
use partwise_query::{Error, Field, Result, Schema};

use input::Input;

/// How to read CSV files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CsvOptions {
    /// What to take as given instead of detecting it.
    pub format: Options,
    /// How many bytes of text one worker reads at a time. No answer depends on it.
    pub split_bytes: u64,
}

impl Default for CsvOptions {
    fn default() -> Self {
        Self {
            format: Options::default(),
            split_bytes: 2 << 20,
        }
    }
}

/// A CSV file, plain or compressed with gzip or zstd. It is open only while it is being read, and
/// bytes appended after [`CsvFile::open`] are not seen.
pub struct CsvFile {
    input: Input,
    layout: Layout,
    split_bytes: u64,
    /// Whether a last row of totals is an error, because the options say nothing of it.
    minds_totals: bool,
    /// The records that start in here are read. The first starts at its start.
    range: Range<u64>,
    /// Whether others read what lies outside `range`, so that a survey stays within it.
    is_portion: bool,
    /// The lines of the table before a portion, if they are known.
    lines_before: u64,
    known: Mutex<Known>,
}

/// What reading has taught so far.
struct Known {
    columns: Vec<Guess>,
    /// The proven starts of the first splits.
    starts: Vec<u64>,
    surveyed: bool,

    /// Where the last record ends, once some reading got there.
    end: Option<portion::Mark>,
    /// The columns of which a portion has observed every value.
    seen_whole: Vec<usize>,
}

impl CsvFile {
    /// Reads the beginning of the file. A pipe is copied to a temporary file first.
    ///
    /// # Errors
    /// If it cannot be read, or its header is broken.
    pub fn open(path: &Path, options: &CsvOptions) -> Result<Self> {
        Self::new(Input::open(path, &options.format)?, options)
    }

    /// Copies standard input to a temporary file that has no name, and opens that.
    ///
    /// # Errors
    /// As [`Self::open`].
    pub fn stdin(options: &CsvOptions) -> Result<Self> {
        Self::piped("standard input", std::io::stdin().lock(), options)
    }

    fn new(input: Input, options: &CsvOptions) -> Result<Self> {
        let text = input
            .text(0)
            .map_err(|cause| Error::input(&input.name, cause))?;
        let layout = Layout::detect(text, &options.format);
        let layout = layout.map_err(|cause| Error::input(&input.name, cause))?;
        let start = layout.data_start();
        Ok(Self {
            split_bytes: options.split_bytes.max(1),
            minds_totals: options.format.skip_footer.is_none(),
            range: start..if input.is_plain() {
                input.footer.map_or(input.length, |footer| footer.start)
            } else {
                u64::MAX
            },
            is_portion: false,
            lines_before: 0,
            known: Mutex::new(Known {
                columns: layout.columns().to_vec(),
                starts: vec![start],
                surveyed: false,

                end: None,
                seen_whole: Vec::new(),
            }),
            layout,
            input,
        })
    }

    /// Leaves only the records that start within `bytes`. The range must begin at 0 or at a
    /// record, such as the first that the file has gained since it was last read. Gives `None` if
    /// the file is compressed, is not UTF-8 or has a footer, and so can only be read whole.
    pub fn with_range(mut self, bytes: Range<u64>) -> Option<Self> {
        self.input.is_extensible().then_some(())?;
        let start = bytes
            .start
            .clamp(self.layout.data_start(), self.input.length);
        self.range = start..bytes.end.clamp(start, self.input.length);
        self.known().starts = vec![start];
        Some(self)
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        lock(&self.known)
    }

    /// How many pieces a plain file is cut into.
    fn split_count(&self) -> usize {
        (self.range.end - self.range.start).div_ceil(self.split_bytes) as usize
    }

    /// Split `number` of a plain file has the records that start from here to the next such place.
    fn cut(&self, number: usize) -> u64 {
        let length = self.split_bytes.saturating_mul(number as u64);
        self.range.start.saturating_add(length).min(self.range.end)
    }

    fn fault(&self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::input(&self.input.name, cause)
    }
}

impl Source for CsvFile {
    fn schema(&self) -> Result<Schema> {
        let field = |guess: &Guess| Field {
            text_because: guess
                .text_because()
                .map(|place| format!("{}, {place} (see --null and --type)", self.input.name)),
            ..Field::new(guess.name(), columns::query_type(guess.data_type()))
        };
        Ok(self.known().columns.iter().map(field).collect())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        Ok(vec![Box::new(scan::CsvScan::new(self, request)?)])
    }
}
