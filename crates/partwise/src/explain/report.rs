//! What [`Session::explain`](crate::Session::explain) finds.

use partwise_engine::Receipt;
use partwise_model::{Constants, Scaling};
use serde::Serialize;

/// How a query runs, and what layouts of its table would cost. It displays as text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The query, without passwords.
    pub sql: String,
    /// The plan in words.
    pub steps: Vec<Step>,
    /// The rows that pass the filter. Only these are counted in the layouts.
    pub rows: u64,
    /// The groups that they form, if they are aggregated.
    pub groups: Option<Count>,
    /// The threads that a query has here.
    pub threads: usize,
    /// What the layouts were priced with.
    #[serde(with = "ConstantsFields")]
    pub constants: Constants,
    /// One for each key.
    pub layouts: Vec<Layout>,
    /// What was measured and predicted, if that was asked for.
    pub calibration: Option<Calibration>,
    /// The run of the whole query, if that was asked for.
    pub run: Option<Run>,
    /// What follows, in a few sentences.
    pub verdict: String,
}

/// One step of a plan.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// `read`, `filter`, `prune`, `group`, `merge`, `shuffle`, `aligned`, `sort` or `limit`.
    pub kind: &'static str,
    /// What happens, and why.
    pub text: String,
}

/// A count that may come from a sketch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Count {
    /// The count, or its estimate.
    pub count: u64,
    /// Whether it is an estimate.
    pub estimated: bool,
}

/// The model does without serde.
#[derive(Serialize)]
#[serde(remote = "Constants")]
struct ConstantsFields {
    touch: f64,
    shuffle: f64,
    coordinate: f64,
}

/// The table partitioned by one key, and the query's cost on it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Layout {
    /// The key as it was written.
    pub key: String,
    /// How many partitions, counting a hash's empty buckets.
    pub partitions: u64,
    /// The largest partitions, at most 1,000, largest first.
    pub sizes: Vec<PartitionSize>,
    /// The largest partition over the mean one.
    pub skew: Option<f64>,
    /// The commonest values of the key, or of what it hashes.
    pub heaviest: Vec<HeavyKey>,
    /// Whether each group lies in one partition; `None` if the query has no groups.
    pub aligned: Option<bool>,
    /// Whether that follows from the key, and so holds for any rows.
    pub aligned_by_key: bool,
    /// The rows that have to change partition.
    pub rows_moved: u64,
    /// Those, and the partial or finished rows that partitions send.
    pub rows_shuffled: u64,
    /// The cost of the largest partition.
    pub critical_path: f64,
    /// The cost of `rows_shuffled`.
    pub shuffle: f64,
    /// The cost of coordinating the partitions.
    pub coordination: f64,
    /// The sum of those three.
    pub total: f64,
    /// One thread's cost over `total`: above 1, the layout pays.
    pub ratio: Option<f64>,
    /// The rows from which it pays; `None` if it never does.
    pub break_even_rows: Option<u64>,
    /// The count of equal partitions that would be cheapest.
    pub best_partitions: u64,
    /// The fields here that rest on a sketch, a sample or an even spread. So do the costs that
    /// follow from them.
    pub estimated: Vec<&'static str>,
    #[serde(skip)]
    pub(super) scaling: Option<Scaling>,
    /// What each further partition adds to the shuffle.
    #[serde(skip)]
    pub(super) partials_per_partition: u64,
}

/// One partition of a [`Layout`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PartitionSize {
    /// Its value or bucket; `None` for NULL.
    pub name: Option<String>,
    /// Its rows.
    pub rows: u64,
    /// The groups that have rows in it, unless there are too many to count.
    pub groups: Option<u64>,
    /// What running it alone took, if that was asked for.
    pub run: Option<PartitionRun>,
}

/// One partition, aggregated alone on one thread once its rows were read.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct PartitionRun {
    /// The rows that it got.
    pub rows: u64,
    /// The groups that it formed.
    pub groups: u64,
    /// What its rows would take at the pace of the calibration's sample.
    pub predicted_seconds: f64,
    /// What they took.
    pub seconds: f64,
}

/// A common value.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HeavyKey {
    /// `None` for NULL.
    pub value: Option<String>,
    /// Its rows; if estimated, the least that it has.
    pub rows: u64,
}

/// What this machine's engine did with the start of the input, and what follows for all of it.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Calibration {
    /// The largest share of the input that was timed.
    pub sampled_share: f64,
    /// The constants in seconds of one thread. A partition here is a job in the same process.
    #[serde(with = "ConstantsFields")]
    pub seconds_each: Constants,
    /// The query's wall time, with its answer encoded as Arrow.
    pub predicted_seconds: f64,
    /// The peak memory of the process, where the system reports memory.
    pub predicted_memory_bytes: Option<u64>,
}

impl Calibration {
    /// The constants in units of which touching a row takes `touch`.
    pub(super) fn constants(&self, touch: f64) -> Constants {
        let in_units = |seconds: f64| touch * seconds / self.seconds_each.touch;
        Constants {
            touch,
            shuffle: in_units(self.seconds_each.shuffle),
            coordinate: in_units(self.seconds_each.coordinate),
        }
    }
}

/// A run of the whole query.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// Its wall time.
    pub seconds: f64,
    /// The peak memory of the process, where the system reports memory.
    pub memory_bytes: Option<u64>,
    /// What it did.
    pub receipt: Receipt,
}
