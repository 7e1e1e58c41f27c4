//! Reads sources as the engine would, and writes Parquet files to read.

use std::fs::{self, File};
use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use partwise_query::expr::{Comparison, Expr, Op};
use partwise_query::source::{Piece, Push, Request, ScanCounts, Source, Support};
use partwise_query::{Result, Schema, Type, Value, text};

/// What came out of a source.
#[derive(Debug)]
pub(crate) struct Scanned {
    /// Each row's cells, joined by `|`.
    pub(crate) rows: Vec<String>,
    pub(crate) counts: ScanCounts,
    pub(crate) scans: usize,
    pub(crate) splits: usize,
}

/// The columns `names` of the rows that pass `filters`.
pub(crate) fn scan(source: &dyn Source, names: &[&str], filters: &[Expr]) -> Result<Scanned> {
    let schema = source.schema()?;
    let shown: Vec<_> = names
        .iter()
        .map(|name| schema.find(name).unwrap())
        .collect();
    let mut columns = shown.clone();
    columns.sort_unstable();
    let request = Request {
        schema: &schema,
        columns: &columns,
        filters,
        aggregation: None,
        push: Push::Columns,
    };
    let scans = source.plan(&request)?;
    let (mut rows, mut counts, mut splits) = (Vec::new(), ScanCounts::zero(), 0);
    for scan in &scans {
        let support = &scan.offer().filters;
        let left: Vec<_> = (filters.iter().zip(support))
            .filter(|(_, support)| **support != Support::Exact)
            .map(|(filter, _)| filter.clone())
            .collect();
        for split in scan.splits()? {
            splits += 1;
            split?.read(&mut |piece| {
                let Piece::Rows(batch) = piece else {
                    panic!("no aggregation was asked for")
                };
                let present = (0..schema.fields.len()).filter(|at| batch.columns[*at].is_some());
                assert_eq!(present.collect::<Vec<_>>(), request.columns_needed(support));
                for column in batch.present() {
                    assert_eq!(column.len(), batch.rows);
                }
                for row in Expr::select(&left, &batch)?.set_indices() {
                    let cell =
                        |&at| text::to_string(&batch.column(at).value(row), schema.fields[at].ty);
                    rows.push(shown.iter().map(cell).collect::<Vec<_>>().join("|"));
                }
                Ok(())
            })?;
        }
        counts.add(scan.finish()?);
    }
    Ok(Scanned {
        rows,
        counts,
        scans: scans.len(),
        splits,
    })
}

pub(crate) fn column(schema: &Schema, name: &str) -> Expr {
    let position = schema.find(name).unwrap();
    Expr::column(position, schema.fields[position].ty)
}

pub(crate) fn condition(op: Op, arguments: impl Into<Vec<Expr>>) -> Expr {
    Expr {
        op,
        arguments: arguments.into(),
        ty: Type::Bool,
    }
}

/// Compares the column `name` with `value`.
pub(crate) fn compare(schema: &Schema, name: &str, how: Comparison, value: Value) -> Expr {
    let column = column(schema, name);
    let literal = Expr::literal(value, column.ty);
    condition(Op::Compare(how), [column, literal])
}

pub(crate) fn types(source: &dyn Source) -> Vec<(String, Type)> {
    let fields = source.schema().unwrap().fields.into_iter();
    fields.map(|field| (field.name, field.ty)).collect()
}

pub(crate) fn write_with(path: &Path, batch: &RecordBatch, properties: WriterProperties) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

pub(crate) fn write<'a>(path: &Path, columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) {
    let optional = columns.into_iter().map(|(name, array)| (name, array, true));
    let batch = RecordBatch::try_from_iter_with_nullable(optional).unwrap();
    write_with(path, &batch, WriterProperties::default());
}
