//! The output formats and their names.

use std::path::Path;

use partwise_query::{Error, Result};

/// How an answer is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Aligned columns, for people.
    Table,
    /// Comma-separated, with a header. NULL is an empty cell and empty text is `""`.
    Csv,
    /// As [`Format::Csv`], separated by tabs.
    Tsv,
    /// One array of objects.
    Json,
    /// One object a line.
    Jsonl,
    /// Parquet, compressed with Snappy.
    Parquet,
    /// The Arrow IPC stream.
    Arrow,
    /// An Excel workbook of one sheet.
    Xlsx,
}

impl Format {
    /// Every format, by name.
    pub const NAMED: [(&str, Self); 8] = [
        ("table", Self::Table),
        ("csv", Self::Csv),
        ("tsv", Self::Tsv),
        ("json", Self::Json),
        ("jsonl", Self::Jsonl),
        ("parquet", Self::Parquet),
        ("arrow", Self::Arrow),
        ("xlsx", Self::Xlsx),
    ];

    /// The format of this name in [`Format::NAMED`].
    pub fn named(name: &str) -> Option<Self> {
        let found = Self::NAMED.iter().find(|(own, _)| *own == name);
        found.map(|(_, format)| *format)
    }

    /// The format that a file's extension stands for; CSV if it stands for none.
    ///
    /// # Errors
    /// If the extension promises a format that is not written here, such as `.gz`.
    pub fn for_path(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default();
        match extension.to_string_lossy().to_lowercase().as_str() {
            "ndjson" => Ok(Self::Jsonl),
            "arrows" => Ok(Self::Arrow),
            "pq" => Ok(Self::Parquet),
            foreign @ ("gz" | "zst" | "bz2" | "xz" | "zip" | "xls" | "ods" | "feather" | "orc"
            | "avro" | "sqlite" | "db" | "summary") => Err(Error::Query(format!(
                "cannot write a .{foreign} file; the formats are {}",
                Self::NAMED.map(|(name, _)| name).join(", ")
            ))),
            other => Ok(Self::named(other).unwrap_or(Self::Csv)),
        }
    }

    /// Whether the output is anything but text.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow | Self::Xlsx)
    }
}
