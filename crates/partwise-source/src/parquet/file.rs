//! A Parquet file's footer: its columns and row groups.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::{ArrowBinaryType, ArrowStringType};
use parquet::basic::{LogicalType, Type as Physical};
use parquet::file::metadata::{ParquetMetaData, ParquetStatisticsPolicy, RowGroupMetaData};
use partwise_query::source::{Request, Scan, Source};
use partwise_query::{Error, Result, Schema, Type};

use super::Fault;
use super::pages::{Chunk, Layout};
use super::panics::contain_panic;
use super::scan::ParquetScan;
use super::storage::{Storage, Version};

/// Large enough that a page which two splits share is little of their work.
const SPLIT_ROWS: usize = 1 << 18;

/// One Parquet file. It applies filters exactly, and is open only while a split is read.
pub struct ParquetFile {
    path: PathBuf,
    version: Version,
    pub(super) place: String,
    pub(super) footer: ArrowReaderMetadata,
    pub(super) footer_bytes: u64,
    pub(super) schema: Schema,
    /// For each flat column of `schema`, which chunk of a row group holds it.
    leaves: Vec<usize>,
    pub(super) split_rows: usize,
}

impl ParquetFile {
    /// Reads the footer of the file at `path`.
    ///
    /// # Errors
    /// If the file cannot be read or is not a whole Parquet file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let place = path.display().to_string();
        let storage = Storage::open(path).map_err(|cause| Error::input(&place, cause))?;
        let (footer, leaves) = contain_panic(|| read_footer(&storage)).map_err(|cause| {
            let cause = format!("this is not Parquet, or it is cut short or damaged ({cause})");
            Error::input(&place, cause)
        })?;
        Ok(Self {
            path: path.into(),
            version: storage.version(),
            place,
            footer_bytes: storage.bytes_read(),
            schema: schema_of(&footer),
            footer,
            leaves,
            split_rows: SPLIT_ROWS,
        })
    }

    /// Cuts row groups into splits of about `rows` rows, where their pages allow it.
    pub fn with_split_rows(mut self, rows: usize) -> Self {
        self.split_rows = rows.max(1);
        self
    }

    /// What the file says of its place in a layout, if that can be trusted.
    pub(crate) fn record(&self) -> Option<crate::Record> {
        crate::Record::trusted(self.footer.metadata().file_metadata(), &self.path)
    }

    /// Which chunk of a row group holds the flat column at `own`.
    pub(super) fn leaf(&self, own: usize) -> usize {
        self.leaves[own]
    }

    /// The flat column at `own` in one row group.
    pub(super) fn chunk(&self, group: usize, own: usize) -> Chunk<'_> {
        let metadata = self.groups()[group].column(self.leaves[own]);
        let arrow = self.footer.schema().field(own).data_type();
        Chunk::new(metadata, Layout::of(metadata.column_descr(), arrow))
    }

    pub(super) fn groups(&self) -> &[RowGroupMetaData] {
        self.footer.metadata().row_groups()
    }

    /// Opens the file again, provided that the footer still describes it.
    pub(super) fn reopen(&self) -> Result<Storage> {
        match Storage::open(&self.path) {
            Ok(storage) if storage.version() == self.version => Ok(storage),
            Ok(_) => Err(self.error("the file changed while it was read")),
            Err(cause) => Err(self.error(cause)),
        }
    }

    pub(super) fn error(&self, cause: impl Into<Fault>) -> Error {
        Error::input(&self.place, cause)
    }
}

impl Source for ParquetFile {
    fn schema(&self) -> Result<Schema> {
        Ok(self.schema.clone())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        Ok(vec![Box::new(ParquetScan::new(self, request)?)])
    }
}

fn schema_of(footer: &ArrowReaderMetadata) -> Schema {
    let mut schema = Schema::from_arrow(footer.schema());
    let stored = footer.parquet_schema().root_schema().get_fields();
    let arrow = footer.schema().fields();
    for ((field, stored), arrow) in schema.fields.iter_mut().zip(stored).zip(arrow) {
        let is_uuid = stored.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid);
        match arrow.data_type() {
            DataType::FixedSizeBinary(16) if is_uuid => field.ty = Type::Text,
            DataType::Time32(_) | DataType::Time64(_) => field.ty = Type::Text,
            _ => {}
        }
    }
    schema
}

fn read_footer(storage: &Storage) -> Result<(ArrowReaderMetadata, Vec<usize>), Fault> {
    // Parquet's own types say all that matters here, so a saved Arrow schema is not decoded.
    let options = ArrowReaderOptions::new()
        .with_skip_arrow_metadata(true)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_arrow_string_type(Some(ArrowStringType::Utf8View))
        .with_arrow_binary_type(Some(ArrowBinaryType::BinaryView));
    let mut footer = ArrowReaderMetadata::load(storage, options)?;
    check_extents(footer.metadata(), storage.version().len)?;

    let columns = footer.parquet_schema();
    let mut fields = footer.schema().fields().to_vec();
    if fields.len() != columns.root_schema().get_fields().len() {
        return Err("it has a group without columns".into());
    }
    let mut leaves = vec![0; fields.len()];
    let mut has_int96 = false;
    for (leaf, column) in columns.columns().iter().enumerate() {
        let root = columns.get_column_root_idx(leaf);
        leaves[root] = leaf;
        // As nanoseconds, dates outside the years 1677 to 2262 would wrap around.
        if column.physical_type() == Physical::INT96 && !fields[root].data_type().is_nested() {
            let micros = DataType::Timestamp(TimeUnit::Microsecond, None);
            fields[root] = Arc::new(fields[root].as_ref().clone().with_data_type(micros));
            has_int96 = true;
        }
    }
    if has_int96 {
        let schema = Arc::new(arrow_schema::Schema::new(fields));
        let options = ArrowReaderOptions::new().with_schema(schema);
        footer = ArrowReaderMetadata::try_new(footer.metadata().clone(), options)?;
    }
    Ok((footer, leaves))
}

/// Checks the sizes and places that readers take on trust.
fn check_extents(metadata: &ParquetMetaData, file_len: u64) -> Result<(), Fault> {
    for group in metadata.row_groups() {
        if group.num_rows() < 0 {
            return Err("a row group has a negative number of rows".into());
        }
        for chunk in group.columns() {
            let start = (chunk.dictionary_page_offset()).unwrap_or(chunk.data_page_offset());
            let size = chunk.compressed_size();
            if start < 0 || size < 0 || start as u64 + size as u64 > file_len {
                return Err(format!("column {} lies outside it", chunk.column_path()).into());
            }
            if chunk.file_path().is_some_and(|path| !path.is_empty()) {
                return Err("it only describes other files".into());
            }
            if chunk.column_descr().max_rep_level() == 0 && chunk.num_values() != group.num_rows() {
                return Err("its columns differ in length".into());
            }
        }
    }
    Ok(())
}
