//! Quantised addition and subtraction of lines of adjacent values.

use super::asm::OutputRange;
use super::asm::add::{Frame, HEADROOM, Scaling, add_line};
use crate::call::{Merged, Operand, Operands};
use crate::kernel::nest::add::coarse_and_fine;
use crate::op::{AddCall, BoundAdd};
use crate::{DType, Host};

#[inline(always)]
pub(crate) fn suits(bound: &BoundAdd) -> bool {
    let [lhs, rhs] = bound.inputs();
    let is_adjacent = |operand: &Operand| operand.layout().strides().last() == Some(&1);
    lhs.dtype() == DType::I8 && is_adjacent(lhs) && is_adjacent(rhs) && is_adjacent(bound.output())
}

#[inline(never)]
pub(crate) fn run(call: AddCall<'_, Host>) -> Option<()> {
    let Operands { op: Merged { op: add, .. }, inputs, output, .. } = call.open::<i8, i8>()?;
    let (coarse, fine) = coarse_and_fine(add);
    let ((coarse_zero, _), (fine_zero, from_fine)) = (add.terms[coarse], add.terms[fine]);
    // The routine takes the coarse term from the fine one. A negated mantissa makes that the reverse.
    let coarse_factor = if add.subtracts { -1 } else { 1 } << (HEADROOM - 1);
    let mut to_output = add.to_output;
    if add.subtracts && fine == 1 {
        to_output.mantissa = -to_output.mantissa;
    }
    let frame = Frame {
        coarse_factor,
        fine_zero,
        from_fine: Scaling::from(from_fine),
        coarse_offset: -coarse_zero * coarse_factor,
        to_output: Scaling::from(to_output),
        range: OutputRange::new(add.output_zero_point, add.limits.min, add.limits.max),
    };
    output.line_starts().try_for_each(|start| {
        let output = output.line(start)?.contiguous()?;
        let line =
            |input: usize| inputs[input].line(start)?.contiguous().filter(|it| it.len() == output.len());
        // SAFETY: all three lines are that many adjacent values.
        unsafe {
            add_line(&frame, line(coarse)?.as_ptr(), line(fine)?.as_ptr(), output.as_ptr(), output.len())
        };
        Some(())
    })
}
