//! Offers the rows that accept a convolution, and runs the one that was chosen.

use super::{KernelSet, Processor};
use crate::kernel::isa::portable;
use crate::kernel::nest::row::{ConvKernel, Problem};
use crate::kernel::nest::spec::Scales;
use crate::op::{BoundConv, CheckedWeights, ConvCall};
use crate::{DType, Host};

/// A kernel `K` that can run a layer, and what it would cost.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<K> {
    /// The kernel.
    pub kernel: K,
    /// The layer, with the kernel's packed size, workspace and overlap.
    pub conv: BoundConv,
    /// A rough count, which only ranks the candidates for one layer.
    pub cycles: u64,
}

/// Each kernel that is exact for the layer, in the order of the tables.
fn offer_each<'a>(
    rows: impl Iterator<Item = &'a ConvKernel>,
    conv: &BoundConv,
    weights: &CheckedWeights<'_>,
    offer: &mut dyn FnMut(Candidate<ConvKernel>),
) {
    let problem = Problem::new(conv, weights);
    for kernel in rows.filter_map(|row| row.accepting(&problem)) {
        offer(Candidate { kernel, conv: kernel.attach(*conv), cycles: kernel.cycles(conv) });
    }
}

/// The first of those with the fewest cycles. A row is asked only if it would beat the best so far, since
/// accepting may read all the weights.
fn fastest<'a>(
    rows: impl Iterator<Item = &'a ConvKernel>,
    conv: &BoundConv,
    weights: &CheckedWeights<'_>,
) -> (ConvKernel, BoundConv) {
    let (problem, mut best) = (Problem::new(conv, weights), None::<ConvKernel>);
    for row in rows {
        if best.is_none_or(|best| row.cycles(conv) < best.cycles(conv)) {
            best = row.accepting(&problem).or(best);
        }
    }
    // Every set has rows for all the types that checked weights allow. This stand-in would refuse to pack.
    let kernel = best.unwrap_or(portable::table::portable_i8_direct_nx8::kernel(Scales::PerChannel));
    (kernel, kernel.attach(*conv))
}

impl KernelSet {
    /// Every convolution kernel that the set may choose, those that it falls back on included.
    #[doc(hidden)]
    #[inline(always)]
    pub fn conv_kernels(self) -> impl Iterator<Item = &'static ConvKernel> + Clone {
        self.conv_tables().iter().copied().flatten()
    }

    pub(crate) fn candidates(
        self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        offer: &mut dyn FnMut(Candidate<ConvKernel>),
    ) {
        offer_each(self.conv_kernels(), conv, weights, offer);
    }

    pub(crate) fn fastest_conv(
        self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
    ) -> (ConvKernel, BoundConv) {
        fastest(self.conv_kernels(), conv, weights)
    }
}

impl Processor {
    /// A build with no vectors reads only its own set's tables, so that firmware which prepares its own weights
    /// links no other set's packers. After stepping down it keeps the native kernels only for floats, which
    /// replace the portable ones in those tables.
    fn conv_kernels(self) -> impl Iterator<Item = &'static ConvKernel> {
        let tables = if cfg!(int8_vectors) {
            self.set().conv_tables()
        } else {
            const { KernelSet::NATIVE.conv_tables() }
        };
        let is_stepped_down = !cfg!(int8_vectors) && self.set() != KernelSet::NATIVE;
        tables.iter().copied().flatten().filter(move |row| {
            !is_stepped_down || row.set() == portable::SET.name || row.spec().input == DType::F32
        })
    }

    pub(crate) fn candidates(
        self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        offer: &mut dyn FnMut(Candidate<ConvKernel>),
    ) {
        offer_each(self.conv_kernels(), conv, weights, offer);
    }

    pub(crate) fn fastest_conv(
        self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
    ) -> (ConvKernel, BoundConv) {
        fastest(self.conv_kernels(), conv, weights)
    }

    /// `None` if this processor lacks the kernel's set.
    #[inline(always)]
    pub(crate) fn conv(self, kernel: &ConvKernel, call: ConvCall<'_, Host>) -> Option<()> {
        if cfg!(int8_vectors) && !self.set().includes(kernel.set()) {
            return None;
        }
        // SAFETY: a build with no vectors has entries only for sets that all its processors have.
        unsafe { kernel.run(call) }
    }
}
