//! What readers of different parts of a file tell one another about a column.

use super::{Guess, Readings};
use crate::Place;

/// What some values of a column say about its type. It suits any [`Guess`] of that column which
/// was made with the same options, by the same release.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Evidence {
    readings: u32,
    concluded: bool,
    narrowed_by: Option<Box<Place>>,
    disputed: Option<Box<Place>>,
    null_word: Option<Box<Place>>,
}

impl Guess {
    /// What this guess has observed.
    pub fn evidence(&self) -> Evidence {
        Evidence {
            readings: self.readings.0,
            concluded: self.concluded,
            narrowed_by: self.narrowed_by.clone(),
            disputed: self.disputed.clone(),
            null_word: self.null_word.clone(),
        }
    }

    /// Also observes the values behind `evidence`, whose line numbers were `lines_short` too low.
    /// If no reading would be left, nothing changes, and parsing those values will name the misfit.
    pub fn absorb(&mut self, evidence: &Evidence, lines_short: u64) {
        let moved = |place: &Option<Box<Place>>| {
            let mut place = place.clone()?;
            place.line += lines_short;
            Some(place)
        };
        let fitting = Readings(self.readings.0 & evidence.readings);
        if fitting.0 == 0 {
            return;
        }
        if fitting != self.readings {
            self.readings = fitting;
            self.narrowed_by = moved(&evidence.narrowed_by);
        }
        self.concluded |= evidence.concluded;
        self.disputed = self.disputed.take().or_else(|| moved(&evidence.disputed));
        self.null_word = self.null_word.take().or_else(|| moved(&evidence.null_word));
    }

    /// Whether a guess with `evidence` parses values as this one does.
    pub fn reads_as(&self, evidence: &Evidence) -> bool {
        self.readings.first() == Readings(evidence.readings).first()
    }
}
