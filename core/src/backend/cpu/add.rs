//! Addition and subtraction of int8, with one of its three rescalings a shift and another a table.

use super::elementwise::EachLine;
use crate::call::{Merged, Operands};
use crate::op::{Add, AddCall};
use crate::quant::Multiplier;
use crate::tensor::{Grid, GridMut};
use crate::{DType, Host};

const HEADROOM: u32 = Add::headroom(DType::I8);

/// Below this many elements, filling the table takes longer than it saves.
const MIN_ELEMENTS: usize = 32;

/// Inlined, so that a `static` op links only the way that it takes.
#[inline(always)]
pub(super) fn run(call: AddCall<'_, Host>) -> Option<()> {
    #[cfg(kernels = "helium")]
    if super::helium::add::suits(call.bound()) {
        return super::helium::add::run(call);
    }
    let (add, output) = (&call.bound().op().op, call.bound().output());
    if output.dtype() != DType::I8 || output.layout().len() < MIN_ELEMENTS || add.to_output.exponent >= 0 {
        crate::op::add::run::<EachLine>(call)
    } else if !add.subtracts {
        by_table::<1, 1>(call)
    } else if add.terms[0].1 == Multiplier::HALF {
        by_table::<1, -1>(call)
    } else {
        by_table::<-1, 1>(call)
    }
}

/// The places of the input with the larger scale, and of the other. The common scale is twice the first's,
/// so its factor is exactly a half.
#[inline(always)]
pub(super) fn coarse_and_fine(add: &Add) -> (usize, usize) {
    if add.terms[0].1 == Multiplier::HALF { (0, 1) } else { (1, 0) }
}

/// The parameters are the signs of the two terms.
#[inline(never)]
fn by_table<const COARSE: i32, const FINE: i32>(call: AddCall<'_, Host>) -> Option<()> {
    let Operands { op: Merged { op: add, .. }, inputs, output, .. } = call.open::<i8, i8>()?;
    let (coarse, fine) = coarse_and_fine(add);
    let ((coarse_zero, _), (fine_zero, from_fine)) = (add.terms[coarse], add.terms[fine]);
    // Twice the sum, less the coarser input's code shifted left, for each byte of the finer input.
    let mut table = [0; 256];
    for (byte, entry) in table.iter_mut().enumerate() {
        let fine = from_fine.apply((i32::from(byte as i8) - fine_zero) << HEADROOM);
        *entry = 2 * FINE * fine - COARSE * (coarse_zero << HEADROOM);
    }

    output.line_starts().try_for_each(|start| {
        let (coarse, fine, output) =
            (inputs[coarse].line(start)?, inputs[fine].line(start)?, output.line(start)?);
        if add_adjacent::<COARSE>(add, &table, coarse, fine, output).is_none() {
            add_line::<COARSE>(add, &table, coarse, fine, output);
        }
        Some(())
    })
}

/// Does nothing unless all three are contiguous. It is a function of its own so that the common case has every register.
#[inline(never)]
fn add_adjacent<const COARSE: i32>(
    add: &Add,
    table: &[i32; 256],
    coarse: Grid<'_, i8, 1>,
    fine: Grid<'_, i8, 1>,
    output: GridMut<'_, i8, 1>,
) -> Option<()> {
    add_line::<COARSE>(add, table, coarse.contiguous()?, fine.contiguous()?, output.contiguous()?);
    Some(())
}

#[inline(always)]
fn add_line<const COARSE: i32>(
    add: &Add,
    table: &[i32; 256],
    coarse: Grid<'_, i8, 1>,
    fine: Grid<'_, i8, 1>,
    output: GridMut<'_, i8, 1>,
) {
    let Add { to_output: Multiplier { mantissa, exponent }, output_zero_point, limits, .. } = *add;
    let shift = exponent.unsigned_abs() % 32;
    let half = (1_u32 << shift >> 1) as i32;
    output.fill_from(coarse.values().zip(fine.values()).map(|(coarse, fine)| {
        let doubled = COARSE * (i32::from(coarse) << HEADROOM) + table[usize::from(fine as u8)];
        // With the sum doubled, the first rounding leaves a product's high word: `smmulr` on Arm.
        let high = if cfg!(kernels = "armv6m") {
            super::armv6m::rounded_high(doubled, mantissa)
        } else {
            ((i64::from(doubled) * i64::from(mantissa) + (1 << 31)) >> 32) as i32
        };
        limits.apply(((high + half + (doubled >> 31)) >> shift) + i32::from(output_zero_point)) as i8
    }));
}
