//! Aggregates a table whose partitions each hold whole groups, so that no row changes partition.

use std::sync::Arc;

use partwise_query::aggregate::Aggregation;
use partwise_query::source::Source;
use partwise_query::sync::lock;
use partwise_query::{Batch, Input, Plan, Result};

use crate::aggregate::Reduced;
use crate::apart::for_each_apart;
use crate::job::Job;
use crate::receipt::Tally;
use crate::scan::Scans;

/// The partitions of an aggregation's input.
pub(crate) struct Aligned<'a> {
    plan: &'a Plan,
    aggregation: &'a Aggregation,
    partitions: Vec<Arc<dyn Source>>,
}

impl<'a> Aligned<'a> {
    /// `None` unless the table says that its layout keeps every group whole.
    pub(crate) fn of(plan: &'a Plan, aggregation: &'a Aggregation) -> Option<Self> {
        let Input::Table(source, schema) = &plan.input else {
            return None;
        };
        let partitions = source.aligned_partitions(schema, &aggregation.keys);
        (!partitions.is_empty()).then_some(Self {
            plan,
            aggregation,
            partitions,
        })
    }

    /// Reads, reduces and finishes each partition alone, as [`Reduced::into_answers`] does all.
    pub(crate) fn into_answers(
        self,
        job: &Job,
        consume: impl Fn(Batch) -> Result<()> + Sync,
    ) -> Result<()> {
        let push = job.settings.push;
        let columns = self.plan.columns_to_request(push);
        let scans = (self.partitions.iter())
            .map(|partition| Scans::new(partition.as_ref(), self.plan, &columns, push));
        let scans = scans.collect::<Result<Vec<_>>>()?;
        job.progress.start(scans.iter().map(Scans::size).sum());
        let size = |scans: &Scans| scans.size().unwrap_or(0);
        let tallies = for_each_apart(job, scans, size, |job, scans| {
            let reduced = Reduced::new(job, self.aggregation, true);
            let mut reader = scans.reader_of_part(job);
            reduced.read(&mut reader)?;
            reader.finish()?;
            reduced.into_answers(&consume)?;
            Ok(std::mem::take(&mut *lock(&job.tally)))
        })?;
        *lock(&job.tally) = Tally::of_partitions(tallies);
        Ok(())
    }
}
