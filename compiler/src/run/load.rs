//! Makes a session: prepares a plan's weights in a backend's memory.

use tensorlet::hook::Allocation;
use tensorlet::{Allocate, Backend};

use super::{Bytes, Freshness, Functions, Ports, Program, Regions, Runner, Session};
use crate::error::Error;
use crate::graph::AnyBound;
use crate::host_memory::{HostMemory, part};
use crate::plan::{Layer, Plan};

impl<B: Allocate> Session<B> {
    /// Prepares `plan` in memory of the session's own.
    pub(crate) fn of(plan: &Plan<'_>, backend: B) -> Result<Self, Error> {
        let memory = backend.allocate(plan.memory_bytes(), HostMemory::new).map_err(Error::backend)?;
        prepare(backend, plan, memory)
    }
}

impl<'m, B: Backend> Runner<'m, B> {
    /// Prepares the weights. `memory` is [`Plan::memory_bytes`] long or more, and aligned to 8 bytes.
    ///
    /// # Errors
    /// If the plan is for other kernels or threads, the memory does not do, or the backend fails.
    pub fn new(backend: B, plan: &Plan<'_>, memory: Bytes<'m, B>) -> Result<Self, Error> {
        prepare(backend, plan, memory)
    }
}

fn prepare<B: Backend, S: Allocation<B::Memory>>(
    mut backend: B,
    plan: &Plan<'_>,
    memory: S,
) -> Result<Session<B, S>, Error> {
    plan.check_kernels(&backend)?;
    let mut regions = Regions::new(memory, plan)?;
    let mut constants = regions.lend()?.constants;
    for (offset, bytes) in plan.constants.parts() {
        backend.write(&mut part(&mut constants, *offset, bytes.len())?, bytes).map_err(Error::backend)?;
    }
    plan.layers().iter().try_for_each(|layer| pack(&mut backend, layer, &mut constants))?;
    let (has_host_layers, sections) =
        (plan.layers().iter().any(Layer::is_opaque), plan.order.sections().len());
    let mut session = Session {
        backend,
        recordings: (0..if has_host_layers { sections } else { 1 }).map(|_| Default::default()).collect(),
        has_host_layers,
        functions: Functions::of(plan),
        counts: vec![0; plan.order.counters()],
        regions,
        initial_state: plan.state.image(plan.state_bytes()),
        undecided_lstm: plan.graph.undecided_lstm,
        has_run: false,
        order: plan.order.clone(),
        program: Program::new(plan)?,
        inputs: Ports::new("input", &plan.graph.inputs, plan),
        outputs: Ports::new("output", &plan.graph.outputs, plan),
        freshness: Freshness::new(plan),
    };
    session.reset()?;
    Ok(session)
}

/// Packs a layer's weights, unless an earlier layer has.
fn pack<B: Backend>(backend: &mut B, layer: &Layer<'_>, constants: &mut Bytes<'_, B>) -> Result<(), Error> {
    let Some(kernel) = layer.conv_kernel::<B>().filter(|_| !layer.shares_weights) else { return Ok(()) };
    let conv = match layer.bound {
        AnyBound::Conv(conv) => conv,
        AnyBound::FusedConv(fused) => fused.unfused()?,
        _ => return Ok(()),
    };
    let packed = part(constants, layer.site.packed, conv.needs().packed_bytes())?;
    backend.pack_conv(&kernel, &conv, &layer.node.weights(&conv)?, packed).map_err(Error::backend)
}
