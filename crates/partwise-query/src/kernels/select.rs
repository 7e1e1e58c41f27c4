//! Keeps the values whose bit is set.

use arrow_buffer::BooleanBuffer;
use bytemuck::Pod;

#[cfg(target_arch = "x86_64")]
use super::{avx2::Avx2, avx512::Avx512};

/// A word with fewer bits set than this visits only those.
const FEW_BITS: u32 = 8;

/// The `values` at the set bits of `keep`, which is as long.
pub fn selected<T: Pod>(values: &[T], keep: &BooleanBuffer) -> Vec<T> {
    #[cfg(target_arch = "x86_64")]
    if matches!(size_of::<T>(), 4 | 8) {
        if let Some(avx512) = Avx512::detect() {
            return selected_with(values, keep, |all, bits, out| {
                avx512.compress(all, bits, out)
            });
        }
        if let Some(avx2) = Avx2::detect() {
            return selected_with(values, keep, |all, bits, out| avx2.compress(all, bits, out));
        }
    }
    selected_with(values, keep, compress)
}

#[inline]
fn selected_with<T: Pod>(
    values: &[T],
    keep: &BooleanBuffer,
    compress: impl Fn(&[T; 64], u64, &mut [T; 64]),
) -> Vec<T> {
    let mut kept = Vec::with_capacity(keep.count_set_bits() + 64);
    let mut packed = [T::zeroed(); 64];
    for (values, mut bits) in values.chunks(64).zip(keep.bit_chunks().iter_padded()) {
        match values.try_into() {
            Ok(_) if bits == u64::MAX => kept.extend_from_slice(values),
            Ok(values) if bits.count_ones() >= FEW_BITS => {
                compress(values, bits, &mut packed);
                let end = kept.len() + bits.count_ones() as usize;
                // A copy of fixed length needs no call and no branch.
                kept.extend_from_slice(&packed);
                kept.truncate(end);
            }
            _ => {
                while bits != 0 {
                    kept.push(values[bits.trailing_zeros() as usize]);
                    bits &= bits - 1;
                }
            }
        }
    }
    kept
}

/// Moves the values at the set `bits` to the front of `out`.
#[inline]
fn compress<T: Pod>(values: &[T; 64], bits: u64, out: &mut [T; 64]) {
    let mut count = 0;
    for (bit, &value) in values.iter().enumerate() {
        out[count % 64] = value;
        count += (bits >> bit & 1) as usize;
    }
}

/// The positions of the set bits of `keep`, ascending.
pub fn set_positions(keep: &BooleanBuffer) -> Vec<u32> {
    match keep.count_set_bits() < keep.len() / FEW_BITS as usize {
        true => keep.set_indices_u32().collect(),
        false => selected(&Vec::from_iter(0..keep.len() as u32), keep),
    }
}

/// For each of `codes`, its bit in `set`, which has 32 in a word and at least eight words.
///
/// # Panics
/// Perhaps, if a code lies beyond the set.
pub fn members(codes: &[u32], set: &[u32]) -> BooleanBuffer {
    let word = |codes: &[u32]| {
        #[cfg(target_arch = "x86_64")]
        if let (Some(avx2), Ok(codes)) = (Avx2::detect(), codes.try_into()) {
            return avx2.members(codes, set);
        }
        member_bits(codes, set)
    };
    BooleanBuffer::new(
        Vec::from_iter(codes.chunks(64).map(word)).into(),
        0,
        codes.len(),
    )
}

fn member_bits(codes: &[u32], set: &[u32]) -> u64 {
    let bit = |code: u32| u64::from(set[code as usize / 32] >> (code % 32) & 1);
    codes
        .iter()
        .rev()
        .fold(0, |bits, &code| 2 * bits + bit(code))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_selects<T: Pod + PartialEq + std::fmt::Debug>(value: impl Fn(u32) -> T) {
        let values: Vec<_> = (0..333).map(value).collect();
        for share in [0, 1, 5, 15, 16] {
            let is_kept = |row: usize| (row * 0x9e37_79b9) >> 13 & 15 < share;
            let keep = BooleanBuffer::collect_bool(340, is_kept).slice(7, 333);
            let expected: Vec<_> = keep.set_indices().map(|row| values[row]).collect();
            assert_eq!(selected(&values, &keep), expected);
            assert_eq!(selected_with(&values, &keep, compress), expected);
            #[cfg(target_arch = "x86_64")]
            if let Some(avx2) = Avx2::detect().filter(|_| size_of::<T>() <= 8) {
                let found = selected_with(&values, &keep, |all, bits, out| {
                    avx2.compress(all, bits, out)
                });
                assert_eq!(found, expected);
            }
            assert!(set_positions(&keep).into_iter().eq(keep.set_indices_u32()));
        }
    }

    #[test]
    fn members_are_found_in_small_and_large_sets() {
        for words in [8, 9, 100] {
            let set = Vec::from_iter((1..=words).map(|word: u32| word.wrapping_mul(0x9e37_79b9)));
            let codes = Vec::from_iter((0..1000).map(|at| at * 37 % (32 * words)));
            let expected = codes.iter().map(|&code| member_bits(&[code], &set) == 1);
            assert!(members(&codes, &set).iter().eq(expected));
        }
        assert_eq!(member_bits(&[33, 0, 1], &[1, 2]), 0b011);
    }

    #[test]
    fn vector_and_portable_code_keep_the_chosen_values() {
        assert_selects(|row| row + 1);
        assert_selects(|row| -i64::from(row));
        assert_selects(u128::from);
    }
}
