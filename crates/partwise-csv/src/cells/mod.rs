//! The cells of one column, a chunk at a time.
//!
//! Vector code converts the ordinary cells of a chunk and gives a mask of the others, which the
//! caller then takes one by one. Without vector instructions every cell is in that mask.

#[cfg(target_arch = "x86_64")]
mod avx2;

use std::borrow::Cow;

use crate::Block;
use crate::index::PAD;
use crate::level::Level;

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
        let (mut start, mut end) = (before as usize + 1, end as usize);
        if start < end && buffer[end - 1] == b'\r' {
            end -= 1;
        }
        while start < end && buffer[start] == b' ' {
            start += 1;
        }
        while start < end && buffer[end - 1] == b' ' {
            end -= 1;
        }
        let quoted = (start + 2 <= end) & (buffer[start] == b'"') & (buffer[end - 1] == b'"');
        let quote = usize::from(quoted);
        Self {
            span: [(start + quote) as u32, (end - quote) as u32],
            quoted,
        }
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
    /// The cells with a quote inside their quotes.
    escaped: u64,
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
            escaped: 0,
        }
    }

    /// Moves to the `count` rows from `first` on.
    #[inline]
    pub(crate) fn gather(&mut self, first: usize, count: usize) {
        (self.first, self.count) = (first, count);
        let Block { run, stride, .. } = *self.block;
        let ends = &self.block.ends[first * stride + self.column..];
        let traits = run.index.traits;
        let spans = self.spans[..count].iter_mut().enumerate();
        if traits.quotes || traits.spaces || traits.returns && self.column + 1 == self.block.width {
            let mut quoted = 0;
            for (row, span) in spans {
                let cell = Cell::between(run.buffer, ends[row * stride], ends[row * stride + 1]);
                *span = cell.span;
                quoted |= u64::from(cell.quoted) << row;
            }
            self.quoted = quoted;
            self.escaped = set_bits(if traits.inner_quotes { quoted } else { 0 })
                .filter(|&row| memchr::memchr(b'"', self.raw(row)).is_some())
                .fold(0, |mask, row| mask | 1 << row);
        } else {
            for (row, span) in spans {
                let pair = &ends[row * stride..row * stride + 2];
                *span = [pair[0] + 1, pair[1]];
            }
        }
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

    #[inline]
    pub(crate) fn is_quoted(&self, row: usize) -> bool {
        self.quoted >> row & 1 != 0
    }

    /// The cell as it stands between its quotes.
    #[inline]
    pub(crate) fn raw(&self, row: usize) -> &'a [u8] {
        let [start, end] = self.spans[row];
        &self.block.run.buffer[start as usize..end as usize]
    }

    #[inline]
    pub(crate) fn text(&self, row: usize) -> Cow<'a, [u8]> {
        if self.escaped >> row & 1 == 0 {
            return Cow::Borrowed(self.raw(row));
        }
        let (span, quoted) = (self.spans[row], true);
        Cell { span, quoted }.text(self.block.run.buffer)
    }

    pub(crate) fn line(&self, row: usize) -> u64 {
        let before = self.block.ends[(self.first + row) * self.block.stride + self.column];
        self.block.run.line_after(before)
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

    /// Converts decimals of up to 15 characters, and gives a mask of the other cells.
    #[inline]
    pub(crate) fn floats(&self, mark: u8, values: &mut [f64; CHUNK]) -> u64 {
        match self.block.run.level {
            Level::Portable => self.all(),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(proof) | Level::Avx512(proof) => avx2::floats(proof, self, mark, values),
        }
    }

    /// Makes views of texts of 1 to 12 bytes, and gives a mask of the other cells.
    #[inline]
    pub(crate) fn views(&self, views: &mut [u128; CHUNK]) -> u64 {
        match self.block.run.level {
            Level::Portable => self.all(),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(proof) | Level::Avx512(proof) => {
                avx2::views(proof, self, views) | self.escaped
            }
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
