//! What the clones of a [`Cuda`](crate::Cuda) and its tensors share.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem;
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Result;
use crate::driver::{Function, LoadedModule, Stream};
use crate::faults::Faults;
use crate::launch::Launch;
use crate::overflow::Overflows;
use crate::workspace::Workspace;

/// One stream, which orders all work on its tensors, and the kernels that have been loaded for it.
pub(crate) struct Queue {
    pub(crate) stream: Stream,
    code: Mutex<Code>,
    pub(crate) faults: Faults,
    pub(crate) overflows: Overflows,
    pub(crate) workspace: Workspace,
    /// How many kernels ops have queued, or recorded for a graph.
    pub(crate) issued: AtomicUsize,
}

#[derive(Default)]
struct Code {
    modules: HashMap<&'static str, LoadedModule>,
    /// By module and kernel, with the most shared memory that each may have.
    functions: HashMap<[&'static str; 2], (Function, u32)>,
}

impl Queue {
    pub(crate) fn new(stream: Stream) -> Self {
        Self {
            stream,
            code: Mutex::default(),
            faults: Faults::default(),
            overflows: Overflows::default(),
            workspace: Workspace::default(),
            issued: AtomicUsize::new(0),
        }
    }

    /// Waits for all the work so far, and reports its first fault.
    pub(crate) fn finish(&self) -> Result<()> {
        self.stream.wait()?;
        self.take_faults()?;
        self.overflows.take()
    }

    /// Reports and forgets a bad index or a zero divisor in the work so far. It waits, unless there cannot be one.
    pub(crate) fn check_faults(&self) -> Result<()> {
        self.faults.report(&self.stream)
    }

    /// The same, for a caller whose error stands for all the work so far, so that an overflow there is forgotten too.
    pub(crate) fn take_faults(&self) -> Result<()> {
        self.check_faults().inspect_err(|_| drop(self.overflows.take()))
    }

    pub(crate) fn function(&self, launch: Launch) -> Result<Function> {
        let (mut code, key) = (lock(&self.code), [launch.module.name, launch.kernel]);
        match code.functions.get(&key) {
            Some(&(function, allowed)) if launch.shared_bytes <= allowed => return Ok(function),
            _ => {}
        }
        let module = match code.modules.entry(launch.module.name) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(LoadedModule::new(&self.stream.context, launch.module)?),
        };
        let function = module.function(launch.kernel, launch.shared_bytes)?;
        code.functions.insert(key, (function, launch.shared_bytes));
        Ok(function)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if !self.stream.drain() {
            mem::forget((
                mem::take(&mut self.code),
                mem::take(&mut self.faults),
                mem::take(&mut self.overflows),
                mem::take(&mut self.workspace),
            ));
        }
    }
}

/// Nothing here is left half changed by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
