//! What a test sets and reads. Each thread has its own, so that tests run in parallel.

use std::cell::RefCell;

/// The devices that the driver knows.
pub(crate) const DEVICE_COUNT: usize = 4;

/// How the driver behaves for one thread, and what it has done for it.
#[derive(Debug)]
pub struct Controls {
    /// The call to fail, and the code that it returns. A failed call has no effect.
    pub failure: Option<(Trigger, u32)>,
    /// The last call that was failed on demand.
    pub failed_call: Option<&'static str>,
    /// How many of the devices are there.
    pub device_count: usize,
    /// As `cuDriverGetVersion` gives it.
    pub driver_version: i32,
    /// How many bytes this thread's allocations may add up to.
    pub memory_limit: usize,
    /// Makes `mma` put its results in the wrong lanes.
    pub wrong_mma: bool,
    /// Driver calls, in order.
    pub calls: Vec<&'static str>,
    /// Kernels that ran while this thread waited, in order.
    pub launches: Vec<Launched>,
    /// How many kernels this thread has queued or added to a graph.
    pub issued: usize,
    /// The last diagnosis of a faulty kernel or a misused driver.
    pub last_fault: Option<String>,
}

/// A kernel that has run.
#[derive(Clone, Copy, Debug)]
pub struct Launched {
    /// Its name in the PTX.
    pub kernel: &'static str,
    /// How many kernels its thread had [issued](Controls::issued) before it. A graph's node keeps its own.
    pub serial: usize,
    /// The kernels in the longest chain of its stream that ends with it. Only a graph lets some run at once.
    pub depth: usize,
    /// In the grid.
    pub blocks: u32,
    /// In each block.
    pub threads: u32,
    /// Of each block, both static and dynamic.
    pub shared_bytes: usize,
    /// What it did.
    pub counts: Counts,
}

/// What a kernel did, counted as it ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// An instruction counts once for each group of a warp's lanes that reaches it, even if its guard is false.
    pub warp_instructions: u64,
    /// What threads read from and wrote to device or mapped memory, before any cache.
    pub global_bytes: u64,
    /// The `mma` instructions among the warps'.
    pub mma: u64,
    /// Their multiply-adds, including those on padding.
    pub mma_macs: u64,
}

/// Picks a call to fail.
#[derive(Clone, Copy, Debug)]
pub enum Trigger {
    /// The one after this many more.
    After(usize),
    /// The next with this symbol.
    Named(&'static str),
    /// Each with this symbol.
    Every(&'static str),
}

/// What one thread has made and nobody has released.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "each field counts what it is named for")]
pub struct Resources {
    pub allocations: usize,
    pub host_allocations: usize,
    pub streams: usize,
    pub events: usize,
    pub modules: usize,
    /// Both as captured and as instantiated.
    pub graphs: usize,
    pub context_retains: usize,
}

thread_local! {
    pub(crate) static CONTROLS: RefCell<Controls> = const {
        RefCell::new(Controls {
            failure: None,
            failed_call: None,
            device_count: DEVICE_COUNT,
            driver_version: 11040,
            memory_limit: 8 << 30,
            wrong_mma: false,
            calls: Vec::new(),
            launches: Vec::new(),
            issued: 0,
            last_fault: None,
        })
    };
}

impl Controls {
    /// Logs a call, and fails it if its turn has come.
    pub(crate) fn admit(&mut self, call: &'static str) -> Result<(), u32> {
        self.calls.push(call);
        match &mut self.failure {
            Some((Trigger::After(left @ 1..), _)) => *left -= 1,
            Some((Trigger::Named(name) | Trigger::Every(name), _)) if *name != call => {}
            &mut Some((trigger, code)) => {
                self.failure.take_if(|_| !matches!(trigger, Trigger::Every(_)));
                self.failed_call = Some(call);
                return Err(code);
            }
            None => {}
        }
        Ok(())
    }
}

/// Prints and keeps a diagnosis, and passes its code on.
pub(crate) fn diagnose(code: u32, text: impl Into<String>) -> u32 {
    let text = text.into();
    eprintln!("cuda-sim: {text}");
    CONTROLS.with_borrow_mut(|controls| controls.last_fault = Some(text));
    code
}

/// Lends the calling thread's controls.
#[unsafe(no_mangle)]
pub fn cuda_sim_controls(visit: &mut dyn FnMut(&mut Controls)) {
    CONTROLS.with_borrow_mut(visit);
}
