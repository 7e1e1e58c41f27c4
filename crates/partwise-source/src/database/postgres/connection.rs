//! Connections within one read-only snapshot.

use std::error::Error as _;
use std::io;

use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::fallible_iterator::FallibleIterator;
use postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::Settings;
use super::tls;
use super::wire::Parameter;
use crate::database::Outcome;
use crate::database::statement::Statement;

const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// What a role or a database sets must not show in values, or in the order of rows.
const SETTINGS: &str = "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; \
    SET LOCAL IntervalStyle = 'postgres'; SET LOCAL synchronize_seqscans = off";
/// An unwanted result of up to this many rows is read away, and a longer one cancelled.
const MOST_ROWS_DRAINED: usize = 10_000;

pub(super) const LOST: &str = "the connection was lost";

/// Why a statement stopped.
pub(super) enum Stop {
    Driver(postgres::Error),
    /// The server's partials do not serve, so the work is ours.
    Refused,
    Other(partwise_query::Error),
}

impl Stop {
    /// Whether the same question could be answered if the server did less of the work.
    pub(super) fn is_setback(&self) -> bool {
        // A value it cannot compute, a feature or function it lacks, or one of its limits.
        const CLASSES: [&str; 4] = ["22", "0A", "42", "54"];
        match self {
            Self::Driver(error) => {
                let is_in = |class| {
                    error
                        .code()
                        .is_some_and(|code| code.code().starts_with(class))
                };
                CLASSES.into_iter().any(is_in)
            }
            Self::Refused => true,
            Self::Other(_) => false,
        }
    }
}

impl From<postgres::Error> for Stop {
    fn from(error: postgres::Error) -> Self {
        Self::Driver(error)
    }
}

impl From<partwise_query::Error> for Stop {
    fn from(error: partwise_query::Error) -> Self {
        Self::Other(error)
    }
}

/// What the server said, or else what became of the connection.
pub(super) fn explained(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(said), _) => said.message().into(),
        _ if error.is_closed() => LOST.into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

pub(super) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Server {
    /// The server, and a connection that has begun its transaction.
    pub(super) fn connect(settings: &Settings) -> Outcome<(Self, Connection)> {
        let (mode, tls) = tls::connector(settings)?;
        let mut config = settings.config().map_err(|error| explained(&error))?;
        let mut client = config.ssl_mode(mode).connect(tls.clone());
        if mode == SslMode::Prefer && client.as_ref().is_err_and(is_about_tls) {
            client = config.ssl_mode(SslMode::Disable).connect(tls.clone());
        }
        let server = Self { config, tls };
        let connection = client.and_then(|client| server.begin(client, ""));
        Ok((server, connection.map_err(|error| explained(&error))?))
    }

    /// Another connection, to the exported `snapshot`, which may read `table`.
    pub(super) fn join(&self, snapshot: &str, table: &str) -> Result<Connection, postgres::Error> {
        // Whoever waits for the first connection's lock must not keep this one waiting behind it.
        let join = format!(
            "SET TRANSACTION SNAPSHOT '{}'; SET LOCAL lock_timeout = '1s'; SELECT FROM {table} LIMIT 0",
            snapshot.replace('\'', "''")
        );
        let mut connection = self.begin(self.config.connect(self.tls.clone())?, &join)?;
        connection.settle()?;
        Ok(connection)
    }

    fn begin(&self, mut client: Client, then: &str) -> Result<Connection, postgres::Error> {
        client.batch_execute(&format!("{BEGIN}; {then}; {SETTINGS}"))?;
        Ok(Connection {
            client,
            tls: self.tls.clone(),
            awaits_cancel: false,
        })
    }
}

fn is_about_tls(error: &postgres::Error) -> bool {
    let cause = error
        .source()
        .and_then(|cause| cause.downcast_ref::<io::Error>());
    (cause.and_then(io::Error::get_ref)).is_some_and(|cause| cause.is::<rustls::Error>())
}

pub(super) struct Connection {
    pub(super) client: Client,
    tls: MakeRustlsConnect,
    /// A request to cancel missed its statement, and may yet hit another.
    awaits_cancel: bool,
}

/// Whether the server may spread a statement over its workers, which mixes up the rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Workers {
    Any,
    One,
}

impl Connection {
    /// Marks the state that each statement starts from, however the one before it ended.
    pub(super) fn settle(&mut self) -> Result<(), postgres::Error> {
        self.client.batch_execute("SAVEPOINT settled")
    }

    /// Streams the result of `statement`, with the `ends` of its range if it has one.
    pub(super) fn for_each_row(
        &mut self,
        statement: &Statement,
        ends: &[String],
        workers: Workers,
        mut each: impl FnMut(Row) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        if std::mem::take(&mut self.awaits_cancel) {
            // Being cancelled is what this is for.
            let _ = self.client.batch_execute("SELECT pg_sleep(0.2)");
        }
        self.client.batch_execute(match workers {
            Workers::Any => "ROLLBACK TO settled",
            Workers::One => "ROLLBACK TO settled; SET LOCAL max_parallel_workers_per_gather = 0",
        })?;
        let values = statement.values.iter().map(|literal| literal.text());
        let parameters: Vec<_> = ends.iter().cloned().chain(values).map(Parameter).collect();
        let canceller = self.client.cancel_token();
        let mut rows = self.client.query_raw(&statement.sql, parameters)?;
        while let Some(row) = rows.next()? {
            let Err(stop) = each(row) else { continue };
            if let Ok(Some(_)) = rows.nth(MOST_ROWS_DRAINED) {
                // If the request cannot be sent, the rest is read away after all.
                let is_sent = canceller.cancel_query(self.tls.clone()).is_ok();
                let end = rows.count().err();
                let code = end.as_ref().and_then(postgres::Error::code);
                self.awaits_cancel = is_sent && code != Some(&SqlState::QUERY_CANCELED);
            }
            return Err(stop);
        }
        Ok(())
    }
}
