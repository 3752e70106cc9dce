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

/// Widens each whole word of the rows into a word of its even bytes and a word of its odd ones, in
/// under 2 cycles a byte. Each such pair goes 16 bytes after the last, and each row `16 * pitch`.
///
/// # Safety
/// There is a row, all may be read, and all that this writes from `to` on may be written.
#[inline(always)]
pub(crate) unsafe fn widen(rows: Rows, to: *mut i32, pitch: usize) {
    let quads = rows.len / 4;
    // SAFETY: it reads and writes just what the caller promised.
    unsafe {
        asm!(
            "2:", // Each row: an odd word first, then two at a time.
            "lsrs {pairs}, {quads}, #1",
            "bcc 3f",
            "ldr {a}, [{from}], #4",
            "sxtb16 {even}, {a}",
            "sxtb16 {a}, {a}, ror #8",
            "str {a}, [{to}, #4]",
            "str {even}, [{to}], #16",
            "3:",
            "beq 5f",
            "4:",
            "ldr {b}, [{from}, #4]",
            "ldr {a}, [{from}], #8",
            "sxtb16 {even}, {b}",
            "sxtb16 {b}, {b}, ror #8",
            "str {even}, [{to}, #16]",
            "str {b}, [{to}, #20]",
            "sxtb16 {even}, {a}",
            "sxtb16 {a}, {a}, ror #8",
            "str {a}, [{to}, #4]",
            "str {even}, [{to}], #32",
            "subs {pairs}, #1",
            "bne 4b",
            "5:",
            "add {from}, {from_gap}",
            "add {to}, {to}, {to_gap}, lsl #4",
            "subs {count}, #1",
            "bne 2b",
            from = inout(reg) rows.from => _,
            to = inout(reg) to => _,
            count = inout(reg) rows.count => _,
            quads = in(reg) quads,
            from_gap = in(reg) rows.step.wrapping_sub_unsigned(4 * quads),
            to_gap = in(reg) pitch.wrapping_sub(quads),
            pairs = out(reg) _,
            a = out(reg) _,
            b = out(reg) _,
            even = out(reg) _,
            options(nostack),
        );
    }
}

/// Widens `quads` words from each of two places into a whole tile, in under 2 cycles a byte.
///
/// # Safety
/// `quads` is positive, that many words may be read at each place, and four times as many written.
#[inline(always)]
pub(crate) unsafe fn widen_pair([first, second]: [*const i8; 2], to: *mut i32, quads: usize) {
    // SAFETY: it reads and writes just what the caller promised.
    unsafe {
        asm!(
            "2:",
            "ldr {a}, [{first}], #4",
            "ldr {b}, [{second}], #4",
            "sxtb16 {even}, {b}",
            "sxtb16 {b}, {b}, ror #8",
            "str {even}, [{to}, #8]",
            "str {b}, [{to}, #12]",
            "sxtb16 {even}, {a}",
            "sxtb16 {a}, {a}, ror #8",
            "str {a}, [{to}, #4]",
            "str {even}, [{to}], #16",
            "subs {quads}, #1",
            "bne 2b",
            first = inout(reg) first => _,
            second = inout(reg) second => _,
            to = inout(reg) to => _,
            quads = inout(reg) quads => _,
            a = out(reg) _,
            b = out(reg) _,
            even = out(reg) _,
            options(nostack),
        );
    }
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
