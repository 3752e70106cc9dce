//! Patches: the values that one output pixel is computed from, in the order of a filter's weights.

use crate::kernel::nest::sweep::Segment;
use crate::op::{BoundConv, ConvGeometry};
use crate::tensor::Grid;

/// The patches of a row segment. They all have one pattern, which is worked out once.
pub(crate) struct Patches<'a> {
    /// The values inside the image, as `[pixel, row, run, value]`. Most rows are a single run.
    pub(crate) runs: Grid<'a, i8, 4>,
    /// Where in a patch the first of those values goes.
    pub(crate) first: usize,
    /// The values in one row of a patch.
    pub(crate) pitch: usize,
    /// The patch in quads, which are words of four values. What is left over in the last meets only zero
    /// weights.
    pub(crate) quads: usize,
    /// Whether every run is whole words.
    #[allow(dead_code, reason = "only some sets ask")]
    pub(crate) in_words: bool,
    /// What goes around the values, unless they fill the patch.
    pub(crate) padding: Option<i8>,
}

/// An instruction set's way to copy a block of `[row, value]` to rows that are `pitch` apart.
pub(crate) trait CopyRows {
    fn copy_rows(block: Grid<'_, i8, 2>, to: &mut [i8], pitch: usize) -> Option<()>;
}

/// Whether every run of every patch is whole words of adjacent bytes.
pub(crate) const fn comes_in_words(conv: &BoundConv) -> bool {
    conv.op().group_channels.is_multiple_of(4) && conv.inputs()[0].layout().strides()[3] == 1
}

impl<'a> Patches<'a> {
    #[inline(never)]
    pub(crate) fn new(conv: &ConvGeometry, segment: &Segment<'a>, zero_point: i8) -> Self {
        let ([_, rows, columns, channels], [top, left]) = (segment.cells.dims(), segment.skipped);
        let (height, width) = (conv.axes[0].size, conv.axes[1].size);
        Self {
            runs: segment.cells.joined().unwrap_or(segment.cells),
            first: if rows == 0 || columns == 0 { 0 } else { (top * width + left) * channels },
            pitch: width * channels,
            quads: conv.depth().div_ceil(4),
            in_words: channels.is_multiple_of(4),
            padding: (rows < height || columns < width).then_some(zero_point),
        }
    }

    /// Visits the blocks of `[row, value]` that make up a patch, each with its place in the patch.
    #[inline(always)]
    pub(crate) fn for_each_block(
        &self,
        pixel: usize,
        mut visit: impl FnMut(Grid<'a, i8, 2>, usize) -> Option<()>,
    ) -> Option<()> {
        let [_, _, runs, len] = self.runs.dims();
        (0..runs).try_for_each(|run| visit(self.runs.plane(pixel, run)?, self.first + run * len))
    }

    /// The first words of `buffer`, ready for a patch's values.
    #[inline(always)]
    pub(crate) fn padded<'b>(&self, buffer: &'b mut [i32]) -> Option<&'b mut [i8]> {
        let buffer = buffer.get_mut(..self.quads)?;
        if let Some(zero_point) = self.padding {
            for word in &mut *buffer {
                *word = bytemuck::cast([zero_point; 4]);
                keep_rolled!();
            }
        }
        Some(bytemuck::cast_slice_mut(buffer))
    }

    /// A patch where it lies, if it is whole words of adjacent bytes there.
    #[inline(always)]
    pub(crate) fn in_place(&self, pixel: usize) -> Option<Grid<'a, i8, 1>> {
        matches!(self.runs.dims(), [_, 1, 1, len] if len == 4 * self.quads).then_some(())?;
        self.runs.plane(pixel, 0)?.at(0)?.contiguous()
    }

    /// Copies a patch into the first words of `buffer`.
    #[inline(never)]
    pub(crate) fn copy_to<C: CopyRows>(&self, pixel: usize, buffer: &mut [i32]) -> Option<()> {
        let buffer = self.padded(buffer)?;
        self.for_each_block(pixel, |block, at| C::copy_rows(block, buffer.get_mut(at..)?, self.pitch))
    }

    /// A patch as whole words of adjacent bytes: where it lies if it can be, else in `buffer`.
    #[inline(always)]
    pub(crate) fn as_words<'b, C: CopyRows>(
        &'b self,
        pixel: usize,
        buffer: &'b mut [i32],
    ) -> Option<Grid<'b, i8, 1>> {
        if let Some(run) = self.in_place(pixel) {
            return Some(run);
        }
        self.copy_to::<C>(pixel, buffer)?;
        Some(bytemuck::cast_slice::<_, i8>(buffer.get(..self.quads)?).into())
    }
}
