//! Convolution of `f32` with a filter that is an ordinary tensor, and so is not prepared.

use super::conv::NAME;
use super::loops::Tunable;
use super::{Conv, ConvGeometry, GenericOp};
use crate::call::{Bound, Call, Operand, Operands, completed};
use crate::layout::indices;
use crate::{Activation, DType, Error, Host};

/// Convolves an image with a filter, adds a bias, and applies this activation.
#[derive(Clone, Copy, Debug)]
pub struct FloatConv(pub Activation);

/// A validated [`FloatConv`]. Its inputs are the image, the filter and the bias.
pub type BoundFloatConv = Bound<ConvGeometry, 3, 4>;
/// A run of [`FloatConv`].
pub type FloatConvCall<'a, M> = Call<'a, ConvGeometry, 3, 4, M>;

impl Conv {
    /// Validates an image, a filter and a bias of floats.
    pub(crate) fn bind_float(
        &self,
        [input, filter, bias]: [&Operand; 3],
        output: &Operand,
    ) -> Result<BoundFloatConv, Error> {
        let conv = self.bind_as([DType::F32; 2], input, output)?;
        let filter = filter.with_rank(NAME)?;
        filter.expect_dims(NAME, "the filter", conv.op().filter_dims())?;
        let bias = bias
            .broadcast_like(NAME, &Operand::contiguous(DType::F32, &[conv.op().filters()])?)?
            .with_rank(NAME)?;
        Bound::new(NAME, *conv.op(), [conv.inputs()[0], filter, bias], *conv.output())
    }
}

impl GenericOp<f32> for FloatConv {
    const NAME: &str = NAME;
    const DTYPES: &[DType] = &[DType::F32; 4];

    fn macs_per_output(bound: &BoundFloatConv) -> usize {
        bound.op().depth()
    }

    #[inline(always)]
    fn on_host<H: Tunable>(self, host: H, call: FloatConvCall<'_, Host>) -> Result<(), Error> {
        completed(NAME, host.float_conv(self.0, call))
    }
}

pub(super) fn reference(activation: Activation, call: FloatConvCall<'_, Host>) -> Option<()> {
    let Operands { op: conv, inputs: [input, filter, bias], output, .. } = call.open::<f32, f32>()?;
    let [rows, columns] = conv.axes;
    for index @ [image, y, x, channel] in indices(output.dims()) {
        let first_input = channel.checked_div(conv.group_filters)? * conv.group_channels;
        let mut sum = bias.get([0, 0, 0, channel])?;
        for [dy, dx, c] in indices([rows.size, columns.size, conv.group_channels]) {
            if let (Some(row), Some(column)) = (rows.coordinate(y, dy), columns.coordinate(x, dx)) {
                sum +=
                    input.get([image, row, column, first_input + c])? * filter.get([channel, dy, dx, c])?;
            }
        }
        output.set(index, activation.apply(sum))?;
    }
    Some(())
}
