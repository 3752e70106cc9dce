//! Direct convolution of floats, where the target has the instructions for them.

use super::asm;
use crate::Host;
use crate::kernel::nest::direct::LANES;
use crate::kernel::nest::direct::assembly::{self, Assembly, Frame, Outputs};
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::ConvCall;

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
    unsafe fn scale(outputs: &Outputs) {
        // SAFETY: the caller's promise.
        unsafe { asm::floats::scale(outputs) }
    }
}
