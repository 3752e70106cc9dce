//! One pixel, four channels at a time, through a list of its cells' addresses: 7 cycles a MAC.
//!
//! ```text
//! r0 taps     r2, r3 offset, and one more    r5 four weights    r7 value         r12 the list's end
//! r1 list     r4 cell                        r6 product         r8-r11 totals
//! ```

use core::mem::offset_of;

use super::{Frame, common, own};

#[repr(C)]
pub(crate) struct Channels {
    /// From each listed address to the first channel.
    pub(crate) offset: isize,
    pub(crate) offset_end: isize,
    /// The bytes from the end of one panel to the start of the next.
    pub(crate) gap: usize,
    pub(crate) output: *mut i8,
    pub(crate) output_step: isize,
}

macro_rules! tap {
    () => {
        "ldm r1!, {{r4}}
        ldm r0!, {{r5}}
        ldrsb r7, [r4, r2]
        sxtb r6, r5
        muls r6, r7, r6
        add r8, r6
        ldrsb r7, [r4, r3]
        asrs r6, r5, #24
        muls r6, r7, r6
        add r9, r6
        adds r4, #2
        rev16 r5, r5
        ldrsb r7, [r4, r2]
        sxtb r6, r5
        muls r6, r7, r6
        add r10, r6
        ldrsb r7, [r4, r3]
        asrs r6, r5, #24
        muls r6, r7, r6
        add r11, r6
        cmp r1, r12"
    };
}

/// # Safety
/// The source is addresses, each with whole quads of channels from `offset` to `offset_end`, and one
/// at least. Each quad has a panel as deep as the list with its own mantissas, and four outputs.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn multiply(frame: Frame<Channels>) {
    routine!(
        [
            r"ldr r2, [sp, #{source_end}]
            mov r12, r2
            ldr r2, [sp, #{offset}]
        2:  ldr r1, [sp, #{source}]
            movs r3, #0
            .irp total, r8, r9, r10, r11
            mov \total, r3
            .endr
            adds r3, r2, #1
        3:",
            tap!(),
            "beq 4f",
            tap!(),
            "beq 4f",
            tap!(),
            r"bne 3b

        4:  adds r2, #4
            str r2, [sp, #{offset}]
            ldr r1, [sp, #{max}]
            ldr r6, [sp, #{zero_point}]
            ldr r7, [sp, #{output}]
            movs r5, r0
            adds r5, #16
            .irp lane, 0, 1, 2, 3
            .if \lane == 0
            mov r2, r8
            .elseif \lane == 1
            mov r2, r9
            .elseif \lane == 2
            mov r2, r10
            .else
            mov r2, r11
            .endif",
            requantize_lane!(),
            "strb r4, [r7]
            ldr r3, [sp, #{output_step}]
            adds r7, r7, r3
            .endr
            ldr r2, [sp, #{offset}]
            ldr r3, [sp, #{offset_end}]
            cmp r2, r3
            beq 90f
            str r7, [sp, #{output}]
            ldr r3, [sp, #{gap}]
            adds r0, #32
            adds r0, r0, r3
            b 2b
            .irp lane, 0, 1, 2, 3",
            lane_detour!(),
            ".endr",
        ],
        offset = own(offset_of!(Channels, offset)),
        offset_end = own(offset_of!(Channels, offset_end)),
        gap = own(offset_of!(Channels, gap)),
        output = own(offset_of!(Channels, output)),
        output_step = own(offset_of!(Channels, output_step)),
    )
}
