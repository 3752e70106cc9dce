//! The choice among the kernels for plain int8, and the memory that they need.

use core::fmt;

use super::format::Format;
use super::{Entry, Finish, LANES, Layer, Nest, Scales, depthwise, gemm, overlap_in_order};
use crate::backend::cpu::{armv6m, dsp, helium, portable, rv32};
use crate::call::Overlap;
use crate::op::{BoundConv, CheckedWeights, ConvCall, Needs};
use crate::{Host, KernelSet};

/// One of [`Cpu`](crate::Cpu)'s kernels for plain int8.
#[derive(Clone, Copy, Debug)]
pub struct Int8Kernel {
    pub(in crate::backend::cpu) set: KernelSet,
    pub(in crate::backend::cpu) nest: Nest,
    pub(in crate::backend::cpu) finish: Finish,
    pub(in crate::backend::cpu) scales: Scales,
    /// Resolved in `const`, so that an image links only the kernels that it names. `None` if this
    /// build cannot run the set.
    pub(super) entry: Option<Entry>,
}

impl Int8Kernel {
    /// The kernel with these traits.
    pub const fn new(set: KernelSet, nest: Nest, finish: Finish, scales: Scales) -> Self {
        let entry = match set {
            KernelSet::Portable => portable::entry(nest, finish),
            KernelSet::Dsp => dsp::entry(nest, finish),
            KernelSet::Helium => helium::entry(nest, finish, scales),
            KernelSet::Armv6m => armv6m::entry(nest, finish),
            KernelSet::Rv32 => rv32::entry(nest, finish),
            KernelSet::Avx2 | KernelSet::Neon | KernelSet::NeonDot => None,
        };
        Self { set, nest, finish, scales, entry }
    }

    /// The arguments of [`new`](Self::new), for the compiler to print.
    pub const fn parts(&self) -> (KernelSet, Nest, Finish, Scales) {
        (self.set, self.nest, self.finish, self.scales)
    }

    /// The fastest kernel that is exact for these weights.
    pub(super) fn choose(
        set: KernelSet,
        scales: Scales,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
    ) -> Self {
        let nest = if depthwise::suits(conv) {
            Nest::Depthwise
        } else if conv.output().layout().len() == conv.op().filters() {
            Nest::Gemv
        } else {
            Nest::Gemm
        };
        let tuned = match set {
            KernelSet::Portable | KernelSet::Avx2 | KernelSet::Neon | KernelSet::NeonDot => None,
            KernelSet::Dsp => dsp::choose(nest, scales, conv, weights),
            KernelSet::Helium => helium::choose(nest, scales, conv, weights),
            KernelSet::Armv6m => armv6m::choose(nest, conv, weights),
            KernelSet::Rv32 => rv32::choose(nest, conv, weights),
        };
        match tuned {
            Some((finish, scales)) => Self::new(set, nest, finish, scales),
            None => Self::new(KernelSet::Portable, nest, Finish::Sums, scales),
        }
    }

    pub(super) const fn attach(&self, conv: BoundConv) -> BoundConv {
        let scratch_words = match (self.nest, self.set) {
            (_, KernelSet::Helium) => helium::scratch_words(self.nest, &conv),
            (_, KernelSet::Armv6m) => armv6m::scratch_words(self.nest, &conv),
            (Nest::Depthwise, _) => 0,
            (Nest::Gemv, _) => gemm::single_words(&conv),
            (Nest::Gemm, KernelSet::Dsp) => dsp::tile_words(&conv),
            (Nest::Gemm, KernelSet::Rv32) => rv32::tile_words(&conv),
            (Nest::Gemm, _) => portable::tile_words(&conv),
        };
        let needs = Needs::new(Format::new(self, conv.op()).words() * 4, scratch_words * 4);
        conv.for_kernel(needs, [self.overlap(&conv)])
    }

    #[inline(never)]
    pub(super) fn run(&self, call: ConvCall<'_, Host>) -> Option<()> {
        self.entry?(&mut Layer::open(self, call)?)
    }

    const fn overlap(&self, conv: &BoundConv) -> Overlap {
        if matches!(self.set, KernelSet::Rv32) {
            return rv32::overlap(self.nest, conv);
        }
        let one_pass = match (self.nest, self.finish) {
            (Nest::Gemm | Nest::Gemv, _) => conv.op().groups == 1,
            (Nest::Depthwise, Finish::Sums) => true,
            (Nest::Depthwise, _) if matches!(self.set, KernelSet::Helium | KernelSet::Armv6m) => true,
            (Nest::Depthwise, _) => conv.op().groups.is_multiple_of(LANES),
        };
        if one_pass { overlap_in_order(conv, 1) } else { Overlap::Never }
    }
}

impl fmt::Display for Int8Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nest = match self.nest {
            Nest::Gemm => "gemm",
            Nest::Gemv => "gemv",
            Nest::Depthwise => "depthwise",
        };
        let finish = match self.finish {
            Finish::Sums => "",
            Finish::Fused => " fused",
            Finish::FusedRelu => " fused relu",
        };
        write!(f, "{} {nest}{finish}", self.set)
    }
}
