//! Ops along one axis, a line at a time. Every host backend runs these.

use super::completed;
use crate::hook::AlongCall;
use crate::op::{Binary, Math};
use crate::tensor::Grid;
use crate::{Cast, Element, Error, ErrorKind, Float, Host, Integer, MAX_RANK, Number, Real};

/// Where `index` points among `len` elements. One below zero counts from the end.
fn position(index: impl Integer, len: usize) -> Option<usize> {
    let index: i64 = index.into();
    usize::try_from(if index < 0 { index + len as i64 } else { index }).ok().filter(|&at| at < len)
}

/// Runs `work` if every index is among those of the axis that it indexes.
fn with_valid_indices<I: Integer>(
    name: &'static str,
    call: &AlongCall<'_, 2, Host>,
    dims: [usize; MAX_RANK],
    work: impl FnOnce() -> Option<()>,
) -> Result<(), Error> {
    let len = dims[call.bound().op().0 % MAX_RANK];
    if let Some(indices) = call.input::<I>(1) {
        let mut all = indices.line_starts().filter_map(|start| indices.line(start)).flat_map(Grid::values);
        if let Some(index) = all.find(|&index| position(index, len).is_none()) {
            return Err(Error::new(name, ErrorKind::OutOfRange { what: "index", index: index.into(), len }));
        }
    }
    completed(name, work())
}

// Inlined for its one caller, it would be unrolled for that shape.
#[inline(never)]
pub(crate) fn gather<T: Element, I: Integer>(call: AlongCall<'_, 2, Host>) -> Result<(), Error> {
    with_valid_indices::<I>("gather", &call, call.bound().inputs()[0].layout().dims(), || {
        let axis = call.bound().op().0;
        let (values, indices) = (call.input::<T>(0)?.with_last(axis)?, call.input::<I>(1)?.with_last(axis)?);
        let output = call.output::<T>()?.with_last(axis)?;
        for start in output.line_starts() {
            let values = values.line(start)?;
            output.line(start)?.fill_from(
                indices.line(start)?.values().map_while(|index| values.get([position(index, values.len())?])),
            );
        }
        Some(())
    })
}

/// `combine` takes the old element and the update.
pub(crate) fn scatter<T: Element, I: Integer>(
    name: &'static str,
    call: AlongCall<'_, 2, Host>,
    combine: impl Fn(T, T) -> T,
) -> Result<(), Error> {
    with_valid_indices::<I>(name, &call, call.bound().output().layout().dims(), || {
        let axis = call.bound().op().0;
        let (updates, indices) = (call.input::<T>(0)?.with_last(axis)?, call.input::<I>(1)?.with_last(axis)?);
        let output = call.output::<T>()?.with_last(axis)?;
        for start in updates.line_starts() {
            let output = output.line(start)?;
            for (update, index) in updates.line(start)?.values().zip(indices.line(start)?.values()) {
                let at = [position(index, output.len())?];
                output.set(at, combine(output.get(at)?, update))?;
            }
        }
        Some(())
    })
}

fn sum<W: Real>(values: impl Iterator<Item = W>) -> W {
    values.fold(W::ZERO, |sum, value| sum + value)
}

// Inlined for its one caller, it would be unrolled for that shape.
#[inline(never)]
pub(crate) fn softmax<T: Float>(call: AlongCall<'_, 1, Host>) -> Option<()> {
    let axis = call.bound().op().0;
    let (input, output) = (call.input::<T>(0)?.with_last(axis)?, call.output::<T>()?.with_last(axis)?);
    for start in output.line_starts() {
        let values = input.line(start)?.values().map(Cast::cast_to::<T::Wide>);
        let peak = values.clone().fold(T::Wide::LOWEST, |peak, value| peak.binary(Binary::Max, value));
        let exponentials = values.map(|value| (value - peak).math(Math::Exp));
        let total = sum(exponentials.clone());
        output.line(start)?.fill_from(exponentials.map(|exponential| (exponential / total).cast_to()));
    }
    Some(())
}

pub(crate) fn layer_norm<T: Float>(epsilon: f64, call: AlongCall<'_, 3, Host>) -> Option<()> {
    let axis = call.bound().op().0;
    let output = call.output::<T>()?.with_last(axis)?;
    for start in output.line_starts() {
        let line = |input| {
            Some(call.input::<T>(input)?.with_last(axis)?.line(start)?.values().map(Cast::cast_to::<T::Wide>))
        };
        let (values, output) = (line(0)?, output.line(start)?);
        // Two passes, since the mean square less the squared mean would cancel.
        let mean = sum(values.clone()).mean(output.len());
        let centred = values.map(|value| value - mean);
        let variance = sum(centred.clone().map(|value| value * value)).mean(output.len());
        let factor = (variance + epsilon.cast_to()).math(Math::Rsqrt);
        output.fill_from(
            centred
                .zip(line(1)?)
                .zip(line(2)?)
                .map(|((value, scale), bias)| (value * factor * scale + bias).cast_to()),
        );
    }
    Some(())
}
