//! What a node computes, and how that becomes one of the core's steps, here or in generated code.

use std::sync::Arc;

use tensorlet::codegen::*;
use tensorlet::{Backend, ErrorKind};

use super::general::{self, MapOp};
use super::{ConvLayer, Literal, Node, Spelled};

/// Where each part of a node is in a model's memory.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) inputs: Vec<Place>,
    pub(crate) output: Place,
    pub(crate) scratch: usize,
    pub(crate) packed: usize,
}

impl Site {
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

/// A node as generated code has it.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Source {
    /// The arguments of its `Step` and `Bound`.
    pub(crate) step_type: &'static str,
    /// Statements that end in its `Result<Bound, _>`.
    pub(crate) bind: String,
    /// The call of a `Machine`'s method, up to the step.
    pub(crate) call: String,
}

/// `own` families are bound and run by `conv.rs` and `general.rs`. Each of the others is a core op with a
/// const `bind` that takes these inputs and the output, and runs through that method of `Machine`.
macro_rules! families {
    (
        own { $($own:ident: Step<$own_geometry:ty, $own_inputs:literal, $own_rank:tt>;)* }
        spelled { $($name:ident($op:ty): $method:ident($($input:ident),*), Step<$geometry:ty, $inputs:literal, $rank:tt>;)* }
    ) => {
        #[derive(Clone, Debug)]
        pub(crate) enum Op {
            Conv(Arc<ConvLayer>),
            Map(MapOp),
            Reduce(Reduce, Vec<isize>),
            Find(Extreme, Vec<isize>),
            Matmul,
            /// Along this axis. The indices are a vector, or have the rank of the values.
            Gather(isize),
            /// Along the last axis.
            FloatSoftmax,
            $($name(Spelled<$op>),)*
        }

        families!(@bound $($own<$own_geometry, $own_inputs, $own_rank>)* $($name<$geometry, $inputs, $rank>)*);

        impl Node {
            /// Has the core validate this node's op against its values.
            pub(crate) fn bind(&self) -> Result<AnyBound, Error> {
                let inputs = self.inputs.iter().map(|input| input.operand()).collect::<Result<Vec<_>, _>>()?;
                let output = &self.output.operand()?;
                match (&self.op, &inputs[..]) {
                    (Op::Conv(layer), [input]) => layer.conv.bind(input, output).map(AnyBound::Conv),
                    $((Op::$name(it), [$($input),*]) => it.op.bind($($input,)* output).map(AnyBound::$name),)*
                    _ => general::bind(self),
                }
            }

            /// `bound` is what [`bind`](Self::bind) gave.
            pub(crate) fn source(&self, bound: &AnyBound) -> Source {
                let (op, method) = match &self.op {
                    Op::Conv(layer) => (layer.conv.literal(), "conv"),
                    $(Op::$name(it) => (it.source.clone(), stringify!($method)),)*
                    _ => return general::source(self, bound),
                };
                let operands: String = self.inputs.iter().chain([&self.output]).map(|value| format!("    &{},\n", value.literal())).collect();
                Source { step_type: bound.step_type(), bind: format!("let op = {op};\nop.bind(\n{operands})"), call: format!("{method}(") }
            }
        }

        impl AnyStep {
            /// `op` is the one that was bound, and `kernel` what a convolution's weights were packed for.
            pub(crate) fn run<B: Backend>(&self, op: &Op, kernel: Option<&B::ConvKernel>, machine: &mut Machine<'_, B>) -> Result<(), B::Error> {
                match (self, kernel) {
                    (Self::Conv(step), Some(kernel)) => machine.conv(step, kernel),
                    $((Self::$name(step), _) => machine.$method(step),)*
                    _ => general::run(op, self, machine).unwrap_or_else(|| Err(mismatch().into())),
                }
            }
        }
    };
    (@bound $($name:ident<$geometry:ty, $inputs:literal, $rank:tt>)*) => {
        /// A validated op of any family.
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum AnyBound {
            $($name(Bound<$geometry, $inputs, $rank>),)*
        }

        /// One that has been placed, and validated there.
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum AnyStep {
            $($name(Step<$geometry, $inputs, $rank>),)*
        }

        impl AnyBound {
            pub(crate) fn needs(&self) -> Needs {
                match self {
                    $(Self::$name(bound) => bound.needs(),)*
                }
            }

            pub(crate) fn overlaps(&self) -> Vec<Overlap> {
                match self {
                    $(Self::$name(bound) => bound.overlaps().to_vec(),)*
                }
            }

            pub(crate) fn place(&self, site: &Site, regions: Regions) -> Result<AnyStep, Error> {
                match *self {
                    $(Self::$name(bound) => site.step(bound, regions).map(AnyStep::$name),)*
                }
            }

            pub(super) fn step_type(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => concat!(stringify!($geometry), ", ", $inputs, ", ", stringify!($rank)),)*
                }
            }
        }
    };
}

families! {
    own {
        Conv: Step<ConvGeometry, 1, 4>;
        Map1: Step<(), 1, MAX_RANK>;
        Map2: Step<(), 2, MAX_RANK>;
        Map3: Step<(), 3, MAX_RANK>;
        Fold1: Step<Labels, 1, MAX_RANK>;
        Fold2: Step<Labels, 2, MAX_RANK>;
        Along1: Step<Along, 1, MAX_RANK>;
        Along2: Step<Along, 2, MAX_RANK>;
    }
    spelled {
        Add(Add): add(lhs, rhs), Step<Merged<Add>, 2, MAX_RANK>;
        Arithmetic(Arithmetic): arithmetic(lhs, rhs), Step<Merged<Arithmetic>, 2, MAX_RANK>;
        Convert(Convert): convert(input), Step<Merged<Convert>, 1, MAX_RANK>;
        Lookup(Lookup): lookup(codes, table), Step<Merged<Lookup>, 2, MAX_RANK>;
        Lstm(Lstm): lstm(gates, weights, hidden, cell), Step<Lstm, 4, 3>;
        Pool(Pool): pool(input), Step<PoolGeometry, 1, 4>;
        L2Normalize(L2Normalize): l2_normalize(input), Step<L2Normalize, 1, MAX_RANK>;
        QuantizedMatmul(Matmul): quantized_matmul(lhs, rhs), Step<Matmul, 2, MAX_RANK>;
        Resize(Resize): resize(input), Step<ResizeGeometry, 1, 4>;
        Softmax(Softmax): softmax(input), Step<Softmax, 1, MAX_RANK>;
        Sum(Sum): sum(input), Step<SumGeometry, 1, MAX_RANK>;
    }
}

impl Op {
    /// Whether each output comes from the inputs at its own index alone, a lookup's table aside.
    pub(crate) fn is_elementwise(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Add(_) | Self::Arithmetic(_) | Self::Convert(_) | Self::Lookup(_))
    }
}

impl Node {
    /// `bound` is what [`bind`](Self::bind) gave.
    pub(crate) fn macs_for_each_output(&self, bound: &AnyBound) -> usize {
        match (&self.op, bound) {
            (_, AnyBound::Conv(conv)) => conv.op().depth(),
            // An LSTM's first input has a column for each gate of each unit, and each unit feeds them all.
            (Op::Matmul | Op::QuantizedMatmul(_) | Op::Lstm(_), _) => {
                self.inputs[0].shape().last().map_or(1, |&len| len)
            }
            _ => 0,
        }
    }
}

/// For an op with the wrong number of inputs, or with a step that is not its own.
pub(super) fn mismatch() -> Error {
    Error::new("node", ErrorKind::WrongKernel)
}
