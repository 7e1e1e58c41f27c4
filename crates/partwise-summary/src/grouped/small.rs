//! A table in front of the slots, for integers that fit 16 bits: counts, codes, ratings.
//!
//! Their sums need no limbs, so a group takes a third to a half of the room, and a row a few plain
//! additions.

use std::array::from_fn;

use super::Numbers;
use super::vector::{Kernel, Vector, dispatch};
use crate::exact::{I256, Products, Total};
use crate::{ExactCovariance, ExactSum, ExactVariance};

/// A group's first word counts its rows in this many bits, below their sum. Fewer than `2^24`
/// values of at most `2^15` leave that sum within 40 bits, and a sum of products within 55.
const COUNT_BITS: u32 = 24;
const MOST_ROWS: usize = (1 << COUNT_BITS) - 1;

/// A summary of `C` columns that `W` words hold while its values are small.
pub(super) trait Small<const C: usize, const W: usize> {
    /// What a row adds to its group's words.
    fn words(row: [i64; C]) -> [i64; W];

    fn from_words(words: [i64; W]) -> Self;
}

fn count_of(first_word: i64) -> u64 {
    first_word as u64 & MOST_ROWS as u64
}

fn products(sum: i64) -> Products {
    Products::Narrow {
        mantissa: I256::from(i128::from(sum)),
        exponent: 0,
    }
}

impl Small<1, 1> for ExactSum {
    #[inline(always)]
    fn words([x]: [i64; 1]) -> [i64; 1] {
        [(x << COUNT_BITS) + 1]
    }

    #[inline]
    fn from_words([x]: [i64; 1]) -> Self {
        Self {
            count: count_of(x),
            total: Total::new((x >> COUNT_BITS).into(), 0),
        }
    }
}

impl Small<1, 2> for ExactVariance {
    #[inline(always)]
    fn words([x]: [i64; 1]) -> [i64; 2] {
        [ExactSum::words([x])[0], x * x]
    }

    #[inline]
    fn from_words([x, squares]: [i64; 2]) -> Self {
        Self {
            sum: ExactSum::from_words([x]),
            squares: products(squares),
        }
    }
}

impl Small<2, 5> for ExactCovariance {
    #[inline(always)]
    fn words([x, y]: [i64; 2]) -> [i64; 5] {
        let ([x_sum, xx], [y_sum, yy]) = (ExactVariance::words([x]), ExactVariance::words([y]));
        [x_sum, xx, y_sum, yy, x * y]
    }

    #[inline]
    fn from_words([x, xx, y, yy, xy]: [i64; 5]) -> Self {
        Self {
            x: ExactVariance::from_words([x, xx]),
            y: ExactVariance::from_words([y, yy]),
            products: products(xy),
        }
    }
}

#[derive(Default)]
pub(super) struct SmallSums<const W: usize> {
    words: Vec<[i64; W]>,
    rows: usize,
}

impl<const W: usize> SmallSums<W> {
    pub(super) fn has_room_for(&self, rows: usize) -> bool {
        self.rows + rows <= MOST_ROWS
    }

    /// Adds the rows to `group_count` groups if they are all small integers, and says so.
    pub(super) fn try_add<S: Small<C, W>, const C: usize>(
        &mut self,
        group_count: usize,
        groups: &[u32],
        columns: &[Numbers],
    ) -> bool {
        let mut integers = [&[][..]; C];
        for (integers, column) in integers.iter_mut().zip(columns) {
            if let Numbers::Integers(values) = *column
                && dispatch(AreSmall(values))
            {
                *integers = values;
            }
        }
        let is_whole = integers.iter().all(|values| values.len() == groups.len());
        if !is_whole || columns.len() != C || !self.has_room_for(groups.len()) {
            return false;
        }
        self.rows += groups.len();
        self.words.resize(group_count, [0; W]);
        let words = &mut self.words[..];
        let mut add = |group: u32, row: [i64; C]| {
            for (word, addend) in words[group as usize].iter_mut().zip(S::words(row)) {
                *word += addend;
            }
        };
        let (rounds, rest) = groups.as_chunks::<4>();
        let columns = integers.map(|values| &values.as_chunks::<4>().0[..rounds.len()]);
        for (round, groups) in rounds.iter().enumerate() {
            let rows: [_; C] = from_fn(|column| columns[column][round]);
            for (lane, &group) in groups.iter().enumerate() {
                add(group, from_fn(|column| rows[column][lane]));
            }
        }
        for (row, &group) in (4 * rounds.len()..).zip(rest) {
            add(group, from_fn(|column| integers[column][row]));
        }
        true
    }

    /// Empties the table into the summaries of the first groups.
    pub(super) fn take<S: Small<C, W>, const C: usize>(&mut self) -> impl Iterator<Item = S> {
        std::mem::take(self).words.into_iter().map(S::from_words)
    }

    pub(super) fn bytes(&self) -> usize {
        self.words.capacity() * size_of::<[i64; W]>()
    }
}

/// A kernel only so that the compiler may use the widest vectors.
struct AreSmall<'a>(&'a [i64]);

impl Kernel for AreSmall<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Vector>(self) -> bool {
        for chunk in self.0.chunks(512) {
            let mut bits = 0;
            for value in chunk {
                bits |= value.wrapping_add(1 << 15);
            }
            if bits >> 16 != 0 {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Number;

    #[test]
    fn the_most_rows_of_the_largest_values_fit() {
        for value in [i16::MIN, i16::MAX].map(i64::from) {
            let words = ExactVariance::words([value]).map(|word| word * MOST_ROWS as i64);
            let summary = ExactVariance::from_words(words);
            let total = Number::from(value * MOST_ROWS as i64);
            assert_eq!(summary.sum, ExactSum::from_total(MOST_ROWS as u64, total));
            assert_eq!(summary.var_pop(0), Some(0.0));
        }
    }

    #[test]
    fn refuses_larger_values_and_more_rows() {
        let mut table = SmallSums {
            words: Vec::new(),
            rows: MOST_ROWS - 2,
        };
        let mut add = |x| table.try_add::<ExactSum, 1>(1, &[0], &[Numbers::Integers(&[x])]);
        let taken = [32_768, -32_769, i64::MAX, 32_767, -32_768, 0].map(&mut add);
        assert_eq!(taken, [false, false, false, true, true, false]);
    }
}
