//! Files named by a path, a glob or a folder, as one table.

mod chain;
mod folders;
mod format;
mod in_folders;
mod laid_out;
mod record;
#[cfg(feature = "csv")]
mod shared;
mod walk;

use std::path::PathBuf;
use std::sync::Arc;

use partwise_query::source::Source;
use partwise_query::{Error, Field, Result, Value};
use rayon::prelude::*;

use in_folders::InFolders;
pub use record::{Record, RecordedKey};
#[cfg(feature = "csv")]
pub use shared::{Finding, OpenPortion, Portion, SharedFile};
pub use walk::local_path;

/// How locations are read.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How to read CSV.
    #[cfg(feature = "csv")]
    pub csv: crate::csv::CsvOptions,
    /// How to read databases.
    #[cfg(any(feature = "postgres", feature = "sqlite"))]
    pub database: crate::database::DatabaseOptions,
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
        Ok(self.open_with_record(options)?.source)
    }

    /// Whether it is read as Parquet, by its name or its first bytes. All else is read as CSV.
    pub fn is_parquet(&self) -> bool {
        format::is_parquet(&self.path)
    }

    /// `rows`, which are some of this file's, with its folder columns.
    pub fn with_folders(&self, rows: Arc<dyn Source>) -> Arc<dyn Source> {
        match self.folders.is_empty() {
            true => rows,
            false => Arc::new(InFolders::new(&self.path, self.folders.clone(), rows)),
        }
    }

    fn open_with_record(&self, options: &Options) -> Result<OpenFile> {
        Ok(self.with_recorded_folders(format::open(&self.path, options)?))
    }

    fn with_recorded_folders(&self, mut file: OpenFile) -> OpenFile {
        let folders = match &file.record {
            Some(record) => laid_out::folder_columns(self, record),
            None => self.folders.clone(),
        };
        file.record
            .take_if(|record| laid_out::is_overridden(self, record));
        if !folders.is_empty() {
            file.source = Arc::new(InFolders::new(&self.path, folders, file.source));
        }
        file
    }
}

/// A file as a table, and its record if it has one that can be trusted.
struct OpenFile {
    source: Arc<dyn Source>,
    record: Option<Record>,
}

/// The files of a path, a glob or a folder: sorted, and each once however many links lead to it.
///
/// # Errors
/// If there are none, or if a folder cannot be read or holds a file of an unknown kind.
pub fn list(location: &str) -> Result<Vec<DataFile>> {
    Ok(folders::with_columns(walk::files(location, false)?))
}

/// As [`list`], but a folder or a glob may have no files.
///
/// # Errors
/// If the path or a folder is missing or cannot be read, or holds a file of an unknown kind.
pub fn list_if_any(location: &str) -> Result<Vec<DataFile>> {
    Ok(folders::with_columns(walk::files(location, true)?))
}

/// The table at a path, a glob, a folder, a database's URL, or `-` for CSV on standard input.
///
/// Several files are opened in parallel on the current rayon pool, and none is kept open.
///
/// # Errors
/// As [`list`] and [`DataFile::open`], or if the database or its table cannot be reached.
pub fn open(location: &str, options: &Options) -> Result<Arc<dyn Source>> {
    #[cfg(feature = "csv")]
    if location == "-" {
        return Ok(Arc::new(crate::csv::CsvFile::stdin(&options.csv)?));
    }
    match location.split_once("://").map(|(scheme, _)| scheme) {
        #[cfg(feature = "postgres")]
        Some("postgres" | "postgresql") => {
            let table = crate::database::PostgresTable::open(location, &options.database)?;
            return Ok(Arc::new(table));
        }
        #[cfg(feature = "sqlite")]
        Some("sqlite") => {
            let table = crate::database::SqliteTable::open(location, &options.database)?;
            return Ok(Arc::new(table));
        }
        // The rest may hold a password.
        Some(scheme) if !scheme.contains(['/', '@']) => {
            let cause = "this kind of location cannot be read; name a file, a glob, a folder, \
                         sqlite://FILE?table=NAME or postgres://HOST/DATABASE?table=NAME";
            return Err(Error::input(format!("{scheme}://"), cause));
        }
        _ => {}
    }
    let files = list(location)?;
    // Collected in order first, so that it is always the first broken file that is reported.
    let opened: Vec<_> = files
        .par_iter()
        .map(|file| file.open_with_record(options))
        .collect();
    Ok(laid_out::table(opened.into_iter().collect::<Result<_>>()?))
}
