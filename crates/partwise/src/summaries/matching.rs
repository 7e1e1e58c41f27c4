//! Tells which known input each file is: the same, grown, renamed, or none of them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use partwise_engine::Progress;
use partwise_query::Result;
use partwise_source::{DataFile, Options};
use partwise_store::{Content, Input, Kind, Place};
use rayon::prelude::*;

use super::Duplicates;
use super::fingerprint::{Fingerprint, Lengths, changed};
use super::listing::{Folders, Listed, looks_the_same, stamp};
use super::rotation::{self, Neighbours};

/// A file that its stamp does not vouch for.
pub(super) struct Suspect {
    pub(super) listed: Listed,
    pub(super) print: Fingerprint,
    /// The input whose content it has, or starts with.
    pub(super) input: Option<usize>,
}

/// What has become of an input that no file is any more.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    /// Nothing has taken its place.
    Gone,
    /// Rotation has pushed it out.
    Expired,
    /// Its path holds something else.
    Rewritten,
}

/// How the listed files relate to the inputs, which are known by their positions.
#[derive(Default)]
pub(super) struct Matches {
    /// Inputs that are as they were, each with the position of its file.
    pub(super) unchanged: Vec<(usize, usize)>,
    pub(super) suspects: Vec<Suspect>,
    pub(super) lost: Vec<(usize, Fate)>,
}

pub(super) struct Matcher<'a> {
    pub(super) inputs: &'a [Input],
    pub(super) options: &'a Options,
    pub(super) duplicates: Duplicates,
    pub(super) progress: &'a Progress,
}

/// The inputs that no file has been found to be so far.
#[derive(Default)]
struct Loose<'a> {
    left: HashSet<usize>,
    by_path: HashMap<&'a str, Vec<usize>>,
    by_content: HashMap<Content, Vec<usize>>,
    lengths: Lengths,
}

impl<'a> Matcher<'a> {
    /// `is_done` says whether an input needs no reading if its file is as it was.
    pub(super) fn run(
        &self,
        listed: &[Listed],
        is_done: impl Fn(&Input) -> bool,
    ) -> Result<Matches> {
        let files = || (self.inputs.iter().enumerate()).filter(|(_, it)| it.kind == Kind::File);
        let present = files().filter(|(_, input)| input.place == Place::Present);
        let mut unlisted: HashMap<_, _> = present.map(|(at, it)| (&*it.path, at)).collect();
        let (mut matches, mut doubtful) = (Matches::default(), Vec::new());
        let mut is_settled = vec![false; self.inputs.len()];
        for (position, file) in listed.iter().enumerate() {
            let is_vouched_for = |input: &Input| {
                (input.stamp).is_some_and(|then| then.is_proof && looks_the_same(then, file.stamp))
                    && input.folders == file.folders
                    && is_done(input)
            };
            match unlisted.remove(&*file.path) {
                Some(at) if is_vouched_for(&self.inputs[at]) => {
                    is_settled[at] = true;
                    matches.unchanged.push((at, position));
                }
                _ => doubtful.push(file.clone()),
            }
        }
        // A file that this query does not name may well be where it was.
        for (path, at) in unlisted {
            let stamps = self.inputs[at].stamp.zip(stamp(Path::new(path)).ok());
            is_settled[at] = stamps.is_some_and(|(then, now)| looks_the_same(then, now));
        }
        let can_return = |input: &Input| match input.place {
            Place::Present => true,
            _ => input.is_counted() && !doubtful.is_empty(),
        };
        let loose = files().filter(|(at, input)| !is_settled[*at] && can_return(input));
        let mut loose = self.index(loose, &doubtful);

        let suspects: Vec<_> = (doubtful.into_par_iter())
            .map(|file| self.suspect(file, &loose.lengths))
            .collect();
        matches.suspects = suspects.into_iter().collect::<Result<_>>()?;
        self.pair(&mut matches.suspects, &mut loose);
        self.follow_rotations(&mut matches.suspects, &mut loose, listed);
        matches.lost = self.fates(&matches.suspects, &loose);
        Ok(matches)
    }

    fn index(
        &self,
        inputs: impl Iterator<Item = (usize, &'a Input)>,
        doubtful: &[Listed],
    ) -> Loose<'a> {
        let paths: HashSet<_> = doubtful.iter().map(|file| &*file.path).collect();
        let mut loose = Loose::default();
        for (at, input) in inputs {
            loose.left.insert(at);
            if input.place != Place::Elsewhere {
                loose.by_path.entry(&input.path).or_default().push(at);
            }
            // All files without rows look alike.
            if input.rows() > 0 || !input.is_counted() {
                loose.by_content.entry(input.content).or_default().push(at);
            }
            let is_near = input.place == Place::Present || paths.contains(&*input.path);
            if can_grow(input) && (input.head.is_some() || is_near) {
                loose.lengths.add(input.head, input.content);
            }
        }
        loose
    }

    fn suspect(&self, listed: Listed, lengths: &Lengths) -> Result<Suspect> {
        self.progress.check()?;
        let print =
            Fingerprint::of_file(&listed.file, self.options, lengths).map_err(
                |error| match stamp(&listed.file.path) {
                    Ok(now) if looks_the_same(listed.stamp, now) => error,
                    _ => changed(&listed.name),
                },
            )?;
        Ok(Suspect {
            listed,
            print,
            input: None,
        })
    }

    /// Gives each suspect the input for which the evidence is best.
    fn pair(&self, suspects: &mut [Suspect], loose: &mut Loose) {
        for rule in RULES {
            for suspect in suspects.iter_mut().filter(|it| it.input.is_none()) {
                let (file, print) = (&suspect.listed, &suspect.print);
                let with = |content| loose.by_content.get(content).into_iter().flatten();
                let here = loose.by_path.get(&*file.path).into_iter().flatten();
                let candidates: Vec<_> = match rule {
                    Rule::Stayed | Rule::Grew => here.collect(),
                    Rule::Moved | Rule::Copied => with(&print.content).collect(),
                    Rule::GrewAndMoved => print.starts.iter().rev().flat_map(with).collect(),
                };
                let fits = |at: &usize| {
                    loose.left.contains(at) && self.holds(rule, &self.inputs[*at], file, print)
                };
                suspect.input = candidates.into_iter().copied().find(fits);
                suspect.input.inspect(|at| _ = loose.left.remove(at));
            }
        }
    }

    fn holds(&self, rule: Rule, input: &Input, file: &Listed, print: &Fingerprint) -> bool {
        let is_alike = input.folders == file.folders;
        let has_grown = || is_alike && can_grow(input) && print.starts.contains(&input.content);
        let has_just_left = input.place == Place::Present;
        match rule {
            Rule::Stayed => input.content == print.content,
            Rule::Moved => input.stamp.is_some_and(|then| {
                (then.inode, then.modified) == (file.stamp.inode, file.stamp.modified)
            }),
            Rule::Grew => has_grown(),
            Rule::Copied => is_alike && (has_just_left || self.duplicates != Duplicates::Count),
            // Different files can share a few rows by chance.
            Rule::GrewAndMoved => has_grown() && (has_just_left || input.head.is_some()),
        }
    }

    /// The counted inputs whose path now holds another content, each with that suspect.
    fn displaced<'s>(&self, suspects: &'s [Suspect], loose: &Loose) -> Vec<(usize, &'s Suspect)> {
        let counts = |at: usize| self.inputs[at].is_counted();
        let is_passed_over = |suspect: &Suspect| {
            (suspect.input)
                .is_some_and(|at| !counts(at) && self.inputs[at].path == suspect.listed.path)
        };
        let mut displaced = Vec::new();
        for suspect in suspects.iter().filter(|it| !is_passed_over(it)) {
            let here = loose
                .by_path
                .get(&*suspect.listed.path)
                .into_iter()
                .flatten();
            let left = here.filter(|at| loose.left.contains(at) && counts(**at));
            displaced.extend(left.map(|&at| (at, suspect)));
        }
        displaced
    }

    /// Looks for displaced inputs under rotated names that the query's pattern leaves out.
    fn follow_rotations(&self, suspects: &mut Vec<Suspect>, loose: &mut Loose, listed: &[Listed]) {
        let mut displaced = self.displaced(suspects, loose);
        // A new log does not start as the old one did; a corrected file may.
        displaced.retain(|(at, suspect)| {
            let input = &self.inputs[*at];
            input.rows() > 0 && (input.head.is_none() || input.head != suspect.print.head)
        });
        if displaced.is_empty() {
            return;
        }
        let mut seen: HashSet<_> = listed.iter().map(|file| file.path.clone()).collect();
        let (mut neighbours, mut folders) = (Neighbours::default(), Folders::default());
        let mut found = Vec::new();
        for (at, suspect) in displaced {
            let input = &self.inputs[at];
            let mut lengths = Lengths::default();
            lengths.add(input.head, input.content);
            let rotated = neighbours
                .of(&suspect.listed.file.path)
                .into_iter()
                .find_map(|path| {
                    let absolute = Some(folders.absolute(&path)).filter(|it| !seen.contains(it))?;
                    let folders = suspect.listed.file.folders.clone();
                    let listed = Listed::new(DataFile { path, folders }, absolute).ok()?;
                    // A log that was last written before this one is not this one.
                    (listed.stamp.modified / 1_000_000_000
                        >= input.stamp?.modified / 1_000_000_000)
                        .then_some(())?;
                    let other = self.suspect(listed, &lengths).ok()?;
                    let is_it = other.print.content == input.content
                        || other.print.starts == [input.content];
                    is_it.then_some(other)
                });
            if let Some(rotated) = rotated {
                seen.insert(rotated.listed.path.clone());
                loose.left.remove(&at);
                found.push(Suspect {
                    input: Some(at),
                    ..rotated
                });
            }
        }
        suspects.extend(found);
    }

    fn fates(&self, suspects: &[Suspect], loose: &Loose) -> Vec<(usize, Fate)> {
        let displaced: HashMap<_, _> = self.displaced(suspects, loose).into_iter().collect();
        let is_rotation = |suspect: &Suspect| {
            let from = suspect.input.map(|at| Path::new(&self.inputs[at].path));
            from.is_some_and(|from| rotation::is_step(from, Path::new(&suspect.listed.path)))
        };
        let fate = |&at: &usize| match displaced.get(&at) {
            Some(suspect) if is_rotation(suspect) => Some((at, Fate::Expired)),
            Some(_) => Some((at, Fate::Rewritten)),
            None => (self.inputs[at].place == Place::Present).then_some((at, Fate::Gone)),
        };
        let mut fates: Vec<_> = loose.left.iter().filter_map(fate).collect();
        fates.sort_unstable_by_key(|(at, _)| *at);
        fates
    }
}

fn can_grow(input: &Input) -> bool {
    input.is_counted() && input.rows() > 0
}

/// The ways in which a file can be a known input.
#[derive(Clone, Copy)]
enum Rule {
    /// The same content at the same path.
    Stayed,
    /// The same content, and the same file to the file system.
    Moved,
    /// More content at the same path.
    Grew,
    /// The same content.
    Copied,
    /// More content at another path.
    GrewAndMoved,
}

/// From the best evidence to the weakest.
const RULES: [Rule; 5] = [
    Rule::Stayed,
    Rule::Moved,
    Rule::Grew,
    Rule::Copied,
    Rule::GrewAndMoved,
];
