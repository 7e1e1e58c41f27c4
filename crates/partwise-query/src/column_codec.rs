//! Columns as bytes, for spill files and saved partials.

use arrow_array::{BooleanArray, PrimitiveArray, StringViewArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_bytes::Bytes;

use crate::Column;

const _: () = assert!(
    cfg!(target_endian = "little"),
    "values are saved as they lie in memory"
);

#[derive(Serialize, Deserialize)]
enum Layout {
    Bool,
    Int,
    Wide,
    Float,
    Text,
}

/// Arrow's own buffers: a validity bitmap, the values or views, and the long text.
#[derive(Serialize, Deserialize)]
struct Encoded<'a> {
    layout: Layout,
    rows: usize,
    #[serde(borrow)]
    validity: Option<&'a Bytes>,
    #[serde(borrow)]
    values: &'a Bytes,
    #[serde(borrow)]
    text: Vec<&'a Bytes>,
}

impl Serialize for Column {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let column = self.compact();
        let (layout, values, text) = match &column {
            Self::Bool(array) => (Layout::Bool, array.values().sliced(), &[][..]),
            Self::Int(array) => (Layout::Int, array.values().inner().clone(), &[][..]),
            Self::Wide(array) => (Layout::Wide, array.values().inner().clone(), &[][..]),
            Self::Float(array) => (Layout::Float, array.values().inner().clone(), &[][..]),
            Self::Text(array) => (
                Layout::Text,
                array.views().inner().clone(),
                &array.data_buffers()[..],
            ),
            Self::Dictionary(_) => unreachable!("a compact column is flat"),
        };
        let validity = column.nulls().map(|nulls| nulls.inner().sliced());
        Encoded {
            layout,
            rows: column.len(),
            validity: validity.as_ref().map(|bits| Bytes::new(bits)),
            values: Bytes::new(&values),
            text: text.iter().map(|block| Bytes::new(block)).collect(),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Column {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Encoded::deserialize(deserializer)?
            .decode()
            .ok_or_else(|| de::Error::custom("a damaged column"))
    }
}

impl Encoded<'_> {
    fn decode(&self) -> Option<Column> {
        let nulls = match &self.validity {
            Some(bits) => Some(NullBuffer::new(self.bits(bits)?)),
            None => None,
        };
        Some(match self.layout {
            Layout::Bool => Column::Bool(BooleanArray::new(self.bits(self.values)?, nulls)),
            Layout::Int => Column::Int(PrimitiveArray::new(self.scalars()?, nulls)),
            Layout::Wide => Column::Wide(PrimitiveArray::new(self.scalars()?, nulls)),
            Layout::Float => Column::Float(PrimitiveArray::new(self.scalars()?, nulls)),
            Layout::Text => {
                let text: Vec<_> = self
                    .text
                    .iter()
                    .map(|block| Buffer::from(&block[..]))
                    .collect();
                Column::Text(StringViewArray::try_new(self.scalars()?, text, nulls).ok()?)
            }
        })
    }

    fn bits(&self, bytes: &[u8]) -> Option<BooleanBuffer> {
        (bytes.len() >= self.rows.div_ceil(8))
            .then(|| BooleanBuffer::new(bytes.into(), 0, self.rows))
    }

    fn scalars<T: ArrowNativeType>(&self) -> Option<ScalarBuffer<T>> {
        (self.rows.checked_mul(size_of::<T>())? == self.values.len())
            .then(|| Buffer::from(&self.values[..]).into())
    }
}
