//! The part of a node that computes some rows of its output.

use std::ops::Range;
use std::sync::Arc;

use tensorlet::hook::Axis;
use tensorlet::op::{Conv, Padding, Pool, Window};

use crate::graph::{AnyBound, Argument, ConvLayer, Custom, Enum, Node, Op, Opaque, Recipe, Value, recipe};
use crate::passes::LoopNest;

/// A node, with operands that number their axes alike.
#[derive(Clone)]
pub(crate) struct Cuttable<'g> {
    pub(crate) node: &'g Node,
    form: Form,
}

#[derive(Clone)]
enum Form {
    /// An elementwise op or a reduction.
    Loops(LoopNest),
    /// A convolution or a pool, with both images as `[batch, height, width, channels]`.
    Windows(Vec<Value>, [Axis; 2]),
    /// A softmax or a norm, which mixes the elements along the last axis. Its operands have one shape.
    Lines(Vec<Value>),
    /// The call of the function that gives an input's rows.
    Source,
}

/// Which indices of its inputs a node reads along one axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    pub(crate) stride: usize,
    span: usize,
    /// The padding before the inputs.
    before: usize,
    /// The inputs' length.
    pub(crate) len: usize,
}

impl Reach {
    fn of(window: Axis) -> Self {
        let Axis { size, stride, dilation, before, len, .. } = window;
        Self { stride, span: (size - 1) * dilation + 1, before, len }
    }

    /// What these indices of the output read, padding included.
    pub(crate) fn under(self, outputs: Range<isize>) -> Range<isize> {
        let [stride, span, before] = [self.stride, self.span, self.before].map(usize::cast_signed);
        outputs.start * stride - before..(outputs.end - 1) * stride - before + span
    }

    /// How much padding these indices of the output read before the inputs, and after them.
    pub(crate) fn padding(self, outputs: Range<isize>) -> [usize; 2] {
        let under = self.under(outputs);
        [-under.start, under.end - self.len.cast_signed()].map(|cells| cells.max(0).cast_unsigned())
    }
}

impl<'g> Cuttable<'g> {
    pub(crate) fn of(node: &'g Node) -> Option<Self> {
        // No sum of a few such distances, or product with a count of rows, overflows.
        const MAX_REACH: usize = 1 << 15;
        let images = |dims: [[usize; 4]; 2], axes: [Axis; 2]| {
            let is_modest = |it: Reach| it.stride.max(it.span).max(it.before) <= MAX_REACH;
            let images = vec![node.inputs[0].reshaped(&dims[0])?, node.output.reshaped(&dims[1])?];
            axes.map(Reach::of).into_iter().all(is_modest).then_some(Form::Windows(images, axes))
        };
        let form = match (&node.op, node.bind().ok()?) {
            (_, AnyBound::Conv(it)) => {
                images([&it.inputs()[0], it.output()].map(|image| image.layout().dims()), it.op().axes)?
            }
            (_, AnyBound::Pool(it)) => {
                images([&it.inputs()[0], it.output()].map(|image| image.layout().dims()), it.op().axes)?
            }
            (Op::Softmax(_) | Op::FloatSoftmax | Op::LogSoftmax, _)
            | (Op::L2Normalize(_) | Op::LayerNorm(_) | Op::RmsNorm(_), _) => {
                let is_alike = node.inputs.iter().all(|input| input.shape() == node.output.shape());
                is_alike.then(|| Form::Lines(node.values().cloned().collect()))?
            }
            _ if node.custom().is_some_and(|custom| custom.gives_rows) => Form::Source,
            _ => Form::Loops(LoopNest::of(node).filter(|nest| nest.node(node).is_some())?),
        };
        node.inputs.iter().all(|input| input.elements() > 0).then_some(Self { node, form })
    }

    fn operands(&self) -> &[Value] {
        match &self.form {
            Form::Loops(nest) => &nest.operands,
            Form::Windows(operands, _) | Form::Lines(operands) => operands,
            Form::Source => std::slice::from_ref(&self.node.output),
        }
    }

    /// The first of the node's inputs. Every part reads all of the others, such as a lookup's table.
    pub(crate) fn inputs(&self) -> &[Value] {
        &self.operands()[..self.operands().len() - 1]
    }

    pub(crate) fn uncut_inputs(&self) -> &'g [Value] {
        &self.node.inputs[self.inputs().len()..]
    }

    pub(crate) fn output(&self) -> &Value {
        &self.operands()[self.operands().len() - 1]
    }

    /// Whether it is a convolution or a pool.
    pub(crate) fn has_windows(&self) -> bool {
        matches!(self.form, Form::Windows(..))
    }

    /// Splits the axis, if any, along which an input runs on from each row of `pitch` elements into the next.
    pub(crate) fn separate_rows(&mut self, input: usize, pitch: usize) {
        match &mut self.form {
            Form::Loops(nest) => nest.split_at(input, pitch),
            Form::Windows(images, axes) => {
                let is_pointwise = |it: &Axis| (it.size, it.stride, it.positions) == (1, 1, it.len);
                let &[1, 1, pixels, _] = images[0].shape() else { return };
                let width = pitch.checked_div(images[0].strides()[2].unsigned_abs()).unwrap_or(0);
                if axes.iter().all(is_pointwise)
                    && 1 < width
                    && width < pixels
                    && pixels.is_multiple_of(width)
                {
                    let lens = [pixels / width, width];
                    for image in images {
                        let shape = [1, lens[0], lens[1], image.shape()[3]];
                        *image = image.reshaped(&shape).expect("any axis can be split");
                    }
                    *axes = lens.map(|len| Axis { len, positions: len, ..axes[0] });
                }
            }
            Form::Lines(_) | Form::Source => {}
        }
    }

    /// `None` if the output has only one index along `axis`, or each of them needs all of an input's.
    pub(crate) fn reach(&self, axis: usize) -> Option<Reach> {
        let (len, rank) = (self.output().shape()[axis], self.output().rank());
        match &self.form {
            _ if len < 2 || self.output().strides()[axis] == 0 => None,
            Form::Windows(..) | Form::Lines(_) if axis == rank - 1 => None,
            Form::Windows(_, axes) if axis > 0 => Some(Reach::of(axes[axis - 1])),
            _ => Some(Reach { stride: 1, span: 1, before: 0, len }),
        }
    }

    /// The node that computes only these `outputs` along `axis`, unless they read nothing but padding. `place` is given
    /// each operand, with its position among the inputs and then the output, and may move it.
    pub(crate) fn part(
        &self,
        axis: usize,
        outputs: Range<isize>,
        mut place: impl FnMut(usize, Value) -> Value,
    ) -> Option<Node> {
        let reach = self.reach(axis)?;
        let (under, padding) = (reach.under(outputs.clone()), reach.padding(outputs.clone()));
        let inputs = under.start.max(0)..under.end.min(reach.len.cast_signed());
        if inputs.is_empty() {
            return None;
        }
        let cut = |(position, value): (usize, &Value)| {
            let indices = if position < self.inputs().len() { &inputs } else { &outputs };
            place(position, value.narrowed(axis, indices.start.cast_unsigned(), indices.len()))
        };
        let operands: Vec<_> = self.operands().iter().enumerate().map(cut).collect();
        let mut node = Node { unrolled: None, ..self.node.clone() };
        match &self.form {
            Form::Loops(nest) => return nest.with_operands(operands).node(&node),
            Form::Windows(_, axes) => {
                let whole = |it: Axis| Reach::of(it).padding(0..it.positions.cast_signed());
                let ends = [1, 2].map(|it| if it == axis { padding } else { whole(axes[it - 1]) });
                node.op = with_window(&node.op, window(axes, ends))?;
            }
            Form::Lines(_) => {}
            Form::Source => node.op = Op::Opaque(Opaque::Custom(Custom::giving_rows(&operands[0]).into())),
        }
        node.values_mut().zip(operands).for_each(|(old, new)| *old = new);
        node.bind().is_ok().then_some(node)
    }
}

/// `ends` has the padding before and after the rows, and then the columns.
fn window(axes: &[Axis; 2], ends: [[usize; 2]; 2]) -> Window {
    let [before, after] = [0, 1].map(|end| ends.map(|axis| axis[end]));
    Window::new(axes.map(|it| it.size))
        .stride(axes.map(|it| it.stride))
        .dilation(axes.map(|it| it.dilation))
        .padding(if ends == [[0; 2]; 2] { Padding::Valid } else { Padding::Explicit { before, after } })
}

fn with_window(op: &Op, window: Window) -> Option<Op> {
    match op {
        Op::Conv(layer) => {
            let (filters, _, groups) = layer.conv.parts();
            let conv = Conv::new(filters, window).groups(groups);
            Some(Op::Conv(Arc::new(ConvLayer { conv, ..ConvLayer::clone(layer) })))
        }
        Op::Pool(Recipe { calls, .. }) => {
            let mut pool = match calls.first()?.function {
                "max" => recipe!(Pool::max(window)),
                _ => recipe!(Pool::average(window)),
            };
            for call in &calls[1..] {
                let [Argument::Enum(Enum::Activation(activation)), Argument::Quantization(params)] =
                    call.arguments[..]
                else {
                    return None;
                };
                pool.op = pool.op.activation(activation, params);
                pool.calls.push(call.clone());
            }
            Some(Op::Pool(pool))
        }
        _ => None,
    }
}
