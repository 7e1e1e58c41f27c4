//! What a file says of one of its tables.

use partwise_query::sql::quote_name;
use partwise_query::{Field, Schema, Type};
use rusqlite::{Connection, OptionalExtension};

use super::values;
use crate::database::{Outcome, no_such_table};

/// Where a declared type leaves a doubt, this many rows settle it.
const SAMPLE_ROWS: usize = 1000;

pub(super) struct Relation {
    /// Quoted.
    pub(super) name: String,
    pub(super) schema: Schema,
    /// For each column, whether SQLite keeps numbers out of it.
    pub(super) holds_only_text: Vec<bool>,
    /// For each column of a table, its collation in upper case.
    pub(super) collations: Vec<Option<String>>,
    /// Otherwise SQLite orders text unlike us.
    pub(super) is_utf8: bool,
    /// Views and some tables have none.
    pub(super) rowids: Option<Rowids>,
}

pub(super) struct Rowids {
    /// The one of the row id's names that no column has taken.
    pub(super) name: &'static str,
    pub(super) first: i64,
    pub(super) last: i64,
}

impl Relation {
    /// The table `wanted`, with the `chosen` types for some of its columns.
    pub(super) fn read(
        connection: &Connection,
        wanted: Option<&str>,
        chosen: &[(String, Type)],
    ) -> Outcome<Self> {
        let find = "SELECT name, type = 'table', wr FROM pragma_table_list \
                    WHERE schema = 'main' AND name = ?1 COLLATE NOCASE";
        let found = connection.query_row(find, [wanted], |row| row.try_into());
        let Some::<(String, bool, bool)>((name, is_table, lacks_rowids)) = found.optional()? else {
            return Err(no_such_table(wanted, table_names(connection)?).into());
        };
        let (own_name, name) = (&*name, quote_name(&name));
        let everything = connection.prepare(&format!("SELECT * FROM {name}"))?;
        let declared = |column: rusqlite::Column| {
            let declared = column.decl_type().unwrap_or_default().to_uppercase();
            (Field::new(column.name(), Type::Null), declared)
        };
        let (fields, declared): (_, Vec<_>) = everything.columns().map(declared).unzip();
        let mut schema = Schema { fields };

        let mut candidates: Vec<_> = (declared.iter())
            .map(|declared| values::candidates(declared).to_vec())
            .collect();
        for (column, ty) in chosen {
            let missing = || format!("there is no column {column:?} to give a type");
            candidates[schema.find(column).ok_or_else(missing)?] = vec![*ty];
        }
        settle_types(connection, &name, &mut schema, candidates)?;

        let free = |name: &&str| schema.find(name).is_none();
        let rowid = ["rowid", "_rowid_", "oid"].into_iter().find(free);
        let rowid = rowid.filter(|_| is_table && !lacks_rowids);
        let encoding: String = connection.pragma_query_value(None, "encoding", |row| row.get(0))?;
        let collation = |field: &Field| {
            let declared = connection.column_metadata(None, own_name, &field.name);
            Some(declared.ok()?.1?.to_string_lossy().to_uppercase())
        };
        Ok(Self {
            collations: schema.fields.iter().map(collation).collect(),
            rowids: (rowid.map(|rowid| Rowids::read(connection, &name, rowid))).transpose()?,
            name,
            schema,
            holds_only_text: (declared.iter())
                .map(|declared| is_table && values::has_text_affinity(declared))
                .collect(),
            is_utf8: encoding == "UTF-8",
        })
    }

    /// The SQL that fetches the column at `position`.
    pub(super) fn fetch(&self, position: usize) -> String {
        let field = &self.schema.fields[position];
        let name = quote_name(&field.name);
        match field.ty == Type::Text && !self.holds_only_text[position] {
            true => format!("CAST({name} AS TEXT)"),
            false => name,
        }
    }
}

impl Rowids {
    fn read(connection: &Connection, table: &str, name: &'static str) -> rusqlite::Result<Self> {
        let end = |function| format!("coalesce((SELECT {function}({name}) FROM {table}), 0)");
        let ends = format!("SELECT {}, {}", end("min"), end("max"));
        let (first, last) = connection.query_row(&ends, [], |row| row.try_into())?;
        Ok(Self { name, first, last })
    }
}

fn table_names(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let list = "SELECT name FROM sqlite_schema \
                WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'";
    let mut list = connection.prepare(list)?;
    list.query_map([], |row| row.get(0))?.collect()
}

/// Gives each column the first of its candidates that its first values fit. A value that fits none
/// changes nothing here: it is reported if a query needs it.
fn settle_types(
    connection: &Connection,
    table: &str,
    schema: &mut Schema,
    mut candidates: Vec<Vec<Type>>,
) -> rusqlite::Result<()> {
    let is_in_doubt = |at: &usize| candidates[*at].len() > 1;
    let in_doubt: Vec<_> = (0..candidates.len()).filter(is_in_doubt).collect();
    if !in_doubt.is_empty() {
        let names = in_doubt
            .iter()
            .map(|&at| quote_name(&schema.fields[at].name));
        let names = names.collect::<Vec<_>>().join(", ");
        // Naming no index keeps to the table's own order.
        let sample = format!("SELECT {names} FROM {table} NOT INDEXED LIMIT {SAMPLE_ROWS}");
        let mut sample = connection.prepare(&sample)?;
        let (mut rows, mut number) = (sample.query([])?, 0);
        while let Some(row) = rows.next()? {
            number += 1;
            for (column, &at) in in_doubt.iter().enumerate() {
                let (stored, types) = (row.get_ref(column)?, &mut candidates[at]);
                let fits = |ty: &Type| values::suggests(stored, *ty);
                if !types.iter().any(fits) {
                    continue;
                }
                let likeliest = types[0];
                types.retain(fits);
                if types[0] == Type::Text && likeliest != Type::Text {
                    let value = values::shown(&values::kept(stored));
                    let reason = format!("row {number} of {table} holds {value}");
                    schema.fields[at].text_because = Some(reason);
                }
            }
        }
    }
    for (field, types) in schema.fields.iter_mut().zip(candidates) {
        field.ty = types[0];
    }
    Ok(())
}
