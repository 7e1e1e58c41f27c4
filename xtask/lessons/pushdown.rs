//! Lesson 3: pushing the query to the data.

use std::path::Path;
use std::sync::Arc;

use partwise::source::{Counting, HandedOut};
use partwise::{Answer, Dataset, Push, Tolerance};
use partwise_engine::partition::Table;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::sheet::{Sheet, fixed, row};
use crate::{Result, data, page};

const MARCH: &str = "FROM readings WHERE period = '2024-03'";
const TOTAL: &str = "sum(reading_m3) AS total";
const SPREAD: &str = "count(*) AS count, min(reading_m3) AS min, max(reading_m3) AS max";
/// A source's order of addition is not ours to know.
const TOLERANCE: Tolerance = Tolerance::absolute(0.05);

const DEGREES: [(&str, Push); 4] = [
    ("nothing", Push::None),
    ("filter", Push::Filter),
    ("filter, columns", Push::Columns),
    ("filter, columns, aggregation", Push::Aggregate),
];

struct Meters {
    source: Arc<Counting>,
    /// The values in the whole table.
    values: u64,
}

#[test]
fn lesson() -> Result {
    let table = data::generate(Dataset::meters(1), |_| true)?;
    let meters = Meters {
        source: Arc::new(Counting::new(data::in_memory(&table))),
        values: (table.len() * table.schema().fields.len()) as u64,
    };
    let tables = [
        ("degrees", meters.degrees()?),
        ("brought-back", meters.brought_back()?),
        ("regions", meters.regions()?),
        ("groups", meters.groups()?),
        ("sqlite", meters.on_sqlite(&table)?),
    ];
    page::publish("pushdown", &tables, &[])
}

fn march_by(keys: &str, measures: &str) -> String {
    format!("SELECT {keys}, {measures} {MARCH} GROUP BY {keys}")
}

/// The total of the center, and of all regions.
fn totals(answer: &Answer) -> Result<(String, String)> {
    let table = Table::new(answer.schema.clone(), answer.batches.clone())?;
    let (regions, totals) = (
        table.column::<String>("region")?,
        table.column::<f64>("total")?,
    );
    let center = regions.iter().position(|region| region == "center");
    Ok((
        fixed(center.map(|at| totals[at]), 1),
        fixed(totals.iter().sum::<f64>(), 1),
    ))
}

impl Meters {
    fn ask(&self, push: Push, sql: &str) -> Result<Answer> {
        Ok(data::session(push)?
            .source("readings", self.source.clone())
            .query(sql)?)
    }

    /// What the source hands out to answer all of `queries`.
    fn count(&self, push: Push, queries: &[String]) -> Result<HandedOut> {
        self.source.take_counts();
        for sql in queries {
            self.ask(push, sql)?;
        }
        Ok(self.source.take_counts())
    }

    fn degrees(&self) -> Result<Sheet> {
        let mut sheet = Sheet::new(["pushed", "rows", "values", "ratio", "center", "all regions"]);
        let sql = march_by("region", TOTAL);
        let unpushed = self.ask(Push::None, &sql)?;
        for (pushed, push) in DEGREES {
            self.source.take_counts();
            let answer = self.ask(push, &sql)?;
            let HandedOut { rows, values } = self.source.take_counts();
            answer.agrees_with(&unpushed, TOLERANCE)?;
            let (center, all) = totals(&answer)?;
            let ratio = fixed(self.values as f64 / values as f64, 0);
            row!(sheet, pushed, rows, values, ratio, center, all);
        }
        Ok(sheet)
    }

    fn brought_back(&self) -> Result<Sheet> {
        let spread = march_by("region", &format!("{TOTAL}, {SPREAD}"));
        let matched = format!("SELECT count(*) {MARCH}");
        let held = "SELECT count(*) FROM readings".to_string();
        let figure = |sql| -> Result<String> {
            Ok(self
                .ask(Push::Aggregate, sql)?
                .text_rows()
                .flatten()
                .collect())
        };
        let receipt = format!(
            "those, and rows matched ({}) and held ({})",
            figure(&matched)?,
            figure(&held)?
        );
        let mut sheet = Sheet::new(["brought back", "rows", "values", "ratio"]);
        for (what, queries) in [
            ("total", vec![march_by("region", TOTAL)]),
            ("total, count, min, max", vec![spread.clone()]),
            (&receipt, vec![spread, matched, held]),
        ] {
            let HandedOut { rows, values } = self.count(Push::Aggregate, &queries)?;
            row!(sheet, what, rows, values, self.values / values);
        }
        Ok(sheet)
    }

    fn regions(&self) -> Result<Sheet> {
        let measures = format!("{TOTAL}, {SPREAD}, avg(reading_m3) AS mean");
        let answer = self.ask(Push::Aggregate, &march_by("region", &measures))?;
        let mut sheet = Sheet::new(["region", "total", "rows", "mean", "min", "max"]);
        for region in Table::new(answer.schema, answer.batches)?.rows() {
            let figure = |name, decimals| region.get::<f64>(name).map(|x| fixed(x, decimals));
            row!(
                sheet,
                region.get::<String>("region")?,
                figure("total", 1)?,
                figure("count", 0)?,
                figure("mean", 2)?,
                figure("min", 1)?,
                figure("max", 1)?,
            );
        }
        Ok(sheet)
    }

    fn groups(&self) -> Result<Sheet> {
        let mut sheet = Sheet::new([
            "grouped by",
            "groups",
            "values",
            "ratio",
            "values of the raw slice",
        ]);
        for keys in ["tier", "region", "region, tier", "subscriber_id"] {
            let queries = [march_by(keys, TOTAL)];
            let HandedOut { rows, values } = self.count(Push::Aggregate, &queries)?;
            let raw = self.count(Push::Columns, &queries)?;
            row!(sheet, keys, rows, values, self.values / values, raw.values);
        }
        Ok(sheet)
    }

    /// The four degrees again, counted by the receipt.
    fn on_sqlite(&self, table: &Table) -> Result<Sheet> {
        let folder = TempDir::new()?;
        let file = folder.path().join("meters.db");
        write_sqlite(table, &file)?;
        let location = format!("sqlite://{}?table=readings", file.display());
        let sql = march_by("region", TOTAL);
        let in_memory = self.ask(Push::None, &sql)?;
        let mut sheet = Sheet::new(["pushed", "rows", "values", "center", "all regions"]);
        for (pushed, push) in DEGREES {
            let answer = data::session(push)?
                .table("readings", &location)
                .query(&sql)?;
            answer.agrees_with(&in_memory, Tolerance::NONE)?;
            let ((center, all), receipt) = (totals(&answer)?, answer.receipt);
            row!(
                sheet,
                pushed,
                receipt.rows_transferred,
                receipt.values_transferred,
                center,
                all
            );
        }
        Ok(sheet)
    }
}

fn write_sqlite(meters: &Table, file: &Path) -> Result {
    let mut connection = Connection::open(file)?;
    let transaction = connection.transaction()?;
    transaction.execute_batch(
        "CREATE TABLE readings (subscriber_id INTEGER, meter_id TEXT, period TEXT, region TEXT,
                                reading_m3 REAL, tier TEXT)",
    )?;
    for row in meters.rows() {
        let text = |name| row.get::<String>(name);
        let cells = (
            row.get::<i64>("subscriber_id")?,
            text("meter_id")?,
            text("period")?,
            text("region")?,
            row.get::<f64>("reading_m3")?,
            text("tier")?,
        );
        transaction.execute("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?)", cells)?;
    }
    Ok(transaction.commit()?)
}
