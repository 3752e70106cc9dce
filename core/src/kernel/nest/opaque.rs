//! Keeps the optimiser from rewriting the addresses of a vector kernel.

use core::arch::asm;

/// Hides where a number came from. An optimiser that sees how a tile's addresses are related either
/// derives each from the last, in a chain that takes longer than the multiplications, or spills them all.
#[inline(always)]
pub(super) fn opaque(mut number: usize) -> usize {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {} */", inout(reg) number, options(pure, nomem, nostack, preserves_flags)) };
    number
}
