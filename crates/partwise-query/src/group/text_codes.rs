//! Dense codes for text.

use std::sync::Arc;

use ahash::RandomState;
use arrow_array::builder::make_view;
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringViewArray, UInt32Array};
use arrow_buffer::Buffer;

use super::NONE;
use super::hashed_codes::HashedCodes;
use crate::kernels::translate;

/// Arrow keeps text of up to this many bytes inside its view, padded with zeros.
pub const INLINE_BYTES: u32 = 12;
/// Long text goes into blocks of about this size, so that growing never copies much.
const BLOCK_BYTES: usize = 1 << 18;
/// About this many long texts stay in a core's own cache.
const CACHED_KEYS: usize = 4096;
/// More are fetched for this many rows at a time, which the nearest cache holds.
const FETCHED_ROWS: usize = 128;

/// Short text is its own key. Long text is keyed by length, prefix and hash, then compared.
pub(super) struct TextCodes {
    table: HashedCodes<u128>,
    hasher: RandomState,
    /// By code, for long text: its block and its offset there.
    places: Vec<(u32, u32)>,
    blocks: Vec<Vec<u8>>,
    keys: Vec<u128>,
    long_rows: Vec<u32>,
    /// The last dictionary seen, and the code of each of its entries that a row has used.
    dictionary: Option<ArrayRef>,
    entry_codes: Vec<u32>,
}

impl TextCodes {
    pub(super) fn new() -> Self {
        Self {
            table: HashedCodes::new(Vec::new()),
            hasher: RandomState::new(),
            places: Vec::new(),
            blocks: Vec::new(),
            keys: Vec::new(),
            long_rows: Vec::new(),
            dictionary: None,
            entry_codes: Vec::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.table.keys.len()
    }

    pub(super) fn bytes(&self) -> usize {
        let text: usize = self.blocks.iter().map(Vec::capacity).sum();
        self.table.bytes() + self.places.capacity() * 8 + text
    }

    pub(super) fn encode(&mut self, text: &StringViewArray, codes: &mut [u32]) {
        let views = &text.views()[..];
        if text.data_buffers().is_empty() {
            return self.table.encode(views, codes);
        }
        let mut long_rows = std::mem::take(&mut self.long_rows);
        long_rows.resize(views.len(), 0);
        let mut long_count = 0;
        for (row, view) in views.iter().enumerate() {
            long_rows[long_count] = row as u32;
            long_count += usize::from(*view as u32 > INLINE_BYTES);
        }
        self.keys.clear();
        self.keys.extend_from_slice(views);
        for row in long_rows[..long_count].iter().map(|&row| row as usize) {
            let hash = self.hasher.hash_one(text.value(row).as_bytes());
            self.keys[row] = u128::from(hash) << 64 | u128::from(views[row] as u64);
        }
        self.table.encode(&self.keys, codes);
        for rows in long_rows[..long_count].chunks(FETCHED_ROWS) {
            let rows = rows.iter().map(|&row| row as usize);
            if self.len() > CACHED_KEYS {
                self.fetch(rows.clone().map(|row| (codes[row], views[row] as u32)));
            }
            for row in rows {
                let mut key = self.keys[row];
                // Unequal text under one hash moves on to the next hash.
                while !self.claim(codes[row], text.value(row).as_bytes()) {
                    key = key.wrapping_add(1 << 64);
                    codes[row] = self.table.code_of(key);
                }
            }
        }
        self.long_rows = long_rows;
    }

    /// Brings the texts with these codes and lengths into the cache. Comparing would wait for each
    /// in turn, while here no load depends on another row's.
    fn fetch(&self, texts: impl Iterator<Item = (u32, u32)>) {
        let mut places = [((NONE, 0), 1); FETCHED_ROWS];
        for (place, (code, length)) in places.iter_mut().zip(texts) {
            *place = (*self.places.get(code as usize).unwrap_or(&place.0), length);
        }
        let touch = |((block, offset), length): ((u32, u32), u32)| {
            let byte = |at: u32| self.blocks.get(block as usize)?.get((offset + at) as usize);
            Some(byte(0)? ^ byte(length / 2)? ^ byte(length - 1)?)
        };
        std::hint::black_box(places.into_iter().filter_map(touch).fold(0, |a, b| a ^ b));
    }

    /// Whether `code` stands for `text`, which it comes to do if it is new.
    #[inline]
    fn claim(&mut self, code: u32, text: &[u8]) -> bool {
        match self.places.get(code as usize) {
            Some(&(block, offset)) if block != NONE => {
                &self.blocks[block as usize][offset as usize..][..text.len()] == text
            }
            _ => {
                if self
                    .blocks
                    .last()
                    .is_none_or(|block| block.len() + text.len() > BLOCK_BYTES)
                {
                    let room = if self.blocks.is_empty() {
                        0
                    } else {
                        BLOCK_BYTES
                    };
                    self.blocks.push(Vec::with_capacity(room.max(text.len())));
                }
                let block = self.blocks.len() - 1;
                self.places.resize(self.table.keys.len(), (NONE, 0));
                self.places[code as usize] = (block as u32, self.blocks[block].len() as u32);
                self.blocks[block].extend_from_slice(text);
                true
            }
        }
    }

    /// Looks an entry up when a row first uses it: one that no row uses must not become a group.
    pub(super) fn encode_entries(
        &mut self,
        dictionary: &ArrayRef,
        entries: &[i32],
        codes: &mut [u32],
    ) {
        if !self
            .dictionary
            .as_ref()
            .is_some_and(|known| Arc::ptr_eq(known, dictionary))
        {
            self.dictionary = Some(dictionary.clone());
            self.entry_codes.clear();
            self.entry_codes.resize(dictionary.len(), NONE);
        }
        if self.translate(entries, codes) {
            return;
        }
        let mut new_entries = vec![0; entries.len()];
        let mut count = 0;
        for &entry in entries {
            let code = &mut self.entry_codes[entry as usize];
            let is_new = *code == NONE;
            new_entries[count] = entry as u32;
            count += usize::from(is_new);
            // Any other value keeps a second row from listing the entry again.
            *code -= u32::from(is_new);
        }
        new_entries.truncate(count);
        let new_entries = UInt32Array::from(new_entries);
        let text = arrow_select::take::take(dictionary, &new_entries, None)
            .expect("entries are within their dictionary");
        self.encode(text.as_string_view(), &mut codes[..count]);
        for (&entry, &code) in new_entries.values().iter().zip(codes.iter()) {
            self.entry_codes[entry as usize] = code;
        }
        self.translate(entries, codes);
    }

    /// False if some entry has no code yet.
    fn translate(&self, entries: &[i32], codes: &mut [u32]) -> bool {
        let largest = translate(&self.entry_codes, bytemuck::cast_slice(entries), codes);
        largest.expect("entries are within their dictionary") != NONE
    }

    /// By code.
    pub(super) fn into_values(self) -> StringViewArray {
        let mut views = self.table.keys;
        for (view, &(block, offset)) in views.iter_mut().zip(&self.places) {
            if block != NONE {
                let text = &self.blocks[block as usize][offset as usize..][..*view as u32 as usize];
                *view = make_view(text, block, offset);
            }
        }
        let blocks: Vec<_> = self.blocks.into_iter().map(Buffer::from_vec).collect();
        StringViewArray::new(views.into(), blocks, None)
    }
}
