//! A folder that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use partwise_query::{Error, Result};
use tempfile::TempDir;

/// Where a new folder will be: nothing, or an empty folder.
pub(super) struct Destination<'a> {
    named: &'a Path,
    /// With symbolic links followed, so that they stay links.
    target: PathBuf,
}

/// A hidden folder beside its [`Destination`], which is removed when it is dropped.
pub(super) struct Draft<'a> {
    destination: &'a Destination<'a>,
    folder: TempDir,
}

impl<'a> Destination<'a> {
    /// Checks now, so that a wrong path wastes no work.
    pub(super) fn new(named: &'a Path) -> Result<Self> {
        let target = vacant(named).map_err(|cause| Error::output(named.display(), cause))?;
        let destination = Self { named, target };
        destination.draft()?;
        Ok(destination)
    }

    pub(super) fn draft(&self) -> Result<Draft<'_>> {
        let parent = self.target.parent().unwrap_or(&self.target);
        let folder = tempfile::Builder::new()
            .prefix(".partwise-")
            .tempdir_in(parent);
        Ok(Draft {
            destination: self,
            folder: folder.map_err(|cause| self.failure(cause))?,
        })
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::output(self.named.display(), cause)
    }
}

impl Draft<'_> {
    /// Makes the file at `path` within the folder, and says what errors should call it.
    pub(super) fn create(&self, path: &Path) -> Result<(File, String)> {
        let place = self.destination.named.join(path).display().to_string();
        let path = self.folder.path().join(path);
        let folders = fs::create_dir_all(path.parent().expect("it was joined to one"));
        match folders.and_then(|()| File::create_new(path)) {
            Ok(file) => Ok((file, place)),
            Err(cause) => Err(Error::output(place, cause)),
        }
    }

    /// Gives the folder its name. A rename replaces an empty folder, and nothing else.
    pub(super) fn commit(mut self) -> Result<()> {
        let (from, to) = (self.folder.path(), &self.destination.target);
        let permitted = match fs::metadata(to) {
            Ok(empty) if empty.is_dir() => fs::set_permissions(from, empty.permissions()),
            _ => Ok(()),
        };
        let renamed = permitted.and_then(|()| fs::rename(from, to));
        self.folder.disable_cleanup(renamed.is_ok());
        renamed.map_err(|cause| self.destination.failure(cause))
    }
}

fn vacant(path: &Path) -> io::Result<PathBuf> {
    if matches!(path.symlink_metadata(), Err(error) if error.kind() == ErrorKind::NotFound) {
        let target = std::path::absolute(path)?;
        target.parent().map(fs::metadata).transpose()?;
        return Ok(target);
    }
    let target = path.canonicalize()?;
    let problem = if !target.is_dir() || fs::read_dir(&target)?.next().is_some() {
        "it exists already, and nothing is overwritten; name a new or empty folder"
    } else if std::env::current_dir().is_ok_and(|current| current == target) {
        "the current folder cannot be replaced; name a new one"
    } else {
        return Ok(target);
    };
    Err(io::Error::new(ErrorKind::AlreadyExists, problem))
}
