//! The data and the engines that the lessons share.

use std::sync::Mutex;

use partwise::source::Memory;
use partwise::{Batch, Dataset, Delivery, Options, Progress, Push, Schema, Session, Sink};
use partwise_engine::Settings;
use partwise_engine::partition::{Function, GroupBy, Table};
use sha2::{Digest, Sha256};

use crate::sheet::{Sheet, row};
use crate::{Result, page};

/// The defaults, with the threads that `cargo xtask lessons --threads` asks for.
pub(crate) fn settings() -> Result<Settings> {
    let mut settings = Settings::default();
    if let Ok(threads) = std::env::var("LESSON_THREADS") {
        settings.threads = threads.parse()?;
    }
    Ok(settings)
}

pub(crate) fn session(push: Push) -> Result<Session> {
    Ok(Session::new(Options {
        engine: Settings {
            push,
            ..settings()?
        },
        ..Options::default()
    })?)
}

/// The rows of `dataset`, in the columns for whose names `is_wanted` holds.
pub(crate) fn generate(dataset: Dataset, is_wanted: fn(&str) -> bool) -> Result<Table> {
    let mut sink = Collector {
        is_wanted: (dataset.fields().iter().map(|field| is_wanted(field.name))).collect(),
        schema: Schema::default(),
        batches: Mutex::default(),
    };
    session(Push::Auto)?.generate(dataset, &mut sink, &Progress::default())?;
    Ok(Table::new(sink.schema, sink.batches.into_inner()?)?)
}

pub(crate) fn in_memory(table: &Table) -> Memory {
    Memory::new(table.schema().clone(), table.batches().to_vec())
}

struct Collector {
    is_wanted: Vec<bool>,
    schema: Schema,
    batches: Mutex<Vec<Batch>>,
}

impl Collector {
    fn wanted<T>(&self, columns: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        let columns = columns.into_iter().zip(&self.is_wanted);
        columns.filter_map(|(column, is_wanted)| is_wanted.then_some(column))
    }
}

impl Sink for Collector {
    fn begin(&mut self, schema: &Schema) -> partwise::Result<()> {
        self.schema = self.wanted(schema.fields.clone()).collect();
        Ok(())
    }

    fn prepare(&self, rows: Batch) -> partwise::Result<Delivery<'_>> {
        let rows = Batch::new(rows.rows, self.wanted(rows.present().cloned()));
        Ok(Box::new(move || {
            self.batches.lock().expect("no holder panics").push(rows);
            Ok(())
        }))
    }
}

#[test]
fn meters() -> Result {
    let dataset = Dataset::meters(1);
    let table = generate(dataset, |_| true)?;
    let question = GroupBy::new([]).measure("n", Function::CountDistinct, ["subscriber_id"]);
    let subscribers = partwise_engine::Engine::new(settings()?)?.aggregate(&table, &question)?;
    let mut csv = dataset.csv_header().into_bytes();
    dataset.append_csv(0..dataset.rows(), &mut csv);

    let mut sheet = Sheet::new([
        "rows",
        "subscribers",
        "values",
        "bytes as CSV",
        "SHA-256 of the CSV",
    ]);
    row!(
        sheet,
        table.len(),
        subscribers.column::<i64>("n")?[0],
        table.len() * table.schema().fields.len(),
        csv.len(),
        format!("`{}`", hex::encode(Sha256::digest(&csv))),
    );
    page::publish("README", &[("meters", sheet)], &[])
}
