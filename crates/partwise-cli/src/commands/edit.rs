//! `partwise forget`, `restore` and `compact`.

use std::path::PathBuf;

use partwise::{Options, Session, summaries};

use crate::exit::Outcome;
use crate::terminal;

const FORGET_EXAMPLES: &str = "Examples:
  partwise forget logs.summary logs/2026-03-01.csv
  partwise forget logs.summary 'logs/2025-*.csv'";

#[derive(clap::Args)]
struct Chosen {
    /// The summary
    #[arg(value_name = "FILE")]
    summary: PathBuf,
    /// A name or version as `inspect` shows it, a path, a folder or a quoted glob
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<String>,
}

/// Remove inputs from a summary, for good
#[derive(clap::Args)]
#[command(after_help = FORGET_EXAMPLES)]
pub(crate) struct Forget {
    #[command(flatten)]
    chosen: Chosen,
}

impl Forget {
    pub(crate) fn run(self) -> Outcome {
        let Chosen { summary, inputs } = self.chosen;
        let report = Session::new(Options::default())?.forget(summary, &inputs)?;
        Ok(terminal::print(report)?)
    }
}

/// Count again what an input held before it was rewritten
#[derive(clap::Args)]
pub(crate) struct Restore {
    #[command(flatten)]
    chosen: Chosen,
    /// Go on counting the present version too: it was new data under an old name
    #[arg(long)]
    keep_both: bool,
}

impl Restore {
    pub(crate) fn run(self) -> Outcome {
        let how = match self.keep_both {
            true => summaries::Restore::Both,
            false => summaries::Restore::Instead,
        };
        let Chosen { summary, inputs } = self.chosen;
        let report = Session::new(Options::default())?.restore(summary, &inputs, how)?;
        Ok(terminal::print(report)?)
    }
}

/// Drop a summary's replaced versions, and shrink its file
#[derive(clap::Args)]
pub(crate) struct Compact {
    /// The summary
    #[arg(value_name = "FILE")]
    summary: PathBuf,
}

impl Compact {
    pub(crate) fn run(self) -> Outcome {
        let report = Session::new(Options::default())?.compact(self.summary)?;
        Ok(terminal::print(report)?)
    }
}
