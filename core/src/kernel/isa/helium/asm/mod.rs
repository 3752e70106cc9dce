//! The assembly.
//!
//! A Cortex-M55 has three vector units: memory, multiply and integer. An instruction takes one cycle
//! if the one before it used another unit, and otherwise two, so the routines take them in turns and
//! put scalar work in the gaps. Loads that widen and stores that narrow need a base among r0 to r7.
//!
//! A chip faults on a `vldrw`, `vldrh`, `vstrw` or `vstrh` that is not aligned to its element. So these take
//! only typed pointers, such as the `*const i32` of packed weights, and step by whole elements. Data at any
//! offset goes through `vldrb` and `vstrb`. The M55's tests check each access.

/// Scales the accumulators in `$accs` as `Multiplier::apply` does, by the scaling at `$at`, which it passes.
///
/// `vrshl` rounds ties upwards, so a negative value first loses one, in the lanes that shift right:
/// `vqdmlah` by 1 adds a sign. `{relu}` leaves that out, since such values give the lowest output anyway.
/// The flags are kept.
#[rustfmt::skip]
macro_rules! scale {
    ($accs:literal, $at:literal, $spare_vector:literal, $spare:literal) => {
        concat!(
            ".if {relu} == 0\n",
            "vldrb.s32 ", $spare_vector, ", [", $at, "], #4\n",
            "vshl.s32 ", $accs, ", ", $accs, ", ", $spare_vector, "\n",
            ".endif\n",
            "vldrw.u32 ", $spare_vector, ", [", $at, "], #16\n",
            "vqrdmulh.s32 ", $accs, ", ", $accs, ", ", $spare_vector, "\n",
            ".if {relu} == 0\n",
            "vldrb.s32 ", $spare_vector, ", [", $at, "]\n",
            "vand ", $spare_vector, ", ", $spare_vector, ", ", $accs, "\n",
            "mov.w ", $spare, ", #1\n",
            "vqdmlah.s32 ", $accs, ", ", $spare_vector, ", ", $spare, "\n",
            ".endif\n",
            "vldrb.s32 ", $spare_vector, ", [", $at, "], #4\n",
            "vrshl.s32 ", $accs, ", ", $accs, ", ", $spare_vector, "\n",
        )
    };
}

/// Loads the [`OutputRange`] in the frame at `$frame`: the limits into lanes of `$bits` in q6 and q7, and
/// the zero point into `$zero_point`.
#[rustfmt::skip]
macro_rules! load_range {
    ($frame:literal, $bits:literal, $zero_point:literal) => {
        concat!(
            "ldr ", $zero_point, ", [", $frame, ", #{range} + 4]\n",
            "vdup.", $bits, " q6, ", $zero_point, "\n",
            "ldr ", $zero_point, ", [", $frame, ", #{range} + 8]\n",
            "vdup.", $bits, " q7, ", $zero_point, "\n",
            "ldr ", $zero_point, ", [", $frame, ", #{range}]\n",
        )
    };
}

/// Scales `$values` by a [`Scaling`] that is in three registers.
#[rustfmt::skip]
macro_rules! scale_by {
    ($values:literal, $mantissa:literal, $adds_sign:literal, $exponent:literal) => {
        concat!(
            "vqrdmulh.s32 ", $values, ", ", $values, ", ", $mantissa, "\n",
            "vqdmlah.s32 ", $values, ", ", $values, ", ", $adds_sign, "\n",
            "vrshl.s32 ", $values, ", ", $exponent, "\n",
        )
    };
}

/// Widens the next four elements at `$from`, which have `{bytes}` each.
#[rustfmt::skip]
macro_rules! load_next {
    ($values:literal, $from:literal) => {
        concat!(
            ".if {bytes} == 1\n", "vldrb.s32 ", $values, ", [", $from, "], #4\n",
            ".else\n", "vldrh.s32 ", $values, ", [", $from, "], #8\n",
            ".endif\n",
        )
    };
}

/// The reverse of `load_next`.
#[rustfmt::skip]
macro_rules! store_next {
    ($values:literal, $to:literal) => {
        concat!(
            ".if {bytes} == 1\n", "vstrb.32 ", $values, ", [", $to, "], #4\n",
            ".else\n", "vstrh.32 ", $values, ", [", $to, "], #8\n",
            ".endif\n",
        )
    };
}

pub(super) mod add;
pub(super) mod depthwise;
mod fill;
#[cfg(float_kernels)]
pub(super) mod floats;
pub(super) mod gates;
pub(super) mod gather;
pub(super) mod gemm;
pub(super) mod max;
pub(super) mod mixed;
pub(super) mod pool;
pub(super) mod product;
pub(super) mod sliding;
pub(super) mod units;

pub(super) use fill::{copy, fill, ramp};

use crate::kernel::nest::int8::format::Header;
use crate::quant::Multiplier;

/// A multiplier that does not shift left.
#[repr(C)]
pub(crate) struct Scaling {
    mantissa: i32,
    /// 1 if there is a shift, whose ties must then round away from zero.
    adds_sign: i32,
    exponent: i32,
}

impl From<Multiplier> for Scaling {
    #[inline(always)]
    fn from(Multiplier { mantissa, exponent }: Multiplier) -> Self {
        Self { mantissa, adds_sign: (exponent < 0).into(), exponent }
    }
}

/// The output's zero point and limits.
#[repr(C)]
pub(super) struct OutputRange {
    zero_point: i32,
    min: i32,
    max: i32,
}

impl OutputRange {
    #[inline(always)]
    pub(super) fn new<T: Into<i32>>(zero_point: T, min: T, max: T) -> Self {
        Self { zero_point: zero_point.into(), min: min.into(), max: max.into() }
    }
}

impl From<Header> for OutputRange {
    #[inline(always)]
    fn from(header: Header) -> Self {
        Self::new(header.output_zero_point, header.clamp.min, header.clamp.max)
    }
}
