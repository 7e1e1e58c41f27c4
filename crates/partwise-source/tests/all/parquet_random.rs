//! Seeded random Parquet files, whole and damaged, against the `parquet` crate's Arrow reader.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use arrow_array::*;
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use partwise_query::expr::{Comparison, Expr, Op};
use partwise_query::source::Source;
use partwise_query::{Batch, Schema, Value};
use partwise_source::Memory;
use partwise_source::parquet::ParquetFile;
use tempfile::TempDir;

use crate::allocations::take_largest;
use crate::common::{column, condition, scan, write_with};
use crate::random::{Random, mix, rounds};

impl Random {
    /// Signed numbers: few or many, small or huge, sorted or not, with no NULLs, runs or all.
    fn numbers(&mut self, rows: usize) -> Vec<Option<i64>> {
        let (distinct, shift) = (self.one_of(&[1, 3, 40, 5000]), self.one_of(&[0, 30, 58]));
        let mut numbers: Vec<_> = (0..rows)
            .map(|_| mix(self.below(distinct) as u64 + 1) as i64 >> shift)
            .collect();
        if self.below(2) == 0 {
            numbers.sort_unstable();
        }
        let (share, run) = (self.one_of(&[0, 0, 0, 1, 5, 10]), self.one_of(&[1, 70]));
        let is_valid = |row: usize| mix(self.0 ^ (row / run) as u64) % 10 >= share;
        (numbers.into_iter().enumerate())
            .map(|(row, number)| is_valid(row).then_some(number))
            .collect()
    }

    fn array(&mut self, rows: usize) -> ArrayRef {
        let numbers = self.numbers(rows);
        macro_rules! array {
            ($kind:ty, $convert:expr) => {
                <$kind>::from_iter(numbers.iter().map(|number| number.map($convert)))
            };
        }
        let float = |n: i64| match n.rem_euclid(9) {
            0 => f64::NAN,
            1 => -0.0,
            2 => 0.0,
            _ => n as f64 / 8.0,
        };
        let decimal = |precision: u8| {
            let digits = |n| (i128::from(n) * i128::from(n).abs()) % 10_i128.pow(precision.into());
            let array = array!(Decimal128Array, digits);
            array.with_precision_and_scale(precision, 2).unwrap()
        };
        let longest = self.one_of(&[1, 5, 90]);
        let text = |n: i64| "é".repeat(n.unsigned_abs() as usize % longest) + &n.to_string()[1..];
        match self.below(16) {
            0 => Arc::new(array!(BooleanArray, |n| n > 0)),
            1 => Arc::new(array!(Int8Array, |n| n as i8)),
            2 => Arc::new(array!(Int32Array, |n| n as i32)),
            3 => Arc::new(array!(UInt32Array, |n| n as u32)),
            4 => Arc::new(array!(UInt64Array, |n| n as u64)),
            5 => Arc::new(array!(Float32Array, |n| float(n) as f32)),
            6 => Arc::new(array!(Float64Array, float)),
            7 => Arc::new(array!(Date32Array, |n| (n % 50_000) as i32)),
            8 => Arc::new(array!(TimestampMillisecondArray, |n| n % (1 << 42))),
            9 => Arc::new(array!(TimestampNanosecondArray, |n| n)),
            10 | 11 => Arc::new(decimal(self.one_of(&[9, 18, 21, 38]))),
            12 => Arc::new(array!(Int64Array, |n| n)),
            _ => Arc::new(array!(StringArray, text)),
        }
    }

    /// One of the encodings that suit `array`.
    fn encoding(&mut self, array: &ArrayRef) -> Encoding {
        use Encoding::*;
        self.one_of(match array.data_type() {
            DataType::Boolean => &[PLAIN, RLE],
            DataType::Float32 | DataType::Float64 => &[PLAIN, BYTE_STREAM_SPLIT, ALP],
            DataType::Utf8 => &[PLAIN, DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY],
            DataType::Decimal128(19.., _) => &[PLAIN, BYTE_STREAM_SPLIT, DELTA_BYTE_ARRAY],
            _ => &[PLAIN, BYTE_STREAM_SPLIT, DELTA_BINARY_PACKED],
        })
    }

    fn properties(&mut self, batch: &RecordBatch) -> WriterProperties {
        let rows = batch.num_rows();
        use EnabledStatistics as Statistics;
        let versions = [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0];
        let mut builder = WriterProperties::builder()
            .set_writer_version(self.one_of(&versions))
            .set_compression(self.one_of(&[
                Compression::UNCOMPRESSED,
                Compression::SNAPPY,
                Compression::SNAPPY,
                Compression::SNAPPY,
                Compression::ZSTD(Default::default()),
                Compression::GZIP(Default::default()),
                Compression::LZ4_RAW,
                Compression::LZ4,
                Compression::BROTLI(Default::default()),
            ]))
            .set_dictionary_enabled(self.below(3) > 0)
            .set_dictionary_page_size_limit(self.one_of(&[200, 1 << 20]))
            .set_max_row_group_row_count(Some(1 + rows / self.one_of(&[1, 3])))
            .set_write_batch_size(13)
            .set_data_page_row_count_limit(1 + rows / self.one_of(&[1, 7]))
            .set_data_page_size_limit(self.one_of(&[1 + rows, 1 << 20]))
            .set_statistics_enabled(self.one_of(&[
                Statistics::None,
                Statistics::Chunk,
                Statistics::Page,
                Statistics::Page,
            ]))
            .set_write_page_header_statistics(self.below(2) == 0)
            .set_statistics_truncate_length(self.one_of(&[None, Some(3)]))
            .set_column_index_truncate_length(self.one_of(&[None, Some(3)]))
            .set_offset_index_disabled(self.below(2) == 0);
        for (name, array) in NAMES.into_iter().zip(batch.columns()) {
            builder = builder.set_column_encoding(name.into(), self.encoding(array));
        }
        if self.below(2) == 0 {
            builder = builder.set_bloom_filter_max_ndv(200);
        }
        builder.build()
    }

    /// Writes a file with the columns `NAMES`.
    fn write(&mut self, path: &Path, rows: usize) -> RecordBatch {
        let columns = NAMES.map(|name| {
            let array = self.array(rows);
            let is_optional = array.null_count() > 0 || self.below(2) == 0;
            (name, array, is_optional)
        });
        let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
        write_with(path, &batch, self.properties(&batch));
        batch
    }

    /// A condition on values that occur in `rows`.
    fn filter(&mut self, schema: &Schema, rows: &Batch, depth: usize) -> Expr {
        use Comparison::*;
        let position = self.below(NAMES.len());
        let subject = column(schema, NAMES[position]);
        let [value, other] = [(); 2].map(|()| rows.column(position).value(self.below(rows.rows)));
        let how = self.one_of(&[Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual]);
        let choice = self.below(if depth == 0 { 5 } else { 8 });
        let mut inner = || self.filter(schema, rows, depth - 1);
        match choice {
            5 => condition(Op::Not, [inner()]),
            6 => condition(Op::And, [inner(), inner()]),
            7 => condition(Op::Or, [inner(), inner()]),
            _ if value == Value::Null => condition(Op::IsNull, [subject]),
            0 if ascend(&value, &other) => condition(Op::In(vec![value, other]), [subject]),
            _ => {
                let literal = Expr::literal(value, subject.ty);
                condition(Op::Compare(how), [subject, literal])
            }
        }
    }
}

/// Whether the two can be the list of an `IN`.
fn ascend(low: &Value, high: &Value) -> bool {
    match (low, high) {
        (Value::Int(low), Value::Int(high)) => low < high,
        (Value::Float(low), Value::Float(high)) => low < high,
        (Value::Text(low), Value::Text(high)) => low < high,
        _ => false,
    }
}

const NAMES: [&str; 3] = ["a", "b", "c"];

fn by_arrow_reader(path: &Path) -> Memory {
    let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
    let schema = builder.schema().clone();
    let batches = builder.build().unwrap().map(Result::unwrap);
    Memory::from_arrow(&schema, batches.collect())
}

#[test]
fn every_file_and_filter_gives_the_rows_of_the_arrow_reader() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("t.parquet");
    let (mut pruned, mut cut) = (0, 0);
    for seed in 0..rounds(120) {
        let mut random = Random(mix(seed));
        let rows = match seed % 40 {
            0 => 9000,
            _ => random.one_of(&[1, 10, 100, 300]),
        };
        let written = Batch::from_arrow(&random.write(&path, rows)).unwrap();
        let expected = by_arrow_reader(&path);
        let file = ParquetFile::open(&path).unwrap();
        let file = file.with_split_rows(random.one_of(&[rows / 9, rows]));
        let schema = file.schema().unwrap();
        assert_eq!(schema, expected.schema().unwrap());
        for count in [0, 1, 1, 1, 2, 3] {
            let filters: Vec<_> = (0..count)
                .map(|_| random.filter(&schema, &written, 2))
                .collect();
            let names = &NAMES[random.below(count + 1)..];
            let read =
                scan(&file, names, &filters).unwrap_or_else(|error| panic!("{seed}: {error}"));
            let wanted = scan(&expected, names, &filters).unwrap().rows;
            assert!(read.rows == wanted, "seed {seed}: {filters:?}");
            pruned += usize::from(read.counts.rows_scanned < read.counts.rows_in_source);
            cut += usize::from(read.splits > 3);
        }
    }
    assert!(pruned > 50 && cut > 25, "{pruned} pruned, {cut} cut");
}

#[test]
fn damage_gives_an_error_with_the_name_and_never_a_panic_or_a_huge_allocation() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("damaged.parquet");
    let mut errors = 0;
    for seed in 0..rounds(40) {
        let mut random = Random(mix(seed));
        let written = Batch::from_arrow(&random.write(&path, 60)).unwrap();
        let schema = ParquetFile::open(&path).unwrap().schema().unwrap();
        let whole = fs::read(&path).unwrap();
        for _ in 0..60 {
            let mut damaged = whole.clone();
            random.damage(&mut damaged);
            fs::write(&path, damaged).unwrap();
            let filters = [random.filter(&schema, &written, 0)];
            let outcome =
                ParquetFile::open(&path).and_then(|file| match file.schema()? == schema {
                    true => scan(&file.with_split_rows(8), &NAMES, &filters).map(drop),
                    false => Ok(()),
                });
            let largest = take_largest();
            assert!(largest < 32 << 20, "seed {seed}: {largest} bytes at once");
            if let Err(error) = outcome {
                assert!(error.to_string().contains("damaged.parquet"), "{error}");
                errors += 1;
            }
        }
        fs::write(&path, &whole[..random.below(whole.len())]).unwrap();
        let message = ParquetFile::open(&path).err().unwrap().to_string();
        assert!(message.contains("damaged.parquet") && message.contains("cut short"));
    }
    assert!(errors > 200, "{errors}");
}
