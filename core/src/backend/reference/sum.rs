//! Quantised sums and means.

use core::array::from_fn;

use crate::backend::host::Operands;
use crate::hook::SumCall;
use crate::layout::indices;
use crate::op::{Accumulator, Binary, Summed};
use crate::{Cast, Host, MAX_RANK};

#[inline(never)]
pub(in crate::backend) fn run<T: Summed, A: Accumulator>(call: SumCall<'_, Host>) -> Option<()> {
    let Operands { op: sum, inputs: [input], output, .. } = call.open::<T, T>()?;
    let summed: [usize; MAX_RANK] =
        from_fn(|axis| if output.dims()[axis] == 1 { input.dims()[axis] } else { 1 });
    for index in indices(output.dims()) {
        let mut total: A = sum.start.cast_to();
        for term in indices(summed) {
            total = total.binary(Binary::Add, input.get(from_fn(|axis| index[axis] + term[axis]))?.cast_to());
        }
        output.set(index, sum.code(total))?;
    }
    Some(())
}
