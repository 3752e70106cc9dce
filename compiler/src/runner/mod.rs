//! Runs a plan on a backend, with no code generation.

mod freshness;
mod host_memory;
mod port;
mod trace;

use std::cell::RefCell;

use tensorlet::hook::{Execute, Machine, REGION_ALIGNMENT};
use tensorlet::{Backend, Memory, Plain, View, ViewMut};

use self::freshness::Freshness;
pub use self::host_memory::HostMemory;
use self::port::Port;
use crate::error::Cause;
use crate::graph::{self, AnyBound, AnyStep, Op};
use crate::{Error, Layer, Plan};

type Bytes<'m, B> = ViewMut<'m, u8, 1, <B as Execute>::Memory>;

/// A model whose weights are prepared in a backend's memory. Running it allocates nothing, once a
/// GPU has recorded the run: the first time, and the first time with each set of buffers. Threads
/// allocate a little whenever they are called from their pool.
pub struct Runner<'m, B: Backend> {
    backend: B,
    recording: B::Recording,
    arena: Bytes<'m, B>,
    constants: Bytes<'m, B>,
    state: Bytes<'m, B>,
    initial_state: Vec<u8>,
    /// As the graph's. With one, only the first run after a reset has a sure meaning.
    undecided_lstm: Option<usize>,
    has_run: bool,
    work: Vec<Work<B>>,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    freshness: Freshness,
}

/// A layer that is ready to run.
struct Work<B: Backend> {
    op: Op,
    step: AnyStep,
    kernel: Option<B::ConvKernel>,
}

impl<'m, B: Backend> Runner<'m, B> {
    /// Prepares the weights. `memory` is [`Plan::memory_bytes`] long or more, and aligned to 8 bytes.
    ///
    /// # Errors
    /// If the plan is for other kernels or threads, the memory does not do, or the backend fails.
    pub fn new(mut backend: B, plan: &Plan<'_>, memory: Bytes<'m, B>) -> Result<Self, Error> {
        plan.check_kernels(&backend)?;
        let (given, needed) = (memory.len(), plan.memory_bytes());
        if given < needed || !B::Memory::is_aligned(memory.address(), REGION_ALIGNMENT) {
            let message = format!(
                "the model needs {needed} bytes aligned to {REGION_ALIGNMENT}, and was given {given}"
            );
            return Err(Cause::Usage(message).into());
        }
        let (mut constants, rest) = memory.split_at(0, plan.constant_bytes())?;
        let (state, arena) = rest.split_at(0, plan.state_bytes())?;
        for &(offset, bytes) in plan.constants.parts() {
            backend.write(&mut part(&mut constants, offset, bytes.len())?, bytes).map_err(Error::backend)?;
        }
        let work = plan.layers().iter().map(|layer| prepare(&mut backend, plan, layer, &mut constants));
        let work = work.collect::<Result<_, _>>()?;
        let ports = |ports: &[graph::Port]| {
            ports.iter().map(|port| Port(port.info.clone(), plan.offset(port))).collect()
        };
        let mut runner = Self {
            backend,
            recording: Default::default(),
            arena,
            constants,
            state,
            initial_state: plan.state.image(plan.state_bytes()),
            undecided_lstm: plan.graph.undecided_lstm,
            has_run: false,
            work,
            inputs: ports(&plan.graph.inputs),
            outputs: ports(&plan.graph.outputs),
            freshness: Freshness::new(plan),
        };
        runner.reset()?;
        Ok(runner)
    }

    /// Makes the model forget every run so far, as at the start of a new sequence.
    ///
    /// # Errors
    /// If the backend fails.
    pub fn reset(&mut self) -> Result<(), Error> {
        self.backend.write(&mut self.state, &self.initial_state).map_err(Error::backend)?;
        self.has_run = false;
        Ok(())
    }

    /// Refuses a run on stale inputs, or one that depends on a choice of [`state`](crate::Options::state) that was not made.
    fn begin_run(&mut self) -> Result<(), Error> {
        if let Some(operator) = self.undecided_lstm.filter(|_| self.has_run) {
            return Err(Cause::StateNotChosen { operator }.into());
        }
        self.freshness.begin_run()?;
        self.has_run = true;
        Ok(())
    }

    /// Fills input `index`. It keeps these values from run to run, unless the model
    /// [reuses its inputs](crate::Options::reuse_inputs).
    ///
    /// # Errors
    /// If there is no such input, or it has another type or number of elements.
    pub fn write_input<T: Plain>(&mut self, index: usize, values: &[T]) -> Result<(), Error> {
        Port::find("input", &self.inputs, index)?.expect::<T>("input", index)?;
        self.write_input_bytes(index, bytemuck::cast_slice(values))
    }

    /// As [`write_input`](Self::write_input), from the elements' bytes.
    pub fn write_input_bytes(&mut self, index: usize, bytes: &[u8]) -> Result<(), Error> {
        let offset = Port::find("input", &self.inputs, index)?.offset_for("input", index, bytes.len())?;
        self.backend
            .write(&mut part(&mut self.arena, offset, bytes.len())?, bytes)
            .map_err(Error::backend)?;
        self.freshness.wrote_input(index);
        Ok(())
    }

    /// Runs every layer. The backend may only queue the work, until an output is read.
    ///
    /// # Errors
    /// If an input holds no values, the backend fails, or a layer meets a bad index or a zero divisor. After that
    /// last kind, the other layers run all the same.
    /// A model that needs [`Options::state`](crate::Options::state) and lacks it runs once after each [`reset`](Self::reset).
    pub fn run(&mut self) -> Result<(), Error> {
        self.run_observed(&mut || {})
    }

    /// As [`run`](Self::run), calling `observe` before each layer and after the last. A backend that
    /// replays a recording does not call it.
    #[doc(hidden)]
    pub fn run_observed(&mut self, observe: &mut dyn FnMut()) -> Result<(), Error> {
        self.replay(&[], &mut [], observe)
    }

    /// Runs the model from and into buffers of your own, one for each input and output, which
    /// [`Tensor::bytes`](tensorlet::Tensor::bytes) gives. The inputs stay as they are, and count as written.
    ///
    /// A GPU only queues the work, so the next frame can be filled while this one runs.
    ///
    /// # Errors
    /// If a buffer is missing, has another size or has gaps, or the backend fails.
    pub fn submit(
        &mut self,
        inputs: &[View<'_, u8, 1, B::Memory>],
        outputs: &mut [Bytes<'_, B>],
    ) -> Result<(), Error> {
        Port::check_all("input", &self.inputs, inputs.iter().map(View::layout))?;
        Port::check_all("output", &self.outputs, outputs.iter().map(ViewMut::layout))?;
        self.freshness.wrote_every_input();
        self.replay(inputs, outputs, &mut || {})
    }

    /// Waits for every run so far.
    ///
    /// # Errors
    /// If one of them failed.
    pub fn wait(&mut self) -> Result<(), Error> {
        self.backend.sync().map_err(Error::backend)
    }

    /// The buffers are none, or one for each port and of its size.
    fn replay(
        &mut self,
        inputs: &[View<'_, u8, 1, B::Memory>],
        outputs: &mut [Bytes<'_, B>],
        observe: &mut dyn FnMut(),
    ) -> Result<(), Error> {
        self.begin_run()?;
        // One cell, since the addresses are listed before the work that writes through them is done.
        let outputs = RefCell::new(outputs);
        let output_addresses = (0..outputs.borrow().len()).map(|index| outputs.borrow()[index].address());
        let buffers = [self.arena.address(), self.constants.address(), self.state.address()]
            .into_iter()
            .chain(inputs.iter().map(View::address))
            .chain(output_addresses);
        let work = |backend: &mut B| {
            for (input, &Port(_, offset)) in inputs.iter().zip(&self.inputs) {
                backend.copy(input, &mut part(&mut self.arena, offset, input.len())?)?;
            }
            let mut machine = Machine::new(backend, self.arena.view_mut(), self.constants.view())
                .with_state(self.state.view_mut());
            let outcomes = self.work.iter().map(|Work { op, step, kernel }| {
                observe();
                step.run(op, kernel.as_ref(), &mut machine)
            });
            let outcome = outcomes.fold(Ok(()), Result::and);
            observe();
            for (output, &Port(_, offset)) in outputs.borrow_mut().iter_mut().zip(&self.outputs) {
                backend.copy(&part(&mut self.arena, offset, output.len())?, output)?;
            }
            outcome
        };
        // SAFETY: the steps never change, and the ports fix each buffer's layout but for its address.
        unsafe { self.backend.replay(&mut self.recording, buffers, work) }.map_err(Error::backend)
    }

    /// Waits for the run, and copies output `index`.
    ///
    /// # Errors
    /// If there is no such output, it has another type or number of elements, or the backend fails. Also before the
    /// first run, and once an input has been written over it.
    pub fn read_output<T: Plain>(&mut self, index: usize, values: &mut [T]) -> Result<(), Error> {
        Port::find("output", &self.outputs, index)?.expect::<T>("output", index)?;
        self.read_output_bytes(index, bytemuck::cast_slice_mut(values))
    }

    /// As [`read_output`](Self::read_output), into the elements' bytes.
    pub fn read_output_bytes(&mut self, index: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let offset = Port::find("output", &self.outputs, index)?.offset_for("output", index, bytes.len())?;
        self.freshness.check_outputs()?;
        self.backend.read(&part(&mut self.arena, offset, bytes.len())?, bytes).map_err(Error::backend)
    }
}

/// Packs a layer's weights, unless an earlier layer has.
fn prepare<B: Backend>(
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

/// `bytes` of a region, from `offset` on.
pub(crate) fn part<'a, M: Memory>(
    region: &'a mut ViewMut<'_, u8, 1, M>,
    offset: usize,
    bytes: usize,
) -> Result<ViewMut<'a, u8, 1, M>, tensorlet::Error> {
    Ok(region.view_mut().split_at(0, offset)?.1.split_at(0, bytes)?.0)
}
