//! The list of instruction sets, and how a program finds the best.

use core::fmt;

use crate::kernel::isa;
use crate::kernel::isa::set::CRequirement;
use crate::kernel::nest::row::ConvKernel;

macro_rules! sets {
    ($($(#[$doc:meta])* $variant:ident => $folder:ident,)*) => {
        /// The kernels written for one instruction set. They all give the same integers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum KernelSet {
            $($(#[$doc])* $variant,)*
        }

        /// A module for each convolution kernel of every set, which generated code names.
        pub mod kernels {
            $(pub use crate::kernel::isa::$folder::table::*;)*
        }

        impl KernelSet {
            /// Every set, whether or not this build can run it.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The fastest set that every processor of this build's target can run.
            pub const NATIVE: Self = $(if isa::$folder::SET.is_native { Self::$variant } else)* { Self::Portable };
        }

        /// One field of a set's description. Reading only that keeps the others, and their kernels, out of an
        /// image.
        macro_rules! field {
            ($set:expr, $field:ident) => {
                match $set {
                    $(KernelSet::$variant => const { isa::$folder::SET.$field },)*
                }
            };
        }
    };
}

sets! {
    /// Plain Rust, for any processor.
    Portable => portable,
    /// Assembly for Arm's DSP extension: the `thumbv7em` targets (Cortex-M4 and M7), and Cortex-M33 and
    /// M35P if `target-cpu` names one.
    Dsp => dsp,
    /// Assembly for Arm's Helium extension: Cortex-M52, M55 and M85, if `target-cpu` names one.
    Helium => helium,
    /// Assembly in Thumb-1: Cortex-M0, M0+, M3 and M23, and any Armv8-M core that lacks the DSP extension.
    Armv6m => armv6m,
    /// For 32-bit RISC-V with a multiplier and 32 registers, such as the `riscv32imc` and `riscv32imac`
    /// targets.
    Rv32 => rv32,
    /// For x86-64 processors with AVX2 and FMA.
    Avx2 => avx2,
    /// For every 64-bit Arm processor, such as the Jetson Nano's Cortex-A57.
    Neon => neon,
    /// For 64-bit Arm processors with the dot-product extension, such as Jetson Orin's.
    NeonDot => neon_dot,
}

/// The routines of this build's microcontroller.
pub(super) type Routines = core::cfg_select! {
    kernels = "armv6m" => isa::armv6m::Routines,
    kernels = "dsp" => isa::dsp::Routines,
    kernels = "helium" => isa::helium::Routines,
    _ => isa::portable::Routines,
};

// The set whose vectors run the ops that have no rows.
#[cfg(int8_vectors)]
core::cfg_select! {
    target_arch = "x86_64" => {
        pub(super) use isa::avx2::{Floats, Int8};
        const VECTORS: KernelSet = KernelSet::Avx2;
    }
    _ => {
        pub(super) use isa::neon::{Floats, Int8};
        const VECTORS: KernelSet = KernelSet::Neon;
    }
}

impl KernelSet {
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

    /// The set's name in lower case.
    pub const fn name(self) -> &'static str {
        field!(self, name)
    }

    /// The processors that the set is for, in words.
    pub const fn cores(self) -> &'static str {
        field!(self, cores)
    }

    /// The cores whose best set it is, as rustc's `target-cpu` names them.
    #[doc(hidden)]
    pub const fn target_cpus(self) -> &'static [&'static str] {
        field!(self, target_cpus)
    }

    /// Whether a chip with one of its cores may or may not have an FPU.
    #[doc(hidden)]
    pub const fn has_optional_fpu(self) -> bool {
        field!(self, has_optional_fpu)
    }

    /// What a C program must be built for, beyond the target's architecture.
    #[doc(hidden)]
    pub const fn c_requirements(self) -> &'static [CRequirement] {
        field!(self, c_requirements)
    }

    pub(crate) const fn best_alignment(self) -> usize {
        field!(self, alignment)
    }

    #[inline(always)]
    pub(super) const fn conv_tables(self) -> &'static [&'static [ConvKernel]] {
        field!(self, convs)
    }

    /// Whether a processor that runs this set can run the one of that name too.
    #[doc(hidden)]
    pub const fn includes(self, name: &str) -> bool {
        let extended = field!(self, extends);
        each!(index < extended.len() => {
            if extended[index].eq_ignore_ascii_case(name) {
                return true;
            }
        });
        self.name().eq_ignore_ascii_case(name)
    }
}

impl fmt::Display for KernelSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::name(*self))
    }
}

/// A set that this processor can run. Kernels that need an extension rely on that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Processor(KernelSet);

impl Processor {
    pub(crate) const NATIVE: Self = Self(KernelSet::NATIVE);

    #[cfg(feature = "std")]
    pub(crate) fn detect() -> Self {
        Self(KernelSet::detect())
    }

    /// `None` unless the set in use implies that `set` can run.
    pub(crate) const fn stepping_down_to(self, set: KernelSet) -> Option<Self> {
        if self.0.includes(set.name()) { Some(Self(set)) } else { None }
    }

    pub(crate) const fn set(self) -> KernelSet {
        self.0
    }

    /// Whether [`Int8`] and [`Floats`] may be assumed.
    #[cfg(int8_vectors)]
    #[inline(always)]
    pub(super) fn has_vectors(self) -> bool {
        // A bit for each set, since even the smallest op asks.
        const SETS: u32 = {
            let mut bits = 0;
            each!(index < KernelSet::ALL.len() => { bits |= (KernelSet::ALL[index].includes(VECTORS.name()) as u32) << index });
            bits
        };
        SETS >> self.0 as u32 & 1 == 1
    }
}
