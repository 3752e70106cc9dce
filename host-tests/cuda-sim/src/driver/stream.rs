//! Queues of work that runs as late as CUDA allows, so that a missing wait shows.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::{ptr, thread};

use super::graph::Step;
use super::{Driver, FIRST_CONTEXT, Handle, Result, code, require};
use crate::control::{CONTROLS, Launched, diagnose};
use crate::machine::{Footprints, Launch};

#[derive(Default)]
pub(super) struct Stream {
    pub(super) is_default: bool,
    pub(super) capture: Option<Capture>,
    queue: VecDeque<Work>,
    done: usize,
    /// The kernels in the longest chain of those that have run.
    depth: usize,
    /// CUDA spoils the whole context, but here other tests share that.
    fault: Option<u32>,
}

pub(super) struct Capture {
    pub(super) work: Vec<Work>,
    pub(super) invalidated: bool,
    pub(super) mode: u32,
    pub(super) thread: thread::ThreadId,
}

// The values of `CUstreamCaptureMode`.
const GLOBAL: u32 = 0;
pub(super) const RELAXED: u32 = 2;

thread_local!(pub(super) static THREAD_MODE: Cell<u32> = const { Cell::new(GLOBAL) });

impl Capture {
    /// Whether the calling thread may not allocate, free or wait meanwhile.
    fn restricts_this_thread(&self) -> bool {
        match self.thread == thread::current().id() {
            true => self.mode != RELAXED && THREAD_MODE.get() != RELAXED,
            false => self.mode == GLOBAL && THREAD_MODE.get() == GLOBAL,
        }
    }
}

/// A place in a stream's work.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    stream: Handle,
    position: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    New,
    Recorded(Mark),
    Captured,
}

/// Host memory in a copy, with its device address if it is pinned.
#[derive(Clone, Copy)]
pub(super) struct Host {
    pub(super) address: usize,
    pub(super) pinned: Option<u64>,
}

#[derive(Clone)]
pub(super) struct KernelWork {
    pub(super) module: Handle,
    pub(super) launch: Launch,
    pub(super) serial: usize,
}

#[derive(Clone)]
pub(super) enum Work {
    Kernel(KernelWork),
    Graph(Arc<[Step]>),
    Fill { to: u64, byte: u8, len: usize },
    Upload { to: u64, from: Host, len: usize },
    Download { to: Host, from: u64, len: usize },
    Copy { to: u64, from: u64, len: usize },
}

impl Stream {
    /// Fails, and spoils the capture, if there is one.
    pub(super) fn forbid_in_capture(&mut self) -> Result {
        let Some(capture) = &mut self.capture else { return Ok(()) };
        capture.invalidated = true;
        Err(diagnose(code::STREAM_CAPTURE_UNSUPPORTED, "this call is not allowed during a capture"))
    }
}

impl Driver {
    /// A stream of the current context. Each thread has its own default one, which orders no other.
    pub(super) fn stream(&mut self, mut handle: Handle) -> Result<(Handle, &mut Stream)> {
        let device = self.current()?;
        if handle < FIRST_CONTEXT {
            let owner = (device, thread::current().id());
            let known =
                self.streams.0.iter().find(|(_, s)| s.value.is_default && (s.device, s.thread) == owner);
            handle = known.map(|(&handle, _)| handle).unwrap_or_else(|| {
                let new = self.new_handle();
                self.streams.add(new, device, Stream { is_default: true, ..Stream::default() })
            });
        }
        Ok((handle, self.streams.get(handle, device)?))
    }

    pub(super) fn forbid_in_capture(&mut self) -> Result {
        let streams = self.streams.0.values_mut().map(|owned| &mut owned.value);
        streams
            .filter(|stream| stream.capture.as_ref().is_some_and(Capture::restricts_this_thread))
            .try_for_each(Stream::forbid_in_capture)
    }

    /// The end of what is queued so far.
    pub(super) fn mark(&mut self, stream: Handle) -> Result<Mark> {
        let (stream, state) = self.stream(stream)?;
        state.forbid_in_capture()?;
        Ok(Mark { stream, position: state.done + state.queue.len() })
    }

    pub(super) fn enqueue(&mut self, stream: Handle, work: Work) -> Result {
        let (_, stream) = self.stream(stream)?;
        match &mut stream.capture {
            Some(capture) if capture.invalidated => return Err(code::STREAM_CAPTURE_INVALIDATED),
            Some(capture) => capture.work.push(work),
            None => stream.queue.push_back(work),
        }
        Ok(())
    }

    /// Queues a copy or a fill, whose device ranges start at `starts`.
    pub(super) fn transfer(&mut self, stream: Handle, starts: &[u64], len: usize, work: Work) -> Result {
        let device = self.current()?;
        if len == 0 {
            return self.stream(stream).map(drop);
        }
        for &start in starts {
            let checked = self.machine.global.locate(start, len, device);
            checked.map_err(|text| diagnose(code::INVALID_VALUE, format!("a copy or fill: {text}")))?;
        }
        self.enqueue(stream, work)
    }

    pub(super) fn host(&self, address: usize) -> Host {
        Host { address, pinned: self.machine.global.device_address(address) }
    }

    pub(super) fn run_to(&mut self, mark: Mark) -> Result {
        // A stream that is gone ran all its work first.
        while let Some(owned) = self.streams.0.get_mut(&mark.stream) {
            let (device, stream) = (owned.device, &mut owned.value);
            stream.fault.map_or(Ok(()), Err)?;
            if stream.done >= mark.position {
                break;
            }
            let work = stream.queue.pop_front().expect("a mark is within the queue");
            stream.done += 1;
            let depth = stream.depth;
            let ran = self.run(&work, device, depth);
            let stream = self.streams.get(mark.stream, device)?;
            (stream.depth, stream.fault) = (ran.unwrap_or(depth), ran.err());
        }
        Ok(())
    }

    pub(super) fn run_kernel(
        &mut self,
        work: &KernelWork,
        device: usize,
        depth: usize,
        footprints: Option<&mut Footprints>,
    ) -> Result {
        let (launch, name) = (&work.launch, work.launch.kernel.name);
        let loaded = self.modules.0.contains_key(&work.module);
        require(loaded, code::LAUNCH_FAILED, &format!("{name}: its module was unloaded before it ran"))?;
        let ran = self.machine.run(launch, device, CONTROLS.with_borrow(|c| c.wrong_mma), footprints);
        let launched = Launched {
            kernel: name,
            serial: work.serial,
            depth,
            blocks: launch.blocks,
            threads: launch.threads,
            shared_bytes: launch.kernel.static_shared_bytes() + launch.shared_bytes,
            counts: ran.as_ref().copied().unwrap_or_default(),
        };
        CONTROLS.with_borrow_mut(|controls| controls.launches.push(launched));
        ran.map(drop).map_err(|text| diagnose(code::LAUNCH_FAILED, format!("{name}, {text}")))
    }

    /// Gives the stream's depth after the work, given that before.
    pub(super) fn run(&mut self, work: &Work, device: usize, depth: usize) -> Result<usize> {
        let global = &mut self.machine.global;
        let failed = |text| diagnose(code::ILLEGAL_ADDRESS, format!("a queued copy or fill: {text}"));
        if let Work::Upload { from: host, len, .. } | Work::Download { to: host, len, .. } = *work
            && let Some(pinned) = host.pinned
        {
            global.locate(pinned, len, device).map_err(failed)?;
        }
        match *work {
            Work::Kernel(ref kernel) => {
                return self.run_kernel(kernel, device, depth + 1, None).map(|()| depth + 1);
            }
            Work::Graph(ref steps) => return self.run_graph(steps, device, depth),
            Work::Fill { to, byte, len } => global.write(to, len, device).map(|bytes| bytes.fill(byte)),
            Work::Upload { to, from, len } => global.write(to, len, device).map(|bytes| {
                // SAFETY: whoever queued the copy promised that the host's bytes last until it has run.
                unsafe { ptr::copy(from.address as *const u8, bytes.as_mut_ptr(), len) }
            }),
            Work::Download { to, from, len } => global.read(from, len, device).map(|bytes| {
                // SAFETY: as for an upload.
                unsafe { ptr::copy(bytes.as_ptr(), to.address as *mut u8, len) }
            }),
            Work::Copy { to, from, len } => (global.read(from, len, device).map(<[u8]>::to_vec))
                .and_then(|copy| global.write(to, len, device).map(|bytes| bytes.copy_from_slice(&copy))),
        }
        .map(|()| depth)
        .map_err(failed)
    }
}
