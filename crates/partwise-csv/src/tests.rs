//! Every instruction set against independent parsers, with blocks small enough to cut anywhere.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::cells::Cell;
use crate::index::{Index, PAD};
use crate::level::Level;
use crate::tokenizer::{Position, Tokenizer};
use crate::value::iso::Days;
use crate::value::number::Marks;
use crate::value::time::{self, Order};
use crate::value::{Reading, Rules};
use crate::{Column, ColumnBuilder, Error, Reader, Result, Values};

const START: Position = Position { offset: 0, line: 1 };

/// `cases`, times the number in `PARTWISE_FUZZ`.
fn config(cases: u32) -> ProptestConfig {
    let cases = cases * std::env::var("PARTWISE_FUZZ").map_or(1, |times| times.parse().unwrap());
    ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::with_cases(cases)
    }
}

fn text_of(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

/// The cells of each record that is not an empty line, and the number of the line after the last.
fn records(text: &str, level: Level, block_bytes: usize) -> Result<(Vec<Vec<Vec<u8>>>, u64)> {
    let mut tokenizer = Tokenizer::new(text.as_bytes(), b',', START, block_bytes);
    tokenizer.level = level;
    let mut records = Vec::new();
    while let Some(run) = tokenizer.next_run()? {
        for record in run.records() {
            let cells = record
                .windows(2)
                .map(|ends| Cell::between(run.buffer, ends[0], ends[1]));
            if record.len() > 2 || cells.clone().any(|cell| cell.quoted || !cell.is_empty()) {
                records.push(
                    cells
                        .map(|cell| cell.text(run.buffer).into_owned())
                        .collect(),
                );
            }
        }
    }
    Ok((records, tokenizer.next.line))
}

fn reference_records(text: &str) -> Vec<Vec<Vec<u8>>> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let cells = |record: csv::ByteRecord| record.iter().map(<[u8]>::to_vec).collect();
    reader
        .into_byte_records()
        .map(|record| cells(record.unwrap()))
        .collect()
}

/// The second column of a table with these cells.
fn column(cells: &[String], reading: Reading, level: Level) -> Result<Column> {
    let text: String = cells
        .iter()
        .map(|cell| format!("-9.9;{cell};9\n"))
        .collect();
    let mut reader = Reader::new(text.as_bytes(), b';', 3, START);
    reader.tokenizer.level = level;
    reader.set_block_bytes(1500);
    let mut builder = ColumnBuilder::new("x".into(), 1, reading, Arc::new(Rules::default()));
    while let Some(block) = reader.next_block()? {
        builder.append(&block)?;
    }
    Ok(builder.take())
}

fn float_bits(column: Column) -> Vec<u64> {
    let Values::Float(values) = column.values else {
        panic!("{column:?} is not of floats")
    };
    values.into_iter().map(f64::to_bits).collect()
}

fn well_formed_field() -> impl Strategy<Value = String> {
    prop_oneof![
        text_of(&["a", "é", "12345678", "5\"", "x y"], 5),
        text_of(
            &[
                "a",
                ",",
                "\n",
                "\r\n",
                "\r",
                "\"\"",
                " ",
                "abcdefghijklmnopq"
            ],
            8
        )
        .prop_map(|inner| format!("\"{inner}\"")),
    ]
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn well_formed_text_has_the_cells_that_the_csv_crate_finds(
        fields in prop::collection::vec((well_formed_field(), "(,|,|,|\n|\r\n|\r)"), 1..30),
        ended: bool,
        block_bytes in 1..300usize,
    ) {
        let mut text: String = fields.into_iter().map(|(field, end)| field + &end).collect();
        text.push_str(if ended { "z\n" } else { "z" });
        let lines = text.replace("\r\n", "\n").split_inclusive(['\n', '\r']).count() as u64;
        for level in Level::available() {
            let found = records(&text, level, block_bytes).unwrap();
            prop_assert_eq!(found, (reference_records(&text), lines + 1));
        }
    }

    #[test]
    fn any_text_has_the_structure_that_the_csv_crate_finds(
        text in text_of(&["a", "bcdefghijk", ",", ",", "\"", "\"", "\n", "\r"], 120),
        block_bytes in 1..300usize,
    ) {
        let widths = |records: Vec<Vec<_>>| records.iter().map(Vec::len).collect::<Vec<_>>();
        for level in Level::available() {
            let found = match records(&text, level, block_bytes) {
                Err(Error::UnclosedQuote { .. }) => records(&format!("{text}\""), level, block_bytes),
                found => found,
            };
            prop_assert_eq!(widths(found.unwrap().0), widths(reference_records(&text)));
        }
    }

    #[test]
    fn every_level_builds_the_same_index(
        text in text_of(&["a", "bcdefghijk", "é", " ", ",", ",", "\"", "\n", "\r"], 120),
    ) {
        let buffer = [&[0; PAD], text.as_bytes(), &[0; PAD]].concat();
        let index = |level| {
            let mut index = Index::default();
            index.build(&buffer, b',', level);
            index
        };
        for level in Level::available() {
            prop_assert_eq!(index(level), index(Level::Portable));
        }
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn integers_equal_those_of_the_standard_library(
        cells in prop_oneof![
            prop::collection::vec("-?(0|[1-9][0-9]{0,6})", 1..150),
            prop::collection::vec("[-+]?(0|[1-9][0-9]{0,17})", 1..150),
        ],
    ) {
        let expected = Values::Integer(cells.iter().map(|cell| cell.parse().unwrap()).collect());
        for level in Level::available() {
            let found = column(&cells, Reading::Integer(Marks::Plain), level).unwrap();
            prop_assert_eq!(&found.values, &expected);
        }
    }

    #[test]
    fn floats_equal_those_of_the_standard_library(
        cells in prop_oneof![
            prop::collection::vec(r"-?(0|[1-9][0-9]{0,2})(\.[0-9]{0,3})?", 1..150),
            prop::collection::vec(r"-?((0|[1-9][0-9]{0,14})(\.[0-9]{0,9})?|\.[0-9]{1,16})", 1..150),
            prop::collection::vec(r"-?(0|[1-9][0-9]{0,3})\.0{0,3}[0-9]{9,18}(e-[01][0-9])?", 1..150),
            // Halfway between two floats, and a hair to either side.
            prop::collection::vec(r"[1-9][0-9]{14}\.(0|1|5|9)(3125|625|25|24|26|375|5)", 1..150),
            prop::collection::vec(any::<f64>().prop_map(|value| format!("{value:e}")), 1..150),
        ],
    ) {
        let bits = |cell: &String| cell.parse::<f64>().unwrap().to_bits();
        let expected: Vec<u64> = cells.iter().map(bits).collect();
        let with_commas: Vec<String> = cells.iter().map(|cell| cell.replace('.', ",")).collect();
        for level in Level::available() {
            for (cells, marks) in [(&cells, Marks::Plain), (&with_commas, Marks::Comma)] {
                let found = column(cells, Reading::Float(marks), level).unwrap();
                prop_assert_eq!(&float_bits(found), &expected);
            }
        }
    }

    #[test]
    fn texts_and_nulls_come_back(
        texts in prop::collection::vec(prop::option::of("[a-cé\" ;\n]{0,16}"), 1..150),
        plain in prop::collection::vec(prop::option::of("[a-cé]{1,14}"), 1..150),
    ) {
        let quoted = |text: &String| format!("\"{}\"", text.replace('"', "\"\""));
        for (texts, write) in [(&texts, quoted as fn(&String) -> String), (&plain, String::clone)] {
            let cells: Vec<_> = texts.iter().map(|text| text.as_ref().map(write).unwrap_or_default()).collect();
            let portable = column(&cells, Reading::Text, Level::Portable).unwrap();
            for level in Level::available() {
                prop_assert_eq!(&column(&cells, Reading::Text, level).unwrap(), &portable);
            }
            let Values::Text(found) = &portable.values else { unreachable!() };
            let is_valid = |row: usize| {
                portable.validity.as_ref().is_none_or(|words| words[row / 64] >> (row % 64) & 1 == 1)
            };
            let found = found.iter().enumerate().map(|(row, text)| is_valid(row).then_some(text));
            prop_assert_eq!(&found.collect::<Vec<_>>(), texts);
        }
    }

    #[test]
    fn days_equal_those_of_chrono(year in prop_oneof![0..10_000, (0..100).prop_map(|n| n * 100)]) {
        for (month, day) in (0..14).flat_map(|month| [0, 1, 28, 29, 30, 31, 32].map(|day| (month, day))) {
            let text = format!("{year:04}-{month:02}-{day:02}");
            let found = time::date(text.as_bytes(), Order::Evident, &Rules::default());
            let expected = chrono::NaiveDate::from_ymd_opt(year, month, day);
            prop_assert_eq!(found, expected.map(|date| date.to_epoch_days()));
        }
    }

    #[test]
    fn timestamps_equal_those_of_chrono(
        moments in prop::collection::vec((-60_000_000_000_000_000..200_000_000_000_000_000i64, prop_oneof![Just(0), -900..900]), 1..50),
    ) {
        let written = |&(micros, minutes): &(i64, i32)| {
            let zone = chrono::FixedOffset::east_opt(minutes * 60).unwrap();
            let moment = chrono::DateTime::from_timestamp_micros(micros).unwrap();
            moment.with_timezone(&zone).format("%Y-%m-%dT%H:%M:%S%.f%:z").to_string().replace("+00:00", "Z")
        };
        let cells: Vec<String> = moments.iter().map(written).collect();
        let found = column(&cells, Reading::Timestamp(Order::Evident), Level::best()).unwrap();
        prop_assert_eq!(found.values, Values::Timestamp(moments.iter().map(|moment| moment.0).collect()));
    }
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn quick_timestamps_equal_careful_ones(
        text in r"(20|19|00)[0-9]{2}-[01][0-9]-[0-3][0-9]([T ][0-2][0-9]:[0-6][0-9]:[0-6][0-9](\.[0-9]{0,7})?Z?)?",
        damage in prop::option::of((any::<prop::sample::Index>(), any::<u8>())),
    ) {
        let (mut text, mut days, rules) = (text.into_bytes(), Days::default(), Rules::default());
        days.date(&text[..10]);
        if let Some((place, byte)) = damage {
            *place.get_mut(&mut text) = byte;
        }
        if let Some(quick) = days.timestamp(&text) {
            prop_assert_eq!(Some(quick), time::timestamp(&text, Order::Evident, &rules));
        }
        if damage.is_none() || days.date(&text).is_some() {
            prop_assert_eq!(days.date(&text), time::date(&text, Order::Evident, &rules));
        }
    }

    #[test]
    fn every_level_refuses_the_same_near_numbers(
        cell in text_of(&["0", "0", "7", "12345", ".", ".", "-", "+", "e", ",", ":", "/", "é", "123456789012", "e-05"], 7),
    ) {
        let cells = [cell];
        for reading in [Reading::Integer(Marks::Plain), Reading::Float(Marks::Plain), Reading::Float(Marks::Comma)] {
            let outcome = |level| format!("{:?}", column(&cells, reading, level));
            prop_assert_eq!(outcome(Level::best()), outcome(Level::Portable));
        }
    }
}
