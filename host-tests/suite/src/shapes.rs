//! The cases that reach a routine which is picked by types and strides alone, and so has no kernel's name.

use tensorlet::DType::{self, F16, F32, I8};
use tensorlet::hook::Operand;
use tensorlet::{Error, MAX_RANK};

use crate::Failure;
use crate::case::{Case, Op};
use crate::coverage::ENOUGH_OF_A_KIND;
use crate::failure::ensure;

/// What a case is, if the channels that it reads are adjacent.
#[derive(Clone, Copy)]
enum Shape {
    /// Of int8, with this many channels.
    MaxPool(usize),
    /// Of int8, with this many units.
    Lstm(usize),
    /// With lines of this many adjacent elements, and gaps between them.
    Copy(usize),
    /// Of int8, with this many rows and this depth.
    Matmul(usize, usize),
    /// With these weights, and this many pixels in a row.
    DenseFloats(DType, usize),
    /// With these weights, and a whole panel of channels.
    DepthwiseFloats(DType),
}

type Kind = (&'static str, fn(Shape) -> bool);

const KINDS: [Kind; 18] = [
    ("a max pool of whole quads", |it| matches!(it, Shape::MaxPool(channels) if channels % 4 == 0)),
    ("a max pool with a part quad", |it| matches!(it, Shape::MaxPool(channels @ 5..) if channels % 4 > 0)),
    ("a max pool of over a vector", |it| matches!(it, Shape::MaxPool(17..))),
    ("an LSTM of whole quads", |it| matches!(it, Shape::Lstm(units) if units % 4 == 0)),
    ("an LSTM of over a vector and a part", |it| matches!(it, Shape::Lstm(units @ 9..) if units % 4 > 0)),
    ("a copy of short lines", |it| matches!(it, Shape::Copy(4..16))),
    ("a copy of over a vector", |it| matches!(it, Shape::Copy(17..))),
    ("a matmul of four rows", |it| matches!(it, Shape::Matmul(4, 9..))),
    ("a matmul of four rows and a part", |it| matches!(it, Shape::Matmul(5, 9..))),
    ("one pixel by f32 weights", |it| matches!(it, Shape::DenseFloats(F32, 1))),
    ("one pixel by f16 weights", |it| matches!(it, Shape::DenseFloats(F16, 1))),
    ("one pixel of floats by int8 weights", |it| matches!(it, Shape::DenseFloats(I8, 1))),
    ("a tile by f32 weights", |it| matches!(it, Shape::DenseFloats(F32, 3..))),
    ("a tile by f16 weights", |it| matches!(it, Shape::DenseFloats(F16, 3..))),
    ("a tile of floats by int8 weights", |it| matches!(it, Shape::DenseFloats(I8, 3..))),
    ("depthwise f32 weights", |it| matches!(it, Shape::DepthwiseFloats(F32))),
    ("depthwise f16 weights", |it| matches!(it, Shape::DepthwiseFloats(F16))),
    ("floats by depthwise int8 weights", |it| matches!(it, Shape::DepthwiseFloats(I8))),
];

/// The number of cases of each kind.
#[derive(Default)]
pub(crate) struct Shapes([u32; KINDS.len()]);

impl Shapes {
    pub(crate) fn record(&mut self, family: &str, case: &Case<'_>) -> Result<(), Error> {
        if let Some(shape) = shape(family, case)? {
            self.0
                .iter_mut()
                .zip(KINDS)
                .for_each(|(count, (_, is_kind))| *count += u32::from(is_kind(shape)));
        }
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<(), Failure> {
        for (cases, (name, _)) in self.0.into_iter().zip(KINDS) {
            ensure!(cases >= ENOUGH_OF_A_KIND, "only {cases} cases were {name}");
        }
        Ok(())
    }
}

fn shape(family: &str, case: &Case<'_>) -> Result<Option<Shape>, Error> {
    let ([input, weights], output) = (&case.operands.inputs, &case.operands.output);
    let [.., pixels, channels] = output.layout().dims();
    let is_plain = input.layout().is_contiguous() && output.layout().is_contiguous();
    Ok(match (case.op, output.dtype()) {
        (Op::Pool(_), I8) if family == "max pool" && is_plain => Some(Shape::MaxPool(channels)),
        (Op::Copy, _) if !is_plain => {
            let is_adjacent = |operand: &Operand| matches!(operand.layout().strides(), [.., 1]);
            (is_adjacent(input) && is_adjacent(output)).then_some(Shape::Copy(channels))
        }
        (Op::Matmul(_), I8) if is_plain => Some(Shape::Matmul(pixels, input.layout().dims()[MAX_RANK - 1])),
        (Op::Lstm { .. }, I8) => {
            let hidden_is_plain =
                case.operands.state.is_some_and(|[hidden, _]| hidden.layout().is_contiguous());
            (hidden_is_plain && weights.layout().is_contiguous()).then_some(Shape::Lstm(channels))
        }
        (Op::Conv { conv, weights, .. }, F32) if is_plain => {
            let bound = conv.bind(input, output)?;
            let (conv, stored) = (bound.op(), weights.check(&bound)?.stored());
            if conv.group_channels > 1 || conv.groups == 1 {
                Some(Shape::DenseFloats(stored, pixels))
            } else {
                (conv.group_filters == 1 && channels >= 8).then_some(Shape::DepthwiseFloats(stored))
            }
        }
        _ => None,
    })
}
