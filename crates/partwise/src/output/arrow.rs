//! The Arrow IPC stream.

use std::io;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray, RecordBatch, StringArray,
    downcast_primitive_array,
};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, SchemaRef};

use super::Destination;
use super::row_groups::{Columnar, Encode};

pub(super) struct Stream<'a> {
    schema: SchemaRef,
    writer: StreamWriter<Destination<'a>>,
}

impl<'a> Stream<'a> {
    pub(super) fn new(schema: SchemaRef, out: Destination<'a>) -> io::Result<Self> {
        let writer = StreamWriter::try_new(out, &schema).map_err(cause)?;
        Ok(Self { schema, writer })
    }
}

impl Columnar for Stream<'_> {
    type Chunk = ArrayRef;

    const GROUP_ROWS: usize = 32_768;

    fn encoders(&self) -> Vec<Encode<ArrayRef>> {
        let encoder = |_| Box::new(|array| Ok(canonical(array))) as Encode<_>;
        self.schema.fields().iter().map(encoder).collect()
    }

    fn write(&mut self, columns: Vec<ArrayRef>) -> io::Result<()> {
        let batch = RecordBatch::try_new(self.schema.clone(), columns).map_err(cause)?;
        self.writer.write(&batch).map_err(cause)
    }

    fn finish(mut self) -> io::Result<()> {
        self.writer.finish().map_err(cause)
    }
}

/// The stream holds buffers as they are, so this clears what lies under NULLs and past the last bit.
fn canonical(array: ArrayRef) -> ArrayRef {
    fn rebuilt<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>) -> ArrayRef {
        let clean = PrimitiveArray::<T>::from_iter(array);
        Arc::new(clean.with_data_type(array.data_type().clone()))
    }
    let untidy = array.as_ref();
    match untidy.data_type() {
        DataType::Boolean => Arc::new(BooleanArray::from_iter(untidy.as_boolean())),
        _ if untidy.nulls().is_none() => array,
        _ => downcast_primitive_array!(
            untidy => rebuilt(untidy),
            _ => Arc::new(StringArray::from_iter(untidy.as_string::<i32>())),
        ),
    }
}

fn cause(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, cause) => cause,
        other => io::Error::other(other),
    }
}
