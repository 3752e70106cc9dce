//! The parts of a parameter that several kernels share.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;
use tensorlet::hook::{self, Operand};

use crate::{Error, Result};

/// A count or a coordinate, as kernels hold them.
pub(crate) fn narrow(op: &'static str, what: &'static str, value: usize) -> Result<u32> {
    i32::try_from(value).map(i32::cast_unsigned).map_err(|_| Error::TooLarge { op, what })
}

/// The kernels' `Type`.
pub(crate) fn type_code(op: &'static str, dtype: DType) -> Result<u32> {
    use DType::{Bool, F16, F32, I8, I16, I32, I64, U8};
    let code = [Bool, I8, U8, I16, I32, I64, F16, F32].iter().position(|&known| known == dtype);
    code.map(|code| code as u32).ok_or(Error::Unsupported { op, dtype })
}

/// The kernels' number for an op: its place in `known`.
pub(crate) fn code_of<T: PartialEq>(name: &'static str, dtype: DType, known: &[T], op: T) -> Result<u32> {
    let code = known.iter().position(|each| *each == op);
    code.map(|code| code as u32).ok_or(Error::Unsupported { op: name, dtype })
}

/// An operand on the device, with its strides in bytes. It is packed only so that `Pod` can be derived.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Strided<const R: usize> {
    pub(crate) pointer: u64,
    pub(crate) strides: [i64; R],
}

impl<const R: usize> Strided<R> {
    pub(crate) fn new(pointer: u64, operand: &Operand<R>) -> Self {
        Self { pointer, strides: std::array::from_fn(|axis| byte_stride(operand, axis)) }
    }
}

/// The bytes between neighbours on an axis, which is zero where there are none, so that it cannot count
/// against alignment.
pub(crate) fn byte_stride<const R: usize>(operand: &Operand<R>, axis: usize) -> i64 {
    let layout = operand.layout();
    let has_neighbours = layout.dims()[axis] > 1 && !layout.is_empty();
    if has_neighbours { layout.strides()[axis] as i64 * operand.dtype().size() as i64 } else { 0 }
}

/// Divides numbers below `2^31` with a multiplication.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Divisor {
    pub(crate) value: u32,
    magic: u32,
    shift: u32,
}

impl Divisor {
    /// `value` is below `2^31`. Zero acts as one, since an empty axis has no index to divide.
    pub(crate) fn new(value: u32) -> Self {
        let value = value.max(1);
        let (shift, wide) = (value.next_power_of_two().ilog2(), u64::from(value));
        Self { value, magic: ((((1 << shift) - wide) << 32) / wide + 1) as u32, shift }
    }
}

/// A window on one axis of an image.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Axis {
    pub(crate) size: u32,
    pub(crate) stride: u32,
    pub(crate) dilation: u32,
    pub(crate) before: u32,
    pub(crate) len: u32,
    pub(crate) positions: Divisor,
}

impl Axis {
    /// Refuses a window with a coordinate past 31 bits. A step that is never taken may be cut short.
    pub(crate) fn new(op: &'static str, axis: hook::Axis) -> Result<Self> {
        let hook::Axis { size, stride, dilation, before, len, positions } = axis;
        let last = positions.saturating_sub(1) * stride + (size - 1) * dilation;
        narrow(op, "a padded image's side", (last + 1).max(before + len))?;
        Ok(Self {
            size: size as u32,
            stride: stride as u32,
            dilation: dilation as u32,
            before: before as u32,
            len: len as u32,
            positions: Divisor::new(positions as u32),
        })
    }
}

/// Scales an integer by a real factor.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Multiplier {
    mantissa: i32,
    exponent: i32,
}

impl From<hook::Multiplier> for Multiplier {
    fn from(hook::Multiplier { mantissa, exponent }: hook::Multiplier) -> Self {
        Self { mantissa, exponent }
    }
}

/// From steps to the quantised values of an output.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct OutputRange {
    pub(crate) zero_point: i32,
    pub(crate) lowest: i32,
    pub(crate) highest: i32,
}

impl OutputRange {
    /// Every quantised value of `dtype`, which is int8, uint8 or int16.
    pub(crate) fn all(zero_point: i32, dtype: DType) -> Self {
        let (lowest, highest) = match dtype {
            DType::I8 => (i8::MIN.into(), i8::MAX.into()),
            DType::U8 => (0, u8::MAX.into()),
            _ => (i16::MIN.into(), i16::MAX.into()),
        };
        Self { zero_point, lowest, highest }
    }
}

#[cfg(test)]
mod tests {
    use super::Divisor;

    #[test]
    fn a_divisor_divides_every_31_bit_number() {
        const MAX: u32 = i32::MAX as u32;
        for value in (1..2000).chain([65_535, 65_537, (1 << 30) + 1, MAX]) {
            let Divisor { magic, shift, .. } = Divisor::new(value);
            for x in [0, value - 1, value, MAX / value * value - 1, MAX / value * value, MAX] {
                let high = ((u64::from(x) * u64::from(magic)) >> 32) as u32;
                assert_eq!((high + x) >> shift, x / value, "{x} / {value}");
            }
        }
    }
}
