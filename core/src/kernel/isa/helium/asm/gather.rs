//! Copies rows of several pixels' windows into their patches. A row of up to 16 bytes takes 6 cycles,
//! and a longer one 10, and 3 for each chunk.
//!
//! ```text
//! r0      frame          r4, r5  steps between pixels     r9, r12  steps between rows
//! r1, r2  from and to    r6, r7  from and to, further on  r10      rows
//! r3      pixels left    r8      rows left                r11      a row's length
//! ```

use core::arch::naked_asm;

/// In the order that the routine loads it.
#[repr(C)]
pub(crate) struct Frame {
    pub(crate) pixel_step: isize,
    /// The bytes between patches.
    pub(crate) patch: usize,
    pub(crate) row_step: isize,
    pub(crate) rows: usize,
    pub(crate) len: usize,
    /// The bytes between a patch's rows.
    pub(crate) pitch: usize,
}

/// # Safety
/// `pixels`, `rows` and `len` are positive. Each row of each pixel has `len` bytes on both sides.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn gather(frame: &Frame, from: *const i8, to: *mut i8, pixels: usize) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r4-r11, lr}}",
        "ldm r0, {{r4, r5, r9-r12}}",
        "cmp r11, #16",
        "bls 5f",
        "2:", // Each pixel.
        "mov r8, r10",
        "push {{r1, r2}}",
        "3:", // Each row.
        "mov r6, r1",
        "mov r7, r2",
        "dlstp.8 lr, r11",
        "4:", // Each chunk.
        "vldrb.u8 q0, [r6], #16",
        "vstrb.8 q0, [r7], #16",
        "letp lr, 4b",
        "add r1, r9",
        "add r2, r12",
        "subs r8, #1",
        "bne 3b",
        "pop {{r1, r2}}",
        "add r1, r4",
        "add r2, r5",
        "subs r3, #1",
        "bne 2b",
        "pop {{r4-r11, pc}}",
        "5:", // Rows of one chunk share a predicate.
        "vctp.8 r11",
        "6:", // Each pixel.
        "mov r6, r1",
        "mov r7, r2",
        "dls lr, r10",
        "7:", // Each row.
        "vpstt",
        "vldrbt.u8 q0, [r6]",
        "vstrbt.8 q0, [r7]",
        "add r6, r9",
        "add r7, r12",
        "le lr, 7b",
        "add r1, r4",
        "add r2, r5",
        "subs r3, #1",
        "bne 6b",
        "pop {{r4-r11, pc}}",
    );
}
