//! Negotiates with a plan's input, and hands its splits to workers.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use partwise_query::aggregate::Approximation;
use partwise_query::expr::Expr;
use partwise_query::source::{
    Piece, Push, Request, Scan, ScanCounts, Source, Split, Splits, Support,
};
use partwise_query::sync::lock;
use partwise_query::{Batch, Error, Plan, Result};
use rayon::prelude::*;

use crate::job::Job;

/// Takes what one worker reads, already filtered.
pub(crate) trait Consumer: Send {
    /// Returns false once it wants no more of split number `split`.
    fn consume(&mut self, split: usize, piece: Piece) -> Result<bool>;

    /// Called when no split is left for this worker.
    fn finish(&mut self) -> Result<()>;
}

/// The scans of one input, with the filters that each leaves to the engine.
pub(crate) struct Scans<'a> {
    scans: Vec<(Box<dyn Scan + 'a>, Vec<Expr>)>,
    columns: &'a [usize],
}

impl<'a> Scans<'a> {
    /// `columns` are those that the source is asked for: see [`Plan::columns_to_request`].
    pub(crate) fn new(
        source: &'a dyn Source,
        plan: &'a Plan,
        columns: &'a [usize],
        push: Push,
    ) -> Result<Self> {
        let request: Request<'a> = plan.request(columns, push);
        let scans = source.plan(&request)?.into_iter().map(|scan| {
            let is_left = |&(position, _): &(usize, _)| {
                scan.offer().filters.get(position) != Some(&Support::Exact)
            };
            let left = plan
                .filters
                .iter()
                .enumerate()
                .filter(is_left)
                .map(|(_, filter)| filter.clone())
                .collect();
            (scan, left)
        });
        Ok(Self {
            scans: scans.collect(),
            columns,
        })
    }

    /// About how many bytes will be read, if the sources know.
    pub(crate) fn size(&self) -> Option<u64> {
        self.scans.iter().map(|(scan, _)| scan.offer().size).sum()
    }

    pub(crate) fn reader<'r>(&'r self, job: &'r Job<'r>) -> Reader<'r> {
        job.progress.start(self.size());
        self.reader_of_part(job)
    }

    /// A reader that adds to a progress which has started.
    pub(crate) fn reader_of_part<'r>(&'r self, job: &'r Job<'r>) -> Reader<'r> {
        let queue = Queue {
            scans: &self.scans,
            current: None,
            next_number: 0,
        };
        Reader {
            job,
            scans: self,
            queue: Mutex::new(queue),
            moved: Moved::default(),
        }
    }

    /// After this no split asks for a restart.
    pub(crate) fn settle(&self) -> Result<()> {
        self.scans
            .par_iter()
            .try_for_each(|(scan, _)| scan.settle())
    }

    /// Lets every scan check its guesses, so that one restart mends them all.
    fn finish(&self) -> Result<ScanCounts> {
        let outcomes: Vec<_> = self.scans.iter().map(|(scan, _)| scan.finish()).collect();
        let mut total = ScanCounts::zero();
        for counts in outcomes {
            total.add(counts?);
        }
        Ok(total)
    }
}

/// A split, and the filters that are left to the engine there.
type Task<'r> = (Box<dyn Split + 'r>, &'r [Expr]);

/// Hands out splits in the table's order.
struct Queue<'r> {
    /// Those not yet begun.
    scans: &'r [(Box<dyn Scan + 'r>, Vec<Expr>)],
    current: Option<(Splits<'r>, &'r [Expr])>,
    next_number: usize,
}

impl<'r> Queue<'r> {
    fn next(&mut self) -> Result<Option<Task<'r>>> {
        loop {
            if let Some((splits, filters)) = &mut self.current
                && let Some(split) = splits.next()
            {
                return Ok(Some((split?, filters)));
            }
            self.current = None;
            let Some(((scan, filters), rest)) = self.scans.split_first() else {
                return Ok(None);
            };
            self.scans = rest;
            self.current = Some((scan.splits()?, filters));
        }
    }
}

/// What left the sources.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moved {
    pub(crate) rows: u64,
    pub(crate) values: u64,
    pub(crate) rows_matched: u64,
    pub(crate) partial_rows: u64,
    pub(crate) critical_path_rows: u64,
}

/// One pass over the scans.
pub(crate) struct Reader<'r> {
    job: &'r Job<'r>,
    scans: &'r Scans<'r>,
    queue: Mutex<Queue<'r>>,
    moved: Moved,
}

/// The failure of the earliest split, which is the one that a single thread would report.
struct FirstFailure {
    split: AtomicUsize,
    error: Mutex<Option<Error>>,
}

impl FirstFailure {
    fn report(&self, split: usize, error: Error) {
        let mut first = lock(&self.error);
        if split < self.split.fetch_min(split, Relaxed) {
            *first = Some(error);
        }
    }

    fn is_before(&self, split: usize) -> bool {
        self.split.load(Relaxed) < split
    }
}

impl Reader<'_> {
    /// Reads the next `count` splits on all threads. Returns whether any may be left.
    pub(crate) fn read<C: Consumer>(
        &mut self,
        count: usize,
        consumer: impl Fn() -> C + Sync,
    ) -> Result<bool> {
        let end = lock(&self.queue).next_number.saturating_add(count);
        let failure = FirstFailure {
            split: AtomicUsize::new(usize::MAX),
            error: Mutex::new(None),
        };
        let workers = (0..self.job.settings.threads)
            .into_par_iter()
            .with_max_len(1);
        let workers: Vec<_> = workers
            .map(|_| self.work(end, consumer(), &failure))
            .collect();
        if let Some(error) = lock(&failure.error).take() {
            // Rows cut at a wrongly guessed boundary can fail in any way.
            return Err(if matches!(self.scans.finish(), Err(Error::Restart)) {
                Error::Restart
            } else {
                error
            });
        }
        self.moved.critical_path_rows += workers.iter().map(|moved| moved.rows).max().unwrap_or(0);
        for moved in workers {
            self.moved.rows += moved.rows;
            self.moved.values += moved.values;
            self.moved.rows_matched += moved.rows_matched;
            self.moved.partial_rows += moved.partial_rows;
        }
        Ok(lock(&self.queue).next_number == end)
    }

    /// Confirms what was read, and counts it. Returns the aggregates that came out inexact.
    pub(crate) fn finish(self) -> Result<Vec<(usize, Approximation)>> {
        drop(self.queue);
        let mut counts = self.scans.finish()?;
        let inexact = std::mem::take(&mut counts.inexact);
        self.job.count_scan(counts, self.moved);
        Ok(inexact)
    }

    fn work(&self, end: usize, mut consumer: impl Consumer, failure: &FirstFailure) -> Moved {
        let mut moved = Moved::default();
        loop {
            let mut queue = lock(&self.queue);
            let number = queue.next_number;
            if number == end || failure.is_before(number) {
                break;
            }
            let Some(next) = queue.next().transpose() else {
                break;
            };
            queue.next_number += 1;
            let outcome = match next {
                Ok((split, filters)) => {
                    drop(queue);
                    self.read_split(split, filters, &mut moved, |piece| {
                        Ok(!failure.is_before(number) && consumer.consume(number, piece)?)
                    })
                }
                Err(error) => Err(error),
            };
            if let Err(error) = outcome {
                failure.report(number, error);
            }
        }
        if !failure.is_before(usize::MAX)
            && let Err(error) = consumer.finish()
        {
            failure.report(usize::MAX - 1, error);
        }
        moved
    }

    fn read_split(
        &self,
        split: Box<dyn Split + '_>,
        filters: &[Expr],
        moved: &mut Moved,
        mut consume: impl FnMut(Piece) -> Result<bool>,
    ) -> Result<()> {
        let size = split.size();
        let mut is_wanted = true;
        let outcome = split.read(&mut |piece| {
            self.job.progress.check()?;
            let rows = piece.keys().rows as u64;
            moved.rows += rows;
            moved.values += rows * piece.keys().present().count() as u64;
            let piece = match piece {
                Piece::Rows(batch) => {
                    let matched = self.apply(filters, batch)?;
                    moved.rows_matched += matched.rows as u64;
                    Piece::Rows(matched)
                }
                Piece::Partials(partials) => {
                    moved.values += rows * partials.states.len() as u64;
                    moved.partial_rows += rows;
                    Piece::Partials(partials)
                }
            };
            is_wanted = piece.keys().rows == 0 || consume(piece)?;
            if is_wanted {
                Ok(())
            } else {
                Err(Error::Cancelled)
            }
        });
        self.job.progress.advance(size);
        if is_wanted { outcome } else { Ok(()) }
    }

    fn apply(&self, filters: &[Expr], batch: Batch) -> Result<Batch> {
        if filters.is_empty() {
            return Ok(batch);
        }
        let keep = Expr::select(filters, &batch)?;
        Ok(batch.only(self.scans.columns).select(keep))
    }
}
