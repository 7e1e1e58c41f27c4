//! The table behind all three summaries: slots in front, real summaries for what they cannot hold.

use std::array;

use super::Numbers;
use super::kernels::{BLOCK_ROWS, Block, Misfits, Reduce, Scatter, Slot};
use super::layout::Layout;
use super::summaries::Summaries;
use super::vector::{LANES, dispatch};
use super::window::{COUNT_BITS, Value, Window};

/// Up to this many groups, each has a slot per lane, so that a row need not wait for the last one.
pub(super) const FEW_GROUPS: usize = 32;
/// Slots that take more than a second-level cache are prefetched.
const CACHE_BYTES: usize = 512 << 10;
/// A slot is emptied once it counts this many rows, so the next block cannot overflow it.
const FULL: u64 = 1 << (COUNT_BITS - 1);
/// How many tables may stand behind the first. Each window spans 11 orders of magnitude.
const MOST_ANNEXES: usize = 3;

/// The groups of the rows from a block's first on.
#[derive(Clone, Copy)]
enum Groups<'a> {
    One(u32),
    Each(&'a [u32]),
}

impl Groups<'_> {
    fn of(self, row: usize) -> u32 {
        match self {
            Self::One(group) => group,
            Self::Each(groups) => groups[row],
        }
    }
}

pub(super) struct Slots<L, const C: usize, const P: usize> {
    group_count: usize,
    /// Allocated by the first update: a table that only merges needs none.
    slots: Vec<Slot<P>>,
    replicas: usize,
    windows: [Window; C],
    anchors: Slot<P>,
    reviews: u32,
    /// How many more rows may miss the windows before those are reviewed.
    misfit_allowance: usize,
    /// A table with other windows, for columns whose values are too diverse for one.
    annex: Option<Box<Self>>,
    annexes_allowed: usize,
    summaries: Summaries<L>,
}

impl<L: Layout<C, P>, const C: usize, const P: usize> Default for Slots<L, C, P> {
    fn default() -> Self {
        let windows = [Window::INTEGERS; C];
        Self {
            group_count: 0,
            slots: Vec::new(),
            replicas: LANES,
            windows,
            anchors: Slot::anchors::<L, C>(windows),
            reviews: 0,
            misfit_allowance: 0,
            annex: None,
            annexes_allowed: MOST_ANNEXES,
            summaries: Summaries::default(),
        }
    }
}

impl<L: Layout<C, P>, const C: usize, const P: usize> Slots<L, C, P> {
    pub(super) fn resize(&mut self, group_count: usize) {
        self.group_count = self.group_count.max(group_count);
    }

    pub(super) fn group_count(&self) -> usize {
        self.group_count
    }

    pub(super) fn update(&mut self, groups: &[u32], columns: &[Numbers]) {
        self.add_blocks(groups.len(), columns, |start, end| {
            // Sorted input would otherwise make every row wait for the one before it.
            let is_run = groups[start] == groups[end - 1]
                && groups[start + 1..end] == groups[start..end - 1];
            if is_run {
                Groups::One(groups[start])
            } else {
                Groups::Each(&groups[start..])
            }
        });
    }

    pub(super) fn update_one(&mut self, group: u32, columns: &[Numbers]) {
        self.add_blocks(columns[0].len(), columns, |_, _| Groups::One(group));
    }

    pub(super) fn merge(&mut self, groups: &[u32], others: &[L]) {
        assert_eq!(groups.len(), others.len(), "one group per summary");
        self.summaries.grow(self.group_count);
        for (&group, other) in groups.iter().zip(others) {
            self.summaries.merge(group as usize, other);
        }
    }

    /// Merges `others` into the first groups, in order.
    pub(super) fn merge_first(&mut self, others: impl Iterator<Item = L>) {
        self.summaries.merge_first(others);
    }

    pub(super) fn into_summaries(mut self) -> Vec<L> {
        if let Some(annex) = self.annex.take() {
            self.merge_first(annex.into_summaries().into_iter());
        }
        // Groups that have no summary yet get theirs in one write.
        let merged = if self.replicas == 1 {
            self.summaries.states.len().min(self.slots.len())
        } else {
            self.slots.len()
        };
        (0..merged).for_each(|slot| self.empty(slot));
        let mut states = std::mem::take(&mut self.summaries.states);
        states.reserve_exact(self.group_count - states.len());
        states.extend(
            self.slots[merged..]
                .iter()
                .map(|slot| self.summary_of(slot)),
        );
        states.resize_with(self.group_count, L::default);
        states
    }

    pub(super) fn bytes(&self) -> usize {
        self.slots.capacity() * size_of::<Slot<P>>()
            + self.summaries.bytes()
            + self.annex.as_deref().map_or(0, Self::bytes)
    }

    fn add_blocks<'a>(
        &mut self,
        rows: usize,
        columns: &[Numbers],
        groups_of: impl Fn(usize, usize) -> Groups<'a>,
    ) {
        let columns: [Numbers; C] = columns
            .try_into()
            .expect("as many columns as the table takes");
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
        let mut misfits = Misfits::NONE;
        for start in (0..rows).step_by(BLOCK_ROWS) {
            let end = rows.min(start + BLOCK_ROWS);
            self.add_block(
                groups_of(start, end),
                columns.map(|column| column.slice(start..end)),
                &mut misfits,
            );
        }
    }

    fn add_block(&mut self, groups: Groups, columns: [Numbers; C], misfits: &mut Misfits) {
        if self.misfit_allowance == 0 {
            with_floats(columns, |floats| self.review_windows(floats));
        }
        let in_integers = self.windows == [Window::INTEGERS; C];
        match columns[..] {
            [Numbers::Floats(x)] => self.add_fitting(groups, [x; C], misfits),
            [Numbers::Integers(x)] if in_integers => self.add_fitting(groups, [x; C], misfits),
            [Numbers::Wide(x)] if in_integers => self.add_fitting(groups, [x; C], misfits),
            _ => with_floats(columns, |floats| self.add_fitting(groups, floats, misfits)),
        }
        if !misfits.rows().is_empty() {
            self.add_misfits(groups, columns, misfits.rows());
        }
    }

    /// Adds the rows that fit the windows, and lists the others.
    fn add_fitting<T: Value>(&mut self, groups: Groups, columns: [&[T]; C], misfits: &mut Misfits) {
        let block = Block::<L, T, C, P>::new(columns, self.windows, misfits);
        let slots = &mut self.slots[..];
        let groups = match groups {
            Groups::Each(groups) => groups,
            Groups::One(group) => {
                let slot = group as usize * self.replicas;
                dispatch(Reduce {
                    block,
                    slot: &mut slots[slot],
                });
                return self.empty_from(FULL, slot);
            }
        };
        let counts = if self.replicas > 1 {
            dispatch(Scatter::<L, T, C, P, LANES, false> {
                block,
                groups,
                slots,
            })
        } else if size_of_val(slots) <= CACHE_BYTES {
            dispatch(Scatter::<L, T, C, P, 1, false> {
                block,
                groups,
                slots,
            })
        } else {
            dispatch(Scatter::<L, T, C, P, 1, true> {
                block,
                groups,
                slots,
            })
        };
        if counts >= FULL {
            for (row, &group) in groups[..columns[0].len()].iter().enumerate() {
                // Taking the half-full slots too makes this search rare.
                self.empty_from(
                    FULL / 2,
                    group as usize * self.replicas + (row & (self.replicas - 1)),
                );
            }
        }
    }

    #[inline(never)]
    fn add_misfits(&mut self, groups: Groups, columns: [Numbers; C], rows: &[u16]) {
        self.misfit_allowance = self.misfit_allowance.saturating_sub(rows.len());
        let rows = rows.iter().map(|&row| usize::from(row));
        if let Some(annex) = &mut self.annex
            && let Some(values) = gather_floats(columns, rows.clone())
        {
            annex.resize(self.group_count);
            let groups: Vec<u32> = rows.map(|row| groups.of(row)).collect();
            return annex.update(
                &groups,
                &values.each_ref().map(|values| Numbers::Floats(values)),
            );
        }
        for row in rows {
            let group = groups.of(row) as usize;
            self.summaries.grow(group + 1);
            self.summaries.change(group, |state| {
                state.update_row(columns.map(|column| column.get(row)))
            });
        }
    }

    /// Moves each window that another would clearly beat on this block, and opens an annex if many
    /// of its values still would not fit.
    fn review_windows(&mut self, columns: [&[f64]; C]) {
        let misfits = |column: usize, window: Window| {
            columns[column]
                .iter()
                .filter(|value| value.is_finite() && !window.holds(**value))
                .count()
        };
        let mut most_misfits = 0;
        let windows = array::from_fn(|column| {
            let current = (self.windows[column], misfits(column, self.windows[column]));
            if current.1 == 0 {
                return current.0;
            }
            let best = Window::around(columns[column]);
            let best = (best, misfits(column, best));
            let (window, misfits) = if 2 * best.1 < current.1 || self.reviews == 0 {
                best
            } else {
                current
            };
            most_misfits = most_misfits.max(misfits);
            window
        });
        if windows != self.windows {
            self.empty_all();
            self.windows = windows;
            self.anchors = Slot::anchors::<L, C>(windows);
        }
        if most_misfits > columns[0].len() / 64 && self.reviews > 0 && self.annexes_allowed > 0 {
            self.annex.get_or_insert_with(|| {
                Box::new(Self {
                    annexes_allowed: self.annexes_allowed - 1,
                    ..Self::default()
                })
            });
        }
        // A move visits every slot, so it must be earned by a like number of slow rows.
        self.misfit_allowance = (BLOCK_ROWS << self.reviews) / 2 + self.slots.len() / 8;
        self.reviews = (self.reviews + 1).min(8);
    }

    fn empty_all(&mut self) {
        (0..self.slots.len()).for_each(|slot| self.empty(slot));
    }

    #[inline]
    fn empty_from(&mut self, count: u64, slot: usize) {
        if self.slots[slot].count() >= count {
            self.empty(slot);
        }
    }

    /// Moves the rows of a slot to its group's summary.
    fn empty(&mut self, slot: usize) {
        if self.slots[slot].count() > 0 {
            let summary = self.summary_of(&self.slots[slot]);
            self.slots[slot] = Slot::EMPTY;
            let group = slot >> self.replicas.ilog2();
            self.summaries.grow(group + 1);
            self.summaries.merge(group, &summary);
        }
    }

    #[inline]
    fn summary_of(&self, slot: &Slot<P>) -> L {
        L::from_sums(slot.count(), slot.net_sums(&self.anchors), self.windows)
    }
}

#[inline(never)]
fn with_floats<const C: usize>(columns: [Numbers; C], work: impl FnOnce([&[f64]; C])) {
    let mut buffers = [[0.0; BLOCK_ROWS]; C];
    let mut buffers = buffers.iter_mut();
    work(columns.map(|column| column.to_floats(buffers.next().expect("a buffer per column"))));
}

/// The given rows, if all columns hold floats.
fn gather_floats<const C: usize>(
    columns: [Numbers; C],
    rows: impl Iterator<Item = usize> + Clone,
) -> Option<[Vec<f64>; C]> {
    let gathered = columns.iter().map(|column| match column {
        Numbers::Floats(values) => Some(rows.clone().map(|row| values[row]).collect()),
        _ => None,
    });
    gathered.collect::<Option<Vec<_>>>()?.try_into().ok()
}
