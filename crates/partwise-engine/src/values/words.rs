//! Finds the values at given ranks among a group's bags, mostly without copying them.

use rayon::prelude::*;

use super::Group;
use super::select::{Entry, bracket, select_in_memory};

/// Fewer values than this are copied and searched in place.
const FEW_VALUES: usize = 1 << 14;
/// Each pass serves two neighbouring ranks. More passes than this cost more than a copy.
const MOST_PASSES: usize = 6;

/// The values at ascending `ranks`.
pub(super) fn select_words(mut group: Group<i64>, ranks: &[u64]) -> Vec<i64> {
    let neighbours = ranks.chunk_by(|low, high| low + 1 == *high);
    if group.bagged() >= FEW_VALUES && neighbours.clone().count() <= MOST_PASSES {
        let mut sample = sample(&group);
        let found = neighbours.map(|ranks| select_near(&group, &mut sample, ranks));
        if let Some(found) = found.collect::<Option<Vec<_>>>() {
            return found.concat();
        }
    }
    let total = group.weight();
    if total > 2 * (group.bagged() + group.entries.len()) as u64 {
        let bagged = group.bags.iter().copied().flatten().copied();
        group.entries.extend(bagged.map(Entry::once));
        return select_in_memory(&mut group.entries, ranks, total);
    }
    let mut words = Vec::with_capacity(total as usize);
    group
        .bags
        .iter()
        .for_each(|bag| words.extend_from_slice(bag));
    for entry in group.entries {
        words.extend(std::iter::repeat_n(entry.value, entry.weight as usize));
    }
    select_in_memory(&mut words, ranks, total)
}

/// All entries, and evenly spread values of the bags that stand for those between them.
fn sample(group: &Group<i64>) -> Vec<Entry<i64>> {
    // The sample and what a pass collects are then about equally large.
    let stride = (group.bagged() as f64).cbrt() as usize;
    let (mut sample, mut next) = (group.entries.clone(), 0);
    for bag in &group.bags {
        while let Some(&value) = bag.get(next) {
            let weight = stride as u64;
            sample.push(Entry { value, weight });
            next += stride;
        }
        next -= bag.len();
    }
    sample
}

/// One pass, on all threads, which keeps only what lies between two values of the sample. `None`
/// if those do not bracket the ranks.
fn select_near(group: &Group<i64>, sample: &mut [Entry<i64>], ranks: &[u64]) -> Option<Vec<i64>> {
    let share = ranks[0] as f64 / group.weight() as f64;
    let sampled = sample.len() - group.entries.len();
    // Four standard errors.
    let margin = 4.0 * (share * (1.0 - share) / sampled as f64).sqrt() + 8.0 / sampled as f64;
    let [low, high] = bracket(sample, share, margin);
    let low = if share < margin { i64::MIN } else { low };
    let high = if share + margin > 1.0 { i64::MAX } else { high };

    let scan = |words: &[i64]| {
        let (mut below, mut inside) = (0, Vec::new());
        for &word in words {
            below += u64::from(word < low);
            if word.wrapping_sub(low) as u64 <= high.abs_diff(low) {
                inside.push(Entry::once(word));
            }
        }
        (below, inside)
    };
    let chunks = group
        .bags
        .par_iter()
        .flat_map(|bag| bag.par_chunks(4 * FEW_VALUES));
    let (below, inside): (Vec<_>, Vec<_>) = chunks.map(scan).unzip();
    let (mut below, mut inside) = (below.iter().sum::<u64>(), inside.concat());
    for entry in &group.entries {
        if entry.value < low {
            below += entry.weight;
        } else if entry.value <= high {
            inside.push(entry.clone());
        }
    }
    let weight = inside.iter().map(|entry| entry.weight).sum();
    let within = |rank: &u64| rank.checked_sub(below).filter(|&rank| rank < weight);
    let ranks = ranks.iter().map(within).collect::<Option<Vec<_>>>()?;
    Some(select_in_memory(&mut inside, &ranks, weight))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_what_sorting_gives_even_from_a_misleading_sample() {
        let rows = 27_000;
        let scattered: Vec<_> = (0..rows).map(|row| row * 7919 % 10_007 - 5_000).collect();
        // Every sampled value is the smallest.
        let misleading: Vec<_> = (0..rows).map(|row| row % 30 * row).collect();
        for (words, weight) in [(&scattered, 1), (&scattered, 90_000), (&misleading, 3)] {
            let mut sorted = words.clone();
            sorted.extend(std::iter::repeat_n(17, weight));
            sorted.sort_unstable();
            let last = sorted.len() as u64 - 1;
            let many = Vec::from_iter((0..last).step_by(2_000));
            for ranks in [vec![0, last], vec![last / 2, last / 2 + 1, last - 90], many] {
                let (value, weight) = (17, weight as u64);
                let group = Group {
                    entries: vec![Entry { value, weight }],
                    bags: words.chunks(4_001).collect(),
                };
                let expected: Vec<_> = ranks.iter().map(|&rank| sorted[rank as usize]).collect();
                assert_eq!(select_words(group, &ranks), expected);
            }
        }
    }
}
