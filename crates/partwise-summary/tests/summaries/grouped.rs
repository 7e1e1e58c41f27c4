//! Tables against one summary per group, updated row by row.

use std::fmt::Debug;

use partwise_summary::grouped::{Covariances, Numbers, Sums, Table, Variances};
use partwise_summary::{ExactCovariance, ExactSum, ExactVariance, Number, Summary};

use crate::random::Random;

enum Column {
    Floats(Vec<f64>),
    Integers(Vec<i64>),
    Wide(Vec<i128>),
}

const KINDS: usize = 14;

impl Column {
    fn of_kind(kind: usize, rows: usize, random: &mut Random) -> Self {
        let mut floats = |value: &dyn Fn(&mut Random) -> f64| {
            Self::Floats((0..rows).map(|_| value(random)).collect())
        };
        let rarely = |random: &mut Random, rare: f64| {
            if random.below(300) == 0 {
                rare
            } else {
                random.unit()
            }
        };
        match kind {
            0 => floats(&|random| random.below(10_000) as f64 / 100.0),
            1 => floats(&|random| (random.unit() - 0.5) * 10f64.powf(10.0 * random.unit())),
            2 => floats(&|random| [0.0, -0.0, 1.0, -2.5][random.below(4)]),
            3 => floats(&|random| random.unit() * 1e-140),
            4 => floats(&|random| random.unit() * 1e140),
            5 => floats(&|random| rarely(random, 5e-324)),
            6 => floats(&|random| rarely(random, f64::INFINITY)),
            // The largest limbs that the first window takes.
            7 => floats(&|_| ((1u64 << 50) as f64).next_down()),
            8 => floats(&|random| [0.5, 2f64.powi(-40) - 0.5][usize::from(random.below(99) == 0)]),
            9 => Self::Integers(vec![-1 << 50; rows]),
            10 => Self::Integers((0..rows).map(|_| random.below(200) as i64 - 100).collect()),
            11 => Self::Integers(
                (0..rows)
                    .map(|_| random.bits() as i64 >> random.below(20))
                    .collect(),
            ),
            12 => Self::Wide(
                (0..rows)
                    .map(|_| i128::from(random.bits() as i32))
                    .collect(),
            ),
            _ => Self::Wide(
                (0..rows)
                    .map(|_| i128::from(random.bits() as i8) << (64 * random.below(2)))
                    .collect(),
            ),
        }
    }

    fn numbers(&self) -> Numbers<'_> {
        match self {
            Self::Floats(values) => Numbers::Floats(values),
            Self::Integers(values) => Numbers::Integers(values),
            Self::Wide(values) => Numbers::Wide(values),
        }
    }

    fn get(&self, row: usize) -> Number {
        match self {
            Self::Floats(values) => values[row].into(),
            Self::Integers(values) => values[row].into(),
            Self::Wide(values) => values[row].into(),
        }
    }
}

/// Feeds batches of (kind, rows, group count) to a table and to plain summaries.
fn compare<T, I>(
    batches: &[(usize, usize, usize)],
    random: &mut Random,
    item: fn(&[Column], usize) -> I,
) where
    T: Table<Summary: Summary<Item = I> + Default + PartialEq + Debug>,
{
    let mut table = T::default();
    let mut expected = Vec::<T::Summary>::new();
    for &(kind, rows, group_count) in batches {
        table.resize(group_count);
        expected.resize_with(group_count.max(expected.len()), Default::default);
        let columns: Vec<_> = (0..T::COLUMNS)
            .map(|column| Column::of_kind((kind + 7 * column) % KINDS, rows, random))
            .collect();
        let numbers: Vec<_> = columns.iter().map(Column::numbers).collect();
        // Most rows go to one group, so that its slot fills up.
        let group = |_| {
            if random.below(8) == 0 {
                random.below(group_count) as u32
            } else {
                0
            }
        };
        let mut groups: Vec<u32> = (0..rows).map(group).collect();
        if group_count == 1 || random.below(8) == 0 {
            groups.fill(group_count as u32 - 1);
            table.update_one(group_count as u32 - 1, &numbers);
        } else {
            table.update(&groups, &numbers);
        }
        groups
            .iter()
            .enumerate()
            .for_each(|(row, &group)| expected[group as usize].update(&item(&columns, row)));
        if random.below(4) == 0 {
            let (target, other) = (random.below(group_count), expected[0].clone());
            expected[target].merge(&other).unwrap();
            table.merge(&[target as u32], &[other]);
        }
    }
    assert_eq!(table.into_summaries(), expected, "{batches:?}");
}

fn compare_all(batches: &[(usize, usize, usize)], random: &mut Random) {
    compare::<Sums, _>(batches, random, |columns, row| columns[0].get(row));
    compare::<Variances, _>(batches, random, |columns, row| columns[0].get(row));
    compare::<Covariances, _>(batches, random, |columns, row| {
        (columns[0].get(row), columns[1].get(row))
    });
}

#[test]
fn slots_never_overflow() {
    let mut random = Random(1);
    for kind in [0, 1, 7, 8, 9] {
        compare_all(&[(kind, 4500, 1)], &mut random);
        compare_all(&[(kind, 5500, 40)], &mut random);
    }
}

#[test]
fn kinds_and_sizes_may_change_between_batches() {
    let mut random = Random(2);
    for first in 0..2 * KINDS {
        let mut batches = vec![(first % KINDS, 300, 1 + random.below(5))];
        batches
            .extend((0..3).map(|_| (random.below(KINDS), random.below(400), 1 + random.below(50))));
        compare_all(&batches, &mut random);
    }
}

#[test]
fn values_of_any_magnitude_share_a_column() {
    let mut random = Random(3);
    for orders in [25.0, 140.0] {
        let values: Vec<f64> = (0..8000)
            .map(|_| 10f64.powf(orders * random.unit()))
            .collect();
        let groups: Vec<u32> = (0..8000).map(|row| row % 3).collect();
        let (mut table, mut expected) = (Variances::default(), vec![ExactVariance::default(); 3]);
        table.resize(3);
        table.update(&groups, &[Numbers::Floats(&values)]);
        table.update_one(1, &[Numbers::Floats(&values)]);
        for (&group, &value) in groups.iter().zip(&values) {
            expected[group as usize].update(&value.into());
            expected[1].update(&value.into());
        }
        assert_eq!(table.into_summaries(), expected);
    }
}

#[test]
fn tables_beyond_the_cache_give_the_same() {
    compare_all(&[(1, 700, 40_000), (10, 701, 40_001)], &mut Random(4));
}

#[test]
fn small_integers_give_the_same_alone_and_between_others() {
    let mut random = Random(5);
    let values = [-32_768, 32_767, 0, 3, 32_768];
    let (mut table, mut expected) = (Covariances::default(), Vec::new());
    for (group_count, choices) in [(8, 4), (50, 4), (60, 5), (70, 4)] {
        table.resize(group_count);
        expected.resize_with(group_count, ExactCovariance::default);
        let [x, y] = [(); 2].map(|()| [(); 500].map(|()| values[random.below(choices)]));
        let groups = [(); 500].map(|()| random.below(group_count) as u32);
        table.update(&groups, &[Numbers::Integers(&x), Numbers::Integers(&y)]);
        for (row, &group) in groups.iter().enumerate() {
            expected[group as usize].update(&(x[row].into(), y[row].into()));
        }
    }
    assert_eq!(table.into_summaries(), expected);
}

#[test]
fn groups_without_rows_are_empty() {
    let mut table = Sums::default();
    table.resize(100);
    table.update(&[1], &[Numbers::Floats(&[0.1])]);
    table.resize(200);
    let mut expected = vec![ExactSum::default(); 200];
    expected[1] = ExactSum::from_total(1, 0.1.into());
    assert_eq!(table.into_summaries(), expected);
}
