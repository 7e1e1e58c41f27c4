//! A table that arrives once, a batch at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use partwise_engine::Settings;
use partwise_query::source::{
    Offer, Piece, Request, Scan, ScanCounts, Source, Split, Splits, Support,
};
use partwise_query::sync::lock;
use partwise_query::{Error, Result, Schema};
use partwise_source::{Memory, Union};

const PLACE: &str = "a temporary copy of the chunks";
const MOST_BYTES_IN_MEMORY: usize = 64 << 20;

/// Collects Arrow batches into a table, whose columns match and widen as those of files do.
///
/// A late batch can change a type, and a query can read a table twice, so the batches are kept:
/// the first in memory, and the rest in a temporary file that has no name.
pub struct Chunks {
    parts: Vec<Arc<dyn Source>>,
    room_bytes: usize,
    folder: std::path::PathBuf,
    file: Option<Arc<Mutex<File>>>,
}

impl Chunks {
    /// No batches yet. `settings` give the memory limit and the folder for spill files.
    pub fn new(settings: &Settings) -> Self {
        Self {
            parts: Vec::new(),
            room_bytes: (settings.memory / 10).min(MOST_BYTES_IN_MEMORY),
            folder: (settings.spill_folder.clone()).unwrap_or_else(std::env::temp_dir),
            file: None,
        }
    }

    /// Gives the table the columns of `schema`, even if no batch follows.
    pub fn add_columns(&mut self, schema: &arrow_schema::Schema) {
        (self.parts).push(Arc::new(Memory::from_arrow(schema, Vec::new())));
    }

    /// Adds the rows of `batch`.
    ///
    /// # Errors
    /// If the temporary file cannot be written.
    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let part: Arc<dyn Source> = match self.room_bytes.checked_sub(batch.get_array_memory_size())
        {
            Some(room_bytes) => {
                self.room_bytes = room_bytes;
                Arc::new(Memory::from_arrow(&batch.schema(), vec![batch]))
            }
            None => Arc::new((self.store(&batch)).map_err(|cause| Error::output(PLACE, cause))?),
        };
        self.parts.push(part);
        Ok(())
    }

    /// The table, for [`Session::source`](crate::Session::source).
    pub fn into_source(self) -> Arc<dyn Source> {
        Arc::new(Union::new(self.parts))
    }

    fn store(&mut self, batch: &RecordBatch) -> io::Result<Stored> {
        let encoded = StreamWriter::try_new(Vec::new(), batch.schema_ref())
            .and_then(|mut writer| writer.write(batch).and_then(|()| writer.into_inner()))
            .map_err(io::Error::other)?;
        let file = match &self.file {
            Some(file) => file,
            None => (self.file).insert(Arc::new(tempfile::tempfile_in(&self.folder)?.into())),
        };
        let start = lock(file).seek(SeekFrom::End(0))?;
        lock(file).write_all(&encoded)?;
        Ok(Stored {
            file: Arc::clone(file),
            bytes: start..start + encoded.len() as u64,
            schema: Schema::from_arrow(batch.schema_ref()),
            rows: batch.num_rows() as u64,
        })
    }
}

/// One batch in the file, which is one split.
struct Stored {
    file: Arc<Mutex<File>>,
    bytes: Range<u64>,
    schema: Schema,
    rows: u64,
}

impl Stored {
    fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    fn load(&self) -> io::Result<Memory> {
        let mut encoded = vec![0; self.size() as usize];
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(self.bytes.start))?;
        file.read_exact(&mut encoded)?;
        drop(file);
        let reader = StreamReader::try_new(&encoded[..], None).map_err(io::Error::other)?;
        let (schema, batches) = (reader.schema(), reader.collect::<Result<_, _>>());
        Ok(Memory::from_arrow(
            &schema,
            batches.map_err(io::Error::other)?,
        ))
    }
}

impl Source for Stored {
    fn schema(&self) -> Result<Schema> {
        Ok(self.schema.clone())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        Ok(vec![Box::new(StoredScan {
            stored: self,
            request: *request,
            offer: Offer {
                description: format!("{} rows in a temporary file", self.rows),
                filters: vec![Support::Exact; request.filters.len()],
                partials: false,
                size: Some(self.size()),
            },
            rows_scanned: AtomicU64::new(0),
        })])
    }
}

struct StoredScan<'a> {
    stored: &'a Stored,
    request: Request<'a>,
    offer: Offer,
    rows_scanned: AtomicU64,
}

impl Scan for StoredScan<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        Ok(Box::new(std::iter::once(Ok(Box::new(self) as _))))
    }

    fn finish(&self) -> Result<ScanCounts> {
        Ok(ScanCounts {
            rows_in_source: Some(self.stored.rows),
            rows_scanned: Some(self.rows_scanned.load(Relaxed)),
            ..ScanCounts::zero()
        })
    }
}

impl Split for &StoredScan<'_> {
    fn size(&self) -> u64 {
        self.stored.size()
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let table = (self.stored.load()).map_err(|cause| Error::input(PLACE, cause))?;
        self.rows_scanned.store(self.stored.rows, Relaxed);
        for scan in table.plan(&self.request)? {
            scan.splits()?.try_for_each(|split| split?.read(consume))?;
        }
        Ok(())
    }
}
