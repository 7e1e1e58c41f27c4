//! Hashes that send equal keys to the same partition within one process.

use ahash::RandomState;

use super::canonical;
use super::text_codes::INLINE_BYTES;
use crate::Column;

/// A hash of each row's `keys`, whatever layout holds them. Each `seed` gives an unrelated hash.
///
/// The values change between builds and machines: never save or send them.
pub fn hash_rows<'a>(
    keys: impl IntoIterator<Item = &'a Column>,
    rows: usize,
    seed: u64,
) -> Vec<u64> {
    let hasher = RandomState::with_seeds(seed, 0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e);
    let mut hashes = vec![0; rows];
    for key in keys {
        let key = key.flatten();
        // What lies under a NULL is arbitrary, so those rows are hashed again afterwards.
        let before = key.nulls().map(|nulls| (nulls, hashes.clone()));
        let word = |hash: &mut u64, word: u64| *hash = hasher.hash_one(*hash ^ word);
        let wide = |hash: &mut u64, wide: u128| *hash = hasher.hash_one(u128::from(*hash) ^ wide);
        let each = hashes.iter_mut();
        match &key {
            Column::Bool(array) => each
                .zip(array.values())
                .for_each(|(hash, value)| word(hash, value.into())),
            Column::Int(array) => each
                .zip(array.values())
                .for_each(|(hash, &value)| word(hash, value as u64)),
            Column::Float(array) => {
                each.zip(array.values())
                    .for_each(|(hash, &value)| word(hash, canonical(value).to_bits()));
            }
            Column::Wide(array) => {
                each.zip(array.values())
                    .for_each(|(hash, &value)| match i64::try_from(value) {
                        Ok(narrow) => word(hash, narrow as u64),
                        Err(_) => word(hash, hasher.hash_one(value)),
                    })
            }
            Column::Text(array) => {
                each.zip(array.views())
                    .enumerate()
                    .for_each(|(row, (hash, &view))| {
                        if view as u32 <= INLINE_BYTES {
                            wide(hash, view);
                        } else {
                            word(hash, hasher.hash_one(array.value(row).as_bytes()));
                        }
                    })
            }
            Column::Dictionary(_) => unreachable!("flattened above"),
        }
        if let Some((nulls, before)) = before {
            for row in (!nulls.inner()).set_indices() {
                // Not a stand-in value, from which no seed could ever part NULL.
                hashes[row] = hasher.hash_one((before[row], true));
            }
        }
    }
    hashes
}
