//! The commands. Each is a module with its arguments and a `run`.

mod completions;
mod describe;
mod generate;
mod partition;
mod query;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
#[allow(
    clippy::large_enum_variant,
    reason = "there is one value, on the stack"
)]
pub(crate) enum Command {
    Query(query::Query),
    Describe(describe::Describe),
    Partition(partition::Partition),
    Generate(generate::Generate),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self) -> Outcome {
        match self {
            Self::Query(command) => command.run(),
            Self::Partition(command) => command.run(),
            Self::Describe(command) => command.run(),
            Self::Generate(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}
