//! The group-by table of the H2O db-benchmark.

use std::ops::Range;

use super::{Emit, Shape};
use crate::column::Value;
use crate::random::Random;
use crate::{Field, Kind};

pub(crate) static SHAPE: Shape = Shape {
    fields: &[
        Field::new("id1", Kind::Text),
        Field::new("id2", Kind::Text),
        Field::new("id3", Kind::Text),
        Field::new("id4", Kind::Integer),
        Field::new("id5", Kind::Integer),
        Field::new("id6", Kind::Integer),
        Field::new("v1", Kind::Integer),
        Field::new("v2", Kind::Integer),
        Field::new("v3", Kind::Float),
    ],
    delimiter: b',',
    generate,
};

const SEED: u64 = 1;
/// Values of a coarse key, and rows per value of a fine one.
const K: i64 = 100;

fn generate(rows: u64, range: Range<u64>, emit: Emit) {
    let fine = (rows / K as u64).max(1) as i64;
    for row in range {
        let mut random = Random::of(SEED, row);
        emit(&[
            Value::Numbered("id", random.between(1, K), 3),
            Value::Numbered("id", random.between(1, K), 3),
            Value::Numbered("id", random.between(1, fine), 10),
            Value::Whole(random.between(1, K)),
            Value::Whole(random.between(1, K)),
            Value::Whole(random.between(1, fine)),
            Value::Whole(random.between(1, 5)),
            Value::Whole(random.between(1, 15)),
            Value::Float(random.between(0, 100_000_000) as f64 / 1e6),
        ]);
    }
}
