//! Parquet's mix of repeated and bit-packed runs, which holds dictionary codes and NULL flags.

use arrow_buffer::{BooleanBufferBuilder, NullBuffer};
use bytes::Bytes;

use super::header::varint;
use super::unpack::unpack;

/// Reads numbers from runs, forwards. A method gives `None` if the runs end too soon.
pub(super) struct Runs {
    bytes: Bytes,
    width: usize,
    /// Where the run after this one starts.
    next: usize,
    run: Run,
    /// Numbers left in this run.
    left: usize,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    /// The numbers from `first` on, of those packed at byte `start`.
    Packed {
        start: usize,
        first: usize,
    },
}

impl Runs {
    pub(super) fn new(bytes: Bytes, width: u8) -> Option<Self> {
        (width <= 32).then_some(Self {
            bytes,
            width: width.into(),
            next: 0,
            run: Run::Repeated(0),
            left: 0,
        })
    }

    /// Takes up to `most` numbers from one run, and gives them and their count.
    #[inline(always)]
    fn take(&mut self, most: usize) -> Option<(Run, usize)> {
        while self.left == 0 {
            self.start_run()?;
        }
        let (run, count) = (self.run, most.min(self.left));
        self.left -= count;
        if let Run::Packed { first, .. } = &mut self.run {
            *first += count;
        }
        Some((run, count))
    }

    #[inline(always)]
    fn start_run(&mut self) -> Option<()> {
        let mut rest = &self.bytes[self.next..];
        let header = u32::try_from(varint(&mut rest)?).ok()? as usize;
        let start = self.bytes.len() - rest.len();
        if header & 1 == 0 {
            let value = rest.get(..self.width.div_ceil(8))?;
            let number = (value.iter().rev()).fold(0, |high, byte| high << 8 | u32::from(*byte));
            (self.run, self.left) = (Run::Repeated(number), header >> 1);
            self.next = start + value.len();
        } else {
            let mut len = (header >> 1).checked_mul(self.width)?;
            (self.run, self.left) = (
                Run::Packed { start, first: 0 },
                (header >> 1).checked_mul(8)?,
            );
            // Some writers leave out the padding of the last run.
            if len > rest.len() {
                (len, self.left) = (rest.len(), rest.len() * 8 / self.width);
            }
            self.next = start + len;
        }
        Some(())
    }

    pub(super) fn skip(&mut self, mut count: usize) -> Option<()> {
        while count > 0 {
            count -= self.take(count)?.1;
        }
        Some(())
    }

    pub(super) fn fill(&mut self, mut numbers: &mut [u32]) -> Option<()> {
        while !numbers.is_empty() {
            let (run, count) = self.take(numbers.len())?;
            let these = numbers.split_off_mut(..count)?;
            match run {
                Run::Repeated(number) => these.fill(number),
                Run::Packed { start, first } => {
                    unpack(&self.bytes[start..], self.width, first, these);
                }
            }
        }
        Some(())
    }
}

/// Which of `rows` rows have a value, unless all do, from the levels of a flat, optional column.
pub(super) fn validity(levels: Bytes, rows: usize) -> Option<Option<NullBuffer>> {
    let mut runs = Runs::new(levels, 1)?;
    let mut valid = BooleanBufferBuilder::new(0);
    while valid.len() < rows {
        match runs.take(rows - valid.len())? {
            (Run::Repeated(1), count) if count == rows => return Some(None),
            (Run::Repeated(level @ (0 | 1)), count) => valid.append_n(count, level == 1),
            (Run::Repeated(_), _) => return None,
            (Run::Packed { start, first }, count) => {
                valid.append_packed_range(first..first + count, &runs.bytes[start..]);
            }
        }
    }
    Some(Some(NullBuffer::new(valid.finish())).filter(|nulls| nulls.null_count() > 0))
}
