//! Runs a query on many machines, through any scheduler that can move bytes between tasks.
//!
//! [`Session::query_on`](crate::Session::query_on) lists a query's splits as a [`Job`], which the
//! scheduler runs in steps:
//!
//! 1. for each split, [`Session::reduce_split`](crate::Session::reduce_split) gives partials by
//!    bucket, as [`Parcel`]s;
//! 2. for each bucket, [`Session::merge_bucket`](crate::Session::merge_bucket) merges and
//!    finishes them. If an outer query groups again, so does this step, and another follows;
//! 3. the last step's parcels, which hold finished rows, go back to the driver.
//!
//! Tasks have no side effects, so they can be retried. Their sessions must read files with the
//! driver's options, and are quickest if `unordered`.
//!
//! ```
//! use partwise::cluster::{Cluster, Input, Job, Outcome};
//! use partwise::{Options, Progress, Session};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("sales.csv");
//! # std::fs::write(&path, "shop,n\na,1\nb,2\na,3\nb,4.5\n")?;
//! let (worker, progress) = (Session::new(Options::default())?, Progress::default());
//! let run = |job: &Job| {
//!     let Input::Splits(splits) = &job.input else { unreachable!("no table is held") };
//!     let mut parcels = Vec::new();
//!     for split in splits {
//!         parcels.extend(worker.reduce_split(&job.steps[0].code, split, &progress)?);
//!     }
//!     for [before, step] in job.steps.array_windows() {
//!         let sent = std::mem::take(&mut parcels);
//!         for bucket in 0..before.buckets {
//!             let own = sent.iter().filter(|parcel| parcel.bucket == bucket);
//!             let own: Vec<_> = own.map(|parcel| &parcel.bytes[..]).collect();
//!             parcels.extend(worker.merge_bucket(&step.code, bucket, &own, &progress)?);
//!         }
//!     }
//!     Ok(parcels.into_iter().map(|parcel| parcel.bytes).collect())
//! };
//!
//! let mut driver = Session::new(Options::default())?;
//! driver.table("sales", path.display().to_string());
//! let cluster = Cluster { partitions: Some(3), ..Cluster::default() };
//! let sql = "SELECT shop, sum(n) FROM sales GROUP BY shop";
//! let Outcome::Gathered(answer) = driver.query_on(&cluster, &run, sql, &progress)? else {
//!     unreachable!("no limit was set")
//! };
//! assert_eq!(answer.text_rows().last().unwrap(), ["b", "6.5"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalog;
mod dealing;
mod division;
mod driver;
mod inbox;
mod report;
mod wire;
mod worker;

use partwise_engine::Receipt;
use partwise_query::{Result, Schema};

use crate::Answer;

/// What the driver knows of a cluster.
#[derive(Clone, Debug)]
pub struct Cluster {
    /// How many tasks it runs at a time.
    pub slots: usize,
    /// What each task costs its scheduler.
    pub task_seconds: f64,
    /// What each parcel costs its scheduler, apart from the bytes.
    pub parcel_seconds: f64,
    /// How many tasks each step has, if the cost model is not to choose.
    pub partitions: Option<usize>,
    /// The names and columns of tables whose rows the scheduler itself hands to tasks.
    pub tables: Vec<(String, Schema)>,
    /// An answer larger than about this is [left](Outcome::Left) on the cluster.
    pub most_gathered_bytes: usize,
}

/// One slot that costs nothing to use, and no limit on answers.
impl Default for Cluster {
    fn default() -> Self {
        Self {
            slots: 1,
            task_seconds: 0.0,
            parcel_seconds: 0.0,
            partitions: None,
            tables: Vec::new(),
            most_gathered_bytes: usize::MAX,
        }
    }
}

/// Runs a job, and gives the bytes of its last step's parcels in any order.
pub type Scheduler<'a> = dyn Fn(&Job) -> Result<Vec<Vec<u8>>> + Sync + 'a;

/// One pass over a table. A query needs more if it has subqueries within expressions, or if a
/// guess about a CSV file turns out wrong.
#[derive(Clone, Debug)]
pub struct Job {
    /// What the first step reads.
    pub input: Input,
    /// At least one.
    pub steps: Vec<Step>,
}

/// What the tasks of a job's first step read.
#[derive(Clone, Debug)]
pub enum Input {
    /// Portions of files, for [`Session::reduce_split`](crate::Session::reduce_split). At least one.
    Splits(Vec<Vec<u8>>),
    /// One of [`Cluster::tables`], for [`Session::reduce_batches`](crate::Session::reduce_batches),
    /// which must be called at least once.
    Table {
        /// Its name.
        name: String,
        /// The names of the columns that are read.
        columns: Vec<String>,
    },
}

/// What some tasks do side by side.
#[derive(Clone, Debug)]
pub struct Step {
    /// The work, which only the same release of partwise accepts.
    pub code: Vec<u8>,
    /// How many buckets its parcels go to. The next step can skip those that get none.
    pub buckets: u32,
}

/// Bytes on their way from one task to a bucket.
#[derive(Clone, Debug)]
pub struct Parcel {
    /// Below the step's [`Step::buckets`].
    pub bucket: u32,
    /// Only partwise reads them.
    pub bytes: Vec<u8>,
}

/// How a query on a cluster ended.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// The rows came to the driver.
    Gathered(Answer),
    /// They were too many.
    Left(Left),
}

/// How to compute a large answer where it is needed. All guesses behind it have been confirmed.
#[derive(Clone, Debug)]
pub struct Left {
    /// The answer's columns.
    pub schema: Schema,
    /// Each parcel of its last step is an Arrow IPC stream of `columns`.
    pub job: Job,
    /// Those of `schema` under other names, then those that only `order` reads.
    pub columns: Schema,
    /// How the scheduler is to sort the rows. Without any, the tasks' order will do.
    pub order: Vec<SortColumn>,
    /// Rows to pass over after sorting.
    pub offset: u64,
    /// The most rows to keep after that.
    pub limit: Option<u64>,
    /// The work of the pass that confirmed the guesses.
    pub receipt: Receipt,
}

/// One term of an order. NaN sorts above every number, and text by its bytes.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct SortColumn {
    /// The column's position.
    pub position: usize,
    /// Largest first.
    pub descending: bool,
    /// NULL before all values, whatever the direction.
    pub nulls_first: bool,
}
