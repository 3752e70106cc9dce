//! Widens patches into a tile, at any alignment: under 2 cycles a value, 6 more a row and 19 a pixel. A patch
//! that is one row of whole eights takes just 9 more.
//!
//! ```text
//! r0  patch     r2  output    r4  from    r6  rows left    r8 - r10  values            r12  from a row's end to the next
//! r1  slot      r3  pixels    r5  to      r7  words left   r11       words in a row    lr   to the next slot
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use super::SAVED;

/// Patches of `rows` rows of `len` adjacent bytes. Steps are in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub(crate) from: *const i8,
    pub(crate) pixel_step: isize,
    pub(crate) row_step: isize,
    pub(crate) rows: usize,
    pub(crate) len: usize,
}

impl Source {
    /// One patch in a buffer, if it is there and is not empty.
    #[inline(always)]
    pub(crate) fn lined_up(buffer: &[i32], rows: usize, len: usize) -> Option<Self> {
        let source = Self { from: buffer.as_ptr().cast(), pixel_step: 0, row_step: len as isize, rows, len };
        (1..=size_of_val(buffer)).contains(&rows.checked_mul(len)?).then_some(source)
    }

    /// The patches from `pixel` on.
    #[inline(always)]
    pub(crate) fn at(self, pixel: usize) -> Self {
        Self { from: self.from.wrapping_offset(self.pixel_step.wrapping_mul(pixel as isize)), ..self }
    }
}

#[repr(C)]
struct Frame {
    from: *const i8,
    slot: *mut i32,
    output: *mut i8,
    pixels: usize,
    next_slot: usize,
    pair_bytes: usize,
    pixel_step: isize,
    output_step: isize,
    row_step: isize,
    rows: usize,
    quads: usize,
    rest: usize,
}

/// Puts `pixels` patches, and the addresses of their outputs, into a tile from its pixel `first` on.
///
/// # Safety
/// No count is zero, and the patches may be read. The tile has those pixels, in pairs of `pair_words` that are deep enough.
#[inline(always)]
pub(crate) unsafe fn widen(
    Source { from, pixel_step, row_step, rows, len }: Source,
    (output, output_step): (*mut i8, isize),
    (tile, pair_words): (*mut i32, usize),
    [first, pixels]: [usize; 2],
) {
    let (slot, pair_bytes) = (tile.wrapping_add(first / 2 * pair_words + first % 2), 4 * pair_words);
    let next_slot = if first.is_multiple_of(2) { 4 } else { pair_bytes - 4 };
    let (quads, rest) = (len / 4, len % 4);
    // SAFETY: the caller's promise.
    unsafe {
        routine(Frame {
            from,
            slot,
            output,
            pixels,
            next_slot,
            pair_bytes,
            pixel_step,
            output_step,
            row_step,
            rows,
            quads,
            rest,
        });
    }
}

/// Widens r7 times two words from `$from` to r5.
#[rustfmt::skip]
macro_rules! widen_eights {
    ($from:literal) => {
        concat!(
            "5:\n",
            "ldr r9, [", $from, ", #4]\n",
            "ldr r8, [", $from, "], #8\n",
            "sxtb16 r10, r9, ror #8\n",
            "sxtb16 r9, r9\n",
            "str r9, [r5, #16]\n",
            "str r10, [r5, #24]\n",
            "sxtb16 r10, r8, ror #8\n",
            "sxtb16 r8, r8\n",
            "str r10, [r5, #8]\n",
            "str r8, [r5], #32\n",
            "subs r7, #1\n",
            "bne 5b\n",
        )
    };
}

#[unsafe(naked)]
unsafe extern "C" fn routine(frame: Frame) {
    naked_asm!(
        enable_dsp!(),
        "push {{r4-r11, lr}}",
        "ldr lr, [sp, #{next_slot}]",
        "ldr r11, [sp, #{quads}]",
        "ldr r12, [sp, #{row_step}]",
        "ldr r6, [sp, #{rows}]",
        "ldr r7, [sp, #{rest}]",
        "sub r12, r12, r11, lsl #2",
        "and r4, r11, #1",
        "orrs r4, r7",
        "it eq",
        "cmpeq r6, #1",
        "bne 2f",
        "ldr r4, [sp, #{pixel_step}]",
        "ldr r6, [sp, #{output_step}]",
        "ldr r12, [sp, #{pair_bytes}]",
        "sub r4, r4, r11, lsl #2",
        "20:", // Each pixel that is one row of whole eights.
        "mov r5, r1",
        "str r2, [r5], #8",
        "lsr r7, r11, #1",
        widen_eights!("r0"),
        "add r0, r4",
        "add r2, r6",
        "add r1, lr",
        "sub lr, r12, lr",
        "subs r3, #1",
        "bne 20b",
        "pop {{r4-r11, pc}}",

        "2:", // Each other pixel.
        "mov r5, r1",
        "str r2, [r5], #8",
        "mov r4, r0",
        "3:", // Each row: an odd word first, then two at a time.
        "lsrs r7, r11, #1",
        "bcs 4f",
        "beq 6f",
        "30:",
        widen_eights!("r4"),
        "6:",
        "add r4, r12",
        "subs r6, #1",
        "bne 3b",
        "ldr r7, [sp, #{rest}]",
        "ldr r10, [sp, #{row_step}]",
        "cbz r7, 9f",
        "mov r9, #2", // A halfword is 2 bytes from the next, and then 6.
        "7:", // Each column that is left over, from the last.
        "ldr r6, [sp, #{rows}]",
        "add r4, r0, r11, lsl #2",
        "add r4, r7",
        "8:",
        "ldrsb r8, [r4, #-1]",
        "add r4, r10",
        "strh r8, [r5]",
        "add r5, r9",
        "eor r9, #4",
        "subs r6, #1",
        "bne 8b",
        "subs r7, #1",
        "bne 7b",
        "9:",
        "ldr r4, [sp, #{pixel_step}]",
        "ldr r5, [sp, #{output_step}]",
        "ldr r6, [sp, #{rows}]",
        "ldr r7, [sp, #{pair_bytes}]",
        "add r0, r4",
        "add r2, r5",
        "add r1, lr",
        "sub lr, r7, lr",
        "subs r3, #1",
        "bne 2b",
        "pop {{r4-r11, pc}}",
        "4:",
        "ldr r8, [r4], #4",
        "sxtb16 r10, r8, ror #8",
        "sxtb16 r8, r8",
        "str r10, [r5, #8]",
        "str r8, [r5], #16",
        "beq 6b",
        "b 30b",
        next_slot = const SAVED - 16 + offset_of!(Frame, next_slot),
        pair_bytes = const SAVED - 16 + offset_of!(Frame, pair_bytes),
        pixel_step = const SAVED - 16 + offset_of!(Frame, pixel_step),
        output_step = const SAVED - 16 + offset_of!(Frame, output_step),
        row_step = const SAVED - 16 + offset_of!(Frame, row_step),
        rows = const SAVED - 16 + offset_of!(Frame, rows),
        quads = const SAVED - 16 + offset_of!(Frame, quads),
        rest = const SAVED - 16 + offset_of!(Frame, rest),
    );
}
