//! Values of a fixed width, as plain pages, dictionaries and statistics store them.

use arrow_array::{Decimal128Array, Float64Array, Int64Array};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::{DataType, TimeUnit};
use bytes::Bytes;
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;
use partwise_query::Column;
use partwise_query::calendar::MICROS_PER_DAY;

use crate::parquet::Fault;

const JULIAN_DAY_OF_1970: i64 = 2_440_588;

/// How a column's values are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::parquet) enum Layout {
    /// Each after its length.
    Text,
    Fixed(Fixed),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::parquet) enum Fixed {
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    /// A timestamp in milliseconds.
    Millis,
    /// A timestamp as nanoseconds of the day, then a Julian day.
    Int96,
    /// A decimal of this many bytes, the highest first.
    BigEndian(usize),
}

impl Layout {
    /// The layout of a flat column that the Arrow reader would give as `arrow`, if it is common.
    pub(in crate::parquet) fn of(column: &ColumnDescriptor, arrow: &DataType) -> Option<Self> {
        use DataType::*;
        Some(Self::Fixed(match (column.physical_type(), arrow) {
            (Physical::BYTE_ARRAY, Utf8View | BinaryView) => return Some(Self::Text),
            (Physical::INT32, Int8 | Int16 | Int32 | Date32 | Decimal128(..)) => Fixed::I32,
            (Physical::INT32, UInt8 | UInt16 | UInt32) => Fixed::U32,
            (Physical::INT64, Timestamp(TimeUnit::Millisecond, _)) => Fixed::Millis,
            (Physical::INT64, Int64 | Timestamp(..) | Decimal128(..)) => Fixed::I64,
            (Physical::INT64, UInt64) => Fixed::U64,
            (Physical::INT96, Timestamp(..)) => Fixed::Int96,
            (Physical::FLOAT, Float32) => Fixed::F32,
            (Physical::DOUBLE, Float64) => Fixed::F64,
            (Physical::FIXED_LEN_BYTE_ARRAY, Decimal128(..)) => {
                Fixed::BigEndian(column.type_length() as usize)
            }
            _ => return None,
        }))
    }
}

impl Fixed {
    /// Bytes per value.
    pub(in crate::parquet) fn width(self) -> usize {
        match self {
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Millis => 8,
            Self::Int96 => 12,
            Self::BigEndian(width) => width,
        }
    }

    /// The values in `bytes` without a copy, if they already lie as a column holds them.
    pub(super) fn share(self, bytes: &Bytes) -> Option<Column> {
        let buffer = || Buffer::from(bytes.clone());
        match self {
            _ if !bytes.as_ptr().cast::<i64>().is_aligned() => None,
            Self::I64 => Some(Column::Int(Int64Array::new(buffer().into(), None))),
            Self::F64 => Some(Column::Float(Float64Array::new(buffer().into(), None))),
            _ => None,
        }
    }

    /// The values in `bytes`, or those at `picks`.
    pub(in crate::parquet) fn decode(
        self,
        bytes: &[u8],
        picks: Option<&[u32]>,
        nulls: Option<NullBuffer>,
    ) -> Result<Column, Fault> {
        let (fours, eights) = (bytes.as_chunks::<4>().0, bytes.as_chunks::<8>().0);
        let integers = |cells: Vec<i64>| Column::Int(Int64Array::new(cells.into(), nulls.clone()));
        let floats =
            |cells: Vec<f64>| Column::Float(Float64Array::new(cells.into(), nulls.clone()));
        let wide = |cells: Vec<i128>| match cells.iter().all(|cell| i64::try_from(*cell).is_ok()) {
            true => integers(pick(&cells, None, |cell| cell as i64)),
            false => Column::Wide(Decimal128Array::new(cells.into(), nulls.clone())),
        };
        let times = |cells| match wide(cells) {
            Column::Wide(_) => Err("a timestamp is out of range"),
            times => Ok(times),
        };
        Ok(match self {
            Self::I32 => integers(pick(fours, picks, |cell| i32::from_le_bytes(cell).into())),
            Self::U32 => integers(pick(fours, picks, |cell| u32::from_le_bytes(cell).into())),
            Self::I64 => integers(pick(eights, picks, i64::from_le_bytes)),
            Self::U64 => wide(pick(eights, picks, |cell| u64::from_le_bytes(cell).into())),
            Self::F32 => floats(pick(fours, picks, |cell| f32::from_le_bytes(cell).into())),
            Self::F64 => floats(pick(eights, picks, f64::from_le_bytes)),
            Self::Millis => times(pick(eights, picks, |cell| {
                i128::from(i64::from_le_bytes(cell)) * 1000
            }))?,
            Self::Int96 => times(pick(bytes.as_chunks().0, picks, microseconds))?,
            Self::BigEndian(width) => {
                let value = |at: usize| big_endian(&bytes[at * width..], width);
                wide(match picks {
                    None => (0..bytes.len() / width).map(value).collect(),
                    Some(picks) => picks.iter().map(|&at| value(at as usize)).collect(),
                })
            }
        })
    }
}

fn microseconds([nanoseconds @ .., a, b, c, d]: [u8; 12]) -> i128 {
    let days = i64::from(i32::from_le_bytes([a, b, c, d])) - JULIAN_DAY_OF_1970;
    i128::from(days) * i128::from(MICROS_PER_DAY)
        + i128::from(i64::from_le_bytes(nanoseconds) / 1000)
}

/// The signed number in the first `width` of `bytes`.
#[inline]
fn big_endian(bytes: &[u8], width: usize) -> i128 {
    i128::from_be_bytes(padded(bytes)) >> (128 - 8 * width)
}

/// The first `N` of `bytes`, with zeros for any that are missing.
#[inline(always)]
pub(super) fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    #[cold]
    fn short<const N: usize>(bytes: &[u8]) -> [u8; N] {
        std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
    }
    bytes.first_chunk().copied().unwrap_or_else(|| short(bytes))
}

/// `cells`, or those at `picks`, each passed through `convert`.
#[inline(always)]
pub(super) fn pick<T: Copy, U>(
    cells: &[T],
    picks: Option<&[u32]>,
    convert: impl Fn(T) -> U,
) -> Vec<U> {
    match picks {
        None => cells.iter().map(|cell| convert(*cell)).collect(),
        Some(picks) => (picks.iter().map(|&at| convert(cells[at as usize]))).collect(),
    }
}
