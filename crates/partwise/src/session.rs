//! The entry point: name tables, then ask questions.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use arrow_array::RecordBatch;
use partwise_datagen::Dataset;
use partwise_engine::{Engine, Progress, Receipt, Settings};
use partwise_query::source::Source;
use partwise_query::{Input, Plan, Result, Sink};
use partwise_source::Memory;

use crate::catalog::{Catalog, Part};
use crate::generated::Generated;
use crate::location::Location;
use crate::restart::with_restarts;
use crate::{Answer, Options};

/// A pool of threads and some named tables.
pub struct Session {
    pub(crate) engine: Engine,
    pub(crate) options: Options,
    /// By name in lower case.
    pub(crate) tables: BTreeMap<String, Vec<Part>>,
}

impl Session {
    /// A session that knows only the built-in table `meters`.
    ///
    /// # Errors
    /// If its threads cannot start.
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self {
            engine: Engine::new(options.engine.clone())?,
            options,
            tables: BTreeMap::new(),
        })
    }

    /// A session as new, which takes over this one's threads if it needs as many.
    ///
    /// # Errors
    /// As [`Session::new`].
    pub fn with_options(self, options: Options) -> Result<Self> {
        Ok(Self {
            engine: self.engine.with_settings(options.engine.clone())?,
            options,
            tables: BTreeMap::new(),
        })
    }

    /// The threads, memory and order in force.
    pub fn settings(&self) -> &Settings {
        self.engine.settings()
    }

    /// Lets go of every named table.
    pub fn forget_tables(&mut self) {
        self.tables.clear();
    }

    /// Names a path, glob, folder or URL, which each query that uses it opens anew.
    /// The same name twice is the union.
    pub fn table(&mut self, name: &str, location: impl Into<String>) -> &mut Self {
        self.add(name, Part::Location(location.into()))
    }

    /// Names a source, as [`Session::table`] names a location.
    pub fn source(&mut self, name: &str, source: Arc<dyn Source>) -> &mut Self {
        self.add(name, Part::Source(source))
    }

    /// Names Arrow `batches` that follow `schema`, without copying them.
    pub fn arrow(
        &mut self,
        name: &str,
        schema: &arrow_schema::Schema,
        batches: Vec<RecordBatch>,
    ) -> &mut Self {
        self.source(name, Arc::new(Memory::from_arrow(schema, batches)))
    }

    fn add(&mut self, name: &str, part: Part) -> &mut Self {
        self.tables
            .entry(name.to_lowercase())
            .or_default()
            .push(part);
        self
    }

    /// Answers `sql`, holding all rows of the answer in memory.
    ///
    /// # Errors
    /// If the query is wrong, an input is missing or broken, or a value cannot be computed.
    pub fn query(&self, sql: &str) -> Result<Answer> {
        self.query_with_progress(sql, &Progress::default())
    }

    /// As [`Session::query`], while another thread may watch or cancel `progress`.
    ///
    /// # Errors
    /// As [`Session::query`], or if it is cancelled.
    pub fn query_with_progress(&self, sql: &str, progress: &Progress) -> Result<Answer> {
        let start = Instant::now();
        let mut answer = self.with_plan(sql, progress, |plan| self.collect(&plan, progress))?;
        answer.receipt = since(start, answer.receipt);
        Ok(answer)
    }

    /// Answers `sql` into `sink`, such as a [`Writer`](crate::Writer), within the memory limit.
    ///
    /// # Errors
    /// As [`Session::query_with_progress`], or if the sink fails.
    pub fn query_into(
        &self,
        sql: &str,
        sink: &mut dyn Sink,
        progress: &Progress,
    ) -> Result<Receipt> {
        let start = Instant::now();
        let receipt =
            self.with_plan(sql, progress, |plan| self.engine.run(&plan, sink, progress))?;
        Ok(since(start, receipt))
    }

    /// Makes the rows of `dataset` into `sink`, on all threads and in constant memory.
    ///
    /// # Errors
    /// If the sink fails or `progress` is cancelled.
    pub fn generate(
        &self,
        dataset: Dataset,
        sink: &mut dyn Sink,
        progress: &Progress,
    ) -> Result<Receipt> {
        let (schema, source) = (Generated(dataset).schema()?, Arc::new(Generated(dataset)));
        let plan = Plan::every_row(Input::Table(source, schema));
        self.engine.run(&plan, sink, progress)
    }

    pub(crate) fn open(&self, location: &str) -> Result<Arc<dyn Source>> {
        match Location::of(location) {
            Location::Summary(path) => Ok(Arc::new(partwise_store::Summary::open(&path)?)),
            _ => partwise_source::open(location, &self.options.source),
        }
    }

    /// The answer of `plan`, in memory.
    pub(crate) fn collect(&self, plan: &Plan, progress: &Progress) -> Result<Answer> {
        let (batches, receipt) = self.engine.collect(plan, progress)?;
        Ok(Answer {
            schema: plan.schema.clone(),
            batches,
            receipt,
        })
    }

    /// Plans `sql` and hands the plan to `work`, again whenever a source corrects a guess.
    /// Both run on the session's threads, since sources open their files in parallel.
    pub(crate) fn with_plan<T: Send>(
        &self,
        sql: &str,
        progress: &Progress,
        mut work: impl FnMut(Plan) -> Result<T> + Send,
    ) -> Result<T> {
        let catalog = Catalog::new(self, progress);
        self.engine
            .install(|| with_restarts(|| work(self.options.plan(sql, &catalog)?)))
    }
}

/// The engine times one run; the receipt also counts opening, planning and restarts.
pub(crate) fn since(start: Instant, mut receipt: Receipt) -> Receipt {
    receipt.seconds = start.elapsed().as_secs_f64();
    receipt
}
