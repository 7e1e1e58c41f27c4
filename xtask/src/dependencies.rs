//! Checks that whoever depends on one crate gets nothing that it can do without.

use crate::Result;
use crate::process::command;

const COMMAND: &[&str] = &["clap", "indicatif", "mimalloc", "pyo3"];
const DATABASES: &[&str] = &["postgres", "rusqlite", "rustls"];
const FORMATS: &[&str] = &["parquet", "partwise-csv"];
const ARROW: &[&str] = &["arrow"];
const ANYTHING: &[&str] = &[""];

/// Each library, and how the names of the crates start that its default features never pull in.
const NEVER: &[(&str, &[&[&str]])] = &[
    ("partwise", &[COMMAND]),
    (
        "partwise-store",
        &[COMMAND, FORMATS, &["postgres", "partwise-engine"]],
    ),
    ("partwise-engine", &[COMMAND, DATABASES, FORMATS]),
    (
        "partwise-source",
        &[COMMAND, DATABASES, &["partwise-engine"]],
    ),
    ("partwise-query", &[COMMAND, DATABASES, FORMATS, &["rayon"]]),
    ("partwise-csv", &[COMMAND, DATABASES, ARROW, &["partwise"]]),
    (
        "partwise-datagen",
        &[COMMAND, DATABASES, ARROW, &["partwise"]],
    ),
    (
        "partwise-summary",
        &[COMMAND, DATABASES, ARROW, &["partwise"]],
    ),
    ("partwise-model", &[ANYTHING]),
];

pub(crate) fn check() -> Result {
    for &(library, never) in NEVER {
        let never = never.concat();
        let tree = tree_of(library)?;
        let mut dependencies = tree.lines().skip(1);
        let is_unwanted = |line: &&str| never.iter().any(|start| line.starts_with(start));
        if let Some(unwanted) = dependencies.find(is_unwanted) {
            return Err(format!("{library} must not depend on {unwanted}").into());
        }
    }
    Ok(())
}

/// A line for `library`, then one for each crate that it needs when it is built alone.
fn tree_of(library: &str) -> Result<String> {
    let mut cargo = command(env!("CARGO"));
    cargo.args(["tree", "--edges", "no-dev", "--prefix", "none"]);
    let output = cargo.args(["--package", library]).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
