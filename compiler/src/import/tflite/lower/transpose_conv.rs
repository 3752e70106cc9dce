//! Transposed convolution. Outputs that are a stride apart meet the same taps, so each such phase is a
//! plain convolution, and no inserted zero is ever multiplied.

use tensorlet::op::{Conv, Padding, Window};

use super::filter::{self, ACTIVATIONS, Filter};
use super::{Lowering, options};
use crate::build::{Result, damaged, unsupported};
use crate::graph::{ConvLayer, FilterLayout, Op};
use crate::import::tflite::decode::schema::TransposeConvOptions;

/// Each phase is a step. Real models stop at a stride of 32 by 32.
const MAX_PHASES: usize = 64 * 64;

pub(super) fn transpose_conv(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, o) = (it.input(2, ACTIVATIONS)?, it.options::<TransposeConvOptions<'_>>()?);
    let filter = Filter::read(it, &input, 0)?;
    let (dims @ [filters, height, width, channels], image) = (filter.dims, it.image_dims(&input)?);
    let wanted = it.integers(0)?;
    let shape = match wanted
        .iter()
        .map(|&len| usize::try_from(len).ok())
        .collect::<Option<Vec<_>>>()
        .as_deref()
    {
        Some(&[batch, rows @ (1..), columns @ (1..), outputs])
            if [batch, outputs] == [image[0], filters] && image[1] * image[2] > 0 =>
        {
            [batch, rows, columns, filters]
        }
        _ => return Err(unsupported!("it cannot make shape {wanted:?} from {input} with {filters} filters")),
    };
    let output = filter::output_like(it, &input, &shape)?;

    let strides = options::positive("stride", [o.stride_h()?, o.stride_w()?])?;
    let is_padded = match o.padding()? {
        code @ 0..=1 => code == 0,
        code => return Err(damaged!("there is no padding {code}")),
    };
    let axes = [0, 1]
        .map(|axis| Axis::new(dims[axis + 1], strides[axis], image[axis + 1], shape[axis + 1], is_padded));
    if axes[0].phases() * axes[1].phases() > MAX_PHASES {
        return Err(unsupported!(
            "its stride is {strides:?}, and the limit on their product is {MAX_PHASES}"
        ));
    }
    let bias = filter::bias(it, 3, &input)?;
    let whole =
        filter.into_layer(Conv::fully_connected(filters), FilterLayout::Conv(dims), bias, o.activation()?)?;

    for rows in (0..axes[0].phases()).map(|first| axes[0].phase(first)) {
        for columns in (0..axes[1].phases()).map(|first| axes[1].phase(first)) {
            let window = Window::new([rows.taps.len(), columns.taps.len()])
                .stride([rows.stride, columns.stride])
                .padding(Padding::Explicit {
                    before: [rows.before, columns.before],
                    after: [rows.after, columns.after],
                });
            it.make::<u8>(whole.filter.bytes_for(filters * rows.taps.len() * columns.taps.len() * channels))?;
            // Each phase has its own copy of the scales and the biases.
            it.make::<[i32; 3]>(filters)?;
            let cells =
                rows.taps.iter().flat_map(|row| columns.taps.iter().map(move |column| row * width + column));
            let starts = (0..filters).flat_map(|filter| {
                cells.clone().map(move |cell| (filter * height * width + cell) * channels)
            });
            let layer = ConvLayer {
                conv: Conv::new(filters, window),
                layout: FilterLayout::Conv([filters, rows.taps.len(), columns.taps.len(), channels]),
                filter: whole.filter.picked(starts.flat_map(|start| start..start + channels)),
                ..whole.clone()
            };
            let (mut from, mut to) = (input.clone(), output.clone());
            for (axis, phase) in [&rows, &columns].into_iter().enumerate() {
                from = from.narrowed(axis + 1, phase.first_input, phase.inputs);
                to = to.stepped(axis + 1, phase.first_output, phase.outputs, strides[axis] as isize);
            }
            it.push(Op::Conv(layer.into()), &[&from], &to)?;
        }
    }
    Ok(())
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
    /// What is cropped is what a convolution the other way would pad.
    fn new(size: usize, stride: usize, inputs: usize, outputs: usize, is_padded: bool) -> Self {
        let padding = ((outputs - 1) / stride * stride + size).saturating_sub(outputs);
        Self { size, stride, inputs, outputs, cropped: if is_padded { padding / 2 } else { 0 } }
    }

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
