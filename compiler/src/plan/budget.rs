//! The most memory that a model may take, and the layer to blame when it takes more.

use std::cmp::Reverse;

use super::Plan;
use crate::error::Cause;
use crate::{Error, Options};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Budgets {
    pub(crate) ram: Option<usize>,
    pub(crate) flash: Option<usize>,
}

impl Options {
    /// Makes building or planning fail, with the layer to blame, if the arena and the state together take more
    /// than `bytes`. The stack is not counted.
    pub fn ram_budget(mut self, bytes: usize) -> Self {
        self.budgets.ram = Some(bytes);
        self
    }

    /// Makes building or planning fail, with the layer to blame, if the packed weights, the other constant
    /// tensors and the state's first values take more than `bytes`. Code is not counted, nor its description of
    /// each layer.
    pub fn flash_budget(mut self, bytes: usize) -> Self {
        self.budgets.flash = Some(bytes);
        self
    }
}

impl Plan<'_> {
    /// What [`Options::ram_budget`] counts: the arena and the state.
    pub fn ram_bytes(&self) -> usize {
        self.arena_bytes() + self.state_bytes()
    }

    /// What [`Options::flash_budget`] counts: the constants, and the values that the state starts with.
    pub fn flash_bytes(&self) -> usize {
        self.constant_bytes() + self.state_bytes()
    }

    /// Fails as [`new`](Self::new) would have, had the model been loaded with these options.
    #[doc(hidden)]
    pub fn check_budgets(&self, options: &Options) -> Result<(), Error> {
        self.keep_within(options.budgets)
    }

    pub(super) fn keep_within(&self, Budgets { ram, flash }: Budgets) -> Result<(), Error> {
        let mut excesses = Vec::new();
        if let Some(budget) = ram.filter(|&budget| budget < self.ram_bytes()) {
            let blame = self.blame("has the most of the arena in use", &self.live_bytes());
            excesses.push(self.excess("RAM", self.ram_bytes(), budget) + &blame);
        }
        if let Some(budget) = flash.filter(|&budget| budget < self.flash_bytes()) {
            let weights: Vec<_> = self.layers.iter().map(|layer| layer.constant_bytes).collect();
            let blame = self.blame("has the most weights", &weights);
            excesses.push(self.excess("flash", self.flash_bytes(), budget) + &blame);
        }
        if excesses.is_empty() {
            return Ok(());
        }
        let (kernels, excesses) = (self.kernels, excesses.join("\n  - "));
        Err(Cause::Usage(format!("the model does not fit, with the {kernels} kernels:\n  - {excesses}"))
            .into())
    }

    fn excess(&self, memory: &str, bytes: usize, budget: usize) -> String {
        let excess =
            format!("it needs {bytes} bytes of {memory}, {} over the budget of {budget}", bytes - budget);
        match self.state_bytes() {
            0 => excess,
            state => format!("{excess}; {state} of them are state"),
        }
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
