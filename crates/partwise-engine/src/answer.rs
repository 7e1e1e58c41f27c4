//! Strings the stages together for each shape of plan.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow_schema::SortOptions;
use partwise_query::aggregate::{Aggregation, Approximation, Partials};
use partwise_query::expr::Expr;
use partwise_query::source::Source;
use partwise_query::sync::lock;
use partwise_query::{Batch, Error, Input, Plan, Result, Schema, Sink, Type};

use crate::aggregate::Reduced;
use crate::aligned::Aligned;
use crate::job::Job;
use crate::scan::{Reader, Scans};
use crate::shuffle::Partition;
use crate::sort::{Order, Sorter};
use crate::stream::{Waves, read_numbered};
use crate::subquery::Holder;
use crate::writer::{Writer, wanted_rows};

/// Writes the answer of `plan`, and returns its columns. Without `in_order`, rows that no
/// `ORDER BY` or `LIMIT` concerns may come in any order.
pub(crate) fn write(job: &Job, plan: &Plan, in_order: bool, sink: &mut dyn Sink) -> Result<Schema> {
    let in_order = in_order || !plan.order.is_empty() || wanted_rows(plan) != (0..usize::MAX);
    with_scans(job, plan, in_order, |scans, input| {
        let mut stage = Stage {
            job,
            plan,
            scans,
            input,
            sink,
        };
        match &plan.aggregation {
            Some(aggregation) => stage.aggregate(aggregation, in_order),
            None if plan.order.is_empty() => stage.stream(),
            None => stage.sort_rows(),
        }
    })
}

/// Hands over the merged partials of `plan`.
pub(crate) fn reduce(
    job: &Job,
    plan: &Plan,
    consume: impl Fn(Partials) -> Result<()> + Sync,
) -> Result<()> {
    let aggregation = plan
        .aggregation
        .as_ref()
        .ok_or_else(|| Error::Query("the query aggregates nothing".into()))?;
    with_scans(job, plan, true, |scans, _| {
        let (reduced, mut reader) = (Reduced::new(job, aggregation, false), scans.reader(job));
        reduced.read(&mut reader)?;
        reader.finish()?;
        reduced.into_partials(|partials| {
            if partials.grouping == 0 {
                *lock(&job.tally).groups.get_or_insert(0) += partials.keys.rows as u64;
            }
            consume(partials)
        })
    })
}

/// Calls `work` with the scans and the columns of the plan's input, which may have to run first.
pub(crate) fn with_scans<T>(
    job: &Job,
    plan: &Plan,
    in_order: bool,
    work: impl FnOnce(&Scans, &Schema) -> Result<T>,
) -> Result<T> {
    let columns = plan.columns_to_request(job.settings.push);
    let scan = |source: &dyn Source, schema: &Schema| {
        work(
            &Scans::new(source, plan, &columns, job.settings.push)?,
            schema,
        )
    };
    let mut holder = Holder::new(job);
    let schema = match &plan.input {
        Input::Table(source, schema) => return scan(source.as_ref(), schema),
        Input::Subquery(inner) => {
            let needs_order =
                |aggregation: &Aggregation| aggregation.recipe().groupings[0].depends_on_order();
            write(
                job,
                inner,
                plan.aggregation.as_ref().map_or(in_order, needs_order),
                &mut holder,
            )?
        }
        Input::OneRow => {
            holder.prepare(Batch::new(1, []))?()?;
            Schema::default()
        }
    };
    scan(&holder.into_table(), &schema)
}

/// One level of a query, with its input ready.
struct Stage<'s> {
    job: &'s Job<'s>,
    plan: &'s Plan,
    scans: &'s Scans<'s>,
    input: &'s Schema,
    sink: &'s mut dyn Sink,
}

impl Stage<'_> {
    fn aggregate(&mut self, aggregation: &Aggregation, in_order: bool) -> Result<Schema> {
        let (job, plan) = (self.job, self.plan);
        let (reduced, aligned) = (
            Reduced::new(job, aggregation, true),
            Aligned::of(plan, aggregation),
        );
        let inexact = if aligned.is_some() {
            self.scans.settle()?;
            Vec::new()
        } else {
            let mut reader = self.scans.reader(job);
            reduced.read(&mut reader)?;
            reader.finish()?
        };
        let into_answers = |consume: &(dyn Fn(Batch) -> Result<()> + Sync)| match aligned {
            Some(partitions) => partitions.into_answers(job, consume),
            None => reduced.into_answers(consume),
        };
        let schema = self.describe(|position| {
            let Some(position) = position.checked_sub(aggregation.keys.len()) else {
                return self.inherited(&aggregation.keys[position]);
            };
            let own = inexact
                .iter()
                .find(|(at, _)| *at == position)
                .map(|(_, how)| how.clone());
            own.or_else(|| {
                aggregation.aggregates[position]
                    .arguments
                    .iter()
                    .find_map(|argument| self.inherited(argument))
            })
        });

        let groups = AtomicU64::new(0);
        let kept = |answers: Batch| -> Result<Batch> {
            groups.fetch_add(answers.rows as u64, Relaxed);
            Ok(answers.select(Expr::select(plan.having.as_slice(), &answers)?))
        };
        if in_order {
            let keys = aggregation
                .keys
                .iter()
                .enumerate()
                .map(|(position, key)| Expr::column(position, key.ty));
            self.sort(&schema, keys.collect(), |push| {
                into_answers(&|answers| push(kept(answers)?))
            })?;
        } else {
            self.sink.begin(&schema)?;
            let (sink, turn) = (&*self.sink, Mutex::new(()));
            into_answers(&|answers| {
                let answers = kept(answers)?;
                if answers.rows == 0 {
                    return Ok(());
                }
                let outputs =
                    Batch::new(answers.rows, Expr::evaluate_all(&plan.outputs, &answers)?);
                let deliver = sink.prepare(outputs)?;
                let _turn = lock(&turn);
                deliver()
            })?;
        }
        lock(&job.tally).groups = Some(groups.into_inner());
        Ok(schema)
    }

    fn sort_rows(&mut self) -> Result<Schema> {
        let schema = self.describe_rows();
        let (mut reader, width) = (self.scans.reader(self.job), self.input.fields.len());
        self.sort(&schema, vec![Expr::column(width, Type::Int)], |push| {
            read_numbered(&mut reader, width, push)?;
            reader.finish().map(drop)
        })?;
        Ok(schema)
    }

    /// Holds rows back until the scan has ended, or else until its guesses have been settled.
    fn stream(&mut self) -> Result<Schema> {
        let (job, schema) = (self.job, self.describe_rows());
        let (mut waves, mut reader) = (Waves::new(job, self.plan), self.scans.reader(job));
        let mut held = Partition::default();
        let is_limited = self.plan.limit.is_some();
        while waves.goes_on
            && (is_limited || held.bytes() <= job.settings.thresholds.held_back_bytes)
        {
            held.parcels.extend(waves.next(&mut reader)?.parcels);
        }
        let mut reader: Option<Reader> = if waves.goes_on {
            self.scans.settle()?;
            Some(reader)
        } else {
            reader.finish()?;
            None
        };
        self.sink.begin(&schema)?;
        let mut writer = Writer::new(job, self.sink, wanted_rows(self.plan));
        writer.write(held.into_bundles(0, 0), Partition::into_batch)?;
        while let Some(reader) = reader.as_mut().filter(|_| waves.goes_on) {
            writer.write(
                waves.next(reader)?.into_bundles(0, 0),
                Partition::into_batch,
            )?;
        }
        reader.map(Reader::finish).transpose()?;
        Ok(schema)
    }

    /// Sorts what `produce` pushes by `ORDER BY` and then by `tie_breakers`, which no two rows share.
    fn sort(
        &mut self,
        schema: &Schema,
        tie_breakers: Vec<Expr>,
        produce: impl FnOnce(&(dyn Fn(Batch) -> Result<()> + Sync)) -> Result<()>,
    ) -> Result<()> {
        let plan = self.plan;
        let given = plan.order.iter().map(|key| {
            (
                key.expr.clone(),
                SortOptions::new(key.descending, key.nulls_first),
            )
        });
        let implied = tie_breakers
            .into_iter()
            .map(|key| (key, SortOptions::new(false, false)));
        let mut columns = plan.outputs.clone();
        let mut keys: Vec<(usize, Type, SortOptions)> = Vec::new();
        for (key, options) in given.chain(implied) {
            let position = columns
                .iter()
                .position(|column| *column == key)
                .unwrap_or(columns.len());
            if keys.iter().all(|known| known.0 != position) {
                keys.push((position, key.ty, options));
            }
            if position == columns.len() {
                columns.push(key);
            }
        }
        let sorter = Sorter::new(self.job, Order::new(keys)?, wanted_rows(plan).end);
        produce(&|rows| sorter.push(Batch::new(rows.rows, Expr::evaluate_all(&columns, &rows)?)))?;
        self.sink.begin(schema)?;
        let outputs =
            |rows: &Batch| Batch::new(rows.rows, rows.present().take(plan.outputs.len()).cloned());
        sorter.write(
            &mut Writer::new(self.job, self.sink, wanted_rows(plan)),
            outputs,
        )
    }

    fn describe_rows(&self) -> Schema {
        self.describe(|position| self.input.fields[position].approximate.clone())
    }

    /// The answer's columns. One that reads an inexact column is inexact too.
    fn describe(&self, inexact: impl Fn(usize) -> Option<Approximation>) -> Schema {
        let mut schema = self.plan.schema.clone();
        for (field, output) in schema.fields.iter_mut().zip(&self.plan.outputs) {
            field.approximate = field
                .approximate
                .take()
                .or_else(|| output.columns().into_iter().find_map(&inexact));
        }
        schema
    }

    fn inherited(&self, expression: &Expr) -> Option<Approximation> {
        expression
            .columns()
            .into_iter()
            .find_map(|position| self.input.fields[position].approximate.clone())
    }
}
