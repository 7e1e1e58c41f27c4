//! Summaries by group number, while they still take in rows.

use partwise_summary::grouped::{Covariances, Sums, Variances};
use partwise_summary::{Count, CountMin, DistinctCount, OutOfRange, Quantiles, TopK};

use super::exact::ExactTable;
use super::extremes;
use super::states::{Answering, Form};
use super::{Kind, States};
use crate::{Column, Error, Result, Routing, Type};

/// Gathering a group's items pays if it has about this many in a batch.
const SHORTEST_RUN: usize = 32;

/// Dispatches once for each batch; the loops over rows are static.
pub(super) trait Accumulator: Send {
    /// Adds empty states up to this many.
    fn resize(&mut self, groups: usize);
    /// Takes in rows, none of which has a NULL argument.
    fn update(&mut self, groups: &[u32], arguments: &[Column]);
    fn merge(&mut self, groups: &[u32], others: &States) -> Result<()>;
    fn bytes(&self) -> usize;
    fn into_states(self: Box<Self>) -> States;
}

impl Form {
    pub(super) fn accumulator(self) -> Result<Box<dyn Accumulator>> {
        let out_of_range = |cause: OutOfRange| Error::Query(cause.to_string());
        Ok(match self.kind {
            Kind::Count => Each::boxed(self, Count::default()),
            Kind::Min => extremes::extreme::<false>(self),
            Kind::Max => extremes::extreme::<true>(self),
            Kind::ArgMin => extremes::arg_extreme::<false>(self),
            Kind::ArgMax => extremes::arg_extreme::<true>(self),
            Kind::Sum => ExactTable::<Sums>::boxed(self),
            Kind::Variance => ExactTable::<Variances>::boxed(self),
            Kind::Covariance => ExactTable::<Covariances>::boxed(self),
            Kind::DistinctCount(precision) => {
                Each::boxed(self, DistinctCount::new(precision).map_err(out_of_range)?)
            }
            Kind::Quantiles => Each::boxed(self, Quantiles::default()),
            Kind::TopK(k) => Each::boxed(self, TopK::new(k as usize).map_err(out_of_range)?),
            Kind::CountMin => Each::boxed(self, CountMin::default()),
        })
    }
}

/// A summary that takes its items from columns, a row at a time.
pub(super) trait Feeding: Answering {
    fn feed(each: &mut Each<Self>, groups: &[u32], arguments: &[Column]);
}

/// The adapter that keeps any summary for each group.
pub(super) struct Each<S> {
    form: Form,
    empty: S,
    summaries: Vec<S>,
    heap_bytes: usize,
}

impl<S: Feeding> Each<S> {
    pub(super) fn boxed(form: Form, empty: S) -> Box<dyn Accumulator> {
        Box::new(Self {
            form,
            empty,
            summaries: Vec::new(),
            heap_bytes: 0,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.summaries.len()
    }

    pub(super) fn types(&self) -> [Type; 2] {
        self.form.types
    }

    /// Calls `change` with each row's summary and item.
    #[inline]
    pub(super) fn for_each<T>(
        &mut self,
        groups: &[u32],
        items: impl IntoIterator<Item = T>,
        mut change: impl FnMut(&mut S, T),
    ) {
        let (summaries, mut heap_bytes) = (&mut self.summaries[..], self.heap_bytes);
        for (&group, item) in groups.iter().zip(items) {
            let summary = &mut summaries[group as usize];
            heap_bytes -= summary.heap_bytes();
            change(summary, item);
            heap_bytes += summary.heap_bytes();
        }
        self.heap_bytes = heap_bytes;
    }

    /// Calls `change` with runs of a group's items, in their order: long runs if groups are few.
    pub(super) fn for_each_run<T: Copy + Default>(
        &mut self,
        groups: &[u32],
        items: &[T],
        change: impl Fn(&mut S, &[T]),
    ) {
        if self.len() == 1 {
            return self.for_each(&[0], [items], change);
        }
        if self.len() > items.len() / SHORTEST_RUN {
            return self.for_each(groups, items.chunks(1), change);
        }
        let routing = Routing::new(groups.to_vec(), self.len());
        let all = Vec::from_iter(0..self.len() as u32);
        self.for_each(&all, routing.parts(&routing.arrange(items)), change);
    }
}

impl<S: Feeding> Accumulator for Each<S> {
    fn resize(&mut self, groups: usize) {
        let known = self.summaries.len();
        self.summaries.resize(groups, self.empty.clone());
        self.heap_bytes += self.summaries[known..]
            .iter()
            .map(S::heap_bytes)
            .sum::<usize>();
    }

    fn update(&mut self, groups: &[u32], arguments: &[Column]) {
        S::feed(self, groups, arguments);
    }

    fn merge(&mut self, groups: &[u32], others: &States) -> Result<()> {
        let mut outcome = Ok(());
        self.for_each(groups, others.summaries()?, |summary, other| {
            if let Err(mismatch) = summary.merge(other) {
                outcome = Err(Error::Value(mismatch.to_string()));
            }
        });
        outcome
    }

    fn bytes(&self) -> usize {
        self.summaries.capacity() * size_of::<S>() + self.heap_bytes
    }

    fn into_states(self: Box<Self>) -> States {
        States::new(self.form, self.summaries)
    }
}
