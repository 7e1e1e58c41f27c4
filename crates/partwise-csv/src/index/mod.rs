//! Finds where fields end, 64 bytes at a time.
//!
//! Each step turns 64 bytes into one bit mask per interesting character, clears the bits that lie
//! within quotes, and appends the positions of the rest to a list. The logic is written once, over
//! a [`Word`] that each instruction set implements.

mod positions;
mod quotes;
mod word;
#[cfg(target_arch = "x86_64")]
mod x86;

use crate::level::Level;
use positions::Positions;
use quotes::Quotes;
use word::Word;

/// Bytes before and after the text in a buffer, so that loads near either end need no check.
pub(crate) const PAD: usize = 64;

/// What occurs somewhere in a text. Each spares work when it is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Traits {
    /// A field is quoted.
    pub(crate) quotes: bool,
    /// A quoted field has a quote inside, or text after it.
    pub(crate) inner_quotes: bool,
    /// A field starts or ends with a space.
    pub(crate) spaces: bool,
    /// There is a carriage return.
    pub(crate) returns: bool,
    /// A record's first field is empty.
    pub(crate) empty_starts: bool,
}

/// The structure of a text that starts with a record. Positions count from the start of the
/// padded buffer.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Index {
    /// The position before the text, then that of the delimiter or line end after each field. Of
    /// a CR LF pair it is the LF.
    pub(crate) ends: Vec<u32>,
    /// How many of `ends` end a record.
    pub(crate) records: usize,
    /// Line ends, those within quotes included.
    pub(crate) lines: usize,
    /// Closing quotes that are followed by more of their field.
    pub(crate) early_closes: Vec<u32>,
    pub(crate) traits: Traits,
}

impl Index {
    /// Indexes the text between the paddings of `buffer`. The padding after it must be zeros.
    pub(crate) fn build(&mut self, buffer: &[u8], delimiter: u8, level: Level) {
        match level {
            Level::Portable => self.build_with(buffer, delimiter, word::Portable::load),
            #[cfg(target_arch = "x86_64")]
            vector => x86::build(self, buffer, delimiter, vector),
        }
    }

    #[inline(always)]
    fn build_with<W: Word>(&mut self, buffer: &[u8], delimiter: u8, load: impl Fn(&[u8; 64]) -> W) {
        // A text is mostly like the one before it.
        let was_plain = !(self.traits.quotes || self.traits.returns);
        if !(was_plain && self.pass::<W, true>(buffer, delimiter, &load)) {
            self.pass::<W, false>(buffer, delimiter, &load);
        }
    }

    /// A `PLAIN` pass, which keeps all its state in registers, gives up at a quote or a CR.
    #[inline(always)]
    fn pass<W: Word, const PLAIN: bool>(
        &mut self,
        buffer: &[u8],
        delimiter: u8,
        load: &impl Fn(&[u8; 64]) -> W,
    ) -> bool {
        let end = buffer.len() - PAD;
        let words = &buffer[PAD..].as_chunks::<64>().0[..(end - PAD).div_ceil(64)];
        self.early_closes.clear();
        let mut positions = Positions::new(&mut self.ends, PAD as u32 - 1, words.len());
        let mut quotes = Quotes::new(buffer, delimiter, &mut self.early_closes);
        let (mut records, mut quoted_lines) = (0, 0);
        let (mut spaces, mut returns, mut empty_starts) = (0, 0, 0);
        // Whether the last byte of the previous word was of each kind.
        let (mut after_separator, mut after_record, mut after_space) = (1, 1, 0);

        for (number, bytes) in words.iter().enumerate() {
            let at = PAD + 64 * number;
            let word = load(bytes);
            let mut record_ends = word.equal(b'\n');
            let mut separators = word.equal(delimiter) | record_ends;
            if quotes.is_open() || word.holds_either(b'"', b'\r') {
                if PLAIN {
                    return false;
                }
                let next = buffer[at + 64];
                let (cr, quote) = (word.equal(b'\r'), word.equal(b'"'));
                let breaks = separators | cr;
                record_ends |= cr & !(record_ends >> 1 | u64::from(next == b'\n') << 63);
                separators |= record_ends;
                returns |= cr;
                let mut empty = cr;
                if quotes.is_open() || quote != 0 {
                    let within = quotes.within(word, at, quote, breaks, after_separator);
                    quoted_lines += (record_ends & within).count_ones() as usize;
                    record_ends &= !within;
                    separators &= !within;
                    empty |= quote & (quote >> 1 | u64::from(next == b'"') << 63);
                }
                empty_starts |= (record_ends << 1 | after_record) & empty;
            }
            let space = word.equal(b' ');
            spaces |= (separators << 1 | after_separator) & space;
            spaces |= (space << 1 | after_space) & separators;
            empty_starts |= (record_ends << 1 | after_record) & separators;
            (after_separator, after_record, after_space) =
                (separators >> 63, record_ends >> 63, space >> 63);
            records += record_ends.count_ones() as usize;
            word.list(separators, &mut positions);
        }

        self.records = records;
        self.lines = records + quoted_lines;
        self.traits = Traits {
            quotes: quotes.any_quoted(),
            inner_quotes: quotes.any_inner(),
            spaces: spaces != 0,
            returns: returns != 0,
            empty_starts: empty_starts != 0,
        };
        positions.finish();
        true
    }
}

#[inline]
pub(crate) fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// The positions of the line ends in `text`: each LF, and each CR that no LF follows.
pub(crate) fn line_ends(text: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n"))
}
