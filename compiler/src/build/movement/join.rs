//! Operators that join tensors along an axis.

use tensorlet::Quantization;
use tensorlet::op::Lookup;

use crate::build::shapes::{self, regrouped};
use crate::build::{Builder, Output, Result, unsupported};
use crate::graph::{Op, Value, recipe};

/// Takes each 8-bit value, by its bits, from one quantisation to another. Runtimes round this differently.
type Requantizer = fn(Quantization, Quantization) -> [u8; 256];

impl Builder {
    /// An 8-bit input with another quantisation than the output goes through `requantizer`, if there is one.
    pub(crate) fn concatenate(
        &mut self,
        inputs: &[Value],
        axis: i64,
        requantizer: Option<Requantizer>,
        output: &Output,
    ) -> Result<Value> {
        let first = first_of(inputs)?;
        let axis = shapes::axis(axis, first.rank())?;
        let fits = |input: &Value| {
            let agrees = |other: usize| other == axis || input.shape()[other] == first.shape()[other];
            input.dtype() == first.dtype() && input.rank() == first.rank() && (0..first.rank()).all(agrees)
        };
        if let Some(misfit) = inputs.iter().find(|input| !fits(input)) {
            return Err(unsupported!("{first} and {misfit} do not join along axis {axis}"));
        }
        let mut shape = first.shape().to_vec();
        shape[axis] = inputs.iter().map(|input| input.shape()[axis]).fold(0, usize::saturating_add);

        let (result, mut start) = (self.define_moved(output, first, &shape)?, 0);
        for input in inputs {
            let part = result.narrowed(axis, start, input.shape()[axis]);
            start += input.shape()[axis];
            match (requantizer, input.quantization().zip(result.quantization())) {
                (Some(requantizer), Some((from, to))) if from != to && input.dtype().size() == 1 => {
                    let table =
                        self.constant_bytes(input.dtype(), &[256], requantizer(from, to).to_vec().into());
                    self.push(Op::Lookup(recipe!(Lookup::bytes())), &[input, &table], &part)?;
                }
                _ => self.copy(input, &part)?,
            }
        }
        Ok(result)
    }

    /// Joins inputs of one shape along a new axis, which is `axis` of the result.
    pub(crate) fn stack(&mut self, inputs: &[Value], axis: i64, output: &Output) -> Result<Value> {
        let axis = shapes::axis(axis, first_of(inputs)?.rank() + 1)?;
        let with_new_axis = |input: &Value| {
            let mut shape = input.shape().to_vec();
            shape.insert(axis.min(input.rank()), 1);
            regrouped(input, &shape)
        };
        self.concatenate(&inputs.iter().map(with_new_axis).collect::<Vec<_>>(), axis as i64, None, output)
    }
}

fn first_of(inputs: &[Value]) -> Result<&Value> {
    inputs.first().ok_or_else(|| unsupported!("it has no inputs"))
}
