//! What the quantised ops on two broadcast inputs share.

use super::Add;
use crate::call::{Bound, Merged, Operand};
use crate::{Activation, DType, Error, ErrorKind, MAX_RANK, Quantization};

/// The quantised values that an op may write: those of int16, until it is bound to int8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Limits {
    pub min: i16,
    pub max: i16,
}

impl Limits {
    pub(super) const ALL: Self = Self { min: i16::MIN, max: i16::MAX };

    pub(super) const fn new(activation: Activation, output: Quantization) -> Self {
        let (low, high) = activation.limits();
        Self::ALL.narrowed(output.quantize_unbounded(low), output.quantize_unbounded(high))
    }

    pub(super) const fn of_int8(self) -> Self {
        Self { min: i8::MIN as i16, max: i8::MAX as i16 }.narrowed(self.min as i32, self.max as i32)
    }

    const fn narrowed(self, min: i32, max: i32) -> Self {
        Self { min: self.apply(min) as i16, max: self.apply(max) as i16 }
    }

    #[inline(always)]
    pub(crate) const fn apply(self, quantized: i32) -> i32 {
        let quantized = if quantized < self.min as i32 { self.min as i32 } else { quantized };
        if quantized > self.max as i32 { self.max as i32 } else { quantized }
    }
}

/// Checks each quantisation, and gives the zero points. Those of int16 are held to int8's range too,
/// which keeps every product within 32 bits.
pub(super) const fn check_zero_points(op: &'static str, sides: [Quantization; 3]) -> Result<[i16; 3], Error> {
    let mut zero_points = [0; 3];
    each!(i < sides.len() => {
        attempt!(sides[i].check(op, DType::I8));
        zero_points[i] = sides[i].zero_point() as i16;
    });
    Ok(zero_points)
}

/// Checks that the inputs have one type, and broadcast to just the output's dims.
pub(super) const fn bind_pair<O: Copy>(
    name: &'static str,
    op: O,
    [lhs, rhs]: [&Operand; 2],
    output: &Operand,
) -> Result<Bound<Merged<O>, 2, MAX_RANK>, Error> {
    attempt!(rhs.expect_dtype(name, "an input", lhs.dtype()));
    let mismatch = Error::new(name, ErrorKind::Broadcast { lhs: lhs.shape(), rhs: rhs.shape() });
    let Ok(dims) = Add::output_dims::<MAX_RANK>(lhs.layout.dims(), rhs.layout.dims()) else {
        return Err(mismatch);
    };
    attempt!(output.expect_dims(name, "output", dims));

    let mut inputs = [*lhs, *rhs];
    each!(i < inputs.len() => {
        let Some(layout) = inputs[i].layout.broadcast_like(&output.layout) else {
            return Err(mismatch);
        };
        inputs[i].layout = layout;
    });
    Ok(attempt!(Bound::new(name, op, inputs, *output)).elementwise())
}
