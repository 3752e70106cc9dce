//! One row by eight filters, with two MACs in each multiplication: 41 cycles for a step of 16, and 75 to split a run.
//!
//! ```text
//! r0 blocks    r2 a value    r4-r6 weights      r8, r10 sums of even filters    r12 the sum of values
//! r1 values    r3 the mask   r7 the run's ends  r9, r11 sums of odd filters     lr the totals
//! ```
//!
//! The mask is also the index that a signed load needs, so r1 stays that far behind.

use crate::kernel::nest::int8::scalar::WORD_OFFSET;
use crate::kernel::nest::int8::scalar::filter_pairs::{BLOCK_STEPS, EVEN_BYTES, ODD_OFFSET, Totals};

macro_rules! multiply {
    ($word:literal, $even:literal, $odd:literal) => {
        concat!(
            "lsrs r6, ",
            $word,
            ", #8; muls r6, r2, r6; add ",
            $odd,
            ", r6\n",
            "ands ",
            $word,
            ", r3; muls ",
            $word,
            ", r2, ",
            $word,
            "; add ",
            $even,
            ", ",
            $word
        )
    };
}

/// Adds the word in r2 and its top half, which it leaves there, to the totals that r6 reads and r3 writes.
macro_rules! split {
    () => {
        "ldm r6!, {{r4, r5}}
        adds r4, r4, r2
        lsrs r2, r2, #16
        adds r5, r5, r2
        stm r3!, {{r4, r5}}"
    };
}

/// # Safety
/// `steps` is not zero, `blocks` has so many, and `values` has two for each.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn accumulate(
    blocks: *const i32,
    values: *const i8,
    steps: usize,
    totals: &mut Totals,
) {
    core::arch::naked_asm!(
        save!(),
        "push {{r2}}
        mov lr, r3
        ldr r3, ={EVEN_BYTES}
        subs r1, r1, r3",
        // Each block. Its last step ends a run, whatever the word says.
        "2: ldm r0!, {{r7}}
        movs r3, #1
        orrs r7, r3
        subs r2, #{BLOCK_STEPS}
        str r2, [sp]
        bge 3f
        rsbs r2, r2, #0
        lsls r7, r2",
        // Each run.
        "3: adr r2, 6f
        ldm r2, {{r2, r3, r4}}
        mov r8, r2
        mov r10, r2
        mov r9, r4
        mov r11, r4
        movs r2, #0
        mov r12, r2
    4:  .rept 2
        ldrsb r2, [r1, r3]
        adds r1, #1
        add r12, r2
        ldm r0!, {{r4, r5}}",
        multiply!("r4", "r8", "r9"),
        multiply!("r5", "r10", "r11"),
        ".endr
        lsls r7, r7, #1
        bcc 4b",
        // Takes out the 128 in each byte.
        r"mov r2, r12
        rsbs r2, r2, #0
        lsls r2, r2, #7
        lsls r3, r2, #16
        adds r3, r3, r2
        lsls r2, r2, #8
        adds r2, r2, r3
        add r8, r3
        add r10, r3
        add r9, r2
        add r11, r2
        mov r3, lr
        mov r6, lr
        mov r2, r8",
        split!(),
        "lsls r2, r2, #8; mov r4, r9; subs r2, r4, r2",
        split!(),
        "mov r2, r10",
        split!(),
        "lsls r2, r2, #8; mov r4, r11; subs r2, r4, r2",
        split!(),
        "cmp r7, #0
        bne 3b
        ldr r2, [sp]
        cmp r2, #0
        bgt 2b
        add sp, #4",
        restore!(),
        "pop {{pc}}
        .p2align 2
    6:  .word {WORD_OFFSET}, {EVEN_BYTES}, {ODD_OFFSET}
        .ltorg",
        BLOCK_STEPS = const BLOCK_STEPS,
        EVEN_BYTES = const EVEN_BYTES,
        WORD_OFFSET = const WORD_OFFSET,
        ODD_OFFSET = const ODD_OFFSET as u32,
    )
}
