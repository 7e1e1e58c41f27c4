//! Conversion between Arrow's many types and the few that partwise computes on.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, BinaryViewArray, Decimal128Array, DictionaryArray, Int32Array, Int64Array,
    NullArray, PrimitiveArray, RecordBatch, RecordBatchOptions, StringArray, StringViewArray,
    downcast_dictionary_array,
};
use arrow_buffer::{ArrowNativeType, OffsetBuffer};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, SchemaRef, TimeUnit};

use crate::group::INLINE_BYTES;
use crate::views::viewed;
use crate::{Batch, Column, Error, Field, Result, Schema, Type};

const MILLISECONDS_PER_DAY: i64 = 86_400_000;

impl Type {
    /// The type as which [`Column::from_arrow`] reads an Arrow type.
    pub fn from_arrow(arrow: &DataType) -> Self {
        use DataType::*;
        match arrow {
            Null => Self::Null,
            Boolean => Self::Bool,
            Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 => Self::Int,
            UInt64 => Self::Decimal(0),
            Float16 | Float32 | Float64 => Self::Float,
            Decimal32(_, scale)
            | Decimal64(_, scale)
            | Decimal128(_, scale)
            | Decimal256(_, scale)
                if scale.unsigned_abs() <= DECIMAL128_MAX_PRECISION =>
            {
                Self::Decimal((*scale).max(0) as u8)
            }
            Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => Self::Text,
            Date32 | Date64 => Self::Date,
            Timestamp(TimeUnit::Nanosecond, _) => Self::TimestampNanos,
            Timestamp(..) => Self::Timestamp,
            Dictionary(_, values) => Self::from_arrow(values),
            _ => Self::Unsupported,
        }
    }

    /// The Arrow type that [`Column::to_arrow`] gives.
    pub fn to_arrow(self) -> DataType {
        match self {
            Self::Null | Self::Unsupported => DataType::Null,
            Self::Bool => DataType::Boolean,
            Self::Int => DataType::Int64,
            Self::Decimal(scale) => DataType::Decimal128(DECIMAL128_MAX_PRECISION, scale as i8),
            Self::Float => DataType::Float64,
            Self::Text | Self::Json => DataType::Utf8,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::TimestampNanos => DataType::Timestamp(TimeUnit::Nanosecond, None),
        }
    }
}

impl Column {
    /// The values of an Arrow array, sharing its memory where the layout allows.
    ///
    /// # Errors
    /// If the type is unsupported, binary data is not UTF-8, or a value is out of range.
    pub fn from_arrow(array: &dyn Array) -> Result<Self> {
        use DataType::*;
        let arrow = array.data_type();
        let unsupported = || Error::Value(format!("values of type {arrow} cannot be read"));
        if Type::from_arrow(arrow) == Type::Unsupported {
            return Err(unsupported());
        }
        let binary = |bytes: BinaryViewArray| match bytes.to_string_view() {
            Ok(text) => Ok(Self::Text(text)),
            Err(_) => Err(Error::Value("binary data is not UTF-8 text".into())),
        };
        let column = match arrow {
            Null => Self::Int(Int64Array::new_null(array.len())),
            Boolean | Int64 | Float64 | Utf8View => Self::from_storage(array),
            Int8 => widened::<Int8Type>(array),
            Int16 => widened::<Int16Type>(array),
            Int32 => widened::<Int32Type>(array),
            UInt8 => widened::<UInt8Type>(array),
            UInt16 => widened::<UInt16Type>(array),
            UInt32 => widened::<UInt32Type>(array),
            UInt64 => Self::Wide(array.as_primitive::<UInt64Type>().unary(i128::from)).narrow(),
            Float16 => Self::Float(array.as_primitive::<Float16Type>().unary(f64::from)),
            Float32 => Self::Float(array.as_primitive::<Float32Type>().unary(f64::from)),
            Decimal32(..) => widened::<Decimal32Type>(array),
            Decimal64(..) => Self::Int(shared::<Decimal64Type, _>(array)),
            Decimal128(..) => Self::Wide(shared::<Decimal128Type, _>(array)).narrow(),
            Decimal256(..) => {
                Self::Wide(checked::<Decimal256Type, _>(array, |huge| huge.to_i128())?).narrow()
            }
            Utf8 => Self::Text(viewed(array.as_string::<i32>())),
            LargeUtf8 => Self::Text(viewed(array.as_string::<i64>())),
            Binary => binary(array.as_binary::<i32>().into())?,
            LargeBinary => binary(array.as_binary::<i64>().into())?,
            BinaryView => binary(array.as_binary_view().clone())?,
            Date32 => widened::<Date32Type>(array),
            Date64 => Self::Int(
                array
                    .as_primitive::<Date64Type>()
                    .unary(|time| time.div_euclid(MILLISECONDS_PER_DAY)),
            ),
            Timestamp(unit, _) => Self::Int(match unit {
                TimeUnit::Second => {
                    checked::<TimestampSecondType, _>(array, |time| time.checked_mul(1_000_000))?
                }
                TimeUnit::Millisecond => {
                    checked::<TimestampMillisecondType, _>(array, |time| time.checked_mul(1_000))?
                }
                TimeUnit::Microsecond => shared::<TimestampMicrosecondType, _>(array),
                TimeUnit::Nanosecond => shared::<TimestampNanosecondType, _>(array),
            }),
            _ => downcast_dictionary_array!(
                array => return from_dictionary(array),
                _ => return Err(unsupported()),
            ),
        };
        match arrow {
            Decimal32(_, scale)
            | Decimal64(_, scale)
            | Decimal128(_, scale)
            | Decimal256(_, scale)
                if *scale < 0 =>
            {
                let factor = 10_i128.pow(scale.unsigned_abs().into());
                let whole = checked::<Decimal128Type, _>(column.widen().storage(), |digits| {
                    digits.checked_mul(factor)
                });
                Ok(Self::Wide(whole?).narrow())
            }
            _ => Ok(column),
        }
    }

    /// The values, which are of type `ty`, as an array of [`Type::to_arrow`].
    ///
    /// # Errors
    /// If a decimal has over 38 digits, a date is out of range, or the text is over 2 GB.
    pub fn to_arrow(&self, ty: Type) -> Result<ArrayRef> {
        let own = self.storage();
        Ok(match ty {
            Type::Null | Type::Unsupported => Arc::new(NullArray::new(self.len())),
            Type::Bool | Type::Int | Type::Float => own.slice(0, own.len()),
            Type::Decimal(_) => {
                let wide: Decimal128Array = self.widen().storage().as_primitive().clone();
                if matches!(self, Self::Wide(_)) {
                    wide.validate_decimal_precision(DECIMAL128_MAX_PRECISION)?;
                }
                Arc::new(wide.with_data_type(ty.to_arrow()))
            }
            Type::Text | Type::Json => Arc::new(packed(self.flatten().storage().as_string_view())?),
            Type::Date => Arc::new(checked::<Int64Type, Date32Type>(own, |day| {
                day.try_into().ok()
            })?),
            Type::Timestamp => Arc::new(shared::<Int64Type, TimestampMicrosecondType>(own)),
            Type::TimestampNanos => Arc::new(shared::<Int64Type, TimestampNanosecondType>(own)),
        })
    }
}

fn widened<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array) -> Column {
    Column::Int(array.as_primitive::<T>().unary(Into::into))
}

/// The same memory under another type.
fn shared<From: ArrowPrimitiveType, To: ArrowPrimitiveType<Native = From::Native>>(
    array: &dyn Array,
) -> PrimitiveArray<To> {
    let array = array.as_primitive::<From>();
    PrimitiveArray::new(array.values().clone(), array.nulls().cloned())
}

fn checked<From: ArrowPrimitiveType, To: ArrowPrimitiveType>(
    array: &dyn Array,
    convert: impl Fn(From::Native) -> Option<To::Native>,
) -> Result<PrimitiveArray<To>> {
    array.as_primitive::<From>().try_unary(|value| {
        convert(value).ok_or_else(|| {
            Error::Value(format!(
                "the {} {value:?} is out of range",
                array.data_type()
            ))
        })
    })
}

fn from_dictionary<K: ArrowDictionaryKeyType>(array: &DictionaryArray<K>) -> Result<Column> {
    let keys = array.keys();
    if Type::from_arrow(array.data_type()) != Type::Text || array.values().is_empty() {
        return Column::from_arrow(&arrow_select::take::take(array.values(), keys, None)?);
    }
    let entries = dictionary_entries(array.values())?;
    let codes = match (keys.as_any().downcast_ref(), array.logical_nulls()) {
        (Some(codes), None) => Int32Array::clone(codes),
        (_, nulls) => {
            // The code under a NULL may be anything, such as -1.
            let within = |key: &K::Native| match key.as_usize() {
                code if code < entries.len() => code as i32,
                _ => 0,
            };
            Int32Array::new(keys.values().iter().map(within).collect(), nulls)
        }
    };
    Ok(Column::Dictionary(DictionaryArray::try_new(
        codes, entries,
    )?))
}

/// Entries that need no change keep their identity, so that grouping looks them up once.
fn dictionary_entries(values: &ArrayRef) -> Result<ArrayRef> {
    if *values.data_type() == DataType::Utf8View && values.null_count() == 0 {
        return Ok(Arc::clone(values));
    }
    let entries = Column::from_arrow(values)?.flatten();
    let mut entries = entries.storage().as_string_view().clone();
    if entries.null_count() > 0 {
        entries = StringViewArray::from_iter_values(entries.iter().map(Option::unwrap_or_default));
    }
    Ok(Arc::new(entries))
}

/// Text end to end in one buffer, which every Arrow reader takes and which holds nothing else.
fn packed(text: &StringViewArray) -> Result<StringArray> {
    let bytes = text.total_bytes_len();
    if i32::try_from(bytes).is_err() {
        return Err(Error::Value(
            "over 2 GB of text do not fit one Arrow array".into(),
        ));
    }
    let mut packed = vec![0; bytes + size_of::<u128>()];
    let mut offsets = vec![0; text.len() + 1];
    let (nulls, mut end) = (text.nulls(), 0);
    for (row, (&view, offset)) in text.views().iter().zip(&mut offsets[1..]).enumerate() {
        if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
            let length = view as u32;
            if length <= INLINE_BYTES {
                // A copy of fixed length needs no call.
                packed[end..][..12].copy_from_slice(&view.to_le_bytes()[4..]);
            } else {
                packed[end..][..length as usize].copy_from_slice(text.value(row).as_bytes());
            }
            end += length as usize;
        }
        *offset = end as i32;
    }
    packed.truncate(end);
    let offsets = OffsetBuffer::new(offsets.into());
    Ok(StringArray::try_new(
        offsets,
        packed.into(),
        text.nulls().cloned(),
    )?)
}

impl Schema {
    /// The columns of an Arrow schema, nested ones as [`Type::Unsupported`].
    pub fn from_arrow(arrow: &arrow_schema::Schema) -> Self {
        let fields = arrow.fields().iter();
        fields
            .map(|field| Field::new(field.name(), Type::from_arrow(field.data_type())))
            .collect()
    }

    /// The same columns for Arrow, all nullable.
    pub fn to_arrow(&self) -> SchemaRef {
        let fields = self.fields.iter();
        let fields =
            fields.map(|field| arrow_schema::Field::new(&field.name, field.ty.to_arrow(), true));
        Arc::new(arrow_schema::Schema::new(fields.collect::<Vec<_>>()))
    }
}

impl Batch {
    /// The rows of an Arrow batch. Columns of an unsupported type are absent.
    ///
    /// # Errors
    /// As [`Column::from_arrow`], naming the column.
    pub fn from_arrow(batch: &RecordBatch) -> Result<Self> {
        let fields = batch.schema_ref().fields().iter();
        let columns = fields.zip(batch.columns()).map(|(field, array)| {
            (Type::from_arrow(field.data_type()) != Type::Unsupported)
                .then(|| Column::from_arrow(array).map_err(in_column(field.name())))
                .transpose()
        });
        Ok(Self {
            rows: batch.num_rows(),
            columns: columns.collect::<Result<_>>()?,
        })
    }

    /// The rows, which have every column of `schema`, for Arrow.
    ///
    /// # Errors
    /// As [`Column::to_arrow`], naming the column.
    pub fn to_arrow(&self, schema: &Schema) -> Result<RecordBatch> {
        let arrays = schema.fields.iter().enumerate().map(|(at, field)| {
            let array = self.column(at).to_arrow(field.ty);
            array.map_err(in_column(&field.name))
        });
        Ok(RecordBatch::try_new_with_options(
            schema.to_arrow(),
            arrays.collect::<Result<_>>()?,
            &RecordBatchOptions::new().with_row_count(Some(self.rows)),
        )?)
    }
}

fn in_column(name: &str) -> impl Fn(Error) -> Error {
    move |error| Error::Value(format!("column {name:?}: {error}"))
}

#[cfg(test)]
mod tests {
    use arrow_array::*;
    use arrow_buffer::i256;

    use super::*;
    use crate::Value;

    fn read(array: &dyn Array) -> (Type, Vec<Value>) {
        let column = Column::from_arrow(array).unwrap();
        let values = (0..column.len()).map(|row| column.value(row));
        (Type::from_arrow(array.data_type()), values.collect())
    }

    #[test]
    fn numbers_and_times_keep_their_value() {
        let hundreds = Decimal32Array::from(vec![7]).with_precision_and_scale(3, -2);
        let cents = Decimal256Array::from(vec![i256::from(-5)]).with_precision_and_scale(50, 2);
        let zoned = TimestampSecondArray::from(vec![2]).with_timezone("+02:00");
        let cases: [(&dyn Array, _, i128); 6] = [
            (&Int8Array::from(vec![-128]), Type::Int, -128),
            (
                &UInt64Array::from(vec![u64::MAX]),
                Type::Decimal(0),
                u64::MAX.into(),
            ),
            (&hundreds.unwrap(), Type::Decimal(0), 700),
            (&cents.unwrap(), Type::Decimal(2), -5),
            (&Date64Array::from(vec![-86_400_000]), Type::Date, -1),
            (&zoned, Type::Timestamp, 2_000_000),
        ];
        for (array, ty, held) in cases {
            assert_eq!(read(array), (ty, vec![Value::Int(held)]));
        }
    }

    #[test]
    fn dictionaries_may_have_nulls_in_codes_and_entries() {
        let codes = Int8Array::new(vec![0, -1, 1].into(), Some(vec![true, false, true].into()));
        let words = LargeStringArray::from(vec![Some("a"), None]);
        let expected = vec![Value::Text("a".into()), Value::Null, Value::Null];
        let array = DictionaryArray::new(codes.clone(), Arc::new(words));
        assert_eq!(read(&array), (Type::Text, expected));
        let array = DictionaryArray::new(codes, Arc::new(Int16Array::from(vec![4, 5])));
        assert_eq!(read(&array).1, [Value::Int(4), Value::Null, Value::Int(5)]);
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        assert!(Column::from_arrow(&BinaryArray::from_vec(vec![b"\xff"])).is_err());
        assert!(Column::from_arrow(&TimestampSecondArray::from(vec![i64::MAX])).is_err());
        let huge = Column::Wide(vec![i128::MAX].into());
        assert!(huge.to_arrow(Type::Decimal(0)).is_err());
    }

    #[test]
    fn every_type_survives_the_round_trip() {
        for (ty, value) in [
            (Type::Null, Value::Null),
            (Type::Bool, Value::Bool(true)),
            (Type::Int, Value::Int(-3)),
            (Type::Decimal(0), Value::Int(1 << 100)),
            (Type::Decimal(2), Value::Int(150)),
            (Type::Float, Value::Float(0.1)),
            (Type::Text, Value::Text("longer than twelve bytes".into())),
            (Type::Date, Value::Int(-1)),
            (Type::Timestamp, Value::Int(1)),
            (Type::TimestampNanos, Value::Int(1)),
        ] {
            let values = vec![value, Value::Null];
            let array = Column::from_values(ty, &values).to_arrow(ty).unwrap();
            assert_eq!(array.data_type(), &ty.to_arrow());
            assert_eq!(read(&array), (ty, values));
        }
    }
}
