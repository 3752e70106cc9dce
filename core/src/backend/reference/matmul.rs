//! The quantised matrix product.

use crate::Host;
use crate::backend::host::Operands;
use crate::hook::MatmulCall;
use crate::op::Summed;

#[inline(never)]
pub(in crate::backend) fn run<T: Summed>(call: MatmulCall<'_, Host>) -> Option<()> {
    let Operands { op: matmul, inputs: [lhs, rhs], output, .. } = call.open::<T, T>()?;
    let [lhs_zero, rhs_zero, _] = matmul.zero_points;
    for start in output.line_starts() {
        let (row, matrix, codes) = (lhs.line(start)?, rhs.matrix(start)?, output.line(start)?);
        for column in 0..codes.len() {
            let mut total = 0_i64;
            for (k, left) in row.values().enumerate() {
                let right = matrix.get([k, column])?.cast_to::<i32>() - rhs_zero;
                total = total.wrapping_add(((left.cast_to::<i32>() - lhs_zero) * right).into());
            }
            codes.set([column], matmul.saturated_code(total))?;
        }
    }
    Some(())
}
