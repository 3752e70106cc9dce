//! What is made from a [`Model`]: a plan, a session, Rust and C. The folders that do the work know only graphs and plans.

use std::path::Path;

use tensorlet::hook::{Fusion, Kernels};
use tensorlet::{Allocate, KernelSet};

use crate::emit::{CInterface, CTarget, Generated};
use crate::error::Error;
use crate::graph::Graph;
use crate::model::Model;
use crate::options::Options;
use crate::passes::{UNROLLED_LAYER_BYTES, hoist_products, roll_loops};
use crate::plan::{Plan, Settings};
use crate::run::Session;
use crate::schedule;

impl Plan<'_> {
    /// Plans for a backend, or for a [`KernelSet`](tensorlet::KernelSet) that firmware will use.
    ///
    /// It is the fastest plan within the model's [budgets](crate::Options::ram_budget).
    ///
    /// # Errors
    /// If the arena, the weights or the state would pass 1 GiB, or no plan is within the budgets.
    pub fn new(model: &Model, kernels: &impl Kernels) -> Result<Self, Error> {
        let plan = Self::closest(model, kernels)?;
        plan.check_budgets(model, kernels).map(|()| plan)
    }

    /// As [`new`](Self::new), but if no plan is within the budgets, it gives the one that comes closest.
    #[doc(hidden)]
    pub fn closest(model: &Model, kernels: &impl Kernels) -> Result<Self, Error> {
        Self::closest_for(&model.graph, model.settings, kernels)
    }

    fn closest_for(graph: &Graph, settings: Settings, kernels: &impl Kernels) -> Result<Self, Error> {
        let mut hoisted = graph.clone();
        if hoist_products(&mut hoisted, spare_bytes(settings, kernels))
            && let Ok(plan) = Self::scheduled(hoisted, settings, kernels)
            && plan.excess(settings) == 0
        {
            return Ok(plan);
        }
        let plan = Self::scheduled(graph.clone(), settings, kernels);
        let is_fused = !settings.is_unfused && kernels.fusion() != Fusion::default();
        if !is_fused || plan.as_ref().is_ok_and(|plan| plan.excess(settings) == 0) {
            return plan;
        }
        // A fused layer has neither bands nor a smaller kernel.
        let apart = Self::closest_for(graph, Settings { is_unfused: true, ..settings }, kernels).ok();
        match plan {
            Ok(plan) => Ok(apart.filter(|it| it.excess(settings) < plan.excess(settings)).unwrap_or(plan)),
            Err(error) => apart.ok_or(error),
        }
    }

    fn scheduled<K: Kernels>(mut graph: Graph, settings: Settings, kernels: &K) -> Result<Self, Error> {
        let is_half = settings.is_half_on::<K>();
        if is_half || !settings.is_unfused {
            schedule::fuse(&mut graph, kernels);
        }
        if is_half {
            schedule::halve(&mut graph, kernels);
        }
        Self::rolled_if_smaller(graph, settings, kernels)
    }

    /// A ring's slots cannot overlap, and all last as long as any does. So rolled loops may take more arena than
    /// they save flash, and then stay unrolled, unless the other form comes closer to the budgets.
    fn rolled_if_smaller(unrolled: Graph, settings: Settings, kernels: &impl Kernels) -> Result<Self, Error> {
        let mut graph = unrolled.clone();
        roll_loops(&mut graph);
        let saved_flash = (unrolled.all_nodes().len() - graph.all_nodes().len()) * UNROLLED_LAYER_BYTES;
        let rolled = Self::of(graph, settings, kernels)?.fitted(settings, kernels);
        if saved_flash == 0 || rolled.arena_bytes() <= saved_flash {
            return Ok(rolled);
        }
        let unrolled = Self::of(unrolled, settings, kernels).ok().map(|plan| plan.fitted(settings, kernels));
        let is_better = |unrolled: &Self| {
            (unrolled.excess(settings), unrolled.arena_bytes() + saved_flash)
                < (rolled.excess(settings), rolled.arena_bytes())
        };
        Ok(unrolled.filter(is_better).unwrap_or(rolled))
    }

    /// For a plan that [`closest`](Self::closest) gave: fails as [`new`](Self::new) would have.
    #[doc(hidden)]
    pub fn check_budgets(&self, model: &Model, kernels: &impl Kernels) -> Result<(), Error> {
        let reusing = Settings { reuse_inputs: true, ..model.settings };
        self.keep_within(model.settings, || Self::closest_for(&model.graph, reusing, kernels).ok())
    }
}

/// How much RAM a plan may spend to take one product out of a loop.
fn spare_bytes(settings: Settings, kernels: &impl Kernels) -> usize {
    const ON_A_MICROCONTROLLER: usize = 16 << 10;
    const ELSEWHERE: usize = 64 << 20;

    let is_microcontroller = settings.target.is_microcontroller(kernels.name());
    settings.ram_budget.unwrap_or(if is_microcontroller { ON_A_MICROCONTROLLER } else { ELSEWHERE })
}

impl<B: Allocate> Session<B> {
    /// Reads a `.tflite` or `.onnx` file, and prepares it for `backend`.
    ///
    /// # Errors
    /// As [`Model::load`] and [`Plan::new`], or if the backend fails.
    pub fn load(path: impl AsRef<Path>, backend: B) -> Result<Self, Error> {
        Self::load_with(path, backend, &Options::new())
    }

    /// As [`load`](Self::load), with answers to what the file leaves open.
    pub fn load_with(path: impl AsRef<Path>, backend: B, options: &Options) -> Result<Self, Error> {
        Self::from_model(&Model::load_with(path, options)?, backend)
    }

    /// As [`load`](Self::load), from a model that has been read. The session does not borrow it.
    pub fn from_model(model: &Model, backend: B) -> Result<Self, Error> {
        Self::of(&Plan::new(model, &backend)?, backend)
    }
}

impl Generated {
    /// Compiles `model` for `kernels`, as the files `NAME.rs`, `NAME.weights` and `NAME.state`.
    ///
    /// # Errors
    /// As [`Plan::new`], or if the model needs [`Options::state`].
    pub fn new(name: &str, model: &Model, kernels: KernelSet) -> Result<Self, Error> {
        Self::new_with(name, model, kernels, &Options::new())
    }

    /// As [`new`](Self::new), with the weights in the section that `options` names.
    pub fn new_with(name: &str, model: &Model, kernels: KernelSet, options: &Options) -> Result<Self, Error> {
        model.check_state_is_chosen()?;
        Self::of(name, &Plan::new(model, &kernels)?, kernels, options.weights_section.as_deref())
    }
}

impl CInterface {
    /// Every name in C starts with `prefix`, which is a lower-case identifier.
    ///
    /// # Errors
    /// As [`Plan::new`].
    pub fn new(prefix: &str, model: &Model, target: CTarget<'_>) -> Result<Self, Error> {
        Ok(Self::of(prefix, &Plan::new(model, &target.kernels)?, target))
    }
}
