//! The cells of one column, a chunk at a time.
//!
//! Vector code converts the ordinary cells of a chunk and gives a mask of the others, which the
//! caller then takes one by one. Without vector instructions every cell is in that mask.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod long_floats;

use std::borrow::Cow;

use crate::Block;
use crate::index::PAD;
use crate::level::Level;
use crate::text::long_view;
use crate::value::iso::Days;

/// Cells in a chunk: one bit each of a mask.
pub(crate) const CHUNK: usize = 64;

/// The start and the end of a cell in a buffer.
type Span = [u32; 2];

/// A field without the spaces and quotes around it.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    span: Span,
    pub(crate) quoted: bool,
}

impl Cell {
    /// The cell between the separators at `before` and `end`.
    #[inline(always)]
    pub(crate) fn between(buffer: &[u8], before: u32, end: u32) -> Self {
        Self::trimmed::<true, true>(buffer, before, end)
    }

    /// The same, where it is known whether it can end in a CR, and have spaces around it.
    #[inline(always)]
    fn trimmed<const RETURN: bool, const SPACES: bool>(
        buffer: &[u8],
        before: u32,
        end: u32,
    ) -> Self {
        let (mut start, mut end) = (before as usize + 1, end as usize);
        if RETURN && start < end && buffer[end - 1] == b'\r' {
            end -= 1;
        }
        while SPACES && start < end && buffer[start] == b' ' {
            start += 1;
        }
        while SPACES && start < end && buffer[end - 1] == b' ' {
            end -= 1;
        }
        let quoted = (start + 2 <= end) & (buffer[start] == b'"') & (buffer[end - 1] == b'"');
        let quote = usize::from(quoted);
        Self {
            span: [(start + quote) as u32, (end - quote) as u32],
            quoted,
        }
    }

    pub(crate) fn start(self) -> usize {
        self.span[0] as usize
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.span[0] == self.span[1]
    }

    /// The value, with each `""` made one quote.
    pub(crate) fn text(self, buffer: &[u8]) -> Cow<'_, [u8]> {
        let (start, end) = (self.span[0] as usize, self.span[1] as usize);
        let mut rest = &buffer[start..end];
        if !self.quoted || !rest.contains(&b'"') {
            return Cow::Borrowed(rest);
        }
        let mut text = Vec::with_capacity(rest.len());
        while let Some(quote) = memchr::memchr(b'"', rest) {
            if rest.get(quote + 1) != Some(&b'"') {
                // The outer quotes were no pair, as in `"a" or "b"`.
                return Cow::Borrowed(&buffer[start - 1..=end]);
            }
            text.extend_from_slice(&rest[..=quote]);
            rest = &rest[quote + 2..];
        }
        text.extend_from_slice(rest);
        Cow::Owned(text)
    }
}

pub(crate) struct Cells<'a> {
    block: &'a Block<'a>,
    column: usize,
    /// The row of the first cell.
    first: usize,
    count: usize,
    /// Every one, in use or not, lies at least `PAD` bytes from both ends of the block's buffer.
    spans: [Span; CHUNK],
    quoted: u64,
}

impl<'a> Cells<'a> {
    pub(crate) fn new(block: &'a Block<'a>, column: usize) -> Self {
        assert!(column < block.width, "the table has no column {column}");
        Self {
            block,
            column,
            first: 0,
            count: 0,
            spans: [[PAD as u32; 2]; CHUNK],
            quoted: 0,
        }
    }

    /// Moves to the `count` rows from `first` on.
    #[inline]
    pub(crate) fn gather(&mut self, first: usize, count: usize) {
        (self.first, self.count) = (first, count);
        let Block { run, stride, .. } = *self.block;
        let ends = &self.block.ends[first * stride + self.column..];
        let traits = run.index.traits;
        let is_last = self.column + 1 == self.block.width;
        // A space before a CR is not among the traits.
        if traits.spaces || traits.returns && is_last {
            self.fill(ends, |a, b| Cell::trimmed::<true, true>(run.buffer, a, b));
        } else if traits.quotes {
            self.fill(ends, |a, b| Cell::trimmed::<false, false>(run.buffer, a, b));
        } else {
            self.fill(ends, |before, end| Cell {
                span: [before + 1, end],
                quoted: false,
            });
        }
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    fn fill(&mut self, ends: &[u32], cell: impl Fn(u32, u32) -> Cell) {
        let (stride, mut quoted) = (self.block.stride, 0);
        let spans = &mut self.spans[..self.count];
        let last = spans.len().saturating_sub(1).saturating_mul(stride);
        assert!(last < ends.len().saturating_sub(1));
        for (row, span) in spans.iter_mut().enumerate() {
            // SAFETY: the assertion covers the last row's pair, and so all.
            let pair = unsafe { ends.get_unchecked(row * stride..row * stride + 2) };
            let cell = cell(pair[0], pair[1]);
            *span = cell.span;
            quoted |= u64::from(cell.quoted) << row;
        }
        self.quoted = quoted;
    }

    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// A mask of every cell.
    #[inline]
    pub(crate) fn all(&self) -> u64 {
        u64::MAX >> (CHUNK - self.count)
    }

    /// A mask of the cells that hold nothing, not even quotes.
    #[inline]
    pub(crate) fn empty(&self) -> u64 {
        let eights = self.spans.as_chunks::<8>().0.iter().map(|spans| {
            let flags = u64::from_le_bytes(spans.map(|[start, end]| u8::from(start == end)));
            // Moves the low bit of each byte into the top byte.
            (flags.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
        });
        let empty = eights.rfold(0, |mask, eight| mask << 8 | u64::from(eight));
        empty & self.all() & !self.quoted
    }

    #[inline]
    fn is_quoted(&self, row: usize) -> bool {
        self.quoted >> row & 1 != 0
    }

    /// The cell as it stands between its quotes.
    #[inline]
    pub(crate) fn raw(&self, row: usize) -> &'a [u8] {
        let [start, end] = self.spans[row];
        &self.block.run.buffer[start as usize..end as usize]
    }

    #[inline]
    fn may_escape(&self, row: usize) -> bool {
        self.block.run.index.traits.inner_quotes && self.is_quoted(row)
    }

    #[inline]
    pub(crate) fn text(&self, row: usize) -> Cow<'a, [u8]> {
        if !self.may_escape(row) {
            return Cow::Borrowed(self.raw(row));
        }
        let (span, quoted) = (self.spans[row], true);
        Cell { span, quoted }.text(self.block.run.buffer)
    }

    pub(crate) fn line(&self, row: usize) -> u64 {
        let Block { run, stride, .. } = *self.block;
        // Counting is slow, and a wide table asks once for each of its columns.
        if run.index.lines == self.block.rows() {
            return run.start.line + (self.first + row) as u64;
        }
        let before = self.block.ends[(self.first + row) * stride + self.column];
        run.line_after(before)
    }

    /// Converts integers of up to 15 digits, and gives a mask of the other cells.
    #[inline]
    pub(crate) fn integers(&self, values: &mut [i64; CHUNK]) -> u64 {
        match self.block.run.level {
            Level::Portable => self.all(),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(proof) | Level::Avx512(proof) => avx2::integers(proof, self, values),
        }
    }

    /// Converts most decimals of up to 18 digits, and gives a mask of the other cells.
    #[inline]
    pub(crate) fn floats(&self, mark: u8, values: &mut [f64; CHUNK]) -> u64 {
        match self.block.run.level {
            Level::Portable => self.all(),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(proof) | Level::Avx512(proof) => avx2::floats(proof, self, mark, values),
        }
    }

    /// Converts dates such as `2024-01-31`, and gives a mask of the other cells.
    pub(crate) fn dates(&self, values: &mut [i32; CHUNK]) -> u64 {
        let mut days = Days::default();
        self.each(values, |text| days.date(text))
    }

    /// The same for timestamps such as `2024-01-31 13:05:00.25`.
    pub(crate) fn timestamps(&self, values: &mut [i64; CHUNK]) -> u64 {
        let mut days = Days::default();
        self.each(values, |text| days.timestamp(text))
    }

    #[inline(always)]
    fn each<T>(&self, values: &mut [T; CHUNK], mut convert: impl FnMut(&[u8]) -> Option<T>) -> u64 {
        let mut failed = 0;
        for (row, place) in values[..self.count].iter_mut().enumerate() {
            match convert(self.raw(row)) {
                Some(value) => *place = value,
                None => failed |= 1 << row,
            }
        }
        failed
    }

    /// Makes views of the longer texts among the cells `left`, which go to `data`, and gives a
    /// mask of the rest.
    #[inline]
    pub(crate) fn long_views(
        &self,
        left: u64,
        views: &mut [u128; CHUNK],
        data: &mut Vec<u8>,
    ) -> u64 {
        let (buffer, mut rest) = (self.block.run.buffer, 0);
        for row in set_bits(left) {
            let [start, end] = self.spans[row].map(|at| at as usize);
            let is_escaped = self.may_escape(row) && self.raw(row).contains(&b'"');
            if !is_escaped && let Some(view) = long_view(&buffer[start..], end - start, data) {
                views[row] = view;
            } else {
                rest |= 1 << row;
            }
        }
        rest
    }

    /// Makes views of texts of 1 to 12 bytes, and gives a mask of the other cells.
    #[inline]
    pub(crate) fn views(&self, views: &mut [u128; CHUNK]) -> u64 {
        match self.block.run.level {
            Level::Portable => self.all(),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(proof) | Level::Avx512(proof) => avx2::views(proof, self, views),
        }
    }
}

/// The numbers of the set bits of `mask`, ascending.
#[inline]
pub(crate) fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
