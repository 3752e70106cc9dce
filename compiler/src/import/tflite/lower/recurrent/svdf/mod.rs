//! SVDF: a fully connected layer feeds each filter's history, and each unit weighs `rank` histories.

mod weighing;

use tensorlet::DType::{F32, I8, I16, I32};
use tensorlet::op::{Binary, Conv, Math};

use self::weighing::Weighing;
use super::{float_weights, lone_scale, state};
use crate::build::{Result, damaged, unsupported};
use crate::graph::{Bias, ConvLayer, FilterLayout, MapOp, Op, Value};
use crate::import::tflite::decode::schema::SvdfOptions;
use crate::import::tflite::lower::filter::Filter;
use crate::import::tflite::lower::stages::{self, Stage};
use crate::import::tflite::lower::{Lowering, options};

/// Where the operator's inputs are.
const FEATURE_WEIGHTS: usize = 1;
const TIME_WEIGHTS: usize = 2;
const BIAS: usize = 3;
const STATE: usize = 4;

const ADD: Op = Op::Map(MapOp::Binary(Binary::Add));

pub(in super::super) fn svdf(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, rank) = (it.input(0, &[I8, F32])?, it.options::<SvdfOptions<'_>>()?.rank()?);
    let features = Filter::<2>::read(it, &input, 0)?;
    let dims @ [filters, depth] = features.dims;
    let batch = match *input.shape() {
        [batch, found] if found == depth => batch,
        _ => {
            return Err(unsupported!("its input is {input} but its weights take a batch of rows of {depth}"));
        }
    };
    let is_float = input.dtype() == F32;
    let time_weights = if is_float {
        let weights = float_weights(it, TIME_WEIGHTS)?;
        it.constant(&weights.shape, &weights.floats(&it.importer.builder.meters)?)
    } else {
        it.stored_input(TIME_WEIGHTS)?.dtype_among(&[I8, I16])?;
        it.any_input(TIME_WEIGHTS)?
    };
    let (units, memory) = match (time_weights.shape(), usize::try_from(rank)) {
        (&[rows, memory @ (1..)], Ok(rank @ 1..)) if rows == filters && filters % rank == 0 => {
            (filters / rank, memory)
        }
        _ => {
            return Err(damaged!(
                "an SVDF of rank {rank} has {filters} filters, and time weights {time_weights}"
            ));
        }
    };
    let state = state(it, STATE, &[time_weights.dtype()], &[batch, filters, memory])?;
    let output = it.output(&[input.dtype()], &[batch, units])?;

    let history = it.temporary(state.dtype(), state.shape(), state.quantization());
    it.copy(&state.narrowed(2, 1, memory - 1), &history.narrowed(2, 0, memory - 1))?;
    let newest = history.narrowed(2, memory - 1, 1).reshaped(&[batch, filters]).expect("an axis of 1 can go");
    let layer = features.into_layer(
        Conv::fully_connected(filters),
        FilterLayout::FullyConnected(dims),
        Bias::None,
        0,
    )?;
    let layer =
        if is_float { layer } else { ConvLayer { scales: vec![lone_scale(it, FEATURE_WEIGHTS)?], ..layer } };
    it.push(Op::Conv(layer.into()), &[&input], &newest)?;
    it.copy(&history, &state)?;

    let terms = filters / units * memory;
    let (rows, columns) =
        (shaped(&state, &[batch, units, 1, terms]), shaped(&time_weights, &[units, terms, 1]));
    let stages = if is_float {
        float_stages(it, &output)?
    } else {
        let weighing = Weighing::read(it, &state, &columns, &output)?;
        if weighing.can_overflow(state.dtype()) {
            return weighing.push_in_64_bits(it, &rows, &output);
        }
        weighing.stages(it, &output)?
    };
    let sums = it.temporary(if is_float { F32 } else { I32 }, &[batch, units], None);
    it.push(Op::Matmul, &[&rows, &columns], &shaped(&sums, &[batch, units, 1, 1]))?;
    stages::push(it, sums, stages, &output)
}

fn shaped(value: &Value, shape: &[usize]) -> Value {
    value.reshaped(shape).expect("it is contiguous")
}

fn float_stages(it: &mut Lowering<'_, '_>, output: &Value) -> Result<Vec<Stage>> {
    let mut stages = Vec::new();
    if it.optional_input(BIAS)?.is_some() {
        stages.push((ADD, Some(it.input(BIAS, &[F32])?)));
    }
    match it.options::<SvdfOptions<'_>>()?.activation()? {
        options::TANH => stages.push((Op::Map(MapOp::Math(Math::Tanh)), None)),
        code => stages.extend(stages::clamp(it, options::activation(code)?, output)),
    }
    Ok(stages)
}
