//! Saved summaries that know their inputs. [`Session::summarize`](crate::Session::summarize)
//! makes and refreshes one, and a query reads it by its path, like the data behind it.

mod changes;
mod columns;
mod edit;
mod exact;
mod fingerprint;
mod inspect;
mod listing;
mod matching;
mod merge;
mod reading;
mod refresh;
mod report;
mod rotation;
mod watch;

use std::time::{SystemTime, UNIX_EPOCH};

pub use edit::Restore;
pub use inspect::{Holding, InspectedInput, Inspection};
pub use report::{Change, Event, Report};

/// What to do with the same bytes under a second name, with the same folder columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Duplicates {
    /// Change nothing, and name both.
    #[default]
    Stop,
    /// They were delivered twice: count them once.
    Skip,
    /// They are different events that look alike: count both.
    Count,
}

impl Duplicates {
    /// Every choice, by name.
    pub const NAMED: [(&str, Self); 3] = [
        ("stop", Self::Stop),
        ("skip", Self::Skip),
        ("count", Self::Count),
    ];
}

fn nanos_since_1970(time: SystemTime) -> i64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_nanos().try_into().unwrap_or(i64::MAX)
}

fn now_in_micros() -> i64 {
    nanos_since_1970(SystemTime::now()) / 1000
}

fn this_host() -> String {
    sysinfo::System::host_name().unwrap_or_default()
}
