//! The loops of a prepared convolution. Inputs are read where they lie, so there is no scratch.

use core::ops::Range;

use super::depthwise::Depthwise;
use super::dots::Dots;
use super::epilogue::Epilogue;
use super::family::{PANEL, panel_width};
use super::product::{Order, Product, tile_columns};
use super::{CACHED_FLOATS, VectorF32, Vectors};
use crate::Host;
use crate::call::Operands;
use crate::kernel::nest::axis::{is_padded, is_pointwise};
use crate::kernel::nest::spec::{Nest, Scales, Spec};
use crate::kernel::nest::sweep::{Segment, sweep};
use crate::op::{ConvCall, ConvGeometry};
use crate::tensor::{Grid, GridMut};

/// The output columns below which a depthwise layer goes down its image.
const NARROW: usize = 8;

pub(super) type ConvOperands<'a> = Operands<'a, ConvGeometry, f32, f32, 1, 4>;

/// Takes a row segment, and the epilogue of its outputs.
type Visit<'v> = &'v dyn Fn(&Segment<'_, f32>, Option<&Epilogue<'_, 2>>) -> Option<()>;

pub(super) struct Layer<'a, I> {
    pub(super) isa: I,
    pub(super) conv: &'a ConvGeometry,
    pub(super) input: Grid<'a, f32, 4>,
    pub(super) output: GridMut<'a, f32, 4>,
    pub(super) weights: &'a [f32],
    pub(super) biases: &'a [f32],
    /// Whether a dense layer starts from what the output holds, rather than from the biases.
    pub(super) adds: bool,
    pub(super) limits: Option<[f32; 2]>,
    pub(super) epilogue: Option<Epilogue<'a, 4>>,
}

/// Panels of one width and of one group.
struct Filters<'a> {
    /// `[panel, row, column, channel, lane]`
    taps: Grid<'a, f32, 5>,
    first_input: usize,
    outputs: Range<usize>,
}

impl VectorF32 {
    pub(crate) fn run(spec: &Spec, _: Scales, call: ConvCall<'_, Host>, isa: impl Vectors) -> Option<()> {
        Self::run_fused(spec, call.open()?, None, isa)
    }

    #[inline(never)]
    pub(super) fn run_fused(
        spec: &Spec,
        Operands { op: conv, inputs: [input], output, packed, .. }: ConvOperands<'_>,
        epilogue: Option<Epilogue<'_, 4>>,
        isa: impl Vectors,
    ) -> Option<()> {
        let (weights, rest) =
            bytemuck::must_cast_slice::<_, f32>(packed).split_at_checked(conv.filters() * conv.depth())?;
        let (biases, &limits) = rest.split_last_chunk()?;
        let limits = (limits != [f32::NEG_INFINITY, f32::INFINITY]).then_some(limits);
        let layer = Layer { isa, conv, input, output, weights, biases, adds: false, limits, epilogue };
        match spec.nest {
            Nest::Gemm => layer.dense(),
            Nest::Gemv => layer.dots(),
            Nest::Depthwise => layer.depthwise(),
        }
    }
}

impl<I: Vectors> Layer<'_, I> {
    pub(super) fn depthwise(&self) -> Option<()> {
        let [rows, columns] = self.conv.axes;
        let taps = Grid::from(self.weights).shaped([rows.size, columns.size, self.conv.filters()])?;
        // The rows of a narrow image are little but their ends.
        let goes_down = columns.positions < NARROW && rows.positions > columns.positions;
        self.sweep(goes_down, |&Segment { cells, skipped: [top, left], output }, epilogue| {
            let taps = taps.narrow(0, top, cells.dims()[1])?.narrow(1, left, cells.dims()[2])?;
            Depthwise { cells, taps, biases: self.biases.into(), output, limits: self.limits }
                .run(self.isa)?;
            epilogue.map_or(Some(()), |epilogue| epilogue.apply(self.isa, output))
        })
    }

    fn dots(&self) -> Option<()> {
        let taps = Grid::from(self.weights).shaped(self.conv.filter_dims())?;
        self.for_each_segment(&|&Segment { cells, skipped: [top, left], output }, epilogue| {
            let taps = taps.narrow(1, top, cells.dims()[1])?.narrow(2, left, cells.dims()[2])?;
            Dots { cells, taps, biases: self.biases, output, limits: self.limits }.run(self.isa)?;
            epilogue.map_or(Some(()), |epilogue| epilogue.apply(self.isa, output))
        })
    }

    /// As [`sweep`], or in segments of columns if it `goes_down`. Windows keep their order.
    #[inline(always)]
    fn sweep(
        &self,
        goes_down: bool,
        visit: impl Fn(&Segment<'_, f32>, Option<&Epilogue<'_, 2>>) -> Option<()>,
    ) -> Option<()> {
        let (mut axes, mut input, mut output, mut epilogue) =
            (self.conv.axes, self.input, self.output, self.epilogue);
        if goes_down {
            axes.reverse();
            (input, output) = (input.swapped(1, 2), output.swapped(1, 2));
            epilogue = epilogue.and_then(|it| it.of(|images| Some(images.swapped(1, 2))));
        }
        let [mut image, mut y, mut x] = [0; 3];
        sweep(&axes, &input, &output, &mut |segment| {
            let turned;
            let segment = if goes_down {
                let Segment { cells, skipped: [left, top], output } = *segment;
                turned = Segment { cells: cells.swapped(1, 2), skipped: [top, left], output };
                &turned
            } else {
                segment
            };
            let Some(epilogue) = &epilogue else { return visit(segment, None) };
            let pixels = segment.output.dims()[0];
            let epilogue = epilogue.segment([image, y, x], pixels)?;
            // Segments come in order.
            (y, x) = if x + pixels < axes[1].positions { (y, x + pixels) } else { (y + 1, 0) };
            (image, y) = if y < axes[0].positions { (image, y) } else { (image + 1, 0) };
            visit(segment, Some(&epilogue))
        })
    }

    /// Passes over the images once for each share of the weights that stays in the cache.
    pub(super) fn dense(&self) -> Option<()> {
        let ConvGeometry { axes: [rows, columns], groups, group_channels, group_filters } = *self.conv;
        let depth = self.conv.depth();
        let most_panels =
            CACHED_FLOATS.checked_div(depth * tile_columns::<I>())?.max(1) * (tile_columns::<I>() / PANEL);
        for group in 0..groups {
            let (mut first, end) = (group * group_filters, (group + 1) * group_filters);
            while first < end {
                let (left, lanes) = (end - first, panel_width(end - first));
                let panels =
                    (left / PANEL).saturating_sub(usize::from(left % PANEL > 0)).clamp(1, most_panels);
                let dims = [panels, rows.size, columns.size, group_channels, lanes];
                let filters = Filters {
                    taps: Grid::from(self.weights.get(first * depth..)?).shaped(dims)?,
                    first_input: group * group_channels,
                    outputs: first..first + panels * lanes,
                };
                self.for_each_segment(&|segment, epilogue| self.multiply(&filters, segment, epilogue))?;
                first += panels * lanes;
            }
        }
        Some(())
    }

    /// Visits every pixel, in segments that are as long as they can be.
    fn for_each_segment(&self, visit: Visit<'_>) -> Option<()> {
        let [rows, columns] = self.conv.axes;
        if is_pointwise(&rows)
            && is_pointwise(&columns)
            && let Some((input, output)) = self.input.as_one_row().zip(self.output.as_one_row())
            && let Some(epilogue) = self
                .epilogue
                .as_ref()
                .map_or(Some(None), |it| it.of(|images| images.as_one_row()?.at(0)).map(Some))
        {
            let cells = input.at(0)?.lifted::<4>().swapped(0, 2);
            return visit(&Segment { cells, skipped: [0; 2], output: output.at(0)? }, epilogue.as_ref());
        }

        // Windows that hang over a side are alike down the image, so a second sweep takes them in that
        // direction.
        let has_sides = is_padded(&columns);
        [false, true].into_iter().take(1 + usize::from(has_sides)).try_for_each(|goes_down| {
            self.sweep(goes_down, |segment, epilogue| {
                let is_side = segment.cells.dims()[2] < columns.size;
                if is_side == goes_down { visit(segment, epilogue) } else { Some(()) }
            })
        })
    }

    fn multiply(
        &self,
        filters: &Filters<'_>,
        segment: &Segment<'_, f32>,
        epilogue: Option<&Epilogue<'_, 2>>,
    ) -> Option<()> {
        let ([pixels, rows, columns, _], [top, left]) = (segment.cells.dims(), segment.skipped);
        let lhs = segment.cells.narrow(3, filters.first_input, self.conv.group_channels)?;
        let rhs = filters.taps.narrow(1, top, rows)?.narrow(2, left, columns)?;
        // Whole rows of a window make longer runs.
        let (lhs, rhs) = lhs.merged(2).zip(rhs.merged(2)).unwrap_or((lhs, rhs));
        let (first, len) = (filters.outputs.start, filters.outputs.len());
        let output = segment.output.narrow(1, first, len)?;
        Product {
            lhs,
            rhs,
            start: match self.adds {
                true => output.read_only(),
                false => Grid::from(self.biases.get(filters.outputs.clone())?).repeated(pixels),
            },
            output,
            limits: self.limits,
            epilogue: if let Some(it) = epilogue {
                Some(it.of(|it| it.narrow(1, first, len))?)
            } else {
                None
            },
            order: Order::PanelsFirst,
        }
        .run(self.isa)
    }
}
