//! Int8 on NEON, which has TFLite's first rounding as an instruction. The ways to multiply a dense
//! layer are in [`int8_products`](super::int8_products).

use core::arch::aarch64::*;
use core::arch::asm;

use bytemuck::must_cast as cast;

use super::int8_products::{Accumulators, LongMultiply, Multiply};
use crate::kernel::nest::vector_i8::LANES;
use crate::kernel::nest::vector_i8::nest::Layer;
use crate::kernel::nest::vector_i8::vectors::{Table, Vectors};

/// Proof that the processor has NEON, and whatever `M` needs.
#[derive(Clone, Copy)]
pub(crate) struct Neon<M>(pub(crate) M);

/// What every 64-bit Arm processor can run, on any weights.
pub(crate) type Baseline = Neon<LongMultiply<false>>;

impl Baseline {
    /// # Safety
    /// Nothing, since this file is built only for targets with NEON. It is `unsafe` as every set's is.
    #[inline(always)]
    pub(crate) unsafe fn assumed() -> Self {
        Self(LongMultiply)
    }
}

/// Adds products in pairs where they cannot overflow 16 bits.
pub(super) fn dense(layer: &Layer<'_>, scratch: &mut [i32]) -> Option<()> {
    if layer.has_lowest_weight() {
        layer.dense(Neon(LongMultiply::<false>), scratch)
    } else {
        layer.dense(Neon(LongMultiply::<true>), scratch)
    }
}

/// The multipliers of four lanes. A negative shift goes right.
#[derive(Clone, Copy)]
pub(crate) struct Factors {
    mantissas: int32x4_t,
    left: int32x4_t,
    right: int32x4_t,
}

impl<M: Multiply> Vectors for Neon<M> {
    type Accumulators = Accumulators;
    type Factors = [Factors; 4];
    /// The zero point in 16 bits, and the limits in 8.
    type OutputRange = (int16x8_t, [int8x16_t; 2]);
    type Value = i8;
    type Step = M::Step;
    type Weights = M::Weights;

    #[inline(always)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.enable(work)
    }

    #[inline(always)]
    fn load(self, accs: &[i32; LANES]) -> Accumulators {
        cast(*accs)
    }

    #[inline(always)]
    fn widen(self, values: [i8; LANES], zero_point: i8, factor: i32) -> Accumulators {
        // SAFETY: `self` proves NEON.
        unsafe {
            let (values, zero_point) = (cast(values), vdupq_n_s8(zero_point));
            let (low, high) =
                (vsubl_s8(vget_low_s8(values), vget_low_s8(zero_point)), vsubl_high_s8(values, zero_point));
            let halves = [vget_low_s16(low), vget_high_s16(low), vget_low_s16(high), vget_high_s16(high)];
            four(|index| vmulq_n_s32(vmovl_s16(halves[index]), factor))
        }
    }

    #[inline(always)]
    fn add(self, a: Accumulators, b: Accumulators) -> Accumulators {
        // SAFETY: `self` proves NEON.
        four(|index| unsafe { vaddq_s32(a[index], b[index]) })
    }

    #[inline(always)]
    fn subtract(self, a: Accumulators, b: Accumulators) -> Accumulators {
        // SAFETY: `self` proves NEON.
        four(|index| unsafe { vsubq_s32(a[index], b[index]) })
    }

    #[inline(always)]
    fn multiply(self, a: Accumulators, b: Accumulators) -> Accumulators {
        // SAFETY: `self` proves NEON.
        four(|index| unsafe { vmulq_s32(a[index], b[index]) })
    }

    #[inline(always)]
    fn whole_parts(self, sums: Accumulators, fraction_bits: u32, least: i32) -> Option<Accumulators> {
        // SAFETY: `self` proves NEON.
        unsafe {
            let (mask, shift) = (vdupq_n_s32(!(-1 << fraction_bits)), vdupq_n_s32(-(fraction_bits as i32)));
            let [a, b, c, d] = four(|index| vandq_s32(sums[index], mask));
            let smallest = vminvq_s32(vminq_s32(vminq_s32(a, b), vminq_s32(c, d)));
            (smallest >= least).then_some(four(|index| vshlq_s32(sums[index], shift)))
        }
    }

    #[inline(always)]
    fn dense<const P: usize>(self, accs: &mut [Accumulators; P], values: [M::Step; P], weights: &M::Weights) {
        self.0.multiply(accs, values, weights);
    }

    #[inline(always)]
    fn reorder<const P: usize>(self, accs: &mut [Accumulators; P]) {
        self.0.reorder(accs);
    }

    #[inline(always)]
    fn depthwise(
        self,
        mut accs: Accumulators,
        taps: [[i16; LANES]; 2],
        weights: &[i16; 2 * LANES],
    ) -> Accumulators {
        let (values, weights): ([int16x8_t; 4], [int16x8_t; 4]) = (cast(taps), cast(*weights));
        each!(index < 4 => {
            let first = index % 2 * 2;
            // SAFETY: `self` proves NEON, and the code touches only its operands. It is not `pure`, so that
            // it stays in order: with every pixel's loads ahead of it, accumulators would spill.
            unsafe {
                asm!(
                    "smlal {low:v}.4s, {values:v}.4h, {weights:v}.4h",
                    "smlal2 {high:v}.4s, {values:v}.8h, {weights:v}.8h",
                    low = inout(vreg) accs[first],
                    high = inout(vreg) accs[first + 1],
                    values = in(vreg) values[index],
                    weights = in(vreg) weights[index],
                    options(nomem, nostack, preserves_flags),
                );
            }
        });
        accs
    }

    #[inline(always)]
    fn repeat_weights(self, pair: [i16; 2]) -> [i16; 2 * LANES] {
        cast([[pair[0]; LANES], [pair[1]; LANES]])
    }

    #[inline(always)]
    fn factors<const RELU: bool>(self, table: &Table) -> Self::Factors {
        let [_, mantissas, left, right]: [Accumulators; 4] = cast(*table);
        four(|index| Factors {
            mantissas: mantissas[index],
            left: left[index],
            // SAFETY: `self` proves NEON.
            right: unsafe { vnegq_s32(right[index]) },
        })
    }

    #[inline(always)]
    fn scale<const RELU: bool>(self, mut accs: Accumulators, factors: &Self::Factors) -> Accumulators {
        each!(index < 4 => {
            let (accs, Factors { mantissas, left, right }) = (&mut accs[index], factors[index]);
            // SAFETY: `self` proves NEON.
            unsafe {
                let product = vqrdmulhq_s32(if RELU { *accs } else { vshlq_s32(*accs, left) }, mantissas);
                // The shift rounds ties up. One less, where a negative number is shifted, makes that away
                // from zero.
                let lowered =
                    if RELU { product } else { vsraq_n_s32::<31>(product, vandq_s32(product, right)) };
                *accs = vrshlq_s32(lowered, right);
            }
        });
        accs
    }

    #[inline(always)]
    fn range(self, [zero_point, min, max]: [i8; 3]) -> Self::OutputRange {
        (cast([i16::from(zero_point); 8]), [cast([min; 16]), cast([max; 16])])
    }

    #[inline(always)]
    fn narrow(self, [a, b, c, d]: Accumulators, (zero_point, [min, max]): Self::OutputRange) -> [i8; LANES] {
        // SAFETY: `self` proves NEON.
        unsafe {
            let low = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(a), b), zero_point);
            let high = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(c), d), zero_point);
            cast(vminq_s8(vmaxq_s8(vqmovn_high_s16(vqmovn_s16(low), high), min), max))
        }
    }
}

/// As `array::from_fn`, but sure to be inlined.
#[inline(always)]
fn four<T>(element: impl Fn(usize) -> T) -> [T; 4] {
    [element(0), element(1), element(2), element(3)]
}
