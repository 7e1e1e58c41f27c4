//! One file read by several processes, which agree on its guesses without anyone reading it all.
//!
//! Each reads a [`Portion`] and returns a [`Finding`]: where it started and ended, and what its
//! values ruled out. The first portion's start is known, and each end proves the next start. What
//! proven portions found is put together, and if one of them read otherwise, all read again.

use std::collections::HashMap;
use std::ops::Range;

use partwise_csv::{Evidence, Guess};
use partwise_query::{Error, Result};
use serde::{Deserialize, Serialize};

use super::CsvFile;

/// A file whose starts were guessed wrongly in this many rounds is no longer cut.
const MOST_ROUNDS_WITH_MISSES: usize = 4;

/// The records of a file that start within some of its bytes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Portion {
    /// Of the file when the query began. Bytes appended since are not seen.
    length: u64,
    /// `None` for the whole file.
    cuts: Option<Range<u64>>,
    pub(crate) is_first: bool,
    /// Where an earlier round ended the portion before.
    start: Option<Mark>,
    columns: Columns,
}

/// The evidence on each column, unless the file's first rows are all of it.
type Columns = Vec<Option<Evidence>>;

/// A place between records.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Mark {
    pub(super) offset: u64,
    /// The lines from the table's first row to here, or in a finding from the portion's.
    pub(super) lines: u64,
}

/// What the reading of a portion showed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Finding {
    start: u64,
    /// `None` if reading stopped early.
    end: Option<Mark>,
    columns: Columns,
    /// The columns of which every value was observed.
    seen_whole: Vec<usize>,
}

/// What earlier rounds showed of where portions start.
#[derive(Default)]
pub(crate) struct Starts {
    by_cut: HashMap<u64, Mark>,
    rounds_with_misses: usize,
}

/// A portion, what its reader found, and whether that reader has a message with a line number.
pub(crate) type Reading<'a> = (&'a Portion, &'a Finding, bool);

impl CsvFile {
    pub(crate) fn can_be_cut(&self, starts: &Starts) -> bool {
        self.input.is_extensible() && starts.rounds_with_misses < MOST_ROUNDS_WITH_MISSES
    }

    /// The portion that holds `bytes` of the rows' text, or the whole file.
    pub(crate) fn portion(&self, bytes: Option<Range<u64>>, starts: &Starts) -> Portion {
        let cut = |bytes: u64| self.range.start.saturating_add(bytes).min(self.range.end);
        let is_first = bytes.as_ref().is_none_or(|bytes| bytes.start == 0);
        let cuts = bytes.map(|bytes| cut(bytes.start)..cut(bytes.end));
        let start = |cuts: &Range<u64>| starts.by_cut.get(&cuts.start).copied();
        Portion {
            length: self.input.length,
            start: cuts.as_ref().and_then(start),
            cuts,
            is_first,
            columns: self.columns_learnt(),
        }
    }

    /// Leaves only `portion` of a file that has just been opened.
    pub(crate) fn into_portion(mut self, portion: &Portion) -> Result<Self> {
        if self.input.length < portion.length
            || self.layout.columns().len() != portion.columns.len()
        {
            return Err(self.fault("the file changed while it was read"));
        }
        self.input.length = portion.length;
        self.absorb(&portion.columns, 0);
        if self.input.is_plain() {
            self.range.end = self.range.end.min(portion.length);
        }
        if let Some(cuts) = &portion.cuts {
            let start = match portion.start {
                Some(start) => start.offset,
                None if portion.is_first => cuts.start,
                None => (self.guess_start(cuts.start)).map_err(|cause| self.fault(cause))?,
            };
            self.lines_before = portion.start.unwrap_or_default().lines;
            self.range = start..cuts.end.max(start);
            self.is_portion = true;
            self.known().starts = vec![start];
        }
        Ok(self)
    }

    /// What reading this portion has shown.
    pub(crate) fn finding(&self) -> Finding {
        let columns = self.columns_learnt();
        let known = self.known();
        let (end, seen_whole) = match self.range.is_empty() {
            true => (Some(self.mark_at_start()), (0..columns.len()).collect()),
            false => (known.end, known.seen_whole.clone()),
        };
        Finding {
            start: self.range.start,
            end,
            columns,
            seen_whole,
        }
    }

    /// Takes in the `readings` of all the file's portions, in order.
    ///
    /// # Errors
    /// [`Error::Restart`] unless they gave the rows that one reader of the whole file would, or
    /// the fault of a column that stays ambiguous.
    pub(crate) fn learn(&self, readings: &[Reading], starts: &mut Starts) -> Result<()> {
        if let [(Portion { cuts: None, .. }, finding, _)] = readings {
            self.absorb(&finding.columns, 0);
            return Ok(());
        }
        let mut restarts = note_misses(readings, starts);
        let before = self.columns_learnt();
        let (mut proven, mut mark) = (Vec::new(), self.mark_at_start());
        for &(portion, finding, names_a_line) in readings {
            if finding.start != mark.offset {
                break;
            }
            let lines_short = mark.lines - portion.start.unwrap_or_default().lines.min(mark.lines);
            restarts |= names_a_line && lines_short > 0;
            (starts.by_cut).extend(portion.cuts.as_ref().map(|cuts| (cuts.start, mark)));
            self.absorb(&finding.columns, lines_short);
            proven.push(finding);
            let Some(end) = finding.end else { break };
            mark = Mark {
                offset: end.offset,
                lines: mark.lines + end.lines,
            };
        }

        let has_learnt = before != self.columns_learnt();
        let first_rows = self.layout.columns();
        for (at, guess) in self.known().columns.iter_mut().enumerate() {
            let saw_all = proven.iter().filter(|one| one.seen_whole.contains(&at));
            match saw_all.count() {
                count if count == readings.len() && guess.is_open() => {
                    guess.conclude().map_err(|fault| self.fault(fault))?;
                }
                count => restarts |= count > 0 && guess.is_open() && has_learnt,
            }
            let unchanged = first_rows[at].evidence();
            let mut used = proven.iter().map(|finding| finding.columns[at].as_ref());
            restarts |= !used.all(|used| guess.reads_as(used.unwrap_or(&unchanged)));
        }
        if restarts {
            Err(Error::Restart)
        } else {
            Ok(())
        }
    }

    /// After a whole scan: whether it met the last row of a table that the query reads from the top.
    pub(super) fn has_read_last_row(&self) -> bool {
        match self.is_portion {
            true => (self.known().end).is_some_and(|end| end.offset >= self.input.length),
            false => self.range.start == self.layout.data_start(),
        }
    }

    fn mark_at_start(&self) -> Mark {
        Mark {
            offset: self.range.start,
            lines: 0,
        }
    }

    fn columns_learnt(&self) -> Columns {
        let learnt = |(now, at_first): (&Guess, &Guess)| {
            Some(now.evidence()).filter(|now| *now != at_first.evidence())
        };
        let known = self.known();
        (known.columns.iter().zip(self.layout.columns()).map(learnt)).collect()
    }

    fn absorb(&self, columns: &Columns, lines_short: u64) {
        for (guess, evidence) in self.known().columns.iter_mut().zip(columns) {
            if let Some(evidence) = evidence {
                guess.absorb(evidence, lines_short);
            }
        }
    }
}

/// Whether some portion did not start where the one before it ended. Even an end that is not yet
/// proven is a far better guess, so that one round mends nearly all misses.
fn note_misses(readings: &[Reading], starts: &mut Starts) -> bool {
    let mut has_missed = false;
    for [(_, before, _), (portion, finding, _)] in readings.array_windows() {
        if let Some((Mark { offset, .. }, cuts)) = before.end.zip(portion.cuts.as_ref())
            && offset != finding.start
        {
            starts.by_cut.insert(cuts.start, Mark { offset, lines: 0 });
            has_missed = true;
        }
    }
    starts.rounds_with_misses += usize::from(has_missed);
    has_missed
}
