//! Records in the ledger what has happened to each input, and queues what has to be read.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use partwise_query::{Error, Result};
use partwise_source::csv::CsvFile;
use partwise_store::{Input, Kind, Place, Status};

use super::fingerprint::{Fingerprint, Lengths, hash_of};
use super::inspect::VERSION_DIGITS;
use super::listing::{Listed, Named, follow_move, numbered};
use super::matching::{Fate, Matcher, Suspect};
use super::reading::{Raw, is_waiting, options_of};
use super::refresh::{AtHand, Refresh, start_over};
use super::{Duplicates, Event, now_in_micros};
use crate::Session;
use crate::catalog::Part;

/// All that came through a pipe.
pub(super) struct Piped {
    name: String,
    file: Arc<CsvFile>,
    print: Fingerprint,
}

impl Piped {
    pub(super) fn open(session: &Session, location: &str) -> Result<Self> {
        let file = match location {
            "-" => CsvFile::stdin(&session.options.source.csv)?,
            path => CsvFile::open(Path::new(path), &session.options.source.csv)?,
        };
        let print = Fingerprint::of(file.text()?, false, &Lengths::default());
        let print = print.map_err(|cause| Error::input(location, cause))?;
        let name = if location == "-" { "stdin" } else { location };
        Ok(Self {
            name: format!(
                "{name}:{}",
                &print.content.hash.to_string()[..VERSION_DIGITS]
            ),
            file: Arc::new(file),
            print,
        })
    }
}

impl Refresh<'_> {
    /// Queues a new input, or the version that replaces the one at `replaced`.
    fn add(&mut self, mut input: Input, raw: Raw, replaced: Option<usize>) {
        let (event, note) = match replaced.map(|at| &self.ledger.inputs[at]) {
            Some(old) => {
                input.lineage = old.lineage;
                (Event::Replaced, in_place_of(old))
            }
            None => (Event::Added, String::new()),
        };
        self.ledger.inputs.push(input);
        self.queue(self.ledger.inputs.len() - 1, raw, event, note);
    }

    /// An input that this machine sees for the first time.
    pub(super) fn first_seen(&self, kind: Kind, name: &str) -> Input {
        Input {
            lineage: hash_of([name, &self.host, &*now_in_micros().to_string()]),
            host: self.host.clone(),
            ..Input::new(kind, name)
        }
    }

    /// A table has no stamp, so it is always read, and replaces what was last read of it.
    pub(super) fn tables(&mut self, named: &Named) -> Result<()> {
        let mut occurrences = HashMap::new();
        for (name, part) in &named.tables {
            let (source, identity) = match part {
                Part::Location(location) => {
                    let source = self.session.open(location)?;
                    (source.clone(), source.identity())
                }
                Part::Source(source) => (source.clone(), None),
            };
            // Two roles may see different rows of one table, so each part of a union counts.
            let identity = identity.unwrap_or_else(|| name.clone());
            let number = occurrences.entry(identity.clone()).or_insert(0);
            *number += 1;
            let mut input = self.first_seen(Kind::Table, &numbered(name, *number));
            (input.path, input.place) = (numbered(&identity, *number), Place::Missing);
            // No two readings of a table pass for the same.
            input.content.hash = input.lineage;

            // Hiding a password can hide more, and make two locations look alike.
            let is_named_in_full = matches!(part, Part::Location(location) if location == name);
            let replaced = self.set_aside_readings(&input, is_named_in_full);
            self.add(input, Raw::Other(source), replaced);
        }
        Ok(())
    }

    /// Gives the position of the reading that counted for `table`, and drops older ones. A table
    /// that is new under a known name has moved, as a file does with its project's folder.
    fn set_aside_readings(&mut self, table: &Input, is_named_in_full: bool) -> Option<usize> {
        let is_table = |it: &Input| (it.kind, it.place) == (Kind::Table, Place::Missing);
        let is_known = (self.ledger.inputs.iter()).any(|it| is_table(it) && it.path == table.path);
        let is_it = |it: &Input| match is_known {
            true => it.path == table.path,
            false => is_named_in_full && it.name == table.name,
        };
        let mut replaced = None;
        let versions = self.ledger.inputs.iter_mut().enumerate();
        for (at, input) in versions.filter(|(_, it)| is_table(it) && is_it(it)) {
            input.path.clone_from(&table.path);
            if input.is_counted() {
                (input.status, replaced) = (Status::Replaced, Some(at));
            } else {
                self.dropped.insert(at);
            }
        }
        replaced
    }

    /// The same bytes through a pipe again are a second try of one delivery.
    pub(super) fn pipe(&mut self, pipe: &Piped) {
        let content = pipe.print.content;
        let is_it = |input: &Input| input.kind == Kind::Pipe && input.content == content;
        if self.duplicates != Duplicates::Count && self.ledger.inputs.iter().any(is_it) {
            self.report.unchanged += 1;
            return;
        }
        let input = Input {
            content,
            head: pipe.print.head,
            ..self.first_seen(Kind::Pipe, &pipe.name)
        };
        self.add(input, Raw::Other(pipe.file.clone()), None);
    }

    pub(super) fn files(&mut self, named: &Named) -> Result<()> {
        let listed = named.files(self.store.path(), &self.ledger)?;
        follow_move(&mut self.ledger, self.store.path(), &listed);
        let options = options_of(self.session);
        let readings = self.ledger.head.readings.iter();
        let is_current: Vec<_> = readings.map(|reading| reading.options == options).collect();
        let is_current = |input: &Input| {
            !input.is_counted() || input.parts.iter().all(|part| is_current[part.reading])
        };
        let matcher = Matcher {
            inputs: &self.ledger.inputs,
            options: &self.session.options.source,
            duplicates: self.duplicates,
            progress: self.progress,
        };
        let is_done =
            |input: &Input| is_current(input) && !(input.is_counted() && is_waiting(input));
        let mut matches = matcher.run(&listed, is_done)?;

        let mut replaced = HashMap::new();
        for (at, fate) in matches.lost {
            self.lose(at, fate, &mut replaced);
        }
        // A copy was passed over for the sake of an original that no longer counts.
        let originals: Vec<_> = replaced
            .values()
            .map(|&at| self.ledger.inputs[at].clone())
            .collect();
        let is_orphan = |input: &Input| {
            input.status == Status::Copy && originals.iter().any(|it| it.has_had(input.content))
        };
        let mut listed: Vec<_> = listed.into_iter().map(Some).collect();
        for (at, position) in matches.unchanged {
            let file = listed[position].take().expect("a file is one input");
            if is_orphan(&self.ledger.inputs[at]) {
                matches.suspects.push(Suspect {
                    print: self.fingerprint(&file)?,
                    listed: file,
                    input: Some(at),
                });
            } else {
                self.report.unchanged += 1;
                self.at_hand.insert(at, AtHand::Listed(file.into()));
            }
        }
        for mut suspect in matches.suspects {
            let orphan = suspect
                .input
                .take_if(|at| is_orphan(&self.ledger.inputs[*at]));
            self.dropped.extend(orphan);
            let replaced = replaced.get(&suspect.listed.path).copied();
            match suspect.input {
                Some(at) => {
                    let is_current = is_current(&self.ledger.inputs[at]);
                    self.follow(at, suspect, is_current, replaced);
                }
                None => {
                    let mut input = self.first_seen(Kind::File, &suspect.listed.path);
                    place(&mut input, &suspect);
                    let raw = Raw::File((suspect.listed, suspect.print).into());
                    self.add(input, raw, replaced);
                }
            }
        }
        Ok(())
    }

    fn lose(&mut self, at: usize, fate: Fate, replaced: &mut HashMap<String, usize>) {
        let input = &mut self.ledger.inputs[at];
        let was_present = std::mem::replace(&mut input.place, Place::Missing) == Place::Present;
        if input.rows() == 0 {
            self.dropped.insert(at);
        } else if fate == Fate::Rewritten {
            (input.status, input.read_at) = (Status::Replaced, now_in_micros());
            replaced.insert(input.path.clone(), at);
        } else {
            let is_gone = fate == Fate::Expired || !Path::new(&input.path).exists();
            if fate == Fate::Expired {
                input.place = Place::Elsewhere;
            }
            if was_present && is_gone && input.is_counted() {
                self.report.note(Event::Gone, input, "still counted");
            }
        }
    }

    /// Updates the input at `at`, which `suspect` is or starts with.
    fn follow(&mut self, at: usize, suspect: Suspect, is_current: bool, replaced: Option<usize>) {
        let replaced = replaced.map(|old| in_place_of(&self.ledger.inputs[old]));
        let input = &mut self.ledger.inputs[at];
        let old = input.clone();
        place(input, &suspect);
        input.host.clone_from(&self.host);
        let has_grown = old.content != input.content;
        let is_renamed = old.path != input.path;
        if is_renamed {
            self.report
                .note(Event::Renamed, input, format!("was {}", old.name));
        }
        if let Some(note) = replaced {
            self.report.note(Event::Replaced, input, note);
        }
        let event = match () {
            _ if !input.is_counted() => None,
            _ if has_grown => Some(Event::Appended),
            _ if !is_current || old.folders != input.folders => Some(Event::Reread),
            _ => is_waiting(input).then_some(Event::Waiting),
        };
        let raw = Raw::File((suspect.listed, suspect.print).into());
        let Some(event) = event else {
            self.report.unchanged += u64::from(!is_renamed);
            self.at_hand.insert(at, AtHand::Raw(raw.into()));
            return;
        };
        self.queue(at, raw, event, String::new());
        if !is_current {
            start_over(&mut self.ledger.inputs[at]);
        }
    }

    pub(super) fn fingerprint(&self, file: &Listed) -> Result<Fingerprint> {
        Fingerprint::of_file(
            &file.file,
            &self.session.options.source,
            &Lengths::default(),
        )
    }
}

fn in_place_of(old: &Input) -> String {
    let rows = crate::message::thousands(old.rows());
    format!("in place of {rows} (`partwise restore` brings those back)")
}

/// Records that `input` is the file of `suspect`.
fn place(input: &mut Input, Suspect { listed, print, .. }: &Suspect) {
    input.name.clone_from(&listed.name);
    input.path.clone_from(&listed.path);
    input.folders.clone_from(&listed.folders);
    (input.place, input.stamp) = (Place::Present, Some(listed.stamp));
    input.grow_to(print.content);
    input.head = print.head;
}
