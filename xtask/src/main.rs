//! Development tasks, run as `cargo xtask TASK`. Each task is a module.

mod bench;
mod bindings;
mod dependencies;
mod lessons;
mod postgres;
mod process;
mod python;
mod test;

use std::process::ExitCode;

use clap::Parser;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Development tasks for partwise.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every format check, lint and test
    Test(test::Options),
    /// Run the lessons, and rewrite their snapshots, tables and plots
    Lessons(lessons::Options),
    /// Time partwise beside its peers, and check every answer
    #[command(disable_help_flag = true)]
    Bench(bench::Options),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test(options) => test::run(&options),
        Task::Lessons(options) => lessons::run(&options),
        Task::Bench(options) => bench::run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
