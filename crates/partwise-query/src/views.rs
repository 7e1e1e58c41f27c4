//! Views of text that lies end to end, as pandas and most Arrow tables hold it.

use arrow_array::builder::make_view;
use arrow_array::{Array, GenericStringArray, OffsetSizeTrait, StringViewArray};

use crate::group::INLINE_BYTES;

const MOST_INLINE_BYTES: usize = INLINE_BYTES as usize;

/// For each length, the bytes that a short text has in a word.
const MASKS: [u128; MOST_INLINE_BYTES + 1] = {
    let (mut masks, mut length) = ([0; MOST_INLINE_BYTES + 1], 0);
    while length <= MOST_INLINE_BYTES {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// As Arrow's own conversion, which takes a jump by length for each row and here is a mask.
#[allow(unsafe_code)]
pub(crate) fn viewed<O: OffsetSizeTrait>(text: &GenericStringArray<O>) -> StringViewArray {
    let offsets = text.value_offsets();
    let first = offsets[0].as_usize();
    let size = offsets[text.len()].as_usize() - first;
    if i32::try_from(size).is_err() {
        return text.iter().collect();
    }
    let (bytes, mut has_long) = (&text.values()[first..], false);
    let views = offsets.array_windows().map(|[start, end]| {
        let (start, length) = (start.as_usize() - first, (*end - *start).as_usize());
        match (bytes[start..].first_chunk(), MASKS.get(length)) {
            (Some(word), Some(mask)) => (u128::from_le_bytes(*word) & mask) << 32 | length as u128,
            _ => {
                has_long |= length > MOST_INLINE_BYTES;
                make_view(&bytes[start..start + length], 0, start as u32)
            }
        }
    });
    let views: Vec<u128> = views.collect();
    let buffer = has_long.then(|| text.values().slice_with_length(first, size));
    let buffers = buffer.into_iter().collect();
    // SAFETY: each view holds one of the array's UTF-8 values, padded with zeros, or points at it
    // in buffer 0, which is there if any does. There are as many views as rows.
    unsafe { StringViewArray::new_unchecked(views.into(), buffers, text.nulls().cloned()) }
}

#[cfg(test)]
mod tests {
    use arrow_array::LargeStringArray;

    use super::*;

    #[test]
    fn every_slice_is_valid_and_equals_arrows_own() {
        let word = |length: usize| {
            (length % 7 != 6).then(|| "é".repeat(length / 2) + &"x".repeat(length % 2))
        };
        let text: LargeStringArray = (1..20)
            .chain((0..20).rev())
            .map(word)
            .chain([Some(String::new())])
            .collect();
        for start in 0..text.len() {
            for length in 0..=text.len() - start {
                let slice = text.slice(start, length);
                let views = viewed(&slice);
                views.to_data().validate_full().unwrap();
                assert_eq!(views, StringViewArray::from(&slice));
            }
        }
    }
}
