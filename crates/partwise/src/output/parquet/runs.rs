//! Parquet's hybrid of run-length encoding and bit packing.

/// Appends `count` copies of `value`, which fits `width` bits.
pub(super) fn repeated(value: u32, count: usize, width: u32, out: &mut Vec<u8>) {
    varint(count << 1, out);
    out.extend(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
}

/// Appends `values` as one run. Shorter repeats are left to the compression.
pub(super) fn encode(values: &[u32], width: u32, out: &mut Vec<u8>) {
    let Some(&first) = values.first() else {
        return;
    };
    if values.iter().all(|&value| value == first) {
        return repeated(first, values.len(), width, out);
    }
    let eights = values.len().div_ceil(8);
    varint(eights << 1 | 1, out);
    let (start, bytes) = (out.len(), eights * width as usize);
    // Every step writes a whole word and keeps its full bytes, which takes no branch.
    out.resize(start + bytes + 8, 0);
    let packed = &mut out[start..];
    let (mut word, mut bits, mut at) = (0_u64, 0, 0);
    for &value in values {
        word |= u64::from(value) << bits;
        packed[at..at + 8].copy_from_slice(&word.to_le_bytes());
        bits += width;
        at += bits as usize / 8;
        word >>= bits & !7;
        bits &= 7;
    }
    out.truncate(start + bytes);
}

fn varint(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
