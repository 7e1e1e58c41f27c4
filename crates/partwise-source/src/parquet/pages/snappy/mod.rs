//! A Snappy decoder for columns, whose elements are only a few bytes long.
//!
//! With the `snap` crate, decompression would be over half of TPC-H query 6. On one Zen 3 core that
//! crate gives 1.3 GB/s on the benchmark's prices and ids, 1.0 on sorted timestamps, 1.7 on short
//! text and 2.5 on long text, where this gives 2.9, 2.0, 3.3 and 2.2.
//!
//! A stream is a sequence of elements. Each starts with a tag, whose low two bits say whether it
//! is a literal or a copy of earlier output with an offset of one, two or four bytes.

#[cfg(target_arch = "x86_64")]
mod avx2;

use super::header::varint;

/// Fills `output` from `input`, unless that is damaged or stands for another length.
pub(super) fn decompress(input: &[u8], output: &mut [u8]) -> Option<()> {
    let mut stream = Stream::new(input, output)?;
    #[cfg(target_arch = "x86_64")]
    avx2::decode_most(&mut stream)?;
    stream.finish()
}

/// Short elements are moved as this many bytes, and the excess is overwritten later.
const MOVE: usize = 16;

struct Stream<'a> {
    input: &'a [u8],
    output: &'a mut [u8],
    /// Where the next element starts in each.
    read: usize,
    written: usize,
}

impl<'a> Stream<'a> {
    fn new(mut input: &'a [u8], output: &'a mut [u8]) -> Option<Self> {
        (varint(&mut input)? == output.len() as u64).then_some(Self {
            input,
            output,
            read: 0,
            written: 0,
        })
    }

    fn finish(mut self) -> Option<()> {
        while self.read < self.input.len() {
            self.element()?;
        }
        (self.written == self.output.len()).then_some(())
    }

    /// Decodes one element of any kind.
    #[inline(always)]
    fn element(&mut self) -> Option<()> {
        let [tag] = self.take()?;
        let high = usize::from(tag >> 2);
        match tag & 3 {
            0 if high < 60 => self.literal(high + 1),
            0 => {
                let mut len = 0_usize;
                for byte in 0..high - 59 {
                    len |= usize::from(self.take::<1>()?[0]) << (8 * byte);
                }
                self.literal(len.checked_add(1)?)
            }
            1 => {
                let [low] = self.take()?;
                self.copy((high >> 3) << 8 | usize::from(low), (high & 7) + 4)
            }
            2 => {
                let offset = u16::from_le_bytes(self.take()?);
                self.copy(offset.into(), high + 1)
            }
            _ => {
                let offset = u32::from_le_bytes(self.take()?);
                self.copy(offset as usize, high + 1)
            }
        }
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes = *self.input.get(self.read..)?.first_chunk()?;
        self.read += N;
        Some(bytes)
    }

    #[inline(always)]
    fn literal(&mut self, len: usize) -> Option<()> {
        let (from, to) = (&self.input[self.read..], &mut self.output[self.written..]);
        match (from.first_chunk::<MOVE>(), to.first_chunk_mut()) {
            (Some(from), Some(to)) if len <= MOVE => *to = *from,
            _ => to.get_mut(..len)?.copy_from_slice(from.get(..len)?),
        }
        self.read += len;
        self.written += len;
        Some(())
    }

    #[inline(always)]
    fn copy(&mut self, offset: usize, len: usize) -> Option<()> {
        let from = self.written.checked_sub(offset).filter(|_| offset > 0)?;
        let end = self.written + len;
        if end + MOVE <= self.output.len() {
            // A copy that overlaps itself repeats a pattern. Each move doubles what there is of
            // it, until whole moves fit between the two ends.
            let (mut from, mut to) = (from, self.written);
            while to < end {
                self.output.copy_within(from..from + MOVE, to);
                if to - from < MOVE {
                    to += to - from;
                } else {
                    (from, to) = (from + MOVE, to + MOVE);
                }
            }
        } else {
            let output = self.output.get_mut(..end)?;
            for to in self.written..end {
                output[to] = output[to - offset];
            }
        }
        self.written = end;
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Bytes with repeats of every length and distance, overlapping ones included.
    fn compressible() -> impl Strategy<Value = Vec<u8>> {
        let length = || prop_oneof![20 => 0..9_usize, 4 => 0..20_usize, 1 => 0..300_usize];
        let distance = prop_oneof![1..20_usize, 1..5000_usize];
        vec((length(), distance, length(), any::<u64>()), 0..500).prop_map(|pieces| {
            let mut bytes = Vec::new();
            for (fresh, distance, repeated, mut state) in pieces {
                bytes.extend((0..fresh).map(|_| {
                    state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
                    (state >> 56) as u8
                }));
                if let Some(from) = bytes.len().checked_sub(distance) {
                    (from..from + repeated).for_each(|at| bytes.push(bytes[at]));
                }
            }
            bytes
        })
    }

    /// What the fast and the portable decoder make of `input`.
    fn both(input: &[u8], len: usize) -> [Option<Vec<u8>>; 2] {
        let portable = |input: &[u8], output: &mut [u8]| Stream::new(input, output)?.finish();
        [decompress, portable].map(|decode| {
            let mut output = vec![0xAA; len];
            decode(input, &mut output).map(|()| output)
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 100,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn agrees_with_the_snap_crate_on_whole_and_damaged_input(
            bytes in compressible(),
            damage in vec(any::<(prop::sample::Index, u8)>(), 8),
        ) {
            let whole = snap::raw::Encoder::new().compress_vec(&bytes).unwrap();
            prop_assert_eq!(both(&whole, bytes.len()), [Some(bytes.clone()), Some(bytes.clone())]);
            for (place, byte) in damage {
                let place = place.index(whole.len());
                let mut damaged = whole.clone();
                damaged[place] = byte;
                for input in [&damaged[..], &whole[..place]] {
                    let mut expected = vec![0; bytes.len()];
                    let len = snap::raw::Decoder::new().decompress(input, &mut expected);
                    let expected = (len == Ok(bytes.len())).then_some(expected);
                    prop_assert_eq!(both(input, bytes.len()), [expected.clone(), expected]);
                }
            }
        }
    }

    #[test]
    fn reads_four_byte_offsets() {
        let input = [5, 0b100, b'a', b'b', 0b1011, 2, 0, 0, 0];
        assert_eq!(both(&input, 5), [b"ababa"; 2].map(|all| Some(all.to_vec())));
    }
}
