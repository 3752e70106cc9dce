//! The driver's state: devices, contexts, and the objects that handles name.

mod calls;
pub mod code;
mod graph;
mod launch;
mod stream;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::thread::{self, ThreadId};

pub use calls::*;
pub use launch::KernelNode;
use stream::{Event, Stream};

use crate::control::{CONTROLS, DEVICE_COUNT, Resources, diagnose};
use crate::machine::{Allocation, Machine};
use crate::ptx::{Kernel, Module};

type Result<T = ()> = std::result::Result<T, u32>;

/// Names a context, a stream, an event, a module, a function or a graph. None is ever reused.
pub type Handle = usize;

pub(crate) struct Device {
    name: &'static str,
    sm: u32,
    multiprocessors: u32,
    shared_bytes: usize,
}

const DEVICES: [Device; DEVICE_COUNT] = [
    Device { name: "Simulated Orin", sm: 87, multiprocessors: 16, shared_bytes: 163 << 10 },
    Device { name: "Simulated Xavier", sm: 72, multiprocessors: 8, shared_bytes: 96 << 10 },
    Device { name: "Simulated TX2", sm: 62, multiprocessors: 2, shared_bytes: 48 << 10 },
    Device { name: "Simulated Thor", sm: 110, multiprocessors: 20, shared_bytes: 227 << 10 },
];

/// Handles below it name the default stream. A primary context's is this plus its device's ordinal.
const FIRST_CONTEXT: Handle = 3;

thread_local! {
    /// The stack of current contexts, as ordinals.
    static CURRENT: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

struct Owned<T> {
    device: usize,
    thread: ThreadId,
    value: T,
}

/// The live objects of one kind.
struct Table<T>(BTreeMap<Handle, Owned<T>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Table<T> {
    fn add(&mut self, handle: Handle, device: usize, value: T) -> Handle {
        self.0.insert(handle, Owned { device, thread: thread::current().id(), value });
        handle
    }

    fn of_any_context(&mut self, handle: Handle) -> Result<&mut Owned<T>> {
        let unknown = || diagnose(code::INVALID_HANDLE, format!("{handle:#x} is unknown or destroyed"));
        self.0.get_mut(&handle).ok_or_else(unknown)
    }

    fn get(&mut self, handle: Handle, device: usize) -> Result<&mut T> {
        let owned = self.of_any_context(handle)?;
        require(owned.device == device, code::INVALID_CONTEXT, "a handle is another context's")?;
        Ok(&mut owned.value)
    }

    fn remove(&mut self, handle: Handle, device: usize) -> Result {
        self.get(handle, device)?;
        self.0.remove(&handle);
        Ok(())
    }

    fn of_this_thread(&self) -> impl Iterator<Item = &T> {
        let thread = thread::current().id();
        self.0.values().filter(move |owned| owned.thread == thread).map(|owned| &owned.value)
    }
}

#[derive(Clone, Copy)]
struct Function {
    module: Handle,
    kernel: &'static Kernel,
    dynamic_shared_limit: usize,
}

#[derive(Default)]
pub(crate) struct Driver {
    initialised: bool,
    handles_made: usize,
    /// For each device, who holds its primary context.
    retains: [Vec<ThreadId>; DEVICES.len()],
    streams: Table<Stream>,
    events: Table<Event>,
    modules: Table<&'static Module>,
    functions: Table<Function>,
    graphs: Table<Vec<graph::Node>>,
    executables: Table<Arc<[graph::Step]>>,
    machine: Machine,
}

pub(crate) fn lock() -> MutexGuard<'static, Driver> {
    static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(Mutex::default);
    DRIVER.lock().expect("a panic in a driver call aborts")
}

fn require(condition: bool, code: u32, otherwise: &str) -> Result {
    if condition { Ok(()) } else { Err(diagnose(code, otherwise)) }
}

fn unsupported<T>(what: &str) -> Result<T> {
    Err(diagnose(code::INVALID_VALUE, format!("{what} is not simulated")))
}

impl Driver {
    fn new_handle(&mut self) -> Handle {
        self.handles_made += 1;
        FIRST_CONTEXT + DEVICES.len() + self.handles_made
    }

    fn device_count(&self) -> Result<usize> {
        require(self.initialised, code::NOT_INITIALIZED, "cuInit has not been called")?;
        Ok(CONTROLS.with_borrow(|controls| controls.device_count).min(DEVICES.len()))
    }

    fn device(&self, ordinal: i32) -> Result<usize> {
        let count = self.device_count()?;
        usize::try_from(ordinal).ok().filter(|&ordinal| ordinal < count).ok_or(code::INVALID_DEVICE)
    }

    /// The device of the current context.
    fn current(&self) -> Result<usize> {
        let device = CURRENT.with_borrow(|stack| stack.last().copied());
        let device = device.ok_or_else(|| diagnose(code::INVALID_CONTEXT, "no context is current"))?;
        require(!self.retains[device].is_empty(), code::CONTEXT_IS_DESTROYED, "the context was released")?;
        Ok(device)
    }

    fn allocations_of_this_thread(&self) -> impl Iterator<Item = &Allocation> {
        let thread = thread::current().id();
        self.machine.global.iter().filter(move |allocation| allocation.thread == thread)
    }

    fn allocate(&mut self, len: usize, pinned: bool) -> Result<&mut Allocation> {
        let device = self.current()?;
        self.forbid_in_capture()?;
        require(len > 0, code::INVALID_VALUE, "an allocation of no bytes")?;
        let used: usize = self.allocations_of_this_thread().map(Allocation::len).sum();
        if used.saturating_add(len) > CONTROLS.with_borrow(|controls| controls.memory_limit) {
            return Err(code::OUT_OF_MEMORY);
        }
        self.machine.global.allocate(len, device, pinned).ok_or(code::OUT_OF_MEMORY)
    }

    /// Unlike CUDA, it does not wait for queued work.
    fn free(&mut self, start: Option<u64>, pinned: bool) -> Result {
        let device = self.current()?;
        self.forbid_in_capture()?;
        let found = start.and_then(|start| self.machine.global.find(start).filter(|a| a.start == start));
        let found = found.filter(|found| found.device == device && found.host_address().is_some() == pinned);
        let start = found.ok_or_else(|| diagnose(code::INVALID_VALUE, "no such allocation to free"))?.start;
        self.machine.global.free(start);
        Ok(())
    }

    pub(crate) fn resources(&self) -> Resources {
        let thread = thread::current().id();
        let count = |pinned| {
            self.allocations_of_this_thread().filter(|a| a.host_address().is_some() == pinned).count()
        };
        Resources {
            allocations: count(false),
            host_allocations: count(true),
            streams: self.streams.of_this_thread().filter(|stream| !stream.is_default).count(),
            events: self.events.of_this_thread().count(),
            modules: self.modules.of_this_thread().count(),
            graphs: self.graphs.of_this_thread().count() + self.executables.of_this_thread().count(),
            context_retains: self.retains.iter().flatten().filter(|&&holder| holder == thread).count(),
        }
    }
}

/// Counts the calling thread's live resources.
#[unsafe(no_mangle)]
pub fn cuda_sim_resources() -> Resources {
    lock().resources()
}
