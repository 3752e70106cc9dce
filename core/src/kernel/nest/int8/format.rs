//! Packed int8 weights: one word of [`Header`], a table, then the panels.
//!
//! All of it is 32-bit words. None is an offset or a length, so no content can take a kernel out of bounds.

use super::{depthwise, gemm};
use crate::call::Overlap;
use crate::kernel::nest::spec::Nest;
use crate::op::{BoundConv, CheckedWeights, ConvGeometry, Needs};
use crate::quant::Clamp;

/// The output channels that a micro-kernel computes at once. Their weights make up a panel.
pub(crate) const LANES: usize = 4;

/// The output channel in each lane of a panel. Unused lanes come last, and hold zeros.
pub(crate) type Lanes = [Option<usize>; LANES];

/// Gets a panel, one of its lanes, and that lane's output channel.
type PackLane<'a> = &'a dyn Fn(&mut [i32], usize, usize) -> Option<()>;

/// The numbers that hold for the whole layer.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub(crate) input_zero_point: i8,
    pub(crate) output_zero_point: i8,
    pub(crate) clamp: Clamp,
}

/// The sizes of the parts.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    /// Quantisation parameters that are not in the panels.
    pub(crate) table_words: usize,
    pub(crate) panel_words: usize,
    pub(crate) panels: usize,
}

/// The words of one panel's weights at a byte each. A matrix product's depth is padded to whole words.
pub(crate) const fn weight_words(nest: Nest, depth: usize) -> usize {
    match nest {
        Nest::Gemm | Nest::Gemv => depth.div_ceil(4) * 4,
        Nest::Depthwise => depth,
    }
}

impl Format {
    /// For panels of [`LANES`] filters.
    #[inline(always)]
    pub(crate) const fn new(nest: Nest, conv: &ConvGeometry, table_words: usize, panel_words: usize) -> Self {
        let panels = match nest {
            Nest::Gemm | Nest::Gemv => conv.groups * conv.group_filters.div_ceil(LANES),
            Nest::Depthwise => conv.groups.div_ceil(LANES) * conv.group_filters,
        };
        Self { table_words, panel_words, panels }
    }

    pub(crate) const fn attach(&self, conv: BoundConv, scratch_words: usize, overlap: Overlap) -> BoundConv {
        let words = 1 + self.table_words + self.panels * self.panel_words;
        conv.for_kernel(Needs::new(words * 4, scratch_words * 4), [overlap])
    }

    /// Writes the header, and gives the table and the panels as zeros.
    pub(crate) fn start_packing<'w>(
        &self,
        weights: &CheckedWeights<'_>,
        words: &'w mut [i32],
    ) -> Option<(&'w mut [i32], &'w mut [i32])> {
        words.fill(0);
        let ((header, rest), Clamp { min, max }) = (words.split_first_mut()?, weights.clamp());
        *header = bytemuck::cast([weights.input_zero_point(), weights.output_zero_point(), min, max]);
        rest.split_at_mut_checked(self.table_words)
    }

    /// The panel loop of every packer.
    pub(crate) fn for_each_lane(
        &self,
        nest: Nest,
        conv: &ConvGeometry,
        mut panels: &mut [i32],
        pack: PackLane<'_>,
    ) -> Option<()> {
        for index in 0..self.panels {
            let panel = panels.split_off_mut(..self.panel_words)?;
            let lanes = match nest {
                Nest::Gemm | Nest::Gemv => gemm::lanes(conv, index)?,
                Nest::Depthwise => depthwise::lanes(conv, index)?,
            };
            for (lane, channel) in lanes.into_iter().flatten().enumerate() {
                pack(panel, lane, channel)?;
            }
        }
        Some(())
    }
}

/// Stores a weight where each tap is a word, with a byte for each lane.
pub(crate) fn pack_by_tap(words: &mut [i32], [lane, tap]: [usize; 2], weight: i8) -> Option<()> {
    *bytemuck::must_cast_slice_mut(words).get_mut(tap * LANES + lane)? = weight;
    Some(())
}
