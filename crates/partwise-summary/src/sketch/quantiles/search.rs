//! Sorting and searching finite floats quickly.

/// A key that orders like the float; applied to a key it gives back the float's bits.
#[inline]
fn flip(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

#[inline]
fn key(value: f64) -> i64 {
    flip(value.to_bits() as i64)
}

/// Sorts as integers, which is twice as fast as comparing floats.
pub(super) fn sort(values: &mut [f64]) {
    let mut keys: Vec<i64> = values.iter().map(|&value| key(value)).collect();
    if keys.len() < 1 << DIGIT_BITS {
        keys.sort_unstable();
    } else {
        sort_by_digits(&mut keys);
    }
    for (value, key) in values.iter_mut().zip(keys) {
        *value = f64::from_bits(flip(key) as u64);
    }
}

const DIGIT_BITS: u32 = 10;

/// Two passes of a radix sort leave only short runs of near keys, unless the keys are clustered.
fn sort_by_digits(keys: &mut [i64]) {
    let widen = |(low, high): (i64, i64), &key: &i64| (low.min(key), high.max(key));
    let (low, high) = keys.iter().fold((i64::MAX, i64::MIN), widen);
    let shift = (high.abs_diff(low) | 1)
        .ilog2()
        .saturating_sub(2 * DIGIT_BITS - 1);
    let leading = |key: i64| (key.wrapping_sub(low) as u64 >> shift) as usize;
    let pass = |from: &[i64], to: &mut [i64], place: u32| {
        let digit = |key: i64| (leading(key) >> place) % (1 << DIGIT_BITS);
        let mut next = [0_u32; 1 << DIGIT_BITS];
        from.iter().for_each(|&key| next[digit(key)] += 1);
        next.iter_mut()
            .fold(0, |start, count| start + std::mem::replace(count, start));
        for &key in from {
            to[next[digit(key)] as usize] = key;
            next[digit(key)] += 1;
        }
    };
    let mut halfway = vec![0; keys.len()];
    pass(keys, &mut halfway, 0);
    pass(&halfway, keys, DIGIT_BITS);
    for near in keys.chunk_by_mut(|&left, &right| leading(left) == leading(right)) {
        near.sort_unstable();
    }
}

/// Searches that run side by side, so that none waits for its own last step.
const LANES: usize = 8;
/// One more than the most edges that [`cells`] takes.
pub(super) const MAX_CELLS: usize = 1024;

/// For each value, how many of the ascending `edges` are at or below it.
pub(super) fn cells(edges: impl ExactSizeIterator<Item = f64>, values: &[f64]) -> Vec<u16> {
    assert!(edges.len() < MAX_CELLS);
    let steps = (edges.len() + 1).next_power_of_two().ilog2();
    let mut keys = [i64::MAX; MAX_CELLS];
    keys.iter_mut()
        .zip(edges)
        .for_each(|(slot, edge)| *slot = key(edge));
    // The edges as a binary tree, level by level: the children of node n are 2n and 2n + 1.
    let mut tree = [i64::MAX; MAX_CELLS];
    for level in 0..steps {
        let stride = 1 << (steps - level - 1);
        for place in 0..1 << level {
            tree[(1 << level) + place] = keys[(2 * place + 1) * stride - 1];
        }
    }
    let search = |values: [f64; LANES]| {
        let (keys, mut nodes) = (values.map(key), [1usize; LANES]);
        for _ in 0..steps {
            for (node, key) in nodes.iter_mut().zip(keys) {
                *node = 2 * *node + usize::from(tree[*node % MAX_CELLS] <= key);
            }
        }
        nodes.map(|node| (node - (1 << steps)) as u16)
    };
    let (rounds, rest) = values.as_chunks();
    let mut last = [0.0; LANES];
    last[..rest.len()].copy_from_slice(rest);
    let mut cells = rounds
        .iter()
        .chain([&last])
        .map(|round| search(*round))
        .collect::<Vec<_>>()
        .into_flattened();
    cells.truncate(values.len());
    cells
}

#[cfg(test)]
mod tests {
    #[test]
    fn sorts_spread_clustered_and_equal_values() {
        let shapes: [fn(f64) -> f64; 4] = [
            |x| x.sin() * 1e300,
            |x| x.sin().exp(),
            |x| (x % 3.0).powi(99) + x,
            |_| 7.0,
        ];
        for shape in shapes {
            let mut values: Vec<f64> = (0..3000).map(|at| shape(at.into())).collect();
            let mut expected = values.clone();
            expected.sort_by(f64::total_cmp);
            super::sort(&mut values);
            assert_eq!(values, expected);
        }
    }
}
