//! From the types and vectors of the CSV reader to those of queries.

use arrow_array::{BooleanArray, Float64Array, Int64Array, StringViewArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use partwise_csv::{Texts, Values};
use partwise_query::{Column, Type, Value};

use super::Type as CsvType;

pub(super) fn query_type(csv: CsvType) -> Type {
    match csv {
        CsvType::Null => Type::Null,
        CsvType::Bool => Type::Bool,
        CsvType::Integer => Type::Int,
        CsvType::Float => Type::Float,
        CsvType::Date => Type::Date,
        CsvType::Timestamp => Type::Timestamp,
        CsvType::Text => Type::Text,
    }
}

/// What to parse a column as when `wanted` is asked for.
pub(super) fn csv_type(wanted: Type) -> CsvType {
    match wanted {
        Type::Null => CsvType::Null,
        Type::Bool => CsvType::Bool,
        Type::Int | Type::Decimal(_) => CsvType::Integer,
        Type::Float => CsvType::Float,
        Type::Date => CsvType::Date,
        Type::Timestamp | Type::TimestampNanos => CsvType::Timestamp,
        Type::Text | Type::Json | Type::Unsupported => CsvType::Text,
    }
}

pub(super) fn wrap(column: partwise_csv::Column, rows: usize) -> Column {
    let nulls = column.validity.map(|mut words| {
        words.iter_mut().for_each(|word| *word = word.to_le());
        NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(words), 0, rows))
    });
    match column.values {
        Values::Null(_) => Column::repeat(Type::Null, &Value::Null, rows),
        Values::Bool(values) => Column::Bool(BooleanArray::new(values.into(), nulls)),
        Values::Integer(values) | Values::Timestamp(values) => {
            Column::Int(Int64Array::new(values.into(), nulls))
        }
        Values::Date(days) => Column::Int(Int64Array::new(
            days.into_iter().map(i64::from).collect(),
            nulls,
        )),
        Values::Float(values) => Column::Float(Float64Array::new(values.into(), nulls)),
        Values::Text(texts) => Column::Text(wrap_texts(texts, nulls)),
    }
}

#[allow(unsafe_code)]
fn wrap_texts(texts: Texts, nulls: Option<NullBuffer>) -> StringViewArray {
    let (views, data) = texts.into_parts();
    assert!(
        nulls
            .as_ref()
            .is_none_or(|nulls| nulls.len() == views.len())
    );
    let buffers = (!data.is_empty()).then(|| Buffer::from_vec(data));
    // SAFETY: `Texts` holds only well-formed views of UTF-8, which point into its one buffer.
    unsafe { StringViewArray::new_unchecked(views.into(), buffers.into_iter().collect(), nulls) }
}
