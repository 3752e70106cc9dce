//! Transposed convolution, by sub-pixel decomposition. Outputs that are a stride apart meet the same taps, so
//! each such phase is a plain convolution, and no inserted zero is ever multiplied.

use std::num::NonZeroUsize;

use tensorlet::op::{Conv, Padding, Window};

use crate::build::shapes::image_dims;
use crate::build::{Builder, Epilogue, Filter, Output, Result, unsupported};
use crate::graph::{ConvLayer, FilterLayout, Op, Value};

/// Each phase is a node. Real models stop at a stride of 32 by 32.
const MAX_PHASES: usize = 64 * 64;

/// The geometry of a transposed convolution.
pub(crate) struct Upsampling<'a> {
    /// The result's: `[batch, height, width, filters]`.
    pub(crate) shape: &'a [i64],
    pub(crate) strides: [NonZeroUsize; 2],
    /// That of the convolution from the result back to the input. It is cropped from the result.
    pub(crate) padding: Padding,
}

impl Builder {
    /// The filter is `[filters, height, width, channels]`.
    pub(crate) fn transpose_conv(
        &mut self,
        input: &Value,
        filter: Filter<4>,
        upsampling: Upsampling<'_>,
        epilogue: Epilogue,
        output: &Output,
    ) -> Result<Value> {
        let (dims, image) = (filter.dims, image_dims(input)?);
        let (filters, wanted, strides) =
            (dims[0], upsampling.shape, upsampling.strides.map(NonZeroUsize::get));
        let lengths: Option<Vec<_>> = wanted.iter().map(|&len| usize::try_from(len).ok()).collect();
        let shape = match lengths.as_deref() {
            Some(&[batch, rows @ (1..), columns @ (1..), outputs])
                if [batch, outputs] == [image[0], filters] && image[1] * image[2] > 0 =>
            {
                [batch, rows, columns, filters]
            }
            _ => {
                return Err(unsupported!(
                    "it cannot make shape {wanted:?} from {input} with {filters} filters"
                ));
            }
        };
        let result = self.define(output, &shape)?;

        let axes = [0, 1].map(|axis| {
            let (size, stride, outputs) = (dims[axis + 1], strides[axis], shape[axis + 1]);
            let cropped = match upsampling.padding {
                Padding::Same => ((outputs - 1) / stride * stride + size).saturating_sub(outputs) / 2,
                Padding::Explicit { before, .. } => before[axis],
                _ => 0,
            };
            Axis { size, stride, inputs: image[axis + 1], outputs, cropped }
        });
        if axes[0].phases() * axes[1].phases() > MAX_PHASES {
            return Err(unsupported!(
                "its stride is {strides:?}, and the limit on their product is {MAX_PHASES}"
            ));
        }
        let whole = filter.into_layer(Conv::fully_connected(filters), FilterLayout::Conv(dims), epilogue);
        for rows in (0..axes[0].phases()).map(|first| axes[0].phase(first)) {
            for columns in (0..axes[1].phases()).map(|first| axes[1].phase(first)) {
                let layer = self.phase_layer(&whole, dims, [&rows, &columns])?;
                let (mut from, mut to) = (input.clone(), result.clone());
                for (axis, phase) in [&rows, &columns].into_iter().enumerate() {
                    from = from.narrowed(axis + 1, phase.first_input, phase.inputs);
                    to = to.stepped(axis + 1, phase.first_output, phase.outputs, strides[axis] as isize);
                }
                self.push(Op::Conv(layer.into()), &[&from], &to)?;
            }
        }
        Ok(result)
    }

    /// The convolution with those taps of the `whole` filter that one phase meets.
    fn phase_layer(
        &self,
        whole: &ConvLayer,
        dims: [usize; 4],
        [rows, columns]: [&Phase; 2],
    ) -> Result<ConvLayer> {
        let [filters, height, width, channels] = dims;
        let window = Window::new([rows.taps.len(), columns.taps.len()])
            .stride([rows.stride, columns.stride])
            .padding(Padding::Explicit {
                before: [rows.before, columns.before],
                after: [rows.after, columns.after],
            });
        let layout = FilterLayout::Conv([filters, rows.taps.len(), columns.taps.len(), channels]);
        self.charge::<u8>(whole.filter.bytes_for(layout.weights()))?;
        // Each phase has its own copy of the scales and the biases.
        self.charge::<[i32; 3]>(filters)?;
        let taps =
            rows.taps.iter().flat_map(|row| columns.taps.iter().map(move |column| row * width + column));
        let starts = (0..filters)
            .flat_map(|filter| taps.clone().map(move |tap| (filter * height * width + tap) * channels));
        let filter = whole.filter.picked(starts.flat_map(|start| start..start + channels));
        Ok(ConvLayer { conv: Conv::new(filters, window), layout, filter, ..whole.clone() })
    }
}

/// Input `i` reaches output `i * stride + tap - cropped`, through each of `size` taps.
struct Axis {
    size: usize,
    stride: usize,
    inputs: usize,
    outputs: usize,
    cropped: usize,
}

/// The plain convolution that makes every output of one phase, along one axis.
struct Phase {
    first_output: usize,
    outputs: usize,
    first_input: usize,
    inputs: usize,
    /// Which of the filter's taps its window has.
    taps: Vec<usize>,
    stride: usize,
    before: usize,
    after: usize,
}

impl Axis {
    fn phases(&self) -> usize {
        self.stride.min(self.outputs)
    }

    fn phase(&self, first_output: usize) -> Phase {
        let (outputs, uncropped) =
            ((self.outputs - first_output).div_ceil(self.stride), first_output + self.cropped);
        let taps: Vec<_> = (uncropped % self.stride..self.size).step_by(self.stride).rev().collect();
        // The first window ends after this many inputs, and each next one a single input later.
        let end = uncropped / self.stride + 1;
        let (first_input, last_end) = (end.saturating_sub(taps.len()), end + outputs - 1);
        if taps.is_empty() || first_input >= self.inputs {
            // These outputs hold only the bias: each window lies in the padding, and the last steps short of the input.
            let before = 2 * outputs - 1;
            return Phase {
                first_output,
                outputs,
                first_input: 0,
                inputs: 1,
                taps: vec![0],
                stride: 2,
                before,
                after: 0,
            };
        }
        let (before, after) = (taps.len().saturating_sub(end), last_end.saturating_sub(self.inputs));
        Phase {
            first_output,
            outputs,
            first_input,
            inputs: last_end - after - first_input,
            taps,
            stride: 1,
            before,
            after,
        }
    }
}
