//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use partwise_query::{Error, Result};
use tempfile::{Builder, NamedTempFile, TempPath};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// A file that takes its name, and replaces any file of that name, at [`OutputFile::commit`].
///
/// Until then the old file can still be read. On Linux the new one has no name at all, so not even
/// a killed process leaves anything behind. Pipes and devices are written directly.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    file: File,
    pending: Option<Pending>,
}

#[derive(Debug)]
struct Pending {
    /// The path with symbolic links followed, so that they stay links.
    target: PathBuf,
    /// Where the file system cannot hold a file without a name.
    temporary_name: Option<TempPath>,
}

impl OutputFile {
    /// Starts the file that will be `path`.
    ///
    /// # Errors
    /// If its folder is missing, or the folder or an existing file may not be written.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (file, pending) = start(path).map_err(|cause| Error::output(path.display(), cause))?;
        Ok(Self {
            path: path.into(),
            file,
            pending,
        })
    }

    /// The file to write to.
    pub fn as_file(&self) -> &File {
        &self.file
    }

    /// Whether a commit would replace the file at `path`, however that is spelt or linked.
    pub fn replaces(&self, path: &Path) -> bool {
        let place =
            |path: &Path| Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
        let own = (self.pending.as_ref()).and_then(|pending| place(&pending.target));
        own.is_some() && own == follow_links(path).and_then(|path| place(&path))
    }

    /// Writes `contents` and commits.
    ///
    /// # Errors
    /// If either fails.
    pub fn commit_with(self, contents: &[u8]) -> Result<()> {
        io::Write::write_all(&mut &self.file, contents)
            .map_err(|cause| Error::output(self.path.display(), cause))?;
        self.commit()
    }

    /// Gives the file its name. Dropping it instead discards it.
    ///
    /// # Errors
    /// If the name cannot be given.
    pub fn commit(self) -> Result<()> {
        self.pending
            .map_or(Ok(()), |pending| pending.name(&self.file))
            .map_err(|cause| Error::output(self.path.display(), cause))
    }
}

impl Pending {
    fn name(self, file: &File) -> io::Result<()> {
        let temporary_name = match self.temporary_name {
            Some(name) => name,
            None => match unnamed::link(file, &self.target) {
                // A link never replaces, but a rename does.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    beside(&self.target, |name| unnamed::link(file, name))?.into_temp_path()
                }
                linked => return linked,
            },
        };
        Ok(temporary_name.persist(&self.target)?)
    }
}

fn start(path: &Path) -> io::Result<(File, Option<Pending>)> {
    // Opening the old file, unchanged, checks the right to replace it.
    let old = match File::options().append(true).open(path) {
        Ok(file) => Some((file.metadata()?, file)),
        Err(error) if error.kind() == io::ErrorKind::NotFound && names_a_file(path) => None,
        Err(error) => return Err(error),
    };
    let (target, permissions) = match (follow_links(path), old) {
        (Some(target), None) => (target, None),
        (Some(target), Some((old, _))) if old.is_file() => (target, Some(old.permissions())),
        (_, Some((_, stream))) => return Ok((stream, None)),
        (None, None) => return Err(io::ErrorKind::NotFound.into()),
    };
    let (file, temporary_name) = match unnamed::create(folder_of(&target)) {
        Some(file) => (file, None),
        None => {
            let (file, name) = beside(&target, |name| File::create_new(name))?.into_parts();
            (file, Some(name))
        }
    };
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    let pending = Pending {
        target,
        temporary_name,
    };
    Ok((file, Some(pending)))
}

fn names_a_file(path: &Path) -> bool {
    let last = path.to_string_lossy().chars().next_back();
    last.is_some_and(|last| !std::path::is_separator(last))
}

/// Where `path` leads; `None` if it stands for an open descriptor, as `/dev/stdout` does.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_path_buf();
    for _ in 0..MOST_LINKS {
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            break;
        }
        match fs::read_link(&path) {
            Ok(next) => path = folder_of(&path).join(next),
            Err(_) => return Some(path),
        }
    }
    None
}

fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}

/// Makes a file of a fresh hidden name in the folder of `target`.
fn beside<F>(
    target: &Path,
    make: impl FnMut(&Path) -> io::Result<F>,
) -> io::Result<NamedTempFile<F>> {
    Builder::new()
        .prefix(".partwise-")
        .make_in(folder_of(target), make)
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666));
        Some(File::from(file.ok()?)).filter(|file| descriptor_path(file).exists())
    }

    pub(super) fn link(file: &File, name: &Path) -> io::Result<()> {
        let flags = AtFlags::SYMLINK_FOLLOW;
        Ok(rustix::fs::linkat(
            CWD,
            descriptor_path(file),
            CWD,
            name,
            flags,
        )?)
    }

    fn descriptor_path(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub(super) fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_file: &File, _name: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
