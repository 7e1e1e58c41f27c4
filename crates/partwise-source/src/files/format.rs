//! Tells a file's format.

use std::fs::File;
use std::io::Read;
use std::path::Path;
#[cfg(any(feature = "csv", feature = "parquet"))]
use std::sync::Arc;

use partwise_query::{Error, Result};

use super::{OpenFile, Options};

const PARQUET_EXTENSIONS: &[&str] = &["parquet", "parq", "pq"];
const CSV_EXTENSIONS: &[&str] = &[
    "csv", "tsv", "psv", "tab", "txt", "dat", "gz", "gzip", "zst", "zstd",
];

/// Whether the name ends in one of `extensions`, in any case.
pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let own = path.extension().unwrap_or_default();
    extensions.iter().any(|one| own.eq_ignore_ascii_case(one))
}

/// Whether the name says that the file is CSV or Parquet.
pub(super) fn is_named_as_data(path: &Path) -> bool {
    has_extension(path, PARQUET_EXTENSIONS) || has_extension(path, CSV_EXTENSIONS)
}

/// Whether the file is Parquet, by its name or its first bytes.
pub(super) fn is_parquet(path: &Path) -> bool {
    // The fifth byte opens a Thrift structure, and tells Parquet from a CSV column named PAR1.
    const START: [u8; 5] = *b"PAR1\x15";
    let mut start = [0; START.len()];
    // Looking into a pipe would use its bytes up.
    has_extension(path, PARQUET_EXTENSIONS)
        || path.is_file()
            && (File::open(path).and_then(|mut file| file.read_exact(&mut start)))
                .is_ok_and(|()| start == START)
}

#[cfg_attr(not(feature = "csv"), allow(unused_variables))]
pub(super) fn open(path: &Path, options: &Options) -> Result<OpenFile> {
    match is_parquet(path) {
        #[cfg(feature = "parquet")]
        true => crate::parquet::ParquetFile::open(path).map(|file| OpenFile {
            record: file.record(),
            source: Arc::new(file),
        }),
        #[cfg(feature = "csv")]
        false => Ok(OpenFile {
            source: Arc::new(crate::csv::CsvFile::open(path, &options.csv)?),
            record: None,
        }),
        #[allow(unreachable_patterns)]
        parquet => {
            let feature = if parquet { "parquet" } else { "csv" };
            let cause = format!("partwise-source was built without its feature `{feature}`");
            Err(Error::input(path.display(), cause))
        }
    }
}
