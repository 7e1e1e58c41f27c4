//! Cuts a file into pieces, and reads one.

use std::io::{self, Read};

use partwise_csv::{MAX_RECORD_BYTES, Reader};
use partwise_query::source::{BATCH_ROWS, Piece, Split, Splits};
use partwise_query::{Error, Result};

use super::CsvFile;
use super::input::Text;
use super::scan::CsvScan;

/// How much of the file a guess at a split's start looks at, unless its lines are longer.
const WINDOW_BYTES: u64 = 16 << 10;

/// A batch of long rows is handed over when it covers this much text.
const BATCH_BYTES: u64 = 2 << 20;

/// A compressed file of up to this many splits' size is left to one worker, so that a folder of
/// such files is decompressed in parallel.
const SMALL_STREAM_SPLITS: u64 = 4;

pub(super) fn list<'a>(scan: &'a CsvScan<'a>) -> Result<Splits<'a>> {
    let file = scan.file;
    let split = move |number, size, part| -> Result<Box<dyn Split + 'a>> {
        Ok(Box::new(CsvSplit {
            scan,
            number,
            size,
            part,
        }))
    };
    if file.input.is_plain() {
        scan.tally().splits = Some(file.split_count());
        let size = |number| file.cut(number + 1) - file.cut(number);
        let numbers = 0..file.split_count();
        return Ok(Box::new(
            numbers.map(move |number| split(number, size(number), Part::Cut)),
        ));
    }
    if file.input.length / SMALL_STREAM_SPLITS <= file.split_bytes {
        scan.tally().splits = Some(1);
        return Ok(Box::new(
            [split(0, file.input.length, Part::Whole)].into_iter(),
        ));
    }
    let mut runs = Runs::new(file).map_err(|cause| file.fault(cause))?;
    let mut number = 0;
    Ok(Box::new(std::iter::from_fn(move || {
        match runs.next_run() {
            Ok(Some((size, part))) => {
                number += 1;
                Some(split(number - 1, size, part))
            }
            Ok(None) => {
                scan.tally().splits = Some(number);
                None
            }
            Err(cause) => Some(Err(file.fault(cause))),
        }
    })))
}

/// Decompresses a file into runs of whole records.
struct Runs<'a> {
    file: &'a CsvFile,
    /// `None` after the end.
    text: Option<Text>,
    /// The beginning of a record, which starts at `offset`.
    rest: Vec<u8>,
    offset: u64,
    /// How much of the stored file earlier runs account for.
    counted: u64,
}

impl<'a> Runs<'a> {
    fn new(file: &'a CsvFile) -> io::Result<Self> {
        Ok(Self {
            file,
            text: Some(file.input.text(file.range.start)?),
            rest: Vec::new(),
            offset: file.range.start,
            counted: 0,
        })
    }

    /// The next run, and its share of the stored bytes.
    fn next_run(&mut self) -> io::Result<Option<(u64, Part)>> {
        let Some(mut text) = self.text.take() else {
            return Ok(None);
        };
        let mut run = std::mem::take(&mut self.rest);
        let mut stored = self.file.input.length;
        // A longer record is handed over as it is, and refused by the reader.
        while run.len() <= MAX_RECORD_BYTES {
            let more = self
                .file
                .split_bytes
                .clamp(run.len() as u64, MAX_RECORD_BYTES as u64);
            run.reserve(more as usize);
            if text.by_ref().take(more).read_to_end(&mut run)? < more as usize {
                break;
            }
            if let whole @ 1.. = self.file.layout.whole_records(&run) {
                self.rest = run.split_off(whole);
                stored = text.stored_offset();
                self.text = Some(text);
                break;
            }
        }
        let offset = self.offset;
        self.offset += run.len() as u64;
        let size = stored - std::mem::replace(&mut self.counted, stored);
        Ok(Some((size, Part::Run(offset, run))))
    }
}

impl CsvFile {
    /// Where the first record from `cut` on is likely to start.
    pub(super) fn guess_start(&self, cut: u64) -> io::Result<u64> {
        let from = cut - 1;
        let (mut text, mut window) = (self.input.text(from)?, Vec::new());
        loop {
            let more = WINDOW_BYTES.max(window.len() as u64);
            window.reserve(more as usize);
            let read = text.by_ref().take(more).read_to_end(&mut window)?;
            if let Some(start) = self.layout.guess_record_start(&window) {
                return Ok(from + start as u64);
            }
            if read == 0 || window.len() > MAX_RECORD_BYTES {
                return Ok(from + window.len() as u64);
            }
        }
    }
}

enum Part {
    /// The records of a plain file that start between two cuts.
    Cut,
    /// All of a file that is not plain.
    Whole,
    /// Whole records of such a file, and their offset in its text.
    Run(u64, Vec<u8>),
}

/// What one split held.
#[derive(Default)]
struct Seen {
    rows: u64,
    blank_rows: u64,
    repeated_headers: u64,
    /// Of its last row.
    total_label: Option<usize>,
}

struct CsvSplit<'a> {
    scan: &'a CsvScan<'a>,
    number: usize,
    size: u64,
    part: Part,
}

impl CsvSplit<'_> {
    /// The text from the split's first record on, the offset of that, and where to stop.
    fn open(&self) -> io::Result<(Box<dyn Read + '_>, u64, u64)> {
        let file = self.scan.file;
        let (start, stop) = match &self.part {
            Part::Run(offset, run) => return Ok((Box::new(&run[..]), *offset, u64::MAX)),
            Part::Whole => (file.range.start, u64::MAX),
            Part::Cut => {
                let proven = file.known().starts.get(self.number).copied();
                let start = proven.map_or_else(|| file.guess_start(file.cut(self.number)), Ok)?;
                (start, file.cut(self.number + 1))
            }
        };
        Ok((Box::new(file.input.text(start)?), start, stop))
    }

    /// Hands over the rows of `reader`, noting what it meets in `seen`.
    fn deliver(
        &self,
        reader: &mut Reader<impl Read>,
        seen: &mut Seen,
        consume: &mut dyn FnMut(Piece) -> Result<()>,
    ) -> Result<()> {
        let scan = self.scan;
        let mut builders = scan.builders()?;
        let (mut rows, mut batch_start) = (0, reader.offset());
        loop {
            let parsed = reader.next_block().and_then(|block| {
                let Some(block) = block else { return Ok(false) };
                builders
                    .iter_mut()
                    .try_for_each(|builder| builder.append(&block))?;
                rows += block.rows();
                seen.blank_rows += block.blank_rows() as u64;
                seen.repeated_headers += block.repeated_headers() as u64;
                if block.rows() > 0 {
                    seen.total_label = block.total_label();
                }
                Ok(true)
            });
            let more = parsed.map_err(|trouble| scan.recover(trouble, reader.offset()))?;
            let full = 2 * rows >= BATCH_ROWS || reader.offset() - batch_start >= BATCH_BYTES;
            if rows > 0 && (full || !more) {
                seen.rows += rows as u64;
                consume(Piece::Rows(scan.batch(&mut builders, rows)?))?;
                (rows, batch_start) = (0, reader.offset());
            }
            if !more {
                return Ok(());
            }
        }
    }
}

impl Split for CsvSplit<'_> {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let (scan, file) = (self.scan, self.scan.file);
        let (text, start, stop) = self.open().map_err(|cause| file.fault(cause))?;
        let mut reader = file.layout.reader(text, start);
        reader.stop_at(stop);
        let (mut seen, first_line) = (Seen::default(), reader.line());
        let outcome = self.deliver(&mut reader, &mut seen, consume);

        let is_cut = matches!(self.part, Part::Cut);
        let mut tally = scan.tally();
        tally.rows += seen.rows;
        tally.blank_rows += seen.blank_rows;
        tally.repeated_headers += seen.repeated_headers;
        tally.lines += reader.line() - first_line;
        if seen.rows > 0 {
            tally.last_row = tally.last_row.max(Some((self.number, seen.total_label)));
        }
        tally.bytes += if is_cut {
            reader.offset() - start
        } else {
            self.size
        };

        let end = if outcome.is_ok() {
            reader.offset()
        } else {
            u64::MAX
        };
        tally.ranges.push((self.number, start..end));
        drop(tally);
        match outcome {
            // Rows from a wrong start may have values that the file does not.
            Err(error @ Error::Value(_)) if is_cut => Err(scan.blame(error, self.number, start)),
            outcome => outcome,
        }
    }
}
