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
        accs: &mut [[f32; LANES]; P],
    ) {
        // SAFETY: the caller's promise.
        unsafe { asm::floats::multiply::<U, P, DEPTHWISE>(frame, accs) }
    }

    const SCALES: bool = true;

    #[inline(always)]
    fn scale<const SHARED: bool>(
        accs: &[f32; LANES],
        biases_and_scales: [&[i32]; 2],
        limits: [i32; 2],
        outputs: GridMut<'_, f32, 1>,
    ) -> Option<()> {
        asm::floats::scale::<SHARED>(accs, biases_and_scales, limits, outputs)
    }
}
