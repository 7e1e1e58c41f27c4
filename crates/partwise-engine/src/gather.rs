//! Brings the rows of each partition together, within the memory limit and in the input's order.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use partwise_query::group::Grouper;
use partwise_query::source::{BATCH_ROWS, Piece, Push};
use partwise_query::sync::lock;
use partwise_query::{Batch, Error, PartitionKey, Plan, Result, Routing, Schema, Sink};

use crate::aggregate::Reduced;
use crate::answer::with_scans;
use crate::apart::for_each_apart;
use crate::job::Job;
use crate::scan::{Consumer, Scans};
use crate::shuffle::{Partition, Shuffle};
use crate::stash::Label;
use crate::subquery::Holder;
use crate::writer::Writer;
use crate::{Engine, Progress, Receipt, Settings};

/// The rows of one partition, with the columns of the input that the plan uses.
pub struct Gathered<'g> {
    job: &'g Job<'g>,
    number: usize,
    rows: Partition<'g>,
}

impl Gathered<'_> {
    /// The partition's row in the batch of key values.
    pub fn number(&self) -> usize {
        self.number
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.rows.rows()
    }

    /// Writes what `present` makes of the rows to a `sink` that has begun.
    ///
    /// # Errors
    /// If either fails, or spilled rows cannot be read.
    pub fn write(
        self,
        sink: &dyn Sink,
        present: impl Fn(Batch) -> Result<Batch> + Sync,
    ) -> Result<()> {
        let settings = self.job.settings;
        // Only small parcels are joined: the sink copies the rows once more anyway.
        let most_rows = settings.thresholds.bundle_rows.min(2 * BATCH_ROWS);
        let bundles = (self.rows).into_bundles(most_rows, settings.worker_bytes() / 4);
        Writer::new(self.job, sink, 0..usize::MAX)
            .write(bundles, |bundle| present(bundle.into_batch()?))
    }

    /// Runs the aggregation of `plan`, which reads the same input, on these rows and one thread.
    /// Gives the number of groups, and the time that they took. A plan without one counts as one group.
    ///
    /// # Errors
    /// If a value cannot be computed, or rows cannot be spilled.
    pub fn aggregate_alone(self, plan: &Plan) -> Result<(u64, Duration)> {
        let (outer, holder) = (self.job, Holder::new(self.job));
        self.write(&holder, Ok)?;
        let (table, start) = (holder.into_table(), Instant::now());
        let settings = Settings {
            threads: 1,
            ..outer.settings.clone()
        };
        let job = Job::new(&settings, outer.progress);
        let aggregation = plan.aggregation.clone().unwrap_or_default();
        let plan = Plan {
            filters: Vec::new(),
            ..plan.clone()
        };
        let columns = plan.columns_to_request(Push::Columns);
        let scans = Scans::new(&table, &plan, &columns, Push::Columns)?;
        let (reduced, groups) = (Reduced::new(&job, &aggregation, true), AtomicU64::new(0));
        reduced.read(&mut scans.reader_of_part(&job))?;
        reduced.into_answers(|answers| {
            groups.fetch_add(answers.rows as u64, Relaxed);
            Ok(())
        })?;
        Ok((groups.into_inner(), start.elapsed()))
    }
}

impl Engine {
    /// Divides the rows of `plan`'s input that pass its filters by `keys`, which read that input.
    ///
    /// Once no restart can come, `prepare` gets the values of the keys, a row for each partition.
    /// Then some threads at a time give the partitions to the function that it returns.
    ///
    /// # Errors
    /// As for [`Engine::run`], or there are over [`PartitionKey::MOST_PARTITIONS`].
    ///
    /// # Panics
    /// If the plan aggregates, or its outputs lack a column that a key reads.
    pub fn gather<V: Fn(Gathered) -> Result<()> + Sync>(
        &self,
        plan: &Plan,
        keys: &[PartitionKey],
        prepare: impl FnOnce(&Batch) -> Result<V> + Send,
        progress: &Progress,
    ) -> Result<Receipt> {
        self.with_job(progress, |job| {
            let numbers = Numbers::new(keys);
            let lanes = Shuffle::new(job, job.settings.thresholds.fan_out);
            with_scans(job, plan, true, |scans, _| {
                let mut reader = scans.reader(job);
                reader.read(usize::MAX, || Dealer::new(job, &numbers, &lanes))?;
                reader.finish()
            })?;
            let values = numbers.values();
            let visit = prepare(&values)?;
            let lanes = lanes.into_partitions().into_iter().enumerate();
            let lanes = lanes.filter(|(_, lane)| !lane.parcels.is_empty()).collect();
            let size = |(_, lane): &(usize, Partition)| lane.bytes() as u64;
            let stride = job.settings.thresholds.fan_out;
            let sizes = for_each_apart(job, lanes, size, |own, (first, lane)| {
                // The lane holds every partition whose number leaves this remainder.
                let count = (values.rows - first).div_ceil(stride);
                let partitions = match count {
                    1 => vec![lane],
                    _ => numbers.divide(job, lane, stride as u32, count)?,
                };
                let each = (first..)
                    .step_by(stride)
                    .zip(partitions)
                    .map(|(number, rows)| {
                        let size = rows.rows() as u64;
                        let job = own;
                        visit(Gathered { job, number, rows }).map(|()| size)
                    });
                each.collect::<Result<Vec<_>>>()
            })?;
            let mut sizes = sizes.concat();
            sizes.sort_unstable_by(|a, b| b.cmp(a));
            job.count_shuffle(sizes);
            Ok(Schema::default())
        })
    }
}

/// Numbers the partitions in the order in which workers meet them.
struct Numbers<'k> {
    keys: &'k [PartitionKey],
    known: Mutex<(Grouper, Vec<Batch>)>,
}

impl<'k> Numbers<'k> {
    fn new(keys: &'k [PartitionKey]) -> Self {
        let grouper = Grouper::new(keys.iter().map(PartitionKey::ty));
        Self {
            keys,
            known: Mutex::new((grouper, Vec::new())),
        }
    }

    /// The partition of each row. Only the distinct values of `rows` are looked up under the lock.
    fn of(&self, rows: &Batch) -> Result<Vec<u32>> {
        let values = self.keys.iter().map(|key| key.evaluate(rows));
        let values = Batch::new(rows.rows, values.collect::<Result<Vec<_>>>()?);
        let mut local = Grouper::new(self.keys.iter().map(PartitionKey::ty));
        let mut numbers = local.assign(&values).of_row.to_vec();
        let shared = self.look_up(&local.into_keys())?;
        for number in &mut numbers {
            *number = shared[*number as usize];
        }
        Ok(numbers)
    }

    fn look_up(&self, distinct: &Batch) -> Result<Vec<u32>> {
        let (grouper, values) = &mut *lock(&self.known);
        let known = grouper.count() as u32;
        let numbers = grouper.assign(distinct).of_row.to_vec();
        if grouper.count() > PartitionKey::MOST_PARTITIONS as usize {
            let texts: Vec<_> = self.keys.iter().map(|key| key.text.as_str()).collect();
            return Err(Error::Query(format!(
                "{} makes over {} partitions; use buckets, as hash(customer, 64), or a coarser key",
                texts.join(" with "),
                PartitionKey::MOST_PARTITIONS
            )));
        }
        let mut new: Vec<_> = (0..numbers.len() as u32).collect();
        new.retain(|&row| numbers[row as usize] >= known);
        new.sort_unstable_by_key(|&row| numbers[row as usize]);
        if !new.is_empty() {
            values.push(distinct.take(&new.into()).compact());
        }
        Ok(numbers)
    }

    fn values(&self) -> Batch {
        match &lock(&self.known).1[..] {
            [] => Grouper::new(self.keys.iter().map(PartitionKey::ty)).into_keys(),
            values => Batch::concat(values),
        }
    }

    /// Separates the `count` partitions of a lane, whose numbers are `stride` apart.
    fn divide<'j>(
        &self,
        job: &'j Job<'j>,
        lane: Partition<'j>,
        stride: u32,
        count: usize,
    ) -> Result<Vec<Partition<'j>>> {
        let (shuffle, settings) = (Shuffle::new(job, count), job.settings);
        for bundle in lane.into_bundles(settings.thresholds.bundle_rows, settings.worker_bytes()) {
            let label = bundle.parcels[0].label;
            let rows = bundle.into_batch()?;
            let places = self.of(&rows)?.into_iter().map(|number| number / stride);
            let routing = Routing::new(places.collect(), count);
            shuffle.send(label, Piece::Rows(rows), &routing)?;
        }
        Ok(shuffle.into_partitions())
    }
}

/// One worker's rows, until there are enough to give every lane some hundreds.
struct Dealer<'d, 'j> {
    job: &'j Job<'j>,
    numbers: &'d Numbers<'d>,
    lanes: &'d Shuffle<'j>,
    label: Label,
    waiting: Vec<Batch>,
    rows: usize,
    bytes: usize,
}

impl<'d, 'j> Dealer<'d, 'j> {
    fn new(job: &'j Job<'j>, numbers: &'d Numbers<'d>, lanes: &'d Shuffle<'j>) -> Self {
        Self {
            job,
            numbers,
            lanes,
            label: Label::default(),
            waiting: Vec::new(),
            rows: 0,
            bytes: 0,
        }
    }
}

impl Consumer for Dealer<'_, '_> {
    fn consume(&mut self, split: usize, piece: Piece) -> Result<bool> {
        let Piece::Rows(rows) = piece else {
            unreachable!("partials come only when asked for")
        };
        let settings = self.job.settings;
        let is_full =
            self.rows >= settings.thresholds.bundle_rows || self.bytes > settings.worker_bytes();
        if is_full || split != self.label.split {
            self.finish()?;
            self.label.split = split;
        }
        let rows = rows.compact();
        self.rows += rows.rows;
        self.bytes += rows.bytes();
        self.waiting.push(rows);
        Ok(true)
    }

    fn finish(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let rows = Batch::concat(&std::mem::take(&mut self.waiting));
        (self.rows, self.bytes) = (0, 0);
        self.label.sequence += 1;
        let lanes = self.lanes.partitions();
        let places = self.numbers.of(&rows)?.into_iter();
        let routing = Routing::new(places.map(|number| number % lanes as u32).collect(), lanes);
        self.lanes.send(self.label, Piece::Rows(rows), &routing)
    }
}
