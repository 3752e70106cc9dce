//! A plan's layers, ready to run on one backend.

use std::sync::Arc;

use tensorlet::Backend;
use tensorlet::hook::{Machine, Regions};

use crate::graph::{AnyStep, Site};
use crate::plan::{Layer, Plan, Step};

pub(super) struct Program<B: Backend> {
    layers: Arc<[Layer<'static>]>,
    regions: Regions,
    is_half: bool,
    /// One for each layer.
    placed: Vec<Placed<B>>,
}

/// A layer where it last ran.
struct Placed<B: Backend> {
    site: Site,
    moves: bool,
    step: AnyStep,
    kernel: Option<B::ConvKernel>,
}

impl<B: Backend> Program<B> {
    pub(super) fn new(plan: &Plan<'_>) -> Result<Self, tensorlet::Error> {
        let place = |layer: &Layer<'_>| {
            let step = layer.bound.place(&layer.site, plan.regions)?;
            Ok(Placed {
                site: layer.site.clone(),
                moves: layer.moves(),
                step,
                kernel: layer.conv_kernel::<B>(),
            })
        };
        let placed = plan.layers.iter().map(place).collect::<Result<_, tensorlet::Error>>()?;
        Ok(Self { layers: Arc::clone(&plan.layers), regions: plan.regions, is_half: plan.is_half, placed })
    }

    #[inline(always)]
    pub(super) fn run(&mut self, step: Step, machine: &mut Machine<'_, B>) -> Result<(), B::Error> {
        let (layer, placed) = (&self.layers[step.layer], &mut self.placed[step.layer]);
        if placed.moves {
            layer.locate(step.iteration, &mut placed.site);
            placed.step = layer.bound.place(&placed.site, self.regions)?;
        }
        machine.backend().blame_overflow(self.is_half.then_some(layer.node.origin));
        placed.step.run(&layer.node.op, placed.kernel.as_ref(), machine)
    }

    /// Runs every step, even after a fault, and gives the first. It shows `observe` each one's layer before it runs.
    pub(super) fn run_all(
        &mut self,
        steps: impl Iterator<Item = Step>,
        machine: &mut Machine<'_, B>,
        observe: &mut dyn FnMut(Option<usize>),
    ) -> Result<(), B::Error> {
        let mut outcome = Ok(());
        steps.for_each(|step| {
            observe(Some(step.layer));
            if let Err(fault) = self.run(step, machine)
                && outcome.is_ok()
            {
                outcome = Err(fault);
            }
        });
        outcome
    }

    /// A layer, and where it last ran.
    pub(super) fn layer(&self, number: usize) -> (&Layer<'static>, &Site) {
        (&self.layers[number], &self.placed[number].site)
    }
}
