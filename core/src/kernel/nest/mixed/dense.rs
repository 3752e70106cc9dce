//! Gathers the patches of a few pixels into scratch, and multiplies them by every panel.

use core::marker::PhantomData;

use super::format::{Bank, Format, Header};
use super::requantize::{Line, Requantizer};
use super::{BLOCK, MicroKernels, RUN, Value};
use crate::call::Operands;
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::spec::Spec;
use crate::kernel::nest::sweep::sweep;
use crate::op::ConvCall;
use crate::tensor::{Grid, GridMut};
use crate::{DType, Host};

/// One group's panels, whose weights have `BITS` bits.
struct Filters<'a, S, X, F, const BITS: usize, const PIXELS: usize> {
    header: Header,
    format: &'a Format,
    bank: Bank<'a>,
    accs: [[[i32; LANES]; BLOCK]; PIXELS],
    kind: PhantomData<(S, X, F)>,
}

/// A pixel whose patch is in the tile.
#[derive(Clone, Copy)]
struct Pixel<'a, Y> {
    /// What the weights' zero point takes off each of its accumulators.
    offset: i64,
    output: GridMut<'a, Y, 1>,
}

#[inline(never)]
pub(super) fn run<
    S: MicroKernels,
    X: Value,
    Y: Value,
    F: Requantizer,
    const BITS: usize,
    const PIXELS: usize,
>(
    spec: &Spec,
    call: ConvCall<'_, Host>,
) -> Option<()> {
    let format = &Format::new::<S>(spec, call.bound().op());
    let Operands { op: conv, inputs: [input], output, packed, scratch } = call.open::<X, Y>()?;
    let (header, mut groups) = format.open(packed)?;
    let tile: &mut [S::InPatch<X>] = bytemuck::try_cast_slice_mut(scratch).ok()?;
    let (channels, depth, [height, width]) = (conv.group_channels, conv.depth(), conv.axes.map(|it| it.size));

    for group in 0..conv.groups {
        let bank = format.take(&mut groups, conv.group_filters.div_ceil(LANES))?;
        let mut filters = Filters::<S, X, F, BITS, PIXELS> {
            header,
            format,
            bank,
            accs: [[[0; _]; _]; _],
            kind: PhantomData,
        };
        let input = input.narrow(3, group * channels, channels)?;
        let output = output.narrow(3, group * conv.group_filters, conv.group_filters)?;
        let (mut pixels, mut filled) = ([Pixel { offset: 0, output: GridMut::EMPTY }; PIXELS], 0);
        sweep(&conv.axes, &input, &output, &mut |segment| {
            let ([count, rows, columns, _], [top, left]) = (segment.cells.dims(), segment.skipped);
            let runs = segment.cells.joined().unwrap_or(segment.cells);
            let [.., runs_in_row, len] = runs.dims();
            for pixel in 0..count {
                let patch = tile.get_mut(filled * format.taps..)?.get_mut(..depth)?;
                if rows < height || columns < width {
                    patch.fill(header.input_zero_point.into());
                }
                for run in 0..if rows == 0 || len == 0 { 0 } else { runs_in_row } {
                    let slots = patch.get_mut((top * width + left) * channels + run * len..)?;
                    gather::<S, X>(&runs.plane(pixel, run)?, slots, width * channels)?;
                }
                let offset = if header.zero_point == 0 { 0 } else { total(patch) };
                let offset = i64::from(offset) * i64::from(header.zero_point);
                *pixels.get_mut(filled)? = Pixel { offset, output: segment.output.at(pixel)? };
                filled += 1;
                if filled == PIXELS {
                    filled = 0;
                    filters.multiply(tile, &pixels)?;
                }
            }
            Some(())
        })?;
        if PIXELS > 1 && filled > 0 {
            filters.multiply(tile, &[pixels[0]])?;
        }
    }
    Some(())
}

/// Copies `[row, value]` to rows that are `pitch` apart.
#[inline(never)]
fn gather<S: MicroKernels, X: Value>(
    block: &Grid<'_, X, 2>,
    patch: &mut [S::InPatch<X>],
    pitch: usize,
) -> Option<()> {
    let [rows, len] = block.dims();
    for row in 0..rows {
        let (slots, values) = (patch.get_mut(row * pitch..)?.get_mut(..len)?, block.at(row)?.contiguous()?);
        S::copy(values, slots)?;
    }
    Some(())
}

/// It cannot wrap, since the depth is limited.
#[inline(always)]
fn total<V: Value>(patch: &[V]) -> i32 {
    patch.iter().fold(0, |total, &value| total.wrapping_add(value.into()))
}

impl<S: MicroKernels, X: Value, F: Requantizer, const BITS: usize, const PIXELS: usize>
    Filters<'_, S, X, F, BITS, PIXELS>
{
    #[inline(never)]
    fn multiply<Y: Value, const P: usize>(
        &mut self,
        tile: &[S::InPatch<X>],
        pixels: &[Pixel<'_, Y>; P],
    ) -> Option<()> {
        let (format, range) = (self.format, &self.header.range);
        let (filters, mut bank, mut patches) = (pixels.first()?.output.len(), self.bank, [tile; P]);
        each!(pixel < P => { patches[pixel] = tile.get(pixel * format.taps..)?.get(..format.taps)? });
        if X::DTYPE == DType::I16 && format.taps > RUN {
            return self.multiply_in_runs(patches, pixels);
        }

        let mut first = 0;
        while first < filters {
            let count = (BLOCK * LANES).min(filters - first);
            let Bank { params, mut weights } = format.take(&mut bank, count.div_ceil(LANES))?;
            for accs in self.accs.as_flattened_mut().as_chunks_mut().0.get_mut(..count.div_ceil(LANES))? {
                keep_rolled!();
                S::dense::<_, BITS, P>(weights.split_off(..format.panel_words)?, patches, accs)?;
            }
            for (slot, &Pixel { offset, output }) in pixels.iter().enumerate() {
                let (accs, output) = (self.accs.as_flattened().get(slot..)?, output.narrow(0, first, count)?);
                F::write::<S, X, Y>(&Line { params, range, accs, pitch: P, offset: offset as i32, output })?;
            }
            first += count;
        }
        Some(())
    }

    /// For patches whose accumulators may not fit 32 bits.
    #[inline(never)]
    fn multiply_in_runs<Y: Value, const P: usize>(
        &self,
        patches: [&[S::InPatch<X>]; P],
        pixels: &[Pixel<'_, Y>; P],
    ) -> Option<()> {
        let (filters, mut bank) = (pixels.first()?.output.len(), self.bank);
        for first in (0..filters).step_by(LANES) {
            let Bank { params, weights } = self.format.take(&mut bank, 1)?;
            let (mut rest, mut totals) = (patches, pixels.map(|pixel| [-pixel.offset; LANES]));
            for weights in weights.chunks(RUN * LANES * BITS / 32) {
                let (mut runs, mut accs) = (rest, [[0; LANES]; P]);
                each!(pixel < P => { runs[pixel] = rest[pixel].split_off(..weights.len() * (8 / BITS))? });
                S::dense::<_, BITS, P>(weights, runs, &mut accs)?;
                for (total, &acc) in totals.as_flattened_mut().iter_mut().zip(accs.as_flattened()) {
                    *total = total.wrapping_add(acc.into());
                }
            }
            for (pixel, totals) in pixels.iter().zip(&totals) {
                keep_rolled!();
                let output = pixel.output.narrow(0, first, filters - first)?;
                F::write_panel::<X, Y>(params, &self.header.range, |lane| totals[lane], output)?;
            }
        }
        Some(())
    }
}
