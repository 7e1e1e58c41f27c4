//! Counts small numbers.

/// How often each number below `bound` occurs in `numbers`.
///
/// # Panics
/// If one is not below `bound`.
pub fn tally(numbers: &[u32], bound: usize) -> Vec<u32> {
    if bound > numbers.len() / 4 {
        let mut counts = vec![0; bound];
        numbers.iter().for_each(|&at| counts[at as usize] += 1);
        return counts;
    }
    // With four counts for a number, a row need not wait for the one before it.
    let mut counts = vec![[0; 4]; bound];
    let (rounds, rest) = numbers.as_chunks::<4>();
    for round in rounds {
        for (lane, &at) in round.iter().enumerate() {
            counts[at as usize][lane] += 1;
        }
    }
    rest.iter().for_each(|&at| counts[at as usize][0] += 1);
    counts.iter().map(|lanes| lanes.iter().sum()).collect()
}
