//! A fused LSTM: one fully connected layer for the input's share of all gates at all steps, and then the recurrence.

use tensorlet::DType::{F32, I8, I16};
use tensorlet::op::{Conv, Lstm};

use super::activation::CellActivation;
use crate::build::shapes::regrouped;
use crate::build::{Builder, Output, Result, Weights, limits, unsupported};
use crate::graph::{Aligned, Bias, ConvLayer, FilterData, FilterLayout, Op, Value, element_count, recipe};

/// The input, forget, cell and output gates, in that order.
pub(crate) const GATES: usize = 4;

/// A quantised LSTM has symmetric int8 weights, one scale for each gate's recurrent weights, and tanh.
pub(crate) struct LstmLayer {
    /// `[units, depth]` for each gate.
    pub(crate) input_weights: [Weights; GATES],
    /// `[units, units]` for each gate.
    pub(crate) recurrent_weights: [Weights; GATES],
    /// Each gate's in turn.
    pub(crate) bias: Bias,
    /// The greatest magnitude of the cell state. It may be infinite.
    pub(crate) cell_clip: f32,
    pub(crate) activation: CellActivation,
}

/// The axes of a recurrent layer's input.
#[derive(Clone, Copy)]
pub(crate) struct Sequence {
    pub(crate) steps: usize,
    pub(crate) batch: usize,
    pub(crate) depth: usize,
    is_time_major: bool,
}

impl Sequence {
    /// `input` is `[steps, batch, depth]` if it is time-major, and otherwise `[batch, steps, depth]`.
    pub(crate) fn of(input: &Value, is_time_major: bool) -> Result<Self> {
        let &[outer, inner, depth] = input.shape() else {
            return Err(unsupported!("its input is {input} but must have 3 axes"));
        };
        let (steps, batch) = if is_time_major { (outer, inner) } else { (inner, outer) };
        Ok(Self { steps, batch, depth, is_time_major })
    }
}

impl LstmLayer {
    /// Refuses a layer whose recurrent weights would pass the limits. Call it before making any.
    pub(crate) fn check_units(units: usize) -> Result<()> {
        limits::check_shape(&"an LSTM's recurrence", &[GATES, units, units])
    }
}

impl Builder {
    /// The hidden state after each step, with its axes in the input's order. Both states are `[batch, units]`.
    pub(crate) fn lstm(
        &mut self,
        input: &Value,
        sequence: Sequence,
        layer: LstmLayer,
        [hidden, cell]: [&Value; 2],
        output: &Output,
    ) -> Result<Value> {
        let LstmLayer { input_weights, recurrent_weights, bias, cell_clip, activation } = layer;
        let (units, is_float) = (hidden.shape().last().copied().unwrap_or(0), input.dtype() == F32);
        for (gates, shape) in
            [(&input_weights, [units, sequence.depth]), (&recurrent_weights, [units, units])]
        {
            if let Some(gate) = gates.iter().find(|gate| gate.shape != shape) {
                return Err(unsupported!("a gate's weights have shape {:?}, not {shape:?}", gate.shape));
            }
            // The gates are copied, to be joined into one matrix.
            gates
                .iter()
                .try_for_each(|gate| self.charge::<u8>(gate.data.bytes_for(element_count(&shape))))?;
        }

        let input_layer = ConvLayer { bias, ..self.joined_layer(&input_weights, [units, sequence.depth])? };
        let (lstm, recurrent) = if is_float {
            let lstm = match activation {
                CellActivation::Tanh => recipe!(Lstm::float().with_cell_clip(cell_clip)),
                CellActivation::Clamp(clamp) => {
                    recipe!(Lstm::float().with_cell_clip(cell_clip).with_activation(clamp))
                }
            };
            (lstm, self.constant(&[GATES * units, units], &self.joined_floats(&recurrent_weights)?))
        } else {
            let is_per_gate = recurrent_weights.iter().all(|gate| gate.scales.len() == 1);
            let bytes =
                joined_int8(&recurrent_weights).filter(|_| is_per_gate && activation == CellActivation::Tanh);
            let bytes = bytes.ok_or_else(|| {
                unsupported!(
                    "a quantised LSTM needs tanh, and symmetric int8 recurrent weights with one scale a gate"
                )
            })?;
            let scales = recurrent_weights.each_ref().map(|gate| gate.scales[0]);
            let lstm = recipe!(
                Lstm::quantized(scales, hidden.quant_params(), cell.quant_params().scale())?
                    .with_cell_clip(cell_clip)
            );
            (lstm, self.constant_bytes(I8, &[GATES * units, units], bytes.into()))
        };

        let (outer, inner) = (input.shape()[0], input.shape()[1]);
        let result = self.define(output, &[outer, inner, units])?;
        let (gate_type, gate_quantization) = if is_float { (F32, None) } else { (I16, Some(Lstm::GATES)) };
        let gates = self.temporary(gate_type, &[outer, inner, GATES * units], gate_quantization);
        let as_rows = |value: &Value| regrouped(value, &[outer * inner, value.shape()[2]]);
        self.push(Op::Conv(input_layer.into()), &[&as_rows(input)], &as_rows(&gates))?;

        let time_first = if sequence.is_time_major { [0, 1, 2] } else { [1, 0, 2] };
        let inputs = [&gates.permuted(&time_first), &recurrent, hidden, cell];
        self.push(Op::Lstm(lstm), &inputs, &result.permuted(&time_first)).map(|()| result)
    }

    /// One fully connected layer for all gates. Int8 and float16 weights keep their type.
    fn joined_layer(&self, gates: &[Weights], [units, depth]: [usize; 2]) -> Result<ConvLayer> {
        let conv = Conv::fully_connected(GATES * units);
        let layout = FilterLayout::FullyConnected([GATES * units, depth]);
        if let Some(bytes) = joined_int8(gates) {
            let scales =
                gates.iter().flat_map(|gate| gate.scales.iter().copied().cycle().take(units)).collect();
            return Ok(ConvLayer { scales, ..ConvLayer::new(conv, layout, FilterData::I8(bytes.into())) });
        }
        let floats = self.joined_floats(gates)?;
        let data = match gates.iter().all(|gate| matches!(gate.data, FilterData::F16(_))) {
            true => {
                FilterData::F16(Aligned::Copied(floats.into_iter().map(tensorlet::f16::from_f32).collect()))
            }
            false => FilterData::F32(Aligned::Copied(floats.into())),
        };
        Ok(ConvLayer::new(conv, layout, data))
    }

    /// The gates' dequantised weights, one gate after another.
    pub(crate) fn joined_floats(&self, gates: &[Weights]) -> Result<Vec<f32>> {
        Ok(gates.iter().map(|gate| gate.floats(&self.meters)).collect::<Result<Vec<_>>>()?.concat())
    }
}

/// The gates' weights one gate after another, if they are all symmetric int8.
fn joined_int8(gates: &[Weights]) -> Option<Vec<u8>> {
    let parts = gates.iter().map(|gate| match &gate.data {
        FilterData::I8(bytes) if gate.is_symmetric_along(0) => Some(&bytes[..]),
        _ => None,
    });
    Some(parts.collect::<Option<Vec<_>>>()?.concat())
}
