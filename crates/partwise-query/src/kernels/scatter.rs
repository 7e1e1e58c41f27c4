//! The second half of a counting sort.

/// Rows whose places are found at a time.
const BLOCK_ROWS: usize = 512;

/// Puts each of `items` in `out` at the `next` place of its group, and moves that on.
///
/// # Panics
/// If a group has no place in `next`, or a place lies beyond `out`.
pub fn scatter<T: Copy>(items: &[T], groups: &[u32], next: &mut [u32], out: &mut [T]) {
    // In one loop, the processor would take each item's store for a change to `next`, and wait.
    let mut places = [0; BLOCK_ROWS];
    for (items, groups) in items.chunks(BLOCK_ROWS).zip(groups.chunks(BLOCK_ROWS)) {
        for (place, &group) in places.iter_mut().zip(groups) {
            *place = next[group as usize];
            next[group as usize] += 1;
        }
        for (&item, &place) in items.iter().zip(&places) {
            out[place as usize] = item;
        }
    }
}
