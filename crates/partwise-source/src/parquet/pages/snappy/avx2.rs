//! Decodes short Snappy elements two at a time, without branching on their kind.
//!
//! A plain decoder waits for each tag before it knows where the next one is, and mispredicts its
//! kind. Here vector code first works out, for every input byte, how long the two elements
//! starting there would be, which leaves one load on the critical path for each pair.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::hint::select_unpredictable;

use super::{MOVE, Stream};

/// Input bytes measured at a time.
const BLOCK: usize = 512;
/// Input that must follow a block: its last pair, and what vector loads read beyond that.
const MARGIN: usize = 64;

/// What each tag says, for short elements. A literal gets the offset [`MOVE`], which passes the
/// checks on copies, so that both kinds take one path.
struct Tags {
    len: [u32; 256],
    /// The bits of the next two bytes that belong to the offset.
    offset_mask: [u32; 256],
    /// The rest of the offset.
    offset_high: [u32; 256],
}

static TAGS: Tags = {
    let mut tags = Tags {
        len: [0; 256],
        offset_mask: [0; 256],
        offset_high: [0; 256],
    };
    let mut tag = 0;
    while tag < 256 {
        let high = tag as u32 >> 2;
        (tags.len[tag], tags.offset_mask[tag], tags.offset_high[tag]) = match tag & 3 {
            0 => (high + 1, 0, MOVE as u32),
            1 => ((high & 7) + 4, 0xff, (high >> 3) << 8),
            _ => (high + 1, 0xffff, 0),
        };
        tag += 1;
    }
    tags
};

/// Decodes all but the last few elements, if the processor has AVX2.
pub(super) fn decode_most(stream: &mut Stream) -> Option<()> {
    if !is_x86_feature_detected!("avx2") {
        return Some(());
    }
    // SAFETY: the processor has AVX2.
    unsafe { decode_blocks(stream) }
}

#[target_feature(enable = "avx2")]
fn decode_blocks(stream: &mut Stream) -> Option<()> {
    let mut sizes = Sizes {
        one: [0; BLOCK],
        two: [0; BLOCK],
    };
    let input = stream.input;
    while let Some(block) = input[stream.read..].first_chunk() {
        let start = stream.read;
        sizes.measure(block);
        while stream.read - start < BLOCK {
            let at = stream.read - start;
            stream.read = start + sizes.decode(block, at, stream.output, &mut stream.written);
            if stream.read - start < BLOCK {
                stream.element()?;
            }
        }
    }
    Some(())
}

/// For each byte of a block, the input taken by the elements that would start there.
///
/// An element is short if it is a literal of under [`MOVE`] bytes, or a copy of up to [`MOVE`]
/// bytes with an offset of one or two. It then takes at most 16 bytes of input.
struct Sizes {
    /// By one short element.
    one: [u8; BLOCK],
    /// By two; 128 or more unless both are short.
    two: [u8; BLOCK],
}

impl Sizes {
    #[target_feature(enable = "avx2")]
    fn measure(&mut self, block: &[u8; BLOCK + MARGIN]) {
        let all = |byte: u8| _mm256_set1_epi8(byte as i8);
        let size = |tags: __m256i| {
            let kind = _mm256_and_si256(tags, all(3));
            let high = _mm256_and_si256(_mm256_srli_epi16::<2>(tags), all(63));
            let by_kind = |table: [u8; 4]| {
                _mm256_shuffle_epi8(_mm256_set1_epi32(i32::from_le_bytes(table)), kind)
            };
            let literal = _mm256_and_si256(high, by_kind([0xff, 0, 0, 0]));
            let size = _mm256_add_epi8(literal, by_kind([2, 2, 3, 0]));
            let long = _mm256_cmpgt_epi8(high, by_kind([14, 63, 15, 0xff]));
            _mm256_or_si256(size, long)
        };
        let lanes = _mm256_broadcastsi128_si256(_mm_setr_epi8(
            0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
        ));
        for at in (0..BLOCK).step_by(32) {
            // SAFETY: both slices are 32 bytes long.
            let (near, far) = unsafe {
                (
                    _mm256_loadu_si256(block[at..at + 32].as_ptr().cast()),
                    _mm256_loadu_si256(block[at + 16..at + 48].as_ptr().cast()),
                )
            };
            let first = size(near);
            // The next tag is among these 16 bytes or the 16 after them.
            let next = _mm256_add_epi8(lanes, first);
            let second = size(_mm256_blendv_epi8(
                _mm256_shuffle_epi8(near, next),
                _mm256_shuffle_epi8(far, next),
                _mm256_cmpgt_epi8(next, all(15)),
            ));
            // SAFETY: both slices are 32 bytes long.
            unsafe {
                _mm256_storeu_si256(self.one[at..at + 32].as_mut_ptr().cast(), first);
                let both = _mm256_adds_epu8(first, second);
                _mm256_storeu_si256(self.two[at..at + 32].as_mut_ptr().cast(), both);
            }
        }
    }

    /// Decodes from byte `at` of the `block` that was measured, until its end or an element that
    /// needs more care, and gives where that is.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn decode(
        &self,
        block: &[u8; BLOCK + MARGIN],
        mut at: usize,
        output: &mut [u8],
        written: &mut usize,
    ) -> usize {
        let Some(last) = output.len().checked_sub(2 * MOVE) else {
            return at;
        };
        let (input, output) = (block.as_ptr(), output.as_mut_ptr());
        let mut to = *written;
        // Moves the short element at `at`, unless it overlaps itself or is damaged.
        let element = |at: usize, to: usize| {
            // SAFETY: `at` is at most 16 past the block, so the margin holds the tag and the 16
            // bytes after it. A pair starts at or before `last` and a short element gives at most
            // `MOVE` bytes, so the output has `MOVE` bytes at `to`, and at any `from` below it.
            unsafe {
                let tag = usize::from(*input.add(at));
                let after = input.add(at + 1);
                let low = u32::from(after.cast::<u16>().read_unaligned());
                let offset = (low & TAGS.offset_mask[tag]) + TAGS.offset_high[tag];
                let len = TAGS.len[tag];
                let from = to.checked_sub(offset as usize).filter(|_| offset >= len)?;
                let from = select_unpredictable(tag & 3 == 0, after, output.add(from));
                _mm_storeu_si128(output.add(to).cast(), _mm_loadu_si128(from.cast()));
                Some(to + len as usize)
            }
        };
        while at < BLOCK && to <= last && self.two[at] < 128 {
            let Some(middle) = element(at, to) else { break };
            let second = at + usize::from(self.one[at]);
            let Some(end) = element(second, middle) else {
                (at, to) = (second, middle);
                break;
            };
            (at, to) = (at + usize::from(self.two[at]), end);
        }
        *written = to;
        at
    }
}
