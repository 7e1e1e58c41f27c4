//! Files named by a path, a glob or a folder, as one table.

mod chain;
mod folders;
mod format;
mod in_folders;
mod walk;

use std::path::PathBuf;
use std::sync::Arc;

use partwise_query::source::Source;
use partwise_query::{Field, Result, Value};
use rayon::prelude::*;

use crate::Union;
use chain::Chained;
use in_folders::InFolders;

/// Settings for the formats that do not describe themselves.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How to read CSV.
    #[cfg(feature = "csv")]
    pub csv: crate::csv::CsvOptions,
}

/// One file of a location.
#[derive(Clone, Debug, PartialEq)]
pub struct DataFile {
    /// Its path, starting as the location does.
    pub path: PathBuf,
    /// The columns that its `key=value` folders give it, typed to suit all files of the location.
    pub folders: Vec<(Field, Value)>,
}

impl DataFile {
    /// The file as a table, folder columns included.
    ///
    /// # Errors
    /// If it cannot be read, or is neither CSV nor Parquet.
    pub fn open(&self, options: &Options) -> Result<Arc<dyn Source>> {
        let file = format::open(&self.path, options)?;
        if self.folders.is_empty() {
            return Ok(file);
        }
        Ok(Arc::new(InFolders::new(self, file)))
    }
}

/// The files of a path, a glob or a folder: sorted, and each once however many links lead to it.
///
/// # Errors
/// If there are none, or if a folder cannot be read or holds a file of an unknown kind.
pub fn list(location: &str) -> Result<Vec<DataFile>> {
    Ok(folders::with_columns(walk::files(location)?))
}

/// The table at a path, a glob, a folder, or `-` for CSV on standard input.
///
/// Several files are opened in parallel on the current rayon pool, and none is kept open.
///
/// # Errors
/// As [`list`] and [`DataFile::open`].
pub fn open(location: &str, options: &Options) -> Result<Arc<dyn Source>> {
    #[cfg(feature = "csv")]
    if location == "-" {
        return Ok(Arc::new(crate::csv::CsvFile::stdin(&options.csv)?));
    }
    let files = list(location)?;
    if let [only] = &files[..] {
        return only.open(options);
    }
    // Collected in order first, so that it is always the first broken file that is reported.
    let opened: Vec<_> = files.par_iter().map(|file| file.open(options)).collect();
    let union = Union::new(opened.into_iter().collect::<Result<_>>()?);
    Ok(Arc::new(Chained(union)))
}
