//! `cargo xtask bench`: installs the peers, then hands over to the driver in `xtask/bench/`.

use std::path::PathBuf;
use std::process::Command;

use crate::{Result, process, python};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The driver's arguments. It answers `--help` too.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result {
    let python = match chosen_python(&options.arguments) {
        Some(python) => PathBuf::from(python),
        None => python::environment("peers", "xtask/bench/requirements.txt")?,
    };
    // It stays in the caller's folder, where the paths among the arguments start.
    let driver = process::root().join("xtask/bench");
    process::run(Command::new(python).arg(driver).args(&options.arguments))
}

/// The one option that is needed before the driver can start.
fn chosen_python(arguments: &[String]) -> Option<&str> {
    arguments
        .iter()
        .enumerate()
        .find_map(|(index, argument)| match argument.as_str() {
            "--python" => arguments.get(index + 1).map(String::as_str),
            other => other.strip_prefix("--python="),
        })
}
