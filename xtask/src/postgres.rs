//! The tests that need a PostgreSQL server, on a throwaway cluster.

use std::process::{Command, Stdio};

use crate::Result;
use crate::process::{self, command};
use crate::test::left_out;

/// The exit status of `cluster.py` when it finds no server to start.
const NOT_INSTALLED: i32 = 77;
const INSTALL: [&str; 5] = ["apt-get", "install", "--yes", "postgresql", "openssl"];

pub(crate) fn test() -> Result {
    if run_tests()? || (install() && run_tests()?) {
        return Ok(());
    }
    let advice = format!(
        "the PostgreSQL tests were left out; to run them, put PostgreSQL's initdb in the PATH, \
         or on Debian run `{}`",
        INSTALL.join(" ")
    );
    left_out(&advice)
}

/// Tells whether there was a server to run them on.
fn run_tests() -> Result<bool> {
    let mut tests = command("python3");
    tests.args(["xtask/bench/cluster.py", env!("CARGO")]);
    // Naming the whole workspace reuses the build of the other tests.
    tests.args([
        "test",
        "--workspace",
        "--test",
        "all",
        "--",
        "--ignored",
        "postgres",
    ]);
    let status = tests.status()?;
    match status.code() {
        Some(0) => Ok(true),
        Some(NOT_INSTALLED) => Ok(false),
        _ => Err(format!("the PostgreSQL tests failed ({status})").into()),
    }
}

/// Only root may, and only where there is `apt-get`.
fn install() -> bool {
    let user = Command::new("id").arg("-u").stderr(Stdio::null()).output();
    user.is_ok_and(|user| user.stdout.trim_ascii() == b"0")
        && process::run(command("apt-get").arg("update")).is_ok()
        && process::run(command(INSTALL[0]).args(&INSTALL[1..])).is_ok()
}
