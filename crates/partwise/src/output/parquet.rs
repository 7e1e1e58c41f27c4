//! Parquet.

use std::io::{self, Write};

use arrow_array::ArrayRef;
use arrow_schema::{Field, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use partwise_source::Record;

use super::Destination;
use super::row_groups::{Columnar, Encode};

pub(super) struct Parquet<'a> {
    schema: SchemaRef,
    file: SerializedFileWriter<Destination<'a>>,
    columns: ArrowRowGroupWriterFactory,
    groups: usize,
}

impl<'a> Parquet<'a> {
    pub(super) fn new(
        schema: SchemaRef,
        record: Option<&Record>,
        out: Destination<'a>,
    ) -> io::Result<Self> {
        let entry = record.map(serde_json::to_string).transpose()?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_created_by(format!("{}{}", Record::WRITER, env!("CARGO_PKG_VERSION")))
            .set_key_value_metadata(
                entry.map(|json| vec![KeyValue::new(Record::KEY.into(), json)]),
            );
        let (file, columns) = ArrowWriter::try_new(out, schema.clone(), Some(properties.build()))
            .and_then(ArrowWriter::into_serialized_writer)
            .map_err(cause)?;
        Ok(Self {
            schema,
            file,
            columns,
            groups: 0,
        })
    }
}

impl Columnar for Parquet<'_> {
    type Chunk = ArrowColumnChunk;

    /// Readers share out row groups, so even a million rows should have several.
    const GROUP_ROWS: usize = 131_072;

    fn encoders(&mut self) -> io::Result<Vec<Encode<ArrowColumnChunk>>> {
        let writers = self.columns.create_column_writers(self.groups);
        self.groups += 1;
        let fields = self.schema.fields().iter().cloned();
        let columns = fields.zip(writers.map_err(cause)?);
        let encoders = columns.map(|(field, writer)| {
            Box::new(move |array| encode(&field, &array, writer).map_err(cause)) as Encode<_>
        });
        Ok(encoders.collect())
    }

    fn write(&mut self, chunks: Vec<ArrowColumnChunk>) -> io::Result<()> {
        let mut group = self.file.next_row_group().map_err(cause)?;
        for chunk in chunks {
            chunk.append_to_row_group(&mut group).map_err(cause)?;
        }
        group.close().map(drop).map_err(cause)
    }

    fn finish(mut self) -> io::Result<()> {
        self.file.finish().map_err(cause)?;
        self.file.inner_mut().flush()
    }
}

fn encode(
    field: &Field,
    array: &ArrayRef,
    mut writer: ArrowColumnWriter,
) -> Result<ArrowColumnChunk, ParquetError> {
    for leaf in compute_leaves(field, array)? {
        writer.write(&leaf)?;
    }
    writer.close()
}

fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause
            .downcast()
            .map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}
