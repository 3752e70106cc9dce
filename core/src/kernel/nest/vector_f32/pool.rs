//! Pools of floats whose channels are adjacent. Cells are taken in `Reference`'s order, so the bits are its.

use super::Vectors;
use super::lanes::Lanes;
use crate::call::Operands;
use crate::kernel::nest::sweep::{Segment, sweep};
use crate::op::{BoundPool, PoolCall, Reduction};
use crate::tensor::step;
use crate::{DType, Host};

/// With fewer channels, most lanes would be idle.
const LEAST_CHANNELS: usize = 16;

#[inline(always)]
pub(crate) fn suits(bound: &BoundPool) -> bool {
    bound.output().dtype() == DType::F32
        && bound.output().layout().dims()[3] >= LEAST_CHANNELS
        && [&bound.inputs()[0], bound.output()].iter().all(|it| it.layout().strides()[3] == 1)
}

pub(crate) fn run(isa: impl Vectors, call: PoolCall<'_, Host>) -> Option<()> {
    let Operands { op: pool, inputs: [input], output, .. } = call.open::<f32, f32>()?;
    sweep(&pool.axes, &input, &output, &mut |segment| {
        let ([pixels, .., channels], output) = (segment.cells.dims(), segment.output);
        let fits = output.dims() == [pixels, channels]
            && segment.cells.has_adjacent_lines()
            && output.has_adjacent_lines();
        // SAFETY: those are the conditions.
        fits.then(|| unsafe {
            match pool.reduction {
                Reduction::Max => isa.enable(
                    #[inline(always)]
                    || pixels_of::<_, true>(isa, segment),
                ),
                Reduction::Average => isa.enable(
                    #[inline(always)]
                    || pixels_of::<_, false>(isa, segment),
                ),
            }
        })
    })
}

/// # Safety
/// The cells and the output have the same pixels and channels, which are adjacent.
#[inline(always)]
unsafe fn pixels_of<I: Vectors, const IS_MAX: bool>(isa: I, segment: &Segment<'_, f32>) {
    /// Each total waits for its last value, so several are taken at once.
    const TOTALS: usize = 4;
    let [pixels, channels] = segment.output.dims();
    for pixel in 0..pixels {
        let mut channel = 0;
        while channel < channels {
            let (at, left) = ([pixel, channel], channels - channel);
            // SAFETY: the caller's promise, and none takes more channels than are left.
            channel += unsafe {
                if left >= TOTALS * I::LANES {
                    vectors::<I, TOTALS, IS_MAX>(isa, segment, at, None)
                } else {
                    vectors::<I, 1, IS_MAX>(isa, segment, at, (left < I::LANES).then_some(left))
                }
            };
        }
    }
}

/// Pools `V` vectors, or a `part` of one, and says how many lanes they have in all.
///
/// # Safety
/// As [`pixels_of`], and the pixel has those channels.
#[inline(always)]
unsafe fn vectors<I: Vectors, const V: usize, const IS_MAX: bool>(
    isa: I,
    Segment { cells, output, .. }: &Segment<'_, f32>,
    [pixel, channel]: [usize; 2],
    part: Option<usize>,
) -> usize {
    let ([_, rows, columns, _], [along, down, across, _]) = (cells.dims(), cells.strides());
    let window = step(cells.as_ptr(), pixel, along).wrapping_add(channel);
    let mut totals = [Lanes::splat(isa, if IS_MAX { f32::NEG_INFINITY } else { 0.0 }); V];
    for row in 0..rows {
        for column in 0..columns {
            let cell = step(step(window, row, down), column, across);
            for (index, total) in totals.iter_mut().enumerate() {
                // SAFETY: the caller's promise.
                let value = total.with(unsafe { isa.load(cell.add(index * I::LANES), part) });
                *total = if IS_MAX { total.max_or_nan(value) } else { *total + value };
            }
        }
    }
    let results = step(output.as_ptr(), pixel, output.strides()[0]);
    for (index, &total) in totals.iter().enumerate() {
        let result = if IS_MAX { total } else { total / (rows * columns) as f32 };
        // SAFETY: the caller's promise.
        unsafe { isa.store(results.add(channel + index * I::LANES), part, result.vector) };
    }
    V * I::LANES
}
