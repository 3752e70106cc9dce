//! For each block of tiles: transforms the inputs, takes a product for each cell, and transforms the sums back.

use core::ops::Range;

use super::{CELLS, PLANES, TAP_PLANES, WinogradF32, block_tiles, padded_widths, plane_pitch};
use crate::call::Operands;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::kernel::nest::vector_f32::conv::ConvOperands;
use crate::kernel::nest::vector_f32::epilogue::Epilogue;
use crate::kernel::nest::vector_f32::family::PANEL;
use crate::kernel::nest::vector_f32::lanes::Lanes;
use crate::kernel::nest::vector_f32::lines::for_each_vector;
use crate::kernel::nest::vector_f32::product::{Order, Product};
use crate::kernel::nest::vector_f32::{LINE, Vectors};
use crate::layout::indices;
use crate::op::{Axis, ConvCall};
use crate::tensor::{Grid, GridMut, step};
use crate::{Host, ViewMut};

/// The cell that every output of a tile takes once, so its sums start from the biases.
const BIASED_CELL: usize = 5;

/// Invariant: the axes are those of a 3x3 window that slides over `input`, whose channels are adjacent, as are those of
/// `output`. The scratch has whole panels of both.
struct Layer<'a, I> {
    isa: I,
    axes: &'a [Axis; 2],
    input: Grid<'a, f32, 4>,
    output: GridMut<'a, f32, 4>,
    /// `[plane, panel, channel, lane]`
    planes: Grid<'a, f32, 4>,
    biases: Grid<'a, f32, 1>,
    zeros: Grid<'a, f32, 1>,
    limits: [f32; 2],
    /// `[cell, tile, channel]`
    cells: GridMut<'a, f32, 3>,
    /// `[cell, tile, filter]`
    sums: GridMut<'a, f32, 3>,
}

/// The tiles of a block that are in one row.
struct Strip {
    /// The place of the first in its block.
    slot: usize,
    image: usize,
    /// The first row of outputs.
    top: usize,
    /// The columns of outputs, which start at an even one.
    columns: Range<usize>,
}

impl Strip {
    /// Each tile's place in its block, and its first column of outputs.
    #[inline(always)]
    fn tiles(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.columns.len().div_ceil(2)).map(|tile| (self.slot + tile, self.columns.start + 2 * tile))
    }
}

impl WinogradF32 {
    pub(crate) fn run(_: &Spec, _: Scales, call: ConvCall<'_, Host>, isa: impl Vectors) -> Option<()> {
        Self::run_fused(call.open()?, None, isa)
    }

    #[inline(never)]
    pub(in crate::kernel::nest::vector_f32) fn run_fused(
        Operands { op: conv, inputs: [input], output, packed, scratch }: ConvOperands<'_>,
        epilogue: Option<Epilogue<'_, 4>>,
        isa: impl Vectors,
    ) -> Option<()> {
        let ([images, height, width, _], [rows, columns]) = (output.dims(), &conv.axes);
        let slides = |axis: &Axis| (axis.size, axis.stride, axis.dilation) == (3, 1, 1);
        let fits = input.dims() == [images, rows.len, columns.len, conv.group_channels]
            && output.dims() == [images, rows.positions, columns.positions, conv.group_filters];
        (fits
            && slides(rows)
            && slides(columns)
            && input.has_adjacent_lines()
            && output.has_adjacent_lines())
        .then_some(())?;

        let ([channels, filters], block) = (padded_widths(conv), block_tiles(conv, images));
        let (packed, &limits) = bytemuck::must_cast_slice::<_, f32>(packed).split_last_chunk()?;
        let (planes, rest) = packed.split_at_checked(packed.len().checked_sub(2 * filters)?)?;
        let (biases, zeros) = rest.split_at_checked(filters)?;
        let scratch = bytemuck::must_cast_slice_mut::<_, f32>(scratch);
        let skew = scratch.as_ptr().align_offset(LINE * size_of::<f32>());
        let (cells, sums) =
            scratch.get_mut(skew..)?.split_at_mut_checked(CELLS * plane_pitch(block, channels))?;
        let (cells, sums) = (ViewMut::from(cells), ViewMut::from(sums));
        let layer = Layer {
            isa,
            axes: &conv.axes,
            input,
            output,
            planes: Grid::from(planes).shaped([PLANES, filters / PANEL, conv.group_channels, PANEL])?,
            biases: biases.into(),
            zeros: zeros.into(),
            limits,
            cells: cells.grid_mut().matrices([CELLS, block, channels], plane_pitch(block, channels))?,
            sums: sums.grid_mut().matrices([CELLS, block, filters], plane_pitch(block, filters))?,
        };
        let tiles = images * height.div_ceil(2) * width.div_ceil(2);
        (0..tiles)
            .step_by(block.max(1))
            .try_for_each(|first| layer.block(first..tiles.min(first + block), epilogue))
    }
}

impl<I: Vectors> Layer<'_, I> {
    /// Tiles are numbered in row-major order, through all the images.
    fn block(&self, tiles: Range<usize>, epilogue: Option<Epilogue<'_, 4>>) -> Option<()> {
        let isa = self.isa;
        self.for_each_strip(tiles.clone(), |strip| {
            isa.enable(
                #[inline(always)]
                || self.transform_inputs(strip),
            )
        })?;
        (0..CELLS).try_for_each(|cell| self.multiply(cell, tiles.len()))?;
        self.for_each_strip(tiles, |strip| {
            let is_finite = isa.enable(
                #[inline(always)]
                || self.transform_sums::<false>(strip),
            )?;
            if !is_finite {
                isa.enable(
                    #[inline(always)]
                    || self.transform_sums::<true>(strip),
                )?;
            }
            let Some(epilogue) = epilogue else { return Some(()) };
            let (left, len) = (strip.columns.start, strip.columns.len());
            (strip.top..self.axes[0].positions.min(strip.top + 2)).try_for_each(|row| {
                let results = self.output.at(strip.image)?.at(row)?.narrow(0, left, len)?;
                epilogue.segment([strip.image, row, left], len)?.apply(isa, results)
            })
        })
    }

    #[inline(always)]
    fn for_each_strip(&self, tiles: Range<usize>, visit: impl Fn(&Strip) -> Option<()>) -> Option<()> {
        let ([down, across], mut tile) = (self.axes.map(|axis| axis.positions.div_ceil(2)), tiles.start);
        while tile < tiles.end {
            let (row, column) = (tile.checked_div(across)?, tile.checked_rem(across)?);
            let len = (across - column).min(tiles.end - tile);
            visit(&Strip {
                slot: tile - tiles.start,
                image: row.checked_div(down)?,
                top: 2 * row.checked_rem(down)?,
                columns: 2 * column..self.axes[1].positions.min(2 * (column + len)),
            })?;
            tile += len;
        }
        Some(())
    }

    #[inline(always)]
    fn transform_inputs(&self, strip: &Strip) -> Option<()> {
        let (image, [rows, columns]) = (self.input.at(strip.image)?, self.axes);
        let [down, across, _] = image.strides();
        let is_inside = |axis: &Axis, first: usize, cell: usize| axis.coordinate(first, cell).is_some();
        let has_rows = is_inside(rows, strip.top, 0) && is_inside(rows, strip.top, 3);
        let band = step(image.as_ptr(), strip.top.wrapping_sub(rows.before), down);
        for (slot, left) in strip.tiles() {
            let (corner, to) =
                (step(band, left.wrapping_sub(columns.before), across), self.cells.swapped(0, 1).at(slot)?);
            let pixel = |row, column| step(step(corner, row, down), column, across);
            // SAFETY: each is a pixel of the image, since it has coordinates or lies between some that do.
            unsafe {
                if has_rows && is_inside(columns, left, 0) && is_inside(columns, left, 3) {
                    self.transform_tile(to, |row, column| Some(pixel(row, column)));
                } else {
                    self.transform_tile(to, |row, column| {
                        (is_inside(rows, strip.top, row) && is_inside(columns, left, column))
                            .then(|| pixel(row, column))
                    });
                }
            }
        }
        Some(())
    }

    /// # Safety
    /// `pixel` gives pixels of the input, or `None` for padding. `to` is one tile's cells.
    #[inline(always)]
    unsafe fn transform_tile(
        &self,
        to: GridMut<'_, f32, 2>,
        pixel: impl Fn(usize, usize) -> Option<*mut f32>,
    ) {
        #[inline(always)]
        fn mix<I: Vectors>([a, b, c, d]: [Lanes<I>; 4]) -> [Lanes<I>; 4] {
            [a - c, b + c, c - b, b - d]
        }
        let (isa, pitch) = (self.isa, to.strides()[0]);
        for_each_vector::<I>(
            self.input.dims()[3],
            #[inline(always)]
            |channel, part| {
                let mut rows = [[Lanes::splat(isa, 0.0); 4]; 4];
                each!(row < 4 => {
                    each!(column < 4 => {
                        if let Some(pixel) = pixel(row, column) {
                            // SAFETY: a pixel has these channels.
                            rows[row][column].vector = unsafe { isa.load(pixel.add(channel), part) };
                        }
                    });
                    rows[row] = mix(rows[row]);
                });
                each!(column < 4 => {
                    let cells = mix([rows[0][column], rows[1][column], rows[2][column], rows[3][column]]);
                    each!(row < 4 => {
                        let cell = step(to.as_ptr(), 4 * row + column, pitch);
                        // SAFETY: a cell has whole vectors.
                        unsafe { isa.store(cell.add(channel), None, cells[row].vector) };
                    });
                });
            },
        );
    }

    fn multiply(&self, cell: usize, tiles: usize) -> Option<()> {
        let lhs = self.cells.at(cell)?.narrow(0, 0, tiles)?.narrow(1, 0, self.input.dims()[3])?;
        Product {
            lhs: lhs.read_only().lifted().swapped(0, 2),
            rhs: self.planes.at(cell)?.lifted().swapped(0, 2),
            start: if cell == BIASED_CELL { self.biases } else { self.zeros }.repeated(tiles),
            output: self.sums.at(cell)?.narrow(0, 0, tiles)?,
            limits: None,
            epilogue: None,
            order: Order::PanelsFirst,
        }
        .run(self.isa)
    }

    /// Writes the strip's outputs, and says whether all were finite before their limits.
    ///
    /// The transforms subtract an infinity from itself, and may overflow where the plain sum does not. So with `MENDS`,
    /// the plain sum replaces each output that is not finite.
    #[inline(always)]
    fn transform_sums<const MENDS: bool>(&self, strip: &Strip) -> Option<bool> {
        #[inline(always)]
        fn mix<I: Vectors>([a, b, c, d]: [Lanes<I>; 4]) -> [Lanes<I>; 2] {
            [a + (b + c), (b - c) - d]
        }
        let (isa, image, [low, high]) = (self.isa, self.output.at(strip.image)?, self.limits);
        let ([height, width, filters], [down, across, _]) = (image.dims(), image.strides());
        let zero = Lanes::splat(isa, 0.0);
        // It stays zero until it meets an infinity or a NaN.
        let mut alarm = zero;
        for (slot, left) in strip.tiles() {
            let sums = self.sums.swapped(0, 1).at(slot)?;
            for_each_vector::<I>(
                filters,
                #[inline(always)]
                |filter, part| {
                    let (mut rows, mut first) = ([[zero; 2]; 4], sums.as_ptr().cast_const());
                    each!(row < 4 => {
                        let mut cells = [zero; 4];
                        each!(column < 4 => {
                            let cell = step(first.cast_mut(), 4 * row + column, sums.strides()[0]);
                            // SAFETY: a cell has whole vectors.
                            cells[column].vector = unsafe { isa.load(cell.add(filter), None) };
                        });
                        rows[row] = mix(cells);
                        first = isa.after(rows[row][1].vector, isa.after(rows[row][0].vector, first));
                    });
                    let columns = [
                        mix([rows[0][0], rows[1][0], rows[2][0], rows[3][0]]),
                        mix([rows[0][1], rows[1][1], rows[2][1], rows[3][1]]),
                    ];
                    alarm = ((columns[0][0] + columns[0][1]) + (columns[1][0] + columns[1][1]))
                        .mul_add(0.0, alarm);
                    each!(pixel < 4 => {
                        let (y, x, mut sum) = (strip.top + pixel / 2, left + pixel % 2, columns[pixel % 2][pixel / 2]);
                        if y < height && x < width {
                            if MENDS && (sum * 0.0).total().is_nan() {
                                let plain = self.plain_sum([strip.image, y, x], filter).unwrap_or(sum);
                                sum = sum.copysign(1.0).if_below(f32::INFINITY, sum, plain);
                            }
                            let to = step(step(image.as_ptr(), y, down), x, across);
                            // SAFETY: the image has that pixel, with these filters.
                            unsafe { isa.store(to.add(filter), part, sum.clamp(low, high).vector) };
                        }
                    });
                },
            );
        }
        Some(!alarm.total().is_nan())
    }

    /// One vector of a pixel's outputs, from the filters' own taps.
    #[inline(never)]
    fn plain_sum(&self, [image, y, x]: [usize; 3], filter: usize) -> Option<Lanes<I>> {
        let (isa, image) = (self.isa, self.input.at(image)?);
        let (biases, planes) =
            (self.biases.narrow(0, filter, I::LANES)?, self.planes.narrow(3, filter % PANEL, I::LANES)?);
        isa.enable(
            #[inline(always)]
            || {
                // SAFETY: there is a vector of biases, and they are adjacent.
                let mut sum = unsafe { isa.load(biases.as_ptr(), None) };
                for (plane, [row, column]) in TAP_PLANES.into_iter().zip(indices([3, 3])) {
                    if let (Some(y), Some(x)) =
                        (self.axes[0].coordinate(y, row), self.axes[1].coordinate(x, column))
                    {
                        let taps = planes.at(plane)?.at(filter / PANEL)?;
                        for (channel, value) in image.at(y)?.at(x)?.values().enumerate() {
                            // SAFETY: as for the biases.
                            let weights = unsafe { isa.load(taps.at(channel)?.as_ptr(), None) };
                            sum = isa.multiply_add(sum, weights, isa.splat(value));
                        }
                    }
                }
                Some(Lanes { isa, vector: sum })
            },
        )
    }
}
