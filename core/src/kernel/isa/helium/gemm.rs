//! Convolution as a matrix product. Patches are read where they lie if they can be, or else from a
//! [`strip`]. Any others are gathered into a tile, a few of one row segment at a time.

use super::asm::gather::{self, gather};
use super::asm::gemm::{Frame, Routine, STREAMED, multiply};
use super::asm::{OutputRange, fill};
use super::image::Images;
use super::pack::{AHEAD_WORDS, matrix_panel_words, scaling_words};
use super::shape::{CHUNK, has_strip, holds, reads_exactly, strip_bytes};
use super::strip;
use crate::kernel::nest::axis;
use crate::kernel::nest::int8::{LANES, Layer};
use crate::kernel::nest::spec::Nest;
use crate::kernel::nest::sweep::{Segment, sweep};
use crate::op::ConvGeometry;
use crate::tensor::{Grid, GridMut};

/// `HELD` is the chunks of a patch that stay in registers, or [`STREAMED`].
pub(super) fn run<const RELU: bool, const HELD: usize>(layer: &mut Layer<'_>) -> Option<()> {
    holds::<HELD>(layer.conv).then_some(())?;
    // SAFETY: the routine is for the layer's depth, holds every patch that it can, and shares nothing.
    unsafe { run_groups(layer, multiply::<RELU, false, HELD>, Nest::Gemm, [0, scaling_words(RELU)]) }
}

pub(super) fn run_singly<const RELU: bool, const SHARED: bool>(layer: &mut Layer<'_>) -> Option<()> {
    let scalings = if SHARED { [scaling_words(RELU), 0] } else { [0, scaling_words(RELU)] };
    // SAFETY: this routine takes any depth, and these are its scalings.
    unsafe { run_groups(layer, multiply::<RELU, SHARED, STREAMED>, Nest::Gemv, scalings) }
}

/// # Safety
/// `routine` is for the layer's depth, and reads patches as [`reads_exactly`] says for `nest`. Its
/// scalings have `shared_words` before the panels, and `own_words` in each.
#[inline(never)]
unsafe fn run_groups(
    layer: &mut Layer<'_>,
    routine: Routine,
    nest: Nest,
    [shared_words, own_words]: [usize; 2],
) -> Option<()> {
    // Binding keeps these above zero, and their products far from overflow.
    let (conv, depth) = (layer.conv, layer.conv.depth());
    let (channels, filters, panels) =
        (conv.group_channels, conv.group_filters, conv.group_filters.div_ceil(LANES));
    let group_words = panels * matrix_panel_words(depth, own_words);
    let (shared, mut words) = layer.packed.panels.split_at_checked(shared_words)?;
    let frame = Frame {
        weights: words.get(..group_words + AHEAD_WORDS)?.as_ptr(),
        whole_panels: filters / LANES,
        last_filters: filters % LANES,
        depth,
        shared: shared.as_ptr(),
        range: OutputRange::from(layer.packed.header),
    };
    let reads_exactly = reads_exactly(nest, depth);
    if reads_exactly && let Some((input, output)) = lone_pixel(layer) {
        // SAFETY: those are `depth` adjacent values, past which the routine does not read, and
        // `filters` adjacent outputs.
        unsafe { routine(&frame, input, output, 1, &[0; 2]) };
        return Some(());
    }

    let Images { axes, input, output } = Images::new(layer)?;
    let mut product = Product {
        routine,
        frame,
        filters,
        reads_exactly,
        window: [axes[0].size, axes[1].size, channels],
        zero_point: layer.packed.header.input_zero_point,
        tile: bytemuck::cast_slice_mut(layer.scratch),
    };
    let is_pointwise = axes.iter().all(axis::is_pointwise);

    for group in 0..conv.groups {
        product.frame.weights = words.get(..group_words + AHEAD_WORDS)?.as_ptr();
        words = words.get(group_words..)?;
        let input = input.narrow(3, group * channels, channels)?;
        let output = output.narrow(3, group * filters, filters)?;
        if is_pointwise && let Some((input, output)) = input.as_one_row().zip(output.as_one_row()) {
            let cells = input.windows(0, [input.dims()[1], 1], [1, 1]);
            // An empty image has no first window.
            if let Some(cells) = cells {
                product.run(&Segment { cells, skipped: [0; 2], output: output.at(0)? })?;
            }
        } else if has_strip(nest, conv) {
            for image in 0..output.dims()[0] {
                product.run_in_strip(conv, &input.at(image)?, &output.at(image)?)?;
            }
        } else {
            sweep(&axes, &input, &output, &mut |segment| product.run(segment))?;
        }
    }
    Some(())
}

/// The operands, if the layer is fully connected with one row. Such layers are over too soon to
/// pay for the general set-up.
#[inline(always)]
fn lone_pixel(layer: &Layer<'_>) -> Option<(*const i8, *mut i8)> {
    let Layer { conv, input, output, .. } = layer;
    let is_row = |dims: [usize; 4], step, len| matches!(dims, [1, 1, 1, last] if last == len) && step == 1;
    let is_whole = conv.groups == 1 && conv.axes.iter().all(|axis| axis.before == 0);
    (is_whole
        && is_row(input.dims(), input.strides()[3], conv.depth())
        && is_row(output.dims(), output.strides()[3], conv.group_filters))
    .then_some((input.as_ptr(), output.as_ptr()))
}

/// One group's filters. The frame has been checked against the routine and the packed weights.
struct Product<'a> {
    routine: Routine,
    frame: Frame,
    filters: usize,
    reads_exactly: bool,
    /// The height, width and channels of a patch.
    window: [usize; 3],
    zero_point: i8,
    tile: &'a mut [i8],
}

impl Product<'_> {
    #[inline(never)]
    fn run(&mut self, segment: &Segment<'_>) -> Option<()> {
        let ([pixels, rows, columns, channels], output) = (segment.cells.dims(), segment.output);
        let [output_step, filter_step] = output.strides();
        let (filters, depth) = (self.filters, self.frame.depth);
        if output.dims() != [pixels, filters] || filter_step != 1 && filters > 1 || pixels == 0 {
            return None;
        }
        let runs = segment.cells.joined().unwrap_or(segment.cells);
        let ([.., len], [pixel_step, .., value_step]) = (runs.dims(), runs.strides());
        if value_step != 1 && len > 1 {
            return None;
        }
        if self.reads_exactly && len == depth && rows * columns * channels == depth {
            let steps = [pixel_step, output_step];
            // SAFETY: each pixel has one run of `depth` adjacent values, past which the routine does
            // not read, and `filters` adjacent outputs.
            unsafe { (self.routine)(&self.frame, runs.as_ptr(), output.as_ptr(), pixels, &steps) };
            return Some(());
        }
        self.run_in_tiles(segment, &runs)
    }

    /// Takes one image of a layer that [`has_strip`].
    #[inline(never)]
    fn run_in_strip(
        &mut self,
        conv: &ConvGeometry,
        input: &Grid<'_, i8, 3>,
        output: &GridMut<'_, i8, 3>,
    ) -> Option<()> {
        let ([rows, columns], channels) = (&conv.axes, conv.group_channels);
        let ([row_step, cell_step, value_step], [_, output_step, filter_step]) =
            (input.strides(), output.strides());
        let suits = input.dims() == [rows.len, columns.len, channels]
            && output.dims() == [rows.positions, columns.positions, self.filters]
            && (value_step == 1 || channels == 1)
            && (filter_step == 1 || self.filters == 1);
        let strip = self.tile.get_mut(..suits.then(|| strip_bytes(conv))?)?;
        fill(strip, self.zero_point);

        let (pitch, cells) = (rows.size * channels, strip::used_len(columns));
        let lines = gather::Frame {
            pixel_step: row_step,
            patch: channels,
            row_step: cell_step,
            rows: cells,
            len: channels,
            pitch,
        };
        let steps = [(columns.stride * pitch) as isize, output_step];
        // Lines count from the top of the padding, and those before `entered` are in the strip.
        let (mut entered, image_end) = (rows.before, rows.before + rows.len);
        for y in 0..rows.positions {
            let (top, bottom) = (y * rows.stride, y * rows.stride + rows.size);
            let padded = columns.before + if bottom > image_end { cells } else { 0 };
            for x in 0..padded {
                fill(
                    strip.get_mut(x * pitch + entered * channels..x * pitch + bottom * channels)?,
                    self.zero_point,
                );
            }
            if let count @ 1.. = bottom.min(image_end).saturating_sub(entered) {
                let from = input.narrow(0, entered - rows.before, count)?.as_ptr();
                let to = strip.get_mut(columns.before * pitch + entered * channels..)?.as_mut_ptr();
                // SAFETY: no count is zero, the lines are the image's own, and the strip has a place for every cell that
                // a window reads.
                unsafe { gather(&lines, from, to, count) };
            }
            entered = bottom;
            let (patches, output) = (strip.get(top * channels..)?.as_ptr(), output.at(y)?.as_ptr());
            // SAFETY: the strip has each window of the row, and a chunk after the last. The outputs were checked above.
            unsafe { (self.routine)(&self.frame, patches, output, columns.positions, &steps) };
        }
        Some(())
    }

    /// `runs` is the row segment's cells as `[pixel, row, run, value]`, with adjacent values. The row segment's
    /// outputs have been checked.
    #[inline(always)]
    fn run_in_tiles(&mut self, segment: &Segment<'_>, runs: &Grid<'_, i8, 4>) -> Option<()> {
        let ([pixels, rows, runs_in_row, len], [pixel_step, row_step, run_step, _]) =
            (runs.dims(), runs.strides());
        let ([height, width, channels], [top, left]) = (self.window, segment.skipped);
        let (patch, pitch) = (self.frame.depth.next_multiple_of(CHUNK), width * channels);
        let tile_pixels = self.tile.len().checked_div(patch).filter(|&fit| fit > 0)?.min(pixels);
        let tile = self.tile.get_mut(..tile_pixels * patch)?;
        if top + rows > height || left * channels + runs_in_row * len > pitch {
            return None;
        }
        // Every patch of a row segment has its padding in the same places.
        if rows < height || runs_in_row * len < pitch {
            fill(tile, self.zero_point);
        }

        let tile = tile.as_mut_ptr();
        let block = gather::Frame { pixel_step, patch, row_step, pitch, rows, len };
        let steps = [patch as isize, segment.output.strides()[0]];
        let mut first = 0;
        while first < pixels {
            let count = tile_pixels.min(pixels - first);
            let mut from = runs.at(first)?.as_ptr();
            let mut to = tile.wrapping_add(top * pitch + left * channels);
            for _ in 0..if rows == 0 || len == 0 { 0 } else { runs_in_row } {
                // SAFETY: no count is zero, the source is the grid's own, and the rows and runs were
                // checked to lie within a patch, of which the tile has `count`.
                unsafe { gather(&block, from, to, count) };
                (from, to) = (from.wrapping_offset(run_step), to.wrapping_add(len));
            }
            let output = segment.output.at(first)?.as_ptr();
            // SAFETY: the tile has `count` patches of whole chunks, and the row segment as many pixels left.
            unsafe { (self.routine)(&self.frame, tile, output, count, &steps) };
            first += count;
        }
        Some(())
    }
}
