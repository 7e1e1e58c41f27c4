//! Decodes a short Snappy literal and the copy after it in one step, without branching on kinds.
//!
//! A column of numbers is nearly all such steps: the low bytes of a value are new, and the high
//! ones are not. A plain decoder waits for each tag before it knows where the next one is, and
//! mispredicts its kind. Here vector code first works out, for every input byte, the step that
//! would start there, which leaves one load on the critical path for each pair.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{MOVE, Stream};

/// Input bytes measured at a time.
const BLOCK: usize = 512;
/// Input that must follow a block: its last step, and what vector loads read beyond that.
const MARGIN: usize = 96;
/// Steps are measured this far, since the second of a pair may start past the block.
const MEASURED: usize = BLOCK + 32;

/// For each tag of a copy: the bits of the next two bytes that belong to its offset, and the rest.
static OFFSETS: [[u32; 2]; 256] = {
    let mut offsets = [[0xffff, 0]; 256];
    let mut tag = 1;
    while tag < 256 {
        offsets[tag] = [0xff, (tag as u32 >> 5) << 8];
        tag += 4;
    }
    offsets
};

/// For each number of bytes before a copy's tag, which bytes of the step come from the literal.
static FROM_LITERAL: [[u8; MOVE]; 256] = {
    let mut masks = [[0; MOVE]; 256];
    let mut at = 0;
    while at < 256 * MOVE {
        if at % MOVE + 1 < at / MOVE {
            masks[at / MOVE][at % MOVE] = 0xff;
        }
        at += 1;
    }
    masks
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
    let mut steps = Steps {
        read: [0; MEASURED],
        skipped: [0; MEASURED],
        written: [0; MEASURED],
        read_by_two: [0; BLOCK],
    };
    let input = stream.input;
    while let Some(block) = input[stream.read..].first_chunk() {
        let start = stream.read;
        steps.measure(block);
        while stream.read - start < BLOCK {
            let at = stream.read - start;
            stream.read = start + steps.decode(block, at, stream.output, &mut stream.written);
            if stream.read - start < BLOCK {
                stream.element()?;
            }
        }
    }
    Some(())
}

/// For each byte of a block, the step that would start there: perhaps a literal, then a copy with
/// an offset of one or two bytes.
struct Steps {
    /// The input that it takes, up to 16 bytes; 128 or more if there is no such step.
    read: [u8; MEASURED],
    /// The input before the copy's tag, which is at most [`MOVE`] bytes.
    skipped: [u8; MEASURED],
    /// The output that it gives.
    written: [u8; MEASURED],
    /// The input that it and the next step take; 128 or more unless both are steps.
    read_by_two: [u8; BLOCK],
}

impl Steps {
    #[target_feature(enable = "avx2")]
    fn measure(&mut self, block: &[u8; BLOCK + MARGIN]) {
        let all = |byte: u8| _mm256_set1_epi8(byte as i8);
        let high = |tags| _mm256_and_si256(_mm256_srli_epi16::<2>(tags), all(63));
        let by_kind = |tags, table: [u8; 4]| {
            let kinds = _mm256_and_si256(tags, all(3));
            _mm256_shuffle_epi8(_mm256_set1_epi32(i32::from_le_bytes(table)), kinds)
        };
        let lanes = _mm256_broadcastsi128_si256(_mm_setr_epi8(
            0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
        ));
        // For each of 32 bytes from `at` on, the byte that lies a distance of up to 16 further.
        let further = |bytes: &[u8], at: usize, distance| {
            let place = _mm256_add_epi8(lanes, distance);
            _mm256_blendv_epi8(
                _mm256_shuffle_epi8(load(bytes, at), place),
                _mm256_shuffle_epi8(load(bytes, at + 16), place),
                _mm256_cmpgt_epi8(place, all(15)),
            )
        };
        for at in (0..MEASURED).step_by(32) {
            let near = load(block, at);
            let is_literal = by_kind(near, [0xff, 0, 0, 0]);
            let literal = _mm256_and_si256(_mm256_add_epi8(high(near), all(1)), is_literal);
            // A literal too long for this is also too long for a step, whatever follows it.
            let skipped = _mm256_min_epu8(_mm256_sub_epi8(literal, is_literal), all(MOVE as u8));
            let tags = further(block, at, skipped);
            let copy = _mm256_add_epi8(
                _mm256_and_si256(high(tags), by_kind(tags, [0, 7, 63, 0])),
                by_kind(tags, [64, 4, 1, 64]),
            );
            let read = _mm256_add_epi8(skipped, by_kind(tags, [0, 2, 3, 0]));
            let written = _mm256_add_epi8(literal, copy);
            let is_long = _mm256_cmpgt_epi8(
                _mm256_min_epu8(_mm256_max_epu8(read, written), all(127)),
                all(16),
            );
            store(&mut self.read, at, _mm256_or_si256(read, is_long));
            store(&mut self.skipped, at, skipped);
            store(&mut self.written, at, written);
        }
        for at in (0..BLOCK).step_by(32) {
            let first = load(&self.read, at);
            store(
                &mut self.read_by_two,
                at,
                _mm256_adds_epu8(first, further(&self.read, at, first)),
            );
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
        // Takes the step at `at`, unless its copy reads that very step or lies before the start.
        let step = |at: usize, to: usize| {
            // SAFETY: `at` is at most 16 past the block, so it was measured, and the margin holds
            // the literal, the tag and the offset. A pair starts at or before `last` and a step gives
            // at most `MOVE` bytes, so the output has `MOVE` bytes at `to`, and at any `from` below it.
            unsafe {
                let skipped = usize::from(*self.skipped.get_unchecked(at));
                let len = usize::from(*self.written.get_unchecked(at));
                let tag = input.add(at + skipped);
                let [mask, high] = OFFSETS[usize::from(*tag)];
                let offset = (u32::from(tag.add(1).cast::<u16>().read_unaligned()) & mask) + high;
                let from = to
                    .checked_sub(offset as usize)
                    .filter(|_| offset as usize >= len)?;
                let step = _mm_blendv_epi8(
                    _mm_loadu_si128(output.add(from).cast()),
                    _mm_loadu_si128(input.add(at + 1).cast()),
                    _mm_loadu_si128(FROM_LITERAL[skipped].as_ptr().cast()),
                );
                _mm_storeu_si128(output.add(to).cast(), step);
                Some(to + len)
            }
        };
        let mut to = *written;
        while at < BLOCK && to <= last && self.read[at] < 128 {
            let Some(middle) = step(at, to) else { break };
            let (second, both) = (at + usize::from(self.read[at]), self.read_by_two[at]);
            let Some(end) = (both < 128).then(|| step(second, middle)).flatten() else {
                (at, to) = (second, middle);
                break;
            };
            (at, to) = (at + usize::from(both), end);
        }
        *written = to;
        at
    }
}

#[inline(always)]
fn load(bytes: &[u8], at: usize) -> __m256i {
    // SAFETY: the slice is as long as a vector, for which any bytes are valid.
    unsafe {
        bytes[at..at + 32]
            .as_ptr()
            .cast::<__m256i>()
            .read_unaligned()
    }
}

#[inline(always)]
fn store(bytes: &mut [u8], at: usize, vector: __m256i) {
    // SAFETY: the slice is as long as a vector.
    unsafe {
        bytes[at..at + 32]
            .as_mut_ptr()
            .cast::<__m256i>()
            .write_unaligned(vector)
    }
}
