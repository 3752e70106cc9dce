//! The instruction sets that have kernels.

use core::fmt;

use super::ConvKernel;
use crate::backend::Kernels;
use crate::op::{BoundConv, CheckedWeights, Needs};
use crate::sealed::Sealed;

/// The kernels written for one instruction set. They all give the same integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum KernelSet {
    /// Plain Rust, for any processor.
    Portable,
    /// Assembly for Arm's DSP extension: the `thumbv7em` targets (Cortex-M4 and M7), and Cortex-M33 and
    /// M35P if `target-cpu` names one.
    Dsp,
    /// Assembly for Arm's Helium extension: Cortex-M52, M55 and M85, if `target-cpu` names one.
    Helium,
    /// Assembly in Thumb-1: Cortex-M0, M0+, M3 and M23, and any Armv8-M core that lacks the DSP extension.
    Armv6m,
    /// For 32-bit RISC-V with a multiplier and 32 registers, such as the `riscv32imc` and `riscv32imac` targets.
    Rv32,
    /// For x86-64 processors with AVX2 and FMA.
    Avx2,
    /// For every 64-bit Arm processor, such as the Jetson Nano's Cortex-A57.
    Neon,
    /// For 64-bit Arm processors with the dot-product extension, such as Jetson Orin's.
    NeonDot,
}

impl KernelSet {
    /// The fastest set that every processor of this build's target can run.
    pub const NATIVE: Self = if cfg!(kernels = "dsp") {
        Self::Dsp
    } else if cfg!(kernels = "helium") {
        Self::Helium
    } else if cfg!(kernels = "armv6m") {
        Self::Armv6m
    } else if cfg!(kernels = "rv32") {
        Self::Rv32
    } else if cfg!(kernels = "avx2") {
        Self::Avx2
    } else if cfg!(kernels = "neon") {
        Self::Neon
    } else if cfg!(kernels = "neon-dot") {
        Self::NeonDot
    } else {
        Self::Portable
    };

    /// Every set, whether or not this build can run it.
    pub const ALL: &'static [Self] = &[
        Self::Portable,
        Self::Dsp,
        Self::Helium,
        Self::Armv6m,
        Self::Rv32,
        Self::Avx2,
        Self::Neon,
        Self::NeonDot,
    ];

    /// The fastest set that this processor can run.
    #[cfg(feature = "std")]
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        if std::is_x86_feature_detected!("avx2") && std::is_x86_feature_detected!("fma") {
            return Self::Avx2;
        }
        #[cfg(target_arch = "aarch64")]
        if Self::NATIVE == Self::Neon && std::arch::is_aarch64_feature_detected!("dotprod") {
            return Self::NeonDot;
        }
        Self::NATIVE
    }

    /// Whether a processor that runs this set can run `other` too.
    pub(super) const fn includes(self, other: Self) -> bool {
        self as u8 == other as u8
            || matches!((self, other), (_, Self::Portable) | (Self::NeonDot, Self::Neon))
    }

    /// Whether it has the kernels of `int8_vectors` and `float_vectors`.
    #[inline(always)]
    pub(super) const fn has_vectors(self) -> bool {
        matches!(self, Self::Avx2 | Self::Neon | Self::NeonDot)
    }

    /// The set's name in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Dsp => "dsp",
            Self::Helium => "helium",
            Self::Armv6m => "armv6m",
            Self::Rv32 => "rv32",
            Self::Avx2 => "avx2",
            Self::Neon => "neon",
            Self::NeonDot => "neon-dot",
        }
    }

    /// The processors that the set is for, in words.
    pub const fn cores(self) -> &'static str {
        match self {
            Self::Portable => "any processor",
            Self::Dsp => "Cortex-M4, M7, M33 and M35P",
            Self::Helium => "Cortex-M52, M55 and M85",
            Self::Armv6m => "Cortex-M0, M0+, M3 and M23",
            Self::Rv32 => "32-bit RISC-V with a multiplier",
            Self::Avx2 => "x86-64 with AVX2 and FMA",
            Self::Neon => "64-bit Arm",
            Self::NeonDot => "64-bit Arm with the dot product",
        }
    }
}

impl fmt::Display for KernelSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::name(*self))
    }
}

impl Sealed for KernelSet {}

impl Kernels for KernelSet {
    type ConvKernel = ConvKernel;

    fn name(&self) -> &'static str {
        Self::name(*self)
    }

    /// A vector that straddles two cache lines takes two loads.
    fn alignment(&self) -> usize {
        if self.has_vectors() { 64 } else { Needs::ALIGNMENT }
    }

    fn choose_conv(&self, conv: &BoundConv, weights: &CheckedWeights<'_>) -> (ConvKernel, BoundConv) {
        ConvKernel::choose(*self, conv, weights)
    }
}
