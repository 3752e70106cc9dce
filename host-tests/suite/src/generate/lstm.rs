//! Cases of the LSTM's recurrence.

use core::array::from_fn;

use tensorlet::op::Lstm;
use tensorlet::{Activation, DType, Error, Quantization};

use super::operand::{codes, operand, zero_point};
use crate::Random;
use crate::case::{Case, MAX_TENSOR_BYTES, Op, Operands, Values};

pub(super) fn lstm<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    let dtype = random.pick(&[DType::I8, DType::I8, DType::I16, DType::F32]);
    let [cell, weight] = if dtype == DType::F32 { [dtype; 2] } else { [DType::I16, DType::I8] };
    let most_units = (MAX_TENSOR_BYTES / 4 / weight.size()).isqrt();
    let units = if random.one_in(8) { random.size(10..=most_units) } else { random.size(1..=9) };
    let [time, batch] = [random.size(1..=3), random.pick(&[1, 1, 2, 3])];
    let operands = Operands {
        inputs: [
            operand(random, cell, [time, batch, 4 * units])?,
            operand(random, weight, [4 * units, units])?,
        ],
        state: Some([operand(random, dtype, [batch, units])?, operand(random, cell, [batch, units])?]),
        output: operand(random, dtype, [time, batch, units])?,
    };

    let Values { inputs: [gates, weights], state: [hidden, cells], .. } = values;
    let gates = &mut gates[..time * batch * 4 * units * cell.size()];
    let weights = &mut weights[..4 * units * units * weight.size()];
    let (hidden, cells) =
        (&mut hidden[..batch * units * dtype.size()], &mut cells[..batch * units * cell.size()]);
    let lstm = if dtype == DType::F32 {
        // Small weights keep rounding errors from growing.
        for (bytes, limit) in [(gates, 4.0), (weights, 1.0 / units as f32), (hidden, 1.0), (cells, 3.0)] {
            bytes
                .as_chunks_mut()
                .0
                .fill_with(|| (random.int(-1000..=1000) as f32 * limit / 1000.0).to_ne_bytes());
        }
        match random.pick(&[
            None,
            None,
            Some(Activation::None),
            Some(Activation::Relu),
            Some(Activation::ReluN1To1),
        ]) {
            Some(activation) => Lstm::float().with_activation(activation),
            None => Lstm::float(),
        }
    } else {
        let (round, zero_point) = (random.one_in(3), zero_point(random) / random.pick(&[1, 8]));
        codes(random, 0, weights);
        codes(random, zero_point, hidden);
        for bytes in [gates, cells] {
            let shift = random.pick(&[0, 1, 2, 4]);
            bytes.as_chunks_mut().0.fill_with(|| (random.bits() as i16 >> shift).to_ne_bytes());
        }
        let exponent = 1 - 8 * dtype.size() as i32;
        let exponents = if random.one_in(16) { -45..=-28 } else { exponent - 1..=exponent };
        let hidden = Quantization::new(random.scale(exponents, round), zero_point);
        let exponents = if random.one_in(10) { -20..=24 } else { -9..=-6 };
        let weight_scales = from_fn(|_| random.scale(exponents.clone(), round));
        let exponents = if random.one_in(10) { -45..=2 } else { -15..=-9 };
        Lstm::quantized(weight_scales, hidden, random.scale(exponents, true))?
    };
    let lstm = if random.one_in(3) { lstm.with_cell_clip(random.scale(-2..=3, false)) } else { lstm };
    Ok(Case {
        op: Op::Lstm { lstm, state: &values.state },
        operands,
        inputs: &values.inputs,
        limits: (dtype == DType::I8).then_some([i8::MIN as u8, i8::MAX as u8]),
    })
}
