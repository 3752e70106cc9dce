//! An LSTM unit's four rows of plain int8 weights by the hidden state: 10 cycles for 32 multiply-adds.
//!
//! ```text
//! r0  values    r1, r2, r3, r5  rows    r4, r8, r10, r12  totals    q0  values    q1  weights
//! ```

use core::arch::asm;

use crate::op::GATES;
use crate::tensor::Grid;

/// `None` unless the values and each row are adjacent, and as many.
#[inline(always)]
pub(crate) fn totals(
    hidden: Grid<'_, i8, 1>,
    zero_point: i32,
    rows: Grid<'_, i8, 2>,
) -> Option<[i32; GATES]> {
    let (hidden, mut totals) = (hidden.contiguous()?, [0; GATES]);
    let row = |gate| rows.at(gate)?.contiguous().filter(|row| row.len() == hidden.len()).map(Grid::as_ptr);
    let rows = [row(0)?, row(1)?, row(2)?, row(3)?];
    // SAFETY: the loop is predicated to the length of the values and of each row, which are adjacent.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            "wlstp.16 lr, lr, 3f",
            "2:",
            "vldrb.s16 q0, [r0], #8",
            "vsub.i16 q0, q0, {zero_point}",
            "vldrb.s16 q1, [r1], #8",
            "vmlava.s16 r4, q0, q1",
            "vldrb.s16 q1, [r2], #8",
            "vmlava.s16 r8, q0, q1",
            "vldrb.s16 q1, [r3], #8",
            "vmlava.s16 r10, q0, q1",
            "vldrb.s16 q1, [r5], #8",
            "vmlava.s16 r12, q0, q1",
            "letp lr, 2b",
            "3:",
            zero_point = in(reg) zero_point,
            inout("lr") hidden.len() => _,
            inout("r0") hidden.as_ptr() => _,
            inout("r1") rows[0] => _, inout("r2") rows[1] => _,
            inout("r3") rows[2] => _, inout("r5") rows[3] => _,
            inout("r4") totals[0], inout("r8") totals[1], inout("r10") totals[2], inout("r12") totals[3],
            out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            options(nostack, readonly),
        );
    }
    Some(totals)
}
