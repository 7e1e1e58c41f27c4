//! [`Word`] on AVX2 and AVX-512.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{Index, Positions, Word};
use crate::level::Level;

pub(super) fn build(index: &mut Index, buffer: &[u8], delimiter: u8, level: Level) {
    match level {
        // SAFETY: a `Level` exists only if the processor has its instructions.
        Level::Avx512(_) => unsafe { build_avx512(index, buffer, delimiter) },
        // SAFETY: as above.
        Level::Avx2(_) => unsafe { build_avx2(index, buffer, delimiter) },
        Level::Portable => unreachable!("the portable level needs no vector code"),
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2,pclmulqdq,popcnt")]
fn build_avx2(index: &mut Index, buffer: &[u8], delimiter: u8) {
    index.build_with(buffer, delimiter, |bytes| {
        // SAFETY: `bytes` is as long as two vectors, and the read needs no alignment.
        Avx2(unsafe { bytes.as_ptr().cast::<[__m256i; 2]>().read_unaligned() })
    });
}

#[target_feature(enable = "avx2,avx512bw,avx512vbmi2,bmi1,bmi2,pclmulqdq,popcnt")]
fn build_avx512(index: &mut Index, buffer: &[u8], delimiter: u8) {
    index.build_with(buffer, delimiter, |bytes| {
        // SAFETY: `bytes` is as long as a vector, and the read needs no alignment.
        Avx512(unsafe { bytes.as_ptr().cast::<__m512i>().read_unaligned() })
    });
}

/// Made only in `build_avx2`.
#[derive(Clone, Copy)]
struct Avx2([__m256i; 2]);

impl Word for Avx2 {
    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        // SAFETY: `self` exists, so the processor has AVX2.
        unsafe {
            let wanted = _mm256_set1_epi8(byte as i8);
            let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0[0], wanted));
            let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0[1], wanted));
            u64::from(low as u32) | u64::from(high as u32) << 32
        }
    }

    #[inline(always)]
    fn holds_either(self, a: u8, b: u8) -> bool {
        let [low, high] = self.0;
        // SAFETY: `self` exists, so the processor has AVX2.
        unsafe {
            let (a, b) = (_mm256_set1_epi8(a as i8), _mm256_set1_epi8(b as i8));
            let low = _mm256_or_si256(_mm256_cmpeq_epi8(low, a), _mm256_cmpeq_epi8(low, b));
            let high = _mm256_or_si256(_mm256_cmpeq_epi8(high, a), _mm256_cmpeq_epi8(high, b));
            _mm256_movemask_epi8(_mm256_or_si256(low, high)) != 0
        }
    }

    #[inline(always)]
    fn prefix_xor(self, bits: u64) -> u64 {
        // SAFETY: `self` exists, so the processor has PCLMULQDQ.
        unsafe { times_all_ones(bits) }
    }
}

/// Made only in `build_avx512`.
#[derive(Clone, Copy)]
struct Avx512(__m512i);

impl Word for Avx512 {
    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        // SAFETY: `self` exists, so the processor has AVX-512BW.
        unsafe { _mm512_cmpeq_epi8_mask(self.0, _mm512_set1_epi8(byte as i8)) }
    }

    #[inline(always)]
    fn prefix_xor(self, bits: u64) -> u64 {
        // SAFETY: `self` exists, so the processor has PCLMULQDQ.
        unsafe { times_all_ones(bits) }
    }

    #[inline(always)]
    fn list(self, mask: u64, positions: &mut Positions) {
        // SAFETY: `self` exists, so the processor has AVX-512 with BW and VBMI2, and POPCNT.
        unsafe { positions.compress(mask) }
    }
}

/// The product without carries.
#[inline]
#[target_feature(enable = "pclmulqdq")]
fn times_all_ones(bits: u64) -> u64 {
    let product = _mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(bits as i64), _mm_set1_epi8(-1));
    _mm_cvtsi128_si64(product) as u64
}
