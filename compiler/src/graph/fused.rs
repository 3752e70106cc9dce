//! Convolutions that do more than their own work. Only a schedule makes them.

use std::sync::Arc;

use tensorlet::hook::{Epilogue, FusedConv};
use tensorlet::{DType, Quantization};

use super::{Content, ConvLayer, Graph, Node, Op, Origin, Unrolled, Value};

/// What a fused layer does beyond its convolution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fused {
    pub(crate) epilogue: Epilogue,
    pub(crate) is_half: bool,
    /// Of the convolution's own results, before the epilogue.
    pub(super) results: Quantization,
}

/// A [`Node`] whose layer is fused, with its operands by name.
#[derive(Clone)]
pub(crate) struct FusedConvNode {
    pub(crate) origin: Origin,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) unrolled: Option<Unrolled>,
    pub(crate) layer: Arc<ConvLayer>,
    pub(crate) image: Value,
    pub(crate) residual: Option<Value>,
    pub(crate) table: Option<Value>,
    pub(crate) output: Value,
}

impl FusedConvNode {
    /// A convolution that is not fused yet gets an empty epilogue.
    pub(crate) fn of(node: &Node) -> Option<Self> {
        let Node { origin, name, unrolled, op: Op::Conv(layer), inputs, output } = node else { return None };
        let mut layer = Arc::clone(layer);
        if layer.fused.is_none() {
            let fused =
                Fused { epilogue: Epilogue::default(), is_half: false, results: output.quant_params() };
            Arc::make_mut(&mut layer).fused = Some(fused);
        }
        let [residual, table] = [1, 2].map(|index| inputs.get(index).filter(|it| it.elements() > 0).cloned());
        let (origin, name, unrolled) = (*origin, name.clone(), *unrolled);
        Some(Self {
            origin,
            name,
            unrolled,
            layer,
            image: inputs[0].clone(),
            residual,
            table,
            output: output.clone(),
        })
    }

    /// `nothing` is from [`Graph::nothing`].
    pub(crate) fn into_node(self, nothing: &Value) -> Node {
        let Self { origin, name, unrolled, layer, image, residual, table, output } = self;
        let [residual, table] = [residual, table].map(|input| input.unwrap_or_else(|| nothing.clone()));
        Node { origin, name, unrolled, op: Op::Conv(layer), inputs: vec![image, residual, table], output }
    }
}

impl ConvLayer {
    pub(super) fn fused_conv(&self) -> Option<FusedConv> {
        self.fused.map(|Fused { epilogue, is_half, .. }| FusedConv { conv: self.conv, epilogue, is_half })
    }
}

impl Node {
    /// A fused convolution, with leave to round its weights and its input to `f16`.
    pub(crate) fn in_half_precision(mut self) -> Self {
        if let Op::Conv(layer) = &mut self.op {
            Arc::make_mut(layer).fused.iter_mut().for_each(|fused| fused.is_half = true);
        }
        self
    }
}

impl Graph {
    /// A value with no elements, for an input that its op does not read.
    pub(crate) fn nothing(&mut self) -> Value {
        self.add(DType::F32, &[0], None, Content::Computed)
    }
}
