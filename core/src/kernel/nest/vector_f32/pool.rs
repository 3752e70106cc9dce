//! Pools of floats whose channels are adjacent. Cells are taken in `Reference`'s order, so the bits are its.

use super::lanes::Lanes;
use super::{Vectors, lines};
use crate::call::Operands;
use crate::kernel::nest::sweep::sweep;
use crate::op::{BoundPool, PoolCall, Reduction};
use crate::{DType, Host};

/// With fewer channels, most lanes would be idle.
const LEAST_CHANNELS: usize = 16;

#[inline(always)]
pub(crate) fn suits(bound: &BoundPool) -> bool {
    bound.output().dtype() == DType::F32
        && bound.output().layout().dims()[3] >= LEAST_CHANNELS
        && [&bound.inputs()[0], bound.output()].iter().all(|it| it.layout().strides()[3] == 1)
}

/// The output holds the totals.
pub(crate) fn run(isa: impl Vectors, call: PoolCall<'_, Host>) -> Option<()> {
    let Operands { op: pool, inputs: [input], output, .. } = call.open::<f32, f32>()?;
    let is_max = pool.reduction == Reduction::Max;
    sweep(&pool.axes, &input, &output, &mut |segment| {
        let [pixels, rows, columns, _] = segment.cells.dims();
        isa.enable(
            #[inline(always)]
            || {
                for pixel in 0..pixels {
                    let (cells, totals) = (segment.cells.at(pixel)?, segment.output.at(pixel)?);
                    let start = Lanes::splat(isa, if is_max { f32::NEG_INFINITY } else { 0.0 });
                    lines::map(
                        isa,
                        [],
                        totals,
                        #[inline(always)]
                        |[]| start,
                    )?;
                    for row in 0..rows {
                        for column in 0..columns {
                            let inputs = [totals.read_only(), cells.at(row)?.at(column)?];
                            if is_max {
                                lines::map(
                                    isa,
                                    inputs,
                                    totals,
                                    #[inline(always)]
                                    |[most, x]| most.max_or_nan(x),
                                )?;
                            } else {
                                lines::map(
                                    isa,
                                    inputs,
                                    totals,
                                    #[inline(always)]
                                    |[sum, x]| sum + x,
                                )?;
                            }
                        }
                    }
                    if !is_max {
                        let count = (rows * columns) as f32;
                        lines::map(
                            isa,
                            [totals.read_only()],
                            totals,
                            #[inline(always)]
                            |[sum]| sum / count,
                        )?;
                    }
                }
                Some(())
            },
        )
    })
}
