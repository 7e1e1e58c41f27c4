//! Reads a chunk's statistics, page index and bloom filter, keeping only what can be trusted.

use std::cmp::Ordering;

use parquet::basic::{ColumnOrder, SortOrder, Type as Physical};
use parquet::bloom_filter::Sbbf;
use parquet::data_type::AsBytes;
use parquet::file::page_index::column_index::ColumnIndexMetaData as Index;
use parquet::file::page_index::index_reader::decode_column_index;
use partwise_query::{Type, Value};

use super::zone::{Bound, Zone};
use crate::parquet::pages::{Chunk, Fixed, Layout};
use crate::parquet::panics::contain_panic;
use crate::parquet::storage::Storage;
use crate::parquet::{Fault, ParquetFile};

/// What a file says about one of its chunks.
pub(super) struct Evidence<'a> {
    chunk: &'a Chunk<'a>,
    order: ColumnOrder,
    pub(super) ty: Type,
}

/// The statistics of a chunk or a page, as written.
struct Claims<'a> {
    rows: u64,
    nulls: Option<u64>,
    nans: Option<u64>,
    bounds: Option<(&'a [u8], &'a [u8])>,
    /// Whether the upper bound is known to be a whole value.
    is_whole: bool,
    /// Whether the bounds were found by comparing signed numbers or signed bytes.
    is_legacy: bool,
}

impl<'a> Evidence<'a> {
    pub(super) fn new(file: &ParquetFile, own: usize, chunk: &'a Chunk<'a>) -> Self {
        let orders = file.footer.metadata().file_metadata().column_orders();
        let order = orders.and_then(|orders| orders.get(file.leaf(own)).copied());
        Self {
            chunk,
            order: order.unwrap_or(ColumnOrder::UNDEFINED),
            ty: file.schema.fields[own].ty,
        }
    }

    /// The zone of the whole chunk.
    pub(super) fn chunk_zone(&self) -> Zone<'static> {
        let Some(statistics) = self.chunk.metadata.statistics() else {
            return Zone::UNKNOWN;
        };
        self.zone(Claims {
            rows: self.chunk.metadata.num_values() as u64,
            nulls: statistics.null_count_opt(),
            nans: statistics.nan_count_opt(),
            bounds: statistics.min_bytes_opt().zip(statistics.max_bytes_opt()),
            is_whole: statistics.max_is_exact(),
            is_legacy: statistics.is_min_max_deprecated(),
        })
    }

    /// The zone of each data page, if the chunk has a page index.
    pub(super) fn page_zones(
        &self,
        storage: &Storage,
    ) -> Result<Option<Vec<Zone<'static>>>, Fault> {
        let metadata = self.chunk.metadata;
        let Some(place) = metadata.column_index_range() else {
            return Ok(None);
        };
        let (bytes, pages) = (storage.read(place)?, self.chunk.pages(storage)?);
        contain_panic(|| {
            let index = decode_column_index(&bytes, metadata.column_type())?;
            let count = |all: Option<&Vec<i64>>, at: usize| u64::try_from(*all?.get(at)?).ok();
            // A page flagged as all NULL only lacks bounds: some writers flag pages with NaN too.
            let zones = pages.iter().enumerate().map(|(at, page)| {
                self.zone(Claims {
                    rows: page.rows.len() as u64,
                    nulls: count(index.null_counts(), at),
                    nans: count(index.nan_counts(), at),
                    bounds: page_bounds(&index, at),
                    is_whole: false,
                    is_legacy: false,
                })
            });
            Ok((index.num_pages() == pages.len() as u64).then(|| zones.collect()))
        })
    }

    fn zone(&self, claims: Claims) -> Zone<'static> {
        let is_optional = self.chunk.metadata.column_descr().max_def_level() > 0;
        Zone {
            // A missing count is not zero.
            may_have_nulls: is_optional && claims.nulls != Some(0),
            may_have_values: !is_optional || claims.nulls != Some(claims.rows),
            bounds: self.bounds(&claims),
            lacks: None,
        }
    }

    fn bounds(&self, claims: &Claims) -> Option<[Bound; 2]> {
        let (low, high) = claims.bounds?;
        let is_legacy = match self.order {
            ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::SIGNED | SortOrder::UNSIGNED)
            | ColumnOrder::IEEE_754_TOTAL_ORDER => claims.is_legacy,
            ColumnOrder::UNDEFINED => true,
            _ => return None,
        };
        let [low, mut high] = match self.chunk.layout {
            None if self.chunk.metadata.column_type() == Physical::BOOLEAN => {
                [low, high].map(|flag| Value::Bool(flag != [0]))
            }
            Some(Layout::Text) if !is_legacy && low <= high => {
                let mut high = high.to_vec();
                // No UTF-8 has this byte, so the bound is above all text that starts as it does.
                high.extend((!claims.is_whole).then_some(0xff));
                return Some([Bound::Bytes(low.to_vec()), Bound::Bytes(high)]);
            }
            Some(Layout::Fixed(Fixed::U32 | Fixed::U64 | Fixed::BigEndian(_))) if is_legacy => {
                return None;
            }
            Some(Layout::Fixed(fixed))
                if fixed != Fixed::Int96 && [low.len(), high.len()] == [fixed.width(); 2] =>
            {
                let both = fixed.decode(&[low, high].concat(), None, None).ok()?;
                [both.value(0), both.value(1)]
            }
            _ => return None,
        };
        if let (Value::Float(low), Value::Float(high)) = (&low, &mut high) {
            if low.is_nan() || high.is_nan() {
                return None;
            }
            // Bounds are blind to NaN, which is above every number.
            if claims.nans != Some(0) {
                *high = f64::NAN;
            }
        }
        // Crossed bounds come from a writer that compared wrongly.
        let low = Bound::Value(low);
        (low.order(&high)? != Ordering::Greater).then_some([low, Bound::Value(high)])
    }

    /// A test for values that the chunk's bloom filter proves absent, if it has a usable one.
    pub(super) fn bloom(
        &self,
        storage: &Storage,
    ) -> Result<Option<impl Fn(&Value) -> bool + use<>>, Fault> {
        // Floats that are equal can differ in their bits, so their hashes prove nothing.
        let width = match self.chunk.layout {
            Some(Layout::Text) => 0,
            Some(Layout::Fixed(fixed @ (Fixed::I32 | Fixed::U32 | Fixed::I64 | Fixed::U64))) => {
                fixed.width()
            }
            _ => return Ok(None),
        };
        let bloom =
            contain_panic(|| Ok(Sbbf::read_from_column_chunk(self.chunk.metadata, storage)?))?;
        Ok(bloom.filter(|bloom| bloom.num_blocks() > 0).map(|bloom| {
            move |value: &Value| match value {
                Value::Text(text) => !bloom.check(text.as_bytes()),
                Value::Int(number) => !bloom.check(&number.to_le_bytes()[..width]),
                _ => false,
            }
        }))
    }
}

fn page_bounds(index: &Index, page: usize) -> Option<(&[u8], &[u8])> {
    macro_rules! bounds {
        ($($kind:ident)|*) => {
            match index {
                $(Index::$kind(index) => Some((
                    AsBytes::as_bytes(index.min_value(page)?),
                    AsBytes::as_bytes(index.max_value(page)?),
                )),)*
                Index::INT96(_) => None,
            }
        };
    }
    bounds!(BOOLEAN | INT32 | INT64 | FLOAT | DOUBLE | BYTE_ARRAY | FIXED_LEN_BYTE_ARRAY)
}
