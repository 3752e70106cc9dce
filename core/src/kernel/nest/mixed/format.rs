//! Packed weights: a header, each panel's per-channel parameters, then the panels.
//!
//! A dense panel's weights keep their width, and take turns in the order that its micro-kernel reads
//! them. Nibbles are stored 8 too high, so that they need no sign. That and the weights' zero point
//! come off as a multiple of the patch's total, and the input's zero point comes off the bias.
//!
//! A depthwise panel has so few weights that they are halfwords, less their zero point, tap by tap. Each
//! channel's first filter comes before any second one.

use super::requantize;
use crate::DType;
use crate::kernel::nest::int8::format::Lanes;
use crate::kernel::nest::int8::{LANES, depthwise, gemm};
use crate::kernel::nest::spec::{Nest, Spec};
use crate::op::{CheckedWeights, ConvGeometry};

/// The numbers that hold for the whole layer.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) input_zero_point: i8,
    /// The stored weight that stands for zero.
    pub(super) zero_point: i32,
    pub(super) range: requantize::OutputRange,
}

/// Some neighbouring panels.
#[derive(Clone, Copy)]
pub(super) struct Bank<'a> {
    pub(super) params: &'a [i32],
    pub(super) weights: &'a [i32],
}

const HEADER_WORDS: usize = 5;
const NIBBLE_EXCESS: i32 = 8;

/// The planning half of a set's micro-kernels. The defaults are those of plain Rust.
pub(crate) trait Packing {
    /// The taps that a dense micro-kernel takes at once, for an int8 and an int16 input. Each is a power of
    /// two.
    const CHUNKS: [usize; 2] = [4, 4];
    /// Whether a patch holds int8 values in 16 bits.
    const WIDENS_PATCHES: bool = false;
    /// Whether the kernels also stand in for the set's int8 ones, ahead of the portable kernels.
    const TAKES_SYMMETRIC_INT8: bool = false;

    /// How many weights of a dense panel come before that of `[lane, tap]`.
    fn position(_bits: usize, _chunk: usize, [lane, tap]: [usize; 2]) -> usize {
        tap * LANES + lane
    }
}

/// The sizes of the parts.
pub(super) struct Format {
    /// The taps that a dense micro-kernel takes at once, and their bytes each in a patch.
    chunk: usize,
    value_bytes: usize,
    /// The taps in a panel, which are whole chunks.
    pub(super) taps: usize,
    pub(super) panel_words: usize,
    param_words: usize,
    panels: usize,
}

impl Format {
    #[inline(always)]
    pub(super) const fn new<S: Packing>(spec: &Spec, op: &ConvGeometry) -> Self {
        let is_int8 = matches!(spec.input, DType::I8);
        let (chunk, value_bytes) = match spec.nest {
            Nest::Gemm | Nest::Gemv if is_int8 => (S::CHUNKS[0], if S::WIDENS_PATCHES { 2 } else { 1 }),
            Nest::Gemm | Nest::Gemv => (S::CHUNKS[1], 2),
            Nest::Depthwise => (1, 0),
        };
        let (bits, panels) = match spec.nest {
            Nest::Gemm | Nest::Gemv => (spec.weights.bits(), op.groups * op.group_filters.div_ceil(LANES)),
            Nest::Depthwise => (16, op.groups.div_ceil(LANES) * op.group_filters),
        };
        let taps = (op.depth() + chunk - 1) & !(chunk - 1);
        let (panel_words, param_words) = (taps * LANES * bits / 32, requantize::param_words(spec.rounding));
        Self { chunk, value_bytes, taps, panel_words, param_words, panels }
    }

    pub(super) const fn words(&self) -> usize {
        HEADER_WORDS + self.panels * (self.param_words + self.panel_words)
    }

    /// The header, and all the panels.
    #[inline(always)]
    pub(super) fn open<'a>(&self, words: &'a [i32]) -> Option<(Header, Bank<'a>)> {
        let (&[input_zero_point, zero_point, ref range @ ..], rest) =
            words.split_first_chunk::<HEADER_WORDS>()?;
        let (params, weights) = rest.split_at_checked(self.panels * self.param_words)?;
        let header = Header { input_zero_point: input_zero_point as i8, zero_point, range: *range };
        Some((header, Bank { params, weights }))
    }

    /// Takes the first `panels` off `bank`.
    #[inline(always)]
    pub(super) fn take<'a>(&self, bank: &mut Bank<'a>, panels: usize) -> Option<Bank<'a>> {
        let params = bank.params.split_off(..panels * self.param_words)?;
        Some(Bank { params, weights: bank.weights.split_off(..panels * self.panel_words)? })
    }

    /// The scratch for one pixel. A depthwise kernel needs none.
    pub(super) const fn patch_bytes(&self) -> usize {
        self.taps * self.value_bytes
    }
}

pub(super) fn pack<S: Packing>(
    spec: &Spec,
    conv: &ConvGeometry,
    weights: &CheckedWeights<'_>,
    words: &mut [i32],
) -> Option<()> {
    let format = Format::new::<S>(spec, conv);
    let (input_zero_point, zero_point) =
        (i32::from(weights.input_zero_point()), i32::from(weights.zero_point()));
    let excess = if weights.stored() == DType::I4 { NIBBLE_EXCESS } else { 0 };
    words.fill(0);
    let (header, rest) = words.split_first_chunk_mut::<HEADER_WORDS>()?;
    let (mut params, mut panels) = rest.split_at_mut_checked(format.panels * format.param_words)?;
    let [output_zero_point, min, max] = weights.output_limits();
    *header = [
        input_zero_point,
        zero_point + excess,
        output_zero_point,
        min - output_zero_point,
        max - output_zero_point,
    ];

    for index in 0..format.panels {
        let lanes: Lanes = match spec.nest {
            Nest::Gemm | Nest::Gemv => gemm::lanes(conv, index)?,
            Nest::Depthwise => {
                let quads = conv.groups.div_ceil(LANES);
                let (filter, quad) = (index.checked_div(quads)?, index.checked_rem(quads)?);
                depthwise::lanes(conv, quad * conv.group_filters + filter)?
            }
        };
        let taps = panels.split_off_mut(..format.panel_words)?;
        let panel_params = params.split_off_mut(..format.param_words)?;
        for (lane, channel) in lanes.into_iter().flatten().enumerate() {
            let mut bias = weights.wide_bias(channel);
            for (tap, weight) in weights.filter_bits(channel).enumerate() {
                let (bits, place, stored) = if spec.nest == Nest::Gemm {
                    bias = bias.wrapping_sub(i64::from(input_zero_point * (weight - zero_point)));
                    (
                        spec.weights.bits(),
                        S::position(spec.weights.bits(), format.chunk, [lane, tap]),
                        weight + excess,
                    )
                } else {
                    (16, tap * LANES + lane, weight - zero_point)
                };
                *taps.get_mut(place * bits / 32)? |= (stored & ((1 << bits) - 1)) << (place * bits % 32);
            }
            requantize::pack(spec.rounding, bias, weights.factor_words(channel)?, lane, panel_params)?;
        }
    }
    Some(())
}
