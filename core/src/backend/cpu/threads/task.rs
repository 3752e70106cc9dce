//! An op, or a part of one, in a form that another thread or a later run can take.

use std::boxed::Box;
use std::vec::Vec;

use super::{MISMATCH, Threads, crew, script};
use crate::call::part::Part;
use crate::call::{Addresses, Bound, Call};
use crate::{Error, Host, Memory};

/// Runs an op on one thread.
pub(crate) trait Routine<O, const N: usize, const R: usize>: Send + Sync {
    fn run(&self, call: Call<'_, O, N, R, Host>) -> Result<(), Error>;
    fn boxed(&self) -> Box<dyn Routine<O, N, R>>;
}

/// A function with its first argument. A closure would be a type of its own for each element type of each op.
pub(crate) struct Applied<D, O, const N: usize, const R: usize>(
    pub(crate) D,
    pub(crate) fn(&D, Call<'_, O, N, R, Host>) -> Result<(), Error>,
);

impl<D: Copy + Send + Sync + 'static, O: 'static, const N: usize, const R: usize> Routine<O, N, R>
    for Applied<D, O, N, R>
{
    fn run(&self, call: Call<'_, O, N, R, Host>) -> Result<(), Error> {
        self.1(&self.0, call)
    }

    fn boxed(&self) -> Box<dyn Routine<O, N, R>> {
        Box::new(Self(self.0, self.1))
    }
}

pub(super) struct Task<O, const N: usize, const R: usize> {
    bound: Bound<O, N, R>,
    addresses: Addresses<Host, N>,
}

// SAFETY: it only holds addresses, and running it is what is unsafe.
unsafe impl<O: Sync, const N: usize, const R: usize> Sync for Task<O, N, R> {}
// SAFETY: likewise. An op is plain data, so a thread that may read one may own a copy.
unsafe impl<O: Copy + Sync, const N: usize, const R: usize> Send for Task<O, N, R> {}

impl<O: Copy, const N: usize, const R: usize> Clone for Task<O, N, R> {
    fn clone(&self) -> Self {
        Self { bound: self.bound, addresses: Addresses { ..self.addresses } }
    }
}

impl<O: Copy, const N: usize, const R: usize> Task<O, N, R> {
    pub(super) fn of(call: &Call<'_, O, N, R, Host>) -> Self {
        Self { bound: *call.bound(), addresses: Addresses { ..*call.addresses() } }
    }

    /// `bound` is the part as an op. Its packed weights and its scratch start so many bytes into this task's.
    pub(super) fn part(
        &self,
        part: &Part<O, N, R>,
        bound: Bound<O, N, R>,
        [packed, scratch]: [usize; 2],
    ) -> Self {
        let addresses = Addresses {
            inputs: core::array::from_fn(|i| Host::advance(self.addresses.inputs[i], part.inputs[i].skipped)),
            output: Host::advance(self.addresses.output, part.output.skipped),
            packed: Host::advance(self.addresses.packed, packed),
            scratch: Host::advance(self.addresses.scratch, scratch),
        };
        Self { bound, addresses }
    }

    /// # Safety
    /// C1 to C3 hold.
    unsafe fn run(&self, routine: &dyn Routine<O, N, R>) -> Result<(), Error> {
        // A recorded pointer is from an earlier borrow of its buffer, which has ended.
        let anew = |address: *mut u8| core::ptr::with_exposed_provenance_mut(address.expose_provenance());
        let Addresses { inputs, output, packed, scratch } = self.addresses;
        let [output, packed, scratch] = [output, packed, scratch].map(anew);
        let addresses = Addresses { inputs: inputs.map(anew), output, packed, scratch };
        // SAFETY: the caller's promise.
        routine.run(unsafe { Call::new(&self.bound, addresses) })
    }
}

/// Runs `routine` on the task of each index below `parts`, or records that.
///
/// # Safety
/// The tasks are parts of a call that is under way, and C1 to C3 hold for all of them at once.
pub(super) unsafe fn submit<O: Copy + Sync + 'static, const N: usize, const R: usize>(
    threads: Threads,
    parts: usize,
    task: &(dyn Fn(usize) -> Option<Task<O, N, R>> + Sync),
    routine: &dyn Routine<O, N, R>,
) -> Result<(), Error> {
    if !script::is_recording() {
        // SAFETY: the caller's promise, and each index runs once.
        return crew::run(threads.count(), &[parts], &|_, index| unsafe {
            task(index).ok_or(MISMATCH)?.run(routine)
        });
    }
    let (tasks, routine) =
        ((0..parts).map(task).collect::<Option<Vec<_>>>().ok_or(MISMATCH)?, routine.boxed());
    // SAFETY: a script runs only within `replay`, whose caller has borrowed the same buffers for the same calls. Each
    // op starts when those before it are done.
    script::record(parts, Box::new(move |index| unsafe { tasks[index].run(&*routine) }))
}
