//! The assembly. Each routine takes a [`Frame`] by value: the ABI puts its first four words in
//! registers and the rest on the stack, so pushing those four makes it a place to keep loop state.
//!
//! Only r0 to r7 can load and multiply, so totals live in the others. Cycle counts are for a
//! Cortex-M0+ with no wait states and the one-cycle multiplier.

/// Saves the nine registers that the ABI preserves.
macro_rules! save {
    () => {
        "push {{r4-r7, lr}}
        mov r4, r8
        mov r5, r9
        mov r6, r10
        mov r7, r11
        push {{r4-r7}}"
    };
}

/// Undoes `save`, but leaves the return address on the stack.
macro_rules! restore {
    () => {
        "pop {{r4-r7}}
        mov r8, r4
        mov r9, r5
        mov r10, r6
        mov r11, r7
        pop {{r4-r7}}"
    };
}

/// A routine's body between saving and restoring registers, with the names that all routines share. It may ask for `locals`,
/// in bytes, at the stack pointer.
///
/// The body ends by going to label 90. It may call label 91, which takes an accumulator in r2, a bias and
/// shift in r3 and a mantissa in r4, puts the output in r4, and keeps all other registers but lr.
macro_rules! routine {
    ([$($body:tt)*] $($names:tt)*) => { routine!(locals = 0, [$($body)*] $($names)*) };
    (locals = $locals:expr, [$($body:expr),* $(,)?] $(, $name:ident = $value:expr)* $(,)?) => {
        core::arch::naked_asm!(
            "push {{r0-r3}}",
            save!(),
            ".if {locals} % 8; .error \"a call into Rust needs a stack that is aligned to 8 bytes\"; .endif",
            ".if {locals}; sub sp, #{locals}; .endif",
            $($body,)*
            "90: /* Not every body needs {max}, {floor} and {shift_bits}. */",
            ".if {locals}; add sp, #{locals}; .endif",
            restore!(),
            "pop {{r3}}
            add sp, #16
            bx r3
        91: push {{r0-r3, lr}}
            movs r0, r3
            movs r1, r4
            mov r4, r12
            add r3, sp, #20 + {zero_point}
            bl {requantize}
            mov r12, r4
            movs r4, r0
            pop {{r0-r3, pc}}",
            requantize = sym crate::kernel::isa::armv6m::format::requantize::requantize,
            locals = const $locals,
            source = const $locals + common(offset_of!(Frame<()>, source)),
            source_end = const $locals + common(offset_of!(Frame<()>, source_end)),
            zero_point = const $locals + common(offset_of!(Frame<()>, range.zero_point)),
            max = const $locals + common(offset_of!(Frame<()>, range.max)),
            floor = const $locals + common(offset_of!(Frame<()>, range.floor)),
            shift_bits = const crate::kernel::isa::armv6m::format::scaling::SHIFT_BITS,
            fraction_bits = const crate::kernel::isa::armv6m::format::scaling::FRACTION_BITS,
            $($name = const $value,)*
        )
    };
}

/// Scales the magnitude in r2 by the factor in r4, as `format::requantize` derives it, or goes to `$doubt`. The
/// steps from zero are r4 plus the carry. It spoils r3.
macro_rules! estimate {
    ($doubt:expr) => {
        concat!(
            "adds r3, r2, r4
            muls r4, r2, r4
            adds r3, r3, r4
            eors r3, r4
            lsrs r3, r3, #{fraction_bits} - 1
            bne ",
            $doubt,
            "
            lsrs r4, r4, #{fraction_bits}",
        )
    };
}

/// Prepares `requantize_pixel!` for the bias and shift in r3 and the mantissa in r1. Then r1 is the factor, r6 the zero
/// point, and r12 the least accumulator that surely saturates. It spoils r3 and r4.
macro_rules! start_channel {
    () => {
        "lsls r3, r3, #32 - {shift_bits}
        lsrs r3, r3, #32 - {shift_bits}
        lsrs r1, r3
        movs r4, #1
        lsls r4, r3
        mov r12, r4
        ldr r6, [sp, #{zero_point}]"
    };
}

/// Requantises the accumulator in r2 into r4, and spoils r3. It needs the highest output in r11, and the assembler's
/// `\pixel` for its labels.
macro_rules! requantize_pixel {
    () => {
        concat!(
            r"cmp r2, r12
            bhs 5\pixel\()f
            movs r4, r1
            ",
            estimate!(r"6\pixel\()f"),
            r"
            adcs r4, r6
            cmp r4, r11
            bgt 6\pixel\()f
        7\pixel:"
        )
    };
}

/// The rarer ways through `requantize_pixel!`, for each of `$pixels`. Negative accumulators are half of a layer with no
/// ReLU, so they get an estimate too. The frame's `panels` is where the channel's shift is, `$mantissa` bytes before that.
macro_rules! pixel_detours {
    ($pixels:literal, $mantissa:literal) => {
        concat!(
            ".irp pixel, ",
            $pixels,
            r"
        5\pixel:
            movs r4, r6
            ldr r3, [sp, #{floor}]
            cmp r2, r3
            blt 7\pixel\()b
        6\pixel:
            bl 80f
            b 7\pixel\()b
            .endr
        80: rsbs r2, r2, #0
            cmp r2, r12
            bhs 81f
            movs r4, r1
            ",
            estimate!("81f"),
            "
            movs r3, #0
            adcs r4, r3
            subs r4, r6, r4
            ldr r3, [sp, #{min}]
            cmp r4, r3
            blt 81f
            bx lr
        81: rsbs r2, r2, #0
            ldr r4, [sp, #{panels}]
            ldr r3, [r4]
            ldr r4, [r4, #",
            $mantissa,
            "]
            b 91f"
        )
    };
}

/// Requantises the accumulator in r2, which lacks its bias, into r4. The lane's bias is at `\lane` words
/// from r0, and its mantissa as far from r5. It needs the highest output in r1 and the zero point in r6.
macro_rules! requantize_lane {
    () => {
        concat!(
            r"ldr r3, [r0, #4 * \lane]
            asrs r4, r3, #{shift_bits}
            adds r2, r2, r4
            bmi 5\lane\()f
            lsls r3, r3, #32 - {shift_bits}
            lsrs r3, r3, #32 - {shift_bits}
            movs r4, r2
            lsrs r4, r3
            bne 6\lane\()f
            ldr r4, [r5, #4 * \lane]
            lsrs r4, r3
            ",
            estimate!(r"6\lane\()f"),
            r"
            adcs r4, r6
            cmp r4, r1
            bgt 6\lane\()f
        7\lane:"
        )
    };
}

/// The rarer ways through a `requantize_lane!`.
macro_rules! lane_detour {
    () => {
        r"5\lane:
        movs r4, r6
        ldr r3, [sp, #{floor}]
        cmp r2, r3
        blt 7\lane\()b
    6\lane:
        ldr r3, [r0, #4 * \lane]
        ldr r4, [r5, #4 * \lane]
        bl 91f
        b 7\lane\()b"
    };
}

pub(super) mod add;
pub(super) mod depthwise;
pub(super) mod filter_pairs;
pub(super) mod gemm;
pub(super) mod gemv;
pub(super) mod rows;
pub(super) mod sliding;
pub(super) mod winograd;

use super::format::requantize::Range;

/// What every routine works on, then what is its `own`.
#[repr(C)]
pub(super) struct Frame<T> {
    pub(super) panels: *const i32,
    /// What the weights multiply. It is never empty.
    pub(super) source: *const u8,
    pub(super) source_end: *const u8,
    pub(super) range: Range,
    pub(super) own: T,
}

/// Where a field of the frame is from the stack pointer, past the nine saved registers.
const fn common(offset: usize) -> usize {
    9 * 4 + offset
}

/// The same for a field of `own`.
const fn own(offset: usize) -> usize {
    common(size_of::<Frame<()>>() + offset)
}
