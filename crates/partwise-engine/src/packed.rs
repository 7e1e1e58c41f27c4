//! Rows that wait, in fewer bytes. Touching new memory and spilling cost more than packing does.

use arrow_array::{BooleanArray, Int64Array, StringViewArray, UInt32Array};
use arrow_buffer::NullBuffer;
use partwise_query::group::INLINE_BYTES;
use partwise_query::{Batch, Column};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// Every cell is written and read as a whole word, so this many bytes follow the last one.
const SLACK: usize = size_of::<u128>();

#[derive(Serialize, Deserialize)]
pub(crate) struct Packed {
    pub(crate) rows: usize,
    columns: Vec<Option<PackedColumn>>,
}

#[derive(Serialize, Deserialize)]
enum PackedColumn {
    Plain(Column),
    Narrow {
        form: Form,
        cells: ByteBuf,
        /// Which cells have a value, unless all do.
        valid: Option<Column>,
    },
}

/// How a cell fills `width` bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Form {
    /// An integer's distance from `base`.
    Offset { width: usize, base: i64 },
    /// Of a short text's length and bytes, those from `start` on. All cells share the others.
    Text {
        width: usize,
        start: usize,
        shared: u128,
    },
}

impl Packed {
    /// For each list of `positions`, the rows of `batch` there.
    pub(crate) fn parts(batch: &Batch, positions: Vec<Vec<u32>>) -> Vec<Self> {
        let empty = |positions: &Vec<_>| Self {
            rows: positions.len(),
            columns: Vec::with_capacity(batch.columns.len()),
        };
        let mut parts: Vec<_> = positions.iter().map(empty).collect();
        let positions: Vec<_> = positions.into_iter().map(UInt32Array::from).collect();
        // One column at a time, so that it stays in cache for all parts.
        for column in &batch.columns {
            let column = column.as_ref().map(Column::flatten);
            let form = column.as_ref().and_then(Form::of);
            for (part, positions) in parts.iter_mut().zip(&positions) {
                let pack = |column| PackedColumn::new(column, form, positions);
                part.columns.push(column.as_ref().map(pack));
            }
        }
        parts
    }

    pub(crate) fn unpack(&self) -> Batch {
        let unpack = |column: &Option<PackedColumn>| Some(column.as_ref()?.unpack(self.rows));
        Batch {
            rows: self.rows,
            columns: self.columns.iter().map(unpack).collect(),
        }
    }

    /// The memory held now, and once unpacked.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        let sizes = self.columns.iter().flatten().map(|column| match column {
            PackedColumn::Plain(column) => (column.bytes(), column.bytes()),
            PackedColumn::Narrow { form, cells, .. } => match form {
                Form::Offset { .. } => (cells.len(), self.rows * size_of::<i64>()),
                Form::Text { .. } => (cells.len(), self.rows * size_of::<u128>()),
            },
        });
        let headers = size_of_val(&self.columns[..]);
        sizes.fold((headers, 0), |a, b| (a.0 + b.0, a.1 + b.1))
    }
}

impl Form {
    fn of(column: &Column) -> Option<Self> {
        match column {
            Column::Int(array) => {
                let widen = |(low, high): (i64, i64), &cell: &i64| (low.min(cell), high.max(cell));
                let (base, high) = array.values().iter().fold((i64::MAX, i64::MIN), widen);
                let width = (high.abs_diff(base) | 1).ilog2() as usize / 8 + 1;
                (width < size_of::<i64>()).then_some(Self::Offset { width, base })
            }
            Column::Text(array) => {
                let first = *array.views().first()?;
                let (longest, differing) = (array.views().iter())
                    .fold((0, 0), |(longest, bits), &view| {
                        (longest.max(view as u32), bits | (view ^ first))
                    });
                if longest > INLINE_BYTES {
                    return None;
                }
                let differing = word_of(differing).max(1);
                let start = differing.trailing_zeros() as usize / 8;
                let width = differing.ilog2() as usize / 8 + 1 - start;
                let shared = word_of(first) & !(mask(width) << (8 * start));
                Some(Self::Text {
                    width,
                    start,
                    shared,
                })
            }
            _ => None,
        }
    }
}

impl PackedColumn {
    fn new(column: &Column, form: Option<Form>, positions: &UInt32Array) -> Self {
        let rows = positions.values().iter().map(|&row| row as usize);
        let (form, cells) = match (form, column) {
            (Some(form @ Form::Offset { width, base }), Column::Int(array)) => {
                let cells = &array.values()[..];
                let offsets = rows.map(|row| cells[row].wrapping_sub(base).to_le_bytes());
                (form, write(offsets, width))
            }
            (Some(form @ Form::Text { width, start, .. }), Column::Text(array)) => {
                let views = &array.views()[..];
                let texts = rows.map(|row| (word_of(views[row]) >> (8 * start)).to_le_bytes());
                (form, write(texts, width))
            }
            _ => return Self::Plain(column.take(positions).compact()),
        };
        let valid = |nulls: &NullBuffer| BooleanArray::new(nulls.inner().clone(), None);
        Self::Narrow {
            form,
            cells,
            valid: (column.nulls()).map(|nulls| Column::Bool(valid(nulls)).take(positions)),
        }
    }

    fn unpack(&self, rows: usize) -> Column {
        let (form, cells, valid) = match self {
            Self::Plain(column) => return column.clone(),
            Self::Narrow { form, cells, valid } => (*form, &cells[..], valid),
        };
        let nulls = match valid {
            Some(Column::Bool(valid)) => Some(NullBuffer::new(valid.values().clone())),
            _ => None,
        };
        match form {
            Form::Offset { width, base } => {
                let mask = mask(width) as i64;
                let value = |cell| base.wrapping_add(i64::from_le_bytes(cell) & mask);
                let values = read(cells, width, rows).map(value);
                Column::Int(Int64Array::new(Vec::from_iter(values).into(), nulls))
            }
            Form::Text {
                width,
                start,
                shared,
            } => {
                let mask = mask(width);
                let word = |cell| (u128::from_le_bytes(cell) & mask) << (8 * start) | shared;
                Column::Text(short_texts(read(cells, width, rows).map(word), nulls))
            }
        }
    }
}

/// The first `width` bytes of each word.
fn write<const N: usize>(words: impl ExactSizeIterator<Item = [u8; N]>, width: usize) -> ByteBuf {
    let mut cells = vec![0; words.len() * width + SLACK];
    for (row, word) in words.enumerate() {
        cells[row * width..][..N].copy_from_slice(&word);
    }
    cells.into()
}

/// A word for each cell, which goes on into the next cells.
fn read<const N: usize>(cells: &[u8], width: usize, rows: usize) -> impl Iterator<Item = [u8; N]> {
    (0..rows).map(move |row| *cells[row * width..].first_chunk().expect("slack follows"))
}

fn mask(width: usize) -> u128 {
    (1 << (8 * width)) - 1
}

/// The view of a short text, with one byte for its length.
fn word_of(view: u128) -> u128 {
    view >> 24 | view & 0xff
}

#[allow(unsafe_code)]
fn short_texts(words: impl Iterator<Item = u128>, nulls: Option<NullBuffer>) -> StringViewArray {
    let view = |word: u128| word >> 8 << 32 | u128::from(INLINE_BYTES.min((word as u8).into()));
    let views: Vec<_> = words.map(view).collect();
    let bits = views.iter().fold(0, |bits, view| bits | view);
    let fit_nulls = nulls
        .as_ref()
        .is_none_or(|nulls| nulls.len() == views.len());
    let views = views.into();
    if bits.to_le_bytes().is_ascii() && fit_nulls {
        // SAFETY: every view holds its text inline, and any run of ASCII bytes is UTF-8. There is
        // a validity bit for each view.
        return unsafe { StringViewArray::new_unchecked(views, Vec::new().into(), nulls) };
    }
    StringViewArray::new(views, Vec::new(), nulls)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_as_they_were() {
        let integers = |cells: [Option<i64>; 3]| Column::Int(cells.into_iter().collect());
        let texts = |cells: [Option<&str>; 3]| Column::Text(cells.into_iter().collect());
        let mut batch = Batch::new(
            3,
            [
                integers([Some(-1), None, Some(255)]),
                integers([Some(i64::MIN), Some(0), Some(i64::MAX)]),
                integers([Some(i64::MAX), Some(i64::MAX - (1 << 55)), Some(i64::MAX)]),
                texts([Some("twelve bytes"), Some(""), None]),
                texts([Some("é"), Some("a\0"), Some("Zürich")]),
                texts([Some("id0041"), Some("id0141"), Some("id0251")]),
                texts([Some("same"); 3]),
                texts([Some("thirteen byte"), None, Some("a")]),
                Column::Float(vec![0.5, -0.0, f64::NAN].into()),
            ],
        );
        batch.columns.push(None);
        let positions = vec![vec![2, 0], vec![], vec![1]];
        for (part, positions) in Packed::parts(&batch, positions.clone())
            .iter()
            .zip(positions)
        {
            let (found, expected) = (part.unpack(), batch.take(&positions.into()));
            assert_eq!(found.columns.len(), expected.columns.len());
            for (found, expected) in found.present().zip(expected.present()) {
                found.storage().to_data().validate_full().unwrap();
                assert_eq!(found.storage(), expected.storage());
            }
        }
    }
}
