//! Four filters by four pixels: 168 cycles for 64 multiply-adds, and about 10 for each output.
//!
//! ```text
//! a0 - a3  patches, then outputs     t0 - t3  a value of each pixel
//! a4       weights                   t4, t5   products
//! a5       a weight, or the frame    s0 - s11, a6, a7, t6, ra  accs, four for each lane
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use super::{COMPRESSED, SAVED};
use crate::kernel::isa::rv32::format::PIXELS;
use crate::kernel::isa::rv32::format::requantize::OutputRange;
use crate::kernel::isa::rv32::format::scaling::ACC_SHIFT;

/// The operands of [`multiply`].
#[repr(C)]
pub(crate) struct Frame {
    pub(crate) patches: [*const i8; PIXELS],
    pub(crate) outputs: [*mut i8; PIXELS],
    /// The values in a patch.
    pub(crate) depth: usize,
    pub(crate) range: OutputRange,
}

/// An instance of [`multiply`].
pub(crate) type Routine = unsafe extern "C" fn(&Frame, *const i32, usize);

macro_rules! start_from_bias {
    ($lane:literal, $first:literal, $($other:literal),+) => {
        lines! {
            ["lw ", $first, ", 4 * ", $lane, "(a4)"]
            $(["mv ", $other, ", ", $first])+
        }
    };
}

/// Multiplies the values by the weight in a5, and loads the next. After the last, that is a byte of scaling.
macro_rules! multiply_lane {
    ($lane:literal, $a:literal, $b:literal, $c:literal, $d:literal) => {
        multiply_four!($a, $b, $c, $d, r"lb a5, 17 + 4 * \tap + ", $lane, "(a4)")
    };
}

/// Requantises and stores a lane. t0 to t2 hold `OutputRange`, and t3 to t5 get the mantissa, addend and shift.
macro_rules! store_lane {
    ($lane:literal, $a:literal, $b:literal, $c:literal, $d:literal) => {
        lines! {
            ["lbu t5, 32 + ", $lane, "(a4)"]
            ["lw t3, 16 + 4 * ", $lane, "(a4)"]
            ["sll t4, t2, t5; addi t4, t4, 1; addi t5, t5, 1"]
            [requantize!("{relu}", $a, "a0", $lane)]
            [requantize!("{relu}", $b, "a1", $lane)]
            [requantize!("{relu}", $c, "a2", $lane)]
            [requantize!("{relu}", $d, "a3", $lane)]
        }
    };
}

/// Multiplies the patches by panels, and stores the outputs. `RELU` says that the zero point is the lowest.
///
/// # Safety
/// `channels` and the frame's `depth` are positive multiples of four. Each patch has `depth` values and each
/// output `channels` bytes. `panels` has that many lanes of that depth, with scalings of their own.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn multiply<const RELU: bool>(
    frame: &Frame,
    panels: *const i32,
    channels: usize,
) {
    naked_asm!(
        enter!(80),
        "lw t0, {patches}(a0)",
        "lw t1, {depth}(a0)",
        "add t0, t0, t1",
        "sw t0, {PATCH_END}(sp)",
        "sw a0, {FRAME}(sp)",
        "sw a2, {CHANNELS}(sp)",
        "sw zero, {DONE}(sp)",
        "mv a4, a1",
        "mv a5, a0",
        "2:", // Each panel.
        ".irp n, 0, 1, 2, 3",
        r"lw a\n, {patches} + 4 * \n(a5)",
        ".endr",
        each_lane!(start_from_bias),
        "lb a5, 16(a4)",
        "3:", // Each four taps. a4 stays the biases' length behind them.
        ".irp tap, 0, 1, 2, 3",
        r"lb t0, \tap(a0); lb t1, \tap(a1); lb t2, \tap(a2); lb t3, \tap(a3)",
        each_lane!(multiply_lane),
        ".endr",
        "lw t4, {PATCH_END}(sp)",
        "addi a0, a0, 4; addi a1, a1, 4; addi a2, a2, 4; addi a3, a3, 4; addi a4, a4, 16",
        "bne a0, t4, 3b",
        "lw a5, {FRAME}(sp)",
        "lw t4, {DONE}(sp)",
        ".irp n, 0, 1, 2, 3",
        r"lw a\n, {outputs} + 4 * \n(a5)",
        ".endr",
        "lw t0, {min}(a5); lw t1, {max}(a5); lw t2, {centre}(a5)",
        "add a0, a0, t4; add a1, a1, t4; add a2, a2, t4; add a3, a3, t4",
        each_lane!(store_lane),
        "lw t4, {DONE}(sp)",
        "lw t5, {CHANNELS}(sp)",
        "addi a4, a4, 36",
        "addi t4, t4, 4",
        "sw t4, {DONE}(sp)",
        "bne t4, t5, 2b",
        leave!(80),
        relu = const RELU as u8,
        COMPRESSED = const COMPRESSED,
        ACC_SHIFT = const ACC_SHIFT,
        FRAME = const SAVED,
        PATCH_END = const SAVED + 4,
        CHANNELS = const SAVED + 8,
        DONE = const SAVED + 12,
        patches = const offset_of!(Frame, patches),
        outputs = const offset_of!(Frame, outputs),
        depth = const offset_of!(Frame, depth),
        min = const offset_of!(Frame, range.min),
        max = const offset_of!(Frame, range.max),
        centre = const offset_of!(Frame, range.centre),
    );
}
