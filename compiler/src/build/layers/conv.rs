//! Convolutions.

use tensorlet::op::{Conv, Window};

use crate::build::shapes::image_dims;
use crate::build::{Builder, Epilogue, Filter, Output, Result};
use crate::graph::{ConvLayer, FilterLayout, Op, Value};

impl Builder {
    /// The filter is `[filters, height, width, channels of a group]`, so the shapes give the number of groups.
    pub(crate) fn conv(
        &mut self,
        input: &Value,
        filter: Filter<4>,
        window: Window,
        epilogue: Epilogue,
        output: &Output,
    ) -> Result<Value> {
        let dims @ [filters, _, _, group_channels] = filter.dims;
        // Too few channels make one group, and the core then names the mismatch.
        let conv = Conv::new(filters, window).groups((image_dims(input)?[3] / group_channels).max(1));
        self.over_image(input, filter.into_layer(conv, FilterLayout::Conv(dims), epilogue), output)
    }

    /// The filter is `[1, height, width, filters]`, so the shapes give the depth multiplier.
    pub(crate) fn depthwise_conv(
        &mut self,
        input: &Value,
        filter: Filter<4>,
        window: Window,
        epilogue: Epilogue,
        output: &Output,
    ) -> Result<Value> {
        let [_, height, width, filters] = filter.dims;
        let conv = Conv::new(filters, window).groups(image_dims(input)?[3]);
        let layout = FilterLayout::Depthwise([height, width, filters]);
        self.over_image(input, filter.into_layer(conv, layout, epilogue), output)
    }

    fn over_image(&mut self, input: &Value, layer: ConvLayer, output: &Output) -> Result<Value> {
        let dims = layer.conv.output_dims(image_dims(input)?)?;
        self.node(Op::Conv(layer.into()), &[input], &dims, output)
    }
}
