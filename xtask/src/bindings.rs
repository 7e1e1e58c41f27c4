//! The test suites of the Python package.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::PathBuf;

use crate::process::{command, root, run};
use crate::test::left_out;
use crate::{Result, python};

const CRATE: &str = "crates/partwise-python";

pub(crate) fn python() -> Result {
    suite("test_query.py", "requirements.txt")
}

pub(crate) fn dask() -> Result {
    suite("test_dask.py", "requirements.txt")
}

pub(crate) fn spark() -> Result {
    if command("java")
        .arg("-version")
        .output()
        .is_ok_and(|java| java.status.success())
    {
        return suite("test_spark.py", "requirements-spark.txt");
    }
    left_out(
        "the Spark tests were left out; to run them, put Java 17 or 21 in the PATH, \
         or on Debian run `apt-get install --yes default-jre-headless`",
    )
}

fn suite(tests: &str, requirements: &str) -> Result {
    let python = python::environment("tools", &format!("{CRATE}/tests/{requirements}"))?;
    let mut pytest = command(python);
    pytest.args(["-m", "pytest", "--quiet", &format!("{CRATE}/tests/{tests}")]);
    run(pytest.env("PYTHONPATH", package()?))
}

/// Puts the package together from the debug build, and gives the folder that holds it.
fn package() -> Result<PathBuf> {
    // With the tests among the targets, every dependency has the features that `cargo test` gave it.
    run(command(env!("CARGO")).args(["build", "--quiet", "--workspace", "--lib", "--tests"]))?;
    let folder = root().join("target/python/package");
    let package = folder.join("partwise");
    if package.exists() {
        fs::remove_dir_all(&package)?;
    }
    fs::create_dir_all(&package)?;
    for entry in fs::read_dir(root().join(CRATE).join("python/partwise"))? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), package.join(entry.file_name()))?;
        }
    }
    // Cargo builds this program into the same folder.
    let library = format!("{DLL_PREFIX}_native{DLL_SUFFIX}");
    let library = std::env::current_exe()?.with_file_name(library);
    fs::copy(library, package.join("_native.abi3.so"))?;
    Ok(folder)
}
