//! `cargo xtask test`: everything that must pass before a change is merged.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use crate::process::{self, command};
use crate::{Result, bindings, dependencies, lessons, postgres, python};

type Step = (&'static str, fn() -> Result);

/// The quick ones come first.
const STEPS: &[Step] = &[
    ("format", format),
    ("dependencies", dependencies::check),
    ("ruff", ruff),
    ("mypy", mypy),
    ("harness", harness),
    ("clippy", clippy),
    ("rust", rust),
    ("postgres", postgres::test),
    ("python", bindings::python),
    ("dask", bindings::dask),
    ("spark", bindings::spark),
    ("lessons", lessons::check),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only these steps
    #[arg(value_parser = PossibleValuesParser::new(STEPS.iter().map(|(name, _)| *name)))]
    steps: Vec<String>,
}

/// Goes on after a failure, so that one run shows them all.
pub(crate) fn run(options: &Options) -> Result {
    let mut failed = Vec::new();
    for &(name, step) in STEPS {
        if options.steps.is_empty() || options.steps.iter().any(|chosen| chosen == name) {
            eprintln!("== {name}");
            if let Err(error) = step() {
                eprintln!("{error}");
                failed.push(name);
            }
        }
    }
    if failed.is_empty() {
        return Ok(());
    }
    Err(format!(
        "some steps failed; repeat them with `cargo xtask test {}`",
        failed.join(" ")
    )
    .into())
}

/// A suite whose server is missing says how to get it, and fails only in CI.
pub(crate) fn left_out(advice: &str) -> Result {
    if std::env::var_os("CI").is_some() {
        return Err(advice.into());
    }
    eprintln!("{advice}");
    Ok(())
}

fn cargo(arguments: &[&str]) -> Result {
    process::run(command(env!("CARGO")).args(arguments))
}

fn format() -> Result {
    cargo(&["fmt", "--all", "--check"])
}

fn clippy() -> Result {
    cargo(&[
        "clippy",
        "--workspace",
        "--all-targets",
        "--",
        "--deny",
        "warnings",
    ])
}

/// Unit, integration and documentation tests.
fn rust() -> Result {
    cargo(&["test", "--workspace", "--no-fail-fast"])
}

fn python_with_tools() -> Result<PathBuf> {
    python::environment("tools", "xtask/requirements.txt")
}

fn ruff() -> Result {
    let python = python_with_tools()?;
    process::run(command(&python).args(["-m", "ruff", "check"]))?;
    process::run(command(&python).args(["-m", "ruff", "format", "--check"]))
}

/// One folder at a time, because two folders may hold modules of the same name.
fn mypy() -> Result {
    let python = python_with_tools()?;
    let check = |files| process::run(command(&python).args(["-m", "mypy"]).args(files));
    python::sources()?.into_values().try_for_each(check)
}

/// The tests of the benchmark driver.
fn harness() -> Result {
    let mut unittest = command(python_with_tools()?);
    unittest.args(["-m", "unittest", "discover", "xtask/bench/tests"]);
    process::run(unittest.env("PYTHONPATH", "xtask/bench"))
}
