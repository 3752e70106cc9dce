//! The loops of a prepared convolution. Inputs are read where they lie, so there is no scratch.

use core::ops::Range;

use super::depthwise::Depthwise;
use super::family::PANEL;
use super::product::{Order, Product, tile_columns};
use super::{CACHED_FLOATS, VectorF32, Vectors};
use crate::Host;
use crate::call::Operands;
use crate::kernel::nest::axis::is_pointwise;
use crate::kernel::nest::spec::{Nest, Scales, Spec};
use crate::kernel::nest::sweep::{Segment, sweep};
use crate::op::{ConvCall, ConvGeometry};
use crate::tensor::{Grid, GridMut};

/// The output columns below which a depthwise layer goes down its image.
const NARROW: usize = 8;

struct Layer<'a, I> {
    isa: I,
    conv: &'a ConvGeometry,
    input: Grid<'a, f32, 4>,
    output: GridMut<'a, f32, 4>,
    weights: &'a [f32],
    biases: &'a [f32],
    limits: Option<[f32; 2]>,
}

/// Panels of one width and of one group.
struct Filters<'a> {
    /// `[panel, row, column, channel, lane]`
    taps: Grid<'a, f32, 5>,
    first_input: usize,
    outputs: Range<usize>,
}

impl VectorF32 {
    #[inline(never)]
    pub(crate) fn run(spec: &Spec, _: Scales, call: ConvCall<'_, Host>, isa: impl Vectors) -> Option<()> {
        let Operands { op: conv, inputs: [input], output, packed, .. } = call.open::<f32, f32>()?;
        let (weights, rest) =
            bytemuck::must_cast_slice::<_, f32>(packed).split_at_checked(conv.filters() * conv.depth())?;
        let (biases, &limits) = rest.split_last_chunk()?;
        let limits = (limits != [f32::NEG_INFINITY, f32::INFINITY]).then_some(limits);
        let layer = Layer { isa, conv, input, output, weights, biases, limits };
        match spec.nest {
            Nest::Gemm | Nest::Gemv => layer.dense(),
            Nest::Depthwise => layer.depthwise(),
        }
    }
}

impl<I: Vectors> Layer<'_, I> {
    fn depthwise(&self) -> Option<()> {
        let [rows, columns] = self.conv.axes;
        let taps = Grid::from(self.weights).shaped([rows.size, columns.size, self.conv.filters()])?;
        let mut visit = |&Segment { cells, skipped: [top, left], output }: &Segment<'_, f32>| {
            let taps = taps.narrow(0, top, cells.dims()[1])?.narrow(1, left, cells.dims()[2])?;
            Depthwise { cells, taps, biases: self.biases.into(), output, limits: self.limits }.run(self.isa)
        };
        // The rows of a narrow image are little but their ends.
        if columns.positions < NARROW && rows.positions > columns.positions {
            self.sweep_down(&mut visit)
        } else {
            sweep(&self.conv.axes, &self.input, &self.output, &mut visit)
        }
    }

    /// As [`sweep`], in segments of columns. Windows keep their order.
    fn sweep_down(&self, visit: &mut dyn FnMut(&Segment<'_, f32>) -> Option<()>) -> Option<()> {
        let ([rows, columns], input, output) =
            (self.conv.axes, self.input.swapped(1, 2), self.output.swapped(1, 2));
        sweep(&[columns, rows], &input, &output, &mut |&Segment { cells, skipped: [left, top], output }| {
            visit(&Segment { cells: cells.swapped(1, 2), skipped: [top, left], output })
        })
    }

    /// Passes over the images once for each share of the weights that stays in the cache.
    fn dense(&self) -> Option<()> {
        let ConvGeometry { axes: [rows, columns], groups, group_channels, group_filters } = *self.conv;
        let depth = self.conv.depth();
        let most_panels =
            CACHED_FLOATS.checked_div(depth * tile_columns::<I>())?.max(1) * (tile_columns::<I>() / PANEL);
        for group in 0..groups {
            let (mut first, end) = (group * group_filters, (group + 1) * group_filters);
            while first < end {
                let lanes = PANEL.min(end - first);
                let panels = most_panels.min((end - first).checked_div(lanes)?);
                let dims = [panels, rows.size, columns.size, group_channels, lanes];
                self.pass(&Filters {
                    taps: Grid::from(self.weights.get(first * depth..)?).shaped(dims)?,
                    first_input: group * group_channels,
                    outputs: first..first + panels * lanes,
                })?;
                first += panels * lanes;
            }
        }
        Some(())
    }

    fn pass(&self, filters: &Filters<'_>) -> Option<()> {
        let [rows, columns] = self.conv.axes;
        if is_pointwise(&rows)
            && is_pointwise(&columns)
            && let Some((input, output)) = self.input.as_one_row().zip(self.output.as_one_row())
        {
            let cells = input.at(0)?.lifted::<4>().swapped(0, 2);
            return self.multiply(filters, &Segment { cells, skipped: [0; 2], output: output.at(0)? });
        }

        // Windows that hang over a side are alike down the image, so a second sweep takes them in that
        // direction.
        let mut has_sides = false;
        sweep(&[rows, columns], &self.input, &self.output, &mut |segment| {
            let is_side = segment.cells.dims()[2] < columns.size;
            has_sides |= is_side;
            if is_side { Some(()) } else { self.multiply(filters, segment) }
        })?;
        if !has_sides {
            return Some(());
        }
        self.sweep_down(&mut |segment| {
            if segment.cells.dims()[2] < columns.size { self.multiply(filters, segment) } else { Some(()) }
        })
    }

    fn multiply(&self, filters: &Filters<'_>, segment: &Segment<'_, f32>) -> Option<()> {
        let ([pixels, rows, columns, _], [top, left]) = (segment.cells.dims(), segment.skipped);
        let lhs = segment.cells.narrow(3, filters.first_input, self.conv.group_channels)?;
        let rhs = filters.taps.narrow(1, top, rows)?.narrow(2, left, columns)?;
        // Whole rows of a window make longer runs.
        let (lhs, rhs) = lhs.merged(2).zip(rhs.merged(2)).unwrap_or((lhs, rhs));
        Product {
            lhs,
            rhs,
            start: Grid::from(self.biases.get(filters.outputs.clone())?).repeated(pixels),
            output: segment.output.narrow(1, filters.outputs.start, filters.outputs.len())?,
            limits: self.limits,
            order: Order::PanelsFirst,
        }
        .run(self.isa)
    }
}
