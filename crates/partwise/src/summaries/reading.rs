//! Reduces one input, or the new end of one, to saved parts.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use partwise_engine::{Progress, Receipt};
use partwise_query::source::Source;
use partwise_query::sync::{lock, unlocked};
use partwise_query::{Error, Field, Result, Schema, Type};
use partwise_source::csv::CsvFile;
use partwise_source::unite;
use partwise_store::{Hash, Head, Input, Part, Reading, Shape, Shapes, Store};

use super::exact::Exact;
use super::fingerprint::{Fingerprint, hash_of};
use super::listing::Listed;
use super::{nanos_since_1970, now_in_micros};
use crate::Session;
use crate::restart::with_restarts;

/// A file that changed less than this many nanoseconds ago may be in the middle of a write.
const WRITING: i64 = 60_000_000_000;

/// What an input's rows come from.
pub(super) enum Raw {
    File(Box<(Listed, Fingerprint)>),
    Other(Arc<dyn Source>),
}

/// Reads inputs into one summary. Several threads may share it.
pub(super) struct Reader<'a> {
    pub(super) session: &'a Session,
    pub(super) store: &'a Store,
    pub(super) shapes: &'a Shapes,
    pub(super) head: Mutex<Head>,
    /// The columns of all inputs, as far as they are known.
    pub(super) table: Schema,
    pub(super) receipts: Mutex<Vec<Receipt>>,
}

/// Stands for the options that change how a file reads.
pub(super) fn options_of(session: &Session) -> String {
    match &session.options.source.csv.format {
        none if *none == Default::default() => String::new(),
        given => format!("{given:?}"),
    }
}

/// Whether the input ends in a line that could not be read.
pub(super) fn is_waiting(input: &Input) -> bool {
    input
        .whole_bytes
        .is_some_and(|whole| whole < input.content.bytes)
        && input.parts.last().is_some_and(|part| !part.is_open)
}

impl Raw {
    /// The columns that the first rows suggest. An unfinished last line has no say.
    pub(super) fn columns(&self, session: &Session) -> Result<Schema> {
        match self {
            Self::Other(source) => source.schema(),
            Self::File(file) => match file.1.line_bytes {
                Some(0) | None => file.0.file.open(&session.options.source)?.schema(),
                Some(end) => open_range(session, &file.0, 0..end)?.schema(),
            },
        }
    }
}

/// The records of a plain CSV file in `bytes`. What follows them is not even sampled.
fn open_range(session: &Session, file: &Listed, bytes: Range<u64>) -> Result<Arc<dyn Source>> {
    let csv = CsvFile::open_up_to(&file.file.path, bytes.end, &session.options.source.csv)?;
    let csv = csv
        .with_range(bytes)
        .ok_or_else(|| super::fingerprint::changed(&file.name))?;
    Ok(file.file.with_folders(Arc::new(csv)))
}

impl Reader<'_> {
    /// Brings the parts of `input` up to date with `raw`, going on from its `whole_bytes` if it
    /// has any. Returns why its last line has to wait, if it does.
    pub(super) fn read(
        &self,
        input: &mut Input,
        raw: &Raw,
        progress: &Progress,
    ) -> Result<Option<Error>> {
        input.read_at = now_in_micros();
        let (file, print) = match raw {
            Raw::Other(source) => return self.whole(input, source, progress).map(|()| None),
            Raw::File(file) => &**file,
        };
        let outcome = self.file(input, file, print, progress);
        // A file that changed can fail in any way.
        print.confirm(file, &self.session.options.source)?;
        outcome
    }

    fn file(
        &self,
        input: &mut Input,
        file: &Listed,
        print: &Fingerprint,
        progress: &Progress,
    ) -> Result<Option<Error>> {
        let length = print.content.bytes;
        let Some(lines) = print.line_bytes.filter(|&lines| lines > 0) else {
            let source = match print.line_bytes {
                Some(_) => open_range(self.session, file, 0..length)?,
                None => file.file.open(&self.session.options.source)?,
            };
            return self.whole(input, &source, progress).map(|()| None);
        };
        let is_young = nanos_since_1970(SystemTime::now()) - file.stamp.modified < WRITING;
        input.parts.retain(|part| !part.is_open);
        let whole_file = |input: &mut Input| {
            let source = open_range(self.session, file, 0..length)?;
            self.whole(input, &source, progress).map(|()| None)
        };
        if let Err(error) = self.records(input, file, lines, progress) {
            if !is_about_rows(&error) || lines == length && !is_young {
                return Err(error);
            }
            // The last line may settle an ambiguity, or the last line end may be within quotes.
            if lines < length && whole_file(input).is_ok() {
                return Ok(None);
            }
            let unquoted = last_unquoted_line_end(file, input.whole_bytes.unwrap_or(0)..lines);
            match unquoted.ok().filter(|&end| 0 < end && end < lines) {
                Some(end) => self.records(input, file, end, progress)?,
                None => return Err(error),
            }
        }
        match input.whole_bytes.filter(|&end| end < length) {
            None => Ok(None),
            Some(end) => match self.last_line(input, file, end..length, is_young, progress) {
                Ok(true) => Ok(None),
                Ok(false) => whole_file(input),
                Err(error) if is_about_rows(&error) => Ok(Some(error)),
                Err(error) => Err(error),
            },
        }
    }

    fn whole(
        &self,
        input: &mut Input,
        source: &Arc<dyn Source>,
        progress: &Progress,
    ) -> Result<()> {
        input.parts = vec![self.reduce(&input.name, source, progress)?.0];
        (input.header, input.whole_bytes) = (header_of(&source.schema()?), None);
        Ok(())
    }

    /// Reads the records that end before `end` and are not yet among the input's parts.
    fn records(
        &self,
        input: &mut Input,
        file: &Listed,
        end: u64,
        progress: &Progress,
    ) -> Result<()> {
        if let Some(start) = input.whole_bytes.filter(|_| input.rows() > 0) {
            if start >= end {
                return Ok(());
            }
            let source = open_range(self.session, file, start..end)?;
            if self.extend(input, &source, progress)? {
                input.whole_bytes = Some(end);
                return Ok(());
            }
        }
        self.whole(input, &open_range(self.session, file, 0..end)?, progress)?;
        input.whole_bytes = Some(end);
        Ok(())
    }

    /// Adds the rows of `source` to the input, unless they change how its earlier rows read.
    pub(super) fn extend(
        &self,
        input: &mut Input,
        source: &Arc<dyn Source>,
        progress: &Progress,
    ) -> Result<bool> {
        let Some((part, shape)) = self.sequel(input, source, progress)? else {
            return Ok(false);
        };
        input.parts.push(part);
        self.store.fold(&shape, &mut input.parts).map(|()| true)
    }

    /// Counts a last line that has no line end, for now, as [`Self::extend`] would.
    fn last_line(
        &self,
        input: &mut Input,
        file: &Listed,
        bytes: Range<u64>,
        is_young: bool,
        progress: &Progress,
    ) -> Result<bool> {
        let source = open_range(self.session, file, bytes)?;
        let Some((part, shape)) = self.sequel(input, &source, progress)? else {
            return Ok(false);
        };
        // Half a date or half a `true` is text, and would make text of the whole column.
        let is_plain = |ty| !matches!(ty, Type::Null | Type::Text);
        let changed = self.changed_column(input, &part, &shape, |old, new| {
            is_plain(old) && new == Type::Text
        });
        if let Some(column) = changed.filter(|_| is_young) {
            let cause = format!("it would make column {column:?} text");
            return Err(Error::Value(cause));
        }
        input.parts.push(Part {
            is_open: true,
            ..part
        });
        Ok(true)
    }

    fn sequel(
        &self,
        input: &Input,
        source: &Arc<dyn Source>,
        progress: &Progress,
    ) -> Result<Option<(Part, Arc<Shape>)>> {
        if header_of(&source.schema()?) != input.header {
            return Ok(None);
        }
        let (part, shape) = self.reduce(&input.name, source, progress)?;
        // `NA` is text until a number joins it.
        let reads_anew = |old, new| old == Type::Text && !matches!(new, Type::Null | Type::Text);
        let changed = self.changed_column(input, &part, &shape, reads_anew);
        Ok(changed.is_none().then_some((part, shape)))
    }

    /// A column whose own type in an earlier part of the input and in `part` pass the test.
    fn changed_column(
        &self,
        input: &Input,
        part: &Part,
        shape: &Shape,
        test: impl Fn(Type, Type) -> bool,
    ) -> Option<String> {
        let readings = &lock(&self.head).readings;
        let used = shape.used_columns().into_iter();
        let mut used = used.map(|at| &readings[part.reading].own.fields[at]);
        let changed = used.find(|new| {
            let mut earlier = input.parts.iter().map(|part| &readings[part.reading].own);
            earlier.any(|old| {
                old.find(&new.name)
                    .is_some_and(|at| test(old.fields[at].ty, new.ty))
            })
        });
        changed.map(|field| field.name.clone())
    }

    /// Reduces `source` in its own types if their partials will do for the table's. It can then
    /// stay as it is when the input that widened a column is corrected or forgotten.
    fn reduce(
        &self,
        name: &str,
        source: &Arc<dyn Source>,
        progress: &Progress,
    ) -> Result<(Part, Arc<Shape>)> {
        with_restarts(|| {
            let found = source.schema()?;
            let wide = self.shapes.over(&unite([&self.table, &found]));
            let wide = wide.map_err(|error| match error {
                Error::Query(cause) => Error::input(name, cause),
                other => other,
            })?;
            let mut own = wide.columns().clone();
            for at in wide.used_columns() {
                let name = &own.fields[at].name;
                let ty = found
                    .find(name)
                    .map_or(Type::Null, |at| found.fields[at].ty);
                own.fields[at] = Field::new(name, ty);
            }
            let narrow = self.shapes.over(&own).ok();
            let shape = narrow.filter(|it| it.widens_to(&wide)).unwrap_or(wide);

            let chunks = Mutex::new(Vec::new());
            let save = |partials: partwise_query::aggregate::Partials| {
                if partials.keys.rows > 0 {
                    let chunk = self.store.put(&shape, &partials)?;
                    lock(&chunks).push(chunk);
                }
                Ok(())
            };
            let plan = shape.over(Arc::new(Exact(source.clone())));
            let receipt = match self.session.engine.reduce(&plan, save, progress) {
                Err(Error::Value(cause)) => return Err(Error::input(name, cause)),
                outcome => outcome?,
            };
            let chunks = unlocked(chunks);
            let matched = chunks
                .iter()
                .filter(|it| it.grouping == 0)
                .map(|it| it.rows);
            let part = Part {
                reading: lock(&self.head).number_of(Reading {
                    columns: shape.columns().clone(),
                    own,
                    options: options_of(self.session),
                }),
                rows: (receipt.rows_in_source.or(receipt.rows_scanned)).unwrap_or(matched.sum()),
                is_open: false,
                chunks,
            };
            lock(&self.receipts).push(receipt);
            Ok((part, shape))
        })
    }
}

/// Whether the rows are to blame, and not the summary's file or the user.
fn is_about_rows(error: &Error) -> bool {
    matches!(error, Error::Input { .. } | Error::Value(_))
}

fn header_of(columns: &Schema) -> Hash {
    hash_of(columns.fields.iter().map(|field| &*field.name))
}

/// The offset after the last line end in `bytes` that an even number of quotes precede.
fn last_unquoted_line_end(file: &Listed, bytes: Range<u64>) -> io::Result<u64> {
    let mut text = std::fs::File::open(&file.file.path)?;
    text.seek(SeekFrom::Start(bytes.start))?;
    let (mut end, mut is_quoted) = (bytes.start, false);
    for (at, byte) in bytes.zip(BufReader::new(text).bytes()) {
        match byte? {
            b'"' => is_quoted = !is_quoted,
            b'\n' | b'\r' if !is_quoted => end = at + 1,
            _ => {}
        }
    }
    Ok(end)
}
