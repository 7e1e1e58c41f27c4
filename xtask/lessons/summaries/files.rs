//! The events as a folder of daily files, and how little of it a question reads.

use std::fs;
use std::path::Path;

use partwise::{Answer, Format, Push, Sink, Type, Writer};
use partwise_engine::partition::{Layout, Table};
use tempfile::TempDir;

use crate::sheet::{Sheet, percent, row};
use crate::{Result, data};

/// A Parquet file for each day, each in a folder such as `day=2024-03-01`.
pub(super) struct Log(TempDir);

impl Log {
    pub(super) fn write(days: &Layout) -> Result<Self> {
        let folder = TempDir::new()?;
        for (day, rows) in days.keys().iter().zip(days.partitions()) {
            let day = partwise_query::text::to_string(day, Type::Date);
            let day = folder.path().join(format!("day={day}"));
            fs::create_dir(&day)?;
            write_parquet(rows, &day.join("events.parquet"))?;
        }
        Ok(Self(folder))
    }

    fn ask(&self, push: Push, sql: &str) -> Result<Answer> {
        let folder = self.0.path().to_string_lossy();
        Ok(data::session(push)?.table("events", folder).query(sql)?)
    }

    pub(super) fn week(&self) -> Result<Sheet> {
        let mut sheet = Sheet::new(["question about", "files read", "files skipped", "rows read"]);
        for (period, last_day) in [("the month", 30), ("a week", 7), ("a day", 1)] {
            let days = format!("day BETWEEN '2024-03-01' AND '2024-03-{last_day:02}'");
            let sql = format!("SELECT avg(latency_ms) FROM events WHERE {days}");
            let receipt = self.ask(Push::Auto, &sql)?.receipt;
            let rows = receipt.rows_scanned.ok_or("Parquet counts its rows")?;
            row!(
                sheet,
                period,
                receipt.files_read,
                receipt.files_skipped,
                rows
            );
        }
        Ok(sheet)
    }

    pub(super) fn columns(&self) -> Result<Sheet> {
        let sql = "SELECT region, avg(latency_ms) FROM events GROUP BY region";
        let (every, asked) = (self.ask(Push::Filter, sql)?, self.ask(Push::Columns, sql)?);
        asked.agrees_with(&every, partwise::Tolerance::NONE)?;
        let bytes = |answer: &Answer| answer.receipt.bytes_read.ok_or("Parquet counts its bytes");
        let mut sheet = Sheet::new(["reading", "columns", "values", "bytes"]);
        for (reading, answer) in [("whole rows", &every), ("what is asked", &asked)] {
            let values = answer.receipt.values_transferred;
            let share = percent(bytes(answer)? as f64 / bytes(&every)? as f64, 0);
            row!(
                sheet,
                reading,
                values / answer.receipt.rows_transferred,
                values,
                share
            );
        }
        Ok(sheet)
    }
}

pub(super) fn write_parquet(rows: &Table, path: &Path) -> Result {
    let mut writer = Writer::create(Format::Parquet, path)?;
    writer.begin(rows.schema())?;
    for batch in rows.batches() {
        writer.prepare(batch.clone())?()?;
    }
    Ok(writer.finish()?)
}
