//! Weather stations, shaped like the one-billion-row challenge.

use std::ops::Range;
use std::sync::LazyLock;

use super::{Emit, Shape};
use crate::column::Value;
use crate::random::Random;
use crate::{Field, Kind};

pub(crate) static SHAPE: Shape = Shape {
    fields: &[
        Field::new("station", Kind::Text),
        Field::new("temperature", Kind::Float),
    ],
    delimiter: b';',
    generate,
};

const ROW_SEED: u64 = 2;
const STATION_SEED: u64 = 3;
const STATION_COUNT: usize = 413;

struct Station {
    name: String,
    mean_tenths: i64,
}

static STATIONS: LazyLock<Vec<Station>> = LazyLock::new(|| {
    let mut random = Random::of(STATION_SEED, 0);
    let mut stations: Vec<Station> = Vec::new();
    while stations.len() < STATION_COUNT {
        let name = place_name(&mut random);
        if stations.iter().all(|station| station.name != name) {
            stations.push(Station {
                name,
                mean_tenths: random.between(-50, 300),
            });
        }
    }
    stations
});

/// Mostly one word of five to ten letters; now and then two or three.
fn place_name(random: &mut Random) -> String {
    match random.between(1, 50) {
        1 => format!("{} de {}", word(random), word(random)),
        2..=4 => format!("{} {}", word(random), word(random)),
        5..=7 => format!(
            "{} {}",
            random.pick(&["Port", "San", "New", "St."]),
            word(random)
        ),
        _ => word(random),
    }
}

fn word(random: &mut Random) -> String {
    const CONSONANTS: [&str; 20] = [
        "b", "br", "ch", "d", "f", "g", "h", "j", "k", "l", "m", "n", "p", "r", "s", "st", "t",
        "v", "w", "z",
    ];
    const VOWELS: [&str; 7] = ["a", "a", "e", "i", "o", "u", "ou"];
    const ACCENTED: [&str; 6] = ["é", "ã", "ü", "ø", "í", "ō"];
    const ENDINGS: [&str; 6] = ["", "", "", "n", "s", "rk"];

    let mut word = String::new();
    for _ in 0..random.pick(&[2, 2, 3, 3, 4]) {
        word.push_str(random.pick(&CONSONANTS));
        let vowels: &[&str] = if random.between(1, 40) == 1 {
            &ACCENTED
        } else {
            &VOWELS
        };
        word.push_str(random.pick(vowels));
    }
    word.push_str(random.pick(&ENDINGS));
    word[..1].make_ascii_uppercase();
    word
}

fn generate(_rows: u64, range: Range<u64>, emit: Emit) {
    let stations: &'static [Station] = &STATIONS;
    for row in range {
        let mut random = Random::of(ROW_SEED, row);
        let station = &stations[random.between(0, STATION_COUNT as i64 - 1) as usize];
        // A deviation of ten degrees, as in the challenge.
        let tenths = station.mean_tenths + (100.0 * random.bell()).round() as i64;
        emit(&[
            Value::Text(&station.name),
            Value::Float(tenths as f64 / 10.0),
        ]);
    }
}
