//! Unpacks numbers of a few bits each, stored low bits first.

use super::plain::padded;

/// Fills `numbers` from the `width`-bit numbers in `bytes`, starting with number `first`. Bits
/// past the end are zero. The more bytes follow the numbers, the fewer take the slow way.
#[inline]
pub(super) fn unpack(bytes: &[u8], width: usize, first: usize, numbers: &mut [u32]) {
    // Eight numbers take `width` bytes, so every eighth starts a byte.
    let head = (first.wrapping_neg() % 8).min(numbers.len());
    one_by_one(bytes, width, first, &mut numbers[..head]);
    let done = head
        + match bytes.get((first + head) / 8 * width..) {
            #[cfg(target_arch = "x86_64")]
            Some(aligned) => avx2::by_eights(aligned, width, &mut numbers[head..]),
            _ => 0,
        };
    one_by_one(bytes, width, first + done, &mut numbers[done..]);
}

#[inline]
fn one_by_one(bytes: &[u8], width: usize, first: usize, numbers: &mut [u32]) {
    for (at, number) in (first..).zip(numbers) {
        let rest = bytes.get(at * width / 8..).unwrap_or_default();
        let word = padded(rest);
        *number = (u64::from_le_bytes(word) >> (at * width % 8) & ((1 << width) - 1)) as u32;
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2 {
    use std::arch::x86_64::*;

    /// Up to this width, a number and the bits before it in its first byte fit 32 bits.
    const WIDEST: usize = 25;

    /// Unpacks some first groups of eight, and gives how many numbers that was.
    #[inline]
    pub(super) fn by_eights(bytes: &[u8], width: usize, numbers: &mut [u32]) -> usize {
        if !(1..=WIDEST).contains(&width) || !is_x86_feature_detected!("avx2") {
            return 0;
        }
        // SAFETY: the processor has AVX2.
        unsafe { unpack(bytes, width, numbers) }
    }

    #[target_feature(enable = "avx2")]
    fn unpack(mut bytes: &[u8], width: usize, numbers: &mut [u32]) -> usize {
        let all = |number: usize| _mm256_set1_epi32(number as i32);
        // The upper four numbers are loaded from `half` bytes further on.
        let half = width / 2;
        let bits = _mm256_sub_epi32(
            _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), all(width)),
            _mm256_blend_epi32::<0xf0>(all(0), all(8 * half)),
        );
        let first_byte = _mm256_mullo_epi32(_mm256_srli_epi32::<3>(bits), all(0x0101_0101));
        let four_bytes = _mm256_add_epi32(first_byte, all(0x0302_0100));
        let (shift, mask) = (_mm256_and_si256(bits, all(7)), all((1 << width) - 1));

        let mut done = 0;
        for group in numbers.as_chunks_mut::<8>().0 {
            if bytes.len() < 32 {
                break;
            }
            // SAFETY: `half` is at most 12, so both loads of 16 bytes lie within the 32 that
            // remain, and so does `width`. A group is 32 bytes long.
            unsafe {
                let start = bytes.as_ptr();
                let packed = _mm256_loadu2_m128i(start.add(half).cast(), start.cast());
                let spread = _mm256_srlv_epi32(_mm256_shuffle_epi8(packed, four_bytes), shift);
                _mm256_storeu_si256(group.as_mut_ptr().cast(), _mm256_and_si256(spread, mask));
                bytes = bytes.get_unchecked(width..);
            }
            done += 8;
        }
        done
    }
}

#[cfg(test)]
mod tests {
    use super::unpack;

    #[test]
    fn every_width_and_start_equals_reading_bit_by_bit() {
        let bytes: Vec<u8> = (0..200_u32).map(|at| (at * at * 167 + at) as u8).collect();
        let bit = |at: usize| bytes.get(at / 8).map_or(0, |byte| byte >> (at % 8) & 1);
        for width in 0..=32 {
            for first in [0, 1, 7, 8, 13] {
                let mut numbers = [u32::MAX; 70];
                unpack(&bytes, width, first, &mut numbers);
                for (at, number) in (first..).zip(numbers) {
                    let bits = (0..width).map(|place| u32::from(bit(at * width + place)) << place);
                    assert_eq!(number, bits.sum::<u32>(), "width {width}, number {at}");
                }
            }
        }
    }
}
