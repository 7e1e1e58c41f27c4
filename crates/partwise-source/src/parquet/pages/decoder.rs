//! Turns a chunk's pages into columns, touching only the pages and rows that are asked for.

use std::ops::Range;

use arrow_array::StringViewArray;
use arrow_buffer::{BooleanBuffer, NullBuffer};
use bytes::{Buf, Bytes};
use partwise_query::{Column, Type, Value};

use super::chunk::{Chunk, Place, front};
use super::codec::Codec;
use super::dictionary::{Codes, Dictionary};
use super::plain::{Fixed, Layout, pick};
use super::runs::Runs;
use super::{DAMAGED, header, recode, text};
use crate::parquet::Fault;
use crate::parquet::rows::{Coded, Decoder};
use crate::parquet::storage::Storage;

pub(in crate::parquet) struct PageDecoder<'a> {
    chunk: &'a Chunk<'a>,
    storage: &'a Storage,
    format: (Layout, Codec),
    ty: Type,
    /// Whether a batch may keep its whole page alive, because it is soon used up.
    shares_pages: bool,
    /// The current page, and those after it.
    places: &'a [Place],
    /// The rest of the current page, once it has been read.
    page: Option<Rest<'a>>,
    window: Option<Window<'a>>,
}

/// A page from some row on.
struct Rest<'a> {
    row: usize,
    /// For the whole page.
    nulls: Option<NullBuffer>,
    values: Encoded<'a>,
}

enum Encoded<'a> {
    Codes(Runs, &'a Dictionary),
    Fixed(Bytes, Fixed),
    Text(Bytes),
}

/// The rows of one batch, decoded as far as is needed to pick among them.
struct Window<'a> {
    rows: Range<usize>,
    nulls: Option<NullBuffer>,
    /// Those of the rows that are not NULL.
    values: Values<'a>,
}

enum Values<'a> {
    None,
    Codes(Codes<'a>),
    Fixed(Bytes, Fixed),
    Text(StringViewArray),
}

impl<'a> PageDecoder<'a> {
    /// A decoder for `chunk`, unless that needs the Arrow reader.
    pub(in crate::parquet) fn new(
        chunk: &'a Chunk<'a>,
        storage: &'a Storage,
        ty: Type,
        shares_pages: bool,
    ) -> Result<Option<Self>, Fault> {
        let Some(format) = chunk.format() else {
            return Ok(None);
        };
        Ok(Some(Self {
            chunk,
            storage,
            format,
            ty,
            shares_pages,
            places: chunk.pages(storage)?,
            page: None,
            window: None,
        }))
    }

    fn read_page(&self) -> Result<Rest<'a>, Fault> {
        let (layout, codec) = self.format;
        let mut page = self.chunk.page(self.storage, codec, &self.places[0])?;
        let missing = page.nulls.as_ref().map_or(0, NullBuffer::null_count);
        let count = self.places[0].rows.len() - missing;
        let plain = |bytes| match layout {
            Layout::Fixed(fixed) => Encoded::Fixed(bytes, fixed),
            Layout::Text => Encoded::Text(bytes),
        };
        let values = match page.encoding {
            _ if count == 0 => plain(Bytes::new()),
            header::PLAIN_DICTIONARY | header::RLE_DICTIONARY => {
                let width = page.values.try_get_u8().or(Err(DAMAGED))?;
                let dictionary = self.chunk.dictionary(self.storage, self.format)?;
                Encoded::Codes(Runs::new(page.values, width).ok_or(DAMAGED)?, dictionary)
            }
            other => plain(recode::to_plain(page.values, other, layout, count).ok_or(DAMAGED)?),
        };
        Ok(Rest {
            row: self.places[0].rows.start,
            nulls: page.nulls,
            values,
        })
    }

    fn window(&mut self, rows: Range<usize>) -> Result<&Window<'a>, Fault> {
        let window = match self.window.take() {
            Some(window) if window.rows == rows => window,
            stale => {
                drop(stale);
                let page = match self.page.take() {
                    Some(page) => page,
                    None => self.read_page()?,
                };
                (self.page.insert(page)).take(rows, self.places[0].rows.start)?
            }
        };
        Ok(self.window.insert(window))
    }
}

impl<'a> Rest<'a> {
    /// Takes `rows` from a page that starts at row `first`.
    fn take(&mut self, rows: Range<usize>, first: usize) -> Result<Window<'a>, Fault> {
        let values_in = |rows: Range<usize>| {
            let nulls = (self.nulls.as_ref()).map(|all| all.slice(rows.start - first, rows.len()));
            let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
            let missing = nulls.as_ref().map_or(0, NullBuffer::null_count);
            (rows.len() - missing, nulls)
        };
        let (skipped, _) = values_in(self.row..rows.start);
        let (count, nulls) = values_in(rows.clone());
        self.row = rows.end;
        match &mut self.values {
            Encoded::Codes(runs, _) => runs.skip(skipped).ok_or(DAMAGED)?,
            Encoded::Fixed(bytes, fixed) => drop(front(bytes, skipped * fixed.width())?),
            Encoded::Text(bytes) => text::skip(bytes, skipped).ok_or(DAMAGED)?,
        }
        let values = match &mut self.values {
            _ if count == 0 => Values::None,
            Encoded::Codes(runs, dictionary) => {
                let mut codes = vec![0; count];
                runs.fill(&mut codes).ok_or(DAMAGED)?;
                Values::Codes(dictionary.check(codes).ok_or(DAMAGED)?)
            }
            Encoded::Fixed(bytes, fixed) => {
                Values::Fixed(front(bytes, count * fixed.width())?, *fixed)
            }
            Encoded::Text(bytes) => Values::Text(text::views(bytes, count)?),
        };
        Ok(Window {
            rows,
            nulls,
            values,
        })
    }
}

impl Decoder for PageDecoder<'_> {
    fn seek(&mut self, row: usize) -> Result<usize, Fault> {
        if row >= self.places[0].rows.end {
            let passed = self.places.partition_point(|place| place.rows.end <= row);
            self.places = &self.places[passed..];
            (self.page, self.window) = (None, None);
        }
        Ok(self.places[0].rows.end)
    }

    fn read(&mut self, rows: Range<usize>, picks: Option<&[u32]>) -> Result<Column, Fault> {
        let (ty, len) = (self.ty, picks.map_or(rows.len(), <[u32]>::len));
        let shares_pages = self.shares_pages;
        let window = self.window(rows)?;
        let among_values;
        let (picks, nulls) = match &window.nulls {
            None => (picks, None),
            Some(nulls) => {
                let all = value_positions(nulls);
                among_values = if picks.is_some() {
                    pick(&all, picks, |at| at)
                } else {
                    all
                };
                let nulls = picks.map_or(nulls.clone(), |picks| {
                    let is_valid = |at: usize| nulls.is_valid(picks[at] as usize);
                    BooleanBuffer::collect_bool(picks.len(), is_valid).into()
                });
                (Some(&among_values[..]), Some(nulls))
            }
        };
        Ok(match &window.values {
            Values::None => Column::repeat(ty, &Value::Null, len),
            Values::Codes(codes) => codes.look_up(picks, nulls),
            Values::Fixed(bytes, fixed) => {
                let shared = (shares_pages && picks.is_none()).then(|| fixed.share(bytes));
                (shared.flatten()).map_or_else(|| fixed.decode(bytes, picks, nulls), Ok)?
            }
            Values::Text(values) => text::picked(values, picks, nulls),
        })
    }

    fn coded(&mut self, rows: Range<usize>) -> Result<Option<Coded<'_>>, Fault> {
        Ok(match self.window(rows)? {
            Window {
                nulls: None,
                values: Values::Codes(codes),
                ..
            } => Some(codes.coded()),
            _ => None,
        })
    }
}

/// For each bit of each byte, how many bits up to it are set.
static SET_SO_FAR: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut at = 0;
    while at < 8 * 256 {
        table[at / 8][at % 8] = ((at / 8) & ((2 << (at % 8)) - 1)).count_ones();
        at += 1;
    }
    table
};

/// For each row, its position among the values. A NULL row gets that of a neighbour.
#[multiversion::multiversion(targets("x86_64+avx2+popcnt"))]
fn value_positions(nulls: &NullBuffer) -> Vec<u32> {
    let mut positions = vec![[0; 8]; nulls.len().div_ceil(8)];
    let mut seen = 0_u32;
    for (eight, &byte) in positions.iter_mut().zip(nulls.inner().sliced().as_slice()) {
        let counts = &SET_SO_FAR[usize::from(byte)];
        *eight = std::array::from_fn(|bit| (seen + counts[bit]).max(1) - 1);
        seen += byte.count_ones();
    }
    let mut positions = positions.into_flattened();
    positions.truncate(nulls.len());
    positions
}
