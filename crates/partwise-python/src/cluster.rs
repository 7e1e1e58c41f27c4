//! The driver and the tasks of a cluster, for `python/partwise/_cluster.py`.

use partwise::cluster::{self, Input, Outcome, Parcel};
use partwise::{Options, Receipt, Schema};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;

use crate::answer::Answer;
use crate::session::Session;
use crate::stream::Stream;

/// `_cluster.Cluster`.
#[derive(FromPyObject)]
pub(crate) struct Cluster<'py> {
    slots: usize,
    task_seconds: f64,
    parcel_seconds: f64,
    partitions: Option<usize>,
    heads: Vec<(String, Bound<'py, PyAny>)>,
    most_gathered_bytes: Option<usize>,
}

/// One pass over a table: either `splits` of files, or some `columns` of a held `table`.
#[pyclass(frozen, get_all, module = "partwise._native")]
#[derive(Clone, Default)]
pub(crate) struct Job {
    splits: Vec<Vec<u8>>,
    table: Option<String>,
    columns: Vec<String>,
    /// The code of each, and how many buckets it sends to.
    steps: Vec<(Vec<u8>, u32)>,
}

impl From<cluster::Job> for Job {
    fn from(job: cluster::Job) -> Self {
        let steps = job.steps.into_iter().map(|step| (step.code, step.buckets));
        let mut converted = Self {
            steps: steps.collect(),
            ..Self::default()
        };
        match job.input {
            Input::Splits(splits) => converted.splits = splits,
            Input::Table { name, columns } => {
                (converted.table, converted.columns) = (Some(name), columns);
            }
        }
        converted
    }
}

/// [`cluster::Left`].
#[pyclass(frozen, get_all, module = "partwise._native")]
pub(crate) struct Left {
    /// No rows, with the answer's columns and the receipt.
    head: Py<Answer>,
    job: Job,
    /// No rows, with the columns of the job's parcels.
    parcel_head: Py<Answer>,
    order: Vec<(usize, bool, bool)>,
    offset: u64,
    limit: Option<u64>,
}

/// An [`Answer`], or a [`Left`]. `run` takes a [`Job`] and gives its last parcels.
#[pyfunction]
pub(crate) fn query_on(
    py: Python,
    session: &mut Session,
    cluster: Cluster,
    run: Py<PyAny>,
    sql: &str,
) -> PyResult<Py<PyAny>> {
    let columns = |(name, head)| Ok((name, Schema::from_arrow(&Stream::of(&head)?.schema())));
    let cluster = cluster::Cluster {
        slots: cluster.slots,
        task_seconds: cluster.task_seconds,
        parcel_seconds: cluster.parcel_seconds,
        partitions: cluster.partitions,
        tables: (cluster.heads.into_iter().map(columns)).collect::<PyResult<_>>()?,
        most_gathered_bytes: cluster.most_gathered_bytes.unwrap_or(usize::MAX),
    };
    let run = &run;
    let outcome = session.run(py, |session, caller| {
        let scheduler = |job: &cluster::Job| {
            let job = Job::from(job.clone());
            caller.run(move |py| {
                let parcels: Vec<PyBackedBytes> = run.bind(py).call1((job,))?.extract()?;
                Ok(parcels.iter().map(|parcel| parcel.to_vec()).collect())
            })
        };
        session.query_on(&cluster, &scheduler, sql, &caller.progress)
    })?;
    let left = match outcome {
        Outcome::Gathered(answer) => return Answer(answer).into_py_any(py),
        Outcome::Left(left) => left,
    };
    let head = |schema, receipt| {
        let answer = partwise::Answer {
            schema,
            batches: Vec::new(),
            receipt,
        };
        Py::new(py, Answer(answer))
    };
    let order = left.order.iter();
    let left = Left {
        head: head(left.schema, left.receipt)?,
        job: left.job.into(),
        parcel_head: head(left.columns, Receipt::default())?,
        order: (order.map(|by| (by.position, by.descending, by.nulls_first))).collect(),
        offset: left.offset,
        limit: left.limit,
    };
    left.into_py_any(py)
}

/// A session for tasks that have `cores` of the machine's.
#[pyclass(module = "partwise._native")]
pub(crate) struct Tasks(Session);

type Parcels = Vec<(u32, Vec<u8>)>;

fn pairs(parcels: Vec<Parcel>) -> Parcels {
    let parcels = parcels.into_iter();
    parcels
        .map(|parcel| (parcel.bucket, parcel.bytes))
        .collect()
}

#[pymethods]
impl Tasks {
    #[new]
    fn new(keywords: &Bound<PyDict>, cores: usize) -> PyResult<Self> {
        let mut share: Options = crate::options::defaults();
        share.engine.memory /= share.engine.threads.div_ceil(cores.max(1));
        let mut options = crate::options::parse(keywords, share)?;
        (options.engine.threads, options.engine.unordered) = (cores, true);
        Session::with(options).map(Self)
    }

    fn reduce_split(&mut self, py: Python, code: &[u8], split: &[u8]) -> PyResult<Parcels> {
        self.0.run(py, |session, caller| {
            (session.reduce_split(code, split, &caller.progress)).map(pairs)
        })
    }

    fn reduce_frame(&mut self, code: &[u8], task: u64, frame: &Bound<PyAny>) -> PyResult<Parcels> {
        let stream = Stream::of(frame)?;
        let (schema, batches) = (stream.schema(), stream.collect(frame.py())?);
        self.0.run(frame.py(), |session, caller| {
            (session.reduce_batches(code, task, &schema, batches, &caller.progress)).map(pairs)
        })
    }

    fn merge_bucket(
        &mut self,
        py: Python,
        code: &[u8],
        bucket: u32,
        parcels: Vec<PyBackedBytes>,
    ) -> PyResult<Parcels> {
        let parcels: Vec<&[u8]> = parcels.iter().map(|parcel| &**parcel).collect();
        self.0.run(py, |session, caller| {
            (session.merge_bucket(code, bucket, &parcels, &caller.progress)).map(pairs)
        })
    }
}
