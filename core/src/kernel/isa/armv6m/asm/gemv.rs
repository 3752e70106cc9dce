//! One pixel by four filters at a time: 4.7 cycles a MAC.
//!
//! ```text
//! r0 taps      r2 four weights    r4-r7 four values    r12 the values' end
//! r1 values    r3 product         r8-r11 totals
//! ```

use core::mem::offset_of;

use super::{Frame, common, own};

#[repr(C)]
pub(crate) struct Pixel {
    /// Four mantissas for all panels, or null if each has its own.
    pub(crate) shared: *const i32,
    pub(crate) output: *mut i8,
    pub(crate) output_end: *mut i8,
}

/// `IS_FOR_TILES` says that the panels are a tile's, whose biases expect one added to the values of odd taps.
///
/// # Safety
/// The source is whole quads of values. The panels are as deep, and cover the output, which is not empty.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn multiply<const IS_FOR_TILES: bool>(frame: Frame<Pixel>) {
    routine!(
        [
            r"2: ldr r2, [sp, #{source_end}]
            mov r12, r2
            ldr r1, [sp, #{source}]
            movs r2, #0
            .irp total, r8, r9, r10, r11
            mov \total, r2
            .endr
        3:  movs r2, #0
            movs r3, #1
            ldrsb r4, [r1, r2]
            ldrsb r5, [r1, r3]
            adds r1, #2
            ldrsb r6, [r1, r2]
            ldrsb r7, [r1, r3]
            adds r1, #2
            .if {odd}; adds r5, #1; adds r7, #1; .endif
            .irp total, r8, r9, r10, r11
            ldm r0!, {{r2}}
            sxtb r3, r2
            muls r3, r4, r3
            add \total, r3
            asrs r3, r2, #24
            muls r3, r5, r3
            add \total, r3
            rev16 r2, r2
            sxtb r3, r2
            muls r3, r6, r3
            add \total, r3
            asrs r3, r2, #24
            muls r3, r7, r3
            add \total, r3
            .endr
            cmp r1, r12
            bne 3b

            ldr r1, [sp, #{max}]
            ldr r6, [sp, #{zero_point}]
            ldr r7, [sp, #{output}]
            ldr r5, [sp, #{shared}]
            cmp r5, #0
            bne 4f
            movs r5, r0
            adds r5, #16
        4:  movs r2, #16
            adds r2, r2, r0
            mov r12, r2
            .irp lane, 0
        8:  mov r2, r8
            mov r8, r9
            mov r9, r10
            mov r10, r11",
            requantize_lane!(),
            "strb r4, [r7]
            adds r7, #1
            ldr r3, [sp, #{output_end}]
            cmp r7, r3
            beq 90f
            adds r0, #4
            adds r5, #4
            cmp r0, r12
            bne 8b
            str r7, [sp, #{output}]
            ldr r3, [sp, #{shared}]
            cmp r3, #0
            bne 9f
            adds r0, #16
        9:  b 2b",
            lane_detour!(),
            ".endr",
        ],
        odd = IS_FOR_TILES as u8,
        shared = own(offset_of!(Pixel, shared)),
        output = own(offset_of!(Pixel, output)),
        output_end = own(offset_of!(Pixel, output_end)),
    )
}
