//! `partwise summarize`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use partwise::Progress;
use partwise::message::harmless;

use crate::exit::Outcome;
use crate::flags::{DuplicateFlags, InputFlags, ReceiptFlags, ResourceFlags};
use crate::terminal;

const EXAMPLES: &str = r#"Examples:
  Save a summary. Run the same command at any time, and it reads only what is new:
    partwise summarize "SELECT day, region, avg(ms) FROM 'logs/*.csv' GROUP BY ALL" --into logs.summary
  Query it like the data it came from:
    partwise query "SELECT region, sum(ms) FROM 'logs.summary' WHERE day >= '2026-03-01' GROUP BY ALL"
  Keep five-minute windows up to date, late events included:
    partwise summarize "SELECT time_bucket(INTERVAL 5 MINUTE, ts) AS slot, count(*) FROM 'logs' GROUP BY slot" --into live.summary --watch"#;

/// Create or refresh a saved summary, reading only what is new
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Summarize {
    /// One SELECT that groups or aggregates
    sql: String,
    /// The summary
    #[arg(long, value_name = "FILE")]
    into: PathBuf,
    #[command(flatten)]
    duplicates: DuplicateFlags,
    /// Keep folding files in as they appear and grow, or a pipe until it ends
    #[arg(long, conflicts_with = "receipt")]
    watch: bool,
    /// The pause between the rounds of --watch [default: 1]
    #[arg(long, value_name = "SECONDS", requires = "watch", value_parser = seconds)]
    every: Option<Duration>,
    #[command(flatten)]
    receipt: ReceiptFlags,
    #[command(flatten)]
    resources: ResourceFlags,
    #[command(flatten)]
    input: InputFlags,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|it| (0.001..=1e9).contains(it));
    (seconds.map(Duration::from_secs_f64)).ok_or("give a number of seconds, such as 10 or 0.5")
}

impl Summarize {
    pub(crate) fn run(self) -> Outcome {
        let session = self.input.session(self.resources.options())?;
        let (sql, into, duplicates) = (&self.sql, &self.into, self.duplicates.action);
        if self.watch {
            let pause = self.every.unwrap_or(Duration::from_secs(1));
            let progress = &Progress::default();
            return Ok(session.watch(
                sql,
                into,
                duplicates,
                pause,
                progress,
                |round| match round {
                    Ok(report) => terminal::print(report),
                    Err(trouble) => {
                        // Watching goes on, so a lost note is no failure.
                        let _ = writeln!(io::stderr(), "will try again: {}", harmless(trouble));
                        Ok(())
                    }
                },
            )?);
        }
        let receipt_file = self.receipt.create(Some(&self.into))?;
        let report =
            terminal::with_progress(|progress| session.summarize(sql, into, duplicates, progress))?;
        terminal::print(&report)?;
        receipt_file.present(&report.receipt)
    }
}
