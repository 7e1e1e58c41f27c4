//! Says how a query runs, and what partitioning its table by other keys would cost.

mod analyze;
mod calibrate;
mod candidates;
mod census;
mod chart;
mod cost;
mod document;
mod html;
mod prefix;
mod report;
mod steps;
mod survey;
mod text;
mod verdict;

use std::time::Instant;

use partwise_engine::Progress;
use partwise_query::aggregate::Aggregation;
use partwise_query::expr::Expr;
use partwise_query::source::Push;
use partwise_query::text::without_passwords;
use partwise_query::{Error, Field, Input, PartitionKey, Plan, Result, Schema};

use crate::Session;
pub use partwise_model::Constants;
pub use report::*;

/// What [`Session::explain`] compares and measures.
#[derive(Clone, Debug, Default)]
pub struct ExplainOptions {
    /// The keys to compare: columns of the table, expressions, or `hash(column, buckets)`. Without
    /// any, some are picked.
    pub by: Vec<String>,
    /// The cost of touching a row, if not 1.
    pub touch: Option<f64>,
    /// The cost of shuffling a row, if not 10 or as calibrated.
    pub shuffle: Option<f64>,
    /// The cost of coordinating a partition, if not 2,000 or as calibrated.
    pub coordinate: Option<f64>,
    /// Time the query on the start of its input, to find the constants and predict seconds and memory.
    pub calibrate: bool,
    /// Calibrate, then also run the query and each partition of each layout.
    pub analyze: bool,
}

impl ExplainOptions {
    /// `defaults` with the constants that are set here.
    fn constants(&self, defaults: Constants) -> Constants {
        Constants {
            touch: self.touch.unwrap_or(defaults.touch),
            shuffle: self.shuffle.unwrap_or(defaults.shuffle),
            coordinate: self.coordinate.unwrap_or(defaults.coordinate),
        }
    }
}

impl Session {
    /// Explains `sql`, and measures a layout for each key in one pass over its table.
    ///
    /// # Errors
    /// If a key or a constant is wrong, or as [`Session::query_with_progress`].
    pub fn explain(
        &self,
        sql: &str,
        options: &ExplainOptions,
        progress: &Progress,
    ) -> Result<Explanation> {
        const MOST: f64 = 1e18;
        let given = [options.touch, options.shuffle, options.coordinate];
        if let Some(wrong) = (given.into_iter().flatten()).find(|cost| !(0.0..=MOST).contains(cost))
        {
            return Err(Error::Query(format!(
                "a cost of {wrong} is not from 0 to {MOST:e}"
            )));
        }
        let (start, mut opening) = (Instant::now(), None);
        self.with_plan(sql, progress, |plan| {
            let subject = Subject {
                session: self,
                plan: &plan,
                progress,
                opening_seconds: *opening.get_or_insert_with(|| start.elapsed().as_secs_f64()),
            };
            subject.explain(without_passwords(sql), options)
        })
    }
}

/// The query that is explained.
struct Subject<'s> {
    session: &'s Session,
    plan: &'s Plan,
    progress: &'s Progress,
    /// What it took to open the inputs and to plan.
    opening_seconds: f64,
}

impl Subject<'_> {
    fn explain(&self, sql: String, options: &ExplainOptions) -> Result<Explanation> {
        let given = options
            .by
            .iter()
            .map(|key| PartitionKey::parse(key, self.table()));
        let mut keys = given.collect::<Result<Vec<_>>>()?;
        // Timed first, while the process has touched no memory that a query alone would not.
        let forecast = (options.calibrate || options.analyze).then(|| self.forecast());
        let forecast = forecast.transpose()?;
        let run = options.analyze.then(|| self.run_whole()).transpose()?;

        if keys.is_empty() {
            keys = self.candidates()?;
        }
        let survey = self.survey(&keys)?;
        let calibration = forecast
            .as_ref()
            .map(|forecast| self.calibration(forecast, survey.rows));
        let calibration = calibration.transpose()?;
        let touch = options.touch.unwrap_or(1.0);
        let measured = calibration
            .as_ref()
            .map(|measured| measured.constants(touch));
        let constants = options.constants(measured.unwrap_or_default());

        let mut layouts = Vec::new();
        for (key, counts) in keys.iter().zip(&survey.layouts) {
            let mut layout = cost::layout(self, key, counts, &survey, constants);
            if layout.partitions < 2 && options.by.is_empty() {
                continue;
            }
            if let Some(forecast) = forecast.as_ref().filter(|_| options.analyze) {
                self.run_partitions(key, forecast, &mut layout)?;
            }
            layouts.push(layout);
        }
        let mut explanation = Explanation {
            sql,
            steps: self.steps(&survey)?,
            rows: survey.rows,
            groups: (self.aggregation().is_some() && self.has_rows()?)
                .then(|| survey.groups.distinct()),
            threads: self.session.engine.settings().threads,
            constants,
            layouts,
            calibration,
            run,
            verdict: String::new(),
        };
        explanation.verdict = verdict::of(&explanation, options.constants(Constants::default()));
        Ok(explanation)
    }

    /// The level of the query that reads the table.
    fn scan(&self) -> &Plan {
        self.plan.levels()[0]
    }

    fn table(&self) -> &Schema {
        self.scan().input.schema()
    }

    /// What is computed from the table's own rows.
    fn aggregation(&self) -> Option<&Aggregation> {
        self.scan().aggregation.as_ref()
    }

    fn group_keys(&self) -> &[Expr] {
        self.aggregation()
            .map_or(&[], |aggregation| &aggregation.keys)
    }

    /// A plan for the table's rows that pass the filter, with the columns at `positions`.
    fn matching_rows(&self, positions: impl IntoIterator<Item = usize>) -> Plan {
        let (scan, table) = (self.scan(), self.table());
        let column = |at: usize| {
            (
                Expr::column(at, table.fields[at].ty),
                table.fields[at].clone(),
            )
        };
        let (outputs, fields): (_, Vec<Field>) = positions.into_iter().map(column).unzip();
        Plan {
            filters: scan.filters.clone(),
            ..Plan::new(scan.input.clone(), outputs, Schema { fields })
        }
    }

    /// Whether the table can hand over rows. A saved summary has only partials.
    fn has_rows(&self) -> Result<bool> {
        let plan = self.matching_rows([]);
        let Input::Table(source, _) = &plan.input else {
            return Ok(true);
        };
        match source.plan(&plan.request(&[], Push::Columns)) {
            // The source asks only once, and this plan has its old types.
            Err(Error::Restart) => Err(Error::Restart),
            scans => Ok(scans.is_ok()),
        }
    }

    fn readable_columns(&self) -> Vec<usize> {
        self.scan().columns_to_request(Push::None)
    }

    /// The columns that the query uses of the rows that pass its filter.
    fn columns_used(&self) -> Vec<usize> {
        self.scan().columns_to_request(Push::Columns)
    }
}
