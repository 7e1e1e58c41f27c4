//! Counts the different values of each key, where they fit 64 bits.

use ahash::RandomState;
use partwise_query::group::Grouper;
use partwise_query::{Batch, Result, Routing, Type};
use partwise_summary::Count;
use rayon::prelude::*;

use super::Values;

/// A set of this many values stays in a core's own cache.
const CACHED_VALUES: usize = 1 << 13;
/// More parts than this would make dealing miss the cache.
const MOST_PARTS: usize = 512;

/// The keys of `values`, and the number of different values of each.
pub(crate) fn count_distinct(values: &Values, key_types: &[Type]) -> Result<(Batch, Vec<Count>)> {
    let (mut grouper, hasher) = (Grouper::new(key_types.iter().copied()), RandomState::new());
    let counts = values.by_group(&mut grouper)?.into_iter().map(|group| {
        let counted: Vec<_> = group.entries.iter().map(|entry| entry.value).collect();
        let mut runs = group.bags;
        runs.push(&counted);
        Count::from(count(&runs, &hasher) as u64)
    });
    let counts = counts.collect();
    Ok((grouper.into_keys(), counts))
}

/// Many values are first dealt by hash to parts that fit the cache, on all threads.
fn count(runs: &[&[i64]], hasher: &RandomState) -> usize {
    let parts = runs.iter().map(|run| run.len()).sum::<usize>() / CACHED_VALUES;
    if parts <= 2 {
        return count_in_set(runs.iter().copied(), hasher);
    }
    let parts = parts.min(MOST_PARTS);
    let deal = |chunk: &[i64]| {
        let hashes: Vec<_> = chunk.iter().map(|word| hasher.hash_one(word)).collect();
        Routing::by_hash(&hashes, parts).deal_slice(chunk)
    };
    let chunks = runs
        .par_iter()
        .flat_map(|run| run.par_chunks(8 * CACHED_VALUES));
    let dealt: Vec<_> = chunks.map(deal).collect();
    let count = |part: usize| count_in_set(dealt.iter().map(|chunk| &chunk[part][..]), hasher);
    (0..parts).into_par_iter().map(count).sum()
}

fn count_in_set<'w>(runs: impl Iterator<Item = &'w [i64]> + Clone, hasher: &RandomState) -> usize {
    // The first value marks empty slots, and is counted apart.
    let Some(&first) = runs.clone().flatten().next() else {
        return 0;
    };
    let insert = |slots: &mut [i64], word: i64| {
        let mask = slots.len() - 1;
        let mut slot = hasher.hash_one(word) as usize & mask;
        // One branch for both tests, which is taken only when two values share a slot.
        while (slots[slot] ^ first)
            .cast_unsigned()
            .min((slots[slot] ^ word).cast_unsigned())
            != 0
        {
            slot = (slot + 1) & mask;
        }
        usize::from(std::mem::replace(&mut slots[slot], word) != word)
    };
    let words = runs.clone().map(<[_]>::len).sum::<usize>();
    let mut slots = vec![first; (6 * words.min(2 * CACHED_VALUES)).next_power_of_two()];
    let mut count = 0;
    for chunk in runs.flat_map(|run| run.chunks(CACHED_VALUES)) {
        if 3 * (count + chunk.len()) > slots.len() {
            let larger = vec![first; 2 * slots.len()];
            for word in std::mem::replace(&mut slots, larger) {
                insert(&mut slots, word);
            }
        }
        count += chunk
            .iter()
            .map(|&word| insert(&mut slots, word))
            .sum::<usize>();
    }
    count + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_in_one_set_in_a_growing_one_and_in_parts() {
        let hasher = RandomState::new();
        for (rows, distinct) in [(0, 0), (9, 1), (100, 37), (60_000, 50_000)] {
            let words: Vec<_> = (0..rows).map(|row| (row % distinct - 3) * 7919).collect();
            let runs: Vec<_> = words.chunks(11_000).collect();
            assert_eq!(count(&runs, &hasher), distinct as usize);
            assert_eq!(count_in_set(runs.into_iter(), &hasher), distinct as usize);
        }
    }
}
