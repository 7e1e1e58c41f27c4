//! The places that a table is put in. To add one, implement [`Backend`] and give it a test.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, DictionaryArray, Float64Array,
    Int16Array, Int64Array, RecordBatch, StringArray,
};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};
use partwise::source::{Counting, Memory};
use partwise::{Answer, Session};

use super::dice::Dice;
use super::select::Select;
use super::table::{Cell, Kind, Row, Table};

pub(super) trait Backend {
    /// Makes `table` the table `t` of `session`, with any files in the empty `folder`.
    fn load(&self, table: &Table, dice: &mut Dice, folder: &Path, session: &mut Session);

    fn answer(&self, session: &Session, query: &Select) -> partwise::Result<Answer> {
        session.query(&query.sql)
    }

    fn has_decimals(&self) -> bool {
        true
    }

    /// Whether a query without `ORDER BY` gives rows in the order they were loaded.
    fn keeps_row_order(&self) -> bool {
        true
    }
}

pub(super) struct InMemory;

impl Backend for InMemory {
    fn load(&self, table: &Table, dice: &mut Dice, _: &Path, session: &mut Session) {
        for rows in table.parts(dice) {
            let batch = arrow(table, rows, dice);
            let source = Memory::from_arrow(&batch.schema(), vec![batch]);
            let source = source.with_split_rows(dice.pick(&[1, 7, 1000]));
            // The counting source aggregates, so partials meet the other parts' rows.
            match dice.one_in(3) {
                true => session.source("t", Arc::new(Counting::new(source))),
                false => session.source("t", Arc::new(source)),
            };
        }
    }
}

pub(super) struct Csv;

impl Backend for Csv {
    fn load(&self, table: &Table, dice: &mut Dice, folder: &Path, session: &mut Session) {
        for (part, rows) in table.parts(dice).into_iter().enumerate() {
            let (delimiter, line_end) = (dice.pick(&[",", "\t", "|"]), dice.pick(&["\n", "\r\n"]));
            let quotes_all_text = dice.one_in(2);
            let spell = |cell: &Cell| match cell {
                Cell::Text(text)
                    if quotes_all_text || text.is_empty() || text.contains([' ', ',', '"']) =>
                {
                    format!("\"{}\"", text.replace('"', "\"\""))
                }
                _ => cell.to_string(),
            };
            let header = table
                .columns
                .iter()
                .map(|column| column.0.clone())
                .collect();
            let records = rows
                .iter()
                .map(|row| row.iter().map(spell).collect::<Vec<_>>());
            let lines = [header].into_iter().chain(records);
            let text: String = lines
                .map(|cells| cells.join(delimiter) + line_end)
                .collect();
            fs::write(folder.join(format!("{part}.csv")), text).unwrap();
        }
        session.table("t", folder.to_str().unwrap());
    }

    fn has_decimals(&self) -> bool {
        false
    }
}

pub(super) struct Parquet;

impl Backend for Parquet {
    fn load(&self, table: &Table, dice: &mut Dice, folder: &Path, session: &mut Session) {
        for (part, rows) in table.parts(dice).into_iter().enumerate() {
            let batch = arrow(table, rows, dice);
            let page_rows = dice.pick(&[2, 1000]);
            let properties = WriterProperties::builder()
                .set_writer_version(
                    dice.pick(&[WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]),
                )
                .set_compression(dice.pick(&[Compression::UNCOMPRESSED, Compression::SNAPPY]))
                .set_dictionary_enabled(!dice.one_in(3))
                .set_dictionary_page_size_limit(dice.pick(&[40, 1 << 20]))
                .set_bloom_filter_enabled(dice.one_in(3))
                .set_max_row_group_row_count(Some(dice.pick(&[5, 16, 1000])))
                .set_data_page_row_count_limit(page_rows)
                .set_write_batch_size(page_rows)
                .set_statistics_truncate_length(Some(dice.pick(&[3, 64])));
            let file = File::create(folder.join(format!("{part}.parquet"))).unwrap();
            let writer = ArrowWriter::try_new(file, batch.schema(), Some(properties.build()));
            let mut writer = writer.unwrap();
            writer.write(&batch).unwrap();
            writer.close().unwrap();
        }
        session.table("t", folder.to_str().unwrap());
    }
}

/// The files of another backend, read by several tasks.
pub(super) struct OnCluster<B>(pub(super) B);

impl<B: Backend> Backend for OnCluster<B> {
    fn load(&self, table: &Table, dice: &mut Dice, folder: &Path, session: &mut Session) {
        self.0.load(table, dice, folder, session);
    }

    fn answer(&self, session: &Session, query: &Select) -> partwise::Result<Answer> {
        crate::cluster::query(session, 2 + query.sql.len() % 4, &query.sql)
    }

    fn has_decimals(&self) -> bool {
        self.0.has_decimals()
    }
}

fn arrow(table: &Table, rows: &[Row], dice: &mut Dice) -> RecordBatch {
    let columns = table.columns.iter().enumerate().map(|(at, (name, kind))| {
        macro_rules! collect {
            ($array:ty, $held:pat => $value:expr) => {
                <$array>::from_iter(rows.iter().map(|row| match &row[at] {
                    $held => Some($value),
                    _ => None,
                }))
            };
        }
        let array: ArrayRef = match kind {
            Kind::Bool => Arc::new(collect!(BooleanArray, Cell::Bool(truth) => *truth)),
            Kind::Small => Arc::new(collect!(Int16Array, Cell::Int(number) => *number as i16)),
            Kind::Large => Arc::new(collect!(Int64Array, Cell::Int(number) => *number as i64)),
            Kind::Date => Arc::new(collect!(Date32Array, Cell::Date(day) => day.3 as i32)),
            Kind::Cents => {
                let cents = collect!(Decimal128Array, Cell::Cents(cents) => *cents);
                Arc::new(
                    cents
                        .with_precision_and_scale(dice.pick(&[15, 30]), 2)
                        .unwrap(),
                )
            }
            Kind::Text if dice.one_in(2) => {
                Arc::new(collect!(DictionaryArray<Int32Type>, Cell::Text(text) => text.as_str()))
            }
            Kind::Text => Arc::new(collect!(StringArray, Cell::Text(text) => text)),
            _ => Arc::new(collect!(Float64Array, Cell::Float(number) => *number)),
        };
        (name, array)
    });
    RecordBatch::try_from_iter(columns).unwrap()
}
