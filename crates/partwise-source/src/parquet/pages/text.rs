//! Plain text, as views into its page.
#![allow(unsafe_code)]

use arrow_array::StringViewArray;
use arrow_buffer::{Buffer, NullBuffer, ScalarBuffer};
use bytes::{Buf, Bytes};
use partwise_query::Column;

use super::DAMAGED;
use super::plain::{padded, pick};
use crate::parquet::Fault;

/// A view holds text of up to this length itself.
const INLINE: usize = 12;
const PREFIX: usize = size_of::<u32>();

/// For each length up to [`INLINE`], then for any longer, the bits of a view that are length or text.
static USED_BITS: [u128; INLINE + 2] = {
    let mut masks = [u64::MAX as u128; INLINE + 2];
    let mut len = 0;
    while len <= INLINE {
        masks[len] = u128::MAX >> (8 * (INLINE - len));
        len += 1;
    }
    masks
};

/// Takes the text after a length from the front of `bytes`.
#[inline]
fn take<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (len, rest) = bytes.split_first_chunk::<PREFIX>()?;
    let (text, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
    *bytes = rest;
    Some(text)
}

/// Passes over `count` plain values at the front of `page`.
pub(super) fn skip(page: &mut Bytes, count: usize) -> Option<()> {
    let mut rest = &page[..];
    (0..count).try_for_each(|_| take(&mut rest).map(drop))?;
    page.advance(page.len() - rest.len());
    Some(())
}

/// The view of the value at offset `at`, whose length and text start with the 16 bytes `head`.
#[inline(always)]
fn view(head: u128, len: usize, at: usize) -> u128 {
    // A length and the text after it are laid out just as a view is.
    let place = if len > INLINE { at + PREFIX } else { 0 };
    head & USED_BITS[len.min(INLINE + 1)] | (place as u128) << 96
}

/// Takes `count` plain values from the front of `page`, as views into it.
pub(super) fn views(page: &mut Bytes, count: usize) -> Result<StringViewArray, Fault> {
    if count > page.len() / PREFIX || u32::try_from(page.len()).is_err() {
        return Err(DAMAGED.into());
    }
    let bytes = &page[..];
    let length_at = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let mut views = vec![0; count];
    let (mut at, mut longest, mut done) = (0, 0, 0);
    // Codes and hashes are all equally long. While that holds, no value waits for the one before.
    if let Some(len) = length_at(0) {
        while done < count && length_at(at) == Some(len) {
            let Some(head) = bytes[at..].first_chunk() else {
                break;
            };
            views[done] = view(u128::from_le_bytes(*head), len, at);
            (at, longest, done) = (at + PREFIX + len, len, done + 1);
        }
    }
    for place in &mut views[done..] {
        let len = length_at(at).ok_or(DAMAGED)?;
        *place = match bytes[at..].first_chunk() {
            Some(head) => view(u128::from_le_bytes(*head), len, at),
            None => view(u128::from_le_bytes(padded(&bytes[at..])), len, at),
        };
        (at, longest) = (at + PREFIX + len, longest.max(len));
    }
    if at > bytes.len() {
        return Err(DAMAGED.into());
    }
    let bytes = page.split_to(at);

    let is_utf8 = |text: &[u8]| simdutf8::basic::from_utf8(text).is_ok();
    let valid = if longest < 0x80 {
        // The lengths are ASCII, so no character spans one, and all values are checked at once.
        is_utf8(&bytes)
    } else {
        let mut rest = &bytes[..];
        std::iter::from_fn(|| take(&mut rest)).all(is_utf8)
    };
    if !valid {
        return Err("binary data is not UTF-8 text".into());
    }
    let buffers = Vec::from_iter((longest > INLINE).then(|| Buffer::from(bytes)));
    // SAFETY: a short view holds its length and text, then zeros. A long one holds its length,
    // four first bytes, buffer 0 and an offset at which that buffer has the text. All is UTF-8.
    Ok(unsafe { StringViewArray::new_unchecked(views.into(), buffers.into(), None) })
}

/// The values of `text`, which has no NULLs, at `picks`.
pub(super) fn picked(
    text: &StringViewArray,
    picks: Option<&[u32]>,
    nulls: Option<NullBuffer>,
) -> Column {
    let views: ScalarBuffer<u128> = match picks {
        None => text.views().clone(),
        Some(_) => pick(text.views(), picks, |view| view).into(),
    };
    assert!(
        nulls
            .as_ref()
            .is_none_or(|nulls| nulls.len() == views.len())
    );
    let buffers = text.data_buffers().to_vec().into();
    // SAFETY: the views and the buffers are those of a valid array, and `nulls` is as long.
    Column::Text(unsafe { StringViewArray::new_unchecked(views, buffers, nulls) })
}
