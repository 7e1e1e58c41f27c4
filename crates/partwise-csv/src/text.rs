//! Text as 16-byte views.

use crate::{Error, Result};

/// The most bytes that a view holds itself.
const INLINE: usize = 12;

/// UTF-8 texts in Arrow's string view layout, with one data buffer.
///
/// The low 32 bits of a view are the length. Up to 12 bytes follow in the view, padded with
/// zeros; of a longer text there follow its first four bytes, the buffer number 0, and its offset
/// in the data. A NULL has the view of the empty text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texts {
    pub(crate) views: Vec<u128>,
    pub(crate) data: Vec<u8>,
}

impl Texts {
    /// The texts, in order.
    pub fn iter(&self) -> impl Iterator<Item = String> {
        self.views.iter().map(|&view| {
            let (bytes, length) = (view.to_le_bytes(), view as u32 as usize);
            let text = match length {
                ..=INLINE => &bytes[4..],
                _ => &self.data[(view >> 96) as usize..],
            };
            String::from_utf8_lossy(&text[..length]).into_owned()
        })
    }

    /// The views and the data buffer.
    pub fn into_parts(self) -> (Vec<u128>, Vec<u8>) {
        (self.views, self.data)
    }
}

/// The view of `text`, which is appended to `data` if it is long.
#[inline]
pub(crate) fn view(text: &[u8], data: &mut Vec<u8>) -> Result<u128> {
    if text.len() > INLINE {
        return long_view(text, text.len(), data).ok_or(Error::BatchTooLarge);
    }
    let mut bytes = [0; 16];
    bytes[4..4 + text.len()].copy_from_slice(text);
    Ok(text.len() as u128 | u128::from_le_bytes(bytes))
}

/// Appends the first `length` of `bytes` to `data` and gives their view, unless they are few
/// enough for the view itself or `data` is full.
#[inline(always)]
pub(crate) fn long_view(bytes: &[u8], length: usize, data: &mut Vec<u8>) -> Option<u128> {
    let offset = data.len();
    (length > INLINE && i32::try_from(offset).is_ok()).then_some(())?;
    let prefix = u32::from_le_bytes(*bytes.first_chunk()?);
    match bytes.first_chunk::<32>() {
        // A copy of a fixed size needs no call.
        Some(more) if length <= more.len() => {
            data.extend_from_slice(more);
            data.truncate(offset + length);
        }
        _ => data.extend_from_slice(&bytes[..length]),
    }
    Some(length as u128 | u128::from(prefix) << 32 | (offset as u128) << 96)
}
