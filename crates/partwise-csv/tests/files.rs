//! Files as people save them, and what each must be read as.

use chrono::DateTime;
use partwise_csv::{Column, Layout, MAX_COLUMNS, MAX_RECORD_BYTES, Options, Result, Type, Values};

/// The table as `name:type` for each column, then its rows, with `~` for NULL.
fn try_read(file: &[u8], options: &Options) -> Result<String> {
    let layout = Layout::detect(file, options)?;
    let start = layout.data_start();
    let reader = || layout.reader(&file[start as usize..], start);
    let mut guesses = layout.columns().to_vec();
    let mut survey = reader();
    while let Some(block) = survey.next_block()? {
        guesses
            .iter_mut()
            .try_for_each(|guess| guess.observe(&block))?;
    }
    guesses.iter_mut().try_for_each(|guess| guess.conclude())?;

    let mut columns = Vec::new();
    for guess in &guesses {
        let (mut reader, mut builder) = (reader(), guess.builder());
        reader.set_block_bytes(7);
        while let Some(block) = reader.next_block()? {
            builder.append(&block)?;
        }
        let title = format!("{}:{}", guess.name(), guess.data_type());
        columns.push([vec![title], cells(builder.take())].concat());
    }
    let row = |row: usize| {
        columns
            .iter()
            .map(|cells| &*cells[row])
            .collect::<Vec<_>>()
            .join("|")
    };
    let rows: Vec<String> = (0..columns.first().map_or(0, Vec::len)).map(row).collect();
    Ok(rows.join(" / "))
}

fn cells(column: Column) -> Vec<String> {
    fn all<T: ToString>(values: impl IntoIterator<Item = T>) -> Vec<String> {
        values.into_iter().map(|value| value.to_string()).collect()
    }
    let moment = |micros| DateTime::from_timestamp_micros(micros).unwrap().naive_utc();
    let mut cells = match column.values {
        Values::Null(rows) => all(vec![""; rows]),
        Values::Bool(values) => all(values),
        Values::Integer(values) => all(values),
        Values::Float(values) => all(values),
        Values::Date(days) => all(days
            .iter()
            .map(|&day| moment(i64::from(day) * 86_400_000_000).date())),
        Values::Timestamp(values) => all(values.into_iter().map(moment)),
        Values::Text(texts) => all(texts.iter()),
    };
    for (row, cell) in cells.iter_mut().enumerate() {
        if column
            .validity
            .as_ref()
            .is_some_and(|words| words[row / 64] >> (row % 64) & 1 == 0)
        {
            *cell = "~".into();
        }
    }
    cells
}

fn read_with(file: impl AsRef<[u8]>, set: impl FnOnce(&mut Options)) -> String {
    let mut options = Options::default();
    set(&mut options);
    try_read(file.as_ref(), &options).unwrap_or_else(|error| format!("error: {error}"))
}

fn read(file: impl AsRef<[u8]>) -> String {
    read_with(file, |_| {})
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let wrong = cases
        .iter()
        .map(|(file, expected)| (file, expected, read(file)));
    let wrong: Vec<_> = wrong
        .filter(|(_, expected, found)| *expected != found)
        .collect();
    assert!(wrong.is_empty(), "file, expected, found: {wrong:#?}");
}

#[track_caller]
fn refused(file: impl AsRef<[u8]>, words: &[&str]) {
    let found = read(file);
    let named = words.iter().all(|word| found.contains(word));
    assert!(found.starts_with("error: ") && named, "{found}");
}

#[test]
fn every_way_of_saving_a_table_gives_the_clean_one() {
    let clean = "k:text|x:float / a|1.5 / b|2";
    let files = [
        "k,x\na,1.5\nb,2\n",
        "k,x\na,1.5\nb,2",
        "\u{feff}k,x\r\na,1.5\r\nb,2\r\n",
        "k,x\ra,1.5\rb,2\r",
        "k,x\r\na,1.5\nb,2\r",
        "\n\nk,x\n\na,1.5\n  \n,\n , \n\"\",\"\"\nb,2\n\n,,,\n",
        "k;x\na;1,5\nb;2\n",
        "k\tx\na\t1.5\nb\t2\n",
        "k|x\na|1.5\nb|2\n",
        "sep=;\nk;x\na;1.5\nb;2\n",
        "k, x\na, 1.5\nb, 2\n",
        "k ,x \n a ,1.5 \nb,2\n",
        "\"k\", \"x\"\n\"a\", \"1.5\"\n\"b\", \"2\"\n",
        "\"k\",\"x\"\r\n\"a\",\"1,5\"\r\n\"b\",\"2\"\r\n",
        "k,x,\na,1.5\nb,2\n",
        "Report\nk,x\na,1.5\nb,2\n",
        "Report,\n,\nk,x\na,1.5\nb,2\n",
        "Readings, March\n\nk,x\na,1.5\nb,2\n",
        "Readings, March;\r\n;\r\nk;x\r\na;1,5\r\nb;2\r\n;\r\n",
        "# Exported: 2024-01-01 10:00\n# Source: a, b, c\nk,x\na,1.5\nb,2\n",
        "Exported by,Ann\nPages,one\n\nk,x\na,1.5\nb,2\n",
    ];
    check(&files.map(|file| (file, clean)));
}

#[test]
fn titles_and_blank_rows_above_the_header_are_counted() {
    let layout =
        Layout::detect(&b"sep=;\nTitle;\n;\n\nk;x\na;1\n"[..], &Options::default()).unwrap();
    assert_eq!((layout.title_rows(), layout.blank_rows()), (2, 2));
}

#[test]
fn headers_are_told_from_data() {
    check(&[
        ("", ""),
        ("\n \n", ""),
        ("a,b\n", "a:null|b:null"),
        ("a,b\nx,y\n", "a:text|b:text / x|y"),
        (
            "Abéché;-12.3\nOslo;4.0\n",
            "column0:text|column1:float / Abéché|-12.3 / Oslo|4",
        ),
        (
            "a;1,5\nb;2,5\n",
            "column0:text|column1:float / a|1.5 / b|2.5",
        ),
        (
            "1,5;2,5\n3,5;4,5\n",
            "column0:float|column1:float / 1.5|2.5 / 3.5|4.5",
        ),
        (
            "a,,\nb,1,2\n",
            "a:text|column1:integer|column2:integer / b|1|2",
        ),
        (
            "1,,\n2,3,4\n",
            "column0:integer|column1:integer|column2:integer / 1|~|~ / 2|3|4",
        ),
        (
            "land,2020,2021\nfr,15,25\n",
            "land:text|2020:integer|2021:integer / fr|15|25",
        ),
        (
            ",x\n0,foo\n1,bar\n",
            "column0:integer|x:text / 0|foo / 1|bar",
        ),
        (
            "a,A,a_1,\n1,2,3,4\n",
            "a:integer|A_2:integer|a_1:integer|column3:integer / 1|2|3|4",
        ),
        (
            "k,x\na,1,\nb,2,\n",
            "k:text|x:integer|column2:null / a|1|~ / b|2|~",
        ),
        (
            "Who,,Values\nk,j,x\na,b,1\n",
            "k:text|j:text|x:integer / a|b|1",
        ),
        ("\"a\nb\",c\n1,2\n", "a\nb:integer|c:integer / 1|2"),
        ("# id,x\n1,2\n", "# id:integer|x:integer / 1|2"),
    ]);
}

#[test]
fn a_repeated_header_is_never_data_unasked() {
    let files = [
        "k,x\na,1\nk,x\nb,2\n",
        "k,x\na,1\nK,X\nb,2\nk,x",
        "\u{feff}k,x\r\na,1\r\n\u{feff}k,x\r\nb,2\r\n",
        "k,x\na,1\n\u{feff}\"k\",\"x\"\r\nb,2\n",
        "\"k\",\"x\"\na,1\nk, x\nb,2\n",
        "\nk,x\nk,x\na,1\nb,2\n",
    ];
    let told = |file, choice: &str| {
        read_with(file, |options| {
            options.repeated_headers = choice.parse().ok()
        })
    };
    for file in files {
        refused(file, &["line 3 repeats the header", "--repeated-headers"]);
        assert_eq!(
            told(file, "skip"),
            "k:text|x:integer / a|1 / b|2",
            "{file:?}"
        );
    }
    refused("k,2020,2021\na,1,2\nk,2020,2021\n", &["line 3 repeats"]);
    refused("k,x,\na,1\nk,x,\nb,2\nc,3\n", &["line 3 repeats"]);
    refused("k,x,\na,1,\nk,x,\n", &["line 3 repeats"]);
    assert_eq!(told("word\na\nword\n", "keep"), "word:text / a / word");
    assert_eq!(read("k,x\nk,ax\nj,x\n"), "k:text|x:text / k|ax / j|x");
}

#[test]
fn a_row_of_units_is_never_data_unasked() {
    let told =
        |file, rows: u8| read_with(file, |options| options.header_rows = rows.try_into().ok());
    for (file, rows) in [
        ("k,x\n,kg\na,1\nb,2\n", 2),
        ("k;x\r\n[text];kg\r\na;1\r\nb;2\r\n", 2),
        ("k,x\ntext,number\n,kg\na,1\nb,2\n", 3),
    ] {
        let (place, remedy) = (
            format!("line {rows}, column \"x\": \"kg\""),
            format!("--header-rows to {rows}"),
        );
        refused(file, &[&place, &remedy]);
        assert_eq!(told(file, rows), "k:text|x:integer / a|1 / b|2", "{file:?}");
    }
    refused("Report\nk,x\n-,kg\na,1\nb,2\n", &["line 3", "kg"]);
    assert_eq!(read("x\nnan\n-inf\n1\n2\n"), "x:float / NaN / -inf / 1 / 2");
    let (file, as_data) = ("k,x\na,A7\nb,2\n", "k:text|x:text / a|A7 / b|2");
    assert_eq!(told(file, 1), as_data);
    let declared = read_with(file, |options| {
        options.types = vec![("x".into(), Type::Text)]
    });
    assert_eq!(declared, as_data);
    assert_eq!(read("n,x\n1,A7\n2,2\n"), "n:integer|x:text / 1|A7 / 2|2");
}

#[test]
fn a_single_column_has_no_delimiter() {
    check(&[
        (
            "name\nplain\nleft;right\n",
            "name:text / plain / left;right",
        ),
        ("name\nleft;right\n", "name:text / left;right"),
        ("name\nDoe, Jo\nRoe, Al\n", "name:text / Doe, Jo / Roe, Al"),
        ("x\n1,5\n2,25\n", "x:float / 1.5 / 2.25"),
        ("x\n1\n\"\"\n\n2\n", "x:integer / 1 / ~ / 2"),
        ("Report\n\nx\n1\n2\n", "x:integer / 1 / 2"),
        (
            "id,tags\n1,a;b\n2,c;d\n",
            "id:integer|tags:text / 1|a;b / 2|c;d",
        ),
    ]);
}

#[test]
fn quotes_are_text_unless_they_enclose_a_field() {
    check(&[
        (
            "k,x\n5\" disk,1\n3\" disk,2\n",
            "k:text|x:integer / 5\" disk|1 / 3\" disk|2",
        ),
        (
            "k,x\n\"Bud\" Smith,1\n\"a\" or \"b\",2\n",
            "k:text|x:integer / \"Bud\" Smith|1 / \"a\" or \"b\"|2",
        ),
        (
            "k,x\n\" a,\"\"b\"\"\n\",1\n",
            "k:text|x:integer /  a,\"b\"\n|1",
        ),
        (
            "k,x\n\"\",1\n,2\nNA,3\nb,4\n",
            "k:text|x:integer / |1 / ~|2 / NA|3 / b|4",
        ),
    ]);
}

#[test]
fn no_value_is_changed_to_fit_a_type() {
    check(&[
        ("x\n7\n007\n", "x:text / 7 / 007"),
        ("x\n1.5\n01.5\n", "x:text / 1.5 / 01.5"),
        (
            "x\n-9223372036854775808\n",
            "x:integer / -9223372036854775808",
        ),
        ("x\n9223372036854775808\n", "x:text / 9223372036854775808"),
        (
            "x\n9007199254740993\n0.5\n",
            "x:text / 9007199254740993 / 0.5",
        ),
        (
            "x\n0.5\n9007199254740993\n",
            "x:text / 0.5 / 9007199254740993",
        ),
        (
            "x\n9007199254740992\n0.5\n",
            "x:float / 9007199254740992 / 0.5",
        ),
        ("x\n1e999\n", "x:text / 1e999"),
        ("x\n1\nNaN\n-inf\n1e3\n", "x:float / 1 / NaN / -inf / 1000"),
        (
            "x\n1\nNA\nn/a\nNULL\n\\N\n",
            "x:integer / 1 / ~ / ~ / ~ / ~",
        ),
        ("x\nNA\nNA\n", "x:text / NA / NA"),
        ("x\nTRUE\nfalse\n", "x:boolean / true / false"),
        ("x\n192.168.100.200\n", "x:text / 192.168.100.200"),
        ("x\n2024-02-30\n", "x:text / 2024-02-30"),
        (
            "x\n2024-01-01 00:00:00.123456789\n",
            "x:text / 2024-01-01 00:00:00.123456789",
        ),
    ]);
}

#[test]
fn thousands_are_read_when_some_value_shows_the_decimal_mark() {
    check(&[
        (
            "k,x\na,\"1,234\"\nb,0.5\n",
            "k:text|x:float / a|1234 / b|0.5",
        ),
        (
            "k,x\na,\"1,234\"\nb,\"1,234,567\"\n",
            "k:text|x:integer / a|1234 / b|1234567",
        ),
        ("k;x\na;1.234\nb;0,5\n", "k:text|x:float / a|1234 / b|0.5"),
        ("k;x\na;1,234\nb;0,5\n", "k:text|x:float / a|1.234 / b|0.5"),
        (
            "k;x\na;\u{2212}1\u{a0}234,5\n",
            "k:text|x:float / a|-1234.5",
        ),
        ("k,x\na,1.234\n", "k:text|x:float / a|1.234"),
    ]);
    refused(
        "k,x\na,5\nb,\"1,234\"\n",
        &["line 3", "\"x\"", "1,234", "--decimal"],
    );
    refused("k;x\na;1.234\n", &["line 2", "1.234", "--decimal"]);
    for (mark, value) in [(".", "x:integer / a|1234"), (",", "x:float / a|1.234")] {
        let found = read_with("k;x\na;1,234\n", |options| {
            options.decimal = mark.parse().ok()
        });
        assert_eq!(found, format!("k:text|{value}"));
    }
}

#[test]
fn dates_are_read_in_their_common_spellings() {
    let dates = [
        "2024-01-31",
        "2024/1/31",
        "31.01.2024",
        "31/01/2024",
        "1/31/2024",
        "31 Jan 2024",
        "31-JAN-2024",
        "January 31, 2024",
    ];
    for date in dates {
        assert_eq!(read(format!("d\n{date}\n")), "d:date / 2024-01-31");
        for time in [
            "T13:05:00",
            " 13:05",
            " 1:05 PM",
            "T13:05:00.000Z",
            " 18:35:00+05:30",
            "T08:05-0500",
            " 13:05:00 UTC",
        ] {
            assert_eq!(
                read(format!("d\n{date}{time}\n")),
                "d:timestamp / 2024-01-31 13:05:00"
            );
        }
    }
    check(&[
        (
            "d\n2024-01-31\n2024-01-31 12:00 AM\n",
            "d:timestamp / 2024-01-31 00:00:00 / 2024-01-31 00:00:00",
        ),
        (
            "d\n03/04/2026\n13/04/2026\n",
            "d:date / 2026-04-03 / 2026-04-13",
        ),
        (
            "d\n03/04/2026\n03/13/2026\n",
            "d:date / 2026-03-04 / 2026-03-13",
        ),
        ("d\n01/01/2026\n", "d:date / 2026-01-01"),
    ]);
    refused(
        "d\n01/01/2026\n03/04/2026\n",
        &["line 3", "\"d\"", "03/04/2026", "--date-format"],
    );
}

#[test]
fn options_settle_what_is_not_detected() {
    let format =
        |format: &str, file| read_with(file, |options| options.date_format = Some(format.into()));
    assert_eq!(
        format("%d/%m/%Y", "d\n03/04/2026 10:00\n"),
        "d:timestamp / 2026-04-03 10:00:00"
    );
    assert_eq!(
        format("%Y%m%d", "d,n\n20260403,5\n"),
        "d:date|n:integer / 2026-04-03|5"
    );
    assert_eq!(
        format("%H:%M %d.%m.%y", "d\n10:00 03.04.26\n"),
        "d:timestamp / 2026-04-03 10:00:00"
    );
    assert!(format("%Q", "d\n1\n").contains("not a date format"));

    let typed = |given, file| {
        read_with(file, |options| {
            options.types = vec![Options::parse_column_type(given).unwrap()]
        })
    };
    assert_eq!(typed("X=integer", "x\n007\nNA\n"), "x:integer / 7 / ~");
    assert_eq!(typed("x=text", "x\n03/04/2026\n"), "x:text / 03/04/2026");
    assert!(
        typed("x=float", "x\n1\noops\n")
            .contains("line 3, column \"x\": \"oops\" is not of type float")
    );

    let nulls = read_with("k,x\n-,1\na,-999\n", |options| {
        options.nulls = vec!["-".into(), "-999".into()]
    });
    assert_eq!(nulls, "k:text|x:integer / ~|1 / a|~");
    assert_eq!(
        read_with("a:b\n1:2\n", |options| options.delimiter = Some(b':')),
        "a:integer|b:integer / 1|2"
    );
    assert_eq!(
        read_with("a\nb\n", |options| options.header = Some(false)),
        "column0:text / a / b"
    );
    assert_eq!(
        read_with("1\n2\n", |options| options.header = Some(true)),
        "1:integer / 2"
    );
    assert_eq!(
        read_with("\"5,6\r\n7,8\r\na,b\n1,2\n", |options| options.skip_rows =
            Some(2)),
        "a:integer|b:integer / 1|2"
    );
    assert_eq!(
        read_with("a\n1\n", |options| options.skip_rows = Some(u64::MAX)),
        ""
    );
}

#[test]
fn what_is_broken_is_named() {
    refused(
        "a,b\n1,2\n\"x\ny\",2\n1,2,3\n1,2\n",
        &["line 5", "3 fields"],
    );
    refused("a,b\n1,2\n1\n", &["line 3", "1 field "]);
    refused("a,b\n1,2,3\n1,2,3\n", &["line 2", "3 fields"]);
    refused("a,b\n1\n1,2,3\n1,2\n", &["line 2", "1 field "]);
    refused("a,b\n1,x\n2,\"y\n3,z\n", &["line 3", "quote"]);
    refused("a,b\n2,\"y\n3,\"z\"\n", &["line 2", "quote"]);
    refused(b"k,x\nn\xf6rd,1\n", &["line 2", "\"k\"", "--encoding"]);
    refused(b"k\0,\0x\0\n\0", &["line 1", "--encoding"]);
}

#[test]
fn limits_are_stated() {
    refused("a,".repeat(MAX_COLUMNS) + "a\n", &["line 1", "100000"]);
    let endless = std::io::Read::chain(&b"b\n"[..], std::io::repeat(b'x'));
    let layout = Layout::detect(&b"a\nb\n"[..], &Options::default()).unwrap();
    let mut reader = layout.reader(endless, 0);
    reader.set_block_bytes(MAX_RECORD_BYTES);
    assert_eq!(reader.next_block().unwrap().unwrap().rows(), 1);
    assert!(
        reader
            .next_block()
            .err()
            .unwrap()
            .to_string()
            .contains("16 MiB")
    );
}

#[test]
fn other_columns_speak_for_an_open_decimal_mark() {
    check(&[
        ("a,b\n\"1,200\",0.5\n", "a:integer|b:float / 1200|0.5"),
        ("a;b\n1.234;0.5\n", "a:float|b:float / 1.234|0.5"),
        ("a,b\n1.5\u{a0},1\n", "a:float|b:integer / 1.5|1"),
    ]);
    refused("a;b\n1,659;52.5201\n", &["1,659", "--decimal"]);
    refused("a,b\n1.200,\"0,5\"\n", &["1.200", "--decimal"]);
}

#[test]
fn amounts_are_numbers_once_declared() {
    let file = "k;x\na;$1,200.50\nb;($7.75)\nc;3.5-\nd;-€2\ne;1 200 €\n";
    assert!(read(file).starts_with("k:text|x:text"));
    let declared = |file| {
        read_with(file, |options| {
            options.types = vec![Options::parse_column_type("x=float").unwrap()]
        })
    };
    assert_eq!(
        declared(file),
        "k:text|x:float / a|1200.5 / b|-7.75 / c|-3.5 / d|-2 / e|1200"
    );
    for file in ["x\n--5\n", "x\n(-5)\n", "x\n1 2\n", "x\n$\n", "x\n5%\n"] {
        assert!(declared(file).contains("is not of type float"), "{file}");
    }
}
