//! A panel is its taps, a word of bias and shift for each lane, then a mantissa for each unless the
//! table holds those.
//!
//! A depthwise word holds one tap of four lanes. A matrix product has a word for each lane in turn,
//! which holds four of its taps.

use super::scaling::Channel;
use crate::backend::cpu::conv::format::Lanes;
use crate::backend::cpu::conv::{Int8Kernel, LANES, Nest, Scales};
use crate::op::CheckedWeights;

/// Where a word keeps each of its four weights. Thumb-1 takes either end byte in one instruction,
/// and `rev16` brings the other two to the ends.
const BYTE_OF: [usize; 4] = [0, 3, 1, 2];

pub(in crate::backend::cpu) const fn table_words(scales: Scales) -> usize {
    match scales {
        Scales::PerChannel => 0,
        Scales::Shared => LANES,
    }
}

pub(in crate::backend::cpu) const fn panel_words(kernel: &Int8Kernel, depth: usize) -> usize {
    let taps = match kernel.nest {
        Nest::Gemm | Nest::Gemv => depth.div_ceil(4) * LANES,
        Nest::Depthwise => depth,
    };
    taps + 2 * LANES - table_words(kernel.scales)
}

pub(in crate::backend::cpu) fn pack_table(weights: &CheckedWeights<'_>, table: &mut [i32]) -> Option<()> {
    table.fill(Channel::new(weights, 0)?.mantissa);
    Some(())
}

pub(in crate::backend::cpu) fn pack_panel(
    kernel: &Int8Kernel,
    weights: &CheckedWeights<'_>,
    lanes: Lanes,
    panel: &mut [i32],
) -> Option<()> {
    let own_mantissas = LANES - table_words(kernel.scales);
    let (rest, mantissas) = panel.split_at_mut_checked(panel.len().checked_sub(own_mantissas)?)?;
    let (taps, biases) = rest.split_last_chunk_mut::<LANES>()?;
    let taps: &mut [[i8; 4]] = bytemuck::cast_slice_mut(taps);
    for (lane, channel) in lanes.into_iter().flatten().enumerate() {
        let Channel { bias_and_shift, mantissa, is_constant } = Channel::new(weights, channel)?;
        *biases.get_mut(lane)? = bias_and_shift;
        if let Some(slot) = mantissas.get_mut(lane) {
            *slot = mantissa;
        }
        for (tap, weight) in weights.filter(channel).enumerate().filter(|_| !is_constant) {
            let (word, place) = match kernel.nest {
                Nest::Gemm | Nest::Gemv => (tap / 4 * LANES + lane, tap % 4),
                Nest::Depthwise => (tap, lane),
            };
            *taps.get_mut(word)?.get_mut(*BYTE_OF.get(place)?)? = weight;
        }
    }
    Some(())
}
