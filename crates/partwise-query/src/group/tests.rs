use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::{DictionaryArray, Int32Array, StringViewArray};

use super::*;
use crate::Value;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % bound
    }

    fn value(&mut self, ty: Type, distinct: u64) -> Value {
        let n = self.below(distinct);
        match ty {
            Type::Bool => Value::Bool(n.is_multiple_of(2)),
            Type::Float => Value::Float([0.0, -0.0, f64::NAN, -f64::NAN, n as f64][n as usize % 5]),
            Type::Text => Value::Text(format!("{n}{}", "é".repeat(n as usize % 11))),
            Type::Decimal(_) => Value::Int(i128::from(n) << if n == 7 { 80 } else { 0 }),
            Type::Date => Value::Int(i128::from(n) - 3),
            _ => Value::Int([i64::MIN + n as i64, i64::MAX - n as i64][n as usize % 2].into()),
        }
    }
}

/// A spelling of a row in which equal keys are equal.
fn spell(batch: &Batch, row: usize) -> String {
    let cell = |column: &Column| match column.value(row) {
        Value::Float(float) => format!("{},", float + 0.0),
        other => format!("{other:?},"),
    };
    batch.present().map(cell).collect()
}

fn assert_groups(batch: &Batch, groups: &[u32], keys: &Batch) {
    let spellings: Vec<_> = (0..batch.rows).map(|row| spell(batch, row)).collect();
    let found = groups.iter().map(|&group| spell(keys, group as usize));
    assert_eq!(found.collect::<Vec<_>>(), spellings);
    assert_eq!(keys.rows, HashSet::<_>::from_iter(&spellings).len());
}

#[test]
fn unequal_keys_with_one_hash_stay_apart() {
    let batch = Batch::new(4, [Column::Int(vec![5, 6, 5, 7].into())]);
    let (groups, keys) = whole::group_by_hashes(&batch, &[Type::Int], &[1, 1, 1, 2]);
    assert_groups(&batch, &groups, &keys);
}

#[test]
fn large_tables_find_keys_beyond_their_first_slot() {
    let (mut random, mut grouper) = (Random(1), Grouper::new([Type::Text]));
    let (mut batches, mut groups) = (Vec::new(), Vec::new());
    for _ in 0..10 {
        let values: Vec<_> = (0..4_000)
            .map(|_| random.value(Type::Text, 8_000))
            .collect();
        let batch = Batch::new(4_000, [Column::from_values(Type::Text, &values)]);
        groups.extend_from_slice(grouper.assign(&batch).of_row);
        batches.push(batch);
    }
    assert_groups(&Batch::concat(&batches), &groups, &grouper.into_keys());
}

#[test]
fn groups_and_hashes_agree_with_a_map() {
    let all = [
        Type::Bool,
        Type::Int,
        Type::Date,
        Type::Decimal(2),
        Type::Float,
        Type::Text,
    ];
    for seed in 0..120 {
        let mut random = Random(seed);
        let types: Vec<_> = (0..1 + seed % 3)
            .map(|_| all[random.below(6) as usize])
            .collect();
        let mut grouper = Grouper::new(types.clone());
        let mut expected = HashMap::new();
        let most_rows = if seed % 20 == 5 { 4_000 } else { 40 };
        for round in 0..8 {
            let rows = random.below(most_rows) as usize;
            let columns = types.iter().map(|&ty| {
                let with_nulls = random.below(4) == 0;
                let cell = |_| match random.below(5) {
                    0 if with_nulls => Value::Null,
                    _ => random.value(ty, 2 << (2 * round)),
                };
                Column::from_values(ty, &(0..rows).map(cell).collect::<Vec<_>>())
            });
            let batch = Batch::new(rows, columns);
            let (groups, keys) = group_whole(&batch, &types);
            assert_groups(&batch, &groups, &keys);
            let hashes = hash_rows(batch.present(), rows, 1);
            for (row, &group) in grouper.assign(&batch).of_row.iter().enumerate() {
                let first = *expected
                    .entry(spell(&batch, row))
                    .or_insert((group, hashes[row]));
                assert_eq!(first, (group, hashes[row]), "seed {seed}");
            }
        }
        let keys = grouper.into_keys();
        assert_eq!(keys.rows, expected.len(), "seed {seed}");
        for (spelling, (group, _)) in expected {
            assert_eq!(spell(&keys, group as usize), spelling, "seed {seed}");
        }
    }
}

#[test]
fn unused_dictionary_entries_form_no_group() {
    let entries = Arc::new(StringViewArray::from(vec![
        "unused",
        "b",
        "a rather long entry",
        "b",
    ]));
    let mut grouper = Grouper::new([Type::Text]);
    let mut assign = |codes: Vec<Option<i32>>| {
        let column = DictionaryArray::new(Int32Array::from(codes), entries.clone());
        grouper
            .assign(&Batch::new(3, [Column::Dictionary(column)]))
            .of_row
            .to_vec()
    };
    assert_eq!(assign(vec![Some(2), Some(1), Some(2)]), [0, 1, 0]);
    assert_eq!(assign(vec![Some(3), None, Some(2)]), [1, 2, 0]);
    assert_eq!(grouper.count(), 3);
}

#[test]
fn keys_with_the_same_low_bits_hash_apart() {
    let values = [-1, 0, u64::MAX.into()].map(Value::Int);
    let keys = Column::from_values(Type::Decimal(0), values.iter().chain([&Value::Null]));
    let hashes: std::collections::HashSet<_> =
        super::hash_rows([&keys], 4, 1).into_iter().collect();
    assert_eq!(hashes.len(), 4);
}
