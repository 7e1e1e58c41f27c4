//! Looks codes up in a dictionary that fits a few vector registers.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use arrow_buffer::{ArrowNativeType, Buffer, ScalarBuffer, ToByteSlice};

/// The entries at `codes`, if they are few and eight bytes wide and the processor has AVX-512.
pub(super) fn look_up<T: ArrowNativeType>(entries: &[T], codes: &[u32]) -> Option<ScalarBuffer<T>> {
    if size_of::<T>() != 8 || entries.len() > 128 || !is_x86_feature_detected!("avx512f") {
        return None;
    }
    let mut table = [[0; 128]; 8];
    let bytes = entries.to_byte_slice();
    table.as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
    // SAFETY: the processor has AVX-512F.
    let cells = unsafe {
        match entries.len() {
            ..=16 => permute::<1>(&table, codes),
            17..=32 => permute::<2>(&table, codes),
            33..=64 => permute::<4>(&table, codes),
            _ => permute::<8>(&table, codes),
        }
    };
    Some(ScalarBuffer::new(Buffer::from_vec(cells), 0, codes.len()))
}

/// Each of the first `ROWS` rows of `table` holds 16 entries. The result is padded to whole vectors.
#[target_feature(enable = "avx512f")]
fn permute<const ROWS: usize>(table: &[[u8; 128]; 8], codes: &[u32]) -> Vec<u64> {
    // SAFETY: a row is as long as two vectors.
    let row = |row: usize| unsafe { table[row].as_ptr().cast::<[__m512i; 2]>().read_unaligned() };
    let rows: [_; ROWS] = std::array::from_fn(row);
    let convert = |codes: &[u32; 8]| {
        // SAFETY: eight codes are as long as half a vector.
        let codes = _mm512_cvtepu32_epi64(unsafe { _mm256_loadu_si256(codes.as_ptr().cast()) });
        let mut found = rows.map(|[low, high]| _mm512_permutex2var_epi64(low, codes, high));
        // Each higher bit of a code halves the rows that it can be in.
        for bit in 0..ROWS.ilog2() {
            let is_set = _mm512_test_epi64_mask(codes, _mm512_set1_epi64(16 << bit));
            for pair in 0..ROWS >> (bit + 1) {
                found[pair] = _mm512_mask_blend_epi64(is_set, found[2 * pair], found[2 * pair + 1]);
            }
        }
        // SAFETY: the two types are equally large, and any bits are valid in both.
        unsafe { std::mem::transmute::<__m512i, [u64; 8]>(found[0]) }
    };
    let (eights, rest) = codes.as_chunks();
    let mut cells = Vec::with_capacity(eights.len() + 1);
    cells.extend(eights.iter().map(convert));
    cells.push(convert(&std::array::from_fn(|at| {
        rest.get(at).map_or(0, |code| *code)
    })));
    cells.into_flattened()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_size_of_dictionary_equals_indexing() {
        for len in 1..140 {
            let entries = Vec::from_iter((0..len).map(|at| i64::from(at) * -7919));
            let codes = Vec::from_iter((0..300 + len).map(|at| at * 11 % len));
            let expected = Vec::from_iter(codes.iter().map(|&code| entries[code as usize]));
            match super::look_up(&entries, &codes) {
                Some(found) => assert_eq!(found, expected),
                None => assert!(len > 128 || !is_x86_feature_detected!("avx512f")),
            }
        }
    }
}
