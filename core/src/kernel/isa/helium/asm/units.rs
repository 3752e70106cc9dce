//! One step of four units of an int8 LSTM, from their recurrent totals on, in about 300 cycles.
//!
//! ```text
//! r0  the next of the frame's terms    r2, r3   the table, and its next entry    q0 - q3  the gates
//! r1  units                            r4 - r7  a scaling                        q4 - q7  spare
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use super::Scaling;
use crate::kernel::nest::int8::LANES;
use crate::op::GATES;
use crate::quant::Multiplier;
use crate::quant::sigmoid::Table;

/// Any multiplier.
#[repr(C)]
pub(crate) struct Factor {
    left_shift: i32,
    rest: Scaling,
}

impl From<Multiplier> for Factor {
    #[inline(always)]
    fn from(multiplier @ Multiplier { exponent, .. }: Multiplier) -> Self {
        Self {
            left_shift: exponent.max(0),
            rest: Multiplier { exponent: exponent.min(0), ..multiplier }.into(),
        }
    }
}

/// In the order that the routine loads it.
#[repr(C)]
pub(crate) struct Frame {
    pub(crate) recurrent: [Factor; GATES],
    /// Takes the forget gate's fraction bits off its product with the cell.
    pub(crate) fraction: Factor,
    pub(crate) to_cell: Factor,
    pub(crate) cell_limits: [i32; 2],
    pub(crate) cell_shift: i32,
    pub(crate) to_hidden: Factor,
    pub(crate) zero_point: i32,
}

/// A lane for each unit.
#[repr(C)]
#[derive(Default)]
pub(crate) struct Units {
    pub(crate) totals: [[i32; LANES]; GATES],
    pub(crate) shares: [[i16; LANES]; GATES],
    pub(crate) cells: [i16; LANES],
    pub(crate) hidden: [i8; LANES],
}

/// Scales `$values` by the frame's next factor.
macro_rules! scale_by_next {
    ($values:literal) => {
        concat!("ldm r0!, {{r4-r7}}\n", "vshl.s32 ", $values, ", r4\n", scale_by!($values, "r5", "r6", "r7"))
    };
}

/// Leaves in q6 the table's value at the size of each of `$x`, which has `$bits` fraction bits. From the last entry on that
/// is r4. `$x` keeps only its sign, in every bit.
#[rustfmt::skip]
macro_rules! interpolate {
    ($x:literal, $bits:literal) => {
        concat!(
            "vabs.s32 q4, ", $x, "\n",
            "vshr.u32 q5, q4, #", $bits, "\n",
            "vmov.i32 q6, #254\n",
            "vcmp.u32 hi, q5, q6\n",
            "vmin.u32 q5, q5, q6\n",
            "vldrh.u32 q6, [r2, q5, uxtw #1]\n",
            "vshr.s32 ", $x, ", ", $x, ", #31\n",
            "vldrh.u32 q7, [r3, q5, uxtw #1]\n",
            "vshl.i32 q5, q5, #", $bits, "\n",
            "vsub.i32 q4, q4, q5\n",
            "vsub.i32 q7, q7, q6\n",
            "vmul.i32 q7, q7, q4\n",
            "vshl.i32 q6, q6, #", $bits, "\n",
            "vadd.i32 q6, q6, q7\n",
            "vpst\n",
            "vdupt.32 q6, r4\n",
        )
    };
}

/// As `sigmoid::logistic`. Flipping 25 bits takes a value from `2^25 - 1`.
#[rustfmt::skip]
macro_rules! logistic {
    ($x:literal) => {
        concat!(
            "mov r4, #0x7fff\n",
            "lsls r4, #10\n",
            interpolate!($x, "9"),
            "vshr.u32 ", $x, ", ", $x, ", #7\n",
            "veor ", $x, ", ", $x, ", q6\n",
            "vrshr.s32 ", $x, ", ", $x, ", #10\n",
        )
    };
}

/// As `sigmoid::tanh`.
#[rustfmt::skip]
macro_rules! tanh {
    ($x:literal) => {
        concat!(
            "mov r4, #0xffff\n",
            "lsls r4, #8\n",
            interpolate!($x, "8"),
            "mov r4, #1 << 23\n",
            "vsub.i32 q6, q6, r4\n",
            "veor ", $x, ", ", $x, ", q6\n",
            "vrshr.s32 ", $x, ", ", $x, ", #8\n",
        )
    };
}

/// Updates the cells, and fills in the hidden values, as `LstmScaling::advance` does.
#[unsafe(naked)]
pub(crate) extern "C" fn advance(frame: &Frame, units: &mut Units, table: &Table) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r4-r7, lr}}",
        "vpush {{d8-d15}}",
        "adds r3, r2, #2",
        "mov r12, #{STEPS}",
        ".irp gate, 0, 1, 2, 3",
        r"vldrw.u32 q\gate, [r1, #16 * \gate]",
        scale_by_next!("q\\gate"),
        r"vldrh.u32 q4, [r1, #{shares} + 8 * \gate]",
        r"vqmovnb.s32 q\gate, q\gate",
        r"vqadd.s16 q\gate, q\gate, q4",
        r"vmovlb.s16 q\gate, q\gate",
        r"vmul.i32 q\gate, q\gate, r12",
        ".endr",
        logistic!("q0"),
        logistic!("q1"),
        tanh!("q2"),
        logistic!("q3"),
        "vldrh.s32 q4, [r1, #{cells}]",
        "vmul.i32 q1, q1, q4",
        scale_by_next!("q1"),
        "vmul.i32 q0, q0, q2",
        "vqmovnb.s32 q1, q1",
        scale_by_next!("q0"),
        "ldm r0!, {{r4-r6}}",
        "vqmovnb.s32 q0, q0",
        "vqadd.s16 q0, q0, q1",
        "vmovlb.s16 q0, q0",
        "vdup.32 q1, r5",
        "vmin.s32 q0, q0, q1",
        "vdup.32 q1, r4",
        "vmax.s32 q0, q0, q1",
        "vstrh.32 q0, [r1, #{cells}]",
        "vmul.i32 q0, q0, r12",
        "vrshl.s32 q0, r6",
        tanh!("q0"),
        "vmul.i32 q0, q0, q3",
        scale_by_next!("q0"),
        "ldr r4, [r0]",
        "vqadd.s32 q0, q0, r4",
        "vqmovnb.s32 q0, q0",
        "vqmovnb.s16 q0, q0",
        "vstrb.32 q0, [r1, #{hidden}]",
        "vpop {{d8-d15}}",
        "pop {{r4-r7, pc}}",
        STEPS = const crate::op::lstm::unit::STEPS,
        shares = const offset_of!(Units, shares),
        cells = const offset_of!(Units, cells),
        hidden = const offset_of!(Units, hidden),
    );
}
