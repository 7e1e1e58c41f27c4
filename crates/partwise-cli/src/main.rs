//! The `partwise` command: arguments and presentation.

mod commands;
mod exit;
mod flags;
mod terminal;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = r#"Examples:
  partwise query "SELECT region, sum(reading_m3) FROM meters GROUP BY region"
  partwise query "SELECT day, avg(ms) FROM 'logs/*.csv' GROUP BY day"
  partwise describe sales.csv
  partwise generate --scale 1000 -o meters.csv

`partwise COMMAND --help` has more examples."#;

/// Exact grouped statistics over data in pieces
#[derive(Parser)]
#[command(name = "partwise", version, after_help = EXAMPLES, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() {
    let outcome = Arguments::try_parse().map_err(exit::Failure::from);
    exit::exit(outcome.and_then(|arguments| arguments.command.run()))
}
