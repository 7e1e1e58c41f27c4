//! `cargo xtask lessons`: runs the lessons, and rewrites or checks what they publish.
//!
//! The lessons are a test target (`xtask/lessons`), so `cargo insta` knows them and the other
//! tasks start without building the engine.

use std::num::NonZeroUsize;

use crate::Result;
use crate::process::{self, command};

#[derive(Default, clap::Args)]
pub(crate) struct Options {
    /// Fail if a snapshot, table or plot is stale, instead of rewriting it
    #[arg(long)]
    check: bool,
    /// Change nothing, and print wall time beside the units (builds optimised code)
    #[arg(long, conflicts_with = "check")]
    timings: bool,
    /// Threads for the engine [default: the cores]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
}

pub(crate) fn run(options: &Options) -> Result {
    let mut cargo = command(env!("CARGO"));
    // The whole workspace has the features that `cargo xtask test` builds with.
    cargo.args(["test", "--workspace", "--test", "lessons"]);
    if let Some(threads) = options.threads {
        cargo.env("LESSON_THREADS", threads.to_string());
    }
    if options.timings {
        return process::run(cargo.args(["--release", "--", "--ignored", "--nocapture"]));
    }
    if !options.check {
        return process::run(cargo.env("INSTA_UPDATE", "always"));
    }
    process::run(cargo.env("INSTA_UPDATE", "auto")).map_err(|error| {
        format!("{error}\nif the lessons are only stale, `cargo xtask lessons` mends them").into()
    })
}

/// The other tests run the lessons on every core. An odd count shows that it does not matter.
pub(crate) fn check() -> Result {
    run(&Options {
        check: true,
        threads: NonZeroUsize::new(3),
        ..Options::default()
    })
}
