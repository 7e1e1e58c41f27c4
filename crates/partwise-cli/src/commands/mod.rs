//! The commands. Each is a struct of its arguments, with a `run`.

mod completions;
mod describe;
mod edit;
mod explain;
mod generate;
mod inspect;
mod merge;
mod partition;
mod query;
mod summarize;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
#[allow(
    clippy::large_enum_variant,
    reason = "there is one value, on the stack"
)]
pub(crate) enum Command {
    Query(query::Query),
    Describe(describe::Describe),
    Explain(explain::Explain),
    Partition(partition::Partition),
    Summarize(summarize::Summarize),
    Merge(merge::Merge),
    Inspect(inspect::Inspect),
    Forget(edit::Forget),
    Restore(edit::Restore),
    Compact(edit::Compact),
    Generate(generate::Generate),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self) -> Outcome {
        match self {
            Self::Query(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Partition(command) => command.run(),
            Self::Describe(command) => command.run(),
            Self::Summarize(command) => command.run(),
            Self::Merge(command) => command.run(),
            Self::Inspect(command) => command.run(),
            Self::Forget(command) => command.run(),
            Self::Restore(command) => command.run(),
            Self::Compact(command) => command.run(),
            Self::Generate(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}
