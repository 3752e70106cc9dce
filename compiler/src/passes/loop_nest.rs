//! A node as loops that may be split and put in any order. Elementwise ops and reductions are such nodes.

use std::cmp::Reverse;

use tensorlet::MAX_RANK;
use tensorlet::op::Sum;

use crate::graph::{Argument, Call, Node, Op, Recipe, Value, recipe};

#[derive(Clone)]
pub(crate) struct LoopNest {
    /// The inputs, but for a lookup's table, and then the output. Each has an axis for each loop, with a stride of 0
    /// where it is broadcast or reduced.
    pub(crate) operands: Vec<Value>,
    is_reduction: bool,
}

impl LoopNest {
    pub(crate) fn of(node: &Node) -> Option<Self> {
        let reduced = match &node.op {
            Op::Reduce(_, axes) | Op::Find(_, axes) => axes.clone(),
            Op::Sum(sum) => summed_axes(sum)?,
            op if op.is_elementwise() => {
                let count = if matches!(op, Op::Lookup(_)) { 1 } else { node.inputs.len() };
                let values = node.inputs.iter().take(count).chain([&node.output]);
                let operands = values.map(|it| it.broadcast(node.output.shape())).collect::<Option<_>>()?;
                return Some(Self { operands, is_reduction: false });
            }
            _ => return None,
        };
        let input = node.inputs.first().filter(|input| input.elements() > 0)?;
        let mut kept = input.shape().to_vec();
        for axis in reduced {
            *kept.get_mut(usize::try_from(axis).ok()?)? = 1;
        }
        let output = node.output.reshaped(&kept)?.broadcast(input.shape())?;
        Some(Self { operands: vec![input.clone(), output], is_reduction: true })
    }

    /// The same op on other operands.
    pub(crate) fn with_operands(&self, operands: Vec<Value>) -> Self {
        Self { operands, is_reduction: self.is_reduction }
    }

    /// The operand that has an element for each turn of the loops, and so decides their order.
    pub(super) fn lead(&self) -> &Value {
        &self.operands[if self.is_reduction { 0 } else { self.operands.len() - 1 }]
    }

    /// Splits the loop, if any, within which an operand moves on by a whole `block` of elements.
    pub(crate) fn split_at(&mut self, operand: usize, block: usize) {
        let value = &self.operands[operand];
        let split = |(axis, (&len, stride)): (usize, (&usize, &isize))| {
            let inner = block.checked_div(stride.unsigned_abs())?;
            let is_even = inner * stride.unsigned_abs() == block && len.is_multiple_of(inner);
            (is_even && 1 < inner && inner < len).then(|| (axis, [len / inner, inner]))
        };
        let Some((axis, lengths)) = value.shape().iter().zip(value.strides()).enumerate().find_map(split)
        else {
            return;
        };
        let shape = [&value.shape()[..axis], &lengths, &value.shape()[axis + 1..]].concat();
        for value in &mut self.operands {
            *value = value.reshaped(&shape).expect("any axis can be split");
        }
    }

    /// Puts the loops in the order that the lead has in memory. Those of length 1 keep their places, if there is room.
    pub(super) fn sort(&mut self) {
        let lead = self.lead();
        let mut long: Vec<_> = (0..lead.rank()).filter(|&axis| lead.shape()[axis] > 1).collect();
        long.sort_by_key(|&axis| Reverse(lead.strides()[axis].unsigned_abs()));
        let mut order = long.clone();
        if lead.rank() <= MAX_RANK {
            let mut long = long.into_iter();
            order = (0..lead.rank())
                .filter_map(|it| if lead.shape()[it] > 1 { long.next() } else { Some(it) })
                .collect();
        }
        self.operands.iter_mut().for_each(|value| *value = value.permuted(&order));
    }

    /// Whether the loops go through this operand across its rows, if they go through the lead along them.
    pub(super) fn transposes(&self, value: &Value) -> bool {
        let moving =
            || (0..value.rank()).filter(|&axis| value.shape()[axis] > 1 && value.strides()[axis] != 0);
        let innermost = |of: &Value| moving().min_by_key(|&axis| of.strides()[axis].unsigned_abs());
        innermost(value) != innermost(self.lead())
    }

    /// The node that this came from, with these operands. `None` if the core does not take them.
    pub(crate) fn node(&self, original: &Node) -> Option<Node> {
        let (output, inputs) = self.operands.split_last()?;
        let mut node = Node { output: unrepeated(output), ..original.clone() };
        for (old, new) in node.inputs.iter_mut().zip(inputs) {
            *old = match self.is_reduction {
                true => new.clone(),
                false if old.rank() == 0 && old.buffer == new.buffer => continue,
                false => unrepeated(new),
            };
        }
        let is_reduced = |&axis: &usize| output.shape()[axis] != node.output.shape()[axis];
        let reduced: Vec<_> = (0..output.rank()).filter(is_reduced).map(usize::cast_signed).collect();
        match &mut node.op {
            Op::Find(..) if reduced.len() != 1 => return None,
            Op::Reduce(_, axes) | Op::Find(_, axes) => *axes = reduced,
            Op::Sum(sum) => *sum = with_axes(sum, &reduced).ok()??,
            _ => {}
        }
        node.bind().is_ok().then_some(node)
    }
}

/// With length 1 along the axes where it stays on one element.
pub(super) fn unrepeated(value: &Value) -> Value {
    let axes = value.shape().iter().zip(value.strides());
    value.with_axes(axes.map(|(&len, &stride)| (if stride == 0 { 1 } else { len }, stride)), value.offset())
}

fn summed_axes(sum: &Recipe<Sum>) -> Option<Vec<isize>> {
    let Argument::Borrowed(axes) = sum.calls.first()?.arguments.first()? else { return None };
    let Argument::Array(axes) = &**axes else { return None };
    axes.iter()
        .map(|axis| if let Argument::Integer(axis) = *axis { Some(axis as isize) } else { None })
        .collect()
}

fn with_axes(sum: &Recipe<Sum>, axes: &[isize]) -> Result<Option<Recipe<Sum>>, tensorlet::Error> {
    let [Call { function, arguments, .. }] = &sum.calls[..] else { return Ok(None) };
    let [_, Argument::Quantization(from), Argument::Quantization(to)] = arguments[..] else {
        return Ok(None);
    };
    Ok(match *function {
        "new" => Some(recipe!(Sum::new(axes, from, to)?)),
        "mean" => Some(recipe!(Sum::mean(axes, from, to)?)),
        _ => None,
    })
}
