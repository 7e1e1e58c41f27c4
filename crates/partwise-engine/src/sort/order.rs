//! Compares rows, through keys encoded as bytes that sort like the rows.

use arrow_array::{ArrayRef, UInt32Array, make_array};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::SortOptions;
use partwise_query::group::canonical;
use partwise_query::{Batch, Column, Result, Type};

/// This many bytes of a key share a `u128` with the row's position.
const PREFIX_BYTES: usize = 12;

/// Columns of a batch, each with a direction.
pub(crate) struct Order {
    keys: Vec<(usize, Type)>,
    converter: RowConverter,
}

impl Order {
    pub(crate) fn new(keys: Vec<(usize, Type, SortOptions)>) -> Result<Self> {
        let field = |&(_, ty, options): &(usize, Type, SortOptions)| {
            let empty = comparable(&Column::from_values(ty, []), ty);
            SortField::new_with_options(empty.data_type().clone(), options)
        };
        let converter = RowConverter::new(keys.iter().map(field).collect())?;
        Ok(Self {
            keys: keys
                .into_iter()
                .map(|(position, ty, _)| (position, ty))
                .collect(),
            converter,
        })
    }

    pub(super) fn encode(&self, batch: &Batch) -> Result<Rows> {
        let columns: Vec<_> = self
            .keys
            .iter()
            .map(|&(position, ty)| comparable(batch.column(position), ty))
            .collect();
        Ok(self.converter.convert_columns(&columns)?)
    }

    /// The positions of the first `count` rows, in order.
    pub(crate) fn first(&self, batch: &Batch, count: usize) -> Result<UInt32Array> {
        if batch.rows <= 1 {
            return Ok(UInt32Array::from_value(0, count));
        }
        let keys = self.encode(batch)?;
        let key = |entry: u128| keys.row(entry as u32 as usize).data();
        let mut entries: Vec<_> = (0..batch.rows as u128).collect();
        // Runs of entries whose keys agree up to an offset, sorted twelve bytes at a time.
        let mut runs = vec![(0..batch.rows, 0)];
        while let Some((range, offset)) = runs.pop() {
            let run = &mut entries[range.clone()];
            let offset = offset + shared_length(run.iter().map(|&entry| &key(entry)[offset..]));
            for entry in run.iter_mut() {
                *entry = prefix(&key(*entry)[offset..]) | u128::from(*entry as u32);
            }
            let kept = keep_first(run, count - range.start);
            let mut start = range.start;
            run[..kept].sort_unstable();
            for ties in run[..kept].chunk_by(|a, b| a >> 32 == b >> 32) {
                // No key is the start of another, so keys that tie both go on or both end.
                if ties.len() > 1 && start < count && key(ties[0]).len() > offset + PREFIX_BYTES {
                    runs.push((start..start + ties.len(), offset + PREFIX_BYTES));
                }
                start += ties.len();
            }
        }
        Ok(UInt32Array::from_iter_values(
            entries[..count].iter().map(|&entry| entry as u32),
        ))
    }
}

/// Moves the smallest `count` entries, and all that tie with them, to the front. Returns how many.
fn keep_first(run: &mut [u128], count: usize) -> usize {
    if count == 0 || count >= run.len() {
        return count.min(run.len());
    }
    let last_prefix = *run.select_nth_unstable(count - 1).1 >> 32;
    let mut kept = count;
    for position in count..run.len() {
        if run[position] >> 32 == last_prefix {
            run.swap(position, kept);
            kept += 1;
        }
    }
    kept
}

fn shared_length<'k>(mut keys: impl Iterator<Item = &'k [u8]>) -> usize {
    let mut shared = keys.next().unwrap_or_default();
    for key in keys {
        if !key.starts_with(shared) {
            shared = &shared[..shared.iter().zip(key).take_while(|(a, b)| a == b).count()];
        }
    }
    shared.len()
}

fn prefix(key: &[u8]) -> u128 {
    let bytes = key.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..key.len()].copy_from_slice(key);
        padded
    });
    u128::from_be_bytes(bytes) >> 32 << 32
}

/// One layout for each type, in which Arrow's order is SQL's.
fn comparable(column: &Column, ty: Type) -> ArrayRef {
    let column = match (column, ty) {
        (Column::Float(array), _) => Column::Float(array.unary(canonical)),
        (_, Type::Decimal(_)) => column.widen(),
        _ => column.flatten(),
    };
    make_array(column.storage().to_data())
}
