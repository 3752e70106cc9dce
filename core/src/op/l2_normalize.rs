//! Quantised L2 normalisation.

use super::Op;
use crate::call::{Bound, Call, Operand, Operands, completed};
use crate::quant::Multiplier;
use crate::quant::norms::inverse_root;
use crate::{Code, DType, Error, Host, MAX_RANK, Quantization};

const NAME: &str = "l2_normalize";

/// Scales each row along the last axis of an int8 or uint8 tensor to length 1. Zeros stay zeros.
///
/// The sum of a row's squared steps saturates at `2^31`, which takes over 33,000 values.
///
/// ```
/// use tensorlet::{Array, Backend, Cpu, Quantization, op::L2Normalize};
///
/// let (normalize, mut unit) = (L2Normalize::new(Quantization::new(0.5, 0)), Array::new([0_i8; 2]));
/// Cpu::new().quantized_l2_normalize(&normalize, &Array::new([30, -40]), &mut unit)?;
/// assert_eq!(unit, Array::new([0.6, -0.8].map(|real| L2Normalize::OUTPUT.quantize::<i8>(real))));
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct L2Normalize {
    #[doc(hidden)]
    pub input: Quantization,
}

impl L2Normalize {
    /// The quantisation of an int8 result, which TFLite fixes.
    pub const OUTPUT: Quantization = Quantization::new(1.0 / 128.0, 0);
    /// The quantisation of a uint8 result.
    pub const UINT8_OUTPUT: Quantization = Quantization::new(1.0 / 128.0, 128);

    /// For an input with this quantisation.
    pub const fn new(input: Quantization) -> Self {
        Self { input }
    }

    /// Validates the operands.
    #[doc(hidden)]
    pub const fn bind(&self, input: &Operand, output: &Operand) -> Result<BoundL2Normalize, Error> {
        let dtype = if matches!(input.dtype(), DType::U8) { DType::U8 } else { DType::I8 };
        attempt!(input.expect_dtype(NAME, "input", dtype));
        attempt!(output.expect_dtype(NAME, "output", dtype));
        attempt!(self.input.check(NAME, dtype));
        attempt!(output.expect_dims(NAME, "output", input.layout.dims()));
        Ok(attempt!(Bound::new(NAME, *self, [*input], *output)).allowing_in_place())
    }
}

/// A validated [`L2Normalize`].
pub type BoundL2Normalize = Bound<L2Normalize, 1, MAX_RANK>;
/// A run of [`L2Normalize`].
pub type L2NormalizeCall<'a, M> = Call<'a, L2Normalize, 1, MAX_RANK, M>;

impl Op for L2Normalize {
    const NAME: &str = "quantized_l2_normalize";

    #[inline(always)]
    fn reference(call: L2NormalizeCall<'_, Host>) -> Result<(), Error> {
        completed(NAME, run(call))
    }
}

/// The output counts 128ths.
const OUTPUT_BITS: i32 = 7;

#[inline(always)]
fn run(call: L2NormalizeCall<'_, Host>) -> Option<()> {
    // TFLite scales up at another point for each type, so they round differently.
    if call.bound().output().dtype() == DType::U8 {
        normalize::<u8>(call, |steps, root| {
            root.apply(steps << OUTPUT_BITS) + L2Normalize::UINT8_OUTPUT.zero_point()
        })
    } else {
        normalize::<i8>(call, |steps, root| {
            Multiplier { exponent: root.exponent + OUTPUT_BITS, ..root }.apply(steps)
        })
    }
}

#[inline(never)]
fn normalize<T: Code>(
    call: L2NormalizeCall<'_, Host>,
    requantize: impl Fn(i32, Multiplier) -> i32,
) -> Option<()> {
    let Operands { op, inputs: [input], output, .. } = call.open::<T, T>()?;
    for row in output.line_starts() {
        let steps = input.line(row)?.values().map(|value| value.cast_to::<i32>() - op.input.zero_point());
        let root = inverse_root(steps.clone().fold(0, |sum, steps: i32| sum.saturating_add(steps * steps)));
        output.line(row)?.fill_from(steps.map(|steps| T::saturate(requantize(steps, root))));
    }
    Some(())
}
