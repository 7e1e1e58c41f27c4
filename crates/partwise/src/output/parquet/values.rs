//! The values of a column without its NULLs: as plain bytes, as a dictionary, and their bounds.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Date32Type;
use arrow_array::{Array, Int64Array, StringViewArray};
use arrow_schema::DataType;
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::statistics::{Statistics, ValueStatistics};
use partwise_query::group::{Grouper, INLINE_BYTES};
use partwise_query::{Batch, Column, Type};

/// A dictionary is built this many values at a time, and given up as soon as it does not pay.
const TRIAL_VALUES: usize = 4096;
/// Longer text is left out of the footer, which every reader has to read whole.
const MOST_BOUND_BYTES: usize = 256;

/// How Parquet stores a value.
#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Bit,
    Int32,
    Int64,
    /// Held as the integer of its bits, so that a dictionary keeps 0.0 and -0.0 apart.
    Double,
    Decimal,
    Text,
}

pub(super) struct Values {
    stored: Stored,
    column: Column,
}

impl Values {
    /// `array` has no NULLs, and is of a type that `Parquet::arrays` gives.
    pub(super) fn new(array: &dyn Array) -> Self {
        let words = || Int64Array::new(array.to_data().buffers()[0].clone().into(), None);
        let (stored, column) = match array.data_type() {
            DataType::Null => (Stored::Int32, Column::Int(Int64Array::new_null(0))),
            DataType::Boolean => (Stored::Bit, Column::from_storage(array)),
            DataType::Utf8View => (Stored::Text, Column::from_storage(array)),
            DataType::Decimal128(..) => (Stored::Decimal, Column::from_storage(array).narrow()),
            DataType::Date32 => {
                let days = array.as_primitive::<Date32Type>().unary(i64::from);
                (Stored::Int32, Column::Int(days))
            }
            DataType::Float64 => (Stored::Double, Column::Int(words())),
            _ => (Stored::Int64, Column::Int(words())),
        };
        Self { stored, column }
    }

    pub(super) fn len(&self) -> usize {
        self.column.len()
    }

    /// The distinct values and each value's place among them, if they are at most half as many.
    pub(super) fn dictionary(&self) -> Option<(Self, Vec<u32>)> {
        let mut grouper = Grouper::new([match self.stored {
            _ if self.len() == 0 => return None,
            Stored::Bit => return None,
            Stored::Text => Type::Text,
            Stored::Decimal => Type::Decimal(0),
            _ => Type::Int,
        }]);
        let mut codes = Vec::with_capacity(self.len());
        for start in (0..self.len()).step_by(TRIAL_VALUES) {
            let end = self.len().min(start + TRIAL_VALUES);
            let groups = grouper.assign(&Batch::new(end - start, [self.column.slice(start..end)]));
            // Drawn evenly from half as many as there are, values would repeat this often by now.
            let fewest_repeats = end * end / (2 * self.len());
            if end - groups.count < fewest_repeats {
                return None;
            }
            codes.extend_from_slice(groups.of_row);
        }
        let column = grouper.into_keys().column(0).clone();
        Some((Self { column, ..*self }, codes))
    }

    /// Appends the values at `range` in the PLAIN encoding.
    pub(super) fn write_plain(&self, range: Range<usize>, out: &mut Vec<u8>) {
        fn fixed<T: Copy, const N: usize>(
            values: &[T],
            out: &mut Vec<u8>,
            bytes: impl Fn(T) -> [u8; N],
        ) {
            out.extend(values.iter().flat_map(|&value| bytes(value)));
        }
        match (&self.column, self.stored) {
            (Column::Int(days), Stored::Int32) => {
                fixed(&days.values()[range], out, |day| (day as i32).to_le_bytes());
            }
            (Column::Int(digits), Stored::Decimal) => {
                fixed(&digits.values()[range], out, |digits| {
                    i128::from(digits).to_be_bytes()
                });
            }
            (Column::Int(words), _) => fixed(&words.values()[range], out, i64::to_le_bytes),
            (Column::Wide(digits), _) => fixed(&digits.values()[range], out, i128::to_be_bytes),
            (Column::Bool(bits), _) => {
                let start = out.len();
                out.resize(start + range.len().div_ceil(8), 0);
                for at in bits.values().slice(range.start, range.len()).set_indices() {
                    out[start + at / 8] |= 1 << (at % 8);
                }
            }
            (Column::Text(texts), _) => write_texts(texts, range, out),
            (Column::Float(_) | Column::Dictionary(_), _) => unreachable!("see `Values::new`"),
        }
    }

    /// The statistics of a column that has these values, and `nulls` NULLs.
    pub(super) fn statistics(&self, nulls: u64) -> Statistics {
        fn of<T>(bounds: Option<(T, T)>, nulls: u64) -> ValueStatistics<T> {
            let (min, max) = bounds.unzip();
            ValueStatistics::new(min, max, None, Some(nulls), false)
        }
        let decimal = |digits: i128| FixedLenByteArray::from(digits.to_be_bytes().to_vec());
        match (&self.column, self.stored) {
            (Column::Int(words), Stored::Double) => {
                // Flipping all but the sign of a negative float makes its bits sort as it does.
                let sortable = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
                let floats = bounds(words.values().iter().map(|&bits| sortable(bits)), |bits| {
                    f64::from_bits(sortable(bits) as u64)
                });
                // Readers disagree on where NaN sorts, so with one there are no bounds.
                let numbers = floats.filter(|(low, high)| !low.is_nan() && !high.is_nan());
                Statistics::Double(of(numbers, nulls).with_nan_count(numbers.map(|_| 0)))
            }
            (Column::Int(integers), stored) => {
                let integers = integers.values().iter().copied();
                match stored {
                    Stored::Int32 => {
                        Statistics::Int32(of(bounds(integers, |day| day as i32), nulls))
                    }
                    Stored::Int64 => Statistics::Int64(of(bounds(integers, |word| word), nulls)),
                    _ => Statistics::FixedLenByteArray(of(
                        bounds(integers.map(i128::from), decimal),
                        nulls,
                    )),
                }
            }
            (Column::Wide(digits), _) => Statistics::FixedLenByteArray(of(
                bounds(digits.values().iter().copied(), decimal),
                nulls,
            )),
            (Column::Bool(bits), _) => {
                Statistics::Boolean(of(bounds(bits.values().iter(), |bit| bit), nulls))
            }
            (Column::Text(texts), _) => {
                let bounds = match texts.data_buffers().is_empty() {
                    true => bounds(
                        texts.views().iter().map(|&view| sortable_text(view)),
                        |key| key.to_be_bytes()[..key as u32 as usize].to_vec(),
                    ),
                    false => bounds(texts.bytes_iter(), <[u8]>::to_vec),
                };
                let short =
                    bounds.filter(|(low, high)| low.len().max(high.len()) <= MOST_BOUND_BYTES);
                Statistics::ByteArray(of(
                    short.map(|(low, high)| (ByteArray::from(low), high.into())),
                    nulls,
                ))
            }
            (Column::Float(_) | Column::Dictionary(_), _) => unreachable!("see `Values::new`"),
        }
    }
}

/// What `convert` makes of the least and the greatest of `values`.
fn bounds<T: Copy + Ord, U>(
    mut values: impl Iterator<Item = T>,
    convert: impl Fn(T) -> U,
) -> Option<(U, U)> {
    let first = values.next()?;
    let (low, high) = values.fold((first, first), |(low, high), value| {
        (low.min(value), high.max(value))
    });
    Some((convert(low), convert(high)))
}

/// Of a view that holds its own text: the text and then its length, which sorts as the text does.
fn sortable_text(view: u128) -> u128 {
    (view >> 32).swap_bytes() | u128::from(view as u32)
}

fn write_texts(texts: &StringViewArray, range: Range<usize>, out: &mut Vec<u8>) {
    let views = &texts.views()[range.clone()];
    let bytes: usize = views.iter().map(|&view| 4 + view as u32 as usize).sum();
    let mut at = out.len();
    out.resize(at + bytes + INLINE_BYTES as usize, 0);
    for (row, view) in range.zip(views) {
        // A view starts as PLAIN does, with the length and then the text or its first bytes.
        let length = *view as u32 as usize;
        out[at..at + 16].copy_from_slice(&view.to_le_bytes());
        if length > INLINE_BYTES as usize {
            out[at + 4..][..length].copy_from_slice(texts.value(row).as_bytes());
        }
        at += 4 + length;
    }
    out.truncate(at);
}
