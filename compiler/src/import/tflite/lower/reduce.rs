//! Operators that make one value of many along some axes.

use tensorlet::DType::{Bool, F32, I8, I16, I32, I64, U8};
use tensorlet::op::{Binary, Extreme, Reduce, Sum};

use super::{Lowering, options};
use crate::build::{Result, unsupported};
use crate::graph::{MapOp, Op, Value, spelled};
use crate::import::tflite::decode::schema::ReducerOptions;

/// The axes that the second input names, each once, and the shape that reducing them leaves.
fn reduction(it: &mut Lowering<'_, '_>, input: &Value) -> Result<(Vec<isize>, Vec<usize>)> {
    // TFLite ignores the axes of a scalar.
    let named = it.integers(1)?.into_iter().filter(|_| input.rank() > 0);
    let named = named.map(|index| options::axis(index, input.rank())).collect::<Result<Vec<_>>>()?;
    let reduced = it.options::<ReducerOptions<'_>>()?.keep_dims()?.then_some(1);
    let dims = input.shape().iter().enumerate();
    Ok((
        (0..input.rank()).filter(|axis| named.contains(axis)).map(usize::cast_signed).collect(),
        dims.filter_map(|(axis, &dim)| if named.contains(&axis) { reduced } else { Some(dim) }).collect(),
    ))
}

/// `op` is the sum or the mean.
pub(super) fn sum(it: &mut Lowering<'_, '_>, op: Reduce) -> Result<()> {
    let input = it.input(0, &[I8, I16, I32, I64, F32])?;
    let (axes, shape) = reduction(it, &input)?;
    let output = it.output(&[input.dtype()], &shape)?;
    let op = match (input.dtype(), op) {
        (I8 | I16, Reduce::Mean) => Op::Sum(spelled!(Sum::mean(&axes, input.codes(), output.codes())?)),
        (I8 | I16, _) => Op::Sum(spelled!(Sum::new(&axes, input.codes(), output.codes())?)),
        _ => Op::Reduce(op, axes),
    };
    it.push(op, &[&input], &output)
}

/// `op` is the minimum or the maximum.
pub(super) fn extreme(it: &mut Lowering<'_, '_>, op: Reduce) -> Result<()> {
    let dtype = it.stored_input(0)?.dtype_among(&[I8, U8, I16, I32, I64, F32])?;
    let (input, stored) = (it.any_input(0)?, it.stored_output()?);
    stored.dtype_among(&[dtype])?;
    let (axes, shape) = reduction(it, &input)?;
    let output = it.any_output_at(0, &shape)?;
    if output.quantization() != input.quantization() {
        return Err(unsupported!("{stored} must have the scale and zero point of the input"));
    }
    it.push(Op::Reduce(op, axes), &[&input], &output)
}

/// Whether any is true, if `op` is the maximum, or all are, if it is the minimum.
pub(super) fn logical(it: &mut Lowering<'_, '_>, op: Reduce) -> Result<()> {
    let input = it.input(0, &[Bool])?;
    let (axes, shape) = reduction(it, &input)?;
    let output = it.output(&[Bool], &shape)?;
    if input.elements() == 0 {
        let of_nothing = it.constant(&[], &[op == Reduce::Min]);
        return it.copy(&of_nothing, &output);
    }
    it.push(Op::Reduce(op, axes), &[&input.bits_as(U8)], &output.bits_as(U8))
}

/// Multiplies the halves of each axis until one element is left. Nearly always they are a constant shape's.
pub(super) fn product(it: &mut Lowering<'_, '_>) -> Result<()> {
    let mut factors = it.input(0, &[I32, I64, F32])?;
    let (dtype, (axes, shape)) = (factors.dtype(), reduction(it, &factors)?);
    let output = it.output(&[dtype], &shape)?;
    if factors.elements() == 0 {
        let one = it.constant(&[], &[1_i32]);
        return it.push(Op::Map(MapOp::Cast), &[&one], &output);
    }
    for axis in axes.into_iter().map(isize::cast_unsigned) {
        while let len @ 2.. = factors.shape()[axis] {
            let (half, odd) = (len / 2, len % 2);
            let products = it.temporary(dtype, factors.narrowed(axis, 0, half + odd).shape(), None);
            let halves = [&factors.narrowed(axis, 0, half), &factors.narrowed(axis, half, half)];
            it.push(Op::Map(MapOp::Binary(Binary::Mul)), &halves, &products.narrowed(axis, 0, half))?;
            it.copy(&factors.narrowed(axis, 2 * half, odd), &products.narrowed(axis, half, odd))?;
            factors = products;
        }
    }
    it.copy(&factors.reshaped(&shape).expect("only axes of length 1 go"), &output)
}

/// The options only repeat the output's type.
pub(super) fn index_of(it: &mut Lowering<'_, '_>, extreme: Extreme) -> Result<()> {
    it.stored_input(0)?.dtype_among(&[Bool, I8, U8, I16, I32, F32])?;
    let input = it.any_input(0)?;
    let [axis] = it.integers(1)?[..] else { return Err(unsupported!("it must have one axis to search")) };
    let (axis, mut shape) = (options::axis(axis, input.rank())?, input.shape().to_vec());
    shape.remove(axis);
    let output = it.output(&[I32, I64], &shape)?;
    it.push(Op::Find(extreme, vec![axis.cast_signed()]), &[&input], &output)
}
