//! Parquet types, pruning and refusals, one case at a time.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::common::{Scanned, column, compare, condition, scan, types, write, write_with};
use arrow_array::types::Int32Type;
use arrow_array::*;
use parquet::basic::Compression;
use parquet::data_type::{self as physical, DataType, Int96};
use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::statistics::Statistics;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use partwise_query::expr::Comparison::{self, *};
use partwise_query::expr::Op;
use partwise_query::source::{Piece, Push, Request, Source};
use partwise_query::{Column, Type, Value};
use partwise_source::parquet::ParquetFile;
use partwise_source::{Options, open};
use tempfile::TempDir;

fn place() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("t.parquet");
    (folder, path)
}

/// Writes and opens a file with the one column `x`.
fn file_of(path: &Path, x: impl Array + 'static, how: WriterPropertiesBuilder) -> ParquetFile {
    let batch = RecordBatch::try_from_iter([("x", Arc::new(x) as ArrayRef)]).unwrap();
    write_with(path, &batch, how.build());
    ParquetFile::open(path).unwrap()
}

/// The same for a column that is declared in Parquet's own terms.
fn declared<T: DataType>(
    path: &Path,
    column: &str,
    values: &[T::T],
    codec: Compression,
) -> ParquetFile {
    let schema = parse_message_type(&format!("message m {{ required {column}; }}")).unwrap();
    let how = WriterProperties::builder().set_compression(codec).build();
    let file = File::create(path).unwrap();
    let mut writer = SerializedFileWriter::new(file, schema.into(), how.into()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut chunk = group.next_column().unwrap().unwrap();
    chunk.typed::<T>().write_batch(values, None, None).unwrap();
    chunk.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();
    ParquetFile::open(path).unwrap()
}

fn matching(file: &dyn Source, how: Comparison, value: Value) -> Scanned {
    let filter = compare(&file.schema().unwrap(), "x", how, value);
    scan(file, &["x"], &[filter]).unwrap()
}

/// One codec of the page path, and one of the Arrow reader.
fn both_paths() -> [Compression; 2] {
    [Compression::SNAPPY, Compression::LZ4]
}

#[test]
fn int96_timestamps_reach_past_the_range_of_nanoseconds() {
    let (_folder, path) = place();
    let times = [vec![1_500_000_000, 0, 2_440_588], vec![0, 0, 5_373_484]].map(Int96::from);
    for codec in both_paths() {
        let file = declared::<physical::Int96Type>(&path, "int96 x", &times, codec);
        let rows = scan(&file, &["x"], &[]).unwrap().rows;
        assert_eq!(rows, ["1970-01-01 00:00:01.5", "9999-12-31 00:00:00"]);
    }
}

#[test]
fn binary_is_text_if_it_is_utf8() {
    let (_folder, path) = place();
    for codec in both_paths() {
        let of = |bytes: Vec<u8>| {
            declared::<physical::ByteArrayType>(&path, "binary x", &[bytes.into()], codec)
        };
        assert_eq!(scan(&of("süd".into()), &["x"], &[]).unwrap().rows, ["süd"]);
        for bad in [vec![0xff], [vec![b'a'; 200], vec![0xc3]].concat()] {
            let message = scan(&of(bad), &["x"], &[]).unwrap_err().to_string();
            assert!(
                message.contains("column \"x\"") && message.contains("UTF-8"),
                "{message}"
            );
        }
    }
}

#[test]
fn uuids_are_text() {
    let (_folder, path) = place();
    let (column, uuid) = ("fixed_len_byte_array(16) x (UUID)", Vec::from_iter(0..16));
    let codec = Compression::SNAPPY;
    let file = declared::<physical::FixedLenByteArrayType>(&path, column, &[uuid.into()], codec);
    let text = "00010203-0405-0607-0809-0a0b0c0d0e0f";
    assert_eq!(
        matching(&file, Equal, Value::Text(text.into())).rows,
        [text]
    );
}

#[test]
fn times_of_day_are_text() {
    let (_folder, path) = place();
    let times = Time64MicrosecondArray::from(vec![0, 36_610_250_000]);
    let file = file_of(&path, times, WriterProperties::builder());
    let rows = scan(&file, &["x"], &[]).unwrap().rows;
    assert_eq!(rows, ["00:00:00", "10:10:10.25"]);
}

#[test]
fn nested_columns_stop_only_the_queries_that_read_them() {
    let (_folder, path) = place();
    let list = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), Some(2)])]);
    let one = || Arc::new(Int64Array::from(vec![1])) as ArrayRef;
    let pair = StructArray::try_from(vec![("p", one()), ("q", one())]).unwrap();
    let x = Int64Array::from(vec![7]);
    let columns: [ArrayRef; 3] = [Arc::new(list), Arc::new(pair), Arc::new(x)];
    write(&path, ["list", "pair", "x"].into_iter().zip(columns));
    let file = ParquetFile::open(&path).unwrap();
    assert_eq!(types(&file)[1], ("pair".into(), Type::Unsupported));
    assert_eq!(matching(&file, Equal, Value::Int(7)).rows, ["7"]);
    assert!(
        scan(&file, &["list"], &[])
            .unwrap_err()
            .to_string()
            .contains("\"list\"")
    );
}

#[test]
fn an_integer_file_and_a_float_file_share_a_column() {
    let (folder, path) = place();
    let how = WriterProperties::builder;
    file_of(&path, Int32Array::from(vec![1, 2]), how());
    file_of(
        &path.with_file_name("u.pq"),
        Float32Array::from(vec![0.75]),
        how(),
    );
    write(
        &path.with_file_name("v.pq"),
        [("y", Arc::new(NullArray::new(1)) as ArrayRef)],
    );
    let table = open(folder.path().to_str().unwrap(), &Options::default()).unwrap();
    assert_eq!(
        scan(&*table, &["x"], &[]).unwrap().rows,
        ["1.0", "2.0", "0.75", "NULL"]
    );
    assert_eq!(
        matching(&*table, Less, Value::Float(1.5)).rows,
        ["1.0", "0.75"]
    );
    let below = matching(&*table, Less, Value::Float(0.9)).counts;
    assert_eq!((below.files_read, below.files_skipped), (1, 2));
}

#[test]
fn a_file_that_changes_is_named() {
    let (_folder, path) = place();
    let file = file_of(
        &path,
        Int64Array::from(vec![1]),
        WriterProperties::builder(),
    );
    File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_len(9)
        .unwrap();
    let message = scan(&file, &["x"], &[]).unwrap_err().to_string();
    assert!(message.contains("t.parquet") && message.contains("changed"));
}

#[test]
fn the_splits_of_one_row_group_share_its_dictionary() {
    let (_folder, path) = place();
    let text = StringArray::from_iter_values((0..10_000).map(|row| ["a", "b"][row % 2]));
    let how = WriterProperties::builder().set_data_page_row_count_limit(1000);
    let file = file_of(&path, text, how).with_split_rows(2000);
    let request = Request {
        schema: &file.schema().unwrap(),
        columns: &[0],
        filters: &[],
        aggregation: None,
        push: Push::Columns,
    };
    let (mut dictionaries, mut sizes) = (Vec::new(), Vec::new());
    let scan = file.plan(&request).unwrap().remove(0);
    for split in scan.splits().unwrap().map(Result::unwrap) {
        sizes.push(split.size());
        let mut keep = |piece| {
            if let Piece::Rows(batch) = piece
                && let Column::Dictionary(text) = batch.column(0)
            {
                dictionaries.push(text.values().clone());
            }
            Ok(())
        };
        split.read(&mut keep).unwrap();
    }
    assert!(sizes.len() >= 4 && dictionaries.len() >= sizes.len());
    assert_eq!(Some(sizes.iter().sum()), scan.offer().size);
    assert!(
        dictionaries
            .iter()
            .all(|one| Arc::ptr_eq(one, &dictionaries[0]))
    );
}

#[test]
fn a_filter_on_one_percent_of_a_sorted_file_reads_under_three() {
    let (_folder, path) = place();
    let how = || WriterProperties::builder().set_dictionary_enabled(false);
    let by_groups = how().set_max_row_group_row_count(Some(4000));
    let by_pages = how().set_data_page_row_count_limit(1000);
    for how in [
        by_groups.set_statistics_enabled(EnabledStatistics::Chunk),
        by_pages,
    ] {
        let file = file_of(&path, Int64Array::from_iter_values(0..500_000), how);
        let schema = file.schema().unwrap();
        let filters = [
            compare(&schema, "x", GreaterOrEqual, Value::Int(201_234)),
            compare(&schema, "x", Less, Value::Int(206_234)),
        ];
        let read = scan(&file, &["x"], &filters).unwrap();
        assert_eq!((read.rows.len(), &*read.rows[0]), (5000, "201234"));
        let (bytes, all) = (
            read.counts.bytes_read.unwrap(),
            fs::metadata(&path).unwrap().len(),
        );
        assert!(
            bytes > 5000 * 8 && bytes * 100 < all * 3,
            "{bytes} of {all}"
        );
    }
}

#[test]
fn bloom_filters_rule_out_values_between_the_bounds() {
    let (_folder, path) = place();
    let how = || WriterProperties::builder().set_bloom_filter_max_ndv(100);
    let skipped = |file: &ParquetFile, value| matching(file, Equal, value).counts.files_skipped;
    let file = file_of(&path, Int32Array::from(vec![-9, 9]), how());
    assert_eq!([-9, 0].map(|x| skipped(&file, Value::Int(x))), [0, 1]);
    let file = file_of(&path, StringArray::from(vec!["a", "z"]), how());
    assert_eq!(
        ["z", "m"].map(|x| skipped(&file, Value::Text(x.into()))),
        [0, 1]
    );
}

/// Opens the file with other statistics for its first chunk.
fn claiming(path: &Path, statistics: Statistics) -> ParquetFile {
    let reader = ParquetMetaDataReader::new();
    let mut footer = reader
        .parse_and_finish(&File::open(path).unwrap())
        .unwrap()
        .into_builder();
    let mut groups = footer.take_row_groups();
    let chunk = &mut groups[0].columns_mut()[0];
    *chunk = (chunk.clone().into_builder().set_statistics(statistics))
        .set_column_index_offset(None)
        .build()
        .unwrap();
    let mut bytes = fs::read(path).unwrap();
    let footer = footer.set_row_groups(groups).build();
    ParquetMetaDataWriter::new(&mut bytes, &footer)
        .finish()
        .unwrap();
    fs::write(path, bytes).unwrap();
    ParquetFile::open(path).unwrap()
}

#[test]
fn statistics_are_blind_to_nan() {
    let (_folder, path) = place();
    file_of(
        &path,
        Float64Array::from(vec![3.0, f64::NAN, 3.0]),
        WriterProperties::builder(),
    );
    let file = claiming(
        &path,
        Statistics::double(Some(3.0), Some(3.0), None, Some(0), false),
    );
    assert_eq!(matching(&file, NotEqual, Value::Float(3.0)).rows, ["nan"]);
    assert_eq!(matching(&file, Greater, Value::Float(4.0)).rows, ["nan"]);
    assert_eq!(
        matching(&file, Less, Value::Float(4.0)).rows,
        ["3.0", "3.0"]
    );
    assert_eq!(
        matching(&file, Less, Value::Float(3.0))
            .counts
            .files_skipped,
        1
    );
}

#[test]
fn a_missing_null_count_is_not_zero() {
    let (_folder, path) = place();
    file_of(
        &path,
        Int64Array::from(vec![Some(1), None]),
        WriterProperties::builder(),
    );
    let file = claiming(
        &path,
        Statistics::int64(Some(1), Some(1), None, None, false),
    );
    let is_null = condition(Op::IsNull, [column(&file.schema().unwrap(), "x")]);
    assert_eq!(scan(&file, &["x"], &[is_null]).unwrap().rows, ["NULL"]);
    assert_eq!(matching(&file, Equal, Value::Int(1)).rows, ["1"]);
}

#[test]
fn bounds_in_the_wrong_order_or_cut_short_lose_no_rows() {
    let (_folder, path) = place();
    let how = WriterProperties::builder;
    file_of(&path, UInt32Array::from(vec![1, u32::MAX]), how());
    let file = claiming(
        &path,
        Statistics::int32(Some(-1), Some(1), None, Some(0), false),
    );
    assert_eq!(matching(&file, Equal, Value::Int(1)).rows, ["1"]);

    file_of(&path, StringArray::from(vec!["abc", "abd"]), how());
    let Statistics::ByteArray(cut) =
        Statistics::byte_array(Some("ab".into()), Some("ab".into()), None, Some(0), false)
    else {
        unreachable!()
    };
    let file = claiming(&path, Statistics::ByteArray(cut.with_max_is_exact(false)));
    assert_eq!(
        matching(&file, Equal, Value::Text("abd".into())).rows,
        ["abd"]
    );
    assert_eq!(
        matching(&file, Equal, Value::Text("ac".into()))
            .counts
            .files_skipped,
        1
    );
}
