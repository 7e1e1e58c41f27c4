//! TPC-H's `lineitem`: the distributions of the specification, not the rows of `dbgen`.

use std::ops::Range;

use super::{Emit, Shape};
use crate::column::Value;
use crate::random::Random;
use crate::{Field, Kind};

pub(crate) static SHAPE: Shape = Shape {
    fields: &[
        Field::new("l_orderkey", Kind::Integer),
        Field::new("l_partkey", Kind::Integer),
        Field::new("l_linenumber", Kind::Integer),
        Field::new("l_quantity", Kind::Decimal),
        Field::new("l_extendedprice", Kind::Decimal),
        Field::new("l_discount", Kind::Decimal),
        Field::new("l_tax", Kind::Decimal),
        Field::new("l_returnflag", Kind::Text),
        Field::new("l_linestatus", Kind::Text),
        Field::new("l_shipdate", Kind::Date),
        Field::new("l_commitdate", Kind::Date),
        Field::new("l_receiptdate", Kind::Date),
        Field::new("l_shipinstruct", Kind::Text),
        Field::new("l_shipmode", Kind::Text),
    ],
    delimiter: b',',
    generate,
};

const LINE_SEED: u64 = 4;
const ORDER_SEED: u64 = 5;
const BLOCK_SEED: u64 = 6;

/// 1992-01-01, 1998-08-02 and 1995-06-17, in days since 1970.
const FIRST_ORDER_DATE: i64 = 8035;
const LAST_ORDER_DATE: i64 = 10_440;
const CURRENT_DATE: i64 = 9298;

const ROWS_PER_PART: u64 = 30;
const INSTRUCTIONS: [&str; 4] = [
    "DELIVER IN PERSON",
    "COLLECT COD",
    "NONE",
    "TAKE BACK RETURN",
];
const MODES: [&str; 7] = ["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"];

/// A row's order and its line in that order, both from 0.
///
/// Orders have one to seven lines. Each block of 28 rows holds one order of every size, so that a row
/// finds its order without counting those before it.
fn order_and_line(row: u64) -> (u64, u64) {
    let (block, mut line) = (row / 28, row % 28);
    let mut random = Random::of(BLOCK_SEED, block);
    let (first, stride) = (random.between(0, 6) as u64, random.between(1, 6) as u64);
    let mut order = 0;
    loop {
        let lines = (first + order * stride) % 7 + 1;
        if line < lines {
            return (block * 7 + order, line);
        }
        line -= lines;
        order += 1;
    }
}

fn generate(rows: u64, range: Range<u64>, emit: Emit) {
    let parts = (rows / ROWS_PER_PART).max(1) as i64;
    for row in range {
        let (order, line) = order_and_line(row);
        let ordered = Random::of(ORDER_SEED, order).between(FIRST_ORDER_DATE, LAST_ORDER_DATE);
        let mut random = Random::of(LINE_SEED, row);
        let part = random.between(1, parts);
        let price_cents = 90_000 + part / 10 % 20_001 + 100 * (part % 1000);
        let quantity = random.between(1, 50);
        let shipped = ordered + random.between(1, 121);
        let received = shipped + random.between(1, 30);
        emit(&[
            // Only the first 8 of every 32 keys are used.
            Value::Whole((order / 8 * 32 + order % 8 + 1) as i64),
            Value::Whole(part),
            Value::Whole(line as i64 + 1),
            Value::Whole(100 * quantity),
            Value::Whole(quantity * price_cents),
            Value::Whole(random.between(0, 10)),
            Value::Whole(random.between(0, 8)),
            Value::Text(if received <= CURRENT_DATE {
                random.pick(&["R", "A"])
            } else {
                "N"
            }),
            Value::Text(if shipped > CURRENT_DATE { "O" } else { "F" }),
            Value::Whole(shipped),
            Value::Whole(ordered + random.between(30, 90)),
            Value::Whole(received),
            Value::Text(random.pick(&INSTRUCTIONS)),
            Value::Text(random.pick(&MODES)),
        ]);
    }
}
