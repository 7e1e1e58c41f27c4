//! A table or view on a PostgreSQL server.

mod catalog;
mod connection;
mod expression;
mod plan;
mod rounding;
mod scan;
mod settings;
mod tls;
mod totals;
mod wire;

use std::error::Error as _;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use partwise_query::aggregate::Aggregation;
use partwise_query::expr::Expr;
use partwise_query::source::{Request, Scan, Source, Support};
use partwise_query::sync::lock;
use partwise_query::{Error, Result, Schema};
use postgres::Row;

use super::ledger::Ledger;
use super::pool::Pool;
use super::statement::Statement;
use super::{DatabaseOptions, Outcome};
use crate::part::own_positions;
use catalog::{Column, Relation};
use connection::{Connection, LOST, Server, Stop, Workers, explained};
use plan::Plan;
use scan::PostgresScan;
use settings::Settings;

/// However many threads read, a server's connections are few and shared with others.
const MOST_CONNECTIONS: usize = 8;

/// A table or view on a PostgreSQL server, as it was when it was opened.
///
/// It keeps a read-only transaction open until it is dropped.
pub struct PostgresTable {
    place: String,
    identity: String,
    name: String,
    pages: Option<u64>,
    is_utf8: bool,
    options: DatabaseOptions,
    columns: Mutex<Vec<Column>>,
    /// What was sent while planning, for the next scan's receipt.
    carried: Mutex<Ledger>,
    /// The requests whose work the server failed at, or rounded too much.
    setbacks: Mutex<Vec<(Vec<Expr>, Aggregation)>>,
    server: Server,
    snapshot: Option<String>,
    connections: Pool<Connection>,
    connections_tried: AtomicUsize,
}

impl PostgresTable {
    /// Opens `postgres://USER:PASSWORD@HOST:PORT/DATABASE?table=NAME`. What that leaves out comes
    /// from the `PG*` variables and the password file.
    ///
    /// # Errors
    /// If the server cannot be reached, refuses the user, or has no such table.
    pub fn open(location: &str, options: &DatabaseOptions) -> Result<Self> {
        let settings = Settings::new(location, |name| std::env::var(name).ok());
        let settings = settings.map_err(|cause| Error::input("PostgreSQL", cause))?;
        Self::connect(&settings, options).map_err(|cause| Error::input(settings.place(), cause))
    }

    fn connect(settings: &Settings, options: &DatabaseOptions) -> Outcome<Self> {
        let (server, mut connection) = Server::connect(settings)?;
        let said = |error| explained(&error);
        let client = &mut connection.client;
        let relation = Relation::read(client, settings.get("table")).map_err(said)??;
        let export = |_| {
            client
                .query_one("SELECT pg_export_snapshot()", &[])?
                .try_get(0)
        };
        let snapshot = relation.pages.filter(|&pages| pages > 1).map(export);
        let snapshot = snapshot.transpose().map_err(said)?;
        connection.settle().map_err(said)?;
        Ok(Self {
            place: settings.place(),
            identity: format!("{}, {}", settings.server(), relation.full_name),
            name: relation.name,
            pages: relation.pages,
            is_utf8: relation.is_utf8,
            options: *options,
            columns: Mutex::new(relation.columns),
            carried: Mutex::default(),
            setbacks: Mutex::default(),
            server,
            snapshot,
            connections: Pool::new(vec![connection]),
            connections_tried: AtomicUsize::new(1),
        })
    }

    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> T) -> T {
        // Where the server gives no more, the threads take turns with what there is.
        let open_another = || {
            let snapshot = self.snapshot.as_ref()?;
            let may_try = self.connections_tried.fetch_add(1, Relaxed) < MOST_CONNECTIONS;
            may_try.then(|| self.server.join(snapshot, &self.name).ok())?
        };
        self.connections.with(open_another, work)
    }

    /// The whole result of `statement`, which is small.
    fn rows(&self, statement: &Statement, workers: Workers) -> Result<Vec<Row>, Stop> {
        let mut rows = Vec::new();
        let keep = |row| {
            rows.push(row);
            Ok(())
        };
        self.with_connection(|connection| connection.for_each_row(statement, &[], workers, keep))?;
        Ok(rows)
    }

    fn error(&self, stop: Stop) -> Error {
        match stop {
            Stop::Driver(error) if error.source().is_some_and(|cause| cause.is::<io::Error>()) => {
                Error::input(&self.place, format!("{LOST} ({})", explained(&error)))
            }
            Stop::Driver(error) => Error::input(&self.place, explained(&error)),
            Stop::Refused => unreachable!("only a plan that takes risks is refused"),
            Stop::Other(error) => error,
        }
    }

    /// Has `request` start again, with no work for the server but what it does as we do.
    fn retreat(&self, request: &Request, attempt: &Ledger) -> Error {
        lock(&self.setbacks).extend(work_of(request));
        *lock(&self.carried) = attempt.abandoned();
        Error::Restart
    }

    /// Finds the types of the `numeric` columns of `request` that declare none. Tells whether any
    /// has changed.
    fn measure(&self, columns: &mut [Column], request: &Request) -> Result<bool, Stop> {
        let before = schema_of(columns);
        let own = own_positions(request.schema, &before);
        let used = request.columns_needed(&vec![Support::No; request.filters.len()]);
        let used = used.into_iter().filter_map(|position| own[position]);
        let unknown: Vec<_> = used.filter(|&at| columns[at].needs_measuring).collect();
        if unknown.is_empty() {
            return Ok(false);
        }
        let measures: Vec<_> = unknown.iter().map(|&at| columns[at].measures()).collect();
        let statement = Statement::plain(&format!(
            "SELECT {} FROM {}",
            measures.join(", "),
            self.name
        ));
        lock(&self.carried).sent(&statement);
        for row in self.rows(&statement, Workers::Any)? {
            for (number, &at) in unknown.iter().enumerate() {
                columns[at].measured(row.try_get(2 * number)?, row.try_get(2 * number + 1)?);
            }
        }
        Ok(schema_of(columns) != before)
    }
}

fn schema_of(columns: &[Column]) -> Schema {
    columns.iter().map(|column| column.field.clone()).collect()
}

/// What a request that aggregates asks for. No such request writes a row before it has read all.
fn work_of(request: &Request) -> Option<(Vec<Expr>, Aggregation)> {
    Some((request.filters.to_vec(), request.aggregation?.clone()))
}

impl Source for PostgresTable {
    fn schema(&self) -> Result<Schema> {
        Ok(schema_of(&lock(&self.columns)))
    }

    fn identity(&self) -> Option<String> {
        Some(self.identity.clone())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let mut columns = lock(&self.columns);
        if self
            .measure(&mut columns, request)
            .map_err(|stop| self.error(stop))?
        {
            return Err(Error::Restart);
        }
        let bold = work_of(request).is_some_and(|work| !lock(&self.setbacks).contains(&work));
        let plan = match Plan::new(self, &columns, request, bold) {
            Err(stop) if bold && stop.is_setback() => Plan::new(self, &columns, request, false),
            plan => plan,
        };
        let plan = plan.map_err(|stop| self.error(stop))?;
        let ledger = std::mem::take(&mut *lock(&self.carried));
        Ok(vec![Box::new(PostgresScan::new(
            self, *request, plan, ledger,
        ))])
    }
}
