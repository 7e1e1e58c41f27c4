//! The random tables in databases.

use std::path::Path;
use std::sync::Arc;

use partwise::Session;
use partwise::source::database::{DatabaseOptions, PostgresTable};
use rusqlite::types::Value as Stored;

use super::backends::Backend;
use super::dice::Dice;
use super::table::{Cell, Kind, Table};
use crate::databases::postgres::{LOOSE_COLLATION, Scratch};

/// `CREATE TABLE`, and an index on some of the columns.
fn create(
    name: &str,
    table: &Table,
    dice: &mut Dice,
    ty: impl Fn(Kind, &mut Dice) -> String,
) -> String {
    let columns = table.columns.iter();
    let columns: Vec<_> = columns
        .map(|(name, kind)| format!("{name} {}", ty(*kind, dice)))
        .collect();
    let mut sql = format!("CREATE TABLE {name} ({});", columns.join(", "));
    for (column, _) in &table.columns {
        if dice.one_in(3) {
            sql += &format!("CREATE INDEX {name}_{column} ON {name} ({column});");
        }
    }
    sql
}

pub(super) struct Sqlite;

impl Backend for Sqlite {
    fn load(&self, table: &Table, dice: &mut Dice, folder: &Path, session: &mut Session) {
        let path = folder.join("random.db");
        let connection = rusqlite::Connection::open(&path).unwrap();
        connection
            .execute_batch("PRAGMA synchronous = OFF; BEGIN")
            .unwrap();
        for (part, rows) in table.parts(dice).into_iter().enumerate() {
            let name = format!("t{part}");
            let declared = |kind, dice: &mut Dice| {
                String::from(match kind {
                    Kind::Bool => "BOOLEAN",
                    Kind::Small | Kind::Large => "INTEGER",
                    Kind::Date => "DATE",
                    Kind::Text => {
                        dice.pick(&["TEXT", "TEXT COLLATE NOCASE", "CHAR(9) COLLATE RTRIM"])
                    }
                    // A declared float would lose the sign of -0.0.
                    _ => "",
                })
            };
            connection
                .execute_batch(&create(&name, table, dice, declared))
                .unwrap();
            let marks = vec!["?"; table.columns.len()].join(", ");
            let insert = format!("INSERT INTO {name} VALUES ({marks})");
            for row in rows {
                let stored = row
                    .iter()
                    .zip(&table.columns)
                    .map(|(cell, (_, kind))| match cell {
                        Cell::Null if *kind != Kind::Text && dice.one_in(4) => {
                            Stored::Text("".into())
                        }
                        Cell::Null => Stored::Null,
                        Cell::Bool(truth) => Stored::Integer((*truth).into()),
                        Cell::Int(number) => Stored::Integer(*number as i64),
                        Cell::Float(number) if !number.is_nan() => Stored::Real(*number),
                        Cell::Text(text) if dice.one_in(9) => Stored::Blob(text.clone().into()),
                        other => Stored::Text(other.to_string()),
                    });
                connection
                    .execute(&insert, rusqlite::params_from_iter(stored))
                    .unwrap();
            }
            let view = format!("CREATE VIEW v{part} AS SELECT * FROM {name} ORDER BY rowid");
            connection.execute(&view, []).unwrap();
            let floats = "type=e:float&type=f:float&type=price:float";
            let relation = dice.pick(&["t", "t", "v"]);
            session.table(
                "t",
                format!(
                    "sqlite://{}?table={relation}{part}&{floats}",
                    path.display()
                ),
            );
        }
        connection.execute_batch("COMMIT").unwrap();
    }

    fn has_decimals(&self) -> bool {
        false
    }
}

pub(super) struct Postgres;

impl Backend for Postgres {
    fn load(&self, table: &Table, dice: &mut Dice, _: &Path, session: &mut Session) {
        let declared = |kind, dice: &mut Dice| {
            String::from(dice.pick(match kind {
                Kind::Bool => &["bool"],
                Kind::Small => &["int2", "int4", "int8"],
                Kind::Large => &["int8"],
                Kind::Eighths => &["float4", "float8"],
                Kind::Cents => &["numeric(15, 2)", "numeric(30, 2)"],
                Kind::Date => &["date"],
                Kind::Text => &[
                    "text",
                    "varchar(50) COLLATE \"en-x-icu\"",
                    "text COLLATE loose",
                ],
                Kind::Float | Kind::Final => &["float8"],
            }))
        };
        for rows in table.parts(dice) {
            let mut sql = format!("{LOOSE_COLLATION}; {}", create("t", table, dice, declared));
            // Few rows on a page make many ranges of pages.
            sql += "ALTER TABLE t SET (fillfactor = 10), ADD n serial PRIMARY KEY;";
            for row in rows {
                let cells = row.iter().map(|cell| match cell {
                    Cell::Null => "NULL".into(),
                    _ => format!("'{}'", cell.to_string().replace('\'', "''")),
                });
                sql += &format!(
                    "INSERT INTO t VALUES ({});",
                    cells.collect::<Vec<_>>().join(", ")
                );
            }
            // An inserted row takes any gap that it fits, so this restores their order.
            sql += "CLUSTER t USING t_pkey; ALTER TABLE t DROP n;
                    CREATE VIEW v AS SELECT * FROM t ORDER BY ctid;";
            let scratch = Scratch::new(&(sql + dice.pick(&["", "ANALYZE t"])));
            // The reference is exact, and so must float sums be.
            let options = DatabaseOptions {
                tolerance: 0.0,
                split_rows: dice.pick(&[1, 200, 100_000]),
            };
            let location = scratch.location(dice.pick(&["t", "t", "v"]));
            session.source(
                "t",
                Arc::new(PostgresTable::open(&location, &options).unwrap()),
            );
        }
    }
}
