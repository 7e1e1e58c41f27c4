//! Tells what kind of input a location names.

use std::path::PathBuf;

use partwise_source::local_path;

pub(crate) enum Location {
    /// A database's table.
    Url,
    /// `-` or a named pipe, which can be read only once.
    Pipe,
    Summary(PathBuf),
    /// A path, a glob or a folder.
    Files,
}

impl Location {
    pub(crate) fn of(location: &str) -> Self {
        let path = local_path(location);
        if location.contains("://") {
            Self::Url
        } else if location == "-" || path.exists() && !path.is_file() && !path.is_dir() {
            Self::Pipe
        } else if partwise_store::is_summary(&path) {
            Self::Summary(path)
        } else {
            Self::Files
        }
    }
}
