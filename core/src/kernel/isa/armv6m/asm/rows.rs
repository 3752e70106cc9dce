//! Moves a patch's values: into a line, and from there into a tile.

use core::arch::naked_asm;

use crate::kernel::nest::int8::scalar::pixel_pairs::Pair;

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

/// Puts two patches into a tile, which is words as `[pair of taps][pair of pixels][tap]`, with one added to the values of
/// odd taps. It takes 5.5 cycles a value.
///
/// ```text
/// r0, r2 the rows' ends    r3 index, up to zero    r7 one in each half    lr rows left
/// r1 tile                  r4-r6 values            r12 the pair
/// ```
///
/// # Safety
/// The rows may be read, and `tile` is a pair's first word in a tile that has room for their values.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn spread(pair: &Pair, tile: *mut i32) {
    macro_rules! next_row {
        ($then:literal) => {
            concat!(
                "mov r5, lr
                subs r5, #1
                beq 6f
                mov lr, r5
                mov r5, r12
                ldr r3, [r5, #{len}]
                ldr r5, [r5, #{row_step}]
                adds r0, r0, r5
                adds r2, r2, r5
                rsbs r3, r3, #0
                b ",
                $then
            )
        };
    }
    naked_asm!(
        "push {{r4-r7, lr}}
        mov r12, r0
        ldm r0, {{r0, r2, r3, r4}}
        mov lr, r4
        adds r0, r0, r3
        adds r2, r2, r3
        rsbs r3, r3, #0
        movs r7, #1
        lsls r7, r7, #16
        adds r7, #1
    2:  ldrsb r4, [r0, r3]
        ldrsb r5, [r2, r3]
        lsls r5, r5, #16
        adds r4, r4, r5
        adds r3, #1
        beq 4f
    3:  ldrsb r5, [r0, r3]
        ldrsb r6, [r2, r3]
        lsls r6, r6, #16
        adds r5, r5, r6
        adds r5, r5, r7
        stm r1!, {{r4, r5}}
        adds r1, #8
        adds r3, #1
        bne 2b",
        next_row!("2b"),
        "4: str r4, [r1]",
        next_row!("3b"),
        "6: pop {{r4-r7, pc}}",
        len = const core::mem::offset_of!(Pair, len),
        row_step = const core::mem::offset_of!(Pair, row_step),
    )
}
