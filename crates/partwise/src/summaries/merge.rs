//! Joins summaries, so that an input that several of them hold counts once.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use partwise_engine::Progress;
use partwise_query::{Error, Result};
use partwise_source::DataFile;
use partwise_store::{Content, Hash, Input, Kind, Ledger, Place, Shapes, Status, Store};

use super::columns::settle;
use super::fingerprint::{Fingerprint, Lengths};
use super::listing::Folders;
use super::refresh::{ambiguous, check_same_query};
use super::{Duplicates, Event, Report, this_host};
use crate::Session;

impl Session {
    /// Adds to the summary at `into`, which is made if need be, the inputs of `summaries` that it
    /// lacks. Either all of the change is saved or none of it.
    ///
    /// # Errors
    /// A file is missing, damaged or of another query; two inputs may or may not be the same; or
    /// their types do not fit together.
    pub fn merge(
        &self,
        summaries: &[impl AsRef<Path>],
        into: impl AsRef<Path>,
        duplicates: Duplicates,
        progress: &Progress,
    ) -> Result<Report> {
        let into = into.as_ref();
        let (store, mut ledger) = Store::edit_or_create(into)?;
        let mut report = Report::new();
        for path in summaries.iter().map(AsRef::as_ref) {
            if ledger.is_some() && path.canonicalize().ok() == into.canonicalize().ok() {
                continue;
            }
            let (other_store, other) = Store::read(path)?;
            let ledger = ledger.get_or_insert_with(|| {
                let mut ledger = Ledger::new(&other.head.query);
                ledger.head.columns = other.head.columns.clone();
                ledger
            });
            if ledger.head.query != other.head.query {
                check_same_query(
                    &other,
                    &Shapes::new(&other.head.query),
                    &ledger.head.query,
                    path,
                )?;
            }
            let mut merge = Merge {
                session: self,
                ours: ledger,
                stores: (&store, &other_store),
                theirs: &other,
                duplicates,
                report: &mut report,
                host: this_host(),
            };
            merge.run(progress)?;
        }
        let mut ledger = ledger.ok_or_else(|| Error::Query("name a summary to merge".into()))?;
        if ledger.head.home.is_empty() {
            let path = Folders::default().absolute(into);
            ledger.head.home = Path::new(&path)
                .parent()
                .unwrap_or(into)
                .display()
                .to_string();
        }
        let shapes = Shapes::new(&ledger.head.query);
        let (shape, _) = settle(&mut ledger, &shapes, &|_| false)?;
        store.commit(&ledger)?;
        report.close(&ledger, &shape);
        Ok(report)
    }
}

/// How one of their inputs relates to one of ours.
#[derive(Clone, Copy, PartialEq)]
enum Relation {
    /// Ours has all of its rows, or has corrected it.
    Held,
    /// It is ours, grown.
    Grew,
    /// It is the correction of ours.
    Corrects,
    /// It has the bytes of ours under another name.
    Twin,
    /// It may be another version of ours, or another file.
    Unsure,
}

/// What two inputs must share to be worth comparing.
#[derive(PartialEq, Eq, Hash)]
enum Clue<'a> {
    Content(Content),
    Head(Hash),
    Lineage(Hash),
    Path(&'a str, &'a str),
}

fn clues(input: &Input) -> impl Iterator<Item = Clue<'_>> {
    let contents = input.earlier.iter().chain([&input.content]);
    let place = place_of(input).map(|(host, path)| Clue::Path(host, path));
    (contents.map(|content| Clue::Content(*content)))
        .chain(input.head.map(Clue::Head))
        .chain([Clue::Lineage(input.lineage)])
        .chain(place)
}

/// A table is one table, whichever machine read it.
fn place_of(input: &Input) -> Option<(&str, &str)> {
    match input.kind {
        Kind::File => Some((&input.host, &input.path)),
        Kind::Table => Some(("", &input.path)),
        Kind::Pipe => None,
    }
}

fn file_name(input: &Input) -> Option<&std::ffi::OsStr> {
    Path::new(&input.name).file_name()
}

/// The inputs of a ledger by their clues.
struct Index<'a>(&'a [Input], HashMap<Clue<'a>, Vec<usize>>);

impl<'a> Index<'a> {
    fn new(inputs: &'a [Input]) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for (at, input) in inputs.iter().enumerate() {
            if input.rows() > 0 || !input.is_counted() {
                clues(input).for_each(|clue| index.entry(clue).or_default().push(at));
            }
        }
        Self(inputs, index)
    }

    fn near(&self, input: &'a Input) -> Vec<(usize, &'a Input)> {
        let mut near: Vec<_> = clues(input)
            .filter_map(|it| self.1.get(&it))
            .flatten()
            .collect();
        near.sort_unstable();
        near.dedup();
        let near = near.into_iter().map(|&at| (at, &self.0[at]));
        near.filter(|(_, it)| it.folders == input.folders).collect()
    }

    /// Whether this ledger has set `old` aside in favour of `new`.
    fn has_corrected(&self, old: &'a Input, new: &Input) -> bool {
        self.near(old).iter().any(|(_, it)| {
            it.status == Status::Replaced
                && it.has_had(old.content)
                && (it.lineage == new.lineage || it.path == new.path)
        })
    }

    /// Whether this ledger passes `input` over as a copy.
    fn skips(&self, input: &'a Input) -> bool {
        self.near(input).iter().any(|(_, it)| {
            (it.status, it.content, file_name(it))
                == (Status::Copy, input.content, file_name(input))
        })
    }
}

struct Merge<'a> {
    session: &'a Session,
    ours: &'a mut Ledger,
    theirs: &'a Ledger,
    /// Ours, then theirs.
    stores: (&'a Store, &'a Store),
    duplicates: Duplicates,
    report: &'a mut Report,
    host: String,
}

impl Merge<'_> {
    fn run(&mut self, progress: &Progress) -> Result<()> {
        let before = self.ours.inputs.clone();
        let indexes = (Index::new(&before), Index::new(&self.theirs.inputs));
        let relations = self.relations(&indexes);
        let (mut outgrown, from) = (HashSet::new(), self.stores.1.path().display());
        for (input, relation) in self.theirs.inputs.iter().zip(relations) {
            progress.check()?;
            if !input.is_counted() {
                let near = indexes.0.near(input);
                let is_known = |it: &Input| (it.content, &it.path) == (input.content, &input.path);
                if !near.iter().any(|(_, it)| is_known(it) && !it.is_counted()) {
                    self.take(input, input.status)?;
                }
                continue;
            }
            let Some((at, relation)) = relation else {
                if input.rows() > 0 {
                    self.take(input, Status::Counted)?;
                    self.report
                        .note(Event::Added, input, format!("from {from}"));
                }
                continue;
            };
            let ours = &before[at];
            let relation = match (relation, self.duplicates) {
                (Relation::Twin | Relation::Unsure, Duplicates::Count) => {
                    self.take(input, Status::Counted)?;
                    self.report
                        .note(Event::Added, input, format!("from {from}"));
                    continue;
                }
                (Relation::Twin | Relation::Unsure, Duplicates::Stop) => {
                    let how = match relation {
                        Relation::Twin => "has the same bytes as",
                        _ => "may be another version of",
                    };
                    let name = format!("{} in {from}", input.name);
                    let relation = format!("{how} {}, which another summary holds", ours.name);
                    return Err(ambiguous(&name, &relation));
                }
                (Relation::Unsure, _) if input.read_at > ours.read_at => Relation::Corrects,
                (relation, _) => relation,
            };
            match relation {
                Relation::Held => self.report.unchanged += 1,
                Relation::Twin => {
                    self.take(input, Status::Copy)?;
                    (self.report).note(
                        Event::Skipped,
                        input,
                        format!("the same bytes as {}", ours.name),
                    );
                }
                Relation::Unsure => {
                    self.take(input, Status::Replaced)?;
                    (self.report).note(Event::Skipped, input, format!("older than {}", ours.name));
                }
                Relation::Grew => {
                    outgrown.insert(at);
                    self.take(input, Status::Counted)?
                        .earlier
                        .push(ours.content);
                    let change = self
                        .report
                        .note(Event::Appended, input, format!("from {from}"));
                    change.rows = input.rows().saturating_sub(ours.rows());
                }
                Relation::Corrects => {
                    let replaced = &mut self.ours.inputs[at];
                    (replaced.status, replaced.place) = (Status::Replaced, Place::Missing);
                    self.take(input, Status::Counted)?;
                    self.report
                        .note(Event::Replaced, input, format!("from {from}"));
                }
            }
        }
        let mut positions = 0..;
        let is_kept = |at| !outgrown.contains(&at);
        (self.ours.inputs).retain(|_| positions.next().is_some_and(is_kept));
        tidy(&mut self.ours.inputs);
        Ok(())
    }

    /// For each of their inputs, the one of ours that it has to do with. Each of ours answers for
    /// one of theirs, so that copies which they chose to count all count.
    fn relations<'i>(
        &'i self,
        (ours, theirs): &(Index<'i>, Index<'i>),
    ) -> Vec<Option<(usize, Relation)>> {
        let mut relations = vec![None; self.theirs.inputs.len()];
        let mut taken = HashSet::new();
        let is_namesake = |our: &Input, their: &Input| file_name(our) == file_name(their);
        let is_there = |our: &Input, their: &Input| {
            place_of(our).is_some() && place_of(our) == place_of(their)
        };
        let is_later_reading = |new: &Input, old: &Input| {
            new.kind == Kind::Table && new.lineage == old.lineage && new.read_at > old.read_at
        };
        type Test<'t, 'i> = &'t dyn Fn(&'i Input, &'i Input) -> bool;
        let is_same = |our: &Input, their: &Input| our.content == their.content;
        let rules: [(Relation, Test<'_, 'i>); 11] = [
            (Relation::Held, &|our, their| {
                is_same(our, their) && is_there(our, their)
            }),
            (Relation::Held, &|our, their| {
                is_same(our, their)
                    && (is_namesake(our, their)
                        || our.lineage == their.lineage
                        || ours.skips(their)
                        || theirs.skips(our))
            }),
            (Relation::Held, &|our, their| self.grew(their, our)),
            (Relation::Grew, &|our, their| self.grew(our, their)),
            (Relation::Held, &|our, their| is_later_reading(our, their)),
            (Relation::Corrects, &|our, their| {
                is_later_reading(their, our)
            }),
            // Each has set the other's version aside, so one of them has restored it.
            (Relation::Unsure, &|our, their| {
                ours.has_corrected(their, our) && theirs.has_corrected(our, their)
            }),
            (Relation::Held, &|our, their| ours.has_corrected(their, our)),
            (Relation::Corrects, &|our, their| {
                theirs.has_corrected(our, their)
            }),
            (Relation::Twin, &|our, their| is_same(our, their)),
            (Relation::Unsure, &|our, their| {
                let is_bound = |input: &Input| input.place != Place::Elsewhere;
                our.lineage == their.lineage
                    || is_there(our, their) && is_bound(our) && is_bound(their)
                    || our.head.is_some() && our.head == their.head && is_namesake(our, their)
            }),
        ];
        let counted = self.theirs.inputs.iter().enumerate();
        let counted = counted.filter(|(_, input)| input.is_counted() && input.rows() > 0);
        let candidates: Vec<_> = counted
            .map(|(position, their)| (position, their, self.candidates(their, ours, theirs)))
            .collect();
        for (relation, test) in rules {
            for (position, their, near) in &candidates {
                if relations[*position].is_none()
                    && let Some((at, _)) = (near.iter()).find(|(at, our)| {
                        our.is_counted() && !taken.contains(at) && test(our, their)
                    })
                {
                    taken.insert(*at);
                    relations[*position] = Some((*at, relation));
                }
            }
        }
        relations
    }

    /// Our inputs that share a clue with `their`, or with a replaced version of either.
    fn candidates<'i>(
        &self,
        their: &'i Input,
        ours: &Index<'i>,
        theirs: &Index<'i>,
    ) -> Vec<(usize, &'i Input)> {
        let mut near = ours.near(their);
        let versions = near.clone().into_iter().chain(theirs.near(their));
        for (_, version) in versions.filter(|(_, it)| it.status == Status::Replaced) {
            near.extend(ours.near(version));
        }
        near
    }

    /// Whether `long` is `short` with more at its end, by its own record or by its file.
    fn grew(&self, short: &Input, long: &Input) -> bool {
        let is_one_file = short.lineage == long.lineage
            || place_of(short) == place_of(long)
            || file_name(short) == file_name(long);
        // Different files can share a few rows by chance.
        if short.content.bytes >= long.content.bytes || !(is_one_file || short.head.is_some()) {
            return false;
        }
        // An input remembers only its last few contents.
        let has_forgotten = long.lineage == short.lineage
            && long.read_at > short.read_at
            && long.earlier.len() >= Input::EARLIER_CONTENTS
            && long.earlier[0].bytes > short.content.bytes
            && short.head.is_none_or(|head| long.head == Some(head));
        if long.earlier.contains(&short.content) || has_forgotten {
            return true;
        }
        let mut lengths = Lengths::default();
        [short, long]
            .iter()
            .for_each(|it| lengths.add(None, it.content));
        let file = DataFile {
            path: long.path.clone().into(),
            folders: Vec::new(),
        };
        let read = || Fingerprint::of_file(&file, &self.session.options.source, &lengths);
        (is_one_file && long.host == self.host && file.path.is_file())
            && read().is_ok_and(|now| {
                now.starts.contains(&short.content)
                    && (now.content == long.content || now.starts.contains(&long.content))
            })
    }

    /// Copies one of their inputs and its partials.
    fn take(&mut self, input: &Input, status: Status) -> Result<&mut Input> {
        let mut input = Input {
            row: None,
            status,
            ..input.clone()
        };
        if status == Status::Copy {
            input.parts.clear();
        }
        if input.kind == Kind::File && input.host != self.host {
            input.place = Place::Elsewhere;
        }
        for part in &mut input.parts {
            let reading = self.theirs.head.readings[part.reading].clone();
            part.reading = self.ours.head.number_of(reading);
            for chunk in &mut part.chunks {
                *chunk = self.stores.0.copy(self.stores.1, chunk)?;
            }
        }
        Ok(self.ours.inputs.push_mut(input))
    }
}

/// Leaves each path to the input that was last read there, and each replaced version once.
fn tidy(inputs: &mut Vec<Input>) {
    let mut newest_first: Vec<_> = inputs.iter_mut().collect();
    newest_first.sort_by_key(|input| std::cmp::Reverse(input.read_at));
    let (mut present, mut counted) = (HashSet::new(), HashSet::new());
    for input in newest_first
        .into_iter()
        .filter(|it| it.place != Place::Elsewhere)
    {
        if input.is_counted() && !counted.insert(input.path.clone()) {
            input.place = Place::Elsewhere;
        } else if input.place == Place::Present && !present.insert(input.path.clone()) {
            input.place = Place::Missing;
        }
    }
    let mut seen = HashSet::new();
    inputs.retain(|it| {
        it.is_counted() || it.place == Place::Present || seen.insert((it.path.clone(), it.content))
    });
}
