//! Direct convolution of floats, where the target has the instructions for them.

use super::asm;
use crate::Host;
use crate::kernel::nest::direct::LANES;
use crate::kernel::nest::direct::assembly::{self, Assembly, Frame};
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::ConvCall;
use crate::tensor::GridMut;

#[inline(always)]
pub(super) fn floats(spec: &Spec, scales: Scales, call: ConvCall<'_, Host>) -> Option<()> {
    assembly::floats::<Floats>(spec, scales, call)
}

struct Floats;

impl Assembly for Floats {
    #[inline(always)]
    unsafe fn multiply<U, const P: usize, const DEPTHWISE: bool>(
        frame: &Frame,
        sums: &mut [[f32; LANES]; P],
    ) {
        // SAFETY: the caller's promise.
        unsafe { asm::floats::multiply::<U, P, DEPTHWISE>(frame, sums) }
    }

    const SCALES: bool = true;

    #[inline(always)]
    fn scale<const SHARED: bool>(
        sums: &[f32; LANES],
        biases_and_scales: [&[i32]; 2],
        limits: [i32; 2],
        outputs: GridMut<'_, f32, 1>,
    ) -> Option<()> {
        asm::floats::finish::<SHARED>(sums, biases_and_scales, limits, outputs)
    }
}
