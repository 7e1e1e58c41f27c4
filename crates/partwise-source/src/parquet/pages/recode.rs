//! Rewrites pages in the delta and byte-stream-split encodings as plain ones.

use bytes::Bytes;

use super::header::{self, signed, varint};
use super::plain::{Layout, padded};

/// The most that a page may grow to, which is also the most that a plain one can hold.
const LONGEST: usize = i32::MAX as usize;

/// The `count` values of `page` in the plain encoding, unless it is damaged.
pub(super) fn to_plain(page: Bytes, encoding: i32, layout: Layout, count: usize) -> Option<Bytes> {
    let rest = &mut &page[..];
    let plain = match (encoding, layout) {
        (header::PLAIN, _) => return Some(page),
        (header::DELTA_BINARY_PACKED, Layout::Fixed(fixed)) => {
            let numbers = deltas(rest, count)?.into_iter();
            match fixed.width() {
                4 => Vec::from_iter(numbers.map(|n| (n as i32).to_le_bytes())).into_flattened(),
                8 => Vec::from_iter(numbers.map(i64::to_le_bytes)).into_flattened(),
                _ => return None,
            }
        }
        (header::DELTA_LENGTH_BYTE_ARRAY, Layout::Text) => {
            let lengths = deltas(rest, count)?;
            joined(&vec![0; count], &lengths, rest, layout)?
        }
        (header::DELTA_BYTE_ARRAY, _) => {
            let (shared, own) = (deltas(rest, count)?, deltas(rest, count)?);
            joined(&shared, &own, rest, layout)?
        }
        (header::BYTE_STREAM_SPLIT, Layout::Fixed(fixed)) => {
            (page.len() == count * fixed.width()).then(|| interleaved(&page, fixed.width()))?
        }
        _ => return None,
    };
    Some(plain.into())
}

/// Takes `count` numbers, stored as blocks of bit-packed differences, from the front of `bytes`.
///
/// Sums wrap at 64 bits even for a 32-bit column, where DuckDB writes differences of 33.
fn deltas(bytes: &mut &[u8], count: usize) -> Option<Vec<i64>> {
    let (block_len, parts) = (varint(bytes)?, varint(bytes)?);
    let part_len = u32::try_from(block_len.checked_div(parts)?).ok()? as usize;
    if varint(bytes)? != count as u64 || part_len == 0 || !part_len.is_multiple_of(8) {
        return None;
    }
    let mut number = signed(bytes)?;
    let mut numbers = Vec::with_capacity(count);
    numbers.push(number);
    while numbers.len() < count {
        let least = signed(bytes)?;
        for &width in bytes.split_off(..usize::try_from(parts).ok()?)? {
            let (width, wanted) = (usize::from(width), part_len.min(count - numbers.len()));
            // The widths of a last block's unused parts can be anything.
            if wanted == 0 {
                break;
            }
            if width > 64 || bytes.len() < (wanted * width).div_ceil(8) {
                return None;
            }
            let (packed, mask) = (*bytes, ((1_u128 << width) - 1) as u64);
            numbers.extend((0..wanted).map(|at| {
                let word = u128::from_le_bytes(padded(&packed[at * width / 8..]));
                let excess = (word >> (at * width % 8)) as u64 & mask;
                number = number.wrapping_add(least).wrapping_add_unsigned(excess);
                number
            }));
            *bytes = bytes.get(part_len / 8 * width..).unwrap_or_default();
        }
    }
    numbers.truncate(count);
    Some(numbers)
}

/// Values that each start with some `shared` bytes of the one before, and end with their `own`.
fn joined(shared: &[i64], own: &[i64], mut tails: &[u8], layout: Layout) -> Option<Vec<u8>> {
    let length = |number: &i64| usize::try_from(*number as i32).ok();
    let (mut plain, mut previous) = (Vec::with_capacity(tails.len() + 4 * own.len()), 0..0);
    for (shared, own) in shared.iter().zip(own) {
        let (shared, tail) = (length(shared)?, tails.split_off(..length(own)?)?);
        let len = shared + tail.len();
        if shared > previous.len() || plain.len() + len > LONGEST {
            return None;
        }
        match layout {
            Layout::Text => plain.extend((len as u32).to_le_bytes()),
            Layout::Fixed(fixed) => (len == fixed.width()).then_some(())?,
        }
        let start = plain.len();
        plain.extend_from_within(previous.start..previous.start + shared);
        plain.extend_from_slice(tail);
        previous = start..plain.len();
    }
    Some(plain)
}

/// Values of `width` bytes, from all their first bytes, then all their second ones, and so on.
fn interleaved(streams: &[u8], width: usize) -> Vec<u8> {
    let mut plain = vec![0; streams.len()];
    for (place, stream) in streams.chunks(streams.len() / width).enumerate() {
        for (value, byte) in plain.chunks_exact_mut(width).zip(stream) {
            value[place] = *byte;
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parquet::pages::Fixed;

    #[test]
    fn a_difference_between_32_bit_numbers_may_need_33() {
        // Two numbers: i32::MAX, and a least difference of 1 - 2^32 with nothing on top.
        let mut page = vec![128, 1, 4, 2, 0xfe, 0xff, 0xff, 0xff, 0x0f];
        page.extend([0xfd, 0xff, 0xff, 0xff, 0x1f, 0, 0, 0, 0]);
        let layout = Layout::Fixed(Fixed::I32);
        let plain = to_plain(page.into(), header::DELTA_BINARY_PACKED, layout, 2);
        let expected = [i32::MAX, i32::MIN].map(i32::to_le_bytes);
        assert_eq!(plain.unwrap(), expected.as_flattened());
    }
}
