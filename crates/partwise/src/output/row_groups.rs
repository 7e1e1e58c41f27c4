//! Cuts rows into groups whose ends depend on the rows alone, for the formats that store columns.
//!
//! A group is known only once its rows are in order, but encoding it is too slow for that serial
//! step. So its columns wait as jobs, and workers take them up when they prepare later rows. The
//! step itself cannot fork: it may run under a lock that a stolen task would wait for.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use partwise_query::sync::{lock, unlocked};
use partwise_query::{Batch, Result, Schema};

use super::{Encoder, Step};

/// Long texts end a group early, which bounds memory and keeps offsets within 32 bits.
const GROUP_TEXT_BYTES: usize = 16 << 20;

/// Encodes one whole column of a group.
pub(super) type Encode<Chunk> = Box<dyn FnOnce(ArrayRef) -> io::Result<Chunk> + Send>;

/// A file format made of groups of rows, each stored column by column.
pub(super) trait Columnar: Send + Sized {
    /// One encoded column of a group.
    type Chunk: Send;

    /// The rows of a full group.
    const GROUP_ROWS: usize;

    /// `rows` as its encoders take them.
    fn arrays(rows: &Batch, schema: &Schema) -> Result<RecordBatch> {
        rows.to_arrow(schema)
    }

    /// An encoder for each column of the next group.
    fn encoders(&self) -> Vec<Encode<Self::Chunk>>;

    fn write(&mut self, chunks: Vec<Self::Chunk>) -> io::Result<()>;

    fn finish(self) -> io::Result<()>;
}

/// One column of a group, before or after encoding.
struct Job<Chunk> {
    to_do: Option<(Vec<ArrayRef>, Encode<Chunk>)>,
    done: Option<io::Result<Chunk>>,
}

type SharedJob<Chunk> = Arc<Mutex<Job<Chunk>>>;

impl<Chunk> Job<Chunk> {
    fn run(&mut self) {
        if let Some((pieces, encode)) = self.to_do.take() {
            let pieces: Vec<_> = pieces.iter().map(AsRef::as_ref).collect();
            let whole = arrow_select::concat::concat(&pieces).map_err(io::Error::other);
            self.done = Some(whole.and_then(encode));
        }
    }
}

pub(super) struct RowGroups<F: Columnar> {
    schema: Schema,
    unclaimed: Mutex<VecDeque<SharedJob<F::Chunk>>>,
    ordered: Mutex<Ordered<F>>,
}

/// What only the serial step touches.
struct Ordered<F: Columnar> {
    file: F,
    open: OpenGroup,
    full: VecDeque<Vec<SharedJob<F::Chunk>>>,
}

#[derive(Default)]
struct OpenGroup {
    pieces: Vec<RecordBatch>,
    rows: usize,
    text_bytes: usize,
}

impl<F: Columnar> RowGroups<F> {
    pub(super) fn new(schema: Schema, file: F) -> Self {
        let ordered = Ordered {
            file,
            open: OpenGroup::default(),
            full: VecDeque::new(),
        };
        Self {
            schema,
            unclaimed: Mutex::default(),
            ordered: Mutex::new(ordered),
        }
    }

    /// Runs the oldest job that nobody has taken, if there is one.
    fn run_unclaimed(&self) -> bool {
        let claimed = lock(&self.unclaimed).pop_front();
        claimed.map(|job| lock(&job).run()).is_some()
    }

    /// Writes the oldest groups until only `left` remain.
    fn write_until(&self, ordered: &mut Ordered<F>, left: usize) -> io::Result<()> {
        let due = ordered.full.len().saturating_sub(left);
        for group in ordered.full.drain(..due) {
            let chunks = group.iter().map(|job| {
                let is_done = || job.try_lock().is_ok_and(|job| job.done.is_some());
                while !is_done() && self.run_unclaimed() {}
                let mut job = lock(job);
                job.run();
                job.done.take().expect("a column is written once")
            });
            ordered.file.write(chunks.collect::<io::Result<_>>()?)?;
        }
        Ok(())
    }

    fn append(&self, mut rows: RecordBatch) -> io::Result<()> {
        let ordered = &mut *lock(&self.ordered);
        while rows.num_rows() > 0 {
            rows = ordered.open.fill(&rows, F::GROUP_ROWS);
            if ordered.open.rows == F::GROUP_ROWS || ordered.open.text_bytes >= GROUP_TEXT_BYTES {
                let jobs = ordered.close_group();
                lock(&self.unclaimed).extend(jobs);
                // Enough groups stay in flight to give every thread two columns.
                let threads =
                    rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads());
                self.write_until(ordered, 1 + (2 * threads).div_ceil(rows.num_columns()))?;
            }
        }
        Ok(())
    }
}

/// The bytes of text in the first `count` of `rows`.
fn text_bytes(rows: &RecordBatch, count: usize) -> usize {
    let each = rows.columns().iter().map(|column| {
        if let Some(texts) = column.as_string_opt::<i32>() {
            return (texts.value_offsets()[count] - texts.value_offsets()[0]) as usize;
        }
        let views = column.as_string_view_opt();
        views.map_or(0, |texts| texts.slice(0, count).total_bytes_len())
    });
    each.sum()
}

impl OpenGroup {
    /// Takes the first of `rows`, up to the one that fills the group, and returns the others.
    fn fill(&mut self, rows: &RecordBatch, group_rows: usize) -> RecordBatch {
        let mut taken = rows.num_rows().min(group_rows - self.rows);
        let filled = |taken| self.text_bytes + text_bytes(rows, taken);
        if filled(taken) >= GROUP_TEXT_BYTES {
            let counts: Vec<_> = (1..taken).collect();
            taken = 1 + counts.partition_point(|&rows| filled(rows) < GROUP_TEXT_BYTES);
        }
        self.text_bytes = filled(taken);
        self.rows += taken;
        self.pieces.push(rows.slice(0, taken));
        rows.slice(taken, rows.num_rows() - taken)
    }
}

impl<F: Columnar> Ordered<F> {
    fn close_group(&mut self) -> Vec<SharedJob<F::Chunk>> {
        let pieces = std::mem::take(&mut self.open).pieces;
        let job = |(at, encode)| {
            let column = pieces.iter().map(|piece| piece.column(at).clone());
            Arc::new(Mutex::new(Job {
                to_do: Some((column.collect(), encode)),
                done: None,
            }))
        };
        let encoders = self.file.encoders().into_iter();
        let jobs: Vec<_> = encoders.enumerate().map(job).collect();
        self.full.push_back(jobs.clone());
        jobs
    }
}

impl<F: Columnar> Encoder for RowGroups<F> {
    fn prepare(&self, rows: Batch) -> io::Result<Step<'_>> {
        while self.run_unclaimed() {}
        let rows = F::arrays(&rows, &self.schema).map_err(io::Error::other)?;
        Ok(Box::new(move || self.append(rows)))
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        let mut ordered = lock(&self.ordered);
        if ordered.open.rows > 0 {
            ordered.close_group();
        }
        self.write_until(&mut ordered, 0)?;
        drop(ordered);
        unlocked(self.ordered).file.finish()
    }
}
