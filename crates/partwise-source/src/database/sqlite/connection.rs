//! Read-only connections, with the function through which SQL sees a value as we do.

use std::path::Path;
use std::sync::{Arc, Mutex};

use partwise_query::sync::lock;
use partwise_query::{Error, Type};
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, OpenFlags};

use super::values;
use crate::database::rows::Cell;

/// `partwise_value(position, x)` is the stored `x` as a value of that column's type: a boolean or
/// a time as an integer, and NaN as this text, which like NaN equals itself and tops every number.
pub(super) const VALUE_FUNCTION: &str = "partwise_value";
pub(super) const NAN: &str = "NaN";

/// Our functions serve our statements, never the views and triggers of a file.
pub(super) const FUNCTION_FLAGS: FunctionFlags = FunctionFlags::SQLITE_UTF8
    .union(FunctionFlags::SQLITE_DETERMINISTIC)
    .union(FunctionFlags::SQLITE_DIRECTONLY);

/// Why a statement stopped.
pub(super) enum Stop {
    Sqlite(rusqlite::Error),
    /// A value does not fit the type of the column at this position.
    Misfit(usize, Stored),
    /// The partials of one split have outgrown their memory.
    TooManyGroups,
    Other(Error),
}

impl From<rusqlite::Error> for Stop {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// `stored` as a cell of the column at `position`.
#[inline(always)]
pub(super) fn fitted(stored: ValueRef<'_>, position: usize, ty: Type) -> Result<Cell<'_>, Stop> {
    // Nearly every value takes one of these arms, which must not cost a call.
    match (stored, ty) {
        (ValueRef::Integer(number), Type::Int) => Ok(Cell::Int(number)),
        (ValueRef::Real(number), Type::Float) => Ok(Cell::Float(number)),
        _ => values::cell(stored, ty).ok_or_else(|| Stop::Misfit(position, values::kept(stored))),
    }
}

/// Carries a [`Stop`] out of a function, since SQLite passes on only text.
#[derive(Clone, Default)]
pub(super) struct StopSlot(Arc<Mutex<Option<Stop>>>);

impl StopSlot {
    pub(super) fn raise(&self, stop: Stop) -> rusqlite::Error {
        *lock(&self.0) = Some(stop);
        rusqlite::Error::UserFunctionError("stopped".into())
    }

    /// The true cause of `stop`.
    pub(super) fn cause(&self, stop: Stop) -> Stop {
        lock(&self.0).take().unwrap_or(stop)
    }
}

/// A connection within a read transaction.
pub(super) struct Reader {
    pub(super) connection: Connection,
    pub(super) stop: StopSlot,
}

impl Reader {
    /// Up to `count` readers that see the same state of the file.
    pub(super) fn open_all(path: &Path, count: usize) -> rusqlite::Result<Vec<Self>> {
        let open = || {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(path, flags)?;
            connection.execute_batch("PRAGMA trusted_schema = OFF")?;
            rusqlite::Result::<_>::Ok(connection)
        };
        let version = |connection: &Connection| {
            connection.pragma_query_value(None, "data_version", |row| row.get::<_, i64>(0))
        };
        let witness = open()?;
        let before = version(&witness)?;
        let mut readers = Vec::new();
        for _ in 0..count {
            let (connection, stop) = (open()?, StopSlot::default());
            connection.execute_batch("BEGIN")?;
            // The first read fixes what a transaction sees.
            version(&connection)?;
            readers.push(Self { connection, stop });
        }
        // With a write-ahead log, a commit can fall between two of them.
        if version(&witness)? != before {
            readers.truncate(1);
        }
        Ok(readers)
    }

    /// Registers [`VALUE_FUNCTION`] for columns of these `types`.
    pub(super) fn learn(&self, types: Vec<Type>) -> rusqlite::Result<()> {
        let stop = self.stop.clone();
        (self.connection).create_scalar_function(VALUE_FUNCTION, 2, FUNCTION_FLAGS, move |call| {
            let position = call.get::<u32>(0)? as usize;
            let cell = fitted(call.get_raw(1), position, types[position]);
            Ok(match cell.map_err(|misfit| stop.raise(misfit))? {
                Cell::Bool(truth) => Stored::Integer(truth.into()),
                Cell::Int(number) => Stored::Integer(number),
                Cell::Float(number) if number.is_nan() => Stored::Text(NAN.into()),
                Cell::Float(number) => Stored::Real(number),
                Cell::Text(text) => Stored::Text(text.into()),
                _ => Stored::Null,
            })
        })
    }
}
