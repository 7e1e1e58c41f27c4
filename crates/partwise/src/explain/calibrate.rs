//! Times the real engine on the start of the query's own input, and extends the line.

use std::io;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use partwise_engine::Receipt;
use partwise_query::expr::Expr;
use partwise_query::sync::lock;
use partwise_query::{Batch, Input, PartitionKey, Plan, Result};
use partwise_source::Memory;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::prefix::on_prefix;
use super::{Calibration, Constants, Run, Subject};
use crate::{Format, Writer};

/// The sample doubles until it has more than this share of the input, or takes this long.
const ENOUGH_SHARE: f64 = 0.125;
const ENOUGH_SECONDS: f64 = 0.5;
/// Of short runs the median counts, since the line magnifies their noise.
const MOST_RUNS: usize = 5;
/// Rows that are shuffled to time a shuffle.
const SHUFFLED_ROWS: usize = 1 << 17;

/// The query on some first splits.
#[derive(Clone, Copy)]
struct Trial {
    splits: usize,
    share: f64,
    seconds: f64,
    memory_bytes: Option<u64>,
}

/// The two largest trials. One alone has read all that the query reads.
pub(super) struct Forecast {
    smaller: Option<Trial>,
    larger: Trial,
    /// What the first run of a process takes beyond later ones.
    warm_up_seconds: f64,
}

impl Forecast {
    pub(super) fn splits(&self) -> usize {
        self.larger.splits
    }

    /// Where the line through the two trials reaches the whole input. A cost never falls with more
    /// input, and hardly rises faster than in proportion.
    fn extend(&self, cost: impl Fn(&Trial) -> Option<f64>) -> Option<f64> {
        let (share, reached) = (self.larger.share, cost(&self.larger)?);
        let Some(smaller) = &self.smaller else {
            return Some(reached);
        };
        let slope = (reached - cost(smaller)?) / (share - smaller.share);
        Some(reached + slope.clamp(0.0, 1.25 * reached / share) * (1.0 - share))
    }
}

impl Subject<'_> {
    pub(super) fn forecast(&self) -> Result<Forecast> {
        let mut trials: Vec<Trial> = Vec::new();
        let mut splits = self.session.engine.settings().threads;
        loop {
            let (plan, allowance) = on_prefix(self.plan, splits);
            let (receipt, memory_bytes) = with_peak_memory(|| self.run(&plan));
            let seconds = receipt?.seconds;
            let allowance = *lock(&allowance);
            let is_new = |share: &f64| trials.last().is_none_or(|last| last.share < *share);
            if let Some(share) = allowance.share_read().filter(is_new) {
                trials.push(Trial {
                    splits: splits - allowance.splits_left,
                    share,
                    seconds,
                    memory_bytes,
                });
                let is_enough = share > ENOUGH_SHARE || seconds > ENOUGH_SECONDS;
                if share == 1.0 || (is_enough && trials.len() > 1) {
                    break;
                }
            }
            splits *= 2;
        }
        let first = trials[0];
        let mut larger = trials.pop().expect("the loop ends on a trial");
        let mut smaller = trials.pop().filter(|_| larger.share < 1.0);
        let runs = ((2.0 * ENOUGH_SECONDS / larger.seconds) as usize).clamp(1, MOST_RUNS);
        let mut timed: Vec<_> = (smaller.iter_mut().chain([&mut larger]))
            .map(|trial| (vec![trial.seconds], trial))
            .collect();
        // In turns, so that a slow moment of the machine falls on both.
        for _ in 1..runs {
            for (seconds, trial) in &mut timed {
                seconds.push(self.run(&on_prefix(self.plan, trial.splits).0)?.seconds);
            }
        }
        for (seconds, trial) in timed {
            trial.seconds = median(seconds);
        }
        let warm_up_seconds = match runs {
            1 => 0.0,
            _ => first.seconds - self.run(&on_prefix(self.plan, first.splits).0)?.seconds,
        };
        Ok(Forecast {
            smaller,
            larger,
            warm_up_seconds: warm_up_seconds.max(0.0),
        })
    }

    /// The predictions, and the constants for a query of which `rows` pass the filter.
    pub(super) fn calibration(&self, forecast: &Forecast, rows: u64) -> Result<Calibration> {
        let settings = self.session.engine.settings();
        let seconds = forecast.extend(|trial| Some(trial.seconds));
        let seconds = seconds.expect("every trial was timed");
        let memory = forecast.extend(|trial| Some(trial.memory_bytes? as f64));
        // Past the limit the engine spills.
        let most_memory = (settings.memory as u64).max(forecast.larger.memory_bytes.unwrap_or(0));
        let busy_threads = settings.threads.min(forecast.larger.splits.max(1));
        let (shuffle, coordinate) = self.time_shuffle_and_partition()?;
        Ok(Calibration {
            sampled_share: forecast.larger.share,
            seconds_each: Constants {
                touch: seconds * busy_threads as f64 / rows.max(1) as f64,
                shuffle,
                coordinate,
            },
            predicted_seconds: self.opening_seconds + forecast.warm_up_seconds + seconds,
            predicted_memory_bytes: memory.map(|bytes| (bytes as u64).min(most_memory)),
        })
    }

    pub(super) fn run_whole(&self) -> Result<Run> {
        let (receipt, memory_bytes) = with_peak_memory(|| self.run(self.plan));
        let receipt = receipt?;
        Ok(Run {
            seconds: self.opening_seconds + receipt.seconds,
            memory_bytes,
            receipt,
        })
    }

    fn run(&self, plan: &Plan) -> Result<Receipt> {
        let mut writer = Writer::new(Format::Arrow, io::sink());
        let receipt = self.session.engine.run(plan, &mut writer, self.progress)?;
        writer.finish().map(|()| receipt)
    }

    /// One thread's seconds to move one of the query's rows to its partition, and to run the query
    /// on a partition of one row.
    fn time_shuffle_and_partition(&self) -> Result<(f64, f64)> {
        let (engine, table) = (&self.session.engine, self.table());
        let mut columns = self.columns_used();
        if columns.is_empty() {
            columns.extend(self.readable_columns().first());
        }
        let Some(rows) = self.first_rows(columns.clone(), SHUFFLED_ROWS)? else {
            return Ok((0.0, 0.0));
        };
        let in_memory = |rows: Batch| {
            let source = Memory::new(table.clone(), vec![rows]).with_split_rows(SHUFFLED_ROWS);
            Input::Table(Arc::new(source), table.clone())
        };
        let typical = |run: &dyn Fn() -> Result<Receipt>| {
            let seconds = (0..MOST_RUNS).map(|_| Ok(run()?.seconds));
            seconds.collect::<Result<_>>().map(median)
        };

        let one_row = Plan {
            input: in_memory(rows.slice(0..1)),
            filters: Vec::new(),
            ..self.scan().clone()
        };
        let coordinate = typical(&|| Ok(engine.collect(&one_row, self.progress)?.1))?;

        let Some(&first) = columns.first() else {
            return Ok((0.0, coordinate));
        };
        let key = PartitionKey {
            text: String::new(),
            alias: None,
            values: vec![Expr::column(first, table.fields[first].ty)],
            buckets: NonZeroU32::new(64),
        };
        let all_rows = Plan {
            input: in_memory(rows.clone()),
            filters: Vec::new(),
            ..self.matching_rows(columns)
        };
        let keys = [key];
        let shuffle = typical(&|| {
            engine.gather(
                &all_rows,
                &keys,
                |_| Ok(|_: partwise_engine::Gathered| Ok(())),
                self.progress,
            )
        })?;
        Ok((shuffle / rows.rows as f64, coordinate))
    }
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[(seconds.len() - 1) / 2]
}

/// What `work` gives, and the most memory that the process was seen to hold meanwhile.
fn with_peak_memory<T>(work: impl FnOnce() -> T) -> (T, Option<u64>) {
    const PAUSE: Duration = Duration::from_millis(2);
    let (working, finished) = mpsc::channel::<()>();
    let watch = move || {
        let (mut system, process) = (System::new().ok()?, Pid::from_u32(std::process::id()));
        let mut peak = 0;
        loop {
            let goes_on = finished.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout);
            let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&[process]), false, memory);
            peak = system.process(process)?.memory().max(peak);
            if !goes_on {
                return Some(peak);
            }
        }
    };
    std::thread::scope(|scope| {
        let watcher = scope.spawn(watch);
        let outcome = work();
        drop(working);
        (outcome, watcher.join().ok().flatten())
    })
}
