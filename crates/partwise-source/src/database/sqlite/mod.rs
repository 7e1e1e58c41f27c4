//! A table or view in a SQLite file.

mod catalog;
mod connection;
mod filter;
mod reduce;
mod scan;
mod values;

use std::fs;
use std::ops::RangeInclusive;

use partwise_query::source::{Request, Scan, Source};
use partwise_query::sql::quote_name;
use partwise_query::{Error, Result, Schema, Type};
use rusqlite::OptionalExtension;
use rusqlite::types::Value as Stored;

use super::DatabaseOptions;
use super::pool::Pool;
use super::url::{decoded, split_parameters};
use catalog::Relation;
use connection::{Reader, Stop};

/// No table has more rows than its file has bytes over this, however far apart their ids are.
const LEAST_ROW_BYTES: u64 = 6;

/// A table or view in a SQLite file, as it was when it was opened.
///
/// The file is only read. Unless it has a write-ahead log, writers wait until this is dropped.
pub struct SqliteTable {
    place: String,
    identity: String,
    relation: Relation,
    file_bytes: u64,
    split_rows: u64,
    readers: Pool<Reader>,
}

impl SqliteTable {
    /// Opens `sqlite://FILE?table=NAME`. Each `&type=COLUMN:TYPE` after that sets a column's type.
    ///
    /// # Errors
    /// If the file is missing, locked or no database, or has no such table.
    pub fn open(location: &str, options: &DatabaseOptions) -> Result<Self> {
        let rest = location
            .split_once("://")
            .map_or(location, |(_, rest)| rest);
        let (path, parameters) = split_parameters(rest, &["table", "type"])
            .map_err(|cause| Error::input("SQLite", cause))?;
        let path = decoded(path);
        let given = |key| {
            parameters
                .iter()
                .filter(move |pair| pair.0 == key)
                .map(|pair| &*pair.1)
        };
        let table = given("table").next_back();
        let place = table.map_or(path.clone(), |table| format!("{path}, table {table:?}"));
        let chosen = given("type")
            .map(column_type)
            .collect::<Result<Vec<_>, _>>();
        let chosen = chosen.map_err(|cause| Error::input(&place, cause))?;

        // SQLite would read some relative paths as URIs.
        let file = fs::canonicalize(&path).map_err(|cause| Error::input(&path, cause))?;
        let metadata = fs::metadata(&file).map_err(|cause| Error::input(&path, cause))?;
        let readers = Reader::open_all(&file, rayon::current_num_threads());
        let readers = readers.map_err(|cause| Error::input(&path, cause))?;
        let relation = Relation::read(&readers[0].connection, table, &chosen);
        let relation = relation.map_err(|cause| Error::input(&place, cause))?;
        for reader in &readers {
            let types = relation.schema.fields.iter().map(|field| field.ty);
            (reader.learn(types.collect())).map_err(|cause| Error::input(&place, cause))?;
        }
        Ok(Self {
            place,
            identity: format!("SQLite file {}, table {}", file.display(), relation.name),
            relation,
            file_bytes: metadata.len(),
            split_rows: options.split_rows.max(1),
            readers: Pool::new(readers),
        })
    }

    /// The row ids in even ranges, or nothing if the table has none.
    fn ranges(&self) -> Vec<RangeInclusive<i64>> {
        let Some(rowids) = &self.relation.rowids else {
            return Vec::new();
        };
        let span = i128::from(rowids.last) - i128::from(rowids.first) + 1;
        let most_rows = span.min((self.file_bytes / LEAST_ROW_BYTES).into()) as u64;
        let count = i128::from(most_rows.div_ceil(self.split_rows).max(1));
        let start = |number| i128::from(rowids.first) + span * number / count;
        let range = |number| start(number) as i64..=(start(number + 1) - 1) as i64;
        (0..count).map(range).collect()
    }

    fn with_reader<T>(&self, work: impl FnOnce(&Reader) -> Result<T, Stop>) -> Result<T, Stop> {
        let work = |reader: &mut Reader| work(reader).map_err(|stop| reader.stop.cause(stop));
        self.readers.with(|| None, work)
    }

    fn error(&self, stop: Stop) -> Error {
        match stop {
            Stop::Sqlite(cause) => Error::input(&self.place, cause),
            Stop::Misfit(position, value) => self.misfit(position, &value),
            Stop::TooManyGroups => unreachable!("such a split is read as rows"),
            Stop::Other(error) => error,
        }
    }

    /// Looks for the row only now, so that a scan need not carry row ids.
    fn misfit(&self, position: usize, value: &Stored) -> Error {
        let (table, field) = (&self.relation.name, &self.relation.schema.fields[position]);
        let rowid = self.relation.rowids.as_ref().map(|rowids| rowids.name);
        let (label, number) = rowid.map_or(("row", "row_number() OVER ()"), |id| ("rowid", id));
        let search = format!(
            "SELECT n FROM (SELECT {number} AS n, {} AS x FROM {table} NOT INDEXED) \
             WHERE CAST(x AS BLOB) = CAST(?1 AS BLOB)",
            quote_name(&field.name)
        );
        let found = self.with_reader(|reader| {
            let found = (reader.connection).query_row(&search, [value], |row| row.get::<_, i64>(0));
            Ok(found.optional()?)
        });
        let row = (found.ok().flatten()).map_or(String::new(), |row| format!(", {label} {row}"));
        let remedy = match value {
            Stored::Blob(_) => "correct it, or leave the column out".into(),
            _ => {
                let is_number = matches!((value, field.ty), (Stored::Real(_), Type::Int));
                let wider = if is_number { "float" } else { "text" };
                format!(
                    "correct it, or add &type={}:{wider} to the location",
                    field.name
                )
            }
        };
        Error::input(
            format!("{}{row}, column {:?}", self.place, field.name),
            format!(
                "cannot read {} as {}; {remedy}",
                values::shown(value),
                field.ty
            ),
        )
    }
}

fn column_type(setting: &str) -> Result<(String, Type), String> {
    let named = setting.rsplit_once(':').and_then(|(column, name)| {
        let known = values::TYPE_NAMES.iter().find(|known| known.0 == name);
        Some((column.to_owned(), known?.1))
    });
    named.ok_or_else(|| {
        let names = values::TYPE_NAMES.map(|(name, _)| name).join(", ");
        format!("write type=COLUMN:TYPE, where TYPE is one of {names}")
    })
}

impl Source for SqliteTable {
    fn schema(&self) -> Result<Schema> {
        Ok(self.relation.schema.clone())
    }

    fn identity(&self) -> Option<String> {
        Some(self.identity.clone())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let scan = scan::SqliteScan::new(self, request).map_err(|stop| self.error(stop))?;
        Ok(vec![Box::new(scan)])
    }
}
