//! The kernels' AVX-512 forms.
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

    /// Moves the values at the set `bits` to the front of `out`. They have four or eight bytes.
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
