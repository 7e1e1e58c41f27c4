//! Finds the files that a location names.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use partwise_query::{Error, Result};

use super::format::{has_extension, is_named_as_data, is_parquet};

const CHECKSUM_EXTENSIONS: &[&str] = &["crc", "md5", "sha1", "sha256", "sha512"];
/// A saved summary may lie beside its inputs, and has a journal while it changes.
const SUMMARY_EXTENSIONS: &[&str] = &["summary", "summary-journal"];
/// Folders whose presence means that some of the files beside them are no longer in the table.
const TABLE_LOGS: &[&str] = &["_delta_log", ".hoodie"];
/// How alike two names must be, from 0 to 1, for one to be suggested for the other.
const NEAR: f64 = 0.6;

/// `location` as a path, in which `~/` is the home folder.
pub fn local_path(location: &str) -> PathBuf {
    match (location.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => location.into(),
    }
}

/// The files at `location`, sorted.
pub(super) fn files(location: &str, may_be_none: bool) -> Result<Vec<PathBuf>> {
    let path = local_path(location);
    let (root, steps) = match fs::metadata(&path) {
        Ok(found) if found.is_dir() => (path, Vec::new()),
        Ok(_) => return Ok(vec![path]),
        Err(_) if is_pattern(location) => split_pattern(&path)?,
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Err(missing(&path)),
        Err(cause) => return Err(Error::input(location, cause)),
    };
    if !or_here(&root).exists() {
        return Err(missing(&root));
    }
    let mut files = Walk::new(&steps).run(root)?;
    if files.is_empty() && !may_be_none {
        let cause = match steps.is_empty() {
            true => "this folder holds no data files",
            false => "no files match this pattern",
        };
        return Err(Error::input(location, cause));
    }
    files.sort();
    Ok(files)
}

fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// The folder before the first wildcard, and a pattern for each name after it.
fn split_pattern(path: &Path) -> Result<(PathBuf, Vec<Pattern>)> {
    let (mut root, mut steps) = (PathBuf::new(), Vec::new());
    for name in path {
        let text = name.to_string_lossy();
        if steps.is_empty() && (!is_pattern(&text) || root.join(name).is_dir()) {
            root.push(name);
        } else {
            steps.push(Pattern::new(&text).map_err(|bad| Error::input(path.display(), bad.msg))?);
        }
    }
    Ok((root, steps))
}

/// The empty path means the current folder, but the system does not take it so.
fn or_here(folder: &Path) -> &Path {
    match folder.as_os_str().is_empty() {
        true => Path::new("."),
        false => folder,
    }
}

/// The error for a path that does not exist, with the nearest one that does.
fn missing(path: &Path) -> Error {
    let mut near = PathBuf::new();
    for name in path {
        if near.join(name).exists() {
            near.push(name);
            continue;
        }
        let wanted = name.to_string_lossy().to_lowercase();
        let entries = fs::read_dir(or_here(&near)).into_iter().flatten().flatten();
        let scored = entries.map(|entry| {
            let name = entry.file_name();
            let own = name.to_string_lossy().to_lowercase();
            let likeness = match own.split('.').next() == Some(&wanted) {
                true => 1.0,
                false => strsim::normalized_damerau_levenshtein(&own, &wanted),
            };
            (likeness, name)
        });
        match scored.max_by(|a, b| a.0.total_cmp(&b.0).then_with(|| b.1.cmp(&a.1))) {
            Some((likeness, name)) if likeness >= NEAR => near.push(name),
            _ => return Error::input(path.display(), "no such file or folder"),
        }
    }
    let cause = match near.exists() {
        true => format!("no such file or folder; did you mean '{}'?", near.display()),
        false => "no such file or folder".into(),
    };
    Error::input(path.display(), cause)
}

/// A walk through folders that follows the steps of a pattern. Whatever lies in a folder that the
/// last step reaches is taken.
struct Walk<'a> {
    steps: &'a [Pattern],
    /// Paths and the steps that they have used. Links wait until the end, so that a file goes by
    /// its real name, with its real `key=value` folders.
    waiting: VecDeque<Stop>,
    seen_folders: HashSet<(PathBuf, usize)>,
    seen_files: HashSet<PathBuf>,
}

struct Stop {
    path: PathBuf,
    step: usize,
    /// Whether a pattern chose this very name.
    chosen: bool,
    /// Its canonical path, if its folder's listing showed it to be a plain file.
    known_file: Option<PathBuf>,
}

impl<'a> Walk<'a> {
    fn new(steps: &'a [Pattern]) -> Self {
        Self {
            steps,
            waiting: VecDeque::new(),
            seen_folders: HashSet::new(),
            seen_files: HashSet::new(),
        }
    }

    fn run(mut self, root: PathBuf) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        self.waiting.push_back(Stop {
            path: root,
            step: 0,
            chosen: true,
            known_file: None,
        });
        while let Some(stop) = self.waiting.pop_front() {
            let path = or_here(&stop.path);
            let named = |cause| Error::input(path.display(), cause);
            if stop.known_file.is_none() && path.is_dir() {
                self.enter(&stop.path, stop.step).map_err(named)?;
            } else if self.is_past_pattern(stop.step)
                && is_data(path, stop.chosen).map_err(named)?
                && (self.seen_files).insert(
                    (stop.known_file.map_or_else(|| path.canonicalize(), Ok)).map_err(named)?,
                )
            {
                files.push(stop.path);
            }
        }
        Ok(files)
    }

    fn is_past_pattern(&self, step: usize) -> bool {
        self.steps[step..].iter().all(|rest| rest.as_str() == "**")
    }

    fn enter(&mut self, folder: &Path, step: usize) -> io::Result<()> {
        let canonical = or_here(folder).canonicalize()?;
        if !self.seen_folders.insert((canonical.clone(), step)) {
            return Ok(());
        }
        let pattern = self.steps.get(step).filter(|step| step.as_str() != "**");
        let options = MatchOptions {
            require_literal_leading_dot: true,
            ..MatchOptions::new()
        };
        let mut entries = fs::read_dir(or_here(folder))?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let name = entry.file_name();
            let text = name.to_string_lossy();
            if step == self.steps.len() && TABLE_LOGS.contains(&&*text) {
                return Err(io::Error::other(format!(
                    "{text} makes this a table with deleted and replaced files, which cannot be \
                     read as a folder; export its current rows first"
                )));
            }
            // Writers keep files that are not yet committed in `_temporary`.
            let wanted = match pattern {
                Some(pattern) if pattern.as_str() == text => true,
                Some(pattern) => pattern.matches_with(&text, options) && text != "_temporary",
                None => !text.starts_with('.') && text != "_temporary",
            };
            if !wanted {
                continue;
            }
            let kind = entry.file_type()?;
            let stop = Stop {
                known_file: kind.is_file().then(|| canonical.join(&name)),
                path: folder.join(&name),
                step: step + usize::from(pattern.is_some()),
                chosen: pattern.is_some_and(|pattern| !pattern.as_str().ends_with('*')),
            };
            match kind.is_symlink() {
                true => self.waiting.push_back(stop),
                false => self.waiting.push_front(stop),
            }
        }
        if pattern.is_none() && step < self.steps.len() {
            // `**` also stands for no folder at all.
            self.enter(folder, step + 1)?;
        }
        Ok(())
    }
}

/// Whether a file that the walk met holds data. One that might, in no known format, is an error.
fn is_data(path: &Path, chosen: bool) -> io::Result<bool> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default().to_uppercase();
    let is_note = matches!(&*stem, "README" | "LICENSE" | "LICENCE")
        && (path.extension().is_none() || has_extension(path, &["txt", "md"]));
    let is_marker = name.starts_with('_') && !is_named_as_data(path)
        || name.ends_with("_$folder$")
        || has_extension(path, CHECKSUM_EXTENSIONS);
    if is_note || is_marker {
        Ok(false)
    } else if has_extension(path, SUMMARY_EXTENSIONS) {
        match chosen {
            true => Err(io::Error::other(
                "a pattern cannot name summaries; merge them, or give each with --table and one name",
            )),
            false => Ok(false),
        }
    } else if chosen || path.extension().is_none() || is_named_as_data(path) || is_parquet(path) {
        Ok(true)
    } else {
        Err(io::Error::other(
            "this file is not named as CSV or Parquet; \
             choose the files with a pattern such as 'FOLDER/**/*.csv'",
        ))
    }
}
