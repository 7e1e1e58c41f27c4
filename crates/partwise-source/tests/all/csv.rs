//! CSV files as sources: splits, restarts, compression and ranges.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use partwise_query::source::{Piece, Push, Request, ScanCounts, Source};
use partwise_query::{Error, Result, Type, text};
use partwise_source::Union;
use partwise_source::csv::{CsvFile, CsvOptions};
use tempfile::TempDir;

use crate::random::{Random, mix, rounds};

const SPLIT_SIZES: [u64; 4] = [5, 61, 1000, 1 << 20];

struct Saved {
    path: PathBuf,
    _folder: TempDir,
}

impl Saved {
    fn new(bytes: impl AsRef<[u8]>) -> Self {
        let _folder = TempDir::new().unwrap();
        let path = _folder.path().join("t.csv");
        std::fs::write(&path, bytes).unwrap();
        Self { path, _folder }
    }

    fn open(&self, split_bytes: u64) -> CsvFile {
        let options = CsvOptions {
            split_bytes,
            ..CsvOptions::default()
        };
        CsvFile::open(&self.path, &options).unwrap()
    }
}

#[derive(Debug)]
struct Table {
    types: Vec<Type>,
    /// The cells of each row, joined by `|`.
    rows: Vec<String>,
    counts: ScanCounts,
    restarts: usize,
}

/// Reads the splits last to first, as unlike a single thread as can be.
fn attempt(source: &dyn Source, settle: bool) -> Result<Table> {
    let schema = source.schema()?;
    let types: Vec<Type> = schema.fields.iter().map(|field| field.ty).collect();
    let columns: Vec<usize> = (0..types.len()).collect();
    let request = Request {
        schema: &schema,
        columns: &columns,
        filters: &[],
        aggregation: None,
        push: Push::Auto,
    };
    let (mut rows, mut counts) = (Vec::new(), ScanCounts::zero());
    for scan in source.plan(&request)? {
        if settle {
            scan.settle()?;
        }
        let mut pieces = Vec::new();
        for split in scan
            .splits()?
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .rev()
        {
            let mut piece = Vec::new();
            let read = split.read(&mut |batch| {
                let Piece::Rows(batch) = batch else {
                    unreachable!()
                };
                let cell =
                    |row, at: usize| text::to_string(&batch.column(at).value(row), types[at]);
                let row = |row| {
                    columns
                        .iter()
                        .map(|&at| cell(row, at))
                        .collect::<Vec<_>>()
                        .join("|")
                };
                piece.extend((0..batch.rows).map(row));
                Ok(())
            });
            assert!(!settle || read.is_ok(), "{read:?} after settling");
            read?;
            pieces.push(piece);
        }
        rows.extend(pieces.into_iter().rev().flatten());
        counts.add(scan.finish()?);
    }
    Ok(Table {
        types,
        rows,
        counts,
        restarts: 0,
    })
}

fn read_as(source: &dyn Source, settle: bool) -> Result<Table> {
    for restarts in 0..4 {
        match attempt(source, settle) {
            Err(Error::Restart) => {}
            table => return table.map(|table| Table { restarts, ..table }),
        }
    }
    Err(Error::Restart)
}

fn read(source: &dyn Source) -> Result<Table> {
    read_as(source, false)
}

/// A table whose rows `last` lie beyond the sample.
fn beyond_the_sample(first: &str, last: &str) -> String {
    format!(
        "x,pad\n{}{last}",
        format!("{first},{}\n", "p".repeat(200)).repeat(50)
    )
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_split_size_gives_the_same_rows_and_counts() {
    let records = "a,\"one\nb,two,9\nb,\"\"3\"\",9\n\",1\r\n\r\nc,5\" disk,2\r,,\n";
    let file = format!("Title\nk,note,x\n{}d,,3", records.repeat(20));
    let saved = Saved::new(&file);
    let pair = ["a|one\nb,two,9\nb,\"3\",9\n|1", "c|5\" disk|2"];
    for split_bytes in (1..50).chain(SPLIT_SIZES) {
        let table = read(&saved.open(split_bytes)).unwrap();
        assert_eq!(table.rows[..40], pair.repeat(20));
        let counts = table.counts;
        assert_eq!(
            (counts.rows_in_source, counts.blank_rows, counts.title_rows),
            (Some(41), 40, 1)
        );
        assert_eq!(counts.bytes_read, Some(file.len() as u64));
    }
}

#[test]
fn quoted_lines_that_look_like_rows_need_no_restart() {
    let records = "a,\"one\nb,two,9\nb,\"\"3\"\",9\n\",1\n".repeat(2000);
    let table = read(&Saved::new(format!("k,note,x\n{records}")).open(1001)).unwrap();
    assert_eq!((table.rows.len(), table.restarts), (2000, 0));
}

#[test]
fn a_table_inside_a_field_leaves_no_trace() {
    for inner in ["b,7\n", "b,oops\n", "b,7,8\n"] {
        let saved = Saved::new(format!("k,x\na,1\n\"{}\",2\nc,3\n", inner.repeat(6000)));
        for settle in [false, true] {
            let table = read_as(&saved.open(3000), settle).unwrap();
            assert_eq!(
                (table.rows.len(), table.types),
                (3, vec![Type::Text, Type::Int])
            );
            assert_eq!(table.restarts == 0, settle);
        }
    }
}

#[test]
fn types_widen_when_a_late_value_does_not_fit() {
    let cases = [
        ("1", "0.25", Type::Float, "1.0"),
        ("", "5", Type::Int, "NULL"),
        ("", "NA", Type::Text, "NULL"),
        ("NA", "5", Type::Int, "NULL"),
        ("7", "07", Type::Text, "7"),
        ("9007199254740993", "0.5", Type::Text, "9007199254740993"),
        ("1.234", "\"0,5\"", Type::Float, "1234.0"),
        (
            "2024-01-31",
            "2024-01-31 10:00",
            Type::Timestamp,
            "2024-01-31 00:00:00",
        ),
        ("03/04/2026", "03/13/2026", Type::Date, "2026-03-04"),
    ];
    for (first, last, ty, shown) in cases {
        let saved = Saved::new(beyond_the_sample(first, &format!("{last},p\n")));
        for (split_bytes, settle) in [(700, false), (700, true), (1 << 20, false)] {
            let table = read_as(&saved.open(split_bytes), settle).unwrap();
            let cell = table.rows[0].split('|').next();
            assert_eq!(
                (table.types[0], cell, table.rows.len()),
                (ty, Some(shown), 51),
                "{last}"
            );
        }
    }
}

#[test]
fn the_first_odd_value_is_the_one_named() {
    let saved = Saved::new(beyond_the_sample("1", "oops,p\n2,p\nworse,p\n"));
    for split_bytes in SPLIT_SIZES {
        let file = saved.open(split_bytes);
        read(&file).unwrap();
        let because = file
            .schema()
            .unwrap()
            .fields
            .remove(0)
            .text_because
            .unwrap();
        assert!(
            because.contains("t.csv, line 52, column \"x\": \"oops\""),
            "{because}"
        );
    }
}

#[test]
fn faults_have_their_file_and_line_in_any_split() {
    let cases = [
        ("1", "1,2,3\n1,p\n1\n", "t.csv: line 52 has 3 fields"),
        (
            "1",
            "1,\"a\nb\"\n2,\"open\n3,p\n",
            "t.csv: line 54: a quote",
        ),
        (
            "01/01/2026",
            "03/04/2026,p\n",
            "t.csv: line 52, column \"x\": \"03/04/2026\"",
        ),
    ];
    for (first, last, message) in cases {
        let text = beyond_the_sample(first, last);
        for saved in [Saved::new(&text), Saved::new(gzip(&text))] {
            for split_bytes in SPLIT_SIZES {
                let error = read(&saved.open(split_bytes)).unwrap_err().to_string();
                assert!(error.contains(message), "{error}");
            }
        }
    }
}

#[test]
fn files_are_parsed_as_the_type_of_their_union() {
    let union = |a: &str, b: &str| {
        let saved = [Saved::new(a), Saved::new(b)];
        let parts = saved
            .iter()
            .map(|file| Arc::new(file.open(1000)) as Arc<dyn Source>);
        let table = read(&Union::new(parts.collect())).unwrap();
        (table.types[0], table.rows.join(" "))
    };
    assert_eq!(
        union("x\n1\n", "y,X\n2,0.5\n"),
        (Type::Float, "1.0|NULL 0.5|2".into())
    );
    assert_eq!(
        union("x\n1.50\nNA\n", "x\na\n"),
        (Type::Text, "1.50 NA a".into())
    );
    assert_eq!(union("x\nNA\n", "x\n2\n"), (Type::Int, "NULL 2".into()));
    assert_eq!(
        union("x\n9007199254740993\n", "x\n0.5\n"),
        (Type::Text, "9007199254740993 0.5".into())
    );
    assert_eq!(union("x\n1\n", ""), (Type::Int, "1".into()));
}

#[test]
fn compressed_and_encoded_files_give_the_plain_rows() {
    let record = |number| format!("\"nörd\r\n{number}\",{number}\r\n");
    let (head, tail) = (
        "k,x\r\n",
        (0..1000).map(record).collect::<String>() + "z,0.5",
    );
    let text = format!("{head}{tail}");
    let expected = read(&Saved::new(&text).open(1 << 20)).unwrap().rows;
    assert_eq!(expected.len(), 1001);
    let utf16 = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    let zstd = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    for bytes in [
        [gzip(head), gzip(&tail)].concat(),
        zstd(text.as_bytes()),
        zstd(&utf16),
        utf16,
    ] {
        for split_bytes in SPLIT_SIZES {
            let table = read(&Saved::new(&bytes).open(split_bytes)).unwrap();
            assert_eq!(table.rows, expected);
            assert_eq!(table.counts.bytes_read, Some(bytes.len() as u64));
        }
    }

    let mut options = CsvOptions::default();
    options.format.encoding = "latin1".parse().ok();
    let latin = Saved::new(b"k\nn\xf6rd\n");
    assert_eq!(
        read(&CsvFile::open(&latin.path, &options).unwrap())
            .unwrap()
            .rows,
        ["nörd"]
    );
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    let text = format!(
        "x\n{}",
        (0..60_000)
            .map(|number| format!("{number}\n"))
            .collect::<String>()
    );
    for packed in [gzip(&text), zstd::encode_all(text.as_bytes(), 1).unwrap()] {
        let saved = Saved::new(&packed[..packed.len() - 3]);
        for split_bytes in [10_000, 1 << 20] {
            let error = read(&saved.open(split_bytes)).unwrap_err().to_string();
            assert!(
                error.contains("t.csv") && error.contains("truncated"),
                "{error}"
            );
        }
    }
    let saved = Saved::new(&text);
    let file = saved.open(100_000);
    std::fs::write(&saved.path, &text[..1000]).unwrap();
    let error = read(&file).unwrap_err().to_string();
    assert!(
        error.contains("t.csv") && error.contains("shorter"),
        "{error}"
    );
}

#[test]
fn an_appended_tail_is_read_alone() {
    let start = "Title\nk,x\na,1\nb,2";
    for split_bytes in [1, 3, 1000] {
        let saved = Saved::new(start);
        let file = saved.open(split_bytes);
        assert_eq!(read(&file).unwrap().rows, ["a|1", "b|2"]);
        let complete = start.find("b,2").unwrap() as u64;

        std::fs::write(&saved.path, format!("{start}5\nc,3\n")).unwrap();
        let range = |range| saved.open(split_bytes).with_range(range).unwrap();
        assert_eq!(read(&range(0..complete)).unwrap().rows, ["a|1"]);
        let tail = range(complete..u64::MAX);
        let table = read(&tail).unwrap();
        assert_eq!(table.rows, ["b|25", "c|3"]);
        assert_eq!(
            (table.counts.title_rows, table.counts.bytes_read),
            (0, Some(9))
        );
    }
    assert!(Saved::new(gzip(start)).open(9).with_range(0..9).is_none());
}

#[test]
fn a_file_that_is_replaced_is_an_error() {
    let saved = Saved::new("x\n1\n");
    let file = saved.open(1000);
    let other = std::fs::File::create(&saved.path).unwrap();
    (&other).write_all(b"x\n2\n").unwrap();
    other.set_modified(std::time::UNIX_EPOCH).unwrap();
    let error = read(&file).unwrap_err().to_string();
    assert!(error.contains("t.csv: the file changed"), "{error}");
}

#[test]
fn a_footer_is_cut_off_and_counted() {
    let text = "k,x\na,1\nb,2\n,\nTotal,3\r\n\r\nSource: \"a census\n,\n";
    for saved in [Saved::new(text), Saved::new(gzip(text))] {
        for split_bytes in SPLIT_SIZES {
            let mut options = CsvOptions {
                split_bytes,
                ..CsvOptions::default()
            };
            options.format.skip_footer = Some(2);
            let table = read(&CsvFile::open(&saved.path, &options).unwrap()).unwrap();
            assert_eq!(table.rows, ["a|1", "b|2"]);
            assert_eq!(table.counts.title_rows, 2);
        }
    }
}

#[test]
fn files_of_other_formats_are_named_as_such() {
    for (start, word) in [
        (&b"PK\x03\x04\x14\0"[..], "workbook"),
        (b"\xfd7zXZ\0", "decompress"),
        (b"SQLite format 3\0", "sqlite://"),
        (b"{\"a\":1,\"b\":2}\n", "JSON"),
        (&gzip("PAR1\x15"), "Parquet"),
    ] {
        let error = CsvFile::open(&Saved::new(start).path, &CsvOptions::default());
        assert!(error.err().unwrap().to_string().contains(word), "{word}");
    }
}

#[test]
fn damage_to_compressed_text_is_named_or_changes_nothing() {
    let text: String = (0..300)
        .map(|row| format!("r{row},{}\n", row % 7))
        .collect();
    let expected = read(&Saved::new(&text).open(1000)).unwrap().rows;
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    zstd.include_checksum(true).unwrap();
    zstd.write_all(text.as_bytes()).unwrap();
    for whole in [gzip(&text), zstd.finish().unwrap()] {
        // Without its first four bytes it is no longer a compressed file.
        for place in (4..whole.len()).filter(|place| *place < 20 || place % 7 == 0) {
            let mut damaged = whole.clone();
            damaged[place] ^= 1 << (place % 8);
            for bytes in [&damaged, &whole[..place]] {
                let saved = Saved::new(bytes);
                let file = CsvFile::open(&saved.path, &CsvOptions::default());
                match file.and_then(|file| read(&file)) {
                    Ok(table) => assert_eq!(table.rows, expected),
                    Err(error) => assert!(error.to_string().contains("t.csv"), "{error}"),
                }
            }
        }
    }
}

#[test]
fn a_mangled_file_reads_the_same_however_it_is_split() {
    let clean =
        "Title\nk,note,x,d\na,\"one\nb,\"\"2\"\"\",1.5,2024-01-31\r\nb,,2,\nc,é,-3,2024-02-01\n";
    let pieces = [
        "\"", "\"", ",", ";", "\n", "\r", " ", "0", ".", "NA", "/", "\0", "#",
    ];
    let (mut tables, mut errors) = (0, 0);
    for seed in 0..rounds(150) {
        let mut random = Random(mix(seed));
        let mut bytes = Vec::from(clean);
        for _ in 0..=random.below(3) {
            let at = random.below(bytes.len());
            match random.below(4) {
                0 => random.damage(&mut bytes),
                _ => drop(bytes.splice(at..at + random.below(2), random.one_of(&pieces).bytes())),
            }
        }
        let saved = Saved::new(&bytes);
        let outcome = |split_bytes| {
            let options = CsvOptions {
                split_bytes,
                ..CsvOptions::default()
            };
            let table = CsvFile::open(&saved.path, &options).and_then(|file| read(&file));
            let table = table.map_err(|error| error.to_string())?;
            Ok::<_, String>((table.types, table.rows, table.counts))
        };
        let whole = outcome(1000);
        // Of two faults close together, either may be the one named.
        let split = outcome(1 + random.below(30) as u64);
        assert_eq!(split.ok(), whole.clone().ok(), "seed {seed}");
        match whole {
            Ok(_) => tables += 1,
            Err(message) => errors += usize::from(message.contains("t.csv: line ")),
        }
    }
    assert!(tables > 30 && errors > 30, "{tables} and {errors}");
}
