//! Tracks which inputs and outputs hold values, since the arena would otherwise hand out whatever lies there.

use std::collections::HashSet;

use crate::error::Cause;
use crate::plan::Plan;

pub(super) struct Freshness {
    inputs: Vec<Held>,
    outputs: Held,
    runs_overwrite_inputs: bool,
    inputs_overwrite_outputs: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    NothingYet,
    Values,
    Overwritten,
}

impl Freshness {
    pub(super) fn new(plan: &Plan<'_>) -> Self {
        let (inputs, outputs) = (&plan.graph.inputs, &plan.graph.outputs);
        // An output may be a view of an input, or a concatenation that holds one.
        let input_buffers: HashSet<_> = inputs.iter().map(|input| input.value.buffer).collect();
        let shares_a_buffer = outputs.iter().any(|output| input_buffers.contains(&output.value.buffer));
        Self {
            inputs: vec![Held::NothingYet; inputs.len()],
            outputs: Held::NothingYet,
            runs_overwrite_inputs: plan.reuses_inputs,
            inputs_overwrite_outputs: plan.reuses_inputs || shares_a_buffer,
        }
    }

    pub(super) fn wrote_input(&mut self, index: usize) {
        self.inputs[index] = Held::Values;
        if self.inputs_overwrite_outputs && self.outputs == Held::Values {
            self.outputs = Held::Overwritten;
        }
    }

    pub(super) fn wrote_every_input(&mut self) {
        (0..self.inputs.len()).for_each(|index| self.wrote_input(index));
    }

    pub(super) fn check_input(&self, index: usize) -> Result<(), Cause> {
        Err(Cause::Usage(match self.inputs[index] {
            Held::Values => return Ok(()),
            Held::NothingYet => format!("input {index} has not been written"),
            Held::Overwritten => {
                format!(
                    "the last run overwrote input {index}; with `reuse_inputs`, write every input before each run"
                )
            }
        }))
    }

    pub(super) fn begin_run(&mut self) -> Result<(), Cause> {
        (0..self.inputs.len()).try_for_each(|index| self.check_input(index))?;
        if self.runs_overwrite_inputs {
            self.inputs.fill(Held::Overwritten);
        }
        self.outputs = Held::Values;
        Ok(())
    }

    pub(super) fn check_outputs(&self) -> Result<(), Cause> {
        let why = match self.outputs {
            Held::Values => return Ok(()),
            Held::NothingYet => "the model has not run, so it has no outputs",
            Held::Overwritten => "writing an input overwrote the outputs; read them first",
        };
        Err(Cause::Usage(why.to_owned()))
    }
}
