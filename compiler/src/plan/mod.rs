//! A model with its kernels chosen and its memory laid out.

mod arena;
mod budget;
mod faults;
mod footprint;
mod lasting;
mod layer;
mod lifetimes;
mod occupancy;
mod repeats;
mod sweep;

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

pub use layer::Layer;
pub use occupancy::Block;
pub use repeats::REPEATS_TO_SHARE;
pub(crate) use repeats::Repeat;
use tensorlet::hook::{Kernels, Place, REGION_ALIGNMENT, Regions};

use self::footprint::Footprint;
pub(crate) use self::footprint::Target;
use self::lasting::{Lasting, Region};
use self::lifetimes::Lifetimes;
use crate::error::{Cause, Error};
use crate::graph::{BufferId, Graph, Port, Value};

/// The most that a region may take, so that all three fit a 32-bit target.
const MAX_REGION_BYTES: usize = 1 << 30;

/// What the user asks of a plan.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) ram_budget: Option<usize>,
    pub(crate) flash_budget: Option<usize>,
    pub(crate) reuse_inputs: bool,
    pub(crate) target: Target,
    pub(crate) is_for_c: bool,
}

/// How a model runs on one set of kernels: its layers in order, in an arena that tensors share.
///
/// It shares the model's weights but does not borrow the model, so `'m` can be `'static`.
#[derive(Debug)]
pub struct Plan<'m> {
    pub(crate) graph: Graph,
    kernels: &'static str,
    threads: usize,
    alignment: usize,
    target: Target,
    is_for_c: bool,
    /// Only budgets and reports need it.
    footprint: OnceLock<Footprint>,
    pub(crate) reuses_inputs: bool,
    pub(crate) layers: Arc<[Layer<'static>]>,
    pub(crate) regions: Regions,
    starts: HashMap<BufferId, Place>,
    blocks: Vec<Block>,
    pub(crate) constants: Region,
    pub(crate) state: Region,
    lifetime: PhantomData<&'m ()>,
}

impl<'m> Plan<'m> {
    pub(crate) fn of(graph: Graph, settings: Settings, kernels: &impl Kernels) -> Result<Self, Error> {
        let alignment = kernels.alignment();
        let layers = graph.nodes.iter().map(|node| Layer::new(node, kernels));
        let mut layers = layers.collect::<Result<Vec<_>, _>>()?;

        let lifetimes = Lifetimes::new(&graph, &layers, alignment, settings.reuse_inputs);
        let (offsets, arena) = arena::place(&lifetimes.buffers);
        let mut lasting = Lasting::default();
        for (layer, node) in layers.iter_mut().zip(&graph.nodes) {
            let before = lasting.constants.bytes;
            for value in node.inputs.iter().chain([&node.output]) {
                lasting.add_buffer(&graph, value.buffer, alignment);
            }
            lasting.add_weights(node, layer, alignment);
            layer.constant_bytes = lasting.constants.bytes - before;
        }
        let Lasting { constants, state, mut starts, .. } = lasting;
        starts.extend(lifetimes.index_of.iter().map(|(&id, &index)| (id, Place::Arena(offsets[index]))));

        let size = |what, bytes| region_size(what, bytes, alignment);
        let regions = Regions {
            arena: size("its arena", arena)?,
            constants: size("its weights", constants.bytes)?,
            state: size("its state", state.bytes)?,
        };
        let blocks = occupancy::blocks(&lifetimes, &offsets, layers.len());
        let mut plan = Self {
            graph,
            kernels: kernels.name(),
            threads: kernels.threads(),
            alignment,
            target: settings.target,
            is_for_c: settings.is_for_c,
            footprint: OnceLock::new(),
            reuses_inputs: settings.reuse_inputs,
            layers: Arc::default(),
            regions,
            starts,
            blocks,
            constants,
            state,
            lifetime: PhantomData,
        };
        for (layer, &scratch) in layers.iter_mut().zip(&offsets) {
            layer.site.inputs = layer.node.inputs.iter().map(|input| plan.place(input)).collect();
            (layer.site.output, layer.site.scratch) = (plan.place(&layer.node.output), scratch);
            layer.bound.place(&layer.site, regions)?;
        }
        plan.layers = layers.into();
        plan.keep_within(settings.ram_budget, settings.flash_budget)?;
        Ok(plan)
    }

    /// The name of the kernels that it was made for.
    pub fn kernels(&self) -> &str {
        self.kernels
    }

    /// The layers, in the order that they run.
    pub fn layers(&self) -> &[Layer<'m>] {
        &self.layers
    }

    /// The working memory: inputs, outputs, everything between them, and scratch. In firmware, RAM.
    pub fn arena_bytes(&self) -> usize {
        self.regions.arena
    }

    /// What the model remembers from one run to the next. In firmware, RAM beside the arena.
    pub fn state_bytes(&self) -> usize {
        self.regions.state
    }

    /// The packed weights and constant tensors. In firmware, flash.
    pub fn constant_bytes(&self) -> usize {
        self.regions.constants
    }

    /// The memory that a [`Runner`](crate::Runner) takes: the arena, the state and the constants.
    pub fn memory_bytes(&self) -> usize {
        self.regions.arena + self.regions.state + self.regions.constants
    }

    /// What the arena would take if a run could overwrite its inputs.
    fn arena_bytes_reusing_inputs(&self) -> Option<usize> {
        let (_, arena) =
            arena::place(&Lifetimes::new(&self.graph, &self.layers, self.alignment, true).buffers);
        region_size("its arena", arena, self.alignment).ok()
    }

    /// Where one of the model's inputs or outputs starts in the arena.
    pub(crate) fn offset(&self, port: &Port) -> usize {
        let Place::Arena(offset) = self.place(&port.value) else { unreachable!("ports are computed") };
        offset
    }

    fn place(&self, value: &Value) -> Place {
        if value.elements() == 0 {
            return Place::Arena(0);
        }
        let skipped = value.span().start * value.dtype().size();
        match self.starts[&value.buffer] {
            Place::Arena(start) => Place::Arena(start + skipped),
            Place::Constants(start) => Place::Constants(start + skipped),
            Place::State(start) => Place::State(start + skipped),
        }
    }

    /// Refuses kernels or threads other than those planned for, whose scratch and overlaps would differ.
    pub(crate) fn check_kernels(&self, kernels: &impl Kernels) -> Result<(), Error> {
        let threads = |count| if count == 1 { "one thread".to_owned() } else { format!("{count} threads") };
        let [planned, given] = if self.kernels != kernels.name() {
            [format!("the {} kernels", self.kernels), format!("the {} ones", kernels.name())]
        } else if self.threads != kernels.threads() {
            [self.threads, kernels.threads()].map(threads)
        } else {
            return Ok(());
        };
        Err(Cause::Usage(format!("the plan is for {planned}, and cannot run on {given}")).into())
    }
}

fn region_size(what: &str, bytes: usize, alignment: usize) -> Result<usize, Cause> {
    if bytes > MAX_REGION_BYTES {
        return Err(Cause::Unsupported(vec![format!(
            "{what} would take {bytes} bytes, and the limit is {MAX_REGION_BYTES}"
        )]));
    }
    Ok(bytes.next_multiple_of(alignment.max(REGION_ALIGNMENT)))
}
