//! The loops over rows.

use std::marker::PhantomData;

use super::layout::Layout;
use super::vector::{Kernel, LANES, Pair, Portable, Vector};
use super::window::{COUNT_BITS, Value, Window};

/// The most rows that a kernel takes.
pub(super) const BLOCK_ROWS: usize = 512;
/// How many rows ahead a slot is fetched.
const PREFETCH_ROWS: usize = 32;
const ALL_LANES: u32 = (1 << LANES) - 1;

/// The sum of some rows' addends.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(16))]
pub(super) struct Slot<const P: usize>([Pair; P]);

impl<const P: usize> Slot<P> {
    pub(super) const EMPTY: Self = Self([[0; 2]; P]);

    /// The addend of a row of zeros, which is nothing but anchors.
    pub(super) fn anchors<L: Layout<C, P>, const C: usize>(windows: [Window; C]) -> Self {
        let addend = L::addend(windows.map(|window| f64::cut::<Portable>([0.0; LANES], window)));
        Self(addend.map(|[first, second]| first.pairs(second)[0]))
    }

    #[inline]
    pub(super) fn count(&self) -> u64 {
        self.0[0][1] & ((1 << COUNT_BITS) - 1)
    }

    /// The sums without the `anchors` of each row.
    #[inline]
    pub(super) fn net_sums(&self, anchors: &Self) -> [Pair; P] {
        let net = |pair: usize, half: usize| {
            self.0[pair][half].wrapping_sub(anchors.0[pair][half].wrapping_mul(self.count()))
        };
        std::array::from_fn(|pair| [net(pair, 0), net(pair, 1)])
    }
}

/// The rows of a block that fit no window, and were left out.
pub(super) struct Misfits {
    rows: [u16; BLOCK_ROWS + LANES],
    len: usize,
}

impl Misfits {
    pub(super) const NONE: Self = Self {
        rows: [0; BLOCK_ROWS + LANES],
        len: 0,
    };

    pub(super) fn rows(&self) -> &[u16] {
        &self.rows[..self.len]
    }

    #[inline(always)]
    fn note(&mut self, first_row: usize, fitting_lanes: u32) {
        for lane in 0..LANES {
            self.rows[self.len] = (first_row + lane) as u16;
            self.len += usize::from(fitting_lanes >> lane & 1 == 0);
        }
    }
}

/// Rows of `C` columns of `T`, to be added to slots of layout `L`.
pub(super) struct Block<'a, L, T, const C: usize, const P: usize> {
    columns: [&'a [T]; C],
    windows: [Window; C],
    misfits: &'a mut Misfits,
    layout: PhantomData<L>,
}

impl<'a, L: Layout<C, P>, T: Value, const C: usize, const P: usize> Block<'a, L, T, C, P> {
    pub(super) fn new(
        columns: [&'a [T]; C],
        windows: [Window; C],
        misfits: &'a mut Misfits,
    ) -> Self {
        misfits.len = 0;
        Self {
            columns,
            windows,
            misfits,
            layout: PhantomData,
        }
    }

    /// The addends of `count` rows from `row` on: zero for a misfit, and in the lanes beyond.
    #[inline(always)]
    fn addends<V: Vector>(&mut self, row: usize, count: usize) -> [[V; 2]; P] {
        let mut values = [[T::default(); LANES]; C];
        for (values, column) in values.iter_mut().zip(self.columns) {
            values[..count].copy_from_slice(&column[row..][..count]);
        }
        let mut limbs = [T::cut::<V>(values[0], self.windows[0]); C];
        let mut fits = limbs[0].fits;
        for column in 1..C {
            limbs[column] = T::cut(values[column], self.windows[column]);
            fits = fits.and(limbs[column].fits);
        }
        let mut addends = L::addend(limbs);
        if fits.mask_bits() != ALL_LANES || count < LANES {
            std::hint::cold_path();
            self.misfits.note(row, fits.mask_bits());
            let wanted = fits.and(V::from_lanes(std::array::from_fn(|lane| {
                u64::from(lane < count).wrapping_neg()
            })));
            for vector in addends.as_flattened_mut() {
                *vector = vector.and(wanted);
            }
        }
        addends
    }
}

/// Adds `addends` to `slot`, and returns the pair that holds its count.
#[inline(always)]
fn add_lane<V: Vector, const P: usize>(
    slot: &mut Slot<P>,
    addends: &[[V; 2]; P],
    lane: usize,
) -> V::Pair {
    for (sums, [first, second]) in slot.0.iter_mut().zip(addends) {
        *sums = V::store_pair(V::add_pairs(
            V::load_pair(*sums),
            first.pairs(*second)[lane],
        ));
    }
    V::load_pair(slot.0[0])
}

/// Adds all rows to one slot.
pub(super) struct Reduce<'a, L, T, const C: usize, const P: usize> {
    pub(super) block: Block<'a, L, T, C, P>,
    pub(super) slot: &'a mut Slot<P>,
}

impl<L: Layout<C, P>, T: Value, const C: usize, const P: usize> Kernel for Reduce<'_, L, T, C, P> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(mut self) {
        let rows = self.block.columns[0].len();
        let mut sums = [[V::splat(0); 2]; P];
        for round in 0..rows / LANES {
            add_vectors(&mut sums, self.block.addends(round * LANES, LANES));
        }
        if !rows.is_multiple_of(LANES) {
            add_vectors(
                &mut sums,
                self.block.addends(rows - rows % LANES, rows % LANES),
            );
        }
        for lane in 0..LANES {
            add_lane(self.slot, &sums, lane);
        }
    }
}

#[inline(always)]
fn add_vectors<V: Vector, const P: usize>(sums: &mut [[V; 2]; P], addends: [[V; 2]; P]) {
    for (sum, addend) in sums.iter_mut().zip(addends) {
        *sum = [sum[0].add(addend[0]), sum[1].add(addend[1])];
    }
}

/// Adds each row to one of the `R` slots of its group, and returns the bitwise OR of their counts.
pub(super) struct Scatter<
    'a,
    L,
    T,
    const C: usize,
    const P: usize,
    const R: usize,
    const PREFETCH: bool,
> {
    pub(super) block: Block<'a, L, T, C, P>,
    /// May go on past the block, to show which slots come next.
    pub(super) groups: &'a [u32],
    pub(super) slots: &'a mut [Slot<P>],
}

impl<
    L: Layout<C, P>,
    T: Value,
    const C: usize,
    const P: usize,
    const R: usize,
    const PREFETCH: bool,
> Kernel for Scatter<'_, L, T, C, P, R, PREFETCH>
{
    type Output = u64;

    #[inline(always)]
    fn run<V: Vector>(mut self) -> u64 {
        let (slots, _) = self.slots.as_chunks_mut::<R>();
        let (rounds, rest) = self.groups[..self.block.columns[0].len()].as_chunks::<LANES>();
        let mut counts = V::load_pair([0; 2]);
        for (round, groups) in rounds.iter().enumerate() {
            let row = round * LANES;
            if PREFETCH
                && let Some(coming) = self
                    .groups
                    .get(row + PREFETCH_ROWS..row + PREFETCH_ROWS + LANES)
            {
                for &group in coming {
                    let pairs: *const Pair = slots.as_ptr().wrapping_add(group as usize).cast();
                    V::prefetch(pairs);
                    V::prefetch(pairs.wrapping_add(P - 1));
                }
            }
            let addends = self.block.addends::<V>(row, LANES);
            for (lane, &group) in groups.iter().enumerate() {
                counts = V::or_pairs(
                    counts,
                    add_lane(&mut slots[group as usize][lane % R], &addends, lane),
                );
            }
        }
        if !rest.is_empty() {
            let addends = self.block.addends::<V>(rounds.len() * LANES, rest.len());
            for (lane, &group) in rest.iter().enumerate() {
                counts = V::or_pairs(
                    counts,
                    add_lane(&mut slots[group as usize][lane % R], &addends, lane),
                );
            }
        }
        Slot([V::store_pair(counts)]).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ExactCovariance;
    use crate::grouped::vector::dispatch;

    fn assert_same_as_portable<T: Value>(values: &[T], window: Window) {
        let groups: Vec<u32> = (0..values.len() as u32).map(|row| row * row % 3).collect();
        let [best, portable] = [true, false].map(|is_best| {
            let (mut slots, mut misfits) = ([Slot::EMPTY; 3], Misfits::NONE);
            let columns = [&values[1..], &values[..values.len() - 1]];
            let block = Block::<ExactCovariance, T, 2, 8>::new(columns, [window; 2], &mut misfits);
            let kernel = Scatter::<_, _, 2, 8, 1, true> {
                block,
                groups: &groups,
                slots: &mut slots,
            };
            let counts = if is_best {
                dispatch(kernel)
            } else {
                kernel.run::<Portable>()
            };
            (counts, slots, misfits.rows().to_vec())
        });
        assert!(best.0 > 0 && !best.2.is_empty());
        assert_eq!(best, portable);
    }

    #[test]
    fn every_kind_of_vector_gives_the_same_slots() {
        let mut floats: Vec<f64> = (-40..59).map(|power| (-1.7f64).powi(power)).collect();
        floats.extend([f64::NAN, 0.0, -0.0, f64::INFINITY, 5e-324]);
        assert_same_as_portable(&floats, Window::around(&floats));
        assert_same_as_portable(
            &(0..39).map(|power| (-3i64).pow(power)).collect::<Vec<_>>(),
            Window::INTEGERS,
        );
    }
}
