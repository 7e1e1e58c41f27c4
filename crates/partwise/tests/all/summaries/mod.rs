//! Saved summaries, checked against fresh queries of the same rows.

mod format;
mod histories;
mod merging;
mod queries;
mod refresh;
mod types;

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use partwise::summaries::{Duplicates, Report};
use partwise::{Format, Options, Progress, Result, Session, Writer};

/// A folder with inputs in `logs/` and one summary of `query`, whose table is written `{t}`.
struct Site {
    folder: tempfile::TempDir,
    session: Session,
    query: String,
    pattern: &'static str,
}

const TOTALS: &str = "SELECT k, count(*), sum(v) FROM {t} GROUP BY k";

impl Site {
    fn new(query: &str) -> Self {
        Self::with_options(query, Options::default())
    }

    fn with_options(query: &str, options: Options) -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            session: Session::new(options).unwrap(),
            query: query.into(),
            pattern: "",
        }
    }

    /// A site whose summary holds these files.
    fn holding(query: &str, files: &[(&str, &str)]) -> Self {
        let site = Self::new(query);
        files.iter().for_each(|(name, text)| site.write(name, text));
        site.refresh();
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("logs").join(name)
    }

    fn name(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    fn summary(&self) -> PathBuf {
        self.folder.path().join("logs.summary")
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn append(&self, name: &str, text: &str) {
        let file = fs::File::options().append(true).open(self.path(name));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn rename(&self, old: &str, new: &str) {
        fs::create_dir_all(self.path(new).parent().unwrap()).unwrap();
        fs::rename(self.path(old), self.path(new)).unwrap();
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    /// Replaces `old` by its compressed copy `new`.
    fn compress(&self, old: &str, new: &str) {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed
            .write_all(&fs::read(self.path(old)).unwrap())
            .unwrap();
        self.write(new, packed.finish().unwrap());
        self.remove(old);
    }

    fn sql(&self) -> String {
        over(&self.query, &self.path(self.pattern))
    }

    fn try_refresh(&self, duplicates: Duplicates) -> Result<Report> {
        (self.session).summarize(
            &self.sql(),
            self.summary(),
            duplicates,
            &Progress::default(),
        )
    }

    /// The changes, as [`Site::changes`] spells them.
    #[track_caller]
    fn refresh(&self) -> String {
        self.changes(&self.try_refresh(Duplicates::Stop).unwrap())
    }

    /// `event name rows` for each change.
    fn changes(&self, report: &Report) -> String {
        let changes = report.changes.iter().map(|change| {
            let name = change.input.rsplit("/logs/").next().unwrap();
            format!("{} {name} {}", change.event, change.rows)
        });
        changes.collect::<Vec<_>>().join(", ")
    }

    /// The message of a refresh that must fail and leave the file as it is.
    #[track_caller]
    fn refusal(&self) -> String {
        let before = fs::read(self.summary()).ok();
        let error = self.try_refresh(Duplicates::Stop).unwrap_err();
        assert!(before == fs::read(self.summary()).ok(), "the file changed");
        error.to_string()
    }

    /// The answer as CSV, after a line with the types of its columns.
    fn csv(&self, sql: &str) -> Result<String> {
        let answer = self.session.query(sql)?;
        let mut bytes = Vec::new();
        answer
            .schema
            .fields
            .iter()
            .for_each(|it| write!(bytes, "{:?} ", it.ty).unwrap());
        answer.write(Writer::new(Format::Csv, &mut bytes))?;
        Ok(String::from_utf8(bytes).unwrap())
    }

    fn try_saved(&self, sql: &str) -> Result<String> {
        self.csv(&over(sql, &self.summary()))
    }

    /// The rows of the site's own query of its summary, joined by spaces.
    #[track_caller]
    fn rows(&self) -> String {
        let csv = self.try_saved(&self.query).unwrap();
        csv.lines().skip(1).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn assert_as_fresh(&self, sql: &str) {
        let fresh = self.csv(&over(sql, &self.path(self.pattern))).unwrap();
        assert_eq!(
            self.try_saved(sql).map_err(|it| it.to_string()),
            Ok(fresh),
            "{sql}"
        );
    }
}

fn over(sql: &str, location: &std::path::Path) -> String {
    sql.replace("{t}", &format!("'{}'", location.display()))
}

#[track_caller]
fn assert_says(message: &str, words: &[&str]) {
    for word in words {
        assert!(message.contains(word), "no {word:?} in {message}");
    }
}

/// A file of `k,v` that is longer than the head by which files are recognised.
fn long_file(key: &str, rows: usize) -> String {
    assert!(rows >= 1000);
    let rows = (0..rows)
        .map(|_| format!("{key},1\n{key},-1\n"))
        .take(rows / 2);
    format!("k,v\n{}", rows.collect::<String>())
}
