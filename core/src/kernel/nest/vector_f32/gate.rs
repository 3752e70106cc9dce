//! The gating within a recurrent cell, on rows of adjacent floats.

use super::lanes::Lanes;
use super::{Vectors, lines};
use crate::Host;
use crate::call::Operands;
use crate::op::{BoundGate, Factor, GateCall};

#[inline(always)]
pub(crate) fn suits(bound: &BoundGate) -> bool {
    bound.inputs().iter().chain([bound.output()]).all(|operand| operand.layout().strides()[1] == 1)
}

pub(crate) fn run(isa: impl Vectors, call: GateCall<'_, Host>) -> Option<()> {
    let Operands { op: &gate, inputs: [a, b, c, d], output, .. } = call.open::<f32, f32>()?;
    isa.enable(
        #[inline(always)]
        || {
            for row in 0..output.dims()[0] {
                lines::map(
                    isa,
                    [a.at(row)?, b.at(row)?, c.at(row)?, d.at(row)?],
                    output.at(row)?,
                    #[inline(always)]
                    |[a, b, c, d]| {
                        let first = apply(gate.first[0], a) * apply(gate.first[1], b);
                        match gate.second {
                            Some([p, q]) => first + apply(p, c) * apply(q, d),
                            None => first,
                        }
                    },
                )?;
            }
            Some(())
        },
    )
}

#[inline(always)]
fn apply<I: Vectors>(factor: Factor, x: Lanes<I>) -> Lanes<I> {
    match factor {
        Factor::Plain => x,
        Factor::Sigmoid => x.sigmoid(),
        Factor::Tanh => x.tanh(),
        Factor::Complement => Lanes::splat(x.isa, 1.0) - x,
        Factor::One => Lanes::splat(x.isa, 1.0),
    }
}
