//! Turns bit masks into a list of positions, without a branch.
#![allow(unsafe_code)]

#[repr(align(32))]
struct Offsets([[u32; 8]; 256]);

/// For each byte, the numbers of its set bits, in order.
static OFFSETS: Offsets = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut count) = (byte as u32, 0);
        while rest != 0 {
            table[byte][count] = rest.trailing_zeros();
            rest &= rest - 1;
            count += 1;
        }
        byte += 1;
    }
    Offsets(table)
};

/// Fills the spare capacity of a list.
pub(super) struct Positions<'a> {
    list: &'a mut Vec<u32>,
    /// After the last position written. All of the list before it is initialised.
    next: *mut u32,
    /// The last place from which 64 more positions fit.
    limit: *mut u32,
    /// The position of the next mask's first bit, in every lane.
    starts: [u32; 8],
}

impl<'a> Positions<'a> {
    /// Starts `list` again with `first`, and makes room for `masks` masks of what follows it.
    #[inline(always)]
    pub(super) fn new(list: &'a mut Vec<u32>, first: u32, masks: usize) -> Self {
        list.clear();
        list.reserve(64 * (masks + 1) + 1);
        list.push(first);
        let next = list.as_mut_ptr().wrapping_add(1);
        let limit = next.wrapping_add(64 * masks);
        // Hidden, or the compiler keeps one number and broadcasts it anew for each byte.
        let starts = std::hint::black_box([first + 1; 8]);
        Self {
            list,
            next,
            limit,
            starts,
        }
    }

    /// Appends the positions of the set bits of the next mask.
    #[inline(always)]
    pub(super) fn push(&mut self, mask: u64) {
        assert!(self.next <= self.limit);
        for number in 0..8 {
            // Each byte comes out already scaled to the offset of its row.
            let scaled = mask.rotate_left(5).rotate_right(8 * number) as usize & 0xff << 5;
            let offsets = &OFFSETS.0[scaled >> 5];
            let eight = std::array::from_fn(|i| self.starts[i].wrapping_add(offsets[i]));
            // SAFETY: 64 positions fitted at the assertion, and each of the eight steps writes
            // eight and advances by at most eight, so past initialised positions only.
            unsafe {
                self.next.cast::<[u32; 8]>().write(eight);
                self.next = self.next.add(scaled.count_ones() as usize);
            }
            self.starts = std::array::from_fn(|i| self.starts[i].wrapping_add(8));
        }
    }

    /// Does the work of [`Self::push`] in fewer steps. A list is filled by only one of the two.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi2,popcnt")]
    pub(super) fn compress(&mut self, mask: u64) {
        use std::arch::x86_64::*;
        assert!(self.next <= self.limit);
        let (count, start) = (mask.count_ones(), _mm512_set1_epi32(self.starts[0] as i32));
        let lanes: [u8; 64] = std::array::from_fn(|lane| lane as u8);
        // SAFETY: 64 positions fitted at the assertion. Those written are at least `count`.
        unsafe {
            let set = _mm512_maskz_compress_epi8(mask, _mm512_loadu_si512(lanes.as_ptr().cast()));
            let write = |at: usize, sixteen| {
                let positions = _mm512_add_epi32(start, _mm512_cvtepu8_epi32(sixteen));
                _mm512_storeu_si512(self.next.add(at).cast(), positions);
            };
            write(0, _mm512_castsi512_si128(set));
            // Always, since short fields give about 16 and a branch on that would be a coin toss.
            write(16, _mm512_extracti32x4_epi32::<1>(set));
            if count > 32 {
                write(32, _mm512_extracti32x4_epi32::<2>(set));
                write(48, _mm512_extracti32x4_epi32::<3>(set));
            }
            self.next = self.next.add(count as usize);
        }
        self.starts[0] = self.starts[0].wrapping_add(64);
    }

    #[inline(always)]
    pub(super) fn finish(self) {
        // SAFETY: `next` lies within the list's capacity, and all before it is initialised.
        unsafe {
            let length = self.next.offset_from_unsigned(self.list.as_ptr());
            self.list.set_len(length);
        }
    }
}
