//! Layer norm and RMS norm of lines whose elements are adjacent.

use core::iter::repeat;

use super::{Vectors, lines};
use crate::Host;
use crate::layout::indices;
use crate::op::norm::is_centred;
use crate::op::{AlongCall, BoundAlong};
use crate::tensor::{Grid, GridMut};

#[inline(always)]
pub(crate) fn suits<const N: usize>(bound: &BoundAlong<N>) -> bool {
    [&bound.inputs()[0], bound.output()].iter().all(|it| it.layout().strides().get(bound.op().0) == Some(&1))
}

/// The lines whose statistics are found together, so that their roots and quotients overlap.
const BATCH: usize = 16;

#[inline(never)]
pub(crate) fn run<const N: usize>(
    isa: impl Vectors,
    epsilon: f32,
    call: AlongCall<'_, N, Host>,
) -> Option<()> {
    let axis = call.bound().op().0;
    let [input, scales, biases] = [0, 1, N - 1].map(|index| call.input::<f32>(index)?.with_last(axis));
    let (input, scales, biases, output) = (input?, scales?, biases?, call.output::<f32>()?.with_last(axis)?);
    let [a, b, c, d, rows, len] = output.dims();
    for start in indices([a, b, c, d, rows.min(1), len.min(1)]) {
        let (input, output) = (input.matrix(start)?, output.matrix(start)?);
        let (scales, biases) = (scales.matrix(start)?, biases.matrix(start)?);
        for top in (0..rows).step_by(BATCH) {
            let mut statistics = [[0.0; 2]; BATCH];
            let statistics = statistics.get_mut(..BATCH.min(rows - top))?;
            isa.enable(
                #[inline(always)]
                || {
                    for (row, statistics) in (top..).zip(&mut *statistics) {
                        *statistics = moments::<N>(isa, input.at(row)?)?;
                    }
                    Some(())
                },
            )?;
            // On x86-64 the root is an SSE instruction, which is slow among wider ones.
            statistics
                .iter_mut()
                .for_each(|[_, variance]| *variance = 1.0 / libm::sqrtf(*variance + epsilon));
            isa.enable(
                #[inline(always)]
                || {
                    for (row, &statistics) in (top..).zip(&*statistics) {
                        write::<N>(
                            isa,
                            [input.at(row)?, scales.at(row)?, biases.at(row)?],
                            statistics,
                            output.at(row)?,
                        )?;
                    }
                    Some(())
                },
            )?;
        }
    }
    Some(())
}

/// The mean that is taken off, and the mean square of what is left.
#[inline(always)]
fn moments<const N: usize>(isa: impl Vectors, line: Grid<'_, f32, 1>) -> Option<[f32; 2]> {
    let len = line.len() as f32;
    let mean = if is_centred(N) { lines::sum(isa, line)? / len } else { 0.0 };
    Some([
        mean,
        lines::sum_of(
            isa,
            [line],
            #[inline(always)]
            |[x]| (x - mean) * (x - mean),
        )? / len,
    ])
}

#[inline(always)]
fn write<const N: usize>(
    isa: impl Vectors,
    [input, scales, biases]: [Grid<'_, f32, 1>; 3],
    [mean, factor]: [f32; 2],
    output: GridMut<'_, f32, 1>,
) -> Option<()> {
    let (input, output) = (input.contiguous()?, output.contiguous()?);
    let result = |(x, (scale, bias)): (f32, (f32, f32))| {
        let scaled = (x - mean) * factor * scale;
        if is_centred(N) { scaled + bias } else { scaled }
    };
    if scales.has_adjacent_lines() && biases.has_adjacent_lines() {
        lines::map(
            isa,
            [input, scales, biases],
            output,
            #[inline(always)]
            |[x, scale, bias]| {
                let scaled = (x - mean) * factor * scale;
                if is_centred(N) { scaled + bias } else { scaled }
            },
        )?;
    } else if scales.strides() == [0] && biases.strides() == [0] {
        output.fill_from(input.values().zip(repeat((scales.get([0])?, biases.get([0])?))).map(result));
    } else {
        output.fill_from(input.values().zip(scales.values().zip(biases.values())).map(result));
    }
    Some(())
}
