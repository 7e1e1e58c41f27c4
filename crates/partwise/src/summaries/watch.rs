//! Keeps a summary up to date as files appear and grow, or as lines come through a pipe.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use partwise_engine::Progress;
use partwise_query::source::Source;
use partwise_query::{Error, Result, Type, Value, text};
use partwise_source::csv::CsvFile;
use partwise_store::Kind;

use super::fingerprint::Running;
use super::listing::Named;
use super::reading::Raw;
use super::{Duplicates, Event, Report, now_in_micros};
use crate::Session;

/// How long a wait goes on after it is cancelled.
const NAP: Duration = Duration::from_millis(50);
/// A pipe is read this much at a time, and folded in before its time once a batch has this much.
const READ_BYTES: usize = 64 << 10;
const BATCH_BYTES: usize = 32 << 20;

impl Session {
    /// Calls [`Session::summarize`] again after each `pause`, until `progress` is cancelled, and
    /// tells `observe` of every round that changed something or met new trouble. Trouble with an
    /// input, such as a half-written file, only delays its round. A pipe is followed to its end.
    ///
    /// # Errors
    /// The query is wrong, the summary cannot be used, a pipe's rows are broken, or `observe` fails.
    pub fn watch(
        &self,
        sql: &str,
        into: impl AsRef<Path>,
        duplicates: Duplicates,
        pause: Duration,
        progress: &Progress,
        mut observe: impl FnMut(Result<&Report, &Error>) -> Result<()>,
    ) -> Result<()> {
        let (named, into) = (Named::by(self, sql)?, into.as_ref());
        match &named.pipes[..] {
            [] => {}
            [pipe] if named.locations.is_empty() && named.tables.is_empty() => {
                let stream = Stream::new(self, &named.query, into, pipe, progress);
                return stream.follow(pipe, pause, |report| observe(Ok(report)));
            }
            _ => return Err(Error::Query("a watched pipe must be the only input".into())),
        }
        let mut last_trouble = None;
        while progress.check().is_ok() {
            let outcome = self.summarize(sql, into, duplicates, progress);
            let trouble = match &outcome {
                Ok(report) => {
                    let waiting = report
                        .changes
                        .iter()
                        .filter(|it| it.event == Event::Waiting);
                    waiting.map(|it| &*it.note).collect()
                }
                Err(Error::Cancelled) => break,
                Err(error @ Error::Input { place, .. }) if Path::new(place) != into => {
                    error.to_string()
                }
                Err(_) => return outcome.map(drop),
            };
            let has_news =
                (outcome.as_ref()).is_ok_and(|it| it.changes.len() > it.count(Event::Waiting));
            if has_news || last_trouble.as_ref() != Some(&trouble) {
                observe(outcome.as_ref())?;
            }
            last_trouble = Some(trouble);
            let end = Instant::now() + pause;
            while progress.check().is_ok() && Instant::now() < end {
                std::thread::sleep(NAP.min(pause));
            }
        }
        Ok(())
    }
}

/// A pipe as one input that grows by a batch of whole records at a time.
struct Stream<'a> {
    session: &'a Session,
    query: &'a str,
    into: &'a Path,
    progress: &'a Progress,
    name: String,
    /// The first records, which show every later batch its header and dialect.
    start: Vec<u8>,
    running: Running,
}

impl<'a> Stream<'a> {
    fn new(
        session: &'a Session,
        query: &'a str,
        into: &'a Path,
        location: &str,
        progress: &'a Progress,
    ) -> Self {
        let name = if location == "-" { "stdin" } else { location };
        let now = text::to_string(&Value::Int(now_in_micros().into()), Type::Timestamp);
        Self {
            session,
            query,
            into,
            progress,
            name: format!("{name}:{}", now.replace(' ', "T")),
            start: Vec::new(),
            running: Running::default(),
        }
    }

    fn follow(
        mut self,
        location: &str,
        pause: Duration,
        mut observe: impl FnMut(&Report) -> Result<()>,
    ) -> Result<()> {
        let pieces = pieces_of(location)?;
        let (mut text, mut has_ended) = (Vec::new(), false);
        while !has_ended && self.progress.check().is_ok() {
            let (end, known) = (Instant::now() + pause, text.len());
            let size = if self.start.len() < READ_BYTES {
                READ_BYTES
            } else {
                BATCH_BYTES
            };
            while !has_ended && text.len() < known + size && self.progress.check().is_ok() {
                match pieces.recv_timeout(NAP.min(pause)) {
                    Ok(piece) => text.extend(piece.map_err(|it| Error::input(&self.name, it))?),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => has_ended = true,
                }
                if Instant::now() >= end {
                    break;
                }
            }
            let whole = match has_ended {
                true => text.len(),
                false if text.len() == known => 0,
                false => self.whole_records(&text)?,
            };
            if whole > 0 {
                observe(&self.fold(&text[..whole])?)?;
                text.drain(..whole);
            }
        }
        Ok(())
    }

    fn open(&self, batch: &[u8]) -> Result<CsvFile> {
        let options = &self.session.options.source.csv;
        CsvFile::piped(&self.name, self.start.chain(batch), options)
    }

    fn whole_records(&self, text: &[u8]) -> Result<usize> {
        let lines = &text[..memchr::memrchr2(b'\n', b'\r', text).map_or(0, |end| end + 1)];
        match self.open(&lines[..lines.len().min(READ_BYTES)]) {
            Ok(file) => Ok(self.plain(file, 0)?.whole_records(text)),
            // The header may not be whole yet.
            Err(_) if text.len() < BATCH_BYTES => Ok(0),
            Err(error) => Err(error),
        }
    }

    fn plain(&self, file: CsvFile, from: usize) -> Result<CsvFile> {
        let cause = "a watched pipe must bring plain UTF-8 text without a footer";
        let rest = file.with_range(from as u64..u64::MAX);
        rest.ok_or_else(|| Error::input(&self.name, cause))
    }

    fn fold(&mut self, batch: &[u8]) -> Result<Report> {
        // Until the start is long enough to settle the layout, all is read again each time.
        let (file, is_sequel) = (self.open(batch)?, self.start.len() >= READ_BYTES);
        let source: Arc<dyn Source> = match is_sequel {
            true => Arc::new(self.plain(file, self.start.len())?),
            false => Arc::new(file),
        };
        if !is_sequel {
            self.start.extend(batch);
        }
        self.running.update(batch);
        let Self {
            session,
            progress,
            name,
            ..
        } = &*self;
        session.refresh(
            self.query,
            self.into,
            Duplicates::Count,
            progress,
            |refresh| {
                let inputs = &refresh.ledger.inputs;
                let known = inputs.iter().position(|input| input.name == *name);
                let mut input = known.map_or(refresh.first_seen(Kind::Pipe, name), |at| {
                    inputs[at].clone()
                });
                let (rows_before, columns) = (input.rows(), refresh.columns());
                refresh.with_reader(columns, |reader, _| {
                    if !is_sequel || known.is_none() {
                        return reader
                            .read(&mut input, &Raw::Other(source), progress)
                            .map(drop);
                    }
                    let cause = "these rows change how the earlier ones read; give --type";
                    let fits = reader.extend(&mut input, &source, progress)?;
                    fits.then_some(()).ok_or_else(|| Error::input(name, cause))
                })?;
                input.grow_to(self.running.content());
                input.read_at = now_in_micros();
                let event = if known.is_some() {
                    Event::Appended
                } else {
                    Event::Added
                };
                refresh.report.note(event, &input, "").rows =
                    input.rows().saturating_sub(rows_before);
                match known {
                    Some(at) => refresh.ledger.inputs[at] = input,
                    None => refresh.ledger.inputs.push(input),
                }
                Ok(())
            },
        )
    }
}

/// What comes through a pipe. Its thread ends with the pipe, or with the first unwanted piece.
fn pieces_of(location: &str) -> Result<Receiver<io::Result<Vec<u8>>>> {
    let mut pipe: Box<dyn Read + Send> = match location {
        "-" => Box::new(io::stdin()),
        path => Box::new(File::open(path).map_err(|cause| Error::input(path, cause))?),
    };
    let (sender, pieces) = mpsc::sync_channel(BATCH_BYTES / READ_BYTES);
    std::thread::spawn(move || {
        let mut buffer = vec![0; READ_BYTES];
        loop {
            let piece = match pipe.read(&mut buffer) {
                Ok(0) => return,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                read => read.map(|length| buffer[..length].to_vec()),
            };
            if sender.send(piece).is_err() {
                return;
            }
        }
    });
    Ok(pieces)
}
