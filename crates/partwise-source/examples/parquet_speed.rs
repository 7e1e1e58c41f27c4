//! Times, on one thread, three ways to get through some columns of a Parquet file:
//! `cargo run --release -p partwise-source --example parquet_speed -- FILE COLUMN,COLUMN...`

use std::error::Error;
use std::fs::File;
use std::hint::black_box;
use std::time::Instant;

use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ArrowStringType, ProjectionMask};
use parquet::file::reader::{FileReader, SerializedFileReader};
use partwise_query::Column;
use partwise_query::source::{Push, Request, Source};
use partwise_source::parquet::ParquetFile;

type Outcome = Result<(), Box<dyn Error>>;
type Way = fn(&str, &[usize]) -> Outcome;

const RUNS: usize = 3;

/// The `parquet` crate reads and decompresses the pages, and decodes nothing.
fn decompress_only(path: &str, columns: &[usize]) -> Outcome {
    let file = SerializedFileReader::new(File::open(path)?)?;
    for group in 0..file.num_row_groups() {
        for &column in columns {
            for page in file.get_row_group(group)?.get_column_page_reader(column)? {
                black_box(page?);
            }
        }
    }
    Ok(())
}

fn arrow_reader(path: &str, columns: &[usize]) -> Outcome {
    let options = ArrowReaderOptions::new().with_arrow_string_type(Some(ArrowStringType::Utf8View));
    let builder =
        ParquetRecordBatchReaderBuilder::try_new_with_options(File::open(path)?, options)?;
    let mask = ProjectionMask::roots(builder.parquet_schema(), columns.iter().copied());
    for batch in builder
        .with_projection(mask)
        .with_batch_size(4096)
        .build()?
    {
        for array in batch?.columns() {
            black_box(Column::from_arrow(array)?);
        }
    }
    Ok(())
}

fn page_path(path: &str, columns: &[usize]) -> Outcome {
    let file = ParquetFile::open(path)?;
    let request = Request {
        schema: &file.schema()?,
        columns,
        filters: &[],
        aggregation: None,
        push: Push::Columns,
    };
    for scan in file.plan(&request)? {
        for split in scan.splits()? {
            split?.read(&mut |piece| {
                black_box(piece);
                Ok(())
            })?;
        }
    }
    Ok(())
}

fn main() -> Outcome {
    let mut arguments = std::env::args().skip(1);
    let path = arguments
        .next()
        .ok_or("name a Parquet file with flat columns")?;
    let schema = ParquetFile::open(&path)?.schema()?;
    let ways: [(&str, Way); 3] = [
        ("decompress only", decompress_only),
        ("Arrow reader", arrow_reader),
        ("partwise", page_path),
    ];
    for names in arguments {
        let columns: Option<Vec<_>> = names.split(',').map(|name| schema.find(name)).collect();
        let mut columns = columns.ok_or("no such column")?;
        columns.sort_unstable();
        print!("{names:<16}");
        for (name, way) in ways {
            let mut best = f64::INFINITY;
            for _ in 0..RUNS {
                let start = Instant::now();
                way(&path, &columns)?;
                best = best.min(start.elapsed().as_secs_f64());
            }
            print!("  {name} {:6.1} ms", best * 1000.0);
        }
        println!();
    }
    Ok(())
}
