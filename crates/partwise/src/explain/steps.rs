//! A plan in plain words.

use partwise_query::aggregate::{Aggregation, Kind};
use partwise_query::source::{Offer, Source, Support};
use partwise_query::{Input, Plan, Result, Schema};

use super::survey::Survey;
use super::{Step, Subject};
use crate::message::{counted, thousands};

/// A longer list ends by saying how many more there are.
const MOST_LISTED: usize = 8;

#[derive(Default)]
struct Steps(Vec<Step>);

impl Steps {
    fn add(&mut self, kind: &'static str, text: String) {
        self.0.push(Step { kind, text });
    }
}

impl Subject<'_> {
    pub(super) fn steps(&self, survey: &Survey) -> Result<Vec<Step>> {
        let mut steps = Steps::default();
        for level in self.plan.levels() {
            let input = level.input.schema();
            let mut aligned_partitions = 0;
            if let Input::Table(source, _) = &level.input {
                self.add_reading(&mut steps, source.as_ref(), level, survey)?;
                if level.aggregation.is_some() {
                    aligned_partitions = source.aligned_partitions(input, self.group_keys()).len();
                }
            } else {
                for filter in &level.filters {
                    steps.add("filter", format!("{}, on those rows", filter.sql(input)));
                }
            }
            if let Some(aggregation) = &level.aggregation {
                add_grouping(&mut steps, aggregation, input, aligned_partitions as u64);
            }
            self.add_ending(&mut steps, level);
        }
        Ok(steps.0)
    }

    fn add_reading(
        &self,
        steps: &mut Steps,
        source: &dyn Source,
        level: &Plan,
        survey: &Survey,
    ) -> Result<()> {
        let (table, push) = (self.table(), self.session.engine.settings().push);
        let columns = level.columns_to_request(push);
        let request = level.request(&columns, push);
        let scans = source.plan(&request)?;
        let offers: Vec<&Offer> = scans.iter().map(|scan| scan.offer()).collect();
        for offer in offers.iter().take(MOST_LISTED) {
            let names = request.columns_needed(&offer.filters).into_iter();
            let names: Vec<_> = names.map(|at| table.fields[at].name.clone()).collect();
            let handed = match (offer.partials, names.len(), table.fields.len()) {
                (true, ..) => "it aggregates, and hands over only partials".into(),
                (false, 0, _) => "it hands over only a count of rows".into(),
                (false, some, all) => format!(
                    "it hands over {some} of {}: {}",
                    counted(all as u64, "column"),
                    listed(names)
                ),
            };
            steps.add("read", format!("{}; {handed}", offer.description));
        }
        if let Some(more @ 1..) = offers.len().checked_sub(MOST_LISTED) {
            steps.add("read", format!("and {more} more"));
        }
        for (at, filter) in level.filters.iter().enumerate() {
            let all_do = |support| {
                let own = |offer: &&Offer| offer.filters.get(at).copied().unwrap_or(Support::No);
                offers.iter().all(|offer| own(offer) == support)
            };
            let place = match (all_do(Support::Exact), all_do(Support::No)) {
                (true, _) => "pushed to the source",
                (_, true) => "checked after the rows have left the source",
                _ => "pushed to the source in part, and checked after it",
            };
            steps.add("filter", format!("{}: {place}", filter.sql(table)));
        }
        let receipt = &survey.receipt;
        if !level.filters.is_empty() {
            let unread = (receipt.rows_in_source.zip(receipt.rows_scanned))
                .map(|(held, read)| held.saturating_sub(read));
            let files = (receipt.files_skipped > 0).then(|| {
                let all = receipt.files_skipped + receipt.files_read;
                format!(
                    "{} of {}",
                    thousands(receipt.files_skipped),
                    counted(all, "file")
                )
            });
            let rows = unread
                .filter(|&rows| rows > 0)
                .map(|rows| counted(rows, "row"));
            let passed = format!("the filter keeps {}", counted(survey.rows, "row"));
            steps.add(
                "prune",
                match Vec::from_iter(files.into_iter().chain(rows)).join(", ") {
                    pruned if pruned.is_empty() => {
                        format!("nothing is known to be skipped; {passed}")
                    }
                    pruned => format!("skips {pruned}; {passed}"),
                },
            );
        }
        Ok(())
    }

    fn add_ending(&self, steps: &mut Steps, level: &Plan) {
        let has_keys =
            (level.aggregation.as_ref()).is_some_and(|grouping| !grouping.keys.is_empty());
        let is_last = std::ptr::eq(level, self.plan);
        if level.having.is_some() {
            steps.add("filter", "HAVING, on the finished groups".into());
        }
        if !level.order.is_empty() {
            steps.add(
                "sort",
                "as ORDER BY says, which shuffles the rows into ranges".into(),
            );
        } else if has_keys && is_last && !self.session.engine.settings().unordered {
            steps.add(
                "sort",
                "the groups by key, unless any order will do (--unordered)".into(),
            );
        }
        if let Some(limit) = level.limit {
            steps.add("limit", format!("at most {}", counted(limit, "row")));
        }
    }
}

fn add_grouping(
    steps: &mut Steps,
    aggregation: &Aggregation,
    input: &Schema,
    aligned_partitions: u64,
) {
    let keys: Vec<_> = aggregation.keys.iter().map(|key| key.sql(input)).collect();
    let has_keys = !keys.is_empty();
    steps.add(
        "group",
        match has_keys {
            true => format!("by {}", listed(keys)),
            false => "all rows as one".into(),
        },
    );
    if aligned_partitions > 0 {
        let partitions = counted(aligned_partitions, "partition");
        let text = format!(
            "the recorded layout keeps each group in one of {partitions}, so each finishes alone and nothing is shuffled"
        );
        return steps.add("aligned", text);
    }
    let calls = |merges: bool| {
        let calls = aggregation.aggregates.iter();
        let chosen = calls.filter(|call| Kind::of(&call.function).is_some() == merges);
        let mut calls: Vec<_> = chosen.map(|call| call.sql(input)).collect();
        calls.dedup();
        (!calls.is_empty()).then(|| listed(calls))
    };
    let (merged, shuffled) = (calls(true), calls(false));
    if let Some(calls) = merged.or((shuffled.is_none()).then(|| "the keys".into())) {
        let text = format!(
            "{calls}: each thread keeps a partial for each group, and only those are exchanged"
        );
        steps.add("merge", text);
    }
    if let Some(calls) = shuffled {
        let remedy = if has_keys {
            "; a layout by the group's key would spare that"
        } else {
            ""
        };
        let text = format!(
            "{calls}: needs every value of a group, so the values move between partitions{remedy}"
        );
        steps.add("shuffle", text);
    }
}

fn listed(mut items: Vec<String>) -> String {
    if items.len() > MOST_LISTED {
        let more = items.drain(MOST_LISTED - 1..).count();
        items.push(format!("and {more} more"));
    }
    items.join(", ")
}
