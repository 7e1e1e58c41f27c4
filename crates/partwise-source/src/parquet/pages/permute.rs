//! Looks codes up in a dictionary that fits a few vector registers.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use arrow_buffer::{ArrowNativeType, Buffer, ScalarBuffer, ToByteSlice};

/// The entries at `codes`, if they are eight bytes wide and few enough for the processor.
pub(super) fn look_up<T: ArrowNativeType>(entries: &[T], codes: &[u32]) -> Option<ScalarBuffer<T>> {
    let cells = match size_of::<T>() {
        8 => with_avx512(entries, codes).or_else(|| with_avx2(entries, codes))?,
        _ => return None,
    };
    Some(ScalarBuffer::new(Buffer::from_vec(cells), 0, codes.len()))
}

fn with_avx2<T: ArrowNativeType>(entries: &[T], codes: &[u32]) -> Option<Vec<u64>> {
    if entries.len() > 16 || !is_x86_feature_detected!("avx2") {
        return None;
    }
    let mut halves = [[0; 16]; 2];
    for (at, &half) in entries.to_byte_slice().as_chunks().0.iter().enumerate() {
        halves[at % 2][at / 2] = u32::from_ne_bytes(half);
    }
    // SAFETY: the processor has AVX2.
    Some(unsafe { permute_halves(halves, codes) })
}

/// `halves` has the low, then the high half of each entry. The result is padded to whole vectors.
#[target_feature(enable = "avx2")]
fn permute_halves(halves: [[u32; 16]; 2], codes: &[u32]) -> Vec<u64> {
    // SAFETY: the two types are equally large, and any bits are valid in both.
    let halves = unsafe { std::mem::transmute::<[[u32; 16]; 2], [[__m256; 2]; 2]>(halves) };
    let convert = |codes: &[u32; 8]| {
        // SAFETY: eight codes are as long as a vector.
        let codes = unsafe { _mm256_loadu_si256(codes.as_ptr().cast()) };
        // In this order, interleaving the halves within each lane gives the rows in theirs.
        let codes = _mm256_permute4x64_epi64::<0b11_01_10_00>(codes);
        let is_second = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(codes));
        let find = |[first, second]: [__m256; 2]| {
            let first = _mm256_permutevar8x32_ps(first, codes);
            _mm256_blendv_ps(first, _mm256_permutevar8x32_ps(second, codes), is_second)
        };
        let (low, high) = (find(halves[0]), find(halves[1]));
        let cells = [_mm256_unpacklo_ps(low, high), _mm256_unpackhi_ps(low, high)];
        // SAFETY: the two types are equally large, and any bits are valid in both.
        unsafe { std::mem::transmute::<[__m256; 2], [u64; 8]>(cells) }
    };
    by_eights(codes, convert)
}

#[inline(always)]
fn by_eights(codes: &[u32], convert: impl Fn(&[u32; 8]) -> [u64; 8]) -> Vec<u64> {
    let (eights, rest) = codes.as_chunks();
    let mut cells = Vec::with_capacity(eights.len() + 1);
    for (cells, codes) in cells.spare_capacity_mut().iter_mut().zip(eights) {
        cells.write(convert(codes));
    }
    // SAFETY: the loop wrote that many, and the capacity is larger.
    unsafe { cells.set_len(eights.len()) };
    cells.push(convert(&std::array::from_fn(|at| {
        rest.get(at).map_or(0, |code| *code)
    })));
    cells.into_flattened()
}

fn with_avx512<T: ArrowNativeType>(entries: &[T], codes: &[u32]) -> Option<Vec<u64>> {
    if entries.len() > 128 || !is_x86_feature_detected!("avx512f") {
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
    Some(cells)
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
    by_eights(codes, convert)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_size_of_dictionary_equals_indexing() {
        for len in 1..140 {
            let entries = Vec::from_iter((0..len).map(|at| i64::from(at) * -7919));
            let codes = Vec::from_iter((0..300 + len).map(|at| at * 11 % len));
            let expected = Vec::from_iter(codes.iter().map(|&code| entries[code as usize]));
            match super::with_avx2(&entries, &codes) {
                Some(found) => assert!(expected.iter().zip(found).all(|(&a, b)| a == b as i64)),
                None => assert!(len > 16 || !is_x86_feature_detected!("avx2")),
            }
            match super::look_up(&entries, &codes) {
                Some(found) => assert_eq!(found, expected),
                None => assert!(len > 128 || !is_x86_feature_detected!("avx512f")),
            }
        }
    }
}
