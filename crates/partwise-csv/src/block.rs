//! Checks that a run of records is a piece of a table.

use crate::cells::{CHUNK, Cell, Cells};
use crate::header::{Ending, Header, text_end};
use crate::index::is_line_end;
use crate::tokenizer::Run;
use crate::{Error, RepeatedHeaders, Result};

/// Some rows of a table, tokenized but not yet parsed. All have the table's number of fields.
pub struct Block<'a> {
    pub(crate) run: Run<'a>,
    /// Field `c` of row `r` lies between entries `r * stride + c` and the next.
    pub(crate) ends: &'a [u32],
    pub(crate) stride: usize,
    pub(crate) width: usize,
    rows: usize,
    headers: usize,
    utf8: std::cell::OnceCell<bool>,
}

impl<'a> Block<'a> {
    /// Leaves out the records of `run` that are blank or repeat `header`, listing the others in
    /// `spare` if there are any.
    pub(crate) fn new(
        run: Run<'a>,
        width: usize,
        header: Option<&Header>,
        spare: &'a mut Vec<u32>,
    ) -> Result<Self> {
        let index = run.index;
        let broken = first_broken_field(run);
        let mut headers = 0;
        let (ends, stride, rows) = if broken.is_none() && is_regular(run, width, header) {
            (index.ends.as_slice(), width, index.records)
        } else {
            spare.clear();
            for record in run.records() {
                // In order, so that the first fault is the one reported.
                if broken.is_some_and(|before| before < record[record.len() - 1]) {
                    check_quotes(run)?;
                }
                if is_blank(run, record) {
                    continue;
                }
                if let Some(header) = header.filter(|header| header.is_repeated_by(run, record)) {
                    if header.repeats != Some(RepeatedHeaders::Skip) {
                        let line = run.line_after(record[0]);
                        return Err(Error::RepeatedHeader { line });
                    }
                    headers += 1;
                    continue;
                }
                if record.len() != width + 1 {
                    return Err(Error::FieldCount {
                        line: run.line_after(record[0]),
                        found: record.len() - 1,
                        expected: width,
                    });
                }
                spare.extend_from_slice(record);
            }
            (spare.as_slice(), width + 1, spare.len() / (width + 1))
        };
        Ok(Self {
            run,
            ends,
            stride,
            width,
            rows,
            headers,
            utf8: std::cell::OnceCell::new(),
        })
    }

    /// How many rows there are, blank ones and headers aside.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// How many records were left out because none of their cells had a value.
    pub fn blank_rows(&self) -> usize {
        self.run.index.records - self.rows - self.headers
    }

    /// How many records were left out because they repeat the header.
    pub fn repeated_headers(&self) -> usize {
        self.headers
    }

    /// Calls `visit` with the cells of `column`, a chunk at a time.
    #[inline]
    pub(crate) fn for_chunks(
        &self,
        column: usize,
        mut visit: impl FnMut(&Cells) -> Result<()>,
    ) -> Result<()> {
        let mut cells = Cells::new(self, column);
        for first in (0..self.rows).step_by(CHUNK) {
            cells.gather(first, CHUNK.min(self.rows - first));
            visit(&cells)?;
        }
        Ok(())
    }

    /// Whether all the text is UTF-8, and so each cell, as cells are cut at ASCII bytes.
    pub(crate) fn is_utf8(&self) -> bool {
        *self
            .utf8
            .get_or_init(|| simdutf8::basic::from_utf8(self.run.text()).is_ok())
    }
}

/// Whether every record has `width` fields and none is blank or the header.
fn is_regular(run: Run, width: usize, header: Option<&Header>) -> bool {
    let index = run.index;
    if index.ends.len() - 1 != index.records * width {
        return false;
    }
    let are_rows = match index.traits.quotes || index.traits.returns {
        true => are_rows(run, width, header, text_end),
        false => are_rows(run, width, header, |_, end| end),
    };
    are_rows
        && !((index.traits.empty_starts || index.traits.spaces)
            && (0..index.records).any(|row| is_blank(run, &index.ends[row * width..][..=width])))
}

/// Whether each `width` fields end a record that is not the header. With as many record ends as
/// rows, one at the end of each row leaves none within.
#[inline(always)]
fn are_rows(
    run: Run,
    width: usize,
    header: Option<&Header>,
    text_end: impl Fn(&[u8], usize) -> usize,
) -> bool {
    let (buffer, ends) = (run.buffer, run.index.ends.as_slice());
    let ending = header.map_or(Ending::NONE, |header| header.ending);
    let mut last = width;
    while let Some(&end) = ends.get(last) {
        let end = end as usize;
        if !is_line_end(buffer[end]) {
            return false;
        }
        if ending.is_before(buffer, text_end(buffer, end)) {
            std::hint::cold_path();
            if header.is_some_and(|header| header.is_repeated_by(run, &ends[last - width..=last])) {
                return false;
            }
        }
        last += width;
    }
    true
}

/// Whether no cell of `record` has a value. A lone `""` is how writers mark a row that is meant.
#[inline]
pub(crate) fn is_blank(run: Run, record: &[u32]) -> bool {
    record.windows(2).all(|ends| {
        let cell = Cell::between(run.buffer, ends[0], ends[1]);
        cell.is_empty() && !(cell.quoted && record.len() == 2)
    })
}

/// The position before the first field whose quotes hide a separator but close too early. Most
/// likely a quote was left open there, and has swallowed fields or rows up to the next one. If
/// they hide nothing, as in `"Bud" Smith`, they are text.
fn first_broken_field(run: Run) -> Option<u32> {
    let ends = &run.index.ends;
    run.index.early_closes.iter().find_map(|&close| {
        let before = ends[ends.partition_point(|&end| end < close) - 1];
        let quoted = &run.buffer[before as usize + 1..close as usize];
        memchr::memchr3(run.delimiter, b'\n', b'\r', quoted).map(|_| before)
    })
}

/// Fails on a field whose quotes close too early.
pub(crate) fn check_quotes(run: Run) -> Result<()> {
    first_broken_field(run).map_or(Ok(()), |before| {
        let line = run.line_after(before);
        Err(Error::TextAfterQuote { line })
    })
}
