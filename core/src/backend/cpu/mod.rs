//! The tuned backend. Loop nests are written once, here and in `conv`; an instruction set adds only
//! micro-kernels and their packing, in a folder of its own.

mod add;
mod armv6m;
mod avx2;
mod axis;
mod conv;
mod dsp;
mod elementwise;
#[cfg(float_vectors)]
mod float_vectors;
mod helium;
mod int8_vectors;
mod kernel_set;
mod lstm;
mod matmul;
#[cfg(any(kernels = "dsp", kernels = "helium"))]
mod max_pool;
mod neon;
mod pool;
mod portable;
mod run;
mod rv32;
mod sum;
mod sweep;
#[cfg(feature = "rayon")]
pub(super) mod threads;
mod unprepared_conv;

pub use conv::{
    ConvKernel, Finish, FloatKernel, Int8Kernel, Nest, Panels, QuadKernel, Scales, WideningKernel,
};
pub use int8_vectors::StagedKernel;
pub use kernel_set::KernelSet;

use super::host::host_memory;
use super::{Execute, Kernels};
use crate::call::completed;
use crate::op::{BoundConv, CheckedWeights, ConvCall};
use crate::sealed::Sealed;
use crate::{Error, Host, ViewMut};

/// The fast backend for the processor that the program runs on.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    /// This processor can run them. Kernels that need an extension rely on that.
    kernels: KernelSet,
    #[cfg(feature = "rayon")]
    threads: threads::Threads,
}

impl Cpu {
    /// Uses [`KernelSet::NATIVE`], on the calling thread.
    pub const fn new() -> Self {
        Self {
            kernels: KernelSet::NATIVE,
            #[cfg(feature = "rayon")]
            threads: threads::Threads::ONE,
        }
    }

    /// Uses the fastest kernels that this processor can run, on the calling thread.
    #[cfg(feature = "std")]
    pub fn detect() -> Self {
        Self::new().using(KernelSet::detect())
    }

    /// Steps down to `kernels`, to compare sets. `None` unless those in use imply that they can run.
    pub const fn with_kernels(self, kernels: KernelSet) -> Option<Self> {
        if self.kernels.includes(kernels) { Some(self.using(kernels)) } else { None }
    }

    const fn using(mut self, kernels: KernelSet) -> Self {
        self.kernels = kernels;
        self
    }

    /// The kernels in use.
    pub const fn kernels(&self) -> KernelSet {
        self.kernels
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

impl Sealed for Cpu {}

impl Kernels for Cpu {
    type ConvKernel = ConvKernel;

    fn name(&self) -> &'static str {
        self.kernels.name()
    }

    fn alignment(&self) -> usize {
        self.kernels.alignment()
    }

    #[cfg(feature = "rayon")]
    fn threads(&self) -> usize {
        self.threads.count()
    }

    fn choose_conv(&self, conv: &BoundConv, weights: &CheckedWeights<'_>) -> (ConvKernel, BoundConv) {
        let (kernel, conv) = if cfg!(int8_vectors) {
            self.kernels.choose_conv(conv, weights)
        } else {
            ConvKernel::choose_without_vectors(self.kernels, conv, weights)
        };
        #[cfg(feature = "rayon")]
        let conv = threads::conv::attach(self.threads, &kernel, conv, weights);
        (kernel, conv)
    }
}

impl Execute for Cpu {
    host_memory!();

    fn pack_conv(
        &mut self,
        kernel: &ConvKernel,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        packed: ViewMut<'_, u8, 1>,
    ) -> Result<(), Error> {
        #[cfg(feature = "rayon")]
        if let Some(cut) = conv.cut() {
            return threads::conv::pack(cut, kernel, conv, weights, packed);
        }
        kernel.pack_if::<{ cfg!(int8_vectors) }>(conv, weights, packed)
    }

    #[inline(always)]
    fn run_conv(&mut self, kernel: &ConvKernel, call: ConvCall<'_, Host>) -> Result<(), Error> {
        #[cfg(feature = "rayon")]
        if let Some(cut) = call.bound().cut() {
            return threads::conv::run(*self, cut, kernel, &call);
        }
        completed("conv", kernel.run(self, call))
    }
}
