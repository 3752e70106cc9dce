//! Permuted copies, pools, quantised addition, gathers, and the loops over `f32` that are compiled for each set.

use tensorlet::op::{Add, Binary, Combine, Extreme, Math, Padding, Pool, Reduce, Unary, Window};
use tensorlet::{Activation, Backend, Cpu, Plain, Quantization, Reference};

use super::{Owned, whole_number};
use crate::{Failure, Random};

const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

pub(super) fn check(cpu: Cpu, random: &mut Random) -> Result<(), Failure> {
    // A tile is 4 rows by 8 or 16 columns, and a strip is 128 columns.
    for rows in [3, 4, 5, 8, 17] {
        for columns in [7, 8, 9, 15, 16, 17, 25, 127, 128, 129, 137, 290] {
            let dims = [2, rows, columns];
            copy(cpu, random, dims, [ORDERS[1], ORDERS[0]], any_float)?;
            let orders = [(); 2].map(|()| random.pick(&ORDERS));
            copy(cpu, random, dims, orders, Random::bits)?;
        }
    }
    // A band is 256 rows. Rows of whole cache lines are aligned to those.
    for dims in [[1, 256, 9], [1, 259, 17], [1, 260, 8], [2, 515, 9], [1, 6, 144], [1, 5, 272], [1, 4, 160]] {
        copy(cpu, random, dims, [ORDERS[1], ORDERS[0]], any_float)?;
    }
    copy(cpu, random, [2, 17, 137], [ORDERS[1], ORDERS[0]], |random| random.bits() as i16)?;
    [15, 16, 17, 40].into_iter().try_for_each(|channels| pools(cpu, random, channels))?;
    (0..8).try_for_each(|_| add_every_pair(cpu, random))?;
    [3, 4, 7, 15, 16, 17, 32, 45, 1100].into_iter().try_for_each(|columns| {
        arithmetic(cpu, random, [35, columns])?;
        positions(cpu, random, [35, columns])
    })
}

/// Signalling NaNs and subnormals too.
fn any_float(random: &mut Random) -> f32 {
    f32::from_bits(random.bits())
}

fn copy<T: Plain>(
    mut cpu: Cpu,
    random: &mut Random,
    dims: [usize; 3],
    [from, to]: [[usize; 3]; 2],
    value: fn(&mut Random) -> T,
) -> Result<(), Failure> {
    let (input, mut got) = (Owned::new(random, dims, from, value)?, Owned::new(random, dims, to, value)?);
    let (mut input, mut expected) = (input.view()?, got.clone());
    if random.one_in(4) {
        input = input.flip(random.pick(&[0, 1, 2]))?;
    }
    Reference.copy(&input, &mut expected.view_mut()?)?;
    cpu.copy(&input, &mut got.view_mut()?)?;
    got.expect(format_args!("copy from {:?}", input.layout()), &expected)
}

fn arithmetic(mut cpu: Cpu, random: &mut Random, dims: [usize; 2]) -> Result<(), Failure> {
    let value = |random: &mut Random| match random.size(0..=9) {
        0 => any_float(random),
        1 => random.pick(&[0.0, -0.0, f32::NAN, f32::NEG_INFINITY]),
        2 => {
            random.pick(&[0.5, 1.5, 2.5, 0.499_999_97, 8_388_607.5, 8_388_609.0]) * random.pick(&[1.0, -1.0])
        }
        _ => random.scale(-3..=3, false) * random.pick(&[1.0, -1.0]),
    };
    let (a, b) = (Owned::new(random, dims, [0, 1], value)?, Owned::new(random, dims, [0, 1], value)?);
    let wholes = Owned::new(random, dims, [0, 1], whole_number)?;
    let (a, b, wholes) = (a.view()?, b.view()?, wholes.view()?);
    macro_rules! compare {
        ($dims:expr, $method:ident($op:expr, $($operand:expr),*)) => {{
            let mut got = Owned::new(random, $dims, [0, 1], whole_number)?;
            let mut expected = got.clone();
            Reference.$method($op, $($operand,)* &mut expected.view_mut()?)?;
            cpu.$method($op, $($operand,)* &mut got.view_mut()?)?;
            got.settle_nans();
            expected.settle_nans();
            got.expect(format_args!("{:?} of {dims:?}", $op), &expected)?;
        }};
    }
    for op in [Binary::Add, Binary::Sub, Binary::Mul, Binary::Div, Binary::Prelu, Binary::Min, Binary::Max] {
        compare!(dims, binary(op, &a, &b));
    }
    let (column, row) = (b.slice(1, ..1)?, b.slice(0, ..1)?);
    for (lhs, rhs) in [(a, column), (column, a), (a, row), (column, row), (a, b.flip(1)?)] {
        compare!(dims, binary(Binary::Sub, &lhs, &rhs));
    }
    for op in [Math::Recip, Math::Rsqrt, Math::Floor, Math::Ceil, Math::Round] {
        compare!(dims, math(op, &a));
    }
    for axis in [0, 1] {
        for op in [Combine::Add, Combine::Max] {
            compare!(dims, cumulative(op, axis, &a));
        }
    }
    for op in [Unary::Neg, Unary::Abs, Unary::Square, Unary::Relu] {
        compare!(dims, unary(op, &a));
    }
    for op in [Math::HardSwish, Math::LeakyRelu(0.1), Math::Clamp(-1.0, 2.0), Math::Sqrt] {
        compare!(dims, math(op, &a));
    }
    for op in [Reduce::Sum, Reduce::Mean, Reduce::Min, Reduce::Max] {
        compare!([1, dims[1]], reduce(op, &[0], &wholes));
        compare!([dims[0], 1], reduce(op, &[1], &wholes));
    }
    Ok(())
}

/// Finds extremes among many ties and a few NaNs, and gathers at them.
fn positions(mut cpu: Cpu, random: &mut Random, dims @ [rows, columns]: [usize; 2]) -> Result<(), Failure> {
    let value = |random: &mut Random| match random.size(0..=2 * columns) {
        0 => f32::NAN,
        1 => -0.0,
        _ => random.int(0..=columns as i32) as f32,
    };
    let input = Owned::new(random, dims, [0, 1], value)?;
    let input = input.view()?;
    for (axes, kept) in [(&[0][..], [1, columns]), (&[1], [rows, 1]), (&[0, 1], [1, 1])] {
        let mut got = Owned::new(random, kept, [0, 1], |_| -1)?;
        let mut expected = got.clone();
        for op in [Extreme::Min, Extreme::Max] {
            Reference.find(op, axes, &input, &mut expected.view_mut()?)?;
            cpu.find(op, axes, &input, &mut got.view_mut()?)?;
            got.expect(format_args!("{op:?} over {axes:?} of {dims:?}"), &expected)?;
        }
        let (&[axis], indices) = (axes, got.view()?.flatten()?) else { continue };
        let indices = indices.slice(0, ..indices.len().min(rows) as isize)?;
        let picked_dims = if axis == 0 { [indices.len(), columns] } else { [rows; 2] };
        let mut picked = Owned::new(random, picked_dims, [0, 1], whole_number)?;
        let mut expected = picked.clone();
        Reference.gather(axis, &input, &indices, &mut expected.view_mut()?)?;
        cpu.gather(axis, &input, &indices, &mut picked.view_mut()?)?;
        picked.expect(format_args!("a gather along {axis} of {dims:?}"), &expected)?;
    }
    Ok(())
}

fn pools(mut cpu: Cpu, random: &mut Random, channels: usize) -> Result<(), Failure> {
    let value = |random: &mut Random| match random.size(0..=40) {
        0 => random.pick(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY]),
        1..=15 => random.pick(&[0.0, -0.0]),
        _ => random.scale(-3..=3, false) * random.pick(&[1.0, -1.0, -1.0]),
    };
    let dims = [2, 5, 7, channels];
    let input = Owned::new(random, dims, [0, 1, 2, 3], value)?;
    // The first row's windows are all padding.
    let window =
        Window::new([2, 3]).stride([1, 2]).padding(Padding::Explicit { before: [2, 1], after: [1, 1] });
    for pool in [Pool::max(window), Pool::average(window)] {
        let mut got = Owned::new(random, pool.output_dims(dims)?, [0, 1, 2, 3], whole_number)?;
        let mut expected = got.clone();
        Reference.pool(&pool, &input.view()?, &mut expected.view_mut()?)?;
        cpu.pool(&pool, &input.view()?, &mut got.view_mut()?)?;
        got.settle_nans();
        expected.settle_nans();
        got.expect(format_args!("{pool:?} of {dims:?}"), &expected)?;
    }
    Ok(())
}

/// The vector kernels estimate a sum, and must know which few are too near a tie for that.
fn add_every_pair(mut cpu: Cpu, random: &mut Random) -> Result<(), Failure> {
    let is_round = random.one_in(4);
    let exponents = random.pick(&[[-1, 0], [-1, 0], [-4, 4], [-11, -6]]);
    let [lhs, rhs] = [(); 2].map(|()| {
        Quantization::new(random.scale(exponents[0]..=exponents[1], is_round), random.int(-128..=127))
    });
    let output = Quantization::new(1.0, random.int(-20..=20));
    let add = random.pick(&[Add::new, Add::subtract])(lhs, rhs, output, Activation::None)?;
    let values: [i8; 256] = core::array::from_fn(|value| value as i8);
    let row = tensorlet::View::from(&values[..]);
    let (column, row) = (row.reshape([256, 1])?, row.reshape([1, 256])?);
    let mut got = Owned::new(random, [256, 256], [0, 1], |_| 0)?;
    let mut expected = got.clone();
    Reference.quantized_add(&add, &column, &row, &mut expected.view_mut()?)?;
    cpu.quantized_add(&add, &column, &row, &mut got.view_mut()?)?;
    got.expect(format_args!("{add:?}"), &expected)
}
