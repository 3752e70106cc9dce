//! Shapes for vector kernels, which take 16 channels and 4 pixels at a time, in blocks of up to 256
//! pixels or some tens of kilobytes. Boards have neither the kernels nor the room.

use tensorlet::op::{Conv, Padding, Pool, Window};
use tensorlet::{DType, Error};

use super::operand::{operand, zero_point};
use super::precisions::{self, Precision};
use super::rows::product;
use super::weights::{Kind, weighted};
use super::windowed::{any_size, pooled, window};
use crate::Random;
use crate::case::{Case, MAX_FILTERS, MAX_WEIGHTS, MAX_WIDE_WEIGHTS, Operands, TENSOR_CAPACITY, Values};

/// Below, at and above one vector and several.
const CHANNELS: [usize; 14] = [1, 2, 3, 7, 8, 15, 16, 17, 24, 31, 32, 33, 48, 65];

pub(super) fn conv<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    let (kind, conv, filter, operands) = layer(random, [DType::I8; 2], MAX_WEIGHTS)?;
    if random.one_in(5) {
        let precision = Precision::int8(zero_point(random) as i8);
        return precisions::weighted(random, values, (kind, precision), conv, filter, operands);
    }
    weighted(random, values, kind, conv, filter, operands)
}

pub(super) fn float_conv<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    let (kind, conv, filter, operands) = if random.one_in(12) {
        one_row(random, DType::F32, MAX_WIDE_WEIGHTS)?
    } else if random.one_in(100) {
        winograd_layer(random)?
    } else {
        layer(random, [DType::F32; 2], MAX_WIDE_WEIGHTS)?
    };
    let precision = Precision::any_from(random, &[DType::F32]);
    precisions::weighted(random, values, (kind, precision), conv, filter, operands)
}

pub(super) fn mixed_conv<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    let (precision, (kind, conv, filter, operands)) = if random.one_in(20) {
        (Precision::INT4, one_row(random, DType::I8, MAX_WEIGHTS)?)
    } else {
        let precision = Precision::any_from(random, &[DType::I8, DType::I16]);
        (precision, layer(random, [precision.input, precision.output], MAX_WEIGHTS)?)
    };
    precisions::weighted(random, values, (kind, precision), conv, filter, operands)
}

/// A fully connected layer on one row, around the 64 filters that its kernels take at once.
fn one_row(
    random: &mut Random,
    dtype: DType,
    max_weights: usize,
) -> Result<(Kind, Conv, [usize; 4], Operands), Error> {
    let filters = random.pick(&[48, 49, 63, 64, 96, 105, 128]);
    let depth = random.size(1..=max_weights / filters);
    let operands = Operands::unary(
        operand(random, dtype, [1, 1, 1, depth])?,
        operand(random, dtype, [1, 1, 1, filters])?,
    );
    Ok((Kind::FullyConnected, Conv::fully_connected(filters), [filters, 1, 1, depth], operands))
}

/// One of the smallest that gain by Winograd's transform, which chance alone hardly gives.
fn winograd_layer(random: &mut Random) -> Result<(Kind, Conv, [usize; 4], Operands), Error> {
    let (filters, input) = (random.size(13..=16), [1, random.size(8..=10), random.size(8..=10), 16]);
    let conv = Conv::new(filters, Window::new([3, 3]).padding(Padding::Same));
    let [input, output] = [input, conv.output_dims(input)?].map(|dims| operand(random, DType::F32, dims));
    Ok((Kind::Conv, conv, [filters, 3, 3, 16], Operands::unary(input?, output?)))
}

/// A convolution that fits the buffers, with its filter's dims.
fn layer(
    random: &mut Random,
    [from, to]: [DType; 2],
    max_weights: usize,
) -> Result<(Kind, Conv, [usize; 4], Operands), Error> {
    let kind = random.pick(&[Kind::Conv, Kind::Conv, Kind::Depthwise, Kind::Depthwise, Kind::FullyConnected]);
    // The reference is slow, so few cases fill more than a block.
    let macs = if random.one_in(12) { 60_000..=400_000 } else { 1..=20_000 };
    let (conv, filter, input, output) = loop {
        let (conv, input) = any_convolution(random, kind);
        let Ok(output) = conv.output_dims(input) else { continue };
        let (filters, window, groups) = conv.parts();
        let [height, width] = window.parts().0;
        let depth = height * width * input[3] / groups;
        if len(input).max(len(output)) * to.size() <= TENSOR_CAPACITY
            && filters <= MAX_FILTERS
            && filters * depth <= max_weights
            && macs.contains(&(len(output) * depth))
        {
            break (conv, [filters, height, width, input[3] / groups], input, output);
        }
    };
    let operands = Operands::unary(operand(random, from, input)?, operand(random, to, output)?);
    Ok((kind, conv, filter, operands))
}

pub(super) fn pool<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    loop {
        let input = [random.size(1..=2), random.size(1..=6), random.size(1..=6), random.pick(&CHANNELS[5..])];
        let any = any_size(random);
        let size = random.pick(&[[2, 2], [input[1], input[2]], any]);
        let pool = random.pick(&[Pool::average, Pool::max])(window(random, size));
        if let Ok(output) = pool.output_dims(input)
            && len(output) * size[0] * size[1] <= 10_000
        {
            let dtype = random.pick(&[DType::I8, DType::I16]);
            return pooled(random, values, pool, dtype, [input, output]);
        }
    }
}

pub(super) fn matmul<'a>(random: &mut Random, values: &'a mut Values) -> Result<Case<'a>, Error> {
    loop {
        let (batch, rows) = (random.pick(&[1, 1, 1, 2]), random.pick(&[1, 3, 4, 5, 8, 31, 32, 33]));
        let (depth, columns) = (random.pick(&[1, 2, 15, 16, 17, 63, 64, 65, 131]), random.pick(&CHANNELS));
        if batch * rows * depth * columns <= 20_000 {
            return product(random, values, DType::I8, [1, 1, 1, batch], [rows, depth, columns]);
        }
    }
}

/// A convolution, and its input's dims.
fn any_convolution(random: &mut Random, kind: Kind) -> (Conv, [usize; 4]) {
    let [channels, filters] = [(); 2].map(|()| random.pick(&CHANNELS));
    let any = any_size(random);
    let size = random.pick(&[[1, 1], [3, 3], [3, 3], [1, any[1]], any]);
    // A depthwise row of up to nine taps is folded into 3x3.
    let size =
        if matches!(kind, Kind::Depthwise) && random.one_in(4) { [1, random.size(6..=10)] } else { size };
    let window = if random.one_in(2) {
        Window::new(size).stride([random.size(1..=2); 2]).padding(Padding::Same)
    } else {
        window(random, size)
    };
    let [height, width] = random.pick(&[[4, 4], [4, 4], [12, 12], [40, 40], [1, 600], [300, 2]]);
    let [batch, height, width] =
        [random.pick(&[1, 1, 1, 2]), random.size(1..=height), random.size(1..=width)];
    match kind {
        Kind::Conv => {
            let groups = random.pick(&[1, 1, 1, 1, 1, 2]);
            (Conv::new(groups * filters, window).groups(groups), [batch, height, width, groups * channels])
        }
        Kind::Depthwise => {
            let multiplier = random.pick(&[1, 1, 1, 1, 2, 3]);
            (Conv::depthwise(channels, multiplier, window), [batch, height, width, channels])
        }
        Kind::FullyConnected => {
            let depth = if random.one_in(2) { channels } else { random.size(1..=700) };
            (Conv::fully_connected(filters), [1, batch, width, depth])
        }
    }
}

fn len(dims: [usize; 4]) -> usize {
    dims.iter().product()
}
