//! Reads a file from its beginning, in order, to replace guesses by facts.

use partwise_csv::{Block, Guess, Result, Type};

use super::portion::Mark;
use super::{CsvFile, Known};

/// A column by its position in the file, and the type that it is wanted as.
pub(super) type Wanted = (usize, Type);

impl Known {
    /// The guesses to parse the `wanted` columns with.
    pub(super) fn guesses(&self, wanted: &[Wanted]) -> Vec<Guess> {
        let widened = |&(position, data_type): &Wanted| {
            let mut guess = self.columns[position].clone();
            guess.widen(data_type);
            guess
        };
        wanted.iter().map(widened).collect()
    }

    pub(super) fn keep(&mut self, wanted: &[Wanted], guesses: Vec<Guess>) {
        for (&(position, data_type), guess) in wanted.iter().zip(guesses) {
            // A column that is text for another file's sake says nothing of this one.
            if data_type != Type::Text {
                self.columns[position] = guess;
            }
        }
    }
}

impl CsvFile {
    /// Observes the `wanted` columns until `enough`, given the offset reached, says so.
    pub(super) fn survey(
        &self,
        known: &mut Known,
        wanted: &[Wanted],
        enough: impl Fn(u64, &[Guess]) -> bool,
    ) -> Result<()> {
        let mut guesses = known.guesses(wanted);
        let whole = self.walk(known, |offset, block| {
            guesses
                .iter_mut()
                .try_for_each(|guess| guess.observe(block))?;
            Ok(enough(offset, &guesses))
        })?;
        if whole && self.is_portion {
            let typed = wanted.iter().filter(|(_, wanted)| *wanted != Type::Text);
            known.seen_whole.extend(typed.map(|(position, _)| position));
        } else if whole {
            guesses.iter_mut().try_for_each(Guess::conclude)?;
        }
        known.keep(wanted, guesses);
        Ok(())
    }

    /// Gives `visit` each block and its offset until it answers true, and notes where splits start
    /// on the way. Says whether the end was reached.
    pub(super) fn walk(
        &self,
        known: &mut Known,
        mut visit: impl FnMut(u64, &Block) -> Result<bool>,
    ) -> Result<bool> {
        // Also when only a range is wanted: its lines are counted from here.
        let start = match self.is_portion {
            true => self.range.start,
            false => self.layout.data_start(),
        };
        let mut reader = self.layout.reader(self.input.text(start)?, start);
        reader.skip_lines(self.lines_before);
        let first_line = reader.line();
        let plain = self.input.is_plain();
        for next in 1..=if plain { self.split_count() } else { 1 } {
            reader.stop_at(if plain { self.cut(next) } else { u64::MAX });
            let mut offset = reader.offset();
            while let Some(block) = reader.next_block()? {
                if visit(offset, &block)? {
                    return Ok(false);
                }
                offset = reader.offset();
            }
            if plain && next == known.starts.len() {
                known.starts.push(offset);
            }
        }
        known.end = Some(Mark {
            offset: reader.offset(),
            lines: reader.line() - first_line,
        });
        Ok(true)
    }
}
