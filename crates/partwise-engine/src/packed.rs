//! Rows that wait, in fewer bytes. Touching new memory and spilling cost more than packing does.

use std::cell::LazyCell;

use arrow_array::{Array, BooleanArray, Int64Array, StringViewArray, UInt32Array};
use arrow_buffer::NullBuffer;
use partwise_query::group::INLINE_BYTES;
use partwise_query::{Batch, Column, Routing};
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
    /// Each partition's rows, in their old order.
    pub(crate) fn parts(batch: &Batch, routing: &Routing) -> Vec<Self> {
        let empty = |&rows| Self {
            rows,
            columns: Vec::with_capacity(batch.columns.len()),
        };
        let mut parts: Vec<_> = routing.sizes().iter().map(empty).collect();
        let positions = LazyCell::new(|| {
            routing
                .positions()
                .into_iter()
                .map(UInt32Array::from)
                .collect()
        });
        let take = |column: &Column| {
            let positions: &Vec<_> = &positions;
            Vec::from_iter(positions.iter().map(|rows| column.take(rows).compact()))
        };
        for column in &batch.columns {
            let packed = column
                .as_ref()
                .map(|column| PackedColumn::parts(&column.flatten(), routing, take));
            let mut packed = packed.into_iter().flatten();
            parts
                .iter_mut()
                .for_each(|part| part.columns.push(packed.next()));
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
    /// `take` deals a column as it is.
    fn parts(
        column: &Column,
        routing: &Routing,
        take: impl Fn(&Column) -> Vec<Column>,
    ) -> Vec<Self> {
        let (form, parts) = match (Form::of(column), column) {
            (Some(form @ Form::Offset { width, base }), Column::Int(array)) => {
                let offsets = array.values().iter().map(|cell| cell.wrapping_sub(base));
                (form, write(offsets.map(i64::to_le_bytes), width, routing))
            }
            (Some(form @ Form::Text { width, start, .. }), Column::Text(array)) => {
                let words = array
                    .views()
                    .iter()
                    .map(|&view| word_of(view) >> (8 * start));
                (form, write(words.map(u128::to_le_bytes), width, routing))
            }
            (_, Column::Float(array)) if array.nulls().is_none() => {
                let parts = routing.deal_slice(array.values()).into_iter();
                return Vec::from_iter(parts.map(|part| Self::Plain(Column::Float(part.into()))));
            }
            _ => return take(column).into_iter().map(Self::Plain).collect(),
        };
        let valid =
            |nulls: &NullBuffer| Column::Bool(BooleanArray::new(nulls.inner().clone(), None));
        let mut valid = column
            .nulls()
            .map(|nulls| take(&valid(nulls)))
            .into_iter()
            .flatten();
        let narrow = |cells: Vec<u8>| Self::Narrow {
            form,
            cells: cells.into(),
            valid: valid.next(),
        };
        parts.into_iter().map(narrow).collect()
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

/// For each partition, the first `width` bytes of its words.
fn write<const N: usize>(
    words: impl Iterator<Item = [u8; N]>,
    width: usize,
    routing: &Routing,
) -> Vec<Vec<u8>> {
    let blank = |rows| vec![0; rows * width + SLACK];
    let mut parts: Vec<_> = routing.sizes().iter().map(blank).collect();
    // Each word spills into the next cells, which are written after it.
    for (word, (partition, rank)) in words.zip(routing.places()) {
        parts[partition][rank * width..][..N].copy_from_slice(&word);
    }
    parts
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
        let routing = Routing::new(vec![0, 2, 0], 3);
        for (part, positions) in Packed::parts(&batch, &routing)
            .iter()
            .zip(routing.positions())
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
