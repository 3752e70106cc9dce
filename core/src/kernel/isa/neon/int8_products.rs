//! The inner step of a dense int8 layer, which a set that extends this one may replace.

use core::arch::aarch64::*;
use core::arch::asm;

use bytemuck::{Pod, must_cast as cast};

/// One pixel's accumulators.
pub(crate) type Accumulators = [int32x4_t; 4];

/// The parts of [`Vectors`](crate::kernel::nest::vector_i8::vectors::Vectors) that differ between processors.
pub(crate) trait Multiply: Copy {
    type Step: Pod;
    type Weights: Pod;

    fn enable<R>(self, work: impl FnOnce() -> R) -> R;
    fn multiply<const P: usize>(
        self,
        accs: &mut [Accumulators; P],
        values: [Self::Step; P],
        weights: &Self::Weights,
    );

    #[inline(always)]
    fn reorder<const P: usize>(self, _accs: &mut [Accumulators; P]) {}
}

/// Multiplies bytes into 16 bits, and adds neighbours into 32. If `PAIRED`, two products are first
/// added in 16 bits, which makes 16 MACs three instructions and not four.
///
/// Registers: `x` and `y` each repeat a pair of values, `p0` to `p3` hold products, and `s0` to `s3`
/// accumulators.
#[derive(Clone, Copy)]
pub(crate) struct LongMultiply<const PAIRED: bool>;

impl<const PAIRED: bool> Multiply for LongMultiply<PAIRED> {
    type Step = [i8; 4];
    /// `[pair of values, eight filters, filter and value]`.
    type Weights = [[[i8; 16]; 2]; 2];

    #[inline(always)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn multiply<const P: usize>(
        self,
        accs: &mut [Accumulators; P],
        values: [Self::Step; P],
        weights: &Self::Weights,
    ) {
        let [[early_low, early_high], [late_low, late_high]]: [[int8x16_t; 2]; 2] = cast(*weights);
        // Assembly, since with intrinsics all the pixels' products are live at once, and accumulators spill.
        macro_rules! step {
            ($accs:expr, $values:expr, $($line:literal),*) => {
                asm!(
                    "dup {y:v}.8h, {x:v}.h[1]",
                    "dup {x:v}.8h, {x:v}.h[0]",
                    "smull {p0:v}.8h, {early_low:v}.8b, {x:v}.8b",
                    "smull2 {p1:v}.8h, {early_low:v}.16b, {x:v}.16b",
                    "smull {p2:v}.8h, {early_high:v}.8b, {x:v}.8b",
                    "smull2 {p3:v}.8h, {early_high:v}.16b, {x:v}.16b",
                    $($line,)*
                    "sadalp {s0:v}.4s, {p0:v}.8h",
                    "sadalp {s1:v}.4s, {p1:v}.8h",
                    "sadalp {s2:v}.4s, {p2:v}.8h",
                    "sadalp {s3:v}.4s, {p3:v}.8h",
                    s0 = inout(vreg) $accs[0], s1 = inout(vreg) $accs[1],
                    s2 = inout(vreg) $accs[2], s3 = inout(vreg) $accs[3],
                    p0 = out(vreg) _, p1 = out(vreg) _, p2 = out(vreg) _, p3 = out(vreg) _,
                    x = inout(vreg) cast::<_, f32>($values) => _, y = out(vreg) _,
                    early_low = in(vreg) early_low, early_high = in(vreg) early_high,
                    late_low = in(vreg) late_low, late_high = in(vreg) late_high,
                    options(pure, nomem, nostack, preserves_flags),
                )
            };
        }
        each!(pixel < P => {
            // SAFETY: this file is built only for targets with NEON, and the code touches only its operands.
            unsafe {
                if PAIRED {
                    step!(
                        accs[pixel], values[pixel],
                        "smlal {p0:v}.8h, {late_low:v}.8b, {y:v}.8b",
                        "smlal2 {p1:v}.8h, {late_low:v}.16b, {y:v}.16b",
                        "smlal {p2:v}.8h, {late_high:v}.8b, {y:v}.8b",
                        "smlal2 {p3:v}.8h, {late_high:v}.16b, {y:v}.16b"
                    );
                } else {
                    step!(
                        accs[pixel], values[pixel],
                        "sadalp {s0:v}.4s, {p0:v}.8h",
                        "smull {p0:v}.8h, {late_low:v}.8b, {y:v}.8b",
                        "sadalp {s1:v}.4s, {p1:v}.8h",
                        "smull2 {p1:v}.8h, {late_low:v}.16b, {y:v}.16b",
                        "sadalp {s2:v}.4s, {p2:v}.8h",
                        "smull {p2:v}.8h, {late_high:v}.8b, {y:v}.8b",
                        "sadalp {s3:v}.4s, {p3:v}.8h",
                        "smull2 {p3:v}.8h, {late_high:v}.16b, {y:v}.16b"
                    );
                }
            }
        });
    }
}
