//! Keeps the values whose bit is set.

use arrow_buffer::BooleanBuffer;
use bytemuck::Pod;

/// A word with fewer bits set than this visits only those.
const FEW_BITS: u32 = 8;

/// The `values` at the set bits of `keep`, which is as long.
pub fn selected<T: Pod>(values: &[T], keep: &BooleanBuffer) -> Vec<T> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = avx512::Avx512::detect().filter(|_| matches!(size_of::<T>(), 4 | 8)) {
        return selected_with(values, keep, |values, bits, out| {
            avx512.compress(values, bits, out)
        });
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

#[cfg(target_arch = "x86_64")]
mod avx512 {
    #![allow(unsafe_code)]

    use std::arch::x86_64::*;

    use bytemuck::Pod;

    /// Proof that the processor has AVX-512.
    pub(super) struct Avx512(());

    impl Avx512 {
        pub(super) fn detect() -> Option<Self> {
            (is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("popcnt"))
                .then_some(Self(()))
        }

        /// As [`super::compress`], for values of four or eight bytes.
        pub(super) fn compress<T: Pod>(&self, values: &[T; 64], bits: u64, out: &mut [T; 64]) {
            // SAFETY: only `detect` makes an `Avx512`, and only when both features are there.
            unsafe { compress(values, bits, out) }
        }
    }

    #[target_feature(enable = "avx512f,popcnt")]
    fn compress<T: Pod>(values: &[T; 64], mut bits: u64, out: &mut [T; 64]) {
        assert!(matches!(size_of::<T>(), 4 | 8));
        let lanes = 64 / size_of::<T>();
        let mut count = 0;
        for values in values.chunks_exact(lanes) {
            // SAFETY: the chunk has 64 bytes, and the load needs no alignment.
            let vector = unsafe { _mm512_loadu_si512(values.as_ptr().cast()) };
            let mask = bits & ((1 << lanes) - 1);
            let packed = match lanes {
                8 => _mm512_maskz_compress_epi64(mask as u8, vector),
                _ => _mm512_maskz_compress_epi32(mask as u16, vector),
            };
            let place = &mut out[count..count + lanes];
            // SAFETY: `place` has 64 bytes, and any bytes make a `Pod`.
            unsafe { _mm512_storeu_si512(place.as_mut_ptr().cast(), packed) };
            count += mask.count_ones() as usize;
            bits >>= lanes;
        }
    }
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
        }
    }

    #[test]
    fn vector_and_portable_code_keep_the_chosen_values() {
        assert_selects(|row| row + 1);
        assert_selects(|row| -i64::from(row));
        assert_selects(u128::from);
    }
}
