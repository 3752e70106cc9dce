//! Quantised addition and subtraction of lines of adjacent values.

use super::asm::add::{Frame, add_line};
use super::asm::{OutputRange, Scaling};
use crate::call::{Merged, Operand, Operands};
use crate::kernel::nest::add::coarse_and_fine;
use crate::kernel::nest::elementwise::for_each_line;
use crate::op::{Add, AddCall, BoundAdd};
use crate::{Code, DType, Host};

#[inline(always)]
pub(crate) fn suits(bound: &BoundAdd) -> bool {
    let [lhs, rhs] = bound.inputs();
    let is_adjacent = |operand: &Operand| operand.layout().strides().last() == Some(&1);
    is_adjacent(lhs) && is_adjacent(rhs) && is_adjacent(bound.output())
}

#[inline(always)]
pub(crate) fn run(call: AddCall<'_, Host>) -> Option<()> {
    if call.bound().output().dtype() == DType::I8 { run_as::<i8>(call) } else { run_as::<i16>(call) }
}

#[inline(never)]
fn run_as<T: Code>(call: AddCall<'_, Host>) -> Option<()> {
    let Operands { op: Merged { op: add, .. }, inputs, output, .. } = call.open::<T, T>()?;
    let (coarse, fine) = coarse_and_fine(add);
    let ((coarse_zero, _), (fine_zero, from_fine)) = (add.terms[coarse], add.terms[fine]);
    // The routine takes the coarse term from the fine one. A negated mantissa makes that the reverse.
    let coarse_factor = if add.subtracts { -1 } else { 1 } << (Add::headroom(T::DTYPE) - 1);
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
    let (coarse, fine) = (inputs[coarse], inputs[fine]);
    matches!((coarse.strides(), fine.strides(), output.strides()), ([.., 1], [.., 1], [.., 1]))
        .then_some(())?;
    for_each_line([coarse, fine], output, |[coarse, fine], output| {
        let len = output.len().min(coarse.len()).min(fine.len());
        // SAFETY: all three lines have that many adjacent values.
        unsafe { add_line(&frame, coarse.as_ptr(), fine.as_ptr(), output.as_ptr(), len) };
    })
}
