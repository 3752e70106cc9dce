//! What a node computes, and how that becomes one of the core's steps.

use std::sync::Arc;

use tensorlet::codegen::{Op as _, *};
use tensorlet::{Backend, ErrorKind};

use super::general::{self, Generic, MapOp};
use super::opaque::{Opaque, OpaqueBound};
use super::{BufferId, Call, ConvLayer, Node, Recipe, Value};

/// Where each part of a node is in a model's memory.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) inputs: Vec<Place>,
    pub(crate) output: Place,
    pub(crate) scratch: usize,
    pub(crate) packed: usize,
}

impl Site {
    /// Those of a custom operator with so many `inputs`: first the inputs, and then the outputs.
    pub(crate) fn custom_operands(&self, inputs: usize) -> impl Iterator<Item = Place> {
        let (inputs, later_outputs) = self.inputs.split_at(inputs);
        inputs.iter().chain([&self.output]).chain(later_outputs).copied()
    }

    fn step<O: Copy, const N: usize, const R: usize>(
        &self,
        bound: Bound<O, N, R>,
        regions: Regions,
    ) -> Result<Step<O, N, R>, Error> {
        let Self { output, scratch, packed, .. } = *self;
        let inputs = std::array::from_fn(|index| self.inputs[index]);
        Step::new(bound, Placement { inputs, output, scratch, packed }, regions)
    }
}

/// A node's op, with all that the core needs to make it again.
#[derive(Debug)]
pub(crate) enum CoreOp<'a> {
    Conv(Conv),
    /// The op in the core's list that this `method` of `Machine` runs, as `calls` made it.
    Listed {
        method: &'static str,
        calls: &'a [Call],
    },
    Generic(Generic),
    /// The core has no such op.
    Opaque(&'a Opaque),
}

impl CoreOp<'_> {
    /// The method of `Machine` that runs the op.
    pub(crate) fn method(&self) -> &'static str {
        match self {
            Self::Conv(_) => "conv",
            Self::Opaque(Opaque::Test(_)) => "holds",
            Self::Opaque(_) => "opaque",
            Self::Listed { method, .. } | Self::Generic(Generic { method, .. }) => method,
        }
    }
}

/// Makes [`Op`], [`AnyBound`] and [`AnyStep`] from the core's list of ops. `conv.rs` and `general.rs` bind and run the rest.
macro_rules! families {
    (Op { $($name:ident => $method:ident($($input:ident),*): <$geometry:ty, $inputs:literal, $rank:tt>, $_cpu:ident;)* }
     GenericOp $_generic:tt) => {
        #[derive(Clone, Debug)]
        pub(crate) enum Op {
            Conv(Arc<ConvLayer>),
            Map(MapOp),
            Reduce(Reduce, Vec<isize>),
            Find(Extreme, Vec<isize>),
            /// A product of matrices of plain numbers.
            Contract,
            /// Along this axis. The indices are a vector, or have the rank of the values.
            Gather(isize),
            /// Along this axis. Its inputs are the updates, indices as a gather's, and the base.
            Scatter(Option<Combine>, isize),
            /// Gives indices along this axis.
            TopK(Extreme, isize),
            Cumulative(Combine, isize),
            /// Along the last axis.
            FloatSoftmax,
            /// Of floats, along the last axis.
            LogSoftmax,
            Opaque(Opaque),
            /// Along the last axis, with this epsilon. The inputs are the values, the scale and the bias.
            LayerNorm(f32),
            /// As `LayerNorm`, with no bias.
            RmsNorm(f32),
            $($name(Recipe<$name>),)*
        }

        families!(@bound
            Conv<ConvGeometry, 1, 4> FusedConv<FusedConv<ConvGeometry>, 3, 4>
            Map1<(), 1, MAX_RANK> Map2<(), 2, MAX_RANK> Map3<(), 3, MAX_RANK>
            Fold1<Labels, 1, MAX_RANK> Fold2<Labels, 2, MAX_RANK>
            Along1<Along, 1, MAX_RANK> Along2<Along, 2, MAX_RANK> Along3<Along, 3, MAX_RANK>
            $($name<$geometry, $inputs, $rank>)*
        );

        impl Op {
            /// Whether each output comes from the inputs at its own index alone, a lookup's table aside.
            pub(crate) fn is_elementwise(&self) -> bool {
                match self {
                    $(Self::$name(_) => $name::IS_ELEMENTWISE,)*
                    _ => matches!(self, Self::Map(_)),
                }
            }
        }

        impl Node {
            /// Has the core validate this node's op against its values.
            pub(crate) fn bind(&self) -> Result<AnyBound, Error> {
                if let Op::Opaque(opaque) = &self.op {
                    return Ok(AnyBound::Opaque(opaque.bind(self.inputs.len())));
                }
                let inputs = self.inputs.iter().map(|input| input.operand()).collect::<Result<Vec<_>, _>>()?;
                let output = &self.output.operand()?;
                match (&self.op, &inputs[..]) {
                    (Op::Conv(layer), [image, residual, table]) => {
                        layer.fused_conv().ok_or_else(mismatch)?.bind([image, residual, table], output).map(AnyBound::FusedConv)
                    }
                    (Op::Conv(layer), [input]) => layer.conv.bind(input, output).map(AnyBound::Conv),
                    $((Op::$name(it), [$($input),*]) => it.op.bind($($input,)* output).map(AnyBound::$name),)*
                    _ => general::bind(self),
                }
            }

            /// How the core knows the op of a node that [binds](Self::bind).
            pub(crate) fn core_op(&self) -> CoreOp<'_> {
                match &self.op {
                    Op::Conv(layer) => CoreOp::Conv(layer.conv),
                    Op::Opaque(opaque) => CoreOp::Opaque(opaque),
                    $(Op::$name(it) => CoreOp::Listed { method: stringify!($method), calls: &it.calls },)*
                    _ => CoreOp::Generic(Generic::of(self).expect("the node was bound")),
                }
            }
        }

        impl AnyBound {
            pub(crate) fn macs_per_output(&self) -> usize {
                match self {
                    Self::Conv(conv) => conv.op().depth(),
                    Self::FusedConv(fused) => fused.op().conv.depth(),
                    Self::Fold2(product) => product.op().count(),
                    $(Self::$name(bound) => $name::macs_per_output(bound),)*
                    _ => 0,
                }
            }
        }

        impl AnyStep {
            /// `op` is the one that was bound, and `kernel` what a convolution's weights were packed for.
            pub(crate) fn run<B: Backend>(&self, op: &Op, kernel: Option<&B::ConvKernel>, machine: &mut Machine<'_, B>) -> Result<(), B::Error> {
                match (self, kernel) {
                    (Self::Conv(step), Some(kernel)) => machine.conv(step, kernel),
                    (Self::FusedConv(step), Some(kernel)) => machine.fused_conv(step, kernel),
                    $((Self::$name(step), _) => machine.$method(step),)*
                    _ => general::run(op, self, machine).unwrap_or_else(|| Err(mismatch().into())),
                }
            }
        }
    };
    (@bound $($name:ident<$geometry:ty, $inputs:literal, $rank:tt>)*) => {
        /// A validated op of any family.
        #[derive(Clone, Copy, Debug)]
        #[expect(clippy::large_enum_variant, reason = "a chain holds its links, and a box is not `Copy`")]
        pub(crate) enum AnyBound {
            $($name(Bound<$geometry, $inputs, $rank>),)*
            Opaque(OpaqueBound),
        }

        /// One that has been placed, and validated there.
        #[derive(Clone, Copy, Debug)]
        #[expect(clippy::large_enum_variant, reason = "a chain holds its links, and a box is not `Copy`")]
        pub(crate) enum AnyStep {
            $($name(Step<$geometry, $inputs, $rank>),)*
            /// No backend runs it.
            Opaque,
        }

        impl AnyBound {
            pub(crate) fn needs(&self) -> Needs {
                match self {
                    $(Self::$name(bound) => bound.needs(),)*
                    Self::Opaque(_) => Needs::new(0, 0),
                }
            }

            pub(crate) fn overlaps(&self) -> Vec<Overlap> {
                match self {
                    $(Self::$name(bound) => bound.overlaps().to_vec(),)*
                    Self::Opaque(bound) => bound.overlaps(),
                }
            }

            pub(crate) fn place(&self, site: &Site, regions: Regions) -> Result<AnyStep, Error> {
                match *self {
                    $(Self::$name(bound) => site.step(bound, regions).map(AnyStep::$name),)*
                    Self::Opaque(_) => Ok(AnyStep::Opaque),
                }
            }
        }
    };
}

tensorlet::for_each_op!(families);

/// For an op with the wrong number of inputs, or with a step that is not its own.
pub(super) fn mismatch() -> Error {
    Error::new("node", ErrorKind::WrongKernel)
}

impl Node {
    /// Whether it could write `new` over `old`, on every backend.
    pub(crate) fn works_in_place(&self, old: BufferId, new: BufferId) -> bool {
        let Ok(bound) = self.bind() else { return false };
        let mut reads = self.inputs.iter().zip(bound.overlaps()).filter(|(input, _)| input.buffer == old);
        self.output.buffer == new
            && reads.all(|(input, overlap)| overlap == Overlap::InPlace && input.span() == self.output.span())
    }

    #[cfg(feature = "onnx")]
    pub(crate) fn multiplies_matrices(&self) -> bool {
        matches!(self.op, Op::Conv(_) | Op::Contract | Op::Attention(_))
    }

    /// Whether the output shares no memory with an input, as far as the core can tell. It must bind, too.
    pub(crate) fn operands_are_apart(&self) -> bool {
        let (Ok(bound), output) = (self.bind(), self.output.span()) else { return false };
        let may_meet = |input: &Value| {
            input.buffer == self.output.buffer
                && input.span().start < output.end
                && output.start < input.span().end
        };
        let is_apart = |(input, overlap): (&Value, _)| {
            !may_meet(input) || (overlap == Overlap::Interleaved && input.interleaves(&self.output))
        };
        self.inputs.iter().zip(bound.overlaps()).all(is_apart)
    }

    /// Is equal for nodes that bind alike, and so can share code wherever their operands are.
    pub(crate) fn key_apart_from_place(&self) -> String {
        let (op, values) = match self.core_op() {
            CoreOp::Generic(generic) => (format!("{:?}", self.op), generic.operands),
            op => (format!("{op:?}"), self.inputs.iter().chain([&self.output]).cloned().collect()),
        };
        let layouts = values.iter().map(Value::arrangement);
        format!("{op} {:?}", layouts.collect::<Vec<_>>())
    }
}
