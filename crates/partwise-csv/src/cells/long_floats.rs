//! Converts floats that are written in full, with up to 18 digits: one cell to a vector.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{CHUNK, Cells};
use crate::index::PAD;

/// The powers of ten that floats hold exactly.
const POWERS: [f64; 23] = {
    let mut powers = [1.0; 23];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = 10.0 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// Converts what it can, and gives a mask of the other cells.
#[target_feature(enable = "avx2,bmi1,bmi2,fma")]
pub(super) fn convert(cells: &Cells, mark: u8, values: &mut [f64; CHUNK]) -> u64 {
    let buffer = cells.block.run.buffer;
    let (mut highs, mut lows, mut powers) = ([0.0; CHUNK], [0.0; CHUNK], [1.0; CHUNK]);
    let mut failed = 0;
    for (row, &[start, end]) in cells.spans[..cells.count].iter().enumerate() {
        let text = buffer[end as usize - PAD..].first_chunk();
        match text.and_then(|text| decimal(text, (end - start) as usize, mark)) {
            Some((digits, power)) => {
                highs[row] = digits as f64;
                lows[row] = (digits - highs[row] as i64) as f64;
                powers[row] = power;
            }
            None => failed |= 1 << row,
        }
    }
    // The remainder of a rounded quotient is exact, so the true value is the quotient plus a
    // correction that is known to 50 bits. If both ends of that range round alike, so does it.
    const SLACK: f64 = 1.0 / (1_u64 << 40) as f64;
    for row in 0..CHUNK {
        let (high, power) = (highs[row], powers[row]);
        let quotient = high / power;
        let correction = ((-quotient).mul_add(power, high) + lows[row]) / power;
        let value = correction.mul_add(1.0 - SLACK, quotient);
        failed |= u64::from(value != correction.mul_add(1.0 + SLACK, quotient)) << row;
        // The power has the number's sign, which zero must keep too.
        values[row] = value.copysign(power);
    }
    failed & cells.all()
}

/// The last `length` bytes of `text` as a whole number, and the signed power of ten that divides it.
#[inline]
#[target_feature(enable = "avx2,bmi1,bmi2")]
fn decimal(text: &[u8; PAD], length: usize, mark: u8) -> Option<(i64, f64)> {
    (1..=24).contains(&length).then_some(())?;
    let negative = text[PAD - length] == b'-';
    let start = PAD - length + usize::from(negative);
    let (end, exponent) = match text[start..] {
        [
            ..,
            b'e' | b'E',
            b'-',
            tens @ b'0'..=b'9',
            ones @ b'0'..=b'9',
        ] => (PAD - 4, 10 * (tens - b'0') + (ones - b'0')),
        _ => (PAD, 0),
    };
    let all = |byte: u8| _mm256_set1_epi8(byte as i8);
    let ending_at = |end: usize| {
        let bytes: &[u8; 32] = text[..end].last_chunk().expect("a text has room before it");
        // SAFETY: `bytes` is as long as a vector, and the read needs no alignment.
        unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) }
    };
    let lanes = _mm256_setr_epi64x(
        0x0706_0504_0302_0100,
        0x0f0e_0d0c_0b0a_0908,
        0x1716_1514_1312_1110,
        0x1f1e_1d1c_1b1a_1918,
    );
    let last_lanes = |count: usize| _mm256_cmpgt_epi8(lanes, all(31 - count as u8));

    let (bytes, length) = (ending_at(end), end - start);
    let marks = _mm256_and_si256(_mm256_cmpeq_epi8(bytes, all(mark)), last_lanes(length));
    let marks = _mm256_movemask_epi8(marks) as u32;
    let count = length - usize::from(marks != 0);
    let after_mark = (marks.leading_zeros() as usize).min(count);
    // What precedes the mark moves up into its place.
    let digits = _mm256_blendv_epi8(ending_at(end - 1), bytes, last_lanes(after_mark));
    let digits = _mm256_and_si256(_mm256_xor_si256(digits, all(b'0')), last_lanes(count));
    let excess = _mm256_subs_epu8(digits, all(9));

    let pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    let fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    let fours = _mm256_packus_epi32(fours, fours);
    let eights = _mm256_madd_epi16(fours, _mm256_set1_epi32(1 << 16 | 10_000));
    let top = i64::from(_mm256_extract_epi32::<1>(eights));
    let rest = _mm256_extract_epi64::<2>(eights);

    let places = if marks == 0 { 0 } else { after_mark };
    let whole_digits = count - places;
    let is_odd = (count == 0)
        | (_mm256_testz_si256(excess, excess) == 0)
        | (top >= 100)
        // These may be codes, or integers that no float holds.
        | (whole_digits > 1) & (text[start % PAD] == b'0')
        | (whole_digits > 15);
    (!is_odd).then_some(())?;
    let power = *POWERS.get(places + usize::from(exponent))?;
    let number = (top * 100_000_000 + (rest & 0xffff_ffff)) * 100_000_000 + (rest >> 32);
    let sign = u64::from(negative) << 63;
    Some((number, f64::from_bits(power.to_bits() | sign)))
}
