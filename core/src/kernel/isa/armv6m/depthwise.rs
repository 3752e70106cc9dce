//! Depthwise convolution through a list of addresses, one for each tap. Taps that fall on padding
//! point at a cell of zero points, so one micro-kernel serves every window and every border.

use super::asm::Frame;
use super::asm::depthwise::{Channels, multiply};
use super::format::requantize::Range;
use crate::kernel::nest::int8::{LANES, Layer};
use crate::kernel::nest::sweep::{Segment, sweep};
use crate::op::ConvGeometry;
use crate::tensor::GridMut;

pub(super) fn run(layer: &mut Layer<'_>) -> Option<()> {
    let Layer { conv, input, output, packed, scratch } = layer;
    let quads = conv.groups.div_ceil(LANES);
    let (cells, padding) = scratch.split_at_mut_checked(conv.axes[0].size * conv.axes[1].size)?;
    let padding = padding.get_mut(..quads)?;
    padding.fill(bytemuck::cast([packed.header.input_zero_point; 4]));
    if input.dims()[3] != conv.groups || input.strides()[3] != 1 || conv.groups < LANES || cells.is_empty() {
        return None;
    }
    let mut window = Window {
        conv,
        // Binding keeps the product far from overflow.
        panels: packed.panels.get(..quads * conv.group_filters * (cells.len() + 2 * LANES))?,
        range: Range::new(packed.header),
        cells: bytemuck::try_cast_slice_mut(cells).ok()?,
        padding: padding.as_ptr().expose_provenance(),
    };
    sweep(&conv.axes, input, output, &mut |segment| window.slide(segment))
}

/// Every cell is `conv.groups` adjacent bytes, which are four at least.
struct Window<'a> {
    conv: &'a ConvGeometry,
    /// For each quad of channels, a panel for each of their filters.
    panels: &'a [i32],
    range: Range,
    /// The address of each tap's cell. There is one at least.
    cells: &'a mut [usize],
    padding: usize,
}

impl Window<'_> {
    #[inline(always)]
    fn slide(&mut self, segment: &Segment<'_>) -> Option<()> {
        let [pixels, rows, columns, _] = segment.cells.dims();
        let is_padded = rows * columns < self.cells.len();
        let mut moved = 0_isize;
        for pixel in 0..pixels {
            // The cell of padding cannot move along with the others.
            if is_padded || pixel == 0 {
                self.point_at(segment, pixel)?;
            } else {
                moved = moved.wrapping_add(segment.cells.strides()[0]);
            }
            // SAFETY: each address, once moved, is that of the padding or of a cell of this pixel.
            unsafe { self.multiply(moved, segment.output.at(pixel)?) }?;
        }
        Some(())
    }

    #[inline(never)]
    fn point_at(&mut self, segment: &Segment<'_>, pixel: usize) -> Option<()> {
        let (inside, [top, left]) = (segment.cells.at(pixel)?, segment.skipped);
        let ([rows, columns, _], [row_step, column_step, _]) = (inside.dims(), inside.strides());
        self.cells.fill(self.padding);
        let (mut start, width) = (inside.as_ptr().expose_provenance(), self.conv.axes[1].size);
        for row in top..top + rows {
            let mut address = start;
            for cell in self.cells.get_mut(row * width + left..)?.get_mut(..columns)? {
                (*cell, address) = (address, address.wrapping_add_signed(column_step));
            }
            start = start.wrapping_add_signed(row_step);
        }
        Some(())
    }

    /// # Safety
    /// Each of `cells`, plus `moved`, is the address of a cell that may be read.
    #[inline(never)]
    unsafe fn multiply(&self, moved: isize, output: GridMut<'_, i8, 1>) -> Option<()> {
        let (channels, filters, [step]) = (self.conv.groups, self.conv.group_filters, output.strides());
        if output.len() != channels * filters {
            return None;
        }
        let (panel_words, whole) = (self.cells.len() + 2 * LANES, channels / LANES * LANES);
        let cells = self.cells.as_ptr_range();
        let mut pass = [0, 0, whole];
        loop {
            let [first_panel, first, end] = pass;
            for filter in 0..filters {
                let own = Channels {
                    offset: moved.wrapping_add_unsigned(first),
                    offset_end: moved.wrapping_add_unsigned(end),
                    gap: 4 * panel_words * (filters - 1),
                    output: output
                        .as_ptr()
                        .wrapping_offset(step.wrapping_mul((first * filters + filter) as isize)),
                    output_step: step.wrapping_mul(filters as isize),
                };
                let panels = self.panels.as_ptr().wrapping_add((first_panel + filter) * panel_words);
                let (source, source_end) = (cells.start.cast(), cells.end.cast());
                // SAFETY: a pass is whole quads, within the channels of the cells and of the output.
                // Each has a panel for this filter, `filters` after that of the quad before.
                unsafe { multiply(Frame { panels, source, source_end, range: self.range, own }) };
            }
            if end == channels {
                return Some(());
            }
            // The last quad moves back to end with the channels.
            pass = [whole / LANES * filters, channels - LANES, channels];
        }
    }
}
