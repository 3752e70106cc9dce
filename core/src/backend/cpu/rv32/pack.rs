//! Panels for the RV32 kernels: `[biases, taps, scalings]`, where a tap is a byte for each lane.
//!
//! Biases have the input's zero point folded in, so padding must count as that code.

use super::scaling::prove;
use crate::backend::cpu::conv::format::Lanes;
use crate::backend::cpu::conv::fused::{Channel, own_words};
use crate::backend::cpu::conv::{Int8Kernel, LANES};
use crate::backend::cpu::portable;
use crate::op::CheckedWeights;

pub(in crate::backend::cpu) const fn panel_words(kernel: &Int8Kernel, depth: usize) -> usize {
    LANES + portable::panel_words(kernel.nest, depth) + own_words(kernel.scales)
}

pub(in crate::backend::cpu) fn pack_panel(
    kernel: &Int8Kernel,
    weights: &CheckedWeights<'_>,
    lanes: Lanes,
    panel: &mut [i32],
) -> Option<()> {
    let (biases, rest) = panel.split_first_chunk_mut::<LANES>()?;
    let tap_words = rest.len().checked_sub(own_words(kernel.scales))?;
    let (taps, scalings) = rest.split_at_mut_checked(tap_words)?;
    let taps: &mut [[i8; LANES]] = bytemuck::cast_slice_mut(taps);
    for (lane, channel) in lanes.into_iter().flatten().enumerate() {
        let Channel { scaling, constant_sum } = Channel::new(weights, channel, prove)?;
        scaling.pack(lane, scalings)?;
        *biases.get_mut(lane)? = constant_sum.unwrap_or_else(|| weights.folded_bias(channel));
        if constant_sum.is_none() {
            for (tap, weight) in weights.filter(channel).enumerate() {
                *taps.get_mut(tap)?.get_mut(lane)? = weight;
            }
        }
    }
    Some(())
}
