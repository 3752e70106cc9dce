//! Random operators that compute.

use tensorlet::op::{
    Add, Binary, Combine, Conv, Convert, Coordinates, Extreme, Fft, Forest, GridSample, Lookup, Lstm, Math,
    Outside, Pool, Reduce, Sampler, Softmax, Split, Votes, Window,
};
use tensorlet::{Activation, DType, Error, Quantization};

use super::{Generator, ORIGIN, dims};
use crate::graph::{Bias, Content, ConvLayer, FilterData, FilterLayout, MapOp, Op, Scaling, Value, recipe};

pub(super) fn conv(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let is_depthwise = it.random.one_in(3);
    layer(it, x, is_depthwise)
}

pub(super) fn layer(it: &mut Generator, x: &Value, is_depthwise: bool) -> Result<Value, Error> {
    let window = it.window(x);
    layer_with(it, x, is_depthwise, window)
}

/// Some filters are all zeros or swamped by their bias, and some input channels have no weight.
pub(super) fn layer_with(
    it: &mut Generator,
    x: &Value,
    is_depthwise: bool,
    window: Window,
) -> Result<Value, Error> {
    let channels = x.shape()[3];
    let multiplier = if channels <= 12 { it.random.pick(&[1, 1, 2, 3]) } else { 1 };
    let (filters, groups) =
        if is_depthwise { (multiplier * channels, channels) } else { (it.random.size(1..=11), 1) };
    let (conv, [height, width], seen) =
        (Conv::new(filters, window).groups(groups), window.parts().0, channels / groups);
    let depth = height * width * seen;
    let [unused_filters, unused_channels] =
        [filters, seen].map(|count| (0..count).map(|_| count > 1 && it.random.one_in(3)).collect::<Vec<_>>());
    let mut weights = it.bytes(filters * depth).to_vec();
    (0..)
        .zip(&mut weights)
        .filter(|(at, _)| unused_filters[at / depth] || unused_channels[at % seen])
        .for_each(|(_, weight)| *weight = 0);
    let layer = ConvLayer {
        scales: (0..filters).map(|_| it.random.pick(&[0.01, 0.02]) / (depth as f32).sqrt()).collect(),
        bias: Bias::I32(
            (0..filters)
                .map(|_| it.random.int(-3000..=3000) * it.random.pick(&[1, 1, 1, 30, 700_000]))
                .collect(),
        ),
        activation: it.random.pick(&[Activation::None, Activation::Relu]),
        scaling: if it.random.one_in(6) { Scaling::F64 } else { Scaling::Fixed },
        zero_point: if it.random.one_in(12) { 3 } else { 0 },
        ..ConvLayer::new(
            conv,
            FilterLayout::Conv([filters, height, width, seen]),
            FilterData::I8(weights.into()),
        )
    };
    let y = it.new_image(&conv.output_dims(dims(x))?);
    it.pushed(Op::Conv(layer.into()), &[x], y)
}

pub(super) fn separable_block(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let wide = layer(it, x, false)?;
    let filtered = if it.random.one_in(3) { pool(it, &wide)? } else { layer(it, &wide, true)? };
    layer(it, &filtered, false)
}

pub(super) fn add(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let shape = it.random.pick(&[dims(x), dims(x), [1, 1, 1, x.shape()[3]], [1; 4]]);
    let (other, y) = (it.other(&shape), it.new_image(x.shape()));
    it.pushed(
        Op::Add(recipe!(Add::new(
            x.quant_params(),
            other.quant_params(),
            y.quant_params(),
            Activation::None
        )?)),
        &[x, &other],
        y,
    )
}

pub(super) fn pool(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let pool = recipe!(Pool::average(it.window(x)));
    let y = it.new_like(x, &pool.op.output_dims(dims(x))?);
    it.pushed(Op::Pool(pool), &[x], y)
}

pub(super) fn softmax(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let y = it.new_image(x.shape());
    it.pushed(Op::Softmax(recipe!(Softmax::new(x.quant_params(), 0.5)?)), &[x], y)
}

pub(super) fn table(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let (entries, y) = (it.bytes(256), it.new_image(x.shape()));
    let table = it.graph.add(DType::I8, &[256], None, Content::Constant(entries));
    it.pushed(Op::Lookup(recipe!(Lookup::bytes())), &[x, &table], y)
}

/// `x * tanh(x)`, or that with another tensor under the tanh.
pub(super) fn float_island(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let other = if it.random.one_in(3) { it.other(x.shape()) } else { x.clone() };
    let [a, b, c, d] = [(); 4].map(|()| it.graph.add(DType::F32, x.shape(), None, Content::Computed));
    let a = it.pushed(Op::Convert(recipe!(Convert::dequantize(x.quant_params()))), &[x], a)?;
    let b = it.pushed(Op::Convert(recipe!(Convert::dequantize(other.quant_params()))), &[&other], b)?;
    let c = it.pushed(Op::Map(MapOp::Math(Math::Tanh)), &[&b], c)?;
    let (d, y) = (it.pushed(Op::Map(MapOp::Binary(Binary::Mul)), &[&a, &c], d)?, it.new_image(x.shape()));
    it.pushed(Op::Convert(recipe!(Convert::quantize(y.quant_params()))), &[&d], y)
}

/// A float op that gives the same bits on every backend: a Fourier transform and back, grid sampling or a forest.
pub(super) fn float_layer(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let floats =
        |it: &mut Generator, shape: &[usize]| it.graph.add(DType::F32, shape, None, Content::Computed);
    let constant = |it: &mut Generator, dtype, shape: &[usize], bytes: &[u8]| {
        it.graph.add(dtype, shape, None, Content::Constant(bytes.to_vec().into()))
    };
    let ([batch, rows, columns, channels], [a, b]) = (dims(x), [(); 2].map(|()| floats(it, x.shape())));
    it.graph.push(ORIGIN, Op::Convert(recipe!(Convert::dequantize(x.quant_params()))), &[x], &a)?;
    if let Some(fft) = Fft::real(channels).filter(|_| it.random.one_in(2)) {
        let twiddles: Vec<_> = (0..fft.twiddle_count()).map(|index| fft.twiddle(index)).collect();
        let twiddles = constant(it, DType::F32, &[twiddles.len(), 2], bytemuck::cast_slice(&twiddles));
        let spectrum = floats(it, &[batch, rows, columns, channels / 2 + 1, 2]);
        for (is_inverse, from, to) in [(false, &a, &spectrum), (true, &spectrum, &b)] {
            it.graph.push(
                ORIGIN,
                Op::Fft(recipe!(Fft::new(channels, true, is_inverse)?)),
                &[from, &twiddles],
                to,
            )?;
        }
    } else if it.random.one_in(2) {
        let points: Vec<_> =
            (0..batch * rows * columns * 2).map(|_| it.random.int(-9..=9) as f32 / 7.0).collect();
        let grid = constant(it, DType::F32, &[batch, rows, columns, 2], bytemuck::cast_slice(&points));
        let op = recipe!(GridSample::new(Sampler::Linear, Outside::Reflection, Coordinates::Edges));
        it.graph.push(ORIGIN, Op::GridSample(op), &[&a, &grid], &b)?;
    } else {
        let (forest, mut entries) = (recipe!(Forest::new(channels, Votes::Sum)), Vec::new());
        for output in 0..channels {
            let branch = forest.op.branch(it.random.size(0..=channels - 1), Split::Above, 0.0, 1)?;
            entries.extend([branch, forest.op.leaf(output, -0.5, 1)?, forest.op.leaf(output, 0.25, 0)?]);
        }
        let table = constant(it, DType::I32, &[entries.len(), 2], bytemuck::cast_slice(&entries));
        let [a, b] = [&a, &b].map(|it| it.reshaped(&[batch * rows * columns, channels]).unwrap());
        it.graph.push(ORIGIN, Op::Forest(forest), &[&a, &table], &b)?;
    }
    let y = it.new_image(x.shape());
    it.pushed(Op::Convert(recipe!(Convert::quantize(y.quant_params()))), &[&b], y)
}

/// Its hidden state lasts, or is made anew from `x`. Other operators read that before and after.
pub(super) fn lstm(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let [a, b, batch, units] = dims(x);
    if units > 16 {
        return it.copied(x);
    }
    let rows = x.reshaped(&[a * b, batch, 1, units]).unwrap().broadcast(&[a * b, batch, 4, units]).unwrap();
    let rows = it.copied(&rows)?.reshaped(&[a * b, batch, 4 * units]).unwrap();
    let gates = it.graph.add(DType::I16, rows.shape(), Some(Lstm::GATES), Content::Computed);
    let gates = it.pushed(
        Op::Convert(recipe!(Convert::requantize(x.quant_params(), Lstm::GATES)?)),
        &[&rows],
        gates,
    )?;

    let (weights, start) = (it.bytes(4 * units * units), it.bytes(batch * units));
    let weights = it.graph.add(DType::I8, &[4 * units, units], None, Content::Constant(weights));
    let (params, cell_scale) = (Quantization::new(1.0 / 128.0, 3), 1.0_f32 / 2048.0);
    let hidden = it.graph.add(DType::I8, &[1, 1, batch, units], Some(params), Content::State(start));
    let cell =
        it.graph.add(DType::I16, &[batch, units], None, Content::State(vec![0; 2 * batch * units].into()));
    if it.random.one_in(2) {
        it.graph.copy(ORIGIN, &x.narrowed(0, 0, 1).narrowed(1, 0, 1), &hidden)?;
    }
    let before = it.copied(&hidden)?;
    let y = it.new_like(&hidden, x.shape());
    it.graph.push(
        ORIGIN,
        Op::Lstm(recipe!(Lstm::quantized([0.01_f32; 4], params, cell_scale)?)),
        &[&gates, &weights, &hidden.reshaped(&[batch, units]).unwrap(), &cell],
        &y.reshaped(&[a * b, batch, units]).unwrap(),
    )?;
    let after = it.copied(&hidden)?;
    it.values.extend([before, after]);
    Ok(y)
}

pub(super) fn gather(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let (axis, mut shape) = (it.random.size(0..=3), dims(x));
    let indices: Vec<_> =
        (0..it.random.size(1..=4)).map(|_| it.random.size(0..=shape[axis] - 1) as i32).collect();
    shape[axis] = indices.len();
    let bytes = bytemuck::cast_slice(&indices).to_vec().into();
    let (indices, y) =
        (it.graph.add(DType::I32, &[indices.len()], None, Content::Constant(bytes)), it.new_like(x, &shape));
    it.pushed(Op::Gather(axis as isize), &[x, &indices], y)
}

/// Adds the least elements of `x` along an axis to the places of its greatest, and may write over `x` to do so.
pub(super) fn sort_and_scatter(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let (axis, mut shape) = (it.random.size(0..=3), dims(x));
    shape[axis] = it.random.size(1..=shape[axis]);
    let [least, greatest] = [Extreme::Min, Extreme::Max].map(|extreme| {
        let indices = it.graph.add(DType::I32, &shape, None, Content::Computed);
        it.pushed(Op::TopK(extreme, axis as isize), &[x], indices)
    });
    let [peaks, updates] =
        [DType::I32, x.dtype()].map(|dtype| it.graph.add(dtype, &shape, None, Content::Computed));
    let peaks = it.pushed(Op::Cumulative(Combine::Max, axis as isize), &[&greatest?], peaks)?;
    let updates = it.pushed(Op::Gather(axis as isize), &[x, &least?], updates)?;
    let (combine, y) = (it.random.pick(&[None, Some(Combine::Add)]), it.new_like(x, x.shape()));
    it.pushed(Op::Scatter(combine, axis as isize), &[&updates, &peaks, x], y)
}

pub(super) fn reduce(it: &mut Generator, x: &Value) -> Result<Value, Error> {
    let (axis, mut shape) = (it.random.size(0..=3), dims(x));
    shape[axis] = 1;
    let y = it.new_like(x, &shape);
    it.pushed(Op::Reduce(Reduce::Max, vec![axis as isize]), &[x], y)
}
