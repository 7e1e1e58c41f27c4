//! How the command ends.

use std::io::{self, Write};

use clap::error::ErrorKind;
use partwise::Error;
use partwise::message::harmless;

/// Why a command stopped early.
pub(crate) enum Failure {
    /// The arguments are wrong, or ask for help.
    Usage(clap::Error),
    /// The work failed.
    Work(Error),
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    pub(crate) fn usage(message: impl std::fmt::Display) -> Self {
        Self::Usage(clap::Error::raw(
            ErrorKind::InvalidValue,
            format!("{message}\n"),
        ))
    }
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        Self::Usage(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Work(error)
    }
}

/// Ends the process at once. The usual way out has the allocator hand back its pages one by one.
#[allow(unsafe_code)]
pub(crate) fn exit(outcome: Outcome) -> ! {
    let code = report(outcome);
    // Commands flush what they write, and report it if that fails.
    let _ = io::stdout().flush();
    // SAFETY: `_exit` takes any code, and runs nothing more of this process.
    unsafe { libc::_exit(code) }
}

/// Says what went wrong, if anything: 1 for a failure and 2 for wrong usage.
fn report(outcome: Outcome) -> i32 {
    let (message, code) = match outcome {
        Ok(()) => return 0,
        Err(Failure::Usage(help)) if !help.use_stderr() => help.exit(),
        Err(Failure::Usage(error)) => (error.to_string(), 2),
        // The reader, such as `head`, has all that it wants.
        Err(Failure::Work(Error::Output { cause, .. }))
            if cause.kind() == io::ErrorKind::BrokenPipe =>
        {
            return 0;
        }
        Err(Failure::Work(error)) => (format!("error: {error}\n"), 1),
    };
    // If stderr fails too, the code is all that is left to tell.
    let _ = io::stderr().write_all(harmless(&message).as_bytes());
    code
}
