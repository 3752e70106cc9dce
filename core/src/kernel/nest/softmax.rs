//! The softmax of int8. A value has one of only 256 distances from its row's peak, so each exponential is computed once.

use core::cell::Cell;

use crate::call::Operands;
use crate::op::softmax::{self, SoftmaxKind, exponential, probabilities};
use crate::op::{Softmax, SoftmaxCall};
use crate::tensor::{Grid, GridMut};
use crate::{Code, DType, Host};

/// A lone row that is shorter would gain too little for the table's kilobyte of stack.
pub const SHORTEST_ROW: usize = 32;

/// No exponential is negative.
const UNKNOWN: i32 = -1;

type Exponentials = [Cell<i32>; 256];

/// Inlined, so that a `static` op links only the way that it takes.
#[inline(always)]
pub(crate) fn run(call: SoftmaxCall<'_, Host>) -> Option<()> {
    let output = call.bound().output();
    let is_short = matches!(output.layout().dims(), [1, 1, 1, 1, 1, ..SHORTEST_ROW]);
    match (call.bound().op().kind, output.dtype()) {
        (SoftmaxKind::Int8, DType::I16) if !is_short => by_table::<i16>(call),
        (SoftmaxKind::Int8, _) if !is_short => by_table::<i8>(call),
        _ => softmax::run(call),
    }
}

#[inline(never)]
fn by_table<Y: Code>(call: SoftmaxCall<'_, Host>) -> Option<()> {
    let Operands { op: softmax, inputs: [input], output, .. } = call.open::<i8, Y>()?;
    let table = [const { Cell::new(UNKNOWN) }; _];
    output.line_starts().try_for_each(|start| row(softmax, &table, input.line(start)?, output.line(start)?))
}

#[inline(never)]
fn row<Y: Code>(
    softmax: &Softmax,
    table: &Exponentials,
    input: Grid<'_, i8, 1>,
    output: GridMut<'_, Y, 1>,
) -> Option<()> {
    probabilities(input, output, |offset| {
        let entry = &table[usize::from(offset as u8)];
        if entry.get() == UNKNOWN {
            entry.set(exponential(softmax, offset));
        }
        entry.get()
    })
}
