//! Rules out row groups and pages, only where the file proves that no row there passes.

mod evidence;
mod zone;

use std::ops::Range;

use partwise_query::Result;
use partwise_query::expr::{Comparison, Expr, Op};
use partwise_query::source::Request;

use super::group::Group;
use super::storage::Storage;
use crate::part::blame;
use evidence::Evidence;
use zone::{Outcomes, Zone};

/// Weighs a request's filters against one row group.
pub(super) struct Pruner<'a> {
    request: &'a Request<'a>,
    group: &'a Group<'a>,
}

impl<'a> Pruner<'a> {
    pub(super) fn new(request: &'a Request<'a>, group: &'a Group<'a>) -> Self {
        Self { request, group }
    }

    /// From the footer alone: for each filter, whether some row may fail it. `None` if no row
    /// passes them all.
    pub(super) fn filters_needed(&self) -> Option<Vec<bool>> {
        let needed = |filter| {
            let outcomes = Outcomes::of(filter, &|position| self.zone(position));
            outcomes.holds.then_some(!outcomes.always_holds())
        };
        self.request.filters.iter().map(needed).collect()
    }

    /// The rows that the bloom filters and the page index leave to the `needed` filters, ascending.
    pub(super) fn rows_left(
        &self,
        storage: &Storage,
        needed: &[bool],
    ) -> Result<Vec<Range<usize>>> {
        let filters = self.request.filters.iter().zip(needed);
        let filters: Vec<_> = filters
            .filter_map(|(one, &needed)| needed.then_some(one))
            .collect();
        let mut left = Vec::from_iter(std::iter::once(0..self.group.rows));
        for column in &self.group.columns {
            let position = column.position;
            let reading = |filter: &&Expr| filter.columns().contains(&position);
            let filters: Vec<_> = filters.iter().copied().filter(reading).collect();
            if filters.is_empty() || left.is_empty() {
                continue;
            }
            let field = &self.request.schema.fields[position];
            let named = |cause| blame(&self.group.file.place, field, cause);
            let evidence = Evidence::new(self.group.file, column.own, &column.chunk);
            let may_pass = |zone: Zone| {
                let zone = zone.cast(evidence.ty, field.ty);
                let zones = |at| match at == position {
                    true => zone.clone(),
                    false => self.zone(at),
                };
                (filters.iter()).all(|filter| Outcomes::of(filter, &zones).holds)
            };

            if filters.iter().any(|filter| seeks_values(filter))
                && let Some(lacks) = evidence.bloom(storage).map_err(named)?
                && !may_pass(Zone {
                    lacks: Some(&lacks),
                    ..evidence.chunk_zone()
                })
            {
                return Ok(Vec::new());
            }
            if let Some(zones) = evidence.page_zones(storage).map_err(named)? {
                let pages = column
                    .chunk
                    .pages(storage)
                    .map_err(named)?
                    .iter()
                    .zip(zones);
                let kept = pages.filter_map(|(page, zone)| may_pass(zone).then_some(&page.rows));
                left = intersect(&left, kept);
            }
        }
        Ok(left)
    }

    /// What the footer says of the table's column at `position`.
    fn zone(&self, position: usize) -> Zone<'static> {
        let mut columns = self.group.columns.iter();
        let Some(column) = columns.find(|column| column.position == position) else {
            return Zone::ALL_NULL;
        };
        let evidence = Evidence::new(self.group.file, column.own, &column.chunk);
        (evidence.chunk_zone()).cast(evidence.ty, self.request.schema.fields[position].ty)
    }
}

/// Whether `condition` asks for particular values, so that a bloom filter is worth reading.
fn seeks_values(condition: &Expr) -> bool {
    match condition.op {
        Op::Compare(Comparison::Equal) | Op::In(_) => true,
        Op::And | Op::Or => condition.arguments.iter().any(seeks_values),
        _ => false,
    }
}

/// The rows in both of two ascending lists, with neighbours joined.
pub(super) fn intersect<'r>(
    mut ours: &[Range<usize>],
    theirs: impl IntoIterator<Item = &'r Range<usize>>,
) -> Vec<Range<usize>> {
    let mut both: Vec<Range<usize>> = Vec::new();
    for their in theirs {
        ours = &ours[ours.partition_point(|our| our.end <= their.start)..];
        for our in ours.iter().take_while(|our| our.start < their.end) {
            let shared = our.start.max(their.start)..our.end.min(their.end);
            match both.last_mut() {
                Some(last) if last.end == shared.start => last.end = shared.end,
                _ => both.push(shared),
            }
        }
    }
    both
}
