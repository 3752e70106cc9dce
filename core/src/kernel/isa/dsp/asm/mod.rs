//! The assembly. Each routine takes one struct by value: the ABI puts its first four words in
//! registers and the rest on the stack, so pushing those four makes it a frame to keep loop state in.
//!
//! Cycle counts are for a Cortex-M4 with no wait states, where `n` loads in a row take `n + 1`.

/// Starts a naked function, which does not see `target-cpu`. Only on Armv8-M is the extension optional.
#[cfg(armv8m)]
macro_rules! enable_dsp {
    () => {
        ".cpu cortex-m33"
    };
}

#[cfg(not(armv8m))]
macro_rules! enable_dsp {
    () => {
        ""
    };
}

/// Comes before a panel's `load_scaling`s. For `RELU`, the addend in r3 is the same in every lane.
macro_rules! begin_requantize {
    () => {
        ".if {mode} == {RELU}
         movs r3, #64
         .endif"
    };
}

/// Loads a lane's mantissa, addend and shift into r2, r3 and r4, from the scalings at `$base`.
#[rustfmt::skip]
macro_rules! load_scaling {
    ($base:literal, $lane:literal) => {
        concat!(
            "ldr r2, [", $base, ", #4 * ", $lane, "]\n",
            "ldrb r4, [", $base, ", #16 + ", $lane, "]\n",
            ".if {mode} == {SIGNED}\n",
            "ldr r3, [sp, #{rounding}]\n",
            "lsls r3, r4\n",
            "adds r3, #64\n",
            ".endif\n",
        )
    };
}

/// Requantises and stores `$acc`, as `scaling` derives it. For `SIGNED`, the N flag must hold the
/// accumulator's sign.
#[rustfmt::skip]
macro_rules! requantize {
    ($acc:literal, $output:literal, $lane:literal) => {
        concat!(
            "smmla ", $acc, ", ", $acc, ", r2, r3\n",
            ".if {mode} == {SIGNED}\n",
            "it mi\n",
            "submi ", $acc, ", #128\n",
            ".endif\n",
            "asrs ", $acc, ", ", $acc, ", r4\n",
            ".if {mode} == {RELU}\n",
            "subs ", $acc, ", #255\n",
            ".endif\n",
            "ssat ", $acc, ", #8, ", $acc, ", asr #1\n",
            "strb ", $acc, ", [", $output, ", #", $lane, "]\n",
        )
    };
}

pub(super) mod depthwise;
#[cfg(float_kernels)]
pub(super) mod floats;
pub(super) mod gates;
pub(super) mod gemm;
pub(super) mod gemv;
pub(super) mod max;
pub(super) mod mixed;
pub(super) mod rows;

/// Starts from zero and stores the accumulators of one panel as they are.
pub(super) const ACC32: u8 = 0;
/// Requantises, rounding negative accumulators exactly.
pub(super) const SIGNED: u8 = 1;
/// Requantises, where every negative accumulator gives the lowest.
pub(super) const RELU: u8 = 2;

/// What a routine's `rounding` holds: the output's zero point and a half, in halves.
pub(super) const fn rounding(zero_point: i8) -> i32 {
    2 * zero_point as i32 + 1
}

/// The bytes of saved registers between the stack pointer and the frame.
const SAVED: usize = 9 * 4;
