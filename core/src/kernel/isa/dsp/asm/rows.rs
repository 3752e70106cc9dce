//! Moves short rows of bytes, at any alignment. A call of `memcpy` for each would cost more than the row.

use core::arch::asm;

/// `count` rows of `len` adjacent bytes, `step` apart.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub(crate) from: *const i8,
    pub(crate) step: isize,
    pub(crate) count: usize,
    pub(crate) len: usize,
}

/// Copies the rows to places `pitch` bytes apart.
///
/// # Safety
/// Neither count is zero, the rows may be read, and their places written.
#[inline(always)]
pub(crate) unsafe fn copy(rows: Rows, to: *mut i8, pitch: usize) {
    // SAFETY: it reads and writes just what the caller promised.
    unsafe {
        asm!(
            "2:", // Each row, from its end. The word at its start may cover part of the next.
            "subs {at}, {len}, #4",
            "blo 4f",
            "beq 6f",
            "3:",
            "ldr {value}, [{from}, {at}]",
            "str {value}, [{to}, {at}]",
            "subs {at}, #4",
            "bhi 3b",
            "6:",
            "ldr {value}, [{from}]",
            "str {value}, [{to}]",
            "5:",
            "add {from}, {step}",
            "add {to}, {pitch}",
            "subs {count}, #1",
            "bne 2b",
            "b 8f",
            "4:", // A row shorter than a word.
            "subs {at}, {len}, #1",
            "7:",
            "ldrb {value}, [{from}, {at}]",
            "strb {value}, [{to}, {at}]",
            "subs {at}, #1",
            "bhs 7b",
            "b 5b",
            "8:",
            from = inout(reg) rows.from => _,
            to = inout(reg) to => _,
            count = inout(reg) rows.count => _,
            len = in(reg) rows.len,
            step = in(reg) rows.step,
            pitch = in(reg) pitch,
            at = out(reg) _,
            value = out(reg) _,
            options(nostack),
        );
    }
}
