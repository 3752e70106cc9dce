//! The recurrence of an LSTM of floats, with a vector of units at a time.

use super::{Vectors, lines};
use crate::layout::indices;
use crate::op::{BoundLstm, GATES, Lstm, LstmCall};
use crate::tensor::{Grid, GridMut};
use crate::{Activation, DType, Host, ViewMut};

/// The units whose gates are held at once.
const UNITS: usize = 64;

#[inline(always)]
pub(crate) fn suits(bound: &BoundLstm) -> bool {
    let mut operands = bound.inputs().iter().chain([bound.output()]);
    bound.output().dtype() == DType::F32 && operands.all(|operand| operand.layout().strides()[2] == 1)
}

pub(crate) fn run(isa: impl Vectors, call: LstmCall<'_, Host>) -> Option<()> {
    let mut totals = [0.0; GATES * UNITS];
    let totals = ViewMut::from(&mut totals[..]).grid_mut();
    let (lstm, outputs) = (call.bound().op(), call.output::<f32>()?);
    let (shares, weights) = (call.input::<f32>(0)?, call.input::<f32>(1)?.at(0)?);
    let (states, cells) = (call.updated::<f32>(2)?.at(0)?, call.updated::<f32>(3)?.at(0)?);
    let [steps, batch, units] = outputs.dims();
    for [row, time] in indices([batch, steps]) {
        let (hidden, cells) = (states.at(row)?.read_only(), cells.at(row)?);
        let (shares, output) = (shares.at(time)?.at(row)?, outputs.at(time)?.at(row)?);
        for first in (0..units).step_by(UNITS) {
            let len = UNITS.min(units - first);
            let (gates, cells, output) =
                (totals.shaped([GATES, len])?, cells.narrow(0, first, len)?, output.narrow(0, first, len)?);
            isa.enable(
                #[inline(always)]
                || {
                    each!(gate < GATES => {
                        each!(unit < len => {
                            let row = gate * units + first + unit;
                            let total = lines::sum_of(isa, [hidden, weights.at(row)?], #[inline(always)] |[x, weight]| x * weight)?;
                            gates.set([gate, unit], shares.get([row])? + total)?;
                        });
                    });
                    advance(isa, lstm, gates, cells, output)
                },
            )?;
        }
        states.at(row)?.fill_from(output.values());
    }
    Some(())
}

/// From `[gate, unit]`, updates the cells and writes the hidden values.
#[inline(always)]
fn advance(
    isa: impl Vectors,
    lstm: &Lstm,
    gates: GridMut<'_, f32, 2>,
    cells: GridMut<'_, f32, 1>,
    hidden: GridMut<'_, f32, 1>,
) -> Option<()> {
    squash(isa, lstm, gates.read_only().at(2)?, gates.at(2)?)?;
    let (gates, clip) = (gates.read_only(), lstm.cell_clip);
    let inputs = [gates.at(0)?, gates.at(1)?, gates.at(2)?, cells.read_only()];
    lines::map(
        isa,
        inputs,
        cells,
        #[inline(always)]
        |[input, forget, candidate, cell]| {
            (forget.sigmoid() * cell + input.sigmoid() * candidate).clamp(-clip, clip)
        },
    )?;
    squash(isa, lstm, cells.read_only(), hidden)?;
    lines::map(
        isa,
        [gates.at(3)?, hidden.read_only()],
        hidden,
        #[inline(always)]
        |[output, squashed]| squashed * output.sigmoid(),
    )
}

/// It is a loop of its own, since with the sigmoids it would run out of registers.
#[inline(always)]
fn squash(isa: impl Vectors, lstm: &Lstm, from: Grid<'_, f32, 1>, to: GridMut<'_, f32, 1>) -> Option<()> {
    match lstm.activation.map(Activation::limits) {
        Some((low, high)) => lines::map(
            isa,
            [from],
            to,
            #[inline(always)]
            |[x]| x.clamp(low, high),
        ),
        None => lines::map(
            isa,
            [from],
            to,
            #[inline(always)]
            |[x]| x.tanh(),
        ),
    }
}
