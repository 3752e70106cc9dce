//! Moves a patch's values: into a line, and from there into a tile.

use core::arch::naked_asm;

/// Copies `count` rows of `len` bytes, `step` apart at `from`, to places `pitch` apart. It takes 7
/// cycles a word if everything is aligned, and as many a byte if not.
///
/// ```text
/// r0 from    r2 count    r4 to       r6 index
/// r1 step    r3 len      r5 pitch    r7 value
/// ```
///
/// # Safety
/// Neither `count` nor `len` is zero, and all the rows may be read and written.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn copy(
    from: *const i8,
    step: isize,
    count: usize,
    len: usize,
    to: *mut i8,
    pitch: usize,
) {
    naked_asm!(
        r"push {{r4-r7, lr}}
        ldr r4, [sp, #20]
        ldr r5, [sp, #24]
        movs r6, r0
        .irp other, r1, r3, r4, r5
        orrs r6, \other
        .endr
        lsls r6, r6, #30
        bne 4f
    2:  movs r6, r3
    3:  subs r6, #4
        ldr r7, [r0, r6]
        str r7, [r4, r6]
        bne 3b
        adds r0, r0, r1
        adds r4, r4, r5
        subs r2, #1
        bne 2b
        pop {{r4-r7, pc}}
    4:  movs r6, r3
    5:  subs r6, #1
        ldrb r7, [r0, r6]
        strb r7, [r4, r6]
        bne 5b
        adds r0, r0, r1
        adds r4, r4, r5
        subs r2, #1
        bne 4b
        pop {{r4-r7, pc}}",
    )
}

/// Puts values into one slot of a tile, which is words as `[pair of taps][pair of pixels][tap]`. An
/// even slot starts its words, at 5.25 cycles a value, and the next adds their top halves, at 9.25.
///
/// ```text
/// r0 values    r2, r3 zero and one    r6, r7 words
/// r1 tile      r4, r5 two values      r12 the values' end
/// ```
///
/// # Safety
/// `quads` is not zero, both `values` and `tile` have so many, and `slot` is below 4.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn spread(values: *const i8, tile: *mut i32, quads: usize, slot: usize) {
    naked_asm!(
        "push {{r4-r7, lr}}
        lsls r2, r2, #2
        adds r2, r2, r0
        mov r12, r2
        lsrs r4, r3, #1
        lsls r4, r4, #3
        adds r1, r1, r4
        lsrs r3, r3, #1
        movs r2, #0
        movs r3, #1
        bcs 3f
    2:  .rept 2
        ldrsb r4, [r0, r2]
        ldrsb r5, [r0, r3]
        adds r0, #2
        stm r1!, {{r4, r5}}
        adds r1, #8
        .endr
        cmp r0, r12
        bne 2b
        pop {{r4-r7, pc}}
    3:  .rept 2
        ldrsb r4, [r0, r2]
        ldrsb r5, [r0, r3]
        adds r0, #2
        lsls r4, r4, #16
        lsls r5, r5, #16
        ldr r6, [r1]
        ldr r7, [r1, #4]
        adds r4, r4, r6
        adds r5, r5, r7
        stm r1!, {{r4, r5}}
        adds r1, #8
        .endr
        cmp r0, r12
        bne 3b
        pop {{r4-r7, pc}}",
    )
}
