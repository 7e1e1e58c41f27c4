//! The meter readings of the lessons.

use std::ops::Range;

use super::{Emit, Shape};
use crate::column::Value;
use crate::{Field, Kind};

pub(crate) static SHAPE: Shape = Shape {
    fields: &[
        Field::new("subscriber_id", Kind::Integer),
        Field::new("meter_id", Kind::Text),
        Field::new("period", Kind::Text),
        Field::new("region", Kind::Text),
        Field::new("reading_m3", Kind::Float),
        Field::new("tier", Kind::Text),
    ],
    delimiter: b',',
    generate,
};

const PERIODS: [(&str, u64); 3] = [("2024-01", 1329), ("2024-02", 1035), ("2024-03", 835)];
pub(crate) const ROWS_AT_SCALE_1: u64 = PERIODS[0].1 + PERIODS[1].1 + PERIODS[2].1;
const REGIONS: [&str; 10] = [
    "north", "east", "center", "center", "center", "south", "west", "center", "center", "east",
];

const SEED: u32 = 1246;
const STEP: Step = Step {
    multiplier: 1_103_515_245,
    increment: 12_345,
};

/// A step of a linear congruential generator, modulo 2^32.
#[derive(Clone, Copy)]
struct Step {
    multiplier: u32,
    increment: u32,
}

impl Step {
    fn apply(self, state: u32) -> u32 {
        state
            .wrapping_mul(self.multiplier)
            .wrapping_add(self.increment)
    }

    /// Two steps in a row are again such a step, so any number takes one doubling per bit.
    fn apply_times(mut self, mut times: u64, mut state: u32) -> u32 {
        while times > 0 {
            if times & 1 == 1 {
                state = self.apply(state);
            }
            self = Self {
                multiplier: self.multiplier.wrapping_mul(self.multiplier),
                increment: self.apply(self.increment),
            };
            times >>= 1;
        }
        state
    }
}

/// `5 + 32 state / 2^32` to one decimal. Nothing rounds before `round_ties_even` does.
fn reading(state: u32) -> f64 {
    (50.0 + 320.0 * f64::from(state) / (1u64 << 32) as f64).round_ties_even() / 10.0
}

fn tier(reading: f64) -> &'static str {
    match reading {
        ..=10.0 => "0-10",
        ..=25.0 => "10-25",
        _ => "25-40",
    }
}

fn generate(rows: u64, range: Range<u64>, emit: Emit) {
    let scale = rows / ROWS_AT_SCALE_1;
    let mut state = STEP.apply_times(range.start, SEED);
    let mut period_start = 0;
    for (period, period_rows) in PERIODS {
        let period_end = period_start + period_rows * scale;
        for row in range.start.max(period_start)..range.end.min(period_end) {
            let subscriber = (row - period_start) as i64;
            state = STEP.apply(state);
            let reading = reading(state);
            emit(&[
                Value::Whole(10_000 + subscriber),
                Value::Numbered("S-", 4000 + subscriber, 0),
                Value::Text(period),
                Value::Text(REGIONS[(subscriber % 10) as usize]),
                Value::Float(reading),
                Value::Text(tier(reading)),
            ]);
        }
        period_start = period_end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readings_round_as_formatting_does_at_every_tie() {
        for tie in (0..128u32).map(|quarter| quarter << 25) {
            for state in [tie.wrapping_sub(1), tie, tie + 1] {
                let exact = 5.0 + 32.0 * f64::from(state) / 4_294_967_296.0;
                assert_eq!(Ok(reading(state)), format!("{exact:.1}").parse());
            }
        }
    }
}
