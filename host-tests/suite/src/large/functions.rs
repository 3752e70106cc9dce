//! The ops on floats that are approximated on vectors, against `Reference`'s `f64`, within the errors that the manual gives.

use std::vec::Vec;

use tensorlet::op::{Lstm, Math};
use tensorlet::{Backend, Cpu, KernelSet, Reference, View, ViewMut};

use super::Owned;
use crate::failure::ensure;
use crate::{Failure, Random};

/// Each function's relative error, in epsilons.
const ERRORS: [(Math, f64); 10] = [
    (Math::Ln, 1.0),
    (Math::Sin, 2.0),
    (Math::Cos, 2.0),
    (Math::Exp, 1.0),
    (Math::Tanh, 2.0),
    (Math::Erf, 2.0),
    (Math::Sigmoid, 2.0),
    (Math::Silu, 3.0),
    (Math::Gelu, 5.0),
    (Math::GeluTanh, 3.0),
];
/// A result that is smaller may be zero.
const NEGLIGIBLE: f64 = 1e-35;
const SOFTMAX_ERROR: f64 = 8.0;

pub(super) fn check(cpu: Cpu, random: &mut Random) -> Result<(), Failure> {
    // The portable kernels call `Reference`'s own code.
    if cpu.kernels() != KernelSet::Portable {
        let inputs = inputs(random);
        ERRORS.into_iter().try_for_each(|(op, error)| accuracy(cpu, op, error, &inputs))?;
    }
    for columns in [1, 7, 8, 9, 16, 17, 64, 65, 150] {
        strides_change_no_bit(cpu, random, [3, columns])?;
        for (axis, order) in [(0, [0, 1, 2]), (1, [0, 1, 2]), (2, [0, 1, 2]), (2, [2, 0, 1]), (0, [1, 2, 0])]
        {
            softmax(cpu, random, [5, 3, columns], axis, order)?;
        }
    }
    [16, 20, 64, 65, 130].into_iter().try_for_each(|units| lstm(cpu, random, units))
}

/// Floats of every size, and many where the functions bend or end.
fn inputs(random: &mut Random) -> Vec<f32> {
    let sizes = (0..=u32::MAX).step_by(1_000_003).map(f32::from_bits);
    let special = [0.0, 1.0, f32::INFINITY, f32::MAX, f32::MIN_POSITIVE, 88.72, 88.73, f32::NAN];
    let bends =
        (0..4_000).map(|index| random.bits() as f32 / u32::MAX as f32 * [2.0, 6.0, 15.0, 110.0][index % 4]);
    // The sine and the cosine are least at these, where an error in the reduced angle shows most.
    let quarter_turns =
        (1..45_000).step_by(37).map(|turns| (f64::from(turns) * core::f64::consts::FRAC_PI_2) as f32);
    sizes.chain(special.into_iter().chain(bends).chain(quarter_turns).flat_map(|x| [x, -x])).collect()
}

fn is_near(got: f32, wanted: f64, error: f64) -> bool {
    got == wanted as f32
        || got.is_nan() && wanted.is_nan()
        || (f64::from(got) - wanted).abs() <= error + NEGLIGIBLE
}

fn accuracy(mut cpu: Cpu, op: Math, epsilons: f64, inputs: &[f32]) -> Result<(), Failure> {
    let wide = Vec::from_iter(inputs.iter().map(|&x| f64::from(x)));
    let (mut got, mut wanted) = (inputs.to_vec(), wide.clone());
    cpu.math(op, &View::from(inputs), &mut ViewMut::from(&mut got[..]))?;
    Reference.math(op, &View::from(&wide[..]), &mut ViewMut::from(&mut wanted[..]))?;
    for ((x, got), wanted) in wide.into_iter().zip(got).zip(wanted) {
        let size = if op == Math::GeluTanh { x.abs() } else { wanted.abs() };
        let error = epsilons * f64::from(f32::EPSILON) * size.min(f32::MAX.into());
        ensure!(is_near(got, wanted, error), "{op:?} of {x:e} is {got:e}, not {wanted:e}");
    }
    Ok(())
}

fn quarters(random: &mut Random) -> f32 {
    random.int(-40..=40) as f32 / 4.0
}

fn strides_change_no_bit(mut cpu: Cpu, random: &mut Random, dims: [usize; 2]) -> Result<(), Failure> {
    for (op, _) in ERRORS {
        let (input, mut got) =
            (Owned::new(random, dims, [1, 0], quarters)?, Owned::new(random, dims, [0, 1], quarters)?);
        let mut expected = got.clone();
        cpu.math(op, &input.view()?, &mut got.view_mut()?)?;
        Reference.copy(&input.view()?, &mut expected.view_mut()?)?;
        cpu.math_in_place(op, &mut expected.view_mut()?)?;
        got.expect(format_args!("{op:?} of {dims:?}"), &expected)?;
    }
    Ok(())
}

fn softmax(
    mut cpu: Cpu,
    random: &mut Random,
    dims: [usize; 3],
    axis: isize,
    order: [usize; 3],
) -> Result<(), Failure> {
    let score = |random: &mut Random| match random.size(0..=400) {
        0 => random.pick(&[f32::NAN, f32::INFINITY]),
        1..=40 => random.pick(&[f32::NEG_INFINITY, f32::MIN, -500.0]),
        _ => quarters(random) - 200.0,
    };
    let (input, mut got) = (Owned::new(random, dims, order, score)?, Owned::new(random, dims, order, score)?);
    let mut wide = Owned::new(random, dims, order, |_| 0.0_f64)?;
    let mut wanted = wide.clone();
    Reference.cast(&input.view()?, &mut wide.view_mut()?)?;
    Reference.softmax(axis, &wide.view()?, &mut wanted.view_mut()?)?;
    cpu.softmax(axis, &input.view()?, &mut got.view_mut()?)?;
    for (&got, &wanted) in got.view()?.iter().zip(wanted.view()?.iter()) {
        let error = SOFTMAX_ERROR * f64::from(f32::EPSILON) * wanted;
        ensure!(
            is_near(got, wanted, error),
            "softmax of {dims:?} along {axis} gives {got:e}, not {wanted:e}"
        );
    }
    Ok(())
}

fn lstm(mut cpu: Cpu, random: &mut Random, units: usize) -> Result<(), Failure> {
    let gates = Owned::new(random, [3, 2, 4 * units], [0, 1, 2], |random| quarters(random) / 4.0)?;
    let weights = Owned::new(random, [4 * units, units], [0, 1], |random| quarters(random) / 256.0)?;
    let mut hidden = Owned::new(random, [2, units], [0, 1], |random| quarters(random) / 10.0)?;
    let mut cell = Owned::new(random, [2, units], [0, 1], quarters)?;
    let mut output = Owned::new(random, [3, 2, units], [0, 1, 2], quarters)?;
    let (lstm, mut wanted) = (Lstm::float(), (hidden.clone(), cell.clone(), output.clone()));
    let (gates, weights) = (gates.view()?, weights.view()?);
    cpu.lstm(
        &lstm,
        &gates,
        &weights,
        &mut hidden.view_mut()?,
        &mut cell.view_mut()?,
        &mut output.view_mut()?,
    )?;
    Reference.lstm(
        &lstm,
        &gates,
        &weights,
        &mut wanted.0.view_mut()?,
        &mut wanted.1.view_mut()?,
        &mut wanted.2.view_mut()?,
    )?;
    let got = hidden.buffer.iter().chain(&*cell.buffer).chain(&*output.buffer);
    for (&got, &wanted) in got.zip(wanted.0.buffer.iter().chain(&*wanted.1.buffer).chain(&*wanted.2.buffer)) {
        ensure!(
            (got - wanted).abs() <= 1e-5 * wanted.abs().max(1.0),
            "an LSTM of {units} units gives {got}, not {wanted}"
        );
    }
    Ok(())
}
