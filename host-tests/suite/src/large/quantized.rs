//! Sums, products and means of quantised values, on lines around a vector's length.

use tensorlet::op::{Add, Arithmetic, Sum, Summed};
use tensorlet::{Activation, Backend, Cpu, Plain, Quantization, Reference};

use super::{Owned, extreme_or_any};
use crate::{Failure, Random};

pub(super) fn check(cpu: Cpu, random: &mut Random) -> Result<(), Failure> {
    for columns in [7, 8, 15, 16, 17, 32, 45] {
        for _ in 0..8 {
            compare::<i8>(cpu, random, [3, columns])?;
            compare::<i16>(cpu, random, [3, columns])?;
        }
    }
    Ok(())
}

fn compare<T: Summed + Plain>(mut cpu: Cpu, random: &mut Random, dims: [usize; 2]) -> Result<(), Failure> {
    let (bits, is_round) = (8 * size_of::<T>() as i32, random.one_in(3));
    let [lhs, rhs, output] = [2 - bits..=3 - bits, -bits..=3 - bits, 3 - bits..=5 - bits]
        .map(|exponents| Quantization::new(random.scale(exponents, is_round), random.int(-128..=127)));
    let activation =
        random.pick(&[Activation::None, Activation::None, Activation::Relu, Activation::ReluN1To1]);
    let (other_dims, order) =
        (random.pick(&[dims, dims, [1, dims[1]], [dims[0], 1]]), random.pick(&[[0, 1], [0, 1], [1, 0]]));
    let a = Owned::new(random, dims, [0, 1], extreme_or_any::<T>)?;
    let b = Owned::new(random, other_dims, order, extreme_or_any::<T>)?;
    let (a, b) = (a.view()?, b.view()?);
    macro_rules! compare {
        ($dims:expr, $method:ident($op:expr, $($operand:expr),*)) => {{
            let mut got = Owned::new(random, $dims, [0, 1], extreme_or_any::<T>)?;
            let mut expected = got.clone();
            Reference.$method(&$op, $($operand,)* &mut expected.view_mut()?)?;
            cpu.$method(&$op, $($operand,)* &mut got.view_mut()?)?;
            got.expect(format_args!("{:?} of {dims:?}", $op), &expected)?;
        }};
    }
    for op in [Add::new(lhs, rhs, output, activation)?, Add::subtract(lhs, rhs, output, activation)?] {
        compare!(dims, quantized_add(op, &a, &b));
    }
    compare!(dims, quantized_arithmetic(Arithmetic::multiply(lhs, rhs, output, activation)?, &a, &b));
    compare!([1, dims[1]], quantized_sum(Sum::mean(&[0], lhs, output)?, &a));
    Ok(())
}
