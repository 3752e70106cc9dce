//! The ops on one tensor of codes: what each computes, for any [`Map`] that visits the elements.
//!
//! Choosing the function is inlined, so that a `static` op links only its own.

use crate::hook::{Call, ConvertCall, LookupCall, Overlap, Reading, Requantize};
use crate::op::{Conversion, interpolate, interpolate_patched};
use crate::quant::sigmoid;
use crate::{DType, Element, Host, MAX_RANK, Plain};

/// A way to visit the elements of an op whose axes were merged as it was bound. Unlike
/// [`Loops`](super::general::Loops) it need plan nothing at run time, so firmware links no planner for it.
pub(crate) trait Map {
    /// Whether even an op that cannot overflow gets the saturating arithmetic, which defines every result.
    const ALWAYS_SATURATES: bool;

    /// Makes the output from the first input.
    fn map<X: Element, Y: Element, const N: usize>(
        call: Call<'_, impl Copy, N, MAX_RANK, Host>,
        function: impl Fn(X) -> Y,
    ) -> Option<()>;

    /// Makes the output from both inputs.
    fn zip<X: Element, Y: Element>(
        call: Call<'_, impl Copy, 2, MAX_RANK, Host>,
        function: impl Fn(X, X) -> Y,
    ) -> Option<()>;
}

#[inline(always)]
pub(crate) fn convert<M: Map>(call: ConvertCall<'_, Host>) -> Option<()> {
    use DType::{I8, U8};

    let bound = call.bound();
    match (&bound.op().op.0, bound.inputs()[0].dtype(), bound.output().dtype()) {
        (Conversion::Quantize(to), _, I8) => M::map(call, |x| to.quantize::<i8>(x)),
        (Conversion::Quantize(to), _, U8) => M::map(call, |x| to.quantize::<u8>(x)),
        (Conversion::Quantize(to), ..) => M::map(call, |x| to.quantize::<i16>(x)),
        (Conversion::Dequantize(from), I8, _) => M::map(call, |x| from.dequantize::<i8>(x)),
        (Conversion::Dequantize(from), U8, _) => M::map(call, |x| from.dequantize::<u8>(x)),
        (Conversion::Dequantize(from), ..) => M::map(call, |x| from.dequantize::<i16>(x)),
        (conversion, dtype, _) if M::ALWAYS_SATURATES || conversion.can_overflow(dtype) => {
            between_codes::<M, true>(call)
        }
        _ => between_codes::<M, false>(call),
    }
}

#[inline(always)]
fn between_codes<M: Map, const SATURATES: bool>(call: ConvertCall<'_, Host>) -> Option<()> {
    match (&call.bound().op().op.0, call.bound().inputs()[0].dtype()) {
        (Conversion::Requantize(op), DType::I8) => requantize::<M, i8, SATURATES>(op, call),
        (Conversion::Requantize(op), DType::U8) => requantize::<M, u8, SATURATES>(op, call),
        (Conversion::Requantize(op), DType::I16) => requantize::<M, i16, SATURATES>(op, call),
        (Conversion::Requantize(op), _) => requantize::<M, i32, SATURATES>(op, call),
        (Conversion::InverseRoot(op), _) => M::map(call, |x| op.apply::<SATURATES>(x)),
        (Conversion::Rectify(op), _) => M::map(call, |x| op.apply::<SATURATES>(x)),
        (Conversion::Quantize(_) | Conversion::Dequantize(_), _) => None,
    }
}

#[inline(always)]
fn requantize<M: Map, X: Element, const SATURATES: bool>(
    op: &Requantize,
    call: ConvertCall<'_, Host>,
) -> Option<()> {
    match call.bound().output().dtype() {
        DType::I8 => M::map(call, |x: X| op.apply::<SATURATES>(x.cast_to()) as i8),
        DType::U8 => M::map(call, |x: X| op.apply::<SATURATES>(x.cast_to()) as u8),
        DType::I16 => M::map(call, |x: X| op.apply::<SATURATES>(x.cast_to()) as i16),
        _ => M::map(call, |x: X| op.apply::<SATURATES>(x.cast_to())),
    }
}

#[inline(always)]
pub(crate) fn lookup<M: Map>(call: LookupCall<'_, Host>) -> Option<()> {
    use DType::{I8, U8};

    let bound = call.bound();
    match bound.op().op.0 {
        Reading::Bytes => match (bound.inputs()[0].dtype(), bound.output().dtype()) {
            (I8, I8) => bytes::<M, i8, i8>(call),
            (I8, U8) => bytes::<M, i8, u8>(call),
            (U8, I8) => bytes::<M, u8, i8>(call),
            _ => bytes::<M, u8, u8>(call),
        },
        Reading::Interpolated => {
            let table = table(&call)?;
            M::map(call, move |x| interpolate(table, x))
        }
        Reading::Patched { .. } => {
            let (points, patches) = entries(&call)?.split_first_chunk()?;
            M::map(call, move |x| interpolate_patched(points, patches.as_chunks().0, x))
        }
        Reading::Logistic(input) => {
            let table = table(&call)?;
            M::map(call, move |x| sigmoid::logistic(table, input.apply(x)))
        }
        Reading::Tanh(input) => {
            let table = table(&call)?;
            M::map(call, move |x| sigmoid::tanh(table, input.apply(x)))
        }
    }
}

#[inline(always)]
fn bytes<M: Map, X: Element, Y: Plain>(call: LookupCall<'_, Host>) -> Option<()> {
    let table = table::<Y, 256>(&call)?;
    M::map(call, move |x: X| table[usize::from(x.cast_to::<i32>() as u8)])
}

#[inline(always)]
fn table<'a, T: Plain, const LEN: usize>(call: &LookupCall<'a, Host>) -> Option<&'a [T; LEN]> {
    entries(call)?.try_into().ok()
}

#[inline(always)]
fn entries<'a, T: Plain>(call: &LookupCall<'a, Host>) -> Option<&'a [T]> {
    let entries = call.input::<T>(1)?.line([0; MAX_RANK])?.contiguous()?;
    let is_apart = call.bound().overlaps()[1] == Overlap::Never && entries.len() > 0;
    // SAFETY: those are adjacent elements that may be read (C1), and that the op does not write (C2).
    is_apart.then(|| unsafe { core::slice::from_raw_parts(entries.as_ptr(), entries.len()) })
}
