//! One reading of a SQLite table: its statements, and their splits.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use partwise_query::aggregate::Partials;
use partwise_query::source::{
    Offer, Piece, Push, Request, Scan, ScanCounts, Split, Splits, Support,
};
use partwise_query::sync::lock;
use partwise_query::{Result, Value};
use rusqlite::params_from_iter;
use rusqlite::types::Value as Stored;

use super::SqliteTable;
use super::connection::{NAN, Reader, Stop, fitted};
use super::filter::Translator;
use super::reduce::{FUNCTION, MOST_ARGUMENTS, Task};
use crate::Projection;
use crate::database::ledger::Ledger;
use crate::database::rows::Gathered;
use crate::database::statement::{MOST_FILTERS, Statement, where_clause};
use crate::database::{order_matters, pushed_aggregation};

/// SQLite keeps no statistics of values, so [`Push::Auto`] reduces this many rows on trial.
const TRIAL_ROWS: usize = 16_384;

type Range = Option<RangeInclusive<i64>>;

pub(super) struct SqliteScan<'a> {
    table: &'a SqliteTable,
    offer: Offer,
    projection: Projection,
    rows: Statement,
    partials: Option<(Arc<Task>, Statement)>,
    is_filtered: bool,
    ranges: Vec<Range>,
    ledger: Mutex<Ledger>,
}

impl<'a> SqliteScan<'a> {
    pub(super) fn new(table: &'a SqliteTable, request: &Request) -> Result<Self, Stop> {
        let (relation, name) = (&table.relation, &table.relation.name);
        let mut translator = Translator::new(relation, request.schema);
        let (mut conditions, mut support, mut left) = (Vec::new(), Vec::new(), Vec::new());
        for filter in request.filters {
            let condition = translator
                .condition(filter)
                .filter(|_| conditions.len() < MOST_FILTERS);
            support.push(condition.as_ref().map_or(Support::No, |_| Support::Exact));
            left.extend(condition.is_none().then(|| filter.clone()));
            conditions.extend(condition);
        }
        let needed = request.columns_needed(&support);
        let projection = Projection::new(&table.place, &relation.schema, request, &needed)?;
        let fetched = projection
            .fetched
            .iter()
            .map(|&(own, _)| relation.fetch(own));
        let fetched = fetched.collect::<Vec<_>>().join(", ");
        let list = if fetched.is_empty() { "NULL" } else { &fetched };
        let clause = |range: Option<&str>| {
            where_clause(
                range
                    .into_iter()
                    .chain(conditions.iter().map(String::as_str)),
            )
        };
        let bind = |sql: String, ranges| translator.literals.bind(&sql, '?', ranges);

        // An index finds few rows faster than all threads read the table.
        let whole = bind(format!("SELECT {list} FROM {name}{}", clause(None)), None);
        let is_filtered = !conditions.is_empty();
        let searches = is_filtered && table.with_reader(|reader| searches(reader, &whole))?;
        let mut ranges: Vec<_> = table.ranges().into_iter().map(Some).collect();
        let (from, count) = match relation.rowids.as_ref().map(|rowids| rowids.name) {
            Some(id) if !searches && ranges.len() > 1 => {
                let range = format!("{id} BETWEEN ?1 AND ?2");
                let from = format!("{name} NOT INDEXED{}", clause(Some(&range)));
                (from, Some(ranges.len() as u64))
            }
            Some(id) if searches && order_matters(request) => {
                // The plus sign keeps SQLite from giving up the index for the order's sake.
                (
                    format!(
                        "(SELECT * FROM {name}{} ORDER BY +{id} LIMIT -1)",
                        clause(None)
                    ),
                    None,
                )
            }
            _ if searches => (format!("{name}{}", clause(None)), None),
            _ => (format!("{name} NOT INDEXED{}", clause(None)), None),
        };
        if count.is_none() {
            ranges = vec![None];
        }

        let mut ledger = Ledger::default();
        let aggregation = pushed_aggregation(request).filter(|_| needed.len() <= MOST_ARGUMENTS);
        let task = aggregation.map(|aggregation| Task {
            projection: projection.clone(),
            filters: left,
            aggregation: aggregation.clone(),
        });
        let reducing = |from: &str| format!("SELECT {FUNCTION}({fetched}) FROM {from}");
        let task = task.map(Arc::new).filter(|task| {
            request.push != Push::Auto || {
                let head = format!("(SELECT * FROM {name} LIMIT {TRIAL_ROWS}){}", clause(None));
                let trial = bind(reducing(&head), None);
                ledger.sent(&trial);
                pays(table, task, &trial)
            }
        });
        if task.is_some() {
            support.fill(Support::Exact);
        }
        Ok(Self {
            table,
            offer: Offer {
                description: format!("SQLite file {}", table.place),
                filters: support,
                partials: task.is_some(),
                size: Some(table.file_bytes / ranges.len() as u64 * ranges.len() as u64),
            },
            projection,
            rows: bind(format!("SELECT {list} FROM {from}"), count),
            partials: task.map(|task| (task, bind(reducing(&from), count))),
            is_filtered,
            ranges,
            ledger: Mutex::new(ledger),
        })
    }

    fn read(
        &self,
        reader: &Reader,
        range: &Range,
        consume: &mut dyn FnMut(Piece) -> Result<()>,
    ) -> Result<(), Stop> {
        if let Some((task, statement)) = &self.partials {
            lock(&self.ledger).sent(statement);
            let reduced = task.run(reader, &statement.sql, &parameters(statement, range));
            match reduced.map_err(|stop| reader.stop.cause(stop)) {
                Err(Stop::TooManyGroups) => {}
                reduced => {
                    let reduced = reduced?;
                    let mut ledger = lock(&self.ledger);
                    ledger.rows_selected += reduced.rows_selected;
                    ledger.rows_in_partials += reduced.rows_matched;
                    drop(ledger);
                    let mut pieces = reduced.partials.into_iter().map(Piece::Partials);
                    return Ok(pieces.try_for_each(consume)?);
                }
            }
        }
        self.read_rows(reader, range, consume)
    }

    fn read_rows(
        &self,
        reader: &Reader,
        range: &Range,
        consume: &mut dyn FnMut(Piece) -> Result<()>,
    ) -> Result<(), Stop> {
        lock(&self.ledger).sent(&self.rows);
        let mut hand_over = |gathered: &mut Gathered| {
            let Some(fetched) = gathered.take() else {
                return Ok(());
            };
            let mut rows = self.projection.arrange(&fetched)?;
            if let Some((task, _)) = &self.partials {
                // The offer promised every filter.
                rows = task.filtered(&rows)?;
            }
            lock(&self.ledger).fetched(&fetched, &rows);
            consume(Piece::Rows(rows))
        };
        let mut statement = reader.connection.prepare(&self.rows.sql)?;
        let mut rows = statement.query(params_from_iter(parameters(&self.rows, range)))?;
        let mut gathered = Gathered::new(self.projection.types());
        while let Some(row) = rows.next()? {
            let fetched = &self.projection.fetched;
            if gathered.push(|at, ty| fitted(row.get_ref(at)?, fetched[at].0, ty))? {
                hand_over(&mut gathered)?;
            }
        }
        Ok(hand_over(&mut gathered)?)
    }

    /// Counts the table only where that costs next to nothing.
    fn rows_in_source(&self, ledger: &mut Ledger) -> Result<Option<u64>, Stop> {
        if !self.is_filtered && ledger.splits_read == self.ranges.len() as u64 {
            return Ok(Some(ledger.rows_selected));
        }
        if self.table.ranges().len() != 1 {
            return Ok(None);
        }
        let count = format!("SELECT count(*) FROM {}", self.table.relation.name);
        ledger.sent(&count);
        self.table.with_reader(|reader| {
            let rows: i64 = reader.connection.query_row(&count, [], |row| row.get(0))?;
            Ok(Some(rows as u64))
        })
    }
}

/// Whether SQLite would answer `statement` through an index or by row id.
fn searches(reader: &Reader, statement: &Statement) -> Result<bool, Stop> {
    let explain = format!("EXPLAIN QUERY PLAN {}", statement.sql);
    let mut explain = reader.connection.prepare(&explain)?;
    let values = params_from_iter(parameters(statement, &None));
    let mut steps = explain.query_map(values, |step| step.get::<_, String>("detail"))?;
    Ok(steps.any(|step| step.is_ok_and(|step| step.starts_with("SEARCH"))))
}

/// Whether the partials of the `trial` have fewer values than their rows, or it shows nothing.
fn pays(table: &SqliteTable, task: &Arc<Task>, trial: &Statement) -> bool {
    let values = parameters(trial, &None);
    // The scan itself reports what went wrong here.
    let Ok(reduced) = table.with_reader(|reader| task.run(reader, &trial.sql, &values)) else {
        return false;
    };
    let size = |partials: &Partials| {
        partials.keys.rows * (partials.keys.columns.len() + partials.states.len())
    };
    let as_rows = reduced.rows_selected as usize * task.projection.fetched.len().max(1);
    as_rows == 0 || reduced.partials.iter().map(size).sum::<usize>() < as_rows
}

fn parameters(statement: &Statement, range: &Range) -> Vec<Stored> {
    let ends = range
        .iter()
        .flat_map(|range| [*range.start(), *range.end()]);
    let values = statement.values.iter().map(|literal| match &literal.value {
        Value::Null => Stored::Null,
        Value::Bool(truth) => Stored::Integer((*truth).into()),
        Value::Int(number) => Stored::Integer(*number as i64),
        Value::Float(number) if number.is_nan() => Stored::Text(NAN.into()),
        Value::Float(number) => Stored::Real(*number),
        Value::Text(text) => Stored::Text(text.clone()),
    });
    ends.map(Stored::Integer).chain(values).collect()
}

impl Scan for SqliteScan<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        let split = |range| Ok(Box::new(SqliteSplit { scan: self, range }) as _);
        Ok(Box::new(self.ranges.iter().map(split)))
    }

    fn finish(&self) -> Result<ScanCounts> {
        let mut ledger = lock(&self.ledger);
        let held = self.rows_in_source(&mut ledger);
        let held = held.map_err(|stop| self.table.error(stop))?;
        Ok(ledger.counts(held))
    }
}

struct SqliteSplit<'a> {
    scan: &'a SqliteScan<'a>,
    range: &'a Range,
}

impl Split for SqliteSplit<'_> {
    fn size(&self) -> u64 {
        self.scan.table.file_bytes / self.scan.ranges.len() as u64
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let Self { scan, range } = *self;
        let outcome = scan
            .table
            .with_reader(|reader| scan.read(reader, range, consume));
        outcome.map_err(|stop| scan.table.error(stop))?;
        lock(&scan.ledger).splits_read += 1;
        Ok(())
    }
}
