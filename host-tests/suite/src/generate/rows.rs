//! Cases of the ops on rows, but for the plain int8 softmax, and of the matrix product.

use core::array::from_fn;

use tensorlet::op::{L2Normalize, Matmul, Softmax};
use tensorlet::{DType, Error, MAX_RANK, Quantization};

use super::elementwise::{output_like, shape};
use super::operand::{codes, operand, zero_point};
use crate::Random;
use crate::case::{Case, Op, Operands, Values};

const INT8_LIMITS: [u8; 2] = [i8::MIN as u8, i8::MAX as u8];
/// Keeps a case quick on an emulator.
const MAX_MACS: usize = 1500;

/// To int16 from either type, or to logarithms.
pub(super) fn other_softmax<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    let exponents = if random.one_in(6) { -18..=8 } else { -9..=-5 };
    let input = Quantization::new(random.scale(exponents, false), zero_point(random));
    let beta = random.pick(&[1.0, 1.0, 0.3, 2.5]);
    let (softmax, dtypes) = match random.int(0..=2) {
        0 => (Softmax::new(input, beta)?, [DType::I8, DType::I16]),
        1 => (Softmax::log(input)?, [DType::I8; 2]),
        _ => (Softmax::int16(Quantization::new(input.scale() / 256.0, 0), beta)?, [DType::I16; 2]),
    };
    rows(random, values, Op::Softmax(softmax), dtypes, input.zero_point())
}

pub(super) fn l2_normalize<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    let (dtype, shift) = random.pick(&[(DType::I8, 0), (DType::U8, 128)]);
    let zero_point = zero_point(random);
    let normalize = L2Normalize::new(Quantization::new(0.1, zero_point + shift));
    rows(random, values, Op::L2Normalize(normalize), [dtype; 2], zero_point)
}

fn rows<'a>(
    random: &mut Random,
    values: &'a mut Values,
    op: Op<'a>,
    [from, to]: [DType; 2],
    zero_point: i32,
) -> Result<Case<'a>, Error> {
    let dims = if random.one_in(64) { [1, 1, 1, 1, 1, random.size(200..=1200)] } else { shape(random, 12) };
    codes(random, zero_point, &mut values.inputs[0][..dims.iter().product::<usize>() * from.size()]);
    let x = operand(random, from, dims)?;
    Ok(Case {
        op,
        operands: Operands::unary(x, output_like(random, &x, to, dims)?),
        inputs: &values.inputs,
        limits: (to == DType::I8).then_some(INT8_LIMITS),
    })
}

pub(super) fn matmul<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    let dtype = random.pick(&[DType::I8, DType::I8, DType::I16]);
    let (batch, sides) = loop {
        let batch: [usize; MAX_RANK - 2] = from_fn(|_| random.pick(&[1, 1, 1, 2, 3]));
        let depth = if random.one_in(8) { random.size(16..=300) } else { random.size(1..=20) };
        let sides = [random.size(1..=5), depth, random.size(1..=10)];
        if batch.iter().chain(&sides).product::<usize>() <= MAX_MACS {
            break (batch, sides);
        }
    };
    product(random, values, dtype, batch, sides)
}

/// Fills in a matrix product with these leading axes and sides.
pub(super) fn product<'a>(
    random: &mut Random,
    values: &'a mut Values,
    dtype: DType,
    batch: [usize; MAX_RANK - 2],
    [rows, depth, columns]: [usize; 3],
) -> Result<Case<'a>, Error> {
    // On each leading axis, at most one side broadcasts.
    let short_sides = batch.map(|_| random.size(0..=3));
    let dims = |side: usize, matrix: [usize; 2]| -> [usize; MAX_RANK] {
        from_fn(|axis| match short_sides.get(axis) {
            Some(&short) if short == side && side < 2 => 1,
            Some(_) => batch[axis],
            None => matrix[axis - batch.len()],
        })
    };
    let shapes = [dims(0, [rows, depth]), dims(1, [depth, columns])];

    let round = random.one_in(3);
    let [lhs, rhs] = [0, 1].map(|side| {
        let input = Quantization::new(random.scale(-8..=-2, round), zero_point(random));
        let bytes = shapes[side].iter().product::<usize>() * dtype.size();
        codes(random, input.zero_point(), &mut values.inputs[side][..bytes]);
        input
    });
    let bits = 8 * dtype.size() as i32 + depth.ilog2() as i32 / 2;
    let exponents = if random.one_in(10) { -36..=33 } else { bits - 1..=bits + 2 };
    let output =
        Quantization::new(lhs.scale() * rhs.scale() * random.scale(exponents, round), zero_point(random));
    Ok(Case {
        op: Op::Matmul(match random.one_in(16) {
            true => Matmul::rescaling((lhs.scale() * rhs.scale() / output.scale()).into())?,
            false => Matmul::new(lhs, rhs, output)?,
        }),
        operands: Operands {
            inputs: [operand(random, dtype, shapes[0])?, operand(random, dtype, shapes[1])?],
            state: None,
            output: operand(random, dtype, dims(2, [rows, columns]))?,
        },
        inputs: &values.inputs,
        limits: (dtype == DType::I8).then_some(INT8_LIMITS),
    })
}
