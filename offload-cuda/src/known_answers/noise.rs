//! The operands of the known answers.

/// Bytes with no short period, so that a kernel which mixes up rows or lanes gives another result.
pub(super) fn noise(len: usize) -> impl Iterator<Item = u8> {
    (0..len as u32).map(|i| (i.wrapping_mul(i).wrapping_mul(0x9e37_79b1) >> 24) as u8)
}
