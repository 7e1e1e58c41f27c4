//! The loops over rows, compiled for each width of vector and chosen at run time.

use multiversion::multiversion;

use super::layout::Layout;
use super::window::{COUNT_BITS, Pair, Value, Window};

/// Rows cut at a time: their addends stay in the first-level cache.
pub(super) const BLOCK_ROWS: usize = 256;
/// Slots per group while groups are few, so that a row need not wait for the one before it.
pub(super) const REPLICAS: usize = 4;

/// The addends of a block, one plane per pair.
pub(super) type Addends<const P: usize> = [[Pair; BLOCK_ROWS]; P];

/// The sum of some rows' addends.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub(super) struct Slot<const P: usize>(pub(super) [Pair; P]);

impl<const P: usize> Slot<P> {
    pub(super) const EMPTY: Self = Self([[0; 2]; P]);

    #[inline(always)]
    pub(super) fn count(&self) -> u64 {
        self.0[0][1] & ((1 << COUNT_BITS) - 1)
    }

    #[inline(always)]
    pub(super) fn add(&mut self, addend: [Pair; P]) {
        for (sums, addend) in self.0.iter_mut().zip(addend) {
            *sums = [
                sums[0].wrapping_add(addend[0]),
                sums[1].wrapping_add(addend[1]),
            ];
        }
    }
}

/// The addend of a row, and whether it is valid.
#[inline(always)]
pub(super) fn cut_row<L: Layout<C, P>, V: Value, const C: usize, const P: usize>(
    columns: [&[V]; C],
    windows: [Window; C],
    row: usize,
) -> ([Pair; P], bool) {
    let mut limbs = [columns[0][row].cut(windows[0]); C];
    let mut fits = limbs[0].fits;
    for column in 1..C {
        limbs[column] = columns[column][row].cut(windows[column]);
        fits &= limbs[column].fits;
    }
    (L::addend(limbs), fits)
}

/// Fills `addends`, and tells whether all rows fit.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+fma", "x86_64+avx2+fma"))]
pub(super) fn cut<L: Layout<C, P>, V: Value, const C: usize, const P: usize>(
    columns: [&[V]; C],
    windows: [Window; C],
    addends: &mut Addends<P>,
) -> bool {
    let rows = columns[0].len();
    assert!(rows <= BLOCK_ROWS && columns[C - 1].len() == rows);
    let mut misfits = 0;
    for row in 0..rows {
        let (addend, fits) = cut_row::<L, V, C, P>(columns, windows, row);
        for (plane, pair) in addends.iter_mut().zip(addend) {
            plane[row] = pair;
        }
        misfits += u64::from(!fits);
    }
    misfits == 0
}

/// The sum of all rows' addends, if all fit.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+fma", "x86_64+avx2+fma"))]
pub(super) fn reduce<L: Layout<C, P>, V: Value, const C: usize, const P: usize>(
    columns: [&[V]; C],
    windows: [Window; C],
) -> Option<Slot<P>> {
    let rows = columns[0].len();
    assert!(columns[C - 1].len() == rows);
    let mut slot = Slot::EMPTY;
    let mut misfits = 0;
    for row in 0..rows {
        let (addend, fits) = cut_row::<L, V, C, P>(columns, windows, row);
        slot.add(addend);
        misfits += u64::from(!fits);
    }
    (misfits == 0).then_some(slot)
}

/// Adds each addend to one of the `R` slots of its group. Returns the bitwise OR of the new counts.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(super) fn scatter<const P: usize, const R: usize>(
    slots: &mut [Slot<P>],
    groups: &[u32],
    addends: &Addends<P>,
) -> u64 {
    assert!(groups.len() <= BLOCK_ROWS);
    let (slots, _) = slots.as_chunks_mut::<R>();
    let mut seen = Slot([[0; 2]]);
    let mut add = |row: usize, group: u32, replica: usize| {
        let slot = &mut slots[group as usize][replica % R];
        slot.add(std::array::from_fn(|pair| addends[pair][row]));
        seen.0[0] = [seen.0[0][0] | slot.0[0][0], seen.0[0][1] | slot.0[0][1]];
    };
    let (rounds, rest) = groups.as_chunks::<REPLICAS>();
    for (round, groups) in rounds.iter().enumerate() {
        for (replica, &group) in groups.iter().enumerate() {
            add(round * REPLICAS + replica, group, replica);
        }
    }
    for (replica, &group) in rest.iter().enumerate() {
        add(rounds.len() * REPLICAS + replica, group, replica);
    }
    // Using both halves keeps the pair in one vector register.
    std::hint::black_box(seen).count()
}
