//! The real summaries behind a table's slots.

use crate::Summary;

/// The summaries of the first groups, as far as any needs one.
pub(super) struct Summaries<S> {
    pub(super) states: Vec<S>,
    heap_bytes: usize,
}

impl<S> Default for Summaries<S> {
    fn default() -> Self {
        Self {
            states: Vec::new(),
            heap_bytes: 0,
        }
    }
}

impl<S: Summary + Default> Summaries<S> {
    #[inline]
    pub(super) fn grow(&mut self, group_count: usize) {
        if self.states.len() < group_count {
            self.states.resize_with(group_count, S::default);
        }
    }

    #[inline]
    pub(super) fn change(&mut self, group: usize, change: impl FnOnce(&mut S)) {
        let state = &mut self.states[group];
        let before = state.heap_bytes();
        change(state);
        self.heap_bytes = self.heap_bytes + state.heap_bytes() - before;
    }

    #[inline]
    pub(super) fn merge(&mut self, group: usize, other: &S) {
        self.change(group, |state| {
            state
                .merge(other)
                .expect("exact summaries have no parameters to differ")
        });
    }

    pub(super) fn merge_first(&mut self, mut others: impl Iterator<Item = S>) {
        for (group, other) in (0..self.states.len()).zip(&mut others) {
            self.merge(group, &other);
        }
        let counted = others.inspect(|other| self.heap_bytes += other.heap_bytes());
        self.states.extend(counted);
    }

    pub(super) fn bytes(&self) -> usize {
        self.states.capacity() * size_of::<S>() + self.heap_bytes
    }
}
