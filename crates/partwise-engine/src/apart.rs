//! Runs pieces of work that share nothing, each as a job of its own.

use std::cmp::Reverse;
use std::sync::Mutex;

use partwise_query::Result;
use partwise_query::sync::lock;
use rayon::prelude::*;

use crate::Settings;
use crate::job::Job;

/// Each piece of work may hold a few files open, and a process is often allowed only 256.
const MOST_AT_ONCE: usize = 64;

/// The outcomes of `work` on `items`, in their order.
///
/// An item so large that the other threads would wait for it gets all threads and memory. The
/// others get one thread each and its share of the memory.
pub(crate) fn for_each_apart<T: Send, R: Send>(
    job: &Job,
    items: Vec<T>,
    size: impl Fn(&T) -> u64,
    work: impl Fn(&Job, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let workers = job.settings.threads.min(MOST_AT_ONCE);
    let most = items.iter().map(&size).sum::<u64>() / (2 * workers as u64);
    let mut items: Vec<_> = items.into_iter().enumerate().collect();
    items.sort_by_cached_key(|(_, item)| Reverse(size(item)));
    let small = items.split_off(items.partition_point(|(_, item)| size(item) > most));

    let run = |settings: &Settings, (position, item): (usize, T)| {
        job.progress.check()?;
        let own = Job::new(settings, job.progress);
        let outcome = work(&own, item)?;
        job.stash.count_spills_of(&own.stash);
        Ok((position, outcome))
    };
    let large = items.into_iter().map(|item| run(job.settings, item));
    let mut outcomes = large.collect::<Result<Vec<_>>>()?;

    let share = Settings {
        threads: 1,
        memory: job.settings.memory / workers,
        ..job.settings.clone()
    };
    // A queue, since a thread that waits inside one item could otherwise steal any number more.
    let queue = Mutex::new(small.into_iter());
    let drain = |_| {
        let waiting = std::iter::from_fn(|| lock(&queue).next());
        let done: Result<Vec<_>> = waiting.map(|item| run(&share, item)).collect();
        done.inspect_err(|_| *lock(&queue) = Vec::new().into_iter())
    };
    let drained = (0..workers).into_par_iter().with_max_len(1).map(drain);
    outcomes.extend(drained.collect::<Result<Vec<_>>>()?.into_iter().flatten());
    outcomes.sort_by_key(|(position, _)| *position);
    Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
}
