//! A model with its kernels chosen and its memory laid out.

mod arena;
mod branches;
mod budget;
mod by_size;
mod faults;
mod fitting;
mod footprint;
mod lasting;
mod layer;
mod lifetimes;
mod lookalikes;
mod occupancy;
mod order;
mod sweep;

use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

#[cfg(test)]
pub(crate) use fitting::{Schedule, Trials};
pub use layer::Layer;
pub use lookalikes::LOOKALIKES_TO_SHARE;
pub(crate) use lookalikes::{Lookalike, lookalikes};
pub use occupancy::Block;
pub(crate) use order::{Counter, Exit, Order, Step};
use tensorlet::hook::{Kernels, Motion, Place, REGION_ALIGNMENT, Regions};

use self::footprint::Footprint;
pub(crate) use self::footprint::Target;
use self::lasting::{Lasting, Region};
use self::lifetimes::{Lifetimes, slot_bytes};
use crate::error::{Cause, Error};
use crate::graph::{Advance, BufferId, Graph, Port, Value};
use crate::options::Precision;
use crate::schedule;

/// The most that a region may take, so that all three fit a 32-bit target.
const MAX_REGION_BYTES: usize = 1 << 30;

/// Past it, each layer fills a GPU by itself, so memory is better saved than spent on keeping branches apart.
const MAX_ROOMY_ARENA_BYTES: usize = 256 << 20;

/// How many times as large an arena may be, to keep each thread to its own cache lines.
const MAX_GROWTH_FOR_THREADS: usize = 4;

/// What the user asks of a plan.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) ram_budget: Option<usize>,
    pub(crate) flash_budget: Option<usize>,
    /// The size of the model's files, which bounds its flash unless that has a budget.
    pub(crate) file_bytes: Option<usize>,
    pub(crate) reuse_inputs: bool,
    pub(crate) target: Target,
    pub(crate) is_for_c: bool,
    pub(crate) precision: Precision,
    /// Whether to fuse no layers, so that backends' traces can be compared, or so that a plan can meet its budgets.
    pub(crate) is_unfused: bool,
}

impl Settings {
    pub(crate) fn is_half_on<K: Kernels>(&self) -> bool {
        K::COMPUTES_IN_HALF && self.precision == Precision::F16
    }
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
    /// Whether its floats have been halved, so that an overflow is a fault.
    pub(crate) is_half: bool,
    pub(crate) layers: Arc<[Layer<'static>]>,
    pub(crate) order: Order,
    pub(crate) regions: Regions,
    starts: HashMap<BufferId, Place>,
    blocks: Vec<Block>,
    shared_in_bands: Vec<Block>,
    pub(crate) constants: Region,
    pub(crate) state: Region,
    lifetime: PhantomData<&'m ()>,
}

impl<'m> Plan<'m> {
    /// With the fastest kernels, whatever the budgets.
    pub(crate) fn of<K: Kernels>(mut graph: Graph, settings: Settings, kernels: &K) -> Result<Self, Error> {
        schedule::inline_subgraphs(&mut graph)?;
        let layers = graph.nodes.iter().map(|node| Layer::new(node, kernels)).collect::<Result<_, _>>()?;
        Self::of_layers(graph, layers, settings, kernels)
    }

    /// Places the `layers`, one for each node of a graph that has no subgraphs.
    fn of_layers<K: Kernels>(
        graph: Graph,
        mut layers: Vec<Layer<'static>>,
        settings: Settings,
        kernels: &K,
    ) -> Result<Self, Error> {
        let alignment = kernels.alignment();
        let mut lasting = Lasting::of(&graph, &mut layers, alignment);
        if lasting.constants.bytes > MAX_REGION_BYTES {
            layers.iter_mut().for_each(|layer| layer.take_smallest_packing(kernels));
            lasting = Lasting::of(&graph, &mut layers, alignment);
        }
        for repeat in &graph.repeats {
            layers[repeat.body.clone()].iter_mut().for_each(|layer| layer.iterations = repeat.iterations);
        }

        let lay_out = |keeps_branches_apart| {
            let lifetimes =
                Lifetimes::new(&graph, &layers, alignment, settings.reuse_inputs, keeps_branches_apart);
            let (offsets, arena) = arena::place(&lifetimes.buffers);
            (lifetimes, offsets, arena)
        };
        let roomy = (kernels.runs_branches_at_once() && settings.ram_budget.is_none()).then(|| lay_out(true));
        let roomy = roomy.filter(|&(.., arena)| arena <= MAX_ROOMY_ARENA_BYTES);
        let (lifetimes, mut offsets, mut arena) = roomy.unwrap_or_else(|| lay_out(false));
        if kernels.threads() > 1 && settings.ram_budget.is_none() {
            let by_size = by_size::place(&lifetimes.buffers);
            if by_size.1 <= MAX_ROOMY_ARENA_BYTES.min(arena.saturating_mul(MAX_GROWTH_FOR_THREADS)) {
                (offsets, arena) = by_size;
            }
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
        let shared_in_bands = occupancy::shared_in_bands(&lifetimes, &offsets);
        let mut plan = Self {
            order: Order::of(&graph),
            graph,
            kernels: kernels.name(),
            threads: kernels.threads(),
            alignment,
            target: settings.target,
            is_for_c: settings.is_for_c,
            footprint: OnceLock::new(),
            reuses_inputs: settings.reuse_inputs,
            is_half: settings.is_half_on::<K>(),
            layers: Arc::default(),
            regions,
            starts,
            blocks,
            shared_in_bands,
            constants,
            state,
            lifetime: PhantomData,
        };
        for (layer, &scratch) in layers.iter_mut().zip(&offsets) {
            layer.site.inputs = layer.node.inputs.iter().map(|input| plan.place(input)).collect();
            (layer.site.output, layer.site.scratch) = (plan.place(&layer.node.output), scratch);
            layer.motions = layer.node.values().map(|value| plan.motion(value)).collect();
            layer.check_places(regions)?;
        }
        plan.layers = layers.into();
        Ok(plan)
    }

    /// The name of the kernels that it was made for.
    pub fn kernels(&self) -> &str {
        self.kernels
    }

    /// The layers, in order. Those of a loop are listed once, and run for several [iterations](Layer::iterations).
    pub fn layers(&self) -> &[Layer<'m>] {
        &self.layers
    }

    /// The number of the layer that each step runs. Those that depend on a [test](Self::tests) are listed once.
    #[doc(hidden)]
    pub fn steps(&self) -> impl Iterator<Item = usize> {
        self.order.steps().map(|step| step.layer)
    }

    /// The numbers of the layers in each repeat, and its iterations.
    #[doc(hidden)]
    pub fn repeats(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        self.graph.repeats.iter().map(|repeat| (repeat.body.clone(), repeat.iterations))
    }

    /// For each run of layers that take turns on bands of rows: their numbers, the rows of a band of the last, and
    /// all its rows.
    #[doc(hidden)]
    pub fn bands(&self) -> impl Iterator<Item = (Range<usize>, usize, usize)> {
        self.graph.bands.iter().map(|bands| (bands.nodes.clone(), bands.height, bands.rows))
    }

    /// For each test of a branch or a loop: its layer, the layers that run if its condition holds and if it does not,
    /// and a loop's bound.
    #[doc(hidden)]
    pub fn tests(&self) -> impl Iterator<Item = (usize, [Range<usize>; 2], Option<u32>)> {
        let tests =
            self.graph.nodes.iter().enumerate().filter_map(|(number, node)| Some((number, node.test()?)));
        tests.map(|(number, test)| (number, test.arms(number), test.bound))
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

    /// Where one of the model's inputs or outputs starts in the arena.
    pub(crate) fn offset(&self, port: &Port) -> usize {
        let Place::Arena(offset) = self.place(&port.value) else { unreachable!("ports are computed") };
        offset
    }

    /// In iteration 0.
    fn place(&self, value: &Value) -> Place {
        if value.elements() == 0 {
            return Place::Arena(0);
        }
        let slot = value.slot * slot_bytes(&self.graph[value.buffer], self.alignment);
        self.starts[&value.buffer].advanced(slot + value.span().start * value.dtype().size())
    }

    fn motion(&self, value: &Value) -> Motion {
        let buffer = &self.graph[value.buffer];
        match value.advance {
            _ if value.elements() == 0 => Motion::Fixed,
            Advance::None => Motion::Fixed,
            Advance::Elements(elements) => Motion::Stride(elements * buffer.element_bytes.cast_signed()),
            Advance::Slot => Motion::Ring {
                slots: buffer.slots,
                slot_bytes: slot_bytes(buffer, self.alignment),
                first: value.slot,
            },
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
