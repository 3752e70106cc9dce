//! What a backend implements.

use crate::kernel::registry::Candidate;
use crate::op::*;
use crate::sealed::Sealed;
use crate::{Element, Error, ErrorKind, Memory, View, ViewMut};

/// Decides which kernel runs an op and what memory it needs, without running anything. That is all
/// a planner asks, so a compiler can plan for a `KernelSet` that its own machine cannot run.
pub trait Kernels: Sealed {
    /// Names one of the convolution kernels.
    type ConvKernel: Copy + core::fmt::Display + Send + Sync + 'static;

    /// Whether a model may keep its weights and activations in `f16`. Its convolutions are then [fused](FusedConv) ones.
    const COMPUTES_IN_HALF: bool = false;

    /// The name of this set of kernels. A plan made for one name runs on no other.
    fn name(&self) -> &'static str;

    /// Where a plan starts its tensors and weights. Any alignment that suits the elements gives the
    /// right results, and this one the most speed.
    fn alignment(&self) -> usize {
        Needs::ALIGNMENT
    }

    /// The most threads that share an op. A plan made for one number runs on no other.
    fn threads(&self) -> usize {
        1
    }

    /// Whether ops that share no memory may run at once, so that a plan should keep its branches' tensors apart.
    fn runs_branches_at_once(&self) -> bool {
        false
    }

    /// Picks the fastest kernel, and gives `conv` back with that kernel's needs recorded.
    fn choose_conv(&self, conv: &BoundConv, weights: &CheckedWeights<'_>) -> (Self::ConvKernel, BoundConv);

    /// Offers every kernel that can run `conv`, for a scheduler to choose among. There is at least one.
    fn offer_convs(
        &self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        offer: &mut dyn FnMut(Candidate<Self::ConvKernel>),
    ) {
        let (kernel, conv) = self.choose_conv(conv, weights);
        offer(Candidate { kernel, conv, cycles: 0 });
    }

    /// Which rewrites of a model pay on these kernels.
    fn fusion(&self) -> Fusion {
        Fusion::default()
    }

    /// Whether `chain` takes less time than its ops would apart.
    fn gains_by_chain(&self, _chain: &BoundChain) -> bool {
        true
    }

    /// Picks a kernel that does all of `conv`, if there is one, and gives `conv` back with that kernel's needs.
    fn choose_fused_conv(
        &self,
        _conv: &BoundFusedConv,
        _weights: &CheckedWeights<'_>,
    ) -> Option<(Self::ConvKernel, BoundFusedConv)> {
        None
    }
}

/// What a scheduler may do to a model for a set of [`Kernels`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fusion {
    /// Store whatever constants alone determine, even where that takes more memory than computing it.
    pub constants: bool,
    /// Offer it each convolution with the ops that follow, as a [`FusedConv`].
    pub epilogues: bool,
    /// Join elementwise ops into a [`Chain`].
    pub chains: bool,
    /// Make one layer of those that read the same input, such as an attention's Q, K and V.
    pub siblings: bool,
}

/// A backend's memory and queue, and its prepared convolutions. It runs every other op through [`Run`] or
/// [`RunGeneric`].
///
/// Safe code can pair a call with the wrong types or kernel, or hand it to another op that takes its type, as a
/// gather's to a scatter. So a backend trusts C1 to C3, and checks whatever else it relies on.
pub trait Execute: Kernels + Sized {
    /// Where this backend's tensors live.
    type Memory: Memory;
    /// Why a call failed.
    type Error: From<Error> + core::error::Error + Send + Sync + 'static;
    /// What [`replay`](Self::replay) keeps between runs.
    type Recording: Default + Send;

    /// Does `work`, or what it did before with this recording and these buffers.
    ///
    /// # Safety
    /// With one recording and equal `buffers`, `work` always makes the same calls: ops alone, on nothing
    /// but the tensors that `buffers` are the addresses of. Those are borrowed now, as the ops need them.
    unsafe fn replay(
        &mut self,
        _recording: &mut Self::Recording,
        _buffers: impl Iterator<Item = <Self::Memory as Memory>::Address> + Clone,
        work: impl FnOnce(&mut Self) -> Outcome<Self>,
    ) -> Outcome<Self> {
        work(self)
    }

    /// Waits for queued work, and reports its first failure.
    fn finish(&mut self) -> Outcome<Self>;
    /// `to` is contiguous and as long as `values`.
    fn upload<T: Element>(&mut self, to: ViewMut<'_, T, 1, Self::Memory>, values: &[T]) -> Outcome<Self>;
    /// `from` is contiguous and as long as `values`.
    fn download<T: Element>(&mut self, from: View<'_, T, 1, Self::Memory>, values: &mut [T])
    -> Outcome<Self>;

    /// Writes the weights as `kernel` reads them. `packed` has the length that it needs.
    fn pack_conv(
        &mut self,
        kernel: &Self::ConvKernel,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        packed: ViewMut<'_, u8, 1, Self::Memory>,
    ) -> Outcome<Self>;

    /// Runs a convolution whose weights were packed for `kernel`.
    fn run_conv(&mut self, kernel: &Self::ConvKernel, call: ConvCall<'_, Self::Memory>) -> Outcome<Self>;

    /// Runs a fused convolution whose weights were packed for `kernel`, as those of the [unfused](BoundFusedConv::unfused) one.
    fn run_fused_conv(
        &mut self,
        _kernel: &Self::ConvKernel,
        _call: FusedConvCall<'_, Self::Memory>,
    ) -> Outcome<Self> {
        Err(Error::new("conv", ErrorKind::WrongKernel).into())
    }

    /// From now on, a result that is too large for an `f16` output is a fault of the operator with this name and index.
    /// With `None` it is only infinite, as IEEE 754 has it.
    fn blame_overflow(&mut self, _operator: Option<(&'static str, usize)>) {}
}

/// A backend that runs the op `O`. Dispatch is static, so an image links only the ops that it calls.
pub trait Run<O: Op>: Execute {
    /// Runs or queues the call.
    fn run(&mut self, call: CallOf<'_, O, Self::Memory>) -> Outcome<Self>;
}

/// As [`Run`], for a [`GenericOp`].
pub trait RunGeneric<O: Signature>: Execute {
    /// Runs or queues the call, on elements of the types `T`.
    fn run_generic<T>(&mut self, op: O, call: CallOf<'_, O, Self::Memory>) -> Outcome<Self>
    where
        O: GenericOp<T>;
}

macro_rules! run_all {
    (Op { $($op:ident => $_method:ident $_inputs:tt: <$_geometry:ty, $_count:literal, $_rank:tt>, $_cpu:ident;)* }
     GenericOp { $($generic:ident => $_name:ident: <$_bound:ty, $_arity:literal, $_axes:tt>;)* }) => {
        /// A backend that runs every op in the list.
        pub trait RunAll: Execute $(+ Run<$op>)* $(+ RunGeneric<$generic>)* {}

        impl<B: Execute $(+ Run<$op>)* $(+ RunGeneric<$generic>)*> RunAll for B {}
    };
}

crate::for_each_op!(run_all);

/// What a call on backend `B` gives.
pub type Outcome<B> = Result<(), <B as Execute>::Error>;
