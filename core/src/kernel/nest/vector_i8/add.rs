//! Quantised addition and subtraction.

use super::add_estimate::Estimate;
use super::pairs;
use super::vectors::{Vectors, uniform_table};
use crate::call::{Merged, Operands};
use crate::kernel::nest::add::coarse_and_fine;
use crate::op::{Add, AddCall, BoundAdd};
use crate::{DType, Host};

const HEADROOM: u32 = Add::headroom(DType::I8);

pub(crate) fn suits(bound: &BoundAdd) -> bool {
    pairs::suits(bound)
}

#[inline(always)]
pub(crate) fn run(vectors: impl Vectors, call: AddCall<'_, Host>) -> Option<()> {
    let Operands { op: Merged { op: add, .. }, inputs, output, .. } = call.open::<i8, i8>()?;
    let ((coarse, fine), estimate) = (coarse_and_fine(add), Estimate::new(add));
    let ((coarse_zero, _), (fine_zero, from_fine)) = (add.terms[coarse], add.terms[fine]);
    let [coarse_sign, fine_sign] =
        [coarse, fine].map(|input| if add.subtracts && input == 1 { -1 } else { 1 });
    let range = [add.output_zero_point, add.limits.min, add.limits.max];
    pairs::run(&[inputs[coarse], inputs[fine]], &output, &|lines, output| {
        vectors.enable(
            #[inline(always)]
            move || {
                let from_fine = vectors.factors::<false>(&uniform_table(from_fine));
                let to_output = vectors.factors::<false>(&uniform_table(add.to_output));
                pairs::each_chunk(
                    vectors,
                    (lines, output),
                    range,
                    #[inline(always)]
                    move |values @ [coarse, fine]| {
                        if let Some(estimate) = &estimate
                            && let Some(steps) = estimate.steps(vectors, values)
                        {
                            return steps;
                        }
                        core::hint::cold_path();
                        let coarse = vectors.widen(coarse, coarse_zero as i8, coarse_sign << (HEADROOM - 1));
                        let fine = vectors
                            .scale::<false>(vectors.widen(fine, fine_zero as i8, 1 << HEADROOM), &from_fine);
                        let sum = if fine_sign < 0 {
                            vectors.subtract(coarse, fine)
                        } else {
                            vectors.add(coarse, fine)
                        };
                        vectors.scale::<false>(sum, &to_output)
                    },
                )
            },
        )
    })
}
