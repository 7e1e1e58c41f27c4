//! Brings a summary up to date with its inputs, in one transaction.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use partwise_engine::Progress;
use partwise_query::sync::{lock, unlocked};
use partwise_query::{Error, Result, Schema};
use partwise_source::unite;
use partwise_store::{Input, Kind, Ledger, Shape, Shapes, Status, Store};
use rayon::prelude::*;

use super::changes::Piped;
use super::columns::{called_for, settle};
use super::fingerprint::{changed, is_change};
use super::listing::{Listed, Named};
use super::reading::{Raw, Reader};
use super::{Duplicates, Event, Report, this_host};
use crate::Session;
use crate::restart::MOST_RESTARTS;

/// How often a refresh begins again because a file changed under it.
const ATTEMPTS: usize = 3;
/// Inputs up to this size are read side by side. A larger one has all threads and all memory.
const SMALL_BYTES: u64 = 8 << 20;

impl Session {
    /// Saves the partials of `sql` in the summary at `into`, reading only what that does not
    /// hold yet. Either all of the change is saved or none of it.
    ///
    /// # Errors
    /// As [`Session::query_with_progress`]; or the file holds another query, is damaged or cannot
    /// be written; or an input is ambiguous or does not fit the types of the others.
    pub fn summarize(
        &self,
        sql: &str,
        into: impl AsRef<Path>,
        duplicates: Duplicates,
        progress: &Progress,
    ) -> Result<Report> {
        let named = Named::by(self, sql)?;
        let into = into.as_ref();
        // Before the summary is locked, since a pipe can take any time.
        let pipes = named.pipes.iter().map(|pipe| Piped::open(self, pipe));
        let pipes = pipes.collect::<Result<Vec<_>>>()?;
        let attempt = || {
            self.refresh(&named.query, into, duplicates, progress, |refresh| {
                refresh.tables(&named)?;
                pipes.iter().for_each(|pipe| refresh.pipe(pipe));
                refresh.files(&named)
            })
        };
        let mut retries = 1..ATTEMPTS;
        loop {
            match attempt() {
                Err(error) if is_change(&error) && retries.next().is_some() => {}
                outcome => return outcome,
            }
        }
    }

    /// Opens the summary, lets `work` change it, and commits.
    pub(super) fn refresh(
        &self,
        query: &str,
        into: &Path,
        duplicates: Duplicates,
        progress: &Progress,
        work: impl FnOnce(&mut Refresh) -> Result<()> + Send,
    ) -> Result<Report> {
        let start = Instant::now();
        let (store, ledger) = Store::edit_or_create(into)?;
        let ledger = ledger.unwrap_or_else(|| Ledger::new(query));
        let shapes = Shapes::new(&ledger.head.query);
        if ledger.head.query != query {
            check_same_query(&ledger, &shapes, query, into)?;
        }
        let mut refresh = Refresh {
            session: self,
            store: &store,
            shapes,
            ledger,
            duplicates,
            progress,
            host: this_host(),
            report: Report::new(),
            jobs: Vec::new(),
            at_hand: HashMap::new(),
            dropped: HashSet::new(),
        };
        let shape = self.engine.install(|| {
            work(&mut refresh)?;
            refresh.finish()
        })?;
        (self.options).check_declared(std::slice::from_ref(shape.columns()))?;
        let (ledger, mut report) = (refresh.ledger, refresh.report);
        progress.check()?;
        store.commit(&ledger)?;
        report.close(&ledger, &shape);
        report.receipt.rows_in_source = Some(report.rows);
        report.receipt.files_skipped = report.unchanged + report.count(Event::Renamed) as u64;
        report.receipt.seconds = start.elapsed().as_secs_f64();
        Ok(report)
    }
}

/// Spelling and `FROM` may differ; filters, keys and aggregates may not.
pub(super) fn check_same_query(
    ledger: &Ledger,
    shapes: &Shapes,
    query: &str,
    place: &Path,
) -> Result<()> {
    let columns = &ledger.head.columns;
    let saved = shapes.over(columns)?;
    if Shape::new(query, columns).is_ok_and(|other| saved.asks_the_same(&other)) {
        return Ok(());
    }
    let cause = format!(
        "this summary is of a different query; give each query a file of its own\n  \
         saved: {}\n  other: {query}",
        ledger.head.query
    );
    Err(Error::input(place.display(), cause))
}

/// An input to read, by its position in the ledger.
struct Job {
    at: usize,
    raw: Arc<Raw>,
    /// What to report, unless reading shows that nothing has changed.
    event: Event,
    note: String,
    rows_before: u64,
}

/// Where an input can be read again from.
pub(super) enum AtHand {
    Listed(Box<Listed>),
    Raw(Arc<Raw>),
}

pub(super) struct Refresh<'a> {
    pub(super) session: &'a Session,
    pub(super) store: &'a Store,
    shapes: Shapes,
    /// Inputs keep their positions until the end.
    pub(super) ledger: Ledger,
    pub(super) duplicates: Duplicates,
    pub(super) progress: &'a Progress,
    pub(super) host: String,
    pub(super) report: Report,
    jobs: Vec<Job>,
    pub(super) at_hand: HashMap<usize, AtHand>,
    pub(super) dropped: HashSet<usize>,
}

impl Refresh<'_> {
    pub(super) fn queue(&mut self, at: usize, raw: Raw, event: Event, note: String) {
        let (raw, input) = (Arc::new(raw), &mut self.ledger.inputs[at]);
        let is_sequel = matches!(event, Event::Appended | Event::Waiting);
        self.jobs.push(Job {
            at,
            raw: raw.clone(),
            event,
            note,
            rows_before: if is_sequel { input.rows() } else { 0 },
        });
        self.at_hand.insert(at, AtHand::Raw(raw));
        if !is_sequel {
            start_over(input);
        }
    }

    /// Reads what is queued, then again whatever does not fit the types that this brought.
    fn finish(&mut self) -> Result<Arc<Shape>> {
        let mut table = self.columns();
        for round in 0..MOST_RESTARTS {
            let jobs = std::mem::take(&mut self.jobs);
            self.read(&jobs, table)?;
            self.settle_duplicates(&jobs)?;
            for &at in &self.dropped {
                self.ledger.inputs[at].parts.clear();
            }
            let at_hand = |at| self.at_hand.contains_key(&at);
            let (shape, misfits) = settle(&mut self.ledger, &self.shapes, &at_hand)?;
            if misfits.is_empty() {
                let mut positions = 0..;
                let is_kept = |at| !self.dropped.contains(&at);
                (self.ledger.inputs).retain(|_| positions.next().is_some_and(is_kept));
                return Ok(shape);
            }
            table = shape.columns().clone();
            let just_read: HashSet<_> = jobs.iter().map(|job| job.at).collect();
            for at in misfits {
                let is_reported = round > 0 || just_read.contains(&at);
                self.queue_again(at, is_reported)?;
            }
        }
        Err(Error::Restart)
    }

    /// The columns that the inputs call for, before those in the queue are read.
    pub(super) fn columns(&self) -> Schema {
        let at_hand = |at| self.at_hand.contains_key(&at);
        called_for(&self.ledger.head, &self.ledger.inputs, &at_hand)
    }

    fn queue_again(&mut self, at: usize, is_reported: bool) -> Result<()> {
        let input = &self.ledger.inputs[at];
        let raw = match &self.at_hand[&at] {
            AtHand::Raw(raw) => raw.clone(),
            AtHand::Listed(file) => match self.fingerprint(file) {
                Ok(print) if print.content == input.content => {
                    Arc::new(Raw::File((*file.clone(), print).into()))
                }
                _ => return Err(changed(&input.name)),
            },
        };
        self.jobs.push(Job {
            at,
            raw,
            event: if is_reported {
                Event::Waiting
            } else {
                Event::Reread
            },
            note: "since the types of the columns have changed".into(),
            rows_before: if is_reported { input.rows() } else { 0 },
        });
        self.report.unchanged = self.report.unchanged.saturating_sub((!is_reported).into());
        start_over(&mut self.ledger.inputs[at]);
        Ok(())
    }

    /// Lends `work` a reader for a table that has at least these columns.
    pub(super) fn with_reader<T>(
        &mut self,
        table: Schema,
        work: impl FnOnce(&Reader, &[Input]) -> T,
    ) -> T {
        let reader = Reader {
            session: self.session,
            store: self.store,
            shapes: &self.shapes,
            head: Mutex::new(self.ledger.head.clone()),
            table,
            receipts: Mutex::default(),
        };
        let outcome = work(&reader, &self.ledger.inputs);
        self.ledger.head = unlocked(reader.head);
        for mut receipt in unlocked(reader.receipts) {
            // A file counts once, in however many parts it is read.
            receipt.files_read = 0;
            self.report.receipt.add(&receipt);
        }
        outcome
    }

    fn read(&mut self, jobs: &[Job], known: Schema) -> Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        // A file that cannot be opened fails when it is read, where a change is told from a fault.
        let found: Vec<_> = (jobs.par_iter())
            .filter_map(|job| job.raw.columns(self.session).ok())
            .collect();
        let mut table = unite([&known].into_iter().chain(&found));
        if table.fields.is_empty() {
            table = self.ledger.head.columns.clone();
        }
        let (session, progress) = (self.session, self.progress);
        let outcomes = self.with_reader(table, |reader, inputs| {
            let read = |job: &Job, progress: &Progress| {
                let mut input = inputs[job.at].clone();
                let waiting = reader.read(&mut input, &job.raw, progress)?;
                Ok((input, waiting))
            };
            let bytes = |job: &Job| match inputs[job.at].kind {
                Kind::Table => u64::MAX,
                _ => inputs[job.at].content.bytes - inputs[job.at].whole_bytes.unwrap_or(0),
            };
            for_each_job(
                jobs,
                bytes,
                read,
                session.engine.settings().threads,
                progress,
            )
        })?;
        for (job, (input, waiting)) in jobs.iter().zip(outcomes) {
            let new_rows = input.rows().saturating_sub(job.rows_before);
            let event = match job.event {
                Event::Waiting => (new_rows > 0).then_some(Event::Appended),
                event => Some(event),
            };
            if let Some(event) = event {
                self.report.note(event, &input, &job.note).rows = new_rows;
                self.report.receipt.files_read += u64::from(input.kind != Kind::Table);
            }
            if let Some(cause) = waiting {
                let note = format!("its last line is unfinished and does not count yet ({cause})");
                self.report.note(Event::Waiting, &input, note);
            }
            self.ledger.inputs[job.at] = input;
        }
        Ok(())
    }

    /// Applies the choice about duplicates to the inputs whose content is new.
    fn settle_duplicates(&mut self, jobs: &[Job]) -> Result<()> {
        let is_new =
            |job: &&Job| matches!(job.event, Event::Added | Event::Appended | Event::Replaced);
        let fresh: Vec<_> = jobs.iter().filter(is_new).map(|job| job.at).collect();
        if fresh.is_empty() || self.duplicates == Duplicates::Count {
            return Ok(());
        }
        let is_fresh: HashSet<_> = fresh.iter().copied().collect();
        let inputs = &self.ledger.inputs;
        let older = (0..inputs.len()).filter(|at| !is_fresh.contains(at));
        let (mut first, mut copies) = (HashMap::new(), Vec::new());
        for at in older.chain(fresh) {
            let input = &inputs[at];
            if input.is_counted() && input.rows() > 0 {
                let original = *first.entry((input.content, &input.folders)).or_insert(at);
                if original != at && is_fresh.contains(&at) {
                    copies.push((at, inputs[original].name.clone()));
                }
            }
        }
        for (at, original) in copies {
            let input = &mut self.ledger.inputs[at];
            if self.duplicates == Duplicates::Stop {
                return Err(ambiguous(
                    &input.name,
                    &format!("has the same bytes as {original}"),
                ));
            }
            (self.report.changes)
                .retain(|it| it.input != input.name || it.event == Event::Replaced);
            self.report.note(
                Event::Skipped,
                input,
                format!("the same bytes as {original}"),
            );
            input.status = Status::Copy;
            start_over(input);
        }
        Ok(())
    }
}

pub(super) fn ambiguous(name: &str, relation: &str) -> Error {
    let cause = format!(
        "it {relation}; nothing was changed. If that is one delivery twice, give \
         --duplicates skip; if both should count, --duplicates count"
    );
    Error::input(name, cause)
}

pub(super) fn start_over(input: &mut Input) {
    input.parts.clear();
    input.whole_bytes = None;
}

/// The outcomes of `work` in the order of `jobs`, or the first of their failures.
fn for_each_job<T: Send>(
    jobs: &[Job],
    bytes: impl Fn(&Job) -> u64 + Sync,
    work: impl Fn(&Job, &Progress) -> Result<T> + Sync,
    threads: usize,
    progress: &Progress,
) -> Result<Vec<T>> {
    let numbered = jobs.iter().enumerate();
    let (small, large): (Vec<_>, Vec<_>) = numbered.partition(|(_, job)| bytes(job) <= SMALL_BYTES);
    progress.start(Some(small.iter().map(|(_, job)| bytes(job)).sum()));
    let (next, outcomes) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
    (0..threads).into_par_iter().with_max_len(1).for_each(|_| {
        while let Some(&(number, job)) = small.get(next.fetch_add(1, Relaxed)) {
            let outcome = progress
                .check()
                .and_then(|()| work(job, &Progress::default()));
            progress.advance(bytes(job));
            if outcome.is_err() {
                next.store(small.len(), Relaxed);
            }
            lock(&outcomes).insert(number, outcome);
        }
    });
    let mut done = BTreeMap::new();
    for (number, outcome) in unlocked(outcomes) {
        done.insert(number, outcome?);
    }
    for (number, job) in large {
        done.insert(number, work(job, progress)?);
    }
    Ok(done.into_values().collect())
}
