//! Requantisation in plain Rust, as `scaling` derives it.

use super::scaling::ACC_SHIFT;
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::int8::format::Header;
use crate::kernel::nest::int8::scaling::{SCALING_WORDS, Scaling};
use crate::tensor::GridMut;

/// What holds for every channel of a layer.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct OutputRange {
    pub(crate) min: i32,
    pub(crate) max: i32,
    /// `2 * zero_point + 1`.
    pub(crate) centre: i32,
}

impl OutputRange {
    #[inline(always)]
    pub(crate) fn new(Header { output_zero_point, clamp, .. }: Header) -> Self {
        Self { min: clamp.min.into(), max: clamp.max.into(), centre: 2 * i32::from(output_zero_point) + 1 }
    }

    /// Requantises each of the first lanes, as many as `output` has room for.
    #[inline(never)]
    pub(crate) fn store(
        &self,
        accs: &[i32; LANES],
        scalings: &[i32; SCALING_WORDS],
        output: &GridMut<'_, i8, 1>,
    ) {
        let range = *self;
        output.fill_from((0..output.len()).map(|lane| {
            let lane = lane % LANES;
            range.apply(
                accs[lane],
                Scaling { mantissa: scalings[lane], shift: bytemuck::bytes_of(&scalings[LANES])[lane] },
            )
        }));
    }

    #[inline(always)]
    pub(crate) fn apply(&self, acc: i32, Scaling { mantissa, shift }: Scaling) -> i8 {
        let shift = u32::from(shift);
        let high = ((i64::from(acc << ACC_SHIFT) * i64::from(mantissa)) >> 32) as i32;
        let total = (high + 2 * (high >> 31)).wrapping_add(self.centre.wrapping_shl(shift).wrapping_add(1));
        total.wrapping_shr(shift + 1).min(self.max).max(self.min) as i8
    }
}

/// Adds one tap's products to the accumulators.
#[inline(always)]
pub(crate) fn accumulate(accs: &mut [i32; LANES], weights: &[i8; LANES], value: impl Fn(usize) -> i8) {
    each!(lane < LANES => {
        accs[lane] = accs[lane].wrapping_add(i32::from(weights[lane]) * i32::from(value(lane)))
    });
}
