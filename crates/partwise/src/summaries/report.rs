//! What a command did to a summary.

use std::fmt;

use partwise_engine::Receipt;
use partwise_store::{Input, Ledger, Shape, Status};
use serde::Serialize;

use super::inspect::{Holding, holdings};
use crate::message::{counted, size, thousands, visible};

/// Of each routine event, this many are shown by name.
const SHOWN: usize = 10;

/// What a command did to a summary. It displays as a line for each change, then the totals.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// What happened to which input.
    pub changes: Vec<Change>,
    /// Inputs that were found as the summary already has them.
    pub unchanged: u64,
    /// Inputs that the summary now counts.
    pub inputs: u64,
    /// Their rows, before any filter.
    pub rows: u64,
    /// The columns of which every value is saved, so that the summary grows with them.
    pub values: Vec<Holding>,
    /// What was parsed. Hashing a file to recognise it is not counted.
    pub receipt: Receipt,
}

/// One thing that happened to an input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// What happened.
    pub event: Event,
    /// The input's name.
    pub input: String,
    /// The rows concerned: the new ones of an input that grew, and otherwise all of its rows.
    pub rows: u64,
    /// An earlier name, another input, or a reason. Empty if there is nothing to add.
    pub note: String,
}

/// What can happen to an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// It is new.
    Added,
    /// It grew.
    Appended,
    /// It has a new name, and is not counted again.
    Renamed,
    /// It is as it was, but was read again with other types or options.
    Reread,
    /// It is no longer there, and still counts.
    Gone,
    /// It was rewritten. The old version no longer counts, and can be restored.
    Replaced,
    /// It repeats another input, and is not counted.
    Skipped,
    /// Its last line is unfinished, and does not count yet.
    Waiting,
    /// It was removed from the summary.
    Forgotten,
    /// An earlier version counts again.
    Restored,
    /// A replaced version was dropped for good.
    Dropped,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Report {
    /// How many inputs had this event.
    pub fn count(&self, event: Event) -> usize {
        self.changes.iter().filter(|it| it.event == event).count()
    }

    pub(super) fn note(
        &mut self,
        event: Event,
        input: &Input,
        note: impl Into<String>,
    ) -> &mut Change {
        self.changes.push_mut(Change {
            event,
            input: input.name.clone(),
            rows: input.rows(),
            note: note.into(),
        })
    }

    /// Fills in the totals of the summary as it will be committed.
    pub(super) fn close(&mut self, ledger: &Ledger, shape: &Shape) {
        self.changes.sort_by_key(|change| change.event);
        self.inputs = ledger.counted().count() as u64;
        self.rows = ledger.counted().map(Input::rows).sum();
        if shape.recipe().groupings.len() > 1 {
            self.values = holdings(ledger, shape);
            self.values.retain(|holding| holding.values.is_some());
        }
    }

    /// A report of work that has read nothing so far.
    pub(super) fn new() -> Self {
        Self {
            receipt: Receipt::zero(),
            ..Self::default()
        }
    }
}

/// The word for an input's status, for people.
pub(super) fn status_of(input: &Input) -> &'static str {
    use partwise_store::{Kind, Place};
    match (input.status, input.kind, input.place) {
        (Status::Replaced, ..) => "replaced",
        (Status::Copy, ..) => "skipped",
        (Status::Counted, Kind::File, Place::Missing) => "gone",
        (Status::Counted, ..) => "counted",
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut totals = Vec::new();
        for alike in self.changes.chunk_by(|a, b| a.event == b.event) {
            let event = alike[0].event;
            let is_routine = event < Event::Replaced;
            let shown = alike.len().min(if is_routine { SHOWN } else { usize::MAX });
            for change in &alike[..shown] {
                write!(f, "{event:<10}{}", visible(&change.input))?;
                match (event, &*change.note) {
                    (Event::Skipped | Event::Waiting, note) => write!(f, ": {}", visible(note))?,
                    (_, "") => write!(f, ": {}", counted(change.rows, "row"))?,
                    (_, note) => write!(f, ": {}, {}", counted(change.rows, "row"), visible(note))?,
                }
                writeln!(f)?;
            }
            if let more @ 1.. = (alike.len() - shown) as u64 {
                writeln!(f, "{event:<10}and {} more", thousands(more))?;
            }
            totals.push(format!("{} {event}", thousands(alike.len() as u64)));
        }
        if self.unchanged > 0 {
            totals.push(format!("{} unchanged", thousands(self.unchanged)));
        }
        if totals.is_empty() {
            totals.push("nothing to do".into());
        }
        let (rows, inputs) = (counted(self.rows, "row"), counted(self.inputs, "input"));
        writeln!(
            f,
            "{}; the summary has {rows} from {inputs}",
            totals.join(", ")
        )?;
        for holding in &self.values {
            let values = counted(holding.values.unwrap_or(0), "value");
            let (what, size) = (visible(&holding.what), size(holding.bytes));
            writeln!(f, "it keeps {what}: {values}, {size}")?;
        }
        Ok(())
    }
}
