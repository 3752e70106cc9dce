//! SVDF: a fully connected layer appends to each filter's history, and each unit is a weighted sum of `rank` histories.

use tensorlet::Activation;
use tensorlet::DType::{F32, I32};
use tensorlet::op::{Binary, Math};

use super::activation::CellActivation;
use super::time_weights::IntegerTimeWeights;
use crate::build::shapes::regrouped;
use crate::build::{Builder, Epilogue, Filter, Output, Result, damaged, unsupported};
use crate::graph::{MapOp, Op, Value};

/// A quantised SVDF has constant, symmetric time weights, a constant int32 bias, and no activation.
pub(crate) struct SvdfLayer {
    /// `[filters, depth]`.
    pub(crate) features: Filter<2>,
    /// `[filters, memory]`, of the state's type.
    pub(crate) time_weights: Value,
    /// How many filters each unit has.
    pub(crate) rank: i64,
    /// One for each unit.
    pub(crate) bias: Option<Value>,
    pub(crate) activation: CellActivation,
}

impl SvdfLayer {
    /// `[batch, filters, memory]`, if the layer's parts agree with each other and with `input`.
    pub(crate) fn state_shape(&self, input: &Value) -> Result<[usize; 3]> {
        let (Self { time_weights, rank, .. }, [filters, depth]) = (self, self.features.dims);
        let batch = match *input.shape() {
            [batch, found] if found == depth => batch,
            _ => {
                return Err(unsupported!(
                    "its input is {input} but its weights take a batch of rows of {depth}"
                ));
            }
        };
        match (time_weights.shape(), usize::try_from(*rank)) {
            (&[rows, memory @ (1..)], Ok(rank @ 1..)) if rows == filters && filters % rank == 0 => {
                Ok([batch, filters, memory])
            }
            _ => {
                Err(damaged!("an SVDF of rank {rank} has {filters} filters, and time weights {time_weights}"))
            }
        }
    }
}

impl Builder {
    /// `state` has the layer's [`state_shape`](SvdfLayer::state_shape).
    pub(crate) fn svdf(
        &mut self,
        input: &Value,
        layer: SvdfLayer,
        state: &Value,
        output: &Output,
    ) -> Result<Value> {
        let [batch, filters, memory] = layer.state_shape(input)?;
        let SvdfLayer { features, time_weights, rank, bias, activation } = layer;
        let (units, terms) = (filters / rank as usize, rank as usize * memory);
        let result = self.define(output, &[batch, units])?;

        let history = self.temporary(state.dtype(), state.shape(), state.quantization());
        self.copy(&state.narrowed(2, 1, memory - 1), &history.narrowed(2, 0, memory - 1))?;
        let newest = regrouped(&history.narrowed(2, memory - 1, 1), &[batch, filters]);
        self.push(Op::Conv(features.into_fully_connected(Epilogue::NONE).into()), &[input], &newest)?;
        self.copy(&history, state)?;

        let (rows, columns) =
            (regrouped(state, &[batch, units, 1, terms]), regrouped(&time_weights, &[units, terms, 1]));
        let (accumulator_type, stages) = if input.dtype() == F32 {
            let mut stages =
                Vec::from_iter(bias.map(|bias| (Op::Map(MapOp::Binary(Binary::Add)), Some(bias))));
            match activation {
                CellActivation::Tanh => stages.push((Op::Map(MapOp::Math(Math::Tanh)), None)),
                CellActivation::Clamp(clamp) => stages.extend(self.clamp_stages(clamp, &result)),
            }
            (F32, stages)
        } else if activation == CellActivation::Clamp(Activation::None) {
            let weights = IntegerTimeWeights::new(self, state, &columns, bias.as_ref(), &result)?;
            if weights.can_overflow(state.dtype()) {
                return weights.push_in_64_bits(self, &rows, &result).map(|()| result);
            }
            (I32, weights.stages(self, &result)?)
        } else {
            return Err(unsupported!("a quantised SVDF may not have an activation"));
        };
        let accumulators = self.temporary(accumulator_type, &[batch, units], None);
        self.push(Op::Contract, &[&rows, &columns], &regrouped(&accumulators, &[batch, units, 1, 1]))?;
        self.push_stages(accumulators, stages, &result).map(|()| result)
    }
}
