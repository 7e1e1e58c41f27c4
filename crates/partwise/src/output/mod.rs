//! Writes answers. The bytes of every format depend on the rows alone, not on how they were cut
//! into batches.

mod arrow;
mod delimited;
mod file;
mod format;
mod json;
mod parquet;
mod row_groups;
mod table;
mod xlsx;

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Mutex;

use partwise_query::sync::lock;
use partwise_query::text::Printer;
use partwise_query::{Batch, Delivery, Error, Result, Schema, Sink};
use partwise_source::Record;

pub use file::OutputFile;
pub use format::Format;
pub use table::Screen;

type Destination<'a> = BufWriter<Box<dyn Write + Send + 'a>>;
type Step<'a> = Box<dyn FnOnce() -> io::Result<()> + Send + 'a>;

/// One format, once the columns are known.
trait Encoder: Send + Sync {
    /// As [`Sink::prepare`].
    fn prepare(&self, rows: Batch) -> io::Result<Step<'_>>;

    /// Writes what remains, and flushes.
    fn finish(self: Box<Self>) -> io::Result<()>;
}

/// A [`Sink`] that writes one answer in a [`Format`]. The output is complete only after
/// [`Writer::finish`].
pub struct Writer<'a> {
    format: Format,
    screen: Option<Screen>,
    place: String,
    record: Option<Record>,
    destination: Mutex<Option<Destination<'a>>>,
    encoder: Option<Box<dyn Encoder + 'a>>,
    file: Option<OutputFile>,
}

impl<'a> Writer<'a> {
    /// Writes to `out`, which needs no buffer of its own.
    pub fn new(format: Format, out: impl Write + Send + 'a) -> Self {
        Self {
            format,
            screen: None,
            place: "the answer".into(),
            record: None,
            destination: Mutex::new(Some(BufWriter::new(Box::new(out)))),
            encoder: None,
            file: None,
        }
    }

    /// Writes an [`OutputFile`], which appears at [`Writer::finish`].
    ///
    /// # Errors
    /// If no file can be created at `path`.
    pub fn create(format: Format, path: impl AsRef<Path>) -> Result<Self> {
        let place = path.as_ref().display().to_string();
        let file = OutputFile::create(path)?;
        let handle = file.as_file().try_clone();
        let handle = handle.map_err(|cause| Error::output(&place, cause))?;
        Ok(Self {
            place,
            file: Some(file),
            ..Self::new(format, handle)
        })
    }

    /// Fits a [`Format::Table`] to a screen.
    #[must_use]
    pub fn on_screen(mut self, screen: Screen) -> Self {
        self.screen = Some(screen);
        self
    }

    /// Says what errors call the output.
    pub(crate) fn called(self, place: String) -> Self {
        Self { place, ..self }
    }

    /// Puts `record` in the footer of a [`Format::Parquet`].
    pub(crate) fn recording(mut self, record: Record) -> Self {
        self.record = Some(record);
        self
    }

    /// Completes the output.
    ///
    /// # Errors
    /// If it cannot be written.
    ///
    /// # Panics
    /// If no answer was begun.
    pub fn finish(self) -> Result<()> {
        let finished = self.encoder.expect(BEGUN).finish();
        finished.map_err(|cause| Error::output(&self.place, cause))?;
        self.file.map_or(Ok(()), OutputFile::commit)
    }

    fn encoder(&self, schema: &Schema, out: Destination<'a>) -> io::Result<Box<dyn Encoder + 'a>> {
        use row_groups::RowGroups;
        // For the formats whose readers find columns by name.
        let mut keyed = schema.clone();
        keyed.make_names_unique();
        Ok(match self.format {
            Format::Table => Box::new(table::Table::new(schema, self.screen, out)),
            Format::Csv => Box::new(delimited::Delimited::new(schema, b',', out)?),
            Format::Tsv => Box::new(delimited::Delimited::new(schema, b'\t', out)?),
            Format::Json => Box::new(json::Json::array(keyed, out)?),
            Format::Jsonl => Box::new(json::Json::lines(keyed, out)),
            Format::Parquet => {
                let file = parquet::Parquet::new(&keyed, self.record.as_ref(), out)?;
                Box::new(RowGroups::new(keyed, file))
            }
            Format::Arrow => {
                let stream = arrow::Stream::new(keyed.to_arrow(), out)?;
                Box::new(RowGroups::new(keyed, stream))
            }
            Format::Xlsx => Box::new(xlsx::Workbook::new(schema, out)?),
        })
    }
}

const BEGUN: &str = "an answer begins before it has rows or ends";

impl Sink for Writer<'_> {
    fn begin(&mut self, schema: &Schema) -> Result<()> {
        let out = lock(&self.destination).take();
        let encoder = self.encoder(schema, out.expect("a writer takes one answer"));
        self.encoder = Some(encoder.map_err(|cause| Error::output(&self.place, cause))?);
        Ok(())
    }

    fn prepare(&self, rows: Batch) -> Result<Delivery<'_>> {
        let failed = |cause| Error::output(&self.place, cause);
        let step = self.encoder.as_ref().expect(BEGUN).prepare(rows);
        let step = step.map_err(failed)?;
        Ok(Box::new(move || step().map_err(failed)))
    }
}

fn printers<'a>(schema: &Schema, rows: &'a Batch) -> Vec<Printer<'a>> {
    let columns = rows.present().zip(&schema.fields);
    columns
        .map(|(column, field)| Printer::new(column, field.ty))
        .collect()
}

/// Appends each of `rows` rows with `print`, making room for all once the first few show their size.
fn print_rows(rows: usize, mut print: impl FnMut(usize, &mut Vec<u8>)) -> Vec<u8> {
    const SAMPLE_ROWS: usize = 64;
    let mut text = Vec::new();
    for row in 0..rows {
        if row == SAMPLE_ROWS {
            const MOST_BYTES_GUESSED: usize = 16 << 20;
            let guess = text.len() / SAMPLE_ROWS * (rows + rows / 8);
            text.reserve(guess.min(MOST_BYTES_GUESSED));
        }
        print(row, &mut text);
    }
    text
}
