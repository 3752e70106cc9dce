//! The steps of the matrix products in the Cortex-M7's order, with the registers of their routines. Each has the
//! instructions and the bytes of the step that it replaces, so a jump into a loop lands alike. Cycles are llvm-mca's.

/// A step of `gemm`: 8 cycles where the other order takes 12, or 11 for 15 with `FULL` weights.
///
/// Its last two products are made during the next step's loads, so only r4 is free in between. `$is_first` says that there
/// are none to make.
#[rustfmt::skip]
macro_rules! dual_gemm_step {
    ($is_first:literal, $at:literal, $width:literal, $last:literal, $from0:literal, $from1:literal, $from3:literal) => {
        concat!(
            "ldr.n r4, [r0, #", $at, "]\n",
            ".if ", $is_first, "; mov r8, r12; .else; smlad r8, r5, r2, r8; .endif\n",
            "ldr.n r2, [r1, #", $at, "]\n",
            ".if !", $is_first, "; smlad r12, r5, r3, r12; .endif\n",
            "ldr", $width, " r3, [r1, #", $at, " + 4]", $last, "\n",
            ".if {full}\n",
            "sxtb16 r5, r4, ror #8\n",
            "sxtb16 r4, r4\n",
            "smlad r7, r5, r2, ", $from1, "\n",
            "smlad r11, r5, r3, r11\n",
            "ldr", $width, " r5, [r0, #", $at, " + 4]", $last, "\n",
            "smlad r6, r4, r2, ", $from0, "\n",
            "smlad r10, r4, r3, r10\n",
            "sxtb16 r4, r5, ror #8\n",
            "sxtb16 r5, r5\n",
            "smlad r9, r4, r2, ", $from3, "\n",
            "smlad lr, r4, r3, lr\n",
            ".else\n",
            "smlad r7, r4, r2, ", $from1, "\n",
            "ldr", $width, " r5, [r0, #", $at, " + 4]", $last, "\n",
            "smlad r11, r4, r3, r11\n",
            "sxtb16 r4, r4\n",
            "smlad r9, r5, r2, ", $from3, "\n",
            "smlad lr, r5, r3, lr\n",
            "sxtb16 r5, r5\n",
            "smlad r6, r4, r2, ", $from0, "\n",
            "smlad r10, r4, r3, r10\n",
            ".endif\n",
        )
    };
}

/// Step `\step` of `winograd`: 8 cycles for 11. Its last two products are made in the next step of the turn, from r3 to r5.
macro_rules! dual_winograd_step {
    () => {
        r"ldr.w r2, [r1, #{BLOCK_BYTES} * \step]
        .if \step; smlad r9, r4, r3, r9; .endif
        ldr.n r4, [r0, #8 * \step + 4]
        .if \step; smlad lr, r5, r3, lr; .endif
        .if \step == 7; ldr r5, [r0, #64]!; .else; ldr.n r5, [r0, #8 * \step + 8]; .endif
        smlad r6, r4, r2, r6
        ldr.w r3, [r1, #{BLOCK_BYTES} * \step + 4]
        smlad r10, r5, r2, r10
        ldr.w r2, [r1, #{BLOCK_BYTES} * \step + 8]
        smlad r7, r4, r3, r7
        smlad r11, r5, r3, r11
        ldr.w r3, [r1, #{BLOCK_BYTES} * \step + 12]
        smlad r8, r4, r2, r8
        smlad r12, r5, r2, r12
        .if \step == 7; smlad r9, r4, r3, r9; smlad lr, r5, r3, lr; .endif"
    };
}

/// Quad `\quad` of `widened`: 18 cycles for 28.
macro_rules! dual_widened_quad {
    () => {
        r"ldr.n r3, [r0, #32 * (\quad % 3) + 4]
        ldr.n r2, [r1, #8 * \quad + 4]
        ldr.n r4, [r0, #32 * (\quad % 3) + 8]
        smlad r7, r3, r2, r7;   uxtb16 r3, r3
        smlad r9, r4, r2, r9;   ldr.n r5, [r0, #32 * (\quad % 3) + 12]
        smlad r6, r3, r2, r6;   uxtb16 r4, r4
        smlad r11, r5, r2, r11; ldr.n r3, [r0, #32 * (\quad % 3) + 16]
        smlad r8, r4, r2, r8;   uxtb16 r5, r5
        smlad lr, r3, r2, lr;   uxtb16 r3, r3
        smlad r10, r5, r2, r10; ldr.n r5, [r0, #32 * (\quad % 3) + 20]
        smlad r12, r3, r2, r12
        .if \quad == 5; ldr r4, [r1, #48]!; .else; ldr.n r4, [r1, #8 * \quad + 8]; .endif
        ldr.n r2, [r0, #32 * (\quad % 3) + 24]
        smlad r7, r5, r4, r7;   uxtb16 r5, r5
        smlad r9, r2, r4, r9;   ldr.n r3, [r0, #32 * (\quad % 3) + 28]
        smlad r6, r5, r4, r6;   uxtb16 r2, r2
        smlad r11, r3, r4, r11
        .if (\quad % 3) == 2; ldr r5, [r0, #96]!; .else; ldr.n r5, [r0, #32 * (\quad % 3) + 32]; .endif
        smlad r8, r2, r4, r8;   uxtb16 r3, r3
        smlad lr, r5, r4, lr;   uxtb16 r5, r5
        smlad r10, r3, r4, r10
        smlad r12, r5, r4, r12"
    };
}
