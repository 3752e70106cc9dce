//! The steps of recurrent layers, with numbers of units around the vectors' lengths.

use std::vec::Vec;

use tensorlet::op::{Factor, Gate, Lstm, Recurrent, Scaled, Summed};
use tensorlet::{Backend, Code, Cpu, Error, Host, Plain, Quantization, Reference, View};

use super::{Owned, extreme_or_any};
use crate::failure::ensure;
use crate::{Failure, Random};

pub(super) fn check(cpu: Cpu, random: &mut Random) -> Result<(), Failure> {
    for units in [6, 8, 15, 16, 17, 31, 32, 33, 70] {
        for _ in 0..6 {
            lstm::<i8>(cpu, random, [3, 2, units], extreme_or_any, extreme_or_any)?;
            lstm::<i16>(cpu, random, [3, 2, units], extreme_or_any, extreme_or_any)?;
            scaled::<i8>(cpu, random, units)?;
            scaled::<i16>(cpu, random, units)?;
            gate(cpu, random, units)?;
        }
    }
    // Its totals pass 32 bits.
    lstm(cpu, random, [1, 1, 520], |_| i16::MIN, |_| i8::MIN)
}

/// The vector kernels take rows with no gaps between them.
fn matrix(
    random: &mut Random,
    dims: [usize; 2],
    weight: fn(&mut Random) -> i8,
) -> Result<Owned<i8, 2>, Error> {
    let Owned { buffer, layout } = Owned::new(random, [dims[0] * dims[1]], [0], weight)?;
    Ok(Owned { buffer, layout: layout.reshape(dims)? })
}

fn lstm<T: Recurrent<Cell = i16, Weight = i8> + Code + Plain>(
    cpu: Cpu,
    random: &mut Random,
    [time, batch, units]: [usize; 3],
    value: fn(&mut Random) -> T,
    weight: fn(&mut Random) -> i8,
) -> Result<(), Failure> {
    let (bits, is_round) = (8 * size_of::<T>() as i32, random.one_in(3));
    let zero_point = if bits == 8 { random.int(-128..=127) } else { 0 };
    let hidden = Quantization::new(random.scale(1 - bits..=1 - bits, is_round), zero_point);
    // A gate's total is seldom past its int16.
    let exponent = if units > 500 { -15 } else { -9 };
    let scales = [(); 4].map(|()| random.scale(exponent - 1..=exponent, is_round));
    let lstm = Lstm::quantized(scales, hidden, random.scale(-15..=-9, true))?;
    let lstm = if random.one_in(3) { lstm.with_cell_clip(random.scale(-2..=3, false)) } else { lstm };
    let gates = Owned::new(random, [time, batch, 4 * units], [0, 1, 2], extreme_or_any::<i16>)?;
    let weights = matrix(random, [4 * units, units], weight)?;
    let mut got = (
        Owned::new(random, [batch, units], [0, 1], value)?,
        Owned::new(random, [batch, units], [0, 1], extreme_or_any::<i16>)?,
        Owned::new(random, [time, batch, units], [0, 1, 2], value)?,
    );
    let mut expected = got.clone();
    run_lstm(Reference, &lstm, (&gates, &weights), &mut expected)?;
    run_lstm(cpu, &lstm, (&gates, &weights), &mut got)?;
    got.0.expect(format_args!("the hidden state of {units} units"), &expected.0)?;
    got.1.expect(format_args!("the cells of {units} units"), &expected.1)?;
    got.2.expect(format_args!("an LSTM of {units} units"), &expected.2)
}

fn run_lstm<T: Recurrent<Cell = i16, Weight = i8> + Plain>(
    mut backend: impl Backend<Memory = Host, Error = Error>,
    lstm: &Lstm,
    (gates, weights): (&Owned<i16, 3>, &Owned<i8, 2>),
    (hidden, cell, output): &mut (Owned<T, 2>, Owned<i16, 2>, Owned<T, 3>),
) -> Result<(), Error> {
    let (gates, weights) = (gates.view()?, weights.view()?);
    backend.lstm(
        lstm,
        &gates,
        &weights,
        &mut hidden.view_mut()?,
        &mut cell.view_mut()?,
        &mut output.view_mut()?,
    )
}

/// Parameters whose factors are near `2^exponents[0]`, but for the second and third, and now and then any numbers.
fn parameters(random: &mut Random, op: Scaled, units: usize, bits: u32, exponents: [i32; 2]) -> Vec<i32> {
    let ([first_exponent, first_bias, len], highest) = (op.offsets(units), (1 << (bits - 1)) - 1);
    let is_wild = random.one_in(5);
    let lhs_zero = if bits == 8 || random.one_in(4) { random.int(-128..=127) } else { 0 };
    let mut words = Vec::from([
        lhs_zero,
        random.int(-128..=127),
        random.int(-20..=20),
        random.pick(&[!highest, -9]),
        highest,
    ]);
    let multipliers = first_exponent - words.len();
    words.resize_with(first_exponent, || {
        if is_wild { random.bits().cast_signed() } else { random.int(1 << 30..=i32::MAX) }
    });
    let mut exponent = |index: usize| match index {
        _ if is_wild => random.bits() as u8,
        1 | 2 => (exponents[1] - random.int(0..=1)) as u8,
        _ => (exponents[0] - random.int(0..=1)) as u8,
    };
    words.extend(
        (0..multipliers)
            .step_by(4)
            .map(|first| i32::from_le_bytes([0, 1, 2, 3].map(|index| exponent(first + index)))),
    );
    words.extend((first_bias..len).map(|_| random.int(-5000..=5000)));
    words
}

fn scaled<T: Summed + Plain>(mut cpu: Cpu, random: &mut Random, units: usize) -> Result<(), Failure> {
    let (bits, depth) = (8 * size_of::<T>() as u32, random.pick(&[1, 7, 31, 32, 33, 64, 100, 520]));
    macro_rules! compare {
        ($op:expr, $exponents:expr, $lhs:expr, $rhs:expr) => {{
            let (lhs, rhs, parameters) =
                ($lhs.view()?, $rhs.view()?, parameters(random, $op, units, bits, $exponents));
            let mut got = Owned::new(random, [2, units], [0, 1], extreme_or_any::<T>)?;
            let mut expected = got.clone();
            Reference.scaled(&$op, &lhs, &rhs, &View::from(&parameters[..]), &mut expected.view_mut()?)?;
            cpu.scaled(&$op, &lhs, &rhs, &View::from(&parameters[..]), &mut got.view_mut()?)?;
            got.expect(format_args!("{:?} of {:?}", $op, lhs.dims()), &expected)?;
        }};
    }
    let (lhs, rhs_dims) =
        (Owned::new(random, [2, units], [0, 1], extreme_or_any::<T>)?, random.pick(&[[2, units], [2, 1]]));
    let (rhs, headroom) =
        (Owned::new(random, rhs_dims, [0, 1], extreme_or_any::<T>)?, if bits == 8 { 20 } else { 15 });
    for (op, exponent) in [
        (Scaled::requantize(), 0),
        (Scaled::multiply(), 1 - bits as i32),
        (Scaled::add(), -headroom),
        (Scaled::subtract(), -headroom),
    ] {
        compare!(op, [exponent, -1], lhs, rhs);
    }
    let (input, weights) = (
        Owned::new(random, [2, depth], [0, 1], extreme_or_any::<T>)?,
        matrix(random, [units, depth], extreme_or_any)?,
    );
    let op = Scaled::fully_connected().with(random.one_in(2), random.one_in(2), random.one_in(2));
    compare!(op, [-8 - depth.ilog2() as i32 / 2; 2], input, weights);
    Ok(())
}

fn gate(mut cpu: Cpu, random: &mut Random, units: usize) -> Result<(), Failure> {
    const FACTORS: [Factor; 5] =
        [Factor::Plain, Factor::Sigmoid, Factor::Tanh, Factor::Complement, Factor::One];
    let [f, g, p, q] = [(); 4].map(|()| random.pick(&FACTORS));
    let gate = if random.one_in(3) { Gate::product(f, g) } else { Gate::product(f, g).plus(p, q) };
    let mut matrix =
        |rows| Owned::new(random, [rows, units], [0, 1], |random| random.int(-64..=64) as f32 / 32.0);
    let ([a, b, c, d], mut got) = ([matrix(2)?, matrix(2)?, matrix(1)?, matrix(2)?], matrix(2)?);
    let (inputs, mut wanted) = ([a.view()?, b.view()?, c.view()?, d.view()?], got.clone());
    Reference.gate(&gate, inputs, &mut wanted.view_mut()?)?;
    cpu.gate(&gate, inputs, &mut got.view_mut()?)?;
    for (got, wanted) in got.buffer.iter().zip(&*wanted.buffer) {
        ensure!((got - wanted).abs() <= 2e-6, "{gate:?} of {units} units gives {got}, not {wanted}");
    }
    Ok(())
}
