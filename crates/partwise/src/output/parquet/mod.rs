//! Parquet. The library writes the footer, but the pages are encoded here, which is faster.

mod chunk;
mod runs;
mod values;

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use bytes::Bytes;
use parquet::arrow::ArrowSchemaConverter;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use partwise_query::{Batch, Result, Schema};
use partwise_source::Record;

use super::Destination;
use super::row_groups::{Columnar, Encode};

/// The library hands chunks over 8 KB at a time, which would each be a system call.
const BUFFER_BYTES: usize = 256 << 10;

pub(super) struct Parquet<'a>(SerializedFileWriter<BufWriter<Destination<'a>>>);

impl<'a> Parquet<'a> {
    pub(super) fn new(
        schema: &Schema,
        record: Option<&Record>,
        out: Destination<'a>,
    ) -> io::Result<Self> {
        let entry = record.map(serde_json::to_string).transpose()?;
        let properties = WriterProperties::builder()
            .set_created_by(format!("{}{}", Record::WRITER, env!("CARGO_PKG_VERSION")))
            .set_key_value_metadata(
                entry.map(|json| vec![KeyValue::new(Record::KEY.into(), json)]),
            );
        let columns = ArrowSchemaConverter::new().convert(&schema.to_arrow());
        let root = columns.map_err(cause)?.root_schema_ptr();
        let out = BufWriter::with_capacity(BUFFER_BYTES, out);
        let file = SerializedFileWriter::new(out, root, Arc::new(properties.build()));
        file.map(Self).map_err(cause)
    }
}

impl Columnar for Parquet<'_> {
    type Chunk = (Bytes, ColumnCloseResult);

    /// Readers share out row groups, so even a million rows should have several.
    const GROUP_ROWS: usize = 131_072;

    /// Text stays in views, from which a dictionary is built sooner.
    fn arrays(rows: &Batch, schema: &Schema) -> Result<RecordBatch> {
        let arrays = rows.present().zip(&schema.fields).map(|(column, field)| {
            let array = match field.ty.is_text() {
                true => column.flatten().storage().slice(0, rows.rows),
                false => {
                    let alone = Batch::new(rows.rows, [column.clone()]);
                    alone
                        .to_arrow(&Schema::from_iter([field.clone()]))?
                        .column(0)
                        .clone()
                }
            };
            Ok((&field.name, array))
        });
        Ok(RecordBatch::try_from_iter(
            arrays.collect::<Result<Vec<(_, ArrayRef)>>>()?,
        )?)
    }

    fn encoders(&self) -> Vec<Encode<Self::Chunk>> {
        let columns = self.0.schema_descr().columns().iter().cloned();
        let encoders = columns.map(|column| {
            Box::new(move |array: ArrayRef| chunk::encode(column, &array).map_err(cause))
                as Encode<_>
        });
        encoders.collect()
    }

    fn write(&mut self, chunks: Vec<Self::Chunk>) -> io::Result<()> {
        let mut group = self.0.next_row_group().map_err(cause)?;
        for (pages, description) in chunks {
            group.append_column(&pages, description).map_err(cause)?;
        }
        group.close().map(drop).map_err(cause)
    }

    fn finish(mut self) -> io::Result<()> {
        self.0.finish().map_err(cause)?;
        self.0.inner_mut().flush()
    }
}

fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause
            .downcast()
            .map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}
