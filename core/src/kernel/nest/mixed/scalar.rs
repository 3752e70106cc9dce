//! The micro-kernels for a core that multiplies one pair at a time.

use core::array::from_fn;

use super::micro_kernels::copy_each;
use super::requantize::{Line, Twice, write_each};
use super::{MicroKernels, Packing, Value};
use crate::DType;
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::int8::depthwise::Taps;
use crate::tensor::Grid;

/// The taps in one turn of the loop.
const CHUNK: usize = 4;

/// Plain Rust.
pub(crate) struct Scalar;

impl Packing for Scalar {}

impl MicroKernels for Scalar {
    type InPatch<X: Value> = X;

    #[inline(always)]
    fn copy<X: Value>(values: Grid<'_, X, 1>, slots: &mut [X]) -> Option<()> {
        copy_each(values, slots)
    }

    #[inline(never)]
    fn dense<V: Value, const BITS: usize, const P: usize>(
        weights: &[i32],
        patches: [&[V]; P],
        totals: &mut [[i32; LANES]; P],
    ) -> Option<()> {
        let (chunks, mut accs) = (weights.len() / (BITS / 2), [[0_i32; LANES]; P]);
        let mut values = [[].as_slice(); P];
        each!(pixel < P => { values[pixel] = patches[pixel].as_chunks::<CHUNK>().0.get(..chunks)? });
        for (chunk, weights) in (0..chunks).zip(weights.chunks_exact(BITS / 2)) {
            let bytes: &[i8] = bytemuck::must_cast_slice(weights);
            each!(tap < CHUNK => {
                each!(lane < LANES => {
                    let byte = *bytes.get((tap * LANES + lane) * BITS / 8)?;
                    let weight = i32::from(if BITS == 8 { byte } else { byte >> (lane % 2 * 4) & 15 });
                    each!(pixel < P => {
                        let value: i32 = values[pixel].get(chunk)?[tap].into();
                        accs[pixel][lane] = accs[pixel][lane].wrapping_add(value * weight);
                    });
                });
            });
        }
        *totals = accs;
        Some(())
    }

    #[inline(never)]
    fn depthwise<X: Value>(
        mut panels: &[[i16; LANES]],
        taps: &Taps,
        cells: Grid<'_, X, 3>,
        totals: &mut [[i32; LANES]],
    ) -> Option<()> {
        let ([rows, columns, _], [height, width], [top, left]) = (cells.dims(), taps.size, taps.skipped);
        let zero_point = if X::DTYPE == DType::I8 { taps.zero_point.into() } else { 0 };
        for (quad, total) in totals.iter_mut().enumerate() {
            let (panel, cells) = (panels.split_off(..height * width)?, cells.narrow(2, quad * LANES, LANES)?);
            let mut accs = [0_i32; LANES];
            for row in 0..rows {
                for (column, weights) in
                    panel.get((top + row) * width + left..)?.get(..columns)?.iter().enumerate()
                {
                    keep_rolled!();
                    let mut values = cells.at(row)?.at(column)?.contiguous()?.values().map(Into::<i32>::into);
                    let values: [i32; LANES] = from_fn(|_| values.next().unwrap_or(0) - zero_point);
                    accs = from_fn(|lane| accs[lane].wrapping_add(values[lane] * i32::from(weights[lane])));
                }
            }
            *total = accs;
        }
        Some(())
    }

    #[inline(always)]
    fn round_twice<X: Value, Y: Value>(line: &Line<'_, Y>) -> Option<()> {
        write_each::<Twice, X, Y>(line)
    }
}
