//! Runs a plan on a backend, with no code generation.

mod custom;
mod flow;
mod frame;
mod freshness;
mod load;
mod port;
mod program;
mod regions;
mod tensors;
mod trace;

use std::cell::RefCell;

use tensorlet::hook::{Allocation, Execute};
use tensorlet::{Allocate, Backend, Memory, Plain, View, ViewMut};

pub use self::custom::CustomCall;
use self::custom::{Failure, Functions};
use self::flow::Run;
use self::freshness::Freshness;
pub use self::port::PortKey;
use self::port::Ports;
use self::program::Program;
use self::regions::Regions;
use crate::error::{Cause, Error};
use crate::graph::TensorInfo;
use crate::host_memory::HostMemory;
use crate::plan::Order;

type Bytes<'m, B> = ViewMut<'m, u8, 1, <B as Execute>::Memory>;

/// A model that is ready to run on a backend. It owns its memory, so a struct can keep it and a thread can take it.
///
/// Running it allocates nothing, once a GPU or several threads have recorded the run: the first time, and for new
/// buffers. Threads allocate a little whenever they are called from their pool, and so does a custom operator.
///
/// ```
/// use tensorlet::Cpu;
/// use tensorlet_compiler::Session;
///
/// # let path = "../firmware-examples/digits/model/digits.tflite";
/// let mut session = Session::load(path, Cpu::new())?;
/// let worker = std::thread::spawn(move || {
///     let mut scores = [0_i8; 10];
///     session.write_input("image", &[-128_i8; 64])?;
///     session.run()?;
///     session.read_output(0, &mut scores).map(|()| scores)
/// });
/// let scores = worker.join().unwrap()?;
/// # Ok::<(), tensorlet_compiler::Error>(())
/// ```
pub struct Session<B: Backend, S = <B as Allocate>::Owner<HostMemory>> {
    backend: B,
    /// One of the whole run or, if it `has_host_layers`, one of each section.
    recordings: Vec<B::Recording>,
    /// Whether the host has to act partway through a run, as at the test of a branch.
    has_host_layers: bool,
    functions: Functions,
    /// Of the loops that are under way.
    counts: Vec<u32>,
    regions: Regions<S>,
    initial_state: Vec<u8>,
    /// As the graph's. With one, only the first run after a reset has a sure meaning.
    undecided_lstm: Option<usize>,
    has_run: bool,
    order: Order,
    program: Program<B>,
    inputs: Ports,
    outputs: Ports,
    freshness: Freshness,
}

/// A [`Session`] in memory that you lend it.
pub type Runner<'m, B> = Session<B, Bytes<'m, B>>;

impl<B: Backend, S: Allocation<B::Memory>> Session<B, S> {
    /// The inputs, in the order of their positions.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &TensorInfo> {
        self.inputs.iter().map(|port| &port.tensor)
    }

    /// The outputs, in the order of their positions.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = &TensorInfo> {
        self.outputs.iter().map(|port| &port.tensor)
    }

    /// Supplies the function for the [custom operator](crate::Options::custom_output) with this name. It runs on the
    /// host, on copies of the operands, so a GPU is waited for. If it fails, so does the run.
    ///
    /// # Errors
    /// If the model has no such operator.
    pub fn define(
        &mut self,
        name: &str,
        function: impl FnMut(CustomCall<'_>) -> Result<(), Failure> + Send + 'static,
    ) -> Result<(), Error> {
        self.functions.define(name, Box::new(function))
    }

    /// Makes the model forget every run so far, as at the start of a new sequence.
    ///
    /// # Errors
    /// If the backend fails.
    pub fn reset(&mut self) -> Result<(), Error> {
        self.backend.write(&mut self.regions.lend()?.state, &self.initial_state).map_err(Error::backend)?;
        self.has_run = false;
        Ok(())
    }

    /// Refuses a run on stale inputs, or one that depends on a choice of [`state`](crate::Options::state) that was not made.
    fn begin_run(&mut self) -> Result<(), Error> {
        if let Some(operator) = self.undecided_lstm.filter(|_| self.has_run) {
            return Err(Cause::StateNotChosen { operator }.into());
        }
        self.functions.check_all_are_defined()?;
        self.freshness.begin_run()?;
        self.has_run = true;
        Ok(())
    }

    /// Fills an input, by its position or its name. It keeps these values from run to run, unless the model
    /// [reuses its inputs](crate::Options::reuse_inputs).
    ///
    /// # Errors
    /// If there is no such input, or it has another type or number of elements.
    pub fn write_input<T: Plain>(&mut self, input: impl PortKey, values: &[T]) -> Result<(), Error> {
        let index = self.inputs.position(input)?;
        self.inputs.check_type::<T>(index)?;
        self.write_input_bytes(index, bytemuck::cast_slice(values))
    }

    /// As [`write_input`](Self::write_input), from the elements' bytes.
    pub fn write_input_bytes(&mut self, input: impl PortKey, bytes: &[u8]) -> Result<(), Error> {
        let index = self.inputs.position(input)?;
        let port = self.inputs.of_size(index, bytes.len())?;
        self.backend
            .write(&mut port.within(&mut self.regions.lend()?.arena)?, bytes)
            .map_err(Error::backend)?;
        self.freshness.wrote_input(index);
        Ok(())
    }

    /// Copies what an input holds, such as the image that [`write_frame`](Self::write_frame) made.
    ///
    /// # Errors
    /// If there is no such input, it has another size or holds no values, or the backend fails.
    pub fn read_input_bytes(&mut self, input: impl PortKey, bytes: &mut [u8]) -> Result<(), Error> {
        let index = self.inputs.position(input)?;
        let port = self.inputs.of_size(index, bytes.len())?;
        self.freshness.check_input(index)?;
        self.backend.read(&port.within(&mut self.regions.lend()?.arena)?, bytes).map_err(Error::backend)
    }

    /// Runs every layer. The backend may only queue the work, until an output is read.
    ///
    /// # Errors
    /// - If an input holds no values, or the backend fails.
    /// - If it meets a bad index, a zero divisor or a loop's bound, or a custom operator fails. It goes on
    ///   to the end all the same.
    /// - On the second run after a [`reset`](Self::reset), if the model needs [`Options::state`](crate::Options::state)
    ///   and lacks it.
    pub fn run(&mut self) -> Result<(), Error> {
        self.replay(&[], &mut [], None)
    }

    /// As [`run`](Self::run), calling `observe` before each step, with its layer, and after the last. Threads get
    /// the steps one by one. A GPU shows them as it records them, and not when it replays that.
    #[doc(hidden)]
    pub fn run_observed(&mut self, observe: &mut dyn FnMut(Option<usize>)) -> Result<(), Error> {
        self.replay(&[], &mut [], Some(observe))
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
        self.inputs.check_buffers(inputs.iter().map(View::layout))?;
        self.outputs.check_buffers(outputs.iter().map(ViewMut::layout))?;
        self.freshness.wrote_every_input();
        self.replay(inputs, outputs, None)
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
        observer: Option<&mut dyn FnMut(Option<usize>)>,
    ) -> Result<(), Error> {
        self.begin_run()?;
        // A GPU's observers count what its graph holds, so only threads do without their recording.
        let (is_stepped, ignore) = (observer.is_some() && self.backend.threads() > 1, &mut |_| {});
        let observe: &mut dyn FnMut(Option<usize>) = match observer {
            Some(observe) => observe,
            None => ignore,
        };
        if self.has_host_layers {
            return self.replay_sections(inputs, outputs, is_stepped, observe);
        }
        let mut regions = self.regions.lend()?;
        // One cell, since the addresses are listed before the work that writes through them is done.
        let outputs = RefCell::new(outputs);
        let output_addresses = (0..outputs.borrow().len()).map(|index| outputs.borrow()[index].address());
        let buffers =
            regions.addresses().into_iter().chain(inputs.iter().map(View::address)).chain(output_addresses);
        let work = |backend: &mut B| {
            for (input, port) in inputs.iter().zip(self.inputs.iter()) {
                backend.copy(input, &mut port.within(&mut regions.arena)?)?;
            }
            let outcome = self.program.run_all(self.order.steps(), &mut regions.machine(backend), observe);
            observe(None);
            for (output, port) in outputs.borrow_mut().iter_mut().zip(self.outputs.iter()) {
                backend.copy(&port.within(&mut regions.arena)?, output)?;
            }
            outcome
        };
        // SAFETY: the steps never change, and the ports fix each buffer's layout but for its address.
        unsafe { replay_unless(is_stepped, &mut self.backend, &mut self.recordings[0], buffers, work) }
            .map_err(Error::backend)
    }

    /// As [`replay`](Self::replay), a section at a time.
    fn replay_sections(
        &mut self,
        inputs: &[View<'_, u8, 1, B::Memory>],
        outputs: &mut [Bytes<'_, B>],
        is_stepped: bool,
        observe: &mut dyn FnMut(Option<usize>),
    ) -> Result<(), Error> {
        let Self { backend, program, functions, order, recordings, .. } = self;
        let mut run = Run { backend, regions: self.regions.lend()?, program, functions, fault: None };
        for (input, port) in inputs.iter().zip(self.inputs.iter()) {
            run.backend.copy(input, &mut port.within(&mut run.regions.arena)?).map_err(Error::backend)?;
        }
        run.follow(order, &mut self.counts, |run, section| {
            if order.sections()[section].body.clone().any(|layer| run.program.layer(layer).0.is_opaque()) {
                return order.steps_of(section..section + 1).try_for_each(|step| {
                    observe(Some(step.layer));
                    run.step_unrecorded(step)
                });
            }
            let (buffers, steps) =
                (run.regions.addresses().into_iter(), order.steps_of(section..section + 1));
            let work =
                |backend: &mut B| run.program.run_all(steps, &mut run.regions.machine(backend), observe);
            if let Err(fault) =
                // SAFETY: a section's steps never change.
                unsafe {
                    replay_unless(is_stepped, run.backend, &mut recordings[section], buffers, work)
                }
            {
                run.note(fault);
            }
            Ok(())
        })?;
        observe(None);
        for (output, port) in outputs.iter_mut().zip(self.outputs.iter()) {
            run.backend.copy(&port.within(&mut run.regions.arena)?, output).map_err(Error::backend)?;
        }
        run.fault.map_or(Ok(()), Err)
    }

    /// Waits for the run, and copies an output, by its position or its name.
    ///
    /// # Errors
    /// If there is no such output, it has another type or number of elements, or the backend fails. Also before the
    /// first run, and once an input has been written over it.
    pub fn read_output<T: Plain>(&mut self, output: impl PortKey, values: &mut [T]) -> Result<(), Error> {
        let index = self.outputs.position(output)?;
        self.outputs.check_type::<T>(index)?;
        self.read_output_bytes(index, bytemuck::cast_slice_mut(values))
    }

    /// Waits for the run, and gives the length of an output's [counted axis](TensorInfo::counted_axis).
    ///
    /// # Errors
    /// If it has none, or as [`read_output`](Self::read_output).
    pub fn read_count(&mut self, output: impl PortKey) -> Result<usize, Error> {
        let (index, mut count) = (self.outputs.position(output)?, [0_i32]);
        let position = self.outputs().nth(index).and_then(TensorInfo::count_output);
        let fixed =
            || Cause::Usage(format!("output {index} has no count: its shape is the same in every run"));
        self.read_output(position.ok_or_else(fixed)?, &mut count)?;
        Ok(count[0] as usize)
    }

    /// As [`read_output`](Self::read_output), into the elements' bytes.
    pub fn read_output_bytes(&mut self, output: impl PortKey, bytes: &mut [u8]) -> Result<(), Error> {
        let port = self.outputs.of_size(self.outputs.position(output)?, bytes.len())?;
        self.freshness.check_outputs()?;
        self.backend.read(&port.within(&mut self.regions.lend()?.arena)?, bytes).map_err(Error::backend)
    }
}

/// # Safety
/// As [`Execute::replay`].
unsafe fn replay_unless<B: Backend>(
    is_stepped: bool,
    backend: &mut B,
    recording: &mut B::Recording,
    buffers: impl Iterator<Item = <B::Memory as Memory>::Address> + Clone,
    work: impl FnOnce(&mut B) -> Result<(), B::Error>,
) -> Result<(), B::Error> {
    // SAFETY: the caller's promise.
    if is_stepped { work(backend) } else { unsafe { backend.replay(recording, buffers, work) } }
}
