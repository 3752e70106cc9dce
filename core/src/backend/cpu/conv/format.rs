//! Packed weights for plain int8: one word of [`Header`], a [`Table`], then the panels.
//!
//! All of it is 32-bit words. None is an offset or a length, so no content can take a kernel out of bounds.

use super::{Finish, Int8Kernel, LANES, Nest, depthwise, fused, gemm, requantize};
use crate::KernelSet;
use crate::backend::cpu::{armv6m, dsp, helium, portable, rv32};
use crate::op::{CheckedWeights, ConvGeometry};
use crate::quant::Clamp;

/// The output channel in each lane of a panel. Unused lanes hold zeros.
pub(in crate::backend::cpu) type Lanes = [Option<usize>; LANES];

/// The numbers that hold for the whole layer.
#[derive(Clone, Copy)]
pub(in crate::backend::cpu) struct Header {
    pub(in crate::backend::cpu) input_zero_point: i8,
    pub(in crate::backend::cpu) output_zero_point: i8,
    pub(in crate::backend::cpu) clamp: Clamp,
}

/// What the table holds.
enum Table {
    /// Every bias and multiplier, for a kernel that hands back sums.
    Requantizer,
    /// A [`fused`] scaling, if all filters share one.
    Scaling(fused::Proof),
    /// The same in `armv6m`'s form.
    Mantissas,
}

impl Table {
    #[inline(always)]
    const fn of(kernel: &Int8Kernel) -> Self {
        match (kernel.set, kernel.finish) {
            (KernelSet::Armv6m, _) => Self::Mantissas,
            (KernelSet::Rv32, _) => Self::Scaling(rv32::scaling::prove),
            (_, Finish::Fused | Finish::FusedRelu) => Self::Scaling(dsp::scaling::prove),
            (_, Finish::Sums) => Self::Requantizer,
        }
    }
}

/// The sizes of the parts.
pub(super) struct Format {
    pub(super) table_words: usize,
    pub(super) panel_words: usize,
    panels: usize,
}

impl Format {
    #[inline(always)]
    pub(super) const fn new(kernel: &Int8Kernel, conv: &ConvGeometry) -> Self {
        let table_words = match Table::of(kernel) {
            Table::Requantizer => requantize::table_words(conv.filters(), kernel.scales),
            Table::Scaling(_) => fused::table_words(kernel.scales),
            Table::Mantissas => armv6m::table_words(kernel.scales),
        };
        let panel_words = match kernel.set {
            KernelSet::Portable | KernelSet::Avx2 | KernelSet::Neon | KernelSet::NeonDot => {
                portable::panel_words(kernel.nest, conv.depth())
            }
            KernelSet::Dsp => dsp::panel_words(kernel, conv.depth()),
            // It lays out and measures its own panels, so here they are only so many words.
            KernelSet::Helium => {
                return Self { table_words: 0, panel_words: 1, panels: helium::packed_words(kernel, conv) };
            }
            KernelSet::Armv6m => armv6m::panel_words(kernel, conv.depth()),
            KernelSet::Rv32 => rv32::panel_words(kernel, conv.depth()),
        };
        let panels = match kernel.nest {
            Nest::Gemm | Nest::Gemv => conv.groups * conv.group_filters.div_ceil(LANES),
            Nest::Depthwise => conv.groups.div_ceil(LANES) * conv.group_filters,
        };
        Self { table_words, panel_words, panels }
    }

    pub(super) const fn words(&self) -> usize {
        1 + self.table_words + self.panels * self.panel_words
    }
}

pub(super) fn pack(
    kernel: &Int8Kernel,
    conv: &ConvGeometry,
    weights: &CheckedWeights<'_>,
    words: &mut [i32],
) -> Option<()> {
    let format = Format::new(kernel, conv);
    words.fill(0);
    let (header, rest) = words.split_first_mut()?;
    let (table, panels) = rest.split_at_mut_checked(format.table_words)?;

    let clamp = weights.clamp();
    *header = bytemuck::cast([weights.input_zero_point(), weights.output_zero_point(), clamp.min, clamp.max]);
    if kernel.set == KernelSet::Helium {
        return helium::pack(kernel, conv, weights, panels);
    }
    match Table::of(kernel) {
        Table::Requantizer => requantize::pack(kernel.nest, conv.filters(), weights, table)?,
        Table::Scaling(proof) => fused::pack_table(weights, proof, table)?,
        Table::Mantissas => armv6m::pack_table(weights, table)?,
    }
    for index in 0..format.panels {
        let panel = panels.get_mut(index * format.panel_words..)?.get_mut(..format.panel_words)?;
        let lanes = match kernel.nest {
            Nest::Gemm | Nest::Gemv => gemm::lanes(conv, index)?,
            Nest::Depthwise => depthwise::lanes(conv, index)?,
        };
        match kernel.set {
            KernelSet::Portable => portable::pack_panel(weights, lanes, panel)?,
            KernelSet::Dsp => dsp::pack_panel(kernel, weights, lanes, panel)?,
            KernelSet::Helium | KernelSet::Avx2 | KernelSet::Neon | KernelSet::NeonDot => return None,
            KernelSet::Armv6m => armv6m::pack_panel(kernel, weights, lanes, panel)?,
            KernelSet::Rv32 => rv32::pack_panel(kernel, weights, lanes, panel)?,
        }
    }
    Some(())
}
