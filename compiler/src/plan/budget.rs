//! The most memory that a model may take, and the layer to blame when it takes more.

use std::cmp::Reverse;

use super::footprint::{Firmware, Footprint};
use super::{Plan, Settings};
use crate::error::{Cause, Error};

impl Plan<'_> {
    /// What [`Options::ram_budget`](crate::Options::ram_budget) counts: the arena, the state and the
    /// [stack](Self::stack_bytes).
    pub fn ram_bytes(&self) -> usize {
        self.arena_bytes() + self.state_bytes() + self.stack_bytes()
    }

    /// What [`Options::flash_budget`](crate::Options::flash_budget) counts: the constants, the values that the state
    /// starts with, and the [code](Self::code_bytes).
    pub fn flash_bytes(&self) -> usize {
        self.constant_bytes() + self.state_bytes() + self.code_bytes()
    }

    /// The stack that one run takes on a microcontroller, built for release with fat LTO. It is an estimate that
    /// errs upwards, and zero in a plan for any other machine.
    pub fn stack_bytes(&self) -> usize {
        self.footprint().stack
    }

    /// The flash that the kernels, the layers' steps and a minimal program take on a microcontroller, built for
    /// release with fat LTO. It is an estimate that errs upwards, and zero in a plan for any other machine.
    pub fn code_bytes(&self) -> usize {
        self.footprint().code
    }

    fn footprint(&self) -> &Footprint {
        let Self { kernels, target, is_for_c, ref graph, ref layers, ref state, .. } = *self;
        let firmware =
            Firmware { kernels, target, is_for_c, graph, layers, state, state_bytes: self.state_bytes() };
        self.footprint.get_or_init(|| Footprint::of(&firmware))
    }

    /// The bytes by which it is over its budgets.
    pub(crate) fn excess(&self, settings: Settings) -> usize {
        let ram = settings.ram_budget.map_or(0, |budget| self.ram_bytes().saturating_sub(budget));
        ram + settings.flash_budget.map_or(0, |budget| self.flash_bytes().saturating_sub(budget))
    }

    /// For the plan that comes closest to the budgets. `reusing_inputs` gives that plan for a run that may overwrite them.
    pub(crate) fn keep_within(
        &self,
        settings: Settings,
        reusing_inputs: impl FnOnce() -> Option<Self>,
    ) -> Result<(), Error> {
        let (Settings { ram_budget: ram, flash_budget: flash, .. }, mut excesses) = (settings, Vec::new());
        if let Some(budget) = ram.filter(|&budget| budget < self.ram_bytes()) {
            let blame = self.blame("has the most of the arena in use", &self.live_bytes());
            let parts =
                [("arena", self.arena_bytes()), ("state", self.state_bytes()), ("stack", self.stack_bytes())];
            let reusing = if self.reuses_inputs { None } else { reusing_inputs() };
            let advice = reusing.filter(|plan| plan.excess(settings) == 0).map_or_else(String::new, |plan| {
                format!(
                    "\n    it would fit, in {} bytes, if a run could overwrite its inputs: give --reuse-inputs, \
                     or call Options::reuse_inputs",
                    plan.ram_bytes()
                )
            });
            excesses.push(excess("RAM", parts, budget) + &blame + &advice);
        }
        if let Some(budget) = flash.filter(|&budget| budget < self.flash_bytes()) {
            let weights: Vec<_> = self.layers.iter().map(|layer| layer.constant_bytes).collect();
            let blame = self.blame("has the most weights", &weights);
            let parts = [
                ("weights", self.constant_bytes()),
                ("state", self.state_bytes()),
                ("code", self.code_bytes()),
            ];
            excesses.push(excess("flash", parts, budget) + &blame);
        }
        if excesses.is_empty() {
            return Ok(());
        }
        let (kernels, excesses) = (self.kernels, excesses.join("\n  - "));
        let least = [ram.map(|_| ("ram", self.ram_bytes())), flash.map(|_| ("flash", self.flash_bytes()))];
        let least: String =
            least.iter().flatten().map(|(flag, bytes)| format!(" --{flag} {bytes}")).collect();
        let message = format!(
            "the model does not fit, with the {kernels} kernels:\n  - {excesses}\nNo schedule comes closer than{least}."
        );
        Err(Cause::Usage(message).into())
    }

    /// Names the first layer with the greatest cost, unless none has any.
    fn blame(&self, fault: &str, costs: &[usize]) -> String {
        let costly = costs.iter().enumerate().filter(|&(_, &bytes)| bytes > 0);
        let Some((number, bytes)) = costly.min_by_key(|&(_, bytes)| Reverse(bytes)) else {
            return String::new();
        };
        let layer = &self.layers[number];
        let (index, operator, output) = (layer.index(), layer.operator(), layer.output());
        format!("\n    layer {number} (operator {index}, {operator}, to {output}) {fault}: {bytes} bytes")
    }
}

fn excess(memory: &str, parts: [(&str, usize); 3], budget: usize) -> String {
    let bytes: usize = parts.iter().map(|(_, bytes)| bytes).sum();
    let parts =
        parts.iter().filter(|(_, bytes)| *bytes > 0).map(|(part, bytes)| format!("{bytes} of {part}"));
    let (excess, parts) = (bytes - budget, Vec::from_iter(parts).join(", "));
    format!("it needs {bytes} bytes of {memory}, {excess} over the budget of {budget}: {parts}")
}
