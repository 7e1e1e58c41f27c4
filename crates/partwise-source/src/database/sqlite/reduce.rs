//! The aggregate function that reduces rows to partials inside SQLite.
//!
//! It groups by itself, for `GROUP BY` would sort every row first.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};

use partwise_query::aggregate::{Aggregation, Partials, Reduction};
use partwise_query::expr::Expr;
use partwise_query::sync::lock;
use partwise_query::{Batch, Result};
use rusqlite::functions::{Aggregate, Context};
use rusqlite::types::Value as Stored;

use super::connection::{FUNCTION_FLAGS, Reader, Stop, StopSlot, fitted};
use crate::Projection;
use crate::database::rows::Gathered;

pub(super) const FUNCTION: &str = "partwise_partials";
/// SQLite's limit for a function.
pub(super) const MOST_ARGUMENTS: usize = 1000;
/// Past this a split leaves as rows, for the engine can spill.
const MOST_BYTES: usize = 32 << 20;

/// What the function does with its arguments.
pub(super) struct Task {
    pub(super) projection: Projection,
    /// The filters that the `WHERE` clause lacks.
    pub(super) filters: Vec<Expr>,
    pub(super) aggregation: Aggregation,
}

/// What it makes of them.
#[derive(Default)]
pub(super) struct Reduced {
    pub(super) partials: Vec<Partials>,
    pub(super) rows_selected: u64,
    pub(super) rows_matched: u64,
}

impl Task {
    /// Runs `sql`, which calls [`FUNCTION`] on the fetched columns.
    pub(super) fn run(
        self: &Arc<Self>,
        reader: &Reader,
        sql: &str,
        values: &[Stored],
    ) -> Result<Reduced, Stop> {
        let ended = Arc::new(Mutex::new(None));
        let function = Function {
            task: self.clone(),
            stop: reader.stop.clone(),
            ended: ended.clone(),
        };
        let connection = &reader.connection;
        connection.create_aggregate_function(FUNCTION, -1, FUNCTION_FLAGS, function)?;
        let outcome = connection.query_row(sql, rusqlite::params_from_iter(values), |_| Ok(()));
        let state = lock(&ended).take();
        outcome?;
        let Some(mut state) = state else {
            return Ok(Reduced::default());
        };
        self.absorb(&mut state)?;
        state.reduced.partials = state.reduction.into_partials().collect();
        Ok(state.reduced)
    }

    /// The `rows` that pass the filters.
    pub(super) fn filtered(&self, rows: &Batch) -> Result<Batch> {
        Ok(rows.select(Expr::select(&self.filters, rows)?))
    }

    fn absorb(&self, state: &mut State) -> Result<(), Stop> {
        let Some(fetched) = state.gathered.take() else {
            return Ok(());
        };
        let rows = self.filtered(&self.projection.arrange(&fetched)?)?;
        state.reduced.rows_selected += fetched.rows as u64;
        state.reduced.rows_matched += rows.rows as u64;
        state.reduction.update(&rows)?;
        match state.reduction.bytes() {
            ..=MOST_BYTES => Ok(()),
            _ => Err(Stop::TooManyGroups),
        }
    }
}

struct State {
    gathered: Gathered,
    reduction: Reduction,
    reduced: Reduced,
}

struct Function {
    task: Arc<Task>,
    stop: StopSlot,
    /// Partials are no SQL value, so they leave by this side door.
    ended: Arc<Mutex<Option<State>>>,
}

/// After a panic the statement fails, and nothing reads the state.
type Running = AssertUnwindSafe<State>;

impl Aggregate<Running, bool> for Function {
    fn init(&self, _: &mut Context<'_>) -> rusqlite::Result<Running> {
        Ok(AssertUnwindSafe(State {
            gathered: Gathered::new(self.task.projection.types()),
            reduction: Reduction::new(&self.task.aggregation),
            reduced: Reduced::default(),
        }))
    }

    fn step(&self, call: &mut Context<'_>, state: &mut Running) -> rusqlite::Result<()> {
        let fetched = &self.task.projection.fetched;
        let cell = |at: usize, ty| fitted(call.get_raw(at), fetched[at].0, ty);
        let outcome = match state.gathered.push(cell) {
            Ok(true) => self.task.absorb(state),
            outcome => outcome.map(drop),
        };
        outcome.map_err(|stop| self.stop.raise(stop))
    }

    fn finalize(&self, _: &mut Context<'_>, state: Option<Running>) -> rusqlite::Result<bool> {
        *lock(&self.ended) = state.map(|state| state.0);
        Ok(true)
    }
}
