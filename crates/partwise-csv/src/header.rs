//! Recognises the header where it comes again among the rows, as in files joined end to end.

use std::borrow::Cow;

use crate::RepeatedHeaders;
use crate::cells::Cell;
use crate::tokenizer::Run;

/// The row that names a table's columns.
#[derive(Debug)]
pub(crate) struct Header {
    names: Vec<Vec<u8>>,
    pub(crate) ending: Ending,
    /// What the options say to do with a repeat.
    pub(crate) repeats: Option<RepeatedHeaders>,
}

impl Header {
    pub(crate) fn new(run: Run, record: &[u32], repeats: Option<RepeatedHeaders>) -> Self {
        Self {
            names: names(run, record).map(Cow::into_owned).collect(),
            ending: Ending::of(run, record),
            repeats,
        }
    }

    /// Whether `record` has the same names, whatever their case and quotes.
    pub(crate) fn is_repeated_by(&self, run: Run, record: &[u32]) -> bool {
        let end = record[record.len() - 1] as usize;
        let is_same = |(own, name): (&Vec<u8>, Cow<[u8]>)| own.eq_ignore_ascii_case(&name);
        self.ending.is_before(run.buffer, text_end(run.buffer, end))
            && record.len() == self.names.len() + 1
            && self.names.iter().zip(names(run, record)).all(is_same)
    }
}

/// A file's byte order mark comes along with its header, and hides the quotes of the first name.
fn names<'a>(run: Run<'a>, record: &'a [u32]) -> impl Iterator<Item = Cow<'a, [u8]>> {
    const MARK: &[u8] = "\u{feff}".as_bytes();
    record.windows(2).map(move |ends| {
        let is_marked = run.buffer[ends[0] as usize + 1..].starts_with(MARK);
        let before = ends[0] + if is_marked { MARK.len() as u32 } else { 0 };
        Cell::between(run.buffer, before, ends[1]).text(run.buffer)
    })
}

/// Up to eight bytes from a header's last name on. One comparison with them clears most rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ending {
    bytes: u64,
    mask: u64,
}

impl Ending {
    /// That of no row.
    pub(crate) const NONE: Self = Self { bytes: 1, mask: 0 };

    fn of(run: Run, record: &[u32]) -> Self {
        /// All bits but the one that tells a letter's case.
        const CASELESS: u64 = u64::from_le_bytes([!0x20; 8]);
        let end = text_end(run.buffer, record[record.len() - 1] as usize);
        let mut cells = (record.windows(2)).map(|ends| Cell::between(run.buffer, ends[0], ends[1]));
        let last = cells.rfind(|cell| !cell.is_empty());
        let length = last.map_or(1, |cell| end.saturating_sub(cell.start()).clamp(1, 8));
        let mask = CASELESS << (8 * (8 - length));
        let bytes = word_before(run.buffer, end) & mask;
        Self { bytes, mask }
    }

    /// Whether the text that ends at `end` ends in this way.
    #[inline(always)]
    pub(crate) fn is_before(self, buffer: &[u8], end: usize) -> bool {
        word_before(buffer, end) & self.mask == self.bytes
    }
}

/// The end of a record's text, without a CR or a closing quote, given that of the record.
#[inline(always)]
pub(crate) fn text_end(buffer: &[u8], end: usize) -> usize {
    let end = end - usize::from(buffer[end - 1] == b'\r');
    end - usize::from(buffer[end - 1] == b'"')
}

#[inline(always)]
fn word_before(buffer: &[u8], end: usize) -> u64 {
    u64::from_le_bytes(*buffer[..end].last_chunk().expect("the buffer is padded"))
}
