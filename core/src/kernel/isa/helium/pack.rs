//! Packed weights for the Helium kernels: panels of `[biases, weights, scalings]`, in the order of use.
//!
//! A scaling is for four lanes: a byte of left shift each unless the kernel is for ReLU, a mantissa
//! each, and a byte of right shift each, as a negative count.
//!
//! A matrix product's panel has four filters, which take turns a chunk at a time. A shared scaling
//! comes before all panels. After them is room for the biases and the chunk that the last one
//! fetches ahead. Taps are in the order of a patch, which in a [`strip`] goes down the columns.
//!
//! A depthwise panel has eight channels. Its accumulators are two vectors, of the even and of the odd ones.

use super::shape::{CHUNK, OCTET, has_strip};
use super::strip;
use crate::kernel::nest::int8::format::{Format, Lanes};
use crate::kernel::nest::int8::{LANES, depthwise, gemm};
use crate::kernel::nest::spec::{Nest, OutputStage, Scales, Spec};
use crate::op::{CheckedWeights, ConvGeometry};

/// What a matrix product reads after its last panel.
pub(super) const AHEAD_WORDS: usize = LANES + CHUNK / 4;

pub(super) const fn scaling_words(is_relu: bool) -> usize {
    if is_relu { LANES + 1 } else { LANES + 2 }
}

/// The words of a matrix product's panel, given those of its own scaling.
pub(super) const fn matrix_panel_words(depth: usize, scaling_words: usize) -> usize {
    LANES + depth.next_multiple_of(CHUNK) + scaling_words
}

pub(super) const fn depthwise_panel_words(taps: usize, scaling_words: usize) -> usize {
    OCTET + taps * OCTET / 4 + 2 * scaling_words
}

/// These kernels measure their own panels, so to shared code they are only so many words.
#[inline(always)]
pub(super) const fn format(spec: &Spec, conv: &ConvGeometry) -> Format {
    Format { table_words: 0, panel_words: 1, panels: packed_words(spec, conv) }
}

#[inline(always)]
const fn packed_words(spec: &Spec, conv: &ConvGeometry) -> usize {
    let scaling = scaling_words(matches!(spec.stage, OutputStage::RequantizeRelu));
    if matches!(spec.nest, Nest::Depthwise) {
        return conv.group_filters
            * conv.groups.div_ceil(OCTET)
            * depthwise_panel_words(conv.depth(), scaling);
    }
    let shared = if matches!(spec.scales, Scales::Shared) { scaling } else { 0 };
    let panels = conv.groups * conv.group_filters.div_ceil(LANES);
    shared + panels * matrix_panel_words(conv.depth(), scaling - shared) + AHEAD_WORDS
}

pub(super) fn pack(
    spec: &Spec,
    conv: &ConvGeometry,
    weights: &CheckedWeights<'_>,
    words: &mut [i32],
) -> Option<()> {
    let (_, words) = format(spec, conv).start_packing(weights, words)?;
    let mut packer = Packer { weights, shifts_left: spec.stage != OutputStage::RequantizeRelu, rest: words };
    match spec.nest {
        Nest::Gemm | Nest::Gemv => packer.matrix(conv, spec),
        Nest::Depthwise => packer.depthwise(conv),
    }
}

/// Fills the panels of a [sliding](super::sliding) kernel. `place` gives a tap's place in its window.
pub(super) fn quads(
    conv: &ConvGeometry,
    weights: &CheckedWeights<'_>,
    panels: &mut [i32],
    place: &dyn Fn(usize) -> Option<usize>,
) -> Option<()> {
    let mut packer = Packer { weights, shifts_left: false, rest: panels };
    (0..conv.groups.div_ceil(LANES)).try_for_each(|quad| {
        let (lanes, taps) = (depthwise::lanes(conv, quad)?, packer.take(conv.depth())?);
        packer.filters(lanes, taps, |lane, tap| Some(lane * conv.depth() + place(tap)?))?;
        packer.scaling(lanes)?;
        packer.biases(lanes)
    })
}

struct Packer<'a, 'w> {
    weights: &'a CheckedWeights<'w>,
    shifts_left: bool,
    rest: &'a mut [i32],
}

impl<'a> Packer<'a, '_> {
    fn matrix(&mut self, conv: &ConvGeometry, &Spec { nest, scales, .. }: &Spec) -> Option<()> {
        let has_strip = has_strip(nest, conv);
        let place = |tap: usize| {
            if !has_strip {
                return Some(tap);
            }
            let (cell, channel) =
                (tap.checked_div(conv.group_channels)?, tap.checked_rem(conv.group_channels)?);
            Some(strip::place_of_tap(&conv.axes, cell)? * conv.group_channels + channel)
        };
        if scales == Scales::Shared {
            self.scaling([Some(0); LANES])?;
        }
        for panel in 0..conv.groups * conv.group_filters.div_ceil(LANES) {
            let lanes = gemm::lanes(conv, panel)?;
            self.biases(lanes)?;
            let taps = self.take(conv.depth().next_multiple_of(CHUNK))?;
            self.filters(lanes, taps, |lane, tap| {
                place(tap).map(|at| (at / CHUNK * LANES + lane) * CHUNK + at % CHUNK)
            })?;
            if scales == Scales::PerChannel {
                self.scaling(lanes)?;
            }
        }
        Some(())
    }

    fn depthwise(&mut self, conv: &ConvGeometry) -> Option<()> {
        for filter in 0..conv.group_filters {
            for first in (0..conv.groups).step_by(OCTET) {
                let [even, odd]: [Lanes; 2] = [0, 1].map(|parity| {
                    core::array::from_fn(|lane| {
                        let channel = first + 2 * lane + parity;
                        (channel < conv.groups).then_some(channel * conv.group_filters + filter)
                    })
                });
                self.biases(even)?;
                self.biases(odd)?;
                let taps = self.take(conv.depth() * OCTET / 4)?;
                self.filters(even, taps, |lane, tap| Some(tap * OCTET + 2 * lane))?;
                self.filters(odd, taps, |lane, tap| Some(tap * OCTET + 2 * lane + 1))?;
                self.scaling(even)?;
                self.scaling(odd)?;
            }
        }
        Some(())
    }

    fn take(&mut self, words: usize) -> Option<&'a mut [i32]> {
        self.rest.split_off_mut(..words)
    }

    fn biases(&mut self, lanes: Lanes) -> Option<()> {
        for (bias, channel) in self.take(LANES)?.iter_mut().zip(lanes.into_iter().flatten()) {
            *bias = self.weights.folded_bias(channel);
        }
        Some(())
    }

    /// `place` gives the byte for a lane and a tap.
    fn filters(
        &self,
        lanes: Lanes,
        taps: &mut [i32],
        place: impl Fn(usize, usize) -> Option<usize>,
    ) -> Option<()> {
        let bytes: &mut [i8] = bytemuck::cast_slice_mut(taps);
        for (lane, channel) in lanes.into_iter().flatten().enumerate() {
            for (tap, weight) in self.weights.filter(channel).enumerate() {
                *bytes.get_mut(place(lane, tap)?)? = weight;
            }
        }
        Some(())
    }

    fn scaling(&mut self, lanes: Lanes) -> Option<()> {
        let (mut mantissas, mut exponents) = ([0; LANES], [0; LANES]);
        for ((mantissa, exponent), channel) in
            mantissas.iter_mut().zip(&mut exponents).zip(lanes.into_iter().flatten())
        {
            let multiplier = self.weights.multiplier(channel)?;
            (*mantissa, *exponent) = (multiplier.mantissa, multiplier.exponent as i8);
        }
        if self.shifts_left {
            self.take(1)?.fill(bytemuck::cast(exponents.map(|exponent| exponent.max(0))));
        }
        *self.take(LANES)?.first_chunk_mut()? = mantissas;
        self.take(1)?.fill(bytemuck::cast(exponents.map(|exponent| exponent.min(0))));
        Some(())
    }
}
