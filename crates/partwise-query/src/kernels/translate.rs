//! Looks many positions up in one table.
#![allow(unsafe_code)]

/// Sets each of `out` to the entry of `table` at its position, and gives the largest of them.
/// `None` if a position lies beyond the table.
pub(crate) fn translate(table: &[u32], positions: &[u32], out: &mut [u32]) -> Option<u32> {
    let out = &mut out[..positions.len()];
    if !positions.is_empty() && largest(positions) as usize >= table.len() {
        return None;
    }
    // SAFETY: every position was just found to lie within the table.
    let entry = |position: u32| unsafe { *table.get_unchecked(position as usize) };
    let ((eights, rest), (out_eights, out_rest)) =
        (positions.as_chunks(), out.as_chunks_mut::<8>());
    if !in_registers(table, eights, out_eights) {
        for (positions, out) in eights.iter().zip(out_eights) {
            for (&position, out) in positions.iter().zip(out) {
                *out = entry(position);
            }
        }
    }
    for (&position, out) in rest.iter().zip(out_rest) {
        *out = entry(position);
    }
    Some(largest(out))
}

/// Says whether the table fitted a vector register.
fn in_registers(table: &[u32], positions: &[[u32; 8]], out: &mut [[u32; 8]]) -> bool {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = super::avx2::Avx2::detect().filter(|_| table.len() <= 8) {
        let padded = std::array::from_fn(|at| table.get(at).copied().unwrap_or(0));
        avx2.translate(padded, positions, out);
        return true;
    }
    let _ = (table, positions, out);
    false
}

/// The largest of `numbers`, or 0 if there are none. Unchecked look-ups rely on it as their bound.
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub fn largest(numbers: &[u32]) -> u32 {
    numbers
        .iter()
        .fold(0, |largest, &number| largest.max(number))
}

#[cfg(test)]
mod tests {
    use super::translate;

    #[test]
    fn equals_indexing_and_refuses_what_lies_beyond() {
        for len in 1..20 {
            let table = Vec::from_iter((0..len).map(|at| 1000 - at * at));
            let mut positions = Vec::from_iter((0..29).map(|at| at * 23 % len));
            let mut out = [0; 29];
            assert_eq!(translate(&table, &positions, &mut out), Some(1000));
            assert!(
                out.into_iter()
                    .eq(positions.iter().map(|&at| table[at as usize]))
            );
            positions[11] = len;
            assert_eq!(translate(&table, &positions, &mut out), None);
        }
    }
}
