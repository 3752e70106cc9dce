//! Packed weights: a header, a record of [`finish`]'s for each panel, then the panels.
//!
//! A dense panel's weights keep their width, and take turns in the order that its micro-kernel reads
//! them. Nibbles are stored 8 too high, so that they need no sign. That and the weights' zero point
//! come off as a multiple of the patch's total, and the input's zero point comes off the bias.
//!
//! A depthwise panel has so few weights that they are halfwords, less their zero point, tap by tap. Each
//! channel's first filter comes before any second one.

use super::super::format::Lanes;
use super::super::{LANES, Panels, depthwise, gemm};
use super::{QuadKernel, finish};
use crate::op::{BoundConv, CheckedWeights};
use crate::{DType, KernelSet};

/// The numbers that hold for the whole layer.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) input_zero_point: i8,
    /// The stored weight that stands for zero.
    pub(super) zero_point: i32,
    pub(super) codes: finish::Codes,
}

/// Some neighbouring panels.
#[derive(Clone, Copy)]
pub(super) struct Bank<'a> {
    pub(super) records: &'a [i32],
    pub(super) weights: &'a [i32],
}

const HEADER_WORDS: usize = 5;
const NIBBLE_EXCESS: i32 = 8;

/// The pixels that a set's dense micro-kernel computes at once.
pub(super) const fn pixels(set: KernelSet) -> usize {
    if matches!(set, KernelSet::Dsp | KernelSet::Rv32) { 2 } else { 1 }
}

/// The sizes of the parts.
pub(super) struct Format {
    set: KernelSet,
    /// The taps that a dense micro-kernel takes at once, and their bytes each in a patch.
    chunk: usize,
    value_bytes: usize,
    /// The taps in a panel, which are whole chunks.
    pub(super) taps: usize,
    pub(super) panel_words: usize,
    record_words: usize,
    panels: usize,
}

impl Format {
    #[inline(always)]
    pub(super) const fn new(kernel: &QuadKernel, conv: &BoundConv) -> Self {
        let (op, input_bytes) = (conv.op(), conv.inputs()[0].dtype().size());
        let (chunk, value_bytes) = match (kernel.panels, kernel.set) {
            (Panels::Depthwise, _) => (1, 0),
            (_, KernelSet::Dsp) => (8, 2),
            (_, KernelSet::Helium) => (if input_bytes == 1 { 16 } else { 8 }, input_bytes),
            _ => (4, input_bytes),
        };
        let (bits, panels) = match kernel.panels {
            Panels::Dense => (kernel.stored.bits(), op.groups * op.group_filters.div_ceil(LANES)),
            Panels::Depthwise => (16, op.groups.div_ceil(LANES) * op.group_filters),
        };
        let taps = (op.depth() + chunk - 1) & !(chunk - 1);
        let (panel_words, record_words) = (taps * LANES * bits / 32, finish::record_words(kernel.rounding));
        Self { set: kernel.set, chunk, value_bytes, taps, panel_words, record_words, panels }
    }

    pub(super) const fn words(&self) -> usize {
        HEADER_WORDS + self.panels * (self.record_words + self.panel_words)
    }

    /// The header, and all the panels.
    #[inline(always)]
    pub(super) fn open<'a>(&self, words: &'a [i32]) -> Option<(Header, Bank<'a>)> {
        let (&[input_zero_point, zero_point, ref codes @ ..], rest) =
            words.split_first_chunk::<HEADER_WORDS>()?;
        let (records, weights) = rest.split_at_checked(self.panels * self.record_words)?;
        let header = Header { input_zero_point: input_zero_point as i8, zero_point, codes: *codes };
        Some((header, Bank { records, weights }))
    }

    /// Takes the first `panels` off `bank`.
    #[inline(always)]
    pub(super) fn take<'a>(&self, bank: &mut Bank<'a>, panels: usize) -> Option<Bank<'a>> {
        let records = bank.records.split_off(..panels * self.record_words)?;
        Some(Bank { records, weights: bank.weights.split_off(..panels * self.panel_words)? })
    }

    pub(super) const fn tile_bytes(&self, conv: &BoundConv) -> usize {
        let is_lone_pixel = conv.output().layout().len() == conv.op().filters();
        self.taps * self.value_bytes * if is_lone_pixel { 1 } else { pixels(self.set) }
    }

    /// How many weights of a dense panel come before this one.
    fn place(&self, bits: usize, lane: usize, tap: usize) -> usize {
        let (chunk, within) = (tap / self.chunk.max(1), tap & (self.chunk - 1));
        match (self.set, bits) {
            // `sxtb16` takes every other byte of a word, and makes a pair of taps of them.
            (KernelSet::Dsp, 8) => (tap / 2 * 2 + lane / 2) * 4 + tap % 2 * 2 + lane % 2,
            (KernelSet::Helium, 8) => (chunk * LANES + lane) * self.chunk + within,
            (KernelSet::Helium, _) => ((chunk * 2 + lane / 2) * self.chunk + within) * 2 + lane % 2,
            _ => tap * LANES + lane,
        }
    }
}

pub(super) fn pack(
    kernel: &QuadKernel,
    conv: &BoundConv,
    weights: &CheckedWeights<'_>,
    words: &mut [i32],
) -> Option<()> {
    let format = Format::new(kernel, conv);
    let (input_zero_point, zero_point) =
        (i32::from(weights.input_zero_point()), i32::from(weights.zero_point()));
    let excess = if kernel.stored == DType::I4 { NIBBLE_EXCESS } else { 0 };
    words.fill(0);
    let (header, rest) = words.split_first_chunk_mut::<HEADER_WORDS>()?;
    let (mut records, mut panels) = rest.split_at_mut_checked(format.panels * format.record_words)?;
    let [output_zero_point, min, max] = weights.output_codes();
    *header = [
        input_zero_point,
        zero_point + excess,
        output_zero_point,
        min - output_zero_point,
        max - output_zero_point,
    ];

    for index in 0..format.panels {
        let lanes: Lanes = match kernel.panels {
            Panels::Dense => gemm::lanes(conv.op(), index)?,
            Panels::Depthwise => {
                let quads = conv.op().groups.div_ceil(LANES);
                let (filter, quad) = (index.checked_div(quads)?, index.checked_rem(quads)?);
                depthwise::lanes(conv.op(), quad * conv.op().group_filters + filter)?
            }
        };
        let taps = panels.split_off_mut(..format.panel_words)?;
        let record = records.split_off_mut(..format.record_words)?;
        for (lane, channel) in lanes.into_iter().flatten().enumerate() {
            let mut bias = weights.wide_bias(channel);
            for (tap, weight) in weights.filter_bits(channel).enumerate() {
                let (bits, place, stored) = if kernel.panels == Panels::Dense {
                    bias = bias.wrapping_sub(i64::from(input_zero_point * (weight - zero_point)));
                    (kernel.stored.bits(), format.place(kernel.stored.bits(), lane, tap), weight + excess)
                } else {
                    (16, tap * LANES + lane, weight - zero_point)
                };
                *taps.get_mut(place * bits / 32)? |= (stored & ((1 << bits) - 1)) << (place * bits % 32);
            }
            finish::pack(kernel.rounding, bias, weights.factor_words(channel)?, lane, record)?;
        }
    }
    Some(())
}
