//! `partwise merge`.

use std::path::PathBuf;

use partwise::{Options, Progress, Session};

use crate::exit::Outcome;
use crate::flags::DuplicateFlags;
use crate::terminal;

const EXAMPLES: &str = "Examples:
  partwise merge north.summary south.summary --into all.summary";

/// Join summaries of one query, counting an input that several hold once
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Merge {
    /// The summaries to read
    #[arg(required = true, value_name = "FILE")]
    summaries: Vec<PathBuf>,
    /// The summary to create or add to
    #[arg(long, value_name = "FILE")]
    into: PathBuf,
    #[command(flatten)]
    duplicates: DuplicateFlags,
}

impl Merge {
    pub(crate) fn run(self) -> Outcome {
        let (session, progress) = (Session::new(Options::default())?, Progress::default());
        let report = session.merge(
            &self.summaries,
            self.into,
            self.duplicates.action,
            &progress,
        )?;
        Ok(terminal::print(report)?)
    }
}
