//! Converts four cells at a time, each in a 64-bit lane.
//!
//! A number takes several short passes over the chunk. In one pass its steps form a chain too long
//! for the processor to overlap with the next four cells, and take half as long again.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use super::{CHUNK, Cells, Span, long_floats};
use crate::level::Detected;

pub(super) fn integers(_: Detected, cells: &Cells, values: &mut [i64; CHUNK]) -> u64 {
    // SAFETY: `Detected` proves AVX2.
    unsafe {
        if longest(cells) <= 8 {
            convert_integers::<false>(cells, values)
        } else {
            convert_integers::<true>(cells, values)
        }
    }
}

pub(super) fn floats(_: Detected, cells: &Cells, mark: u8, values: &mut [f64; CHUNK]) -> u64 {
    // SAFETY: `Detected` proves AVX2, BMI1, BMI2 and FMA.
    unsafe {
        match longest(cells) {
            ..=8 => convert_floats::<false>(cells, mark, values),
            9..=16 => convert_floats::<true>(cells, mark, values),
            _ => long_floats::convert(cells, mark, values),
        }
    }
}

pub(super) fn views(_: Detected, cells: &Cells, views: &mut [u128; CHUNK]) -> u64 {
    // SAFETY: `Detected` proves AVX2.
    unsafe {
        match cells.block.run.index.traits.inner_quotes && cells.quoted != 0 {
            false => convert_views::<false>(cells, views),
            true => convert_views::<true>(cells, views),
        }
    }
}

/// Groups of four in a chunk. All are converted, whether or not their cells are in use.
const FOURS: usize = CHUNK / 4;

#[inline(always)]
fn fours<T>(chunk: &[T; CHUNK]) -> &[[T; 4]] {
    chunk.as_chunks().0
}

/// Runs `convert` on each group of four. It gives the lanes that it failed on, by their top bit.
#[inline]
#[target_feature(enable = "avx2")]
fn failures(cells: &Cells, mut convert: impl FnMut(usize) -> __m256i) -> u64 {
    let mut failed = 0u64;
    for four in 0..FOURS {
        let lanes = _mm256_movemask_pd(_mm256_castsi256_pd(convert(four)));
        failed = (failed | lanes as u64).rotate_right(4);
    }
    failed & cells.all()
}

#[inline]
#[target_feature(enable = "avx2")]
fn each(value: i64) -> __m256i {
    _mm256_set1_epi64x(value)
}

#[inline]
#[target_feature(enable = "avx2")]
fn lengths(spans: &[Span; 4]) -> __m256i {
    // SAFETY: four spans are as long as a vector.
    let spans = unsafe { _mm256_loadu_si256(spans.as_ptr().cast()) };
    let ends = _mm256_srli_epi64::<32>(spans);
    _mm256_blend_epi32::<0b1010_1010>(_mm256_sub_epi32(ends, spans), each(0))
}

#[target_feature(enable = "avx2")]
fn longest(cells: &Cells) -> u32 {
    let lengths = cells.spans.iter().map(|[start, end]| end - start);
    lengths.fold(0, u32::max)
}

/// Four numbers without their signs, each byte less `'0'`, last digit in the top byte.
struct Digits {
    /// The last eight characters.
    tail: __m256i,
    /// Those before them.
    head: __m256i,
    length: __m256i,
    negative: __m256i,
    /// Too long, or with a leading zero.
    failed: __m256i,
}

type Room = [MaybeUninit<Digits>; FOURS];

const ROOM: Room = [const { MaybeUninit::uninit() }; FOURS];

impl Digits {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn load_all<'a, const LONG: bool>(cells: &Cells, room: &'a mut Room) -> &'a mut [Self] {
        for (digits, spans) in room.iter_mut().zip(fours(&cells.spans)) {
            digits.write(Self::load::<LONG>(cells, spans));
        }
        // SAFETY: there are `FOURS` of both, so each was written.
        unsafe { room.assume_init_mut() }
    }

    /// Unless `LONG`, no cell has more than eight bytes.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn load<const LONG: bool>(cells: &Cells, spans: &[Span; 4]) -> Self {
        let eights = |side: usize, back: usize| {
            let buffer = cells.block.run.buffer.as_ptr();
            // SAFETY: spans keep `PAD` bytes from both ends of the buffer; this strays by eight.
            let eight = |lane: usize| unsafe {
                let at = buffer.add(spans[lane][side] as usize - back);
                at.cast::<i64>().read_unaligned()
            };
            _mm256_setr_epi64x(eight(0), eight(1), eight(2), eight(3))
        };
        let zeros = _mm256_set1_epi8(b'0' as i8);
        let first = eights(0, 0);
        let negative = _mm256_cmpeq_epi64(_mm256_and_si256(first, each(0xff)), each(b'-'.into()));
        let length = _mm256_add_epi64(lengths(spans), negative);
        let first = _mm256_srlv_epi64(first, _mm256_and_si256(negative, each(8)));
        let first = _mm256_xor_si256(first, zeros);
        let zero_then_digit = _mm256_cmpeq_epi64(_mm256_and_si256(first, each(0xf0ff)), each(0));
        let mut failed = _mm256_and_si256(zero_then_digit, _mm256_sub_epi64(each(1), length));

        // Shifts by 64 or more give zero, which is what short cells need.
        let bits = _mm256_slli_epi64::<3>(length);
        let (head, tail) = if LONG {
            failed = _mm256_or_si256(failed, _mm256_sub_epi64(each(15), length));
            let last = _mm256_xor_si256(eights(1, 8), zeros);
            (
                _mm256_sllv_epi64(first, _mm256_sub_epi64(each(128), bits)),
                _mm256_andnot_si256(_mm256_srlv_epi64(each(-1), bits), last),
            )
        } else {
            (
                each(0),
                _mm256_sllv_epi64(first, _mm256_sub_epi64(each(64), bits)),
            )
        };
        Self {
            tail,
            head,
            length,
            negative,
            failed,
        }
    }

    /// The lanes to give up on. `marks` is -1 where there is a decimal mark, and `bytes` should
    /// hold only digits.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn refused(&self, marks: __m256i, bytes: __m256i) -> __m256i {
        let no_digit = _mm256_add_epi64(_mm256_add_epi64(self.length, marks), each(-1));
        let all_digits = _mm256_cmpeq_epi64(_mm256_subs_epu8(bytes, _mm256_set1_epi8(9)), each(0));
        let not_digits = _mm256_xor_si256(all_digits, each(-1));
        _mm256_or_si256(_mm256_or_si256(self.failed, no_digit), not_digits)
    }
}

/// The values of the eight-digit lanes of `a` and `b`, as 32-bit `a0 a1 b0 b1 a2 a3 b2 b3`.
#[inline]
#[target_feature(enable = "avx2")]
fn values_of(a: __m256i, b: __m256i) -> __m256i {
    let quads = |digits| {
        let pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
        _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100))
    };
    let both = _mm256_packus_epi32(quads(a), quads(b));
    _mm256_madd_epi16(both, _mm256_set1_epi32(1 << 16 | 10_000))
}

#[target_feature(enable = "avx2")]
fn convert_integers<const LONG: bool>(cells: &Cells, values: &mut [i64; CHUNK]) -> u64 {
    let mut room = ROOM;
    let digits = Digits::load_all::<LONG>(cells, &mut room);
    failures(cells, |four| {
        let digits = &digits[four];
        let head = if LONG { digits.head } else { each(0) };
        let both = values_of(digits.tail, head);
        let mut value = _mm256_unpacklo_epi32(both, each(0));
        if LONG {
            let head = _mm256_unpackhi_epi32(both, each(0));
            value = _mm256_add_epi64(value, _mm256_mul_epu32(head, each(100_000_000)));
        }
        let value = _mm256_sub_epi64(_mm256_xor_si256(value, digits.negative), digits.negative);
        // SAFETY: four integers are as long as a vector.
        unsafe { _mm256_storeu_si256(values[4 * four..][..4].as_mut_ptr().cast(), value) };
        digits.refused(each(0), _mm256_max_epu8(digits.tail, head))
    })
}

/// Eight characters of four numbers, with the decimal mark taken out.
struct Unmarked {
    digits: __m256i,
    /// A 1 in the mark's place: read as digits, the power of ten to divide by.
    scale: __m256i,
    /// All ones where there was no mark.
    whole: __m256i,
}

impl Unmarked {
    /// Only the first mark goes: a second stays, and is no digit.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn new(bytes: __m256i, mark: __m256i) -> Self {
        let marks = _mm256_cmpeq_epi8(bytes, mark);
        let scale = _mm256_and_si256(marks, _mm256_sub_epi64(each(0), marks));
        let whole = _mm256_cmpeq_epi64(marks, each(0));
        let up_to_mark = _mm256_add_epi64(_mm256_slli_epi64::<8>(scale), each(-1));
        let moved = _mm256_andnot_si256(whole, up_to_mark);
        Self {
            digits: _mm256_blendv_epi8(bytes, _mm256_slli_epi64::<8>(bytes), moved),
            scale,
            whole,
        }
    }
}

/// The two sets of four numbers of [`values_of`], as floats.
#[inline]
#[target_feature(enable = "avx2")]
fn as_floats(both: __m256i) -> (__m256d, __m256d) {
    let both = _mm256_permute4x64_epi64::<0b11_01_10_00>(both);
    (
        _mm256_cvtepi32_pd(_mm256_castsi256_si128(both)),
        _mm256_cvtepi32_pd(_mm256_extracti128_si256::<1>(both)),
    )
}

/// Up to 15 digits and their power of ten are exact as floats, so the one division rounds
/// correctly (Clinger, *How to read floating point numbers accurately*, 1990).
#[target_feature(enable = "avx2")]
fn convert_floats<const LONG: bool>(cells: &Cells, mark: u8, values: &mut [f64; CHUNK]) -> u64 {
    let mark = _mm256_set1_epi8((mark ^ b'0') as i8);
    let mut room = ROOM;
    let digits = Digits::load_all::<LONG>(cells, &mut room);
    // This leaves in the tail and the head the values of their digits and their scales.
    let failed = failures(cells, |four| {
        let digits = &mut digits[four];
        let tail = Unmarked::new(digits.tail, mark);
        let mut bytes = tail.digits;
        if LONG {
            let head = Unmarked::new(digits.head, mark);
            // After a mark in the tail, the head may have none.
            let checked = _mm256_blendv_epi8(digits.head, head.digits, tail.whole);
            bytes = _mm256_max_epu8(bytes, checked);
            digits.head = values_of(head.digits, head.scale);
        }
        digits.tail = values_of(tail.digits, tail.scale);
        digits.refused(_mm256_xor_si256(tail.whole, each(-1)), bytes)
    });
    for (digits, out) in digits.iter().zip(values.as_chunks_mut::<4>().0) {
        let (mut number, mut scale) = as_floats(digits.tail);
        if LONG {
            let (head_number, head_scale) = as_floats(digits.head);
            let (seven, eight) = (_mm256_set1_pd(1e7), _mm256_set1_pd(1e8));
            let whole = _mm256_cmp_pd::<_CMP_EQ_OQ>(scale, _mm256_setzero_pd());
            let shift = _mm256_blendv_pd(seven, eight, whole);
            number = _mm256_add_pd(number, _mm256_mul_pd(head_number, shift));
            scale = _mm256_add_pd(scale, _mm256_mul_pd(head_scale, eight));
        }
        let value = _mm256_div_pd(number, _mm256_max_pd(scale, _mm256_set1_pd(1.0)));
        let sign = _mm256_castsi256_pd(_mm256_slli_epi64::<63>(digits.negative));
        // SAFETY: four floats are as long as a vector.
        unsafe { _mm256_storeu_pd(out.as_mut_ptr(), _mm256_or_pd(value, sign)) };
    }
    failed
}

/// With `ESCAPES`, it also leaves the cells that hold a quote.
#[target_feature(enable = "avx2")]
fn convert_views<const ESCAPES: bool>(cells: &Cells, views: &mut [u128; CHUNK]) -> u64 {
    let buffer = cells.block.run.buffer.as_ptr();
    // The place in the text of each byte of a view; the first four hold the length.
    let places = _mm_setr_epi8(0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    let places = _mm256_broadcastsi128_si256(places);
    failures(cells, |four| {
        let (spans, out) = (&fours(&cells.spans)[four], &mut views[4 * four..][..4]);
        let length = lengths(spans);
        let pairs = [
            _mm256_permute4x64_epi64::<0b01_01_00_00>(length),
            _mm256_permute4x64_epi64::<0b11_11_10_10>(length),
        ];
        let mut quotes = [each(0); 2];
        for (pair, length) in pairs.into_iter().enumerate() {
            let keep = _mm256_cmpgt_epi8(_mm256_shuffle_epi8(length, each(0)), places);
            // SAFETY: spans keep `PAD` bytes from both ends of the buffer; this strays by twelve.
            let texts = unsafe {
                let at = |lane: usize| buffer.add(spans[lane][0] as usize - 4).cast();
                _mm256_loadu2_m128i(at(2 * pair + 1), at(2 * pair))
            };
            let views = _mm256_blend_epi32::<0b0001_0001>(_mm256_and_si256(texts, keep), length);
            quotes[pair] = _mm256_cmpeq_epi8(views, _mm256_set1_epi8(b'"' as i8));
            // SAFETY: `out` has four views, and two are as long as a vector.
            unsafe { _mm256_storeu_si256(out.as_mut_ptr().add(2 * pair).cast(), views) };
        }
        let (empty, long) = (
            _mm256_add_epi64(length, each(-1)),
            _mm256_sub_epi64(each(12), length),
        );
        let failed = _mm256_or_si256(empty, long);
        if !ESCAPES {
            return failed;
        }
        let [a, b] = quotes;
        let quotes = _mm256_or_si256(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
        let clean = _mm256_cmpeq_epi64(_mm256_permute4x64_epi64::<0b11_01_10_00>(quotes), each(0));
        _mm256_or_si256(failed, _mm256_xor_si256(clean, each(-1)))
    })
}
