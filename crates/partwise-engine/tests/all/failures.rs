//! Queries that stop while they have spilled, or cannot spill.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use partwise_engine::{Engine, Error, Progress, Result, Settings};
use partwise_query::{Batch, Delivery, Schema, Sink};
use tempfile::TempDir;

use crate::log::{LITTLE_MEMORY, Log, SPLITS, settings};

/// One for each stage that spills while it reads.
const SPILLING: [&str; 4] = [
    "SELECT basket, sum(amount) FROM orders GROUP BY basket",
    "SELECT customer, median(amount) FROM orders GROUP BY customer",
    "SELECT * FROM orders ORDER BY amount",
    "SELECT max(basket) FROM (SELECT * FROM orders LIMIT 1000000)",
];

fn spilling_to(folder: &Path, memory: usize) -> Settings {
    Settings {
        spill_folder: Some(folder.into()),
        ..settings(2, memory)
    }
}

/// Counts what it is given, and answers each batch with `accept`.
struct Probe<F> {
    has_begun: bool,
    batches: AtomicUsize,
    accept: F,
}

impl<F: Fn() -> Result<()> + Send + Sync> Probe<F> {
    fn new(accept: F) -> Self {
        Self {
            has_begun: false,
            batches: AtomicUsize::new(0),
            accept,
        }
    }
}

impl<F: Fn() -> Result<()> + Send + Sync> Sink for Probe<F> {
    fn begin(&mut self, _: &Schema) -> Result<()> {
        self.has_begun = true;
        Ok(())
    }

    fn prepare(&self, _: Batch) -> Result<Delivery<'_>> {
        Ok(Box::new(|| {
            self.batches.fetch_add(1, Relaxed);
            (self.accept)()
        }))
    }
}

/// Spill files have no names, so only the process's own descriptors show them.
#[cfg(target_os = "linux")]
mod nothing_is_left {
    use super::*;

    struct Spills {
        folder: TempDir,
        /// The files that were open when the query was stopped.
        seen: AtomicUsize,
    }

    impl Spills {
        fn new() -> Arc<Self> {
            Arc::new(Self {
                folder: TempDir::new().unwrap(),
                seen: AtomicUsize::new(0),
            })
        }

        fn open_files(&self) -> usize {
            assert_eq!(fs::read_dir(&self.folder).unwrap().count(), 0);
            let folder = self.folder.path().canonicalize().unwrap();
            let descriptors = fs::read_dir("/proc/self/fd").unwrap().flatten();
            let files = descriptors.filter_map(|entry| fs::read_link(entry.path()).ok());
            files.filter(|file| file.parent() == Some(&folder)).count()
        }

        fn look(&self) {
            self.seen.fetch_max(self.open_files(), Relaxed);
        }

        /// The error of `sql`, which had spilled and holds no file now, though its engine lives.
        fn error(&self, log: &Log, sql: &str, sink: &mut dyn Sink, progress: &Progress) -> Error {
            let engine = Engine::new(spilling_to(self.folder.path(), LITTLE_MEMORY / 2)).unwrap();
            let error = engine.run(&log.plan(sql), sink, progress).unwrap_err();
            assert!(self.seen.load(Relaxed) > 0, "{sql} had not spilled");
            assert_eq!(self.open_files(), 0, "{sql}");
            error
        }
    }

    /// Calls `stop` before the last split, and gives the error of the query.
    fn stopped_while_reading(sql: &str, stop: fn(&Progress) -> Result<()>) -> Error {
        let (spills, progress) = (Spills::new(), Progress::default());
        let shared = (spills.clone(), progress.clone());
        let log = Log::watched(move |split| {
            if split < SPLITS - 1 {
                return Ok(());
            }
            shared.0.look();
            stop(&shared.1)
        });
        let mut sink = Probe::new(|| Ok(()));
        let error = spills.error(&log, sql, &mut sink, &progress);
        assert!(!sink.has_begun, "{sql}");
        error
    }

    #[test]
    fn when_the_input_breaks() {
        for sql in SPILLING {
            let error = stopped_while_reading(sql, |_| Err(Error::input("orders", "broken")));
            assert_eq!(error.to_string(), "orders: broken");
        }
    }

    #[test]
    fn when_reading_is_cancelled() {
        for sql in SPILLING {
            let error = stopped_while_reading(sql, |progress| {
                progress.cancel();
                Ok(())
            });
            assert!(matches!(error, Error::Cancelled), "{sql}: {error}");
        }
    }

    #[test]
    fn when_writing_fails_or_is_cancelled() {
        for sql in [SPILLING[0], SPILLING[2]] {
            let (spills, progress) = (Spills::new(), Progress::default());
            let mut full = Probe::new(|| {
                spills.look();
                Err(Error::Value("the sink is full".into()))
            });
            let error = spills.error(&Log::plain(), sql, &mut full, &progress);
            assert_eq!(error.to_string(), "the sink is full");
            assert_eq!(full.batches.into_inner(), 1, "{sql}");

            let spills = Spills::new();
            let mut cancelling = Probe::new(|| {
                spills.look();
                progress.cancel();
                Ok(())
            });
            let error = spills.error(&Log::plain(), sql, &mut cancelling, &progress);
            assert!(matches!(error, Error::Cancelled), "{sql}: {error}");
        }
    }
}

#[test]
fn a_spill_folder_that_cannot_be_written_is_named_once_it_is_needed() -> Result<()> {
    let parent = TempDir::new().unwrap();
    let (missing, file) = (parent.path().join("missing"), parent.path().join("file"));
    fs::write(&file, "").unwrap();
    for folder in [&missing, &file] {
        for sql in SPILLING {
            let engine = Engine::new(spilling_to(folder, LITTLE_MEMORY))?;
            let mut sink = Probe::new(|| Ok(()));
            let outcome = engine.run(&Log::plain().plan(sql), &mut sink, &Progress::default());
            let message = outcome.unwrap_err().to_string();
            let opening = format!("cannot write a spill file in {}: ", folder.display());
            assert!(message.starts_with(&opening), "{message}");
            assert!(!sink.has_begun, "{sql}");
        }
    }
    Log::plain()
        .ask(spilling_to(&missing, 1 << 30), SPILLING[1])
        .map(drop)
}

#[test]
fn of_several_errors_the_first_in_the_input_is_reported() {
    let log = Log::watched(|split| match split {
        ..5 => Ok(()),
        // Gives the later splits time to fail first.
        5 => {
            std::thread::sleep(std::time::Duration::from_millis(20));
            Err(Error::input("split 5", "broken"))
        }
        _ => Err(Error::input("a later split", "broken")),
    });
    for sql in SPILLING {
        let error = log.ask(settings(4, 1 << 30), sql).unwrap_err();
        assert_eq!(error.to_string(), "split 5: broken", "{sql}");
    }
}
