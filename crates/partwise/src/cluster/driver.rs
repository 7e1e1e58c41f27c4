//! Plans a query, has its jobs run, checks their reports and puts the answer together.

use std::sync::Arc;
use std::time::Instant;

use partwise_engine::{Progress, Receipt};
use partwise_query::expr::Expr;
use partwise_query::source::{Push, ScanCounts};
use partwise_query::{Error, Input as PlanInput, Plan, Result, Type, Value};
use partwise_source::{Memory, Portion, SharedFile};

use super::catalog::{ClusterCatalog, Reach};
use super::dealing::deal;
use super::division::{Division, divide, numbered, spread_distinct_counts};
use super::report::{Fault, Report, receipt};
use super::wire::{Output, Share, Work, encode, stack, unpack};
use super::worker::arrow_columns;
use super::{Cluster, Input, Job, Left, Outcome, Scheduler, SortColumn, Step, inbox};
use crate::restart::with_restarts;
use crate::{Answer, Session};

pub(super) struct Driver<'a> {
    pub(super) session: &'a Session,
    pub(super) cluster: &'a Cluster,
    pub(super) progress: &'a Progress,
    scheduler: &'a Scheduler<'a>,
}

impl Session {
    /// Answers `sql` on a cluster, whose jobs `scheduler` runs one at a time. Of files, only their
    /// first rows and footers are read here. A table that is neither files nor one of the
    /// cluster's own, such as a database's, is queried from here.
    ///
    /// # Errors
    /// As [`Session::query_with_progress`], and unchanged whatever `scheduler` returns.
    pub fn query_on(
        &self,
        cluster: &Cluster,
        scheduler: &Scheduler,
        sql: &str,
        progress: &Progress,
    ) -> Result<Outcome> {
        let start = Instant::now();
        let driver = Driver {
            session: self,
            cluster,
            progress,
            scheduler,
        };
        let mut outcome = self.engine.install(|| {
            let catalog = ClusterCatalog::new(&driver);
            with_restarts(|| {
                catalog.answer(
                    &self.options.plan(sql, &catalog)?,
                    cluster.most_gathered_bytes,
                )
            })
        })?;
        let (Outcome::Gathered(Answer { receipt, .. }) | Outcome::Left(Left { receipt, .. })) =
            &mut outcome;
        receipt.seconds = start.elapsed().as_secs_f64();
        Ok(outcome)
    }
}

impl ClusterCatalog<'_> {
    pub(super) fn gather(&self, plan: &Plan) -> Result<Answer> {
        match self.answer(plan, usize::MAX)? {
            Outcome::Gathered(answer) => Ok(answer),
            Outcome::Left(_) => unreachable!("no answer is over that limit"),
        }
    }

    fn answer(&self, plan: &Plan, most_bytes: usize) -> Result<Outcome> {
        let reach = match &plan.levels()[0].input {
            PlanInput::Table(source, _) => self.reach(source),
            _ => None,
        };
        match reach {
            Some(reach) => self.driver.spread(plan, &reach, most_bytes),
            None => self.driver.here(plan).map(Outcome::Gathered),
        }
    }
}

/// The tasks of a first step.
struct Tasks<'r> {
    input: Input,
    files: &'r [Arc<SharedFile>],
    /// Of each task, with the positions of their files.
    portions: Vec<Vec<(usize, Portion)>>,
    count: usize,
    bytes: Option<u64>,
    pruned: ScanCounts,
}

impl Driver<'_> {
    fn here(&self, plan: &Plan) -> Result<Answer> {
        self.session.collect(plan, self.progress)
    }

    fn spread(&self, plan: &Plan, reach: &Reach, most_bytes: usize) -> Result<Outcome> {
        let mut spread = plan.clone();
        spread_distinct_counts(&mut spread);
        let division = divide(&spread, self.session.settings().unordered);
        let Some(tasks) = self.tasks(plan.levels()[0], reach, division.steps.len() > 1)? else {
            return self.here(plan).map(Outcome::Gathered);
        };
        let most_bytes = if division.rest.is_empty() {
            most_bytes
        } else {
            usize::MAX
        };
        let mut works = self.works(&division, &tasks, most_bytes);
        let parcels = (self.scheduler)(&job(&tasks.input, &works)?)?;
        let (reports, pieces) = unpack(parcels.iter().map(Vec::as_slice))?;
        tasks.learn(&reports)?;
        let reports = needed(reports, &works);
        if let Some(fault) = reports.iter().find_map(|report| report.fault.clone()) {
            return Err(fault.into());
        }

        let mut receipt = receipt(&reports, works.len(), &tasks.pruned);
        receipt.approximate = self.dry_run(plan)?.approximate;
        let last = works.last_mut().expect("a job has a step");
        let columns = last
            .levels
            .last()
            .expect("a step has a level")
            .schema
            .clone();
        if reports.iter().any(|report| report.is_withheld) {
            last.output = Output::Arrow;
            let (mut order, cut) = (division.gathering.order.clone(), &division.gathering);
            if !order.is_empty() || cut.offset > 0 || cut.limit.is_some() {
                order.extend([0, 1].map(|after| SortColumn {
                    position: columns.fields.len() + after,
                    descending: false,
                    nulls_first: false,
                }));
            }
            return Ok(Outcome::Left(Left {
                schema: plan.schema.clone(),
                job: job(&tasks.input, &works)?,
                columns: arrow_columns(&columns),
                order,
                offset: cut.offset,
                limit: cut.limit,
                receipt,
            }));
        }

        let rows = inbox::input(numbered(&columns), &pieces);
        let mut whole = stack(rows, std::slice::from_ref(&division.gathering));
        whole.outputs.truncate(whole.schema.fields.len());
        for &outer in &division.rest {
            whole = Plan {
                input: PlanInput::Subquery(whole.into()),
                ..outer.clone()
            };
        }
        let answer = self.here(&whole)?;
        receipt.groups = answer.receipt.groups.or(receipt.groups);
        Ok(Outcome::Gathered(Answer { receipt, ..answer }))
    }

    /// `None` if every file is pruned, so that nothing is left to read.
    fn tasks<'r>(&self, scan: &Plan, reach: &'r Reach, reduces: bool) -> Result<Option<Tasks<'r>>> {
        let push = self.session.settings().push;
        let columns = scan.columns_to_request(push);
        let request = scan.request(&columns, push.min(Push::Columns));
        let files = match reach {
            Reach::Files(files) => files,
            Reach::Held(name) => {
                let filtered = scan.filters.iter().flat_map(Expr::columns);
                let read: std::collections::BTreeSet<_> = filtered.chain(columns.clone()).collect();
                let names = read
                    .iter()
                    .map(|&at| request.schema.fields[at].name.clone());
                return Ok(Some(Tasks {
                    input: Input::Table {
                        name: name.clone(),
                        columns: names.collect(),
                    },
                    files: &[],
                    portions: Vec::new(),
                    count: self.cluster.slots,
                    bytes: None,
                    pruned: ScanCounts::zero(),
                }));
            }
        };
        let dealt = deal(self.cluster, files, &request, reduces)?;
        let splits = (0..).zip(&dealt.tasks).map(|(task, portions)| {
            let portions = portions
                .iter()
                .map(|(_, portion)| portion.clone())
                .collect();
            encode(&Share { task, portions })
        });
        let tasks = Tasks {
            input: Input::Splits(splits.collect::<Result<_>>()?),
            files,
            count: dealt.tasks.len(),
            portions: dealt.tasks,
            bytes: Some(dealt.bytes),
            pruned: dealt.pruned,
        };
        Ok((tasks.count > 0).then_some(tasks))
    }

    fn works(&self, division: &Division, first: &Tasks, most_bytes: usize) -> Vec<Work> {
        let mut tasks = first.count.max(1);
        let steps = division.steps.iter().cloned().enumerate();
        let works = steps.map(|(step, (input, levels))| {
            let is_last = step + 1 == division.steps.len();
            let output = match &levels[levels.len() - 1].aggregation {
                Some(aggregation) if !is_last => {
                    let buckets = match aggregation.keys.is_empty() {
                        true => 1,
                        false => self.cluster.buckets(first.bytes, tasks),
                    };
                    tasks = buckets as usize;
                    Output::Partials { buckets }
                }
                _ => Output::Rows {
                    most_bytes: most_bytes / tasks,
                },
            };
            Work {
                step,
                input,
                levels,
                output,
            }
        });
        works.collect()
    }

    /// A receipt that says which columns are approximate, from a run in which no level has rows.
    fn dry_run(&self, plan: &Plan) -> Result<Receipt> {
        let mut empty = plan.clone();
        let mut level = &mut empty;
        loop {
            level.having = Some(Expr::literal(Value::Bool(false), Type::Bool));
            match &mut level.input {
                PlanInput::Subquery(inner) => level = inner,
                PlanInput::Table(source, schema) => {
                    *source = Arc::new(Memory::new(schema.clone(), Vec::new()));
                    break;
                }
                PlanInput::OneRow => break,
            }
        }
        Ok(self.here(&empty)?.receipt)
    }
}

impl Tasks<'_> {
    /// Tells every file what its readers found, so that one restart mends them all.
    fn learn(&self, reports: &[Report]) -> Result<()> {
        let mut readings = vec![Vec::new(); self.files.len()];
        for (portions, report) in self.portions.iter().zip(reports) {
            // Its files could not be opened. Later findings prove nothing without its own.
            if report.findings.len() < portions.len() {
                return Err(report.fault.clone().map_or(Error::Restart, Error::from));
            }
            let names_a_line = matches!(report.fault, Some(Fault::Input { .. }));
            for ((file, portion), finding) in portions.iter().zip(&report.findings) {
                readings[*file].push((portion, finding, names_a_line));
            }
        }
        let mut outcome = Ok(());
        for (file, readings) in self.files.iter().zip(&readings) {
            match file.learn(readings) {
                Err(Error::Restart) => outcome = Err(Error::Restart),
                Err(fault) => return outcome.and(Err(fault)),
                Ok(()) => {}
            }
        }
        outcome
    }
}

/// A `LIMIT` on rows in the table's order needs nothing of the tasks after those that fill it.
fn needed(mut reports: Vec<Report>, works: &[Work]) -> Vec<Report> {
    if let [only] = works
        && let Some(level) = only.levels.last()
        && let Some(limit) = level.limit.filter(|_| level.order.is_empty())
    {
        let mut rows = 0;
        for report in &mut reports {
            if rows >= limit {
                (report.fault, report.is_withheld) = (None, false);
            }
            rows += report.rows_sent.iter().sum::<u64>();
        }
    }
    reports
}

fn job(input: &Input, works: &[Work]) -> Result<Job> {
    let step = |work: &Work| {
        Ok(Step {
            code: work.to_code()?,
            buckets: match work.output {
                Output::Partials { buckets } => buckets,
                _ => 1,
            },
        })
    };
    Ok(Job {
        input: input.clone(),
        steps: works.iter().map(step).collect::<Result<_>>()?,
    })
}
