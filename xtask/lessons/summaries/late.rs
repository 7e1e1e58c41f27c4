//! A saved summary takes in events that come a day late.

use std::fs;

use partwise::summaries::Duplicates;
use partwise::{Format, Progress, Session, Tolerance, Writer};
use tempfile::TempDir;

use crate::Result;
use crate::sheet::{Sheet, row};

const MEASURES: &str =
    "count(*), avg(latency_ms), var_samp(latency_ms), approx_count_distinct(visitor)";
const YESTERDAY: &str = "day = '2024-03-06'";
/// Those of yesterday's events that are held up.
const HELD_UP: &str = "day = '2024-03-06' AND region = 'oceania'";

/// Delivers parts of the table `events` of `session` as files, and refreshes a summary of them.
pub(super) fn late_data(session: &mut Session) -> Result<Sheet> {
    let place = TempDir::new()?;
    let (inbox, summary) = (place.path().join("inbox"), place.path().join("log.summary"));
    fs::create_dir(&inbox)?;
    session.table("inbox", inbox.to_string_lossy());
    session.table("saved", summary.to_string_lossy());
    let by_day = |from: &str| format!("SELECT day, {MEASURES} FROM {from} GROUP BY day");

    let mut sheet = Sheet::new([
        "delivered",
        "rows parsed",
        "rows counted",
        "events on 6 March",
        "their mean latency",
        "recomputed",
    ]);
    let mut arrived = Vec::new();
    for (number, (delivery, rows)) in [
        (
            "1 to 6 March, but for the late events",
            format!("day <= '2024-03-06' AND NOT ({HELD_UP})"),
        ),
        ("7 March", "day = '2024-03-07'".into()),
        ("the late events of 6 March", HELD_UP.into()),
        ("the same file again, under a new name", HELD_UP.into()),
    ]
    .into_iter()
    .enumerate()
    {
        let file = Writer::create(Format::Csv, inbox.join(format!("{number}.csv")))?;
        session
            .query(&format!("SELECT * FROM events WHERE {rows}"))?
            .write(file)?;
        let report = session.summarize(
            &by_day("inbox"),
            &summary,
            Duplicates::Skip,
            &Progress::default(),
        )?;

        arrived.push(format!("({rows})"));
        let afresh = format!("(SELECT * FROM events WHERE {})", arrived.join(" OR "));
        (session.query(&by_day("saved"))?)
            .agrees_with(&session.query(&by_day(&afresh))?, Tolerance::NONE)?;
        let yesterday = |measure: &str, from: &str| -> Result<String> {
            let answer =
                session.query(&format!("SELECT {measure} FROM {from} WHERE {YESTERDAY}"))?;
            Ok(answer.text_rows().flatten().collect())
        };
        row!(
            sheet,
            delivery,
            report.receipt.rows_scanned.ok_or("CSV counts its rows")?,
            report.rows,
            yesterday("count(*)", "saved")?,
            yesterday("avg(latency_ms)", "saved")?,
            yesterday("avg(latency_ms)", &afresh)?,
        );
    }
    Ok(sheet)
}
