//! The SQLite file: opening, locking, the ledger, and the one transaction that changes it.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use partwise_query::sync::lock;
use partwise_query::{Error, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, ffi, params};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Chunk, Head, Input, Ledger};

/// The version of the format that this release writes, and the newest that it reads.
pub const VERSION: u32 = 1;

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const APPLICATION_ID: [u8; 4] = *b"PWSM";
/// Where SQLite's header has the application's number.
const APPLICATION_ID_OFFSET: usize = 68;
/// How long one process waits for another to let go of the file.
const PATIENCE: Duration = Duration::from_secs(600);

/// A reader meets each page once, and a few buffers used again cost less than fresh memory.
const BEGIN_READING: &str = "PRAGMA cache_size=8; BEGIN";
/// Readers have to wait only once a writer has changed more than this cache holds, 8 MB.
const BEGIN_WRITING: &str = "PRAGMA cache_size=512; BEGIN IMMEDIATE";

const TABLES: &str = "
    CREATE TABLE summary (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, data TEXT NOT NULL);
    CREATE TABLE inputs (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL);
    CREATE TABLE partials (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL);";

/// Whether `path` is a file that is named as a summary or starts like one.
pub fn is_summary(path: &Path) -> bool {
    let mut header = [0; APPLICATION_ID_OFFSET + APPLICATION_ID.len()];
    path.is_file()
        && (path.extension().is_some_and(|end| end == "summary")
            || File::open(path).is_ok_and(|mut file| {
                file.read_exact(&mut header).is_ok()
                    && header.starts_with(SQLITE_MAGIC)
                    && header.ends_with(&APPLICATION_ID)
            }))
}

/// The one row of the table `summary`.
#[derive(Serialize, Deserialize)]
struct Top {
    head: Head,
    /// How many chunks the file has ever had.
    chunks: u32,
    /// The wrapping sum of the checksums of all inputs, so that none can go missing.
    inputs_checksum: i64,
}

/// An open summary file. It shows one state of the file for as long as it lives, and changes that
/// are not committed leave no trace.
pub struct Store {
    path: PathBuf,
    open: Mutex<Open>,
    /// For a writer: the ledger as it was found, and the checksum of each input's row.
    found: Option<(Ledger, HashMap<i64, i64>)>,
    identity: Option<(u64, u64)>,
    /// Dropped after the connection.
    _draft: Option<Draft>,
}

pub(crate) struct Open {
    pub(crate) connection: Connection,
    pub(crate) chunks: u32,
    pub(crate) written: Vec<Chunk>,
    /// Why a write failed. SQLite may then have ended the transaction, and would commit each
    /// further row by itself.
    pub(crate) failure: Option<String>,
}

/// Removes a new file that never got its first commit.
struct Draft(PathBuf);

impl Drop for Draft {
    fn drop(&mut self) {
        if fs::metadata(&self.0).is_ok_and(|file| file.is_file() && file.len() == 0) {
            // An empty file that stays is taken over by the next run.
            let _ = fs::remove_file(&self.0);
        }
    }
}

impl Store {
    /// Opens a summary for reading. Writers wait to commit until it is dropped.
    ///
    /// # Errors
    /// The file is missing, damaged, no summary, or of a newer version.
    pub fn read(path: &Path) -> Result<(Self, Ledger)> {
        let mut store = Self::connect(path, false, BEGIN_READING)?;
        let (ledger, _) = store.load()?.ok_or_else(|| store.never_finished())?;
        Ok((store, ledger))
    }

    /// Opens a summary for changing, once no other process is changing it.
    ///
    /// # Errors
    /// As [`Store::read`].
    pub fn edit(path: &Path) -> Result<(Self, Ledger)> {
        let mut store = Self::connect(path, false, BEGIN_WRITING)?;
        let found = store.load()?.ok_or_else(|| store.never_finished())?;
        let ledger = store.found.insert(found).0.clone();
        Ok((store, ledger))
    }

    /// As [`Store::edit`], but a missing or empty file is begun anew, and has no ledger yet.
    ///
    /// # Errors
    /// The file cannot be made, or is damaged, no summary, or of a newer version.
    pub fn edit_or_create(path: &Path) -> Result<(Self, Option<Ledger>)> {
        let mut store = Self::connect(path, true, BEGIN_WRITING)?;
        // The writer that this one waited for gave up, and took its empty file away.
        while store.identity != identity(path) {
            store = Self::connect(path, true, BEGIN_WRITING)?;
        }
        store.found = store.load()?;
        if store.found.is_none() {
            store._draft = Some(Draft(path.into()));
            let id = i32::from_be_bytes(APPLICATION_ID);
            let sql = format!("PRAGMA application_id={id}; PRAGMA user_version={VERSION};{TABLES}");
            store.with(|connection| connection.execute_batch(&sql))?;
        }
        let ledger = store.found.as_ref().map(|(ledger, _)| ledger.clone());
        Ok((store, ledger))
    }

    fn connect(path: &Path, may_create: bool, begin: &str) -> Result<Self> {
        match fs::metadata(path) {
            Ok(file) if file.is_file() => {}
            Ok(_) => return Err(Error::input(path.display(), "a summary must be a file")),
            Err(cause) if !may_create => return Err(Error::input(path.display(), cause)),
            // SQLite does not say why it cannot make a file.
            Err(_) => drop(
                (File::options().append(true).create(true).open(path))
                    .map_err(|cause| Error::output(path.display(), cause))?,
            ),
        }
        // Even a reader may have to undo what a killed writer left. SQLite falls back to reading
        // only, and would take a relative path such as `file:x` or `:memory:` for a command.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let identity = identity(path);
        let connection = Connection::open_with_flags(Path::new(".").join(path), flags);
        let store = Self {
            path: path.into(),
            open: Mutex::new(Open {
                connection: connection.map_err(|cause| explain(path, cause))?,
                chunks: 0,
                written: Vec::new(),
                failure: None,
            }),
            found: None,
            identity,
            _draft: None,
        };
        store.with(|connection| {
            connection.busy_timeout(PATIENCE)?;
            connection.execute_batch(&format!("PRAGMA page_size=16384; {begin}"))
        })?;
        Ok(store)
    }

    /// The ledger and the checksums of its inputs, unless the file is empty.
    fn load(&mut self) -> Result<Option<(Ledger, HashMap<i64, i64>)>> {
        let number = |sql| self.with(|db| db.query_row(sql, [], |row| row.get::<_, i32>(0)));
        let version = number("PRAGMA user_version")?;
        match number("PRAGMA application_id")?.to_be_bytes() {
            APPLICATION_ID if version == VERSION as i32 => {}
            APPLICATION_ID if version > VERSION as i32 => {
                return Err(self.fault(format!(
                    "this summary has format version {version}, and this release reads up to \
                     version {VERSION}; upgrade partwise"
                )));
            }
            APPLICATION_ID => return Err(self.damaged("its version is unknown")),
            _ if fs::metadata(&self.path).is_ok_and(|file| file.len() == 0) => return Ok(None),
            _ => return Err(self.fault(NO_SUMMARY)),
        }
        let Some((_, _, top)) = self
            .rows::<Top>("summary", |json| serde_json::from_slice(json).ok())?
            .pop()
        else {
            return Err(self.damaged("its query is missing"));
        };
        let (mut inputs, mut checksums) = (Vec::new(), HashMap::new());
        let mut sum = 0_i64;
        for (row, checksum, mut input) in
            self.rows::<Input>("inputs", |bytes| postcard::from_bytes(bytes).ok())?
        {
            input.row = Some(row);
            inputs.push(input);
            checksums.insert(row, checksum);
            sum = sum.wrapping_add(checksum);
        }
        let mut parts = inputs.iter().flat_map(|input| &input.parts);
        if sum != top.inputs_checksum || parts.any(|part| part.reading >= top.head.readings.len()) {
            return Err(self.damaged("its list of inputs is not whole"));
        }
        self.lock().chunks = top.chunks;
        let head = top.head;
        Ok(Some((Ledger { head, inputs }, checksums)))
    }

    /// The number, checksum and value of each row of a table.
    fn rows<T>(&self, table: &str, decode: fn(&[u8]) -> Option<T>) -> Result<Vec<(i64, i64, T)>> {
        let parse = |row: &Row| {
            let (id, saved) = (row.get(0)?, row.get(1)?);
            let bytes = Some(row.get_ref(2)?.as_bytes()?).filter(|it| checksum(id, it) == saved);
            Ok(bytes.and_then(decode).map(|value| (id, saved, value)))
        };
        let sql = format!("SELECT id, checksum, data FROM {table}");
        let rows: Option<_> = self.with(|db| db.prepare(&sql)?.query_map([], parse)?.collect())?;
        rows.ok_or_else(|| self.damaged(format_args!("a row of {table} fails its checksum")))
    }

    /// Makes `ledger` the file's state, all at once, and drops the partials that it does not name.
    /// Writes nothing if nothing has changed.
    ///
    /// # Errors
    /// The file cannot be written, and keeps its old state.
    pub fn commit(self, ledger: &Ledger) -> Result<()> {
        if (self.found.as_ref()).is_some_and(|(found, _)| found == ledger) {
            return Ok(());
        }
        if self.identity != identity(&self.path) {
            let cause = io::Error::other("it was moved or removed meanwhile; run again");
            return Err(Error::output(self.path.display(), cause));
        }
        let open = self.lock();
        self.check_going(&open)?;
        (self.write(&open, ledger)).map_err(|cause| explain(&self.path, cause))
    }

    pub(crate) fn check_going(&self, open: &Open) -> Result<()> {
        let failed = |cause| Err(Error::output(self.path.display(), io::Error::other(cause)));
        open.failure.clone().map_or(Ok(()), failed)
    }

    fn write(&self, open: &Open, ledger: &Ledger) -> rusqlite::Result<()> {
        let connection = &open.connection;
        let save = |sql: &str, id: i64, data: &[u8]| {
            let checksum = checksum(id, data);
            let saved = connection
                .prepare_cached(sql)?
                .execute(params![id, checksum, data]);
            saved.map(|_| checksum)
        };
        let (found, checksums) = self.found.as_ref().map(|(a, b)| (a, b)).unzip();
        let found = found.iter().flat_map(|found| &found.inputs);
        let mut stale: HashMap<_, _> = found.filter_map(|old| Some((old.row?, old))).collect();
        let mut last_row = stale.keys().copied().max().unwrap_or(0);
        let (mut changed, mut inputs_checksum) = (Vec::new(), 0_i64);
        for input in &ledger.inputs {
            match (input.row, checksums) {
                (Some(row), Some(checksums)) if stale.get(&row) == Some(&input) => {
                    stale.remove(&row);
                    inputs_checksum = inputs_checksum.wrapping_add(checksums[&row]);
                }
                _ => changed.push(input),
            }
        }
        for row in stale.keys() {
            connection.execute("DELETE FROM inputs WHERE id = ?", [row])?;
        }
        for input in &changed {
            last_row += 1;
            let bytes = postcard::to_vec(input).expect("an input is plain data");
            let checksum = save("INSERT INTO inputs VALUES (?, ?, ?)", last_row, &bytes)?;
            inputs_checksum = inputs_checksum.wrapping_add(checksum);
        }
        let chunks = changed.iter().flat_map(|input| input.chunks());
        let kept: HashSet<_> = chunks.map(|chunk| chunk.number).collect();
        let known = stale.values().flat_map(|input| input.chunks());
        let mut delete = connection.prepare("DELETE FROM partials WHERE id = ?")?;
        for chunk in (known.chain(&open.written)).filter(|chunk| !kept.contains(&chunk.number)) {
            for column in 0..chunk.bytes.len() {
                delete.execute([chunk.id(column)])?;
            }
        }
        let top = Top {
            head: ledger.head.clone(),
            chunks: open.chunks,
            inputs_checksum,
        };
        let json = serde_json::to_vec(&top).expect("the head is plain data");
        save(
            "REPLACE INTO summary VALUES (?, ?, CAST(? AS TEXT))",
            1,
            &json,
        )?;
        connection.execute_batch("COMMIT")
    }

    /// Has the commit overwrite what it drops, so that none of it can be read from the file.
    ///
    /// # Errors
    /// SQLite fails.
    pub fn erase_dropped(&self) -> Result<()> {
        self.with(|connection| connection.pragma_update(None, "secure_delete", true))
    }

    /// Gives the unused space of the summary at `path` back to the file system.
    ///
    /// # Errors
    /// The file cannot be written, and stays as it was.
    pub fn shrink(path: &Path) -> Result<()> {
        Self::connect(path, false, "VACUUM").map(drop)
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Open> {
        lock(&self.open)
    }

    pub(crate) fn with<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        work(&self.lock().connection).map_err(|cause| explain(&self.path, cause))
    }

    pub(crate) fn fault(&self, cause: impl Into<String>) -> Error {
        Error::input(self.path.display(), cause.into())
    }

    pub(crate) fn damaged(&self, how: impl Display) -> Error {
        damaged(&self.path, how)
    }

    fn never_finished(&self) -> Error {
        self.fault("this file is empty: no summary has been saved in it yet")
    }
}

const NO_SUMMARY: &str = "this file is not a partwise summary, or its start is damaged";

fn damaged(path: &Path, how: impl Display) -> Error {
    let remedy = "restore it from a backup, or remove it and summarize again";
    Error::input(
        path.display(),
        format!("this summary is damaged ({how}); {remedy}"),
    )
}

pub(crate) fn explain(path: &Path, cause: rusqlite::Error) -> Error {
    let unwritable =
        |kind, cause: String| Error::output(path.display(), io::Error::new(kind, cause));
    match cause.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => Error::input(path.display(), NO_SUMMARY),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            let minutes = PATIENCE.as_secs() / 60;
            let cause = format!("another process has been using it for {minutes} minutes");
            Error::input(path.display(), cause)
        }
        Some(ErrorCode::DiskFull) => {
            unwritable(io::ErrorKind::StorageFull, "the disk is full".into())
        }
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => unwritable(
            io::ErrorKind::PermissionDenied,
            "the file or its folder is read-only".into(),
        ),
        Some(ErrorCode::SystemIoFailure) if is_write_failure(&cause) => unwritable(
            io::ErrorKind::Other,
            "the disk has failed, or a quota or size limit is reached".into(),
        ),
        Some(ErrorCode::CannotOpen | ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => {
            Error::input(path.display(), cause)
        }
        Some(ErrorCode::TooBig) => unwritable(
            io::ErrorKind::FileTooLarge,
            "the states of one group pass 1 GB".into(),
        ),
        _ => damaged(path, cause),
    }
}

fn is_write_failure(cause: &rusqlite::Error) -> bool {
    let writes = [
        ffi::SQLITE_IOERR_WRITE,
        ffi::SQLITE_IOERR_FSYNC,
        ffi::SQLITE_IOERR_TRUNCATE,
    ];
    (cause.sqlite_error()).is_some_and(|error| writes.contains(&error.extended_code.get()))
}

/// Seeded with the row's number, so that no row passes for another.
pub(crate) fn checksum(id: i64, bytes: &[u8]) -> i64 {
    xxh3_64_with_seed(bytes, id as u64) as i64
}

/// What tells this file from another that takes its name.
fn identity(path: &Path) -> Option<(u64, u64)> {
    let file = fs::metadata(path).ok()?;
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (file.dev(), file.ino())
    };
    // Elsewhere an open file cannot be removed.
    #[cfg(not(unix))]
    let identity = (0, file.is_file().into());
    Some(identity)
}
