//! What a summary's `FROM` names at this moment.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use partwise_query::source::Source;
use partwise_query::text::without_passwords;
use partwise_query::{Error, Result, text};
use partwise_source::{DataFile, local_path};
use partwise_store::{Kind, Ledger, Origin, Place, Stamp};

use super::fingerprint::changed;
use super::nanos_since_1970;
use crate::Session;
use crate::catalog::{Catalog, Part};
use crate::location::Location;

/// How long a file system's clock can stand still, in nanoseconds: a few ticks of the kernel, or
/// two seconds where it keeps no fractions.
const CLOCK_TICK: i64 = 20_000_000;
const COARSE_CLOCK_TICK: i64 = 2_000_000_000;

/// The inputs that a query names, by kind.
#[derive(Default)]
pub(super) struct Named {
    /// Paths, globs and folders.
    pub(super) locations: Vec<String>,
    /// `-` and named pipes.
    pub(super) pipes: Vec<String>,
    /// Each with a name that holds no password.
    pub(super) tables: Vec<(String, Part)>,
    /// The query as it is saved.
    pub(super) query: String,
}

impl Named {
    pub(super) fn by(session: &Session, sql: &str) -> Result<Self> {
        let mut named = Self {
            query: partwise_query::sql::without_commented_passwords(sql),
            ..Self::default()
        };
        let name = match Origin::of(sql)? {
            Origin::Table(name) => name,
            Origin::Location(location) => return named.only(&location),
        };
        let progress = Default::default();
        let catalog = Catalog::new(session, &progress);
        if let Some(parts) = session.tables.get(&name.to_lowercase()) {
            for (number, part) in (1..).zip(parts) {
                match part {
                    Part::Location(location) => named.add(location)?,
                    Part::Source(source) => named.add_source(&name, number, source.clone()),
                }
            }
        } else if let Some(built_in) = partwise_query::sql::Catalog::table(&catalog, &name)? {
            named.add_source(&name, 1, built_in);
        } else if name.contains(['.', '/']) {
            return named.only(&name);
        } else {
            // The planner has the best words for an unknown table.
            partwise_query::sql::plan(sql, &catalog, Default::default())?;
        }
        Ok(named)
    }

    /// For a location that the query itself spells out.
    fn only(mut self, location: &str) -> Result<Self> {
        let hidden = without_passwords(location);
        let [secret, shown] = [location, &hidden].map(|text| text.replace('\'', "''"));
        if hidden != location && !self.query.contains(&secret) {
            let problem =
                "write a URL that has a password without escapes, or give it with --table";
            return Err(Error::Query(problem.into()));
        }
        self.query = self.query.replace(&secret, &shown);
        self.add(location).map(|()| self)
    }

    fn add(&mut self, location: &str) -> Result<()> {
        match Location::of(location) {
            Location::Url => self
                .tables
                .push((without_passwords(location), Part::Location(location.into()))),
            Location::Pipe => self.pipes.push(local_path(location).display().to_string()),
            Location::Files => self.locations.push(location.into()),
            Location::Summary(_) => {
                let cause = "a summary cannot be the input of another; query it, or merge it";
                return Err(Error::input(location, cause));
            }
        }
        Ok(())
    }

    fn add_source(&mut self, name: &str, number: usize, source: Arc<dyn Source>) {
        self.tables
            .push((numbered(&name.to_lowercase(), number), Part::Source(source)));
    }

    /// The files that are there now, each once, but for the summary itself. Once there is a
    /// `ledger`, it is no fault that all files of a location have expired.
    pub(super) fn files(&self, summary: &Path, ledger: &Ledger) -> Result<Vec<Listed>> {
        let mut folders = Folders::default();
        let summary = folders.absolute(summary);
        let mut seen = HashSet::from([format!("{summary}-journal"), summary]);
        let mut listed = Vec::new();
        for location in &self.locations {
            let path = local_path(location);
            let is_known = || {
                let path = Folders::default().absolute(&path);
                ledger.inputs.iter().any(|input| input.path == path)
            };
            let files = match ledger.head.columns.fields.is_empty() {
                true => partwise_source::list(location)?,
                false => partwise_source::list_if_any(location).or_else(|error| {
                    let is_gone = !path.exists() && is_known();
                    if is_gone { Ok(Vec::new()) } else { Err(error) }
                })?,
            };
            for file in files {
                let path = folders.absolute(&file.path);
                if seen.insert(path.clone()) {
                    listed.push(Listed::new(file, path)?);
                }
            }
        }
        Ok(listed)
    }
}

/// Tells apart the parts of a table that have one `name`.
pub(super) fn numbered(name: &str, number: usize) -> String {
    match number {
        1 => name.into(),
        _ => format!("{name}#{number}"),
    }
}

/// A file that is there now.
#[derive(Clone)]
pub(super) struct Listed {
    pub(super) file: DataFile,
    pub(super) name: String,
    pub(super) path: String,
    pub(super) folders: String,
    pub(super) stamp: Stamp,
}

impl Listed {
    pub(super) fn new(file: DataFile, path: String) -> Result<Self> {
        let name = text_of(&file.path);
        let stamp = stamp(&file.path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => changed(&name),
            _ => Error::input(&name, cause),
        })?;
        let pairs = file.folders.iter().map(|(field, value)| {
            let value = text::to_string(value, field.ty);
            format!("{}={value}", field.name.to_lowercase())
        });
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort();
        Ok(Self {
            folders: pairs.join("/"),
            file,
            name,
            path,
            stamp,
        })
    }
}

/// Resolves the folders of paths, each once.
#[derive(Default)]
pub(super) struct Folders(HashMap<PathBuf, PathBuf>);

impl Folders {
    /// `path` from the root, without links or `..` among its folders.
    pub(super) fn absolute(&mut self, path: &Path) -> String {
        let folder = path.parent().unwrap_or(path);
        if !self.0.contains_key(folder) {
            let here = Path::new(".").join(folder);
            let resolved = here.canonicalize().or_else(|_| std::path::absolute(&here));
            self.0.insert(folder.into(), resolved.unwrap_or(here));
        }
        text_of(&self.0[folder].join(path.file_name().unwrap_or_default()))
    }
}

/// A path as text, in which bytes that are not UTF-8 stay told apart.
fn text_of(path: &Path) -> String {
    let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
    chunks.fold(String::new(), |text, chunk| match chunk.invalid() {
        [] => text + chunk.valid(),
        bytes => format!("{text}{}{}", chunk.valid(), bytes.escape_ascii()),
    })
}

/// What the file system says of the file at `path`.
pub(super) fn stamp(path: &Path) -> io::Result<Stamp> {
    let now = nanos_since_1970(SystemTime::now());
    let file = fs::metadata(path)?;
    let modified = nanos_since_1970(file.modified()?);
    let (changed, inode) = change_and_number(&file).unwrap_or((modified, 0));
    let is_coarse = changed % 1_000_000_000 == 0;
    Ok(Stamp {
        bytes: file.len(),
        modified,
        changed,
        inode,
        is_proof: now - changed
            > if is_coarse {
                COARSE_CLOCK_TICK
            } else {
                CLOCK_TICK
            },
    })
}

#[cfg(unix)]
fn change_and_number(file: &Metadata) -> Option<(i64, u64)> {
    use std::os::unix::fs::MetadataExt;
    let seconds = file.ctime().checked_mul(1_000_000_000)?;
    Some((seconds + file.ctime_nsec(), file.ino()))
}

#[cfg(not(unix))]
fn change_and_number(_: &Metadata) -> Option<(i64, u64)> {
    None
}

/// Whether nothing shows a change from one stamp to the other.
pub(super) fn looks_the_same(then: Stamp, now: Stamp) -> bool {
    let is_proof = then.is_proof;
    then == Stamp { is_proof, ..now }
}

/// Follows files that have moved along with their summary, as a project's folder does.
pub(super) fn follow_move(ledger: &mut Ledger, summary: &Path, listed: &[Listed]) {
    let summary = PathBuf::from(Folders::default().absolute(summary));
    let home = text_of(summary.parent().unwrap_or(&summary));
    let old_home = std::mem::replace(&mut ledger.head.home, home.clone());
    if old_home == home || old_home.is_empty() {
        return;
    }
    let (mut old, mut new) = (PathBuf::from(old_home), PathBuf::from(home));
    while old.file_name().is_some() && old.file_name() == new.file_name() {
        old.pop();
        new.pop();
    }
    let paths: HashSet<_> = listed.iter().map(|file| &*file.path).collect();
    let unlisted = ledger.inputs.iter_mut().filter(|input| {
        input.kind == Kind::File && input.place != Place::Elsewhere && !paths.contains(&*input.path)
    });
    let moves: Vec<_> = unlisted
        .filter_map(|input| {
            let moved = text_of(&new.join(Path::new(&input.path).strip_prefix(&old).ok()?));
            Some((input, moved))
        })
        .collect();
    // Otherwise the summary has moved alone.
    if moves.iter().any(|(_, moved)| paths.contains(&**moved)) {
        for (input, moved) in moves {
            if paths.contains(&*moved) || !Path::new(&input.path).exists() {
                input.path = moved;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_is_among_what_is_saved() {
        let url = "postgres://me:s3cret@db/shop?table=sales";
        let mut session = Session::new(Default::default()).unwrap();
        session.table("t", url);
        for from in [format!("'{url}'"), format!("\"{url}\""), "t".into()] {
            let sql = format!("SELECT count(*) FROM {from} WHERE mail = 'a:b@c'");
            let named = Named::by(&session, &sql).unwrap();
            assert_eq!(named.query, sql.replace("s3cret", "***"));
            assert_eq!(named.tables[0].0, url.replace("s3cret", "***"));
        }
    }
}
