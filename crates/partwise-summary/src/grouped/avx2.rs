//! Vectors in AVX2 registers. The compiler does not vectorise the portable form of the kernels.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::vector::{Kernel, LANES, Pair, Vector};

/// Proof that the processor has AVX2 and FMA.
pub(super) struct Avx2(());

impl Avx2 {
    #[inline]
    pub(super) fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Self(()))
    }

    pub(super) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,fma")]
        fn run<K: Kernel>(kernel: K) -> K::Output {
            kernel.run::<Register>()
        }
        // SAFETY: only `detect` makes an `Avx2`, and only when both features are there.
        unsafe { run(kernel) }
    }
}

/// Private, so that it is used only within [`Avx2::run`].
#[derive(Clone, Copy)]
struct Register(__m256i);

/// Defines methods whose bodies call AVX2 or FMA intrinsics that access no memory.
macro_rules! intrinsics {
    ($(fn $name:ident($($arguments:tt)*) $(-> $output:ty)? { $body:expr })*) => {$(
        #[inline(always)]
        fn $name($($arguments)*) $(-> $output)? {
            // SAFETY: `Register` is reached only through `Avx2::run`, so the instructions exist.
            unsafe { $body }
        }
    )*};
}

impl Register {
    intrinsics! {
        fn floats(self) -> __m256d { _mm256_castsi256_pd(self.0) }
        fn of_floats(floats: __m256d) -> Self { Self(_mm256_castpd_si256(floats)) }
    }
}

impl Vector for Register {
    type Pair = __m128i;

    intrinsics! {
        fn add(self, other: Self) -> Self { Self(_mm256_add_epi64(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(_mm256_and_si256(self.0, other.0)) }
        fn shl(self, bits: u32) -> Self { Self(_mm256_sllv_epi64(self.0, Self::splat(bits.into()).0)) }
        fn equals(self, other: Self) -> Self { Self(_mm256_cmpeq_epi64(self.0, other.0)) }
        fn mask_bits(self) -> u32 { _mm256_movemask_pd(self.floats()) as u32 }

        fn add_floats(self, other: Self) -> Self { Self::of_floats(_mm256_add_pd(self.floats(), other.floats())) }
        fn sub_floats(self, other: Self) -> Self { Self::of_floats(_mm256_sub_pd(self.floats(), other.floats())) }
        fn mul_add(self, factor: Self, addend: Self) -> Self {
            Self::of_floats(_mm256_fmadd_pd(self.floats(), factor.floats(), addend.floats()))
        }
        fn equals_float(self, other: Self) -> Self {
            Self::of_floats(_mm256_cmp_pd::<_CMP_EQ_OQ>(self.floats(), other.floats()))
        }
        fn below_float(self, other: Self) -> Self {
            Self::of_floats(_mm256_cmp_pd::<_CMP_LT_OQ>(self.floats(), other.floats()))
        }

        fn pairs(self, other: Self) -> [__m128i; LANES] {{
            let even = _mm256_unpacklo_epi64(self.0, other.0);
            let odd = _mm256_unpackhi_epi64(self.0, other.0);
            [
                _mm256_castsi256_si128(even),
                _mm256_castsi256_si128(odd),
                _mm256_extracti128_si256::<1>(even),
                _mm256_extracti128_si256::<1>(odd),
            ]
        }}
        fn add_pairs(left: __m128i, right: __m128i) -> __m128i { _mm_add_epi64(left, right) }
        fn or_pairs(left: __m128i, right: __m128i) -> __m128i { _mm_or_si128(left, right) }
        fn prefetch(place: *const Pair) { _mm_prefetch::<_MM_HINT_T0>(place.cast()) }
    }

    #[inline(always)]
    fn from_lanes(lanes: [u64; LANES]) -> Self {
        Self(cast(lanes))
    }

    #[inline(always)]
    fn load_pair(pair: Pair) -> __m128i {
        cast(pair)
    }

    #[inline(always)]
    fn store_pair(pair: __m128i) -> Pair {
        cast(pair)
    }
}
