//! Holds Ctrl-C back until temporary files are gone.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

struct Flags {
    ends_at_once: Arc<AtomicBool>,
    /// The signal that arrived, or 0.
    pending: Arc<AtomicUsize>,
}

static FLAGS: LazyLock<io::Result<Flags>> = LazyLock::new(|| {
    let flags = Flags { ends_at_once: Arc::new(true.into()), pending: Arc::default() };
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, flags.ends_at_once.clone())?;
        flag::register_usize(signal, flags.pending.clone(), signal as usize)?;
    }
    Ok(flags)
});

/// While this lives, SIGINT and SIGTERM wait. Dropping it lets them end the process, so drop it last.
pub struct DeferredInterrupts(&'static Flags);

impl DeferredInterrupts {
    pub fn new() -> Result<Self> {
        let flags = FLAGS.as_ref().context("cannot catch interrupts")?;
        flags.ends_at_once.store(false, SeqCst);
        Ok(Self(flags))
    }

    /// Fails if one is waiting, so that the caller returns and cleans up.
    pub fn check(&self) -> Result<()> {
        ensure!(self.0.pending.load(SeqCst) == 0, "interrupted");
        Ok(())
    }
}

impl Drop for DeferredInterrupts {
    fn drop(&mut self) {
        self.0.ends_at_once.store(true, SeqCst);
        if let signal @ 1.. = self.0.pending.load(SeqCst) {
            _ = low_level::emulate_default_handler(signal as c_int);
        }
    }
}
