//! Panels for the DSP kernels. A fused one is `[biases, taps, scalings]`, and any other just taps.
//!
//! `smlad` multiplies the two halves of a word by those of another, and `sxtb16` splits four bytes
//! into the even and the odd pair. So everything is ordered `0, 2, 1, 3`.
//!
//! A matrix product's halfword holds two filters' weights as `a + 256 * b`. Used as it is, it sums
//! to `A + 256 * B`, and after one `sxtb16` to `A`. The difference is `B << 8`, so the second
//! filter's weights are never unpacked.

use super::scaling::{SUM_SHIFT, prove};
use crate::backend::cpu::conv::format::Lanes;
use crate::backend::cpu::conv::fused::{Channel, own_words};
use crate::backend::cpu::conv::{Finish, Int8Kernel, LANES, Nest};
use crate::op::CheckedWeights;

pub(super) const BIAS_WORDS: usize = LANES;

pub(in crate::backend::cpu) const fn panel_words(kernel: &Int8Kernel, depth: usize) -> usize {
    let taps = match kernel.nest {
        Nest::Gemm | Nest::Gemv => depth.div_ceil(4) * 4,
        Nest::Depthwise => 2 * depth,
    };
    match kernel.finish {
        Finish::Sums => taps,
        Finish::Fused | Finish::FusedRelu => BIAS_WORDS + taps + own_words(kernel.scales),
    }
}

pub(in crate::backend::cpu) fn pack_panel(
    kernel: &Int8Kernel,
    weights: &CheckedWeights<'_>,
    lanes: Lanes,
    panel: &mut [i32],
) -> Option<()> {
    let channels = lanes.into_iter().flatten().enumerate();
    if kernel.finish == Finish::Sums {
        return channels
            .into_iter()
            .try_for_each(|(lane, channel)| pack_taps(kernel, weights.filter(channel), lane, panel));
    }

    let (biases, rest) = panel.split_first_chunk_mut::<BIAS_WORDS>()?;
    let scaling_words = own_words(kernel.scales);
    let (taps, scalings) = rest.split_at_mut_checked(rest.len().checked_sub(scaling_words)?)?;
    for (lane, channel) in channels {
        let Channel { scaling, constant_sum } = Channel::new(weights, channel, prove)?;
        scaling.pack(lane, scalings)?;
        *biases.get_mut(lane)? = constant_sum.unwrap_or_else(|| kernel.nest.bias(weights, channel));
        if constant_sum.is_none() {
            pack_taps(kernel, weights.filter(channel), lane, taps)?;
        }
    }
    // Biases start the accumulators, so they take the same form as the sums.
    let [a, b, c, d] = *biases;
    *biases = match kernel.nest {
        Nest::Gemm | Nest::Gemv => [a, a.wrapping_add(b << SUM_SHIFT), c, c.wrapping_add(d << SUM_SHIFT)],
        Nest::Depthwise => [a, b, c, d].map(|bias| bias << SUM_SHIFT),
    };
    Some(())
}

fn pack_taps(
    kernel: &Int8Kernel,
    filter: impl Iterator<Item = i8>,
    lane: usize,
    taps: &mut [i32],
) -> Option<()> {
    let halves: &mut [i16] = bytemuck::cast_slice_mut(taps);
    for (tap, weight) in filter.enumerate() {
        let (word, half, shifted) = match kernel.nest {
            Nest::Gemm | Nest::Gemv => (tap / 4 * 4 + tap % 2 * 2 + lane / 2, tap % 4 / 2, lane % 2 == 1),
            Nest::Depthwise => (tap * 2 + lane % 2, lane / 2, kernel.finish != Finish::Sums),
        };
        let slot = halves.get_mut(2 * word + half)?;
        *slot = slot.checked_add(i16::from(weight) << if shifted { SUM_SHIFT } else { 0 })?;
    }
    Some(())
}
