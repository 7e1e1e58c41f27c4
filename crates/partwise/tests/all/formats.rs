//! What each output format looks like, and that batch boundaries never show.

use std::io::Read;

use arrow_array::{Float64Array, Int64Array, RecordBatch, StringViewArray};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use partwise::{Batch, Column, Error, Field, Format, Schema, Screen, Sink, Type, Value, Writer};
use partwise_query::aggregate::Approximation;

struct Rows(Schema, Batch);

impl Rows {
    fn of(columns: &[(&str, Type, &[Value])]) -> Self {
        let fields = columns.iter().map(|(name, ty, _)| Field::new(*name, *ty));
        let cells = columns
            .iter()
            .map(|(_, ty, cells)| Column::from_values(*ty, *cells));
        Self(fields.collect(), Batch::new(columns[0].2.len(), cells))
    }

    fn counting(rows: usize) -> Self {
        let column = Column::Int((0..rows as i64).collect());
        Self(
            [Field::new("n", Type::Int)].into_iter().collect(),
            Batch::new(rows, [column]),
        )
    }

    fn send(&self, mut writer: Writer, batch_rows: usize) -> partwise::Result<()> {
        writer.begin(&self.0)?;
        writer.prepare(self.1.slice(0..0))?()?;
        for start in (0..self.1.rows).step_by(batch_rows) {
            let end = self.1.rows.min(start.saturating_add(batch_rows));
            writer.prepare(self.1.slice(start..end))?()?;
        }
        writer.finish()
    }

    fn bytes(&self, format: Format, batch_rows: usize) -> Vec<u8> {
        let mut out = Vec::new();
        self.send(Writer::new(format, &mut out), batch_rows)
            .unwrap();
        out
    }

    fn text(&self, format: Format) -> String {
        String::from_utf8(self.bytes(format, 2)).unwrap()
    }

    fn on_screen(&self, rows: usize, width: usize) -> String {
        let mut out = Vec::new();
        let writer = Writer::new(Format::Table, &mut out).on_screen(Screen { rows, width });
        self.send(writer, 3).unwrap();
        String::from_utf8(out).unwrap()
    }
}

fn text(text: &str) -> Value {
    Value::Text(text.into())
}

fn mixed() -> Rows {
    use Value::*;
    Rows::of(&[
        ("say \"hi\"", Type::Text, &[text("a,b\n"), text(""), Null]),
        ("x", Type::Float, &[Float(0.1), Float(f64::NAN), Null]),
        (
            "x",
            Type::Decimal(2),
            &[Int(-5), Int(10_i128.pow(20)), Null],
        ),
        ("day", Type::Date, &[Int(19_783), Int(0), Null]),
        ("ok", Type::Bool, &[Bool(true), Bool(false), Null]),
    ])
}

fn read_back(format: Format, bytes: Vec<u8>) -> Vec<RecordBatch> {
    let batches: Result<_, _> = if format == Format::Arrow {
        arrow_ipc::reader::StreamReader::try_new(&bytes[..], None)
            .unwrap()
            .collect()
    } else {
        let file = ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(bytes));
        file.unwrap().build().unwrap().collect()
    };
    batches.unwrap()
}

fn sheet(workbook: &[u8]) -> String {
    let archive = rawzip::ZipArchive::from_slice(workbook).unwrap();
    let last = archive.entries().last().unwrap().unwrap();
    let entry = archive.get_entry(last.wayfinder()).unwrap();
    let mut xml = String::new();
    let inflated = flate2::read::DeflateDecoder::new(entry.data());
    entry
        .verifying_reader(inflated)
        .read_to_string(&mut xml)
        .unwrap();
    xml
}

#[test]
fn csv_tells_null_from_empty_text() {
    let expected = "\"say \"\"hi\"\"\",x,x,day,ok\n\
        \"a,b\n\",0.1,-0.05,2024-03-01,true\n\
        \"\",nan,1000000000000000000.00,1970-01-01,false\n\
        ,,,,\n";
    assert_eq!(mixed().text(Format::Csv), expected);
    let spaced = Rows::of(&[("t", Type::Text, &[text("a b,c"), text(" a"), text("a\tb")])]);
    assert_eq!(spaced.text(Format::Tsv), "t\na b,c\n\" a\"\n\"a\tb\"\n");
}

#[test]
fn json_is_valid_and_keeps_every_column() {
    let objects = [
        r#"{"say \"hi\"":"a,b\n","x":0.1,"x_1":-0.05,"day":"2024-03-01","ok":true}"#,
        r#"{"say \"hi\"":"","x":"nan","x_1":1000000000000000000.00,"day":"1970-01-01","ok":false}"#,
        r#"{"say \"hi\"":null,"x":null,"x_1":null,"day":null,"ok":null}"#,
    ];
    assert_eq!(mixed().text(Format::Jsonl), objects.join("\n") + "\n");
    assert_eq!(
        mixed().text(Format::Json),
        format!("[\n{}\n]\n", objects.join(",\n"))
    );
    assert_eq!(Rows::counting(0).text(Format::Json), "[]\n");
    let nested = Rows::of(&[("top", Type::Json, &[text("[1]")])]);
    assert_eq!(nested.text(Format::Jsonl), "{\"top\":[1]}\n");
}

#[test]
fn arrow_and_parquet_read_back() {
    let rows = mixed();
    for format in [Format::Arrow, Format::Parquet] {
        let batches = read_back(format, rows.bytes(format, 2));
        assert_eq!(
            batches[0].columns(),
            rows.1.to_arrow(&rows.0).unwrap().columns()
        );
        assert_eq!(batches[0].schema().field(2).name(), "x_1");
        assert_eq!(read_back(format, Rows::counting(0).bytes(format, 1)), []);
    }
}

/// Columns of every type, with dictionaries of several widths and without, over several pages.
#[test]
fn parquet_pages_and_statistics_are_those_of_the_library() {
    use parquet::file::statistics::Statistics;
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    type Make = fn(i128) -> Value;
    let kinds: [(Type, Make); 9] = [
        (Type::Int, |n| Value::Int((n - 2) << 40)),
        (Type::Date, |n| Value::Int(n - 2)),
        (Type::Timestamp, Value::Int),
        (Type::Decimal(2), |n| Value::Int(n - 2)),
        (Type::Decimal(0), |n| Value::Int(-n << 80)),
        (Type::Float, |n| {
            Value::Float((1 - n % 2 * 2) as f64 * (n / 2) as f64)
        }),
        (Type::Bool, |n| Value::Bool(n % 3 == 1)),
        (Type::Text, |n| {
            text(&format!("é{n}")[..2 * (n as usize).min(1)].repeat(n as usize % 4))
        }),
        (Type::Text, |n| {
            text(&format!("{n:0width$}", width = n as usize % 20))
        }),
    ];
    for (ty, make) in kinds {
        for (distinct, null_every) in [(1, 1), (1, 0), (3, 0), (300, 7), (1 << 20, 0), (1 << 20, 5)]
        {
            let cell = |row: i128| match row.checked_rem(null_every) {
                Some(0) => Value::Null,
                _ => make(row * 7919 % 17_011 % distinct),
            };
            fields.push(Field::new(format!("c{}", fields.len()), ty));
            columns.push(Column::from_values(
                ty,
                &Vec::from_iter((0..17_001).map(cell)),
            ));
        }
    }
    let rows = Rows(Schema { fields }, Batch::new(17_001, columns));
    let (ours, expected) = (
        rows.bytes(Format::Parquet, 5000),
        rows.1.to_arrow(&rows.0).unwrap(),
    );
    let found = arrow_select::concat::concat_batches(
        &expected.schema(),
        &read_back(Format::Parquet, ours.clone()),
    );
    assert!(found.unwrap() == expected);

    let mut library =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), expected.schema(), None).unwrap();
    library.write(&expected).unwrap();
    let claims = |file: Vec<u8>| -> Vec<_> {
        let file = ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(file)).unwrap();
        let claim = |of: &Statistics| {
            let bounds = [of.min_bytes_opt(), of.max_bytes_opt()];
            (
                bounds.map(|bound| bound.map(<[u8]>::to_vec)),
                of.null_count_opt(),
            )
        };
        let chunks = file.metadata().row_group(0).columns().iter();
        chunks
            .map(|chunk| claim(chunk.statistics().unwrap()))
            .collect()
    };
    assert_eq!(claims(ours), claims(library.into_inner().unwrap()));
}

#[test]
fn many_row_groups_keep_their_order() {
    let rows = Rows::counting(400_000);
    for format in [Format::Arrow, Format::Parquet] {
        let bytes = rows.bytes(format, 4099);
        assert!(bytes == rows.bytes(format, usize::MAX), "{format:?}");
        let batches = read_back(format, bytes);
        let batches: Vec<_> = batches
            .iter()
            .map(|b| Batch::from_arrow(b).unwrap())
            .collect();
        assert!(Batch::concat(&batches).column(0).storage() == rows.1.column(0).storage());
    }
}

#[test]
fn long_texts_end_a_group_early() {
    let rows = Rows::of(&[("t", Type::Text, &vec![text(&"x".repeat(6 << 20)); 4])]);
    let bytes = rows.bytes(Format::Arrow, 1);
    assert!(bytes == rows.bytes(Format::Arrow, 4));
    let groups = read_back(Format::Arrow, bytes);
    assert_eq!(
        groups.iter().map(RecordBatch::num_rows).collect::<Vec<_>>(),
        [3, 1]
    );
}

#[test]
fn neither_batch_ends_nor_hidden_bytes_show() {
    let with_litter = |litter: i64| {
        let valid = || Some((0..50).map(|row| row % 7 != 3).collect());
        let numbers = (0..50).map(|row| if row % 7 == 3 { litter } else { row });
        let words = numbers.clone().map(|n| format!("a text of its own, {n}"));
        let (views, buffers, _) = StringViewArray::from_iter_values(words).into_parts();
        let truths = numbers.clone().map(|n| n % 2 == 0).collect();
        let columns = [
            Column::Int(Int64Array::new(numbers.clone().collect(), valid())),
            Column::Float(Float64Array::new(
                numbers.map(|n| n as f64).collect(),
                valid(),
            )),
            Column::Text(StringViewArray::new(views, buffers, valid())),
            Column::Bool(arrow_array::BooleanArray::new(truths, valid())),
        ];
        let types = [Type::Decimal(1), Type::Float, Type::Text, Type::Bool];
        let fields = types.map(|ty| Field::new(ty.to_string(), ty));
        (Schema::from_iter(fields), Batch::new(50, columns))
    };
    for (_, format) in Format::NAMED {
        for range in [0..50, 0..3, 4..10, 8..43] {
            let bytes = |litter, batch_rows| {
                let (schema, batch) = with_litter(litter);
                Rows(schema, batch.slice(range.clone())).bytes(format, batch_rows)
            };
            let whole = bytes(0, usize::MAX);
            for batch_rows in [1, 9, usize::MAX] {
                assert!(
                    whole == bytes(-77, batch_rows),
                    "{format:?} {range:?} {batch_rows}"
                );
            }
        }
    }
}

#[test]
fn tables_align_by_display_width() {
    let mut rows = Rows::of(&[
        (
            "city",
            Type::Text,
            &[text("東京"), text("\x1b[m"), Value::Null],
        ),
        (
            "n",
            Type::Int,
            &[Value::Int(5), Value::Int(12_345), Value::Null],
        ),
    ]);
    rows.0.fields[1].approximate = Some(Approximation {
        method: "a sketch".into(),
        error: "1%".into(),
    });
    let expected = [
        r"city        ≈ n",
        r"────────  ─────",
        r"東京          5",
        r"\u{1b}[m  12345",
        r"NULL       NULL",
        r"≈ n: a sketch; 1%",
    ];
    assert_eq!(rows.text(Format::Table), expected.join("\n") + "\n");
}

#[test]
fn a_screen_gets_the_ends_of_a_long_table_and_a_file_all_of_it() {
    assert_eq!(Rows::counting(4).on_screen(4, 80), "n\n─\n0\n1\n2\n3\n");
    let expected = "   n\n────\n   0\n   1\n   ⋮\n1998\n1999\n4 of 2,000 rows shown\n";
    assert_eq!(Rows::counting(2000).on_screen(4, 80), expected);
    let all = Rows::counting(10_002).text(Format::Table);
    assert_eq!(all.lines().count(), 10_004);
    assert!(all.ends_with("9999\n10000\n10001\n"));
}

#[test]
fn a_wide_table_cuts_text_but_never_numbers() {
    let long = [text(&"long ".repeat(20))];
    let number = [Value::Int(1_234_567_890)];
    let rows = Rows::of(&[("t", Type::Text, &long), ("n", Type::Int, &number)]);
    let last_line = rows.on_screen(9, 40).lines().last().map(String::from);
    assert_eq!(
        last_line.unwrap(),
        "long long long long long lo…  1234567890"
    );
    let rows = Rows::of(&[("a", Type::Int, &number), ("b", Type::Int, &number)]);
    let block = |name| format!("         {name}\n──────────\n1234567890\n");
    assert_eq!(rows.on_screen(9, 15), block("a") + "\n" + &block("b"));
    let key = [text("x")];
    let rows = Rows::of(&[
        ("k", Type::Text, &key),
        ("a", Type::Int, &number),
        ("b", Type::Int, &number),
    ]);
    assert_eq!(rows.on_screen(9, 15).matches("x  1234567890").count(), 2);
}

#[test]
fn sheets_hold_no_formulas_and_round_nothing() {
    let rows = Rows::of(&[
        ("t", Type::Text, &[text("=1+1"), text("<_x0041_\x01")]),
        (
            "n",
            Type::Int,
            &[Value::Int(42), Value::Int(1_234_567_890_123_456)],
        ),
        (
            "at",
            Type::Timestamp,
            &[Value::Int(43_200_000_000), Value::Int(1)],
        ),
    ]);
    let xml = sheet(&rows.bytes(Format::Xlsx, 1));
    for cell in [
        r#"t="inlineStr"><is><t xml:space="preserve">=1+1</t>"#,
        "&lt;_x005F_x0041__x0001_</t>",
        "<v>42</v>",
        ">1234567890123456</t>",
        "<v>25569.5</v>",
        ">1970-01-01 00:00:00.000001</t>",
    ] {
        assert!(xml.contains(cell), "{cell} in {xml}");
    }
}

#[test]
fn what_a_sheet_cannot_hold_is_refused_before_any_byte() {
    let long = Rows::of(&[("t", Type::Text, &[text(&"😀".repeat(16_384))])]);
    let columns = vec![("n", Type::Int, &[][..]); 16_385];
    let tall = Rows(Schema::default(), Batch::new(1 << 20, []));
    for (rows, limit) in [
        (long, "32,767"),
        (Rows::of(&columns), "16,384"),
        (tall, "1,048,576"),
    ] {
        let mut out = Vec::new();
        let error = rows.send(Writer::new(Format::Xlsx, &mut out), usize::MAX);
        assert!(error.unwrap_err().to_string().contains(limit));
        assert_eq!(out, b"");
    }
}

#[test]
fn a_full_disk_is_reported_in_every_format() {
    for (_, format) in Format::NAMED {
        for rows in [3, 5000] {
            let room = &mut [0; 4][..];
            match Rows::counting(rows).send(Writer::new(format, room), 100) {
                Err(Error::Output { cause, .. }) => {
                    assert_eq!(cause.kind(), std::io::ErrorKind::WriteZero, "{format:?}");
                }
                other => panic!("{format:?}: {other:?}"),
            }
        }
    }
}
