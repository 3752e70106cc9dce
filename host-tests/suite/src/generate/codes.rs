//! Cases of the other elementwise ops on codes: lookups, copies, arithmetic and conversions of wide codes.

use tensorlet::hook::Operand;
use tensorlet::op::{Add, Arithmetic, Binary, Compare, Convert, Lookup};
use tensorlet::{DType, Error, MAX_RANK, Quantization};

use super::elementwise::{output_like, shape};
use super::operand::{activation, operand, zero_point};
use crate::Random;
use crate::case::{Case, Op, Operands, Values};

const INT8_LIMITS: [u8; 2] = [i8::MIN as u8, i8::MAX as u8];

pub(super) fn lookup<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    let (dims, round) = (shape(random, 40), random.one_in(4));
    let input = Quantization::new(random.scale(-15..=-9, round), 0);
    let (op, entries) = match random.int(0..=5) {
        0 => (Lookup::interpolated(), 513),
        5 => (Lookup::patched(2), 513 + 2 * 129),
        1 => (Lookup::logistic(input)?, 256),
        2 => (Lookup::tanh(input)?, 256),
        _ => (Lookup::bytes(), 256),
    };
    let [from, to] = [(); 2]
        .map(|()| if op == Lookup::bytes() { random.pick(&[DType::I8, DType::U8]) } else { DType::I16 });
    random.fill(&mut values.inputs[0][..bytes(from, dims)]);
    random.fill(&mut values.inputs[1][..entries * to.size()]);
    if entries > 513 {
        // The patches are for the segments of the first input and of the zero point.
        let first = i16::from_le_bytes([values.inputs[0][0], values.inputs[0][1]]);
        let table = values.inputs[1].as_chunks_mut().0;
        (table[513], table[513 + 129]) = ((256 + (first >> 7)).to_le_bytes(), 256_i16.to_le_bytes());
    }
    let (x, table) = (operand(random, from, dims)?, Operand::contiguous(to, &[entries])?);
    let operands = Operands { inputs: [x, table], state: None, output: output_like(random, &x, to, dims)? };
    Ok(Case { op: Op::Lookup(op), operands, inputs: &values.inputs, limits: None })
}

pub(super) fn copy<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    let (dims, dtype) = (shape(random, 40), random.pick(&[DType::I8, DType::I32]));
    random.fill(&mut values.inputs[0][..bytes(dtype, dims)]);
    // Most operands are contiguous, so each side has a few tries at other strides.
    let mut side = || {
        let mut side = operand(random, dtype, dims)?;
        for _ in 0..4 {
            if side.layout().is_contiguous() {
                side = operand(random, dtype, dims)?;
            }
        }
        Ok::<_, Error>(side)
    };
    Ok(Case {
        op: Op::Copy,
        operands: Operands::unary(side()?, side()?),
        inputs: &values.inputs,
        limits: None,
    })
}

pub(super) fn arithmetic<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    use Compare::{Eq, Ge, Gt, Le, Lt, Ne};

    let (dims, round, choice) = (shape(random, 40), random.one_in(3), random.int(0..=8));
    let shapes = [(); 2].map(|()| {
        let broadcasts = random.one_in(3);
        dims.map(|dim| if broadcasts && random.one_in(2) { 1 } else { dim })
    });
    let dtype = if choice == 8 { DType::I32 } else { random.pick(&[DType::I8, DType::I16]) };
    // Each tensor then spans about the same numbers, whatever its type.
    let fineness = if dtype == DType::I8 { 1.0 } else { 1.0 / 256.0 };
    let (activation, scale) = activation(random, round);
    let is_tiny = random.one_in(8);
    let shrinkage = if is_tiny { random.scale(-40..=-8, round) } else { 1.0 };
    let y = Quantization::new(scale * fineness * shrinkage, zero_point(random));
    let [a, b] = [(); 2].map(|()| {
        let exponents = if random.one_in(12) { -14..=3 } else { -8..=-6 };
        Quantization::new(random.scale(exponents, round) * fineness, zero_point(random))
    });
    let op = match choice {
        0 if is_tiny => Op::Arithmetic(Arithmetic::add(a, b, y, activation)?),
        1 | 2 if is_tiny => Op::Arithmetic(Arithmetic::subtract(a, b, y, activation)?),
        0 => Op::Add(Add::new(a, b, y, activation)?),
        1 | 2 => Op::Add(Add::subtract(a, b, y, activation)?),
        3 => Op::Arithmetic(Arithmetic::multiply(a, b, y, activation)?),
        4 => Op::Arithmetic(Arithmetic::divide(a, b, y, activation)?),
        5 => Op::Arithmetic(Arithmetic::squared_difference(a, b, y)?),
        6 => Op::Arithmetic(Arithmetic::prelu(a, b, y)?),
        7 => Op::Arithmetic(Arithmetic::compare(random.pick(&[Eq, Ne, Lt, Le, Gt, Ge]), a, b)?),
        _ => Op::Arithmetic(Arithmetic::checked_division(random.pick(&[
            Binary::Div,
            Binary::FloorDiv,
            Binary::FloorRem,
        ]))),
    };

    random.fill(&mut values.inputs[0][..bytes(dtype, shapes[0])]);
    let zero = if choice == 8 { 0 } else { b.zero_point() };
    for code in values.inputs[1][..bytes(dtype, shapes[1])].chunks_mut(dtype.size()) {
        // No divisor is zero, since that ends a case.
        let is_zero = |code: &[u8]| *code == zero.to_le_bytes()[..code.len()];
        let drawn = random.bits().cast_signed() >> if choice == 8 { random.int(0..=31) } else { 0 };
        code.copy_from_slice(&drawn.to_le_bytes()[..code.len()]);
        code[0] ^= u8::from(matches!(choice, 4 | 8) && is_zero(code));
    }
    let inputs = [operand(random, dtype, shapes[0])?, operand(random, dtype, shapes[1])?];
    let to = if choice == 7 { DType::Bool } else { dtype };
    let output = output_like(random, &inputs[0], to, Add::output_dims(shapes[0], shapes[1])?)?;
    let limits = (to == DType::I8).then_some(INT8_LIMITS);
    Ok(Case { op, operands: Operands { inputs, state: None, output }, inputs: &values.inputs, limits })
}

pub(super) fn wide_convert<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    use DType::{F32, I8, I16, I32, U8};

    let (dims, round, choice) = (shape(random, 40), random.one_in(3), random.int(0..=8));
    let types = match choice {
        0 => [F32, I16],
        1 => [I16, F32],
        2..=4 => [I16; 2],
        _ => [(); 2].map(|()| random.pick(&[I8, U8, I16, I32])),
    };
    let [from, to] = types.map(|dtype| {
        let scale = random.scale(0..=1, round) / (1_u64 << (8 * dtype.size())) as f32;
        Quantization::new(scale, zero_point(random) + if dtype == U8 { 128 } else { 0 })
    });
    let shrinkage = if random.one_in(8) { random.scale(-40..=-8, round) } else { 1.0 };
    let to = Quantization::new(to.scale() * shrinkage, to.zero_point());
    let convert = match choice {
        0 if random.one_in(2) => Convert::quantize_to_even(to),
        0 => Convert::quantize(to),
        1 => Convert::dequantize(from),
        2 => Convert::leaky_relu(from, to, random.pick(&[0.2, 0.5, -0.5, 0.0, 3.0]))?,
        3 => Convert::abs(from, to)?,
        4 => Convert::inverse_root(
            [from.zero_point() as i16, to.zero_point() as i16],
            (random.scale(8..=21, round) / shrinkage).into(),
        )?,
        5 => Convert::requantize_within(from, to, [random.int(-300..=0), random.int(0..=30_000)])?,
        _ => Convert::requantize(from, to)?,
    };
    let input = &mut values.inputs[0][..bytes(types[0], dims)];
    if types[0] == F32 {
        input
            .as_chunks_mut()
            .0
            .fill_with(|| (random.int(-70_000..=70_000) as f32 / 2.0 * to.scale()).to_ne_bytes());
    } else {
        random.fill(input);
    }
    let x = operand(random, types[0], dims)?;
    let operands = Operands::unary(x, output_like(random, &x, types[1], dims)?);
    Ok(Case {
        op: Op::Convert(convert),
        operands,
        inputs: &values.inputs,
        limits: (types[1] == I8).then_some(INT8_LIMITS),
    })
}

fn bytes(dtype: DType, dims: [usize; MAX_RANK]) -> usize {
    dims.iter().product::<usize>() * dtype.size()
}
