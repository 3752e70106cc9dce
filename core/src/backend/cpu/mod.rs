//! The backend that runs the tuned kernels of [`kernel`](crate::kernel).

mod run;
#[cfg(feature = "rayon")]
pub(super) mod threads;

#[cfg(float_vectors)]
use super::Fusion;
use super::host::host_memory;
use super::{Execute, Kernels};
use crate::call::completed;
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::registry::{Candidate, KernelSet, Processor};
#[cfg(float_vectors)]
use crate::op::{BoundChain, BoundFusedConv, FusedConvCall};
use crate::op::{BoundConv, CheckedWeights, ConvCall};
use crate::sealed::Sealed;
use crate::{Error, Host, ViewMut};

/// The fast backend for the processor that the program runs on.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    processor: Processor,
    #[cfg(feature = "rayon")]
    threads: threads::Threads,
}

impl Cpu {
    /// Uses [`KernelSet::NATIVE`], on the calling thread.
    #[inline]
    pub const fn new() -> Self {
        Self {
            processor: Processor::NATIVE,
            #[cfg(feature = "rayon")]
            threads: threads::Threads::ONE,
        }
    }

    /// Uses the fastest kernels that this processor can run, on the calling thread.
    #[cfg(feature = "std")]
    #[inline]
    pub fn detect() -> Self {
        let mut cpu = Self::new();
        cpu.processor = Processor::detect();
        cpu
    }

    /// What the methods of tensors run on: `detect` where there is one.
    #[inline(always)]
    pub(crate) fn for_methods() -> Self {
        core::cfg_select! {
            feature = "std" => { Self::detect() }
            _ => { Self::new() }
        }
    }

    /// Steps down to `kernels`, to compare sets. `None` unless those in use, or `detect`, show
    /// that they can run.
    pub const fn with_kernels(mut self, kernels: KernelSet) -> Option<Self> {
        let Some(processor) = self.processor.stepping_down_to(kernels) else { return None };
        self.processor = processor;
        Some(self)
    }

    /// The kernels in use.
    pub const fn kernels(&self) -> KernelSet {
        self.processor.set()
    }
}

#[cfg(feature = "rayon")]
impl Cpu {
    /// As [`detect`](Self::detect), but large ops run on up to `threads` threads: the calling one, and
    /// others from rayon's current pool. 0 means as many as that pool has. The results are those of one
    /// thread, bit for bit.
    ///
    /// Prepare and plan with this backend, since it needs more memory than one thread does. The other
    /// threads wait a fraction of a millisecond for the next op before they go back to the pool.
    ///
    /// If the system refuses rayon the threads of its global pool, each op that would be shared fails with
    /// [`ErrorKind::NoThreads`](crate::ErrorKind::NoThreads), and so does a model's run that has such an op.
    pub fn threaded(threads: usize) -> Self {
        Self { threads: threads::Threads::new(threads), ..Self::detect() }
    }

    /// Cuts even the smallest op, so that tests need no large ones.
    #[doc(hidden)]
    pub const fn sharing_everything(self) -> Self {
        Self { threads: self.threads.sharing_everything(), ..self }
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
        self.kernels().name()
    }

    fn alignment(&self) -> usize {
        self.kernels().alignment()
    }

    #[cfg(feature = "rayon")]
    fn threads(&self) -> usize {
        self.threads.count()
    }

    fn choose_conv(&self, conv: &BoundConv, weights: &CheckedWeights<'_>) -> (ConvKernel, BoundConv) {
        let (kernel, conv) = self.processor.fastest_conv(conv, weights);
        #[cfg(feature = "rayon")]
        let conv = threads::conv::attach(self.threads, &kernel, conv, weights);
        (kernel, conv)
    }

    fn offer_convs(
        &self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        offer: &mut dyn FnMut(Candidate<ConvKernel>),
    ) {
        self.processor.candidates(conv, weights, &mut |candidate| {
            #[cfg(feature = "rayon")]
            let candidate = Candidate {
                conv: threads::conv::attach(self.threads, &candidate.kernel, candidate.conv, weights),
                ..candidate
            };
            offer(candidate);
        });
    }

    /// Only what keeps every bit. Constants would be computed by `Reference`, whose functions round otherwise.
    #[cfg(float_vectors)]
    fn fusion(&self) -> Fusion {
        let fuses = self.processor.has_vectors();
        Fusion { epilogues: fuses, chains: fuses, ..Fusion::default() }
    }

    #[cfg(float_vectors)]
    fn gains_by_chain(&self, chain: &BoundChain) -> bool {
        self.processor.gains_by_chain(chain)
    }

    #[cfg(float_vectors)]
    fn choose_fused_conv(
        &self,
        conv: &BoundFusedConv,
        weights: &CheckedWeights<'_>,
    ) -> Option<(ConvKernel, BoundFusedConv)> {
        self.processor.with_epilogue(conv, || {
            let (kernel, alone) = self.choose_conv(&conv.unfused().ok()?, weights);
            let conv = conv.needing(alone.needs());
            #[cfg(feature = "rayon")]
            if let Some(cut) = alone.cut() {
                return Some((kernel, threads::conv::attach_fused(cut, &kernel, conv)?));
            }
            Some((kernel, conv))
        })
    }
}

impl Sealed for KernelSet {}

impl Kernels for KernelSet {
    type ConvKernel = ConvKernel;

    fn name(&self) -> &'static str {
        Self::name(*self)
    }

    fn alignment(&self) -> usize {
        self.best_alignment()
    }

    fn choose_conv(&self, conv: &BoundConv, weights: &CheckedWeights<'_>) -> (ConvKernel, BoundConv) {
        self.fastest_conv(conv, weights)
    }

    fn offer_convs(
        &self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        offer: &mut dyn FnMut(Candidate<ConvKernel>),
    ) {
        self.candidates(conv, weights, offer);
    }
}

impl Execute for Cpu {
    host_memory!();

    type Recording = core::cfg_select! { feature = "rayon" => threads::Recording, _ => () };

    #[cfg(feature = "rayon")]
    unsafe fn replay(
        &mut self,
        recording: &mut threads::Recording,
        buffers: impl Iterator<Item = *mut u8> + Clone,
        work: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let threads = self.threads;
        // SAFETY: the caller's promise.
        unsafe { threads.replay(recording, buffers, || work(self)) }
    }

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
        kernel.pack(conv, weights, packed)
    }

    #[inline(always)]
    fn run_conv(&mut self, kernel: &ConvKernel, call: ConvCall<'_, Host>) -> Result<(), Error> {
        #[cfg(feature = "rayon")]
        if self.threads.count() > 1 || call.bound().cut().is_some() {
            return threads::conv::run(self.threads, self.processor, kernel, call);
        }
        completed("conv", self.processor.conv(kernel, call))
    }

    #[cfg(float_vectors)]
    fn run_fused_conv(&mut self, kernel: &ConvKernel, call: FusedConvCall<'_, Host>) -> Result<(), Error> {
        #[cfg(feature = "rayon")]
        if self.threads.count() > 1 || call.bound().cut().is_some() {
            return threads::conv::run_fused(self.threads, self.processor, kernel, call);
        }
        completed("conv", self.processor.fused_conv(kernel, call))
    }
}
