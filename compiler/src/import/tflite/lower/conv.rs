//! Convolutions.

use tensorlet::op::Conv;

use super::filter::{self, ACTIVATIONS, Filter};
use super::{Lowering, options};
use crate::build::Result;
use crate::graph::{ConvLayer, FilterLayout, Op, Value};
use crate::import::tflite::decode::schema::{Conv2dOptions, DepthwiseConv2dOptions};

pub(super) fn conv_2d(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, o) = (it.input(0, ACTIVATIONS)?, it.options::<Conv2dOptions<'_>>()?);
    let filter = Filter::read(it, &input, 0)?;
    let dims @ [filters, height, width, group_channels] = filter.dims;
    let window = options::window(
        [height, width],
        o.padding()?,
        [o.stride_h()?, o.stride_w()?],
        [o.dilation_h()?, o.dilation_w()?],
    )?;
    // Too few channels make one group, for the core to name the mismatch.
    let conv = Conv::new(filters, window).groups((it.image_dims(&input)?[3] / group_channels).max(1));
    let bias = filter::bias(it, 2, &input)?;
    let bias = filter::with_sum_type(it, bias, &input, filters, o.quantized_bias_type()?)?;
    over_image(it, &input, filter.into_layer(conv, FilterLayout::Conv(dims), bias, o.activation()?)?)
}

pub(super) fn depthwise_conv_2d(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, o) = (it.input(0, ACTIVATIONS)?, it.options::<DepthwiseConv2dOptions<'_>>()?);
    let filter = Filter::read(it, &input, 3)?;
    let [_, height, width, filters] = filter.dims;
    let window = options::window(
        [height, width],
        o.padding()?,
        [o.stride_h()?, o.stride_w()?],
        [o.dilation_h()?, o.dilation_w()?],
    )?;
    // The shapes give the multiplier. Some converters leave the option for it at zero.
    let conv = Conv::new(filters, window).groups(it.image_dims(&input)?[3]);
    let bias = filter::with_wide_sums(filter::bias(it, 2, &input)?, &input);
    let layout = FilterLayout::Depthwise([height, width, filters]);
    over_image(it, &input, filter.into_layer(conv, layout, bias, o.activation()?)?)
}

fn over_image(it: &mut Lowering<'_, '_>, input: &Value, layer: ConvLayer) -> Result<()> {
    let dims = layer.conv.output_dims(it.image_dims(input)?)?;
    let output = filter::output_like(it, input, &dims)?;
    it.push(Op::Conv(layer.into()), &[input], &output)
}
