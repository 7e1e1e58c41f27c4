//! Decides which bytes lie within quotes.
//!
//! A quote opens a field only at its start, spaces aside, or straight after a closing quote, which
//! is how `""` stands for a quote. Any other quote outside a quoted field is text, as in `5" disk`.

use super::{PAD, Word, is_line_end};

pub(super) struct Quotes<'a> {
    buffer: &'a [u8],
    delimiter: u8,
    /// All ones if a quote is open, else zero.
    open: u64,
    /// The start of the word before which a closing quote stands, if that is the next word.
    closed_before: usize,
    quoted: u64,
    inner: u64,
    early_closes: &'a mut Vec<u32>,
}

impl<'a> Quotes<'a> {
    #[inline(always)]
    pub(super) fn new(buffer: &'a [u8], delimiter: u8, early_closes: &'a mut Vec<u32>) -> Self {
        Self {
            buffer,
            delimiter,
            open: 0,
            closed_before: 0,
            quoted: 0,
            inner: 0,
            early_closes,
        }
    }

    #[inline(always)]
    pub(super) fn is_open(&self) -> bool {
        self.open != 0
    }

    #[inline(always)]
    pub(super) fn any_quoted(&self) -> bool {
        self.quoted != 0
    }

    #[inline(always)]
    pub(super) fn any_inner(&self) -> bool {
        self.inner != 0 || !self.early_closes.is_empty()
    }

    /// The bytes within quotes of the `word` at `at`, given its quotes and its `breaks`, which are
    /// the delimiters, CRs and LFs.
    #[inline(always)]
    pub(super) fn within(
        &mut self,
        word: impl Word,
        at: usize,
        quotes: u64,
        breaks: u64,
        after_break: u64,
    ) -> u64 {
        let after_close = u64::from(self.closed_before == at);
        let next = self.buffer[at + 64];
        let before_break = (next == b'"') | (next == self.delimiter) | is_line_end(next);

        // Nearly always every quote opens or closes a field, and parity says which.
        let mut active = quotes;
        let mut within = word.prefix_xor(active) ^ self.open;
        let may_open = (breaks | quotes) << 1 | after_break | after_close;
        let may_close = (breaks | quotes) >> 1 | u64::from(before_break) << 63;
        if quotes & (within & !may_open | !within & !may_close) != 0 {
            let irregular = Irregular {
                buffer: self.buffer,
                delimiter: self.delimiter,
                at,
            };
            active = irregular.active(quotes, self.is_open(), after_close, self.early_closes);
            within = word.prefix_xor(active) ^ self.open;
        }

        let closes = active & !within;
        self.quoted |= active;
        self.inner |= active & (closes << 1 | after_close);
        self.closed_before = at + 64 * (closes >> 63) as usize;
        self.open = (within as i64 >> 63) as u64;
        within
    }
}

/// A word with a stray quote, or with spaces around a quoted field.
struct Irregular<'a> {
    buffer: &'a [u8],
    delimiter: u8,
    at: usize,
}

impl Irregular<'_> {
    /// Those of `quotes` that open or close a field.
    #[cold]
    fn active(
        &self,
        mut quotes: u64,
        mut open: bool,
        after_close: u64,
        early: &mut Vec<u32>,
    ) -> u64 {
        let mut active = 0;
        while quotes != 0 {
            let bit = quotes.isolate_lowest_one();
            let at = self.at + bit.trailing_zeros() as usize;
            quotes ^= bit;
            let (before, after) = (&self.buffer[PAD..at], &self.buffer[at + 1..]);
            if open && after[0] != b'"' && !self.meets_break(after.iter()) {
                early.push(at as u32);
            }
            if open
                || (active << 1 | after_close) & bit != 0
                || self.meets_break(before.iter().rev())
            {
                active |= bit;
                open = !open;
            }
        }
        active
    }

    /// Whether the field ends in this direction, spaces aside.
    fn meets_break<'b>(&self, mut bytes: impl Iterator<Item = &'b u8>) -> bool {
        bytes
            .find(|&&byte| byte != b' ' || byte == self.delimiter)
            .is_none_or(|&byte| byte == self.delimiter || is_line_end(byte))
    }
}
