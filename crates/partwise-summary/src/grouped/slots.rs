//! The table behind all three summaries: slots in front, real summaries for what they cannot hold.

use std::array;

use super::Numbers;
use super::kernels::{self, Addends, BLOCK_ROWS, REPLICAS, Slot};
use super::layout::Layout;
use super::window::{COUNT_BITS, Value, Window};

/// Up to this many groups, each has [`REPLICAS`] slots.
const FEW_GROUPS: usize = 32;
/// A slot is emptied once it counts this many rows, so the next block cannot overflow it.
const FULL: u64 = 1 << (COUNT_BITS - 1);

/// The groups of a block's rows.
#[derive(Clone, Copy)]
enum Groups<'a> {
    One(u32),
    Each(&'a [u32]),
}

pub(super) struct Slots<L, const C: usize, const P: usize> {
    group_count: usize,
    /// Allocated by the first update: a table that only merges needs none.
    slots: Vec<Slot<P>>,
    replicas: usize,
    windows: [Window; C],
    /// How many more rows may miss the windows before those are chosen anew.
    misfit_allowance: usize,
    summaries: Summaries<L>,
}

impl<L, const C: usize, const P: usize> Default for Slots<L, C, P> {
    fn default() -> Self {
        Self {
            group_count: 0,
            slots: Vec::new(),
            replicas: REPLICAS,
            windows: [Window::INTEGERS; C],
            misfit_allowance: 0,
            summaries: Summaries {
                states: Vec::new(),
                heap_bytes: 0,
            },
        }
    }
}

impl<L: Layout<C, P>, const C: usize, const P: usize> Slots<L, C, P> {
    pub(super) fn resize(&mut self, group_count: usize) {
        self.group_count = self.group_count.max(group_count);
    }

    pub(super) fn update(&mut self, groups: &[u32], columns: &[Numbers]) {
        let columns = self.prepare(columns, groups.len());
        let mut addends = [[[0; 2]; BLOCK_ROWS]; P];
        for (block, groups) in groups.chunks(BLOCK_ROWS).enumerate() {
            let start = block * BLOCK_ROWS;
            let columns = columns.map(|column| column.slice(start..start + groups.len()));
            // Sorted input would otherwise make every row wait for the one before it.
            let is_run =
                groups[0] == groups[groups.len() - 1] && groups[1..] == groups[..groups.len() - 1];
            self.add_block(
                if is_run {
                    Groups::One(groups[0])
                } else {
                    Groups::Each(groups)
                },
                columns,
                &mut addends,
            );
        }
    }

    pub(super) fn update_one(&mut self, group: u32, columns: &[Numbers]) {
        let rows = columns[0].len();
        let columns = self.prepare(columns, rows);
        let mut addends = [[[0; 2]; BLOCK_ROWS]; P];
        for start in (0..rows).step_by(BLOCK_ROWS) {
            let columns = columns.map(|column| column.slice(start..rows.min(start + BLOCK_ROWS)));
            self.add_block(Groups::One(group), columns, &mut addends);
        }
    }

    pub(super) fn merge(&mut self, groups: &[u32], others: &[L]) {
        assert_eq!(groups.len(), others.len(), "one group per summary");
        self.summaries.grow(self.group_count);
        for (&group, other) in groups.iter().zip(others) {
            self.summaries.merge(group as usize, other);
        }
    }

    pub(super) fn into_summaries(mut self) -> Vec<L> {
        // Groups that have no summary yet get theirs in one write.
        let merged = if self.replicas == 1 {
            self.summaries.states.len().min(self.slots.len())
        } else {
            self.slots.len()
        };
        (0..merged).for_each(|slot| self.empty(slot));
        let mut states = self.summaries.states;
        states.reserve_exact(self.group_count - states.len());
        states.extend(
            self.slots[merged..]
                .iter()
                .map(|slot| summary_of::<L, C, P>(slot, self.windows)),
        );
        states.resize_with(self.group_count, L::default);
        states
    }

    pub(super) fn bytes(&self) -> usize {
        let Summaries { states, heap_bytes } = &self.summaries;
        self.slots.capacity() * size_of::<Slot<P>>()
            + states.capacity() * size_of::<L>()
            + heap_bytes
    }

    /// Checks the columns, and gives every group its slots.
    fn prepare<'a>(&mut self, columns: &[Numbers<'a>], rows: usize) -> [Numbers<'a>; C] {
        assert!(
            columns.iter().all(|column| column.len() == rows),
            "one value per row"
        );
        if self.replicas > 1 && self.group_count > FEW_GROUPS {
            self.empty_all();
            self.replicas = 1;
        }
        self.slots
            .resize(self.group_count * self.replicas, Slot::EMPTY);
        columns
            .try_into()
            .expect("as many columns as the table takes")
    }

    fn add_block(&mut self, groups: Groups, columns: [Numbers; C], addends: &mut Addends<P>) {
        let in_integers = self.windows == [Window::INTEGERS; C];
        let done = match columns[..] {
            [Numbers::Floats(x)] => self.add_fitting(groups, [x; C], addends),
            [Numbers::Integers(x)] if in_integers => self.add_fitting(groups, [x; C], addends),
            [Numbers::Wide(x)] if in_integers => self.add_fitting(groups, [x; C], addends),
            _ => false,
        };
        if !done {
            self.add_as_floats(groups, columns, addends);
        }
    }

    /// Adds the block if all its rows fit the windows, and tells whether they did.
    fn add_fitting<V: Value>(
        &mut self,
        groups: Groups,
        columns: [&[V]; C],
        addends: &mut Addends<P>,
    ) -> bool {
        match groups {
            Groups::One(group) => {
                kernels::reduce::<L, V, C, P>(columns, self.windows).is_some_and(|sums| {
                    let slot = group as usize * self.replicas;
                    self.slots[slot].add(sums.0);
                    if self.slots[slot].count() >= FULL {
                        self.empty(slot);
                    }
                    true
                })
            }
            Groups::Each(groups) => {
                let all_fit = kernels::cut::<L, V, C, P>(columns, self.windows, addends);
                if all_fit {
                    self.scatter(groups, addends);
                }
                all_fit
            }
        }
    }

    /// Adds any block: columns of mixed kinds, and rows outside the windows.
    #[inline(never)]
    fn add_as_floats(&mut self, groups: Groups, columns: [Numbers; C], addends: &mut Addends<P>) {
        let mut buffers = [[0.0; BLOCK_ROWS]; C];
        let mut spare = buffers.iter_mut();
        let floats =
            columns.map(|column| as_floats(column, spare.next().expect("a buffer per column")));
        let one_group;
        let groups = match groups {
            Groups::Each(groups) => groups,
            Groups::One(group) => {
                if self.add_fitting(groups, floats, addends) {
                    return;
                }
                one_group = [group; BLOCK_ROWS];
                &one_group[..floats[0].len()]
            }
        };
        if self.misfit_allowance == 0 {
            self.review_windows(floats);
        }
        if !kernels::cut::<L, f64, C, P>(floats, self.windows, addends) {
            for (row, &group) in groups.iter().enumerate() {
                if (0..C).all(|column| floats[column][row].cut(self.windows[column]).fits) {
                    continue;
                }
                addends.iter_mut().for_each(|plane| plane[row] = [0; 2]);
                self.summaries.grow(group as usize + 1);
                self.summaries.change(group as usize, |state| {
                    state.update_row(columns.map(|column| column.get(row)))
                });
                self.misfit_allowance = self.misfit_allowance.saturating_sub(1);
            }
        }
        self.scatter(groups, addends);
    }

    /// Moves each window that another would beat on this block.
    fn review_windows(&mut self, columns: [&[f64]; C]) {
        let windows = array::from_fn(|column| {
            let values = columns[column];
            let misfits = |window: &Window| {
                values
                    .iter()
                    .filter(|value| !value.cut(*window).fits)
                    .count()
            };
            let (current, best) = (self.windows[column], Window::around(values));
            std::cmp::min_by_key(current, best, misfits)
        });
        if windows != self.windows {
            self.empty_all();
            self.windows = windows;
        }
        // A move visits every slot, so it must be earned by a like number of slow rows.
        self.misfit_allowance = BLOCK_ROWS + self.slots.len() / 8;
    }

    fn scatter(&mut self, groups: &[u32], addends: &Addends<P>) {
        let counts = match self.replicas {
            1 => kernels::scatter::<P, 1>(&mut self.slots, groups, addends),
            _ => kernels::scatter::<P, REPLICAS>(&mut self.slots, groups, addends),
        };
        if counts >= FULL {
            for (row, &group) in groups.iter().enumerate() {
                let slot = group as usize * self.replicas + (row & (self.replicas - 1));
                // Taking the half-full ones too makes this search rare.
                if self.slots[slot].count() >= FULL / 2 {
                    self.empty(slot);
                }
            }
        }
    }

    fn empty_all(&mut self) {
        (0..self.slots.len()).for_each(|slot| self.empty(slot));
    }

    /// Moves the rows of a slot to its group's summary.
    fn empty(&mut self, slot: usize) {
        if self.slots[slot].count() > 0 {
            let sums = std::mem::replace(&mut self.slots[slot], Slot::EMPTY);
            let group = slot >> self.replicas.ilog2();
            self.summaries.grow(group + 1);
            self.summaries
                .merge(group, &summary_of::<L, C, P>(&sums, self.windows));
        }
    }
}

#[inline]
fn summary_of<L: Layout<C, P>, const C: usize, const P: usize>(
    slot: &Slot<P>,
    windows: [Window; C],
) -> L {
    // The addend of a row of zeros is nothing but anchors.
    let anchors = L::addend(windows.map(|window| 0.0.cut(window)));
    let mut sums = *slot;
    sums.add(
        anchors.map(|pair| pair.map(|anchor| anchor.wrapping_mul(slot.count()).wrapping_neg())),
    );
    L::from_sums(slot.count(), sums.0, windows)
}

/// The column as floats. An integer that might round becomes NaN, which fits no window.
fn as_floats<'a>(column: Numbers<'a>, buffer: &'a mut [f64; BLOCK_ROWS]) -> &'a [f64] {
    fn convert<'a, T: Copy + TryInto<i64>>(integers: &[T], floats: &'a mut [f64]) -> &'a [f64] {
        for (float, &integer) in floats.iter_mut().zip(integers) {
            let exact = integer
                .try_into()
                .ok()
                .filter(|integer| integer.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS);
            *float = exact.map_or(f64::NAN, |integer| integer as f64);
        }
        &floats[..integers.len()]
    }
    match column {
        Numbers::Floats(values) => values,
        Numbers::Integers(values) => convert(values, buffer),
        Numbers::Wide(values) => convert(values, buffer),
    }
}

/// The summaries of the first groups, as far as any needs one.
struct Summaries<L> {
    states: Vec<L>,
    heap_bytes: usize,
}

impl<L: crate::Summary + Default> Summaries<L> {
    #[inline]
    fn grow(&mut self, group_count: usize) {
        if self.states.len() < group_count {
            self.states.resize_with(group_count, L::default);
        }
    }

    #[inline]
    fn change(&mut self, group: usize, change: impl FnOnce(&mut L)) {
        let state = &mut self.states[group];
        let before = state.heap_bytes();
        change(state);
        self.heap_bytes = self.heap_bytes + state.heap_bytes() - before;
    }

    #[inline]
    fn merge(&mut self, group: usize, other: &L) {
        self.change(group, |state| {
            state
                .merge(other)
                .expect("exact summaries have no parameters to differ")
        });
    }
}
