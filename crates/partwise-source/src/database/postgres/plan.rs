//! Chooses what to ask of the server: rows, rows counted by value, or totals.

use partwise_query::Type;
use partwise_query::aggregate::Aggregation;
use partwise_query::source::{Push, Request, Support};

use super::PostgresTable;
use super::catalog::Column;
use super::connection::{Stop, Workers};
use super::expression::{Translator, bytewise};
use super::totals::Totals;
use crate::Projection;
use crate::database::statement::{MOST_FILTERS, Statement, where_clause};
use crate::database::{order_matters, pushed_aggregation};

/// Rows on a page of a table with a handful of columns.
const ROWS_PER_PAGE: u64 = 64;
/// [`Push::Auto`] has the server group only for a promise of this much fewer values. A group costs
/// it more than a row that it sends, and its estimates are rough.
const LEAST_SAVING: f64 = 2.0;

/// Each grouping costs the server a pass over the table. Past this many, one fetch is faster.
const MOST_PASSES: usize = 4;

/// What the rows of a result are.
pub(super) enum Shape {
    Rows,
    /// The distinct rows, each with its count.
    CountedRows,
    /// Of the grouping at this position of the recipe.
    Totals(usize, Totals),
}

pub(super) struct Query {
    pub(super) statement: Statement,
    pub(super) shape: Shape,
    pub(super) workers: Workers,
}

pub(super) struct Plan {
    pub(super) support: Vec<Support>,
    pub(super) projection: Projection,
    pub(super) queries: Vec<Query>,
    pub(super) is_filtered: bool,
    /// Whether the server was given work that it may fail at where we would not.
    pub(super) takes_risks: bool,
}

/// The parts that all statements for a request share.
struct Planner<'a> {
    table: &'a PostgresTable,
    request: &'a Request<'a>,
    sql: Translator<'a>,
    conditions: Vec<String>,
    /// The SQL and the type of each column to fetch.
    fetched: Vec<(&'a str, Type)>,
}

impl Plan {
    /// Only a query that can start again without harm may be `bold`.
    pub(super) fn new(
        table: &PostgresTable,
        columns: &[Column],
        request: &Request,
        bold: bool,
    ) -> Result<Self, Stop> {
        let mut sql = Translator::new(columns, table.is_utf8, request.schema);
        sql.takes_risks = bold;
        let (mut conditions, mut support) = (Vec::new(), Vec::new());
        for filter in request.filters {
            let condition = sql
                .value(filter)
                .filter(|_| conditions.len() < MOST_FILTERS);
            support.push(condition.as_ref().map_or(Support::No, |_| Support::Exact));
            conditions.extend(condition);
        }
        let own = super::schema_of(columns);
        let needed = request.columns_needed(&support);
        let projection = Projection::new(&table.place, &own, request, &needed)?;
        let fetched = projection
            .fetched
            .iter()
            .map(|&(at, ty)| (&*columns[at].sql, ty));
        let mut planner = Planner {
            table,
            request,
            sql,
            conditions,
            fetched: fetched.collect(),
        };

        let grouped = match pushed_aggregation(request) {
            Some(aggregation) => planner.grouped(aggregation, bold)?,
            None => None,
        };
        Ok(Self {
            queries: grouped.map_or_else(|| planner.rows().map(|rows| vec![rows]), Ok)?,
            is_filtered: !planner.conditions.is_empty(),
            takes_risks: bold,
            support,
            projection,
        })
    }
}

impl Planner<'_> {
    /// `SELECT list FROM table WHERE ...`, with more `conditions`.
    fn select<'s>(
        &'s self,
        list: &[&str],
        conditions: impl IntoIterator<Item = &'s str>,
    ) -> String {
        let conditions = conditions
            .into_iter()
            .chain(self.conditions.iter().map(String::as_str));
        format!(
            "SELECT {} FROM {}{}",
            list.join(", "),
            self.table.name,
            where_clause(conditions)
        )
    }

    fn plain(&self) -> String {
        self.select(
            &Vec::from_iter(self.fetched.iter().map(|column| column.0)),
            [],
        )
    }

    fn query(&self, sql: &str, shape: Shape, workers: Workers) -> Query {
        let statement = self.sql.literals.bind(sql, '$', None);
        Query {
            statement,
            shape,
            workers,
        }
    }

    /// The lines of the server's plan for `query`.
    fn explain(&self, query: &Query) -> Result<Vec<String>, Stop> {
        let mut explain = query.statement.clone();
        explain.sql.insert_str(0, "EXPLAIN ");
        let lines = self.table.rows(&explain, query.workers)?;
        Ok(lines
            .iter()
            .map(|line| line.try_get(0))
            .collect::<Result<_, _>>()?)
    }

    /// How many values the server's statistics expect of `query`, whose rows have `width`.
    fn expected_values(&self, query: &Query, width: usize) -> Result<f64, Stop> {
        let top = self.explain(query)?.into_iter().next().unwrap_or_default();
        let rows = top
            .rsplit_once(" rows=")
            .and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
        Ok(rows.unwrap_or(f64::INFINITY) * width.max(1) as f64)
    }

    /// The rows, in the table's order where that can show.
    fn rows(&self) -> Result<Query, Stop> {
        let in_order = order_matters(self.request);
        let workers = if in_order { Workers::One } else { Workers::Any };
        let whole = self.query(&self.plain(), Shape::Rows, workers);
        let Some(pages) = self.table.pages else {
            return Ok(whole);
        };
        let steps = self.explain(&whole)?;
        let mentions = |words| steps.iter().any(|step| step.contains(words));
        // An index finds few rows faster than all threads read the table.
        let searches = mentions("Index Cond: ");
        let ranges = pages.div_ceil(self.table.options.split_rows.div_ceil(ROWS_PER_PAGE).max(1));
        Ok(if ranges > 1 && !searches {
            let list: Vec<_> = self.fetched.iter().map(|column| column.0).collect();
            let sql = self.select(&list, ["ctid >= $1::tid AND ctid < $2::tid"]);
            Query {
                statement: self.sql.literals.bind(&sql, '$', Some(ranges)),
                shape: Shape::Rows,
                workers: Workers::One,
            }
        } else if in_order && mentions("Index") {
            self.query(
                &(self.plain() + " ORDER BY ctid"),
                Shape::Rows,
                Workers::Any,
            )
        } else {
            whole
        })
    }

    /// The statements that group on the server, unless rows are to be fetched.
    fn grouped(
        &mut self,
        aggregation: &Aggregation,
        bold: bool,
    ) -> Result<Option<Vec<Query>>, Stop> {
        let has_all_filters = self.conditions.len() == self.request.filters.len();
        let totals = (bold && has_all_filters)
            .then(|| self.totals(aggregation))
            .flatten();
        // Counted rows are exact, and take one pass however many groupings there are.
        let mut choices = Vec::from_iter(totals);
        choices.push(vec![self.counted_rows()]);
        let is_one_measure = self.fetched.len() <= aggregation.keys.len() + 1;
        if choices[0].len() > if is_one_measure { 1 } else { MOST_PASSES } {
            choices.remove(0);
        }
        if self.request.push != Push::Auto {
            return Ok(Some(choices.remove(0)));
        }
        let rows = self.query(&self.plain(), Shape::Rows, Workers::Any);
        let as_rows = self.expected_values(&rows, self.fetched.len())?;
        for queries in choices {
            let mut values = 0.0;
            for query in &queries {
                values += match &query.shape {
                    Shape::Totals(_, totals) if totals.keys() == 0 => 0.0,
                    Shape::Totals(_, totals) => {
                        self.expected_values(query, totals.selected.len())?
                    }
                    _ => self.expected_values(query, self.fetched.len() + 1)?,
                };
            }
            if values * LEAST_SAVING <= as_rows {
                return Ok(Some(queries));
            }
        }
        Ok(None)
    }

    /// A statement for each grouping.
    fn totals(&mut self, aggregation: &Aggregation) -> Option<Vec<Query>> {
        let may_round = self.table.options.tolerance > 0.0;
        let groupings = aggregation.recipe().groupings;
        let query = |(position, grouping)| {
            let totals = Totals::new(grouping, &mut self.sql, may_round)?;
            let list: Vec<_> = totals
                .selected
                .iter()
                .map(|(sql, _)| sql.as_str())
                .collect();
            let sql = self.select(&list, totals.conditions.iter().map(String::as_str))
                + &by_position("GROUP", totals.keys());
            Some(self.query(&sql, Shape::Totals(position, totals), Workers::Any))
        };
        groupings.iter().enumerate().map(query).collect()
    }

    fn counted_rows(&self) -> Query {
        // As floats, 0.0 and -0.0 would be one value.
        let key = |&(sql, ty): &(&str, Type)| match ty {
            Type::Float => format!("float8send({sql})"),
            _ => bytewise(sql, ty),
        };
        let keys: Vec<_> = self.fetched.iter().map(key).collect();
        let list: Vec<_> = keys
            .iter()
            .map(String::as_str)
            .chain(["count(*)"])
            .collect();
        let mut sql = self.select(&list, []) + &by_position("GROUP", keys.len());
        if order_matters(self.request) {
            sql += &by_position("ORDER", keys.len());
        }
        self.query(&sql, Shape::CountedRows, Workers::Any)
    }
}

/// ` GROUP BY 1, 2`, or nothing.
fn by_position(verb: &str, count: usize) -> String {
    let term = |position| match position {
        1 => format!(" {verb} BY 1"),
        _ => format!(", {position}"),
    };
    (1..=count).map(term).collect()
}
