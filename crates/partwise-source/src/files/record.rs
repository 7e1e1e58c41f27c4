//! What a file says of its own place in a layout.

use partwise_query::{Field, Type};
use serde::{Deserialize, Serialize};

/// The keys by which a table was partitioned, and the partition that one Parquet file holds.
///
/// Each file carries its own record in its footer, so it survives copies and uploads, and a file
/// that someone adds has none. A record counts only while the file is as it was written, and in
/// the folders that it was written to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The keys, outermost first.
    pub keys: Vec<RecordedKey>,
    /// For each key, the name of the file's folder.
    pub folders: Vec<String>,
    /// The file's rows. Some tools append to a file and keep the rest of its footer.
    pub rows: u64,
}

/// One level of folders.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedKey {
    /// What [`PartitionKey::parse`](partwise_query::PartitionKey::parse) reads.
    pub text: String,
    /// The columns that it reads.
    pub inputs: Vec<Field>,
    /// The column that holds its value or bucket.
    pub column: String,
    /// That column's type.
    pub ty: Type,
    /// The name before `=` in the folders, if they only label a column that is in the files.
    pub label: Option<String>,
}

impl Record {
    /// The key of the record in a footer's metadata. A new meaning needs a new key.
    pub const KEY: &str = "partwise.layout.1";
    /// How the footer's `created_by` starts. Tools that rewrite a file may keep its metadata, but
    /// they name themselves.
    pub const WRITER: &str = "partwise version ";
}

#[cfg(feature = "parquet")]
impl Record {
    /// The record in `footer`, if it still describes the file at `path`.
    pub(crate) fn trusted(
        footer: &parquet::file::metadata::FileMetaData,
        path: &std::path::Path,
    ) -> Option<Self> {
        let mut entries = footer.key_value_metadata()?.iter();
        let entry = entries.find(|entry| entry.key == Self::KEY)?;
        let record: Self = serde_json::from_str(entry.value.as_ref()?).ok()?;
        let folders: std::path::PathBuf = record.folders.iter().collect();
        let is_intact = footer.created_by()?.starts_with(Self::WRITER)
            && footer.num_rows() as u64 == record.rows
            && record.folders.len() == record.keys.len()
            && path.parent()?.ends_with(folders);
        is_intact.then_some(record)
    }
}
