//! Elementwise ops on floats whose results fork and meet again.

use tensorlet::op::{Binary, Convert, Math, Unary};
use tensorlet::{DType, Error};

use super::{Generator, dims};
use crate::graph::{Bytes, Content, MapOp, Op, Value, recipe};

pub(super) fn tangle(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let floats = |it: &mut Generator| it.graph.add(DType::F32, x.shape(), None, Content::Computed);
    let mut values = Vec::new();
    for input in [it.other(x.shape()), x.clone()] {
        let (op, output) = (Op::Convert(recipe!(Convert::dequantize(input.quant_params()))), floats(it));
        values.push(it.pushed(op, &[&input], output)?);
    }
    for _ in 0..it.random.size(2..=16) {
        let (last, output) = (values[values.len() - 1].clone(), floats(it));
        let mut pair = [last.clone(), operand(it, &values, dims(x))];
        pair.rotate_left(it.random.size(0..=1));
        let binary = MapOp::Binary(it.random.pick(&[Binary::Add, Binary::Sub, Binary::Mul, Binary::Max]));
        let unary = it.random.pick(&[MapOp::Math(Math::Tanh), MapOp::Unary(Unary::Neg)]);
        values.push(match it.random.one_in(3) {
            true => it.pushed(Op::Map(unary), &[&last], output)?,
            false => it.pushed(Op::Map(binary), &pair.each_ref(), output)?,
        });
    }
    let y = it.new_image(x.shape());
    it.pushed(Op::Convert(recipe!(Convert::quantize(y.quant_params()))), &[&values[values.len() - 1]], y)
}

/// A recent value, as it is or reversed, or else a constant that broadcasts.
fn operand(it: &mut Generator, values: &[Value], shape: [usize; 4]) -> Value {
    let (recent, axis) =
        (&values[values.len() - it.random.size(1..=values.len().min(4))], it.random.size(0..=3));
    match it.random.size(0..=5) {
        0 => recent.stepped(axis, shape[axis] - 1, shape[axis], -1),
        1 | 2 => {
            let len = it.random.pick(&[1, shape[3]]);
            let numbers: Vec<_> = (0..len).map(|_| it.random.int(-9..=9) as f32 / 8.0).collect();
            it.graph.add(DType::F32, &[len], None, Content::Constant(Bytes::of_elements(numbers)))
        }
        _ => recent.clone(),
    }
}
