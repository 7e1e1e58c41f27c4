//! Forgetting inputs, restoring replaced ones, and dropping those for good.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use glob::{MatchOptions, Pattern};
use partwise_query::{Error, Result};
use partwise_store::{Input, Kind, Ledger, Place, Shapes, Status, Store};

use super::columns::settle;
use super::inspect::{is_dropped, version_of};
use super::listing::Folders;
use super::{Event, Report};
use crate::Session;

/// What becomes of the version that replaced a restored one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Restore {
    /// It was a mistake: it stops counting, and is passed over until its file changes.
    #[default]
    Instead,
    /// It was new data under an old name: both count.
    Both,
}

impl Session {
    /// Removes every version of `inputs` from the summary at `path`. Each is a name as
    /// [`Session::inspect`] shows it, a path, a folder, a glob or a version.
    ///
    /// # Errors
    /// One of them names nothing, or the summary cannot be read or written.
    pub fn forget(&self, path: impl AsRef<Path>, inputs: &[impl AsRef<str>]) -> Result<Report> {
        edit(path.as_ref(), |ledger, report| {
            let mut chosen = BTreeSet::new();
            for wanted in inputs {
                chosen.extend(find(ledger, path.as_ref(), wanted.as_ref())?);
            }
            let mut originals = Vec::new();
            for at in chosen.into_iter().rev() {
                let input = ledger.inputs.remove(at);
                let is_there = input.place == Place::Present && Path::new(&input.path).exists();
                let note = match input.status {
                    Status::Replaced => "a replaced version",
                    _ if is_there => "but the file is still there, so a refresh will find it again",
                    _ => "",
                };
                if !is_dropped(&input) {
                    report.note(Event::Forgotten, &input, note);
                }
                originals.extend(input.is_counted().then_some(input));
            }
            report.changes.reverse();
            ledger.inputs.retain(|input| {
                input.status != Status::Copy
                    || !originals.iter().any(|it| it.has_had(input.content))
            });
            Ok(())
        })
    }

    /// Counts again the version of each of `inputs` that came before the present one, or the very
    /// version that it names.
    ///
    /// # Errors
    /// One of them has no such version, or the summary cannot be read or written.
    pub fn restore(
        &self,
        path: impl AsRef<Path>,
        inputs: &[impl AsRef<str>],
        how: Restore,
    ) -> Result<Report> {
        let path = path.as_ref();
        edit(path, |ledger, report| {
            for wanted in inputs.iter().map(AsRef::as_ref) {
                let found = find(ledger, path, wanted)?;
                let paths: BTreeSet<_> = found
                    .iter()
                    .map(|&at| ledger.inputs[at].path.clone())
                    .collect();
                let restored = report.changes.len();
                for place in paths {
                    restore_at(ledger, &place, &found, wanted, how, report);
                }
                if report.changes.len() == restored {
                    let cause = format!("it holds no earlier version of {wanted}");
                    return Err(Error::input(path.display(), cause));
                }
            }
            Ok(())
        })
    }

    /// Drops the replaced versions in the summary at `path`, and shrinks the file.
    ///
    /// # Errors
    /// The summary cannot be read or written.
    pub fn compact(&self, path: impl AsRef<Path>) -> Result<Report> {
        let report = edit(path.as_ref(), |ledger, report| {
            let is_replaced = |input: &Input| input.status == Status::Replaced;
            for input in ledger.inputs.iter_mut().filter(|it| is_replaced(it)) {
                if !input.parts.is_empty() {
                    report.note(
                        Event::Dropped,
                        input,
                        format!("version {}", version_of(input)),
                    );
                    input.parts.clear();
                }
            }
            // The last few versions stay known, so that neither a file nor a merge brings them back.
            let mut later = HashMap::new();
            ledger.inputs.sort_by_key(|input| Reverse(input.read_at));
            ledger.inputs.retain(|input| {
                let later: &mut usize = later.entry(input.lineage).or_default();
                *later += 1;
                !is_replaced(input)
                    || input.place == Place::Present
                    || *later <= Input::EARLIER_CONTENTS
            });
            Ok(())
        })?;
        Store::shrink(path.as_ref()).map(|()| report)
    }
}

fn edit(
    path: &Path,
    change: impl FnOnce(&mut Ledger, &mut Report) -> Result<()>,
) -> Result<Report> {
    let (store, mut ledger) = Store::edit(path)?;
    store.erase_dropped()?;
    let mut report = Report::new();
    change(&mut ledger, &mut report)?;
    let shapes = Shapes::new(&ledger.head.query);
    let (shape, _) = settle(&mut ledger, &shapes, &|_| false)?;
    store.commit(&ledger)?;
    report.close(&ledger, &shape);
    Ok(report)
}

/// Restores one of the `found` versions that had the path `place`, if there is a fitting one.
fn restore_at(
    ledger: &mut Ledger,
    place: &str,
    found: &[usize],
    wanted: &str,
    how: Restore,
    report: &mut Report,
) {
    let inputs = &mut ledger.inputs;
    let is_current =
        |it: &Input| it.path == place && it.is_counted() && it.place != Place::Elsewhere;
    let current = inputs.iter().position(is_current);
    let is_candidate = |input: &Input| {
        let is_earlier = current.is_none_or(|current| input.read_at < inputs[current].read_at);
        (input.path == place && input.status == Status::Replaced && !input.parts.is_empty())
            && (is_earlier || version_of(input) == wanted)
    };
    let candidates = found
        .iter()
        .copied()
        .filter(|&at| is_candidate(&inputs[at]));
    let Some(old) = candidates.max_by_key(|&at| inputs[at].read_at) else {
        return;
    };
    inputs[old].status = Status::Counted;
    match (current, how) {
        (Some(current), Restore::Instead) => inputs[current].status = Status::Replaced,
        (Some(current), Restore::Both) => {
            let has_path = inputs[old].place == Place::Present;
            inputs[if has_path { current } else { old }].place = Place::Elsewhere;
            // They are two inputs after all.
            let present = &mut inputs[current];
            present.lineage.0 ^= present.content.hash.0;
        }
        (None, _) => {}
    }
    let note = format!("version {}", version_of(&inputs[old]));
    report.note(Event::Restored, &inputs[old], note);
    // A copy that began to count when it was replaced, or later, steps back.
    let original = inputs[old].clone();
    for input in inputs.iter_mut().filter(|it| it.read_at > original.read_at) {
        if input.is_counted()
            && (input.content, &input.folders) == (original.content, &original.folders)
        {
            report.note(
                Event::Skipped,
                input,
                format!("the same bytes as {}", original.name),
            );
            (input.status, input.parts) = (Status::Copy, Vec::new());
        }
    }
}

/// The positions of the inputs that `wanted` names, by the most exact reading that finds any.
fn find(ledger: &Ledger, summary: &Path, wanted: &str) -> Result<Vec<usize>> {
    let absolute = Folders::default().absolute(Path::new(wanted));
    let patterns = [wanted, &absolute].map(|text| Pattern::new(text).ok());
    let options = MatchOptions {
        require_literal_separator: true,
        ..MatchOptions::new()
    };
    let matches = |input: &Input| {
        let mut pairs = patterns.iter().zip([&input.name, &input.path]);
        pairs.any(|(pattern, text)| {
            pattern
                .as_ref()
                .is_some_and(|it| it.matches_with(text, options))
        })
    };
    let is_file = |input: &Input| input.kind == Kind::File;
    let is_within = |input: &Input| is_file(input) && Path::new(&input.path).starts_with(&absolute);
    let readings: [&dyn Fn(&Input) -> bool; 5] = [
        &|input| input.name == wanted,
        &|input| is_file(input) && input.path == absolute,
        &|input| version_of(input) == wanted,
        &|input| {
            !wanted.is_empty() && (is_within(input) || Path::new(&input.name).starts_with(wanted))
        },
        &matches,
    ];
    for (number, reading) in readings.into_iter().enumerate() {
        let inputs = ledger.inputs.iter().enumerate();
        let (found, inputs): (Vec<_>, Vec<_>) = inputs.filter(|(_, it)| reading(it)).unzip();
        let places: BTreeSet<_> = inputs.iter().map(|it| (&it.host, &it.path)).collect();
        let paths: BTreeSet<_> = places.iter().map(|(_, path)| path).collect();
        let counted = inputs.iter().filter(|it| it.is_counted());
        if number < 3 && (paths.len() > 1 || places.len() > 1 && counted.count() > 1) {
            let spell = |it: &&Input| format!("\n  {}  {} on {}", version_of(it), it.path, it.host);
            let choices: String = inputs.iter().map(spell).collect();
            let cause =
                format!("{wanted} names several inputs; give a version or a full path{choices}");
            return Err(Error::input(summary.display(), cause));
        }
        if !found.is_empty() {
            return Ok(found);
        }
    }
    let cause = format!("it has no input {wanted}; `partwise inspect` lists those that it has");
    Err(Error::input(summary.display(), cause))
}
