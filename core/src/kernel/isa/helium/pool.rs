//! Average pooling of int8 images whose channels are adjacent.

use super::asm::pool::sums;
use crate::call::Operands;
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::sweep::sweep;
use crate::op::{BoundPool, PoolCall, Reduction, average};
use crate::{DType, Host};

#[inline(always)]
pub(crate) fn suits(bound: &BoundPool) -> bool {
    matches!((bound.op().reduction, bound.output().dtype()), (Reduction::Average, DType::I8))
        && bound.inputs()[0].layout().strides()[3] == 1
}

#[inline(never)]
pub(crate) fn run(call: PoolCall<'_, Host>) -> Option<()> {
    let Operands { op: pool, inputs: [input], output, .. } = call.open::<i8, i8>()?;
    sweep(&pool.axes, &input, &output, &mut |segment| {
        let [pixels, rows, columns, channels] = segment.cells.dims();
        for pixel in 0..pixels {
            let (cells, output) = (segment.cells.at(pixel)?, segment.output.at(pixel)?);
            let mut totals = [0; LANES];
            for channel in 0..channels {
                if channel % LANES == 0 {
                    sums(cells.narrow(2, channel, channels - channel)?, &mut totals)?;
                }
                output
                    .set([channel], pool.limited::<i8>(average(totals[channel % LANES], rows * columns)))?;
            }
        }
        Some(())
    })
}
