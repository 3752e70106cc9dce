//! Makes a session: plans a model, and prepares its weights in a backend's memory.

use std::path::Path;

use tensorlet::hook::Allocation;
use tensorlet::{Allocate, Backend};

use super::{Bytes, Freshness, HostMemory, Ports, Regions, Runner, Session, Work, part};
use crate::graph::AnyBound;
use crate::{Error, Layer, Model, Options, Plan};

impl<B: Allocate> Session<B> {
    /// Reads a `.tflite` file, and prepares it for `backend`.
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
        let plan = Plan::new(model, &backend)?;
        let memory = backend.allocate(plan.memory_bytes(), HostMemory::new).map_err(Error::backend)?;
        prepare(backend, &plan, memory)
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
    for &(offset, bytes) in plan.constants.parts() {
        backend.write(&mut part(&mut constants, offset, bytes.len())?, bytes).map_err(Error::backend)?;
    }
    let work = plan.layers().iter().map(|layer| prepare_layer(&mut backend, plan, layer, &mut constants));
    let work = work.collect::<Result<_, _>>()?;
    let mut session = Session {
        backend,
        recording: Default::default(),
        regions,
        initial_state: plan.state.image(plan.state_bytes()),
        undecided_lstm: plan.graph.undecided_lstm,
        has_run: false,
        work,
        inputs: Ports::new("input", &plan.graph.inputs, plan),
        outputs: Ports::new("output", &plan.graph.outputs, plan),
        freshness: Freshness::new(plan),
    };
    session.reset()?;
    Ok(session)
}

/// Packs a layer's weights, unless an earlier layer has.
fn prepare_layer<B: Backend>(
    backend: &mut B,
    plan: &Plan<'_>,
    layer: &Layer<'_>,
    constants: &mut Bytes<'_, B>,
) -> Result<Work<B>, Error> {
    let kernel = layer.conv_kernel::<B>();
    if let (AnyBound::Conv(conv), Some(kernel), false) = (&layer.bound, &kernel, layer.shares_weights) {
        let packed = part(constants, layer.site.packed, conv.needs().packed_bytes())?;
        backend.pack_conv(kernel, conv, &layer.node.weights(conv)?, packed).map_err(Error::backend)?;
    }
    Ok(Work { op: layer.node.op.clone(), step: layer.bound.place(&layer.site, plan.regions)?, kernel })
}
