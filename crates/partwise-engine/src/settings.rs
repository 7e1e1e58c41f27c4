//! What a user may set, and the thresholds at which the engine changes method.

use std::path::PathBuf;

use partwise_query::source::Push;
use sysinfo::{
    MemoryRefreshKind, Pid, Process, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System,
};

/// Assumed where the system does not say.
const UNKNOWN_MEMORY: usize = 1 << 30;

/// How queries run. Only `unordered` shows in an answer.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Worker threads. The default is the cores that the process may use.
    pub threads: usize,
    /// If there is a thread for every core, keep each on its own. Otherwise a short query can end
    /// before the system has spread them, above all in a virtual machine. Off by default, since
    /// threads that a worker starts would inherit its one core.
    pub pin_threads: bool,
    /// Bytes for grouping, shuffles, sorting and output; the rest spills to disk. The default is
    /// half of what the process may use.
    pub memory: usize,
    /// Without `ORDER BY`, give groups in any order instead of by key.
    pub unordered: bool,
    /// How far work moves to the sources.
    pub push: Push,
    /// Where spill files go, if not in the system's temporary folder. They never have a name.
    pub spill_folder: Option<PathBuf>,
    /// For tests and tuning.
    pub thresholds: Thresholds,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            pin_threads: false,
            memory: usable_memory() / 2,
            unordered: false,
            push: Push::default(),
            spill_folder: None,
            thresholds: Thresholds::default(),
        }
    }
}

impl Settings {
    /// A limit for the `threads` that a user may ask for.
    pub const MOST_THREADS: usize = 1024;

    /// What waiting partials and rows may hold in all before they spill.
    pub(crate) fn stash_bytes(&self) -> usize {
        self.memory / 5 * 2
    }

    /// The size of one thing that a worker works on: a table, a buffer or a partition. While it
    /// is merged or dealt out, about three more of its size exist. It has a floor, because pieces
    /// of a few rows take more memory to keep track of than they save, and far more time.
    pub(crate) fn worker_bytes(&self) -> usize {
        (self.memory / 8 / self.threads).max(self.thresholds.partition_bytes / 16)
    }
}

/// The machine's memory, or the limit of the process's cgroup.
fn usable_memory() -> usize {
    let process = Pid::from_u32(std::process::id());
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let Ok(mut system) = System::new_with_specifics(ram) else {
        return UNKNOWN_MEMORY;
    };
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[process]),
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let cgroup = system.process(process).and_then(Process::cgroup_limits);
    let bytes = cgroup.map_or(system.total_memory(), |limits| limits.total_memory);
    usize::try_from(bytes).unwrap_or(usize::MAX)
}

/// Sizes at which the engine changes method.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// A worker's table outgrows the cache at about this many groups. From then on it must show
    /// that keys repeat.
    pub cached_groups: usize,
    /// Rows are dealt to partitions this many at a time, so that each gets some hundreds.
    pub bundle_rows: usize,
    /// Partitions and sort ranges aim at this size, which stays in cache while it is worked on.
    pub partition_bytes: usize,
    /// The most partitions of one shuffle. One that comes out too large is shuffled again.
    pub fan_out: usize,
    /// Rows of a query that does not aggregate wait up to this size, so that a small answer
    /// needs no second pass to settle column types.
    pub held_back_bytes: usize,
}

impl Thresholds {
    /// Sizes so small that ten rows cross every one.
    pub const TINY: Self = Self {
        cached_groups: 2,
        bundle_rows: 3,
        partition_bytes: 256,
        fan_out: 3,
        held_back_bytes: 64,
    };
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            cached_groups: 1 << 17,
            bundle_rows: 1 << 17,
            partition_bytes: 2 << 20,
            fan_out: 256,
            held_back_bytes: 32 << 20,
        }
    }
}
