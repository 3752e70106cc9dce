//! Follows a plan's branches and loops. The host decides each, so a GPU is waited for at every test.

use tensorlet::codegen::{Place, iterates};
use tensorlet::{Backend, ErrorKind};

use super::custom::Functions;
use super::program::Program;
use super::regions::Lent;
use crate::error::Error;
use crate::plan::{Exit, Order, Step};

/// A run that is under way.
pub(super) struct Run<'r, B: Backend> {
    pub(super) backend: &'r mut B,
    pub(super) regions: Lent<'r, B::Memory>,
    pub(super) program: &'r mut Program<B>,
    pub(super) functions: &'r mut Functions,
    /// The first, if it has met one. It goes on to the end all the same.
    pub(super) fault: Option<Error>,
}

impl<B: Backend> Run<'_, B> {
    /// Has `run` run each section that the conditions lead to. `counts` has one for each of the order's counters.
    pub(super) fn follow(
        &mut self,
        order: &Order,
        counts: &mut [u32],
        mut run: impl FnMut(&mut Self, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        counts.fill(0);
        let mut section = 0;
        while let Some(&exit) = order.exits().get(section) {
            run(self, section)?;
            section = match exit {
                Exit::To(next) => next,
                Exit::Either { then, otherwise, counter } => {
                    let mut holds = self.holds(order.sections()[section].body.start)?;
                    if let Some(counter) = counter {
                        let (bound, mut is_cut_short) = (counter.bound, false);
                        holds = iterates(holds, &mut counts[counter.depth], bound, &mut is_cut_short);
                        if is_cut_short {
                            self.note(tensorlet::Error::new("loop", ErrorKind::Unending { bound }).into());
                        }
                    }
                    if holds { then } else { otherwise }
                }
            };
        }
        Ok(())
    }

    /// Runs a step of a section that the host takes part in.
    pub(super) fn step_unrecorded(&mut self, step: Step) -> Result<(), Error> {
        if self.program.layer(step.layer).0.is_opaque() {
            return self.call_function(step.layer);
        }
        if let Err(fault) = self.program.run(step, &mut self.regions.machine(self.backend)) {
            self.note(fault);
        }
        Ok(())
    }

    /// Keeps the first fault.
    pub(super) fn note(&mut self, fault: B::Error) {
        self.fault.get_or_insert_with(|| Error::backend(fault));
    }

    /// Whether the condition of the test that is `layer` holds.
    fn holds(&mut self, layer: usize) -> Result<bool, Error> {
        let mut condition = [0];
        self.read(self.program.layer(layer).1.output, &mut condition)?;
        Ok(condition != [0])
    }

    /// Waits for the layers so far, and copies bytes from the model's memory.
    pub(super) fn read(&mut self, place: Place, bytes: &mut [u8]) -> Result<(), Error> {
        // A device reports an earlier layer's fault in place of the first read after it.
        if let Err(fault) = self.backend.read(&self.regions.at(place, bytes.len())?, bytes) {
            self.note(fault);
            self.backend.read(&self.regions.at(place, bytes.len())?, bytes).map_err(Error::backend)?;
        }
        Ok(())
    }
}
