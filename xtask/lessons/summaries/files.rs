//! The events as folders of Parquet files, and how little of them a question reads or moves.

use partwise::{Answer, Options, Progress, Push, Session, Settings, Tolerance};
use tempfile::TempDir;

use crate::sheet::{Sheet, percent, row};
use crate::{Result, data};

/// What `partwise partition` writes.
pub(super) struct Folder {
    key: &'static str,
    place: TempDir,
}

impl Folder {
    /// Partitions the table `events` of `session`.
    pub(super) fn write(session: &Session, key: &'static str) -> Result<Self> {
        let place = TempDir::new()?;
        session.partition(
            "events",
            &[key],
            place.path().join("events"),
            &Progress::default(),
        )?;
        Ok(Self { key, place })
    }

    fn ask(&self, mut session: Session, sql: &str) -> Result<Answer> {
        let folder = self.place.path().join("events");
        Ok(session
            .table("events", folder.to_string_lossy())
            .query(sql)?)
    }
}

pub(super) fn week(by_day: &Folder) -> Result<Sheet> {
    let mut sheet = Sheet::new(["question about", "files read", "files skipped", "rows read"]);
    for (period, last_day) in [("the month", 30), ("a week", 7), ("a day", 1)] {
        let days = format!("day BETWEEN '2024-03-01' AND '2024-03-{last_day:02}'");
        let sql = format!("SELECT avg(latency_ms) FROM events WHERE {days}");
        let receipt = by_day.ask(data::session(Push::Auto)?, &sql)?.receipt;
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

pub(super) fn columns(by_day: &Folder) -> Result<Sheet> {
    let sql = "SELECT region, avg(latency_ms) FROM events GROUP BY region";
    let every = by_day.ask(data::session(Push::Filter)?, sql)?;
    let asked = by_day.ask(data::session(Push::Columns)?, sql)?;
    asked.agrees_with(&every, Tolerance::NONE)?;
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

pub(super) fn hashing(by_day: &Folder, by_customer: &Folder) -> Result<Sheet> {
    // Each thread pre-aggregates what it happens to read, so with more the shuffle would vary.
    let one_thread = || {
        let engine = Settings {
            threads: 1,
            ..Settings::default()
        };
        Session::new(Options {
            engine,
            ..Options::default()
        })
    };
    let medians = "SELECT customer, median(latency_ms) FROM events GROUP BY customer";
    let one_median = "SELECT median(latency_ms) FROM events WHERE customer = 42";
    let mut sheet = Sheet::new([
        "partitioned by",
        "files",
        "rows shuffled",
        "files read for one customer",
    ]);
    let mut answers = Vec::new();
    for folder in [by_day, by_customer] {
        let (all, one) = (
            folder.ask(one_thread()?, medians)?,
            folder.ask(one_thread()?, one_median)?,
        );
        row!(
            sheet,
            folder.key,
            all.receipt.files_read,
            all.receipt.rows_shuffled,
            one.receipt.files_read
        );
        answers.push([all, one]);
    }
    for (by_day, by_customer) in answers[0].iter().zip(&answers[1]) {
        by_customer.agrees_with(by_day, Tolerance::NONE)?;
    }
    Ok(sheet)
}
