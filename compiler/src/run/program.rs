//! A plan's layers, ready to run on one backend.

use std::sync::Arc;

use tensorlet::Backend;
use tensorlet::hook::{Machine, Regions};

use crate::graph::{AnyStep, Site};
use crate::plan::{Layer, Plan, Step};

/// The most iterations of moving layers that are placed beforehand. Placing takes half as long as a small layer runs, but
/// more steps than this would crowd the model out of the cache.
const MAX_READY_STEPS: usize = 1024;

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
    /// The steps of its first iterations, if it moves.
    ready: Vec<AnyStep>,
    kernel: Option<B::ConvKernel>,
}

impl<B: Backend> Program<B> {
    pub(super) fn new(plan: &Plan<'_>) -> Result<Self, tensorlet::Error> {
        let mut room = MAX_READY_STEPS;
        let place = |layer: &Layer<'_>| {
            let (mut site, count) =
                (layer.site.clone(), if layer.moves() { layer.iterations().min(room) } else { 0 });
            room -= count;
            let ready = (0..count).map(|iteration| {
                layer.locate(iteration, &mut site);
                layer.bound.place(&site, plan.regions)
            });
            Ok(Placed {
                site: layer.site.clone(),
                moves: layer.moves(),
                step: layer.bound.place(&layer.site, plan.regions)?,
                ready: ready.collect::<Result<_, _>>()?,
                kernel: layer.conv_kernel::<B>(),
            })
        };
        let placed = plan.layers.iter().map(place).collect::<Result<_, tensorlet::Error>>()?;
        Ok(Self { layers: Arc::clone(&plan.layers), regions: plan.regions, is_half: plan.is_half, placed })
    }

    #[inline(always)]
    pub(super) fn run(&mut self, step: Step, machine: &mut Machine<'_, B>) -> Result<(), B::Error> {
        let (layer, placed) = (&self.layers[step.layer], &mut self.placed[step.layer]);
        let ready = placed.ready.get(step.iteration);
        if placed.moves {
            layer.locate(step.iteration, &mut placed.site);
            if ready.is_none() {
                placed.step = layer.bound.place(&placed.site, self.regions)?;
            }
        }
        machine.backend().blame_overflow(self.is_half.then_some(layer.node.origin));
        ready.unwrap_or(&placed.step).run(&layer.node.op, placed.kernel.as_ref(), machine)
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
