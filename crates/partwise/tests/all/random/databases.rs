//! The random tables in databases.

use std::path::Path;

use partwise::Session;
use rusqlite::types::Value as Stored;

use super::backends::Backend;
use super::dice::Dice;
use super::table::{Cell, Kind, Table};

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
