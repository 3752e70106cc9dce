//! Quantised addition and subtraction of lines of adjacent values.

use super::LANES;
use super::add_estimate::Estimate;
use super::vectors::{Vectors, read, uniform_table, write};
use crate::call::{Merged, Operand, Operands};
use crate::kernel::nest::add::coarse_and_fine;
use crate::op::{Add, AddCall, BoundAdd};
use crate::tensor::Grid;
use crate::{DType, Host, MAX_RANK};

const HEADROOM: u32 = Add::headroom(DType::I8);

pub(crate) fn suits(bound: &BoundAdd) -> bool {
    let output = bound.output();
    let is_adjacent_or_repeated =
        |operand: &Operand| matches!(operand.layout().strides()[MAX_RANK - 1], 0 | 1);
    output.dtype() == DType::I8
        && output.layout().dims()[MAX_RANK - 1] >= LANES
        && output.layout().strides()[MAX_RANK - 1] == 1
        && bound.inputs().iter().all(is_adjacent_or_repeated)
}

#[inline(always)]
pub(crate) fn run(vectors: impl Vectors, call: AddCall<'_, Host>) -> Option<()> {
    let Operands { op: Merged { op: add, .. }, inputs, output, .. } = call.open::<i8, i8>()?;
    let (coarse, fine) = coarse_and_fine(add);
    let ((coarse_zero, _), (fine_zero, from_fine)) = (add.terms[coarse], add.terms[fine]);
    let coarse_sign = if add.subtracts && coarse == 1 { -1 } else { 1 };
    vectors.enable(
        #[inline(always)]
        || {
            let adder = Adder {
                vectors,
                estimate: Estimate::new(add),
                zero_points: [coarse_zero as i8, fine_zero as i8],
                coarse_factor: coarse_sign << (HEADROOM - 1),
                subtracts_fine: add.subtracts && fine == 1,
                from_fine: vectors.factors::<false>(&uniform_table(from_fine)),
                to_output: vectors.factors::<false>(&uniform_table(add.to_output)),
                range: vectors
                    .range([add.output_zero_point, add.limits.min, add.limits.max].map(|it| it as i8)),
            };
            for start in output.line_starts() {
                let (lines, output) =
                    ([inputs[coarse].line(start)?, inputs[fine].line(start)?], output.line(start)?);
                // The last chunk moves back to end with the line, so it goes first: the output may be an input.
                let last = output.len().checked_sub(LANES)?;
                let last_values = adder.chunk(lines, last)?;
                for first in (0..last).step_by(LANES) {
                    write(output, first, adder.chunk(lines, first)?)?;
                }
                write(output, last, last_values)?;
            }
            Some(())
        },
    )
}

struct Adder<V: Vectors> {
    vectors: V,
    estimate: Option<Estimate>,
    /// The coarse input's, then the fine one's.
    zero_points: [i8; 2],
    coarse_factor: i32,
    subtracts_fine: bool,
    from_fine: V::Factors,
    to_output: V::Factors,
    range: V::OutputRange,
}

impl<V: Vectors> Adder<V> {
    #[inline(always)]
    fn chunk(&self, [coarse, fine]: [Grid<'_, i8, 1>; 2], first: usize) -> Option<[i8; LANES]> {
        let (vectors, values) = (self.vectors, [values_at(coarse, first)?, values_at(fine, first)?]);
        if let Some(estimate) = &self.estimate
            && let Some(steps) = estimate.steps(vectors, values)
        {
            return Some(vectors.narrow(steps, self.range));
        }
        let coarse = vectors.widen(values[0], self.zero_points[0], self.coarse_factor);
        let fine = vectors.widen(values[1], self.zero_points[1], 1 << HEADROOM);
        let fine = vectors.scale::<false>(fine, &self.from_fine);
        let sum =
            if self.subtracts_fine { vectors.subtract(coarse, fine) } else { vectors.add(coarse, fine) };
        Some(vectors.narrow(vectors.scale::<false>(sum, &self.to_output), self.range))
    }
}

#[inline(always)]
fn values_at(line: Grid<'_, i8, 1>, first: usize) -> Option<[i8; LANES]> {
    if line.strides() == [0] { Some([line.get([0])?; LANES]) } else { read(line, first) }
}
