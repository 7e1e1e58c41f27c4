//! The kernels' AVX2 forms.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut, pod_read_unaligned};

/// Proof that the processor has AVX2.
pub(super) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt")).then_some(Self(()))
    }

    /// Moves the values at the set `bits` to the front of `out`. They have four or eight bytes.
    pub(super) fn compress<T: Pod>(&self, values: &[T; 64], bits: u64, out: &mut [T; 64]) {
        // SAFETY: only `detect` makes an `Avx2`, and only when both features are there.
        unsafe { compress(values, bits, out) }
    }

    /// For each of `codes`, its bit in `set`. A code beyond the set gets an arbitrary one.
    pub(super) fn members(&self, codes: &[u32; 64], set: &[u32]) -> u64 {
        // SAFETY: as above.
        unsafe { members(codes, set) }
    }

    /// Sets each of `out` to the entry of `table` at its position, modulo eight.
    pub(super) fn translate(&self, table: [u32; 8], positions: &[[u32; 8]], out: &mut [[u32; 8]]) {
        // SAFETY: as above.
        unsafe { translate(table, positions, out) }
    }
}

/// For each mask of eight bits, the numbers of those that are set.
static SET_BITS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut at = 0;
    while at < 8 * 256 {
        let (mask, bit) = (at / 8, at % 8);
        if mask >> bit & 1 == 1 {
            table[mask][(mask & ((1 << bit) - 1)).count_ones() as usize] = bit as u32;
        }
        at += 1;
    }
    table
};

/// Each mask of four bits, with every bit twice.
const DOUBLED: [u8; 16] = [
    0, 3, 12, 15, 48, 51, 60, 63, 192, 195, 204, 207, 240, 243, 252, 255,
];

#[target_feature(enable = "avx2,popcnt")]
fn compress<T: Pod>(values: &[T; 64], mut bits: u64, out: &mut [T; 64]) {
    let lanes = 32 / size_of::<T>();
    let mut count = 0;
    for values in values.chunks_exact(lanes) {
        let mask = bits as usize & ((1 << lanes) - 1);
        let halves = if lanes == 8 {
            mask
        } else {
            DOUBLED[mask].into()
        };
        let vector = pod_read_unaligned(cast_slice(values));
        let packed: [u8; 32] = cast(_mm256_permutevar8x32_epi32(vector, cast(SET_BITS[halves])));
        cast_slice_mut(&mut out[count..count + lanes]).copy_from_slice(&packed);
        count += mask.count_ones() as usize;
        bits >>= lanes;
    }
}

#[target_feature(enable = "avx2")]
fn members(codes: &[u32; 64], set: &[u32]) -> u64 {
    let last = i32::try_from(set.len()).expect("codes fit 32 bits") - 1;
    assert!(last >= 7, "the set is padded to a vector");
    let first: [u32; 8] = *set.first_chunk().expect("checked above");
    let mut bits = 0;
    for (eighth, &codes) in codes.as_chunks::<8>().0.iter().enumerate() {
        let codes: __m256i = cast(codes);
        let places = _mm256_srli_epi32::<5>(codes);
        let words = if last == 7 {
            _mm256_permutevar8x32_epi32(cast(first), places)
        } else {
            let places = _mm256_min_epu32(places, _mm256_set1_epi32(last));
            // SAFETY: no place is past the last word of `set`.
            unsafe { _mm256_i32gather_epi32::<4>(set.as_ptr().cast(), places) }
        };
        let to_top = _mm256_andnot_si256(codes, _mm256_set1_epi32(31));
        let signs = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_sllv_epi32(words, to_top)));
        bits |= (signs as u64) << (8 * eighth);
    }
    bits
}

#[target_feature(enable = "avx2")]
fn translate(table: [u32; 8], positions: &[[u32; 8]], out: &mut [[u32; 8]]) {
    for (&positions, out) in positions.iter().zip(out) {
        *out = cast(_mm256_permutevar8x32_epi32(cast(table), cast(positions)));
    }
}
