//! A fused LSTM: one fully connected layer for the input's share of all gates, and then the recurrence.

use std::ops::Range;

use tensorlet::DType::{F32, I8, I16};
use tensorlet::op::{Conv, Lstm};

use super::{float_weights, lone_scale, state};
use crate::build::Weights;
use crate::build::limits::{self, Meters};
use crate::build::{Result, damaged, unsupported};
use crate::graph::{Aligned, Bias, ConvLayer, FilterData, FilterLayout, Op, Spelled, Value, spelled};
use crate::import::tflite::decode::schema::LstmOptions;
use crate::import::tflite::lower::{Lowering, filter, options};

/// Where the operator's inputs are. Each kind of weights has one for each gate, in the core's order.
const INPUT_WEIGHTS: usize = 1;
const RECURRENT_WEIGHTS: usize = 5;
const BIASES: usize = 12;
const HIDDEN: usize = 18;
const CELL: usize = 19;
const VARIANTS: [(&str, Range<usize>); 3] =
    [("peephole connections", 9..12), ("a projection", 16..18), ("layer normalisation", 20..24)];

const GATES: usize = 4;
const FORGET: usize = 1;

/// What differs between floats and codes.
struct Parts {
    input_layer: ConvLayer,
    recurrent_weights: Value,
    lstm: Spelled<Lstm>,
}

pub(in super::super) fn lstm(it: &mut Lowering<'_, '_>) -> Result<()> {
    for (variant, positions) in VARIANTS {
        for position in positions {
            if it.optional_input(position)?.is_some() {
                return Err(unsupported!(
                    "an LSTM with {variant} is not supported; export a Keras LSTM, or unroll it"
                ));
            }
        }
    }
    let (input, o) = (it.input(0, &[I8, I16, F32])?, it.options::<LstmOptions<'_>>()?);
    let &[outer, inner, depth] = input.shape() else {
        return Err(unsupported!("its input is {input} but must have 3 axes"));
    };
    let (order, steps, batch) =
        if o.time_major()? { ([0, 1, 2], outer, inner) } else { ([1, 0, 2], inner, outer) };
    // The converter gives Keras' stateless LSTM a variable too. One that takes a single step can only be streaming.
    if steps > 1 && has_lasting_state(it)? {
        it.importer.builder.graph.undecided_lstm.get_or_insert(it.origin.1);
    }
    let units = units(it)?;
    let (dtype, cell_type) = (input.dtype(), if input.dtype() == F32 { F32 } else { I16 });
    let hidden = state(it, HIDDEN, &[dtype], &[batch, units])?;
    let cell = state(it, CELL, &[cell_type], &[batch, units])?;
    if hidden.buffer == cell.buffer {
        return Err(damaged!("{} is both states of an LSTM", it.stored_input(CELL)?));
    }

    let Parts { input_layer, recurrent_weights, lstm } = match dtype {
        F32 => float_parts(it, [units, depth])?,
        _ => integer_parts(it, [units, depth], &hidden, &cell)?,
    };
    let output = it.output(&[dtype], &[outer, inner, units])?;
    let gates =
        it.temporary(cell_type, &[outer, inner, GATES * units], (dtype != F32).then_some(Lstm::GATES));
    it.push(Op::Conv(input_layer.into()), &[&as_rows(&input)], &as_rows(&gates))?;
    it.push(
        Op::Lstm(lstm),
        &[&gates.permuted(&order), &recurrent_weights, &hidden, &cell],
        &output.permuted(&order),
    )
}

/// Whether a state comes from the last run, and not from an operator in this one.
fn has_lasting_state(it: &mut Lowering<'_, '_>) -> Result<bool> {
    let states = [it.any_input(HIDDEN)?, it.any_input(CELL)?];
    Ok(states.iter().any(|state| it.importer.builder.graph.is_state(state)))
}

fn units(it: &mut Lowering<'_, '_>) -> Result<usize> {
    let shape = float_weights(it, INPUT_WEIGHTS + FORGET)?.shape;
    match shape[..] {
        [units @ (1..), (1..)] => {
            limits::check_shape(&"an LSTM's recurrence", &[GATES, units, units]).map(|()| units)
        }
        _ => Err(damaged!("an LSTM has weights of shape {shape:?}")),
    }
}

fn as_rows(sequence: &Value) -> Value {
    let shape = sequence.shape();
    sequence.reshaped(&[shape[0] * shape[1], shape[2]]).expect("it is contiguous")
}

/// The weights of each gate. A missing input gate is 1 less the forget gate, which is that gate negated.
fn gates_of(it: &mut Lowering<'_, '_>, first: usize, shape: &[usize]) -> Result<Vec<Weights>> {
    let mut gates = Vec::new();
    for position in first..first + GATES {
        let is_coupled = position == first && has_coupled_gates(it)?;
        let position = if is_coupled { first + FORGET } else { position };
        let mut weights = float_weights(it, position)?;
        if weights.shape != shape {
            return Err(damaged!(
                "{} has shape {:?}, not {shape:?}",
                it.stored_input(position)?,
                weights.shape
            ));
        }
        if is_coupled {
            let forget = weights.floats(&it.importer.builder.meters)?;
            let data = FilterData::F32(Aligned::Copied(forget.iter().map(|weight| -weight).collect()));
            weights = Weights { data, scales: vec![1.0], zero_points: vec![0], axis: 0, ..weights };
        }
        // The gates are joined into one.
        it.make::<u8>(weights.data.bytes_for(shape.iter().product()))?;
        gates.push(weights);
    }
    Ok(gates)
}

fn has_coupled_gates(it: &Lowering<'_, '_>) -> Result<bool> {
    Ok(it.optional_input(INPUT_WEIGHTS)?.is_none())
}

fn floats(gates: &[Weights], spent: &Meters) -> Result<Vec<f32>> {
    Ok(gates.iter().map(|gate| gate.floats(spent)).collect::<Result<Vec<_>>>()?.concat())
}

/// The gates' weights one after another, if they are all symmetric int8.
fn codes(gates: &[Weights]) -> Option<Vec<u8>> {
    let parts = gates.iter().map(|gate| match &gate.data {
        FilterData::I8(bytes) if gate.suits_filters_along(0) && gate.zero_points[0] == 0 => Some(&bytes[..]),
        _ => None,
    });
    Some(parts.collect::<Option<Vec<_>>>()?.concat())
}

/// One layer for all gates. Int8 and float16 weights stay as they are.
fn joined_layer(gates: &[Weights], [units, depth]: [usize; 2], spent: &Meters) -> Result<ConvLayer> {
    let (conv, layout) =
        (Conv::fully_connected(GATES * units), FilterLayout::FullyConnected([GATES * units, depth]));
    if let Some(codes) = codes(gates) {
        let scales = gates.iter().flat_map(|gate| gate.scales.iter().copied().cycle().take(units)).collect();
        return Ok(ConvLayer { scales, ..ConvLayer::new(conv, layout, FilterData::I8(codes.into())) });
    }
    let data = match gates.iter().all(|gate| matches!(gate.data, FilterData::F16(_))) {
        true => FilterData::F16(Aligned::Copied(
            floats(gates, spent)?.into_iter().map(tensorlet::f16::from_f32).collect(),
        )),
        false => FilterData::F32(Aligned::Copied(floats(gates, spent)?.into())),
    };
    Ok(ConvLayer::new(conv, layout, data))
}

fn float_parts(it: &mut Lowering<'_, '_>, dims @ [units, _]: [usize; 2]) -> Result<Parts> {
    let o = it.options::<LstmOptions<'_>>()?;
    let bias = Bias::F32(floats(&gates_of(it, BIASES, &[units])?, &it.importer.builder.meters)?);
    let input_layer = ConvLayer {
        bias,
        ..joined_layer(&gates_of(it, INPUT_WEIGHTS, &dims)?, dims, &it.importer.builder.meters)?
    };
    let recurrent = if o.diagonal_recurrent_tensors()? {
        it.make::<f32>(GATES * units * units)?;
        let diagonals = floats(&gates_of(it, RECURRENT_WEIGHTS, &[units])?, &it.importer.builder.meters)?
            .into_iter()
            .enumerate();
        diagonals
            .flat_map(|(row, weight)| (0..units).map(move |k| if k == row % units { weight } else { 0.0 }))
            .collect()
    } else {
        floats(&gates_of(it, RECURRENT_WEIGHTS, &[units, units])?, &it.importer.builder.meters)?
    };
    let lstm = match o.activation()? {
        options::TANH => spelled!(Lstm::float().with_cell_clip(cell_clip(it)?)),
        other => spelled!(
            Lstm::float().with_cell_clip(cell_clip(it)?).with_activation(options::activation(other)?)
        ),
    };
    Ok(Parts { input_layer, recurrent_weights: it.constant(&[GATES * units, units], &recurrent), lstm })
}

fn integer_parts(
    it: &mut Lowering<'_, '_>,
    dims @ [units, _]: [usize; 2],
    hidden: &Value,
    cell: &Value,
) -> Result<Parts> {
    let o = it.options::<LstmOptions<'_>>()?;
    let variants = [
        (has_coupled_gates(it)?, "coupled input and forget gates (CIFG)"),
        (o.diagonal_recurrent_tensors()?, "diagonal recurrent weights"),
        (o.activation()? != options::TANH, "an activation other than tanh"),
    ];
    if let Some((_, variant)) = variants.iter().find(|(is_present, _)| *is_present) {
        return Err(unsupported!(
            "an LSTM with {variant} must be float32; convert without a representative dataset"
        ));
    }
    let mut scales = [0.0; 2 * GATES];
    for (position, scale) in (INPUT_WEIGHTS..).zip(&mut scales) {
        it.stored_input(position)?.dtype_among(&[I8])?;
        *scale = lone_scale(it, position)?;
    }
    let [_, _, _, _, recurrent_scales @ ..] = scales;

    let bias = integer_bias(it, units, hidden)?;
    let input_layer = joined_layer(&gates_of(it, INPUT_WEIGHTS, &dims)?, dims, &it.importer.builder.meters)?;
    let recurrent =
        codes(&gates_of(it, RECURRENT_WEIGHTS, &[units, units])?).expect("they are symmetric int8");
    let lstm = spelled!(
        Lstm::quantized(recurrent_scales, hidden.codes(), cell.codes().scale())?
            .with_cell_clip(cell_clip(it)?)
    );
    Ok(Parts {
        input_layer: ConvLayer { bias, ..input_layer },
        recurrent_weights: it.constant_bytes(I8, &[GATES * units, units], recurrent.into()),
        lstm,
    })
}

fn integer_bias(it: &mut Lowering<'_, '_>, units: usize, hidden: &Value) -> Result<Bias> {
    let (mut narrow, mut wide) = (Vec::new(), Vec::new());
    for position in BIASES..BIASES + GATES {
        match filter::with_wide_sums(filter::bias(it, position, hidden)?, hidden) {
            Bias::I32(bias) if bias.len() == units => narrow.extend(bias),
            Bias::I64(bias) if bias.len() == units => wide.extend(bias),
            _ => return Err(damaged!("{} is no bias for {units} units", it.stored_input(position)?)),
        }
    }
    Ok(if wide.is_empty() { Bias::I32(narrow) } else { Bias::I64(wide) })
}

/// The file has zero for no limit.
fn cell_clip(it: &Lowering<'_, '_>) -> Result<f32> {
    let limit = it.options::<LstmOptions<'_>>()?.cell_clip()?;
    Ok(if limit > 0.0 { limit } else { f32::INFINITY })
}
