//! The engine's entry points.

use std::sync::Mutex;
use std::time::Instant;

use partwise_query::aggregate::Partials;
use partwise_query::sync::{lock, unlocked};
use partwise_query::{Batch, Delivery, Error, Plan, Result, Schema, Sink};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::job::Job;
use crate::{Progress, Receipt, Settings, answer};

/// Runs plans on its own threads.
///
/// Any of its runs can end with [`Error::Restart`], before a sink has begun. A source has then
/// corrected a guess, and the query is to be planned and run again.
#[derive(Debug)]
pub struct Engine {
    settings: Settings,
    pool: ThreadPool,
}

impl Engine {
    /// Starts the threads.
    pub fn new(mut settings: Settings) -> Result<Self> {
        let cores = settings
            .pin_threads
            .then(core_affinity::get_core_ids)
            .flatten();
        let cores = cores.filter(|cores| cores.len() == settings.threads);
        let pool = ThreadPoolBuilder::new()
            .num_threads(settings.threads.max(1))
            .start_handler(move |thread| {
                if let Some(cores) = &cores {
                    core_affinity::set_for_current(cores[thread]);
                }
            })
            .build();
        let pool = pool.map_err(|cause| {
            Error::Value(format!(
                "cannot start {} threads: {cause}",
                settings.threads
            ))
        })?;
        settings.threads = pool.current_num_threads();
        Ok(Self { settings, pool })
    }

    /// An engine with other `settings`, which keeps these threads if it needs as many.
    pub fn with_settings(self, settings: Settings) -> Result<Self> {
        match settings.threads == self.settings.threads {
            true => Ok(Self { settings, ..self }),
            false => Self::new(settings),
        }
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Runs `work` on the engine's threads, which its uses of rayon then share.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Writes the answer of `plan` to `sink`.
    pub fn run(&self, plan: &Plan, sink: &mut dyn Sink, progress: &Progress) -> Result<Receipt> {
        self.with_job(progress, |job| {
            answer::write(job, plan, !self.settings.unordered, sink)
        })
    }

    /// The answer of `plan`, in memory.
    pub fn collect(&self, plan: &Plan, progress: &Progress) -> Result<(Vec<Batch>, Receipt)> {
        let mut collector = Collector::default();
        let receipt = self.run(plan, &mut collector, progress)?;
        Ok((unlocked(collector.0), receipt))
    }

    /// Runs `plan` only as far as its merged partials. All threads call `consume`, with each key
    /// of each grouping once. Nothing is consumed before a restart.
    ///
    /// # Errors
    /// As for [`Engine::run`], or the plan does not aggregate.
    pub fn reduce(
        &self,
        plan: &Plan,
        consume: impl Fn(Partials) -> Result<()> + Sync,
        progress: &Progress,
    ) -> Result<Receipt> {
        self.with_job(progress, |job| {
            answer::reduce(job, plan, &consume).map(|()| Schema::default())
        })
    }

    pub(crate) fn with_job(
        &self,
        progress: &Progress,
        work: impl FnOnce(&Job) -> Result<Schema> + Send,
    ) -> Result<Receipt> {
        let start = Instant::now();
        let job = Job::new(&self.settings, progress);
        let schema = self.install(|| work(&job))?;
        let tally = std::mem::take(&mut *lock(&job.tally));
        Ok(tally.into_receipt(
            &schema,
            job.stash.bytes_spilled(),
            start.elapsed().as_secs_f64(),
        ))
    }
}

#[derive(Default)]
struct Collector(Mutex<Vec<Batch>>);

impl Sink for Collector {
    fn begin(&mut self, _: &Schema) -> Result<()> {
        Ok(())
    }

    fn prepare(&self, rows: Batch) -> Result<Delivery<'_>> {
        Ok(Box::new(move || {
            lock(&self.0).push(rows);
            Ok(())
        }))
    }
}
